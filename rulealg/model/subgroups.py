"""Single subgroups, and their targets."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rulealg.errors import InvalidType, InvalidValue
from rulealg.model.items import SortKey, get_label_sort_key
from rulealg.model.measure_attributes import SubgroupMeasures
from rulealg.model.patterns import BaseRule, Itemset, Quantifier
from rulealg.model.protocols import BaseCondition

if TYPE_CHECKING:
    from rulealg.data.backend import DatabaseProtocol
    from rulealg.expressions.conditions import Condition

type Target = Condition | str  # a class, or the name of a numeric column


@dataclass(frozen=True, repr=False)
class Subgroup(BaseRule, SubgroupMeasures):
    """A description of some transactions, together with the target whose distribution among them is of interest.

    A subgroup from a collection has its measures as attributes, such as `quality` and `p_value`.

    Parameters
    ----------
    description : Itemset
        The items that a transaction must contain to be in the subgroup.
    target : Condition or str
        A class, such as `col("class") == "bad"`, or the name of a numeric column.
    origin : Origin, optional
        Set by a collection: the source of the measures.
    origin_index : int, default 0
        Set by a collection: the index of this subgroup in `origin`.
    is_side : bool, default False
        Always False for a subgroup.

    Raises
    ------
    InvalidType
        If `description` is not an itemset, or `target` is neither a condition nor a string.
    InvalidValue
        If `description` is empty.

    Examples
    --------
    >>> ra.Subgroup(ra.itemset(ra.item("job", "none")), ra.col("class") == "bad")
    {job=none} => class=bad
    """

    description: Itemset
    target: Target

    def __post_init__(self) -> None:
        if not isinstance(self.description, Itemset):
            raise InvalidType(
                f"description must be an itemset; got {self.description!r}.",
                parameter="description",
                hint="Create one with itemset(...).",
            )
        if not self.description:
            raise InvalidValue("description cannot be empty.", parameter="description")
        validate_target(self.target)

    def matched_by[D: DatabaseProtocol](self, db: D, how: Quantifier = "any") -> D:
        """Select the transactions that contain the description.

        Parameters
        ----------
        db : Database or ScannedDatabase
            The data to select from. It does not need the columns of the target.
        how : {"any", "all"}, default "any"
            As for a collection. For one pattern, both give the same result.

        Returns
        -------
        Database or ScannedDatabase
            A view of `db`.
        """
        return self.description.matched_by(db, how)

    def __repr__(self) -> str:
        separator = "~" if isinstance(self.target, str) else "=>"
        return f"{self.description} {separator} {format_target(self.target)}"


def validate_target(target: object) -> None:
    """Raise `InvalidType` unless `target` is a condition or the name of a column."""
    if not isinstance(target, BaseCondition | str):
        raise InvalidType(
            f'target must be a column\'s name, or a condition such as col("class") == "bad"; got {target!r:.80}.',
            parameter="target",
        )


def format_target(target: Target) -> str:
    """Format `target` as items if it is equivalent to some, such as "class=bad", and otherwise as it was written."""
    items = None if isinstance(target, str) else target.to_itemset()
    return " & ".join(map(repr, items)) if items else str(target)


def get_target_sort_key(target: Target) -> SortKey:
    """Return a sort key that puts the classes of a column in the order of their labels."""
    items = None if isinstance(target, str) else target.to_itemset()
    return [(item.column or "", get_label_sort_key(item.value)) for item in items or ()], str(target)


def convert_target_to_head(target: Target) -> Itemset:
    """Return the class `target` as the head of a rule.

    Raises
    ------
    InvalidType
        If `target` is numeric.
    InvalidValue
        If `target` is not equivalent to a conjunction of items.
    """
    if isinstance(target, str):
        raise InvalidType(f"This operation needs subgroups of a class, but the target {target!r} is numeric.")
    head = target.to_itemset()
    if not head:
        raise InvalidValue(
            f"The target {target} is not a set of items, so it cannot be a head.", hint="Make a column of it."
        )
    return head
