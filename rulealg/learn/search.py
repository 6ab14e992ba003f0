"""Search for the best rule of one class, by hill climbing on the fine bins from an empty body and from a mined one."""

from dataclasses import dataclass, field

import numpy as np

import rulealg_kernels as kernels
from rulealg.learn.binning import BinnedColumn, ClassTarget
from rulealg.learn.candidates import mine_candidates
from rulealg.model.items import Item
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import I64, U32, Bools

# The columns of `RuleObjective.row_statistics`. The fourth is padding.
GRADIENT_COLUMN, HESSIAN_COLUMN, EXCESS_COLUMN = range(3)
STATISTIC_COLUMN_COUNT = 4

_MAX_SERIAL_CELLS = 100_000
_MAX_CLIMB_STEPS = 200  # with huge weights, rounding errors alone can look like a gain indefinitely
_COST_FACTOR_PER_SCORE = 0.004  # raises the cost of tests with the score, so a strong rule gets no negligible tests
_MIN_EXCESS = 1e-7  # a smaller total excess is rounding error, not a lift above 1
_EMPTY_SLOT = (-1, 0, 0, 0)  # a test is a column index, a first bin, a last bin, and 1 if it is negated


@dataclass(frozen=True)
class LearnedRule:
    """A rule from the search, with the training rows that it covers and its score. Those two are not compared."""

    class_index: int
    body: frozenset[Item]
    row_indices: U32 = field(compare=False)
    score: float = field(compare=False)


class BodySearch:
    """Finds rules of up to `max_length` tests on binned training columns. `kernels.learn.growth` has the method."""

    def __init__(
        self, columns: list[BinnedColumn], target: ClassTarget, max_length: int, context: ExecutionContext
    ) -> None:
        self._columns = columns
        self._max_length = max_length
        cell_count = len(columns) * len(target.row_classes)
        self._context = context if cell_count > _MAX_SERIAL_CELLS else context.create_serial_context()
        if columns:
            self._candidates = mine_candidates(columns, target, max_length)
            self._matrix = _build_binned_matrix(columns)

    def find_best_rule(self, class_index: int, objective: kernels.learn.growth.RuleObjective) -> LearnedRule | None:
        """Return the rule for a class with the highest score under `objective`, or None if none has a lift above 1.

        The second start, the best mined body, finds interactions to which no single test leads.
        """
        if not self._columns:
            return None
        candidates = self._candidates[class_index]
        gains = np.empty(len(candidates.bodies))
        kernels.learn.growth.compute_gains(candidates.covers, objective, gains)
        start_bodies = [np.empty((0, 3), np.int64)]
        if gains.max(initial=0) > 0:
            start_bodies.append(candidates.bodies[gains.round(6).argmax()])
        rules = self._context.map_tasks(lambda body: [self._refine_rule(class_index, objective, body)], start_bodies)
        return max(rules, key=lambda rule: round(rule.score, 6), default=None)

    def _refine_rule(
        self, class_index: int, objective: kernels.learn.growth.RuleObjective, start_body: I64
    ) -> LearnedRule | None:
        """Climb from `start_body`, one of `CandidateBodies.bodies`, to a local optimum."""
        growth = kernels.learn.growth
        row_count = len(objective.row_statistics)
        tests = np.tile(np.array(_EMPTY_SLOT), (self._max_length, 1))
        tests[: len(start_body), :3] = start_body
        workspace = growth.ClimbWorkspace(
            failed_tests=np.zeros(row_count, np.uint16),
            row_indices=np.empty(row_count, np.uint32),
            histograms=np.empty((self._max_length + 1, self._matrix.bin_offsets[-1], STATISTIC_COLUMN_COUNT)),
        )
        growth.mark_failed_tests(self._matrix, tests, workspace.failed_tests)
        initial_cost_factor = objective.cost_factor
        for _ in range(_MAX_CLIMB_STEPS):
            is_changed, score = growth.refine_body(self._matrix, objective, tests, workspace)
            if not is_changed:
                break
            cost_factor = max(objective.cost_factor, initial_cost_factor + _COST_FACTOR_PER_SCORE * score)
            objective = objective._replace(cost_factor=cost_factor)

        row_indices = np.flatnonzero(workspace.failed_tests == 0).astype(np.uint32)
        body = self._decode_body(tests)
        has_lift = objective.row_statistics[row_indices, EXCESS_COLUMN].sum() > _MIN_EXCESS
        return LearnedRule(class_index, body, row_indices, score) if body and has_lift else None

    def _decode_body(self, tests: I64) -> frozenset[Item]:
        """Return the kernel's `tests` as items, with the tests on one column merged."""
        bin_masks: dict[int, Bools] = {}
        for column_index, first_bin, last_bin, is_negated in tests.tolist():
            if column_index >= 0:
                bins = np.arange(self._columns[column_index].bin_count)
                bin_mask = ((first_bin <= bins) & (bins <= last_bin)) != is_negated
                bin_masks[column_index] = bin_mask & bin_masks.get(column_index, True)
        return frozenset(item for index, mask in bin_masks.items() for item in self._columns[index].create_items(mask))


def _build_binned_matrix(columns: list[BinnedColumn]) -> kernels.learn.growth.BinnedMatrix:
    """Return `columns` in the kernels' layout. A test costs the logarithm of the number of tests to choose from."""
    bin_counts = np.array([column.bin_count for column in columns])
    bins_by_column = np.array([column.row_bins for column in columns])
    return kernels.learn.growth.BinnedMatrix(
        bins_by_row=bins_by_column.T.copy(),
        bins_by_column=bins_by_column,
        bin_offsets=np.append(0, bin_counts.cumsum()).astype(np.uint32),
        is_ordered=np.array([column.is_ordered for column in columns]),
        has_missing=bins_by_column.max(axis=1) == bin_counts - 1,
        test_costs=np.log(len(columns) * (bin_counts - 1.0)),
    )
