"""Inputs and outputs of many files, here and in an object store."""

import json
import resource

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
from moto.server import ThreadedMotoServer

SALES = [
    {"k": 1, "v": "x", "day": 1, "shop": "a/b"},
    {"k": 2**40, "v": None, "day": 2, "shop": None},
]


def save_sales(system, root):
    parts = {
        "day=1/shop=a%2Fb": pa.table({"k": pa.array([1], pa.int8()), "v": ["x"]}),
        "day=2/shop=__HIVE_DEFAULT_PARTITION__": pa.table({"k": [2**40]}),
    }
    for folder, rows in parts.items():
        system.create_dir(f"{root}/{folder}")
        pq.write_table(rows, f"{root}/{folder}/part.parquet", filesystem=system)
    system.open_output_stream(f"{root}/_SUCCESS").close()


def test_partitions_become_columns_and_schemas_merge(tenon):
    save_sales(pa.fs.LocalFileSystem(), tenon.folder / "sales")
    tenon.put("sales/.hidden", "junk")
    assert tenon.read("sales").to_pylist() == SALES
    assert tenon.read("sales/**/*.parquet").to_pylist() == SALES
    assert tenon.read("sales/day=[2-9]").num_rows == 1
    assert b"no file matches" in tenon("schema sales/*.csv", 1).stderr


def test_s3(tenon, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        endpoint = f"127.0.0.1:{server.get_host_and_port()[1]}"
        settings = f"?region=us-east-1&scheme=http&endpoint_override={endpoint}"
        system, root = pa.fs.FileSystem.from_uri(
            f"s3://me:hush@bucket/sales{settings}&allow_bucket_creation=true"
        )
        save_sales(system, root)
        assert tenon.read(f"s3://me:hush@bucket/sales{settings}").to_pylist() == SALES
        missing = tenon(f"schema s3://me:hush@bucket/absent{settings}", 1).stderr
        assert b"s3://bucket/absent" in missing
        assert b"hush" not in missing
        assert len(missing.splitlines()) == 1
    finally:
        server.stop()


def test_text_files_that_disagree_keep_their_digits(tenon):
    tenon.put("in/1.csv", "k,v\n1,1\n")
    tenon.put("in/2.csv", "v,k\n2.5,007\n")
    assert tenon.read("in").to_pydict() == {"k": ["1", "007"], "v": [1, 2.5]}


def test_files_that_cannot_agree_are_named(tenon):
    tenon.put("in/1.csv", "k\nx\n")
    pq.write_table(pa.table({"k": [1]}), "in/2.parquet")
    assert b"in/2.parquet" in tenon("schema in", 1).stderr


def test_more_files_than_descriptors(tenon):
    for number in range(200):
        tenon.put(f"in/{number}.csv", "k\n2\n")

    def few():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    assert tenon("join in a.csv --on k --count", preexec_fn=few).stdout == b"200\n"


@pytest.fixture
def many(tenon):
    tenon.put("many.csv", "k\n" + "".join(f"{k}\n" for k in range(1000)))
    return "join many.csv a.csv --on k --how left --keep-order"


def test_a_folder_of_parts_replaces_an_earlier_one(tenon, many):
    tenon(f"{many} -o out/ --part-rows 100")
    tenon(f"{many} -o out/ --part-rows 400 --row-group-size 100")
    parts = sorted((tenon.folder / "out").iterdir())
    assert [pq.ParquetFile(part).num_row_groups for part in parts] == [4, 4, 2]
    assert tenon.read("out")["k"].to_pylist() == list(range(1000))

    before = sorted(tenon.folder.rglob("*"))
    tenon(f"{many} -o out/ --part-rows 100 --max-rows 999", 1)
    assert sorted(tenon.folder.rglob("*")) == before


def test_a_folder_with_other_files_is_left_alone(tenon, many):
    tenon.put("out/notes.txt", "mine")
    assert b"notes.txt" in tenon(f"{many} -o out/", 1).stderr
    assert (tenon.folder / "out/notes.txt").read_text() == "mine"


def test_csv_for_a_spreadsheet_runs_no_formula(tenon):
    tenon.put("t.csv", "k,=v,n\n1,=1+2,-3\n2,@x,4\n")
    saved = tenon("join t.csv a.csv --on k --how semi --keep-order --spreadsheet").stdout
    assert saved.decode() == "\ufeffk,'=v,n\n1,'=1+2,-3\n2,'@x,4\n"


def test_stats_count_unmatched_rows(tenon, many):
    stats = json.loads(tenon(f"{many} --stats=json").stderr)
    assert (stats["rows"], stats["unmatched"]) == (1000, {"left": 998, "right": 0})
    assert b"unmatched: 1 left, 1 right" in tenon("join a.csv b.csv --on k=id --stats").stderr


def test_an_unknown_column_suggests_the_nearest(tenon):
    tenon.put("t.csv", "customer_id\n1\n")
    assert b"Did you mean 'customer_id'" in tenon("join t.csv t.csv --on custmer_id", 2).stderr
