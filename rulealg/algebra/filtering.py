"""Evaluate measures and predicates on a table, and select the rows that satisfy a predicate."""

import numpy as np

from rulealg.algebra.cover_aggregates import evaluate_cover_aggregate
from rulealg.algebra.leaves import evaluate_leaf
from rulealg.algebra.set_evaluation import evaluate_set_leaf
from rulealg.algebra.sizes import Size, resolve_size_range
from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.algebra.table import PatternTable
from rulealg.arrays.types import Array
from rulealg.data.matching import resolve_code, resolve_item
from rulealg.data.targets import get_target_dependencies
from rulealg.data.view import BaseView
from rulealg.data.vocabulary import Vocabulary
from rulealg.errors import InvalidType, UnknownLabel, suggest_names
from rulealg.expressions.hints import suggest_predicate
from rulealg.expressions.nodes import COMPARISONS, Node, Operation, evaluate_tree
from rulealg.expressions.predicates import ItemTest, Predicate
from rulealg.expressions.sets import SetAggregate, SetComparison
from rulealg.measures.base import Measure, as_measure, compute_measure_values
from rulealg.measures.covers import CoverAggregate
from rulealg.messages import Call
from rulealg.model.items import Item
from rulealg.model.patterns import Itemset
from rulealg.model.subgroups import convert_target_to_head
from rulealg.runtime.interrupts import offload_if_large
from rulealg_kernels.arrays import Bools

evaluate_leaf.register(SetAggregate | SetComparison, evaluate_set_leaf)
evaluate_leaf.register(CoverAggregate, evaluate_cover_aggregate)


@offload_if_large
def evaluate_measure(table: PatternTable, measure: Measure | str) -> Array:
    """Return the value of `measure` for each row."""
    values = as_measure(table.validate_measure(measure))(table.as_counts())
    return values if values.shape == (len(table),) else np.full(len(table), values)


def get_predicate_node(predicate: object) -> Node:
    """Return the expression tree of a predicate, or raise `InvalidType` if `predicate` is something else."""
    if not isinstance(predicate, Predicate):
        raise InvalidType(
            f'Expected a predicate on patterns, such as body_contains("milk") or lift > 1; got {predicate!r:.100}.',
            hint=suggest_predicate(predicate),
        )
    return predicate.node


def evaluate_predicate(table: PatternTable, node: Node) -> Bools:
    """Return a mask of the rows that satisfy the predicate tree `node`. The mask may be read-only."""

    def evaluate_test(test: Node) -> object:
        if not isinstance(test, Operation):
            return evaluate_leaf(test, table)
        if test.symbol in COMPARISONS:
            return np.broadcast_to(compute_measure_values(test, table.as_counts()), len(table))
        return NotImplemented  # a logical operator, which `evaluate_tree` applies to its operands' masks

    mask: Bools = evaluate_tree(node, evaluate_test)
    return mask


def filter_table[Table: PatternTable](table: Table, node: Node | None) -> Table:
    """Return the rows that satisfy the predicate tree `node`, or all rows if it is None."""
    return table if node is None else table.filter(evaluate_predicate(table, node))


@offload_if_large
def apply_predicate[Table: PatternTable](table: Table, predicate: Predicate) -> Table:
    """Validate a user's predicate, and return the rows that satisfy it."""
    return filter_table(table, get_predicate_node(table.validate_measure(predicate)))


def filter_by_size[Table: PatternTable](table: Table, size: Size, measure_name: str) -> Table:
    """Return the rows for which `measure_name`, which is "size", "body_size" or "head_size", is within `size`."""
    min_size, max_size = resolve_size_range(size, measure_name)
    sizes = table.get_integers(measure_name)
    return table.filter((sizes >= min_size) & (sizes <= max_size))


def mark_named_items(test: ItemTest, vocabulary: Vocabulary, view: BaseView | None) -> tuple[Bools, bool]:
    """Find the items of an item test in a vocabulary.

    Parameters
    ----------
    test : ItemTest
        The test, whose items may be bare labels.
    vocabulary : Vocabulary
        The items of the patterns.
    view : View or None
        The data in which labels are resolved, if it is available.

    Returns
    -------
    mask : bool array
        For each code of `vocabulary`, whether `test` names its item.
    are_all_known : bool
        Whether every item of `test` is in `vocabulary`.

    Raises
    ------
    UnknownLabel
        If `view` never had a label or, without a view, if a `contains` test names a label that `vocabulary` lacks.
    """
    mask = np.zeros(len(vocabulary), np.bool_)
    are_all_known = True
    for item in test.items.items:
        code = resolve_code(item, vocabulary, view)
        if code >= 0:
            mask[code] = True
            continue
        are_all_known = False
        if view is None and test.relation == "contains":
            suggestion = suggest_names(item.value, (known_item.value for known_item in vocabulary))
            raise UnknownLabel(
                f"None of these patterns has the label {item.value!r}. {suggestion}",
                hint=t"To look it up in the data, count them on it first with {Call('.on', 'db')}.",
            )
    return mask, are_all_known


@evaluate_leaf.register(ItemTest)
def _evaluate_item_test(test: ItemTest, table: PatternTable) -> Bools:
    """Return a mask of the rows that pass `test`. The work is done once for each itemset, and not for each row."""
    if isinstance(table, SubgroupTable):
        if test.side == "head":
            return _evaluate_target_test(table, test)
        if test.relation == "contains" and table.is_bound:
            _reject_target_items(table, test.items)
    is_named, are_all_known = mark_named_items(test, table.itemsets.vocabulary, table.view if table.is_bound else None)
    if test.relation == "within":  # no item is outside the named ones
        is_counted = ~is_named
        required_count = 0
    else:  # every named item is present, which no row can satisfy if one is unknown
        is_counted = is_named
        required_count = int(np.count_nonzero(is_named)) if are_all_known else -1
    mask: Bools = table.sum_over_sides(table.itemsets.sets.count_marked(is_counted), test.side) == required_count
    return mask


def _evaluate_target_test(subgroups: SubgroupTable, test: ItemTest) -> Bools:
    """Return a mask of the subgroups whose class, read as the head of a rule, passes `test`."""
    heads = [convert_target_to_head(target) for target in subgroups.targets]
    test_items = list(test.items)
    if subgroups.is_bound:
        _validate_head_labels(test_items, heads, subgroups.view)
    if test.relation == "contains":
        target_mask = [all(item in head for item in test_items) for head in heads]
    else:
        target_mask = [all(_is_named_by(head_item, test_items) for head_item in head) for head in heads]
    return np.array(target_mask, np.bool_)[subgroups.head_indices]


def _validate_head_labels(items: list[Item], heads: list[Itemset], view: BaseView) -> None:
    """Raise `UnknownLabel` if one of `items` is in none of `heads` and does not resolve in `view` either."""
    for item in items:
        if not any(item in head for head in heads):
            resolve_item(item, view)


def _is_named_by(item: Item, test_items: list[Item]) -> bool:
    """Return whether one of `test_items`, which may be bare labels, stands for `item`."""
    singleton = Itemset(frozenset([item]))
    return any(test_item in singleton for test_item in test_items)


def _reject_target_items(subgroups: SubgroupTable, items: Itemset) -> None:
    """Raise `UnknownLabel` if one of `items` belongs to every target, and so can be in no description."""
    view = subgroups.view
    absent_items = [
        resolve_item(item, view) for item in items if resolve_code(item, subgroups.itemsets.vocabulary, view) < 0
    ]
    if not absent_items or not subgroups.targets:
        return
    target_sources = [get_target_dependencies(target, view) for target in subgroups.targets]
    for item in absent_items:
        if all(item.column in columns or item in target_items for columns, target_items in target_sources):
            raise UnknownLabel(
                f"{item!r} belongs to the target, so no description can contain it. Select a class with "
                f"head_contains({item.value!r}).",
                hint=t"Or use {Call('for_target')}.",
            )
