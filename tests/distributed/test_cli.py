"""The command line gives the same output for a scan as for a single file."""

from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.helpers.cli import run_command as run_command
from tests.helpers.clusters import make_sales_table, scatter_to_files

pytestmark = pytest.mark.slow

TABLE_OPTIONS = "-g t -i item"


@pytest.fixture(scope="module")
def scheduler_option(client):
    return f"--scheduler {client.scheduler.address}"


@pytest.fixture(autouse=True)
def write_input_files(run_command):
    scatter_to_files(make_sales_table(), Path("shop"))
    pq.write_table(pq.read_table("shop"), "all.parquet")
    assert (
        run_command(f"rules all.parquet {TABLE_OPTIONS} -s 0.3 -c 0.9 --top 5 --sort lift -o shop.rulealg").status == 0
    )


@pytest.mark.parametrize(
    "command",
    [
        "itemsets {} -s 20% --kind closed --contains i05",
        "itemsets {} -s 20% --count",
        "rules {} -s 10% --body item --head age --edges age=40 --rows 'payment == \"card\"' --top 9",
        "utility {} --utility 'price * quantity' --top 9",
        "show shop.rulealg --on {}",
        "violations shop.rulealg {}",
        "violations shop.rulealg {} --list rules --check",
        "violations shop.rulealg {} --list pairs",
    ],
)
def test_a_glob_and_a_scheduler(run_command, scheduler_option, command):
    expected = run_command(f"{command.format('all.parquet')} {TABLE_OPTIONS}")
    assert expected.out.strip()
    assert (
        run_command(f"{command.format(repr('shop/*.parquet'))} {TABLE_OPTIONS} {scheduler_option}")[:2] == expected[:2]
    )


def test_files_that_the_shell_listed_start_a_cluster(run_command):
    file_names = " ".join(map(str, Path("shop").iterdir()))
    assert (
        run_command(f"itemsets {file_names} {TABLE_OPTIONS} -s 0.3").rows
        == run_command(f"itemsets all.parquet {TABLE_OPTIONS} -s 0.3").rows
    )


@pytest.mark.parametrize(
    "command",
    [
        "itemsets shop -s 20% -m count",
        "rules shop -s 30% -c 0.5 --algorithm auto",
        "utility shop --utility quantity -u 900",
        "violations shop.rulealg shop",
    ],
)
def test_workers_write_parts(run_command, scheduler_option, command):
    header, *rows = run_command(f"{command} {TABLE_OPTIONS} {scheduler_option}").rows
    result = run_command(f"{command} {TABLE_OPTIONS} {scheduler_option} --parts out")
    assert f"Wrote out: {len(rows):,} " in result.err
    assert (pq.read_table("out").column_names, len(pq.read_table("out"))) == (header, len(rows))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("itemsets 'none/*.parquet'", "No such file"),
        ("itemsets '*.csv'", "not a Parquet file"),
        ("itemsets shop -o shop/1.parquet", "reads it"),
        ("itemsets shop --parts shop/out", "would read it as data"),
        ("itemsets shop -o shop/new.parquet", "would read it as data"),
        ("itemsets shop --parts all.parquet", "already exists"),
        ("itemsets shop --parts out --top 3", "--top"),
        ("itemsets shop --parts out -o a.csv", "--output"),
        ("itemsets shop --sep ';'", "--sep does not apply to several files"),
        ("itemsets shop --bins 3", "--edges"),
    ],
)
def test_errors_are_one_line(run_command, command, cause):
    result = run_command(f"{command} {TABLE_OPTIONS} -s 0.5")
    assert (result.status, result.out, result.err.count("\n")) == (1, "", 1)
    assert cause in result.err
