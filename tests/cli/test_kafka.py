"""Topics, over real sockets."""

import csv
import io
import json
import select
import signal
import subprocess
from contextlib import contextmanager

import duckdb
import fastavro
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@contextmanager
def following(tenon, line):
    pipe = subprocess.PIPE
    with subprocess.Popen(tenon.argv(line), stdout=pipe, stderr=pipe, bufsize=0) as run:
        try:
            yield run
        finally:
            run.kill()


def next_line(pipe):
    assert select.select([pipe], [], [], 60)[0]
    return pipe.readline().decode().strip()


def test_partitions_are_merged_by_time_and_keyed_anew(tenon, kafka):
    left, right = kafka.topic("l", 3), kafka.topic("r", 2)
    rng = np.random.default_rng(1)
    for name, partitions in (("l", 3), ("r", 2)):
        rows = [{"k": int(rng.integers(20)), "t": t, name: f"{name}{t}"} for t in range(3000)]
        tenon.put(f"{name}.jsonl", "\n".join(map(json.dumps, rows)))
        for partition in range(partitions):
            kafka.send(name, [("x", row) for row in rows[partition::partitions]], partition)
    query = "--on k --time t --window 7 --how full --select k,l,r"
    wanted = tenon(f"stream l.jsonl r.jsonl {query}").stdout
    for size in (7, 5000):
        line = f"stream {left} {right} {query} --stop-at-end --batch-size {size}"
        assert tenon(line).stdout == wanted


def test_keys_times_and_tombstones(tenon, kafka):
    names = kafka.topic("names", 2)
    kafka.send("names", [(1, {"name": "old"}), (2, {"name": "gone"}), (1, {}), (2, None)], 1)
    line = f"stream a.csv {names} --on k=_key --type _key=int64 --right-as table --stop-at-end"
    (row,) = map(json.loads, tenon(f"{line} --format jsonl").stdout.splitlines())
    assert row.pop("_time").endswith("Z")
    assert row == {"k": 1, "v": "x", "name": None, "_key": 1, "_partition": 1}
    assert b"offset 3: a tombstone" in tenon(f"{line} --right-key name", 1).stderr


@pytest.mark.parametrize("prefix", [b"", b"\0\0\0\0\7"])
def test_avro_values(tenon, kafka, prefix):
    fields = [{"name": "k", "type": "long"}, {"name": "note", "type": ["null", "string"]}]
    schema = {"type": "record", "name": "Row", "fields": fields}
    tenon.put("row.avsc", json.dumps(schema))
    value = io.BytesIO()
    fastavro.schemaless_writer(value, schema, {"k": 2, "note": "é"})
    line = f"stream a.csv {kafka.topic('t')} --on k --right-schema row.avsc --stop-at-end"
    kafka.send("t", [("", prefix + value.getvalue())])
    if prefix:
        assert b"--schema-ids" in tenon(line, 1).stderr
        line += " --schema-ids"
    assert tenon(f"{line} --select v,note").stdout.decode() == "v,note\ny,é\n"


def test_records_that_cannot_be_decoded(tenon, kafka):
    line = f"stream {kafka.topic('t', 2)} a.csv --on k --stop-at-end --select k,v"
    bad = [b"{oops}", b'{"k": 1.5}', b'{"k": "\xff"}', b'{"k": 1}{"k": 1}', b"[1]"]
    kafka.send("t", [("a", value) for value in [{"k": 1}, *bad, b'{\n"k": 2, "more": 1}']], 1)
    line += " --left-schema a.csv"
    assert b"/t, partition 1, offset 1: " in tenon(line, 1).stderr
    done = tenon(f"{line} --dead-letters dead.parquet")
    assert done.stdout == b"k,v\n1,\n2,\n"
    assert b"5 undecodable records" in done.stderr
    dead = pq.read_table("dead.parquet").to_pydict()
    assert (dead["offset"], dead["value"]) == ([1, 2, 3, 4, 5], bad)


def test_a_field_that_the_first_records_lacked_is_not_lost(tenon, kafka):
    line = f"stream {kafka.topic('t')} a.csv --on k --stop-at-end"
    assert b"--left-schema" in tenon(line, 2).stderr
    kafka.send("t", [("", {"k": 1, "o": {"a": 1}})] * 1000 + [("", {"k": 1, "o": {"b": 1}})])
    assert b"offset 1000: the topic's first records had no field 'b'" in tenon(line, 1).stderr


def test_a_changelog_is_upserts_and_tombstones(tenon, kafka):
    tenon.put("orders.csv", "id,k,t,gone\n7,1,1,\n8,1,3,\n7,2,5,\n8,,6,true\n")
    tenon.put("items.csv", "k,t,name\n1,2,nut\n1,4,bolt\n")
    line = "stream orders.csv items.csv --on k --time t --left-as table --right-as table"
    line += " --left-key id --delete-column gone --select _op,name"
    tenon(f"{line} --how left -o {kafka.topic('left')}")
    names = [(key, value and value["name"]) for key, value in kafka.receive("left")]
    assert names[:5] == [("7", None), ("7", "nut"), ("8", "nut"), ("7", "bolt"), ("8", "bolt")]
    assert kafka.receive("left")[5:] == [("7", {"name": None}), ("8", None)]
    tenon(f"{line} --how full -o {kafka.topic('full')}")
    standing = {key: value for key, value in dict(kafka.receive("full")).items() if value}
    assert standing == {'["7",null]': {"name": None}, '[null,"1"]': {"name": "bolt"}}


@pytest.mark.parametrize("has_transactions", [True, False])
def test_a_run_goes_on_from_its_checkpoint(tenon, kafka, has_transactions):
    if not has_transactions:
        kafka.control("set_apiversion", 24, -1, -1)  # AddPartitionsToTxn
        kafka.control("set_apiversion", 22, -1, -1)  # InitProducerId
    line = f"stream {kafka.topic('l')} {kafka.topic('r')} --on k --select k,n,n_right"
    line += f" --stop-at-end --checkpoint state -o {kafka.topic('out')}"
    for n in (1, 2):
        kafka.send("l", [("", {"k": 5, "n": n})])
        kafka.send("r", [("", {"k": 5, "n": n})])
        assert (b"no transactions" in tenon(line).stderr) != has_transactions
    rows = [(key, row["n"], row["n_right"]) for key, row in kafka.receive("out")]
    assert rows == [("5", 1, 1), ("5", 1, 2), ("5", 2, 1), ("5", 2, 2)]


def test_following_past_an_idle_partition_and_an_outage(tenon, kafka):
    topic = kafka.topic("t", 2)
    kafka.send("t", [("", {"k": 1, "n": 0})])
    with following(
        tenon, f"stream {topic} a.csv --on k --select n,v --start end --idle 50ms"
    ) as run:
        while not select.select([run.stdout], [], [], 1)[0]:
            kafka.send("t", [("", {"k": 1, "n": 1})])
        assert [next_line(run.stdout), next_line(run.stdout)] == ["n,v", "1,x"]
        kafka.control("broker_set_down", 1)
        assert "Trying again" in next_line(run.stderr)
        kafka.control("broker_set_up", 1)
        kafka.send("t", [("", {"k": 2, "n": 2})], 1)
        while (row := next_line(run.stdout)) == "1,x":
            pass
        assert row == "2,y"
        run.terminate()
        assert run.wait(30) == -signal.SIGTERM


def test_settings_pass_through_and_are_never_shown(tenon, kafka):
    line = f"stream {kafka.topic('t')} a.csv --on k --kafka-settings s.conf --patience 1s"
    for settings, status, words in [
        ("sasl.password hush", 2, b"line 1 of s.conf"),
        ("# a note\nsecurity.protocol=hush", 2, b"'security.protocol' has a value"),
        ("security.protocol=ssl\nssl.key.password=hush", 1, b"--patience"),
    ]:
        tenon.put("s.conf", settings)
        said = tenon(line, status).stderr
        assert words in said
        assert b"hush" not in said
    assert b"hush" not in tenon(f"stream kafka://me:hush@{kafka.brokers}/t a.csv --on k", 2).stderr


def test_a_message_has_the_time_of_its_row(tenon, kafka):
    orders = kafka.topic("orders")
    kafka.send("orders", [("", {"k": 1, "at": "2024-01-01T00:00:02.5Z", "n": 7})])
    tenon.put("t.csv", "k,at\n1,2024-01-01T00:00:01Z\n")
    sent, new_year = kafka.messages("orders")[0]["ts"], 1_704_067_200_000
    joined = f"FROM '{orders}' o JOIN 'a.csv' a ON o.k = a.k JOIN 'a.csv' b ON o.k = b.k"
    windows = f"SELECT STREAM count(*) FROM '{orders}' GROUP BY TUMBLE(1, m)"
    cases = [
        (f"stream {orders} a.csv --on k --right-as table --select v".split(), sent),
        (f"stream {orders} t.csv --on k --time at --window 5s".split(), new_year + 2500),
        (["sql", f"SELECT STREAM n {joined}"], sent),
        (["sql", windows, "--time", "at"], new_year + 59_999),
    ]
    for number, (call, time) in enumerate(cases):
        tenon([*call, "--stop-at-end", "-o", kafka.topic(f"out{number}")])
        assert [message["ts"] for message in kafka.messages(f"out{number}")] == [time]


def test_rows_wait_for_the_commit_of_the_transaction_before(tenon, kafka):
    tenon.put("many.csv", "k,n\n" + "".join(f"1,{n}\n" for n in range(3000)))
    line = f"stream many.csv a.csv --on k --right-as table -o {kafka.topic('out')}"
    tenon(f"{line} --checkpoint state --checkpoint-every 0 --batch-size 10")
    assert [row["n"] for _, row in kafka.receive("out")] == list(range(3000))


def tpcds_tables():
    rng = np.random.default_rng(1)
    date_dim = pa.table(
        {"d_date_sk": range(48), "d_year": np.arange(48) // 12, "d_moy": np.arange(48) % 12 + 1}
    )
    store_sales = pa.table(
        {
            "ss_sold_date_sk": rng.integers(0, 50, 3000),
            "ss_item_sk": rng.integers(0, 20, 3000),
            "ss_ext_sales_price": range(3000),
        }
    )
    item = pa.table(
        {
            "i_item_sk": range(20),
            "i_manufact_id": 127 + np.arange(20) % 3,
            "i_brand_id": range(20),
            "i_brand": [f"brand {i}" for i in range(20)],
        }
    )
    return date_dim, store_sales, item


def test_the_joins_of_tpcds_query_3_as_one_streaming_query(tenon, kafka):
    tables = dict(zip(["date_dim", "store_sales", "item"], tpcds_tables(), strict=True))
    options = " ".join(f"--table {name}={kafka.topic(name)}" for name in tables)
    peer = duckdb.connect()
    for name, rows in tables.items():
        kafka.send(name, [("", row) for row in rows.to_pylist()])
        peer.register(name, rows)
    query = """dt.d_year, item.i_brand_id brand_id, item.i_brand brand, ss_ext_sales_price
        from date_dim dt, store_sales, item
        where dt.d_date_sk = store_sales.ss_sold_date_sk and store_sales.ss_item_sk = item.i_item_sk
          and item.i_manufact_id = 128 and dt.d_moy = 11"""
    got = tenon.sql(f"select stream {query}", f"{options} --stop-at-end").to_pylist()
    assert got
    assert sorted(tuple(row.values()) for row in got) == sorted(
        peer.sql(f"select {query}").fetchall()
    )


def test_the_tpcds_example_over_avro_files_and_over_topics(tenon, kafka, examples):
    date_dim, store_sales, item = tpcds_tables()
    tables = {"date_dim": date_dim, "store_sales": store_sales, "item": item}
    topics = [kafka.topic(name) for name in tables]
    for name, rows in tables.items():
        fields = [{"name": column, "type": "long"} for column in rows.column_names]
        fields[-1]["type"] = "string" if name == "item" else "long"
        with open(f"{name}.avro", "wb") as file:
            schema = {"type": "record", "name": name, "fields": fields}
            fastavro.writer(file, schema, rows.to_pylist())
        kafka.send(name, [("", row) for row in rows.to_pylist()])
    wanted = duckdb.sql(
        """select columns(*)::text from (select d_year, i_brand_id, i_brand, ss_ext_sales_price
           from date_dim join store_sales on d_date_sk = ss_sold_date_sk
           join item on ss_item_sk = i_item_sk where d_moy = 11 and i_manufact_id = 128)"""
    ).fetchall()
    example = examples / "tpcds_q3"
    for inputs in ([f"{name}.avro" for name in tables], topics):
        lines = subprocess.check_output([example, *inputs], text=True, timeout=120).splitlines()
        assert wanted
        assert sorted(map(tuple, csv.reader(lines[1:]))) == sorted(wanted)
