"""The options that several operators share, and their spellings."""

import os
import sys
from collections.abc import Iterable, Mapping
from datetime import timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, TypeVar, Union

from tenon._errors import WrongCallError

if TYPE_CHECKING:
    import numpy as np

Item = TypeVar("Item")
Path: TypeAlias = str | os.PathLike[str]
How: TypeAlias = Literal["inner", "left", "right", "full", "semi", "anti"]
Direction: TypeAlias = Literal["backward", "forward", "nearest"]
Pairing: TypeAlias = Literal["distinct", "ordered", "all"]
Normalization: TypeAlias = Literal["case", "space", "unicode"]
Names: TypeAlias = str | Iterable[str]
ColumnPairs: TypeAlias = str | Iterable[str | tuple[str, str]] | Mapping[str, str]
"""Columns of both sides: a name, a list of names or `(left, right)`, or `{left: right}`."""
Distance: TypeAlias = Union[int, float, timedelta, "np.timedelta64", str]
"""A number for numeric times, and otherwise a timedelta or text such as "1h30m"."""


Attributes: TypeAlias = Mapping[str, str | int | float]
"""A plugin's settings. It reads each as text."""


class Running(TypedDict, total=False):
    device: Literal["auto", "cpu", "gpu"] | str
    """A GPU can be picked by its number, as in "gpu:1"."""
    threads: int
    memory_limit: int | str
    temp_dir: Path


class Result(Running, total=False):
    select: Names | Mapping[str, str]
    """A mapping is `{new: old}`."""
    limit: int
    max_rows: int


class Compared(Result, total=False):
    keys_as_text: bool
    normalize: Normalization | Iterable[Normalization]


class Keyed(Compared, total=False):
    nulls_equal: bool


class Joined(Keyed, total=False):
    suffix: str
    where: str | None
    """A SQL condition over the columns of the inner join."""
    indicator: str | None
    """The name of a column to add, which says "left", "right" or "both"."""


def names_of(given: str | Iterable[Item]) -> list[Item | str]:
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        raise WrongCallError(f"a column's name or a list of them is needed, not {given!r}")
    return [given] if isinstance(given, str) else list(given)


def pairs_of(given: ColumnPairs) -> list[tuple[str, str]]:
    if isinstance(given, Mapping):
        return list(given.items())
    return [(one, one) if isinstance(one, str) else one for one in names_of(given)]


def offsets_of(offsets: Iterable[Distance]) -> list[Distance]:
    if isinstance(offsets, str) or not isinstance(offsets, Iterable):
        raise WrongCallError(f"offsets is a list of distances, not {offsets!r}")
    return list(offsets)


def pair_of(given: str | Mapping[str, str]) -> tuple[str, str]:
    pairs = pairs_of(given)
    if len(pairs) != 1:
        raise WrongCallError("time takes one column, or {left: right}")
    return pairs[0]


def spelt(distance: Distance | None) -> str | None:
    if (numpy := sys.modules.get("numpy")) and isinstance(distance, numpy.timedelta64):
        unit, step = numpy.datetime_data(distance.dtype)
        if numpy.isnat(distance) or unit in ("Y", "M", "generic"):
            raise WrongCallError(f"{distance!r} is no fixed length of time")
        # In Python's integers, since NumPy's own conversion wraps round.
        tick = numpy.timedelta64(step, unit) / numpy.timedelta64(1, "ns")
        return f"{int(distance.astype(int)) * Decimal(str(tick)):f}ns"
    if not isinstance(distance, timedelta):
        return None if distance is None else str(distance)
    beyond = getattr(distance, "nanoseconds", 0)  # pandas has them
    return f"{distance // timedelta(microseconds=1) * 1000 + beyond}ns"


def window_of(
    window: Distance | None, before: Distance | None, after: Distance | None
) -> dict[str, str | None]:
    if window is not None:
        if before is not None or after is not None:
            raise WrongCallError("give window, or before and after")
        before = after = window
    return {"before": spelt(before), "after": spelt(after)}


def as_text(attributes: Attributes | None) -> dict[str, str]:
    return {name: str(value) for name, value in (attributes or {}).items()}


def settings_of(options: Mapping[str, Any], **own: object) -> dict[str, Any]:
    """As the native module reads them."""
    if clashes := own.keys() & options.keys():
        raise WrongCallError(f"there is no option {clashes.pop()!r}")
    settings = {**options, **own}
    if settings.get("select") is not None:
        settings["select"] = pairs_of(settings["select"])
    if settings.get("normalize") is not None:
        settings["normalize"] = names_of(settings["normalize"])
    if settings.get("memory_limit") is not None:
        settings["memory_limit"] = str(settings["memory_limit"])
    return settings
