#!/usr/bin/env python3
"""Times a batched Python function on 1M groups, each with three rows a side, in random order."""

import time

import numpy as np
import pyarrow as pa

import tenon

GROUPS, ROWS, REPEATS = 1_000_000, 3, 7


def balances(groups: tenon.Groups) -> dict[str, object]:
    left = np.add.reduceat(groups.left["v"].to_numpy(), groups.left_offsets[:-1])
    right = np.add.reduceat(groups.right["v"].to_numpy(), groups.right_offsets[:-1])
    return {"k": groups.keys["k"], "balance": left - right}


def main() -> None:
    rng = np.random.default_rng(1)
    keys = [rng.permutation(GROUPS * ROWS) // ROWS for _ in range(2)]
    left, right = pa.table({"k": keys[0], "v": 2 * keys[0]}), pa.table({"k": keys[1], "v": keys[1]})
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        rows = tenon.udj(left, right, balances, on="k", batched=True, threads=2).to_arrow()
        seconds.append(time.perf_counter() - start)
        if len(rows) != GROUPS or any(rows["balance"].to_numpy() != ROWS * rows["k"].to_numpy()):
            raise SystemExit("the balances are wrong")
    print(f"{np.median(seconds):.2f} s ({min(seconds):.2f}-{max(seconds):.2f})")


if __name__ == "__main__":
    main()
