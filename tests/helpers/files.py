"""Helpers for the tests of the readers."""

from datetime import date

import openpyxl
import pytest

import rulealg as ra

ignore_data_warnings = pytest.mark.filterwarnings("ignore::rulealg.errors.DataWarning")

ORDERS_CSV = "id,item,price,day\n1,milk,2.5,2024-01-31\n1,tea,1200.75,2024-01-31\n2,milk,3,2024-02-01\n"
ORDERS_COLUMNS = {
    "id": [1, 1, 2],
    "item": ["milk", "tea", "milk"],
    "price": [2.5, 1200.75, 3],
    "day": [date(2024, 1, 31), date(2024, 1, 31), date(2024, 2, 1)],
}

ARFF_HEADER = r"""% a comment
@RELATION 'a b'
@attribute "the kind" { 'x,y', '?',
    z}  % more
@Attribute n	REAL
@attribute s string
@attribute d date "dd/MM/yy"
@attribute t DATE
@data
"""

ARFF_TEXT = (
    ARFF_HEADER
    + r"""'?', -1e2, 'it\'s {50%}\n\u00e9', 31/01/24, 2024-01-31T08:00:00, {3}
?,?,007,?,?  % none

{1 2.5, 2 "q"}, {2}
{}
"""
)


def write_lines(directory, content, name="data.csv"):
    """Write `content`, in which ` / ` separates the lines."""
    path = directory / name
    path.write_text(content.replace(" / ", "\n") + "\n", "utf-8")
    return path


def get_baskets(db):
    """Return the sorted labels of each transaction. Items of several columns are written `column=label`."""
    has_one_column = len({item.column for item in db.items}) == 1
    baskets = [[] for _ in db.ids]
    for item in db.items:
        for index in db.cover(ra.has(item)).search(1):
            baskets[index].append(str(item.value) if has_one_column else f"{item.column}={item.value}")
    return [sorted(basket) for basket in baskets]


def parse_baskets(text):
    """Parse `tea jam / tea`. A dash is an empty basket."""
    return [sorted(set(basket.split()) - {"-"}) for basket in text.split(" / ")]


def get_column(db, name):
    """Return the values of one column as a list."""
    return db.to_polars()[name].to_list()


def get_columns(db):
    """Return the values of all columns, by name."""
    return db.to_polars().to_dict(as_series=False)


def get_ordered_baskets(db):
    """Return the labels of each basket, in the order of the file."""
    frame = db.to_polars()
    return [frame.filter(frame["transaction"] == key)["item"].to_list() for key in db.ids]


def get_notes(db):
    """Return the reader's notes on `db` as one string."""
    return " ".join(db.backend.view.source.notes)


def create_workbook(*rows):
    """Return an openpyxl workbook with `rows` on its only sheet."""
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    return workbook
