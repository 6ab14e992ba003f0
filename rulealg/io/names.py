"""What column names and cell texts suggest, and how requested names match those of a file."""

import re
from collections.abc import Collection, Sequence
from unicodedata import normalize

from rulealg.data.source import ColumnNames, as_column_names, create_unknown_column_error

# The first four patterns match the result of `fold_name`.
_ID_SUFFIX = r"(?:id|no|nr|num|number|key|code|#)"
TRANSACTION_NAME = re.compile(
    rf"(?:id|no)?(?:order|invoice|transaction|trans|txn?|basket|cart|ticket|receipt|bill|session|visit|purchase)"
    rf"{_ID_SUFFIX}?|tid"
)
KEY_NAME = re.compile(
    rf"{TRANSACTION_NAME.pattern}|(?:customer|cust|client|member|user|person|patient){_ID_SUFFIX}?"
    r"|id|index|row|no|#|unnamed:0"
)
ITEM_NAME = re.compile(
    r"(?:(?:item|product|prod|article|sku|stock|good|movie|book)(?:s|\(s\))?)"
    r"(?:id|ids|no|code|name|names|description|list|purchased|bought)?|description|itemset|basket|transactions?"
)
METADATA_NAME = re.compile(r".*(?:date|time|timestamp)|count|size|quantity|qty|(?:unit)?price|amount|store|item\(s\)")

NUMBER_OR_DATE = re.compile(r"[-+(\u2212$€£¥₹ ]{0,3}[.,]?\d[\d.,:/' T\xa0\u202f-]*(?:[eE][-+]\d+| ?[$€£¥₹%)]| [AP]M)?")
TOTAL_LABEL = re.compile(r"(?i)(?:.* )?(?:(?:sub-?)?tota(?:ls?|le|al)|sum|summe|gesamt)\b.*")
REMARK = re.compile(
    r"(?i)(?:(?:exported|generated|created|printed|prepared|downloaded|made) (?:by|on|at|from|for|with)\b"
    r"|(?:source|notes?|report|totals?)\s*:|end of (?:report|file|data)).*|.*:"
)

_NUMBERED_NAME = re.compile(r"(\D*?)[ _.#-]*([0-9]{1,6})")


def fold_name(name: str) -> str:
    """Return `name` without case, spaces, underscores, dots and hyphens."""
    return re.sub(r"[\s_.-]", "", normalize("NFC", name)).casefold()


def is_common_name(name: str) -> bool:
    """Return whether `name` is a common name for a column of keys, items or metadata."""
    return any(pattern.fullmatch(fold_name(name)) for pattern in (KEY_NAME, ITEM_NAME, METADATA_NAME))


def find_numbered_names(names: Sequence[str]) -> tuple[str, list[int]]:
    """Return the stem and the indices of the longest series such as `Item 1, Item 2` or `0, 1, 2`."""
    numbers_by_stem: dict[str, dict[int, int]] = {}
    for index, name in enumerate(names):
        if match := _NUMBERED_NAME.fullmatch(name):
            numbers_by_stem.setdefault(fold_name(match[1]), {})[index] = int(match[2])
    series = [
        (stem, list(numbers))  # the keys of `numbers` are the column indices
        for stem, numbers in numbers_by_stem.items()
        if len(numbers) > 1 and is_counter(list(map(str, numbers.values())))
    ]
    return max(series, key=lambda entry: len(entry[1]), default=("", []))


def is_counter(texts: list[str]) -> bool:
    """Return whether `texts` are the consecutive integers from 0 or from 1."""
    return any(texts == list(map(str, range(start, start + len(texts)))) for start in (0, 1))


def apply_requested_spelling(names: list[str], requested: Collection[str]) -> list[str]:
    """Rename each column that `requested` names in another case or spacing, unless two would get one name."""
    present = set(names)
    spellings = {fold_name(name): name for name in requested if name not in present}
    renamed = [spellings.get(fold_name(name), name) for name in names] if spellings else names
    return renamed if len(set(renamed)) == len(present) else names


def expand_ranges(requested: ColumnNames, names: list[str]) -> list[str]:
    """Return the columns in `requested`, where `"first:last"` and `"first:"` stand for ranges of `names`."""
    indices = {name: index for index, name in enumerate(names)}
    selected: list[str] = []
    for name in as_column_names(requested):
        first, colon, last = name.partition(":")
        if name in indices:
            selected.append(name)
        elif colon and first in indices and indices.get(last or names[-1], -1) >= indices[first]:
            selected += names[indices[first] : indices[last or names[-1]] + 1]
        else:
            raise create_unknown_column_error(name, names)
    return list(dict.fromkeys(selected))


def compress_ranges(selected: Collection[str], names: list[str]) -> str | list[str]:
    """Return a short value of `items` for which `expand_ranges` gives `selected`."""
    selection = set(selected)
    runs: list[list[str]] = [[]]
    for name in names:
        if name in selection:
            runs[-1].append(name)
        else:
            runs.append([])
    compressed: list[str] = []
    for run in runs:
        if len(run) > 2 and ":" not in run[0]:
            compressed.append(f"{run[0]}:{run[-1]}")
        else:
            compressed += run
    return compressed[0] if len(compressed) == 1 else compressed
