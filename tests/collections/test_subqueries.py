"""`other`, `exists`, `subquery` and `explain`."""

import pickle
import tracemalloc

import numpy as np
import pytest

import rulealg as ra
from rulealg import body, col, confidence, exists, head, items, lift, measures, other
from rulealg.runtime.context import ExecutionContext
from tests.helpers.reference import make_letter_database

SAME_HEAD = other.head == head
SIMPLER = SAME_HEAD & (other.body < body)


@pytest.fixture(scope="module")
def db():
    return make_letter_database("abc abd abcd bcd ac cd ab")


@pytest.fixture(scope="module")
def rules(db):
    return db.rules(min_count=1)


@pytest.mark.parametrize(
    ("min_count", "min_confidence", "expected"),
    [(10, 0.5, (0, 17, 8654, 11)), (5, 0.3, (20, 150_184, 373_412, 1499))],
)
def test_answers_on_groceries(data, min_count, min_confidence, expected):
    rules = ra.read_baskets(data / "shops/groceries.csv").rules(min_count=min_count, min_confidence=min_confidence)
    reversible = rules.where(exists(rules, (other.body == head) & (other.head == body)))
    chains = rules.join(rules, on=other.body == head)
    simpler_pairs = rules.join(rules, on=SIMPLER)
    worse_than_simpler = rules.where(exists(rules, SIMPLER & (other.confidence > confidence + 0.1)))
    assert (len(reversible), len(chains), len(simpler_pairs), len(worse_than_simpler)) == expected
    assert rules.measure(ra.subquery(rules, SIMPLER).count()).sum() == len(simpler_pairs)
    assert simpler_pairs.where(other.confidence > confidence + 0.1).left == worse_than_simpler


def test_nested_sql_queries_take_one_line(sales):
    rules = sales.where(col("payment") == "credit_card").rules(0.25, 0.5, body="item", head="customer_age")
    unexplained = rules.where(body >= {"ski_pants"}).unexplained_in(sales)
    two_items = rules.where(body.size == 2)
    maximal = rules.where(~exists(rules, (other.head == head) & (other.body > body)))

    assert unexplained == rules.where(ra.body_contains("ski_pants")).unexplained_in(sales)
    assert list(two_items) == [rule for rule in rules if len(rule.body) == 2] != []
    assert list(maximal) == [a for a in rules if not any(b.head == a.head and b.body > a.body for b in rules)] != []


def test_prunings_equal_their_expressions(rules):
    assert rules.maximal_body() == rules.where(~exists(rules, SAME_HEAD & (other.body > body)))
    assert rules.minimal_body() == rules.where(~exists(rules, SIMPLER))
    assert rules.non_redundant("lift") == rules.where(~exists(rules, SIMPLER & (other.lift >= lift)))


def test_collections_of_different_types(db, rules):
    itemsets = db.itemsets(min_count=3)
    assert list(rules.where(exists(itemsets, other.items == body))) == [rule for rule in rules if rule.body in itemsets]
    head_counts = itemsets.measure(ra.subquery(rules, other.head == items).count())
    assert head_counts.tolist() == [sum(rule.head == itemset for rule in rules) for itemset in itemsets]


@pytest.mark.parametrize("target", [col("class") == 1, "amount"])
def test_subgroups_match_by_target(target):
    rng = np.random.default_rng(0)
    columns = {name: rng.choice(list("pq"), 60).tolist() for name in "xyz"}
    db = ra.Database.from_table({**columns, "class": rng.integers(0, 2, 60), "amount": rng.random(60)})
    subgroups = db.subgroups(target, top=20, redundant=True)
    expected = [a for a in subgroups if any(b.description < a.description for b in subgroups)]
    assert list(subgroups.where(exists(subgroups, SIMPLER))) == expected != []
    assert len(subgroups.where(exists(subgroups[:0], SIMPLER))) == len(subgroups[:0].minimal_body()) == 0
    assert subgroups.join(subgroups, on=SIMPLER).to_table(["quality"]).columns[2:4] == [
        "other.description",
        "other.target",
    ]


def test_each_side_keeps_its_own_counts(rules):
    later_db = make_letter_database("ab ab ac bd")
    later_rules = pickle.loads(pickle.dumps(rules.on(later_db)))
    same_rule = ra.subquery(later_rules, SAME_HEAD & (other.body == body))
    np.testing.assert_array_equal(rules.measure(same_rule.max(other.confidence)), later_rules.measure(confidence))


def test_where_while_mining_equals_filtering(db, rules):
    predicate = ~exists(rules.top(5, lift), SIMPLER) & (lift > 0.9)
    assert db.rules(min_count=1, where=predicate) == rules.where(predicate) != rules
    by = ra.subquery(rules, SAME_HEAD).sum(other.count) + lift
    assert list(db.rules(min_count=1, top=4, by=by)) == list(rules.top(4, by))


def test_result_of_a_subquery_is_saved(db, rules, tmp_path):
    result = db.rules(min_count=1, where=exists(rules, SIMPLER)).sort(ra.subquery(rules, SIMPLER).count())
    result.save(tmp_path / "rules.rulealg")
    assert list(ra.load(tmp_path / "rules.rulealg")) == list(pickle.loads(pickle.dumps(result))) == list(result)


def test_measures_that_conditions_leave_undefined_are_refused():
    db = ra.Database.from_table({"order": [1, 1, 1], "day": [1, 2, 3], "item": list("abc")}, "order", "item")
    rules = db.rules(0, condition=ra.body_col("day") < ra.head_col("day"))
    assert len(rules.where(exists(rules, SIMPLER & (other.confidence >= confidence)))) == 1
    for predicate in (other.phi > 0, other.phi > confidence, other.phi + confidence > 0):
        with pytest.raises(ra.InvalidValue, match="phi"):
            rules.where(exists(rules, predicate))


def test_attributes_of_sets_over_both_patterns():
    def mine_itemsets(prices):
        db = ra.Database.from_baskets([list(prices)])
        return db.with_attributes({"item": list(prices), "price": list(prices.values())}, on="item").itemsets(0)

    left, right = mine_itemsets({"a": 1, "b": 2}).size(2), mine_itemsets({"b": 2, "c": 4}).size(2)
    pairs = left.join(right, on=~other.items.isdisjoint(items))
    assert pairs.measure((other.items - items).sum("price")).tolist() == [4]
    assert pairs.measure((items - other.items).sum("price")).tolist() == [1]
    with pytest.raises(ra.InvalidValue, match="different data"):
        pairs.measure((items | other.items).sum("price"))


def test_named_measure_may_read_both_patterns(rules):
    gain = (lift - other.lift).named("gain")
    assert rules.where(exists(rules, SIMPLER & (gain > 0))) == rules.where(exists(rules, SIMPLER & (lift > other.lift)))
    assert len(rules.where(exists(rules, other.lift.named("x") > lift))) == np.sum(
        rules.measure(lift) < rules.top(1, lift)[0].lift
    )


def test_large_integers_compare_exactly(rules):
    number = ra.measure(lambda counts: counts.count.astype(np.int64) + 2**60)
    assert rules.where(exists(rules, other[number] > number)) == rules.where(exists(rules, other.count > ra.count))


def test_subquery_without_predicate_matches_all(rules):
    assert set(rules.measure(ra.subquery(rules).sum(other.count)).tolist()) == {rules.measure("count").sum()}
    rank = ra.subquery(rules, other.lift > lift).count()
    assert rules.measure(rank).tolist() == [sum(b.lift > a.lift for b in rules) for a in rules]


def test_nested_loop_does_not_hold_its_pairs():
    rules = ra.Database.from_baskets([range(8)]).rules(min_count=1)
    predicate = exists(rules, (other.body - body).size + ra.count < 0)
    rules[:1].where(predicate)
    tracemalloc.start()
    try:
        assert len(rules.where(predicate)) == 0
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 20e6 * ExecutionContext().threads


def test_expressions_print_hash_and_pickle(rules):
    predicate = ~exists(rules, SIMPLER & other[ra.contains("a")] & ((other.body - head).size > other[lift * 2]))
    assert repr(predicate) == (
        "~exists(<180 rules>, (other.head == head) & (other.body < body) & other[contains('a')] & "
        "((other.body - head).size > other[lift * 2]))"
    )
    assert len({exists(rules, SIMPLER), exists(rules, SIMPLER), exists(rules[:3], SIMPLER)}) == 2
    assert rules.where(pickle.loads(pickle.dumps(predicate))) == rules.where(predicate)
    assert pickle.loads(pickle.dumps(other)) is other


def test_explain_names_each_step(rules):
    inner = other[exists(rules[:3], other.body.isdisjoint(body))]
    predicate = SIMPLER & (other.lift >= lift) & (ra.count > 1) & inner & (other.count != ra.count)
    assert ra.explain(rules, (lift > 1) & ~exists(rules, predicate)).splitlines() == [
        "scan 180 rules",
        "  filter: lift > 1",
        f"  filter: {~exists(rules, predicate)}",
        "    exists in 180 rules",
        "      filter left: count > 1",
        f"      filter right: {inner}",
        "        exists in 3 rules",
        "          nested loop: all pairs, in blocks",
        "          filter pairs: other.body.isdisjoint(body)",
        "      hash join: other.head == head",
        "      trie search: other.body < body",
        "      bound: other.lift >= lift",
        "      filter pairs: other.count != count",
    ]
    assert ra.explain(rules, ra.subquery(rules, SAME_HEAD).max(other.lift)).splitlines()[2:] == [
        "    max in 180 rules",
        "      hash join: other.head == head",
        "      aggregate: other.lift",
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rules: rules.where(other.lift > lift), "second pattern.*exists"),
        (lambda rules: rules.where(other.body < body), "second pattern.*exists"),
        (lambda rules: rules.sort(other.body.size), "second pattern"),
        (lambda rules: rules.database.rules(0.5, where=other.lift > 1), "second pattern"),
        (lambda rules: rules.database.rules(0.5, where=other.body >= {"a"}), "second pattern"),
        (lambda rules: other.lfit, "Did you mean 'lift'"),
        (lambda rules: other[other.lift], "refers to other already"),
        (lambda rules: other[col("price")], "takes a measure"),
        (lambda rules: exists(list(rules), SIMPLER), "collection must be"),
        (lambda rules: exists(rules, col("price") > 1), "predicate"),
        (lambda rules: ra.subquery(rules, SIMPLER).max(lift), r"max\(other.lift\)"),
        (lambda rules: ra.subquery(rules, SIMPLER).max("lift"), r"max\(other.lift\)"),
        (lambda rules: rules.where(exists(rules.itemsets(), other.body == body)), "itemset has no body"),
        (lambda rules: rules[:0].where(exists(rules.itemsets(), other[measures.phi] + lift > 1)), "itemset has no"),
    ],
)
def test_misuse_shows_the_right_form(rules, call, message):
    with pytest.raises(ra.RulealgError, match=message):
        call(rules)


def test_a_predicate_that_does_not_read_other_is_refused(rules):
    with pytest.raises(ra.InvalidValue, match=r"head == body does not read the second pattern.*other\.body == head"):
        rules.join(rules, on=head == body)
    with pytest.raises(ra.InvalidValue, match="does not read the second pattern"):
        exists(rules, lift > 1)
