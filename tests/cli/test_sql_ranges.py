"""Joins that the planner makes overlaps of, or aggregates over ranges, against DuckDB."""

import pytest
from test_sql_dialect import TABLES, agree, each_in  # noqa: F401


def plan_of(tenon, query):
    return tenon(["sql", query, "--explain", *TABLES.split()]).stdout.decode()


@pytest.mark.parametrize(
    "condition",
    each_in("""
    a.v BETWEEN b.k AND b.v; b.v > a.v AND b.k < a.v + 1; a.k = b.k AND b.x BETWEEN a.v AND a.id
    a.k < b.v AND b.k < a.v; a.k <= b.id AND a.x > b.x; NOT (a.v < b.k OR b.v < a.k)
    greatest(a.k, b.k) < least(a.v, b.v); a.v >= b.k AND (a.v < b.v OR b.v IS NULL)
    (b.k IS NULL OR a.v >= b.k) AND (a.v < b.v OR b.v IS NULL); abs(a.v - b.v) <= b.k
    a.v - b.k >= 0 AND b.v - a.v > a.k; a.m BETWEEN b.m AND b.v; a.t >= b.d AND a.d < b.t
    a.d >= b.d AND a.d < coalesce(b.t, TIMESTAMP '9999-12-31')
    """),
)
def test_overlaps(tenon, agree, condition):  # noqa: F811
    for kind in ("", "LEFT", "FULL", "ANTI"):
        query = f"SELECT a.id{', b.id j' * (kind != 'ANTI')} FROM a {kind} JOIN b ON {condition}"
        assert "overlap join" in plan_of(tenon, query)
        agree(query)


def test_nan_is_greater_than_every_number(tenon):
    tenon.put("p.csv", "x\nnan\n1.5\n")
    tenon.put("s.csv", "lo,hi\n1.0,nan\nnan,2.0\n")
    query = "SELECT count(*) n FROM 'p.csv' p JOIN 's.csv' s ON x BETWEEN lo AND hi"
    assert tenon.sql(query).to_pydict() == {"n": [2]}


@pytest.mark.parametrize(
    "query",
    each_in("""
    SELECT a.id, count(b.s), avg(b.x), min(b.s), sum(b.m * 2) FROM a JOIN b ON BAND GROUP BY 1
    SELECT a.id % 7, count(*), max(b.t), var_pop(b.x) FROM a LEFT JOIN b ON BAND GROUP BY 1
    SELECT b.id, b.s, count(*), sum(a.x) FROM a RIGHT JOIN b ON BAND GROUP BY ALL
    SELECT b.id, sum(a.id) FILTER (WHERE a.x > 0) FROM a JOIN b ON a.k = b.k AND BAND GROUP BY 1
    SELECT count(*), max(b.x) FROM a JOIN b ON BAND WHERE a.id < 0
    SELECT DISTINCT a.k FROM a JOIN b ON BAND
    SELECT id, (SELECT avg(x) FROM b WHERE BAND) FROM a
    """),
)
def test_aggregates_over_ranges(tenon, agree, query):  # noqa: F811
    query = query.replace("BAND", "b.v BETWEEN a.v - 3 AND a.v - 1")
    assert "aggregating band join" in plan_of(tenon, query)
    agree(query)


@pytest.mark.parametrize("value", ["sum(coalesce(b.x, 1))", "sum(a.x * b.x)", "median(b.x)"])
def test_aggregates_that_need_the_pairs(tenon, agree, value):  # noqa: F811
    query = f"SELECT a.id, {value} FROM a LEFT JOIN b ON abs(a.v - b.id) < 2 GROUP BY 1"
    assert "left band join" in plan_of(tenon, query)
    agree(query)
