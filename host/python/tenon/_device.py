"""Tables that are on a GPU: ours, and those of other libraries."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from tenon import _native
from tenon._errors import WrongCallError

# DLPack's numbers for them.
_CUDA = 2
_CUDA_MANAGED = 13
_LEGACY_STREAM = 1


def _refuse_options(options: Mapping[str, object]) -> None:
    """Arrow's protocol asks for this, so that it can gain options."""
    if unknown := [name for name, value in options.items() if value is not None]:
        raise NotImplementedError(f"these options are not supported: {unknown}")


class DeviceColumn:
    """A column of a `DeviceTable`, for `cupy.asarray`, `torch.from_dlpack` and their like.

    It shares the table's memory, so it must not be written to. Its values are ready on any stream.
    """

    def __init__(self, lent: _native.LentColumn) -> None:
        self._lent = lent

    def __len__(self) -> int:
        return len(self._lent)

    def __repr__(self) -> str:
        return f"<tenon.DeviceColumn of {len(self)} rows on gpu:{self._lent.gpu}>"

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CUDA, self._lent.gpu

    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> object:
        del stream  # nothing is queued that it would have to wait for
        return self._lent.as_tensor().__dlpack__(**options)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        spelling = self._lent.spelling()
        return {
            "version": 3,
            "shape": (len(self),),
            "strides": None,
            "typestr": ("|" if spelling[1:] == "1" else "<") + spelling,
            "data": (self._lent.address(), False),  # PyTorch refuses one that is read-only
            "stream": None,
        }


class DeviceTable:
    """Rows that stay on a GPU, from `Rows.to_device`. It is an input to any call.

    `tenon.scan(table).to_arrow()` brings it to the host. `dict(table)` gives its columns.
    """

    def __init__(self, held: _native.DeviceTable) -> None:
        self._held = held

    def __len__(self) -> int:
        return len(self._held)

    def __repr__(self) -> str:
        return f"<tenon.DeviceTable of {self.columns}, {len(self)} rows on gpu:{self.gpu}>"

    @property
    def columns(self) -> list[str]:
        return self._held.names()

    @property
    def gpu(self) -> int:
        return self._held.gpu()

    def keys(self) -> list[str]:
        return self.columns

    def __getitem__(self, name: str) -> DeviceColumn:
        """It must have numbers, booleans or times, and no null."""
        return DeviceColumn(self._held.column(name))

    def __arrow_c_schema__(self) -> object:
        return self._held.schema()

    def __arrow_c_device_array__(
        self, requested_schema: object = None, **options: object
    ) -> tuple[object, object]:
        _refuse_options(options)
        return self._held.export_array()

    def __arrow_c_device_stream__(
        self, requested_schema: object = None, **options: object
    ) -> object:
        _refuse_options(options)
        return self._held.export_stream()


class _Column(NamedTuple):
    name: str
    typestr: str
    address: int
    rows: int
    stream: int | None
    """Where its values may still be being written."""
    owner: object


def _interface_of(name: str, values: Any) -> tuple[Mapping[str, Any], object]:
    """A description as the CUDA array interface gives it, and what keeps the memory valid."""
    if isinstance(values, DeviceColumn) or not hasattr(values, "__dlpack__"):
        if hasattr(values, "__cuda_array_interface__"):
            return values.__cuda_array_interface__, values
    elif values.__dlpack_device__()[0] in (_CUDA, _CUDA_MANAGED):
        try:
            capsule = values.__dlpack__(stream=_LEGACY_STREAM, max_version=(1, 0))
        except TypeError:  # it predates DLPack 1.0
            capsule = values.__dlpack__(stream=_LEGACY_STREAM)
        held = _native.HeldTensor(capsule)
        return held.describe() | {"stream": _LEGACY_STREAM}, held
    raise WrongCallError(
        f"column {name!r} ({type(values).__name__}) is not in a GPU's memory. A dict holds columns"
        " on a GPU, with __dlpack__ or __cuda_array_interface__. For the host's, use pyarrow.table"
    )


def _column_of(name: str, values: object) -> _Column:
    if not isinstance(name, str):
        raise WrongCallError(f"a column's name is text, not {name!r}")
    interface, owner = _interface_of(name, values)
    shape, typestr = tuple(interface["shape"]), interface["typestr"]
    if len(shape) != 1:
        raise WrongCallError(f"column {name!r} has the shape {shape}, and must have one dimension")
    if interface.get("mask") is not None:
        raise WrongCallError(f"column {name!r} has a mask. Hand nulls over as Arrow")
    size = typestr[2:].partition("[")[0]
    strides = interface.get("strides")
    if strides and shape[0] > 1 and size.isdigit() and strides[0] != int(size):
        raise WrongCallError(
            f"column {name!r} is not contiguous: its values are {strides[0]} bytes apart."
            " Pass a contiguous copy"
        )
    return _Column(name, typestr, interface["data"][0], shape[0], interface.get("stream"), owner)


def _columns_input(given: Mapping[str, object]) -> _native.Input:
    columns = [_column_of(name, values) for name, values in given.items()]
    if not columns:
        raise WrongCallError("a dict of columns needs at least one")
    for column in columns:
        if column.rows != columns[0].rows:
            raise WrongCallError(
                f"column {column.name!r} has {column.rows} rows,"
                f" and {columns[0].name!r} has {columns[0].rows}"
            )
    return _native.import_columns(columns)


def device_input(table: Any) -> _native.Input | None:
    """None if it offers no device protocol. Arrow's may hold host memory too."""
    if isinstance(table, DeviceTable):
        return table._held.as_input()
    if hasattr(table, "__arrow_c_device_array__"):
        return _native.import_device_batch(*table.__arrow_c_device_array__())
    if hasattr(table, "__arrow_c_device_stream__"):
        return _native.import_device_stream(table.__arrow_c_device_stream__())
    if isinstance(table, Mapping) and not hasattr(table, "__arrow_c_stream__"):
        return _columns_input(table)
    return None
