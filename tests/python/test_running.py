"""Memory, threads, signals and errors."""

import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pyarrow as pa
import pytest

import tenon

SMALL = pa.table({"k": [1, 2, 2], "v": ["x", "y", "z"]})
# With itself, 10^12 pairs.
ENDLESS = "SELECT sum(a.n + b.n) FROM t a, t b"
MILLION = pa.table({"n": np.arange(10**6)})


def test_rows_are_not_copied_on_the_way_in_or_out():
    address = MILLION["n"].chunk(0).buffers()[1].address
    kept = pa.table(tenon.join(MILLION, pa.table({"n": [5]}), "n", how="left", keep_order=True))
    assert kept == MILLION
    assert {chunk.buffers()[1].address for chunk in kept["n"].chunks} == {address}


def test_rows_serve_many_readings_but_a_reader_serves_one(tmp_path):
    rows = tenon.join(SMALL, SMALL.to_batches()[0], "k")
    assert "inner join" in rows.explain()
    assert rows.count() == rows.to_reader().read_all().num_rows == len(rows) == 5
    assert (rows.stats().rows, rows.stats().device, rows.columns) == (
        5,
        "cpu",
        ["k", "v", "v_right"],
    )
    rows.write(tmp_path / "out", format="csv")
    opened = tenon.open(tmp_path / "out", delimiter=",", types=pa.schema({"k": pa.int8()}))
    assert pa.schema(tenon.scan(opened)).field("k").type == pa.int8()

    piped = tenon.scan(pa.RecordBatchReader.from_batches(SMALL.schema, iter(SMALL.to_batches())))
    assert piped.count() == 3
    with pytest.raises(tenon.WrongCallError, match="cannot be read again"):
        piped.count()


def test_a_result_larger_than_memory_comes_in_batches():
    same = pa.table({"k": np.zeros(10**6, np.int8)})
    rows = tenon.join(same, same, "k", memory_limit="256MB")
    assert rows.count() == 10**12
    assert 0 < len(pa.table(next(rows.batches()))) <= 2**15


def test_one_call_fuses_into_the_next():
    same = pa.table({"k": np.zeros(10**6, np.int8)})
    assert len(tenon.join(tenon.join(same, same, "k"), same, "k", limit=5)) == 5

    pairs = tenon.join(SMALL, SMALL, "k")
    triples = tenon.join(pairs, SMALL, "k", suffix="_last")
    assert triples.count() == len(triples) == 9
    assert [(one.depth, one.rows) for one in triples.operator_stats()] == [(0, 9), (1, 5)]
    assert len(pairs) == 5


def test_rows_from_a_reader_serve_many_readings_of_the_next_call():
    piped = tenon.scan(pa.RecordBatchReader.from_batches(SMALL.schema, iter(SMALL.to_batches())))
    rows = tenon.join(piped, SMALL, "k")
    assert rows.count() == rows.count() == 5


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: tenon.join(SMALL, SMALL, "kk"), tenon.WrongCallError, "Did you mean 'k'"),
        (lambda: tenon.join(SMALL, SMALL, {"k": "v"}), tenon.WrongCallError, "cannot compare"),
        (lambda: tenon.join(SMALL, SMALL, "k", how="outer"), tenon.WrongCallError, "inner|left"),
        (lambda: tenon.join(SMALL, SMALL, "k", treads=1), tenon.WrongCallError, "mean 'threads'"),
        (lambda: tenon.join(SMALL, SMALL, "k", limit=-1), tenon.WrongCallError, "cannot be -1"),
        (lambda: tenon.join(SMALL, [1], "k"), tenon.WrongCallError, "list is neither"),
        (lambda: tenon.band(SMALL, SMALL, time="k", window="2x"), tenon.WrongCallError, "units"),
        (lambda: tenon.sql("SELECT nope"), tenon.WrongCallError, "line 1, column 8"),
        (lambda: tenon.scan("no such file.csv"), tenon.FileError, "no such file.csv"),
        (lambda: pa.table(tenon.join(SMALL, SMALL, "k", validate="1:1")), tenon.DataError, "k = 2"),
        (lambda: len(tenon.join(SMALL, SMALL, "k", max_rows=4)), tenon.LimitError, "max_rows=4"),
    ],
)
def test_errors_have_types(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


@pytest.mark.skipif(bool(tenon.devices().gpus), reason="there is one")
def test_a_missing_device_is_an_error():
    with pytest.raises(tenon.DeviceError):
        tenon.join(SMALL, SMALL, "k", device="gpu").count()


def test_a_gpu_is_picked_by_its_number():
    count = len(tenon.devices().gpus)
    for number in range(count):
        rows = tenon.join(SMALL, SMALL, "k", device=f"gpu:{number}")
        assert rows.count() == 5
        assert rows.stats().device.startswith(f"gpu {number}:" if number else "gpu:")
        tenon.release_gpu_memory()
    with pytest.raises(tenon.DeviceError, match=f"no gpu:{count}"):
        tenon.join(SMALL, SMALL, "k", device=f"gpu:{count}").count()


@pytest.mark.parametrize("read", [tenon.Rows.count, pa.table, lambda rows: next(rows.batches())])
def test_other_threads_run_and_ctrl_c_stops_it(read):
    """The signal comes from a Python thread, which could not run if the GIL were held."""
    rows = tenon.sql(ENDLESS, {"t": MILLION})
    threading.Timer(
        0.2, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]
    ).start()
    with pytest.raises(KeyboardInterrupt):
        read(rows)
    busy = time.process_time()
    time.sleep(0.3)
    assert time.process_time() - busy < 0.15


def test_threads_may_share_inputs_and_rows():
    rows = tenon.join(MILLION, MILLION, "n")
    counts = []
    threads = [threading.Thread(target=lambda: counts.append(rows.count())) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert counts == [10**6] * 4


def test_it_needs_no_pyarrow_and_has_the_command(tmp_path):
    (tmp_path / "a.csv").write_text("k\n1\n")
    script = (
        "import sys, tenon; print(len(tenon.join('a.csv', 'a.csv', 'k')), 'pyarrow' in sys.modules)"
    )
    for argv, wanted in (
        (["-c", script], "1 False"),
        (["-m", "tenon", "--version"], f"tenon {tenon.__version__}"),
    ):
        assert (
            subprocess.check_output([sys.executable, *argv], cwd=tmp_path, text=True)
            == wanted + "\n"
        )


def test_a_reader_that_is_given_twice_is_one_input():
    reader = SMALL.to_reader()
    assert tenon.sql("SELECT 1 FROM a JOIN b USING (k)", {"a": reader, "b": reader}).count() == 5


def test_python_may_exit_while_a_daemon_thread_joins():
    script = f"""
import threading, time, pyarrow as pa, tenon
table = pa.table({{"n": range(10**6)}})
def endless(): tenon.sql({ENDLESS!r}, {{"t": table}}).count()
def busy():
    while True: tenon.join(table, table, "n").count()
for work in endless, busy: threading.Thread(target=work, daemon=True).start()
time.sleep(0.3)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


def test_options_for_reading_keys_and_writing(tmp_path):
    (tmp_path / "t.csv").write_bytes("junk\n'É';1\nshort\n".encode("cp850"))
    options = {
        "quote": "'",
        "skip": 1,
        "encoding": "cp850",
        "columns": ["V", "n"],
        "all_text": True,
    }
    with pytest.warns(UserWarning, match="1 bad row"):
        text = tenon.open(tmp_path / "t.csv", delimiter=";", bad_rows=tmp_path / "bad", **options)
    assert (tmp_path / "bad").read_text().endswith(":3:short\n")
    other = pa.table({"v": ["é"]})
    rows = tenon.join(text, other, "v", normalize="case")
    rows.write(f"{tmp_path}/out/", partition_by="n", plain_encodings=True)
    typed = tenon.open(tmp_path / "out", types=pa.schema({"V": pa.binary()}))
    assert pa.table(tenon.scan(typed)).to_pylist() == [{"V": "É".encode(), "n": 1}]

    def sizes(key, left, right):
        return {"key": [key[0]], "rows": [len(left) + len(right)]}

    groups = tenon.udj(text, other, sizes, "v", normalize=["case"])
    assert pa.table(groups).to_pylist() == [{"key": "É", "rows": 2}]


FORKS = """
import os, signal, threading, numpy as np, pyarrow as pa, tenon
table = pa.table({"k": np.arange(20_000) % 5000})
shared = tenon.join(table, table, "k")
begun = tenon.join(table, table, "k").batches()
next(begun)

def work():
    while True:
        shared.count()

def child():
    signal.alarm(20)
    assert tenon.join(table, table, "k").count() == shared.count() == 80_000
    try:
        next(begun)
    except tenon.WrongCallError as error:
        return "forked" in str(error)

threading.Thread(target=work, daemon=True).start()
for _ in range(500):
    if os.fork() == 0:
        os._exit(0 if child() else 1)
    assert os.wait()[1] == 0
"""


def test_a_child_that_is_forked_beside_a_join_can_join():
    subprocess.run([sys.executable, "-c", FORKS], check=True, timeout=300)
