"""MINE RULE statements over a table `buys`, which has a key `t` and a column `item`."""

import rulealg as ra
from tests.helpers.sql_engines import create_table

SINGLE_ITEM_SIDES = "1..1 item AS BODY, 1..1 item AS HEAD"


def build_statement(where="", source="buys", clauses="", sides="1..n item AS BODY, 1..n item AS HEAD"):
    """Return a statement without thresholds. `where` is the mining condition, and `clauses` follow GROUP BY."""
    return (
        f"mine rule R as select distinct {sides}, support, confidence {where} from {source} group by T {clauses}\n"
        "extracting rules with support: 0, confidence: 0; -- the end"
    )


def mine_pairs(tables, condition="", source="buys", clauses=""):
    """Return the rules with one item on each side that satisfy the mining `condition`."""
    where = f"WHERE {condition}" if condition else ""
    return ra.mine_rule(build_statement(where, source, clauses, SINGLE_ITEM_SIDES), tables)


def get_pair_counts(rules):
    """Return the count of each rule by its concatenated labels, such as {"ab": 1}."""
    return {"".join(map(str, (*rule.body.labels, *rule.head.labels))): rule.count for rule in rules}


def make_group(values):
    """Return the columns of one group, with the items a, b, c and so on, and `values` in the column x."""
    return {"t": [1] * len(values), "item": list("abcdef")[: len(values)], "x": values}


def create_group(connection, column_type, values):
    """Create the table `buys` with the rows of `make_group(values)`, where x has the SQL type `column_type`."""
    create_table(connection, "buys", f"t INT, item TEXT, x {column_type}", zip(*make_group(values).values()))
