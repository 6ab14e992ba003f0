"""The best rules as a bipartite graph of items and rules."""

from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np

from rulealg.collections.presentation import format_item_labels, get_interest_measure
from rulealg.collections.rules import Rules
from rulealg.errors import InvalidValue, pluralize
from rulealg.measures.base import Measure, as_measure
from rulealg.plot import canvas
from rulealg.plot.canvas import Axes, Figure
from rulealg.plot.layout import compute_layout
from rulealg.validation import validate_integer

if TYPE_CHECKING:
    from matplotlib.text import Text

_MAX_NODES = 400
_FONT_POINTS = 8.5
_LINE_CHARACTERS = 16
_MAX_LABEL_CHARACTERS = 3 * _LINE_CHARACTERS
_CHARACTER_WIDTH_INCHES = 0.62 * _FONT_POINTS / 72
_LINE_HEIGHT_INCHES = 1.25 * _FONT_POINTS / 72
_LABEL_PADDING_INCHES = 0.07
_RULE_DIAMETER_INCHES = 0.26
_FIGURE_MARGIN_INCHES = 0.1

_LABEL_STYLE = {"boxstyle": "round,pad=0.25", "facecolor": "#eaf2fa", "edgecolor": "#9dbbd8", "linewidth": 0.6}
_BODY_EDGE_STYLE = {"arrowstyle": "-", "color": "#b8c1cb"}
_HEAD_EDGE_STYLE = {"arrowstyle": "-|>", "color": "#3e4c59"}


def graph(rules: Rules, top: int = 15, by: Measure | str | None = None, *, ax: Axes | None = None) -> Figure:
    """Draw the best rules as dots, with a line from each item of the body and an arrow to each item of the head.

    A dot's color is the measure `by`, and its area is the support. The layout is reproducible, and a new figure is
    made large enough that no labels overlap.

    Parameters
    ----------
    rules : Rules
        The rules to choose from.
    top : int, default 15
        The number of rules. Together with their distinct items, they may number at most 400.
    by : Measure or str, optional
        The measure to rank and color by. By default lift, or confidence where lift is undefined.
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
        If the graph would have more than 400 nodes, or `by` is not a measure.
    MissingExtra
        If the `plot` extra is not installed.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["tea", "milk"], ["tea", "milk", "jam"], ["bread", "jam"]])
    >>> figure = ra.plot.graph(db.rules(min_count=1), top=5)
    >>> figure.axes[0].get_title("left")
    'The best 5 of 14 rules by lift'
    >>> figure.savefig("graph.svg")
    """
    canvas.check_input_type(rules, Rules, "graph")
    measure = as_measure(get_interest_measure(rules.table) if by is None else by)
    best = rules.top(validate_integer(top, "top", 1, _MAX_NODES), measure)
    itemsets = best.table.itemsets
    bodies, heads = (itemsets.sets.take(side) for side in best.table.sides)

    # The nodes are the items, and then the rules. The edges are those of the bodies, and then those of the heads.
    codes, edge_items = np.unique(np.concatenate([bodies.values, heads.values]), return_inverse=True)
    edge_rules = np.concatenate([bodies.row_indices, heads.row_indices])
    item_count = len(codes)
    if item_count + len(best) > _MAX_NODES:
        raise InvalidValue(
            f"A graph has at most {_MAX_NODES} nodes; got {len(best):,} rules and {item_count:,} items.",
            parameter="top",
            hint="Lower top, or draw a grouped_matrix.",
        )
    texts = list(map(_wrap_label, format_item_labels(itemsets.vocabulary, codes)))
    box_sizes = np.full((item_count + len(best), 2), _RULE_DIAMETER_INCHES)
    for item, text in enumerate(texts):
        box_sizes[item] = _estimate_label_size(text)
    centers = compute_layout(box_sizes, edge_items, item_count + edge_rules)
    rule_centers = centers[item_count:]

    width, height = (centers + box_sizes / 2).max(axis=0, initial=0) + _FIGURE_MARGIN_INCHES
    ax = canvas.prepare_axes(ax, max(width, 4.5) + 1.3, max(height, 2) + 0.9)  # with the color bar and the title
    ax.set(xlim=(-_FIGURE_MARGIN_INCHES, width), ylim=(-_FIGURE_MARGIN_INCHES, height))
    ax.set_axis_off()
    areas = canvas.compute_marker_areas(best.measure("support"))
    values = best.measure(measure).astype(np.float64)
    canvas.draw_colored_points(
        ax, rule_centers[:, 0], rule_centers[:, 1], values, measure, s=areas, linewidths=0, zorder=3
    )
    labels = [
        ax.text(
            x, y, canvas.escape_math(text), ha="center", va="center", fontsize=_FONT_POINTS, bbox=_LABEL_STYLE, zorder=4
        )
        for (x, y), text in zip(centers, texts)
    ]
    for edge, (item, rule) in enumerate(zip(edge_items, edge_rules)):
        style = _BODY_EDGE_STYLE if edge < len(bodies.values) else _HEAD_EDGE_STYLE
        _draw_edge(ax, tuple(rule_centers[rule]), np.sqrt(areas[rule]) / 2, labels[item], style)

    title = pluralize(len(rules), "rule")
    if len(best) < len(rules):
        title = f"The best {len(best):,} of {title} by {measure.name}"
    return canvas.finish_figure(ax, title, ["A dot is a rule, and its area the support. Arrows point to the head."])


def _wrap_label(text: str) -> str:
    return fill(canvas.truncate_middle(text, _MAX_LABEL_CHARACTERS), _LINE_CHARACTERS, break_long_words=False)


def _estimate_label_size(text: str) -> tuple[float, float]:
    """Return the width and the height of the box around `text`, in inches."""
    lines = text.split("\n")
    width = max(map(len, lines)) * _CHARACTER_WIDTH_INCHES
    height = len(lines) * _LINE_HEIGHT_INCHES
    return width + _LABEL_PADDING_INCHES, height + _LABEL_PADDING_INCHES


def _draw_edge(
    ax: Axes, rule_center: tuple[float, float], radius_points: float, label: Text, style: dict[str, str]
) -> None:
    """Draw an edge from the rim of a rule's dot to the box of an item's `label`."""
    arrow = {**style, "shrinkA": radius_points, "shrinkB": 0, "patchB": label.get_bbox_patch(), "linewidth": 0.8}
    edge = ax.annotate("", label.get_position(), rule_center, arrowprops=arrow, zorder=2, annotation_clip=False)
    edge.set_in_layout(False)
