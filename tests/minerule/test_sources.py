"""The rows that FROM selects, whatever their order, and the limits of the embedded engine."""

import subprocess
import sys
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import rulealg as ra
from rulealg import col
from rulealg.data.sql.embedded import connect_duckdb
from tests.helpers.statements import build_statement, create_group, get_pair_counts, make_group, mine_pairs

ODD_STORES = tuple(range(1, 14, 2))
ODD_NAMES = tuple(f"s{store}" for store in ODD_STORES)


@pytest.fixture(scope="module")
def large_frame():
    """Return so many rows that DuckDB scans them in several threads. Each store has its own items."""
    rng = np.random.default_rng(0)
    groups = np.arange(600_000) // 3
    stores = rng.integers(0, 20, groups[-1] + 1)[groups]
    columns = {"t": groups, "store": stores, "item": stores * 10 + rng.integers(0, 3, len(groups))}
    frame = pl.DataFrame(columns | {"price": rng.integers(1, 9, len(groups))})
    return frame.with_columns(name=pl.format("s{}", "store"))


@pytest.mark.slow
@pytest.mark.parametrize("convert", [pl.DataFrame.clone, pl.DataFrame.to_pandas, ra.Database.from_table])
@pytest.mark.parametrize(
    ("where", "condition"),
    [
        (f"store IN {ODD_STORES}", col("store").is_in(ODD_STORES)),
        (f"store NOT IN {ODD_STORES}", ~col("store").is_in(ODD_STORES)),
        (f"name IN {ODD_NAMES}", col("name").is_in(ODD_NAMES)),
    ],
)
def test_where_selects_the_same_rows_as_python(large_frame, convert, where, condition):
    expected = ra.Database.from_table(large_frame, "t", "item").where(condition).rules(0, body_size=1, head_size=1)
    rules = mine_pairs({"buys": convert(large_frame)}, source=f"buys WHERE {where}")
    assert get_pair_counts(rules) == get_pair_counts(expected)


@pytest.mark.slow
@pytest.mark.parametrize("is_frame", [False, True])
def test_conditions_equal_the_self_join_when_duckdb_works_in_parallel(large_frame, is_frame):
    condition = f"BODY.price // HEAD.price = 1 AND BODY.store IN {ODD_STORES} AND BODY.name LIKE 's1%'"
    having = "SUM(price % 3) > 1"
    with duckdb.connect(config={"threads": 4, "preserve_insertion_order": False}) as connection:
        connection.from_arrow(large_frame.to_arrow()).create("buys")
        expected = connection.sql(
            f"""SELECT BODY.item || '' || HEAD.item, count(DISTINCT t) FROM buys BODY JOIN buys HEAD USING (t)
            WHERE BODY.item <> HEAD.item AND {condition} AND t IN (SELECT t FROM buys GROUP BY t HAVING {having})
            GROUP BY ALL"""
        ).fetchall()
        rules = mine_pairs({"buys": large_frame} if is_frame else connection, condition, clauses=f"HAVING {having}")
    assert len(expected) == 18
    assert get_pair_counts(rules) == dict(expected)


@pytest.mark.parametrize("convert", [dict, pd.DataFrame, ra.Database.from_table])
@pytest.mark.parametrize("source", ["buys", "(SELECT * FROM buys)"])
@pytest.mark.parametrize(("common", "rare"), [(Decimal(1), Decimal("1.25")), (None, Decimal("1.25"))])
def test_a_column_type_is_inferred_from_all_rows(convert, source, common, rare):
    prices = [common] * 5000
    prices[2502:2504] = rare, rare
    table = convert({"t": [index // 2 for index in range(5000)], "item": ["a", "b"] * 2500, "price": prices})
    rules = mine_pairs({"buys": table}, source=f"{source} WHERE price > 1.1")
    assert (rules.database.ids, get_pair_counts(rules)) == ([1251], {"ab": 1, "ba": 1})


def test_text_that_spells_a_list_is_one_item():
    table = {"t": [1, 1, 2], "item": ["['a', 'b']", "['c']", "['d', 'e']"]}
    assert len(mine_pairs({"buys": table}, source="buys WHERE t = 1")) == 2


@pytest.mark.slow
def test_connections_install_and_load_no_extension(tmp_path):
    names = ["autoinstall_known_extensions", "autoload_known_extensions", "enable_external_access"]
    source = "buys WHERE " + " AND ".join(f"NOT current_setting('{name}')" for name in names)
    assert len(mine_pairs({"buys": make_group([1, 2])}, source=source)) == 2
    path = tmp_path / "shop.duckdb"
    with duckdb.connect(path) as connection:
        create_group(connection, "INT", [1, 2])
    command = [
        sys.executable,
        "-m",
        "rulealg",
        "sql",
        "-d",
        str(path),
        "--format",
        "csv",
        build_statement(source=source),
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert len(result.stdout.splitlines()) == 1 + 2  # the header and two rules


def test_a_connection_with_file_access_loads_no_extension():
    settings = "current_setting('autoinstall_known_extensions'), current_setting('autoload_known_extensions')"
    with connect_duckdb(file_access=True) as connection:
        assert connection.sql(f"SELECT {settings}").fetchall() == [(False, False)]
