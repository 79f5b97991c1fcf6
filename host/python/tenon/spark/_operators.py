from collections.abc import Iterable, Mapping
from typing import Any, Literal, Unpack

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

import tenon
from tenon._options import (
    ColumnPairs,
    Direction,
    Distance,
    How,
    Names,
    Pairing,
    Running,
    names_of,
    offsets_of,
    pairs_of,
)
from tenon._udj import Function
from tenon.spark import _hot_keys as hot
from tenon.spark._shuffle import CELL, Operator, Side, bucketed, planned, shuffled

TASK_ROWS = 5_000_000


class Options(Running, total=False):
    nulls_equal: bool
    partitions: int
    """By default Spark's choice."""


class Joined(Options, total=False):
    where: str | None
    indicator: str | None


class _Call:
    """What the operators do alike: check a call, and then bucket and shuffle its frames."""

    def __init__(
        self, frames: list[DataFrame], options: Mapping[str, Any], known: type = Options
    ) -> None:
        if unknown := options.keys() - known.__annotations__.keys():
            raise tenon.WrongCallError(f"there is no option {unknown.pop()!r} on Spark")
        self.sides = [Side.of(frame) for frame in frames]
        self.options = dict(options)
        self.partitions = self.options.pop("partitions", None)
        if options.get("device", "cpu") not in ("auto", "cpu", "gpu"):
            raise tenon.WrongCallError("device takes auto|cpu|gpu")
        if self.partitions is not None and self.partitions < 1:
            raise tenon.WrongCallError("partitions is at least 1")

    def bucket(
        self, keys: list[tuple[str, ...]], operator: Operator, nulls_together: bool = False
    ) -> None:
        planned(self.sides, operator, self.options)
        self.sides = bucketed(self.sides, keys, nulls_together)

    def number(self, *indices: int) -> None:
        for index in indices:
            self.sides[index] = self.sides[index].numbered()

    def run(self, operator: Operator) -> DataFrame:
        return shuffled(self.sides, operator, self.partitions, self.options)


def _joined(
    left: DataFrame,
    right: DataFrame,
    keys: list[tuple[str, str]],
    operator: Operator,
    options: Mapping[str, Any],
    *,
    in_right_order: bool,
) -> _Call:
    """Ties in time, and the aggregates `first` and `last`, go by the right frame's order."""
    call = _Call([left, right], options, Joined)
    call.bucket([*keys], operator)
    if in_right_order:
        call.number(1)
    return call


def _require_task_rows(task_rows: int | None) -> None:
    if task_rows is not None and task_rows < 1:
        raise tenon.WrongCallError("task_rows is at least 1, or None")


def join(
    left: DataFrame,
    right: DataFrame,
    on: ColumnPairs,
    *,
    how: How = "inner",
    suffix: str = "_right",
    agg: str | None = None,
    task_rows: int | None = TASK_ROWS,
    **options: Unpack[Joined],
) -> DataFrame:
    """As `tenon.join`. A key that would give a task more than `task_rows` is split.

    Looking for such keys samples both frames, in this call. None leaves that out. So do `agg`, and
    `where` unless the join is inner: a row must then meet all its partners in one task.
    """
    _require_task_rows(task_rows)
    keys = pairs_of(on)

    def joining(own_keys: list[tuple[str, str]]) -> Operator:
        return lambda tables, running: tenon.join(
            tables[0], tables[1], own_keys, how=how, suffix=suffix, agg=agg, **running
        )

    call = _joined(left, right, keys, joining(keys), options, in_right_order=bool(agg))
    if agg or (options.get("where") and how != "inner"):
        task_rows = None
    left_only = how in ("semi", "anti")
    cut = hot.JoinCut.of(call.sides, task_rows, left_only) if task_rows else None
    if cut is None or not any(cut.cells):
        return call.run(joining(keys))

    kept = [how in ("left", "full"), how in ("right", "full")]
    call.sides = [
        cut.apply(side, i, [key[i] for key in keys], kept) for i, side in enumerate(call.sides)
    ]
    rows = call.run(joining([*keys, (CELL, CELL)]))
    if not left_only:
        rows = rows.where(hot.is_result(*map(sf.col, hot.JOIN_MARKS)))
    return rows.drop(CELL, *hot.JOIN_MARKS)


def asof(
    left: DataFrame,
    right: DataFrame,
    *,
    time: str | Mapping[str, str],
    on: ColumnPairs = (),
    direction: Direction = "backward",
    tolerance: Distance | None = None,
    strict: bool = False,
    how: Literal["left", "inner"] = "left",
    k: int | None = None,
    offsets: Iterable[Distance] = (),
    suffix: str = "_right",
    **options: Unpack[Joined],
) -> DataFrame:
    """As `tenon.asof`, in no order."""
    keys, shifts = pairs_of(on), offsets_of(offsets)

    def operator(tables: list[pa.Table], running: dict[str, Any]) -> tenon.Rows:
        return tenon.asof(
            tables[0],
            tables[1],
            time=time,
            on=keys,
            direction=direction,
            tolerance=tolerance,
            strict=strict,
            k=k,
            offsets=shifts,
            how=how,
            suffix=suffix,
            **running,
        )

    return _joined(left, right, keys, operator, options, in_right_order=True).run(operator)


def band(
    left: DataFrame,
    right: DataFrame,
    *,
    time: str | Mapping[str, str],
    on: ColumnPairs = (),
    window: Distance | None = None,
    before: Distance | None = None,
    after: Distance | None = None,
    how: How = "inner",
    suffix: str = "_right",
    agg: str | None = None,
    **options: Unpack[Joined],
) -> DataFrame:
    """As `tenon.band`."""
    keys = pairs_of(on)

    def operator(tables: list[pa.Table], running: dict[str, Any]) -> tenon.Rows:
        return tenon.band(
            tables[0],
            tables[1],
            time=time,
            on=keys,
            window=window,
            before=before,
            after=after,
            agg=agg,
            how=how,
            suffix=suffix,
            **running,
        )

    return _joined(left, right, keys, operator, options, in_right_order=bool(agg)).run(operator)


def overlap(
    left: DataFrame,
    right: DataFrame,
    *,
    span: Names | None = None,
    left_span: Names = (),
    right_span: Names = (),
    on: ColumnPairs = (),
    closed: bool = False,
    how: How = "inner",
    suffix: str = "_right",
    agg: str | None = None,
    **options: Unpack[Joined],
) -> DataFrame:
    """As `tenon.overlap`."""
    keys = pairs_of(on)

    def operator(tables: list[pa.Table], running: dict[str, Any]) -> tenon.Rows:
        return tenon.overlap(
            tables[0],
            tables[1],
            span=span,
            left_span=left_span,
            right_span=right_span,
            on=keys,
            closed=closed,
            how=how,
            suffix=suffix,
            agg=agg,
            **running,
        )

    return _joined(left, right, keys, operator, options, in_right_order=bool(agg)).run(operator)


def diff(
    old: DataFrame,
    new: DataFrame,
    on: ColumnPairs,
    *,
    suffix: str = "_right",
    **options: Unpack[Options],
) -> DataFrame:
    """As `tenon.diff`, in no order. Each task sums up its own changes."""
    keys = pairs_of(on)

    def operator(tables: list[pa.Table], running: dict[str, Any]) -> tenon.Rows:
        return tenon.diff(tables[0], tables[1], keys, suffix=suffix, **running)

    call = _Call([old, new], options)
    call.bucket([*keys], operator)
    return call.run(operator)


def cross_group(
    frame: DataFrame,
    on: Names,
    *,
    sort_by: Names = (),
    pairs: Pairing = "distinct",
    where: str | None = None,
    task_rows: int | None = TASK_ROWS,
    **options: Unpack[Options],
) -> DataFrame:
    """As `tenon.cross_group`. `task_rows` is as for `join`."""
    _require_task_rows(task_rows)
    keys, order = names_of(on), names_of(sort_by)

    def pairing(own_keys: list[str]) -> Operator:
        return lambda tables, running: tenon.cross_group(
            tables[0], own_keys, sort_by=order, pairs=pairs, where=where, **running
        )

    call = _Call([frame], options)
    call.bucket([(key,) for key in keys], pairing(keys))
    blocks = hot.blocks_for(call.sides[0], task_rows) if task_rows else {}
    call.number(0)
    if not blocks:
        return call.run(pairing(keys))
    call.sides = [hot.in_blocks(call.sides[0], blocks)]
    marks = [f"{hot.MARK}_a", f"{hot.MARK}_b"]
    rows = call.run(pairing([*keys, CELL]))
    return rows.where(hot.is_own_pair(*map(sf.col, [CELL, *marks]))).drop(CELL, *marks)


def udj(
    left: DataFrame,
    right: DataFrame,
    function: tenon.Plugin | Function,
    on: ColumnPairs,
    *,
    sort_by: ColumnPairs = (),
    schema: pa.Schema | None = None,
    **options: Unpack[Options],
) -> DataFrame:
    """As `tenon.udj`. A Python function needs `schema`, and every executor the plugin."""
    keys, order = pairs_of(on), pairs_of(sort_by)

    def operator(tables: list[pa.Table], running: dict[str, Any]) -> tenon.Rows:
        return tenon.udj(
            tables[0], tables[1], function, keys, sort_by=order, schema=schema, **running
        )

    call = _Call([left, right], options)
    call.bucket([*keys], operator, nulls_together=not options.get("nulls_equal"))
    call.number(0, 1)
    return call.run(operator)
