"""Files with a basket on each row."""

import pytest

import rulealg as ra
from tests.helpers.files import get_ordered_baskets, ignore_data_warnings

pytestmark = ignore_data_warnings


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,b c\nNA\na,007\n", {}),
        ("\ufeffa ; b c\r\n\r\n;;\r\nNA;;\r\na;;007", {}),
        ("a\tb c\nNA\na\t007\n", {}),
        ("Item1,Item2\na,b c\nNA,\na,007\n", {}),
        ("Item1,Item2\na,b c\nItem1,Item2\nNA,\na,007\n", {}),
        ("Baskets\n\nItem 1,Item 2\na,b c\nNA,\na,007\n", {}),
        (",0,1\n0,a,b c\n1,NA,\n2,a,007\n", {}),
        ("first,second\na,b c\nNA,\na,007\n", {"header": True}),
        ("T1,a,b c\nT2,NA\nT3,a,007\n", {"ids": True}),
        ('id,items\nT1,"a, b c"\nT2,NA\nT3,"a,007"\n', {"ids": True, "item_sep": ","}),
        ("a,b c,NONE\nNA\na,007\n", {"missing": "NONE"}),
    ],
)
def test_variants_of_a_basket_file_give_equal_baskets(write_text, text, options):
    assert get_ordered_baskets(ra.read_baskets(write_text(text), **options)) == [["a", "b c"], ["NA"], ["a", "007"]]


def test_labels_and_ids(write_text):
    assert get_ordered_baskets(ra.read_baskets(write_text("a,b\na\nA\n"), merge_case=True)) == [
        ["a", "b"],
        ["a"],
        ["a"],
    ]
    assert get_ordered_baskets(ra.read_baskets(write_text("1 2 \n2  3\n"))) == [[1, 2], [2, 3]]
    assert get_ordered_baskets(ra.read_baskets(write_text("1,2\n2,3\n"), text=True)) == [["1", "2"], ["2", "3"]]
    db = ra.read_baskets(write_text("09,a\n7,,\n"), ids=True)
    assert (db.ids, get_ordered_baskets(db)) == (["09", "7"], [["a"], []])
    assert len(ra.read_baskets(write_text(""))) == len(ra.read_spmf(write_text("\n"))) == 0


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("milk tea\nmilk jam\n", {}, "sep="),
        ("a,b\nc;d\n", {}, "sep="),
        ("My baskets\n\n" + "a,b\n" * 5, {}, r"skip_lines=\[1\]"),
        ("T1,a\nT2,b\n", {}, "line 1.*ids=True"),
        ("T1,a\nT2,b\nT1,c\n", {"ids": True}, "line 3.*twice"),
        ("a\0,b\n", {}, "NUL"),
    ],
)
def test_ambiguous_or_invalid_basket_file_is_an_error(write_text, text, options, message):
    with pytest.raises(ra.UnreadableFile, match=message):
        ra.read_baskets(write_text(text), **options)
