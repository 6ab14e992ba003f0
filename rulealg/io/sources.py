"""Build a `Source` from the table of a file, for each layout."""

from collections import Counter
from collections.abc import Callable
from itertools import chain

import numpy as np

from rulealg.arrays.ragged import compute_offsets, indices_to_mask
from rulealg.data.ingest.baskets import create_basket_source
from rulealg.data.ingest.list_columns import ListColumn, split_column
from rulealg.data.ingest.tables import create_table_source, describe_nested_column
from rulealg.data.labels import EncodedColumn
from rulealg.data.source import Source, as_column_names, create_unknown_column_error
from rulealg.data.utilities import convert_utilities, get_utility_columns
from rulealg.errors import InvalidValue, format_names
from rulealg.io.diagnostics import create_ambiguity
from rulealg.io.file_tables import FileTable, MatrixEntries
from rulealg.io.layouts.evidence import is_key_name
from rulealg.io.layouts.lists import has_list_text
from rulealg.io.layouts.matrices import get_matrix_id_name
from rulealg.io.names import NUMBER_OR_DATE, expand_ranges
from rulealg.io.options import ReadOptions, get_text_names, select_table_options
from rulealg.io.text import spellings
from rulealg.io.text.columns import Role
from rulealg.io.text.grid import NumberText
from rulealg.io.text.spellings import ALL_FLAGS, BLANK_FLAGS, TRUE_FLAGS
from rulealg.io.typed_tables import convert_to_text
from rulealg.messages import Keyword, Message


def build_table(table: FileTable, options: ReadOptions) -> Source:
    """Build a long table, a wide table, or a table whose item column holds lists."""
    names = table.validate_columns()
    keys = as_column_names(options.get("group_by"))
    text_names = get_text_names(options, names)
    for name in (*keys, *text_names):
        if name not in names:
            raise create_unknown_column_error(name, names)
    if options.get("layout") == "wide" and "items" not in options:
        options = {"item_sep": False, **options}
        table.parser.notes += map(describe_nested_column, table.list_names)
        names = [name for name in names if name not in table.list_names]
    items = expand_ranges(options["items"], names) if "items" in options else None
    roles = _assign_roles(names, keys, items, options)
    roles.update(dict.fromkeys(text_names, "text"))
    item_names = [name for name in names if roles[name] in ("id", "attribute")] if items is None else items
    list_names = item_names if len(item_names) == 1 and _holds_list_text(table, item_names, options) else []
    roles.update(dict.fromkeys(list_names, "lists"))
    columns = dict(table.encode_columns(roles))
    for name in list_names:
        columns[name] = _split_lists(table, columns[name], name, options)
    table_options = select_table_options(options)
    return create_table_source(columns, keys, items, tuple(table.parser.notes), table.describe_row, **table_options)


def _assign_roles(
    names: list[str], keys: tuple[str, ...], items: list[str] | None, options: ReadOptions
) -> dict[str, Role]:
    """Return the role of each column. Without `items`, all but the keys and amounts of a wide table hold items."""
    amount_names = {options.get("weights"), *get_utility_columns(options.get("utility"))}
    candidates = [name for name in names if name not in keys and name not in amount_names]
    if items is None:
        items = candidates if not keys or len(candidates) == 1 else []
    item_role: Role = "id" if keys else "attribute"
    if options.get("item_sep") and len(items) > 1:
        item_role = "text"
    roles: dict[str, Role] = dict.fromkeys(names, "value")
    roles.update(dict.fromkeys(items, item_role))
    roles.update(dict.fromkeys(keys, "key"))
    return roles


def _holds_list_text(table: FileTable, names: list[str], options: ReadOptions) -> bool:
    """Return whether the cells of the columns `names` are split: at `item_sep`, or as lists in brackets."""
    if "item_sep" in options or options.get("text") is True:
        return bool(options.get("item_sep"))
    text_names = table.nonempty_names.intersection(names).difference(table.list_names)
    return has_list_text(chain.from_iterable(table.sample_columns[name] for name in text_names))


def _split_lists(
    table: FileTable, column: EncodedColumn | ListColumn, name: str | None, options: ReadOptions
) -> ListColumn:
    """Split list text or joined text. The elements get the normalization of any label."""
    lists = split_column(column, name or "item", options.get("item_sep"))
    if isinstance(lists, EncodedColumn):  # the file as a whole has no lists after all
        sorted_column = EncodedColumn.from_codes(lists.labels.values, lists.codes)
        lists = ListColumn(sorted_column, sizes=np.ones(len(lists.codes), np.int64))
    elements = lists.elements
    if str(name) in get_text_names(options, [str(name)]):
        elements = convert_to_text(elements)
    elements = elements.replace_placeholders(table.parser.placeholders)
    return ListColumn(table.parser.normalize_labels(elements, name), lists.sizes)


def build_baskets(table: FileTable, options: ReadOptions) -> Source:
    """Build a basket from the item columns of each row."""
    names = expand_ranges(options["items"], table.names) if "items" in options else table.names
    ids = _encode_ids(table, table.names[0], options) if options.get("ids") and table.row_count else None
    _note_omitted_columns(table, names if ids is None else [*names, table.names[0]])
    if _holds_list_text(table, names, options):
        cells = table.stack_columns(names, "lists")
        lists = _split_lists(table, cells.elements, None, options)
        basket_offsets = compute_offsets(lists.sizes)[compute_offsets(cells.sizes)]  # a row's lists are concatenated
        baskets = ListColumn(lists.elements, np.diff(basket_offsets))
    else:
        baskets = table.stack_columns(names, "text" if options.get("text") else "basket")
    return create_basket_source(baskets.elements, baskets.sizes, ids=ids, notes=tuple(table.parser.notes))


def _encode_ids(table: FileTable, name: str, options: ReadOptions) -> EncodedColumn:
    """Encode column `name`. Raise `UnreadableFile` unless each row has a distinct id."""
    ids = table.encode_columns({name: "text" if options.get("text") else "basket"})[name]
    if not isinstance(ids, EncodedColumn):
        raise InvalidValue(f"Column {name!r} holds lists, not ids.")
    if len(ids.labels) < table.row_count:
        is_first = indices_to_mask(np.unique(ids.codes, return_index=True)[1], table.row_count) & (ids.codes >= 0)
        row = int(is_first.argmin())
        code = ids.codes[row]
        cause = f"The id {ids.labels.values[code]!r} occurs twice." if code >= 0 else "The id is missing."
        hint = t"For a row for each item, pass {Keyword('group_by')} instead of {Keyword('ids')}."
        raise table.create_error(row, cause, name, hint=hint)
    return ids


def _note_omitted_columns(table: FileTable, used_names: list[str]) -> None:
    """Add a note that lists the columns which have values but are not in `used_names`."""
    used = set(used_names)
    if omitted := [name for name in table.names if name not in used and name in table.nonempty_names]:
        note = t"Left out column {format_names(omitted, 5)}. To choose others, pass {Keyword('items')}."
        table.parser.notes.append(Message(note))


def build_matrix(table: FileTable, options: ReadOptions) -> Source:
    """Build baskets of the columns that are set or above 0 in each row. Quantities become utilities."""
    names = table.validate_columns()
    id_name = get_matrix_id_name(table, options)
    if "items" in options:
        selected = set(expand_ranges(options["items"], names))
    else:
        selected = {name for name in names if name != id_name and _may_hold_amounts(table.sample_columns[name])}
    item_names = [name for name in names if name in selected]
    if not item_names:
        raise InvalidValue(f"No column of {table.path} holds flags or numbers, so it is not a matrix.")
    ids = None
    if id_name and id_name not in selected and (options.get("ids") or table.has_unique_values(id_name)):
        ids = _encode_ids(table, id_name, options)
    _note_omitted_columns(table, item_names if ids is None else [*item_names, str(id_name)])

    entries = table.find_entries(item_names)
    amounts = np.array(_parse_amounts(table, entries, item_names), np.float64)
    is_set = (amounts > 0)[entries.codes]
    rows = entries.rows[is_set]
    labels = item_names if options.get("text") else spellings.parse_integers(item_names) or item_names
    items = EncodedColumn.from_codes(list(labels), entries.columns[is_set])
    items = items.replace_placeholders(table.parser.placeholders)
    items = table.parser.normalize_labels(items, None)
    utilities = None
    if not np.isin(amounts, (0, 1)).all():
        quantities = EncodedColumn.from_codes(np.maximum(amounts, 0).tolist(), entries.codes[is_set])
        utilities = convert_utilities(quantities, "a quantity", lambda index: table.describe_row(int(rows[index])))
    sizes = np.bincount(rows, minlength=table.row_count)
    return create_basket_source(items, sizes, ids=ids, utilities=utilities, notes=tuple(table.parser.notes))


def _may_hold_amounts(cells: list[str]) -> bool:
    """Return whether at least half of the filled cells are flags or numbers, and none is a date."""
    counts = {text: count for text, count in Counter(cells).items() if text.lower() not in BLANK_FLAGS}
    texts = [text for text in counts if text.lower() in ALL_FLAGS or NUMBER_OR_DATE.fullmatch(text)]
    amounts = [text for text in texts if not any(mark in text[1:] for mark in "/:-")]
    return 2 * sum(map(counts.__getitem__, amounts)) >= sum(counts.values())


def _parse_amounts(table: FileTable, entries: MatrixEntries, names: list[str]) -> list[float]:
    """Return the number that each of `entries.values` stands for: 1 or 0 for a flag."""
    missing_texts = set(map(str, table.parser.placeholders))
    amounts: dict[int, float] = {}
    unparsed_texts: dict[int, str] = {}
    for code, value in enumerate(entries.values):
        text = str(value)
        if text in missing_texts:
            amounts[code] = 0
        elif text.lower() in ALL_FLAGS:
            amounts[code] = int(text.lower() in TRUE_FLAGS)
        elif type(value) is NumberText or isinstance(value, int | float):
            amounts[code] = float(value)
        else:
            unparsed_texts[code] = text
    numbers = _parse_numbers(table, list(unparsed_texts.values()))
    if numbers is None:
        # If each text parses by itself, they differ in their decimal marks, and the first is reported.
        invalid_codes = (code for code, text in unparsed_texts.items() if _parse_numbers(table, [text]) is None)
        code = next(invalid_codes, min(unparsed_texts))
        entry = np.argmax(entries.codes == code)
        raise table.create_error(
            int(entries.rows[entry]),
            f"A cell of a matrix must be a flag or a number; got {unparsed_texts[code]!r:.80}.",
            names[entries.columns[entry]],
            hint=t"Name it in {Keyword('missing')}, choose other columns with {Keyword('items')}, "
            t"or pass {Keyword('layout', 'wide')}.",
        )
    amounts.update(zip(unparsed_texts, numbers))
    return [amounts[code] for code in range(len(amounts))]


def _parse_numbers(table: FileTable, texts: list[str]) -> list[float] | None:
    """Parse `texts` with the decimal mark of `table`, or return None. Raise `AmbiguousFile` if the mark is unclear."""
    try:
        return spellings.parse_numbers(texts, table.parser.decimal, table.parser.default_decimal)
    except spellings.AmbiguousText as ambiguity:
        question = f"{ambiguity.text!r} has more than one reading."
        raise create_ambiguity(table.path, question, ambiguity.readings) from None


def convert_to_baskets(source: Source, table: FileTable, options: ReadOptions) -> Source:
    """Return the baskets of a table's one item column. Its key, or a first column of ids, identifies them."""
    names = source.resolve_names(None)
    if len(names) != 1:
        message = t"Name the one column that holds the items with {Keyword('items')}: {format_names(names)}."
        raise InvalidValue(message, parameter="items")
    column = source.get_column(names[0])
    order = slice(None) if source.row_order is None else source.row_order
    ids = None
    first = table.names[0]
    if "group_by" in options:
        ids = EncodedColumn.from_values(source.get_transaction_ids(np.arange(source.transaction_count)))
    elif first != names[0] and (is_key_name(table, first) or table.header is None) and table.has_unique_values(first):
        ids = _encode_ids(table, first, options)
    return create_basket_source(
        EncodedColumn(column.labels, column.codes[order]),
        np.bincount(source.transaction_indices, minlength=source.transaction_count),
        ids=ids,
        weights=source.weights,
        utilities=source.utilities and source.utilities.take(order),
        notes=source.notes,
    )


BUILDERS: dict[str, Callable[[FileTable, ReadOptions], Source]] = {
    "baskets": build_baskets,
    "matrix": build_matrix,
    "long": build_table,
    "wide": build_table,
    "lists": build_table,
}
