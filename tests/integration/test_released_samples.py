"""Whatever release 0.2.0 stored opens with the answers that it had then."""

import json

import pytest

from tests.helpers.paths import ROOT
from tests.helpers.released_samples import read_sample, summarize_answers

SAMPLE_DIRECTORY = ROOT / "tests" / "samples" / "0.2.0"
EXPECTED_ANSWERS = json.loads((SAMPLE_DIRECTORY / "answers.json").read_text(encoding="utf-8"))
SAMPLE_NAMES = sorted(path.name for path in SAMPLE_DIRECTORY.iterdir() if path.stem in EXPECTED_ANSWERS)


@pytest.mark.parametrize("name", [name for name in SAMPLE_NAMES if not name.startswith("tuple-with-nan")])
def test_sample_gives_its_recorded_answers(name):
    path = SAMPLE_DIRECTORY / name
    assert summarize_answers(read_sample(path)) == EXPECTED_ANSWERS[path.stem]


def test_tuples_with_nan_load_with_none():
    db = read_sample(SAMPLE_DIRECTORY / "tuple-with-nan.rulealg")
    counts = {itemset.labels: itemset.count for itemset in db.itemsets(0, size=1)}
    assert counts == {frozenset([("tea", None)]): 1, frozenset([("tea", 1)]): 2, frozenset([("tea", 2)]): 1}
    assert len(read_sample(SAMPLE_DIRECTORY / "tuple-with-nan.pickle").itemsets(0, size=1)) == 3


def test_zoned_times_load_in_the_order_of_their_instants():
    db = read_sample(SAMPLE_DIRECTORY / "labels.rulealg")
    first, *others = (itemset.matched_by(db).ids for itemset in db.itemsets(0, items="zoned", size=1).sort())
    assert (first, others) == ([0], [[1], [2], [3]])
