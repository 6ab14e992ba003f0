"""Patterns as data frames and flat tables."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from rulealg.algebra.filtering import evaluate_measure
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import RaggedArray, compute_new_indices, indices_to_mask
from rulealg.arrays.types import Array, Numbers
from rulealg.data.ingest import frames
from rulealg.data.vocabulary import Vocabulary
from rulealg.errors import InvalidValue, ResultTooLarge
from rulealg.io.export.cells import Cells, SetColumn
from rulealg.io.export.frames import convert_to_polars_lists, convert_to_python_sets
from rulealg.measures.base import Measure, as_measure, measure
from rulealg.messages import Call
from rulealg.model.items import ItemKind, Label
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.interrupts import offload_if_large

_MLXTEND_MEASURES: dict[str, Measure | str] = {
    "antecedent support": "coverage",
    "consequent support": "rhs_support",
    **{name: name for name in ("support", "confidence", "lift")},
    "representativity": measure(lambda counts: 1.0),
    **{name: name for name in ("leverage", "conviction", "zhangs_metric", "jaccard", "certainty", "kulczynski")},
}


# Bytes for each pattern or distinct set, at the peak of an export.
_BYTES_PER_NUMBER = 8
_BYTES_OF_TEMPORARIES = 48  # the counts as floats, and a formula's intermediate results
_BYTES_PER_SET = 80  # a tuple without its members, and the indices that lead to it
_BYTES_PER_MEMBER = 24
_FROZENSET_SIZE_RATIO = 3  # of a frozenset to a tuple with the same members


type _SetConverter = Callable[[RaggedArray, Array], Array]
"""A function from sets of item codes, and the label of each code, to a column with a cell for each set."""


@offload_if_large
def build_frame(
    table: PatternTable, measures: Iterable[Measure | str], library: frames.FrameLibrary
) -> frames.NativeFrame:
    """Return a pandas or Polars frame with a column for each side of the patterns, and for each of `measures`."""
    return build_frame_with_columns(
        table, compute_measure_columns(table, measures, _estimate_side_bytes(table, library)), library
    )


def build_frame_with_columns(
    table: PatternTable, columns: dict[str, Array], library: frames.FrameLibrary
) -> frames.NativeFrame:
    """Return a frame of the patterns' sides and text columns, followed by `columns`.

    A set is a tuple in pandas, and a list in Polars.
    """
    convert_sets = partial(convert_to_python_sets, set_type=tuple) if library == "pandas" else convert_to_polars_lists
    side_columns = dict(zip(table.side_names, _build_side_columns(table, convert_sets)))
    text_columns = {name: column.decode_rows(slice(None)) for name, column in table.get_text_columns().items()}
    return frames.build_frame(side_columns | text_columns | columns, library)


@offload_if_large
def build_flat_table(table: PatternTable, measures: Iterable[Measure | str]) -> dict[str, Cells]:
    """Return the flat table of the patterns' sides, text columns and `measures`, for a file or a terminal."""
    compact_sides = [table.itemsets.compact((side,)) for side in table.sides]
    used_codes = np.concatenate([itemsets.sets.values for itemsets, _ in compact_sides])
    is_used = indices_to_mask(used_codes, len(table.itemsets.vocabulary))
    labels = list(map(create_label_getter(table), np.flatnonzero(is_used).tolist()))
    label_codes = compute_new_indices(is_used)
    columns: dict[str, Cells] = {}
    for name, (itemsets, (set_indices,)) in zip(table.side_names, compact_sides):
        columns[name] = SetColumn(labels, itemsets.sets.recode_values(label_codes), set_indices)
    columns.update(table.get_text_columns())
    columns.update(compute_measure_columns(table, measures))
    return columns


def compute_measure_columns(
    table: PatternTable, measures: Iterable[Measure | str], other_bytes: int = 0
) -> dict[str, Numbers]:
    """Return the values of each measure, by name. A measure that is listed twice gives one column.

    Raises
    ------
    InvalidValue
        If two different columns would have one name.
    ResultTooLarge
        If the columns and `other_bytes` together would exceed the memory limit.
    """
    measures_by_name = name_measures(measures, {*table.side_names, *table.get_text_columns()})
    _check_export_size(table, len(measures_by_name), other_bytes)
    return {name: evaluate_measure(table, column_measure) for name, column_measure in measures_by_name.items()}


def name_measures(measures: Iterable[Measure | str], reserved_names: set[str]) -> dict[str, Measure]:
    """Return the distinct `measures` by name, or raise `InvalidValue` if two share a name or one is reserved."""
    measures_by_name: dict[str, Measure] = {}
    for column_measure in map(as_measure, [measures] if isinstance(measures, str | Measure) else measures):
        name = column_measure.name
        first_with_name = measures_by_name.setdefault(name, column_measure)
        if name in reserved_names or first_with_name.node != column_measure.node:
            hint = t"Rename the measure with {Call('.named', '...')}."
            raise InvalidValue(f"Two columns would be called {name!r}.", parameter="measures", hint=hint)
    return measures_by_name


@offload_if_large
def build_mlxtend_itemsets(itemsets: PatternTable) -> frames.NativeFrame:
    """Return a pandas frame with the columns of mlxtend's frequent itemsets."""
    _check_export_size(itemsets, 1, _FROZENSET_SIZE_RATIO * _estimate_side_bytes(itemsets, "pandas"))
    (sets,) = _build_side_columns(itemsets, partial(convert_to_python_sets, set_type=frozenset))
    return frames.build_frame({"support": evaluate_measure(itemsets, "support"), "itemsets": sets}, "pandas")


@offload_if_large
def build_mlxtend_rules(rules: PatternTable) -> frames.NativeFrame:
    """Return a pandas frame with the columns of mlxtend's `association_rules`."""
    _check_export_size(rules, len(_MLXTEND_MEASURES), _FROZENSET_SIZE_RATIO * _estimate_side_bytes(rules, "pandas"))
    bodies, heads = _build_side_columns(rules, partial(convert_to_python_sets, set_type=frozenset))
    columns = {"antecedents": bodies, "consequents": heads}
    for name, rule_measure in _MLXTEND_MEASURES.items():
        columns[name] = evaluate_measure(rules, rule_measure)
    return frames.build_frame(columns, "pandas")


def get_display_label(vocabulary: Vocabulary, code: int, shows_column_name: bool = False) -> Label:
    """Return the label that exports and displays use for the item `code`.

    That is the item's text, such as `payment=cash`, if `vocabulary` has several columns or if `shows_column_name`.
    Otherwise it is the plain label. In a column with display names it is always text, so that the type is uniform.
    """
    item = vocabulary[code]
    if len(vocabulary.columns) > 1 or (shows_column_name and item.column is not None):
        return repr(item)
    if item.column in vocabulary.attributes.display_names:
        return repr(replace(item, column=None))
    return repr(item.value) if isinstance(item.value, ItemKind) else item.value


def create_label_getter(table: PatternTable) -> Callable[[int], Label]:
    """Return a function from an item code of `table` to the label that exports and displays use."""
    return partial(get_display_label, table.itemsets.vocabulary, shows_column_name=table.shows_column_names)


def _check_export_size(table: PatternTable, measure_count: int, other_bytes: int) -> None:
    """Raise `ResultTooLarge` if `measure_count` columns of numbers and `other_bytes` exceed the memory limit."""
    byte_count = other_bytes + len(table) * (measure_count * _BYTES_PER_NUMBER + _BYTES_OF_TEMPORARIES)
    context = ExecutionContext()
    try:
        context.check_memory(byte_count)
    except ResultTooLarge:
        raise ResultTooLarge(
            f"Exporting {len(table):,} {table.noun}s needs {byte_count / 1e6:,.0f} MB, more than the "
            f"{context.memory_limit / 1e6:,.0f} MB that may be used.",
            hint="Select fewer with where or top, name fewer measures, or export slices such as [:1_000_000]. "
            "Files need less memory than data frames.",
        ) from None


def _estimate_side_bytes(table: PatternTable, library: frames.FrameLibrary) -> int:
    """Return the bytes that the sides take in a frame. Rows share a tuple in pandas, but not a list in Polars."""
    sets = table.itemsets.sets
    byte_count = len(sets) * _BYTES_PER_SET + len(sets.values) * _BYTES_PER_MEMBER
    byte_count += len(table) * len(table.sides) * 2 * _BYTES_PER_NUMBER
    if library == "polars":
        byte_count += int(table.get_integers("size").sum()) * _BYTES_PER_MEMBER
    return byte_count


def _build_side_columns(table: PatternTable, convert_sets: _SetConverter) -> list[Array]:
    """Return a column for each side. Each distinct set is converted once, and patterns share its cell."""
    itemsets = table.itemsets
    sides = table.sides
    if len(sides) > 1:  # rules often use few of the itemsets that they were derived from
        itemsets, sides = itemsets.compact(sides)
    used_codes = np.flatnonzero(indices_to_mask(itemsets.sets.values, len(itemsets.vocabulary)))
    labels = np.empty(len(itemsets.vocabulary), object)
    labels[used_codes] = np.fromiter(map(create_label_getter(table), used_codes.tolist()), object, len(used_codes))
    cells = convert_sets(itemsets.sets, labels)
    return [cells[side] for side in sides]
