"""Tests that need a new process: imports, the kernel cache and the examples."""

import shutil
from pathlib import Path

import pytest

import rulealg as ra
import rulealg_kernels
from tests.helpers.processes import COMPILATION_NOTICE, run_python

pytestmark = pytest.mark.slow


def test_import_loads_nothing_heavy():
    heavy = {"numba", "duckdb", "narwhals", "pandas", "polars", "pyarrow", "scipy", "tqdm", "psutil", "sqlglot"}
    assert run_python("-c", f"import sys; from rulealg import *; print({heavy} & set(sys.modules))").stdout == "set()\n"


def test_the_main_example_compiles_once(tmp_path):
    first, second = (run_python("examples/sales.py", NUMBA_CACHE_DIR=tmp_path) for _ in range(2))
    assert first.stderr.startswith(COMPILATION_NOTICE)
    assert (len(first.stderr.splitlines()), second.stderr) == (1, "")
    assert first.stdout == second.stdout
    assert "ski pants: [10, 11]" in first.stdout
    assert [line.split()[0] for line in first.stdout.splitlines() if " transactions" in line and line[0].isdigit()] == [
        *"79331"
    ]


def test_an_install_with_nowhere_to_cache(tmp_path):
    """A file stands where each cache directory would be created, so that even the superuser cannot create it."""
    package_copy = tmp_path / "rulealg_kernels"
    shutil.copytree(Path(rulealg_kernels.__file__).parent, package_copy, ignore=shutil.ignore_patterns("__pycache__"))
    blocked = package_copy / "__pycache__"
    blocked.touch()
    code = "import rulealg, rulealg_kernels as k; print(rulealg.Database.from_baskets([[1]]).describe().items, k)"
    process = run_python("-c", code, cwd=tmp_path, HOME=blocked, XDG_CACHE_HOME=blocked, NUMBA_CACHE_DIR=blocked)
    assert process.stdout.startswith(f"1 <module 'rulealg_kernels' from '{package_copy}")


def test_kernels_load_from_the_cache_in_a_second_process():
    tests = ["tests/mining", "tests/collections"]
    assert " passed" in run_python("-m", "pytest", "-qxp", "no:cacheprovider", *tests, RULEALG_EXAMPLES=5).stdout


def test_the_basket_example(tmp_path):
    (tmp_path / "mine.csv").write_text("tea,milk\ntea,milk\ntea\nsoap\n")
    assert "The strongest of 2 rules" in run_python("examples/baskets.py", tmp_path / "mine.csv").stdout


def test_the_multilevel_example(data):
    process = run_python("examples/multilevel.py", data / "shops/groceries.csv", data / "shops/groceries_hierarchy.csv")
    assert "level2:" in process.stdout.partition("Across all levels")[2]


def test_the_bundles_example(tmp_path):
    (tmp_path / "lines.csv").write_text("InvoiceNo,StockCode,Quantity,UnitPrice\n1,POST,1,9\n1,a,2,0.5\n1,b,1,2\n")
    assert "1 of 1 invoices" in run_python("examples/bundles.py", tmp_path / "lines.csv").stdout


def test_the_subgroup_examples():
    assert "=> species=versicolor, with a WRAcc of 0.202" in run_python("examples/iris.py").stdout
    assert (
        "{age >= 40, guest: beside some (dish: shellfish)}" in run_python("examples/outbreak.py").stdout.splitlines()[2]
    )


def test_the_cross_sell_example(data, tmp_path):
    invoices = data / "shops/online_retail_full.csv.gz"
    process = run_python("examples/cross_sell.py", invoices, tmp_path / "rules.xlsx")
    assert process.stdout.startswith("402 rules in 19,960 transactions")
    workbook = ra.read_table(tmp_path / "rules.xlsx", item_sep=False).to_polars()
    assert workbook.height == 402 * 13  # December 2010 to December 2011
    assert workbook["head"][0] == "{REGENCY CAKESTAND 3 TIER}"
