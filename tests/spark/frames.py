"""Two tables, and a call on them that is made both on Spark and on one machine."""

from collections import Counter

import numpy as np
import pyarrow as pa

import tenon
import tenon.spark

# Left alone, Spark would put all of so few rows in one partition.
SPREAD = {"partitions": 5}


def table(name, kind, hot_key, rows=300):
    """Key 1 is hot on the left and 2 on the right; 3 and 4 are hot, with no partner."""
    rng = np.random.default_rng(ord(name))
    keys = np.where(
        rng.random(rows) < 0.6, rng.choice([hot_key, hot_key + 2], rows), rng.integers(5, 60, rows)
    )
    keys[:3] = 3 - hot_key
    return pa.table(
        {
            "k": pa.array(keys, kind, mask=rng.random(rows) < 0.1),
            "t": pa.array(rng.integers(0, 40, rows) * 10**6, pa.timestamp("us", "UTC")),
            f"{name}.text": [f"{name}{i}" for i in range(rows)],
        }
    )


L, R = table("l", pa.int16(), 1), table("r", pa.int64(), 2)


def counted(rows):
    return Counter(str(list(row.values())) for row in rows.to_pylist())


def assert_agrees(spark, name, tables, *arguments, on_spark=SPREAD, **options):
    frames = [spark.createDataFrame(one) for one in tables]
    got = getattr(tenon.spark, name)(*frames, *arguments, **options, **on_spark).toArrow()
    wanted = getattr(tenon, name)(*tables, *arguments, **options).to_arrow()
    assert got.column_names == wanted.column_names
    assert len(wanted) > 0
    assert counted(got.cast(wanted.schema)) == counted(wanted)
