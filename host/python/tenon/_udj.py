from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, Unpack

from tenon import _native
from tenon._errors import DataError, WrongCallError
from tenon._groups import Groups, as_groups, cut_groups
from tenon._inputs import Table, inputs_of, require_schema
from tenon._options import Attributes, ColumnPairs, Keyed, Path, as_text, pairs_of, settings_of
from tenon._rows import Rows, rows_of

if TYPE_CHECKING:
    import pyarrow as pa

Key: TypeAlias = tuple[Any, ...]
Function: TypeAlias = Callable[[Key, "pa.Table", "pa.Table"], object]


class Plugin(NamedTuple):
    """A function of a shared library, and the settings that it reads."""

    path: Path
    name: str
    attributes: Attributes | None = None


class Call(NamedTuple):
    arguments: tuple[Any, ...]
    place: str
    """For an error's note."""


def udj(
    left: Table,
    right: Table,
    function: Plugin | Function | Callable[[Groups], object],
    on: ColumnPairs,
    *,
    sort_by: ColumnPairs = (),
    schema: pa.Schema | None = None,
    batched: bool = False,
    **options: Unpack[Keyed],
) -> Rows:
    """Calls `function` once for every key on either side.

    A Python function takes the key and both groups, as pyarrow tables. It returns None, a list of
    dicts, or what `pyarrow.table` takes. It runs in this call, on this thread. `schema` is that of
    its rows; by default one that holds them all. If it is `batched`, it takes the `Groups` of many
    keys in one call, and needs NumPy.
    """
    settings = settings_of(options, on=pairs_of(on), sort_by=pairs_of(sort_by))
    if isinstance(function, Plugin):
        if batched:
            raise WrongCallError("batched is for a Python function")
        settings |= plugin_settings(function, schema)
        settings["attributes"] = as_text(function.attributes)
        return rows_of("plugin", [left, right], settings, has_effects=True)
    calls = _batched_calls if batched else _calls
    return rows_of_calls(
        function, lambda own: calls(inputs_of([left, right]), own), settings, schema
    )


def plugin_settings(plugin: Plugin, schema: pa.Schema | None) -> dict[str, Any]:
    if schema is not None:
        raise WrongCallError("a plugin declares its own columns. Leave out schema")
    return {"plugin": plugin.path, "function": plugin.name}


def rows_of_calls(
    function: Callable[..., object],
    calls: Callable[[dict[str, Any]], Iterator[Call]],
    settings: dict[str, Any],
    schema: pa.Schema | None,
) -> Rows:
    """What `function` gives. `calls` gets the settings that are not about those rows."""
    if not callable(function):
        raise WrongCallError(f"the function is a tenon.Plugin or a callable, not {function!r}")
    of_result: dict[str, Any] = {
        name: settings.pop(name) for name in ("select", "limit", "max_rows") if name in settings
    }
    require_schema("schema", schema)
    results = _results(function, calls(settings), schema)
    own: dict[str, Any] = {"script": "SELECT * FROM result", "names": ["result"], **of_result}
    return rows_of("sql", [results], own)


def _calls(inputs: list[_native.Input], settings: dict[str, Any]) -> Iterator[Call]:
    for sides, all_sizes, keys in cut_groups(inputs, settings):
        starts = [0, 0]
        for row, sizes in enumerate(zip(*(one.to_pylist() for one in all_sizes), strict=True)):
            key = tuple(column[row].as_py() for column in keys[0 if sizes[0] else 1])
            if None in key and not settings.get("nulls_equal"):
                key = (None,) * len(key)  # its rows need have no more in common
            groups = [sides[side].slice(starts[side], sizes[side]) for side in (0, 1)]
            yield Call((key, *groups), f"the user-defined join of the key {key!r}")
            starts = [starts[side] + sizes[side] for side in (0, 1)]


def _batched_calls(inputs: list[_native.Input], settings: dict[str, Any]) -> Iterator[Call]:
    for cut in cut_groups(inputs, settings):
        groups = as_groups(cut, settings)
        yield Call((groups,), f"the user-defined join of {len(groups.keys)} keys")


def _results(
    function: Callable[..., object], calls: Iterator[Call], schema: pa.Schema | None
) -> pa.Table:
    blocks: list[pa.Table] = []
    latest: list[pa.Table] = [] if schema is None else [schema.empty_table()]
    for arguments, place in calls:
        try:
            if (rows := _as_table(function(*arguments), schema)) is not None:
                latest.append(rows)
        except Exception as error:
            error.add_note(f"in {place}")
            raise
        # A table takes far more memory than a small group's rows do.
        if len(latest) == 1024:
            blocks.append(_together(latest).combine_chunks())
            latest.clear()
    if not blocks and not latest:
        raise WrongCallError("the function gave no rows, so their columns are unknown. Give schema")
    return _together(blocks + latest)


def _as_table(given: object, schema: pa.Schema | None) -> pa.Table | None:
    import pyarrow as pa

    if given is None or (isinstance(given, list) and not given):
        return None
    try:
        rows = _of_dicts(given, schema) if isinstance(given, list) else pa.table(given)
        if schema is not None and sorted(rows.column_names) != sorted(schema.names):
            raise ValueError(f"it gave the columns {rows.column_names}, not {schema.names}")
        return rows if schema is None else rows.select(schema.names).cast(schema)
    except (TypeError, ValueError, OverflowError, pa.ArrowException) as error:
        raise DataError(f"cannot use what the function gave: {error}") from error


def _of_dicts(rows: list[Any], schema: pa.Schema | None) -> pa.Table:
    import pyarrow as pa

    types = {} if schema is None else dict(zip(schema.names, schema.types, strict=True))
    names = dict.fromkeys([*types, *(name for row in rows for name in dict.keys(row))])
    return pa.table(
        {name: pa.array([row.get(name) for row in rows], types.get(name)) for name in names}
    )


def _together(tables: list[pa.Table]) -> pa.Table:
    import pyarrow as pa

    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise DataError(f"the function's rows have no common schema: {error}") from error
