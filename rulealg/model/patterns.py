"""Single itemsets and rules."""

from collections.abc import Iterable, Iterator, KeysView
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Self, cast

lazy from bitarray import frozenbitarray

from rulealg.errors import InvalidType, InvalidValue, NoData
from rulealg.messages import Call
from rulealg.model.items import Item, Label, get_label_aliases, item, list_spellings
from rulealg.model.measure_attributes import CommonMeasures, ItemMeasures, RuleMeasures, get_measure_types
from rulealg.model.protocols import BaseExpression, BaseSetExpression, Origin

if TYPE_CHECKING:
    from rulealg.data.backend import DatabaseProtocol
    from rulealg.expressions.provisos import Proviso

type Quantifier = Literal["any", "all"]


@dataclass(frozen=True, repr=False)
class Pattern(CommonMeasures):
    """The base class of `Itemset`, `Rule` and `Subgroup`.

    A pattern that was taken from a collection has each built-in measure as an attribute, such as `rule.lift`.
    Patterns compare by their items alone.

    Attributes
    ----------
    origin : Origin or None
        The source of the measures, if the pattern was taken from a collection.
    origin_index : int
        The index of the pattern in `origin`.
    is_side : bool
        Whether this is the body, head or description of a pattern from a collection.
    """

    origin: Origin | None = field(default=None, compare=False, kw_only=True)
    origin_index: int = field(default=0, compare=False, kw_only=True)
    is_side: bool = field(default=False, compare=False, kw_only=True)

    @property
    def is_handwritten(self) -> bool:
        """Whether the user built this pattern, so that an unknown label in it may be a typing error."""
        return self.origin is None and not self.is_side

    if not TYPE_CHECKING:  # so that a type checker accepts only the declared measures

        def __getattr__(self, name):
            if name.startswith("_"):
                raise AttributeError(name)
            return self._get_origin(name).get_measure(self.origin_index, name)

    def __dir__(self) -> Iterable[str]:
        measure_names = () if self.origin is None else get_measure_types(type(self))
        return [*super().__dir__(), *measure_names]

    @property
    def cover(self) -> frozenbitarray:
        """The bitset of the transactions that contain all the items. Bit i stands for `db.ids[i]`."""
        return self._get_origin("cover").get_cover(self.origin_index)

    def on(self, db: DatabaseProtocol) -> Self:
        """Count this pattern on a database.

        Parameters
        ----------
        db : Database or ScannedDatabase
            The data to count on.

        Returns
        -------
        Itemset, Rule or Subgroup
            An equal pattern whose measures and cover refer to `db`.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"]])
        >>> (ra.itemset("milk") >> ra.itemset("tea")).on(db).confidence
        0.5
        """
        return cast(Self, self._create_collection(db)[0])

    def matched_by[D: DatabaseProtocol](self, db: D, how: Quantifier = "any") -> D:
        """Select the transactions that contain the itemset, or the body of the rule.

        Parameters
        ----------
        db : Database or ScannedDatabase
            The data to select from.
        how : {"any", "all"}, default "any"
            As for a collection. For one pattern, both give the same result.

        Returns
        -------
        Database or ScannedDatabase
            A view of `db`.
        """
        return cast(D, self._create_collection(db).matched_by(db, how))

    def unexplained_in[D: DatabaseProtocol](self, db: D) -> D:
        """Drop the source rows of the body's items from the transactions that contain the whole pattern.

        Parameters
        ----------
        db : Database or ScannedDatabase
            The data to select from.

        Returns
        -------
        Database or ScannedDatabase
            A view of `db` with all its other rows.
        """
        return cast(D, self._create_collection(db).unexplained_in(db))

    def _get_origin(self, attribute: str) -> Origin:
        """Return the origin, or raise an error that says why `attribute` is unavailable."""
        if self.origin is None:
            raise _UncountedPatternError(
                f"{self!r} has no {attribute!r}, because it is not from a collection.",
                hint=t"Count it first, with {Call('.on', 'db')}.",
            )
        return self.origin

    def _create_collection(self, db: DatabaseProtocol) -> Any:
        """Return a collection of this one pattern, counted on `db`. Its class depends on the pattern's."""
        if not hasattr(db, "backend"):
            raise InvalidType(f"Expected a Database; got {type(db).__name__}.", parameter="db")
        return db.backend.create_collection(db, self)

    def __getstate__(self) -> dict[str, object]:
        # A pickle holds the counts of this pattern, but not its collection or database.
        detached_origin = None if self.origin is None else self.origin.detach(self.origin_index)
        return vars(self) | {"origin": detached_origin, "origin_index": 0}


class _UncountedPatternError(NoData, AttributeError):
    """A measure was read from a pattern without an origin. As an `AttributeError`, it makes `hasattr` false."""


@dataclass(frozen=True, repr=False)
class Itemset(Pattern, ItemMeasures):
    """An immutable set of items. Create one with `itemset`.

    It supports `len`, `in`, iteration in sorted order, the set operators `|`, `&`, `-`, `^`, `<=` and `<`, and `>>` to
    make a rule. An itemset from a collection has its measures as attributes, such as `count` and `support`.

    Parameters
    ----------
    items : frozenset of Item
        The items.
    origin : Origin, optional
        Set by a collection: the source of the measures.
    origin_index : int, default 0
        Set by a collection: the index of this itemset in `origin`.
    is_side : bool, default False
        Set by a collection: whether this is the body, head or description of one of its patterns.

    Examples
    --------
    >>> ra.itemset("tea", "milk") | ra.itemset("jam")
    {jam, milk, tea}
    >>> ra.itemset("milk") >> ra.itemset("tea")
    {milk} => {tea}
    """

    items: frozenset[Item]

    @property
    def labels(self) -> frozenset[Label]:
        """The values of the items, without their columns."""
        return frozenset(member.value for member in self.items)

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Item]:
        return iter(sorted(self.items))

    def __contains__(self, query: Item | Label) -> bool:
        if isinstance(query, Item) and query.column is not None:
            return query in self.items
        label = query.value if isinstance(query, Item) else query
        for member in self.items:
            if label == member.value or label in get_label_aliases(member.value):
                return True
            if member.display_name is not None and label == repr(Item(None, member.value, member.display_name)):
                return True
            prints_as_label = member.column is None and isinstance(member.value, str)
            if not prints_as_label and isinstance(label, str) and label in list_spellings(member):
                return True
        return False

    def __or__(self, other: Itemset) -> Itemset:
        if isinstance(other, BaseSetExpression):
            return NotImplemented
        return Itemset(self.items | _get_operand_items(other))

    def __and__(self, other: Itemset) -> Itemset:
        if isinstance(other, BaseSetExpression):
            return NotImplemented
        return Itemset(self.items & _get_operand_items(other))

    def __sub__(self, other: Itemset) -> Itemset:
        if isinstance(other, BaseSetExpression):
            return NotImplemented
        return Itemset(self.items - _get_operand_items(other))

    def __xor__(self, other: Itemset) -> Itemset:
        if isinstance(other, BaseSetExpression):
            return NotImplemented
        return Itemset(self.items ^ _get_operand_items(other))

    def __le__(self, other: Itemset) -> bool:
        if isinstance(other, BaseSetExpression):
            return NotImplemented
        return self.items <= _get_operand_items(other)

    def __lt__(self, other: Itemset) -> bool:
        if isinstance(other, BaseSetExpression):
            return NotImplemented
        return self.items < _get_operand_items(other)

    def __rshift__(self, head: Itemset) -> Rule:
        return Rule(self, head)

    def __repr__(self) -> str:
        return "{" + ", ".join(map(repr, self)) + "}"


class BaseRule(Pattern):
    """The base class of `Rule` and `Subgroup`, which a transaction can satisfy or violate."""

    def satisfied_by[D: DatabaseProtocol](self, db: D, how: Quantifier = "any") -> D:
        """Select the transactions that contain the body and the head.

        The body of a subgroup is its description, and its head is its class.

        Parameters
        ----------
        db : Database or ScannedDatabase
            The data to select from.
        how : {"any", "all"}, default "any"
            As for a collection. For one pattern, both give the same result.

        Returns
        -------
        Database or ScannedDatabase
            A view of `db`.
        """
        return cast(D, self._create_collection(db).satisfied_by(db, how))

    def violated_by[D: DatabaseProtocol](self, db: D, how: Quantifier = "any") -> D:
        """Select the transactions that contain the body but not the head.

        The body of a subgroup is its description, and its head is its class.

        Parameters
        ----------
        db : Database or ScannedDatabase
            The data to select from.
        how : {"any", "all"}, default "any"
            As for a collection. For one pattern, both give the same result.

        Returns
        -------
        Database or ScannedDatabase
            A view of `db`.
        """
        return cast(D, self._create_collection(db).violated_by(db, how))


@dataclass(frozen=True, repr=False)
class Rule(BaseRule, RuleMeasures):
    """An association rule: transactions that contain the body tend to contain the head.

    Create one with `itemset("a") >> itemset("b")`. A rule from a collection has each measure in `rulealg.measures` as
    an attribute, such as `confidence` and `lift`.

    Parameters
    ----------
    body : Itemset
        The antecedent.
    head : Itemset
        The consequent.
    origin, origin_index, is_side : object
        Internal. A collection sets them, so that the rule can read its measures.
    proviso : Proviso, optional
        The conditions under which the rule was mined.

    Raises
    ------
    InvalidValue
        If a side is empty, or the sides have an item in common.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"]])
    >>> rule = db.rules(min_count=1, min_confidence=1)[0]
    >>> rule, rule.count, rule.lift
    ({tea} => {milk}, 1, 1.5)
    """

    body: Itemset
    head: Itemset
    proviso: "Proviso | None" = field(default=None, kw_only=True)  # noqa: UP037  # so that inspect.signature works

    def __post_init__(self) -> None:
        body_items = _get_operand_items(self.body)
        head_items = _get_operand_items(self.head)
        if not body_items or not head_items:
            raise InvalidValue(f"A rule's {'head' if body_items else 'body'} cannot be empty: {self}.")
        if not body_items.isdisjoint(head_items):
            raise InvalidValue(f"A rule's body and head cannot overlap, but both contain {self.body & self.head}.")

    def __repr__(self) -> str:
        text = f"{self.body} => {self.head}"
        return text if self.proviso is None else f"{text} with {self.proviso}"


def itemset(*items: Item | Label | Iterable[Item | Label]) -> Itemset:
    """Create an itemset from items or bare labels.

    Parameters
    ----------
    *items : Item, label or iterable
        Items and labels, one by one or in a list, a set, an array or an itemset. A tuple is a single label.

    Returns
    -------
    Itemset
        The set of all the items.

    Raises
    ------
    InvalidType
        If an argument is a rule or an expression, or a label is not hashable.

    Examples
    --------
    >>> ra.itemset(["tea", "milk"], ra.item("payment", "cash"))
    {milk, tea, payment=cash}
    """
    members: set[Item] = set()
    for argument in items:
        if isinstance(argument, BaseExpression | Rule):
            raise InvalidType(f"Expected items or labels; got {argument!r}.")
        if _is_item_collection(argument):
            members.update(map(item, cast(Iterable[Label], argument)))
        else:
            members.add(item(argument))
    return Itemset(frozenset(members))


def _is_item_collection(argument: object) -> bool:
    """Return whether an argument of `itemset` contains several items, as opposed to being one label."""
    is_container = isinstance(argument, Itemset | list | set | frozenset | range | KeysView | Iterator)
    return is_container or getattr(argument, "ndim", 0) == 1


def format_item_arguments(items: Itemset) -> str:
    """Format `items` as the arguments of a Python call, such as `'milk', item('payment', 'cash')`."""
    return ", ".join(
        repr(member.value) if member.column is None else f"item({member.column!r}, {member.value!r})"
        for member in items
    )


def _get_operand_items(operand: object) -> frozenset[Item]:
    """Return the items of the operand of a set operator, or raise `InvalidType` if it is not an itemset."""
    if isinstance(operand, Itemset):
        return operand.items
    if isinstance(operand, Rule):
        raise InvalidType(">> has higher precedence than |.", hint="Put the union in parentheses: (a | b) >> c.")
    raise InvalidType(f"Expected an itemset; got {operand!r}.", hint="Create one with itemset(...).")
