"""scan_table: beside our own time in memory, beside Spark, and on more rows than the workers can hold.

    python bench/scanning.py memory spark scale [--directory DIRECTORY] [--spark PYTHON]

Files are generated once in the directory, by default a temporary one. `scale` needs about 15 GB of disk.
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from distributed import Client, LocalCluster

import rulealg as ra
from harness import check_answer, format_ratio, print_heading, print_row, read_memory_status, time_call

ITEM_COUNT, BUNDLE_COUNT, BUNDLE_SIZE = 10_000, 2000, 4
FILE_ROWS = 5_000_000
SPARK_SUPPORT = 0.001
SPARK_PROGRAM = """
import json, os, sys, threading, time
from pyspark.ml.fpm import FPGrowth
from pyspark.sql import SparkSession, functions as F

support, timeout, directory, *files = sys.argv[1:]
settings = {"driver.host": "127.0.0.1", "driver.bindAddress": "127.0.0.1", "ui.enabled": "false",
            "local.dir": directory, "driver.memory": "12g", "sql.shuffle.partitions": "8",
            "ui.showConsoleProgress": "false"}
builder = SparkSession.builder.master("local[2]")
for name, value in settings.items():
    builder = builder.config(f"spark.{name}", value)
spark = builder.getOrCreate()

def mine_itemsets(rows, support):
    baskets = rows.groupBy("order").agg(F.collect_set("product").alias("items")).select("items").cache()
    itemsets = FPGrowth(minSupport=support, numPartitions=8).fit(baskets).freqItemsets
    return itemsets.agg(F.count("*"), F.sum("freq")).first()

def print_result(*answer):
    print(json.dumps([time.perf_counter() - start, *answer]), flush=True)
    os._exit(0)

spark.sparkContext.setLogLevel("ERROR")
mine_itemsets(spark.read.parquet(*files).limit(20_000), 0.02)  # warms the JVM up
start = time.perf_counter()
threading.Timer(float(timeout), print_result).start()
print_result(*mine_itemsets(spark.read.parquet(*files), float(support)))
"""


def generate_sales(rows, first_order, seed):
    """Return orders of ten rows on average. 40% of rows come from bundles; popularity falls as 1 / (rank + 10)."""
    rng = np.random.default_rng(seed)

    def draw_skewed(choices, size):
        return (10 * (choices / 10 + 1) ** rng.random(size, np.float32) - 10).astype(np.int32).clip(0, choices - 1)

    bundles = np.random.default_rng(0).integers(ITEM_COUNT, size=(BUNDLE_COUNT, BUNDLE_SIZE), dtype=np.int32)
    orders = rows // 10
    single_item_orders = np.append(np.arange(orders), rng.integers(orders, size=rows - (BUNDLE_SIZE + 1) * orders))
    keys = np.append(single_item_orders, np.repeat(rng.integers(orders, size=orders), BUNDLE_SIZE))
    products = np.append(draw_skewed(ITEM_COUNT, len(single_item_orders)), bundles[draw_skewed(BUNDLE_COUNT, orders)])
    pairs = np.sort(keys + first_order << 32 | products)
    return pa.table({"order": (pairs >> 32).astype(np.int32), "product": pairs.astype(np.int32)})


def ensure_files(directory, rows):
    """Return the paths of files that hold `rows` rows. Alternate rows go to two files, so most orders span both."""
    paths = []
    for first in range(0, rows, 2 * FILE_ROWS):
        pair = [directory / f"{first:010}-{half}.parquet" for half in range(2)]
        paths += pair
        if not pair[-1].exists():
            table = generate_sales(2 * FILE_ROWS, first // 10, seed=first + 1)
            for half, path in enumerate(pair):
                pq.write_table(table.take(np.arange(half, len(table), 2)), path, row_group_size=500_000)
    return paths


@contextmanager
def start_two_workers(memory_limit):
    """Yield a client of a cluster with Dask's default settings, whose workers have loaded the kernels."""
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 40}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=memory_limit, **settings)
    with cluster, Client(cluster) as client, TemporaryDirectory() as directory:
        path = Path(directory, "small.parquet")
        pq.write_table(generate_sales(100_000, 0, 0), path, row_group_size=10_000)
        mine_on_cluster([path], 0.001, client)
        yield client


def mine_in_memory(path, support):
    return ra.read_table(path, "order", "product").itemsets(support)


def mine_on_cluster(paths, support, client):
    return ra.scan_table(paths, "order", "product", client=client).itemsets(support, progress=False)


def summarize_itemsets(itemsets):
    return len(itemsets), int(itemsets.measure("count").sum())


def format_seconds(time):
    return f"{time:,.{1 if time >= 10 else 2}f} s"


def compare_with_memory(arguments):
    columns = "Rows", "Support", "Itemsets", "In memory", "Running cluster", "Slower by", "With its start", "Slower by"
    print_heading("Beside our own time in memory, from one Parquet file", *columns)
    table = pq.read_table(ensure_files(arguments.directory, 20_000_000))
    layouts = {
        "by order": table.sort_by("order"),
        "at random": table.take(np.random.default_rng(0).permutation(len(table))),
    }
    for name, rows in layouts.items():
        path = arguments.directory / "one.parquet"
        pq.write_table(rows, path)
        for support in (0.001, 0.0001):
            memory_time, expected = time_call(partial(mine_in_memory, path, support), duration=4)
            with start_two_workers("4GB") as client:
                cluster_time, result = time_call(partial(mine_on_cluster, path, support, client), duration=6)
            check_answer(result.to_pandas().equals(expected.to_pandas()), True, "the itemsets and their order")
            cold_time, _ = time_call(partial(mine_on_cluster, path, support, None), duration=0.1)
            times = (
                cell
                for value in (cluster_time, cold_time)
                for cell in (format_seconds(value), format_ratio(value / memory_time))
            )
            print_row(f"20,000,000 {name}", f"{support:.2%}", f"{len(result):,}", format_seconds(memory_time), *times)


def compare_with_spark(arguments):
    columns = "Transactions", "Itemsets", "Spark", "Running cluster", "Faster by", "With its start", "Faster by"
    print_heading(f"Beside Spark's FPGrowth, at a support of {SPARK_SUPPORT:.1%}", *columns)
    table = pq.read_table(ensure_files(arguments.directory, 10_000_000))
    for transactions in arguments.transactions:
        rows = table.filter(pc.field("order") < transactions)
        paths = [arguments.directory / f"spark-{half}.parquet" for half in range(2)]
        for half, path in enumerate(paths):
            pq.write_table(rows[half * len(rows) // 2 : (half + 1) * len(rows) // 2], path, row_group_size=500_000)
        with start_two_workers("4GB") as client:
            cluster_time, result = time_call(partial(mine_on_cluster, paths, SPARK_SUPPORT, client), duration=6)
        cold_time, _ = time_call(partial(mine_on_cluster, paths, SPARK_SUPPORT, None), duration=0.1)
        with TemporaryDirectory() as directory:
            command = [
                arguments.spark,
                "-P",
                "-c",
                SPARK_PROGRAM,
                *map(str, (SPARK_SUPPORT, arguments.timeout, directory, *paths)),
            ]
            environment = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": arguments.spark}
            peer_time, *expected = json.loads(subprocess.check_output(command, env=environment, cwd=directory))
        if expected:
            check_answer(summarize_itemsets(result), tuple(expected), "Spark's itemsets")
        prefix = "" if expected else "over "
        times = (
            cell
            for value in (cluster_time, cold_time)
            for cell in (format_seconds(value), prefix + format_ratio(peer_time / value))
        )
        print_row(f"{transactions:,}", f"{len(result):,}", prefix + format_seconds(peer_time), *times)


def measure_scaling(arguments):
    columns = "Rows", "Itemsets", "Grouping", "Mining", "For each row", "Shuffled to group", "to mine"
    print_heading("Two workers of 1.5 GB each", *columns, "Largest worker", "Client", "Workers lost")
    for rows in arguments.rows:
        paths = ensure_files(arguments.directory, rows)
        with start_two_workers("1.5GB") as client, ra.scan_table(paths, "order", "product", client=client) as scanned:
            workers = client.run(os.getpid)
            checkpoints = [(perf_counter(), count_shuffled_bytes(client))]
            len(scanned)
            checkpoints.append((perf_counter(), count_shuffled_bytes(client)))
            result = scanned.itemsets(0.0001, progress=False)
            checkpoints.append((perf_counter(), count_shuffled_bytes(client)))
            lost_worker_count = len(workers.items() - client.run(os.getpid).items())
            check_answer(lost_worker_count, 0, "the workers lost")
            worker_peak = max(read_memory_status(process_id, "VmHWM") for process_id in workers.values())
            client_peak = read_memory_status("self", "VmHWM")
            sample = result[:: len(result) // 1000 + 1]
            check_answer(sample.on(scanned).measure("count").tolist(), sample.measure("count").tolist(), "a recount")
        times, sizes = np.diff(checkpoints, axis=0).T
        print_row(
            f"{rows:,}", f"{len(result):,}", *map(format_seconds, times), f"{times.sum() / rows * 1e9:.0f} ns",
            *(f"{value / 1e9:.2f} GB" for value in (*sizes, worker_peak, client_peak)), lost_worker_count,
        )  # fmt: skip


def count_shuffled_bytes(client):
    """Return the bytes that Dask's shuffles have taken in so far."""

    def count_on_worker(dask_worker):
        return sum(value for key, value in dask_worker.digests_total.items() if key[-2:] == ("p2p-shards", "bytes"))

    return sum(client.run(count_on_worker).values())


if __name__ == "__main__":
    parts = {"memory": compare_with_memory, "spark": compare_with_spark, "scale": measure_scaling}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--directory", type=Path, help="where to keep the generated files")
    parser.add_argument("--spark", default=sys.executable, metavar="PYTHON", help="an interpreter that has pyspark")
    parser.add_argument("--transactions", type=int, nargs="+", default=[100_000, 1_000_000], help="for spark")
    parser.add_argument("--timeout", type=float, default=3600, help="the seconds after which Spark is stopped")
    parser.add_argument("--rows", type=int, nargs="+", default=[50_000_000, 500_000_000], help="for scale")
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary:
        arguments.directory = (arguments.directory or Path(temporary)).resolve()
        for part in arguments.parts:
            parts[part](arguments)
