"""Assign each conjunct of a join's predicate to the cheapest step that can test it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from rulealg.algebra.joins.nodes import Sides, SubqueryAggregate, SubqueryNode, find_sides
from rulealg.algebra.table import PatternTable
from rulealg.errors import pluralize
from rulealg.expressions.nodes import REFLECTED_COMPARISONS, Node, Operation, split_operands
from rulealg.expressions.sets import SetComparison
from rulealg.measures.base import get_named_tree

_INDENT = "  "


class JoinTerm(NamedTuple):
    """The conjunct `source` as `left symbol right`, in which each operand reads only the pattern of its name."""

    source: Node
    symbol: str
    left: Node
    right: Node

    @property
    def compares_sets(self) -> bool:
        """Whether the operands are sets, and not numbers."""
        return isinstance(self.source, SetComparison)


@dataclass
class JoinPlan:
    """The steps of a join, in the order in which they run.

    Attributes
    ----------
    left_filters, right_filters : list of Node
        The conjuncts that read one pattern, and so filter its table before the join.
    keys : list of JoinTerm
        The equalities, which form the key of a hash join.
    containment : JoinTerm or None
        The subset test that a trie search answers within each key.
    bound : JoinTerm or None
        The inequality of measures that is tested during the search, before a pair is listed.
    pair_filters : list of Node
        The other conjuncts, which filter batches of pairs.
    """

    left_filters: list[Node] = field(default_factory=list)
    right_filters: list[Node] = field(default_factory=list)
    keys: list[JoinTerm] = field(default_factory=list)
    containment: JoinTerm | None = None
    bound: JoinTerm | None = None
    pair_filters: list[Node] = field(default_factory=list)


def plan_join(predicate: Node | None) -> JoinPlan:
    """Return the plan for `predicate`. None matches all pairs."""
    plan = JoinPlan()
    for conjunct in () if predicate is None else split_operands(predicate, "&"):
        sides = find_sides(conjunct)
        if sides != Sides.BOTH:
            (plan.right_filters if sides == Sides.RIGHT else plan.left_filters).append(conjunct)
        elif (term := _separate_sides(conjunct)) is None:
            plan.pair_filters.append(conjunct)
        elif term.symbol == "==":
            plan.keys.append(term)
        elif term.compares_sets and plan.containment is None:
            plan.containment = term
        elif not term.compares_sets and plan.bound is None:
            plan.bound = term
        else:
            plan.pair_filters.append(conjunct)
    return plan


def _separate_sides(conjunct: Node) -> JoinTerm | None:
    """Return `conjunct` as a term if it is an equality or an ordering with one pattern in each operand."""
    if not isinstance(conjunct, Operation | SetComparison) or conjunct.symbol not in REFLECTED_COMPARISONS:
        return None
    first, second = conjunct.children
    match find_sides(first), find_sides(second):
        case Sides.LEFT, Sides.RIGHT:
            return JoinTerm(conjunct, conjunct.symbol, first, second)
        case Sides.RIGHT, Sides.LEFT:
            return JoinTerm(conjunct, REFLECTED_COMPARISONS[conjunct.symbol], second, first)
    return None


def explain_expression(table: PatternTable, node: Node, *, is_predicate: bool) -> str:
    """Return the plan of a predicate or a measure as indented text. One that reads `other` is a self-join."""
    size_text = pluralize(len(table), table.noun)
    if is_predicate and Sides.RIGHT in find_sides(node):
        return "\n".join([f"join {size_text} with {size_text}", *_indent(_describe_join(node, lists_pairs=True))])
    steps = _describe_filters("filter" if is_predicate else "compute", list(split_operands(node, "&")))
    return "\n".join([f"scan {size_text}", *_indent(steps)])


def _describe_join(predicate: Node | None, *, lists_pairs: bool) -> list[str]:
    """Return a line for each step of a join. `lists_pairs` is whether its result needs the individual pairs."""
    plan = plan_join(predicate)
    lines = _describe_filters("filter left", plan.left_filters) + _describe_filters("filter right", plan.right_filters)
    for term in plan.keys:
        lines += _describe_step("hash join", term.source)
    if plan.containment is not None:
        lines += _describe_step("trie search", plan.containment.source)
    elif not plan.keys and (lists_pairs or plan.pair_filters):
        lines.append("nested loop: all pairs, in blocks")
    if plan.bound is not None:
        lines += _describe_step("bound", plan.bound.source)
    return lines + _describe_filters("filter pairs", plan.pair_filters)


def _describe_filters(title: str, conjuncts: list[Node]) -> list[str]:
    return [line for conjunct in conjuncts for line in _describe_step(title, conjunct)]


def _describe_step(title: str, node: Node) -> list[str]:
    """Return the line of a step, followed by the plans of the subqueries in it."""
    return [f"{title}: {node}", *_indent(_describe_subqueries(node))]


def _describe_subqueries(node: Node) -> list[str]:
    lines = []
    for descendant in node.walk():
        if (named_tree := get_named_tree(descendant)) is not None:
            lines += _describe_subqueries(named_tree)
        elif isinstance(descendant, SubqueryNode):
            argument = descendant.argument if isinstance(descendant, SubqueryAggregate) else None
            title = descendant.function if isinstance(descendant, SubqueryAggregate) else "exists"
            steps = _describe_join(descendant.predicate, lists_pairs=_needs_pairs(descendant))
            lines.append(f"{title} in {pluralize(len(descendant.table), descendant.table.noun)}")
            lines += _indent(steps if argument is None else steps + _describe_step("aggregate", argument))
    return lines


def _needs_pairs(node: SubqueryNode) -> bool:
    """Return whether the value of a subquery needs its pairs even if keys and a bound decide which match."""
    if not isinstance(node, SubqueryAggregate) or node.argument is None:
        return False
    return plan_join(node.predicate).bound is not None or find_sides(node.argument) != Sides.RIGHT


def _indent(lines: list[str]) -> list[str]:
    return [_INDENT + line for line in lines]
