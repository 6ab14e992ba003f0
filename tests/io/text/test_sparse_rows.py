"""A one-hot text file is read without a dense matrix."""

import gzip
import tracemalloc

import numpy as np
import pytest

import rulealg as ra

COLUMN_COUNT = 1_000


def create_matrix(row_count):
    return np.random.default_rng(0).random((row_count, COLUMN_COUNT)) < 0.005


def format_lines(is_set, unset_texts=("0",), set_text="1"):
    """Return a header, and a line with an id for each row of `is_set`."""
    default_row = list(np.resize(unset_texts, COLUMN_COUNT))
    lines = [",".join(["id", *(f"p{index}" for index in range(COLUMN_COUNT))])]
    for index, row in enumerate(is_set):
        cells = default_row.copy()
        for column in np.flatnonzero(row):
            cells[column] = set_text
        lines.append(",".join([f"t{index}", *cells]))
    return lines


def format_totals(label, is_set):
    return ",".join([label, *map(str, is_set.sum(axis=0))])


def write_lines(path, lines):
    content = "\n".join(lines).encode()
    path.write_bytes(gzip.compress(content, 1) if path.suffix == ".gz" else content)
    return path


def assert_baskets_equal(db, is_set):
    assert len(db) == len(is_set)
    itemsets = db.itemsets(min_count=1, size=2)
    expected = ra.Database.from_onehot(is_set, [f"p{index}" for index in range(COLUMN_COUNT)])
    expected_itemsets = expected.itemsets(min_count=1, size=2)
    assert {itemset.labels: itemset.count for itemset in itemsets} == {
        itemset.labels: itemset.count for itemset in expected_itemsets
    }


def measure_peak_bytes(path):
    tracemalloc.start()
    try:
        ra.read(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.filterwarnings("ignore:Skipped the totals")
@pytest.mark.parametrize(("name", "has_totals"), [("m.csv", False), ("m.csv.gz", False), ("m.csv", True)])
@pytest.mark.slow
def test_peak_memory_grows_with_the_set_cells(tmp_path, name, has_totals):
    matrices = [create_matrix(1_000), create_matrix(9_000)]
    peaks = []
    for is_set in matrices:
        lines = format_lines(is_set)
        if has_totals:
            lines.append(format_totals("Total", is_set))
        path = write_lines(tmp_path / name, lines)
        assert len(ra.read(path)) == len(is_set)
        peaks.append(measure_peak_bytes(path))
    added_set_count = matrices[1].sum() - matrices[0].sum()
    assert peaks[1] - peaks[0] < 150 * added_set_count  # a dense matrix takes 800 bytes for each


@pytest.mark.parametrize(("unset_texts", "set_text"), [(["0", "0.0"], "1"), ([""], "x"), (["False"], "True")])
def test_spellings_of_flags_give_the_same_baskets(tmp_path, unset_texts, set_text):
    is_set = create_matrix(700)
    assert_baskets_equal(ra.read(write_lines(tmp_path / "m.csv", format_lines(is_set, unset_texts, set_text))), is_set)


def test_rows_that_are_not_data_are_dropped_from_sparse_rows(tmp_path):
    is_set = create_matrix(700)
    lines = format_lines(is_set)
    lines[600:600] = ["", "# second export", lines[0], "," * COLUMN_COUNT]
    lines.append(format_totals("Total", is_set))
    with pytest.warns(ra.DataWarning) as warnings:
        db = ra.read(write_lines(tmp_path / "m.csv", lines))
    assert [str(warning.message) for warning in warnings] == [
        "Skipped the comment on line 602.",
        "Skipped the totals on line 706.",
    ]
    assert_baskets_equal(db, is_set)


@pytest.mark.parametrize("suffix", [",1", ",0"])
def test_surplus_field_in_sparse_rows_names_its_line(tmp_path, suffix):
    lines = format_lines(create_matrix(700))
    lines[650] += suffix
    with pytest.raises(ra.UnreadableFile, match=r"skip_lines=\[651\]"):
        ra.read(write_lines(tmp_path / "m.csv", lines))


def test_sparse_rows_are_read_as_a_wide_table(tmp_path):
    is_set = create_matrix(700)
    db = ra.read(write_lines(tmp_path / "m.csv", format_lines(is_set)), layout="wide", items="p0:")
    assert db.count(ra.col("p7") == 1) == is_set[:, 7].sum()
