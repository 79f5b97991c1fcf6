"""SELECT STREAM, in the dialect of Lenses, over files and topics."""

import datetime
import shutil
from collections import Counter
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from crashes import kill_repeatedly

LR = "--table l=l.parquet --table r=r.parquet"


def rows(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def save_events(count, disorder=0):
    rng = np.random.default_rng(1)
    for name in "lr":
        columns = {
            "_key": rng.integers(0, 12, count),
            "_time": np.sort(rng.integers(-40, count, count))
            - rng.integers(0, disorder + 1, count),
            "k": pa.array(rng.integers(0, 5, count), mask=rng.random(count) < 0.1),
            "v": pa.array(rng.integers(0, 100, count), mask=rng.random(count) < 0.1),
        }
        pq.write_table(pa.table(columns), f"{name}.parquet")


def reference(query):
    views = "WITH l AS (FROM 'l.parquet'), r AS (FROM 'r.parquet') "
    return Counter(duckdb.sql(views + query).fetchall())


@pytest.mark.parametrize("how", ["INNER", "LEFT", "FULL"])
@pytest.mark.parametrize("window", ["TUMBLE", "SLIDING"])
def test_window_aggregates_of_a_join(tenon, how, window):
    save_events(400, disorder=5)
    measures = "count(*), count(r.v), sum(l.v * r.v), min(r.v), max(concat(l.v))"
    join = f"FROM l {how} JOIN r ON l._key = r._key AND l.k = r.k"
    query = (
        f"SELECT STREAM l.k, window_start, window_end, {measures} {join} GROUP BY {window}(30), l.k"
    )
    got = tenon.sql(query, f"{LR} --grace 5")
    assert got.equals(tenon.sql(query, f"{LR} --grace 5 --batch-size 7"))

    join += " AND abs(l._time - r._time) <= 30"
    time = "greatest(l._time, r._time)"
    if window == "TUMBLE":
        wanted = (
            f"SELECT l.k, floor({time} / 30) * 30 AS s, s + 30, {measures} {join} GROUP BY 1, 2"
        )
    else:
        wanted = f"""SELECT w.k, t - 30, t, {measures} {join}
            JOIN (SELECT DISTINCT l.k, {time} AS t {join}) w
            ON w.k IS NOT DISTINCT FROM l.k AND {time} BETWEEN t - 30 AND t GROUP BY w.k, t"""
    assert Counter(rows(got)) == reference(wanted)
    assert got["window_end"].to_pylist() == sorted(got["window_end"].to_pylist())


def test_a_band_in_on_is_the_window_of_the_join(tenon):
    save_events(300)
    rest = """l.v, r.v + 1 FROM l LEFT JOIN r
        ON l.k = r.k AND r.v > 50 AND r._time BETWEEN l._time AND l._time + 9 WHERE l.v < 90"""
    assert Counter(rows(tenon.sql(f"SELECT STREAM {rest}", LR))) == reference(f"SELECT {rest}")


def test_a_with_query_is_a_table_by_its_key(tenon):
    """A record that fails the table's filter removes its key."""
    tenon.put("sales.csv", "item,_time\n7,1\n7,3\n7,5\n7,7\n8,7\n")
    tenon.put("items.csv", "_key,_time,label\n7,2,old\n7,4,new\n7,6,gone\n")
    query = """WITH known AS (SELECT concat(label, '!') AS label
                             FROM 'items.csv' WHERE label <> 'gone')
        SELECT STREAM s._time, k.label
        FROM 'sales.csv' AS s LEFT JOIN known AS k ON k._key = s.item"""
    assert rows(tenon.sql(query)) == [(1, None), (3, "old!"), (5, "new!"), (7, None), (7, None)]
    tenon.put("items.csv", "_key,label\n7,old\n7,new\n")
    assert rows(tenon.sql(query + " LIMIT 2")) == [(1, "new!"), (3, "new!")]


def test_late_rows_and_last_values_of_a_lone_stream(tenon):
    tenon.put(
        "e.csv", "at,k,v\n1,a,first\n9,a,second\n3,a,third\n12,a,next\n4,a,late\n,a,untimed\n"
    )
    query = "SELECT STREAM v, count(*) FROM 'e.csv' GROUP BY TUMBLE(10), k"
    assert "--time" in tenon.refusal(query)
    assert 'e.v = "late"' in tenon.refusal(query, "--time at", 1)
    assert rows(tenon.sql(query, "--time at --late late.csv")) == [("third", 3), ("next", 1)]
    assert Path("late.csv").read_text() == "e.at,e.k,e.v\n4,a,late\n,a,untimed\n"
    assert rows(tenon.sql(query, "--time at --grace 3 --drop-late")) == [("late", 4), ("next", 1)]


@pytest.mark.parametrize("window", ["TUMBLE", "SLIDING"])
def test_kills_lose_and_double_no_window(tenon, window):
    save_events(60_000, disorder=5)
    query = f"""INSERT INTO o SELECT STREAM l.k, r.v, window_end, sum(l.v), count(*)
                FROM l JOIN r ON l._key = r._key GROUP BY {window}(20), l.k"""
    line = ["sql", query, *LR.split(), "--grace", "5", "--table"]
    tenon([*line, "o=whole/"])
    line += ["o=out/", "--checkpoint", "state", "--checkpoint-every", "1ms"]
    kill_repeatedly(lambda _: tenon.argv([*line, "--batch-size", "20"]), 8)
    assert pq.read_table("out").num_rows > 0
    for _ in range(2):  # the second run has nothing left to do
        tenon(line)
        assert pq.read_table("out").equals(pq.read_table("whole"))
    line[1] = query.replace("sum", "max")
    assert b"another query" in tenon(line, 2).stderr


STOPPED = """SELECT STREAM l.k, window_start, sum(l.v + r.v) AS total FROM 'l.csv' l JOIN 'r.csv' r
             ON l.k = r.k AND l.v > 0 GROUP BY TUMBLE(10), l.k"""


def save_stopped(tenon):
    tenon.put("l.csv", "k,_time,v\n1,10,1\n2,11,2\n3,2,3\n1,14,4\n")
    tenon.put("r.csv", "k,_time,v\n1,10,10\n4,11,20\n2,13,30\n")


def test_a_checkpoint_of_format_1_resumes(tenon):
    """It is of this query, stopped by the late record, with a window open."""
    save_stopped(tenon)
    (tenon.folder / "state").mkdir()
    shutil.copy(Path(__file__).parent / "checkpoint-1-sql", "state/checkpoint")
    tenon(["sql", STOPPED, "-o", "out/", "--checkpoint", "state", "--drop-late"])
    assert rows(pq.read_table("out")) == [(1, 10, 25), (2, 10, 32)]


@pytest.fixture
def shop(kafka):
    names = ["order", "lines", "stock", "out"]
    tables = " ".join(f"--table {name}={kafka.topic(name)}" for name in names)
    kafka.send(
        "stock", [(5, {"sku": 5, "title": "pen"}), (6, {"sku": 6, "title": "ink"}), (6, None)]
    )
    kafka.send("order", [(1, {"number": 1, "state": "paid", "value": 9, "sku": 5})])
    kafka.send(
        "lines", [(1, {"number": 1, "sku": sku, "count": 2, "price": 1.5}) for sku in (5, 6)]
    )
    return f"{tables} --stop-at-end"


def test_a_window_sum_from_topics_to_a_topic(tenon, kafka, shop):
    query = """INSERT INTO out SELECT STREAM o.number, o.state, SUM(d.count * d.price) total
        FROM `lines` AS d INNER JOIN `order` AS o ON o._key = d._key
        GROUP BY SLIDING(2,m),o.number"""
    for _ in range(2):
        tenon.sql(query, f"{shop} --checkpoint state")
        sent = kafka.receive("out")
        assert sent[-1] == ("1", {"number": 1, "state": "paid", "total": 6.0})
        assert len({message["total"] for _, message in sent}) == len(sent)


def test_a_field_is_compared_with_a_key_as_text(tenon, kafka, shop):
    query = """INSERT INTO `out` WITH titles AS (SELECT title FROM `stock`)
        SELECT STREAM d.sku, concat(d.sku,'-',t.title) AS title
        FROM `lines` AS d LEFT JOIN titles AS t ON t._key = d.sku"""
    assert rows(tenon.sql(query, shop)) == [(2,)]
    assert kafka.receive("out") == [
        ("5", {"sku": 5, "title": "5-pen"}),
        ("6", {"sku": 6, "title": "6-"}),
    ]


def test_topics_without_stream_give_a_changelog(tenon, kafka, shop):
    query = """WITH titles AS (SELECT title FROM `stock`)
        SELECT order.value, titles.title FROM order JOIN titles ON order.sku = titles._key"""
    kafka.send("stock", [(5, None)])
    assert rows(tenon.sql(query, shop)) == [("+", 9, "pen"), ("-", 9, "pen")]
    tenon.sql(f"INSERT INTO out {query}", shop)
    assert kafka.receive("out") == [("1", {"value": 9, "title": "pen"}), ("1", None)]
    changes = tenon.sql("SELECT title FROM stock", shop)
    assert rows(changes) == [("+", "pen"), ("+", "ink"), ("-", "ink"), ("-", "pen")]


def test_a_query_may_write_to_the_topic_that_it_reads(tenon, kafka, shop):
    query = """INSERT INTO `lines` SELECT STREAM o.number, d.sku FROM `lines` AS d
        INNER JOIN `order` AS o ON o.number = d.number GROUP BY SLIDING(2,m)"""
    assert rows(tenon.sql(query, shop)) == [(2,)]
    assert kafka.receive("lines")[2:] == [("1", {"number": 1, "sku": sku}) for sku in (5, 6)]


def test_windows_over_timestamps(tenon):
    tenon.put("e.csv", "_time\n2024-01-01 10:00:01\n2024-01-01 10:00:59\n2024-01-01 10:01:00\n")
    got = tenon.sql("SELECT STREAM window_start, count(*) FROM 'e.csv' GROUP BY tumble(1,m)")
    assert rows(got) == [(datetime.datetime(2024, 1, 1, 10, m), n) for m, n in [(0, 2), (1, 1)]]


def test_the_time_is_a_column_like_any_other(tenon):
    tenon.put("e.csv", "_time\n1\n9\n9\n12\n")
    query = "SELECT STREAM min(_time), count(*) FROM 'e.csv' GROUP BY TUMBLE(10)"
    assert rows(tenon.sql(query)) == [(1, 3), (12, 1)]
    assert rows(tenon.sql(query + ", _time")) == [(1, 1), (9, 2), (12, 1)]


def test_where_only_ever_takes_rows_away(tenon):
    tenon.put("s.csv", "k,_time,v\n1,1,1\n1,9,3\n")
    tenon.put("t.csv", "k,_time,x\n1,0,1\n1,0,3\n")
    lookup = "WITH t AS (SELECT * FROM 't.csv') SELECT STREAM v FROM 's.csv' JOIN t"
    assert rows(tenon.sql(f"{lookup} USING (k) WHERE v = x")) == [(3,)]
    assert "needs a _key" in tenon.refusal(f"{lookup} ON v >= x")
    pairs = "SELECT STREAM v, x FROM 's.csv' JOIN 't.csv' ON s.k = t.k"
    for band in "WHERE abs(s._time - t._time) < 99", "AND x BETWEEN v AND v + 9":
        assert rows(tenon.sql(f"{pairs} {band} GROUP BY SLIDING(2)")) == [(1, 1), (1, 3)]


MIRRORED = """WITH t AS (SELECT * FROM 't.csv')
    SELECT STREAM l.k, window_end, count(r.v), max(t.tag), max(length(t.pad)), length(max(t.pad))
    FROM 'l.csv' l LEFT JOIN 'r.csv' r ON l.k = r.k JOIN t ON t.k = l.k GROUP BY SLIDING(10), l.k"""


def save_mirrored(tenon):
    """The padding takes the state to RocksDB. The late record stops a first run."""
    still = "".join(f"9,31,{v}\n" for v in range(2000))
    tenon.put("l.csv", "k,_time\n1,10\n2,11\n1,30\n2,31\n1,33\n3,2\n2,34\n")
    tenon.put("r.csv", f"k,_time,v\n1,10,10\n1,29,20\n{still}2,35,30\n")
    tenon.put("t.csv", f"_key,_time,k,tag,pad\n7,0,1,a,{'x' * 300_000}\n8,0,2,b,y\n8,32,2,c,z\n")
    return ["sql", MIRRORED, "--memory-limit", "1MB", "--batch-size", "1", "-o"]


def test_a_checkpoint_of_format_2_resumes(tenon):
    line = save_mirrored(tenon)
    tenon([*line, "whole/", "--drop-late"])
    shutil.copytree(Path(__file__).parent / "checkpoint-2", "state")
    tenon([*line, "out/", "--checkpoint", "state", "--drop-late"])
    rest = rows(pq.read_table("out"))
    assert 0 < len(rest) < pq.read_table("whole").num_rows
    assert rest == rows(pq.read_table("whole"))[-len(rest) :]
