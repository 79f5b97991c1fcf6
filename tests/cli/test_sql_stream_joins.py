"""Streaming queries of several joins, against the same joins in DuckDB."""

import json
from collections import Counter
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_sql_streams import rows

TABLES = " ".join(f"--table {name}={name}.parquet" for name in "abcd")


@pytest.fixture(autouse=True)
def events(tenon):
    """Times are distinct, and at most 12 out of order."""
    rng = np.random.default_rng(1)
    for offset, name in enumerate("abcd"):
        times = 4 * np.sort(rng.choice(500, 200, replace=False)) + offset
        columns = {
            "_key": rng.integers(0, 25, 200),
            "_time": times[np.argsort(times + rng.integers(0, 13, 200))],
            "k": pa.array(rng.integers(0, 25, 200), mask=rng.random(200) < 0.1),
            "n": np.arange(200),
        }
        pq.write_table(pa.table(columns), f"{name}.parquet")


def reference(query, rows_of="FROM '{}.parquet'"):
    peer = duckdb.connect()
    for name in "abcd":
        peer.sql(f"CREATE VIEW {name} AS {rows_of.format(name)}")
    return Counter(peer.sql(query).fetchall())


def streamed(tenon, query, options=""):
    got = tenon.sql(query, f"{TABLES} {options}")
    assert got.equals(tenon.sql(query, f"{TABLES} {options} --batch-size 3 --threads 1"))
    assert got.num_rows > 0
    return rows(got)


NEAR = "{0}.k = {1}.k AND {1}._time BETWEEN {0}._time - 40 AND {0}._time + 90"
AS_OF = "{0}.k = {1}.k AND {0}._time >= {1}._time"


@pytest.mark.parametrize(
    "joins",
    [
        "a JOIN b ON a.k = b.k JOIN c ON c._key = b._key + 1 WHERE a.n < c.n",
        "a FULL JOIN b ON a.k = b.k AND a._key = b._key FULL JOIN c ON c.n = a.n + b.n",
        f"a JOIN b ON {NEAR.format('a', 'b')} JOIN c ON {NEAR.format('a', 'c')}",
        f"a LEFT JOIN b ON {NEAR.format('a', 'b')} LEFT JOIN c ON {NEAR.format('a', 'c')}",
        f"a FULL JOIN b ON {NEAR.format('a', 'b')} FULL JOIN c ON {NEAR.format('b', 'c')}",
        f"a ASOF JOIN b ON {AS_OF.format('a', 'b')} ASOF LEFT JOIN c ON {AS_OF.format('a', 'c')}",
        f"a LEFT JOIN b ON {NEAR.format('a', 'b')} ASOF JOIN c ON {AS_OF.format('a', 'c')}",
        f"a ASOF LEFT JOIN b ON {AS_OF.format('a', 'b')} JOIN c ON {NEAR.format('a', 'c')}",
    ],
)
def test_chains_of_streams(tenon, joins):
    query = f"a.n, b.n, c.n FROM {joins}"
    options = "--grace 12" if "_time" in joins else ""
    assert Counter(streamed(tenon, f"SELECT STREAM {query}", options)) == reference(
        f"SELECT {query}"
    )


@pytest.mark.parametrize("seed", range(24))
def test_no_row_of_a_chain_is_late_if_no_record_is(tenon, seed):
    """Times leap, so that rows wait in one join while another's move on."""
    rng = np.random.default_rng(seed)
    moments = 4 * np.cumsum(rng.choice([1, 1, 2, 3, 60], 100))
    for offset, name in enumerate("abcd"):
        times = np.sort(rng.choice(moments, 60, replace=False)) + offset
        columns = {"_time": times, "k": rng.integers(0, 3, 60), "n": np.arange(60)}
        pq.write_table(pa.table(columns), f"{name}.parquet")
    joins, streams = "a", ["a"]
    for name in "bcd":
        other, how = rng.choice(streams), rng.choice(["INNER", "LEFT", "FULL", "ASOF LEFT"])
        if how == "ASOF LEFT" and "FULL" not in joins and other == "a":
            joins += f" {how} JOIN {name} ON {AS_OF.format(other, name)}"
            continue
        before, after = rng.integers(0, 50, 2)
        joins += f""" {how.split()[-1]} JOIN {name} ON {other}.k = {name}.k
            AND {name}._time BETWEEN {other}._time - {before} AND {other}._time + {after}"""
        streams.append(name)
    sums = "count(*), sum(a.n), sum(b.n), sum(c.n), sum(d.n)"
    start = f"greatest({', '.join(name + '._time' for name in streams)}) // 5 * 5"
    got = streamed(tenon, f"SELECT STREAM window_start, {sums} FROM {joins} GROUP BY TUMBLE(5)")
    assert Counter(got) == reference(f"SELECT {start}, {sums} FROM {joins} GROUP BY 1")


def test_a_join_by_time_of_two_joins_by_time(tenon):
    side = "(SELECT {{0}} {0}.n, {1}.n AS m, {0}.k, {0}._time AS t FROM {0} LEFT JOIN {1} ON {2})"
    x, y = (side.format(*pair, NEAR.format(*pair)) for pair in ("ab", "cd"))
    query = f"""SELECT {{0}} x.n, x.m AS xm, y.n AS yn, y.m FROM {x} x FULL JOIN {y} y
        ON x.k = y.k AND y.t BETWEEN x.t AND x.t + 70"""
    got = streamed(tenon, query.format("STREAM"), "--grace 12")
    assert Counter(got) == reference(query.format(""))


def test_one_round_cannot_fill_the_next_join_past_the_limit(tenon):
    tenon.put("m.csv", "k,pad\n" + f"1,{'x' * 1000}\n" * 130)
    query = """SELECT STREAM a.pad, c.pad AS other FROM 'm.csv' a JOIN 'm.csv' b ON a.k = b.k
        JOIN 'm.csv' c ON c.k + 1 = a.k LIMIT 1"""
    reports = ["--report", "r.jsonl", "--report-every", "0"]
    assert b"on disk" in tenon(["sql", query, "--memory-limit", "1MB", *reports]).stderr
    for line in Path("r.jsonl").read_text().splitlines():
        assert json.loads(line)["state_memory_bytes"] < 12 << 20


def test_a_join_of_two_joins(tenon):
    query = """SELECT {0} x.n, y.n FROM (SELECT {0} a.n, b.k FROM a JOIN b ON a.n = b.n + 1) x
        LEFT JOIN (SELECT {0} c.n, d.k FROM c JOIN d ON c.n = d.n) y ON x.k = y.k"""
    assert Counter(streamed(tenon, query.format("STREAM"))) == reference(query.format(""))


def test_a_version_that_fails_a_filter_is_passed_over(tenon):
    query = """SELECT {0} a.n, b.n FROM a ASOF LEFT JOIN
        (SELECT {0} * FROM b WHERE n % 2 = 0) b ON a.k = b.k AND a._time >= b._time"""
    got = streamed(tenon, query.format("STREAM"), "--grace 12")
    assert Counter(got) == reference(query.format(""))


LATEST = "FROM '{}.parquet' QUALIFY n = max(n) OVER (PARTITION BY _key)"


@pytest.mark.parametrize("how", ["INNER", "LEFT", "FULL"])
def test_a_changelog_of_three_tables(tenon, how):
    query = f"""SELECT {{}} x.n, y.n, z.n FROM x {how} JOIN y ON x.k = y._key
        {how} JOIN z ON coalesce(y.k, x.k) = z.k"""
    query = "WITH x AS (SELECT * FROM a), y AS (SELECT * FROM b), z AS (SELECT * FROM c) " + query
    standing = Counter()
    for op, *row in streamed(tenon, query.format("STREAM")):
        standing[tuple(row)] += 1 if op == "+" else -1
        assert standing[tuple(row)] in (0, 1)
    assert +standing == reference(query.format(""), LATEST)


def test_each_join_sees_its_table_as_it_stands_when_the_record_arrives(tenon):
    tenon.put("sales.csv", "item,_time\n7,1\n7,3\n7,5\n7,7\n")
    tenon.put("items.csv", "_key,_time,maker\n7,2,1\n7,6,2\n")
    tenon.put("makers.csv", "_key,_time,name\n1,0,old\n2,0,other\n1,4,new\n")
    tables = "WITH i AS (SELECT * FROM 'items.csv'), m AS (SELECT * FROM 'makers.csv')"
    chained = "LEFT JOIN i ON i._key = item LEFT JOIN m ON m._key = maker"
    nested = """LEFT JOIN (SELECT i._key AS id, name FROM i JOIN m ON m._key = maker) AS named
        ON id = item"""
    for joins in (chained, nested):
        got = tenon.sql(f"{tables} SELECT STREAM s._time, name FROM 'sales.csv' s {joins}")
        assert rows(got) == [(1, None), (3, "old"), (5, "new"), (7, "other")]


def test_windows_over_three_streams(tenon):
    joins = "a JOIN b ON a.k = b.k {} JOIN c ON c.k = a.k {}"
    query = f"SELECT STREAM window_start, count(*) FROM {joins.format('', '')} GROUP BY TUMBLE(200)"
    near = joins.format(
        "AND abs(a._time - b._time) <= 200", "AND abs(c._time - greatest(a._time, b._time)) <= 200"
    )
    start = "greatest(a._time, b._time, c._time) // 200 * 200"
    wanted = reference(f"SELECT {start}, count(*) FROM {near} GROUP BY 1")
    assert Counter(streamed(tenon, query, "--grace 12")) == wanted


def test_late_records_of_all_joins_go_to_one_file(tenon):
    tenon.put("x.csv", "k,_time\n1,50\n1,1\n")
    tenon.put("y.csv", "k,_time\n1,50\n1,99\n1,2\n")
    query = """SELECT STREAM a.k FROM 'x.csv' a
        JOIN 'x.csv' b ON a.k = b.k AND abs(a._time - b._time) <= 1
        JOIN 'y.csv' c ON a.k = c.k AND abs(a._time - c._time) <= 1"""
    assert rows(tenon.sql(query, "--late late.csv")) == [(1,)]
    assert len(Path("late.csv").read_text().splitlines()) == 1 + 3


@pytest.mark.parametrize(
    ("joins", "words"),
    [
        ("a ASOF JOIN b ON a.k = b.k AND a._time < b._time", "left.time >= right.time"),
        (
            f"a ASOF JOIN (SELECT k + 0 k FROM b WHERE n > 0) b ON {AS_OF.format(*'ab')}",
            "table's own columns",
        ),
        ("a JOIN (SELECT k FROM b LIMIT 1) b ON a.k = b.k", "only filter and compute"),
        ("a JOIN b ON a.k = b.k JOIN 'when.csv' w ON w.k = a.k", "cannot be compared"),
    ],
)
def test_refusals(tenon, joins, words):
    tenon.put("when.csv", "k,_time\n1,2024-01-02\n")
    assert words in tenon.refusal(f"SELECT STREAM a.k FROM {joins}", TABLES)
