import os
import sys
import weakref
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from tenon import _native
from tenon._device import device_input
from tenon._errors import WrongCallError
from tenon._options import Path, names_of


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


class ArrowDeviceArray(Protocol):
    def __arrow_c_device_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


class ArrowDeviceStream(Protocol):
    def __arrow_c_device_stream__(self, requested_schema: Any = None) -> object: ...


class ArrowSchema(Protocol):
    def __arrow_c_schema__(self) -> object: ...


class Lazy(Protocol):
    """A Polars LazyFrame."""

    def collect_schema(self) -> object: ...


class File(NamedTuple):
    """An input from `open`. It serves any number of calls."""

    opened: _native.Input

    @property
    def columns(self) -> list[str]:
        return self.opened.names()


Table: TypeAlias = (
    ArrowStream
    | ArrowArray
    | ArrowDeviceStream
    | ArrowDeviceArray
    | Lazy
    | Mapping[str, Any]
    | File
    | Path
)


# By the reader's id. One that is given twice must be one input, which knows that it has been read.
_readers: dict[int, _native.Input] = {}


def require_schema(name: str, given: object) -> None:
    if given is not None and not hasattr(given, "__arrow_c_schema__"):
        raise WrongCallError(f"{name} takes an Arrow schema, not {type(given).__name__}")


def open(
    path: Path,
    *,
    delimiter: str | None = None,
    nulls: str | Iterable[str] = (),
    types: ArrowSchema | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    temp_dir: Path | None = None,
    edges: bool = False,
    quote: str | None = None,
    escape: str | None = None,
    header: bool | None = None,
    columns: str | Iterable[str] = (),
    skip: int | None = None,
    encoding: str | None = None,
    all_text: bool = False,
    bad_rows: Path | None = None,
    threads: int | None = None,
) -> File:
    """A file, folder, glob, or Delta or Iceberg table. Most options override a guess.

    `types` is a schema of some columns. With `edges`, a .txt file is a list of edges. `quote` may
    be "none". Rows with another number of fields are written to `bad_rows`.
    """
    settings = {
        "delimiter": delimiter,
        "nulls": names_of(nulls),
        "decimal": decimal,
        "date_order": date_order,
        "temp_dir": temp_dir,
        "quote": quote,
        "escape": escape,
        "header": header,
        "columns": names_of(columns),
        "skip": skip,
        "encoding": encoding,
        "all_text": all_text,
        "bad_rows": bad_rows,
        "threads": threads,
    }
    require_schema("types", types)
    capsule = None if types is None else types.__arrow_c_schema__()
    return File(_native.Input.from_path(path, edges, settings, capsule))


def input_of(table: Table, edges: bool = False, header: bool | None = None) -> _native.Input:
    if isinstance(table, File):
        return table.opened
    if isinstance(table, str | os.PathLike):
        return open(table, edges=edges, header=header).opened
    if (pandas := sys.modules.get("pandas")) and isinstance(table, pandas.DataFrame):
        return _native.Input.from_stream(_without_index(table).__arrow_c_stream__(), True)
    if (polars := sys.modules.get("polars")) and isinstance(table, polars.LazyFrame):
        return input_of(table.collect())
    if (opened := device_input(table)) is not None:
        return opened
    if hasattr(table, "__arrow_c_stream__"):
        # What has a length is a frame, whose batches cost nothing to hold.
        if hasattr(table, "__len__"):
            return _native.Input.from_stream(table.__arrow_c_stream__(), True)
        return _reader(table)
    if hasattr(table, "__arrow_c_array__"):
        return _native.Input.from_batch(*table.__arrow_c_array__())
    hint = ". Call its collect()" if hasattr(table, "collect") else ""
    raise WrongCallError(
        f"an input is a path or has __arrow_c_stream__, and {type(table).__name__} is neither{hint}"
    )


def inputs_of(
    tables: Iterable[Table], edges: bool = False, header: bool | None = None
) -> list[_native.Input]:
    """One that is listed twice is opened once."""
    listed = list(tables)
    distinct = {id(table): table for table in listed}
    opened = {key: input_of(table, edges, header) for key, table in distinct.items()}
    return [opened[id(table)] for table in listed]


def _without_index(frame: Any) -> Any:
    """Its named levels become columns. Left alone, pandas exports an index unless it is a range."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(level=named) if named else frame).reset_index(drop=True)


def _reader(reader: Any) -> _native.Input:
    if id(reader) in _readers:
        return _readers[id(reader)]
    opened = _native.Input.from_stream(reader.__arrow_c_stream__(), False)
    with suppress(TypeError):  # not everything has weak references
        weakref.finalize(reader, _readers.pop, id(reader))
        _readers[id(reader)] = opened
    return opened
