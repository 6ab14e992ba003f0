"""Labels in a manifest.

None, text, booleans and the numbers that JSON holds exactly are written as they are. Any other label is written as
``{type_name: [parts]}``, where each part is itself a packed label.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import pairwise
from math import isfinite
from typing import Any
lazy from uuid import UUID
lazy from zoneinfo import ZoneInfo

import numpy as np

from rulealg.arrays.types import Array
from rulealg.data.labels import Labels, as_label_array
from rulealg.errors import InvalidType
from rulealg.io.saved.archive import check_integrity
from rulealg.model.items import (
    Concept,
    Interval,
    Item,
    Label,
    Missing,
    Not,
    Related,
    Term,
    as_label,
    get_label_sort_key,
    is_missing,
)
from rulealg.runtime.lazy import import_optional
from rulealg_kernels.arrays import I32

type PackedLabel = str | bool | int | float | dict[str, list[PackedLabel]] | None

_MAX_EXACT_JSON_INTEGER = 2**53


@dataclass(frozen=True)
class LabelCodec:
    """Converts the labels of one type to their parts and back.

    Attributes
    ----------
    get_parts : callable
        Returns the parts of a label, in the order of the format.
    build : callable
        Takes the parts as positional arguments, and returns the label.
    """

    get_parts: Callable[[Any], Iterable[Label]]
    build: Callable[..., Label]


def _get_time_parts(value: datetime | time) -> list[Label]:
    return [value.isoformat(), getattr(value.tzinfo, "key", None), value.fold]


def _build_time(time_type: type[datetime | time], iso_text: str, zone_name: str | None, fold: int) -> Label:
    value = time_type.fromisoformat(iso_text).replace(fold=fold)
    return value if zone_name is None else as_label(value.replace(tzinfo=ZoneInfo(zone_name)))


def _get_timestamp_parts(timestamp: datetime) -> list[Label]:
    zone_name = getattr(timestamp.tzinfo, "key", None) or getattr(timestamp.tzinfo, "zone", None)  # zoneinfo or pytz
    return [timestamp.isoformat(), zone_name]


def _build_timestamp(iso_text: str, zone_name: str | None) -> Label:
    timestamp = import_optional("pandas").Timestamp(iso_text)
    return timestamp if zone_name is None else as_label(timestamp.tz_convert(zone_name))


def _get_interval_parts(interval: Interval) -> list[Label]:
    parts: list[Label] = [interval.low, interval.high, interval.closed_low, interval.closed_high, interval.name]
    if interval.or_missing:  # optional, so that a release without it reads every other interval
        parts.append(interval.or_missing)
    return parts


def _build_interval(
    low: float, high: float, closed_low: bool, closed_high: bool, name: str | None, or_missing: bool = False
) -> Interval:
    check_integrity(isinstance(or_missing, bool), "an interval")
    return Interval(
        low=low, high=high, closed_low=closed_low, closed_high=closed_high, name=name, or_missing=or_missing
    )


def _get_term_parts(term: Term) -> list[Label]:
    return [term.name, term.members, term.level]


def _build_term(name: Label, members: frozenset[Label], level: str | None) -> Term:
    check_integrity(isinstance(members, frozenset), "the members of a term")
    return Term(name=name, members=members, level=level)


def _get_concept_parts(concept: Concept) -> list[Label]:
    return [*_get_term_parts(concept), concept.title]


def _build_concept(name: Label, members: frozenset[Label], level: str | None, title: str) -> Concept:
    check_integrity(isinstance(members, frozenset), "the members of a term")
    return Concept(name=name, members=members, level=level, title=title)


def _get_related_parts(related: Related) -> list[Label]:
    return [*_get_concept_parts(related), related.description]


def _build_related(
    name: Label, members: frozenset[Label], level: str | None, title: str, description: frozenset[Item]
) -> Related:
    check_integrity(isinstance(members, frozenset), "the members of a term")
    return Related(name=name, members=members, level=level, title=title, description=description)


def _get_item_parts(item: Item) -> list[Label]:
    return [item.column, item.value]


def _build_item(column: str | None, value: Label) -> Item:
    check_integrity(isinstance(column, str | None), "the column of an item")
    return Item(column=column, value=value)


def _get_negation_parts(negation: Not) -> list[Label]:
    return [negation.value]


_CODECS = {
    "builtins.int": LabelCodec(lambda number: [hex(number)], lambda hex_text: int(hex_text, 16)),
    "builtins.float": LabelCodec(lambda number: [repr(number)], float),
    "builtins.bytes": LabelCodec(lambda data: [data.hex()], bytes.fromhex),
    "builtins.tuple": LabelCodec(iter, lambda *elements: elements),
    "builtins.frozenset": LabelCodec(partial(sorted, key=get_label_sort_key), lambda *elements: frozenset(elements)),
    "decimal.Decimal": LabelCodec(lambda number: [str(number)], Decimal),
    "datetime.date": LabelCodec(lambda day: [day.isoformat()], date.fromisoformat),
    "datetime.datetime": LabelCodec(_get_time_parts, partial(_build_time, datetime)),
    "datetime.time": LabelCodec(_get_time_parts, partial(_build_time, time)),
    "datetime.timedelta": LabelCodec(lambda delta: [delta.days, delta.seconds, delta.microseconds], timedelta),
    "uuid.UUID": LabelCodec(lambda uuid: [str(uuid)], lambda text: UUID(text)),
    "pandas.Timestamp": LabelCodec(_get_timestamp_parts, _build_timestamp),
    "pandas.Timedelta": LabelCodec(
        lambda delta: [delta.value], lambda nanoseconds: import_optional("pandas").Timedelta(nanoseconds)
    ),
    "pandas.Period": LabelCodec(
        lambda period: [period.ordinal, period.freqstr],
        lambda ordinal, frequency: import_optional("pandas").Period(ordinal=ordinal, freq=frequency),
    ),
    "pandas.Interval": LabelCodec(
        lambda interval: [interval.left, interval.right, interval.closed],
        lambda left, right, closed: import_optional("pandas").Interval(left, right, closed),
    ),
    "rulealg.Concept": LabelCodec(_get_concept_parts, _build_concept),
    "rulealg.Interval": LabelCodec(_get_interval_parts, _build_interval),
    "rulealg.Item": LabelCodec(_get_item_parts, _build_item),
    "rulealg.Missing": LabelCodec(lambda _: [], Missing),
    "rulealg.Not": LabelCodec(_get_negation_parts, Not),
    "rulealg.Related": LabelCodec(_get_related_parts, _build_related),
    "rulealg.Term": LabelCodec(_get_term_parts, _build_term),
}

# Another library's type is looked up by its package and class name instead, which needs no import of that library.
_TYPE_NAMES: dict[type, str] = {
    Concept: "rulealg.Concept",
    Interval: "rulealg.Interval",
    Item: "rulealg.Item",
    Missing: "rulealg.Missing",
    Not: "rulealg.Not",
    Related: "rulealg.Related",
    Term: "rulealg.Term",
}


def pack_label(label: Label) -> PackedLabel:
    """Return a label as a JSON value. A NumPy scalar is converted to the Python type.

    Raises
    ------
    InvalidType
        If the format has no codec for the exact type of the label, or of one of its parts.
    """
    if isinstance(label, np.number | np.bool_ | np.character):
        label = label.item()
    if label is None or type(label) is str or type(label) is bool:
        return label
    if type(label) is int and abs(label) <= _MAX_EXACT_JSON_INTEGER:
        return label
    if type(label) is float and isfinite(label):
        return label
    label_type = type(label)
    type_name = _TYPE_NAMES.get(label_type) or f"{label_type.__module__.partition('.')[0]}.{label_type.__name__}"
    if type_name not in _CODECS:
        raise InvalidType(
            f"The label {label!r:.80} cannot be saved: its type is {type_name}.", hint="Convert it, for example to str."
        )
    return {type_name: list(map(pack_label, _CODECS[type_name].get_parts(label)))}


def unpack_label(packed: object) -> Label:
    """Return the label that `pack_label` wrote. A hashable value is already a label, and is returned unchanged."""
    if not isinstance(packed, dict):
        check_integrity(isinstance(packed, Hashable), "a label")
        return packed
    ((type_name, parts),) = packed.items()
    return _CODECS[type_name].build(*map(unpack_label, parts))


def pack_labels(labels: Labels) -> Array | list[PackedLabel]:
    """Return the labels of a column as an array if they are numbers, and otherwise as a list."""
    if labels.array.dtype != object:
        return labels.array
    values: list[Label] = labels.array.tolist()
    return values if _is_all_text(values) else list(map(pack_label, values))


def unpack_labels(packed: Array | list[Label], *, merge_equal: bool = True) -> tuple[Labels, I32]:
    """Return the labels that `pack_labels` wrote, in their sorted order.

    A file may order zoned times by their text, and may hold several tuples that differ only in the identity of a NaN.

    Parameters
    ----------
    packed : ndarray or list
        The value in the manifest.
    merge_equal : bool
        Whether such tuples become one label. Patterns that were counted separately must stay separate.

    Returns
    -------
    labels : Labels
        The sorted labels.
    codes : ndarray of int32
        For each label in the file, its code in `labels`.
    """
    unchanged_codes = np.arange(len(packed), dtype=np.int32)
    if isinstance(packed, np.ndarray):
        check_integrity(np.all(packed[1:] > packed[:-1]) and not np.isnan(packed).any(), "the order of the labels")
        return Labels(packed.astype(packed.dtype.newbyteorder("="))), unchanged_codes
    check_integrity(isinstance(packed, list), "the labels")
    if _is_all_text(packed):
        check_integrity(all(first < second for first, second in pairwise(packed)), "the order of the labels")
        return Labels(as_label_array(packed)), unchanged_codes
    values = list(map(unpack_label, packed))
    check_integrity(not any(map(is_missing, values)), "the labels")
    normalized_values = list(map(as_label, values))
    if merge_equal or len(set(normalized_values)) == len(values):
        values = normalized_values
    labels = Labels.from_values(values)
    check_integrity(merge_equal or len(labels) == len(values), "the labels")
    return labels, labels.find_codes(values)


def _is_all_text(values: list[Label]) -> bool:
    return set(map(type, values)) <= {str}
