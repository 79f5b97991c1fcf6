#!/usr/bin/env python3
"""Races tenon.spark's as-of join against applyInPandas with merge_asof, on a local cluster.

Run it with `scripts/python --spark`. The two take turns, and their answers must agree.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sf
from workloads import make_timed

import tenon.spark


def with_tenon(left: DataFrame, right: DataFrame) -> DataFrame:
    return tenon.spark.asof(left, right, on="k", time="t").drop("t_right")


def with_pandas(left: DataFrame, right: DataFrame) -> DataFrame:
    def merge(own: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
        return pd.merge_asof(own.sort_values("t"), other.drop(columns="k").sort_values("t"), on="t")

    both = left.groupBy("k").cogroup(right.groupBy("k"))
    return both.applyInPandas(merge, "k long, t timestamp_ntz, price double, bid double")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="of 5M rows a side, in 10,000 keys")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tenon-spark-") as folder:
        make_timed(Path(folder), options.scale, in_order=False)
        os.environ |= {
            "PYSPARK_PYTHON": sys.executable,
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_WORKER_DIR": folder,
        }
        settings = {
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.executor.memory": "2g",
            "spark.executorEnv.PYTHONPATH": os.environ["PYTHONPATH"],
        }
        spark = (
            SparkSession.builder.master("local-cluster[2,1,2048]")
            .config(map=settings)
            .getOrCreate()
        )
        sides = [spark.read.parquet(f"{folder}/{side}.parquet") for side in ("left", "right")]
        seconds: dict[str, list[float]] = {"with_tenon": [], "with_pandas": []}
        answers = set()
        for _ in range(options.repeats):
            for join in with_tenon, with_pandas:
                start = time.perf_counter()
                rows = join(*sides)
                answers.add(rows.agg(sf.count("*"), sf.bit_xor(sf.xxhash64(*rows.columns))).first())
                seconds[join.__name__].append(time.perf_counter() - start)
        spark.stop()
    if len(answers) != 1:
        sys.exit(f"the answers differ: {answers}")
    for name, taken in seconds.items():
        print(f"{name:12} {statistics.median(taken):6.2f} s ({min(taken):.2f}-{max(taken):.2f})")
    ours, theirs = map(statistics.median, seconds.values())
    print(f"tenon is {theirs / ours:.2f}x as fast")


if __name__ == "__main__":
    main()
