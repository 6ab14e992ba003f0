"""How fast data comes in: beside pandas with mlxtend, and beside Polars."""

import gzip
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from harness import (
    check_answer,
    format_duration,
    format_megabytes,
    format_ratio,
    get_data_path,
    measure_peak_memory,
    print_heading,
    print_row,
    time_call,
)

MIN_SUPPORT, MIN_CONFIDENCE = 0.01001, 0.50001  # off every threshold, where mlxtend's rounding loses rules
CELL_COUNT = 10_000_000
LABEL_COUNT = 50_000
BASKET_SIZE = 10
MATRIX_WIDTH = 2_000
MATRIX_DENSITY = 0.005
FILE_NAMES = {
    "Lists in Parquet": "lists.parquet",
    "Lists in ten Parquet files": "parts",
    "Lists in JSON Lines": "lists.jsonl",
    "Lists in a JSON array": "lists.json",
    "Joined text in CSV": "joined.csv",
    "List text in CSV": "list-text.csv",
    "Matrix in Parquet": "matrix.parquet",
    "Matrix in CSV": "matrix.csv",
    "Matrix in gzipped CSV": "matrix.csv.gz",
}


def mine_with_rulealg(path):
    import rulealg as ra

    with warnings.catch_warnings(action="ignore", category=ra.DataWarning):  # some codes differ only by case
        db = ra.read_table(path, "InvoiceNo", "StockCode")
    rules = db.rules(MIN_SUPPORT, MIN_CONFIDENCE)
    return {(rule.body.labels, rule.head.labels) for rule in rules}


def mine_with_mlxtend(path):
    """Read two columns as categories, fill a boolean matrix directly, and run FP-growth."""
    import pandas as pd
    from mlxtend.frequent_patterns import association_rules, fpgrowth

    frame = pd.read_csv(path, usecols=["InvoiceNo", "StockCode"], dtype="category")
    invoices, codes = frame["InvoiceNo"].cat, frame["StockCode"].cat
    matrix = np.zeros((len(invoices.categories), len(codes.categories)), np.bool_)
    matrix[invoices.codes, codes.codes] = True
    itemsets = fpgrowth(pd.DataFrame(matrix, columns=codes.categories, copy=False), MIN_SUPPORT, use_colnames=True)
    rules = association_rules(itemsets, min_threshold=MIN_CONFIDENCE)
    return set(zip(rules["antecedents"], rules["consequents"]))


def prepare_mining(mine, directory):
    """Return the call of `mine` on Online Retail, once a small file has loaded its libraries."""
    small = directory / "small.csv"
    small.write_text("InvoiceNo,StockCode\n" + "".join(f"{n // 3},c{n % 4}\n" for n in range(99)))
    mine(small)
    return partial(mine, get_data_path("shops/online_retail_full.csv.gz"))


def compare_file_to_rules(directory):
    print_heading("From Online Retail's gzipped CSV to rules", "What", "pandas and mlxtend", "rulealg", "Ratio")
    peer_time, expected = time_call(prepare_mining(mine_with_mlxtend, directory))
    our_time, result = time_call(prepare_mining(mine_with_rulealg, directory))
    check_answer(result, expected, "Online Retail")
    print_row("Time", format_duration(peer_time), format_duration(our_time), format_ratio(peer_time / our_time))
    peaks = (measure_peak_memory(prepare_mining, mine, directory) for mine in (mine_with_mlxtend, mine_with_rulealg))
    for description, peer_bytes, our_bytes in zip(("Memory added by the call", "Peak of the process"), *peaks):
        print_row(
            description, format_megabytes(peer_bytes), format_megabytes(our_bytes), format_ratio(peer_bytes / our_bytes)
        )


def write_baskets(directory, cell_count):
    """Write the same random baskets, of `cell_count` items in all, in each layout and format."""
    import polars as pl

    random = np.random.default_rng(0)
    labels = pl.Series([f"product {number}" for number in range(LABEL_COUNT)])
    keys = np.sort(random.integers(0, cell_count // BASKET_SIZE, cell_count))
    codes = (random.random(cell_count) ** 3 * LABEL_COUNT).astype(int)
    frame = pl.DataFrame({"key": keys, "item": labels.gather(codes)})
    frame.write_parquet(directory / "long.parquet")
    lists = frame.group_by("key", maintain_order=True).agg("item")
    lists.write_parquet(directory / "lists.parquet")
    (directory / "parts").mkdir()
    for index, part in enumerate(lists.iter_slices(len(lists) // 10 + 1)):
        part.write_parquet(directory / "parts" / f"{index}.parquet")
    lists.write_ndjson(directory / "lists.jsonl")
    lists.write_json(directory / "lists.json")
    item = pl.col("item")
    lists.with_columns(item.list.join("|")).write_csv(directory / "joined.csv")
    lists.with_columns(item=pl.format('["{}"]', item.list.join('", "'))).write_csv(directory / "list-text.csv")


def write_matrix(directory, cell_count):
    """Write the same sparse 0/1 matrix of `cell_count` cells in each format."""
    import polars as pl

    is_set = np.random.default_rng(0).random((cell_count // MATRIX_WIDTH, MATRIX_WIDTH)) < MATRIX_DENSITY
    frame = pl.DataFrame(is_set.astype(np.int8), [f"product {number}" for number in range(MATRIX_WIDTH)], orient="row")
    frame.write_parquet(directory / "matrix.parquet")
    frame.write_csv(directory / "matrix.csv")
    (directory / "matrix.csv.gz").write_bytes(gzip.compress((directory / "matrix.csv").read_bytes(), 1))


def load_with_polars(path):
    """Return a frame with a row for each item of each transaction."""
    import polars as pl

    readers = {".csv": pl.read_csv, ".gz": pl.read_csv, ".json": pl.read_json, ".jsonl": pl.read_ndjson}
    frame = readers.get(path.suffix, pl.read_parquet)(path)
    if path.name.startswith("matrix"):
        cells = frame.with_row_index("key").unpivot(index="key", variable_name="item")
        return cells.filter(pl.col("value") > 0)
    if path.name == "joined.csv":
        frame = frame.with_columns(pl.col("item").str.split("|"))
    elif path.name == "list-text.csv":
        frame = frame.with_columns(pl.col("item").str.json_decode(pl.List(pl.String)))
    return frame.explode("item")


def load_with_rulealg(path):
    import rulealg as ra

    if path.name.startswith("matrix"):
        return ra.read(path)
    return ra.read_table(path, "key", "item", item_sep="|" if path.name == "joined.csv" else None)


def prepare_load(load, warmup_path, path):
    """Return the call of `load` on `path`, once `warmup_path` has loaded its libraries."""
    load(warmup_path)
    return partial(load, path)


def time_loads(path):
    """Return the times of Polars and of rulealg for `path`, after checking that their results agree."""
    import rulealg as ra

    polars_time, exploded = time_call(partial(load_with_polars, path))
    our_time, db = time_call(partial(load_with_rulealg, path))
    expected = exploded["item"].n_unique(), exploded.filter(item="product 7")["key"].n_unique()
    check_answer((len(db.items), db.count(ra.has("product 7"))), expected, path.name)
    return polars_time, our_time


def compare_layouts(warmup_directory, small_directory, large_directory):
    """Measure each layout and format at `CELL_COUNT` cells, and at a tenth of that."""
    columns = ("Polars", "rulealg", "Times as long", "At a tenth", "Polars' memory", "Memory", "At a tenth")
    print_heading("Ten million cells from a file to a Database, beside Polars' read and explode", "From", *columns)
    for description, name in FILE_NAMES.items():
        polars_time, our_time = time_loads(large_directory / name)
        small_time = time_call(partial(load_with_rulealg, small_directory / name), duration=1.0)[0]
        peaks = [
            measure_peak_memory(prepare_load, load, warmup_directory / name, directory / name)[0]
            for load, directory in [
                (load_with_polars, large_directory),
                (load_with_rulealg, large_directory),
                (load_with_rulealg, small_directory),
            ]
        ]
        times = (
            format_duration(polars_time),
            format_duration(our_time),
            f"{our_time / polars_time:.1f}",
            format_duration(small_time),
        )
        print_row(description, *times, *map(format_megabytes, peaks))


def compare_long_tables(path):
    """Time the long table in the Parquet file `path`, and its frame in each library."""
    import polars as pl

    import rulealg as ra

    frame = pl.read_parquet(path)
    expected = frame["key"].n_unique(), frame["item"].n_unique(), frame.filter(item="product 7")["key"].n_unique()
    frame_time = time_call(lambda: frame.group_by("key").agg("item"))[0]
    file_time = time_call(lambda: pl.read_parquet(path).group_by("key").agg("item"))[0]

    def load_and_encode(load, source):
        db = load(source, "key")
        return db, db.items  # a frame's columns are encoded on first use

    print_heading(
        "Ten million rows to a Database", "From", "Polars' group_by(key).agg(item)", "rulealg", "Times as long"
    )
    for name, load, source, polars_time in [
        ("Parquet file", ra.read_table, path, file_time),
        ("Polars frame", ra.Database.from_table, frame, frame_time),
        ("pandas frame", ra.Database.from_table, frame.to_pandas(), frame_time),
        ("Arrow table", ra.Database.from_table, frame.to_arrow(), frame_time),
    ]:
        our_time, (db, vocabulary) = time_call(partial(load_and_encode, load, source))
        check_answer((len(db), len(vocabulary), db.count(ra.has("product 7"))), expected, name)
        print_row(name, format_duration(polars_time), format_duration(our_time), f"{our_time / polars_time:.1f}")


def write_files(parent, cell_count):
    """Write the files of `cell_count` cells to a new directory in `parent`, and return it."""
    directory = parent / str(cell_count)
    directory.mkdir()
    write_baskets(directory, cell_count)
    write_matrix(directory, cell_count)
    return directory


def main():
    with TemporaryDirectory() as name:
        parent = Path(name)
        compare_file_to_rules(parent)
        directories = [write_files(parent, CELL_COUNT // divisor) for divisor in (100, 10, 1)]
        compare_long_tables(directories[-1] / "long.parquet")
        compare_layouts(*directories)
