from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Unpack

from tenon import _native
from tenon._errors import WrongCallError
from tenon._inputs import Table, inputs_of
from tenon._options import Keyed, Names, Pairing, names_of, settings_of
from tenon._rows import Rows, rows_of
from tenon._udj import Call, Plugin, plugin_settings, rows_of_calls

if TYPE_CHECKING:
    import pyarrow as pa

PairFunction: TypeAlias = Callable[["pa.Table", "pa.Table"], object]


def cross_group(
    table: Table,
    on: Names,
    *,
    sort_by: Names = (),
    pairs: Pairing = "distinct",
    hint: Literal["auto", "uniform", "skewed"] = "auto",
    where: str | None = None,
    function: Plugin | PairFunction | None = None,
    schema: pa.Schema | None = None,
    **options: Unpack[Keyed],
) -> Rows:
    """The pairs of rows within each key group: the keys, then NAME_a and NAME_b.

    `where` is a SQL condition over those columns. With `function`, the result is what that gives
    for the pairs that pass. A Python function takes many pairs at once, as two pyarrow tables of
    one length, and is otherwise as for `udj`.
    """
    settings = settings_of(
        options, on=names_of(on), sort_by=names_of(sort_by), pairs=pairs, hint=hint, where=where
    )
    if isinstance(function, Plugin):
        if function.attributes:
            raise WrongCallError("cross_group gives a plugin no attributes")
        settings |= plugin_settings(function, schema)
        return rows_of("cross_plugin", [table], settings, has_effects=True)
    if function is not None:
        return rows_of_calls(
            function, lambda own: _pairs(inputs_of([table])[0], own), settings, schema
        )
    if schema is not None:
        raise WrongCallError("schema is that of a function's rows. Give function")
    return rows_of("cross_group", [table], settings)


def _pairs(table: _native.Input, settings: dict[str, Any]) -> Iterator[Call]:
    import pyarrow as pa

    names = table.names()
    for batch in Rows(lambda: _native.Run("cross_group", [table], settings)).batches():
        rows = pa.table(batch)
        # The keys come once, and first.
        keys = rows.column_names[: 2 * len(names) - rows.num_columns]
        members = [[name if name in keys else name + end for name in names] for end in ("_a", "_b")]
        yield Call(tuple(rows.select(own).rename_columns(names) for own in members), "cross-group")
