"""What subgroups keep of their search space and their data, and which labels they accept."""

import pickle

import numpy as np
import pytest

import rulealg as ra
from rulealg import col, has, item, itemset

LEFT = col("status") == "left"


def create_database(seed=0):
    random = np.random.default_rng(seed)
    return ra.Database.from_table(
        {
            "status": random.choice(["left", "stayed", "paused"], 400),
            "plan": random.choice(["basic", "plus", "pro"], 400),
            "calls": random.integers(0, 6, 400),
            "bill": random.random(400),
        }
    )


@pytest.fixture(scope="module")
def db():
    return create_database()


@pytest.mark.parametrize("target", [LEFT, "bill"], ids=["class", "number"])
def test_only_held_out_data_drops_the_tests_of_the_search(db, target):
    train, test = db.split(0.5, seed=0)
    subgroups = train.subgroups(target)
    assert subgroups.tests > 100
    for overlapping in (train, db, train.where(col("calls") > 0), create_database().split(0.5, seed=0)[0]):
        assert subgroups.on(overlapping).tests == ra.Subgroups.of(subgroups, overlapping).tests == subgroups.tests
    for held_out in (test, create_database(1)):
        for recounted in (subgroups.on(held_out), ra.Subgroups.of([*subgroups, *subgroups], held_out)):
            assert recounted.tests == recounted.top(2).tests == (recounted[:2] | recounted[2:4]).tests == 10
    assert (subgroups[:4].on(test) | subgroups[4:].on(test)).top(1).tests == 10
    assert ra.Subgroups.of([pickle.loads(pickle.dumps(subgroups[0]))], train).tests == subgroups.tests


def test_rules_keep_the_tests_of_the_search(db):
    subgroups = db.subgroups(LEFT)
    assert subgroups.rules().p_values("bonferroni").tolist() == subgroups.p_values("bonferroni").tolist()
    assert len(subgroups.rules().significant(correction="none")) > 0
    assert len(subgroups.rules().significant()) == 0


@pytest.mark.parametrize(
    ("subgroup", "suggestion"),
    [
        (ra.Subgroup(itemset(item("plan", "basci")), LEFT), "basic"),
        (ra.Subgroup(itemset(item("plan", "basic")), col("status") == "lfet"), "left"),
    ],
)
def test_a_misspelled_label_is_an_error(db, subgroup, suggestion):
    with pytest.raises(ra.UnknownLabel, match=f"{suggestion}.*strict=False"):
        ra.Subgroups.of([subgroup], db)
    assert ra.Subgroups.of([subgroup], db, strict=False)[0].positives == 0


def test_mined_subgroups_may_have_labels_that_other_data_lacks(db):
    subgroups = db.subgroups(LEFT, items="plan", top=None)
    other = ra.Database.from_table({"status": ["stayed"], "plan": ["plus"]})
    assert sorted(ra.Subgroups.of(subgroups, other).measure("count")) == [0, 0, 1]


def test_a_pickle_holds_only_the_labels_in_use(db):
    subgroups = db.subgroups("status", items="plan", top=None).where(ra.contains("basic"))
    pickled = pickle.dumps(subgroups)
    assert b"plus" not in pickled
    assert pickle.loads(pickled).to_pandas().equals(subgroups.to_pandas())
    subgroup = subgroups.for_target("stayed")[0]
    assert b"paused" not in pickle.dumps(subgroup)
    assert pickle.loads(pickle.dumps(subgroup)).p_value == subgroup.p_value


@pytest.mark.parametrize("label", ["left", "stayed"])
def test_contains_rejects_a_label_of_the_target(db, label):
    with pytest.raises(ra.UnknownLabel, match="head_contains"):
        db.subgroups(LEFT).where(ra.contains(label))
    with pytest.raises(ra.UnknownLabel, match="head_contains"):
        db.subgroups(LEFT, where=~ra.contains(label))


def test_contains_rejects_the_target_item_of_baskets():
    db = ra.Database.from_baskets([["milk", "tea"], ["tea"], ["jam"]])
    subgroups = db.subgroups(has("milk"), top=1)
    assert len(subgroups.where(ra.contains("jam"))) == 0
    with pytest.raises(ra.UnknownLabel, match="head_contains"):
        subgroups.where(ra.contains("milk"))
