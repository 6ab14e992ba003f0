"""What patterns require of the layers above them, which this package does not import."""

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from bitarray import frozenbitarray

    from rulealg.model.patterns import Itemset


class Origin(Protocol):
    """The source of a pattern's measures and cover: the table of the collection that it was taken from."""

    def get_measure(self, index: int, name: str) -> float:
        """Return the built-in measure `name` of pattern `index`, or raise `AttributeError` if it has none."""

    def get_cover(self, index: int) -> frozenbitarray:
        """Return the bitset of the transactions that contain pattern `index`."""

    def detach(self, index: int) -> Origin:
        """Return an origin with only pattern `index`, at index 0, which references neither the table nor the data."""


class BaseExpression:
    """The base class of conditions, predicates, columns and measures, which are hashable but are never labels."""

    __slots__ = ()


class BaseSetExpression(BaseExpression):
    """The base class of `SetExpression`, whose reflected operators handle an `Itemset` on their left."""

    __slots__ = ()


class BaseCondition(BaseExpression):
    """The base class of `Condition`, as the target of a subgroup."""

    __slots__ = ()

    def to_itemset(self) -> Itemset | None:
        """Return the items whose conjunction is equivalent to this condition, or None if there are none."""
        raise NotImplementedError
