#!/usr/bin/env python3
"""Races the tenon command against itself: in little memory, on more rows, and on one thread."""

import argparse
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from peers import HERE, RACES, Race, helper, run, tenon_argv


@contextmanager
def inputs(workload: str, scale: float) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tenon-scaling-") as name:
        run(helper("make", name, workload, scale), 2)
        yield Path(name)


def take_turns(commands: list[list[str]], repeats: int) -> list[tuple[float, int]]:
    """Each one's median seconds and peak bytes."""
    rounds = [[run(argv, 2) for argv in commands] for _ in range(repeats)]
    return [
        (statistics.median(seconds for _, seconds, _ in runs), max(peak for _, _, peak in runs))
        for runs in zip(*rounds, strict=True)
    ]


def compare(test: str, race: Race, options: argparse.Namespace) -> str:
    def argv(folder: Path, *more: str) -> list[str]:
        return [*tenon_argv(options.command, race, folder), "--device", "cpu", *more]

    with inputs(race.workload, 2 if test == "memory" else 1) as folder:
        if test == "memory":
            pair = [argv(folder), argv(folder, "--memory-limit", options.limit)]
            (free, _), (limited, peak) = take_turns(pair, options.repeats)
            return f"{limited / free:.2f}x the unlimited {free:.2f} s, peak {peak >> 20} MB"
        if test == "threads":
            pair = [argv(folder, "--threads", "1"), argv(folder, "--threads", "2")]
            (one, _), (two, _) = take_turns(pair, options.repeats)
            return f"{one / two:.2f}x as fast on 2 threads as on 1"
        with inputs(race.workload, 10) as large:
            (small, _), (big, peak) = take_turns([argv(folder), argv(large)], options.repeats)
            return f"{big / small / 10:.2f}x the time a row: {big:.1f} s, peak {peak >> 20} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", choices=["memory", "size", "threads"])
    parser.add_argument("races", nargs="+", choices=[race.name for race in RACES])
    parser.add_argument("--command", type=Path, default=HERE.parent / "build/tenon")
    parser.add_argument("--limit", default="256MB", help="for twice the usual rows")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for race in (race for race in RACES if race.name in options.races):
        print(f"{race.name:10} {compare(options.test, race, options)}", flush=True)


if __name__ == "__main__":
    main()
