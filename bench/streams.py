#!/usr/bin/env python3
"""Replays Parquet through stream joins on one thread, beside the batch operators."""

import argparse
from pathlib import Path

from peers import HERE, Race, tenon_argv
from scaling import inputs, take_turns

WINDOW = "--on k --time t --window 2s"
# Each has a workload, its records, and the two calls.
RACES = {
    "stream-stream": ("events", 10e6, f"stream {WINDOW}", f"band {WINDOW}"),
    "stream-table": ("dense", 11e6, "stream --on k --right-as table", "join --on k"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", type=Path, default=HERE.parent / "build/tenon")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    def argv(call: str, folder: Path) -> list[str]:
        return [*tenon_argv(options.command, Race("", "", call), folder), "--threads", "1"]

    for name, (workload, records, *calls) in RACES.items():
        with inputs(workload, 1) as folder:
            both = [argv(call, folder) for call in calls]
            (ours, peak), (batch, _) = take_turns(both, options.repeats)
        print(
            f"{name}: {records / ours / 1e6:.1f}M records/s, {ours / batch:.2f}x the batch"
            f" operator's {batch:.2f} s, peak {peak >> 20} MB",
            flush=True,
        )
    with inputs("events", 10) as folder:
        ((_, peak),) = take_turns([argv(f"stream {WINDOW}", folder)], 1)
    print(f"stream-stream, ten times as long: peak {peak >> 20} MB")


if __name__ == "__main__":
    main()
