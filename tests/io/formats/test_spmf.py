"""FIMI and SPMF files."""

import pytest

import rulealg as ra
from tests.helpers.files import get_ordered_baskets


def test_names_comments_utilities_and_errors(write_text):
    path = write_text("@CONVERTED_FROM_TEXT\n@ITEM=1=a=b\n@ITEM=2= tea\n# x:y\n1\t2 \n\n% z\n2\n")
    assert get_ordered_baskets(ra.read_spmf(path)) == [["a=b", "tea"], ["tea"]]
    assert get_ordered_baskets(ra.read_spmf(path, names=False)) == [[1, 2], [2]]
    assert get_ordered_baskets(ra.read_spmf(write_text("Title:\n3 1 :5:2 3:999\n2:1.5:1.5\n"), skip_lines=[1])) == [
        [3, 1],
        [2],
    ]
    for text, message in [("1\n2 x\n", "line 2, column 2"), ("1:2:2\n1 2:5:5\n", "line 2"), ("1 -1 -2\n", "Sequences")]:
        with pytest.raises(ra.UnreadableFile, match=message):
            ra.read_spmf(write_text(text))
