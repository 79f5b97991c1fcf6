"""The inputs of peers.py, which runs this once for each step."""

import sys
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from h2o import make_h2o, race_h2o
from numpy.typing import NDArray
from peer_queries import race
from tpcds import make_tpcds


def as_text(prefix: str, numbers: NDArray[np.int64]) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


def save(folder: Path, left: dict[str, object], right: dict[str, object]) -> None:
    pq.write_table(pa.table(left), folder / "left.parquet")
    pq.write_table(pa.table(right), folder / "right.parquet")


def make_timed(folder: Path, scale: float, in_order: bool, keys: int = 10_000) -> None:
    """Distinct times, so spread that a key has one every 4 s."""
    rng = np.random.default_rng(1)
    rows = int(5_000_000 * scale)
    step = 4_000_000 // keys

    def side(name: str, jitter: NDArray[np.int64] | int) -> dict[str, object]:
        micros = 1_700_000_000_000_000 + rng.permutation(rows) * step + jitter
        times = pa.array(np.sort(micros) if in_order else micros, pa.timestamp("us"))
        return {"k": rng.integers(0, keys, rows), "t": times, name: rng.random(rows)}

    # Right times are multiples of 4 and left times odd, so that no two are equally near.
    save(
        folder,
        side("price", 1 + 2 * rng.integers(0, step // 2, rows)),
        side("bid", 4 * rng.integers(0, step // 4, rows)),
    )


def make_intervals(folder: Path, scale: float) -> None:
    """24 keys. Lengths are log-normal, with a median of 500, and give 2.5 partners a row."""
    rng = np.random.default_rng(1)
    rows = int(2_000_000 * scale)

    def side(name: str) -> dict[str, object]:
        starts = rng.integers(0, int(55_000_000 * scale), rows)
        ends = starts + 1 + rng.lognormal(np.log(500), 1, rows).astype(np.int64)
        keys = as_text("chr", rng.integers(1, 25, rows))
        return {"chrom": keys, "start": starts, "end": ends, name: np.arange(rows)}

    save(folder, side("peak"), side("gene"))


def make_payments(folder: Path, scale: float) -> None:
    """Payments on the left, and three times as long a log on the right."""
    rng = np.random.default_rng(1)

    def side(rows: int, name: str, prefix: str, odd: int) -> dict[str, object]:
        millis = 1_700_000_000_000 + 4 * rng.choice(10**9, rows, replace=False) + odd
        return {
            "k": as_text("user-", rng.integers(0, int(200_000 * scale), rows)),
            "t": pa.array(millis, pa.timestamp("ms")),
            name: as_text(prefix, rng.integers(0, 10**9, rows)),
        }

    rows = int(1_000_000 * scale)
    save(folder, side(rows, "pay_info", "card ", 0), side(3 * rows, "content", "click ", 1))


def make_join(folder: Path, workload: str, scale: float) -> None:
    """The right side's keys are unique and shuffled, and 90% of left rows have one of them."""
    rng = np.random.default_rng(1)
    left_rows = int(10_000_000 * scale)
    right_rows = left_rows if workload == "random" else left_rows // 10
    keys = np.arange(right_rows * 10 // 9)
    if workload == "random":
        keys = rng.integers(-(2**63), 2**63 - 1, len(keys))

    def key_column(picks: NDArray[np.int64]) -> pa.Array:
        return as_text("customer-", keys[picks]) if workload == "string" else pa.array(keys[picks])

    left: dict[str, object] = {
        "k": key_column(rng.integers(0, len(keys), left_rows)),
        "id": np.arange(left_rows),
        "amount": rng.random(left_rows),
    }
    right: dict[str, object] = {
        "k": key_column(rng.permutation(right_rows)),
        "grade": rng.integers(0, 1000, right_rows),
        "name": as_text("name-", rng.integers(0, 10**9, right_rows)),
    }
    save(folder, left, right)


def make_text(folder: Path, extension: str, scale: float) -> None:
    """The dense join, at 3M x 300k rows."""
    make_join(folder, "dense", 0.3 * scale)
    for path in list(folder.glob("*.parquet")):
        duckdb.sql(f"copy (from '{path}') to '{path.with_suffix('.' + extension)}'")
        path.unlink()


def make_zipf(folder: Path, scale: float) -> None:
    """The group of rank r has 1 / r of the largest's rows, and together they have 50M pairs."""
    rng = np.random.default_rng(1)
    largest = int(7805 * scale**0.5)
    ranks = np.arange(1, largest + 1)
    keys = rng.permutation(np.repeat(ranks, largest // ranks))
    rows = {"k": keys, "id": np.arange(len(keys)), "amount": rng.random(len(keys))}
    pq.write_table(pa.table(rows), folder / "left.parquet")


def make_rmat(folder: Path, bits: int) -> None:
    """As Graph500 makes it: 16 edges a vertex, with loops and repeats, and ids shuffled."""
    rng = np.random.default_rng(1)
    quadrants = rng.choice(4, (16 << bits, bits), p=[0.57, 0.19, 0.19, 0.05])
    ids, places = rng.permutation(1 << bits), 1 << np.arange(bits)
    edges = {"source": ids[(quadrants // 2) @ places], "target": ids[(quadrants % 2) @ places]}
    pq.write_table(pa.table(edges), folder / "left.parquet")


def make_keys(folder: Path, workload: str, rows: int) -> None:
    """For bench/counters. A hot key is in 2,000 rows of each side, and so gives 4M pairs."""
    rng = np.random.default_rng(1)
    bound = max(rows, 2**20)
    for side in ("left", "right"):
        keys = rng.permutation(rows) if workload == "unique" else rng.integers(0, bound, rows)
        if workload == "hot":
            keys[:2000] = 7
        if workload == "wide":
            keys = np.random.default_rng(2).integers(-(2**63), 2**63 - 1, bound)[keys]
        columns = {"k": keys, side: np.arange(rows)}
        if workload == "timed":
            columns |= {"k": rng.integers(0, 1000, rows), "t": rng.integers(0, 2**30, rows)}
        pq.write_table(pa.table(columns), folder / f"{side}.parquet")


def make_plain(folder: Path, kind: str) -> None:
    """For bench/counters. Prints the size of the pages before compression."""
    numbers = np.random.default_rng(1).integers(0, 10**6, 10**6)
    rows = pa.table({"v": as_text("customer-", numbers) if kind == "text" else numbers})
    pq.write_table(rows, folder / "left.parquet", use_dictionary=False)
    print(pq.read_metadata(folder / "left.parquet").row_group(0).total_byte_size)


def digest(folder: Path) -> None:
    """The same for the same rows, in any order."""
    rows = duckdb.read_parquet(str(folder / "out.parquet"))
    names = sorted(rows.columns)
    # Tools add floats in different orders, so means are compared by their sum.
    means = "round(sum(mean), 2)" if "mean" in names else "0"
    exact = ", ".join(f'"{name}"' for name in names if name != "mean")
    print(rows.aggregate(f"count(*), sum(hash({exact})), {means}").fetchall())


def main() -> None:
    match sys.argv[1:]:
        case ["make", folder, "timed" | "events" as workload, scale]:
            make_timed(Path(folder), float(scale), in_order=workload == "events")
        case ["make", folder, "quotes", scale]:
            make_timed(Path(folder), float(scale), in_order=False, keys=100)
        case ["make", folder, "intervals", scale]:
            make_intervals(Path(folder), float(scale))
        case ["make", folder, "payments", scale]:
            make_payments(Path(folder), float(scale))
        case ["make", folder, "h2o", scale]:
            make_h2o(Path(folder), float(scale))
        case ["make", folder, "tpcds", scale]:
            make_tpcds(Path(folder), float(scale))
        case ["make", folder, "csv" | "jsonl" as extension, scale]:
            make_text(Path(folder), extension, float(scale))
        case ["make", folder, "zipf", scale]:
            make_zipf(Path(folder), float(scale))
        case ["make", folder, workload, scale] if workload.startswith("rmat"):
            make_rmat(Path(folder), int(workload[4:]) + round(np.log2(float(scale))))
        case ["make", folder, workload, scale]:
            make_join(Path(folder), workload, float(scale))
        case ["keys", folder, workload, rows]:
            make_keys(Path(folder), workload, int(rows))
        case ["plain", folder, kind]:
            make_plain(Path(folder), kind)
        case ["race", folder, name, peer, threads]:
            race(Path(folder), name, peer, int(threads))
        case ["h2o", left, right, key, how, threads, peer]:
            race_h2o([left, right], key, how, int(threads), peer)
        case ["digest", folder]:
            digest(Path(folder))
        case _:
            sys.exit("run peers.py instead")


if __name__ == "__main__":
    main()
