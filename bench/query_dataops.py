"""Partitions beside one selection, and text tests, date parts, joins and concatenation beside Polars."""

import tracemalloc

import numpy as np
import polars as pl

import rulealg as ra
from harness import check_answer, format_duration, format_megabytes, format_ratio, print_heading, print_row, time_call
from rulealg import agg, col

ROW_COUNT = 2_000_000
STORE_COUNT = 500
PRODUCT_COUNT = 5000


def generate_sales():
    """Return a long table with ten rows in an average basket, each of which has one store and one time."""
    generator = np.random.default_rng(0)
    basket_count = ROW_COUNT // 10
    baskets = np.sort(generator.integers(basket_count, size=ROW_COUNT))
    minutes = generator.integers(365 * 24 * 60, size=basket_count).astype("m8[m]")
    names = pl.Series([f"product {index} of brand {index % 97}" for index in range(PRODUCT_COUNT)])
    return pl.DataFrame(
        {
            "basket": baskets,
            "product": names.gather(generator.integers(PRODUCT_COUNT, size=ROW_COUNT)),
            "store": generator.integers(STORE_COUNT, size=basket_count)[baskets],
            "time": (np.datetime64("2024-01-01", "us") + minutes)[baskets],
            "quantity": generator.integers(1, 10, size=ROW_COUNT),
        }
    )


def measure_allocation(call):
    """Return the peak number of bytes that `call` allocates."""
    tracemalloc.start()
    call()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak_bytes


def compare_with_one_selection(db):
    def select_one():
        return [len(db.where(col("store") == 0))]

    def partition_all():
        return list(map(len, db.partition_by("store").values()))

    one_time, (first_size,) = time_call(select_one)
    all_time, sizes = time_call(partition_all)
    check_answer((len(sizes), sizes[0], sum(sizes)), (STORE_COUNT, first_size, len(db)), "partition_by")
    one_bytes, all_bytes = map(measure_allocation, (select_one, partition_all))
    print_heading(
        f"{STORE_COUNT} views of {ROW_COUNT:,} rows, and their sizes", "", "One where", "partition_by", "Ratio"
    )
    print_row("Time", format_duration(one_time), format_duration(all_time), format_ratio(all_time / one_time))
    print_row("Memory", format_megabytes(one_bytes), format_megabytes(all_bytes), format_ratio(all_bytes / one_bytes))


def compare_with_polars(frame, db):
    """Each operation ends in a count of baskets, so that no lazy work is left out. The columns are already encoded."""

    def count_baskets(rows, condition):
        return rows.lazy().filter(condition).select(pl.col("basket").n_unique()).collect().item()

    products = frame.select(pl.col("product").unique().sort()).with_row_index("shelf")
    halves = list(db.partition_by(col("store") < STORE_COUNT // 2).values())
    frame_halves = frame.with_columns(half=pl.col("store") < STORE_COUNT // 2).partition_by("half", include_key=False)
    operations = {
        "str.matches": (
            lambda: count_baskets(frame, pl.col("product").str.contains(r"brand \d$")),
            lambda: db.count(col("product").str.matches(r"brand \d$")),
        ),
        "dt.week": (
            lambda: count_baskets(frame, pl.col("time").dt.week() == 10),
            lambda: db.count(col("time").dt.week == 10),
        ),
        "with_columns(agg.sum)": (
            lambda: count_baskets(frame.with_columns(total=pl.sum("quantity").over("basket")), pl.col("total") > 70),
            lambda: db.with_columns(total=agg.sum("quantity")).count(col("total") > 70),
        ),
        "join": (
            lambda: count_baskets(frame.lazy().join(products.lazy(), on="product", how="left"), pl.col("shelf") < 9),
            lambda: db.join(products, on="product").count(col("shelf") < 9),
        ),
        "concat": (
            lambda: pl.concat(frame_halves, rechunk=True)["basket"].n_unique(),
            lambda: len(ra.concat(halves)),
        ),
    }
    print_heading(f"Table operations on {ROW_COUNT:,} rows", "Operation", "Polars", "rulealg", "Ratio")
    for title, (peer_call, our_call) in operations.items():
        peer_time, expected = time_call(peer_call, duration=1)
        our_time, actual = time_call(our_call, duration=1)
        check_answer(actual, expected, title)
        print_row(title, format_duration(peer_time), format_duration(our_time), format_ratio(peer_time / our_time))


def main():
    frame = generate_sales()
    db = ra.Database.from_table(frame, group_by="basket", items="product")
    compare_with_one_selection(db)
    compare_with_polars(frame, db)
