#!/usr/bin/env python3
"""Races `tenon sql` against DuckDB on a folder of .sql files, and checks that their rows agree.

Each NAME.parquet in the folder of tables is a table. tenon is timed from outside, with its start-up
and the writing of its result; DuckDB from a new connection to its last row, after its import.
Options after -- go to tenon.
"""

import argparse
import math
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import duckdb

Rows = list[tuple[object, ...]]


def same_value(a: object, b: object) -> bool:
    if isinstance(a, float | Decimal) and isinstance(b, float | Decimal):
        exact = isinstance(a, Decimal) and isinstance(b, Decimal)
        return a == b if exact else str(a) == str(b) or math.isclose(a, b, rel_tol=1e-9)
    return a == b


def same_rows(ours: Rows, theirs: Rows) -> bool:
    """In any order, as ties may be sorted in any."""

    def rounded(row: tuple[object, ...]) -> list[str]:
        return [f"{x:.6g}" if isinstance(x, float | Decimal) else str(x) for x in row]

    pairs = zip(sorted(ours, key=rounded), sorted(theirs, key=rounded), strict=False)
    return len(ours) == len(theirs) and all(
        len(a) == len(b) and all(map(same_value, a, b)) for a, b in pairs
    )


@dataclass(frozen=True)
class Contest:
    tenon: list[str]
    tables: list[Path]
    threads: int
    repeats: int
    seconds: float

    def duckdb_rows(self, query: str) -> Rows:
        with duckdb.connect(config={"threads": self.threads}) as database:
            for table in self.tables:
                if re.search(rf"\b{re.escape(table.stem)}\b", query, re.IGNORECASE):
                    database.read_parquet(str(table)).create_view(table.stem)
            return database.execute(query).fetchall()

    def race(self, file: Path, result: Path) -> tuple[float, float] | str:
        """The median seconds of tenon and of DuckDB, or why there are none."""
        command = [*self.tenon, "-f", str(file), "-o", str(result), f"--threads={self.threads}"]
        command += [f"--table={table.stem}={table}" for table in self.tables]
        ours, theirs = [], []
        for _ in range(self.repeats):
            start = time.perf_counter()
            try:
                done = subprocess.run(command, capture_output=True, text=True, timeout=self.seconds)
            except subprocess.TimeoutExpired:
                return f"no answer in {self.seconds} s"
            if done.returncode != 0:
                return f"status {done.returncode}: {done.stderr.strip()!r}"
            ours.append(time.perf_counter() - start)
            start = time.perf_counter()
            wanted = self.duckdb_rows(file.read_text())
            theirs.append(time.perf_counter() - start)
        if not same_rows(duckdb.read_parquet(str(result)).fetchall(), wanted):
            return "the rows differ"
        return statistics.median(ours), statistics.median(theirs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queries", type=Path)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--tenon", default=str(Path(__file__).parent.parent / "build/tenon"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=60, help="for one run of tenon")
    cut = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    given = parser.parse_args(sys.argv[1:cut])
    files = sorted(given.queries.glob("*.sql"))
    if not files or given.repeats < 1:
        parser.error("there is nothing to run")
    tenon = [given.tenon, "sql", *sys.argv[cut + 1 :]]
    tables = sorted(given.tables.glob("*.parquet"))
    contest = Contest(tenon, tables, given.threads, given.repeats, given.seconds)

    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for file in files:
            outcome = contest.race(file, Path(folder, "result.parquet"))
            if not isinstance(outcome, str):
                ratios.append(outcome[1] / outcome[0])
                outcome = "tenon {:.3f} s  DuckDB {:.3f} s  ratio {:.2f}".format(
                    *outcome, ratios[-1]
                )
            print(f"{file.stem:8} {outcome}", flush=True)
    print(f"{len(ratios)} of {len(files)} agree")
    if ratios:
        print(f"geometric mean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}")
    return int(len(ratios) < len(files))


if __name__ == "__main__":
    sys.exit(main())
