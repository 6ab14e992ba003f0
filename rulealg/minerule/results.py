"""An engine's results for a test: as a check of its translation, and as columns that a condition can read."""

from collections.abc import Iterator, Sequence

import numpy as np

from rulealg import agg
from rulealg.arrays.ragged import compute_offsets, split_by_work
from rulealg.arrays.types import Indices
from rulealg.data.clusters.row_groups import RowGroups, evaluate_proviso_condition
from rulealg.data.labels import EncodedColumn, lookup_codes
from rulealg.errors import RulealgError
from rulealg.expressions.conditions import ColumnExpression, Condition
from rulealg.expressions.nodes import Operation
from rulealg.expressions.provisos import collect_sides, iterate_leaves
from rulealg.minerule.conjuncts import Clause
from rulealg.minerule.queries import EngineTest
from rulealg.minerule.translation import COLUMN_BUILDERS
from rulealg_kernels.arrays import I32

_PAIRS_PER_BATCH = 1 << 19


def convert_results(test: EngineTest, results: Sequence[EncodedColumn]) -> tuple[Condition, dict[str, EncodedColumn]]:
    """Return a condition that gives the engine's `results` for `test`, and the columns that it reads."""
    sql = " AND ".join(" ".join(conjunct.fragment.text.split()) for conjunct in (*test.guards, *test.conjuncts))
    name = f"{'WHERE' if test.clause is Clause.MINING else 'HAVING'} {sql}"
    has_aggregate = any(operand.call for conjunct in test.conjuncts for operand in conjunct.operands)

    def read_column(side: str | None, column_name: str) -> ColumnExpression:
        """Return the column as an aggregate if `test` has one, because that decides whether lift has a baseline."""
        column = COLUMN_BUILDERS[side](column_name)
        return agg.max(column) if has_aggregate else column

    if not test.is_paired:
        (indicators,) = results
        column = EncodedColumn.from_values(indicators.decode_rows(slice(None)) == 1)
        return read_column(test.sides[0], name) == True, {name: column}  # noqa: E712
    body_slots, head_slots, partners = results
    has_partners = partners.codes >= 0
    partner_codes = np.full(len(body_slots.labels), -1, np.int32)
    partner_codes[body_slots.codes[has_partners]] = partners.codes[has_partners]
    id_name = f"head id for {name}"
    partners_name = f"passing head ids for {name}"
    columns = {
        id_name: head_slots,
        partners_name: EncodedColumn(partners.labels, lookup_codes(partner_codes, body_slots.codes)),
    }
    operands = read_column("head", id_name).node, read_column("body", partners_name).node
    return Condition(Operation("in", operands)), columns


def is_equal_on_units(translation: Condition, expected: Condition, units: RowGroups) -> bool:
    """Return whether the `translation` of a test of one side equals `expected` in each of the `units`."""
    try:
        return np.array_equal(units.evaluate_condition(translation.node), units.evaluate_condition(expected.node))
    except RulealgError:
        return False


def is_equal_on_pairs(
    translation: Condition, expected: Condition, units: RowGroups, slots: Sequence[EncodedColumn], scopes: I32
) -> bool:
    """Return whether the `translation` of a test of both sides equals `expected` in each pair that the engine tested.

    `slots` are the ids of each unit's body slot and head slot. `scopes` has each unit's scope, in ascending order.
    """
    try:
        sided_leaves = {
            leaf for tree in (translation, expected) for leaf in iterate_leaves(tree.node) if collect_sides(leaf)
        }
        columns = {leaf: units.get_group_values(leaf) for leaf in sided_leaves}
        body_units, head_units = map(_get_first_units, slots)
        for bodies, heads in _iterate_pairs(body_units, head_units, scopes):
            paired = {leaf: columns[leaf].take(bodies if "body" in collect_sides(leaf) else heads) for leaf in columns}
            translation_mask = evaluate_proviso_condition(translation.node, paired.__getitem__, len(bodies))
            expected_mask = evaluate_proviso_condition(expected.node, paired.__getitem__, len(bodies))
            if not np.array_equal(translation_mask, expected_mask):
                return False
    except RulealgError:
        return False
    return True


def _get_first_units(slots: EncodedColumn) -> Indices:
    """Return the index of one unit of each slot, in ascending order."""
    codes, indices = np.unique(slots.codes, return_index=True)
    return np.sort(indices[codes >= 0])


def _iterate_pairs(bodies: Indices, heads: Indices, scopes: I32) -> Iterator[tuple[Indices, Indices]]:
    """Yield batches of the pairs of one of the units `bodies` and one of the units `heads` in the same scope."""
    starts = np.searchsorted(scopes[heads], scopes[bodies], "left")
    sizes = np.searchsorted(scopes[heads], scopes[bodies], "right") - starts
    for span in split_by_work(sizes, int(sizes.sum()) // _PAIRS_PER_BATCH + 1):
        offsets = compute_offsets(sizes[span])
        head_indices = np.arange(offsets[-1]) + np.repeat(starts[span] - offsets[:-1], sizes[span])
        yield np.repeat(bodies[span], sizes[span]), heads[head_indices]
