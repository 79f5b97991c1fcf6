import os
from collections.abc import Iterable, Mapping
from typing import Literal, Unpack

from tenon import _native
from tenon._errors import WrongCallError
from tenon._inputs import Table
from tenon._options import (
    Attributes,
    ColumnPairs,
    Compared,
    Direction,
    Distance,
    How,
    Joined,
    Names,
    Result,
    Running,
    as_text,
    names_of,
    offsets_of,
    pair_of,
    pairs_of,
    settings_of,
    spelt,
    window_of,
)
from tenon._rows import Rows, rows_of


def join(
    left: Table,
    right: Table,
    on: ColumnPairs,
    *,
    how: How = "inner",
    keep_order: bool = False,
    validate: Literal["1:1", "1:m", "m:1"] | None = None,
    agg: str | None = None,
    **options: Unpack[Joined],
) -> Rows:
    """Joins two tables on equal keys.

    `agg` is a SQL select list. Each left row then comes once, with that over its partners.
    """
    own = settings_of(
        options, on=pairs_of(on), how=how, keep_order=keep_order, validate=validate, agg=agg
    )
    return rows_of("join", [left, right], own)


def asof(
    left: Table,
    right: Table,
    *,
    time: str | Mapping[str, str],
    on: ColumnPairs = (),
    direction: Direction = "backward",
    tolerance: Distance | None = None,
    strict: bool = False,
    how: Literal["left", "inner"] = "left",
    k: int | None = None,
    offsets: Iterable[Distance] = (),
    **options: Unpack[Joined],
) -> Rows:
    """Gives each left row, in order, the right row of its key that is closest in time.

    With `k` it gets that many, and a column `rank`. With `offsets` it comes once for each, matched
    at its time plus that, with a column `offset`.
    """
    own = settings_of(
        options,
        time=pair_of(time),
        on=pairs_of(on),
        direction=direction,
        tolerance=spelt(tolerance),
        strict=strict,
        how=how,
        k=k,
        offsets=[spelt(offset) for offset in offsets_of(offsets)],
    )
    return rows_of("asof", [left, right], own)


def band(
    left: Table,
    right: Table,
    *,
    time: str | Mapping[str, str],
    on: ColumnPairs = (),
    window: Distance | None = None,
    before: Distance | None = None,
    after: Distance | None = None,
    how: How = "inner",
    keep_order: bool = False,
    agg: str | None = None,
    **options: Unpack[Joined],
) -> Rows:
    """Joins rows of one key where left - before <= right <= left + after. `window` sets both."""
    own = settings_of(
        options,
        time=pair_of(time),
        on=pairs_of(on),
        **window_of(window, before, after),
        how=how,
        keep_order=keep_order,
        agg=agg,
    )
    return rows_of("band", [left, right], own)


def overlap(
    left: Table,
    right: Table,
    *,
    span: Names | None = None,
    left_span: Names = (),
    right_span: Names = (),
    on: ColumnPairs = (),
    closed: bool = False,
    how: How = "inner",
    keep_order: bool = False,
    agg: str | None = None,
    **options: Unpack[Joined],
) -> Rows:
    """Joins rows of one key whose spans share a point.

    A span is a start and an end, or on one side a single column. `span` names both sides'.
    """
    if span is not None:
        if left_span or right_span:
            raise WrongCallError("give span, or left_span and right_span")
        left_span = right_span = names_of(span)
    own = settings_of(
        options,
        left_span=names_of(left_span),
        right_span=names_of(right_span),
        on=pairs_of(on),
        closed=closed,
        how=how,
        keep_order=keep_order,
        agg=agg,
    )
    return rows_of("overlap", [left, right], own)


def diff(
    old: Table, new: Table, on: ColumnPairs, *, suffix: str = "_right", **options: Unpack[Compared]
) -> Rows:
    """The rows that were added, removed or changed, after the columns `_change` and `_columns`."""
    return rows_of("diff", [old, new], settings_of(options, on=pairs_of(on), suffix=suffix))


def scan(table: Table, **options: Unpack[Running]) -> Rows:
    """A table's own rows, in order: to read or convert a file."""
    return rows_of("scan", [table], settings_of(options))


def sql(
    script: str,
    tables: Mapping[str, Table] | None = None,
    *,
    attributes: Attributes | None = None,
    time: Names = "_time",
    grace: Distance | None = None,
    drop_late: bool = False,
    **options: Unpack[Result],
) -> Rows:
    """The last statement's rows. An INSERT is done in this call, and only once."""
    if not isinstance(tables := tables or {}, Mapping):
        raise WrongCallError("tables is a mapping from names")
    paths = {name: one for name, one in tables.items() if isinstance(one, str | os.PathLike)}
    names = [name for name in tables if name not in paths]
    own = settings_of(
        options,
        script=script,
        names=names,
        paths=paths,
        attributes=as_text(attributes),
        time=names_of(time),
        grace=spelt(grace),
        drop_late=drop_late,
    )
    rows = rows_of("sql", [tables[name] for name in names], own)
    # To run such a script again would insert again, so its rows are collected now.
    return scan(rows._collected()) if _native.inserts(script) else rows
