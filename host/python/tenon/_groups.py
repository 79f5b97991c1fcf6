"""The two groups of each key of a join, many keys at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from tenon import _native
from tenon._rows import Rows, rows_of

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray


class Groups(NamedTuple):
    """Key `i` has the left rows from `left_offsets[i]` up to `left_offsets[i + 1]`, and so on."""

    keys: pa.Table
    """One row for each key, under the left input's names."""
    left: pa.Table
    left_offsets: NDArray[np.int64]
    right: pa.Table
    right_offsets: NDArray[np.int64]


class Paired(NamedTuple):
    """Each row has its key's two sizes, a left row and a right row. The shorter side is padded."""

    sizes: pa.Table
    sides: list[pa.Table]
    keys: list[list[pa.ChunkedArray]]


def paired_groups(inputs: list[_native.Input], settings: dict[str, Any]) -> Iterator[Paired]:
    """Whole keys only."""
    import pyarrow as pa

    names = [one.names() for one in inputs]
    starts = [2, 2 + len(names[0])]
    waiting: list[pa.Table] = []
    for batch in Rows(lambda: _native.Run("groups", inputs, settings)).batches():
        waiting.append(pa.table(batch))
        if sum(map(len, waiting)) < max(waiting[0][side][0].as_py() for side in (0, 1)):
            continue
        rows = pa.concat_tables(waiting)
        end = len(rows) - _rows_of_cut_key(rows)
        waiting = [rows.slice(end)] if end < len(rows) else []
        sides = [
            rows.slice(0, end).select(range(start, start + len(own))).rename_columns(own)
            for start, own in zip(starts, names, strict=True)
        ]
        keys = [
            [sides[side][inputs[side].column(pair[side])] for pair in settings["on"]]
            for side in (0, 1)
        ]
        yield Paired(rows.slice(0, end).select([0, 1]), sides, keys)


def _rows_of_cut_key(rows: pa.Table) -> int:
    """Keys of one length follow each other in whole multiples of it."""
    import pyarrow.compute as pc

    lengths = pc.max_element_wise(rows[0], rows[1]).combine_chunks()
    others = pc.indices_nonzero(pc.not_equal(lengths, lengths[-1]))
    return int((len(rows) - (others[-1].as_py() + 1 if others else 0)) % lengths[-1].as_py())


def as_groups(paired: Paired, settings: dict[str, Any]) -> Groups:
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    sizes = [column.to_numpy().astype(np.int64) for column in paired.sizes.columns]
    lengths = np.maximum(*sizes)
    rows = np.arange(len(lengths))
    run_starts = np.maximum.accumulate(np.where(np.diff(lengths, prepend=0) != 0, rows, 0))
    places = (rows - run_starts) % lengths
    firsts = places == 0

    has_left = sizes[0][firsts] > 0
    keys = [
        pc.if_else(has_left, _plain(left).filter(firsts), _plain(right).filter(firsts))
        for left, right in zip(*paired.keys, strict=True)
    ]
    if not settings.get("nulls_equal"):  # the rows of a null key need have no more in common
        is_whole = np.logical_and.reduce([np.asarray(key.is_valid()) for key in keys])
        keys = [pc.if_else(is_whole, key, None) for key in keys]
    left, right = (
        (_filtered(side, places < size), np.concatenate([[0], np.cumsum(size[firsts])]))
        for side, size in zip(paired.sides, sizes, strict=True)
    )
    return Groups(pa.table(keys, [pair[0] for pair in settings["on"]]), *left, *right)


def _filtered(rows: pa.Table, kept: NDArray[np.bool_]) -> pa.Table:
    """By a semi join, since pyarrow cannot filter views, which Polars' text is."""
    import pyarrow as pa

    marked = pa.table([kept, *rows.columns], list(map(str, range(rows.num_columns + 1))))
    settings = {"on": [("0", "0")], "how": "semi", "keep_order": True, "device": "cpu"}
    passed = rows_of("join", [marked, pa.table({"0": [True]})], settings).to_arrow()
    return passed.remove_column(0).rename_columns(rows.column_names)


def _plain(column: pa.ChunkedArray) -> pa.Array:
    """In a type that `filter` and `if_else` take."""
    import pyarrow as pa

    values = column.combine_chunks()
    if pa.types.is_dictionary(values.type):
        return _plain(pa.chunked_array([values.dictionary])).take(values.indices)
    large = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return values.cast(large.get(values.type, values.type))
