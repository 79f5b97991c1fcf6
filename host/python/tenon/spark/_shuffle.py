"""Brings rows with equal keys to one task, and has tenon run there.

Both sides go through one shuffle, as one frame. Unlike a cogroup, that needs no sort, and a task's
result streams back.
"""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import repeat
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sf
from pyspark.sql import types as st
from pyspark.sql.pandas.types import from_arrow_type

from tenon._rows import Rows

BUCKET = "_tenon_bucket"
CELL = "_tenon_cell"
"""Which part of a hot key a row goes to. As one more key, it keeps parts apart within a task."""
ORDER = "_tenon_order"
SPARK_FIELD = b"spark"

Operator = Callable[[list[pa.Table], dict[str, Any]], Rows]


def _in_arrow(schema: st.StructType, session: SparkSession) -> pa.Schema:
    return session.createDataFrame([], schema.toNullable()).limit(0).toArrow().schema


@dataclass(frozen=True)
class Side:
    """A frame whose own columns are called by their places, as Spark misreads some names."""

    frame: DataFrame
    names: list[str]

    @staticmethod
    def of(frame: DataFrame) -> "Side":
        return Side(frame.toDF(*(f"c{i}" for i in range(len(frame.columns)))), frame.columns)

    def field(self, name: str) -> st.StructField:
        return self.frame.schema[self.names.index(name)]

    def with_columns(self, columns: Mapping[str, Column]) -> "Side":
        return Side(self.frame.withColumns(dict(columns)), self.names)

    def numbered(self) -> "Side":
        """Its rows reach tenon in the frame's order."""
        return self.with_columns({ORDER: sf.monotonically_increasing_id()})

    def schema(self) -> pa.Schema:
        """As tenon sees it: under the real names, and with any columns that were added."""
        frame = self.frame.drop(BUCKET, ORDER)
        given = _in_arrow(frame.schema, frame.sparkSession)
        names = self.names + given.names[len(self.names) :]
        # A result column that keeps this note is a copy, and can have its collation or user type.
        notes = [{SPARK_FIELD: field.json()} for field in frame.schema]
        return pa.schema(map(pa.field, names, given.types, repeat(True), notes))


def _hashable(key: st.StructField, types: list[st.DataType]) -> Column:
    """Values that tenon takes for equal become the same."""
    column = sf.col(key.name)
    if all(isinstance(one, st.IntegralType) for one in types):
        return column.cast("long")
    if isinstance(key.dataType, st.NumericType):
        # Spark's hash has one NaN.
        return sf.when(column == 0, 0.0).otherwise(column.cast("double"))
    return column.cast("binary") if isinstance(key.dataType, st.StringType) else column


def bucketed(sides: list[Side], keys: list[tuple[str, ...]], nulls_together: bool) -> list[Side]:
    """`keys` have a name for each side. With `nulls_together`, any null part makes a key null."""
    fields = [[side.field(name) for side, name in zip(sides, key, strict=True)] for key in keys]
    result = []
    for i, side in enumerate(sides):
        parts = [_hashable(key[i], [one.dataType for one in key]) for key in fields]
        bucket = sf.xxhash64(sf.lit(0), *parts)
        for part in parts if nulls_together else []:
            bucket = sf.when(part.isNull(), 0).otherwise(bucket)
        result.append(side.with_columns({BUCKET: bucket}))
    return result


def task_options(task: TaskContext) -> dict[str, Any]:
    """The task's cores, and its GPU if it has one."""
    gpu = task.resources().get("gpu")
    if gpu and gpu.addresses:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu.addresses[0]  # read as CUDA starts
    return {"threads": task.cpus(), "device": "gpu" if gpu and gpu.addresses else "cpu"}


def planned(sides: list[Side], operator: Operator, options: Mapping[str, Any]) -> pa.Schema:
    """The result's columns. A wrong call fails here, on the driver."""
    tables = [side.schema().empty_table() for side in sides]
    return pa.schema(operator(tables, dict(options) | {"device": "cpu"}))


def _in_spark(result: pa.Schema, inputs: list[pa.Schema]) -> st.StructType:
    copied = {(field.metadata[SPARK_FIELD], field.type) for schema in inputs for field in schema}
    fields = []
    for field in result:
        note = (field.metadata or {}).get(SPARK_FIELD, b"")
        if (note, field.type) in copied:
            kind = st.StructField.fromJson(json.loads(note)).dataType
        else:
            kind = from_arrow_type(field.type, prefer_timestamp_ntz=True)
        fields.append(st.StructField(field.name, kind))
    return st.StructType(fields).toNullable()


def _conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """By position. Even a cast to its own type refuses a null struct whose fields allow no null."""
    pairs = zip(table.columns, schema.types, strict=True)
    columns = [column if column.type == kind else column.cast(kind) for column, kind in pairs]
    return pa.Table.from_arrays(columns, schema=schema)


def _stacked(sides: list[Side]) -> DataFrame:
    frames = []
    for i, side in enumerate(sides):
        spread = [BUCKET, CELL] if CELL in side.frame.columns else [BUCKET]
        own = [sf.col(name).alias(f"{i}_{name}") for name in side.frame.columns if name != BUCKET]
        frames.append(side.frame.select(*spread, sf.lit(i).cast("byte").alias("side"), *own))
    return reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), frames)


def _unstacked(batches: Iterator[pa.RecordBatch], schemas: list[pa.Schema]) -> list[pa.Table]:
    parts: list[list[pa.RecordBatch]] = [[] for _ in schemas]
    for batch in batches:
        for i, part in enumerate(parts):
            own = batch.select([name for name in batch.schema.names if name.startswith(f"{i}_")])
            part.append(own.filter(pc.equal(batch["side"], i)))
    tables = []
    for i, (part, schema) in enumerate(zip(parts, schemas, strict=True)):
        table = pa.Table.from_batches(part) if part else schema.empty_table()
        if (order := f"{i}_{ORDER}") in table.column_names:
            table = table.sort_by(order).drop_columns(order)
        tables.append(_conformed(table, schema))
    return tables


def shuffled(
    sides: list[Side], operator: Operator, partitions: int | None, options: Mapping[str, Any]
) -> DataFrame:
    """The operator's rows for every partition of bucketed sides."""
    schemas = [side.schema() for side in sides]
    in_spark = _in_spark(planned(sides, operator, options), schemas)
    for_spark = _in_arrow(in_spark, sides[0].frame.sparkSession)

    def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        running = task_options(TaskContext.get()) | dict(options)
        for batch in operator(_unstacked(batches, schemas), running).batches():
            yield from _conformed(pa.table(batch), for_spark).to_batches()

    rows = _stacked(sides)
    spread = [name for name in (BUCKET, CELL) if name in rows.columns]
    rows = rows.repartition(partitions, *spread) if partitions else rows.repartition(*spread)
    return rows.drop(*spread).mapInArrow(run, in_spark)
