"""Random nested expressions over pairs of patterns, against Python sets."""

import operator
from collections.abc import Callable
from functools import reduce
from math import isnan, nan
from statistics import mean
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from hypothesis import assume, given, strategies as st

import rulealg as ra
from rulealg import body, exists, head, items, other
from rulealg.algebra.joins.nodes import Sides, find_sides
from rulealg.arrays import joins
from tests.helpers.collections import seeds
from tests.helpers.strategies import comparisons

DEPARTMENTS = {"a": "x", "b": "x", "c": "y", "d": "z", "e": None, "f": "y"}


class Row(NamedTuple):
    body: frozenset
    head: frozenset
    items: frozenset
    count: int
    confidence: float


class Term(NamedTuple):
    """An expression, and a function of two rows that has its value."""

    expression: object
    evaluate: Callable


def get_labels(itemset):
    return frozenset(item.value for item in itemset)


def list_rows(rules):
    sides = [(get_labels(rule.body), get_labels(rule.head), rule) for rule in rules]
    return [Row(body, head, body | head, rule.count, rule.confidence) for body, head, rule in sides]


def mine_rules(labels, seed):
    rng = np.random.default_rng(seed)
    baskets = [[label for label in labels if rng.random() < 0.7] for _ in range(6)] + [list(labels)]
    attributes = {"item": list(DEPARTMENTS), "department": list(DEPARTMENTS.values())}
    return ra.Database.from_baskets(baskets).with_attributes(attributes, on="item").rules(min_count=1)


def sample_rules(rules, seed, max_count):
    rng = np.random.default_rng(seed)
    return rules[rng.permutation(len(rules))[: 0 if seed == 99 else max_count]]


def apply_operator(function, first, second):
    return Term(
        function(first.expression, second.expression),
        lambda *rows: function(first.evaluate(*rows), second.evaluate(*rows)),
    )


def compare_numbers(compare, first, second):
    def evaluate(*rows):
        values = first.evaluate(*rows), second.evaluate(*rows)
        return not any(map(isnan, values)) and compare(*values)

    return Term(compare(first.expression, second.expression), evaluate)


def negate(term):
    return Term(~term.expression, lambda *rows: not term.evaluate(*rows))


def move_to_other(term):
    return Term(other[term.expression], lambda left, right: term.evaluate(right, None))


def get_size(term):
    return Term(term.expression.size, lambda *rows: len(term.evaluate(*rows)))


def get_departments(term):
    return Term(
        term.expression.values("department"), lambda *rows: {*map(DEPARTMENTS.get, term.evaluate(*rows))} - {None}
    )


def check_disjoint(first, second):
    expression = first.expression.isdisjoint(second.expression)
    return Term(expression, lambda *rows: first.evaluate(*rows).isdisjoint(second.evaluate(*rows)))


def combine_conjuncts(terms):
    return reduce(lambda first, second: apply_operator(operator.and_, first, second), terms)


def build_exists(rules, predicate):
    rows = list_rows(rules)
    return Term(exists(rules, predicate.expression), lambda left, _: any(predicate.evaluate(left, row) for row in rows))


def build_aggregate(rules, predicate, function, argument):
    rows = list_rows(rules)
    reference = {"count": len, "sum": sum, "mean": mean, "min": min, "max": max}[function]

    def evaluate(left, _):
        values = [argument.evaluate(left, row) for row in rows if predicate.evaluate(left, row)]
        return reference(values) if values or function in ("count", "sum") else nan

    method = getattr(ra.subquery(rules, predicate.expression), function)
    return Term(method() if function == "count" else method(argument.expression), evaluate)


def read_field(expression, name):
    return Term(expression, lambda left, right: getattr(left, name))


set_operators = st.sampled_from([operator.or_, operator.and_, operator.sub])
sides = st.sampled_from([read_field(body, "body"), read_field(head, "head"), read_field(items, "items")])
left_sets = sides | st.builds(apply_operator, set_operators, sides, sides)
right_sets = left_sets.map(move_to_other)
mixed_sets = st.builds(apply_operator, set_operators, right_sets, left_sets)
left_integers = st.just(read_field(ra.count, "count")) | left_sets.map(get_size)
left_numbers = left_integers | st.just(read_field(ra.confidence, "confidence"))
right_integers = left_integers.map(move_to_other)
arguments = (
    right_integers
    | mixed_sets.map(get_size)
    | st.builds(apply_operator, st.just(operator.sub), right_integers, left_integers)
)
functions = st.sampled_from(["count", "sum", "mean", "min", "max"])


@st.composite
def draw_predicates(draw, collections, depth):
    """Draw a conjunction over pairs, with subqueries on `collections` nested up to `depth`."""
    conjuncts = [
        st.builds(apply_operator, comparisons, right_sets, left_sets),
        st.builds(apply_operator, comparisons, sides, sides.map(move_to_other)),
        st.builds(apply_operator, comparisons, left_sets.map(get_departments), right_sets.map(get_departments)),
        st.builds(compare_numbers, comparisons, left_numbers.map(move_to_other), left_numbers),
        st.builds(compare_numbers, comparisons, arguments, left_integers),
        st.builds(check_disjoint, mixed_sets | right_sets, sides),
    ]
    one_sided = st.builds(compare_numbers, comparisons, left_integers, left_integers)
    if depth:
        inner = st.sampled_from(collections), draw_predicates(collections, depth - 1)
        aggregates = st.builds(build_aggregate, *inner, functions, arguments)
        one_sided |= st.builds(build_exists, *inner)
        conjuncts.append(st.builds(compare_numbers, comparisons, aggregates, right_integers))
    terms = st.one_of(*conjuncts, one_sided, one_sided.map(move_to_other))
    compound_terms = terms.map(negate) | st.builds(apply_operator, st.just(operator.or_), terms, terms)
    drawn_terms = draw(st.lists(terms, min_size=1, max_size=3)) + draw(st.lists(compound_terms, max_size=1))
    predicate = combine_conjuncts(drawn_terms)
    assume(Sides.RIGHT in find_sides(predicate.expression.node))  # `exists` and `join` refuse any other
    return predicate


@given(st.data(), seeds, st.booleans(), st.sampled_from([3, joins.PAIRS_PER_BATCH]))
def test_joins_equal_python_sets(data, seed, is_self_join, batch_size):
    left = sample_rules(mine_rules("abcde", seed), seed, 24)
    right = left if is_self_join else sample_rules(mine_rules("bcdf", seed), seed + 1, 16)
    predicate = data.draw(draw_predicates([left[:5], right[:5]], depth=data.draw(st.integers(0, 2))))
    aggregate = build_aggregate(right, predicate, data.draw(functions), data.draw(arguments))
    left_rows, right_rows = list_rows(left), list_rows(right)
    matches = np.array([[predicate.evaluate(a, b) for b in right_rows] for a in left_rows], bool)
    matches = matches.reshape(len(left), len(right))

    with patch.object(joins, "PAIRS_PER_BATCH", batch_size):
        np.testing.assert_array_equal(left.join(right, on=predicate.expression).indices, matches.nonzero())
        assert list(left.where(exists(right, predicate.expression))) == list(left[matches.any(axis=1)])
        np.testing.assert_allclose(left.measure(aggregate.expression), [aggregate.evaluate(a, None) for a in left_rows])
    all_pairs = left.join(right, on=other.count > 0)
    np.testing.assert_array_equal(all_pairs.where(predicate.expression).indices, matches.nonzero())
