"""The public interface of scanned databases, as far as it needs no cluster."""

import copy
import inspect
import pickle
import subprocess
import sys

import pytest

import rulealg as ra
from rulealg.database import BaseDatabase
from tests.helpers.clusters import make_sales_table, scatter_to_files

SCRIPT_WITHOUT_DASK = """
import inspect, pydoc, sys
sys.modules.update(dask=None, distributed=None, pandas=None, fsspec=None)
import rulealg as ra
from rulealg import *
assert "write_rules" in pydoc.render_doc(ra, renderer=pydoc.plaintext)
assert "client" in inspect.signature(scan_table).parameters
assert "view" in inspect.signature(ScannedDatabase).parameters
assert issubclass(ClusterError, RulealgError)
"""


@pytest.fixture
def scanned(tmp_path):
    return ra.scan_table(scatter_to_files(make_sales_table(), tmp_path), "t", "item")


def test_the_shared_methods_are_defined_once(scanned):
    assert isinstance(scanned, ra.ScannedDatabase)
    for name in dir(BaseDatabase):
        if not name.startswith("_"):
            assert getattr(ra.Database, name) is getattr(ra.ScannedDatabase, name)


@pytest.mark.parametrize("name", ["subgroups", "with_taxonomy", "save"])
def test_an_unsupported_method_is_named(scanned, name):
    assert not hasattr(scanned, name)
    with pytest.raises(ra.InvalidValue) as error:
        getattr(scanned, name)
    assert str(error.value) == f"{name}() is not supported on a ScannedDatabase. Call .collect() first."


def test_a_scan_can_be_copied_but_not_pickled(scanned):
    assert copy.deepcopy(scanned) == scanned
    with pytest.raises(ra.InvalidType, match="cannot be pickled"):
        pickle.dumps(scanned)


@pytest.mark.parametrize("method", ["write_itemsets", "write_rules", "write_high_utility"])
def test_writing_requires_a_threshold(scanned, tmp_path, method):
    with pytest.raises(ra.InvalidValue, match="A threshold is required"):
        getattr(scanned, method)(tmp_path / "out")


@pytest.mark.parametrize(
    "method",
    ["itemsets", "count_itemsets", "rules", "high_utility", "write_itemsets", "write_rules", "write_high_utility"],
)
def test_the_resource_options_are_in_the_signature(method):
    parameters = inspect.signature(getattr(ra.ScannedDatabase, method)).parameters
    assert list(parameters)[-3:] == ["threads", "memory_limit", "progress"]


def test_scanning_without_dask_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ra.MissingExtra, match=r"pip install .dask"):
        ra.scan_table("*.parquet")


@pytest.mark.slow
def test_imports_and_help_do_not_need_dask():
    process = subprocess.run([sys.executable, "-c", SCRIPT_WITHOUT_DASK], capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")
