"""Tables on a GPU, and the protocols by which they come and go."""

import gc
import json
import os
import subprocess
import sys
import weakref

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from device_memory import DlpackTensor, Tensor, by_dlpack, by_interface

import tenon

KINDS = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
ROWS = pa.table({"k": [1, 2, 2, None], "s": ["a", None, "ccc", "d"]})


def on_host(table):
    return tenon.scan(table).to_arrow()


class Only:
    """A table with one of its protocols."""

    def __init__(self, table, protocol):
        setattr(self, protocol, getattr(table, protocol))


@pytest.mark.parametrize("protocol", ["__arrow_c_device_array__", "__arrow_c_device_stream__"])
def test_arrows_protocols_carry_a_table_both_ways(protocol):
    table = tenon.scan(ROWS).to_device()
    assert (len(table), table.columns, table.gpu) == (4, ["k", "s"], 0)
    joined = tenon.join(Only(table, protocol), table, "k", keep_order=True)
    assert on_host(joined.to_device()) == tenon.join(ROWS, ROWS, "k", keep_order=True).to_arrow()
    assert joined.stats().device.startswith("gpu")
    with pytest.raises(NotImplementedError, match="speed"):
        getattr(table, protocol)(speed=11)


def test_the_device_protocol_may_hold_host_memory():
    rows = tenon.scan(Only(ROWS.to_batches()[0], "__arrow_c_device_array__"))
    assert rows.to_arrow() == ROWS
    assert rows.stats().device == "cpu"


def test_views_become_text_that_the_device_holds():
    table = tenon.scan(pl.DataFrame(ROWS)).to_device()
    assert on_host(table) == ROWS.cast(pa.schema({"k": pa.int64(), "s": pa.large_string()}))


def test_rows_that_were_collected_go_to_the_gpu_of_their_call():
    last = len(tenon.devices().gpus) - 1
    rows = tenon.scan(ROWS.to_reader(), device=f"gpu:{last}")
    assert len(rows) == 4
    table = rows.to_device()
    assert table.gpu == last
    assert tenon.join(table, ROWS, "k").to_device().gpu == last


@pytest.mark.parametrize("tensor", [Tensor, DlpackTensor])
def test_tensors_come_in_once_they_are_written_and_go_out_again(tensor):
    arrays = {kind: (np.arange(70) % 3).astype(kind) for kind in KINDS}
    given = {kind: tensor(values) for kind, values in arrays.items()}
    table = tenon.scan(given).to_device()
    assert on_host(table) == pa.table(arrays)
    assert on_host(dict(table)) == pa.table(arrays)
    for kind, values in arrays.items():
        for read in (by_dlpack, by_interface):
            np.testing.assert_array_equal(read(table[kind]), values, strict=True)
    del table  # before the stand-ins, which hold their own deleters


def test_times_cross_by_the_array_interface():
    times = np.array([1, 2], "M8[ms]")
    table = tenon.scan({"t": Tensor(times)}).to_device()
    assert on_host(table).schema == pa.schema({"t": pa.timestamp("ms")})
    np.testing.assert_array_equal(by_interface(table["t"]), times)


def test_a_tensor_is_shared_and_kept_for_as_long_as_it_is_used():
    tensor = Tensor(np.arange(5))
    address, alive = tensor.address, weakref.ref(tensor)
    column = tenon.scan({"k": tensor}).to_device()["k"]
    del tensor
    gc.collect()
    assert column.__cuda_array_interface__["data"][0] == address
    assert by_interface(column).tolist() == [0, 1, 2, 3, 4]
    del column
    gc.collect()
    assert alive() is None


def test_a_dlpack_tensor_is_deleted_once():
    tensor = DlpackTensor(np.arange(5), first=2)
    table = tenon.scan({"k": tensor}).to_device()
    assert on_host(table)["k"].to_pylist() == [2, 3, 4]
    assert tensor.deletions == []
    del table
    gc.collect()
    assert len(tensor.deletions) == 1


def test_empty_tensors_make_an_empty_table():
    table = tenon.join(*[{"k": Tensor(np.arange(0))}] * 2, "k").to_device()
    assert len(table) == len(table["k"]) == 0
    assert on_host(Only(table, "__arrow_c_device_array__")).schema == pa.schema({"k": pa.int64()})


def test_columns_that_cannot_be_taken_are_named():
    four = np.arange(4)
    refused = {
        "'k' is not contiguous": Tensor(four, shape=(2,), strides=(16,)),
        "16 bytes apart": DlpackTensor(four, step=2),
        r"shape \(2, 2\)": Tensor(four.reshape(2, 2)),
        "has a mask": Tensor(four, mask=Tensor(four > 0)),
        "'k' has the type '<c16'": Tensor(four.astype(complex)),
        "'k' has the type '>i8'": Tensor(four.astype(">i8")),
        "DLPack's kind 5": DlpackTensor(four.astype(complex)),
        "'k' is in host memory": Tensor(four, data=(four.ctypes.data, False)),
        r"'k' \(ndarray\) is not in a GPU's memory": four,
        r"'k' \(list\) is not in a GPU's memory": [1, 2],
    }
    for words, column in refused.items():
        with pytest.raises(tenon.WrongCallError, match=words):
            tenon.scan({"k": column})
    with pytest.raises(tenon.WrongCallError, match="'b' has 2 rows, and 'a' has 4"):
        tenon.scan({"a": Tensor(four), "b": Tensor(four[:2])})
    if len(tenon.devices().gpus) > 1:
        with pytest.raises(tenon.WrongCallError, match="'b' is on gpu:1"):
            tenon.scan({"a": Tensor(four), "b": Tensor(four, gpu=1)})


def test_columns_that_no_tensor_holds_are_named():
    table = tenon.scan(ROWS).to_device()
    for name, words in [("k", "has nulls"), ("s", "has the type string"), ("x", "no column 'x'")]:
        with pytest.raises(tenon.WrongCallError, match=words):
            table[name]


FOUR_OPERATORS = """
import sys, numpy as np, pyarrow as pa, tenon
rows = int(sys.argv[1])
def side(seed):
    random = np.random.default_rng(seed)
    k = random.integers(0, rows // 2, rows)
    table = pa.table({"k": k, "s": (k % 999).astype(str), "t": random.integers(0, 1000, rows)})
    return tenon.scan(table).to_device()
a, b = side(1), side(2)
for result in (tenon.join(a, b, ["s", "k"]), tenon.asof(a, b, time="t", on="k"),
               tenon.band(a, b, time="t", on="k", window=300), tenon.cross_group(a, "k")):
    assert len(result.to_device()) > rows / 2
"""


@pytest.mark.skipif("gpusim" not in os.environ.get("TENON_GPU_LAUNCHER", ""), reason="it counts")
def test_only_totals_come_back_to_the_host(tmp_path):
    profile = tmp_path / "profile.json"
    subprocess.run(
        [sys.executable, "-c", FOUR_OPERATORS, "20000"],
        env=os.environ | {"GPUSIM_PROFILE": str(profile), "PYTHONPATH": os.pathsep.join(sys.path)},
        check=True,
    )
    assert 0 < json.loads(profile.read_text())["to_host_bytes"] < 1000
