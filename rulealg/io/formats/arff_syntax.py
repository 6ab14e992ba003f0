"""The tokens of ARFF, and the attributes that its header declares."""

import re
import string
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path

from rulealg.errors import suggest_names
from rulealg.model.items import Label
from rulealg.runtime.files import create_file_error

# As in Weka, tokens are separated by commas and by the characters up to U+0020, but not by other Unicode spaces.
# A comment matches as an empty token. A quote that is not closed is a token by itself.
TOKEN = re.compile(r"""%.*|([^\0- ,{}%'"][^\0- ,{}%]*|'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|[{}'"\n])""")
ISO_DATE_PATTERN = "yyyy-MM-dd"
ISO_DATETIME_PATTERN = "yyyy-MM-dd'T'HH:mm:ss"

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_PLAIN_TOKEN = re.compile(r"[\w.+-]+")
_CONTROL_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_ESCAPE_TABLE = str.maketrans({"\\": r"\\", "'": r"\'", "\n": r"\n", "\r": r"\r", "\t": r"\t", "\0": r"\000"})
_NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity|nan)", re.IGNORECASE)
_JAVA_DATE_TOKEN = re.compile(r"'[^']*'|([A-Za-z])\1*|.")  # quoted text, a run of one letter, or another character
_TIME_DIRECTIVES = frozenset(["%H", "%I", "%M", "%S", "%z"])
_MAX_INTEGER_CHARACTERS = 299  # a longer integer may exceed the range of a float
_DIRECTIVES_BY_JAVA_FIELD = {
    "yyyy": "%Y", "yy": "%y", "y": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d",
    "DDD": "%j", "D": "%j", "EEEE": "%A", "EEE": "%a", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "a": "%p",
    "mm": "%M", "m": "%M", "ss": "%S", "s": "%S", "SSS": "%f", "Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z",
}  # fmt: skip


@dataclass(frozen=True)
class ArffAttribute:
    """A column that the header declares.

    Attributes
    ----------
    name : str
        The column's name.
    parse : callable
        Converts an unquoted token to a label. Raises `ValueError` with the cause.
    default : label
        The value that a sparse row has if it omits the attribute.
    """

    name: str
    parse: Callable[[str], Label]
    default: Label


def unquote_token(token: str) -> str:
    """Return the text of `token`, without the spaces around it unless it is nothing but non-ASCII spaces."""
    text = token
    if token[0] in "'\"":
        if len(token) == 1:
            raise ValueError("A quote opens and does not close on its line.")
        text = _ESCAPE.sub(_decode_escape, token[1:-1]) if "\\" in token else token[1:-1]
    return text.strip() or text.strip(string.whitespace)


def _decode_escape(escape: re.Match[str]) -> str:
    """Return the character of a backslash escape: a letter, `u` and four hexadecimal digits, or three octal digits."""
    code = escape[1]
    if len(code) == 1:
        return _CONTROL_CHARACTERS.get(code, code)
    return chr(int(code[1:], 16) if code[0] == "u" else int(code, 8))


def quote_token(text: str) -> str:
    """Return `text` as one token, in quotes if it needs them."""
    return text if _PLAIN_TOKEN.fullmatch(text) else f"'{text.translate(_ESCAPE_TABLE)}'"


def parse_number(text: str) -> float:
    """Return the integer or float that `text` spells, or raise `ValueError`."""
    if not _NUMBER.fullmatch(text):
        raise ValueError(f"Expected a number, but found {text!r:.80}.")
    is_integer = text.lstrip("+-").isdigit() and len(text) <= _MAX_INTEGER_CHARACTERS
    return int(text) if is_integer else float(text)


def read_header(path: Path, text: str) -> tuple[list[ArffAttribute], int]:
    """Return the attributes of the ARFF file `text`, and the index in `text` at which its data starts."""
    attributes: dict[str, ArffAttribute] = {}
    tokens: list[str] = []
    for line_number, line in enumerate(re.finditer(".*\n", text), 1):
        tokens += filter(None, TOKEN.findall(line[0][:-1]))
        if not tokens:
            continue
        keyword = tokens[0].lower()
        if keyword == "@attribute" and "{" in tokens and "}" not in tokens:
            continue  # the list of nominal values continues on the next line
        if keyword == "@data" and attributes and len(tokens) == 1:
            return list(attributes.values()), line.end()
        if keyword == "@attribute":
            try:
                attribute = _parse_attribute(tokens[1:])
            except ValueError as error:
                raise create_file_error(path, str(error), line_number) from None
            if attribute.name in attributes:
                raise create_file_error(path, f"The attribute {attribute.name!r} is declared twice.", line_number)
            attributes[attribute.name] = attribute
        elif keyword != "@relation":
            expected = "@attribute, or @data on a line of its own" if attributes else "@relation or @attribute"
            raise create_file_error(path, f"Expected {expected}, but found {line[0].strip()!r:.80}.", line_number)
        tokens = []
    raise create_file_error(
        path, f"The values of {tokens[1]} have no closing brace." if tokens else "There is no @data line."
    )


def _parse_attribute(tokens: list[str]) -> ArffAttribute:
    """Parse the tokens that follow `@attribute`. Raise `ValueError` if they are invalid."""
    if len(tokens) < 2:
        raise ValueError("Expected a name and a type after @attribute.")
    name = unquote_token(tokens[0])
    match _drop_attribute_weight([tokens[1].lower(), *tokens[2:]]):
        case ["numeric" | "real" | "integer", *limits] if not limits or limits[0][0] in "[(":
            return ArffAttribute(name, parse_number, default=0)
        case ["string"]:
            return ArffAttribute(name, str, default=None)
        case ["{", *values, "}"] if "{" not in values and "}" not in values:
            labels = list(map(unquote_token, values))
            return ArffAttribute(
                name, partial(_validate_nominal, frozenset(labels)), default=labels[0] if labels else None
            )
        case ["date"]:
            return _create_date_attribute(name, ISO_DATETIME_PATTERN)
        case ["date", pattern]:
            return _create_date_attribute(name, unquote_token(pattern))
        case ["relational"]:
            raise ValueError(f"The attribute {name!r} is relational, a table in each row, which is not supported.")
    type_text = " ".join(tokens[1:])
    raise ValueError(
        f"Expected numeric, string, date or {{values}} as the type of {name!r}, but found {type_text!r:.80}. "
        "Quote a name that contains spaces."
    )


def _drop_attribute_weight(type_tokens: list[str]) -> list[str]:
    """Return an attribute's type without a trailing `{0.5}`, a weight that Weka's association miners ignore too."""
    match type_tokens:
        case [*unweighted, "{", weight, "}"] if unweighted and _NUMBER.fullmatch(weight):
            return unweighted
    return type_tokens


def _validate_nominal(declared_labels: frozenset[str], text: str) -> str:
    if text not in declared_labels:
        raise ValueError(f"The value {text!r:.80} is not declared. {suggest_names(text, sorted(declared_labels))}")
    return text


def _create_date_attribute(name: str, pattern: str) -> ArffAttribute:
    """Return an attribute of dates or datetimes. `pattern` has the syntax of Java's SimpleDateFormat."""
    strptime_format, directives = _translate_date_pattern(pattern)
    has_time = not _TIME_DIRECTIVES.isdisjoint(directives)

    def parse_date(text: str) -> date:
        try:
            timestamp = _parse_datetime(text, strptime_format, directives)
        except ValueError:
            raise ValueError(f"Expected a date like {pattern}, but found {text!r:.80}.") from None
        return timestamp if has_time else timestamp.date()

    epoch = datetime(1970, 1, 1, tzinfo=UTC if "%z" in directives else None)
    return ArffAttribute(name, parse_date, default=epoch if has_time else epoch.date())


def _translate_date_pattern(pattern: str) -> tuple[str, set[str]]:
    """Return the `strptime` format for a SimpleDateFormat pattern, and the directives in it, such as `%Y`."""
    strptime_format = ""
    directives: set[str] = set()
    for match in _JAVA_DATE_TOKEN.finditer(pattern):
        if not match[1]:
            literal = match[0].strip("'") or "'"
            strptime_format += literal.replace("%", "%%")
            continue
        directive = _DIRECTIVES_BY_JAVA_FIELD.get(match[0])
        if directive is None or directive in directives:
            fields = " ".join(_DIRECTIVES_BY_JAVA_FIELD)
            raise ValueError(f"The date format {pattern!r} may contain these fields, once each: {fields}.")
        directives.add(directive)
        strptime_format += directive
    return strptime_format, directives


def _parse_datetime(text: str, strptime_format: str, directives: set[str]) -> datetime:
    """Parse `text`, and complete its year as Java's SimpleDateFormat does."""
    if "%Y" in directives:
        return datetime.strptime(text, strptime_format)
    if "%y" not in directives:
        return datetime.strptime(f"{text}|1970", f"{strptime_format}|%Y")
    try:
        timestamp = datetime.strptime(text, strptime_format)
    except ValueError:
        return datetime.strptime(text, strptime_format.replace("%y", "%Y"))  # a year of four digits is literal
    # A year of two digits lies in the century that starts 80 years before today.
    today = date.today()
    first_year = today.year - 80
    year = first_year + (timestamp.year - first_year) % 100
    if (year, timestamp.month, timestamp.day) <= (first_year, today.month, today.day):
        year += 100
    return timestamp.replace(year=year)
