"""Parse the distinct texts of a column as numbers, dates, times or booleans. Each parser takes all texts or none."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Literal

from rulealg.io.diagnostics import Reading
from rulealg.model.items import Label

type DateOrder = Literal["day", "month", "year"]  # the field that comes first

MISSING_MARKERS = frozenset(
    ["na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "--", ".", "#div/0!", "#value!", "#ref!", "#num!", "#name?"]
)
CURRENCY = "[$€£¥₹]"

# The spellings of set and unset cells in a matrix, in lower case.
_BINARY_TRUE = frozenset(["1", "1.0", "1,0", "1.00", "1,00", "true"])
_BINARY_FALSE = frozenset(["0", "0.0", "0,0", "0.00", "0,00", "false"])

BINARY_FLAGS = _BINARY_TRUE | _BINARY_FALSE
TRUE_FLAGS = _BINARY_TRUE | {"t", "x", "y", "yes", "✓", "✔"}
FALSE_FLAGS = _BINARY_FALSE | {"f", "n", "no"}
BLANK_FLAGS = frozenset(["", "?", "-", "na", "n/a", "nan", "null"])
ALL_FLAGS = TRUE_FLAGS | FALSE_FLAGS | BLANK_FLAGS

# In their usual cases, to filter cells without converting each.
UNSET_TEXTS = frozenset(case(text) for text in FALSE_FLAGS | BLANK_FLAGS for case in (str, str.upper, str.title))

_INTEGER = r"[-+]?(?:0|[1-9][0-9]{0,17})"  # a leading zero or more digits make an id
_MINUS = "\u2212"  # the typographic one
_CLOCK = r"[0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,6})?)?"
_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_ISO_PARSERS: dict[str, Callable[[str], Label]] = {
    _DAY: date.fromisoformat,
    rf"{_DAY}(?:[T ]{_CLOCK})?": datetime.fromisoformat,
    rf"{_DAY}[T ]{_CLOCK}(?:Z|[-+][0-9:]{{2,5}})": datetime.fromisoformat,
    _CLOCK: time.fromisoformat,
}
_UNAMBIGUOUS_FORMATS = (
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y",
)  # fmt: skip
_FORMATS_BY_ORDER: dict[DateOrder, tuple[str, ...]] = {
    "day": ("%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y", "%d/%m/%y"),
    "month": ("%m/%d/%Y", "%m-%d-%Y", "%m.%d.%Y", "%m/%d/%y"),
    "year": ("%y/%m/%d",),
}
_OPTIONS_BY_ORDER = {"day": {"dayfirst": True}, "month": {"dayfirst": False}, "year": {"yearfirst": True}}
_LIKE_AN_AMOUNT = rf"[-(]?{CURRENCY}? ?[-(]?[0-9][0-9.,' ]*\)? ?{CURRENCY}?[-)]?"
_LIKE_A_DATE = r"(?:\d{1,4}[-/. ]\w{1,9}[-/. ]|[A-Za-z]{3,9} \d\d?, )\d{1,4}(?: [\d:]+(?: [AaPp][Mm])?)?"
_MAX_SPAN_RATIO = 10  # a year-first reading whose dates span this many times longer is implausible


class AmbiguousText(Exception):
    """A text that has more than one value."""

    def __init__(self, text: str, readings: list[Reading]) -> None:
        super().__init__(text, readings)
        self.text = text
        self.readings = readings


def matches_all(pattern: str, texts: list[str]) -> bool:
    """Return whether `pattern` matches the whole of each text."""
    return all(map(re.compile(pattern).fullmatch, texts))


def parse_integers(texts: list[str]) -> list[int] | None:
    """Parse integers that have no leading zero and no digit grouping."""
    return list(map(int, texts)) if matches_all(_INTEGER, texts) else None


def get_number_pattern(decimal: str) -> str:
    """Return the regular expression of a number. An exponent needs a sign or a decimal mark: 12E3 may be a code."""
    point = re.escape(decimal)
    group = "[,' \xa0\u202f]" if decimal == "." else "[.' \xa0\u202f]"
    integer = rf"(?:{_INTEGER}|[-+]?[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}}){{1,5}})"
    number = rf"(?:{integer}|[-+]?){point}[0-9]+(?:[eE][-+]?[0-9]+)?|{integer}(?:[eE][-+][0-9]+)?|-?[Ii]nf"
    return f"(?:{_MINUS}(?=[0-9]))?(?:{number})"


def parse_numbers(texts: list[str], decimal: str | None, default_decimal: str | None) -> list[float] | None:
    """Parse numbers. `decimal` is the user's mark, and `default_decimal` the one to assume for 1.234, if any."""
    if (integers := parse_integers(texts)) is not None:
        return list(integers)
    values_by_mark = {}
    for mark in decimal or ".,":
        if matches_all(get_number_pattern(mark), texts):
            translation = str.maketrans(dict.fromkeys(".,' \xa0\u202f") | {mark: ".", _MINUS: "-"})
            values_by_mark[mark] = [parse_plain_number(text.translate(translation)) for text in texts]
    if len(values_by_mark) == 2:
        for text, by_point, by_comma in zip(texts, *values_by_mark.values()):
            if by_point != by_comma and (default_decimal is None or default_decimal not in text):
                readings = [Reading(str(by_point), {"decimal": "."}), Reading(str(by_comma), {"decimal": ","})]
                raise AmbiguousText(text, readings)
    return next(iter(values_by_mark.values()), None)


def parse_amounts(texts: list[str], decimal: str | None, default_decimal: str | None) -> list[float] | None:
    """Parse numbers in accounting notation: one currency sign throughout, and a negative as (3) or 3-."""
    if not matches_all(_LIKE_AN_AMOUNT, texts) or len(set(re.findall(CURRENCY, "".join(texts)))) > 1:
        return None
    unsigned = [re.sub(rf" ?{CURRENCY} ?", "", text) for text in texts]
    signed = [re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", text) for text in unsigned]
    return parse_numbers(signed, decimal, default_decimal)


def parse_plain_number(text: str) -> float:
    """Parse a number in Python's syntax, as an integer if it is one."""
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def parse_booleans(texts: list[str]) -> list[bool] | None:
    """Parse true and false, in any case."""
    return [text.lower() == "true" for text in texts] if matches_all("(?i)true|false", texts) else None


def parse_datetimes(texts: list[str], order: DateOrder | None) -> list[Label] | None:
    """Parse dates, datetimes or times. Texts of one shape must share a format."""
    values = _parse_uniform_datetimes(texts, order)
    if values is not None or not matches_all(_LIKE_A_DATE, texts):
        return values
    texts_by_shape = defaultdict(list)
    for text in texts:
        punctuation = re.sub(r" [0-9]+:.*|\b(?:[0-9]{1,2}|[A-Za-z]{3})\b", "", text)
        texts_by_shape[re.sub(r"[0-9]{4}|[A-Za-z]{4,}", "*", punctuation)].append(text)
    values_by_text: dict[str, Label] = {}
    for group in texts_by_shape.values():
        if len(texts_by_shape) == 1 or (values := _parse_uniform_datetimes(group, order)) is None:
            return None
        values_by_text.update(zip(group, values))
    values = [values_by_text[text] for text in texts]
    has_time = any(isinstance(value, datetime) for value in values)
    return [datetime.fromisoformat(value.isoformat()) for value in values] if has_time else values


def _parse_uniform_datetimes(texts: list[str], order: DateOrder | None) -> list[Label] | None:
    """Parse texts that all have one format."""
    for pattern, parse in _ISO_PARSERS.items():
        if matches_all(pattern, texts):
            with suppress(ValueError):
                return list(map(parse, texts))
    if not matches_all(_LIKE_A_DATE, texts):
        return None
    values = _parse_dates(texts, _UNAMBIGUOUS_FORMATS)
    if values is not None:
        return values
    return _parse_dates(texts, _FORMATS_BY_ORDER[order]) if order else _parse_dates_in_any_order(texts)


def _parse_dates_in_any_order(texts: list[str]) -> list[Label] | None:
    """Parse dates in the only plausible field order, or raise `AmbiguousText`."""
    parsed = {order: dates for order, formats in _FORMATS_BY_ORDER.items() if (dates := _parse_dates(texts, formats))}
    if "day" in parsed and "." in texts[0]:  # locales that write dots put the day first
        return parsed["day"]
    if "year" in parsed and len(parsed) > 1:
        shortest_span = max(min(max(dates) - min(dates) for dates in parsed.values()), timedelta(days=1))
        is_padded = matches_all(r"\d\d/\d\d/\d\d.*", texts)
        if not is_padded or max(parsed["year"]) - min(parsed["year"]) > _MAX_SPAN_RATIO * shortest_span:
            del parsed["year"]
    for text, *dates in zip(texts, *parsed.values()):
        if len(set(dates)) > 1:
            readings = [Reading(str(value), _OPTIONS_BY_ORDER[order]) for order, value in zip(parsed, dates)]
            raise AmbiguousText(text, readings)
    return next(iter(parsed.values()), None)


def _parse_dates(texts: list[str], date_formats: tuple[str, ...]) -> list[Label] | None:
    """Parse with the first format that fits all texts. The time is optional, since Excel omits midnight."""
    for date_format in date_formats:
        with suppress(ValueError):
            values = [datetime.strptime(text, date_format + _get_time_format(text)) for text in texts]
            return values if any(":" in text for text in texts) else [value.date() for value in values]
    return None


def _get_time_format(text: str) -> str:
    """Return the `strptime` format of the time that follows the date in `text`. It is empty if there is none."""
    colon_count = text.count(":")
    if text[-1] in "Mm":
        return " %I:%M:%S %p" if colon_count > 1 else " %I:%M %p"
    return " %H:%M:%S" if colon_count > 1 else " %H:%M" if colon_count else ""
