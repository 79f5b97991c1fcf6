"""Faults that the mock cluster injects, or else fake_kafka.cpp."""

import json
import os
import select
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from kafka import Cluster
from test_kafka import following, next_line

PRODUCE, FETCH, ADD_OFFSETS = 0, 1, 25
NETWORK_EXCEPTION, GROUP_REFUSED, INVALID_RECORD = 13, 30, 87


def test_a_partition_with_no_leader_is_waited_for(tenon, kafka):
    line = f"stream {kafka.topic('orders')} {kafka.topic('prices')} --on k --right-as table"
    kafka.send("prices", [("", {"k": 1, "price": 10})])
    kafka.send("orders", [("", {"k": 1, "n": 1})])
    with following(tenon, f"{line} --select n,price --idle 50ms") as run:
        assert [next_line(run.stdout), next_line(run.stdout)] == ["n,price", "1,10"]
        kafka.control("partition_set_leader", b"prices", 0, -1)
        assert "leader does not answer" in next_line(run.stderr)
        kafka.send("orders", [("", {"k": 1, "n": 2})])
        assert not select.select([run.stdout], [], [], 1.5)[0]
        kafka.control("partition_set_leader", b"prices", 0, 1)
        assert next_line(run.stdout) == "2,10"


def test_a_distant_broker(tenon, kafka):
    line = f"stream {kafka.topic('t', 4)} a.csv --on k --left-schema a.csv --stop-at-end --count"
    kafka.send("t", [("", {"k": 1})], 3)
    kafka.control("broker_set_rtt", 1, 600)
    assert tenon(line).stdout == b"1\n"


def test_a_failed_fetch_is_tried_again(tenon, kafka):
    line = f"stream {kafka.topic('t')} a.csv --on k --left-schema a.csv --stop-at-end --count"
    kafka.send("t", [("", {"k": 1})])
    kafka.fail(FETCH, NETWORK_EXCEPTION, 2)
    done = tenon(line)
    assert done.stdout == b"1\n"
    assert b"Trying again" in done.stderr


@pytest.mark.parametrize("fault", [(PRODUCE, INVALID_RECORD), (ADD_OFFSETS, GROUP_REFUSED)])
def test_a_failed_transaction_is_sent_again(tenon, kafka, fault):
    """The mock shows aborted messages too, so only the last copy of each row is looked at."""
    tenon.put("many.csv", "k,n,pad\n" + "".join(f"1,{n},{'x' * 900}\n" for n in range(1500)))
    line = f"stream many.csv a.csv --on k --right-as table -o {kafka.topic('out')} --checkpoint"
    kafka.fail(*fault, 1)
    said = tenon(f"{line} state --checkpoint-every 1h").stderr
    assert b"aborted, and sent again" in said
    assert b"every 10 minutes" in said
    assert [row["n"] for _, row in kafka.receive("out")][-1500:] == list(range(1500))
    kafka.fail(*fault, 99)
    assert tenon(f"{line} other", 1).stderr.count(b"sent again") == 4


@pytest.fixture
def fake_client(monkeypatch):
    def switch_on():
        library = Path(os.environ["TENON"]).parent / "tests/libfake_kafka.so"
        monkeypatch.setenv("LD_PRELOAD", str(library))
        monkeypatch.setenv("ASAN_OPTIONS", "verify_asan_link_order=0")

    return switch_on


RESUMED = "a.csv --on k --right-as table --stop-at-end --checkpoint state -o out/"


def test_a_topic_that_was_made_again_is_refused(tenon, kafka):
    line = f"stream {kafka.topic('t')} {RESUMED}"
    kafka.send("t", [("", {"k": 1, "n": n}) for n in (1, 2)])
    tenon(line)
    tenon(line)
    with closing(Cluster()) as other:
        line = f"stream {other.topic('t')} {RESUMED}"
        other.send("t", [("", {"k": 1, "n": n}) for n in (7, 8, 9)])
        assert b"made again" in tenon(line, 1).stderr
    assert pq.read_table("out")["n"].to_pylist() == [1, 2]


def test_a_checkpoint_at_a_commit_marker_resumes(tenon, kafka, fake_client):
    line = f"stream {kafka.topic('t')} {RESUMED}"
    fake_client()
    for n in (1, 2, 3):
        kafka.send("t", [("", {"k": 1, "n": n}), ("", b"commit marker")])
        tenon(line)
        tenon(line)
    assert pq.read_table("out")["n"].to_pylist() == [1, 2, 3]


def test_a_partition_that_is_added_is_read(tenon, kafka, fake_client):
    line = f"stream {kafka.topic('t', 2)} a.csv --on k --select n --idle 50ms"
    for partition in (0, 1):
        kafka.send("t", [("", {"k": 1, "n": partition})], partition)
    fake_client()
    Path("one-partition").touch()
    with following(tenon, f"{line} --report report.jsonl --report-every 50ms") as run:
        assert [next_line(run.stdout), next_line(run.stdout)] == ["n", "0"]
        Path("one-partition").unlink()
        assert "has a new partition, 1" in next_line(run.stderr)
        assert next_line(run.stdout) == "1"
    reports = map(json.loads, Path("report.jsonl").read_text().splitlines())
    assert {len(report["partitions"]) for report in reports} == {2, 3}
