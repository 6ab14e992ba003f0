"""A database that is written and read again is equal."""

import gzip
import tracemalloc
from datetime import datetime

import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg.io.export import arff, lines as line_writer
from rulealg.runtime.files import write_atomically

SPECIAL_TEXTS = [
    "007",
    "NA",
    "7",
    "a,b",
    "it's",
    "=1+1",
    "?",
    "Item1",
    "sep=;",
    "\ufeffa",
    "a\\",
    "@ITEM=1=x",
    "%",
    "{",
]
TEXTS = st.sampled_from(SPECIAL_TEXTS) | st.text("ab1 \u3000,;|\t\n\"'\\é{}%", min_size=1, max_size=4).filter(
    lambda text: text == text.strip()
)


def create_basket_lists(labels, min_size=1):
    return st.lists(st.frozensets(labels, min_size=min_size, max_size=4), max_size=6)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("written")


def get_label_sets(db):
    return [frozenset(item.value for item in db.items if db.cover(item)[index]) for index in range(len(db.ids))]


@given(create_basket_lists(TEXTS) | create_basket_lists(st.integers(-5, 5)), st.sampled_from([",", ";", "\t", " "]))
def test_baskets_round_trip(directory, baskets, sep):
    ra.write_baskets(ra.Database.from_baskets(baskets), directory / "b.csv", sep=sep)
    has_text = any(isinstance(label, str) for basket in baskets for label in basket)
    assert (
        get_label_sets(ra.read_baskets(directory / "b.csv", sep=sep, header=False, ids=False, text=has_text)) == baskets
    )


@given(st.dictionaries(TEXTS, st.frozensets(TEXTS, max_size=3), max_size=5))
def test_baskets_with_ids_round_trip(directory, baskets):
    ra.write_baskets(ra.Database.from_baskets(baskets), directory / "b.tsv.gz", ids=True)
    db = ra.read_baskets(directory / "b.tsv.gz", sep="\t", header=False, ids=True, text=True)
    assert list(zip(db.ids, get_label_sets(db))) == list(baskets.items())


@given(
    create_basket_lists(TEXTS.filter(lambda text: "\n" not in text)) | create_basket_lists(st.integers(-2, 2**63 - 1))
)
def test_spmf_round_trip(directory, baskets):
    ra.write_spmf(ra.Database.from_baskets(baskets), directory / "b.txt")
    assert get_label_sets(ra.read_spmf(directory / "b.txt")) == baskets


DATETIMES = st.datetimes(datetime(1, 1, 1)).map(lambda timestamp: timestamp.replace(microsecond=0))
COLUMNS = st.one_of(
    st.lists(st.none() | values, min_size=3, max_size=3)
    for values in (TEXTS, st.integers(-(2**62), 2**62), st.floats(allow_nan=False), st.dates(), DATETIMES)
)


@given(st.dictionaries(TEXTS, COLUMNS, min_size=1, max_size=3))
def test_arff_round_trip(directory, columns):
    db = ra.Database.from_table(columns)
    ra.write_arff(db, directory / "t.arff")
    restored = ra.read_arff(directory / "t.arff")
    assert [(item, restored.cover(item)) for item in restored.items] == [(item, db.cover(item)) for item in db.items]
    assert len(restored) == 3


def test_views_weights_and_several_columns(tmp_path):
    db = ra.Database.from_table({"age": [20, 40, 50], "pay": ["cash", None, "card"], "n": [2, 1, 1]}, weights="n")
    db = db.discretize("age", edges=[30]).where(ra.col("age") < 50)
    path = tmp_path / "out"
    ra.write_baskets(db, path)
    assert path.read_text() == '"age < 30","pay=cash"\n' * 2 + '"age >= 30"\n'
    ra.write_spmf(db, path, "pay", drop_empty=True)
    assert path.read_text() == "@CONVERTED_FROM_TEXT\n@ITEM=1=card\n@ITEM=2=cash\n2\n2\n"
    ra.write_arff(db, path)
    assert path.read_text().endswith("@data\n20,cash,{2}\n40,?,{1}\n")


def test_baskets_as_sparse_arff(tmp_path):
    ra.write_arff(ra.Database.from_baskets([["a", "b"], [], ["b"]], weights=[1, 2, 3]), tmp_path / "b.arff")
    db = ra.read_arff(tmp_path / "b.arff", missing="0")
    assert (len(db), {item.column: db.count(item) for item in db.items}) == (6, {"a": 1, "b": 4})


@pytest.mark.parametrize("labels", [(0, 7), (-1, 7), (7, 40_170_725), (7, 4_006_381_333_931)], ids=str)
def test_spmf_renumbers_integers_that_spmf_cannot_mine(tmp_path, labels):
    db = ra.Database.from_baskets([labels, labels[1:]], utilities=[[2.5, 1], [4]])
    path = tmp_path / "b.txt"
    ra.write_spmf(db, path)
    header = f"@CONVERTED_FROM_TEXT\n@LABEL_TYPE=INTEGER\n@ITEM=1={labels[0]}\n@ITEM=2={labels[1]}\n"
    assert path.read_text() == header + "1 2:3.5:2.5 1\n2:4:4\n"
    assert get_label_sets(ra.read_spmf(path)) == [set(labels), {labels[1]}]
    assert get_label_sets(ra.read_spmf(path, names=False)) == [{1, 2}, {2}]


def test_spmf_keeps_small_positive_integers(tmp_path):
    ra.write_spmf(ra.Database.from_baskets([[10_000_000, 1]]), tmp_path / "b.txt")
    assert (tmp_path / "b.txt").read_text() == "1 10000000\n"


WEIGHTED_BASKETS = st.lists(st.tuples(st.frozensets(st.integers(1, 12), max_size=5), st.integers(1, 9)), min_size=1)


@given(WEIGHTED_BASKETS, st.integers(1, 12), st.integers(1, 40))
def test_chunk_boundaries_do_not_change_the_file(directory, weighted_baskets, cell_count, character_count):
    baskets = [sorted(basket) for basket, _ in weighted_baskets] + [[1]]
    weights = [weight for _, weight in weighted_baskets] + [1]
    db = ra.Database.from_baskets(baskets, weights=weights, utilities=baskets)
    table = ra.Database.from_table({"size": list(map(len, baskets)), "weight": weights}, weights="weight")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(line_writer, "CELLS_PER_BATCH", cell_count)
        patch.setattr(line_writer, "_CHARACTERS_PER_CHUNK", character_count)
        patch.setattr(arff, "CELLS_PER_BATCH", cell_count)
        patch.setattr(arff, "_MIN_ROWS_PER_BATCH", 1)
        ra.write_baskets(db, directory / "b.csv.gz", sep=" ", drop_empty=True)
        ra.write_spmf(db, directory / "b.txt", drop_empty=True)
        ra.write_arff(table, directory / "b.arff")
    lines = [
        (" ".join(map(str, basket)), sum(basket))
        for basket, weight in zip(baskets, weights)
        for _ in range(weight)
        if basket
    ]
    assert gzip.decompress((directory / "b.csv.gz").read_bytes()).decode().splitlines() == [line for line, _ in lines]
    assert (directory / "b.txt").read_text().splitlines() == [f"{line}:{total}:{line}" for line, total in lines]
    expected_rows = [f"{len(basket)},{{{weight}}}" for basket, weight in zip(baskets, weights)]
    assert (directory / "b.arff").read_text().partition("@data\n")[2].splitlines() == expected_rows


@pytest.mark.parametrize("write", [ra.write_baskets, ra.write_spmf])
def test_a_large_weight_is_streamed(write, tmp_path):
    db = ra.Database.from_baskets([[1, 2], [3]], weights=[20_000_000, 1])
    write(ra.Database.from_baskets([[1]]), tmp_path / "out")  # loads the kernels
    tracemalloc.start()
    try:
        write(db, tmp_path / "out")
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()
    assert (tmp_path / "out").stat().st_size == 80_000_002
    (tmp_path / "out").unlink()


def test_a_formula_stays_text(tmp_path):
    ra.write_baskets(ra.Database.from_baskets([["=1+1", "tea"]]), tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text() == '" =1+1",tea\n'
    assert get_label_sets(ra.read_baskets(tmp_path / "b.csv")) == [{"=1+1", "tea"}]


@pytest.mark.parametrize("write", [ra.write_baskets, ra.write_spmf])
@pytest.mark.parametrize(
    ("baskets", "message"),
    [([[1, "1"]], "both"), ([["\u00e9", "e\u0301"]], "both"), ([[" a"]], "spaces"), ([[]], "drop_empty")],
)
def test_data_that_would_not_round_trip_is_an_error(tmp_path, write, baskets, message):
    with pytest.raises(ra.InvalidValue, match=message):
        write(ra.Database.from_baskets(baskets), tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def write(text, fail):
        with write_atomically(tmp_path / "out") as temporary_path:
            temporary_path.write_text(text)
            if fail:
                raise KeyboardInterrupt

    write("old", fail=False)
    with pytest.raises(KeyboardInterrupt):
        write("new", fail=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    for path in tmp_path, tmp_path / "absent" / "out":
        with pytest.raises(ra.InvalidValue, match="Cannot write"):
            ra.write_spmf(ra.Database.from_baskets([[1]]), path)


def test_a_private_file_stays_private_while_it_is_replaced(tmp_path):
    path = tmp_path / "out"
    path.touch(0o600)
    with write_atomically(path) as temporary_path:
        assert temporary_path.stat().st_mode == path.stat().st_mode


@pytest.mark.parametrize(("name", "message"), [("b.xlsx", "as text"), ("b\0.csv", "zero byte")])
def test_an_invalid_path_is_an_error(tmp_path, name, message):
    with pytest.raises(ra.InvalidValue, match=message):
        ra.write_baskets(ra.Database.from_baskets([["a"]]), tmp_path / name)
