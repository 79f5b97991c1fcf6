"""Algorithms on a table of edges, or on a text file that lists them."""

from typing import Literal, Unpack

from tenon._inputs import Table
from tenon._options import Result, settings_of
from tenon._rows import Rows, rows_of

__all__ = ["adamic_adar", "clustering", "jaccard", "project", "triangles"]


class _Edges(Result, total=False):
    source: str
    target: str


class _Scored(_Edges, total=False):
    min_score: float
    max_score: float
    mirror: bool
    top_k: int
    exclude_edges: bool


def triangles(edges: Table, *, directed: bool = False, **options: Unpack[_Edges]) -> Rows:
    """`a, b, c`, once each."""
    return rows_of("triangles", [edges], settings_of(options, directed=directed), edges=True)


def clustering(edges: Table, *, global_: bool = False, **options: Unpack[_Edges]) -> Rows:
    """`vertex, degree, triangles, coefficient`, or with `global_` one row for the graph."""
    return rows_of("clustering", [edges], settings_of(options, global_=global_), edges=True)


def jaccard(edges: Table, **options: Unpack[_Scored]) -> Rows:
    """`a, b, shared, total, score` for each pair with a common neighbour."""
    return rows_of("jaccard", [edges], settings_of(options), edges=True)


def adamic_adar(edges: Table, **options: Unpack[_Scored]) -> Rows:
    """`a, b, score` for each pair with a common neighbour."""
    return rows_of("adamic_adar", [edges], settings_of(options), edges=True)


def project(
    edges: Table,
    *,
    side: Literal["top", "bottom"] = "top",
    full: bool = False,
    top_vertices: Table | None = None,
    bottom_vertices: Table | None = None,
    **options: Unpack[_Edges],
) -> Rows:
    """One side of a bipartite graph, with a row for each shared neighbour."""
    tables, settings = [edges], settings_of(options, side=side, full=full)
    for name, vertices in {
        "top_vertices": top_vertices,
        "bottom_vertices": bottom_vertices,
    }.items():
        if vertices is not None:
            settings[name] = len(tables)
            tables.append(vertices)
    return rows_of("project", tables, settings, edges=True)
