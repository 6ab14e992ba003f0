"""The registry of table leaves: the nodes of measures and predicates that read more of a pattern than its counts.

A leaf's value for a row depends only on that pattern and on the table's database, never on the other rows. So a miner
may evaluate it on any batch of candidates, and `where=`, `by=` and `quality=` give what they would give afterwards.
"""

from functools import singledispatch
from typing import TYPE_CHECKING

from rulealg.arrays.types import Array
from rulealg.errors import InvalidType
from rulealg.expressions.nodes import Node

if TYPE_CHECKING:
    from rulealg.algebra.table import PatternTable


@singledispatch
def evaluate_leaf(node: Node, table: PatternTable) -> Array:
    """Return a number for each row of `table` if `node` is a leaf of a measure, or a mask if it is one of a predicate.

    Register a function for a type of node with `@evaluate_leaf.register(NodeType)`. It must be thread-safe, and accept
    a table without rows, on which miners validate their arguments.
    """
    raise InvalidType(f"{node!r} cannot be evaluated on {table.noun}s.")
