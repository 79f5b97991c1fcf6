"""How polars-bio runs the overlap race. It needs an older Polars, and so a Python of its own."""

import importlib
import json
import os
import sys
import time
import warnings


def main() -> None:
    folder, threads = sys.argv[1:]
    os.environ["TQDM_DISABLE"] = "1"
    warnings.filterwarnings("ignore", "Coordinate system")
    bio = importlib.import_module("polars_bio")
    bio.set_option("datafusion.execution.target_partitions", threads)
    bio.set_option("datafusion.bio.coordinate_system_zero_based", "true")
    start = time.perf_counter()
    pairs = bio.overlap(
        f"{folder}/left.parquet", f"{folder}/right.parquet", suffixes=("", "_right")
    )
    pairs = pairs.drop("chrom_right").rename({"gene_right": "gene"})
    pairs.sink_parquet(f"{folder}/out.parquet", compression="snappy", maintain_order=False)
    print(json.dumps(["None", time.perf_counter() - start]))


if __name__ == "__main__":
    main()
