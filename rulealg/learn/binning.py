"""Encode columns as small integers: supervised bins for numeric columns, and the frequent values of nominal ones."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from math import floor, inf, isfinite, log, log10

import numpy as np
from numpy.typing import NDArray

import rulealg_kernels as kernels
from rulealg.arrays.ragged import mark_run_starts
from rulealg.arrays.types import Indices
from rulealg.data.labels import EncodedColumn, lookup_codes
from rulealg.errors import InvalidType
from rulealg.learn.inputs import InputTable
from rulealg.model.items import Interval, Item, Label, Missing, Not, as_label
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import F64, I64, Bools

MAX_COLUMNS = 1000  # of a wider table, only the most relevant columns are retained
MAX_NOMINAL_VALUES = 1000  # only the most frequent values of a column get a bin each

_MAX_CELLS = 1 << 28  # lowers the column limit for a long table...
_MIN_COLUMN_LIMIT = 100  # ...but not below this
_MAX_SERIAL_ROWS = 5000
_MAX_COARSE_CUTS = 3
_MAX_UNCHECKED_LABELS = 20  # a column with this few labels may be numbers as text
_NUMBER_PATTERN = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")


@dataclass(frozen=True)
class ClassTarget:
    """The class index and the weight of each training row, and the number of classes."""

    row_classes: I64
    row_weights: F64
    class_count: int


@dataclass(frozen=True, eq=False)
class BinnedColumn:
    """A column as bin indices.

    The last bin is for missing values. In a nominal column, the bin before it is for rare values.

    Attributes
    ----------
    name : str
        The name of the column.
    encoded : EncodedColumn
        The column before binning.
    row_bins : ndarray of uint16
        The bin of each row.
    edges_or_values : list
        Of a numeric column, the edges between its bins. Of a nominal column, the value in each bin.
    coarse_starts : ndarray of int64 or None
        Of a numeric column, the first bin of each of the few wide ranges that rules are mined over. None if nominal.
    relevance : float
        The column's information about the class, for ranking columns.
    """

    name: str
    encoded: EncodedColumn
    row_bins: NDArray[np.uint16]
    edges_or_values: list[Label]
    coarse_starts: I64 | None
    relevance: float

    @property
    def bin_count(self) -> int:
        """The number of bins, including that of missing values."""
        return len(self.edges_or_values) + 2

    @property
    def is_ordered(self) -> bool:
        """Whether the column is numeric."""
        return self.coarse_starts is not None

    def get_mined_ranges(self) -> I64:
        """Return the first and the last bin of each item to mine, with shape (items, 2). Rare values are in none."""
        missing_bin = self.bin_count - 1
        if self.coarse_starts is None:
            first_bins = last_bins = np.arange(len(self.edges_or_values))
        else:
            first_bins = self.coarse_starts
            last_bins = np.append(first_bins[1:], missing_bin) - 1
        return np.column_stack([np.append(first_bins, missing_bin), np.append(last_bins, missing_bin)])

    def create_items(self, bin_mask: Bools) -> list[Item]:
        """Return the fewest items whose conjunction holds in exactly the bins of `bin_mask`.

        The selected bins of a numeric column must be adjacent, apart from that of missing values.
        """
        value_bins = np.flatnonzero(bin_mask[:-1]).tolist()
        includes_missing = bool(bin_mask[-1])
        tests: list[Label]
        if not value_bins:
            tests = [Missing()]
        elif self.is_ordered and len(value_bins) < self.bin_count - 1:
            edges = [-inf, *self.edges_or_values, inf]
            tests = [Interval(edges[value_bins[0]], edges[value_bins[-1] + 1], or_missing=includes_missing)]
        elif not self.is_ordered and not bin_mask[-2]:  # rare values fail, so the test is an equality
            tests = [self.edges_or_values[value_bins[0]]]
        else:
            tests = [Not(self.edges_or_values[bin_index]) for bin_index in np.flatnonzero(~bin_mask[:-1])]
            if not includes_missing:
                tests.append(Not(Missing()))
        return [Item(self.name, test) for test in tests]


def bin_table(
    table: InputTable, target: ClassTarget, max_bins: int, nominal_names: Collection[str], context: ExecutionContext
) -> list[BinnedColumn]:
    """Bin each column. Return those that are not constant, in table order; of a wide table, the most relevant.

    Raises
    ------
    InvalidType
        If a column that is not in `nominal_names` holds dates or times, or numbers as text.
    """

    def bin_column(name: str) -> Iterator[BinnedColumn | None]:
        column = table.encode_column(name)
        if name in nominal_names:
            binned = bin_nominal_column(name, column, target)
        elif table.is_quantitative(name, column):
            binned = bin_numeric_column(name, column, target, max_bins)
        else:
            _check_is_nominal(name, column)
            binned = bin_nominal_column(name, column, target)
        yield binned if binned.row_bins.min() < binned.row_bins.max() else None

    row_count = len(target.row_classes)
    column_limit = max(min(MAX_COLUMNS, _MAX_CELLS // row_count), _MIN_COLUMN_LIMIT)
    if row_count <= _MAX_SERIAL_ROWS:
        context = context.create_serial_context()
    names = table.column_names
    columns: list[BinnedColumn] = []
    for start in range(0, len(names), column_limit):  # in batches, to bound the memory
        columns += context.map_tasks(bin_column, names[start : start + column_limit])
        columns = select_relevant_columns(columns, column_limit)
    return columns


def _check_is_nominal(name: str, column: EncodedColumn) -> None:
    """Reject times, and numbers that are text or have text such as "?" among them. They would be unrelated labels."""
    if column.labels.kinds & {"datetime", "date", "time", "timedelta"}:
        raise InvalidType(f"Column {name!r} holds times.", hint="Convert them to numbers, or name it in nominal=.")
    if column.is_category:
        return
    sample = column.labels.array[:: len(column.labels) // 200 + 1].tolist()
    number_count = sum(_NUMBER_PATTERN.fullmatch(str(label)) is not None for label in sample)
    if len(sample) <= _MAX_UNCHECKED_LABELS or number_count < 0.9 * len(sample):
        return
    text = next((label for label in reversed(column.labels.values) if isinstance(label, str)), None)
    if text is not None:
        raise InvalidType(
            f"Column {name!r} holds numbers, but some or all of its values are text, such as {text!r}.",
            hint="Convert it with pandas.to_numeric(..., errors='coerce') or na_values=; or, if the values are codes, "
            "name it in nominal=.",
        )


def select_relevant_columns(columns: list[BinnedColumn], max_columns: int) -> list[BinnedColumn]:
    """Return the `max_columns` most relevant columns, in their original order."""
    ranking = np.argsort([-round(column.relevance, 6) for column in columns], kind="stable")
    return [columns[index] for index in np.sort(ranking[:max_columns])]


def bin_nominal_column(name: str, column: EncodedColumn, target: ClassTarget) -> BinnedColumn:
    """Give a bin to each of the most frequent values that has a positive weight and occurs or weighs at least 2."""
    label_count = len(column.labels)
    label_weights = np.bincount(column.codes + 1, target.row_weights, label_count + 1)[1:]
    label_row_counts = column.count_labels(slice(None))
    is_eligible = (np.maximum(label_weights, label_row_counts) >= 2) & (label_weights > 0)
    frequent_codes = np.argsort(-label_weights.round(6), kind="stable")[:MAX_NOMINAL_VALUES]
    binned_codes = np.sort(frequent_codes[is_eligible[frequent_codes]])
    rare_bin = len(binned_codes)
    label_bins = np.full(label_count, rare_bin, np.uint16)
    label_bins[binned_codes] = np.arange(rare_bin)
    row_bins = lookup_codes(label_bins, column.codes, rare_bin + 1)
    values = [column.labels.values[code] for code in binned_codes]
    return BinnedColumn(name, column, row_bins, values, None, _compute_relevance(row_bins, target))


def bin_numeric_column(name: str, column: EncodedColumn, target: ClassTarget, max_bins: int) -> BinnedColumn:
    """Cut a numeric column into at most `max_bins` bins, and choose the coarse ranges among them."""
    float_values = column.labels.array.astype(np.float64)
    is_usable = lookup_codes(np.isfinite(float_values), column.codes, False) & (target.row_weights > 0)
    histogram = _build_class_histogram(column, target, is_usable)
    cuts, coarse_cuts = _choose_cuts(histogram, target.class_count, max_bins)

    values = column.labels.array if column.labels.array.dtype.kind in "iu" else float_values  # floats merge long ints
    values_below = values[histogram.values[cuts - 1]].tolist()
    values_above = values[histogram.values[cuts]].tolist()
    edges: list[Label] = list(map(choose_round_threshold, values_below, values_above))
    missing_bin = len(edges) + 1
    label_bins = np.searchsorted(np.array(edges), values, "right").astype(np.uint16)
    row_bins = lookup_codes(label_bins, column.codes, missing_bin)

    coarse_starts = np.append(0, np.searchsorted(cuts, np.sort(coarse_cuts)) + 1)
    coarse_bins = np.searchsorted(np.append(coarse_starts, missing_bin), np.arange(missing_bin + 1), "right")
    return BinnedColumn(name, column, row_bins, edges, coarse_starts, _compute_relevance(coarse_bins[row_bins], target))


def _build_class_histogram(
    column: EncodedColumn, target: ClassTarget, row_mask: Bools
) -> kernels.learn.cuts.ClassHistogram:
    """Return the total weight of each pair of a value and a class in the rows of `row_mask`."""
    pairs = EncodedColumn.from_values(
        column.codes[row_mask] * np.int64(target.class_count) + target.row_classes[row_mask]
    )
    weights = np.bincount(pairs.codes, target.row_weights[row_mask], len(pairs.labels)).astype(np.float64)
    value_codes, class_indices = np.divmod(pairs.labels.array, target.class_count)
    return kernels.learn.cuts.ClassHistogram(value_codes, class_indices, weights)


def _choose_cuts(histogram: kernels.learn.cuts.ClassHistogram, class_count: int, max_bins: int) -> tuple[I64, I64]:
    """Return all cuts in ascending order, and the coarse ones. A cut is the index of the histogram entry after it.

    Half of the cuts have the highest information gain. The others are at quantiles, for effects that appear only
    together with a second column.
    """
    supervised_cuts, gains = _find_supervised_cuts(histogram, class_count, max_bins // 2)
    possible_cuts = np.flatnonzero(mark_run_starts(histogram.values))[1:]
    weights_below = np.cumsum(histogram.weights)[possible_cuts - 1]

    def find_quantile_cuts(part_count: int) -> I64:
        if not len(possible_cuts):
            return possible_cuts
        quantile_weights = histogram.weights.sum() * np.arange(1, part_count) / part_count - 1e-6
        return possible_cuts[np.minimum(np.searchsorted(weights_below, quantile_weights), len(possible_cuts) - 1)]

    # A coarse cut must gain more than its description length: its position, and the class shares on one side.
    description_length = log(len(possible_cuts) + 1) + class_count / 2
    is_significant = np.logical_and.accumulate(gains > description_length)
    remaining_bin_count = max_bins - len(supervised_cuts)
    if is_significant.any():
        coarse_cuts = supervised_cuts[is_significant][:_MAX_COARSE_CUTS]
    else:
        coarse_cuts = find_quantile_cuts(2)[: remaining_bin_count - 1]  # the median, if a bin is left for it
    quantile_cuts = find_quantile_cuts(remaining_bin_count // 2 * 2)  # an even number of parts includes the median
    fine_cuts = possible_cuts if len(possible_cuts) < max_bins else supervised_cuts
    return np.unique(np.concatenate([fine_cuts, quantile_cuts, coarse_cuts])), coarse_cuts


def _find_supervised_cuts(
    histogram: kernels.learn.cuts.ClassHistogram, class_count: int, max_cuts: int
) -> tuple[I64, F64]:
    """Return up to `max_cuts` cuts in best-first order, and the information gain of each."""
    cuts = np.empty(max_cuts, np.int64)
    gains = np.empty(max_cuts)
    cut_count = kernels.learn.cuts.find_cuts(
        histogram,
        class_sums=np.empty((2, class_count)),
        prefix_entropies=np.empty(len(histogram.values)),
        segments=np.empty((max_cuts + 1, 3), np.int64),
        segment_gains=np.empty(max_cuts + 1),
        cuts=cuts,
        gains=gains,
    )
    return cuts[:cut_count], gains[:cut_count]


def _compute_relevance(row_bins: Indices, target: ClassTarget) -> float:
    """Return the mutual information of the bins and the class, less its expectation for random bins.

    It is in nats times the total weight, and omits the entropy of the class, which is the same for every column.
    """
    bin_weights = np.bincount(row_bins, target.row_weights)
    bin_weights = bin_weights[bin_weights > 0]
    cell_weights = np.bincount(row_bins * np.int64(target.class_count) + target.row_classes, target.row_weights)
    cell_weights = cell_weights[cell_weights > 0]
    information = (cell_weights * np.log(cell_weights)).sum() - (bin_weights * np.log(bin_weights)).sum()
    return float(information - len(bin_weights) * (target.class_count - 1) / 2)


def choose_round_threshold(low: float, high: float) -> float:
    """Return a number in (low, high] with few digits: the shortest in the middle half, but 6 between 5 and 6."""
    if isinstance(high, int) and max(-low, high) > 2**53:
        return high
    gap = high - low
    middle = low / 2 + high / 2
    threshold = high if isfinite(gap) else middle
    are_consecutive_integers = gap == 1 and low % 1 == 0
    if isfinite(gap) and not are_consecutive_integers:
        gap_decimals = -floor(log10(gap))
        for decimals in range(gap_decimals - 1, gap_decimals + 2):
            rounded = round(middle, decimals)
            if abs(rounded - middle) <= gap / 4 and low < rounded <= high:
                threshold = rounded
                break
    normalized_threshold: float = as_label(threshold)
    return normalized_threshold
