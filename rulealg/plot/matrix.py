"""A grouped matrix of rules: clusters of bodies against heads."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import RaggedArray, compute_new_indices, indices_to_mask
from rulealg.arrays.types import Indices
from rulealg.collections.display import format_title
from rulealg.collections.presentation import get_interest_measure
from rulealg.collections.rules import Rules
from rulealg.data.vocabulary import Vocabulary
from rulealg.errors import pluralize
from rulealg.measures.base import Measure, as_measure
from rulealg.plot import canvas
from rulealg.plot.canvas import Axes, Figure
from rulealg.validation import validate_integer
from rulealg_kernels.arrays import F64

_MAX_AXIS_LENGTH = 100  # groups, or heads
_MAX_SAMPLED_BODIES = 4000  # to fit the centroids
_KMEANS_ITERATIONS = 15
_MAX_LABEL_ITEMS = 2
_SEED = 0


class _GroupedCells(NamedTuple):
    """Totals over the rules of each group of bodies (row) and head (column)."""

    rule_counts: F64
    value_sums: F64
    support_sums: F64
    row_labels: list[str]
    column_labels: list[str]


def grouped_matrix(
    rules: Rules, groups: int = 20, heads: int = 20, *, color: Measure | str | None = None, ax: Axes | None = None
) -> Figure:
    """Draw a matrix with a row for each group of similar bodies, and a column for each of the most common heads.

    Seeded k-means groups the bodies that have similar values of `color` for the same heads. A dot's color is the mean
    over its rules, and its size grows with their total support. An infinite value counts as the nearest finite one.

    Parameters
    ----------
    rules : Rules
        The rules.
    groups : int, default 20
        The most rows, up to 100.
    heads : int, default 20
        The most columns, up to 100. They are the heads with the most rules.
    color : Measure or str, optional
        The measure to group and color by. By default lift, or confidence where lift is undefined.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Raises
    ------
    InvalidType
        If `rules` is not a `Rules`.
    InvalidValue
        If `groups` or `heads` is out of range, or `color` is not a measure.
    MissingExtra
        If the `plot` extra is not installed.

    Examples
    --------
    >>> rules = ra.generate_baskets(1000, items=30, mean_size=5, bundles=8).rules(0.02, 0.4)
    >>> ax = ra.plot.grouped_matrix(rules, groups=6, heads=4).axes[0]
    >>> len(ax.get_yticks()), len(ax.get_xticks())
    (6, 4)
    """
    groups = validate_integer(groups, "groups", 1, _MAX_AXIS_LENGTH)
    heads = validate_integer(heads, "heads", 1, _MAX_AXIS_LENGTH)
    canvas.check_input_type(rules, Rules, "grouped_matrix")
    measure = as_measure(get_interest_measure(rules.table) if color is None else color)
    values = _clip_infinities(rules.measure(measure).astype(np.float64))
    cells = _aggregate_cells(rules.table, values, rules.measure("support"), groups, heads)
    cells = _sort_cells(cells, measure.descending)

    row_count, column_count = cells.rule_counts.shape
    ax = canvas.prepare_axes(ax, 6.5 + 0.28 * column_count, 3.6 + 0.28 * row_count)
    y, x = cells.rule_counts.nonzero()
    areas = canvas.compute_marker_areas(np.cbrt(cells.support_sums[y, x]))
    mean_values = cells.value_sums[y, x] / cells.rule_counts[y, x]
    canvas.draw_colored_points(ax, x, y, mean_values, measure, s=areas, linewidths=0)
    ax.set_yticks(np.arange(row_count), cells.row_labels, fontsize=9)
    ax.set_xticks(
        np.arange(column_count), cells.column_labels, rotation=45, ha="right", rotation_mode="anchor", fontsize=9
    )
    ax.set(xlabel="head", ylabel="body", xlim=(-0.7, column_count - 0.3), ylim=(row_count - 0.3, -0.7))
    ax.grid(color=canvas.GRID_COLOR)

    notes = []
    shown_count = int(cells.rule_counts.sum())
    if shown_count < len(rules):
        notes.append(f"Shows the {pluralize(shown_count, 'rule')} of the {pluralize(column_count, 'commonest head')}.")
    notes.append(f"Colour: mean {measure.name}. Size: total support.")
    return canvas.finish_figure(ax, format_title(rules.table), notes)


def _clip_infinities(values: F64) -> F64:
    """Replace each infinity by the nearest finite value or, if there is none, by its sign. NaN is unchanged."""
    finite_values = values[np.isfinite(values)]
    clipped: F64 = np.clip(values, finite_values.min(), finite_values.max()) if len(finite_values) else np.sign(values)
    return clipped


def _aggregate_cells(table: PatternTable, values: F64, supports: F64, max_groups: int, max_heads: int) -> _GroupedCells:
    """Group the rules of the most common heads, without those whose value is NaN, and total each cell."""
    itemsets = table.itemsets
    rule_bodies, rule_heads = table.sides
    has_value = ~np.isnan(values)
    rule_count_by_head = np.bincount(rule_heads[has_value], minlength=len(itemsets))
    column_count = min(max_heads, int(np.count_nonzero(rule_count_by_head)))
    heads = np.argsort(-rule_count_by_head, kind="stable")[:column_count]
    column_by_head = np.full(len(itemsets), -1)
    column_by_head[heads] = np.arange(column_count)
    shown_rules = np.flatnonzero(has_value & (column_by_head[rule_heads] >= 0))
    columns = column_by_head[rule_heads[shown_rules]]
    values = values[shown_rules]

    # A body's profile is its value for each head, or 0 where it has no rule.
    is_body = indices_to_mask(rule_bodies[shown_rules], len(itemsets))
    bodies = itemsets.sets.take(np.flatnonzero(is_body))
    body_indices = compute_new_indices(is_body)[rule_bodies[shown_rules]]
    profiles = np.zeros((len(bodies), column_count), np.float32)
    profiles[body_indices, columns] = np.log(values / values.min()) + 1 if canvas.needs_log_scale(values) else values
    group_by_body = _cluster_profiles(profiles, max_groups)

    shape = (int(group_by_body.max(initial=-1)) + 1, column_count)
    cell_indices = group_by_body[body_indices] * column_count + columns

    def sum_by_cell(weights: F64 | None) -> F64:
        return np.bincount(cell_indices, weights, shape[0] * shape[1]).reshape(shape).astype(np.float64)

    rule_counts = sum_by_cell(None)
    group_labels = _format_group_labels(itemsets.vocabulary, bodies, group_by_body)
    group_sizes = rule_counts.sum(axis=1).astype(int).tolist()
    return _GroupedCells(
        rule_counts=rule_counts,
        value_sums=sum_by_cell(values),
        support_sums=sum_by_cell(supports[shown_rules]),
        row_labels=[f"{label}  ({pluralize(size, 'rule')})" for label, size in zip(group_labels, group_sizes)],
        column_labels=[_format_itemset(itemsets.vocabulary, itemsets.sets[head]) for head in heads.tolist()],
    )


def _sort_cells(cells: _GroupedCells, is_higher_better: bool) -> _GroupedCells:
    """Order the rows by their mean value, best first, and the columns by the row in which they have the most rules."""
    if not cells.row_labels:
        return cells
    row_means = cells.value_sums.sum(axis=1) / cells.rule_counts.sum(axis=1)
    row_order = np.argsort(-row_means if is_higher_better else row_means, kind="stable")
    column_order = np.argsort(cells.rule_counts[row_order].argmax(axis=0), kind="stable")
    grid = np.ix_(row_order, column_order)
    return _GroupedCells(
        rule_counts=cells.rule_counts[grid],
        value_sums=cells.value_sums[grid],
        support_sums=cells.support_sums[grid],
        row_labels=[cells.row_labels[row] for row in row_order],
        column_labels=[cells.column_labels[column] for column in column_order],
    )


def _cluster_profiles(profiles: NDArray[np.float32], max_groups: int) -> Indices:
    """Return the group of each row, by k-means with a seeded k-means++ start on a sample. No group is empty."""
    if len(profiles) <= max_groups:
        return np.arange(len(profiles))
    vector_quantization = canvas.import_library("scipy.cluster.vq")
    rng = np.random.default_rng(_SEED)
    sample = profiles[rng.choice(len(profiles), min(_MAX_SAMPLED_BODIES, len(profiles)), replace=False)]
    group_count = min(max_groups, len(np.unique(sample, axis=0)))  # k-means++ needs as many distinct points
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")  # such a group is dropped below
        centroids, _ = vector_quantization.kmeans2(sample, group_count, _KMEANS_ITERATIONS, minit="++", rng=rng)
    nearest_centroids, _ = vector_quantization.vq(profiles, centroids)
    groups: Indices = compute_new_indices(indices_to_mask(nearest_centroids, group_count))[nearest_centroids]
    return groups


def _format_group_labels(vocabulary: Vocabulary, bodies: RaggedArray, group_by_body: Indices) -> list[str]:
    """Return, for each group, its only body, or else the items that most distinguish its bodies from all the bodies."""
    overall_frequencies = np.bincount(bodies.values) / max(len(bodies), 1)
    labels = []
    for group in range(group_by_body.max(initial=-1) + 1):
        members = bodies.take(np.flatnonzero(group_by_body == group))
        codes, counts = np.unique(members.values, return_counts=True)
        if len(members) == 1:
            labels.append(_format_itemset(vocabulary, codes))
            continue
        frequencies = counts / len(members)
        divergences = frequencies * np.log(frequencies / overall_frequencies[codes])  # Kullback-Leibler terms
        distinctive_codes = codes[np.argsort(-divergences, kind="stable")[:_MAX_LABEL_ITEMS]]
        labels.append(", ".join([*canvas.format_figure_labels(vocabulary, distinctive_codes), "…"]))
    return labels


def _format_itemset(vocabulary: Vocabulary, codes: Indices) -> str:
    """Return the first items in braces, with the number of others: "{a, b +3}"."""
    text = ", ".join(canvas.format_figure_labels(vocabulary, codes[:_MAX_LABEL_ITEMS]))
    if len(codes) > _MAX_LABEL_ITEMS:
        text += f" +{len(codes) - _MAX_LABEL_ITEMS:,}"
    return "{" + text + "}"
