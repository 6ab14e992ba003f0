"""Predicates on the items of patterns. Comparing a measure gives a predicate too."""

from dataclasses import dataclass
from typing import Literal

from rulealg.expressions.nodes import Logical, Node
from rulealg.model.items import Item, Label
from rulealg.model.patterns import Itemset, format_item_arguments, itemset

type Side = Literal["body", "head"] | None  # None is the whole pattern


class Predicate(Logical):
    """A test on patterns, for `.where` and for `where=` while mining.

    Create one by comparing a measure, or with `contains`, `within` or their variants for a body or a head. Combine
    predicates with `&`, `|` and `~`.

    Parameters
    ----------
    node : Node
        The root of the expression tree.

    Examples
    --------
    >>> (ra.lift > 1) & ~ra.contains("bag")
    (lift > 1) & ~contains('bag')
    """


@dataclass(frozen=True, repr=False)
class ItemTest(Node):
    """A test of whether a side of a pattern is a superset ("contains") or a subset ("within") of `items`."""

    relation: Literal["contains", "within"]
    side: Side
    items: Itemset

    def __repr__(self) -> str:
        function_name = self.relation if self.side is None else f"{self.side}_{self.relation}"
        return f"{function_name}({format_item_arguments(self.items)})"


def contains(*items: Item | Label) -> Predicate:
    """Test whether a pattern contains all the given items.

    Parameters
    ----------
    *items : Item, label or iterable
        The required items, in any form that `itemset` accepts.

    Returns
    -------
    Predicate
        The test.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"]])
    >>> list(db.itemsets(min_count=1, where=ra.contains("tea")))
    [{tea}, {milk, tea}]
    """
    return Predicate(ItemTest("contains", None, itemset(*items)))


def body_contains(*items: Item | Label) -> Predicate:
    """Test whether the body of a rule contains all the given items.

    Parameters
    ----------
    *items : Item, label or iterable
        The required items, in any form that `itemset` accepts.

    Returns
    -------
    Predicate
        The test.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"]])
    >>> list(db.rules(min_count=1, where=ra.body_contains("tea")))
    [{tea} => {milk}]
    """
    return Predicate(ItemTest("contains", "body", itemset(*items)))


def head_contains(*items: Item | Label) -> Predicate:
    """Test whether the head of a rule contains all the given items.

    Parameters
    ----------
    *items : Item, label or iterable
        The required items, in any form that `itemset` accepts.

    Returns
    -------
    Predicate
        The test.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"]])
    >>> list(db.rules(min_count=1, where=ra.head_contains("tea")))
    [{milk} => {tea}]
    """
    return Predicate(ItemTest("contains", "head", itemset(*items)))


def within(*items: Item | Label) -> Predicate:
    """Test whether a pattern contains only items from a given set.

    Parameters
    ----------
    *items : Item, label or iterable
        The allowed items, in any form that `itemset` accepts.

    Returns
    -------
    Predicate
        The test.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"]])
    >>> list(db.itemsets(min_count=1, where=ra.within("jam", "tea")))
    [{jam}, {tea}]
    """
    return Predicate(ItemTest("within", None, itemset(*items)))


def body_within(*items: Item | Label) -> Predicate:
    """Test whether the body of a rule contains only items from a given set.

    Parameters
    ----------
    *items : Item, label or iterable
        The allowed items, in any form that `itemset` accepts.

    Returns
    -------
    Predicate
        The test.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"]])
    >>> list(db.rules(min_count=1, where=ra.body_within("jam", "tea")))
    [{tea} => {milk}]
    """
    return Predicate(ItemTest("within", "body", itemset(*items)))


def head_within(*items: Item | Label) -> Predicate:
    """Test whether the head of a rule contains only items from a given set.

    Parameters
    ----------
    *items : Item, label or iterable
        The allowed items, in any form that `itemset` accepts.

    Returns
    -------
    Predicate
        The test.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"]])
    >>> list(db.rules(min_count=1, where=ra.head_within("jam", "tea")))
    [{milk} => {tea}]
    """
    return Predicate(ItemTest("within", "head", itemset(*items)))
