"""A scatter plot with a point for each pattern."""

import numpy as np

from rulealg.arrays.types import Indices
from rulealg.collections.base import PatternCollection
from rulealg.collections.display import format_title
from rulealg.collections.presentation import get_plot_measures
from rulealg.errors import pluralize
from rulealg.measures.base import Measure, as_measure
from rulealg.model.patterns import Pattern
from rulealg.plot import canvas
from rulealg.plot.canvas import Axes, Axis, Figure
from rulealg_kernels.arrays import F64

_GRID_CELLS_PER_AXIS = 400  # a cell is smaller than a marker, so one marker in each hides the others


def scatter[P: Pattern](
    patterns: PatternCollection[P],
    x: Measure | str | None = None,
    y: Measure | str | None = None,
    color: Measure | str | None = None,
    *,
    ax: Axes | None = None,
) -> Figure:
    """Draw a point for each pattern, positioned by two measures and colored by a third.

    Where points overlap, only the best by `color` is drawn, so the figure of a million rules is small. A scale is
    logarithmic if its values are positive and differ more than twelvefold.

    Parameters
    ----------
    patterns : Rules, Itemsets or Subgroups
        The patterns.
    x, y, color : Measure or str, optional
        The measures. By default they are support, confidence and lift for rules; support, size and count for itemsets;
        and the false positive rate, the true positive rate and the quality for subgroups of a class.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Raises
    ------
    InvalidType
        If `patterns` is not a collection, or a measure does not apply to it.
    InvalidValue
        If there is no measure with one of the names.
    MissingExtra
        If the `plot` extra is not installed.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["tea", "milk"], ["tea", "milk", "jam"], ["bread", "jam"]])
    >>> ax = ra.plot.scatter(db.rules(min_count=1), y="leverage").axes[0]
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('support', 'leverage')
    """
    canvas.check_input_type(patterns, PatternCollection, "scatter", noun="patterns")
    default_x, default_y, default_color = get_plot_measures(patterns.table)
    x = default_x if x is None else x
    y = default_y if y is None else y
    color_measure = as_measure(default_color if color is None else color)
    x_values = patterns.measure(x).astype(np.float64)
    y_values = patterns.measure(y).astype(np.float64)
    color_values = patterns.measure(color_measure).astype(np.float64)

    has_position = np.isfinite(x_values) & np.isfinite(y_values)
    x_values = x_values[has_position]
    y_values = y_values[has_position]
    color_values = color_values[has_position]
    visible = select_visible_points(x_values, y_values, color_values if color_measure.descending else -color_values)

    ax = canvas.prepare_axes(ax)
    style = canvas.get_marker_style(len(visible))
    canvas.draw_colored_points(ax, x_values[visible], y_values[visible], color_values[visible], color_measure, **style)
    if canvas.needs_log_scale(x_values):
        ax.set_xscale("log")
    if canvas.needs_log_scale(y_values):
        ax.set_yscale("log")
    _label_axis(ax.xaxis, x, x_values)
    _label_axis(ax.yaxis, y, y_values)
    ax.grid(color=canvas.GRID_COLOR)

    notes = []
    if len(visible) < len(x_values):
        notes.append(f"Where they overlap, the best by {color_measure.name} is on top.")
    if omitted_count := len(patterns) - len(x_values):
        notes.append(
            f"{pluralize(omitted_count, patterns.table.noun)} with an infinite or undefined position left out."
        )
    return canvas.finish_figure(ax, format_title(patterns.table), notes)


def select_visible_points(x: F64, y: F64, priorities: F64) -> Indices:
    """Return the index of the point with the highest priority in each grid cell, in ascending order of priority."""
    cells = _compute_grid_indices(x) * _GRID_CELLS_PER_AXIS + _compute_grid_indices(y)
    priorities = np.where(np.isnan(priorities), -np.inf, priorities)
    max_priority_by_cell = np.full(_GRID_CELLS_PER_AXIS**2, -np.inf)
    np.maximum.at(max_priority_by_cell, cells, priorities)
    maximal_points = np.flatnonzero(priorities == max_priority_by_cell[cells])
    point_by_cell = np.full(_GRID_CELLS_PER_AXIS**2, -1)
    point_by_cell[cells[maximal_points]] = maximal_points  # keeps one of each tie
    visible: Indices = point_by_cell[point_by_cell >= 0]
    return visible.take(np.argsort(priorities[visible], kind="stable"))


def _compute_grid_indices(values: F64) -> Indices:
    """Return the grid cell of each of `values` along one axis, on the scale that the axis will have."""
    if not len(values):
        return np.empty(0, np.intp)
    if canvas.needs_log_scale(values):
        values = np.log(values)
    fractions: F64 = (values - values.min()) / (np.ptp(values) or 1)
    return (fractions * (_GRID_CELLS_PER_AXIS - 1)).astype(np.intp)


def _label_axis(axis: Axis, measure: Measure | str, values: F64) -> None:
    """Name `axis` after `measure`, and choose its ticks: decimal ones on a log scale, and integers for integers."""
    axis.set_label_text(canvas.format_measure_name(measure))
    if canvas.needs_log_scale(values):
        canvas.set_decimal_log_ticks(axis)
    elif len(values) and np.ptp(values) > 0 and not np.any(values % 1):
        axis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
