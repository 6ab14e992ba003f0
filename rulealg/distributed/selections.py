"""The rows that a distributed view has: steps that the client records, and that the workers apply to each partition."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import blake2b
from os import urandom

from rulealg.data.view import DerivedColumns, MaskOperator, View

type ViewStep = Callable[[View], View]
"""A picklable function from the view of a partition to another view of it."""

_DIGEST_BYTES = 16


@dataclass(frozen=True)
class RowSelection:
    """A sequence of steps from a whole partition to its selected rows.

    Attributes
    ----------
    identity : bytes
        A digest that is equal for selections that are known to have the same rows.
    column_names : frozenset of str
        The columns that the steps read.
    steps : tuple of callable
        The steps, in order.
    """

    identity: bytes
    column_names: frozenset[str] = frozenset()
    steps: tuple[ViewStep, ...] = ()

    def apply_steps(self, view: View) -> View:
        """Return the selected part of the partition `view`."""
        for step in self.steps:
            view = step(view)
        return view

    def with_filter(self, step: ViewStep, column_names: Iterable[str], description: str | None) -> RowSelection:
        """Return the selection with a further `step`, which reads `column_names` and may drop rows.

        Steps with the same `description` must keep the same rows. A step without one equals no other.
        """
        step_key = urandom(_DIGEST_BYTES) if description is None else description.encode(errors="backslashreplace")
        identity = blake2b(step_key, digest_size=_DIGEST_BYTES, key=self.identity).digest()
        return RowSelection(identity, self.column_names.union(column_names), (*self.steps, step))

    def with_transform(self, step: ViewStep, column_names: Iterable[str] = ()) -> RowSelection:
        """Return the selection with a further `step`, which reads `column_names` and keeps every row."""
        return RowSelection(self.identity, self.column_names.union(column_names), (*self.steps, step))


def combine_selections(first: RowSelection, second: RowSelection, operator: MaskOperator, view: View) -> View:
    """Return the rows of the partition `view` for which `operator` of the masks of both selections is true."""
    return first.apply_steps(view).combine_rows(second.apply_steps(view), operator)


def set_derived_columns(derived: DerivedColumns, view: View) -> View:
    """Return the partition `view` with the derived columns that the client chose."""
    return view.replace_derived(derived)
