"""Recognize a column that holds a list of items in each row."""

from collections import Counter
from collections.abc import Iterable

from rulealg.data.ingest.list_text import is_list_text
from rulealg.io.diagnostics import Reading, create_ambiguity
from rulealg.io.file_tables import FileTable
from rulealg.io.layouts.evidence import WIDE, are_codes, get_candidate_names, get_distinct_texts, select_matching
from rulealg.io.names import ITEM_NAME, NUMBER_OR_DATE, expand_ranges, fold_name
from rulealg.io.options import ReadOptions, get_text_names
from rulealg.io.text.delimited import SEPARATORS

_MAX_OTHER_COLUMNS = 2  # beside a column of lists that holds the items, whatever its name
_MAX_SAMPLE_TEXTS = 2_000
_CLOSING_BRACKETS = frozenset("]})")


def recognize_lists(table: FileTable, names: list[str], options: ReadOptions) -> list[Reading]:
    """Recognize a column of real lists, of lists in brackets, or of items joined by a separator."""
    if options.get("item_sep") is False or (options.get("text") is True and "item_sep" not in options):
        return []
    separators = _find_list_columns(table, names, options)
    other_names = [name for name in names if name not in separators]
    are_others_ids = all(are_codes(table.sample_columns[name]) for name in other_names)
    if table.header is None and (len(separators) > 1 or not are_others_ids):
        return []
    if "items" in options and len(names) > 1:
        return []
    named = select_matching(ITEM_NAME, separators)
    readings = [create_list_reading(name, separators[name]) for name in named or separators]
    is_evident = bool(named) or len(other_names) <= _MAX_OTHER_COLUMNS
    if options.get("layout") == "table" and (len(readings) > 1 or not is_evident):
        return []
    if " " in separators.values() or (readings and not is_evident):
        readings.append(WIDE)
    return readings


def _find_list_columns(table: FileTable, names: list[str], options: ReadOptions) -> dict[str, str | None]:
    """Map each of `names` that holds lists to the separator of its items, or to None if it needs none."""
    separators: dict[str, str | None] = {}
    for name in names:
        cells = table.sample_columns[name]
        if name in table.list_names or has_list_text(cells):
            separators[name] = None
        elif sep := options.get("item_sep"):
            if len(names) == 1 or any(sep in cell for cell in cells):
                separators[name] = sep
        elif options.get("layout") != "table" and (sep := _find_item_separator(table, name, options)):
            separators[name] = sep
    return separators


def has_list_text(cells: Iterable[str]) -> bool:
    """Return whether `cells` are lists in brackets."""
    texts = set(cells) - {""}
    return not _CLOSING_BRACKETS.isdisjoint(text[-1] for text in texts) and is_list_text(sorted(texts))


def create_list_reading(name: str, item_sep: str | None) -> Reading:
    """Return the reading in which column `name` holds lists, joined by `item_sep` if that is not None."""
    separator_option = {"item_sep": item_sep} if item_sep else {}
    return Reading(f"a list of items in column {name!r}", {"layout": "lists", "items": name, **separator_option})


def _find_item_separator(table: FileTable, name: str, options: ReadOptions) -> str | None:
    """Return the character that joins the items in column `name`, if it holds joined items.

    Parts of a label, as in `Rome, Italy`, keep their position. Items of a list occur at several positions, or alone.
    """
    cells = list(filter(None, table.sample_columns[name]))
    is_named = bool(ITEM_NAME.fullmatch(fold_name(name)))
    is_only_field = len(table.names) == 1 and "sep" not in options
    may_be_sorted = (is_named or is_only_field or "items" in options) and "group_by" not in options
    if may_be_sorted and table.row_count > len(table.sample) and set(SEPARATORS).isdisjoint("".join(cells)):
        texts = get_distinct_texts(table, name)  # a file that is sorted by size starts with single items
        cells = texts[:: len(texts) // _MAX_SAMPLE_TEXTS + 1]
    all_text = "".join(cells)
    is_plural = is_named and fold_name(name).endswith(("s", "list"))
    for sep in SEPARATORS + " " if is_plural else SEPARATORS:
        joined_cells = [cell for cell in cells if sep in cell] if sep in all_text else []
        if not joined_cells or 3 * len(joined_cells) < len(cells):
            continue
        if not is_plural and all(map(NUMBER_OR_DATE.fullmatch, joined_cells)):  # such as 1,5
            continue
        is_expected = sep != " " and (is_plural or is_only_field)
        if is_expected or _have_movable_parts(cells, sep):
            return sep
    return None


def _have_movable_parts(cells: list[str], sep: str) -> bool:
    """Return whether a third of the parts of `cells` occur in several positions: first, last, inner or alone."""
    part_lists = [list(map(str.strip, cell.split(sep))) for cell in set(cells)]
    positions = {
        (part, index == 0, index == len(parts) - 1) for parts in part_lists for index, part in enumerate(parts)
    }
    position_counts = Counter(part for part, _, _ in positions)
    is_movable = [position_counts[part] > 1 for parts in part_lists for part in parts]
    return 3 * sum(is_movable) >= len(is_movable)


def check_items_are_not_joined(table: FileTable, options: ReadOptions) -> None:
    """Raise `AmbiguousFile` if the one item column of a table looks like joined items, and `item_sep` is absent."""
    if "item_sep" in options or not ("items" in options or "group_by" in options):
        return
    keys = expand_ranges(options.get("group_by"), table.names)
    names = [name for name in get_candidate_names(table, options) if name not in keys]
    if len(names) != 1 or names[0] in get_text_names(options, names) or has_list_text(table.sample_columns[names[0]]):
        return
    sep = _find_item_separator(table, names[0], options)
    if sep not in (None, " "):
        example = next(text for text in get_distinct_texts(table, names[0]) if str(sep) in text)
        readings = [Reading("several items", {"item_sep": sep}), Reading("one label", {"item_sep": False})]
        raise create_ambiguity(table.path, f"Is {example!r:.80} a list of items?", readings, column=names[0])
