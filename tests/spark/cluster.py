"""A Spark cluster on this machine: two executor processes, on loopback."""

import os
import sys

from pyspark.sql import SparkSession


def local_cluster(folder, python=sys.executable, settings=None):
    os.environ |= {
        "PYSPARK_PYTHON": python,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_WORKER_DIR": str(folder),
    }
    usual = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "4",
        "spark.sql.session.timeZone": "Asia/Kolkata",
        "spark.sql.warehouse.dir": str(folder),
        "spark.executorEnv.PYTHONPATH": os.environ["PYTHONPATH"],
        "spark.executorEnv.PYTHONDONTWRITEBYTECODE": "1",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.shuffle.io.retryWait": "1s",
    }
    return (
        SparkSession.builder.master("local-cluster[2,1,1024]")
        .config(map=usual | (settings or {}))
        .getOrCreate()
    )
