"""The command from outside: arguments, exit statuses, pipes, signals and the terminal."""

import json
import os
import pty
import resource
import signal
import subprocess
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def test_options_reach_the_join(tenon):
    line = "join a.csv b.csv --on k=id --how full --keep-order --suffix 2 --select k,amount=v2"
    assert tenon(line).stdout == b"k,amount\n1,\n2,20\n,30\n"
    assert tenon(line + " --count").stdout == b"3\n"
    first = tenon(line + " --limit 1 --format jsonl").stdout
    assert json.loads(first) == {"k": 1, "amount": None}


def test_a_name_may_hold_a_comma_or_an_equals_sign(tenon):
    tenon.put("c.csv", '"a,b=c"\n2\n')
    assert tenon(r"join a.csv c.csv --on k=a\,b\=c --select v").stdout == b"v\ny\n"


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("join a.csv b.csv", 2, "--on"),
        ("join a.csv b.csv --on k", 2, "(b.csv) has no column 'k'"),
        ("join a.csv b.csv --on k=id,", 2, "'k=id,'"),
        ("join a.csv d.csv --on k", 2, "--type"),
        ("join a.csv b.csv --on k=id --how outer", 2, "inner|left"),
        ("join a.csv b.csv --on k=id --limit -1", 2, "'-1'"),
        ("join a.csv b.csv --on k=id --threads 0", 2, "--threads"),
        ("join a.csv b.csv --on k=id --count -o c.csv", 2, "--count"),
        ("join a.csv b.csv --on k=id --nope", 2, "--nope"),
        ("merge", 2, "merge"),
        ("jion a.csv b.csv --on k", 2, "no subcommand 'jion'. Did you mean 'join'?"),
        ("graph jacard a.csv", 2, "Did you mean 'jaccard'? See tenon graph --help"),
        ("join a.csv b.csv --onn=k", 2, "no option '--onn'. Did you mean '--on'?"),
        ("join a.csv b.csv c.csv d.csv --on k", 2, "argument 'c.csv' was not expected"),
        ("join a.csv c.csv --on k", 1, "c.csv: No such file"),
        ("join a.csv b.csv --on k=id --max-rows 0", 1, "--max-rows 0"),
    ],
)
def test_an_error_is_one_line_and_a_status(tenon, line, status, words):
    done = tenon(line, status)
    assert (done.stdout, done.stderr.count(b"\n")) == (b"", 1)
    assert words in done.stderr.decode()


@pytest.mark.parametrize("device", ["gpu:", "gpu:-1", "gpu:1x", "gpu:N", "cpu:0", "gpu:9999999999"])
def test_a_wrong_device_is_a_wrong_call(tenon, device):
    assert b"as in gpu:1" in tenon(f"join a.csv a.csv --on k --device {device}", 2).stderr


def test_the_gpu_never_falls_back(tenon):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    assert b"gpu    none: " in tenon("devices", env=hidden).stdout
    assert b"no GPU" in tenon("join a.csv a.csv --on k --device gpu", 1, env=hidden).stderr


def test_reports(tenon):
    assert tenon("schema a.csv").stdout == b"k  int64\nv  string\n"
    plan = tenon("join a.csv b.csv --on k=id --explain -o out.csv").stdout
    assert plan.startswith(b"inner join\n  on       k: int64 = id: int64\n")
    assert not (tenon.folder / "out.csv").exists()
    stats = tenon("join a.csv b.csv --on k=id --stats --threads 1").stderr
    assert b"\n1 row in " in stats
    assert stats.endswith(b"on cpu, 1 thread\n")


@pytest.mark.parametrize("form", ["csv", "arrow", "jsonl", "parquet"])
def test_one_join_pipes_into_another(tenon, form):
    piped = tenon(f"join a.csv a.csv --on k --how semi --format {form}").stdout
    assert tenon("join - b.csv --on k=id", input=piped).stdout == b"k,v,id,v_right\n2,y,2,20\n"
    assert tenon("join - - --on k --count", input=piped).stdout == b"2\n"


def test_piped_text_is_held_in_the_temp_dir(tenon):
    done = tenon("join - a.csv --on k --temp-dir absent", 1, input=b"k\n1\n")
    assert b"absent" in done.stderr


def on_terminal(tenon, line, status=0):
    ours, theirs = pty.openpty()
    tenon(line, status, stdout=theirs)
    os.write(theirs, b"$")
    shown = b""
    while not shown.endswith(b"$"):
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    return shown[:-1].decode().splitlines()


def test_a_preview_shows_units_and_outer_spaces(tenon):
    columns = {"k": [1], "name": ["x "], "wait": pa.array([1500], pa.duration("ms"))}
    pq.write_table(pa.table(columns), "c.parquet")
    shown = on_terminal(tenon, "join c.parquet a.csv --on k --how semi")
    assert shown[3].split() == ["1", '"x', '"', "1500ms"]


def test_a_terminal_gets_an_aligned_preview_with_no_control_characters(tenon):
    tenon.put("c.csv", 'k,name\n1,東京\n2,"\x1b[2J\n"\n')
    assert on_terminal(tenon, "join c.csv b.csv --on k=id --how left --keep-order") == [
        "    k  name          id      v",
        "int64  string     int64  int64",
        "-----  ---------  -----  -----",
        "    1  東京        null   null",
        "    2  \\x1B[2J\\n      2     20",
        "2 rows",
    ]
    for format_ in ("csv", "tsv", "jsonl"):
        shown = "".join(on_terminal(tenon, f"join c.csv a.csv --on k --format {format_}"))
        assert "東京" in shown and "[2J" in shown and "\x1b" not in shown
    assert on_terminal(tenon, "join a.csv a.csv --on k --format parquet", 2) == []
    assert b"\x1b" not in tenon("join a.csv a.csv --on \x1b[2J", 2).stderr


@pytest.fixture
def endless(tenon):
    tenon.put("same.csv", "k,v\n" + "".join(f"1,{i}\n" for i in range(100_000)))
    return "join same.csv same.csv --on k"


def test_a_preview_of_a_huge_result_is_short(tenon, endless):
    assert on_terminal(tenon, endless)[23].startswith("The first 20 rows.")


def test_a_closed_pipe_ends_it_quietly(tenon, endless):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(tenon.argv(endless), **pipes) as run:
        assert run.stdout.readline() == b"k,v,v_right\n"
        run.stdout.close()
        assert (run.wait(60), run.stderr.read()) == (128 + signal.SIGPIPE, b"")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_the_older_file_and_nothing_else(tenon, endless, stop):
    tenon.put("out.parquet", "old")
    before = set(os.listdir())
    with subprocess.Popen(
        tenon.argv(endless + " -o out.parquet"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        time.sleep(0.5)
        run.send_signal(stop)
        assert run.wait(60) == -stop
    assert (set(os.listdir()), (tenon.folder / "out.parquet").read_text()) == (before, "old")


def test_a_full_disk_is_reported(tenon, endless):
    before = set(os.listdir())
    done = tenon(
        endless + " -o out.csv",
        1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
    )
    assert done.stderr == b"tenon: cannot write out.csv: File too large\n"
    assert set(os.listdir()) == before
