"""List the pairs of a transaction and a pattern that holds in it, or that it violates."""

from functools import partial
from typing import NamedTuple

import numpy as np

from rulealg.algebra.encoding import EncodedPatterns, bind_to_database, connect_database
from rulealg.algebra.matching import BoundPatterns
from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import RaggedArray, compute_offsets, indices_to_mask
from rulealg.arrays.transposition import transpose_rows
from rulealg.data.backend import DatabaseProtocol, get_memory_view
from rulealg.data.labels import EncodedColumn
from rulealg.data.targets import TargetValues
from rulealg.data.view import View
from rulealg.errors import InvalidType
from rulealg.expressions.provisos import Proviso
from rulealg.model.subgroups import Target
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import I32

_BYTES_PER_FILTERED_PAIR = 24  # its row index, its target index, a mask, and the cumulative sum of that


class Violations(NamedTuple):
    """Pairs of a transaction and a rule that it violates, in the order of the transactions and then of the rules."""

    transaction_ids: EncodedColumn
    rule_indices: I32


def list_patterns_by_transaction(table: PatternTable, db: DatabaseProtocol, context: ExecutionContext) -> RaggedArray:
    """Return, for each transaction of `db`, the indices of the itemsets, rules or descriptions that hold in it."""
    view = get_memory_view(db, "cover_matrix()")
    bound_patterns = BoundPatterns(bind_to_database(table, db), view, table.proviso)
    return transpose_rows(bound_patterns.list_transactions("satisfied", context), view.size, context)


def find_violations(table: PatternTable, db: DatabaseProtocol, context: ExecutionContext) -> Violations:
    """Return the violations in `db` of rules, or of subgroups of a class. They stay reserved in `context`."""
    if isinstance(table, SubgroupTable):
        if table.statistics.is_numeric:
            raise InvalidType(
                f"violations requires subgroups of a class, but the target {table.targets[0]!r} is numeric.",
                hint="cover_matrix gives the transactions of each subgroup.",
            )
        get_memory_view(db, "Listing the violations of subgroups")
        list_violated = partial(_list_violated_subgroups, table.targets, table.head_indices)
    else:
        list_violated = partial(_list_violated_rules)  # the same type as the other branch
    with connect_database(db):
        patterns = bind_to_database(table, db)
        ids, rules = db.backend.gather_transactions(
            partial(list_violated, patterns), patterns.vocabulary, table.proviso
        )
    context.reserve(2 * rules.values.nbytes)
    return Violations(EncodedColumn(ids.labels, np.repeat(ids.codes, rules.sizes)), rules.values)


def _list_violated_rules(rules: EncodedPatterns, partition: View, proviso: Proviso) -> RaggedArray:
    """Return the indices of the `rules` that each transaction of `partition` violates."""
    context = ExecutionContext()
    transactions = BoundPatterns(rules, partition, proviso).list_transactions("violated", context)
    return transpose_rows(transactions, partition.size, context)


def _list_violated_subgroups(
    targets: tuple[Target, ...], target_indices: I32, descriptions: EncodedPatterns, partition: View, proviso: Proviso
) -> RaggedArray:
    """Return, for each transaction, the indices of the subgroups that it matches and of which it has another class."""
    context = ExecutionContext()
    covers = BoundPatterns(descriptions, partition, proviso).list_transactions("matched", context)
    is_negative = context.reserve().allocate_zeros((len(targets), partition.size), np.bool_)
    for target_index in np.flatnonzero(indices_to_mask(target_indices, len(targets))).tolist():
        target_values = TargetValues.from_target(targets[target_index], partition, allow_unknown_class=True)
        is_negative[target_index, target_values.is_known] = ~target_values.values
    with context.reserve(_BYTES_PER_FILTERED_PAIR * len(covers.values)):
        is_violation = is_negative[np.repeat(target_indices, covers.sizes), covers.values]
        transactions = RaggedArray(compute_offsets(is_violation)[covers.offsets], covers.values[is_violation])
    return transpose_rows(transactions, partition.size, context)
