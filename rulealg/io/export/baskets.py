"""Write transactions as delimited text or in SPMF's format, and itemsets as SPMF's results."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.arrays.fixed_point import FixedPointArray
from rulealg.arrays.ragged import RaggedArray, compute_new_indices, indices_to_mask
from rulealg.data.labels import EncodedColumn
from rulealg.data.source import ColumnNames
from rulealg.data.taxonomy import get_related_items
from rulealg.data.view import View
from rulealg.data.vocabulary import Vocabulary
from rulealg.errors import InvalidValue
from rulealg.io.export.cells import escape_formula, format_readable_labels, quote_csv_field
from rulealg.io.export.lines import Affixes, AffixGetter, LineFormatter, write_chunks
from rulealg.io.formats.excel import is_workbook
from rulealg.io.formats.spmf import INTEGER_NAMES
from rulealg.io.text.delimited import validate_separator
from rulealg.io.text.grid import Texts
from rulealg.messages import Call, Keyword
from rulealg.model.items import Label
from rulealg.runtime.files import FilePath, as_path, get_format_suffix
from rulealg_kernels.arrays import I64

# SPMF's EFIM ignores item 0, and allocates several int arrays that are indexed by item number.
_SPMF_ITEM_NUMBERS = range(1, 10_000_001)
_SPMF_RESULT_NUMBERS = range(10**18)


class _Lines(NamedTuple):
    """The sets of items to write, one on each line."""

    labels: list[Label]
    rows: RaggedArray  # the codes of each set into `labels`
    repeat_counts: I64 | None  # how many times each line is written; once if None


def write_delimited_baskets(
    view: View, path: FilePath, items: ColumnNames, *, sep: str | None, ids: bool, drop_empty: bool
) -> None:
    """Write a row of items for each transaction of `view`. The parameters are those of `rulealg.write_baskets`."""
    file = as_path(path)
    if is_workbook(file):
        raise InvalidValue(f"Cannot write {path}: baskets are written as text.", hint="End its name in .csv or .tsv.")
    default_separator = "\t" if get_format_suffix(file) == ".tsv" else ","
    separator = validate_separator(default_separator if sep is None else sep)
    if ids and view.n != view.size:
        message = "A weighted transaction is written several times, so its id would repeat."
        raise InvalidValue(message, parameter="ids", hint=t"Omit {Keyword('ids')}.")
    lines = _select_baskets(view, items, drop_empty=drop_empty, allows_empty=ids)
    id_fields = (
        _format_csv_fields(view.source.get_transaction_ids(view.source_transactions), separator) if ids else None
    )

    def get_affixes(indices: I64) -> Affixes:
        if id_fields is None:
            return Affixes("", "\n")
        separators = np.where(lines.rows.sizes[indices] > 0, separator, "").astype(object)
        return Affixes(id_fields[indices] + separators, "\n")

    formatter = LineFormatter(_format_csv_fields(lines.labels, separator), separator)
    write_chunks(path, formatter.generate_chunks(lines.rows, lines.repeat_counts, get_affixes))


def _format_csv_fields(labels: list[Label], separator: str) -> Texts:
    """Return the CSV field of each label. A negative number is no formula, and is not escaped."""
    fields = (
        quote_csv_field(text if isinstance(label, int | float) else escape_formula(text), separator)
        for label, text in zip(labels, format_readable_labels(labels))
    )
    return np.fromiter(fields, object)


def write_spmf_baskets(view: View, path: FilePath, items: ColumnNames, *, drop_empty: bool) -> None:
    """Write a line of integers for each transaction of `view`. The parameters are those of `rulealg.write_spmf`."""
    lines = _select_baskets(view, items, drop_empty=drop_empty, allows_empty=False)
    has_utilities = view.source.utilities is not None and len(lines.rows.values) > 0
    utilities = _compute_item_utilities(view, items) if has_utilities else None

    def get_affixes(indices: I64) -> Affixes:
        return Affixes("", "\n" if utilities is None else _format_utilities(utilities, lines.rows, indices))

    _write_spmf_lines(path, lines, _SPMF_ITEM_NUMBERS, get_affixes)


def write_spmf_itemsets(itemsets: ItemsetTable, path: FilePath) -> None:
    """Write each of `itemsets` with its utility if they have utilities, and otherwise with its count."""
    is_used = indices_to_mask(itemsets.sets.values, len(itemsets.vocabulary))
    labels = _get_labels(itemsets.vocabulary, np.flatnonzero(is_used).tolist())
    lines = _Lines(labels, itemsets.sets.recode_values(compute_new_indices(is_used)), repeat_counts=None)
    tag = "SUP" if itemsets.utilities is None else "UTIL"
    values = FixedPointArray(itemsets.counts) if itemsets.utilities is None else itemsets.utilities

    def get_affixes(indices: I64) -> Affixes:
        return Affixes("", f" #{tag}: " + _format_decimals(values.take(indices)) + "\n")

    _write_spmf_lines(path, lines, _SPMF_RESULT_NUMBERS, get_affixes)


def _write_spmf_lines(path: FilePath, lines: _Lines, valid_numbers: range, get_affixes: AffixGetter) -> None:
    """Write the labels if all are in `valid_numbers`, and otherwise number them from 1 and name them in a header."""
    header = ""
    numbers = lines.labels
    if not all(type(label) is int and label in valid_numbers for label in lines.labels):
        header = _format_item_names(lines.labels)
        numbers = list(range(1, len(lines.labels) + 1))
    formatter = LineFormatter(map(str, numbers), " ")
    write_chunks(path, chain([header], formatter.generate_chunks(lines.rows, lines.repeat_counts, get_affixes)))


def _format_item_names(labels: list[Label]) -> str:
    """Return the SPMF header that names the item numbers from 1 after `labels`."""
    names = format_readable_labels(labels)
    if multiline_name := next((name for name in names if "\n" in name), None):
        raise InvalidValue(f"An SPMF file cannot hold the line break in {multiline_name!r}.")
    lines = ["@CONVERTED_FROM_TEXT"]
    if all(type(label) is int for label in labels):
        lines.append(INTEGER_NAMES)
    lines += (f"@ITEM={number}={name}" for number, name in enumerate(names, 1))
    return "\n".join(lines) + "\n"


def _compute_item_utilities(view: View, items: ColumnNames) -> FixedPointArray:
    """Return the utility of each item of each basket, without the transaction's weight."""
    vocabulary = view.get_vocabulary(view.source.resolve_names(items))
    if len(get_related_items(vocabulary).values):
        hint = t"Use {Call('roll_up')}, or omit the taxonomy."
        raise InvalidValue("A group's utility would count again in its members.", hint=hint)
    index = view.get_index(vocabulary, with_utilities=True)
    units = index.get_basket_utilities()
    if view.weights is not None:
        units //= np.repeat(view.weights, index.sizes)
    return FixedPointArray(units, view.utilities.decimal_places)


def _format_utilities(utilities: FixedPointArray, baskets: RaggedArray, indices: I64) -> Texts:
    """Return `:total:utilities` and a line break for each basket in `indices`, which skip only empty baskets.

    The total sums only positive utilities, because SPMF prunes by it.
    """
    batch_utilities = utilities.take(slice(baskets.offsets[indices[0]], baskets.offsets[indices[-1] + 1]))
    column = EncodedColumn.from_values(batch_utilities.values)
    rows = RaggedArray.from_sizes(baskets.sizes[indices], column.codes)
    total_units = np.add.reduceat(np.maximum(batch_utilities.units, 0), rows.offsets[:-1])
    totals = _format_decimals(FixedPointArray(total_units, batch_utilities.decimal_places))
    formatter = LineFormatter(map(str, column.labels.values), " ")
    return formatter.format_lines(rows, Affixes(":" + totals + ":", "\n"))


def _format_decimals(amounts: FixedPointArray) -> Texts:
    """Return the text of each amount. Each distinct amount is formatted once."""
    column = EncodedColumn.from_values(amounts.values)
    return np.fromiter(map(str, column.labels.values), object)[column.codes]


def _get_labels(vocabulary: Vocabulary, codes: Iterable[int]) -> list[Label]:
    """Return the plain label of each item if `vocabulary` has one column, and otherwise the item itself."""
    labels = vocabulary.columns[0][1].values if len(vocabulary.columns) == 1 else vocabulary
    return [labels[code] for code in codes]


def _select_baskets(view: View, items: ColumnNames, *, drop_empty: bool, allows_empty: bool) -> _Lines:
    """Return a line for each transaction. An empty one is an error, unless `drop_empty` or `allows_empty`."""
    vocabulary = view.get_vocabulary(view.source.resolve_names(items))
    baskets = view.get_index(vocabulary).get_baskets()
    if not (drop_empty or allows_empty or baskets.sizes.all()):
        empty_count = np.count_nonzero(baskets.sizes == 0)
        raise InvalidValue(
            f"{empty_count:,} transactions are empty. Readers skip blank lines, so supports would change.",
            hint=t"Pass {Keyword('drop_empty', True)} to accept that, or keep them with "
            t"{Call('write_baskets', '..., ids=True')}.",
        )
    repeat_counts = np.ones(view.size, np.int64) if view.weights is None else view.weights
    if drop_empty:
        repeat_counts = np.where(baskets.sizes > 0, repeat_counts, 0)
    return _Lines(_get_labels(vocabulary, range(len(vocabulary))), baskets, repeat_counts)
