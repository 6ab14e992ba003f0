"""Describe, as text, which parts of `where` prune a search and which filter its results."""

from rulealg.algebra.filtering import get_predicate_node
from rulealg.data.backend import DatabaseProtocol
from rulealg.data.source import ColumnNames
from rulealg.errors import pluralize
from rulealg.expressions.nodes import Node
from rulealg.expressions.predicates import Predicate
from rulealg.mining.constraints import ITEMSET_SIDE, Constraints, ItemLimits, split_conjuncts
from rulealg.mining.rules.derivation import RuleDeriver
from rulealg.mining.sum_bounds import SumBound


def explain_where(data: DatabaseProtocol, where: Predicate, items: ColumnNames) -> str:
    """Return a line for each conjunct of `where`, followed by an indented line for each limit that it sets."""
    node = get_predicate_node(where)
    view = data.backend.view
    vocabulary = view.get_mining_vocabulary(view.source.resolve_names(items))
    lines = []
    for conjunct in split_conjuncts(node):
        sides = {side: ItemLimits.from_sizes(vocabulary) for side in (ITEMSET_SIDE, "body", "head")}
        constraints = Constraints(vocabulary, min_count=1, sides=sides)
        constraints.push_down(conjunct, data)
        RuleDeriver(data, constraints)  # raises any error in the conjunct, as mining would
        limits = _describe_constraints(constraints)
        lines += [_describe_role(conjunct, bool(limits), constraints), *(f"    {limit}" for limit in limits)]
    return "\n".join(lines)


def _describe_role(conjunct: Node, has_limits: bool, constraints: Constraints) -> str:
    if constraints.residual is None:
        return f"Prunes the search: {conjunct}"
    return f"Prunes the search, then filters: {conjunct}" if has_limits else f"Filters the results: {conjunct}"


def _describe_constraints(constraints: Constraints) -> list[str]:
    texts = []
    for side, limits in constraints.sides.items():
        texts += [f"the {side or 'pattern'} {text}" for text in _describe_limits(limits)]
    if constraints.min_output_count > 1:
        texts.append(f"the count is at least {constraints.min_output_count:,}")
    if constraints.min_confidence:
        texts.append(f"the confidence is at least {constraints.min_confidence:g}")
    return texts


def _describe_limits(limits: ItemLimits) -> list[str]:
    texts = []
    if not limits.is_allowed.all():
        texts.append(f"may contain only {limits.allowed_count:,} of the {pluralize(len(limits.is_allowed), 'item')}")
    if limits.required_count:
        texts.append(f"must contain {pluralize(limits.required_count, 'given item')}")
    if limits.min_size > 1:
        texts.append(f"has at least {limits.min_size:,} items")
    if limits.max_size < limits.allowed_count:
        texts.append(f"has at most {pluralize(max(limits.max_size, 0), 'item')}")
    return [*texts, *map(_describe_sum_bound, limits.sum_bounds)]


def _describe_sum_bound(bound: SumBound) -> str:
    item_count = pluralize(int((bound.weights != 0).sum()), "item")
    if bound.is_count:
        return f"has {'at most' if bound.is_anti_monotone else 'at least'} {abs(bound.limit):.0f} of {item_count}"
    return f"has a bounded sum over {item_count}, which ends each branch that cannot meet the bound"
