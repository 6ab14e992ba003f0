"""Random edits of a valid file raise no error but `UnreadableFile`."""

from contextlib import suppress

import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from tests.helpers.files import ARFF_TEXT, ignore_data_warnings

pytestmark = ignore_data_warnings

SAMPLES = {
    ra.read_arff: ARFF_TEXT,
    ra.read_spmf: "@ITEM=1=a\n1 2:5:2 3\n# c\n2:1:1\n",
    ra.read_baskets: 'Item1,Item2\n0,a,"b,c"\n1,a\n2,,b\n',
    ra.read_table: 'Title\nid,"it em",price,day\n1,a,2.5,31/01/2024\n2,"b""",3,1/2/2024 8:00 PM\n',
}

INSERTIONS = st.lists(
    st.sampled_from([*"\n\n\r\t\0 ,,;\"'{}%?@:=\\-.019é²a", "inf", "1e999", "@attribute", "@data"]), max_size=3
)


@pytest.mark.parametrize("read", SAMPLES, ids=lambda read: read.__name__)
@given(edits=st.lists(st.tuples(st.integers(0, 400), st.sampled_from([0, 1, 2, 5, 30, 400]), INSERTIONS), max_size=4))
def test_damaged_text_raises_only_unreadable_file(write_text, read, edits):
    text = SAMPLES[read]
    for position, length, insertion in edits:
        position %= len(text) + 1
        text = text[:position] + "".join(insertion) + text[position + length :]
    with suppress(ra.UnreadableFile):
        db = read(write_text(text))
        assert len(db.ids) <= text.count("\n") + text.count("\r") + 1
        assert len(set(db.items)) == len(db.items)
