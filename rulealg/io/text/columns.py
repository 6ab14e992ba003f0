"""Infer the type of a column of text cells, and encode it as labels."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from typing import Literal
from unicodedata import normalize

import numpy as np

from rulealg.arrays.ragged import indices_to_mask
from rulealg.arrays.types import Indices
from rulealg.data.labels import EncodedColumn, Labels
from rulealg.data.source import as_placeholders
from rulealg.errors import InvalidValue, format_names
from rulealg.io.diagnostics import warn_about_data
from rulealg.io.options import ReadOptions
from rulealg.io.text import spellings
from rulealg.io.text.grid import NumberText, Texts
from rulealg.messages import Keyword, Message, Parameter
from rulealg.model.items import Label

# How a column is used, which decides how far its spellings may be interpreted:
#   text       as written
#   lists      texts that are about to be split: as written, and not even sorted
#   basket     the items or ids of baskets: integers, or as written
#   id         the item column of a long table: dates, or numbers if no two spellings merge
#   key        like id, but as written if it has fractions, since 1.10 is not 1.1
#   attribute  an item column of a wide table: any type, unless the spellings look like codes
#   value      any other column: any type
type Role = Literal["text", "lists", "basket", "id", "key", "attribute", "value"]

_FULLWIDTH_DIGITS = {ord(character) + 0xFEE0: character for character in "+,-./0123456789"}
_NUMBER_DECORATION = re.compile(rf"{spellings.CURRENCY}|[,' \xa0\u202f](?=[0-9]{{3}})|[.,]0+$| ")


@dataclass
class ColumnParser:
    """Infers the types of the columns of one file, encodes them, and collects notes on what it decided.

    Attributes
    ----------
    placeholders : collection of labels
        The labels that stand for a missing value.
    merge_case : bool
        Whether labels that differ only by case merge.
    decimal : {".", ","}, optional
        The decimal mark that the user gave.
    date_order : {"day", "month", "year"}, optional
        The field of a date that the user said comes first.
    default_decimal : str or None
        The decimal mark to assume for a text such as 1.234. If None, that text is ambiguous.
    notes : list of str
        The notes for `describe`, in order.
    """

    placeholders: Collection[Label] = ()
    merge_case: bool = False
    decimal: str | None = None
    date_order: spellings.DateOrder | None = None
    default_decimal: str | None = "."
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            message = t'{Parameter("decimal")} must be "." or ","; got {self.decimal!r}.'
            raise InvalidValue(message, parameter="decimal")

    @classmethod
    def from_options(cls, options: ReadOptions) -> ColumnParser:
        """Create the parser for the keyword arguments of a reader."""
        date_order: spellings.DateOrder | None = None
        if options.get("yearfirst"):
            date_order = "year"
        elif "dayfirst" in options:
            date_order = "day" if options["dayfirst"] else "month"
        placeholders = as_placeholders(options.get("missing"))
        return cls(placeholders, options.get("merge_case", False), options.get("decimal"), date_order)

    def encode_cells(self, texts: Texts, cells: Indices, name: str | None, role: Role) -> EncodedColumn:
        """Encode `texts[cells]`, the cells of column `name`. May raise `AmbiguousText`."""
        cells = cells.astype(np.intp)  # otherwise each indexing below would convert them
        if len(texts) > 16 * len(cells):  # nearly all texts belong to other columns
            column_text_codes, cells = np.unique(cells, return_inverse=True)
            texts = texts[column_text_codes]
        used_codes = np.flatnonzero(indices_to_mask(cells, len(texts)))
        missing_texts = {"", *map(str, self.placeholders)}
        is_missing = np.fromiter(map(missing_texts.__contains__, texts[used_codes]), np.bool_, len(used_codes))
        used_codes = used_codes[~is_missing]
        label_codes = np.full(len(texts), -1, np.int32)
        if role == "lists":
            label_codes[used_codes] = np.arange(len(used_codes))
            return EncodedColumn(Labels(texts[used_codes]), label_codes.take(cells))
        distinct = self._encode_distinct_texts(texts[used_codes].tolist(), str(name), role)
        label_codes[used_codes] = distinct.codes
        column = EncodedColumn(distinct.labels, label_codes.take(cells)).replace_placeholders(self.placeholders)
        return self.normalize_labels(column, name)

    def _encode_distinct_texts(self, texts: list[str], name: str, role: Role) -> EncodedColumn:
        """Return a column with the value of each of `texts`."""
        values: list[Label]
        if role == "text" or not texts:
            values = list(map(str, texts))
        else:
            values = self._parse_texts(texts, name, role) or [text.replace("\xa0", " ") for text in texts]
        if set(map(type, values)) in ({int}, {float}):
            return EncodedColumn.from_values(np.array(values))
        return EncodedColumn.from_codes(values, np.arange(len(values)))

    def _parse_texts(self, texts: list[str], name: str, role: Role) -> list[Label] | None:
        """Return the value of each text, or None if the column stays as written."""
        allows_any_type = role in ("attribute", "value")
        if allows_any_type and not all(map(str.isascii, texts)):
            texts = [text if text.isascii() else text.translate(_FULLWIDTH_DIGITS) for text in texts]
        values: list[Label] | None = spellings.parse_integers(texts)
        if values is None and role != "basket":
            values = spellings.parse_datetimes(texts, self.date_order) or self._parse_numbers(texts, role)
        if values is None and allows_any_type:
            values = spellings.parse_booleans(texts) or self._parse_numbers_with_missing(texts, name, role)
        if values is None or isinstance(values[0], date | bool):
            return values
        if self.decimal and allows_any_type:  # the user has said that these are numbers
            return values
        return values if self._accept_numbers(texts, values, name, role) else None

    def _accept_numbers(self, texts: list[str], numbers: list[Label], name: str, role: Role) -> bool:
        """Return whether a column in `role` may hold the `numbers` that its `texts` parse as."""
        if role == "key" and float in set(map(type, numbers)) and any(number % 1 for number in numbers):
            return False
        if role in ("basket", "id", "key"):
            return len(set(numbers)) == len(texts) and not self._are_codes(texts)
        if role == "attribute" and self._are_codes(texts):
            return False
        return self._accept_merged_spellings(texts, numbers, name, role)

    def _parse_numbers(self, texts: list[str], role: Role) -> list[Label] | None:
        """Parse numbers. A cell that a workbook stores as a number keeps its value, whatever the decimal mark."""
        untyped = [text for text in texts if type(text) is not NumberText]
        values = spellings.parse_numbers(untyped, self.decimal, self.default_decimal)
        if values is None and role in ("attribute", "value"):
            values = spellings.parse_amounts(untyped, self.decimal, self.default_decimal)
        if values is None or len(untyped) == len(texts):
            return values
        parsed = iter(values)
        return [float(text) if type(text) is NumberText else next(parsed) for text in texts]

    def _are_codes(self, texts: list[str]) -> bool:
        """Return whether texts that parse as numbers are more likely codes: +44, 2-, (1), 100.200.300."""
        joined = "\n".join(texts)
        if "+" in joined and any(text[0] == "+" for text in texts) and not re.search(r"[-.,]", joined):
            return True
        if self.decimal is None and self.default_decimal and re.search(r"\.[0-9]{3}\.", joined) and "," not in joined:
            return True
        if self.decimal is None and len(set(map(len, texts))) == 1 and re.match(r"[0-9]+([. ][0-9]{3}){2,}$", texts[0]):
            return True
        has_accounting_sign = "(" in joined or "-\n" in joined or joined.endswith("-")
        return has_accounting_sign and not re.search(rf"[.,]|{spellings.CURRENCY}", joined)

    def _accept_merged_spellings(self, texts: list[str], values: list[Label], name: str, role: Role) -> bool:
        """Warn if different texts have one value, and return whether the column may still be numeric.

        An item column may not, if they differ by more than digit grouping, a currency sign or a zero fraction.
        """
        if len(set(values)) == len(texts):
            return True
        texts_by_value = defaultdict(set)
        for text, value in zip(texts, values):
            texts_by_value[value].add(text)
        merged = [sorted(group) for value, group in texts_by_value.items() if len(group) > 1 and value is not None]
        conflicts = [group for group in merged if len({_NUMBER_DECORATION.sub("", text) for text in group}) > 1]
        if conflicts and role == "attribute":
            mark = "," if "," in conflicts[0][0] else "."
            cause = f"Column {name!r} is text, because {format_names(conflicts[0])} would be one number."
            warn_about_data(self.notes, t"{cause} To read it as numbers, pass {Keyword('decimal', mark)}.")
            return False
        if merged:
            cause = f"Read {format_names(merged[0])} as one number in column {name!r}."
            warn_about_data(self.notes, t"{cause} To keep them apart, pass {Keyword('text', name)}.")
        return True

    def _parse_numbers_with_missing(self, texts: list[str], name: str, role: Role) -> list[Label] | None:
        """Parse fractions among which markers such as NA are missing values, or else note why the column is text.

        Among integers such a marker may be a code, so the result is then None.
        """
        is_number = re.compile("|".join(map(spellings.get_number_pattern, ".,"))).fullmatch
        if not any(map(is_number, texts[:20])):
            return None
        numeric = list(filter(is_number, texts))
        others = [text for text in texts if not is_number(text)]
        are_missing = spellings.MISSING_MARKERS.issuperset(map(str.lower, others))
        values = self._parse_numbers(numeric, role) if are_missing else None
        if values and any(value % 1 for value in values):
            self.notes.append(f"Read {format_names(others)} as missing among the numbers of column {name!r}.")
            parsed = iter(values)
            return [next(parsed) if is_number(text) else None for text in texts]
        if not others:
            self.notes.append(f"Column {name!r} is text, because its numbers mix decimal points and commas.")
        elif are_missing or len(others) <= min(3, len(numeric) // 2):
            cause = f"Column {name!r} is text, because it holds {format_names(others)} among numbers."
            self.notes.append(Message(t"{cause} If that is a missing value, name it in {Keyword('missing')}."))
        return None

    def normalize_labels(self, column: EncodedColumn, name: str | None) -> EncodedColumn:
        """Normalize text labels to NFC. Warn about those that differ only by case, or merge them if `merge_case`."""
        if column.labels.kinds != {"text"}:
            return column
        labels = column.labels.values
        comparison_keys = labels
        if not all(map(str.isascii, labels)):
            composed_labels = list(map(partial(normalize, "NFC"), labels))
            if composed_labels != labels:
                column = _relabel_column(column, composed_labels)
                labels = column.labels.values
            comparison_keys = list(map(partial(normalize, "NFKC"), labels))
        groups = _group_equal_keys(list(map(str.casefold, comparison_keys)))
        if not groups:
            return column
        location = "" if name is None else f" in column {name!r}"
        finding = (
            f"{sum(len(codes) - 1 for codes in groups):,} of the labels{location} differ from another only by case "
            f"or character width, such as {format_names(labels[code] for code in groups[0])}"
        )
        if not self.merge_case:
            warn_about_data(self.notes, t"{finding}. To merge them, pass {Keyword('merge_case', True)}.")
            return column
        self.notes.append(f"{finding}. Merged each into its most frequent spelling.")
        return _merge_labels(column, groups)


def _group_equal_keys(keys: list[str]) -> list[list[int]]:
    """Return the indices of each key that occurs more than once."""
    if len(set(keys)) == len(keys):
        return []
    indices_by_key = defaultdict(list)
    for index, key in enumerate(keys):
        indices_by_key[key].append(index)
    return [indices for indices in indices_by_key.values() if len(indices) > 1]


def _merge_labels(column: EncodedColumn, groups: list[list[int]]) -> EncodedColumn:
    """Replace the labels of each group of codes by the most frequent of them."""
    counts = np.bincount(column.codes + 1, minlength=len(column.labels) + 1)[1:]
    merged_codes = np.arange(len(column.labels))
    for codes in groups:
        merged_codes[codes] = codes[counts[codes].argmax()]
    return _relabel_column(column, column.labels.array[merged_codes].tolist())


def _relabel_column(column: EncodedColumn, labels: list[str]) -> EncodedColumn:
    """Return `column` with a new label for each code. Equal labels merge, and a category order follows them."""
    replacements = dict(zip(column.labels.values, labels))
    order = column.order and tuple(dict.fromkeys(replacements.get(label, label) for label in column.order))
    return replace(EncodedColumn.from_codes(labels, column.codes), order=order, is_category=column.is_category)
