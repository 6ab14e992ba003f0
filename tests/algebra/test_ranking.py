"""A printed collection shows the measure that ranked it."""

import pickle

import numpy as np
import pytest

import rulealg as ra
from rulealg import measures


@pytest.fixture(scope="module")
def rules(sales):
    return sales.rules(0.1, items="item")


def get_last_column(patterns):
    """Return the header of the last printed column, and its numbers."""
    header, *cells = (
        line.split("  ")[-1].strip() for line in repr(patterns).splitlines()[1 : min(len(patterns), 10) + 2]
    )
    return header, [float(cell) for cell in cells]


def assert_shows_measure(patterns, measure, header):
    assert len(patterns)
    expected = pytest.approx(patterns.measure(measure)[:10].tolist(), abs=1e-3)
    assert get_last_column(patterns) == (header, expected)
    assert f">{header}</th>" in patterns._repr_html_()


@pytest.mark.parametrize("name", ["jaccard", "fishers_exact_test", "body_size"])
def test_each_ranking_operation_shows_its_measure(sales, rules, name):
    for ranked in (
        rules.sort(name),
        rules.top(4, name, descending=False),
        rules.group_by(ra.head).top(2, name),
        sales.rules(0.1, items="item", top=4, by=name),
        sales.rules(0.1, items="item", top=4, by=name, having=ra.agg.count() > 1),
        sales.itemsets(0.1, items="item").rules(0, top=4, by=name),
    ):
        assert_shows_measure(ranked, name, name)


def test_selections_keep_the_measure(sales, rules):
    subgroups = sales.subgroups(ra.has("ski_pants"), top=8)
    for patterns in (rules, rules.itemsets(), subgroups):
        ranked = patterns.sort(-ra.count)
        for selected in (ranked[::-2], ranked.where(ra.count > 1), ranked & patterns[1:], ranked - patterns[:1]):
            assert_shows_measure(selected, -ra.count, "-1 * count")
        assert pickle.loads(pickle.dumps(ranked[2])).count == ranked[2].count


def test_recounts_unions_and_other_rankings_drop_the_measure(sales, rules):
    ranked = rules.sort("jaccard")
    for patterns in (ranked.on(sales), ranked[:2] | ranked[2:], ranked.sort(), ranked.top(3, "lift"), ranked[:0]):
        assert "jaccard" not in repr(patterns)
    assert ranked.to_polars().columns == rules.to_polars().columns


def test_printing_evaluates_nothing_again_even_after_saving(sales, rules, tmp_path):
    calls = []

    def compute_score(counts):
        calls.append(1)
        return np.where(counts.count > 1, np.inf, np.nan)

    for patterns in (rules, rules.itemsets(), sales.subgroups(ra.has("ski_pants"), top=8)):
        calls.clear()
        ranked = patterns.sort(ra.measure(compute_score))
        ranked.save(tmp_path / "ranked.rulealg")
        assert "compute_score" in repr(ranked)
        assert repr(ra.load(tmp_path / "ranked.rulealg")) == repr(pickle.loads(pickle.dumps(ranked))) == repr(ranked)
        assert len(calls) == 1


@pytest.mark.parametrize("measure", [measures.added_value * measures.body_count * 2, (ra.lift * 2).named("lift")])
def test_a_long_or_ambiguous_name_moves_to_a_note(rules, measure):
    ranked = rules.top(3, measure)
    assert_shows_measure(ranked, measure, "score")
    assert repr(ranked).endswith(f"score = {measure}")
