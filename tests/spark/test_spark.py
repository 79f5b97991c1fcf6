"""tenon.spark on two executors, against the same call on one machine."""

import os
import signal
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from cluster import local_cluster
from frames import SPREAD, L, R, assert_agrees
from pages import ROOT, run_page
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions as sf

import tenon
import tenon.spark

EXAMPLES = Path(tenon.__file__).parents[2] / "examples/libtenon_examples.so"


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    session = local_cluster(tmp_path_factory.mktemp("spark"))
    yield session
    session.stop()


@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi", "anti"])
def test_join_with_hot_keys_split(spark, how):
    assert_agrees(spark, "join", [L, R], "k", how=how, on_spark={**SPREAD, "task_rows": 40})


def test_join_whole(spark):
    assert_agrees(spark, "join", [L, R], ["k", "t"], how="full", nulls_equal=True, on_spark={})
    assert_agrees(spark, "join", [L, R.slice(0, 0)], {"l.text": "r.text"}, how="left")


def test_a_hot_key_is_shared_out(spark):
    same = spark.range(200).select(sf.lit(1).alias("k"), "id")
    options = {"partitions": 8, "task_rows": 2000}
    for rows in (
        tenon.spark.join(same, same, "k", **options),
        tenon.spark.cross_group(same, "k", **options),
    ):
        sizes = [row["count"] for row in rows.groupBy(sf.spark_partition_id()).count().collect()]
        assert len(sizes) >= 5 and max(sizes) < sum(sizes) / 2


def test_equal_keys_meet(spark):
    other_nan = np.array([0xFFF8_0000_0000_0001], np.uint64).view(np.float64)[0]
    doubles = pa.table({"a": [0.0, -0.0, np.nan, other_nan, 0.5, 2.0**53, *range(1, 20)]})
    floats = pa.table({"b": pa.array([-0.0, np.nan, 0.5, *range(20)], pa.float32())})
    longs = pa.table({"b": [2**53, 2**53 + 1, *range(20)]})
    decimals = pa.table({"a": [Decimal(i) / 4 for i in range(60)]})
    for tables in [doubles, floats], [doubles, longs], [decimals, longs]:
        assert_agrees(
            spark, "join", tables, {"a": "b"}, on_spark={"partitions": 7, "task_rows": None}
        )


def test_asof_and_band(spark):
    """Times repeat, so the frames' order matters."""
    assert_agrees(spark, "asof", [L, R], on="k", time="t", direction="nearest", tolerance="5s")
    assert_agrees(spark, "band", [L, R], on="k", time="t", before="1s", after="3s", how="full")


def test_ranges_conditions_and_diff(spark):
    split = {**SPREAD, "task_rows": 40}
    for how in ("inner", "full"):
        options = {"how": how, "where": "t < t_right", "indicator": "side"}
        assert_agrees(spark, "join", [L, R], "k", **options, on_spark=split)
    agg = 'count(*) n, first("r.text") a'
    assert_agrees(spark, "join", [L, R], "k", agg=agg, on_spark=split)
    assert_agrees(spark, "asof", [L, R], on="k", time="t", k=2, offsets=["0s", "3s"])
    frame = spark.range(1)
    with pytest.raises(tenon.WrongCallError, match="a list of distances"):
        tenon.spark.asof(frame, frame, time="id", offsets="15")
    with pytest.raises(tenon.WrongCallError, match="no option 'indicator'"):
        tenon.spark.diff(frame, frame, "id", indicator="side")
    spans = {"left_span": "t", "right_span": ["t", "t"], "closed": True}
    assert_agrees(spark, "overlap", [L, R], on="k", **spans, agg=agg)
    with pytest.warns(tenon.Notice):
        assert_agrees(spark, "diff", [L.slice(9), L.slice(0, 200)], "l.text")


@pytest.mark.parametrize("options", [{}, {"pairs": "all", "nulls_equal": True}, {"sort_by": "t"}])
def test_cross_group_with_hot_keys_split(spark, options):
    assert_agrees(spark, "cross_group", [L], "k", **options, on_spark={**SPREAD, "task_rows": 200})


def test_user_defined_joins(spark):
    def in_order(key, left, right):
        return [{"k": key[0], "texts": left["l.text"].to_pylist() + right["r.text"].to_pylist()}]

    schema = pa.schema({"k": pa.int64(), "texts": pa.list_(pa.string())})
    assert_agrees(spark, "udj", [L, R], in_order, "k", schema=schema)
    assert_agrees(spark, "udj", [L, R], tenon.Plugin(EXAMPLES, "nearest_payment"), "k", sort_by="t")


def test_keys_with_a_null_part_are_one_group(spark):
    def sizes(key, left, right):
        return [{"left": len(left), "right": len(right)}]

    schema = pa.schema({"left": pa.int64(), "right": pa.int64()})
    assert_agrees(spark, "udj", [L, R], sizes, ["k", "t"], schema=schema)


def test_columns_keep_their_spark_types(spark):
    right = spark.sql("SELECT 2 k, named_struct('a', 1) s, map('a', 1) m, 'x' COLLATE UTF8_LCASE c")
    right = right.crossJoin(spark.createDataFrame([(Vectors.dense(1.0),)], ["v"]))
    got = tenon.spark.join(spark.sql("SELECT 1 k"), right, "k", how="full", task_rows=None)
    assert got.schema == right.schema.toNullable()
    assert sorted(map(tuple, got.collect())) == [(1, None, None, None, None), tuple(right.first())]


def test_a_wrong_call_fails_on_the_driver(spark):
    frame = spark.createDataFrame(L)
    with pytest.raises(tenon.WrongCallError, match="Did you mean 'k'"):
        tenon.spark.join(frame, frame, "kk")
    with pytest.raises(tenon.WrongCallError, match="limit"):
        tenon.spark.join(frame, frame, "k", limit=1)


def test_an_executor_is_killed_in_mid_job(spark, tmp_path):
    """It dies inside a join, after the shuffle, and takes its share of that with it."""
    witness = tmp_path / "killed"

    def sizes(key, left, right):
        if key == (30,) and "SPARK_EXECUTOR_DIRS" in os.environ and not witness.exists():
            process = os.getpid()
            while Path(f"/proc/{process}/comm").read_text() != "java\n":
                process = int(
                    Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1]
                )
            assert b"CoarseGrainedExecutorBackend" in Path(f"/proc/{process}/cmdline").read_bytes()
            witness.touch()
            os.kill(process, signal.SIGKILL)
            os._exit(1)
        return [{"k": key[0], "left": len(left), "right": len(right)}]

    schema = pa.schema(dict.fromkeys(["k", "left", "right"], pa.int64()))
    assert_agrees(spark, "udj", [L, R], sizes, "k", schema=schema, nulls_equal=True)
    assert witness.exists()


def test_the_manuals_examples_print_what_it_says(spark, tmp_path, monkeypatch):
    monkeypatch.setenv("TENON", str(EXAMPLES.parents[1] / "tenon"))
    run_page(ROOT / "docs/spark.md", tmp_path, monkeypatch, spark=spark)
