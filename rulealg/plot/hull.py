"""Subgroups in ROC space, with the convex hull of each class."""

from textwrap import fill

import numpy as np

from rulealg.arrays.types import Indices
from rulealg.collections.subgroups import Subgroups
from rulealg.errors import InvalidValue, pluralize
from rulealg.io.export.cells import escape_control_characters
from rulealg.model.subgroups import format_target
from rulealg.plot import canvas
from rulealg.plot.canvas import Axes, Figure
from rulealg.plot.points import select_visible_points
from rulealg_kernels.arrays import F64

_MAX_CLASSES = 10
_MAX_LABELED_VERTICES = 10
_MIN_LABEL_DISTANCE = 0.04  # in ROC space
_COLLINEAR_TOLERANCE = 1e-12
_MAX_DESCRIPTION_CHARACTERS = 140
_KEY_LINE_CHARACTERS = 54


def roc(subgroups: Subgroups, *, ax: Axes | None = None) -> Figure:
    """Draw each subgroup's true positive rate against its false positive rate, with the convex hull of each class.

    A subgroup below the hull is dominated by one on it, whatever the costs of the two errors. The best vertices of the
    hulls are numbered, and described in a key.

    Parameters
    ----------
    subgroups : Subgroups
        Subgroups of at most 10 classes.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Raises
    ------
    InvalidType
        If `subgroups` is not a `Subgroups`, or its target is numeric.
    InvalidValue
        If there are more than 10 classes.
    MissingExtra
        If the `plot` extra is not installed.

    Examples
    --------
    >>> db = ra.Database.from_table({"plan": ["basic", "basic", "plus", "pro"], "left": ["yes", "yes", "no", "no"]})
    >>> figure = ra.plot.roc(db.subgroups(ra.col("left") == "yes"))
    >>> figure.axes[0].get_title("left")
    '3 subgroups in ROC space'
    """
    canvas.check_input_type(subgroups, Subgroups, "roc")
    x = subgroups.measure("fpr")
    y = subgroups.measure("tpr")
    qualities = subgroups.measure("quality")
    target_indices = subgroups.table.head_indices
    drawable = np.flatnonzero(np.isfinite(x + y))
    classes = np.unique(target_indices[drawable]).tolist()
    if len(classes) > _MAX_CLASSES:
        raise InvalidValue(
            f"roc draws at most {_MAX_CLASSES} classes; got {len(classes):,}.",
            hint="Choose one with subgroups.for_target(...).",
        )

    has_user_axes = ax is not None
    ax = canvas.prepare_axes(ax, 10, 5.6)
    ax.plot([0, 1], [0, 1], ":", color=canvas.MUTED_COLOR, linewidth=1)
    vertices: list[int] = []
    for color_index, target_index in enumerate(classes):
        color = f"C{color_index}"
        members = drawable[target_indices[drawable] == target_index]
        visible = members[select_visible_points(x[members], y[members], qualities[members])]
        ax.scatter(x[visible], y[visible], color=color, alpha=0.6, **canvas.get_marker_style(len(visible)))
        hull = members[_find_upper_hull(x[members], y[members])]
        vertices += hull.tolist()
        name = canvas.escape_math(canvas.truncate_middle(format_target(subgroups.targets[target_index])))
        # The legend omits a label that starts with an underscore, hence the space.
        ax.plot([0, *x[hull], 1], [0, *y[hull], 1], color=color, linewidth=1.2, label=f" {name}")

    key_lines = []
    for number, index in enumerate(_select_labeled_vertices(vertices, x, y, qualities), 1):
        ax.plot(x[index], y[index], "o", color=canvas.TEXT_COLOR, markerfacecolor="none", markersize=8)
        ax.annotate(
            str(number), (x[index], y[index]), (-6, 5), textcoords="offset points", ha="right", fontweight="bold"
        )
        subgroup = subgroups[index]
        key_lines.append(_format_key_entry(number, str(subgroup if len(classes) > 1 else subgroup.description)))
    key = ax.text(1.04, 1, "\n".join(key_lines), transform=ax.transAxes, va="top", fontsize=9, linespacing=1.4)
    key.set_in_layout(has_user_axes)  # a new figure is already wide enough for the key

    ax.set(xlabel="false positive rate", ylabel="true positive rate", xlim=(-0.05, 1.02), ylim=(-0.02, 1.05))
    ax.set_aspect("equal", anchor="W")
    ax.grid(color=canvas.GRID_COLOR)
    if classes:
        ax.legend(frameon=False, loc="lower right", fontsize=9)
    notes = []
    if omitted_count := len(subgroups) - len(drawable):
        notes.append(f"{pluralize(omitted_count, 'subgroup')} left out, whose class is every transaction or none.")
    return canvas.finish_figure(ax, f"{pluralize(len(subgroups), 'subgroup')} in ROC space", notes)


def _find_upper_hull(x: F64, y: F64) -> Indices:
    """Return the indices of the convex hull's vertices above the diagonal, from left to right, by Quickhull."""
    vertices = []
    pending_edges = [((0.0, 0.0), (1.0, 1.0), np.arange(len(x)))]
    while pending_edges:
        left, right, candidates = pending_edges.pop()
        # The cross product is proportional to each point's height above the edge.
        heights = (right[0] - left[0]) * (y[candidates] - left[1]) - (right[1] - left[1]) * (x[candidates] - left[0])
        above = candidates[heights > _COLLINEAR_TOLERANCE]
        if len(above):
            vertex = candidates[heights.argmax()]
            vertices.append(vertex)
            point = (x[vertex], y[vertex])
            pending_edges += [(left, point, above), (point, right, above)]
    return np.array(sorted(vertices, key=lambda vertex: x[vertex] + y[vertex]), np.intp)


def _select_labeled_vertices(vertices: list[int], x: F64, y: F64, qualities: F64) -> list[int]:
    """Return the best of `vertices`, without any that is so near a better one that their labels would overlap."""
    selected: list[int] = []
    for rank in np.argsort(-qualities[vertices], kind="stable").tolist():
        vertex = vertices[rank]
        distances = np.hypot(x[selected] - x[vertex], y[selected] - y[vertex])
        if len(selected) < _MAX_LABELED_VERTICES and np.all(distances > _MIN_LABEL_DISTANCE):
            selected.append(vertex)
    return selected


def _format_key_entry(number: int, description: str) -> str:
    text = canvas.truncate_middle(escape_control_characters(description), _MAX_DESCRIPTION_CHARACTERS)
    return canvas.escape_math(fill(text, _KEY_LINE_CHARACTERS, initial_indent=f"{number}. ", subsequent_indent="    "))
