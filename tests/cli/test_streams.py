"""Replays of files: late records, plans, and checkpoints."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from crashes import kill_repeatedly

WINDOWED = "--on k --time t --window 40 --grace 10 --how full"
VERSIONED = "--on k --time t --right-as versioned --grace 10 --how left"
LATE = " --late {}late/"
CHANGELOG = "--on k --time t --how full --left-as table --right-as table --left-key id"


def save_events(rows, keys=300, padding=0):
    rng = np.random.default_rng(1)
    for name in "lr":
        columns = {
            "k": rng.integers(0, keys, rows),
            "t": np.arange(rows) - rng.integers(0, 14, rows),
            "id": rng.integers(0, keys, rows),
            name: [str(row).ljust(padding) for row in range(rows)],
        }
        pq.write_table(pa.table(columns), f"{name}.parquet", row_group_size=40_000)


def expect_kills_to_lose_and_double_no_row(tenon, line, kills, pace):
    """`{}` starts each output's name."""
    tenon(line.replace("{}", "whole-"))
    line = line.replace("{}", "") + " --checkpoint state --checkpoint-every"
    kill_repeatedly(lambda n: tenon.argv(f"{line} 2ms {pace} --threads {1 + n % 2}"), kills)
    assert pq.read_table("out").num_rows > 0
    for _ in range(2):  # the second run has nothing left to do
        tenon(line + " 1s")
        for name in ["out", "late"] if "--late" in line else ["out"]:
            assert pq.read_table(name).equals(pq.read_table(f"whole-{name}"))
            assert not list(Path(name).glob(".*"))


@pytest.mark.parametrize("query", [WINDOWED + LATE, VERSIONED + LATE, CHANGELOG])
def test_kills_lose_and_double_no_row(tenon, query):
    save_events(100_000)
    line = "stream l.parquet r.parquet " + query + " -o {}out/"
    expect_kills_to_lose_and_double_no_row(tenon, line, 13, "--batch-size 3")


def test_kills_with_state_on_disk(tenon):
    save_events(20_000, keys=20_000, padding=1500)
    line = "stream l.parquet r.parquet --on k --time t --window 15000 --grace 20 --how left"
    line += " --memory-limit 1MB -o {}out/"
    tenon(line.replace("{}", "") + " --checkpoint state --checkpoint-every 1ms --max-rows 2500", 1)
    assert list(Path("state").glob("rocksdb-*"))
    expect_kills_to_lose_and_double_no_row(tenon, line, 13, "--batch-size 10")
    assert [path.name.split("-")[0] for path in sorted(Path("state").iterdir())] == [
        "checkpoint",
        "rocksdb",
    ]
    next(Path("state").glob("rocksdb-*/*.sst")).unlink()
    assert b"is damaged" in tenon(line.replace("{}", "") + " --checkpoint state", 1).stderr


def test_kills_of_a_function_with_declared_state(tenon):
    rng = np.random.default_rng(1)
    rows = 60_000
    orders = {"id": np.arange(rows), "at": np.arange(rows), "due": rng.integers(1, 30, rows)}
    paid = rng.integers(0, rows, 3 * rows)
    payments = {"id": paid, "at": paid + rng.integers(0, 150, 3 * rows), "amount": paid % 20}
    pq.write_table(pa.table(orders), "orders.parquet")
    pq.write_table(pa.table(payments).sort_by("at"), "payments.parquet")
    program = Path(os.environ["TENON"]).parent / "examples/paid_in_parts"
    argv = [program, "orders.parquet", "payments.parquet"]
    subprocess.run([*argv, "whole/", "whole-state"], check=True)
    assert 0 < pq.read_table("whole")["amount"].null_count < rows
    kill_repeatedly(lambda _: [*argv, "out/", "state", "3"], 13)
    subprocess.run([*argv, "out/", "state"], check=True)
    assert pq.read_table("out").equals(pq.read_table("whole"))


def test_state_on_disk_leaves_nothing_behind(tenon):
    save_events(12_000, keys=10**4, padding=1500)
    Path("temp/tenon-rocksdb.tmp-killed").mkdir(parents=True)
    Path("temp/tenon-rocksdb.tmp-killed/CURRENT").touch()
    line = "stream l.parquet r.parquet --on k --how full --format arrow"
    spilled = tenon(f"{line} --memory-limit 1MB --temp-dir temp --report report.jsonl")
    assert b"on disk" in spilled.stderr
    assert json.loads(Path("report.jsonl").read_text().splitlines()[-1])["state_disk_bytes"] > 0
    tables = [pa.ipc.open_stream(done.stdout).read_all() for done in (spilled, tenon(line))]
    assert tables[0].equals(tables[1])
    assert not list(Path("temp").iterdir())


def test_reports(tenon):
    tenon.put('l".csv', "k,t\n1,2024-01-01 10:00:09\n1,2024-01-01 10:00:01\n")
    line = 'stream l".csv l".csv --on k --time t --window 1s --drop-late --count'
    said = tenon(f"{line} --report-every 1h").stderr.decode()
    assert "stream time 2024-01-01 10:00:09" in said
    assert '2 late, 0 undecodable; lag of l".csv: 0; lag of l".csv: 0' in said
    tenon(f"{line} --report r.jsonl --report-every 0 --batch-size 1")
    last = json.loads(Path("r.jsonl").read_text().splitlines()[-1])
    assert last["partitions"][0] == {"input": 'l".csv', "partition": 0, "offset": 2, "lag": 0}
    assert last["late_records"] == 2
    assert b"No such file" in tenon(f"{line} --report no/r.jsonl", 1).stderr
    assert b"a.csv is none" in tenon(f"{line} --report a.csv", 2).stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--right-as versioned", b"needs --time"),
        ("--right-as versioned --time k --how full", b"inner or left"),
        ("--right-as versioned --time k --right-key v", b"Leave out --right-key"),
        ("--right-as versioned --time k --window 1", b"not a table"),
        ("--left-as versioned --time k", b"stream|table"),
    ],
)
def test_what_a_versioned_table_refuses(tenon, options, words):
    assert words in tenon(f"stream a.csv a.csv --on k {options}", 2).stderr


STOPPED = "stream l.csv r.csv --on k --time t --window 5 --how full --batch-size 1 -o out/"


def test_a_checkpoint_of_format_1_resumes(tenon):
    """It is of this query, stopped by the late record."""
    tenon.put("l.csv", "k,t,l\n1,10,a\n2,11,b\n3,2,late\n1,14,c\n")
    tenon.put("r.csv", "k,t,r\n1,10,x\n4,11,y\n2,13,z\n")
    (tenon.folder / "state").mkdir()
    shutil.copy(Path(__file__).parent / "checkpoint-1", "state/checkpoint")
    assert b"1 late record was dropped" in tenon(f"{STOPPED} --checkpoint state --drop-late").stderr
    rows = pq.read_table("out").to_pydict()
    assert (rows["l"], rows["r"]) == (["b", "c", None], ["z", "x", "y"])


def test_a_checkpoint_that_has_not_available_as_text_resumes(tenon):
    tenon.put("l.csv", "k,t,l\n1,10,7\n2,11,N/A\n3,2,8\n1,14,9\n")
    tenon.put("r.csv", "k,t,r\n1,10,x\n4,11,y\n2,13,z\n")
    tenon.put("state/checkpoint", (Path(__file__).parent / "checkpoint-1-words").read_bytes())
    line = f"{STOPPED} --checkpoint state --drop-late"
    assert b"l:string" in tenon(line, 2).stderr
    tenon(f"{line} --type l=string")
    assert {"N/A", "9"} <= set(pq.read_table("out")["l"].to_pylist())


def test_what_a_checkpoint_refuses(tenon):
    line = "stream a.csv b.csv --on k=id --checkpoint state"
    assert b"needs -o" in tenon(line, 2).stderr
    assert b"with /" in tenon(f"{line} -o out.parquet", 2).stderr
    others = ["state/rocksdb-notes/todo", "state/rocksdb-9.1.tar", "state/rocksdb-7"]
    for name in others:
        tenon.put(name, "")
    tenon(f"{line} -o out/")
    assert all(Path(name).exists() for name in others)
    assert b"new or empty folder" in tenon(f"{line}2 -o out/", 1).stderr
    assert b"another query" in tenon(f"{line} -o out/ --how left", 2).stderr
    tenon.put("a.csv", "k,v\n1,x\n")
    assert b"left input a.csv, 2 rows" in tenon(f"{line} -o out/", 2).stderr
    tenon.put("state/checkpoint", "junk")
    assert b"state/checkpoint: it is damaged" in tenon(f"{line} -o out/", 1).stderr


def test_late_records(tenon):
    tenon.put("l.csv", "k,t\n1,10\n1,3\n")
    tenon.put("r.csv", "k,t\n1,9\n")
    line = "stream l.csv r.csv --on k --time t --window 9"
    assert b"k = 1, t = 3. Wait longer with --grace" in tenon(line, 1).stderr
    assert tenon(f"{line} --grace 7 --count").stdout == b"2\n"
    assert tenon(f"{line} --late late.csv").stdout == b"k,t,t_right\n1,10,9\n"
    assert Path("late.csv").read_text() == "k,t,t_right\n1,3,\n"


def test_the_topology_as_text_and_as_dot(tenon):
    tenon.put('q"&.csv', "k\n1\n")
    line = 'stream q"&.csv a.csv --on k --right-as table --how full'
    assert b"state grows with the stream" in tenon(f"{line} --explain").stdout
    dot = tenon(f"{line} --dot").stdout
    assert rb'[label="left: q\"&amp;.csv; reads k"];' in dot
    assert dot.startswith(b"digraph") and dot.endswith(b"}\n")


def test_a_plan_shows_no_password(tenon):
    for flag in ("--explain", "--dot"):
        done = tenon(f"stream a.csv a.csv --on k -o kafka://me:hush@127.0.0.1/t {flag}", status=2)
        assert b"hush" not in done.stdout + done.stderr


def test_a_checkpoint_spells_an_input_of_one_row_as_every_release_has(tenon):
    tenon.put("one.csv", "k,w\n1,z\n")
    tenon("stream a.csv one.csv --on k --right-as table --checkpoint state -o out/")
    assert b"right input one.csv, 1 rows\n" in (tenon.folder / "state/checkpoint").read_bytes()
