"""Each operator, on Polars' and pandas' own frames, against their own joins."""

import datetime
import itertools
import math
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import tenon

EXAMPLES = Path(tenon.__file__).parents[2] / "examples/libtenon_examples.so"


def frame(name, rows=400):
    rng = np.random.default_rng(ord(name))
    keys = [None if key == 0 else int(key) for key in rng.integers(0, 30, rows)]
    return pl.DataFrame(
        {
            "k": keys,
            "s": [
                key and f"a key that is longer than a view's twelve bytes, {key}" for key in keys
            ],
            "t": rng.choice(10**6, rows, replace=False).astype("datetime64[ms]"),
            name: np.arange(rows),
        }
    )


L, R = frame("l"), frame("r")


def assert_same(rows, wanted):
    assert_frame_equal(rows.to_polars().select(wanted.columns), wanted, check_row_order=False)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi", "anti"])
def test_join_agrees_with_polars(how, device):
    for on in "k", ["s", "k"]:
        assert_same(tenon.join(L, R, on, how=how, device=device), L.join(R, on, how, coalesce=True))


@pytest.mark.parametrize("how", ["inner", "left", "right", "full"])
def test_join_agrees_with_pandas(how):
    left, right = L.select("s", "l").to_pandas(), R.select(other="s", r="r").to_pandas()
    got = tenon.join(left, right, {"s": "other"}, how=how, nulls_equal=True).to_pandas()
    wanted = left.merge(right, how.replace("full", "outer"), left_on="s", right_on="other")
    wanted = wanted.astype({name: "Int64" for name in "lr" if wanted[name].hasnans})
    pd.testing.assert_frame_equal(
        *(rows.sort_values(["l", "r"], ignore_index=True) for rows in (got, wanted))
    )


@pytest.mark.parametrize("direction", ["backward", "forward", "nearest"])
def test_asof_agrees_with_pandas_and_polars(direction):
    left, right = (one.drop_nulls().drop("s").sort("t") for one in (L, R))
    tolerance = datetime.timedelta(seconds=20)
    options = {"time": "t", "on": "k", "direction": direction, "select": ["k", "t", "l", "r"]}
    wanted = left.join_asof(
        right, on="t", by="k", strategy=direction, tolerance=tolerance, check_sortedness=False
    )
    assert_frame_equal(tenon.asof(left, right, tolerance="20s", **options).to_polars(), wanted)

    left, right = left.to_pandas(), right.to_pandas()
    wanted = pd.merge_asof(left, right, on="t", by="k", direction=direction, tolerance=tolerance)
    wanted = wanted.astype({"r": "Int64"})
    got = tenon.asof(left, right, tolerance=pd.Timedelta(tolerance), **options)
    pd.testing.assert_frame_equal(got.to_pandas(), wanted)


def test_band_and_cross_group_agree_with_polars():
    gap = pl.col("t_right") - pl.col("t")
    wanted = L.join(R, "k").filter(
        gap.is_between(datetime.timedelta(0, -5), datetime.timedelta(0, 60))
    )
    assert_same(tenon.band(L, R, on="k", time="t", before="5s", after="1m"), wanted)
    pairs = (
        L.join(L, "k").filter(pl.col("t") < pl.col("t_right")).select("k", l_a="l", l_b="l_right")
    )
    assert_same(tenon.cross_group(L, "k", sort_by="t"), pairs)


def test_sql_reads_frames_files_and_results(tmp_path):
    tenon.scan(R).write(tmp_path / "r.parquet")
    tables = {
        "l": L.to_pandas(),
        "r": tmp_path / "r.parquet",
        "seen": tenon.join(L, R, "k", how="semi"),
    }
    query = "SELECT l.s, sum(r.r) AS r FROM l JOIN r USING (s) JOIN seen ON seen.l = l.l GROUP BY 1"
    assert_same(tenon.sql(query, tables), L.join(R, "s").group_by("s").agg(pl.sum("r")))


def test_an_insert_is_done_once(tmp_path):
    tables = {"l": L, "out": tmp_path / "out.parquet"}
    rows = tenon.sql("INSERT INTO out SELECT l FROM l; SELECT * FROM out", tables)
    assert [rows.count(), rows.count(), len(rows), tenon.scan(tables["out"]).count()] == [400] * 4


def test_graphs(tmp_path):
    (tmp_path / "edges.txt").write_text("1 2\n2 3\n1 3\n3 4\n4 4\n")
    with pytest.warns(tenon.Notice, match="1 loop"):
        assert tenon.graph.triangles(tmp_path / "edges.txt").to_polars().rows() == [(1, 2, 3)]
    edges = pl.DataFrame({"weight": [1.0] * 4, "a": [1, 2, 1, 3], "b": [2, 3, 3, 4]})
    ends = {"source": "a", "target": "b"}
    assert tenon.graph.clustering(edges, global_=True, **ends).to_polars().rows() == [(5, 1, 0.6)]
    best = tenon.graph.jaccard(edges, min_score=0.5, select=["a", "b"], **ends)
    assert sorted(best.to_polars().rows()) == [(1, 4), (2, 4)]
    scores = tenon.graph.adamic_adar(edges, top_k=1, **ends).to_polars()
    assert scores["score"].max() == pytest.approx(1 / math.log(2))
    names = pa.table({"id": [3], "name": ["three"]})
    both = tenon.graph.project(
        edges, full=True, bottom_vertices=names, select=["a", "b", "via_name"], **ends
    )
    assert sorted(both.to_polars().rows()) == [(1, 2, "three"), (2, 1, "three")]


def test_a_plugin():
    paid = pl.DataFrame({"user": [1, 1], "at": [90, 10], "card": ["late", "early"]})
    seen = pl.DataFrame({"user": [1, 2], "at": [20, 5], "page": ["a", "b"]})
    rows = tenon.udj(paid, seen, tenon.Plugin(EXAMPLES, "nearest_payment"), "user", sort_by="at")
    assert sorted(rows.to_polars().rows()) == [(1, 20, "a, pay early"), (2, 5, "b")]


def test_a_python_function_sees_each_key_once_whole_and_sorted():
    """One key is larger than a batch."""
    left = pl.concat([L, pl.concat([L] * 100).with_columns(k=pl.lit(7, pl.Int64))])

    def summary(key, left, right):
        assert left.column_names == L.columns
        return [{"k": key[0], "l": left["t"].to_pylist(), "r": right["t"].to_pylist()}]

    def times(rows, key):
        return sorted(rows.filter(pl.col("k").eq_missing(key))["t"])

    got = tenon.udj(left, R, summary, "k", sort_by="t", nulls_equal=True).to_polars().rows()
    keys = [None, *range(1, 30)]
    assert sorted(got, key=lambda row: row[0] or 0) == [
        (k, times(left, k), times(R, k)) for k in keys
    ]


@pytest.mark.parametrize("kind", [pl.Int64, pl.String, pl.Categorical])
def test_a_batched_function_sees_the_same_groups(kind):
    """They cross batches, and one is larger than a batch."""
    rng = np.random.default_rng(1)
    left, right = (
        pl.DataFrame({"k": [*rng.integers(0, 3000, rows).tolist(), *[7] * hot, None]})
        .with_row_index("t")
        .with_columns(pl.col("k").cast(pl.String).cast(kind))
        for rows, hot in ((50_000, 40_000), (4000, 0))
    )

    def each(key, left, right):
        return [{"k": key[0], "l": left["t"].to_pylist(), "r": right["t"].to_pylist()}]

    def many(groups):
        return {
            "k": groups.keys["k"],
            "l": pa.ListArray.from_arrays(groups.left_offsets, groups.left["t"].combine_chunks()),
            "r": pa.ListArray.from_arrays(groups.right_offsets, groups.right["t"].combine_chunks()),
        }

    def rows(function, **options):
        made = tenon.udj(left, right, function, "k", **options).to_polars()
        return made.sort("k").rows()

    assert rows(many, batched=True) == rows(each)


def test_lazy_frames_numpy_distances_and_numbers_as_attributes():
    at = pl.DataFrame({"t": [datetime.datetime(2024, 1, day) for day in (1, 2, 9)]})
    for window, rows in [(np.timedelta64(1, "D"), 5), (np.timedelta64(86_399_999, "ms"), 3)]:
        assert tenon.band(at.lazy(), at, time="t", window=window).count() == rows
    with pytest.raises(tenon.WrongCallError, match="no fixed length"):
        tenon.band(at, at, time="t", window=np.timedelta64(1, "M"))
    assert tenon.sql("SELECT 1 AS one", attributes={"limit": 2.5}).count() == 1


def test_a_notebook_shows_the_first_rows_as_text():
    names = pa.table({"k": range(30), "<b>": ["<i>", None] * 15})
    rows = tenon.join(names.to_reader(), names.select(["k"]), "k", keep_order=True)
    shown = rows._repr_html_()
    assert "<th>&lt;b&gt;</th>" in shown
    assert "<td>0</td><td>&lt;i&gt;</td></tr><tr><td>1</td><td>null</td>" in shown
    assert shown.count("<tr>") == 2 + 10
    assert rows.to_arrow().equals(names)


def test_what_a_python_function_may_give_and_raise():
    shapes = itertools.cycle([None, [], [{"n": None}], {"n": [1]}, pl.DataFrame({"n": [0.5]})])
    got = tenon.udj(L.drop_nulls(), R.drop_nulls(), lambda *_: next(shapes), "k").to_polars()
    assert (got["n"].sum(), got["n"].null_count()) == (6 + 2.5, 6)
    schema = pa.schema({"n": pa.int8()})
    assert pa.table(tenon.udj(L, R, lambda *_: None, "k", schema=schema)) == schema.empty_table()
    with pytest.raises(tenon.DataError, match="gave the columns"):
        tenon.udj(L, R, lambda *_: {"n": [1], "more": [2]}, "k", schema=schema)
    with pytest.raises(ZeroDivisionError, match=r"the key \(7,\)"):
        tenon.udj(L, R, lambda key, *_: {"n": [1 / (key != (7,))]}, "k")


def test_duckdb_gives_and_takes_rows():
    joined = tenon.join(
        duckdb.sql("SELECT 1 AS k"), duckdb.sql("FROM range(3) t(k)"), "k", how="right"
    )
    assert duckdb.from_arrow(joined).aggregate("sum(k)").fetchall() == [(3,)]
    assert duckdb.sql("SELECT count(*) FROM joined a, joined b").fetchall() == [(9,)]


def test_pandas_keeps_its_digits_and_its_named_index():
    frame = pd.DataFrame({"k": [1, 2, 3], "v": pd.array([2**53 + 1, None, 0], "Int64")})
    for given in frame, frame.set_index("k"), frame.set_axis([7, 1, 4]):
        pd.testing.assert_frame_equal(tenon.scan(given).to_pandas(), frame)


def test_a_python_function_gets_one_null_key_and_gives_its_schemas_types():
    keys = pa.table({"a": [1, None], "b": [None, 2]})
    schema = pa.schema({"key": pa.string(), "big": pa.uint64()})
    rows = tenon.udj(
        keys,
        keys.slice(0, 0),
        lambda key, *_: [{"key": str(key), "big": 2**63}],
        ["a", "b"],
        schema=schema,
    )
    assert rows.to_polars().rows() == [("(None, None)", 2**63)]


def test_chained_asof_joins_number_their_clashes():
    rows = pl.DataFrame({"t": [9]})
    for t in (1, 2, 3):
        rows = tenon.asof(rows, pl.DataFrame({"t": [t], "v": [-t]}), time="t")
    wanted = {"t": 9, "t_right": 1, "v": -1, "t_right2": 2, "v_right": -2}
    assert rows.to_polars().to_dicts() == [wanted | {"t_right3": 3, "v_right2": -3}]

    right = pl.DataFrame({"t": [1, 2], "t_right": [7, 8]})
    own = tenon.asof(pl.DataFrame({"t": [9]}), right, time="t", where="t_right2 < 2")
    assert own.to_polars().to_dicts() == [{"t": 9, "t_right2": 1, "t_right": 7}]
    with pytest.raises(tenon.WrongCallError, match="two columns named 't_right'"):
        tenon.band(pl.DataFrame({"t": [9]}), right, time="t", window=1)
