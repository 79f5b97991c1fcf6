"""The join questions of the H2O/DuckDB db-benchmark: their tables, and the peers' runs."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeVar

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Result = TypeVar("Result")
ANSWER = "select count(*), {}, sum(floor(v1))::bigint, sum(floor(v2))::bigint from answer"


def make_h2o(folder: Path, scale: float) -> None:
    """Each side has 90% of a key's values in common with the other. id4 and id5 are categories."""
    rng = np.random.default_rng(1)
    rows = int(10_000_000 * scale)
    sizes = [max(rows // 10**6, 10), max(rows // 1000, 10), rows]
    values = [rng.permutation(size + size // 10).astype(np.int32) + 1 for size in sizes]

    def keys(level: int, count: int, left: bool) -> NDArray[np.int32]:
        own = values[level][: sizes[level]] if left else values[level][-sizes[level] :]
        return rng.permutation(np.concatenate([own, rng.choice(own, count - len(own))]))

    for name, levels in {"x": 3, "small": 1, "medium": 2, "big": 3}.items():
        count = sizes[levels - 1]
        columns = {f"id{i + 1}": pa.array(keys(i, count, name == "x")) for i in range(levels)}
        for i in range(levels):
            text = pc.binary_join_element_wise("id", columns[f"id{i + 1}"].cast(pa.string()), "")
            columns[f"id{i + 4}"] = text.dictionary_encode() if i < 2 else text
        columns["v1" if name == "x" else "v2"] = pa.array(rng.random(count) * 100)
        with pa.ipc.new_file(folder / f"{name}.arrow", pa.table(columns).schema) as file:
            file.write_table(pa.table(columns))


def better_of_two(query: Callable[[], Result], drop: Callable[[], object]) -> tuple[Result, float]:
    start = time.perf_counter()
    query()
    first = time.perf_counter() - start
    drop()
    start = time.perf_counter()
    return query(), min(first, time.perf_counter() - start)


def race_h2o(paths: list[str], key: str, how: str, threads: int, peer: str) -> None:
    left, right = (pa.ipc.open_file(pa.OSFile(path)).read_all() for path in paths)
    sql = duckdb.connect(config={"threads": threads, "preserve_insertion_order": False})
    if peer == "duckdb":
        sql.register("l", left).register("r", right)
        kinds = [name for name in ("id4", "id5") if name in right.column_names]
        for name in ("id4", "id5"):
            others = f"union select {name} from r" if name in kinds else ""
            sql.execute(f"create type {name}s as enum (select distinct {name} from l {others})")
        for table, view, names in (("x", "l", ["id4", "id5"]), ("y", "r", kinds)):
            casts = ", ".join(f"{name}::{name}s as {name}" for name in names)
            sql.execute(f"create table {table} as select * replace ({casts}) from {view}")
        query = f"create temp table answer as select * from x {how} join y using ({key})"
        _, seconds = better_of_two(
            lambda: sql.execute(query), lambda: sql.execute("drop table answer")
        )
    else:
        kind: Literal["left", "inner"] = "left" if how == "left" else "inner"
        engine: Literal["streaming", "in-memory"] = "streaming" if peer == "polars" else "in-memory"
        plan = pl.DataFrame(left).lazy().join(pl.DataFrame(right).lazy(), on=key, how=kind)
        rows, seconds = better_of_two(lambda: plan.collect(engine=engine), lambda: None)
        sql.register("answer", rows.to_arrow())
    (answer,) = sql.sql(ANSWER.format(len(sql.table("answer").columns))).fetchall()
    print(json.dumps([" ".join(map(str, answer)), seconds]))
