"""tenon sql from outside: values, plans, errors, INSERT, and the dialects that it takes."""

import datetime
import json
import os
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

AB = "--table a=a.csv --table b=b.csv"
EXAMPLES = Path(os.environ["TENON"]).parent / "examples/libtenon_examples.so"


def rows(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def test_values_agree_with_duckdb(tenon):
    expressions = """
        1 + 2 * 3 - -4;  7 / 2;  -7 % 3;  1.5 * 2.25;  0.1 + 0.2;  1e3 + 1;  1 / 0
        99999999999999999999 + 1;  12345678901234567890.5 * 1000000000000
        CAST(0.3 AS DOUBLE);  CAST(2.5 AS INT);  CAST(-2.5 AS INT);  CAST(2.5e0 AS INT)
        CAST('12' AS BIGINT);  CAST(1.255 AS DECIMAL(5, 2));  CAST(7 AS DECIMAL(3, 1))
        CAST(12 AS VARCHAR);  CAST(1.50 AS TEXT);  CAST('true' AS BOOLEAN);  CAST(NULL AS INT)
        CAST(TIMESTAMP '1969-12-31 23:00:00' AS DATE);  CAST(true AS INT)
        NOT 1 = 2 AND NULL;  NULL OR true;  1 IN (2, NULL);  1 NOT IN (2, 3);  NULL IS NOT NULL
        2 NOT BETWEEN 1 AND 3 OR 1 < 2;  1 + 1 IS NULL;  NULL = NULL;  NULL + 1
        CAST('nan' AS DOUBLE) > 1e300;  CAST('nan' AS DOUBLE) = CAST('nan' AS DOUBLE)
        CASE 2 WHEN 1 THEN 'a' WHEN 2 THEN 'b' END;  CASE WHEN NULL THEN 1 ELSE 2.5 END
        concat('it''s', NULL, 1);  'a' || NULL;  'a' || 1 + 1;  coalesce(NULL, NULL, 3);  abs(-1.5)
        DATE '2024-01-31' + INTERVAL 1 MONTH;  DATE '2024-03-01' - 1;  2 + DATE '2024-02-28'
        DATE '2024-03-01' - DATE '2024-02-01';  DATE '2024-01-01' < '2024-01-02'
        TIMESTAMP '1960-02-29 10:00:00' - INTERVAL '1' YEAR
        TIMESTAMP '2024-01-01 00:00:00' + INTERVAL '1 hour 30 minutes'
        TIMESTAMP '2024-01-02 00:00:00' - TIMESTAMP '2024-01-01 23:00:00'
        TIME '10:30:00' > TIME '09:00:00'"""
    listed = [one.strip() for line in expressions.strip().splitlines() for one in line.split(";")]
    query = "SELECT " + ", ".join(listed)
    wanted = dict(zip(listed, duckdb.sql(query).fetchall()[0], strict=True))
    assert tenon.sql(query).to_pylist() == [wanted]


def test_arithmetic_never_wraps_and_case_guards_it(tenon):
    pq.write_table(pa.table({"n": [2**62] * 3, "s": ["7", "n/a", None]}), "t.parquet")
    for value in ("n * 2", "n % 0", "sum(n)", "CAST(n AS INT)", "CAST(s AS INT)"):
        assert "cannot compute" in tenon.refusal(f"SELECT {value} FROM 't.parquet'", status=1)
    assert rows(tenon.sql("SELECT avg(n) FROM 't.parquet'")) == [(2.0**62,)]
    guarded = "SELECT CASE WHEN s <> 'n/a' THEN CAST(s AS INT) END FROM 't.parquet'"
    assert rows(tenon.sql(guarded)) == [(7,), (None,), (None,)]


def test_zeros_and_nans_group_and_sort_as_they_join(tenon):
    nan = float("nan")
    pq.write_table(pa.table({"x": [0.0, nan, -0.0, None, -nan, 1.0]}), "t.parquet")
    grouped = tenon.sql("SELECT concat(x), count(*) FROM 't.parquet' GROUP BY x ORDER BY x DESC")
    assert rows(grouped) == [("NaN", 2), ("1.0", 1), ("0.0", 2), ("", 1)]
    assert str(rows(tenon.sql("SELECT abs(min(x)), max(x) FROM 't.parquet'"))) == "[(0.0, nan)]"


def test_names(tenon):
    both = tenon.sql("SELECT * FROM a FULL JOIN b x (k) USING (k) ORDER BY K", AB)
    assert both.to_pydict() == {"k": [1, 2, 3], "v": ["x", "y", None], "v_1": [None, 20, 30]}
    query = 'SELECT B.*, `a`."k" + 1, a.k AS "from" FROM a, b WHERE k = id -- a note\n/* more */;'
    assert tenon.sql(query, AB).column_names == ["id", "v", '`a`."k" + 1', "from"]
    assert tenon.sql(query, f"{AB} --select n=from").to_pydict() == {"n": [2]}
    assert rows(tenon.sql("SELECT k + 1 AS n, n * 2 FROM 'a.csv' WHERE a.k = 1")) == [(2, 4)]


def test_a_key_in_a_text_file_takes_the_type_of_the_other_side(tenon):
    pq.write_table(pa.table({"k": ["2", "02"]}), "t.parquet")
    assert rows(tenon.sql("SELECT v FROM 'a.csv' JOIN 't.parquet' USING (k)")) == [("y",)]


def test_piped_rows_may_be_read_twice(tenon):
    piped = tenon(["sql", "SELECT * FROM 'a.csv'", "--format", "arrow"]).stdout
    query = "SELECT count(*) AS n FROM '-' x, '-' y, '-' z WHERE x.k <= y.k"
    assert tenon(["sql", query], input=piped).stdout == b"n\n6\n"


@pytest.mark.parametrize(
    ("query", "place", "words"),
    [
        ("SELECT kk FROM a", "1, column 8", "Did you mean 'k'?"),
        ("SELECT 'é',\n  'é', a.vv FROM a", "2, column 8", "Did you mean 'v'?"),
        ("SELECT k FROM aa", "1, column 15", "Did you mean 'a'?"),
        ("SELEC k FROM a", "1, column 1", "Did you mean 'SELECT'?"),
        ("SELECT k FROM a x WHER k = 1", "1, column 19", "Did you mean 'WHERE'?"),
        ("SELECT k FROM a WHER k = 1", "1, column 17", "Did you mean 'WHERE'?"),
        ("SELECT k FORM a", "1, column 10", "Did you mean 'FROM'?"),
        ("SELECT summ(k) FROM a", "1, column 8", "Did you mean 'sum'?"),
        ("SELECT CAST(k AS bigin) FROM a", "1, column 18", "Did you mean 'bigint'?"),
        ("SELECT v FROM a JOIN b ON k = id", "1, column 8", "a.v or b.v"),
        ("SELECT v, count(*) FROM a GROUP BY k", "1, column 8", "must be in GROUP BY"),
        ("SELECT k FROM a WHERE sum(k) > 1", "1, column 23", "an aggregate cannot stand here"),
        ("SELECT k FROM a WHERE k", "1, column 23", "true or false"),
        ("SELECT v + 1 FROM a", "1, column 8", "no string + int64"),
        ("SELECT k FROM a ORDER BY 2", "1, column 26", "from 1 to 1"),
        ("SELECT 1 FROM a, a", "1, column 18", "Give one an alias"),
        ("SELECT 1 FROM a JOIN b", "1, column 17", "needs ON or USING"),
        ("SELECT 1 FROM a ASOF JOIN b ON k = id", "1, column 17", "one < <= > or >="),
        ("SELECT 'open", "1, column 8", "never closed"),
        ("SELECT 1 +", "1, column 11", "ends too soon"),
        ("SELECT k FROM a GROUP BY TUMBLE(2, s)", "1, column 26", "needs SELECT STREAM"),
        ("SELECT STREAM k FROM a ORDER BY k", "1, column 24", "no ORDER BY"),
        ("SELECT STREAM count(*) FROM a", "1, column 1", "TUMBLE"),
    ],
)
def test_an_error_has_its_place(tenon, query, place, words):
    message = tenon.refusal(query, AB)
    assert f"line {place}:" in message and words in message


def nestings(depth):
    yield "SELECT " + "(" * depth + "k" + ")" * depth + " FROM a"
    yield "SELECT " + "- " * depth + "k FROM a"
    yield "SELECT k" + " + k" * depth + " FROM a"
    yield "SELECT " + "abs(" * depth + "k" + ")" * depth + " FROM a"
    yield "SELECT " + "CASE WHEN k > 0 THEN " * (depth - 1) + "k" + " END" * (depth - 1) + " FROM a"
    yield "SELECT k FROM (" * depth + "SELECT k FROM a" + ")" * depth
    chain = "".join(f", t{i + 1} AS (SELECT k + 1 AS k FROM t{i})" for i in range(depth - 1))
    yield f"WITH t0 AS (SELECT k FROM a){chain} SELECT k FROM t{depth - 1}"


def test_nesting_is_refused_past_a_thousand(tenon):
    for query in nestings(1000):
        tenon.put("q.sql", query)
        assert tenon(f"sql -f q.sql {AB} --count").stdout == b"2\n"
    for query in nestings(1002), nestings(50_000):
        for one in query:
            tenon.put("q.sql", one)
            assert b"deeper than 1000" in tenon(f"sql -f q.sql {AB}", 2).stderr


def test_what_would_double_at_each_level_is_refused(tenon):
    doubled = "".join(f", t{i + 1} AS (SELECT x.k FROM t{i} x, t{i} y)" for i in range(40))
    assert "tables and subqueries" in tenon.refusal(
        f"WITH t0 AS (SELECT k FROM a){doubled} SELECT k FROM t40", AB
    )
    between = "(" * 40 + "k = 1" + " BETWEEN false AND true)" * 40
    assert "too large" in tenon.refusal(f"SELECT {between} FROM a", AB)
    assert rows(
        tenon.sql("SELECT k FROM a WHERE " + " OR ".join(f"k = {i + 2}" for i in range(3000)), AB)
    ) == [(2,)]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("a, b WHERE k = id AND b.v > 20", "scan b.csv; reads b.id, b.v; where b.v > 20"),
        ("a, b WHERE k = id", "inner join on a.k = b.id; indexes the smaller side; device cpu"),
        ("a LEFT JOIN b ON k = id AND k > 1", "; residual a.k > 1;"),
        (
            "a JOIN b ON id BETWEEN k - 1 AND k + 2",
            "band join; time a.k = b.id, from 1 before to 2 after",
        ),
        (
            "a FULL JOIN b ON abs(k - id) < 3",
            "full band join; time a.k = b.id, from 2 before to 2 after",
        ),
        ("a ASOF LEFT JOIN b ON k < id", "left as-of join; time a.k = b.id, forward, strict"),
        ("a x JOIN a y ON x.v = y.v AND x.k < y.k", "cross-group on x.v; sort by x.k; device cpu"),
    ],
)
def test_the_plan(tenon, source, words):
    query = f"SELECT 1 FROM {source}"
    plan = tenon(["sql", query, *AB.split(), "--explain"]).stdout.decode()
    assert words in plan
    assert tenon(["sql", f"EXPLAIN {query}", *AB.split()]).stdout.decode() == plan


def test_a_plan_as_dot_runs_nothing(tenon):
    script = "INSERT INTO 'o.csv' SELECT k FROM a WHERE v = '\"&'; SELECT * FROM 'o.csv'"
    dot = tenon(["sql", script, *AB.split(), "--dot"]).stdout
    assert dot.count(b"digraph") == 2 and dot.endswith(b"}\n") and rb"where a.v = '\"&amp;'" in dot
    assert not Path("o.csv").exists()


def test_insert(tenon):
    script = """INSERT INTO o SELECT k FROM a; INSERT INTO o SELECT k * 0.25 FROM a WHERE k = 2;
                SELECT * FROM o"""
    assert rows(tenon.sql(script, f"{AB} --table o=o.parquet")) == [(1,), (2,), (0.5,)]
    assert "has 1 columns" in tenon.refusal("INSERT INTO 'o.parquet' SELECT 1, 2")
    assert "would have to change" in tenon.refusal("INSERT INTO 'o.parquet' SELECT 1e0")
    assert "INSERT OVERWRITE" in tenon.refusal("INSERT INTO a SELECT 1, 'z'", AB)
    assert (
        tenon(["sql", "INSERT OVERWRITE TABLE a SELECT v FROM a", *AB.split()]).stdout
        == b"rows\n2\n"
    )
    assert Path("a.csv").read_text() == "v\nx\ny\n"


def test_max_rows_counts_only_the_result(tenon):
    assert rows(tenon.sql("SELECT sum(k) FROM a, b", f"{AB} --max-rows 1")) == [(6,)]
    assert "--max-rows" in tenon.refusal("SELECT k FROM a, b", f"{AB} --max-rows 3", 1)


@pytest.mark.parametrize("kind", ["timestamp[us]", "int64"])
@pytest.mark.parametrize(
    ("function", "order"), [("nearest_payment_scan", ""), ("nearest_payment", "SORT BY p.at, v.at")]
)
def test_a_user_defined_join_as_maxcompute_writes_it(tenon, kind, function, order):
    def times(*seconds):
        ticks = 1000 if kind == "int64" else 10**6
        return pa.array([second * ticks for second in seconds], kind)

    pq.write_table(
        pa.table({"card": ["late", "early"], "who": [1, 1], "at": times(90, 10)}), "paid.parquet"
    )
    pq.write_table(
        pa.table({"who": [1, 2, 1], "at": times(80, 5, 20), "page": ["c", "b", "a"]}),
        "seen.parquet",
    )
    script = f"""CREATE FUNCTION annotate AS '{function}' USING '{EXAMPLES}';
        SELECT r.who, FROM_UNIXTIME(time/1000) AS time, page
        FROM (SELECT who, at, card FROM 'paid.parquet') p JOIN 'seen.parquet' v ON p.who = v.who
        USING annotate(p.at, p.card, v.at, v.page) r AS (who, time, page) {order} ORDER BY time"""
    moment = datetime.datetime(1970, 1, 1, 0, 0, 0)
    wanted = [(2, 5, "b"), (1, 20, "a, pay early"), (1, 80, "c, pay late")]
    assert rows(tenon.sql(script)) == [
        (who, moment + datetime.timedelta(0, at), page) for who, at, page in wanted
    ]
    assert "no table 'p' here" in tenon.refusal(script.replace("r.who,", "p.who,"))


def test_sums_of_decimals_are_exact(tenon):
    prices = pa.array([Decimal("0.10")] * 3, pa.decimal128(7, 2))
    pq.write_table(pa.table({"price": prices}), "t.parquet")
    assert rows(tenon.sql("SELECT sum(price) * 3 + 1 FROM 't.parquet'")) == [(Decimal("1.90"),)]


def test_nanoseconds_against_far_dates_and_zones_in_utc(tenon):
    times = pa.array([3 * 3600 * 10**9, None], pa.timestamp("ns", "America/New_York"))
    pq.write_table(pa.table({"t": times}), "t.parquet")
    query = """SELECT t < DATE '9999-12-31', '1600-01-01' >= t, t = '9999-12-31', CAST(t AS DATE)
               FROM 't.parquet'"""
    assert rows(tenon.sql(query)) == [(True, False, False, datetime.date(1970, 1, 1)), (None,) * 4]


def test_a_subquery_numbers_its_repeated_names(tenon):
    query = "SELECT v, v_1 FROM (SELECT * FROM a JOIN b ON k = id)"
    assert rows(tenon.sql(query, AB)) == [("y", 20)]


def test_counting_makes_no_rows(tenon):
    pq.write_table(pa.table({"n": range(10**6)}), "t.parquet")
    pairs = "FROM 't.parquet' a, 't.parquet' b"
    assert rows(tenon.sql(f"SELECT count(*) {pairs}")) == [(10**12,)]
    assert int(tenon(["sql", f"SELECT a.n + b.n {pairs}", "--count"]).stdout) == 10**12


def test_each_join_has_its_own_counts(tenon):
    tenon.put("c.csv", "id\n2\n2\n2\n5\n")
    query = (
        "SELECT a.v FROM 'a.csv' a LEFT JOIN 'b.csv' b ON a.k = b.id JOIN 'c.csv' c ON a.k = c.id"
    )
    stats = json.loads(tenon(["sql", query, "--stats=json"]).stderr)
    joins = {one["name"].split()[0]: one for one in stats["operators"] if "join" in one["name"]}
    assert (joins["inner"]["rows"], joins["left"]["rows"]) == (3, 2)
    assert joins["left"]["unmatched"] == {"left": 1, "right": 1}
    assert b"  left join" in tenon(["sql", query, "--stats"]).stderr


def test_a_limit_stops_a_chain_of_joins(tenon):
    pq.write_table(pa.table({"k": [0] * 10**5, "n": range(10**5)}), "t.parquet")
    query = "SELECT a.n, b.n, c.n FROM t a JOIN t b USING (k) JOIN t c USING (k) LIMIT 5"
    stats = json.loads(tenon(["sql", query, "--table", "t=t.parquet", "--stats=json"]).stderr)
    assert (stats["rows"], stats["spilled_bytes"]) == (5, 0)
    assert max(one["rows"] for one in stats["operators"]) < 10**8
