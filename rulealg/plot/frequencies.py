"""Figures of a database, which help to choose a support threshold."""

from collections.abc import Sequence

import numpy as np

from rulealg.collections.itemsets import Itemsets
from rulealg.data.source import ColumnNames
from rulealg.database import Database
from rulealg.errors import InvalidValue, pluralize
from rulealg.mining.itemsets.problem import Kind
from rulealg.plot import canvas
from rulealg.plot.canvas import Axes, Figure
from rulealg.runtime.progress import Progress
from rulealg.validation import validate_integer, validate_keywords
from rulealg_kernels.arrays import I64

_MAX_ITEMS = 500
_MAX_ITEMSETS = 10**9
_MAX_MARKED_POINTS = 29  # a curve with more points has no markers
_LINE_STYLES = ("-", "--", ":")


def item_frequencies(db: Database, top: int = 20, *, items: ColumnNames = None, ax: Axes | None = None) -> Figure:
    """Draw a bar chart of the support of the most frequent items.

    Parameters
    ----------
    db : Database
        The data.
    top : int, default 20
        The number of items, at most 500.
    items : str or sequence of str, optional
        The columns whose items to count. By default, the item columns.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Raises
    ------
    InvalidType
        If `db` is not a `Database`.
    InvalidValue
        If `top` is out of range, or a column has fractional numbers that are not discretized.
    MissingExtra
        If the `plot` extra is not installed.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["tea", "milk"], ["tea", "jam"], ["tea", "milk"]])
    >>> ax = ra.plot.item_frequencies(db, top=2).axes[0]
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['tea', 'milk']
    """
    canvas.check_input_type(db, Database, "item_frequencies")
    top = validate_integer(top, "top", 1, _MAX_ITEMS)
    view = db.backend.view
    vocabulary = view.get_mining_vocabulary(
        view.source.candidate_columns if items is None else view.source.resolve_names(items)
    )
    index = view.get_index(vocabulary)
    item_count = int(np.count_nonzero(index.counts))
    codes = index.codes[: min(top, item_count)]
    counts = index.counts[codes]

    ax = canvas.prepare_axes(ax, height_inches=1.6 + 0.22 * len(codes))
    positions = np.arange(len(codes))
    rectangles = ax.barh(positions, counts / max(view.n, 1), color=canvas.ACCENT_COLOR, height=0.72)
    ax.bar_label(
        rectangles, [f"{count:,}" for count in counts.tolist()], padding=3, color=canvas.MUTED_COLOR, fontsize=8
    )
    ax.set_yticks(positions, canvas.format_figure_labels(vocabulary, codes))
    ax.set(xlabel="support", ylim=(len(codes) - 0.3, -0.7), xmargin=0.1)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x", color=canvas.GRID_COLOR)
    title = f"{pluralize(item_count, 'item')} in {pluralize(view.n, 'transaction')}"
    if len(codes) < item_count:
        title = f"The {len(codes):,} most frequent of {title}"
    return canvas.finish_figure(ax, title)


@validate_keywords
def itemset_counts(
    db: Database,
    min_support: float | None = None,
    *,
    kind: Kind | Sequence[Kind] = ("all", "closed"),
    up_to: int = 100_000,
    items: ColumnNames = None,
    ax: Axes | None = None,
    threads: int | None = None,
    memory_limit: int | None = None,
    progress: Progress = None,
) -> Figure:
    """Draw the exact number of itemsets that each value of `min_support` would give.

    Parameters
    ----------
    db : Database
        The data.
    min_support : float, optional
        The lowest threshold to draw. By default a curve ends only at `up_to`.
    kind : {"all", "closed", "generators"} or a sequence of them, default ("all", "closed")
        The kinds of itemset. Each has a curve.
    up_to : int, default 100_000
        The number of itemsets at which a curve ends.
    items : str or sequence of str, optional
        The columns to mine. By default, the item columns.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new pyplot figure.
    threads : int, optional
        The number of threads. By default, the number of available CPUs.
    memory_limit : int, optional
        The memory budget in bytes. By default, half of the available memory.
    progress : bool or callable, optional
        Whether to show a progress bar, or a function that receives the completed fraction. By default a bar appears
        after two seconds, in a terminal or a notebook.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Raises
    ------
    InvalidType
        If `db` is not a `Database`.
    InvalidValue
        If an argument is out of range, or `kind` includes "maximal".
    ResultTooLarge
        If mining would exceed `memory_limit`.
    MissingExtra
        If the `plot` extra is not installed.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["tea", "milk"], ["tea", "jam"], ["tea", "milk"], ["tea"]])
    >>> (curve,) = ra.plot.itemset_counts(db, kind="all").axes[0].lines
    >>> curve.get_xydata().tolist()
    [[0.25, 5.0], [0.5, 3.0], [1.0, 1.0]]
    """
    canvas.check_input_type(db, Database, "itemset_counts")
    up_to = validate_integer(up_to, "up_to", 1, _MAX_ITEMSETS)
    kinds: list[Kind] = [kind] if isinstance(kind, str) or not np.iterable(kind) else list(kind)
    if "maximal" in kinds:
        raise InvalidValue(
            "The set of maximal itemsets changes with the threshold, so one search cannot count them at each.",
            parameter="kind",
            hint='Draw "closed", which is an upper bound.',
        )
    results = [
        db.itemsets(
            min_support,
            kind=itemset_kind,
            items=items,
            top=up_to + 1,
            threads=threads,
            memory_limit=memory_limit,
            progress=progress,
        )
        for itemset_kind in kinds
    ]

    ax = canvas.prepare_axes(ax)
    transaction_count = len(db)
    has_points = False
    for itemset_kind, itemsets, line_style in zip(kinds, results, _LINE_STYLES):
        min_counts, totals = _count_by_threshold(itemsets, is_truncated=len(itemsets) > up_to)
        has_points |= len(totals) > 0
        marker = "o" if len(totals) <= _MAX_MARKED_POINTS else ""
        min_supports = min_counts / max(transaction_count, 1)
        ax.step(min_supports, totals, line_style, where="pre", label=itemset_kind, marker=marker, markersize=4)
    if has_points:
        _set_log_axes(ax, transaction_count)
    ax.set(xlabel="min_support", ylabel="itemsets")
    ax.grid(color=canvas.GRID_COLOR)
    ax.legend(frameon=False, loc="upper right")
    title = f"Itemsets in {pluralize(transaction_count, 'transaction')}"
    if any(len(itemsets) > up_to for itemsets in results):
        title += f", up to {up_to:,}"
    return canvas.finish_figure(ax, title)


def _count_by_threshold(itemsets: Itemsets, is_truncated: bool) -> tuple[I64, I64]:
    """Return the distinct counts of `itemsets` in ascending order, and the number of itemsets that reach each."""
    min_counts, multiplicities = np.unique(itemsets.measure("count"), return_counts=True)
    totals = np.cumsum(multiplicities[::-1])[::-1]
    start = 1 if is_truncated else 0  # itemsets with the lowest count may have been cut off
    return min_counts[start:], totals[start:]


def _set_log_axes(ax: Axes, transaction_count: int) -> None:
    """Make both axes logarithmic, and add an axis at the top that shows each support as a count."""
    ax.set(xscale="log", yscale="log")
    canvas.set_decimal_log_ticks(ax.xaxis)
    canvas.set_decimal_log_ticks(ax.yaxis)
    conversions = (
        lambda support: np.multiply(support, transaction_count),
        lambda count: np.divide(count, transaction_count),
    )
    count_axes = ax.secondary_xaxis("top", conversions, xlabel="min_count")
    low, high = ax.get_xlim()
    count_axes.set_xlim(low * transaction_count, high * transaction_count)
    canvas.set_decimal_log_ticks(count_axes.xaxis)
