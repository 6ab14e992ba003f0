"""Negated items, such as "not milk", which can be mined like any other item."""

from collections import defaultdict

import numpy as np

from rulealg.data.matching import resolve_item
from rulealg.data.view import View
from rulealg.data.vocabulary import ColumnName
from rulealg.errors import InvalidValue
from rulealg.messages import Call
from rulealg.model.items import Item, Label, Not
from rulealg.model.patterns import Itemset

MAX_NEGATED_CELLS = 500_000_000  # negated items times transactions, since nearly every transaction contains each


def with_negations(view: View, items: Itemset | None) -> View:
    """Return `view` with the negations of `items` or, if that is None, of all the items that occur in it."""
    positive_items = _list_occurring_items(view) if items is None else [resolve_item(item, view) for item in items]
    if len(positive_items) * view.size > MAX_NEGATED_CELLS:
        raise InvalidValue(
            f"Negating {len(positive_items):,} items in {view.size:,} transactions exceeds the limit of "
            f"{MAX_NEGATED_CELLS:,} for their product.",
            hint=t"Name the items to negate: {Call('db.with_negations', '"milk", "tea"')}.",
        )
    negations_by_column: dict[ColumnName, list[Label]] = defaultdict(list)
    for item in positive_items:
        negations_by_column[item.column].append(item.value if isinstance(item.value, Not) else Not(item.value))
    derived = dict(view.derived)
    for name, negations in negations_by_column.items():
        # Negations sort last, so the codes in a taxonomy's links stay valid.
        derived[name] = view.get_item_values(name).with_values(negations)
    return view.replace_derived(derived)


def _list_occurring_items(view: View) -> list[Item]:
    """Return the items of the item columns, without those that only the rows outside the view have."""
    vocabulary = view.get_mining_vocabulary(view.source.resolve_names(None))
    return [vocabulary[code] for code in np.flatnonzero(view.mark_occurring_items(vocabulary)).tolist()]
