"""Items and their values. An item is a test on a transaction: a column with a plain label or with an `ItemKind`."""

import re
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta, timezone
from decimal import Decimal
from math import inf
from numbers import Real
from typing import Any

import numpy as np

from rulealg.errors import InvalidType, InvalidValue

type Label = Any  # any hashable value of the user's data, or an ItemKind
type SortKey = tuple[object, ...]

# The first element of a sort key, which orders values of different types.
_NUMBER_RANK = 0
_TEXT_RANK = 1
_TUPLE_RANK = 2
_OTHER_LABEL_RANK = 3
_INTERVAL_RANK = 4
_TERM_RANK = 5
_MISSING_RANK = 6
_NEGATION_RANK = 7

_MAX_EXACT_FLOAT_INTEGER = 2**53
_NUMBER_PATTERN = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_PRINTED_INTERVAL_PATTERN = re.compile(
    rf"(?:({_NUMBER_PATTERN}) (<=?) )?(.+) ([<>]=?) ({_NUMBER_PATTERN})( or missing)?"
)


class ItemKind:
    """The base class of item values that test a label in another way than by equality.

    A new kind is a frozen dataclass that implements `matches`, `sort_key` and `__repr__`, and `format` if it does not
    print as `column=value`. `Labels.find_matching_codes` is the vectorized form of `matches`.
    """

    __slots__ = ()

    def matches(self, label: Label) -> bool:
        """Return whether a row with `label` passes this test.

        Parameters
        ----------
        label : object
            A plain label, or None for a missing value.

        Returns
        -------
        bool
            True if the row passes.
        """
        raise NotImplementedError

    def sort_key(self) -> SortKey:
        """Return the key that orders this value among the values of a column.

        Returns
        -------
        tuple
            A key that sorts after the key of every plain label.
        """
        raise NotImplementedError

    def format(self, column: str) -> str:
        """Format the item that has this value in `column`.

        Parameters
        ----------
        column : str
            The name of the column.

        Returns
        -------
        str
            Text such as "20 <= age < 30" or "age is missing".
        """
        return f"{column}={self}"


@dataclass(frozen=True, slots=True, repr=False)
class Interval(ItemKind):
    """An item value that matches the numbers between two bounds.

    Parameters
    ----------
    low : float, default -inf
        The lower bound.
    high : float, default inf
        The upper bound.
    closed_low : bool, default True
        Whether `low` is included. An infinite bound always is.
    closed_high : bool, default False
        Whether `high` is included. An infinite bound always is.
    name : str, optional
        The text to print in place of the bounds. Comparisons ignore it.
    or_missing : bool, default False
        Whether a missing value matches too.

    Raises
    ------
    InvalidValue
        If `low` is greater than `high`.

    Examples
    --------
    >>> ra.item("age", ra.Interval(20, 30))
    20 <= age < 30
    >>> ra.Interval(20, 30).matches(30)
    False
    """

    low: float = field(default=-inf, doc="The lower bound.")
    high: float = field(default=inf, doc="The upper bound.")
    closed_low: bool = field(default=True, doc="Whether the lower bound is included.")
    closed_high: bool = field(default=False, doc="Whether the upper bound is included.")
    name: str | None = field(default=None, compare=False, doc="The text to print in place of the bounds, or None.")
    or_missing: bool = field(default=False, doc="Whether a missing value matches too.")

    def __post_init__(self) -> None:
        if not self.low <= self.high:
            raise InvalidValue(f"An interval's low must be <= its high; got low={self.low} and high={self.high}.")
        object.__setattr__(self, "closed_low", self.closed_low or self.low == -inf)
        object.__setattr__(self, "closed_high", self.closed_high or self.high == inf)

    def matches(self, label: Label) -> bool:
        """Return whether `label` is a number between the bounds, or is missing and `or_missing` is set.

        Parameters
        ----------
        label : object
            A plain label, or None for a missing value.

        Returns
        -------
        bool
            True if a row with `label` passes.
        """
        if label is None:
            return self.or_missing
        if get_label_type(label) != "number":
            return False
        low = _convert_bound(self.low, label)
        high = _convert_bound(self.high, label)
        is_above_low = low <= label if self.closed_low else low < label
        is_below_high = label <= high if self.closed_high else label < high
        return bool(is_above_low and is_below_high)

    def sort_key(self) -> SortKey:
        """Return a key that orders intervals by their lower and then their upper bound.

        Returns
        -------
        tuple
            A key that sorts after the key of every plain label.
        """
        return _INTERVAL_RANK, self.low, not self.closed_low, self.high, self.closed_high, self.or_missing

    def format(self, column: str) -> str:
        """Format the item as inequalities, such as "20 <= age < 30", or with its name if it has one.

        Parameters
        ----------
        column : str
            The name of the column.

        Returns
        -------
        str
            The printed form of the item.
        """
        if self.name is not None:
            return f"{column}={self.name}"
        low = as_label(self.low)
        high = as_label(self.high)
        high_operator = "<=" if self.closed_high else "<"
        if high == inf:
            text = f"{column} {'>=' if self.closed_low else '>'} {low}"
        elif low == -inf:
            text = f"{column} {high_operator} {high}"
        else:
            text = f"{low} {'<=' if self.closed_low else '<'} {column} {high_operator} {high}"
        return f"{text} or missing" if self.or_missing else text

    def __repr__(self) -> str:
        if self.name is not None:
            return self.name
        opening = "[" if self.closed_low and self.low > -inf else "("
        closing = "]" if self.closed_high and self.high < inf else ")"
        text = f"{opening}{as_label(self.low)}, {as_label(self.high)}{closing}"
        return f"{text} or missing" if self.or_missing else text


def _convert_bound(bound: float, label: Label) -> Label:
    """Return a float `bound` as the decimal that it prints as if `label` is a decimal, so that 0.1 equals 0.1."""
    return Decimal(str(bound)) if isinstance(label, Decimal) and isinstance(bound, float) else bound


@dataclass(frozen=True, slots=True, repr=False)
class Term(ItemKind):
    """An item value that matches any member of a group in a taxonomy.

    Parameters
    ----------
    name : object
        The label of the group.
    members : frozenset
        The plain labels in the group, at any depth. `Missing()` among them matches a missing value.
    level : str, optional
        The name of the group's level in the taxonomy.

    Examples
    --------
    >>> dairy = ra.Term("dairy", frozenset({"milk", "cheese"}), "aisle")
    >>> dairy, dairy.matches("milk")
    (aisle:dairy, True)
    """

    name: Label = field(doc="The label of the group.")
    members: frozenset[Label] = field(doc="The plain labels that match.")
    level: str | None = field(default=None, doc="The name of the level in the taxonomy, or None.")

    def matches(self, label: Label) -> bool:
        """Return whether `label` is a member of the group.

        Parameters
        ----------
        label : object
            A plain label, or None for a missing value.

        Returns
        -------
        bool
            True if a row with `label` passes.
        """
        return (Missing() if label is None else label) in self.members

    def sort_key(self) -> SortKey:
        """Return a key that orders terms by level, name and size.

        Returns
        -------
        tuple
            A key that sorts after the key of every plain label.
        """
        return _TERM_RANK, self.level or "", get_label_sort_key(self.name), len(self.members), repr(self)

    def __repr__(self) -> str:
        return str(self.name) if self.level is None else f"{self.level}:{self.name}"


@dataclass(frozen=True, slots=True, repr=False)
class Concept(Term):
    """An item value that matches a term of an ontology, or any entity under it.

    Parameters
    ----------
    name : object
        The identifier of the term.
    members : frozenset
        The labels that match.
    level : str, optional
        Unused, since an ontology has no levels.
    title : str, default ""
        The text to print in place of `name`. Comparisons ignore it.
    """

    title: str = field(default="", compare=False, doc="The text to print in place of the name.")

    def format(self, column: str) -> str:
        """Format the item as "column: title".

        Parameters
        ----------
        column : str
            The name of the column.

        Returns
        -------
        str
            The printed form of the item.
        """
        return f"{column}: {self}"

    def __repr__(self) -> str:
        return self.title or str(self.name)


@dataclass(frozen=True, slots=True, repr=False)
class Related(Concept):
    """An item value that matches each entity with a relation to some entity that fits a description.

    Parameters
    ----------
    name : object
        The identifier of the relation.
    members : frozenset
        The labels that match.
    level : str, optional
        Unused, since an ontology has no levels.
    title : str, default ""
        The text to print in place of `name`. Comparisons ignore it.
    description : frozenset of Item
        The items that the related entity must have.
    """

    description: frozenset[Item] = field(default=frozenset(), doc="The items that the related entity must have.")

    def __repr__(self) -> str:
        return f"{self.title or self.name} some ({' & '.join(map(repr, sorted(self.description)))})"


@dataclass(frozen=True, slots=True, repr=False)
class Missing(ItemKind):
    """An item value that matches a row with no value in the column.

    Examples
    --------
    >>> ra.item("age", ra.Missing())
    age is missing
    """

    def matches(self, label: Label) -> bool:
        """Return whether `label` is None.

        Parameters
        ----------
        label : object
            A plain label, or None for a missing value.

        Returns
        -------
        bool
            True if a row with `label` passes.
        """
        return label is None

    def sort_key(self) -> SortKey:
        """Return a key that sorts after intervals and terms.

        Returns
        -------
        tuple
            A key that sorts after the key of every plain label.
        """
        return (_MISSING_RANK,)

    def format(self, column: str) -> str:
        """Format the item as "column is missing".

        Parameters
        ----------
        column : str
            The name of the column.

        Returns
        -------
        str
            The printed form of the item.
        """
        return f"{column} is missing"

    def __repr__(self) -> str:
        return "<missing>"


@dataclass(frozen=True, slots=True, repr=False)
class Not(ItemKind):
    """An item value that holds in the transactions where no row matches another value.

    Parameters
    ----------
    value : object
        The label, interval, term or `Missing()` to negate.

    Examples
    --------
    >>> ~ra.item("payment", "cash") == ra.item("payment", ra.Not("cash"))
    True
    """

    value: Label = field(doc="The value that is negated.")

    def matches(self, label: Label) -> bool:
        """Return whether `label` fails the negated value.

        Parameters
        ----------
        label : object
            A plain label, or None for a missing value.

        Returns
        -------
        bool
            True if a row with `label` passes.
        """
        return not matches_label(self.value, label)

    def sort_key(self) -> SortKey:
        """Return a key that sorts negations last, in the order of their values.

        Returns
        -------
        tuple
            A key that sorts after the key of every plain label.
        """
        return _NEGATION_RANK, get_label_sort_key(self.value)

    def format(self, column: str) -> str:
        """Format the item as "not" followed by the negated item.

        Parameters
        ----------
        column : str
            The name of the column.

        Returns
        -------
        str
            The printed form of the item.
        """
        return f"not {Item(column, self.value)}"

    def __repr__(self) -> str:
        return f"not {self.value}"


@dataclass(frozen=True, slots=True, repr=False)
class Item:
    """A value in a column. Create one with `item`, and negate it with `~`.

    Parameters
    ----------
    column : str or None
        The name of the column. It is None in plain baskets, and for a label that has not been resolved yet.
    value : object
        A plain label, or an `Interval`, `Term`, `Missing` or `Not`.
    display_name : str, optional
        The text to print in place of the label, from `Database.with_attributes`. Comparisons ignore it.
    """

    column: str | None = field(doc="The name of the column, or None.")
    value: Label = field(doc="A plain label, or an `Interval`, `Term`, `Missing` or `Not`.")
    display_name: str | None = field(default=None, compare=False, doc="The text to print in place of the label.")

    def __invert__(self) -> Item:
        value = self.value.value if isinstance(self.value, Not) else Not(self.value)
        return Item(self.column, value, self.display_name)

    def __lt__(self, other: Item) -> bool:
        key = (self.column or "", get_label_sort_key(self.value))
        other_key = (other.column or "", get_label_sort_key(other.value))
        return key < other_key

    def __repr__(self) -> str:
        if self.display_name is not None:
            return repr(Item(self.column, Not(self.display_name) if isinstance(self.value, Not) else self.display_name))
        if self.column is None:
            return str(self.value)
        if isinstance(self.value, ItemKind):
            return self.value.format(self.column)
        return f"{self.column}={self.value}"


def item(*parts: Label) -> Item:
    """Create an item from a label, or from a column and a label.

    Parameters
    ----------
    *parts : object
        Either `label` or `column, label`. An `Item` is returned unchanged. A label without a column is resolved when
        it is used with data.

    Returns
    -------
    Item
        The item, with its label normalized: 2.0 and `np.int64(2)` both become 2.

    Raises
    ------
    InvalidType
        If the arguments have neither form, or the label is not hashable.
    InvalidValue
        If the label is None or NaN.

    Examples
    --------
    >>> ra.item("payment", "cash")
    payment=cash
    >>> ~ra.item("milk")
    not milk
    """
    match parts:
        case (Item() as existing_item,):
            return existing_item
        case (value,) | (None, value):
            column = None
        case (str() as column, value):
            pass
        case _:
            raise InvalidType(f'Write item(label) or item(column, label), as in item("payment", "cash"); got {parts}.')
    if not isinstance(value, Hashable):
        raise InvalidType(f"A label must be hashable, like text or a number; got {value!r}.")
    if is_missing(value):
        raise InvalidValue(f"{value!r} is never a label.", hint="Test for a missing value with col(...).is_null().")
    return Item(column, as_label(value))


def matches_label(value: Label, label: Label) -> bool:
    """Return whether a row with `label`, which is None if it is missing, passes the item value `value`."""
    return value.matches(label) if isinstance(value, ItemKind) else bool(value == label)


def matches_transaction(value: Label, labels: Collection[Label]) -> bool:
    """Return whether the item value `value` holds in a transaction with `labels` in its column; none means missing."""
    if isinstance(value, Not):
        return not matches_transaction(value.value, labels)
    return any(matches_label(value, label) for label in labels or [None])


def matches_missing(value: Label) -> bool:
    """Return whether a missing value passes the item value `value`. For a negation, which callers apply, False."""
    return isinstance(value, ItemKind) and not isinstance(value, Not) and value.matches(None)


def strip_negation(value: Label) -> Label:
    """Return the item value `value` without its negation, if it has one."""
    return value.value if isinstance(value, Not) else value


def get_label_aliases(value: Label) -> tuple[Label, ...]:
    """Return the bare labels that refer to an `ItemKind`: its printed form, and a term's name. A label has none."""
    match value:
        case Term():
            return repr(value), value.name
        case Not():
            return repr(value), *(Not(name) for name in get_label_aliases(value.value))
        case ItemKind():
            return (repr(value),)
    return ()


def list_spellings(item: Item) -> set[str]:
    """Return the texts that refer to `item`: its printed form, and its value's unless that is a number."""
    spellings = set() if get_label_type(item.value) == "number" else {str(item.value)}
    return spellings if item.column is None else spellings | {repr(item)}


def parse_printed_item(text: str, parse_number: Callable[[str], Label] = float) -> Item | None:
    """Parse the printed form of an interval or of a test for missing values, or its negation.

    Parameters
    ----------
    text : str
        Text such as "20 <= age < 30" or "not age is missing".
    parse_number : callable, default float
        Converts the text of a bound.

    Returns
    -------
    Item or None
        The item that prints as `text`, or None if there is none.
    """
    if text.startswith("not "):
        positive_item = parse_printed_item(text.removeprefix("not "), parse_number)
        if positive_item is not None:
            return ~positive_item
    if text.endswith(" is missing"):
        return Item(text.removesuffix(" is missing"), Missing())

    match = _PRINTED_INTERVAL_PATTERN.fullmatch(text)
    if match is None:
        return None
    low_text, low_operator, column, operator, bound_text, missing_suffix = match.groups()
    bound = parse_number(bound_text)
    or_missing = missing_suffix is not None
    if operator.startswith("<"):
        low = -inf if low_text is None else parse_number(low_text)
        return Item(column, Interval(low, bound, low_operator == "<=", operator == "<=", or_missing=or_missing))
    if low_text is not None:  # as in "1 < x > 2"
        return None
    return Item(column, Interval(bound, inf, operator == ">=", or_missing=or_missing))


def is_missing(value: object) -> bool:
    """Return whether `value` is None or is not equal to itself, like NaN, NaT and pandas' NA."""
    if value is None:
        return True
    equals_itself: object = value == value
    return equals_itself is not True and equals_itself is not np.True_


def as_label(value: Label) -> Label:
    """Return the canonical representative of all the values that are equal to `value`, such as 2 for 2.0."""
    if type(value) is str:
        return value
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]")  # at a finer unit, `item` would return an integer
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) <= _MAX_EXACT_FLOAT_INTEGER else value
    if isinstance(value, datetime):
        return fix_ambiguous_offset(value)
    if type(value) in (tuple, frozenset):  # NaN equals nothing, so a label that contained one could never be found
        return type(value)(None if is_missing(element) else as_label(element) for element in value)
    return value


def fix_ambiguous_offset(timestamp: datetime) -> datetime:
    """Return `timestamp`, with a fixed UTC offset in place of its zone if the zone repeats or skips its local time.

    Python compares times in one zone by their local time, so the two instants of a repeated hour would be equal.
    """
    if timestamp.tzinfo is None or (offset := timestamp.utcoffset()) is None:
        return timestamp
    other_fold = datetime.replace(timestamp, fold=1 - timestamp.fold)
    if timestamp.tzinfo.utcoffset(other_fold) == offset:
        return timestamp
    return timestamp.replace(tzinfo=timezone(offset), fold=0)


def get_label_type(value: Label) -> str:
    """Return "text", "number" or the name of the type of a label. Labels of different types are never equal."""
    if isinstance(value, str):
        return "text"
    if isinstance(value, Real | Decimal):
        return "number"
    if isinstance(value, datetime):  # includes pandas' subclass
        return "datetime"
    if isinstance(value, timedelta):
        return "timedelta"
    return type(value).__name__


def get_label_sort_key(value: Label) -> SortKey:
    """Return the sort key of an item value.

    The order is numbers, text, tuples, other labels by type, intervals, terms, missing, and negations.
    """
    match value:
        case str():
            return _TEXT_RANK, value
        case ItemKind():
            return value.sort_key()
        case Real() | Decimal():
            return (_NUMBER_RANK, value) if value == value else get_label_sort_key(None)
        case tuple():
            return _TUPLE_RANK, tuple(map(get_label_sort_key, value))
        case frozenset():
            return _OTHER_LABEL_RANK, "frozenset", sorted(map(get_label_sort_key, value))
        case timedelta():
            return _OTHER_LABEL_RANK, "timedelta", value
        case datetime() | time() if value.utcoffset() is not None:  # after the naive ones, and by instant
            return _OTHER_LABEL_RANK, get_label_type(value), "zoned", value
    return _OTHER_LABEL_RANK, get_label_type(value), str(value)
