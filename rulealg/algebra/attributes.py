"""Which item attributes an expression over patterns reads."""

from rulealg.algebra.table import PatternTable
from rulealg.expressions.nodes import Node
from rulealg.expressions.provisos import collect_column_names
from rulealg.expressions.sets import AttributeSet, SetAggregate


def reads_other_item_column(table: PatternTable, tree: Node) -> bool:
    """Return whether `tree` reads one of several item columns, whose values for the others only the data has."""
    expressions = [node.attribute for node in tree.walk() if isinstance(node, AttributeSet)]
    expressions += [node.argument for node in tree.walk() if isinstance(node, SetAggregate) and node.argument]
    names = {name for expression in expressions for name in collect_column_names(expression)}
    return len(table.column_names) > 1 and not names.isdisjoint(table.column_names)
