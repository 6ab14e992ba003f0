"""The views that rule conditions need: with a HAVING condition applied, and with columns of tuples added."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from weakref import WeakKeyDictionary

import numpy as np

from rulealg.data.clusters.row_groups import RowGroups
from rulealg.data.labels import EncodedColumn
from rulealg.data.view import BaseView, RowItems, View
from rulealg.data.vocabulary import ColumnName, Vocabulary
from rulealg.expressions.conditions import Condition
from rulealg.model.items import Label
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import Bools


@dataclass(frozen=True, eq=False)
class HavingView(View):
    """A view in which the transactions that fail a HAVING condition still count in `n`, but contain no item.

    Attributes
    ----------
    is_included : ndarray of bool
        Whether each transaction meets the condition.
    """

    is_included: Bools = field(kw_only=True)

    @cached
    def excluded_count(self) -> int:
        """The weighted number of transactions that fail the condition."""
        return self.count_weighted(~self.is_included)

    def get_row_items(self, vocabulary: Vocabulary) -> list[RowItems]:
        """Return the items that the rows give, with the code -1 in the rows of excluded transactions."""
        is_included_row = self.is_included[self.transaction_indices]
        return [
            (rows, np.where(is_included_row[rows], codes, np.int32(-1)))
            for rows, codes in super().get_row_items(vocabulary)
        ]

    def mark_transactions_with_item(self, name: ColumnName, value: Label) -> Bools:
        """Return a mask of the included transactions that contain the item with column `name` and `value`."""
        return super().mark_transactions_with_item(name, value) & self.is_included


# The last condition that was applied to each view, and its result, which in turn caches its indexes.
_having_cache: WeakKeyDictionary[View, tuple[Condition, HavingView]] = WeakKeyDictionary()


def apply_having(view: View, having: Condition | None) -> View:
    """Return `view` with no items in the transactions that fail `having`, or unchanged if that is None."""
    if having is None:
        return view
    entry = _having_cache.get(view)
    if entry is not None:
        cached_condition, cached_view = entry
        if cached_condition == having:
            return cached_view
    is_included = RowGroups(view, view.transaction_indices, "transaction").evaluate_condition(having.node)
    having_view = HavingView(view.source, view.mask, view.derived, view.attributes, is_included=is_included)
    _having_cache[view] = having, having_view
    return having_view


def remove_having(view: View) -> View:
    """Return `view` as it was before any HAVING condition was applied."""
    if not isinstance(view, HavingView):
        return view
    return View(**{view_field.name: getattr(view, view_field.name) for view_field in fields(View)})


def mark_included_transactions(view: View) -> Bools:
    """Return a mask of the transactions that meet the view's HAVING condition: all of them, if it has none."""
    return view.is_included if isinstance(view, HavingView) else np.ones(view.size, np.bool_)


def format_tuple_name(names: Iterable[str]) -> str:
    """Return the name of the column whose labels are tuples of the columns `names`, such as "(item, size)"."""
    first_name, *other_names = names
    return f"({', '.join([first_name, *other_names])})" if other_names else first_name


def parse_tuple_name(name: ColumnName) -> list[str]:
    """Return the names that `format_tuple_name` joined into `name`, or an empty list for any other name."""
    if name and name.startswith("(") and name.endswith(")") and ", " in name:
        return name[1:-1].split(", ")
    return []


def with_tuple_columns(view: BaseView, names: Iterable[ColumnName]) -> BaseView:
    """Return `view` with those of the columns `names` that it lacks, but that are tuples of columns that it has.

    Raises
    ------
    InvalidValue
        If there is such a column and the rows of `view` are not in memory.
    """
    source = view.source
    parts_by_name = {}
    for name in names:
        parts = [] if name in source.columns else parse_tuple_name(name)
        if parts and all(part in source.columns for part in parts):
            parts_by_name[name] = parts
    if not parts_by_name:
        return view
    memory_view = view.require_rows("A column of tuples")
    tuple_columns = {name: _build_tuple_column(memory_view, parts) for name, parts in parts_by_name.items()}
    return replace(memory_view, source=source.with_columns(tuple_columns))


def _build_tuple_column(view: View, names: list[str]) -> EncodedColumn:
    """Return the column of tuples of the columns `names`. A row that lacks one of the values has no tuple."""
    source = view.source
    columns = [source.get_column(name) for name in names]
    all_rows = RowGroups(view, np.zeros(len(source.transaction_indices), np.int32))
    groups = all_rows.split_by(columns)  # one for each distinct tuple
    codes_by_column = [column.codes[groups.representative_rows].tolist() for column in columns]
    labels_by_column = [column.labels.values for column in columns]
    tuples = [
        None if min(codes) < 0 else tuple(labels[code] for labels, code in zip(labels_by_column, codes))
        for codes in zip(*codes_by_column)
    ]
    return EncodedColumn.from_codes(tuples, groups.group_indices)
