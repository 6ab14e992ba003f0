"""What all the figures share: axes, titles, labels, scales and markers."""

from collections.abc import Sequence
from types import ModuleType
from typing import TYPE_CHECKING, TypedDict, Unpack, cast

import numpy as np

from rulealg.arrays.types import Indices, Numbers
from rulealg.collections.presentation import format_item_labels
from rulealg.data.vocabulary import Vocabulary
from rulealg.errors import InvalidType, MissingExtra
from rulealg.measures.base import Measure, as_measure
from rulealg.runtime.lazy import import_optional
from rulealg_kernels.arrays import F64

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.axis
    import matplotlib.figure

# An alias is evaluated lazily, so signatures can be inspected without Matplotlib.
type Axes = matplotlib.axes.Axes
type Axis = matplotlib.axis.Axis
type Figure = matplotlib.figure.Figure

TEXT_COLOR = "#1f2933"
MUTED_COLOR = "#616e7c"
GRID_COLOR = "#e4e7eb"
ACCENT_COLOR = "#2f6fad"

_MAX_LABEL_CHARACTERS = 36
_MAX_LINEAR_RATIO = 12  # of the largest value to the smallest; above it, a scale is logarithmic
_MAX_VECTOR_MARKERS = 5000  # more are rasterized, to keep an SVG or PDF file small
_MIN_MARKER_AREA = 16  # square points: the smallest that shows its color
_MAX_MARKER_AREA = 280


class MarkerStyle(TypedDict, total=False):
    """Keyword arguments of `Axes.scatter`."""

    s: float | F64
    linewidths: float
    rasterized: bool
    zorder: float


def import_library(module: str) -> ModuleType:
    """Import a module of the `plot` extra, or raise MissingExtra with a hint that names the extra."""
    try:
        return import_optional(module)
    except MissingExtra as error:
        raise MissingExtra(error.message, hint=t"It is part of rulealg's plot extra. {error.hint}") from error.__cause__


def check_input_type(value: object, expected_type: type, function_name: str, noun: str | None = None) -> None:
    """Raise InvalidType unless `value` has `expected_type`, which the message calls `noun` or else by its name."""
    if isinstance(value, expected_type):
        return
    noun = noun or expected_type.__name__
    hint = "Call its .rules()." if noun == "Rules" and hasattr(value, "rules") else None
    raise InvalidType(f"{function_name} draws {noun}; got {type(value).__name__}.", hint=hint)


def prepare_axes(ax: Axes | None, width_inches: float = 7.5, height_inches: float = 5) -> Axes:
    """Return `ax`, or else the axes of a new pyplot figure of this size, in the shared style."""
    if ax is None:
        figure: Figure = import_library("matplotlib.pyplot").figure(
            figsize=(width_inches, height_inches), layout="constrained"
        )
        ax = figure.add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


def finish_figure(ax: Axes, title: str, notes: Sequence[str] = ()) -> Figure:
    """Add `title`, with a line below it for each of `notes`, and return the figure."""
    ax.set_title(escape_math(title), loc="left", fontweight="bold", color=TEXT_COLOR, pad=8 + 12 * len(notes))
    ax.annotate(
        escape_math("\n".join(notes)),
        xy=(0, 1),
        xycoords="axes fraction",
        xytext=(0, 6),
        textcoords="offset points",
        va="bottom",
        color=MUTED_COLOR,
        fontsize=9,
    )
    return cast(Figure, ax.figure)


def escape_math(text: str) -> str:
    """Escape dollar signs, between which Matplotlib would parse mathematics."""
    return text.replace("$", r"\$")


def truncate_middle(text: str, max_length: int = _MAX_LABEL_CHARACTERS) -> str:
    """Shorten `text` by removing its middle, because labels with the same prefix tend to differ at the end."""
    if len(text) <= max_length:
        return text
    prefix_length = max_length * 2 // 3
    suffix_length = max_length // 3 - 1
    return f"{text[:prefix_length]}…{text[-suffix_length:]}"


def format_figure_labels(vocabulary: Vocabulary, codes: Indices) -> list[str]:
    """Return a truncated and escaped label for each of the item `codes`."""
    return [escape_math(truncate_middle(text)) for text in format_item_labels(vocabulary, codes)]


def format_measure_name(measure: Measure | str) -> str:
    """Return the escaped name of `measure`."""
    return escape_math(as_measure(measure).name)


def needs_log_scale(values: Numbers) -> bool:
    """Return whether the finite `values` are positive and span more than `_MAX_LINEAR_RATIO`."""
    return bool(len(values) and 0 < _MAX_LINEAR_RATIO * values.min() < values.max())


def set_decimal_log_ticks(axis: Axis) -> None:
    """Label a logarithmic `axis` with numbers such as 0.002 and 1,000, in place of powers of ten."""
    ticker = import_library("matplotlib.ticker")
    low, high = sorted(axis.get_view_interval())
    multiples: Sequence[int]
    if high > 3000 * low:
        multiples = (1,)
    elif high > 5 * low:
        multiples = (1, 2, 5)
    else:
        multiples = range(1, 10)
    axis.set_major_locator(ticker.LogLocator(subs=multiples))
    axis.set_major_formatter(lambda value, _: f"{value:,.10g}" if 1e-6 <= value < 1e10 else f"{value:.0e}")
    axis.set_minor_formatter(ticker.NullFormatter())


def draw_colored_points(
    ax: Axes, x: Numbers, y: Numbers, values: F64, measure: Measure | str, **style: Unpack[MarkerStyle]
) -> None:
    """Draw points colored by their `values` of `measure`, the best darkest, with a color bar.

    An infinite value gets the color of the nearest finite one, and NaN is gray.
    """
    colors = import_library("matplotlib.colors")
    finite_values = values[np.isfinite(values)]
    low, high = (finite_values.min(), finite_values.max()) if len(finite_values) else (0, 1)
    is_logarithmic = needs_log_scale(finite_values)
    norm = colors.LogNorm(low, high) if is_logarithmic else colors.Normalize(low, high)
    light_to_dark = import_library("matplotlib").colormaps["magma"](np.linspace(0.88, 0.12, 256))
    palette = light_to_dark if as_measure(measure).descending else light_to_dark[::-1]
    colormap = colors.ListedColormap(palette).with_extremes(bad=MUTED_COLOR)
    points = ax.scatter(x, y, c=np.clip(values, low, high), cmap=colormap, norm=norm, plotnonfinite=True, **style)
    if not len(values):
        return
    extend = "max" if np.isposinf(values).any() else "neither"
    label = format_measure_name(measure)
    legend = ax.figure.colorbar(points, ax=ax, label=label, extend=extend, aspect=30, pad=0.02, shrink=0.8)
    legend.ax.spines["outline"].set_visible(False)
    if is_logarithmic:
        set_decimal_log_ticks(legend.ax.yaxis)


def get_marker_style(point_count: int) -> MarkerStyle:
    """Return the style for a scatter plot of `point_count` points: the more points, the smaller."""
    area = float(np.clip(600 / np.sqrt(point_count + 1), 5, 45))
    return {"s": area, "linewidths": 0, "rasterized": point_count > _MAX_VECTOR_MARKERS}


def compute_marker_areas(values: F64) -> F64:
    """Return areas in square points, in proportion to `values`, but no smaller than `_MIN_MARKER_AREA`."""
    areas: F64 = np.maximum(_MAX_MARKER_AREA * values / (values.max(initial=0) or 1), _MIN_MARKER_AREA)
    return areas
