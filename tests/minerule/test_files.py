"""MINE RULE on list columns and on directories of Parquet files."""

import json
import subprocess
import sys

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rulealg as ra
from tests.helpers.statements import SINGLE_ITEM_SIDES, build_statement, get_pair_counts, mine_pairs

LISTS = pa.table({"t": [1, 2, 3, 4], "item": [["a", "b"], ["a"], [], ["b", "c"]], "store": [1, 1, 1, 2]})
LONG_TABLE = pa.table({"t": [1, 1, 2], "item": ["a", "b", "a"]})


@pytest.fixture(params=["arrow", "pandas", "parquet", "json"])
def list_table(request, tmp_path):
    pq.write_table(LISTS, tmp_path / "buys.parquet")
    (tmp_path / "buys.json").write_text(json.dumps(LISTS.to_pylist()))
    return {"arrow": LISTS, "pandas": LISTS.to_pandas()}.get(request.param, tmp_path / f"buys.{request.param}")


@pytest.mark.parametrize(
    ("source", "group_count"),
    [
        ("buys WHERE store = 1", 3),
        ("buys JOIN (SELECT 1 AS store) USING (store)", 3),
        ("(SELECT t, unnest(item) AS item FROM buys WHERE store = 1)", 2),
    ],
)
def test_the_elements_of_a_list_column_are_the_items(list_table, source, group_count):
    rules = mine_pairs({"buys": list_table}, source=source)
    assert get_pair_counts(rules) == {"ab": 1, "ba": 1}
    assert len(rules.database) == group_count


def test_a_list_column_of_a_connection_is_named_in_the_error():
    with duckdb.connect() as connection:
        connection.register("buys", LISTS)
        with pytest.raises(ra.InvalidType, match=r"Column 'item' holds lists.*unnest"):
            mine_pairs(connection)


def test_a_file_that_lacks_the_item_column_is_rejected(tmp_path):
    pq.write_table(LONG_TABLE, tmp_path / "1.parquet")
    pq.write_table(LONG_TABLE.select(["t"]), tmp_path / "2.parquet")
    with pytest.raises(ra.UnreadableFile, match=r"2\.parquet: It has no column 'item'"):
        mine_pairs({"buys": tmp_path})


@pytest.mark.slow
def test_the_command_reads_a_directory_and_writes_nothing_into_it(tmp_path):
    directory = tmp_path / "buys"
    directory.mkdir()
    pq.write_table(LONG_TABLE, directory / "1.parquet")
    command = [sys.executable, "-m", "rulealg", "sql", build_statement(sides=SINGLE_ITEM_SIDES), "-t", directory, "-o"]
    subprocess.run([*command, tmp_path / "rules.rulealg"], check=True)
    assert get_pair_counts(ra.load(tmp_path / "rules.rulealg")) == {"ab": 1, "ba": 1}
    rejected_run = subprocess.run([*command, directory / "rules.parquet"], capture_output=True, text=True)
    assert "this command reads its directory" in rejected_run.stderr
    assert [path.name for path in directory.iterdir()] == ["1.parquet"]


def test_an_error_that_needs_a_reader_option_names_read_table(tmp_path):
    path = tmp_path / "buys.csv"
    path.write_bytes("t,item\n1,café\n".encode("cp1252"))
    with pytest.raises(ra.UnreadableFile, match=r"encoding=.*Pass it to read_table"):
        mine_pairs({"buys": path})
