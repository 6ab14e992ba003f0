"""The node of an aggregate over the patterns of a group."""

from dataclasses import dataclass
from typing import Literal

from rulealg.errors import InvalidType
from rulealg.expressions.nodes import Node

type ArgumentKind = Literal["measure", "predicate", "set"]


@dataclass(frozen=True, repr=False)
class PatternAggregate(Node):
    """A `function` of `rulealg.agg` over the patterns of a group. It is a leaf of a column expression.

    Attributes
    ----------
    function : str
        The name of the function, such as "max".
    argument : Node
        The tree that gives a value for each pattern.
    argument_kind : {"measure", "predicate", "set"}
        The kind of expression that `argument` is the root of.
    """

    function: str
    argument: Node
    argument_kind: ArgumentKind

    def __repr__(self) -> str:
        return f"agg.{self.function}({self.argument!r})"


def check_no_pattern_aggregates(node: Node) -> None:
    """Raise `InvalidType` if a tree that is to be evaluated on data contains an aggregate of patterns."""
    for descendant in node.walk():
        if isinstance(descendant, PatternAggregate):
            raise InvalidType(
                f"{descendant} aggregates patterns, not data.",
                hint=f"It belongs in rules.group_by(...).agg({descendant}).",
            )
