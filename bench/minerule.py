"""MINE RULE beside the Python call that means the same, and the cost of conditions and clusters."""

from functools import partial

import duckdb
import numpy as np
import polars as pl

import rulealg as ra
from harness import check_answer, format_duration, get_data_path, load_baskets, print_heading, print_row, time_call
from rulealg import agg, body_col, col, head_col

COPIES = 3
LATER = {"cluster_by": "Date", "cluster_having": body_col("Date") < head_col("Date")}


def format_statement(source, item, key, support):
    return (
        f"MINE RULE r AS SELECT DISTINCT 1..n {item} AS BODY, 1..n {item} AS HEAD FROM {source} GROUP BY {key} "
        f"EXTRACTING RULES WITH SUPPORT: {support}, CONFIDENCE: 0.5"
    )


def build_long_retail():
    """Return the retail baskets as a long table with text labels, several times over."""
    lists = load_baskets("retail") * COPIES
    keys = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    frame = pl.DataFrame({"t": keys, "item": np.concatenate(lists), "shop": keys % 10})
    return frame.with_columns(pl.format("product {}", "item").alias("item"))


def compare_with_python():
    print_heading("MINE RULE", "Data", "Rules", "Python", "MINE RULE", "Added")
    frame = build_long_retail()
    path = get_data_path("shops/online_retail_full.csv.gz")
    pandas = frame.to_pandas()
    connection = duckdb.connect()
    connection.from_arrow(frame.to_arrow()).create("sales")

    def load_table(table):
        return ra.Database.from_table(table, "t", "item")

    rows = f"{len(frame):,} rows"
    plain = format_statement("sales", "item", "t", 0.0002)
    filtered = format_statement("sales WHERE shop > 1", "item", "t", 0.0002)
    cases = [
        (f"Polars, {rows}", lambda: load_table(frame), 0.0002, plain, {"sales": frame}),
        ("Polars, with WHERE", lambda: load_table(frame).where(col("shop") > 1), 0.0002, filtered, {"sales": frame}),
        ("pandas, with WHERE", lambda: load_table(pandas).where(col("shop") > 1), 0.0002, filtered, {"sales": pandas}),
        (
            "DuckDB, with WHERE",
            lambda: load_table(connection.sql("FROM sales WHERE shop > 1").pl()),
            0.0002,
            filtered,
            connection,
        ),
        (
            f"{path.name}, with WHERE",
            lambda: ra.read_table(path, "InvoiceNo", "StockCode").where(col("Quantity") > 0),
            0.01,
            format_statement("sales WHERE Quantity > 0", "StockCode", "InvoiceNo", 0.01),
            {"sales": path},
        ),
    ]
    for title, load_database, support, text, tables in cases:
        python_time, expected = time_call(
            lambda load_database=load_database, support=support: load_database().rules(support, 0.5)
        )
        sql_time, result = time_call(partial(ra.mine_rule, text, tables))
        check_answer(result == expected, True, title)
        print_row(
            title,
            f"{len(result):,}",
            format_duration(python_time),
            format_duration(sql_time),
            f"{sql_time / python_time - 1:+.0%}",
        )


def time_conditions():
    """Each time includes the pairing of clusters or rows, which a database would keep for the next call."""
    print_heading("Conditions and clusters", "Data", "Conditions, min count", "Rules", "Mining", "Counting again")
    members = ra.read_table(get_data_path("shops/Groceries_dataset.csv"), "Member_number", "itemDescription")
    customers = ra.read_table(
        get_data_path("shops/online_retail_full.csv.gz"), "CustomerID", "StockCode", drop_unkeyed=True
    )
    invoices = {
        "cluster_by": "InvoiceNo",
        "cluster_having": agg.max(body_col("InvoiceDate")) < agg.min(head_col("InvoiceDate")),
    }
    cases = [
        ("Groceries by member", members, "a later date", LATER, 10),
        ("Groceries by member", members, "a later date", LATER, 2),
        ("Groceries by member", members, "any later rows", {"condition": LATER["cluster_having"]}, 10),
        ("Online Retail by customer", customers, "a later invoice", invoices, 50),
        (
            "Online Retail by customer",
            customers,
            "a cheaper head",
            {"condition": body_col("UnitPrice") > head_col("UnitPrice")},
            80,
        ),
    ]
    for data, db, title, conditions, min_count in cases:

        def copy_database(db=db):
            return (db | db,)

        mining_time, rules = time_call(partial(ra.Database.rules, min_count=min_count, **conditions), copy_database)
        counting_time, recounted = time_call(rules.on, copy_database)
        check_answer(np.array_equal(recounted.measure("count"), rules.measure("count")), True, title)
        print_row(
            data,
            f"{title}, {min_count}",
            f"{len(rules):,}",
            format_duration(mining_time),
            format_duration(counting_time),
        )


def main():
    compare_with_python()
    time_conditions()
