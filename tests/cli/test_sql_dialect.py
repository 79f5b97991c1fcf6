"""Subqueries, set operations, windows, functions and the script's own tables, against DuckDB."""

import datetime as dt
import math
import random
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

TABLES = "--table a=a.parquet --table b=b.parquet"


def plain(value):
    if isinstance(value, float | Decimal):
        return "nan" if math.isnan(value) else float(f"{value:.11g}")
    return value


def rows_of(rows, ordered):
    rows = [tuple(map(plain, row)) for row in rows]
    numeric = [tuple(float(x) + 0 if isinstance(x, int | float) else x for x in r) for r in rows]
    return numeric if ordered else sorted(numeric, key=repr)


@pytest.fixture
def agree(tenon):
    rng = random.Random(1)
    database = duckdb.connect(config={"threads": 1})
    words = ["Tea", " tea ", "jam_1", "50%", "a,b,c", "", "banana", "martha", "marhta", "Zoë"]
    for name, rows in ("a", 70), ("b", 30):

        def column(values, kind=None, rows=rows):
            return pa.array([rng.choice([*values, None]) for _ in range(rows)], kind)

        start = dt.datetime(2023, 12, 25, 22, 3, 4, 5678)
        table = {
            "id": range(rows),
            "k": column(range(6), pa.int32()),
            "v": column(range(-4, 12)),
            "x": column([i / 4 for i in range(-9, 20)]),
            "m": column([Decimal(i) / 8 for i in range(-20, 20)], pa.decimal128(9, 3)),
            "s": column(words, pa.string_view() if name == "a" else pa.string()),
            "t": column([start + dt.timedelta(hours=211 * i) for i in range(12)]),
            "d": column([start.date() + dt.timedelta(3 * i) for i in range(12)]),
        }
        pq.write_table(pa.table(table), f"{name}.parquet", row_group_size=25)
        database.read_parquet(f"{name}.parquet").create_view(name)

    def check(query):
        result = tenon.sql(query, TABLES)
        got = zip(*(column.to_pylist() for column in result.columns), strict=True)
        ordered = "ORDER BY" in query.rsplit(")")[-1]
        assert rows_of(got, ordered) == rows_of(database.sql(query).fetchall(), ordered), query

    return check


def each_in(text):
    return [one.strip() for line in text.splitlines() for one in line.split(";") if one.strip()]


@pytest.mark.parametrize(
    "value",
    each_in(r"""
    upper(s), lower(s), length(s), strlen(s), reverse(s), trim(s), ltrim(s, 'T '), rtrim(s)
    trim(BOTH 'a' FROM s), trim(LEADING FROM s), trim(TRAILING 'a' FROM s)
    substring(s, v), substring(s, v, k - 2), substring(s FROM 2 FOR k), substring(s FOR 2)
    left(s, v), right(s, v), lpad(s, v::int, 'xé'), rpad(s, k, '.'), repeat(s, k)
    replace(s, 'an', s)
    strpos(s, 'a'), position('a' IN s), contains(s, 'an'), starts_with(s, 'T'), ends_with(s, 'a')
    split_part(s, ',', v), split_part(s, '', v), concat_ws('--', s, k, NULL)
    regexp_matches(s, '^t', 'i'), regexp_full_match(s, 'b.*a'), regexp_replace(s, 'a', 'o', 'g')
    s LIKE '%a_a', s LIKE '_%_%a', s NOT LIKE '%', s LIKE 'Zo_', s LIKE '%an%na', s LIKE ''
    s LIKE '%!%' ESCAPE '!', s ILIKE '%TEA%', 'banana' LIKE s, s LIKE left(s, k) || '%'
    round(x * 1.2, 1), round(25.5e0 * 1.2, 1), round(x * 100, -1), round(x * 1e300, 30)
    round(x), round(x, 1), round(m, 1), round(m), round(v, -1), round(m * 100, -1)
    floor(x), ceil(x), trunc(x), floor(m), ceil(m), trunc(m), floor(v), sign(m), mod(v, 3)
    sqrt(abs(x)), power(x, 2), exp(x), ln(v + 5), log(v + 5), log(2, v + 5), log2(v + 5), pi()
    sin(x), cos(x), atan2(x, v), degrees(x), radians(x), isnan(x), isfinite(x)
    least(k, v, x), greatest(m, v), least(s, 'c'), nullif(k, v), ifnull(k, v), if(k > 2, s, 'n')
    year(t), quarter(d), month(d), week(d), isoyear(d), day(t), hour(t), hour(d), second(t)
    extract(dow FROM d), extract(isodow FROM t), date_part('doy', t), millisecond(t), epoch(d)
    microsecond(t), date_trunc('week', t), date_trunc('quarter', t), date_trunc('hour', t)
    date_diff('day', d, t), date_diff('month', d, t), date_diff('year', d, t), last_day(t)
    date_diff('week', t, d), date_diff('hour', d, t), date_diff('quarter', d, t)
    make_date(2024, k + 1, 28), strftime(t, '%Y/%m/%d %H:%M:%S'), strptime('3.4.24', '%d.%m.%y')
    -v::double / 2, v::text::int, (k > 1) IS TRUE, (k > 1) IS NOT FALSE, k IS DISTINCT FROM v
    m * m - v, m + 1.00001, 99999999999999999999.5 * m, m * 9223372036854775807 + m, m < v
    (SELECT max(v) FROM b), (SELECT v FROM b WHERE b.id = a.v), (SELECT a.v + 1), (SELECT 1)
    (SELECT count(*) FROM b WHERE b.k < a.k), (SELECT sum(b.v * a.v) FROM b WHERE b.k = a.k)
    (SELECT count(*) FROM b WHERE b.k = a.v HAVING count(*) < 4)
    (SELECT s FROM b WHERE b.k = a.k ORDER BY id DESC LIMIT 1 OFFSET 1)
    (SELECT max(n) FROM (SELECT count(*) AS n FROM b WHERE b.v > a.v))
    (SELECT max(n) FROM (SELECT count(*) AS n FROM b WHERE b.v > a.v GROUP BY k))
    (SELECT count(*) FROM (SELECT v FROM b WHERE b.k = a.k UNION SELECT a.v))
    (SELECT count(c.id) FROM b LEFT JOIN b c ON c.k = b.k AND c.v = a.v)
    (SELECT max(r) FROM (SELECT rank() OVER (ORDER BY v) AS r FROM b WHERE b.k <> a.k))
    (SELECT sum((SELECT count(*) FROM b c WHERE c.k = b.k AND c.v < a.v)) FROM b WHERE b.s = a.s)
    v IN (SELECT v FROM b WHERE id < a.k), 3 IN (SELECT v FROM b WHERE b.k = a.k)
    v <> ANY (SELECT v FROM b WHERE b.k = a.k), v = ALL (SELECT v FROM b WHERE b.id = a.v)
    x <= SOME (SELECT m FROM b WHERE b.s = a.s), NULL IN (SELECT v FROM b WHERE false)
    EXISTS (SELECT max(v) FROM b WHERE b.id = a.id), NOT EXISTS (SELECT 1 FROM b WHERE a.v > 3)
    row_number() OVER (ORDER BY s DESC, id), dense_rank() OVER (PARTITION BY s ORDER BY x DESC)
    percent_rank() OVER (ORDER BY v), cume_dist() OVER (PARTITION BY k ORDER BY v NULLS FIRST)
    ntile(4) OVER (PARTITION BY k ORDER BY id), ntile(99) OVER (ORDER BY id), count(*) OVER ()
    lead(s, 2, 'none') OVER (ORDER BY id), nth_value(v, 2) OVER (PARTITION BY k ORDER BY id)
    last_value(d) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING)
    avg(m) OVER (PARTITION BY k ORDER BY v), min(s) OVER (ORDER BY id ROWS 3 PRECEDING)
    count(v) OVER (ORDER BY id ROWS BETWEEN 5 FOLLOWING AND 9 FOLLOWING)
    sum(x) OVER (PARTITION BY k ORDER BY v DESC RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING)
    count(*) OVER (ORDER BY t RANGE BETWEEN INTERVAL 20 DAY PRECEDING AND CURRENT ROW)
    max(v) OVER (ORDER BY m NULLS FIRST RANGE BETWEEN 0.5 FOLLOWING AND UNBOUNDED FOLLOWING)
    stddev(x) OVER (ORDER BY id ROWS 4 PRECEDING), median(v) OVER (PARTITION BY k)
    count(DISTINCT v) OVER (PARTITION BY s), sum(v) FILTER (WHERE x > 0) OVER (ORDER BY k)
    """),
)
def test_values(agree, value):
    agree(f"SELECT id, {value} FROM a")


@pytest.mark.parametrize(
    "query",
    each_in("""
    SELECT k, stddev_pop(x), var_samp(m), covar_pop(x, v), corr(x, v), median(x) FROM a GROUP BY k
    SELECT quantile_cont(v, 0.3), sum(DISTINCT v), avg(DISTINCT x), count(DISTINCT s) FROM a
    SELECT k, bool_and(v > -4), bool_or(v > 9), count(*) FILTER (WHERE v > 0) FROM b GROUP BY 1
    SELECT k % 2 AS odd, s, count_if(id > 3) + 0, 1 FROM a WHERE id > 3 GROUP BY ALL ORDER BY ALL
    SELECT k, sum(sum(v)) OVER w, rank() OVER w FROM a GROUP BY k WINDOW w AS (ORDER BY k)
    SELECT k FROM a GROUP BY k HAVING EXISTS (SELECT 1 FROM b WHERE b.k = a.k AND b.v > avg(a.v))
    SELECT s, (SELECT count(*) FROM b WHERE b.s = a.s) FROM a GROUP BY s
    SELECT id FROM a ORDER BY (SELECT max(v) FROM b WHERE b.k = a.k) DESC, id LIMIT 5 OFFSET 9
    SELECT id FROM a OFFSET 31;  SELECT id, rank() OVER (ORDER BY v) AS r FROM a QUALIFY r < 9
    SELECT a.id, b.id FROM a LEFT JOIN b ON a.k = b.k AND b.v IN (SELECT v FROM a WHERE id < 9)
    SELECT a.id, b.id FROM a JOIN b ON a.v = (SELECT max(v) FROM b c WHERE c.k = b.k AND c.x < a.x)
    SELECT a.id, n FROM a, LATERAL (SELECT id AS n FROM b WHERE b.k = a.k ORDER BY id LIMIT 2)
    SELECT a.id, n FROM a LEFT JOIN LATERAL (SELECT v + a.v AS n FROM b WHERE b.k > a.k) ON true
    SELECT a.id, b.id FROM a FULL JOIN b ON a.k IS NOT DISTINCT FROM b.k AND a.s = b.s
    SELECT * FROM (SELECT k, s, v FROM a) NATURAL FULL JOIN (SELECT s, x, k FROM b)
    SELECT k FROM a EXCEPT ALL SELECT k FROM b;  SELECT k, s FROM a INTERSECT ALL SELECT k, s FROM b
    (SELECT k FROM a ORDER BY id LIMIT 3) UNION SELECT x FROM b INTERSECT SELECT v FROM a ORDER BY 1
    SELECT * FROM ((SELECT id FROM a) UNION ALL (SELECT k FROM b)) WHERE id < 3
    SELECT count(*) FROM (SELECT s FROM a UNION ALL SELECT s FROM b) WHERE s > 'b'
    SELECT id FROM a WHERE (k, s) IN (SELECT k, s FROM b) OR (k, v) IN ((1, 2), (3, id))
    SELECT a.id, b.id FROM a JOIN b ON (a.k, a.s) = (b.k, b.s) AND (a.k, 1) IN (SELECT v, 1 FROM b)
    SELECT * FROM (VALUES (1, 'a'), (2.5, NULL)) t (n, w);  SELECT * FROM range(9, -4, -3)
    SELECT sum(range), count(*) FROM range(100000), generate_series(1, 3)
    WITH c AS (SELECT s, sum(v) AS n FROM a GROUP BY s) SELECT * FROM c x, c y WHERE x.n < y.n
    SELECT a.id, b.id FROM a ASOF LEFT JOIN b ON a.id >= b.id AND a.v <> b.v AND b.x > 0
    SELECT a.id, b.id FROM a ASOF JOIN b ON a.k = b.k AND a.id < b.id AND b.id - a.id < 4
    SELECT a.id FROM a JOIN b ON (a.k = b.k AND a.v > 3 AND b.x > 1) OR (b.k = a.k AND a.v < 0)
    """),
)
def test_queries(agree, query):
    agree(query)


def test_similarity_counts_characters(tenon, agree):
    measures = "levenshtein({0}), jaro_similarity({0}), jaro_winkler_similarity({0})"
    agree(f"SELECT {measures.format('a.s, b.s')} FROM a, b WHERE 'Zoë' NOT IN (a.s, b.s)")
    assert tenon.sql("SELECT levenshtein('Zoë', 'Zoe') AS n")["n"].to_pylist() == [1]


def test_a_row_is_unknown_where_only_nulls_keep_it_from_a_match(tenon):
    query = """SELECT (x, y) NOT IN (VALUES (1, 1), (2, NULL)) AS outside
               FROM (VALUES (1, 1), (1, 2), (1, NULL), (2, 5), (3, NULL)) t (x, y) ORDER BY x, y"""
    assert tenon.sql(query)["outside"].to_pylist() == [False, True, None, None, True]


def test_no_word_is_newly_reserved(tenon):
    words = ["offset", "all", "any", "over", "qualify", "values", "window", "filter", "escape"]
    words += ["ilike", "exists", "rows", "range", "lateral", "partition"]
    tenon.put("t.csv", f"{','.join(words)}\n" + ",".join("1" * len(words)))
    for word in words:
        query = f"""SELECT {word}, sum({word}.{word}) {word} FROM 't.csv' {word}
                    WHERE {word} = 1 GROUP BY {word} ORDER BY 1"""
        assert tenon.sql(query).to_pylist() == [{word: 1, f"{word}_1": 1}]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("SELECT k FROM a GROUP BY ROLLUP (k)", "has no ROLLUP"),
        ("SELECT k FROM a GROUP BY GROUPING SETS ((k))", "has no GROUPING SETS"),
        ("WITH RECURSIVE t AS (SELECT 1) SELECT 1", "has no WITH RECURSIVE"),
        ("SELECT [1, 2]", "has no lists"),
        ("SELECT {'a': 1}", "has no structs"),
        ("SELECT * FROM unnest(1)", "has no UNNEST"),
        ("SELECT DISTINCT ON (k) k FROM a", "has no DISTINCT ON"),
        ("SELECT (k, v) FROM a", "stands only in"),
        ("DELETE FROM a", "has no DELETE"),
        ("SELECT 1 UNION SELECT 1, 2", "have 1 and 2 columns"),
        ("SELECT (SELECT k, v FROM a)", "one column, not 2"),
        ("SELECT k FROM a WHERE rank() OVER () > 1", "cannot stand here"),
        ("SELECT rank() FROM a", "needs OVER"),
        ("SELECT upper(k) FROM a", "takes text"),
        ("SELECT STREAM k FROM a WHERE k IN (SELECT k FROM a)", "a streaming query has no"),
    ],
)
def test_what_is_left_out_is_named(tenon, query, words):
    assert words in tenon.refusal(query, "--table a=a.csv")


def test_a_scalar_subquery_has_one_row(tenon):
    query = (
        "SELECT CASE WHEN k > {} THEN (SELECT id FROM 'b.csv' WHERE id > k) END AS n FROM 'a.csv'"
    )
    assert "more than one row" in tenon.refusal(query.format(0), status=1)
    assert sorted(tenon.sql(query.format(1))["n"].to_pylist(), key=str) == [3, None]


def test_tables_of_the_script(tenon):
    script = """CREATE TABLE t(k INT, at DATETIME); INSERT INTO t VALUES (9, NULL);
        INSERT OVERWRITE TABLE t VALUES (1, datetime '2018-02-13 19:54:00');
        INSERT INTO T SELECT k, '2020-01-01' FROM 'a.csv' WHERE k = 2;
        CREATE TABLE u AS SELECT k, year(at) AS y FROM t; SELECT * FROM u"""
    rows = tenon.sql(script)
    assert (rows.to_pydict(), rows["k"].type) == ({"k": [1, 2], "y": [2018, 2020]}, pa.int32())
    assert "already" in tenon.refusal(f"{script}; CREATE TABLE t(k INT)")
    assert "has 2 columns" in tenon.refusal(f"{script}; INSERT INTO t VALUES (1)")


def test_a_large_join_of_all_pairs_is_announced(tenon):
    query = "SELECT count(*) FROM range({0}) a, range({0}) b"
    assert b"all pairs of about 20000 and 20000" in tenon(["sql", query.format(20000)]).stderr
    assert tenon(["sql", query.format(200)]).stderr == b""
    assert b"inner join of all pairs;" in tenon(["sql", query.format(200), "--explain"]).stdout


def test_views_stay_views(tenon, agree):
    query = "SELECT s, upper(s) FROM a WHERE s > 'a' ORDER BY s"
    agree(query)
    assert tenon.sql(query, TABLES)["s"].type == pa.string_view()
