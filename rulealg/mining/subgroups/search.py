"""The search for the subgroups of one target: by branch and bound, or level by level."""

import threading
from collections.abc import Callable, Iterator, Sequence
from math import ceil

import numpy as np

from rulealg.algebra.subgroups.counting import maximize_over_simpler
from rulealg.algebra.subgroups.counts import SubgroupFormula
from rulealg.algebra.subgroups.statistics import SubgroupStatistics
from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.arrays.ragged import indices_to_mask, mark_run_starts, split_range
from rulealg.arrays.types import Array
from rulealg.data.scoring import create_scoring
from rulealg.measures.qualities import SIGN_BY_DIRECTION
from rulealg.mining.subgroups.problem import SubgroupProblem, TargetResult
from rulealg.mining.subgroups.space import ConditionSpace
from rulealg.mining.subgroups.top_k import SubgroupBatch, TopKSubgroups
from rulealg.model.subgroups import Target
from rulealg.runtime.context import cache_per_thread
from rulealg_kernels.arrays import F64, I64, U64, Bools, Records
lazy from rulealg_kernels.subgroups.covers import mark_redundant, sum_covered_statistics
lazy from rulealg_kernels.subgroups.prefix_sums import NO_COLUMN
lazy from rulealg_kernels.subgroups.scores import mark_significant_refinements
lazy from rulealg_kernels.subgroups.search import refine_parents, search_subtrees
lazy from rulealg_kernels.subgroups.structures import (
    CANDIDATE_DTYPE,
    DESCRIPTION,
    FRAME_DTYPE,
    STATISTIC_COUNT,
    QualityThreshold,
    SubgroupBuffer,
    SubgroupLimits,
    SubgroupStack,
)

_MAX_TABLE_VECTORS = 1 << 17  # vectors of statistics
_MAX_CUBE_VECTORS = 1 << 20
_TASKS_PER_THREAD = 16
_MIN_TASK_OPERATIONS = 1 << 22
_ESTIMATED_BRANCHING_FACTOR = 8  # of the search tree after pruning, to size the tasks
_UNPRUNED_BATCH_SIZE = 1 << 14  # results from one kernel call, where the threshold will not rise between calls
_MAX_BATCH_SIZE = 1 << 16

# The memory of one thread. A NamedTuple would evaluate these lazy names, and so load Numba on import.
type _Workspace = tuple[SubgroupStack, SubgroupBuffer]


class SubgroupSearch:
    """Runs the kernels for one target, and passes their results to collectors.

    Parameters
    ----------
    problem : SubgroupProblem
        The request, the quality and the minimum count.
    space : ConditionSpace
        The conditions to combine.
    target : Target
        One of `problem.targets`.
    min_z_score : float, default 0
        If positive, each condition of a description with several must be correlated with the target, by this many
        standard errors, among the rows that satisfy the others.
    create_table : callable, optional
        Converts a result to a table, which a quality needs if it compares subgroups with simpler ones.
    """

    def __init__(
        self,
        problem: SubgroupProblem,
        space: ConditionSpace,
        target: Target,
        *,
        min_z_score: float = 0.0,
        create_table: Callable[[TargetResult], SubgroupTable] | None = None,
    ) -> None:
        self._space = space
        self._target = target
        self._min_z_score = min_z_score
        self._create_table = create_table
        self._context = problem.context
        self._quality = problem.quality
        self._min_count = problem.min_count
        self._depth = problem.request.depth
        self._allows_redundant = problem.request.redundant

        target_values = problem.get_target_values(target)
        self._baseline, row_statistics = target_values.compute_statistics(
            SIGN_BY_DIRECTION[self._quality.direction], target_values.descending_order
        )
        self._data = space.data._replace(row_statistics=row_statistics.ravel())
        self._scoring = create_scoring(self._quality, self._baseline)
        self._max_weight = int(target_values.weights.max(initial=1))
        # The kernels cannot compute an arbitrary measure, so they then return every subgroup, and Python scores it.
        self._is_scored_in_python = self._quality.measure is not None
        self._lock = threading.Lock()  # guards the collectors and the cover cache

    def run_exact_search(self, collector: TopKSubgroups) -> None:
        """Give `collector` every description that can reach its threshold, by parallel branch and bound."""
        limits = self._create_limits(self._depth, collector.k)
        root_workspace = self._create_workspace(limits)
        root_stack, _ = root_workspace
        candidates = self._space.create_candidates(np.arange(len(self._space)))
        root = self._create_empty_description()
        steps = self._iter_refinement_steps(root, np.array([-np.inf]), candidates, [collector], limits, root_workspace)
        for _ in steps:  # scores the single conditions, and fills level 0 of `root_stack`
            pass
        if self._depth == 1:
            return

        roots, root_columns = self._order_roots(root_stack)
        calling_thread = threading.get_ident()
        get_thread_workspace = cache_per_thread(lambda: self._create_workspace(limits, root_stack))

        def search_span(span: slice) -> Iterator[None]:
            stack, results = root_workspace if threading.get_ident() == calling_thread else get_thread_workspace()
            stack.level[0] = 0
            stack.frames[0]["next_candidate"] = 0
            stack.frames[0]["split_column"] = NO_COLUMN
            is_complete = False
            while not is_complete:
                threshold = self._get_kernel_threshold([collector])
                is_complete, result_count = search_subtrees(
                    self._data, self._scoring, limits, threshold, stack, roots[span], results
                )
                self._flush_results(results, result_count, [collector])
                yield

        # The roots of one column share their passes over the rows, so they stay in one task.
        column_offsets = np.append(np.flatnonzero(mark_run_starts(root_columns)), len(roots))
        pass_count = len(roots) * _ESTIMATED_BRANCHING_FACTOR ** (self._depth - 2)
        column_spans = self._split_tasks(len(column_offsets) - 1, pass_count)
        self._context.map_tasks(
            search_span, [slice(column_offsets[span.start], column_offsets[span.stop]) for span in column_spans]
        )

    def run_beam_search(self, collector: TopKSubgroups, width: int) -> None:
        """Give `collector` the refinements of the best `width` descriptions of each size."""
        candidates = self._space.create_candidates(np.arange(len(self._space)))
        parents = self._create_empty_description()
        max_collected = None if collector.k is None else max(collector.k, width)
        for size in range(1, self._depth + 1):
            beam = TopKSubgroups(width, self._depth, self._context, self.mark_valid)
            collectors = [collector, beam] if size < self._depth else [collector]
            self.refine_descriptions(parents, np.full(len(parents), -np.inf), candidates, collectors, max_collected)
            parents = beam.get_best().descriptions

    def refine_descriptions(
        self,
        parents: I64,
        min_qualities: F64,
        candidates: Records,
        collectors: Sequence[TopKSubgroups],
        max_collected: int | None,
    ) -> None:
        """Give `collectors` each parent with each candidate added, if that reaches the parent's minimum quality.

        Parameters
        ----------
        parents : I64, shape (parent_count, depth)
            Descriptions, padded with -1.
        min_qualities : F64, shape (parent_count,)
            The minimum quality for the refinements of each parent.
        candidates : Records of CANDIDATE_DTYPE
            The conditions to add.
        collectors : sequence of TopKSubgroups
            Each receives all the results.
        max_collected : int or None
            The largest `k` of the collectors. It only sizes the batches.
        """
        limits = self._create_limits(1, max_collected)
        get_thread_workspace = cache_per_thread(lambda: self._create_workspace(limits))

        def refine_span(span: slice) -> Iterator[None]:
            workspace = get_thread_workspace()
            return self._iter_refinement_steps(
                parents[span], min_qualities[span], candidates, collectors, limits, workspace
            )

        self._context.map_tasks(refine_span, self._split_tasks(len(parents), len(parents)))

    def submit_batch(self, batch: SubgroupBatch, collectors: Sequence[TopKSubgroups]) -> None:
        """Sort each description in place, and give `collectors` those without two conditions of one exclusion group."""
        descriptions = batch.descriptions
        descriptions.view(np.uint64).sort(axis=1)  # unsigned, so that the padding stays last
        is_internal = (descriptions >= 0) & (descriptions < len(self._space))
        external_sizes = self._space.cover_cache.external_sizes
        if external_sizes:
            external_indices = np.maximum(descriptions - len(self._space), -1)  # -1 selects the appended size of 0
            batch.sizes[:] = (is_internal + np.array([*external_sizes, 0])[external_indices]).sum(axis=1)

        groups = np.full(descriptions.shape, -1)
        groups[is_internal] = self._space.conditions["exclusion_group"][descriptions[is_internal]]
        groups.sort(axis=1)
        is_repeated_group = (groups[:, 1:] == groups[:, :-1]) & (groups[:, 1:] >= 0)
        batch = batch.take(~is_repeated_group.any(axis=1))
        with self._lock:
            for collector in collectors:
                collector.add_batch(batch)

    def create_result(self, batch: SubgroupBatch) -> TargetResult:
        """Return `batch` with its statistics."""
        return TargetResult(batch, self.compute_statistics(batch.records))

    def compute_statistics(self, records: I64) -> SubgroupStatistics:
        """Return the statistics, with the qualities, of the subgroups whose result records are `records`."""
        sizes = (records[:, DESCRIPTION:] >= 0).sum(axis=1)
        unscored = SubgroupStatistics.from_sums(self._target, self._baseline, self._quality, records, sizes)
        create_table = self._create_table
        if create_table is None:
            return unscored.with_quality(self._quality)

        def create_unscored_table() -> SubgroupTable:
            return create_table(TargetResult(SubgroupBatch(records, unscored.qualities), unscored))

        def maximize_simpler(direction: str, formula: SubgroupFormula) -> Array:
            return maximize_over_simpler(create_unscored_table(), unscored, direction, formula)

        return unscored.with_quality(
            self._quality, maximize_simpler, lambda leaf: create_unscored_table().evaluate_leaf(leaf)
        )

    def mark_valid(self, batch: SubgroupBatch) -> Bools:
        """Return a mask of the subgroups with no redundant condition, unless allowed, and no insignificant one.

        The kernels test only the condition that they add last. This tests all the conditions.
        """
        is_valid = np.ones(len(batch), np.bool_)
        if not self._allows_redundant:
            indices = np.flatnonzero(batch.sizes > 1)
            if len(indices):
                is_redundant = np.zeros(len(indices), np.bool_)
                covers, slots = self._space.cover_cache.get_covers(batch.descriptions[indices])
                mark_redundant(covers, slots, is_redundant)
                is_valid[indices] = ~is_redundant
        if self._min_z_score:
            has_several_conditions = (batch.descriptions[:, 1:] >= 0).any(axis=1)
            indices = np.flatnonzero(is_valid & has_several_conditions)
            if len(indices):
                is_valid[indices] = self._mark_all_conditions_significant(batch.take(indices))
        return is_valid

    def mark_significant(self, children: I64, parents: I64) -> Bools:
        """Return whether each child is a significant refinement of its parent. Both have a row of statistics each."""
        is_significant = np.ones(len(children), np.bool_)
        if self._min_z_score:
            mark_significant_refinements(self._scoring, self._min_z_score, children, parents, is_significant)
        return is_significant

    def sum_statistics(self, covers: U64, slots: I64) -> I64:
        """Return a row of statistics for each description, whose conditions are a row of `slots` of `covers`."""
        sums = np.zeros((len(slots), STATISTIC_COUNT), np.int64)
        sum_covered_statistics(covers, slots, self._data.row_statistics, sums.ravel())
        return sums

    def _mark_all_conditions_significant(self, batch: SubgroupBatch) -> Bools:
        """Return whether each subgroup is a significant refinement of every parent that lacks one of its conditions."""
        subgroup_indices, removed_positions = np.nonzero(batch.descriptions >= 0)
        parents = batch.descriptions[subgroup_indices]
        parents[np.arange(len(parents)), removed_positions] = -1
        covers, slots = self._space.cover_cache.get_covers(parents)
        is_significant = self.mark_significant(batch.records[subgroup_indices], self.sum_statistics(covers, slots))
        return ~indices_to_mask(subgroup_indices[~is_significant], len(batch))

    def _create_empty_description(self) -> I64:
        return np.full((1, self._depth), -1, np.int64)

    def _order_roots(self, stack: SubgroupStack) -> tuple[I64, I64]:
        """Return the indices of the candidates of level 0, and a key for the column of each.

        The columns are ordered by their best single condition, so that the threshold rises early. Each exclusion group
        of the multi-valued column counts as a column.
        """
        condition_indices = stack.candidates[0][: stack.frames[0]["candidate_count"]]["condition"]
        conditions = self._space.conditions[condition_indices]
        prefix_sums = stack.sums[0].reshape(-1, STATISTIC_COUNT)
        range_sums = prefix_sums[conditions["stop_atom"]] - prefix_sums[conditions["start_atom"]]
        sums = np.where(conditions["is_negated"][:, None], prefix_sums[-1] - range_sums, range_sums)
        qualities = self.compute_statistics(np.column_stack([sums, condition_indices])).qualities

        is_single_valued = conditions["column"] < self._space.multi_valued_column
        column_keys = np.where(is_single_valued, conditions["column"], conditions["exclusion_group"])
        best_by_column = np.full(column_keys.max(initial=0) + 1, -np.inf)
        np.fmax.at(best_by_column, column_keys, qualities)
        order = np.argsort(-best_by_column[column_keys], kind="stable")
        return order, column_keys[order]

    def _iter_refinement_steps(
        self,
        parents: I64,
        min_qualities: F64,
        candidates: Records,
        collectors: Sequence[TopKSubgroups],
        limits: SubgroupLimits,
        workspace: _Workspace,
    ) -> Iterator[None]:
        """Do the work of `refine_descriptions` on this thread, and yield after each kernel call."""
        stack, results = workspace
        parents = np.ascontiguousarray(parents)
        with self._lock:
            covers, parent_slots = self._space.cover_cache.get_covers(parents)
        while len(parents):
            kernel_parents = parents
            kernel_min_qualities = min_qualities
            python_min_quality = -np.inf
            if self._is_scored_in_python:
                kernel_min_qualities = np.full(len(parents), -np.inf)
                python_min_quality = min_qualities[0]
                if min_qualities.max() > -np.inf:  # a result does not record its parent, so refine one at a time
                    kernel_parents = parents[:1]
            processed_count, result_count = refine_parents(
                self._data,
                self._scoring,
                limits,
                self._get_kernel_threshold(collectors),
                stack,
                candidates,
                covers,
                parent_slots,
                kernel_parents,
                kernel_min_qualities,
                results,
            )
            self._flush_results(results, result_count, collectors, python_min_quality)
            parents = parents[processed_count:]
            parent_slots = parent_slots[processed_count:]
            min_qualities = min_qualities[processed_count:]
            yield

    def _split_tasks(self, item_count: int, pass_count: int) -> list[slice]:
        """Split `range(item_count)` into tasks that are each worth a thread, given `pass_count` passes in total."""
        operation_count = pass_count * (len(self._data.atoms) + 4 * len(self._space))
        task_count = min(_TASKS_PER_THREAD * self._context.threads, operation_count // _MIN_TASK_OPERATIONS)
        return split_range(item_count, max(ceil(item_count / max(task_count, 1)), 1))

    def _get_kernel_threshold(self, collectors: Sequence[TopKSubgroups]) -> QualityThreshold:
        """Return the lowest threshold of `collectors`, or one that admits everything if Python computes the quality."""
        if self._is_scored_in_python:
            return QualityThreshold(-np.inf, 0.0, self._depth)
        thresholds = (collector.threshold for collector in collectors)
        return min(thresholds, key=lambda threshold: (threshold.quality, threshold.covered_count, -threshold.size))

    def _flush_results(
        self,
        results: SubgroupBuffer,
        result_count: int,
        collectors: Sequence[TopKSubgroups],
        min_quality: float = -np.inf,
    ) -> None:
        """Submit the first `result_count` results. `min_quality` applies to qualities that Python computes."""
        if not result_count:
            return
        records = results.records[:result_count]
        if self._is_scored_in_python:
            qualities = self.compute_statistics(records).qualities
            lowest_threshold = min(collector.threshold.quality for collector in collectors)
            batch = SubgroupBatch(records, qualities).take(qualities >= max(min_quality, lowest_threshold))
        else:
            batch = SubgroupBatch(records, results.qualities[:result_count])
        self.submit_batch(batch, collectors)

    def _create_limits(self, depth: int, max_collected: int | None) -> SubgroupLimits:
        """Return the limits for adding up to `depth` conditions, with batches in proportion to `max_collected`."""
        if self._is_scored_in_python or max_collected is None:
            batch_size = _UNPRUNED_BATCH_SIZE
        else:
            batch_size = min(4 * max_collected + 256, _MAX_BATCH_SIZE)
        return SubgroupLimits(
            min_count=self._min_count,
            guaranteed_count=self._min_count + 1 - self._max_weight,
            depth=depth,
            allows_redundant=self._allows_redundant,
            min_z_score=self._min_z_score,
            batch_size=batch_size,
        )

    def _create_workspace(self, limits: SubgroupLimits, root_stack: SubgroupStack | None = None) -> _Workspace:
        """Allocate the memory for one thread. If `root_stack` is given, copy its level 0."""
        level_count = limits.depth
        row_count = self._space.row_count
        condition_count = len(self._space)
        sums_length = STATISTIC_COUNT * (self._space.atom_count + 2)
        max_axis_length = self._space.atom_count + 2 + len(self._data.first_atoms)
        table_length = STATISTIC_COUNT * min(_MAX_TABLE_VECTORS, max_axis_length**2) if level_count >= 2 else 0
        cube_length = STATISTIC_COUNT * min(_MAX_CUBE_VECTORS, max_axis_length**3) if level_count >= 3 else 0
        result_capacity = limits.batch_size + condition_count
        record_length = DESCRIPTION + self._depth

        level_bytes = 4 * row_count + 8 * sums_length + CANDIDATE_DTYPE.itemsize * condition_count
        result_bytes = 8 * result_capacity * (record_length + 1)
        # The workspace is checked but not reserved, because it is freed before the result is built.
        self._context.check_memory(level_count * level_bytes + 8 * (table_length + cube_length) + result_bytes)

        stack = SubgroupStack(
            level=np.zeros(1, np.int64),
            frames=np.zeros(level_count, FRAME_DTYPE),
            path=np.empty(self._depth, np.int64),
            rows=np.empty((level_count, row_count + 1), np.uint32),
            sums=np.empty((level_count, sums_length), np.int64),
            candidates=np.empty((level_count, condition_count), CANDIDATE_DTYPE),
            table=np.empty(table_length, np.int64),
            cube=np.empty(cube_length, np.int64),
            cube_offsets=np.empty_like(self._data.first_atoms),
        )
        if root_stack is not None:
            stack.frames[0] = root_stack.frames[0]
            stack.rows[0] = root_stack.rows[0]
            stack.sums[0] = root_stack.sums[0]
            stack.candidates[0] = root_stack.candidates[0]
        results = SubgroupBuffer(np.empty((result_capacity, record_length), np.int64), np.empty(result_capacity))
        return stack, results
