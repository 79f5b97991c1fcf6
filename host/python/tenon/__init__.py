"""Joins of anything that speaks Arrow's PyCapsule interface, on the GPU or the CPU."""

from tenon import graph
from tenon._cross_group import cross_group
from tenon._device import DeviceColumn, DeviceTable
from tenon._errors import (
    CancelledError,
    DataError,
    DeviceError,
    Error,
    FileError,
    LimitError,
    Notice,
    WrongCallError,
)
from tenon._groups import Groups
from tenon._inputs import File, Table, open
from tenon._machine import Devices, Gpu, devices, include_dir, release_gpu_memory
from tenon._native import version as __version__
from tenon._operators import asof, band, diff, join, overlap, scan, sql
from tenon._rows import Batch, Diagnosis, OperatorStats, Rows, Stats
from tenon._streams import StreamJoin, Topic, stream
from tenon._udj import Plugin, udj

__all__ = [
    "Batch",
    "CancelledError",
    "DataError",
    "DeviceColumn",
    "DeviceError",
    "DeviceTable",
    "Devices",
    "Diagnosis",
    "Error",
    "File",
    "FileError",
    "Gpu",
    "Groups",
    "LimitError",
    "Notice",
    "OperatorStats",
    "Plugin",
    "Rows",
    "Stats",
    "StreamJoin",
    "Table",
    "Topic",
    "WrongCallError",
    "__version__",
    "asof",
    "band",
    "cross_group",
    "devices",
    "diff",
    "graph",
    "include_dir",
    "join",
    "open",
    "overlap",
    "release_gpu_memory",
    "scan",
    "sql",
    "stream",
    "udj",
]
