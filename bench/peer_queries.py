"""How DuckDB, Polars, SciPy and NetworKit run each race of peers.py."""

import json
import time
import warnings
from datetime import timedelta
from pathlib import Path
from typing import Literal

import duckdb
import networkit as nk
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

# With buckets as wide as the window, a left row's partners lie in two. The best of the hand-made
# plans: a plain join on the key, filtered by time, makes 500 candidates for each match.
BUCKET_MICROS = 4_000_000
WINDOWS = {"window": 200, "wide": 20_000}  # seconds

# A span is listed in each bucket that it touches, and a pair counts in that of its later start.
SPAN_BUCKETS = (
    """(select *, unnest(range(start // 4096, ("end" - 1) // 4096 + 1)) as bucket from {})"""
)
FRAME = """select k, t, price, n, mean, high
           from (select *, count(bid) over near as n, avg(bid) over near as mean,
                        max(bid) over near as high
                 from (from l union all by name from r)
                 window near as (partition by k order by t
                                 range between interval {} seconds preceding and current row))
           where price is not null"""
DUCKDB = {
    **{name: FRAME.format(seconds) for name, seconds in WINDOWS.items()},
    "overlap": f"""select l.chrom, l.start, l."end", peak,
                          r.start as start_right, r."end" as end_right, gene
                   from {SPAN_BUCKETS.format("l")} as l
                   join {SPAN_BUCKETS.format("r")} as r on l.chrom = r.chrom and l.bucket = r.bucket
                   where l.start < r."end" and r.start < l."end"
                     and greatest(l.start, r.start) // 4096 = l.bucket""",
    "tpcds": (Path(__file__).parent / "tpcds-q3.sql").read_text(),
    "count": "select count(*) from l join r using (k)",
    "backward": """select l.*, r.t as t_right, bid
                   from l asof left join r on l.k = r.k and l.t >= r.t""",
    "band": f"""select l.k, l.t, price, r.t as t_right, bid
                from (select *, (epoch_us(t) - 2000000) // {BUCKET_MICROS} + i as bucket
                      from l, (values (0), (1)) as near(i)) as l
                join (select *, epoch_us(t) // {BUCKET_MICROS} as bucket from r) as r
                  on l.k = r.k and l.bucket = r.bucket
                where abs(epoch_us(r.t) - epoch_us(l.t)) <= 2000000""",
    "pairs": """select k, l.id as id_a, l.amount as amount_a, r.id as id_b, r.amount as amount_b
                from l join r using (k) where l.id < r.id""",
}


def inputs_in(folder: Path) -> tuple[Path, Path]:
    """A lone input is on both sides."""
    left = next(folder.glob("left.*"), folder)
    right = left.with_stem("right")
    return left, right if right.exists() else left


def with_duckdb(folder: Path, name: str, threads: int) -> object:
    connection = duckdb.connect(config={"threads": threads, "preserve_insertion_order": False})
    views = dict(zip("lr", inputs_in(folder), strict=True))
    if name == "tpcds":
        views = {
            table: folder / f"{table}.parquet" for table in ("date_dim", "item", "store_sales")
        }
    for view, path in views.items():
        connection.sql(f"create view {view} as from '{path}'")
    rows = connection.sql(DUCKDB.get(name, "select * from l join r using (k)"))
    if name == "count":
        return rows.fetchall()[0][0]
    rows.write_parquet(str(folder / "out.parquet"), compression="snappy")
    return None


def polars_plan(left: pl.LazyFrame, right: pl.LazyFrame, name: str) -> pl.LazyFrame:
    """As-of and window results stay in time order, where tenon's go back to the left input's."""
    time_of = pl.col("t").dt.epoch("us")
    if name in ("backward", "nearest"):
        strategy: Literal["backward", "nearest"] = "backward" if name == "backward" else "nearest"
        return left.sort("t").join_asof(
            right.sort("t"), on="t", by="k", strategy=strategy, coalesce=False
        )
    if name == "band":
        first = (time_of - 2_000_000) // BUCKET_MICROS
        near = pl.concat([left.with_columns(bucket=first + i) for i in (0, 1)])
        pairs = near.join(right.with_columns(bucket=time_of // BUCKET_MICROS), on=["k", "bucket"])
        gap = (pl.col("t_right") - pl.col("t")).abs()
        return pairs.filter(gap <= timedelta(seconds=2)).drop("bucket")
    if name in WINDOWS:
        both = pl.concat([left, right], how="diagonal").sort("k", "t")
        bid = pl.col("bid")
        near = both.rolling("t", period=f"{WINDOWS[name]}s", closed="both", group_by="k").agg(
            n=bid.count().cast(pl.Int64), mean=bid.mean(), high=bid.max()
        )
        return pl.concat([near, both.select("price")], how="horizontal").drop_nulls("price")
    if name == "plugin":
        paid = right.sort("t").join_asof(left.sort("t"), on="t", by="k", strategy="nearest")
        content = pl.concat_str("content", "pay_info", separator=", pay ", ignore_nulls=True)
        return paid.select("k", "t", content=content)
    if name == "pairs":
        pairs = left.join(right, on="k", suffix="_b").filter(pl.col("id") < pl.col("id_b"))
        return pairs.rename({"id": "id_a", "amount": "amount_a"})
    joined = left.join(right, on="k")
    return joined.select(pl.len()) if name == "count" else joined


def scanned(path: Path) -> pl.LazyFrame:
    if path.suffix == ".parquet":
        return pl.scan_parquet(path)
    return pl.scan_csv(path) if path.suffix == ".csv" else pl.scan_ndjson(path)


def with_polars(folder: Path, name: str, streaming: bool) -> object:
    warnings.filterwarnings("ignore", "Sortedness")
    left, right = map(scanned, inputs_in(folder))
    plan, out = polars_plan(left, right, name), folder / "out.parquet"
    if name == "count":
        return plan.collect(engine="streaming" if streaming else "in-memory").item()
    if streaming:
        plan.sink_parquet(out, compression="snappy", maintain_order=False)
    else:
        plan.collect(engine="in-memory").write_parquet(out, compression="snappy")
    return None


def with_scipy(folder: Path, name: str) -> object:
    source, target = (ends.to_numpy() for ends in pq.read_table(folder / "left.parquet").columns)
    proper = source != target
    ends = np.stack([source[proper], target[proper]]).astype(np.int32)
    size = int(ends.max()) + 1
    arcs = (np.ones(2 * ends.shape[1], bool), (ends.ravel(), ends[::-1].ravel()))
    graph = sparse.csr_array(arcs, shape=(size, size)).astype(np.int32)
    degree = np.diff(graph.indptr).astype(np.int64)
    if name == "triangles":
        # Leading edges towards higher degree makes SciPy several times faster, as it does tenon.
        order = np.argsort(degree, kind="stable")
        upward = sparse.triu(graph[order][:, order], format="csr")
        return int((upward @ upward).multiply(upward).sum())
    paths = sparse.triu(graph @ graph, k=1, format="coo")
    a, b, shared = (values.astype(np.int64) for values in (paths.row, paths.col, paths.data))
    total = degree[a] + degree[b] - shared
    rows = pa.table({"a": a, "b": b, "shared": shared, "total": total, "score": shared / total})
    pq.write_table(rows, folder / "out.parquet", compression="snappy")
    return None


def with_networkit(folder: Path, threads: int) -> int:
    """Counts triangles by way of clustering coefficients, the fastest of its ways."""
    nk.setNumberOfThreads(threads)
    ends = [column.to_numpy() for column in pq.read_table(folder / "left.parquet").columns]
    graph = nk.Graph(int(np.max(ends)) + 1)
    graph.addEdges(tuple(one.astype(np.uint64) for one in ends))
    graph.removeSelfLoops()
    graph.removeMultiEdges()
    closed = np.array(nk.centrality.LocalClusteringCoefficient(graph, turbo=True).run().scores())
    degree = np.array(nk.centrality.DegreeCentrality(graph).run().scores())
    return round(float((closed * degree * (degree - 1)).sum()) / 6)


def race(folder: Path, name: str, peer: str, threads: int) -> None:
    start = time.perf_counter()
    if peer == "duckdb":
        answer = with_duckdb(folder, name, threads)
    elif peer == "scipy":
        answer = with_scipy(folder, name)
    elif peer == "networkit":
        answer = with_networkit(folder, threads)
    else:
        answer = with_polars(folder, name, streaming=peer == "polars")
    print(json.dumps([str(answer), time.perf_counter() - start]))
