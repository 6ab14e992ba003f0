"""The measures and labels that plots and the explorer show by default."""

from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.algebra.table import PatternTable
from rulealg.arrays.types import Indices
from rulealg.data.vocabulary import Vocabulary
from rulealg.io.export.cells import format_labels
from rulealg.io.export.patterns import get_display_label

_PLOT_MEASURES_BY_SORT_MEASURE = {
    "confidence": ("support", "confidence", "lift"),
    "count": ("support", "size", "count"),
    "utility": ("support", "utility", "size"),
}


def get_plot_measures(table: PatternTable) -> tuple[str, str, str]:
    """Return the measures for the x axis, the y axis and the color of a scatter plot."""
    if isinstance(table, SubgroupTable):
        return ("support", "target_mean", "quality") if table.statistics.is_numeric else ("fpr", "tpr", "quality")
    if not table.has_baseline:
        return ("support", "confidence", "count")
    return _PLOT_MEASURES_BY_SORT_MEASURE[table.default_sort_measure]


def get_interest_measure(rules: PatternTable) -> str:
    """Return "lift", or "confidence" for rules whose conditions leave lift undefined."""
    return "lift" if rules.has_baseline else "confidence"


def get_table_measures(table: PatternTable) -> tuple[str, ...]:
    """Return the measures to list beside a scatter plot. They include the plotted ones, and may repeat."""
    listed_measures = table.display_measures if isinstance(table, SubgroupTable) else table.export_measures
    return (*listed_measures, *get_plot_measures(table))


def format_item_labels(vocabulary: Vocabulary, codes: Indices, with_column_names: bool = False) -> list[str]:
    """Return a distinct text for each of the item `codes`. With `with_column_names`, it always includes the column."""
    return format_labels([get_display_label(vocabulary, code, with_column_names) for code in codes.tolist()])
