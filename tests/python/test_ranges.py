from datetime import datetime, timedelta

import pyarrow as pa
import pytest

import tenon

SECOND = timedelta(seconds=1)
NOON = datetime(2026, 1, 5, 12)
TRADES = pa.table({"t": [NOON], "price": [10]})
QUOTES = pa.table({"t": [NOON + SECOND * i for i in (-2, -1, 3)], "bid": [7, 11, 9]})


def columns(rows):
    return pa.table(rows).to_pydict()


def test_closest_and_aggregates():
    ranked = tenon.asof(TRADES, QUOTES, time="t", k=2, direction="nearest", where="bid < price")
    assert columns(ranked)["bid"] == [7, 9]
    later = columns(tenon.asof(TRADES, QUOTES, time="t", offsets=[-2 * SECOND, "1m"]))
    assert (later["bid"], later["offset"]) == ([7, 9], [-2 * SECOND, 60 * SECOND])
    assert columns(tenon.band(TRADES, QUOTES, time="t", window="2s", agg="avg(bid) m"))["m"] == [9]
    with pytest.raises(tenon.WrongCallError, match="where=: line 1"):
        tenon.asof(TRADES, QUOTES, time="t", where="bid <")
    with pytest.raises(tenon.WrongCallError, match="a list"):
        tenon.asof(TRADES, QUOTES, time="t", offsets="1s")


def test_overlap():
    spans = pa.table({"lo": [0, 5], "hi": [5, None]})
    assert tenon.overlap(spans, spans, span=["lo", "hi"]).count() == 2
    assert tenon.overlap(spans, spans, span=["lo", "hi"], closed=True).count() == 4
    points = pa.table({"x": [-1, 9]})
    rows = tenon.overlap(
        points,
        spans,
        left_span="x",
        right_span=("lo", "hi"),
        how="left",
        indicator="side",
        keep_order=True,
    )
    assert columns(rows)["side"] == ["left", "both"]
    with pytest.raises(tenon.WrongCallError, match="span="):
        tenon.overlap(spans, spans)


def test_diff_and_diagnose():
    old, new = pa.table({"k": ["a", "b"], "v": [1, 2]}), pa.table({"k": ["A", "b"], "v": [1, 3]})
    with pytest.warns(tenon.Notice, match="0 added, 0 removed, 1 changed"):
        assert columns(tenon.diff(old, new, "k", normalize="case"))["_columns"] == ["v"]
    rows = tenon.join(old.to_reader(), new, "k")
    found = rows.diagnose()
    assert 'With normalize="case"' in str(found)
    assert (found.data["result_rows"], found.data["left"]["unmatched_keys"]) == (1, 1)
    assert columns(rows)["k"] == ["b"]
    with pytest.raises(tenon.WrongCallError, match="diagnosis"):
        tenon.scan(old).diagnose()


def test_cross_group_function():
    people = pa.table({"name": ["Ann", "ann", "Bo", "Cy"], "zip": ["x", "x", "X", "y"]})

    def both(a, b):
        assert a.column_names == b.column_names == people.column_names
        return {
            "names": [
                x + y for x, y in zip(a["name"].to_pylist(), b["name"].to_pylist(), strict=True)
            ]
        }

    assert columns(tenon.cross_group(people, "zip", function=both)) == {"names": ["Annann"]}
    rows = tenon.cross_group(people, "zip", function=both, normalize="case", where="zip_a <> zip_b")
    assert columns(rows) == {"names": ["AnnBo", "annBo"]}


def test_exclude_edges():
    edges = pa.table({"a": [1, 2, 3, 3], "b": [2, 3, 1, 4]})
    assert tenon.graph.jaccard(edges, exclude_edges=True).count() == 2
