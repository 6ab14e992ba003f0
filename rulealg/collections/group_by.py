"""The groups of a collection."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Protocol

import numpy as np

from rulealg.algebra import aggregation, ranking, set_columns
from rulealg.algebra.sorting import validate_top_k
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import compute_new_indices, compute_offsets, compute_stable_order, indices_to_mask
from rulealg.arrays.types import Array
from rulealg.errors import InvalidType, InvalidValue, pluralize
from rulealg.expressions.conditions import ColumnExpression, Condition
from rulealg.expressions.nodes import Node
from rulealg.expressions.pattern_aggregates import ArgumentKind
from rulealg.expressions.predicates import Predicate
from rulealg.expressions.sets import holds_values
from rulealg.io.export.cells import Cells, SetColumn
from rulealg.io.export.patterns import get_display_label
from rulealg.measures.base import Measure, as_measure
from rulealg.measures.sets import SetExpression, body, head, items
from rulealg.model.items import Label
from rulealg.runtime.interrupts import offload_if_large
from rulealg.runtime.lazy import cached
lazy from rulealg.algebra.groups import KeyColumn, PatternGroups
lazy from rulealg.collections.result_table import ResultTable

type GroupKey = SetExpression | Measure | Predicate | str
"""What `group_by` takes. Text is the name of a side or of a built-in measure."""

_SIDES_BY_NAME = {"body": body, "description": body, "head": head, "target": head, "items": items, "itemset": items}


class _Collection(Protocol):
    """What `GroupBy` needs of `Itemsets`, `Rules` and `Subgroups`, which import this module."""

    @property
    def table(self) -> PatternTable: ...

    def __init__(self, table: PatternTable) -> None: ...


class GroupBy[Patterns: _Collection]:
    """The patterns of a collection in groups with equal keys. The `group_by` method of a collection returns one.

    The groups are in the order of their first patterns. ``len`` is their number, and iteration yields for each a tuple
    of its keys and a collection.

    Parameters
    ----------
    patterns : Itemsets, Rules or Subgroups
        The collection.
    keys : sequence of SetExpression, Measure, Predicate or str
        The keys whose columns are named by their text.
    named_keys : mapping
        Further keys, by the names of their columns.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread", "milk"], ["bread", "jam"], ["tea"]])
    >>> groups = db.rules(min_count=1).sort().group_by(ra.head)
    >>> groups
    3 groups of 4 rules, by head
    >>> [(key, len(rules)) for (key,), rules in groups]
    [(('bread',), 2), (('milk',), 1), (('jam',), 1)]
    """

    def __init__(self, patterns: Patterns, keys: Sequence[GroupKey], named_keys: Mapping[str, GroupKey]) -> None:
        self._patterns = patterns
        all_keys = [*((_format_name(key), key) for key in keys), *named_keys.items()]
        _check_distinct_names(name for name, _ in all_keys)
        self._key_nodes = {name: _resolve_key(key) for name, key in all_keys}
        self._key_columns = {name: aggregation.evaluate_key(self._table, *key) for name, key in self._key_nodes.items()}
        self._groups = _group_rows(self._table, list(self._key_columns.values()))

    @property
    def _table(self) -> PatternTable:
        return self._patterns.table

    @cached
    def _key_cells(self) -> dict[str, Cells | Array]:
        return {name: self._build_key_cells(name) for name in self._key_nodes}

    def __getstate__(self) -> dict[str, object]:
        """Pickle the keys of the groups in place of those of the rows, which refer to all labels of the data."""
        return {name: value for name, value in vars(self).items() if name != "_key_columns"} | {
            "_key_cells": self._key_cells
        }

    def __len__(self) -> int:
        return len(self._groups)

    def __iter__(self) -> Iterator[tuple[tuple[Label, ...], Patterns]]:
        key_rows = self.agg().to_dicts() if self._key_nodes else [{}] * len(self)
        order = compute_stable_order(self._groups.indices)
        offsets = compute_offsets(self._groups.sizes)
        for key_row, start, stop in zip(key_rows, offsets, offsets[1:]):
            yield tuple(key_row.values()), type(self._patterns)(self._table.take(order[start:stop]))

    def __repr__(self) -> str:
        text = f"{pluralize(len(self), 'group')} of {pluralize(len(self._table), self._table.noun)}"
        return f"{text}, by {', '.join(self._key_nodes)}" if self._key_nodes else text

    def top(self, k: int, by: Measure | str | None = None, *, descending: bool | None = None) -> Patterns:
        """Select the best patterns of each group: those that the collection's `top` would select from it.

        Parameters
        ----------
        k : int
            The maximum number of patterns for each group.
        by : Measure or str, optional
            The measure, with the same default and the same order of ties as in the collection's `sort`.
        descending : bool, optional
            Whether the highest value is the best. By default the measure decides.

        Returns
        -------
        Itemsets, Rules or Subgroups
            The patterns, group after group, and best first in each.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread", "milk"], ["bread", "jam"], ["tea"]])
        >>> list(db.rules(min_count=1).sort().group_by(ra.head).top(1, "count"))
        [{milk} => {bread}, {bread} => {milk}, {bread} => {jam}]
        """
        find_rows = partial(self._groups.find_top_rows, self._table, k=validate_top_k(k, "k"))
        return type(self._patterns)(ranking.rank_rows(self._table, by, descending, find_rows))

    def agg(
        self, *aggregates: ColumnExpression | Condition, **named_aggregates: ColumnExpression | Condition
    ) -> ResultTable:
        """Compute aggregates of the patterns of each group.

        Parameters
        ----------
        *aggregates : ColumnExpression or Condition
            Functions of `rulealg.agg` over measures, such as ``agg.max(lift)``, or arithmetic or comparisons on them.
            NaN is left out. Each column is named by its text.
        **named_aggregates : ColumnExpression or Condition
            The same, by the names of their columns.

        Returns
        -------
        ResultTable
            A row for each group: its keys, and then the aggregates.

        Raises
        ------
        InvalidType
            If an argument is not an aggregate of patterns.
        InvalidValue
            If two columns would have one name.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread", "milk"], ["bread", "jam"], ["tea"]])
        >>> db.rules(min_count=1).sort().group_by(ra.head).agg(n=ra.agg.count(), best=ra.agg.max(ra.confidence))
        3 rows
        head     n   best
        {bread}  2  1.000
        {milk}   1  0.667
        {jam}    1  0.333
        """
        all_aggregates = [*((repr(aggregate), aggregate) for aggregate in aggregates), *named_aggregates.items()]
        nodes = {name: _get_aggregate_node(aggregate) for name, aggregate in all_aggregates}
        _check_distinct_names([*self._key_nodes, *(name for name, _ in all_aggregates)])
        if not nodes and not self._key_nodes:
            raise InvalidValue("Without keys, agg needs at least one aggregate.", hint=aggregation.AGGREGATE_HINT)
        return ResultTable(self._key_cells | aggregation.compute_aggregates(self._table, self._groups, nodes))

    def _build_key_cells(self, name: str) -> Cells | Array:
        """Return the value of the key `name` for each group."""
        column = self._key_columns[name]
        first_rows = self._groups.first_rows
        if isinstance(column, set_columns.PatternSets):
            node, _ = self._key_nodes[name]
            return _convert_set_column(self._table, column.take(first_rows), has_items=not holds_values(node))
        return column.take(first_rows)


@offload_if_large
def _group_rows(table: PatternTable, columns: list[KeyColumn]) -> PatternGroups:
    return PatternGroups.from_keys(columns, len(table))


def _format_name(key: GroupKey) -> str:
    return key if isinstance(key, str) else repr(key)


def _resolve_key(key: object) -> tuple[Node, ArgumentKind]:
    """Return the tree of a key and its kind, or raise `InvalidType` if it is not an expression over patterns."""
    if isinstance(key, SetExpression):
        return key.node, "set"
    if isinstance(key, str) and key in _SIDES_BY_NAME:
        return _SIDES_BY_NAME[key].node, "set"
    if isinstance(key, Predicate):
        return key.node, "predicate"
    if isinstance(key, Measure | str):
        try:
            return as_measure(key).node, "measure"
        except InvalidValue as error:
            hint = f"To group by an attribute of the items, use head.values({key!r})."
            raise InvalidValue(t"{error}", parameter="keys", hint=hint) from None
    raise InvalidType(
        f"group_by takes set expressions, measures and predicates; got {key!r:.80}.",
        parameter="keys",
        hint='Write it as in group_by(head) or group_by(head.values("department"), body.size).',
    )


def _get_aggregate_node(aggregate: object) -> Node:
    if not isinstance(aggregate, ColumnExpression | Condition):
        message = f"agg takes aggregates; got {aggregate!r:.80}."
        raise InvalidType(message, parameter="aggregates", hint=aggregation.AGGREGATE_HINT)
    return aggregate.node


def _check_distinct_names(names: Iterable[str]) -> None:
    seen_names = set()
    for name in names:
        if name in seen_names:
            raise InvalidValue(f"Two columns would be called {name!r}.", hint="Name one with a keyword: other_name=...")
        seen_names.add(name)


def _convert_set_column(table: PatternTable, column: set_columns.PatternSets, *, has_items: bool) -> SetColumn:
    """Return `column` with the labels that exports use: those of the items of `table` if `has_items`, else values."""
    column = column.drop_unused()
    is_used = indices_to_mask(column.sets.values, len(column.domain))
    codes = np.flatnonzero(is_used).tolist()
    labels = [get_display_label(column.domain, code, has_items and table.shows_column_names) for code in codes]
    return SetColumn(labels, column.sets.recode_values(compute_new_indices(is_used)), column.indices)
