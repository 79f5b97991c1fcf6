from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, Unpack

from tenon import _native
from tenon._errors import Error, WrongCallError
from tenon._inputs import ArrowSchema, Table, input_of, require_schema
from tenon._options import (
    ColumnPairs,
    Distance,
    Names,
    Path,
    Result,
    names_of,
    pair_of,
    pairs_of,
    settings_of,
    spelt,
    window_of,
)
from tenon._rows import Rows, rows_of


class Topic(NamedTuple):
    """A Kafka topic, as an input of `stream`."""

    address: str
    """kafka://HOST:PORT/TOPIC"""
    settings: Mapping[str, str] | None = None
    """For librdkafka."""
    columns: ArrowSchema | None = None
    """Of JSON values. By default they are guessed from the first records."""
    avro_schema: str | None = None
    schema_ids: bool = False
    schema_registry: str | None = None
    from_end: bool = False
    stop_at_end: bool = False

    def __repr__(self) -> str:
        """Without the settings, which may hold a password."""
        return f"<tenon.Topic {self.address}>"


class Streamed(Result, total=False):
    how: Literal["inner", "left", "right", "full"]
    left_as: Literal["stream", "table"]
    right_as: Literal["stream", "table", "versioned"]
    time: str | Mapping[str, str]
    window: Distance
    before: Distance
    after: Distance
    grace: Distance
    """How far behind the latest time a record may be."""
    drop_late: bool
    left_key: Names
    """A table's primary key; by default its join key."""
    right_key: Names
    delete_column: str
    nulls_equal: bool
    keys_as_text: bool
    suffix: str


def stream(
    left: Table | Topic, right: Table | Topic, on: ColumnPairs, **options: Unpack[Streamed]
) -> Rows:
    """Joins streams and tables record by record. `batches()` gives the rows as they are made."""
    settings = _settings(on, options)
    tables = []
    for name, side in ("left_topic", left), ("right_topic", right):
        given = Topic(side) if isinstance(side, str) and side.startswith("kafka://") else side
        if isinstance(given, Topic):
            require_schema("columns", given.columns)
            settings[name] = given._asdict()
        else:
            tables.append(given)
    return rows_of("stream", tables, settings, has_effects=len(tables) < 2)


class StreamJoin:
    """A stream join that is pushed records. Each push returns the rows that its records give.

    `left` and `right` are the records' schemas. `late` is called with the records that came too
    late. An error has, as `rows`, those that the push had given before it.
    """

    def __init__(
        self,
        left: ArrowSchema,
        right: ArrowSchema,
        on: ColumnPairs,
        *,
        late: Callable[[Rows], object] | None = None,
        **options: Unpack[Streamed],
    ) -> None:
        require_schema("left", left)
        require_schema("right", right)
        if late is not None and not callable(late):
            raise WrongCallError(f"late is a callable, not {late!r}")
        settings = _settings(on, options) | {"late": late is not None}
        schemas = left.__arrow_c_schema__(), right.__arrow_c_schema__()
        self._join = _native.PushedJoin(*schemas, settings)
        self._late = late
        self._lock = threading.RLock()

    def __arrow_c_schema__(self) -> object:
        return self._join.schema()

    def push_left(self, records: Table) -> Rows:
        return self._rows_after(lambda: self._join.push(True, _collected(records)))

    def push_right(self, records: Table) -> Rows:
        return self._rows_after(lambda: self._join.push(False, _collected(records)))

    def finish(self) -> Rows:
        """The end of input: pads the records that still wait for a partner."""
        return self._rows_after(self._join.finish)

    def save(self, path: Path, bookmark: str = "") -> None:
        """Writes the whole state, with a note of the caller's, such as how far it has read."""
        with self._lock:
            self._join.save(path, bookmark)

    def restore(self, path: Path) -> str:
        """Before the first push, takes up what the same query saved. Returns the bookmark."""
        with self._lock:
            return self._join.restore(path)

    def _rows_after(self, step: Callable[[], None]) -> Rows:
        with self._lock:
            try:
                step()
            except Error as error:
                error.rows = rows_of("scan", [self._join.take_rows()], {})
                raise
            finally:
                if self._late is not None and (late := self._join.take_late()) is not None:
                    self._late(rows_of("scan", [late], {}))
            return rows_of("scan", [self._join.take_rows()], {})


def _collected(records: Table) -> _native.Table:
    return _native.Run("scan", [input_of(records)], {}).collect()


def _settings(on: ColumnPairs, options: Mapping[str, Any]) -> dict[str, Any]:
    own = dict(options)
    window = window_of(*(own.pop(name, None) for name in ("window", "before", "after")))
    readers: dict[str, Callable[[Any], object]] = {
        "time": pair_of,
        "grace": spelt,
        "left_key": names_of,
        "right_key": names_of,
    }
    own |= {name: read(own[name]) for name, read in readers.items() if own.get(name) is not None}
    return settings_of(own, on=pairs_of(on), **window)
