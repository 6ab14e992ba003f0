"""The methods of `Pairs`."""

import json
import pickle

import polars as pl
import pytest

import rulealg as ra
from rulealg import body, head, items, lift, measures, other
from tests.helpers.reference import make_letter_database


@pytest.fixture(scope="module")
def rules():
    return make_letter_database("abc abd abcd bcd ac cd ab").rules(min_count=1)


@pytest.fixture(scope="module")
def chains(rules):
    return rules.join(rules, on=other.body == head)


def test_pairs_are_a_sequence(rules, chains):
    expected = [(first, second) for first in rules for second in rules if second.body == first.head]
    assert list(chains) == list(pickle.loads(pickle.dumps(chains))) == expected
    assert (chains[0], chains[-1]) == (expected[0], expected[-1])
    assert list(chains[3:9]) == expected[3:9]
    assert list(chains[[5, 2]]) == [expected[5], expected[2]]
    assert list(chains[:9].left) == [rule for rule in rules if rule in dict(expected[:9])]
    assert list(chains[:9].right) == [rule for rule in rules if rule in [second for _, second in expected[:9]]]
    with pytest.raises(IndexError, match="out of range"):
        chains[len(chains)]


@pytest.mark.parametrize(
    ("by", "descending", "get_key"),
    [
        (None, None, lambda pair: -pair[0].confidence),
        (other.lift, None, lambda pair: -pair[1].lift),
        (other.lift.named("low", descending=False), None, lambda pair: pair[1].lift),
        (other[measures.chi_squared_test], None, lambda pair: pair[1].chi_squared_test),
        (lift * other.lift, None, lambda pair: -pair[0].lift * pair[1].lift),
        ((items | other.items).size, False, lambda pair: len(pair[0].body | pair[0].head | pair[1].head)),
    ],
)
def test_sort_and_top_are_stable(chains, by, descending, get_key):
    expected = sorted(chains, key=get_key)
    assert list(chains.sort(by, descending=descending)) == expected
    for k in (0, 7, len(chains) + 1):
        assert list(chains.top(k, by, descending=descending)) == expected[:k]


def test_exports_have_both_patterns(chains, tmp_path):
    exported_measures = ["lift", other.lift, (lift * other.lift).named("product")]
    frame = chains.to_polars(exported_measures)
    assert frame.columns == ["body", "head", "other.body", "other.head", "lift", "other.lift", "product"]
    assert frame["head"].to_list() == frame["other.body"].to_list()
    assert frame["product"].to_list() == [first.lift * second.lift for first, second in chains]
    assert chains.to_pandas().columns.tolist() == pl.DataFrame(chains).columns
    chains.to_json(tmp_path / "chains.json", other.count)
    rows = json.loads((tmp_path / "chains.json").read_text())
    assert [row["other.count"] for row in rows] == [second.count for _, second in chains]
    with pytest.raises(ra.InvalidValue, match="Two columns"):
        chains.to_table([lift, other.lift.named("lift")])


def test_pairs_print_their_first_rows(rules, chains):
    lines = repr(chains).splitlines()
    assert lines[0] == f"{len(chains):,} pairs of rules"
    assert lines[1].split() == ["body", "head", "other.body", "other.head", "lift", "other.lift"]
    assert "<table>" in chains._repr_html_()
    no_pairs = rules.join(rules.itemsets(), on=other.items < body - body)
    assert repr(no_pairs) == "0 pairs of rules and itemsets"
    assert (len(no_pairs.sort().to_pandas()), len(no_pairs.right), list(no_pairs)) == (0, 0, [])


@pytest.mark.parametrize("predicate", [other.count > 0, other.body <= items, other.body.isdisjoint(head)])
def test_join_respects_the_memory_limit(rules, predicate):
    with pytest.raises(ra.ResultTooLarge, match="exists"):
        rules.join(rules, on=predicate, memory_limit=5000)


def test_nested_loop_reports_progress(rules):
    fractions = []
    rules.join(rules, on=other.body.isdisjoint(body), progress=fractions.append, threads=1)
    assert fractions[-1] == 1
