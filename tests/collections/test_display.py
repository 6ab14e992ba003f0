"""Collections as text and as HTML."""

from rulealg import Database
from tests.helpers import reference


def test_text_columns_are_aligned():
    assert repr(reference.make_letter_database("ab*3, a, c").rules(0).sort()).splitlines() == [
        "2 rules in 5 transactions",
        "body  head  count  support  confidence   lift",
        "{b}   {a}       3   0.6000       1.000  1.250",
        "{a}   {b}       3   0.6000       0.750  1.250",
    ]


def test_text_has_only_the_first_rows():
    lines = repr(Database.from_baskets([["label", *range(9)]]).itemsets(0)).splitlines()
    assert len(lines) == 13
    assert lines[-1] == "... and 1,013 more"


def test_html_escapes_labels():
    html = Database.from_baskets([["<script>"]]).itemsets(0)._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script>" not in html
