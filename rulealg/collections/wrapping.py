"""Choose the collection class for a table or a pattern."""

from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.algebra.table import PatternTable
from rulealg.collections.itemsets import Itemsets
from rulealg.collections.rules import Rules
from rulealg.data.backend import DatabaseProtocol
from rulealg.model.patterns import Itemset, Pattern, Rule
from rulealg.model.subgroups import Subgroup
lazy from rulealg.collections.subgroups import Subgroups


def wrap_table(table: PatternTable) -> Itemsets | Rules | Subgroups:
    """Return the public collection that holds `table`."""
    if isinstance(table, SubgroupTable):
        return Subgroups(table)
    return Itemsets(table) if len(table.sides) == 1 else Rules(table)


def wrap_pattern(pattern: Pattern, db: DatabaseProtocol) -> Itemsets | Rules | Subgroups:
    """Return a collection of the one `pattern`, counted on `db`."""
    if isinstance(pattern, Subgroup):
        return Subgroups.of([pattern], db)
    if isinstance(pattern, Rule):
        return Rules.of([pattern], db)
    assert isinstance(pattern, Itemset)
    return Itemsets.of([pattern], db)
