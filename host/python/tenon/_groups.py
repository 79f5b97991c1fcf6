"""The two groups of each key of a join, many keys at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from tenon import _native
from tenon._rows import Rows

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


class Cut(NamedTuple):
    """Whole keys. Where a side lacks one, its size is 0 and its key is null."""

    sides: list[pa.Table]
    sizes: list[pa.ChunkedArray]
    keys: list[list[pa.ChunkedArray]]


def cut_groups(inputs: list[_native.Input], settings: dict[str, Any]) -> Iterator[Cut]:
    import pyarrow as pa

    names = [one.names() for one in inputs]
    starts = [2, 2 + len(names[0])]
    cutter = _native.GroupCutter(len(names[0]))
    for batch in Rows(lambda: _native.Run("groups", inputs, settings)).batches():
        if (parts := cutter.add(batch)) is None:
            continue
        *sides, firsts = map(pa.table, parts)
        keys = [
            [firsts[starts[side] + inputs[side].column(pair[side])] for pair in settings["on"]]
            for side in (0, 1)
        ]
        named = [side.rename_columns(own) for side, own in zip(sides, names, strict=True)]
        yield Cut(named, firsts.columns[:2], keys)


def as_groups(cut: Cut, settings: dict[str, Any]) -> Groups:
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    sizes = [column.to_numpy() for column in cut.sizes]
    keys = [
        pc.if_else(sizes[0] > 0, _plain(left), _plain(right))
        for left, right in zip(*cut.keys, strict=True)
    ]
    if not settings.get("nulls_equal"):  # the rows of a null key need have no more in common
        is_whole = np.logical_and.reduce([np.asarray(key.is_valid()) for key in keys])
        keys = [pc.if_else(is_whole, key, None) for key in keys]
    left, right = (
        (side, np.concatenate([[0], np.cumsum(size)]))
        for side, size in zip(cut.sides, sizes, strict=True)
    )
    return Groups(pa.table(keys, [pair[0] for pair in settings["on"]]), *left, *right)


def _plain(column: pa.ChunkedArray) -> pa.Array:
    """In a type that `if_else` takes."""
    import pyarrow as pa

    values = column.combine_chunks()
    if pa.types.is_dictionary(values.type):
        return _plain(pa.chunked_array([values.dictionary])).take(values.indices)
    large = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return values.cast(large.get(values.type, values.type))
