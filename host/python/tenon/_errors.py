import sys
import traceback
import warnings
from itertools import takewhile
from typing import Any


class Error(Exception):
    """The base of every error that tenon raises."""

    rows: Any = None
    """From a `StreamJoin`: the rows that the push had given before it failed."""


class WrongCallError(Error, ValueError):
    """An unknown column or option, or keys that cannot be compared."""


class DataError(Error):
    """A damaged input, one that fails validation, or a failure in a plugin."""


class FileError(Error, OSError):
    """A file that cannot be opened, read or written."""


class DeviceError(Error):
    """No usable GPU, or a failed CUDA call."""


class LimitError(Error):
    """`max_rows`, memory, or a documented size limit."""


class CancelledError(Error):
    """A reading that was interrupted cannot go on."""


class Notice(UserWarning):
    """What the command says on stderr, such as that a graph's loops were dropped."""


# In the order of tenon::ErrorKind.
_KINDS = [WrongCallError, DataError, FileError, FileError, DeviceError, LimitError, CancelledError]


def decoded(text: bytes) -> str:
    return text.decode(errors="backslashreplace")


def error_of(kind: int, message: bytes) -> Error:
    return _KINDS[kind](decoded(message))


def warn(message: bytes) -> None:
    callers = (
        frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe())
    )
    own = len(list(takewhile(lambda module: module.partition(".")[0] == "tenon", callers)))
    warnings.warn(decoded(message), Notice, stacklevel=own + 1)
