"""Options and fixtures for the tests and for the examples in docstrings."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import rulealg as ra
from tests.helpers.bounds_checks import BoundsCheckPlugin
from tests.helpers.paths import ROOT

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("RULEALG_EXAMPLES", 50)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell makes its background jobs ignore Ctrl-C


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked slow")
    parser.addoption("--check-bounds", action="store_true", help="compile the kernels with bounds checks")


def pytest_configure(config):
    if config.option.check_bounds:
        config.pluginmanager.register(BoundsCheckPlugin(config))


def pytest_collection_modifyitems(config, items):
    if not config.option.slow:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.fixture(scope="session")
def data():
    """The directory of public data sets."""
    if "RULEALG_DATA" not in os.environ:
        pytest.skip("RULEALG_DATA is not set")
    return Path(os.environ["RULEALG_DATA"])


@pytest.fixture(scope="session")
def sales():
    """The 23-row sales table, with ages in decades."""
    db = ra.read_table(ROOT / "examples" / "sales.csv", group_by="t_id")
    return db.discretize("customer_age", edges=[20, 30, 40, 50])


@pytest.fixture(scope="session", autouse=True)
def check_kernel_signatures():
    """Fail if a kernel has two signatures. A second one, for a read-only array, would cost users a compilation."""
    yield
    from rulealg_kernels.jit import KERNELS

    assert {kernel.__name__: kernel.signatures for kernel in KERNELS if len(kernel.signatures) > 1} == {}


@pytest.fixture(autouse=True)
def prepare_doctest(request):
    """Give each docstring example the names `ra` and `np`, and a temporary working directory."""
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("doctest_namespace").update(np=np, ra=ra)
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
