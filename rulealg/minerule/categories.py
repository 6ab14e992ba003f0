"""Make DuckDB compare an ordered category with a text literal by its order. By default it compares them as text."""

from collections.abc import Collection, Iterator, Mapping

lazy import sqlglot
lazy from sqlglot import exp

from rulealg.minerule.conjuncts import SqlNode


def cast_category_literals(query: str, orders: Mapping[str, Collection[str]]) -> str:
    """Return `query` with each category literal in an ordering comparison cast to the type of the other operand.

    `orders` has the categories of each ordered column, by its name in folded case.
    """
    if not orders or "'" not in query:
        return query
    try:
        tree = sqlglot.parse_one(query, dialect="duckdb")
    except sqlglot.errors.SqlglotError:  # DuckDB reports the syntax error
        return query
    categories = {category for order in orders.values() for category in order}
    operand_by_span = {}  # for each literal, the operand that it is compared with
    for operand, literal in _find_ordered_pairs(tree):
        is_ordered_column = isinstance(operand, exp.Column) and operand.name.casefold() in orders
        if literal.is_string and not operand.is_string and (is_ordered_column or literal.name in categories):
            operand_by_span[literal.meta["start"], literal.meta["end"] + 1] = operand
    for start, end in sorted(operand_by_span, reverse=True):  # from the right, so that earlier spans stay valid
        cast = f"cast_to_type({query[start:end]}, {operand_by_span[start, end].sql('duckdb', comments=False)})"
        query = f"{query[:start]} {cast}{query[end:]}"
    return query


def _find_ordered_pairs(tree: SqlNode) -> Iterator[tuple[SqlNode, SqlNode]]:
    """Yield the operands of each `<`, `<=`, `>`, `>=` and BETWEEN in `tree`, in both orders."""
    for node in tree.find_all(exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between):
        left, *others = (operand.unnest() for operand in node.iter_expressions())
        for right in others:
            yield left, right
            yield right, left
