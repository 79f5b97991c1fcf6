"""Streams that are iterated and pushed, against the batch operators."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from kafka import Cluster

import tenon

RANDOM = np.random.default_rng(5)
L, R = (
    pl.DataFrame({"k": RANDOM.integers(0, 9, 400), "t": np.sort(RANDOM.integers(0, 900, 400))})
    .with_row_index(name)
    .with_columns(pl.col("k").cast(pl.String))
    for name in "lr"
)
ONE = pa.table({"k": [1], "t": [10]})


def in_order(*parts):
    return pl.concat(map(pl.DataFrame, parts)).sort("l", "r").rows()


@pytest.mark.parametrize("how", ["inner", "left", "right", "full"])
def test_iterated_and_pushed_streams_give_the_band_join(how, tmp_path):
    options = {"time": "t", "before": 3, "after": 8, "how": how}
    wanted = in_order(tenon.band(L, R, on="k", **options))
    assert in_order(*tenon.stream(L, R, "k", **options).batches()) == wanted

    parts = []
    for start in range(0, 900, 100):
        join = tenon.StreamJoin(L.schema, R.schema, "k", grace=100, **options)
        if start > 0:
            assert join.restore(tmp_path / "state") == f"up to {start}"
        now = pl.col("t").is_between(start, start + 99)
        parts += [join.push_left(L.filter(now)), join.push_right(R.filter(now))]
        join.save(tmp_path / "state", f"up to {start + 100}")
    assert in_order(*parts, join.finish()) == wanted


def test_a_versioned_table_gives_the_asof_join():
    rows = tenon.stream(L, R, "k", right_as="versioned", time="t", how="left")
    assert in_order(rows) == in_order(tenon.asof(L, R, on="k", time="t"))


def test_rows_come_before_an_endless_reader_ends():
    def records():
        while True:
            yield from ONE.to_batches()

    endless = pa.RecordBatchReader.from_batches(ONE.schema, records())
    rows = tenon.stream(endless, pa.table({"k": [1], "v": ["x"]}), "k", right_as="table")
    assert pa.table(next(rows.batches())).to_pylist()[0] == {"k": 1, "t": 10, "v": "x"}


def test_a_late_record_is_handed_over_or_is_an_error_that_keeps_the_earlier_rows():
    def pushed(**options):
        join = tenon.StreamJoin(ONE.schema, ONE.schema, "k", time="t", window=1, **options)
        join.push_right(ONE)
        return join.push_left(pa.table({"k": [1, 1], "t": [10, 2]}))

    late = []
    assert pushed(late=late.append).count() == pushed(drop_late=True).count() == 1
    assert [rows.to_polars().rows() for rows in late] == [[(1, 2, None)]]
    with pytest.raises(tenon.DataError, match="late") as failure:
        pushed()
    assert failure.value.rows.count() == 1


def test_wrong_calls():
    join = tenon.StreamJoin(ONE.schema, ONE.schema, "k", right_as="table")
    for call, words in [
        (lambda: join.push_left(pa.table({"k": ["1"], "t": [1]})), "<k: int64.*but.*<k: string"),
        (lambda: tenon.StreamJoin(ONE, ONE.schema, "k"), "Arrow schema"),
        (lambda: tenon.stream(ONE, ONE, "k", right_as="tabel"), "stream.table.versioned"),
        (lambda: tenon.stream(ONE, ONE, "k", time="t", windw=1), "no option 'windw'"),
    ]:
        with pytest.raises(tenon.WrongCallError, match=words):
            call()
    assert join.push_right(ONE).count() == join.push_left(ONE.slice(1)).count() == 0
    assert join.push_left(ONE).count() == 1


def test_a_topic_is_followed():
    cluster = Cluster()
    address = cluster.topic("clicks")
    cluster.send("clicks", [(0, {"k": 1, "n": 0})])
    topic = tenon.Topic(address, columns=pa.schema({"k": pa.int64(), "n": pa.int8()}))
    for given, n in [(topic._replace(stop_at_end=True), None), (address, 1)]:
        batches = tenon.stream(given, ONE, "k", right_as="table", select="n").batches()
        assert pa.table(next(batches))["n"].to_pylist() == [0]
        if n is not None:
            cluster.send("clicks", [(0, {"k": 1, "n": n})])
            assert pa.table(next(batches))["n"].to_pylist() == [n]
        else:
            assert list(batches) == []
        batches.close()
    cluster.close()
    assert "secret" not in repr(tenon.Topic(address, {"sasl.password": "secret"}))
