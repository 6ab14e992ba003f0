"""Recognize a basket on each row, and choose the columns that hold its items and its id."""

from itertools import takewhile

from rulealg.io.diagnostics import Reading, create_ambiguity
from rulealg.io.file_tables import FileTable
from rulealg.io.layouts.evidence import (
    BASKETS,
    DIGIT,
    MIN_ROWS,
    WIDE,
    are_codes,
    are_packed,
    encode_texts,
    get_distinct_texts,
    get_rows,
    have_repeated_labels,
    have_shared_labels,
    have_varied_lengths,
    is_key_name,
    is_ragged,
)
from rulealg.io.names import (
    ITEM_NAME,
    METADATA_NAME,
    NUMBER_OR_DATE,
    expand_ranges,
    find_numbered_names,
    fold_name,
    is_common_name,
    is_counter,
)
from rulealg.io.options import ReadOptions
from rulealg.io.text.spellings import MISSING_MARKERS


def recognize_baskets(table: FileTable, names: list[str], options: ReadOptions) -> list[Reading]:
    """Recognize rows of interchangeable cells below a header: numbered item columns, or rows of many lengths."""
    if table.header is None or table.list_names:
        return []
    stem, numbered_names = _find_numbered_columns(table)
    if "items" not in options:
        names = numbered_names or table.names[_count_metadata_columns(table) :]
    rows = get_rows(table, names)
    if len(names) < 2:
        return []
    is_numbered = set(names) <= set(numbered_names)
    is_named = is_numbered and bool(ITEM_NAME.fullmatch(stem))
    has_varied_lengths = have_varied_lengths(rows)
    if has_varied_lengths and (is_named or (is_numbered and not stem)):
        return [BASKETS]
    if have_repeated_labels(rows):
        return [BASKETS, WIDE] if is_named else []
    named_count = max(index + 1 for index, name in enumerate(table.header) if name)
    overlong_count = sum(any(row[named_count:]) for row in table.sample)  # rows with values beyond the header
    if has_varied_lengths and 3 * overlong_count >= len(rows) > 2:
        return [BASKETS]
    are_numbers = all(NUMBER_OR_DATE.fullmatch(cell) for row in rows for cell in row if cell)
    if not is_named:  # the cells themselves must look interchangeable
        is_numeric_table = are_numbers and not has_varied_lengths
        if is_numeric_table or not (have_shared_labels(rows) and are_packed(rows)):
            return []
    if has_varied_lengths:
        is_evident = is_numbered or is_ragged(table)
    else:  # the columns that baskets leave out may be attributes
        omitted_names = set(table.names[1:]).difference(names)
        is_evident = is_numbered and ("items" in options or all(map(is_common_name, omitted_names)))
    return [BASKETS] if is_evident else [BASKETS, WIDE]


def _find_numbered_columns(table: FileTable) -> tuple[str, list[str]]:
    """Return the stem and the columns of a series such as `Item 1, Item 2`, with any unnamed columns after it."""
    header = table.header or []
    stem, indices = find_numbered_names(header)
    if indices and not any(header[indices[-1] + 1 :]):
        indices += range(indices[-1] + 1, len(table.names))
    return stem, [table.names[index] for index in indices]


def _count_metadata_columns(table: FileTable) -> int:
    """Count the leading columns whose names say that they hold no items, such as `id` and `date`."""

    def is_metadata(name: str) -> bool:
        return is_key_name(table, name) or bool(METADATA_NAME.fullmatch(fold_name(name)))

    return len(list(takewhile(is_metadata, table.names[:-1])))


def choose_basket_columns(table: FileTable, options: ReadOptions) -> Reading:
    """Return the reading of a basket file that says which columns hold the items, and whether the first holds ids."""
    if not table.row_count:
        return BASKETS
    first = table.names[0]
    if "items" in options:
        names = expand_ranges(options["items"], table.names)
    elif table.header is not None:
        _, numbered_names = _find_numbered_columns(table)
        names = numbered_names or table.names[_count_metadata_columns(table) :]
        names = [first, *names] if options.get("ids") is False else names
    else:
        names = table.names
    _check_padding(table, names, options)
    has_ids = options.get("ids")
    if has_ids is None and first not in names:
        has_ids = (is_key_name(table, first) or table.header is None) and table.has_unique_values(first)
    elif has_ids is None:
        has_ids = "items" not in options and _starts_with_row_numbers(table)
    names = [name for name in names if not (has_ids and name == first)]
    return Reading(BASKETS.description, {"layout": "baskets", "items": names, "ids": has_ids})


def _check_padding(table: FileTable, names: list[str], options: ReadOptions) -> None:
    """Raise `AmbiguousFile` if a basket ends with a marker such as `NaN` twice, and `missing` is absent."""
    if "missing" in options or options.get("header") is False:
        return
    if len(names) < 2 or len(table.names) < 3 or table.list_names:
        return
    last = encode_texts(table, names[-1])
    for code, text in enumerate(last.labels.values):
        if str(text).lower() in MISSING_MARKERS:
            previous = encode_texts(table, names[-2])
            codes = previous.codes[(last.codes == code) & (previous.codes >= 0)]
            if text in previous.labels.array[codes]:
                readings = [Reading("padding", {"missing": [text]}), Reading("an item", {"missing": [""]})]
                raise create_ambiguity(table.path, f"Baskets end with repeats of {text!r}.", readings)


def _starts_with_row_numbers(table: FileTable) -> bool:
    """Return whether the first field counts the rows. Raise `AmbiguousFile` if it holds other ids, or dates."""
    first_cells = table.sample_columns[table.names[0]]
    other_labels = {cell for row in table.sample for cell in row[1:] if cell}
    multi_field_count = sum(any(row[1:]) for row in table.sample)
    if len(first_cells) < 2 or 2 * multi_field_count <= len(first_cells):
        return False
    is_unique = len(set(first_cells)) == len(first_cells) and table.has_unique_values(table.names[0])
    are_words = 2 * sum(not DIGIT.search(cell) for cell in other_labels) > len(other_labels)
    counts_rows = (
        is_unique and is_counter(first_cells) and len(first_cells) > 2 and not all(map(str.isdigit, other_labels))
    )
    if counts_rows and all(map(str.isdigit, get_distinct_texts(table, table.names[0]))):
        table.parser.notes.append("Took the first field of each row for its id, since it counts the rows.")
        return True
    is_disjoint = other_labels.isdisjoint(first_cells)
    has_many_rows = len(first_cells) >= MIN_ROWS
    look_like_ids = is_counter(first_cells) or (is_disjoint and are_codes(first_cells))
    others_repeat = 2 * len(other_labels) <= sum(len(row) - 1 for row in table.sample)
    look_like_names = is_disjoint and has_many_rows and others_repeat
    if is_unique and (look_like_names or (look_like_ids and (has_many_rows or are_words))):
        as_metadata = Reading("an id", {"ids": True})
    elif is_disjoint and are_words and has_many_rows and are_codes(first_cells):
        as_metadata = Reading("a column to leave out", {"items": f"{table.names[1]}:"})
    else:
        return False
    question = f"The first field, here {first_cells[0]!r:.80}, is unlike the others."
    readings = [as_metadata, Reading("an item", {"ids": False})]
    raise create_ambiguity(table.path, question, readings, table.get_first_line())
