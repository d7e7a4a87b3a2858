"""Start Spark and Prefect side by side, as they come, and run an empty task in each: bare_start.py THREADS."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor


def in_spark() -> int:
    from pyspark import SparkConf, SparkContext

    loopback = [("spark.driver.host", "127.0.0.1"), ("spark.driver.bindAddress", "127.0.0.1")]
    conf = SparkConf().setMaster(f"local[{sys.argv[1]}]").setAll([*loopback, ("spark.ui.enabled", "false")])
    return SparkContext(conf=conf).parallelize([0], 1).count()


if __name__ == "__main__":
    os.environ["PREFECT_SERVER_EPHEMERAL_ENABLED"] = "true"
    with ThreadPoolExecutor() as pool:
        spark = pool.submit(in_spark)
        from prefect import flow, task

        flow(lambda: task(lambda: None, name="empty")(), name="empty")()
        spark.result()
