import os
from collections.abc import Iterable
from typing import Literal, NamedTuple, Protocol, TypeAlias

from tenon import _native
from tenon._errors import WrongCallError
from tenon._options import Path, names_of


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: None = None) -> object: ...


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: None = None) -> tuple[object, object]: ...


class ArrowSchema(Protocol):
    def __arrow_c_schema__(self) -> object: ...


class File(NamedTuple):
    """An input from `open`. It serves any number of calls."""

    opened: _native.Input

    @property
    def columns(self) -> list[str]:
        return self.opened.names()


Table: TypeAlias = ArrowStream | ArrowArray | File | Path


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
) -> File:
    """A file, folder or glob. The options override what is guessed from text.

    `types` is a schema of some columns. With `edges`, a .txt file is a list of edges.
    """
    settings = {
        "delimiter": delimiter,
        "nulls": names_of(nulls),
        "decimal": decimal,
        "date_order": date_order,
        "temp_dir": temp_dir,
    }
    capsule = None if types is None else types.__arrow_c_schema__()
    return File(_native.Input.from_path(path, edges, settings, capsule))


def input_of(table: Table, edges: bool = False) -> _native.Input:
    if isinstance(table, File):
        return table.opened
    if isinstance(table, str | os.PathLike):
        return open(table, edges=edges).opened
    if hasattr(table, "__arrow_c_stream__"):
        # What has a length is a frame, whose batches cost nothing to hold.
        return _native.Input.from_stream(table.__arrow_c_stream__(), hasattr(table, "__len__"))
    if hasattr(table, "__arrow_c_array__"):
        return _native.Input.from_batch(*table.__arrow_c_array__())
    raise WrongCallError(
        f"an input is a path or has __arrow_c_stream__, and {type(table).__name__} is neither"
    )
