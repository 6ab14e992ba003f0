"""Evaluate set expressions, and the measures and predicates over them, on the rows of a table.

A reduction of one side runs once for each itemset. Only an operator on two sides runs once for each row.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce

import numpy as np

from rulealg.algebra.itemset_table import deduplicate_sets
from rulealg.algebra.joins.nodes import Other, create_unbound_other_error
from rulealg.algebra.set_columns import (
    PatternSets,
    align_columns,
    combine_columns,
    compare_columns,
    compute_combined_sizes,
)
from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.algebra.table import PatternTable
from rulealg.arrays.fixed_point import MAX_EXACT_DECIMALS, MAX_FRACTIONAL_TOTAL
from rulealg.arrays.ragged import RaggedArray
from rulealg.arrays.types import Array
from rulealg.data.attribute_values import compute_attribute_column, compute_attribute_numbers, mark_matching_items
from rulealg.data.labels import EncodedColumn, Labels
from rulealg.data.matching import resolve_code, resolve_item, resolve_pattern_items
from rulealg.data.source import BASKET_COLUMN
from rulealg.data.vocabulary import Vocabulary
from rulealg.errors import InvalidType
from rulealg.expressions.conditions import ColumnReference, IsIn
from rulealg.expressions.nodes import Node
from rulealg.expressions.sets import (
    AttributeSet,
    BinarySetNode,
    ColumnSet,
    LiteralSet,
    SetAggregate,
    SetComparison,
    SetOperation,
    SideSet,
    holds_values,
)
from rulealg.messages import Call
from rulealg.model.items import Item
from rulealg.model.subgroups import convert_target_to_head
from rulealg_kernels.arrays import F64, I64

type SetResolver = Callable[[Node], PatternSets | None]
"""Takes a set node. Returns its value for each row, or None to have the node evaluated from its operands."""

_SIDES_OF_RULE = (SideSet("body"), SideSet("head"))


def evaluate_sets(table: PatternTable, node: Node) -> PatternSets:
    """Return the value of the set expression `node` for each row of `table`. Its sets are distinct."""
    return SetEvaluator(table).evaluate_sets(node).deduplicate()


def evaluate_set_leaf(node: SetAggregate | SetComparison, table: PatternTable) -> Array:
    """Return the value of a measure or a predicate over sets for each row of `table`."""
    return SetEvaluator(table).evaluate_leaf(node)


class SetEvaluator:
    """Evaluates set nodes on the rows of a table, or on other rows that `resolve_sets` defines, such as pairs.

    Parameters
    ----------
    table : PatternTable
        The patterns. Labels and attributes are looked up in its vocabulary and its database.
    resolve_sets : callable, optional
        Is called first for each set node except a literal. It must resolve every `SideSet`.
    """

    def __init__(self, table: PatternTable, resolve_sets: SetResolver | None = None) -> None:
        self._table = table
        self._view = table.view if table.is_bound else None
        self._resolve_sets = resolve_sets
        self._attribute_cache: dict[tuple[Node, Vocabulary], tuple[EncodedColumn, Vocabulary]] = {}

    def evaluate_leaf(self, node: SetAggregate | SetComparison) -> Array:
        """Return a number, or for a predicate a truth value, for each row."""
        if isinstance(node, SetComparison):
            return compare_columns(node.symbol, *self._evaluate_operands(node))
        if node.argument is None:
            return self._compute_sizes(node.operand)
        if node.function == "n_unique":
            return self._compute_sizes(AttributeSet(node.operand, node.argument))
        parts = [self._evaluate_items(part) for part in self._split_sides(node.operand)]
        domain = parts[0].domain  # both sides of a rule have the same one
        if node.function not in ("any", "all", "count"):
            return _aggregate_numbers(
                node.function, parts, compute_attribute_numbers(node.argument, domain, self._view)
            )
        mask = mark_matching_items(node.argument, domain, self._view)
        values: Array
        if node.function == "count":
            values = reduce(np.add, (part.count_marked(mask) for part in parts))
        elif node.function == "any":
            values = reduce(np.logical_or, (part.has_marked(mask) for part in parts))
        else:
            values = reduce(np.logical_and, (~part.has_marked(~mask) for part in parts))
        return values

    def evaluate_sets(self, node: Node) -> PatternSets:
        """Return the set of each row."""
        if self._resolve_sets is not None and (column := self._resolve_sets(node)) is not None:
            return column
        match self._expand_union(node):
            case SetOperation(symbol) as operation:
                return combine_columns(symbol, *self._evaluate_operands(operation))
            case SideSet(side):
                return self._get_side(side)
            case AttributeSet(operand, attribute):
                column = self._evaluate_items(operand)
                values, domain = self._compute_attribute(attribute, column.domain)
                return column.map_members(values.codes, domain)
            case ColumnSet(operand):
                column = self._evaluate_items(operand)
                names = _encode_column_names(column.domain)
                return column.map_members(names.codes, _create_value_domain(names.labels))
            case Other() as other:
                raise create_unbound_other_error(other)
        raise InvalidType(f"{node!r} cannot be evaluated on single {self._table.noun}s.")

    def _split_sides(self, node: Node) -> tuple[Node, ...]:
        """Return disjoint sets whose union is `node`: the body and the head for a rule's items, or else `node`."""
        is_rule_items = isinstance(node, SideSet) and node.side == "items" and len(self._table.sides) == 2
        return _SIDES_OF_RULE if is_rule_items else (node,)

    def _expand_union(self, node: Node) -> Node:
        """Return a rule's items, or their values or columns, as a union over its sides. Other nodes are unchanged."""
        if isinstance(node, AttributeSet | ColumnSet):
            parts: list[Node] = [replace(node, operand=side) for side in self._split_sides(node.operand)]
        else:
            parts = list(self._split_sides(node))
        return node if len(parts) == 1 else SetOperation("|", *parts)

    def _compute_sizes(self, node: Node) -> I64:
        parts = self._split_sides(node)
        if len(parts) > 1:
            sizes: I64 = reduce(np.add, map(self._compute_sizes, parts))
            return sizes
        match self._expand_union(node):
            case SetOperation(symbol) as operation:
                return compute_combined_sizes(symbol, *self._evaluate_operands(operation))
        return self.evaluate_sets(node).sizes

    def _get_side(self, side: str) -> PatternSets:
        """Return the body or the head of each rule or subgroup, or the items of each itemset or subgroup."""
        table = self._table
        if isinstance(table, SubgroupTable) and side == "head":
            return self._encode_classes(table)
        if table.noun == "itemset" and side != "items":
            raise InvalidType(
                f"An itemset has no {side}.",
                hint=t"Write items for the items of an itemset, or derive rules with {Call('.rules', '')}.",
            )
        indices = table.sides[1 if side == "head" else 0]
        return PatternSets(table.itemsets.vocabulary, table.itemsets.sets, indices, is_distinct=True)

    def _encode_classes(self, subgroups: SubgroupTable) -> PatternSets:
        """Return the class of each subgroup, as the head of a rule."""
        heads = [list(convert_target_to_head(target)) for target in subgroups.targets]
        if self._view is not None:
            heads = [resolve_pattern_items(head, self._view, is_user_written=True) for head in heads]
        domain = Vocabulary.from_items(item for head in heads for item in head)
        sets, set_indices = deduplicate_sets(_encode_sets(heads, domain))
        return PatternSets(domain, sets, set_indices.take(subgroups.head_indices), is_distinct=True)

    def _evaluate_items(self, node: Node) -> PatternSets:
        """Return the sets of items of `node` over a domain that includes the table's items, with their attributes."""
        column = self.evaluate_sets(node)
        vocabulary = self._table.itemsets.vocabulary
        return column if column.domain is vocabulary else column.with_domain(vocabulary | column.domain)

    def _compute_attribute(self, attribute: Node, items: Vocabulary) -> tuple[EncodedColumn, Vocabulary]:
        """Return the value of `attribute` for each of `items`, and the domain of those values, which sides share."""
        if (attribute, items) not in self._attribute_cache:
            values = compute_attribute_column(attribute, items, self._view)
            self._attribute_cache[attribute, items] = values, _create_value_domain(values.labels)
        return self._attribute_cache[attribute, items]

    def _evaluate_operands(self, node: BinarySetNode) -> tuple[PatternSets, PatternSets]:
        """Return the operands of `node` over one domain."""
        if isinstance(node.right, LiteralSet):
            return self._evaluate_with_literal(node.left, node.right)
        if isinstance(node.left, LiteralSet):
            right, left = self._evaluate_with_literal(node.right, node.left)
            return left, right
        return align_columns(self.evaluate_sets(node.left), self.evaluate_sets(node.right))

    def _evaluate_with_literal(self, node: Node, literal: LiteralSet) -> tuple[PatternSets, PatternSets]:
        """Return the sets of `node`, and `literal` in each row, over a domain that has all members of both."""
        column = self.evaluate_sets(node)
        if holds_values(node):
            members = self._resolve_values(sorted(literal.members), node, column.domain)
        else:
            members = [self._resolve_item(item, column.domain) for item in sorted(literal.members)]
        literal_domain = Vocabulary.from_items(members)
        if (column.domain.translate_codes(literal_domain) < 0).any():
            column = column.with_domain(column.domain | literal_domain)
        sets = _encode_sets([members], column.domain)
        return column, PatternSets(column.domain, sets, np.zeros(len(column), np.int32), is_distinct=True)

    def _resolve_item(self, item: Item, domain: Vocabulary) -> Item:
        """Return the item that the user means by `item`, preferably one of `domain`, or raise `UnknownLabel`."""
        is_mined_domain = domain is self._table.itemsets.vocabulary
        code = resolve_code(item, domain, self._view if is_mined_domain else None)
        if code >= 0:
            return domain[code]
        return item if self._view is None else resolve_item(item, self._view)

    def _resolve_values(self, members: list[Item], node: Node, domain: Vocabulary) -> list[Item]:
        """Return the `members` of a literal in the type of the values of `node`. Raise an error for unknown ones."""
        ((_, labels),) = domain.columns
        if items := [member for member in members if member.column is not None]:
            raise InvalidType(
                f"{node!r} is a set of values, but {items[0]!r} is an item.",
                hint=f"Write its label alone: {{{items[0].value!r}}}.",
            )
        values = [labels.coerce_value(member.value) for member in members]
        for value in values:
            if value in labels.codes:
                continue
            match node:
                case AttributeSet(_, ColumnReference() as attribute):  # reports a misspelled label or a wrong type
                    mark_matching_items(
                        IsIn(attribute, frozenset([value])), self._table.itemsets.vocabulary, self._view
                    )
                case ColumnSet() if self._view is not None:
                    self._view.source.resolve_name(value)
        return [Item(None, value) for value in values]


def _create_value_domain(labels: Labels) -> Vocabulary:
    return Vocabulary.from_columns({None: labels})


def _encode_column_names(items: Vocabulary) -> EncodedColumn:
    """Return the name of the column of each of `items`."""
    names = [BASKET_COLUMN if name is None else name for name, _ in items.columns]
    return EncodedColumn.from_codes(names, np.repeat(np.arange(len(names)), np.diff(items.column_offsets)))


def _encode_sets(member_lists: Iterable[list[Item]], domain: Vocabulary) -> RaggedArray:
    """Return the ascending codes of the distinct members in each list, all of which are in `domain`."""
    return RaggedArray.from_lists(
        [domain.translate_codes(Vocabulary.from_items(members)).tolist() for members in member_lists]
    )


def _aggregate_numbers(function: str, parts: list[PatternSets], numbers: F64) -> F64:
    """Return the "sum", "mean", "min" or "max" of `numbers[member]` over the disjoint `parts`, without the NaNs."""
    is_present = ~np.isnan(numbers)

    def count_values() -> Array:
        return reduce(np.add, (part.count_marked(is_present) for part in parts))

    if function in ("min", "max"):
        sign = 1 if function == "max" else -1
        keys = np.where(is_present, sign * numbers, -np.inf)
        maxima: F64 = reduce(np.maximum, (part.maximize_members(keys) for part in parts))
        is_unbounded = maxima == -np.inf
        if is_unbounded.any():  # such a row has no values, or only infinite ones
            maxima[is_unbounded & (count_values() == 0)] = np.nan
        return sign * maxima
    addends, scale = _scale_to_integers(np.where(is_present, numbers, 0))
    with np.errstate(all="ignore"):
        totals: F64 = reduce(np.add, (part.sum_members(addends) for part in parts))
        totals /= scale if function == "sum" else scale * count_values()
    return totals


def _scale_to_integers(numbers: F64) -> tuple[F64, float]:
    """Return short decimals as integers, whose sums are exact, and their scale factor. Other numbers have scale 1."""
    with np.errstate(all="ignore"):
        for decimals in range(MAX_EXACT_DECIMALS + 1):
            scale = 10.0**decimals
            units = np.rint(numbers * scale)
            if np.array_equal(units / scale, numbers) and np.abs(units).sum() < MAX_FRACTIONAL_TOTAL:
                return units, scale
    return numbers, 1
