"""TPC-DS query 3, on tables of the benchmark's shape from our own generator."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

FIRST_DATE_KEY = 2_415_022  # of 1900-01-02


def make_tpcds(folder: Path, scale: float) -> None:
    """As at scale factor 5: five years of sales, unsorted, with 4.5% of a nullable column null."""
    rng = np.random.default_rng(1)
    days = np.datetime64("1900-01-02") + np.arange(73_049)
    months = days.astype("datetime64[M]").astype(np.int32)
    date_dim = {
        "d_date_sk": FIRST_DATE_KEY + np.arange(len(days), dtype=np.int32),
        "d_date": days,
        "d_year": 1970 + months // 12,
        "d_moy": 1 + months % 12,
    }
    items = 54_000
    brands = rng.integers(1_001_001, 1_001_950, items, dtype=np.int32)
    item = {
        "i_item_sk": 1 + np.arange(items, dtype=np.int32),
        "i_brand_id": brands,
        "i_brand": pc.binary_join_element_wise("brand #", pa.array(brands).cast(pa.string()), ""),
        "i_manufact_id": rng.integers(1, 1001, items, dtype=np.int32),
    }
    rows = int(14_400_000 * scale)
    tickets = np.arange(rows) // 12

    def nullable(values: NDArray[np.integer]) -> pa.Array:
        return pa.array(values.astype(np.int32), mask=rng.random(rows) < 0.045)

    first_sale = FIRST_DATE_KEY + int(np.searchsorted(days, np.datetime64("1998-01-02")))
    cents = nullable(rng.integers(1, 101, rows) * rng.integers(0, 20_000, rows))
    store_sales = {
        "ss_sold_date_sk": nullable(first_sale + rng.integers(0, 1827, rows)[tickets]),
        "ss_item_sk": rng.integers(1, items + 1, rows, dtype=np.int32),
        "ss_ticket_number": tickets,
        "ss_ext_sales_price": cents.view(pa.decimal32(7, 2)).cast(pa.decimal128(7, 2)),
    }
    for name, columns in {"date_dim": date_dim, "item": item, "store_sales": store_sales}.items():
        pq.write_table(pa.table(columns), folder / f"{name}.parquet", store_decimal_as_integer=True)
