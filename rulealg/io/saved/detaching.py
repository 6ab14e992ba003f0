"""Copy a view into a source of its own, so that a saved file or a pickle holds nothing of the excluded rows."""

from dataclasses import replace

import numpy as np

from rulealg.arrays.ragged import compute_new_indices, indices_to_mask
from rulealg.arrays.types import Indices
from rulealg.data.labels import EncodedColumn, Labels, lookup_codes
from rulealg.data.source import Source
from rulealg.data.taxonomy import select_items
from rulealg.data.view import View
from rulealg.data.vocabulary import ColumnName, Vocabulary
from rulealg.errors import InvalidType, format_names
from rulealg.messages import Keyword
from rulealg.model.items import Interval, Not, strip_negation


def detach_view(view: View) -> View:
    """Return the same transactions, ids and items in a source that holds nothing of the other rows.

    Raises
    ------
    InvalidType
        If the view excludes some rows, and its source has a column of lists or records.
    """
    has_all_rows = view.source_mask.all()
    if has_all_rows and not view.source.has_excluded_labels:
        return view
    source = view.source
    check_no_nested_columns(source)
    row_indices = np.flatnonzero(view.source_mask)
    derived_items = {name: _select_occurring_items(view, name) for name in view.derived}
    columns = {
        name: _select_rows(source.get_column(name), row_indices, derived_items.get(name)) for name in source.columns
    }
    new_transaction_indices = compute_new_indices(indices_to_mask(view.source_transactions, source.transaction_count))
    detached_source = replace(
        source,
        columns=columns,
        transaction_indices=new_transaction_indices[source.transaction_indices[row_indices]],
        transaction_count=view.size,
        weights=view.weights,
        utilities=source.utilities and source.utilities.take(row_indices),
        basket_ids=source.basket_ids if has_all_rows else _select_basket_ids(view),
        frame=None,
        notes=tuple(note for note in source.notes if not _has_quoted_data(note, source)),
        identity=view.identity,
        has_excluded_labels=False,
    )
    attributed_items = []
    for name in view.attributes.item_columns:
        derived_values = derived_items[name].values if name in derived_items else []
        attributed_items.append((name, columns[name].labels.with_values(derived_values)))
    return View(detached_source, None, derived_items, view.attributes.select_items(attributed_items))


def check_no_nested_columns(source: Source) -> None:
    """Raise `InvalidType` if `source` has a column of lists or records, which cannot be stored."""
    if nested_names := [name for name in source.columns if name not in source.label_columns]:
        raise InvalidType(
            f"The lists or records in {format_names(nested_names)} cannot be stored.",
            hint=t"Drop such a column from the frame, or name a column of lists in {Keyword('items')} to make its "
            t"elements the items.",
        )


def _select_basket_ids(view: View) -> EncodedColumn | None:
    """Return the ids of the view's transactions, or None if key columns identify them."""
    if view.source.basket_ids is not None:
        return _select_rows(view.source.basket_ids, view.source_transactions)
    return None if view.source.keys else EncodedColumn.from_values(view.source_transactions)


def _select_rows(column: EncodedColumn, row_indices: Indices, derived_items: Labels | None = None) -> EncodedColumn:
    """Return some rows of a column, with only the labels in those rows, its category order and `derived_items`."""
    codes = column.codes[row_indices]
    referenced_labels = list(column.order or ())
    if derived_items is not None:
        referenced_labels.extend(map(strip_negation, derived_items.values))
    used_codes = np.concatenate([codes, column.labels.find_codes(referenced_labels)])
    is_used = indices_to_mask(used_codes, len(column.labels) + 1)[:-1]  # the extra entry absorbs the code -1
    return replace(
        column, labels=Labels(column.labels.array[is_used]), codes=lookup_codes(compute_new_indices(is_used), codes)
    )


def _select_occurring_items(view: View, name: ColumnName) -> Labels:
    """Return a column's bins, its negations with the items that they negate, and the items that occur in the view."""
    items = view.derived[name]
    is_selected = view.mark_occurring_items(Vocabulary.from_columns({name: items}))
    for code, test in enumerate(items.values[items.plain_count :], items.plain_count):
        is_selected[code] |= isinstance(test, Interval | Not)
        if isinstance(test, Not) and test.value in items.codes:
            is_selected[items.codes[test.value]] = True
    return select_items(items, is_selected)


def _has_quoted_data(note: str, source: Source) -> bool:
    """Return whether a note quotes anything other than column names. Such text could come from any row."""
    for name in source.columns:
        note = note.replace(repr(name), "")
    return "'" in note or '"' in note
