"""A failed write raises an error and leaves the old file intact."""

import sys
from contextlib import contextmanager

import pytest

import rulealg as ra
from rulealg import has
from tests.helpers.processes import run_python

if sys.platform != "linux":
    pytest.skip("sets Linux's limits on a process", allow_module_level=True)

import resource

from tests.helpers import workloads


@contextmanager
def limit_file_size(size):
    """Make writes past `size` bytes of a file fail, as on a full disk."""
    original_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, original_limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)


WRITERS = {
    "rules.rulealg": lambda rules, path: rules.save(path),
    "data.rulealg": lambda rules, path: rules.database.save(path),
    "subgroups.rulealg": lambda rules, path: rules.database.subgroups(has(0), top=500, depth=2).save(path),
    "a.csv": lambda rules, path: rules.to_csv(path),
    "a.csv.gz": lambda rules, path: rules.to_csv(path),
    "a.json": lambda rules, path: rules.to_json(path),
    "a.parquet": lambda rules, path: rules.to_parquet(path),
    "a.xlsx": lambda rules, path: rules.to_excel(path),
    "a.html": ra.explore,
    "baskets.csv": lambda rules, path: ra.write_baskets(rules.database, path),
    "a.spmf": lambda rules, path: ra.write_spmf(rules.database, path),
    "a.arff": lambda rules, path: ra.write_arff(rules.database, path),
}


@pytest.mark.parametrize("fraction", [0.1, 0.99])
@pytest.mark.parametrize("name", WRITERS)
def test_full_disk_leaves_old_file_intact(name, fraction, tmp_path):
    rules = workloads.SALES.rules(0.6)
    path = tmp_path / name
    WRITERS[name](rules, path)
    old_content = path.read_bytes()
    with (
        limit_file_size(int(fraction * len(old_content))),
        pytest.raises(ra.RulealgError, match=f"Cannot write .*{name}"),
    ):
        WRITERS[name](rules, path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (old_content, [path])


@pytest.mark.slow
def test_kernels_compile_if_cache_disk_is_full(tmp_path):
    code = "import resource, rulealg as ra; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
    process = run_python(
        "-c", code + "print(ra.Database.from_baskets([[1]]).describe().items)", NUMBA_CACHE_DIR=tmp_path
    )
    assert process.stdout == "1\n"
