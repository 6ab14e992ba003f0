"""The views of many groups of transactions, which together take no more memory than one view of them all."""

from dataclasses import fields
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from rulealg.arrays.ragged import compute_offsets, compute_stable_order, indices_to_mask, mark_run_starts
from rulealg.arrays.types import Indices
from rulealg.data.view import View
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import I32, I64


class ViewGroups:
    """A partition of the transactions of a view, which is sorted by group when the first view needs its rows.

    Parameters
    ----------
    view : View
        The transactions, without a HAVING condition.
    group_indices : ndarray of int32
        The group of each transaction.
    group_count : int
        The number of groups. Some may be empty.
    """

    def __init__(self, view: View, group_indices: I32, group_count: int) -> None:
        self._view = view
        self._group_indices = group_indices
        self._group_count = group_count
        self._shared_fields = {field.name: getattr(view, field.name) for field in fields(View) if field.name != "mask"}

    def create_view(self, group: int) -> View:
        """Return the view of the transactions of `group`, in constant time."""
        view = object.__new__(_GroupView)
        vars(view).update(self._shared_fields, groups=self, group=group)
        return view

    @cached
    def _sorted_transactions(self) -> Indices:
        return compute_stable_order(self._group_indices)

    @cached
    def _group_offsets(self) -> list[int]:
        offsets: list[int] = compute_offsets(np.bincount(self._group_indices, minlength=self._group_count)).tolist()
        return offsets

    @cached
    def _row_offsets(self) -> I64:
        transaction_indices = self._view.transaction_indices
        return np.append(np.flatnonzero(mark_run_starts(transaction_indices)), len(transaction_indices))

    def _get_transactions(self, group: int) -> Indices:
        return self._sorted_transactions[self._group_offsets[group] : self._group_offsets[group + 1]]

    def count_transactions(self, group: int) -> int:
        """Return the unweighted number of transactions in `group`."""
        return self._group_offsets[group + 1] - self._group_offsets[group]

    def find_source_transactions(self, group: int) -> Indices:
        """Return the index in the source of each transaction of `group`, ascending."""
        return self._view.source_transactions[self._get_transactions(group)]

    def count_rows(self, group: int) -> I64:
        """Return the number of rows in each transaction of `group`."""
        transactions = self._get_transactions(group)
        return self._row_offsets[transactions + 1] - self._row_offsets[transactions]

    def find_source_rows(self, group: int) -> Indices:
        """Return the index in the source of each row of `group`, grouped by transaction."""
        sizes = self.count_rows(group)
        offsets = compute_offsets(sizes)
        first_rows = self._row_offsets[self._get_transactions(group)]
        rows = np.arange(offsets[-1]) + np.repeat(first_rows - offsets[:-1], sizes)
        return rows if isinstance(self._view.rows, slice) else self._view.rows[rows]


class _GroupView(View):
    """The view of one group. Its mask is as long as the source, so it is built on each access and never stored."""

    groups: ViewGroups
    group: int

    if not TYPE_CHECKING:  # to a type checker, `mask` is a field and the constructor is that of `View`

        def __new__(cls, **field_values):
            """Return an ordinary view, for `dataclasses.replace`."""
            return View(**field_values)

        @property
        def mask(self):
            """The selected rows of the source."""
            return indices_to_mask(self.rows, len(self.source.transaction_indices))

    def __reduce__(self) -> tuple[partial[View], tuple[()]]:
        return partial(View, **{field.name: getattr(self, field.name) for field in fields(self)}), ()

    @cached
    def rows(self) -> Indices:
        return self.groups.find_source_rows(self.group)

    @cached
    def transaction_indices(self) -> I32:
        return np.repeat(np.arange(self.size, dtype=np.int32), self.groups.count_rows(self.group))

    @cached
    def source_transactions(self) -> Indices:
        return self.groups.find_source_transactions(self.group)

    @property
    def size(self) -> int:
        return self.groups.count_transactions(self.group)
