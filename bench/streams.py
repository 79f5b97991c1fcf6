#!/usr/bin/env python3
"""Replays Parquet through stream joins, beside the batch operators, and with checkpoints."""

import argparse
import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from peers import HERE, Race, tenon_argv
from scaling import inputs, take_turns

WINDOW = "--on k --time t --window 2s"
TABLE = "stream --on k --right-as table"
# Each has a workload, its records, and the two calls.
RACES = {
    "stream-stream": ("events", 10e6, f"stream {WINDOW}", f"band {WINDOW}"),
    "stream-table": ("dense", 11e6, TABLE, "join --on k"),
    "versioned": (
        "events",
        10e6,
        "stream --on k --time t --right-as versioned --how left",
        "asof --on k --time t",
    ),
}


def checkpointed(command: Path, folder: Path, every: str) -> list[str]:
    line = tenon_argv(command, Race("", "", TABLE), folder)[:-1]
    return [*line, f"{folder}/out/", f"--checkpoint={folder}/state", f"--checkpoint-every={every}"]


def time_checkpoints(command: Path, folder: Path) -> None:
    start = time.perf_counter()
    line = [*checkpointed(command, folder, "200ms"), "--stats=json"]
    stats = json.loads(subprocess.run(line, check=True, capture_output=True).stderr)
    seconds = time.perf_counter() - start
    (held,) = (step["seconds"] for step in stats["steps"] if step["name"] == "checkpoint")
    print(f"stream-table with checkpoints: {seconds:.2f} s, of which they held it up {held:.2f} s")


def measure_increment(command: Path, folder: Path) -> None:
    """A table of 256 MB is read within 64 MB, and stopped. The next run changes 1% of its keys."""
    rng = np.random.default_rng(1)
    rows, changes = 8 << 20, (8 << 20) // 100
    keys = rng.integers(0, 2**62, rows)
    keys = np.concatenate([keys, rng.choice(keys, changes)])
    values = {name: rng.integers(0, 2**62, len(keys)) for name in "abc"}
    pq.write_table(pa.table({"k": keys, **values}), folder / "right.parquet", 1 << 18)
    pq.write_table(pa.table({"k": keys[:1]}), folder / "left.parquet")
    line = [*checkpointed(command, folder, "1h"), "--memory-limit=64MB", "--batch-size=1024"]

    start = time.perf_counter()
    reported = [*line, "--report=/dev/stdout", "--report-every=0"]
    with subprocess.Popen(reported, stdout=subprocess.PIPE) as first:
        for report in first.stdout or ():
            lag = json.loads(report)["partitions"][1]["lag"]
            if changes < lag <= changes + 8192:
                first.terminate()
    seconds = time.perf_counter() - start
    before = {path.name for path in folder.glob("state/rocksdb-*/*.sst")}
    blocks = resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock
    subprocess.run(line, check=True)
    written = 512 * (resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock - blocks)
    sizes = {path.name: path.stat().st_size for path in folder.glob("state/rocksdb-*/*")}
    whole = sum(sizes.values())
    new = sum(size for name, size in sizes.items() if name not in before)
    print(
        f"a table on disk: {rows / seconds / 1e6:.2f}M records/s, {whole >> 20} MB. After"
        f" {lag / rows:.1%} of its keys change, {new / whole:.1%} of the checkpoint is new,"
        f" and the run writes {written / whole:.1%} in all"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", type=Path, default=HERE.parent / "build/tenon")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--threads", default="2")
    options = parser.parse_args()

    def argv(call: str, folder: Path) -> list[str]:
        own = tenon_argv(options.command, Race("", "", call), folder)
        return [*own, "--device", "cpu", "--threads", options.threads]

    def rows_written(line: list[str]) -> int:
        subprocess.run(line, check=True)
        return int(pq.read_metadata(line[line.index("-o") + 1]).num_rows)

    for name, (workload, records, *calls) in RACES.items():
        with inputs(workload, 1) as folder:
            both = [argv(call, folder) for call in calls]
            if len(set(map(rows_written, both))) > 1:
                raise SystemExit(f"{name}: the stream and the batch operator disagree")
            (ours, peak), (batch, _) = take_turns(both, options.repeats)
        print(
            f"{name}: {records / ours / 1e6:.1f}M records/s, {ours / batch:.2f}x the batch"
            f" operator's {batch:.2f} s, peak {peak >> 20} MB",
            flush=True,
        )
    with inputs("events", 10) as folder:
        ((_, peak),) = take_turns([argv(f"stream {WINDOW}", folder)], 1)
    print(f"stream-stream, ten times as long: peak {peak >> 20} MB", flush=True)
    with inputs("dense", 1) as folder:
        time_checkpoints(options.command, folder)
    with tempfile.TemporaryDirectory() as name:
        measure_increment(options.command, Path(name))


if __name__ == "__main__":
    main()
