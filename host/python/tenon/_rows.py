from __future__ import annotations

import html
import importlib.util
import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from tenon import _native
from tenon._device import DeviceTable
from tenon._errors import WrongCallError, decoded
from tenon._inputs import Table, inputs_of
from tenon._options import Names, Path, names_of

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

Batch = _native.Table
"""Some rows, for `pyarrow.table`, `polars.DataFrame` and their like."""


class Stats(NamedTuple):
    device: str
    threads: int
    rows: int
    spilled_bytes: int
    steps: dict[str, tuple[int, float]]
    """Each one's rows, and its seconds summed over the threads."""


class OperatorStats(NamedTuple):
    name: str
    depth: int
    """Its inputs follow it, one deeper."""
    rows: int
    device: str
    spilled_bytes: int
    steps: dict[str, tuple[int, float]]


class Diagnosis(NamedTuple):
    text: str
    data: dict[str, Any]
    """The same, as the command's --diagnose=json has it."""

    def __repr__(self) -> str:
        return self.text


class Rows:
    """An operator's result. The call is checked; the work is done when rows are asked for.

    Handing it to Arrow, Polars, pandas or DuckDB collects the rows, once. `count`, `batches` and
    `write` hold few at a time, and each runs the operator anew. As the input of another call it
    joins that call's plan, and is not collected.
    """

    def __init__(
        self,
        start: Callable[[], _native.Run],
        is_repeatable: bool = False,
        diagnose: Callable[[], _native.Run] | None = None,
    ) -> None:
        self._start = start
        self._diagnose = diagnose
        self._is_repeatable = is_repeatable
        self._locks: dict[int, threading.RLock] = {}
        self._latest = start()
        self._is_unread = True
        self._table: _native.Table | None = None

    @property
    def _lock(self) -> threading.RLock:
        """A forked child has its own, as the parent's may have been held."""
        return self._locks.setdefault(os.getpid(), threading.RLock())

    def _unread(self) -> _native.Run:
        with self._lock:
            if not self._is_unread:
                self._latest = self._start()
            self._is_unread = False
            return self._latest

    def _reading(self) -> _native.Run:
        if self._table is None:
            return self._unread()
        return _native.Run("scan", [self._table.as_input()], {})

    def _collected(self) -> _native.Table:
        with self._lock:
            if self._table is None:
                self._table = self._unread().collect()
            return self._table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._collected().__arrow_c_stream__()

    def __arrow_c_schema__(self) -> object:
        return self._latest.schema()

    def __len__(self) -> int:
        return len(self._collected())

    def __repr__(self) -> str:
        return f"<tenon.Rows of {self.columns}>"

    def _repr_html_(self) -> str | None:
        """For a notebook: the first rows. Only a result that can be made just once is collected."""
        if importlib.util.find_spec("pyarrow") is None:
            return None
        shown = 10
        query = {"script": "SELECT * FROM shown", "names": ["shown"], "limit": shown + 1}
        head = rows_of("sql", [self], query).to_arrow()

        def line(tag: str, values: Iterable[object]) -> str:
            return (
                "<tr>" + "".join(f"<{tag}>{html.escape(str(v))}</{tag}>" for v in values) + "</tr>"
            )

        lines = [line("th", head.column_names), line("th", head.schema.types)]
        for row in range(min(len(head), shown)):
            cells = (column[row] for column in head.columns)
            lines.append(line("td", (cell if cell.is_valid else "null" for cell in cells)))
        more = f"<p>The first {shown} rows</p>" if len(head) > shown else ""
        return f"<table>{''.join(lines)}</table>{more}"

    @property
    def columns(self) -> list[str]:
        return self._latest.names()

    def count(self) -> int:
        """The number of rows. A join need not make them."""
        return self._reading().count()

    def batches(self) -> Iterator[Batch]:
        run = self._reading()
        while (batch := run.next()) is not None:
            yield batch

    def write(
        self,
        path: Path,
        *,
        format: Literal["parquet", "csv", "tsv", "jsonl", "arrow"] | None = None,
        compression: str | None = None,
        row_group_size: int | None = None,
        part_rows: int | None = None,
        spreadsheet: bool = False,
        plain_encodings: bool = False,
        partition_by: Names = (),
    ) -> None:
        """A file or a folder, which appears whole or not at all."""
        settings = {
            "format": format,
            "compression": compression,
            "row_group_size": row_group_size,
            "part_rows": part_rows,
            "spreadsheet": spreadsheet,
            "plain_encodings": plain_encodings,
            "partition_by": names_of(partition_by),
        }
        self._reading().write(path, settings)

    def diagnose(self) -> Diagnosis:
        """Of a join, asof, band or overlap: a report on its keys, and on the size of its result."""
        if self._diagnose is None:
            raise WrongCallError("only join, asof, band and overlap have a diagnosis")
        text, data = self._diagnose().names()
        return Diagnosis(text, json.loads(data))

    def explain(self) -> str:
        with self._lock:
            return decoded((self._latest if self._is_unread else self._start()).explain())

    def stats(self) -> Stats:
        """Of the operator's latest run."""
        return Stats(**self._latest.stats())

    def operator_stats(self) -> list[OperatorStats]:
        """Of each operator in the plan of that run, from the last."""
        return [OperatorStats(decoded(one[0]), *one[1:]) for one in self._latest.operators()]

    def to_device(self) -> DeviceTable:
        """The rows, on the GPU of the call or of its inputs."""
        if self._table is None:
            return DeviceTable(self._unread().to_device())
        on_its_gpu = {"device": f"gpu:{self._latest.gpu()}"}
        return DeviceTable(_native.Run("scan", [self._table.as_input()], on_its_gpu).to_device())

    def to_arrow(self) -> pa.Table:
        import pyarrow as pa

        return pa.table(self._collected())

    def to_reader(self) -> pa.RecordBatchReader:
        """`batches`, as a pyarrow reader."""
        import pyarrow as pa

        batches = (batch for one in self.batches() for batch in pa.table(one).to_batches())
        return pa.RecordBatchReader.from_batches(pa.schema(self), batches)

    def to_polars(self) -> pl.DataFrame:
        import polars as pl

        return pl.DataFrame(self._collected())

    def to_pandas(self) -> pd.DataFrame:
        """Integers with nulls get pandas' nullable types, as floats would lose digits."""
        import pandas as pd
        import pyarrow as pa

        table = self.to_arrow()
        frame = table.to_pandas()
        for field, column in zip(table.schema, table.columns, strict=True):
            if pa.types.is_integer(field.type) and column.null_count > 0:
                kind = pd.api.types.pandas_dtype(str(field.type).title().replace("Uint", "UInt"))
                frame[field.name] = kind.__from_arrow__(column)
        return frame


def rows_of(
    name: str,
    tables: list[Table],
    settings: dict[str, Any],
    edges: bool = False,
    has_effects: bool = False,
) -> Rows:
    """Each reading runs the fused inputs anew, so rows that can be made only once are collected."""
    keys = [id(table) for table in tables]
    fused = {
        id(table): table
        for table in tables
        if isinstance(table, Rows) and table._is_repeatable and table._table is None
    }
    others = [table for table in tables if id(table) not in fused]
    # A first line that an option names is a header, even if it has numbers.
    header = any(str(settings.get(end)).isdigit() for end in ("source", "target")) or None
    opened = dict(zip(map(id, others), inputs_of(others, edges, header), strict=True))

    def start(**more: object) -> _native.Run:
        runs = {key: rows._unread() for key, rows in fused.items()}
        inputs = [runs[key].as_input() if key in runs else opened[key] for key in keys]
        run = _native.Run(name, inputs, settings | more)
        for one in runs.values():
            run.include(one)
        return run

    is_repeatable = not has_effects and all(one.is_whole() for one in opened.values())
    is_join = name in ("join", "asof", "band", "overlap")
    return Rows(start, is_repeatable, (lambda: start(diagnose=True)) if is_join else None)
