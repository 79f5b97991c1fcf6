"""Replays of files: late records, plans, and checkpoints."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from crashes import kill_repeatedly

WINDOWED = "--on k --time t --window 40 --grace 10 --how full"
CHANGELOG = "--on k --time t --how full --left-as table --right-as table --left-key id"


def save_events(rows, keys=300):
    rng = np.random.default_rng(1)
    for name in "lr":
        columns = {
            "k": rng.integers(0, keys, rows),
            "t": np.arange(rows) - rng.integers(0, 14, rows),
            "id": rng.integers(0, keys, rows),
            name: pa.array(np.arange(rows)).cast(pa.string()),
        }
        pq.write_table(pa.table(columns), f"{name}.parquet", row_group_size=40_000)


@pytest.mark.parametrize("query", [WINDOWED + " --late {}late/", CHANGELOG])
def test_twenty_kills_lose_and_double_no_row(tenon, query):
    save_events(100_000)
    line = "stream l.parquet r.parquet " + query + " -o {}out/"
    tenon(line.replace("{}", "whole-"))
    line = line.replace("{}", "") + " --checkpoint state --checkpoint-every"
    kill_repeatedly(tenon.argv(line + " 2ms --batch-size 3"), 20)
    assert pq.read_table("out").num_rows > 0
    for _ in range(2):  # the second run has nothing left to do
        tenon(line + " 1s")
        for name in ["out", "late"] if "--late" in query else ["out"]:
            assert pq.read_table(name).equals(pq.read_table(f"whole-{name}"))
            assert not list(Path(name).glob(".*"))


def test_the_memory_limit_leaves_a_good_checkpoint(tenon):
    save_events(200_000, keys=10**6)
    line = "stream l.parquet r.parquet --on k --time t --how left -o"
    stopped = tenon(f"{line} out/ --checkpoint state --memory-limit 1MB", 1)
    assert b"--memory-limit" in stopped.stderr
    assert pq.read_table("out").num_rows > 0
    tenon(f"{line} out/ --checkpoint state")
    tenon(f"{line} whole/")
    assert pq.read_table("out").equals(pq.read_table("whole"))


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
    tenon(f"{line} -o out/")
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
