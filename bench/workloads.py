"""The inputs of peers.py and the peers' queries. It runs this once for each step."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray


def as_text(prefix: str, numbers: NDArray[np.int64]) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


def make(folder: Path, workload: str, scale: float) -> None:
    """The right side's keys are unique and shuffled, and 90% of left rows have one of them."""
    rng = np.random.default_rng(1)
    left_rows = int(10_000_000 * scale)
    right_rows = left_rows if workload == "random" else left_rows // 10
    keys = np.arange(right_rows * 10 // 9)
    if workload == "random":
        keys = rng.integers(-(2**63), 2**63 - 1, len(keys))

    def key_column(picks: NDArray[np.int64]) -> pa.Array:
        return as_text("customer-", keys[picks]) if workload == "string" else pa.array(keys[picks])

    left = {
        "k": key_column(rng.integers(0, len(keys), left_rows)),
        "id": np.arange(left_rows),
        "amount": rng.random(left_rows),
    }
    right = {
        "k": key_column(rng.permutation(right_rows)),
        "grade": rng.integers(0, 1000, right_rows),
        "name": as_text("name-", rng.integers(0, 10**9, right_rows)),
    }
    pq.write_table(pa.table(left), folder / "left.parquet")
    pq.write_table(pa.table(right), folder / "right.parquet")


def make_keys(folder: Path, workload: str) -> None:
    """For bench/counters. A hot key is in 2,000 rows of each side, and so gives 4M pairs."""
    rng = np.random.default_rng(1)
    rows = 1_000_000
    for side in ("left", "right"):
        keys = rng.permutation(rows) if workload == "unique" else rng.integers(0, 2**20, rows)
        if workload == "hot":
            keys[:2000] = 7
        pq.write_table(pa.table({"k": keys, side: np.arange(rows)}), folder / f"{side}.parquet")


def duckdb_query(folder: Path, count_only: bool, threads: int) -> Callable[[], object]:
    connection = duckdb.connect(config={"threads": threads, "preserve_insertion_order": False})
    left, right = (connection.read_parquet(str(folder / f"{s}.parquet")) for s in ("left", "right"))
    joined = left.join(right, "k")
    if count_only:
        return lambda: joined.count("*").fetchall()[0][0]
    return lambda: joined.write_parquet(str(folder / "out.parquet"), compression="snappy")


def polars_query(folder: Path, count_only: bool, streaming: bool) -> Callable[[], object]:
    left, right = (pl.scan_parquet(folder / f"{side}.parquet") for side in ("left", "right"))
    joined, out = left.join(right, on="k"), folder / "out.parquet"
    if count_only:
        count = joined.select(pl.len())
        return lambda: count.collect(engine="streaming" if streaming else "in-memory").item()
    if streaming:
        return lambda: joined.sink_parquet(out, compression="snappy", maintain_order=False)
    return lambda: joined.collect(engine="in-memory").write_parquet(out, compression="snappy")


def race(folder: Path, count_only: bool, peer: str, threads: int) -> None:
    if peer == "duckdb":
        query = duckdb_query(folder, count_only, threads)
    else:
        query = polars_query(folder, count_only, streaming=peer == "polars")
    start = time.perf_counter()
    answer = query()
    print(json.dumps([str(answer), time.perf_counter() - start]))


def digest(folder: Path) -> None:
    """The same for the same rows, in any order."""
    rows = duckdb.read_parquet(str(folder / "out.parquet"))
    print(rows.aggregate(f"count(*), sum(hash({', '.join(sorted(rows.columns))}))").fetchall())


def main() -> None:
    match sys.argv[1:]:
        case ["make", folder, workload, scale]:
            make(Path(folder), workload, float(scale))
        case ["keys", folder, workload]:
            make_keys(Path(folder), workload)
        case ["count" | "write" as mode, folder, peer, threads]:
            race(Path(folder), mode == "count", peer, int(threads))
        case ["digest", folder]:
            digest(Path(folder))
        case _:
            sys.exit("run peers.py instead")


if __name__ == "__main__":
    main()
