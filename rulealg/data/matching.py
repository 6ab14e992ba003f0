"""Resolve the items that a user names, or that patterns from other data contain, to the columns of a view.

A *bare* item has no column, as in `has("milk")`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal

from rulealg.data.source import BASKET_COLUMN
from rulealg.data.view import BaseView
from rulealg.data.vocabulary import ColumnName, Vocabulary
from rulealg.errors import InvalidType, InvalidValue, UnknownLabel, format_names, suggest_names
from rulealg.messages import Call, Keyword, MessageLike
from rulealg.model.items import (
    Interval,
    Item,
    ItemKind,
    Label,
    Missing,
    Not,
    Term,
    get_label_type,
    parse_printed_item,
    strip_negation,
)


def resolve_item(item: Item, view: BaseView) -> Item:
    """Return the item of `view` that the user means by `item`.

    An interval, a term or `Missing()` need not be among the view's items, provided that its column is clear.

    Raises
    ------
    UnknownLabel
        If no row of the source has the label.
    """
    existing_item = _find_item(item, view)
    if existing_item is not None:
        return existing_item
    printed_test = _parse_test(item, float)
    if printed_test is not None and printed_test.column in view.source.columns:
        item = printed_test
    elif (column := _find_printed_column(item, view)) is not None:
        item = Item(column, item.value.removeprefix(f"{column}="))  # to suggest labels of that column
    names = view.source.label_columns if item.column is None else [view.source.resolve_name(item.column)]
    value = strip_negation(item.value)
    if isinstance(value, ItemKind) and len(names) == 1:
        check_kinds(names[0], [value], view)
        return Item(names[0], item.value)
    raise _create_unknown_label_error(item, view.source.candidate_columns if item.column is None else names, view)


def _create_unknown_label_error(
    item: Item, names: Sequence[ColumnName], view: BaseView, advice: str = ""
) -> UnknownLabel:
    """Return the error for a label that no row has. Its hint suggests labels of the columns `names`, then `advice`."""
    label = strip_negation(item.value)
    values = [value for name in names for value in view.get_item_values(name).values]
    for name, display_names in view.attributes.display_names.items():
        if name in names:
            values += display_names.values.labels.values
    suggestions = suggest_names(label, (repr(value) if isinstance(value, ItemKind) else value for value in values))
    location = "" if item.column is None else f" in column {item.column!r}"
    hint = f"{suggestions} {advice}" if advice else suggestions
    return UnknownLabel(f"The data has no label {label!r}{location}.", hint=hint)


def resolve_code(item: Item, vocabulary: Vocabulary, view: BaseView | None) -> int:
    """Return the code of an item that a user names, or -1 if `vocabulary` lacks it.

    Raises
    ------
    UnknownLabel
        If there is a `view`, and the label is in none of its source's rows or is in a column that was not mined.
    """
    code = vocabulary.find_code(item)
    if code >= 0:
        return code
    for parse_number in (float, Decimal):  # Decimal("1.10") does not equal the float 1.1
        printed_test = _parse_test(item, parse_number)
        code = -1 if printed_test is None else vocabulary.find_code(printed_test)
        if code >= 0:
            return code
    if view is None:
        is_basket_item = item.column == BASKET_COLUMN and [name for name, _ in vocabulary.columns] == [None]
        return vocabulary.find_code(Item(None, item.value)) if is_basket_item else -1

    item = resolve_item(item, view)
    is_unused_item_column = not vocabulary.is_mined and item.column in view.source.candidate_columns
    if not vocabulary.has_column(item.column) and not is_unused_item_column:
        raise UnknownLabel(
            f"{item.value!r} is a label of column {item.column!r}, which was not mined, so no pattern can have it.",
            hint=t"Add the column to {Keyword('items')}, or select data with db.where(has({item.value!r})).",
        )
    return vocabulary.find_code(item)


def _find_item(item: Item, view: BaseView) -> Item | None:
    """Return the view's item for `item` or the negation of one, or None.

    A bare label is looked up in the item columns, then in the others, and last in the keys, whose ids may equal labels.
    """
    column_groups = (
        view.source.columns_by_relevance if item.column is None else [(view.source.resolve_name(item.column),)]
    )
    for names in column_groups:
        for vocabulary in view.get_lookup_vocabularies(names):
            code = vocabulary.find_code(Item(None, item.value))
            if code >= 0:
                return vocabulary[code]
    if isinstance(item.value, Not):
        positive_item = _find_item(~item, view)
    elif _is_bare_text(item) and item.value.startswith("not "):
        positive_item = _find_item(Item(None, item.value.removeprefix("not ")), view)
    else:
        return None
    return None if positive_item is None else ~positive_item


def _is_bare_text(item: Item) -> bool:
    return item.column is None and isinstance(item.value, str)


def _parse_test(item: Item, parse_number: Callable[[str], Label]) -> Item | None:
    """Return the test that a bare text spells, such as "age >= 20", or None."""
    return parse_printed_item(item.value, parse_number) if _is_bare_text(item) else None


def _find_printed_column(item: Item, view: BaseView) -> ColumnName:
    """Return the column that a bare label such as "plan=basic" starts with, or None."""
    if not _is_bare_text(item):
        return None
    return next((name for name in view.source.label_columns if name and item.value.startswith(f"{name}=")), None)


def validate_labels(items: Iterable[Item], view: BaseView) -> None:
    """Raise UnknownLabel if one of the resolved `items` has a label that no row of the source has."""
    for item in items:
        label = strip_negation(item.value)
        column = view.source.get_column(item.column)
        if isinstance(label, ItemKind) or label in column.labels.codes or label in (column.order or ()):
            continue
        advice = "To let such a label cover nothing, make a collection with .of(patterns, db, strict=False)."
        raise _create_unknown_label_error(item, [item.column], view, advice)


def resolve_pattern_items(items: list[Item], view: BaseView, *, is_user_written: bool = False) -> list[Item]:
    """Return the `items` of patterns with the view's column names. A value that the view lacks is kept.

    Parameters
    ----------
    items : list of Item
        The items.
    view : BaseView
        The data on which the patterns will be counted.
    is_user_written : bool, default False
        Whether a user wrote the items, so that bare labels may belong to different columns. Otherwise bare labels were
        mined from baskets, and all belong to one column.

    Raises
    ------
    InvalidValue
        If the column of a bare label is ambiguous.
    InvalidType
        If the values of a column cannot match its labels.
    """
    if view.source.is_baskets:
        if len({item.column for item in items} - {None}) == 1:
            items = [Item(None, item.value) for item in items]
    elif not is_user_written:
        items = _assign_basket_column(items, view)
    resolved_items = [_resolve_pattern_item(item, view) for item in items]
    values_by_column: dict[ColumnName, list[Label]] = defaultdict(list)
    for item in resolved_items:
        values_by_column[item.column].append(item.value)
    for name, values in values_by_column.items():
        check_kinds(name, values, view)
    return resolved_items


def _assign_basket_column(items: list[Item], view: BaseView) -> list[Item]:
    """Return `items` with each bare one in the single column of a table that corresponds to baskets."""
    bare_items = [item for item in items if item.column is None]
    if not bare_items:
        return items
    names: Sequence[ColumnName] = view.source.candidate_columns
    if len(names) != 1:
        matches = (_find_item(item, view) for item in bare_items)
        names = list({match.column for match in matches if match is not None}) or names
    name = _get_only_column(names, "These items are from baskets")
    return [Item(item.column or name, item.value) for item in items]


def _resolve_pattern_item(item: Item, view: BaseView) -> Item:
    """Return `item` with its column, and with the view's test in place of a label that is the name of one."""
    source = view.source
    if item.column is not None or source.is_baskets:
        name = source.resolve_name(item.column)
    else:
        existing_item = _find_item(item, view)
        if existing_item is not None and existing_item.column not in source.keys:
            return existing_item
        printed_test = _parse_test(item, float)
        if printed_test is not None and printed_test.column in source.columns:
            return printed_test
        name = _get_only_column(source.candidate_columns, f"No column has the label {item.value!r}")
    if name in view.attributes.display_names and (named_item := _find_item(Item(name, item.value), view)):
        return named_item
    values = view.get_item_values(name)
    has_tests = values.plain_count < len(values)
    codes = values.find_by_name(item.value) if has_tests else []
    return Item(name, values.values[codes[0]] if len(codes) == 1 else item.value)


def _get_only_column(names: Sequence[ColumnName], cause: str) -> ColumnName:
    """Return the only element of `names`, or raise InvalidValue with a message that starts with `cause`."""
    if len(names) != 1:
        raise InvalidValue(
            f"{cause}, and any of {format_names(names)} could be meant.",
            hint=t"Load the table with {Keyword('items')} set to one column, or name the column with "
            t"{Call('ra.item', 'column, label')}.",
        )
    return names[0]


def check_kinds(name: ColumnName, values: Iterable[Label], view: BaseView) -> None:
    """Raise InvalidType if `values` can never match the labels of column `name`, as integer ids cannot match text."""
    labels = view.source.get_column(name).labels
    value_kinds: set[str] = set()
    for value in map(strip_negation, values):
        if isinstance(value, Interval):
            if labels.kinds - {"number"}:
                raise InvalidType(
                    f"The interval {value} tests numbers, but column {name!r} holds {_format_kinds(labels.kinds)}."
                )
        elif isinstance(value, Term):
            value_kinds.update(map(get_label_type, value.members))
        elif not isinstance(value, Missing):
            value_kinds.add(get_label_type(value))
    if value_kinds and labels.kinds and not value_kinds & labels.kinds:
        location = "the baskets" if name is None else f"column {name!r}"
        hint: MessageLike = "Convert one side."
        if value_kinds == {"text"} and labels.kinds == {"number"}:
            hint = t"Convert one side, or read the file with {Keyword('text', True)}."
        raise InvalidType(
            f"The labels differ in type: {_format_kinds(value_kinds)} in the query, but {_format_kinds(labels.kinds)} "
            f"in {location}, such as {labels.values[0]!r}.",
            hint=hint,
        )


def _format_kinds(kinds: Iterable[str]) -> str:
    return " and ".join(sorted("numbers" if kind == "number" else kind for kind in kinds))
