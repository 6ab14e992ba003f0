"""Concatenate the transactions of several views into a new source. No two transactions are ever merged."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import chain
from operator import or_

import numpy as np

from rulealg.arrays.fixed_point import FixedPointArray, choose_decimals
from rulealg.arrays.ragged import compute_offsets
from rulealg.arrays.types import Indices
from rulealg.data.added_columns import check_same_kinds, convert_to_table
from rulealg.data.attributes import concat_columns
from rulealg.data.ingest.tables import describe_nested_column, group_rows
from rulealg.data.labels import EncodedColumn, Labels
from rulealg.data.source import BASKET_COLUMN, TRANSACTION_COLUMN, Source, as_weights
from rulealg.data.view import View, are_disjoint_intervals
from rulealg.data.vocabulary import ColumnName
from rulealg.errors import InvalidValue, format_names
from rulealg.messages import Keyword
from rulealg.model.items import Label
from rulealg_kernels.arrays import I64


def concatenate_views(views: Sequence[View], names: Sequence[Label], origin: str | None, *, is_diagonal: bool) -> View:
    """Return the transactions of all `views`, of which there is at least one; see `concat`.

    `names` are their labels in the new column `origin`. With `is_diagonal`, their columns may differ.
    """
    _check_same_layout([view.source for view in views])
    if origin is not None:
        views = list(map(convert_to_table, views))
    sources = [view.source for view in views]
    column_names = _list_columns(sources, is_diagonal)
    derived = {name: _merge_derived_items(views, name) for name in _unite(view.derived for view in views)}
    columns = {}
    for name in column_names:
        column = _concatenate_columns(name or BASKET_COLUMN, [_get_row_values(view, name) for view in views])
        columns[name] = column if name in derived else column.drop_unused_labels()

    # The transactions are first numbered in the order of the views.
    offsets = compute_offsets(np.array([view.size for view in views]))
    transactions = np.concatenate([view.transaction_indices + int(offset) for view, offset in zip(views, offsets)])
    keys = sources[0].keys
    if origin is not None:
        if origin in columns:
            raise InvalidValue(
                f"There is a column {origin!r} already.", parameter="origin", hint="Choose another name."
            )
        row_counts = [len(view.transaction_indices) for view in views]
        origins = EncodedColumn.from_codes(list(names), np.repeat(np.arange(len(views)), row_counts))
        if origins.has_missing:
            raise InvalidValue("The name of a database must not be a missing value.", parameter="databases")
        columns = {origin: origins, **columns}
        keys = (origin, *keys) if keys else ()

    nested_names = _unite([name for name in source.columns if name not in source.label_columns] for source in sources)
    source = Source(
        columns,
        transactions,
        int(offsets[-1]),
        keys=keys,
        item_columns=_merge_item_columns(sources),
        missing_item_columns=frozenset(
            _merge_options(sources, [source.missing_item_columns for source in sources], "missing_as_item")
        ),
        weights=_concatenate_weights(views),
        utilities=_concatenate_utilities(views),
        basket_ids=_concatenate_basket_ids(views),
        notes=(
            *_unite(source.notes for source in sources),
            *(describe_nested_column(str(name)) for name in nested_names),
        ),
        has_excluded_labels=any(view.source.has_excluded_labels or not view.source_mask.all() for view in views),
    )
    if source.basket_ids is not None:
        _check_distinct_ids(source, source.basket_ids.codes + 1, offsets, names)
    if keys:
        row_ranks, _ = group_rows([columns[key] for key in keys])
        ranks = row_ranks[source.find_representative_rows()]
        _check_distinct_ids(source, ranks, offsets, names)
        weights = None if source.weights is None else source.weights[np.argsort(ranks)]
        source = replace(source, transaction_indices=row_ranks, weights=weights)
    return View(source, None, derived, reduce(or_, (view.attributes for view in views)))


def _unite[Element](collections: Iterable[Iterable[Element]]) -> tuple[Element, ...]:
    """Return the distinct elements of `collections`, in the order of their first occurrence."""
    return tuple(dict.fromkeys(chain.from_iterable(collections)))


def _check_same_layout(sources: Sequence[Source]) -> None:
    """Raise InvalidValue unless all `sources` are baskets, or all are tables with the same keys."""
    layouts = list(dict.fromkeys(map(_describe_layout, sources)))
    if len(layouts) > 1:
        raise InvalidValue(
            f"Cannot concatenate {layouts[0]} and {layouts[1]}.",
            parameter="databases",
            hint=t"Load all of them in the same way, with the same {Keyword('group_by')}.",
        )


def _describe_layout(source: Source) -> str:
    if source.is_baskets:
        return "baskets"
    return f"a table grouped by {list(source.keys)}" if source.keys else "a table with a transaction in each row"


def _list_columns(sources: Sequence[Source], is_diagonal: bool) -> tuple[ColumnName, ...]:
    """Return the columns of labels of all `sources`, after checking that each has them all unless `is_diagonal`."""
    names = _unite(source.label_columns for source in sources)
    partial_names = [name for name in names if any(name not in source.columns for source in sources)]
    if partial_names and not is_diagonal:
        raise InvalidValue(
            f"Only some of the databases have {format_names(partial_names)}.",
            parameter="how",
            hint=t"Pass {Keyword('how', 'diagonal')} to fill in missing values.",
        )
    return names


def _get_row_values(view: View, name: ColumnName) -> EncodedColumn:
    """Return column `name` in the rows of `view`, or missing values if it has no such column."""
    if name in view.source.columns:
        return view.source.get_column(name).take(view.rows)
    return EncodedColumn(Labels.from_values([]), np.full(len(view.transaction_indices), -1, np.int32))


def _concatenate_columns(name: str, columns: list[EncodedColumn]) -> EncodedColumn:
    """Return the rows of all `columns` over the union of their labels. `name` is for errors."""
    check_same_kinds(name, [column.labels for column in columns])
    if len({column.order for column in columns if len(column.labels)}) > 1:
        raise InvalidValue(
            f"The databases order the categories of {name!r} differently.",
            hint=t"Load all of them with the same {Keyword('ordered')}.",
        )
    return concat_columns(columns)


def _merge_options(
    sources: Sequence[Source], selections: Sequence[Collection[ColumnName]], keyword: str
) -> tuple[ColumnName, ...]:
    """Return the union of the columns that `keyword` selected in each source, unless one left out such a column."""
    names = _unite(selections)
    for source, selection in zip(sources, selections):
        omitted_names = [name for name in names if name in source.columns and name not in selection]
        if omitted_names:
            raise InvalidValue(
                t"Only some of the databases have {format_names(omitted_names)} in {Keyword(keyword)}.",
                parameter="databases",
                hint="Load all of them in the same way.",
            )
    return names


def _merge_item_columns(sources: Sequence[Source]) -> tuple[ColumnName, ...] | None:
    """Return the item columns of all `sources` that have any, or None if they are ambiguous in each."""
    explicit_sources = [source for source in sources if source.item_columns is not None]
    selections = [
        [name for name in source.candidate_columns if name in source.label_columns] for source in explicit_sources
    ]
    return _merge_options(explicit_sources, selections, "items") if explicit_sources else None


def _merge_derived_items(views: Sequence[View], name: ColumnName) -> Labels:
    """Return the bins, groups or negations that all `views` with column `name` have for it."""
    views = [view for view in views if name in view.source.columns]
    if all(name in view.derived for view in views):
        first_items, *other_items = all_items = [view.derived[name] for view in views]
        if all(items is first_items or items.values == first_items.values for items in other_items):
            return first_items
        union = Labels.from_values(chain.from_iterable(items.values for items in all_items))
        if are_disjoint_intervals(union):  # each view lacks the outermost bins that it has no value in
            return union
    raise InvalidValue(
        f"The databases give different items for {name or BASKET_COLUMN!r}.",
        parameter="databases",
        hint="Concatenate them first, and then add bins, a taxonomy or negations.",
    )


def _concatenate_weights(views: Sequence[View]) -> I64 | None:
    """Return the weight of each transaction, which is 1 in a view without weights; or None if no view has any."""
    if all(view.weights is None for view in views):
        return None
    weights = np.concatenate([np.ones(view.size, np.int64) if view.weights is None else view.weights for view in views])
    return as_weights(weights, len(weights))


def _concatenate_utilities(views: Sequence[View]) -> FixedPointArray | None:
    """Return the utility of each row with common decimal places, or None if no view has utilities."""
    parts = [view.source.utilities.take(view.rows) for view in views if view.source.utilities is not None]
    if not parts:
        return None
    if len(parts) < len(views):
        raise InvalidValue(
            "Only some of the databases have utilities.",
            parameter="databases",
            hint=t"Load all of them with {Keyword('utility')}, or none.",
        )
    total = sum(float(np.abs(part.values).sum(dtype=np.float64)) for part in parts)
    decimals = choose_decimals(max(part.required_decimals for part in parts), total)
    units = [part.with_decimals(decimals, partial(np.asarray, part.values, np.float64)).units for part in parts]
    return FixedPointArray(np.concatenate(units), decimals)


def _concatenate_basket_ids(views: Sequence[View]) -> EncodedColumn | None:
    """Return the id of each basket, or None if the views are tables or no basket has more than a position."""
    if not views[0].source.is_baskets or all(view.source.basket_ids is None for view in views):
        return None
    columns = [
        EncodedColumn.from_values(view.source_transactions)
        if view.source.basket_ids is None
        else view.source.basket_ids.take(view.source_transactions)
        for view in views
    ]
    return _concatenate_columns(TRANSACTION_COLUMN, columns).drop_unused_labels()


def _check_distinct_ids(source: Source, id_codes: Indices, offsets: I64, names: Sequence[Label]) -> None:
    """Raise InvalidValue if two transactions have equal `id_codes`. Those of view i start at `offsets[i]`."""
    is_repeated = np.bincount(id_codes) > 1
    if not is_repeated.any():
        return
    transactions = np.flatnonzero(id_codes == is_repeated.argmax())[:2]
    first_name, second_name = (names[index] for index in np.searchsorted(offsets, transactions, "right") - 1)
    raise InvalidValue(
        f"Databases {first_name!r} and {second_name!r} both have transaction "
        f"{source.get_transaction_ids(transactions)[0]!r}. In all, {is_repeated.sum():,} ids are repeated.",
        parameter="databases",
        hint=t"To keep such transactions apart, pass {Keyword('origin', 'source')}. To unite selections from one "
        t"database, write a | b.",
    )
