"""Discretization of numeric columns into intervals. A *cut* is an edge between two bins."""

from collections.abc import Collection, Sequence
from decimal import ROUND_FLOOR, Context, Decimal
from itertools import pairwise
from math import floor, inf, log10
from numbers import Integral
from typing import Literal

import numpy as np

from rulealg.arrays.types import Array
from rulealg.data.labels import Labels
from rulealg.data.source import ColumnNames
from rulealg.data.view import BaseView, View
from rulealg.data.vocabulary import ColumnName
from rulealg.errors import InvalidType, InvalidValue
from rulealg.messages import Keyword, Parameter
from rulealg.model.items import Interval, as_label
from rulealg.validation import create_argument_error

type BinningMethod = Literal["frequency", "width"]

DEFAULT_BIN_COUNT = 5
MAX_BIN_COUNT = 100_000

_FREQUENCY_METHODS = (None, "frequency", "equal_frequency")
_WIDTH_METHODS = ("width", "equal_width")
_MAX_UNROUNDED_CUT_CHARACTERS = 7
_MAX_FLOAT_DIGITS = 17


def discretize_columns[ViewType: BaseView](
    view: ViewType,
    columns: ColumnNames,
    edges: Sequence[float] | None,
    bins: int | None,
    method: BinningMethod | None,
    labels: Sequence[str] | None,
) -> ViewType:
    """Return `view` with intervals as the items of numeric columns.

    The arguments are those of `Database.discretize`. Without `edges`, the view's rows must be in memory.
    """
    bin_count = _validate_arguments(edges, bins, method, labels)
    names = _list_undiscretized_columns(view) if columns is None else view.source.resolve_names(columns)
    if not names and edges is not None:
        raise InvalidValue("No item column holds numbers.", hint="Name the column to cut at these edges.")
    bins_by_column = {}
    for name in names:
        numbers = view.source.get_column(name).labels
        if numbers.kinds - {"number"}:
            raise InvalidType(
                f"Column {name!r} cannot be cut into intervals: it holds {numbers.values[-1]!r}.",
                hint=t"If that stands for a missing number, name it in {Keyword('missing')} when you load the data.",
            )
        if edges is not None:
            cuts = _validate_edges(edges)
        else:
            cuts = _find_cuts(view.require_rows("discretize()"), name, bin_count, method in _WIDTH_METHODS)
        bins_by_column[name] = create_bins(cuts, numbers, name, labels)
    return view.with_derived_columns(bins_by_column)


def _validate_arguments(edges: object, bins: int | None, method: object, labels: Sequence[str] | None) -> int:
    """Check the arguments of `discretize` that do not depend on the data, and return the number of bins."""
    if edges is not None and (bins is not None or method is not None):
        raise InvalidValue(
            t"Pass {Parameter('edges')}, or {Parameter('bins')} and {Parameter('method')}, but not both."
        )
    if labels is not None and (isinstance(labels, str) or not isinstance(labels, Collection)):
        raise InvalidType(f"labels must be a list of names for the intervals; got {labels!r}.", parameter="labels")
    if method not in (*_FREQUENCY_METHODS, *_WIDTH_METHODS):
        raise create_argument_error(method, "method", '"frequency" or "width"')
    if bins is None:
        bins = DEFAULT_BIN_COUNT if labels is None or edges is not None else len(labels)
    if not isinstance(bins, Integral) or not 1 <= bins <= MAX_BIN_COUNT:
        raise create_argument_error(
            bins, "bins", f"an integer in [1, {MAX_BIN_COUNT}]", hint=t"For cut points, use {Keyword('edges')}."
        )
    return bins


def _validate_edges(edges: Sequence[float]) -> list[float]:
    """Return `edges` as a list of labels, after checking that they are strictly ascending numbers."""
    numbers = np.asarray(edges)
    if numbers.dtype == object and numbers.ndim == 1:  # a cut at 1.1 tests decimals as Decimal("1.1")
        numbers = np.array([float(edge) if isinstance(edge, Decimal) else edge for edge in numbers])
    if numbers.ndim != 1 or numbers.dtype.kind not in "iuf" or not len(numbers) or np.isnan(numbers).any():
        raise create_argument_error(
            edges, "edges", "a list of numbers", hint=t"For a number of intervals, use {Keyword('bins')}."
        )
    if np.any(numbers[1:] <= numbers[:-1]):
        raise create_argument_error(edges, "edges", "strictly ascending")
    return list(map(as_label, numbers.tolist()))


def _list_undiscretized_columns(view: BaseView) -> list[ColumnName]:
    """Return the candidate item columns whose items are still plain numbers, other than booleans."""
    names = []
    for name in view.source.candidate_columns:
        if name not in view.derived:
            labels = view.source.get_column(name).labels
            if labels.kinds == {"number"} and labels.array.dtype != np.bool_:
                names.append(name)
    return names


def create_bins(cuts: list[float], numbers: Labels, name: ColumnName, labels: Sequence[str] | None = None) -> Labels:
    """Return the intervals into which `cuts` divide column `name`, named by `labels` if there are any.

    An unbounded interval that contains none of the column's `numbers` is omitted.
    """
    intervals = _create_intervals(cuts, labels, name)
    return Labels.from_values(
        interval
        for interval in intervals
        if -inf < interval.low < interval.high < inf or len(numbers.find_matching_codes(interval))
    )


def _create_intervals(cuts: list[float], labels: Sequence[str] | None, name: ColumnName) -> list[Interval]:
    """Return intervals that cover every number. `labels` names all of them, or only those between the cuts."""
    bounds = list(pairwise(sorted({-inf, *cuts, inf})))
    if labels is None:
        return [Interval(low, high) for low, high in bounds]
    interval_names: list[str | None] = list(map(str, labels))
    if cuts and len(labels) == len(cuts) - 1:
        if cuts[0] > -inf:
            interval_names.insert(0, None)
        if cuts[-1] < inf:
            interval_names.append(None)
    if len(interval_names) != len(bounds) or len(set(labels)) < len(labels):
        raise InvalidValue(
            f"Column {name!r} is cut at {cuts}, so it takes {len(bounds)} different labels, or {max(len(cuts) - 1, 0)} "
            f"for only the intervals between the edges; got {labels!r}.",
            parameter="labels",
        )
    return [Interval(low, high, name=interval_name) for (low, high), interval_name in zip(bounds, interval_names)]


def _compute_histogram(view: View, name: ColumnName) -> tuple[Array, Array]:
    """Return the distinct finite numbers in the view's rows, ascending, and the weighted row count of each."""
    column = view.source.get_column(name)
    row_weights = None if view.weights is None else view.weights[view.transaction_indices]
    counts = column.count_labels(view.rows, row_weights)
    is_finite = (abs(column.labels.array) < inf).astype(np.bool_)
    is_included = (counts > 0) & is_finite
    return column.labels.array[is_included], counts[is_included]


def _find_cuts(view: View, name: ColumnName, bin_count: int, is_equal_width: bool) -> list[float]:
    """Return the cuts for at most `bin_count` bins of equal width, or else of equal frequency."""
    values, counts = _compute_histogram(view, name)
    if len(values) < 2:
        return []
    if not is_equal_width:
        return list(map(as_label, values[_find_bin_starts(counts, bin_count)].tolist()))
    low = float(values[0])
    high = float(values[-1])
    # Rounding to 1e-12 of the range removes floating-point error, as in 0.1 + 0.2.
    decimals = 12 - floor(log10(high - low)) if 0 < high - low < inf else 0
    cuts = (low / bin_count * (bin_count - step) + high / bin_count * step for step in range(1, bin_count))
    return sorted({as_label(round(cut, decimals)) for cut in cuts})


def find_rounded_cuts(view: View, name: ColumnName, bin_count: int) -> list[float]:
    """Return the cuts for bins of equal frequency, with few significant digits.

    A long decimal is rounded down as far as that moves at most a hundredth of a bin's rows to the next bin.
    """
    values, counts = _compute_histogram(view, name)
    if len(values) < 2:
        return []
    counts_below = np.append(0, np.cumsum(counts))
    max_moved_count = counts_below[-1] / bin_count / 100
    cuts = set()
    for start in _find_bin_starts(counts, bin_count):
        cut = as_label(values[start])
        if isinstance(cut, float) and len(repr(cut)) > _MAX_UNROUNDED_CUT_CHARACTERS:
            first_movable = max(int(np.searchsorted(counts_below, counts_below[start] - max_moved_count)), 1)
            cut = as_label(_round_down(cut, values[first_movable - 1]))
        cuts.add(cut)
    return sorted(cuts)


def _round_down(number: float, lower_bound: float) -> float:
    """Return `number` rounded down to the fewest significant digits that keep it above `lower_bound`."""
    for digit_count in range(1, _MAX_FLOAT_DIGITS + 1):
        rounded = float(Context(digit_count, ROUND_FLOOR).create_decimal(repr(number)))
        if rounded > lower_bound:
            return rounded
    return number


def _find_bin_starts(counts: Array, bin_count: int) -> list[int]:
    """Return the index in `counts` at which each equal-frequency bin after the first starts.

    Each bin targets an equal share of the rows that remain, so that one very frequent value uses only one bin.
    """
    counts_below = np.append(0, np.cumsum(counts))
    starts = []
    previous_start = 0
    for remaining_bin_count in range(bin_count, 1, -1):
        remaining_count = counts_below[-1] - counts_below[previous_start]
        target = counts_below[previous_start] + remaining_count / remaining_bin_count
        start = int(np.searchsorted(counts_below, target))
        if target - counts_below[start - 1] < counts_below[start] - target:  # the previous boundary is nearer
            start -= 1
        start = min(start, len(counts) - remaining_bin_count + 1)  # leaves a value for each later bin
        start = max(start, previous_start + 1)
        if start >= len(counts):
            break
        starts.append(start)
        previous_start = start
    return starts
