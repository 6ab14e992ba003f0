"""Rows after the sample, and columns that a reading would lose, lead to the right reading or to `AmbiguousFile`."""

from random import Random

import pytest

import rulealg as ra
from tests.helpers.files import get_baskets, write_lines

LABELS = ["tea", "jam", "figs", "oats", "nuts", "milk", "rye", "eggs"]
ROW_COUNT = 600  # more than the sample


def create_baskets(count, min_size, max_size):
    random = Random(0)
    return [random.sample(LABELS, random.randint(min_size, max_size)) for _ in range(count)]


def join_items(baskets, sep=","):
    return list(map(sep.join, baskets))


def get_readings(path):
    with pytest.raises(ra.AmbiguousFile) as raised:
        ra.read(path)
    return [reading.options for reading in raised.value.readings]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["tea,jam,kids", *["1,0,0", "0,1,0"] * ROW_COUNT, "1,1,3"], {"layout": "wide"}),
        ([*["1,0,0", "0,1,0"] * ROW_COUNT, "5,7,9"], {"layout": "baskets"}),
        ([*join_items(create_baskets(ROW_COUNT, 3, 3)), "tea,NaN,NaN"], {"missing": ["NaN"]}),
        ([*(f"{index},tea{',jam' * (index % 2)}" for index in range(ROW_COUNT)), "tea,jam"], {"ids": False}),
    ],
)
def test_later_row_that_contradicts_the_sample_is_ambiguous(tmp_path, lines, expected):
    path = write_lines(tmp_path, " / ".join(lines))
    assert expected in get_readings(path)
    assert len(ra.read(path, **expected)) >= len(lines) - 1


def test_joined_items_after_single_items(tmp_path):
    baskets = create_baskets(10_000, 1, 1) + create_baskets(50, 2, 4)
    rows = [f'{index},"{text}"' for index, text in enumerate(join_items(baskets))]
    for lines in (["id,items", *rows], join_items(baskets, ";")):
        assert get_baskets(ra.read(write_lines(tmp_path, " / ".join(lines)))) == list(map(sorted, baskets))


def test_joined_items_after_ids_of_which_one_has_no_digit(tmp_path):
    baskets = create_baskets(30, 1, 4)
    ids = [*(f"G{index}" for index in range(29)), "LU"]
    path = write_lines(tmp_path, " / ".join(map("\t".join, zip(ids, join_items(baskets, ";")))))
    db = ra.read_baskets(path)
    assert (db.ids, get_baskets(db)) == (ids, list(map(sorted, baskets)))


@pytest.mark.parametrize(
    ("header", "format_row", "expected"),
    [
        (
            "time,tea,jam,figs",
            lambda index, _: f"10:0{index % 9},{index % 3},{index % 4},0",
            {"layout": "matrix", "items": "tea:figs"},
        ),
        ("income,smoker,diabetic", lambda index, _: f"{index}.5,{index % 2},{index // 2 % 2}", {"layout": "wide"}),
        ("x1,x2,outcome", lambda index, labels: f"{labels[0]},{labels[1]},{index % 2}", {"layout": "wide"}),
        (
            "patient,visit,description",
            lambda index, labels: f"{index // 3},{index % 3},{labels[0]}",
            {"layout": "wide"},
        ),
        (
            "Bon,Artikel",
            lambda index, labels: f"{index % 29},{LABELS[index // 29]}",
            {"layout": "long", "group_by": "Bon", "items": "Artikel"},
        ),
        (
            "Produit,IDInvoice,Montant",
            lambda index, _: f"tea,NV{index % 80},2.5",
            {"layout": "long", "group_by": "IDInvoice"},
        ),
    ],
)
def test_table_with_another_plausible_layout_is_ambiguous(tmp_path, header, format_row, expected):
    rows = [format_row(index, labels) for index, labels in enumerate(create_baskets(90, 2, 2))]
    path = write_lines(tmp_path, " / ".join([header, *rows]))
    readings = get_readings(path)
    assert expected in readings
    assert all(len(ra.read(path, **options)) > 2 for options in readings)


def test_log_of_sessions_without_a_header_may_be_long(tmp_path):
    documents = [[index % 7, 7 + index % 5, index % 7 if index % 2 else 12] for index in range(30)]
    lines = [f"session_{index:02};doc_{document}" for index, row in enumerate(documents) for document in row]
    path = write_lines(tmp_path, " / ".join(lines))
    db = ra.read(path, **get_readings(path)[0])
    assert get_baskets(db) == [sorted({f"doc_{document}" for document in row}) for row in documents]


def test_ambiguity_names_the_column_that_a_matrix_would_lose(tmp_path):
    path = write_lines(tmp_path, "tea,jam,figs,oats / 1,0,1,0 / 1,1,0,0 / #REF!,0,1,1")
    with pytest.raises(ra.AmbiguousFile, match="items='jam:oats' for a matrix without 'tea'"):
        ra.read(path)


def test_empty_file_has_no_layout(tmp_path):
    path = write_lines(tmp_path, "")
    with pytest.raises(ra.UnreadableFile, match="is empty"):
        ra.read(path)
    assert len(ra.read_baskets(path)) == 0
