"""Compare the same patterns on two databases."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from rulealg.algebra.significance import RELATIVE_TOLERANCE
from rulealg.arrays.types import Array
from rulealg.collections.base import PatternCollection
from rulealg.errors import InvalidValue, pluralize
from rulealg.io.export import patterns as export
from rulealg.measures.base import Measure, compute_ranking_keys
from rulealg.measures.ranking import convert_to_log_probability
from rulealg.runtime.interrupts import offload_if_large
from rulealg.validation import validate_number
from rulealg_kernels.arrays import F64, I64, Bools

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

_MAX_PRINTED_PATTERNS = 5  # of those that emerged, and again of those that faded

# The rows of `Comparison._values` and `Comparison._ranking_keys`.
_BEFORE = 0
_AFTER = 1


@dataclass(frozen=True, eq=False, repr=False)
class Comparison[Patterns: PatternCollection[Any]]:
    """The same patterns counted on two databases. The `compare` method of a collection returns one.

    Parameters
    ----------
    before, after : Itemsets, Rules or Subgroups
        The patterns in the same order, each counted on its own database. Both are available as attributes.
    by : Measure
        The measure that is compared.

    Examples
    --------
    >>> before = ra.Database.from_baskets([["tea"], ["tea"], ["tea", "milk"], ["jam"]])
    >>> after = ra.Database.from_baskets([["milk"], ["milk"], ["tea", "milk"], ["jam"]])
    >>> comparison = before.itemsets(min_count=1, size=1).compare(before, after)
    >>> list(comparison.emerged()), list(comparison.faded())
    ([{milk}], [{tea}])
    """

    before: Patterns
    after: Patterns
    by: Measure
    _values: F64 = field(init=False)  # of the measure: shape (2, patterns)
    _ranking_keys: F64 | None = field(init=False)  # the same shape, if the measure has any

    def __post_init__(self) -> None:
        values = np.array([self.before.measure(self.by), self.after.measure(self.by)], np.float64)
        keys_before = _compute_ranking_keys(self.before, self.by)
        keys_after = _compute_ranking_keys(self.after, self.by)
        object.__setattr__(self, "_values", values)
        object.__setattr__(self, "_ranking_keys", None if keys_before is None else np.array([keys_before, keys_after]))

    def __len__(self) -> int:
        return len(self.after)

    @property
    def change(self) -> F64:
        """The value of each pattern after, minus its value before."""
        with np.errstate(all="ignore"):
            changes: F64 = self._values[_AFTER] - self._values[_BEFORE]
        return changes

    @property
    def growth(self) -> F64:
        """The value of each pattern after, divided by its value before."""
        return self._compute_ratios(_AFTER, _BEFORE)

    def emerged(self, factor: float = 1, *, difference: float = 0) -> Patterns:
        """Return the patterns whose value improved.

        A pattern that occurs and has a value after, and whose value before is NaN, has improved by any amount.

        Parameters
        ----------
        factor : float, default 1
            The minimum ratio between the two values. At least 1.
        difference : float, default 0
            The minimum difference between the two values. At least 0.

        Returns
        -------
        Itemsets, Rules or Subgroups
            The patterns, counted on `after`, with the largest change first.

        Raises
        ------
        InvalidValue
            If an argument is out of range, or `factor` exceeds 1 and the measure has negative values.
        """
        return type(self.after)(self.after.table.take(self._find_better(_AFTER, factor, difference)))

    def faded(self, factor: float = 1, *, difference: float = 0) -> Patterns:
        """Return the patterns whose value worsened: `emerged` with the databases swapped.

        Parameters
        ----------
        factor : float, default 1
            The minimum ratio between the two values. At least 1.
        difference : float, default 0
            The minimum difference between the two values. At least 0.

        Returns
        -------
        Itemsets, Rules or Subgroups
            The patterns, counted on `before`, with the largest change first.

        Raises
        ------
        InvalidValue
            If an argument is out of range, or `factor` exceeds 1 and the measure has negative values.
        """
        return type(self.before)(self.before.table.take(self._find_better(_BEFORE, factor, difference)))

    def to_pandas(self) -> pd.DataFrame:
        """Return a pandas frame with a row for each pattern.

        Returns
        -------
        pandas.DataFrame
            The items, the count and the value before and after, `change` and `growth`.
        """
        frame: pd.DataFrame = export.build_frame_with_columns(self.after.table, self._collect_columns(), "pandas")
        return frame

    def to_polars(self) -> pl.DataFrame:
        """Return a Polars frame with a row for each pattern.

        Returns
        -------
        polars.DataFrame
            The columns of `to_pandas`.
        """
        frame: pl.DataFrame = export.build_frame_with_columns(self.after.table, self._collect_columns(), "polars")
        return frame

    def __repr__(self) -> str:
        patterns = pluralize(len(self), self.after.table.noun)
        transactions_after = pluralize(self.after.table.transaction_count, "transaction")
        lines = [f"{patterns} by {self.by}, in {self.before.table.transaction_count:,} and then {transactions_after}"]
        for verb, better_row in (("emerged", _AFTER), ("faded", _BEFORE)):
            indices = self._find_better(better_row)
            lines.append(f"{len(indices):,} {verb}")
            for index in indices[:_MAX_PRINTED_PATTERNS].tolist():
                value_before, value_after = self._values[:, index]
                lines.append(f"  {value_before:9.4g} -> {value_after:<9.4g} {self.after[index]}")
            if len(indices) > _MAX_PRINTED_PATTERNS:
                lines.append(f"  ... and {len(indices) - _MAX_PRINTED_PATTERNS:,} more")
        return "\n".join(lines)

    def _collect_columns(self) -> dict[str, Array]:
        """Return the numeric columns of the exported frame, by name."""
        columns = {"count_before": self.before.measure("count"), "count_after": self.after.measure("count")}
        # If the measure is the count itself, the integer columns stay.
        columns.setdefault(f"{self.by}_before", self._values[_BEFORE].copy())
        columns.setdefault(f"{self.by}_after", self._values[_AFTER].copy())
        return columns | {"change": self.change, "growth": self.growth}

    def _compute_ratios(self, numerator_row: int, denominator_row: int) -> F64:
        """Divide two rows of the values. Where one has underflowed or overflowed, the ranking keys give the ratio."""
        with np.errstate(all="ignore"):
            ratios: F64 = self._values[numerator_row] / self._values[denominator_row]
            if self._ranking_keys is None:
                return ratios
            is_out_of_range = (self._values < np.finfo(np.float64).tiny) | np.isinf(self._values)
            needs_key = is_out_of_range & ~np.signbit(self._values) & np.isfinite(self._ranking_keys)
            key_ratios = np.exp(self._ranking_keys[numerator_row] - self._ranking_keys[denominator_row])
        return np.where(needs_key.any(axis=0), key_ratios, ratios)

    @offload_if_large
    def _find_better(self, better_row: int, factor: float = 1, difference: float = 0) -> I64:
        """Return the indices of the patterns that are better in `better_row` than in the other, largest gain first."""
        validate_number(factor, "factor", minimum=1)
        validate_number(difference, "difference", minimum=0)
        if factor > 1 and (self._values < 0).any():
            raise InvalidValue(
                f"{self.by} is negative for some patterns, so factor is undefined.",
                parameter="factor",
                hint="Use difference=.",
            )
        worse_row = 1 - better_row
        high_row, low_row = (better_row, worse_row) if self.by.descending else (worse_row, better_row)
        with np.errstate(all="ignore"):
            if self._ranking_keys is None:
                gains = self._values[high_row] - self._values[low_row]
                is_better = gains > 0
            else:
                log_p = convert_to_log_probability(-self._ranking_keys if self.by.descending else self._ranking_keys)
                gains = log_p[worse_row] - log_p[better_row]
                is_better = self._ranking_keys[high_row] > self._ranking_keys[low_row]
            if difference:
                high_values = self._values[high_row]
                is_better &= high_values + abs(high_values) * RELATIVE_TOLERANCE - self._values[low_row] >= difference
            if factor > 1:
                is_better &= self._compute_ratios(high_row, low_row) * (1 + RELATIVE_TOLERANCE) >= factor
        is_new = self._mark_new_patterns(better_row)
        indices = np.flatnonzero(is_better | is_new)
        gains = np.where(is_new, np.inf, gains)
        return indices[np.argsort(-gains[indices], kind="stable")]

    def _mark_new_patterns(self, row: int) -> Bools:
        """Return a mask of the patterns that occur and have a value in `row`, and have the value NaN in the other."""
        patterns = self.after if row == _AFTER else self.before
        is_new: Bools = np.isnan(self._values[1 - row]) & ~np.isnan(self._values[row]) & (patterns.table.counts > 0)
        return is_new


@offload_if_large
def _compute_ranking_keys(patterns: PatternCollection[Any], measure: Measure) -> F64 | None:
    return compute_ranking_keys(measure, patterns.table.as_counts())
