"""Search for subgroups. One pass over the rows of a description scores all its refinements by one condition."""

from rulealg_kernels.arrays import F64, I64, U32, U64, Record, Records, signed, unsigned
from rulealg_kernels.bits import count_trailing_zeros
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.subgroups.covers import compute_cover_word
from rulealg_kernels.subgroups.prefix_sums import (
    NO_COLUMN,
    compute_prefix_sums,
    estimate_pass_cost,
    fill_child_sums_from_table,
    fill_sums_from_cube,
    fill_table_from_cube,
    get_condition_statistic,
    get_level_statistic,
    plan_shared_pass,
)
from rulealg_kernels.subgroups.scores import (
    Scoring,
    can_reach_quality,
    compute_bound_coefficients,
    compute_optimistic_estimate,
    compute_quality,
    is_significant_refinement,
    satisfies_bound,
)
from rulealg_kernels.subgroups.structures import (
    COUNT,
    DESCRIPTION,
    DEVIATIONS,
    SIZE,
    SQUARES,
    STATISTIC_COUNT,
    TOTAL,
    QualityThreshold,
    SubgroupBuffer,
    SubgroupData,
    SubgroupLimits,
    SubgroupStack,
    add_statistics,
    get_multi_valued_column,
    matches_condition,
)

_MAX_OPERATIONS_PER_CALL = 1 << 23  # a few milliseconds


@helper
def _reaches_threshold(quality: float, count: float, size: int, threshold: QualityThreshold) -> bool:
    """Return whether a subgroup ranks at least as high as `threshold`."""
    if quality != threshold.quality:
        return quality > threshold.quality
    return count > threshold.covered_count or (count == threshold.covered_count and size <= threshold.size)


@helper
def _write_description(record: I64, path: I64, condition: int) -> None:
    """Write the conditions of `path` and then `condition` to a result record, with their number."""
    record[SIZE] = len(path) + 1
    for index in range(len(record) - DESCRIPTION):
        record[DESCRIPTION + index] = path[index] if index < len(path) else -1
    record[DESCRIPTION + len(path)] = condition


@helper
def _evaluate_refinements(
    data: SubgroupData,
    scoring: Scoring,
    limits: SubgroupLimits,
    threshold: QualityThreshold,
    sums: I64,
    path: I64,
    candidates: Records,
    next_candidates: Records,
    results: SubgroupBuffer,
    result_count: int,
) -> tuple[int, int]:
    """Score the description `path`, whose prefix sums are `sums`, with each of `candidates` added.

    Append those that reach `threshold` to `results`. Unless `next_candidates` is empty, write to it those whose own
    refinements might. Return the new `result_count`, and the number of next candidates.
    """
    parent = (
        get_level_statistic(sums, signed(COUNT)),
        get_level_statistic(sums, signed(TOTAL)),
        get_level_statistic(sums, signed(SQUARES)),
    )
    min_removed_count = 0 if limits.allows_redundant else 1  # by each added condition
    max_count = parent[COUNT] - min_removed_count
    size = len(path) + 1
    skips_significance_test = size == 1 or not limits.min_z_score
    coefficients = compute_bound_coefficients(scoring, threshold.quality)
    next_count = 0
    for candidate in candidates:
        condition = data.conditions[unsigned(candidate.condition)]
        count = get_condition_statistic(sums, condition, signed(COUNT))
        total = get_condition_statistic(sums, condition, signed(TOTAL))
        target_sum = total * scoring.unit

        if satisfies_bound(scoring, coefficients, float(count), target_sum) and limits.min_count <= count <= max_count:
            squares = get_condition_statistic(sums, condition, signed(SQUARES))
            quality = compute_quality(scoring, float(count), target_sum, squares * scoring.square_unit)
            if _reaches_threshold(quality, float(count), size, threshold) and (
                skips_significance_test
                or is_significant_refinement(scoring, limits.min_z_score, (count, total), parent)
            ):
                record = results.records[result_count]
                record[COUNT] = count
                record[TOTAL] = total
                record[SQUARES] = squares
                _write_description(record, path, candidate.condition)
                results.qualities[result_count] = quality
                result_count += 1

        if (
            len(next_candidates)
            and candidate.max_quality >= threshold.quality
            and limits.min_count + min_removed_count <= count <= max_count
        ):
            deviations = get_condition_statistic(sums, condition, signed(DEVIATIONS)) * scoring.square_unit
            next_candidate = next_candidates[unsigned(next_count)]
            next_candidate.condition = candidate.condition
            next_candidate.max_quality, next_candidate.max_count = compute_optimistic_estimate(
                scoring, float(limits.min_count), float(count), target_sum, deviations
            )
            # Without a branch: the next iteration overwrites a candidate that cannot reach the threshold.
            next_count += _reaches_threshold(next_candidate.max_quality, next_candidate.max_count, size + 1, threshold)
    return result_count, next_count


@helper
def _load_root(data: SubgroupData, covers: U64, slots: I64, rows: U32, sums: I64) -> int:
    """Write the rows and the prefix sums of the description whose conditions are `slots`. Return the row count."""
    row_count = 0
    sums[len(sums) - STATISTIC_COUNT :] = 0
    for word_index in range(covers.shape[1]):
        word = compute_cover_word(covers, slots, word_index)
        while word:
            row = 64 * word_index + count_trailing_zeros(word)
            rows[unsigned(row_count)] = row
            row_count += 1
            add_statistics(sums, len(sums) // STATISTIC_COUNT - 1, data.row_statistics, row)
            word &= word - unsigned(1)
    last_column = get_multi_valued_column(data)
    compute_prefix_sums(data, rows[:row_count], signed(0), last_column, signed(NO_COLUMN), signed(NO_COLUMN), sums)
    return row_count


@kernel
def refine_parents(
    data: SubgroupData,
    scoring: Scoring,
    limits: SubgroupLimits,
    threshold: QualityThreshold,
    stack: SubgroupStack,
    candidates: Records,
    covers: U64,
    parent_slots: I64,
    parents: I64,
    min_qualities: F64,
    results: SubgroupBuffer,
) -> tuple[int, int]:
    """Score each parent description with each candidate added: one level of a beam search.

    Parameters
    ----------
    data, scoring, limits, threshold
        The problem, and the rank that a result must reach.
    stack : SubgroupStack
        Workspace. Level 0 is left with the last parent that was processed, for `search_subtrees`.
    candidates : Records of CANDIDATE_DTYPE
        The conditions to add.
    covers : U64, shape (slot_count, word_count)
        The covers of the parents' conditions.
    parent_slots, parents : I64, shape (parent_count, depth)
        The conditions of each parent, as slots of `covers` and as condition indices, padded with -1.
    min_qualities : F64, shape (parent_count,)
        The quality that the refinements of each parent must also reach.
    results : SubgroupBuffer
        Has capacity for `limits.batch_size + len(candidates)` results.

    Returns
    -------
    processed_count : int
        The number of parents that were processed. Call again with the others.
    result_count : int
        The number of results.
    """
    frame = stack.frames[0]
    sums = stack.sums[0]
    next_candidates = stack.candidates[0][: len(candidates) if limits.depth > 1 else 0]
    processed_count = 0
    result_count = signed(0)
    cost = 0
    while processed_count < len(parents) and result_count < limits.batch_size and cost < _MAX_OPERATIONS_PER_CALL:
        frame.row_count = _load_root(data, covers, parent_slots[processed_count], stack.rows[0], sums)
        path_length = 0
        for condition in parents[processed_count]:
            stack.path[path_length] = condition
            path_length += condition >= 0
        path = stack.path[:path_length]
        parent_threshold = threshold
        if threshold.quality < min_qualities[processed_count]:
            parent_threshold = QualityThreshold(min_qualities[processed_count], 0.0, signed(0))
        result_count, frame.candidate_count = _evaluate_refinements(
            data, scoring, limits, parent_threshold, sums, path, candidates, next_candidates, results, result_count
        )
        cost += estimate_pass_cost(data, frame.row_count) + len(candidates)
        processed_count += 1
    return processed_count, result_count


@helper
def _select_rows(data: SubgroupData, rows: U32, condition: Record, out: U32) -> int:
    """Write the `rows` that satisfy `condition` to `out`, without a branch. Return their number."""
    row_count = 0
    for row in rows:
        out[unsigned(row_count)] = row
        row_count += matches_condition(data, signed(row), condition)
    return row_count


@helper
def _skip_exclusion_group(data: SubgroupData, candidates: Records, index: int) -> int:
    """Return the index of the first candidate after `index` in another exclusion group, or `len(candidates)`."""
    group = data.conditions[candidates[index].condition].exclusion_group
    index += 1
    while index < len(candidates) and data.conditions[candidates[index].condition].exclusion_group == group:
        index += 1
    return index


@kernel
def search_subtrees(
    data: SubgroupData,
    scoring: Scoring,
    limits: SubgroupLimits,
    threshold: QualityThreshold,
    stack: SubgroupStack,
    roots: I64,
    results: SubgroupBuffer,
) -> tuple[bool, int]:
    """Run a depth-first branch-and-bound search, pruned by optimistic estimates, below some candidates of level 0.

    A candidate is refined only by those after it, so each description is enumerated once.

    Parameters
    ----------
    data, scoring, limits, threshold
        The problem, and the rank that a result must reach.
    stack : SubgroupStack
        The state of the search. `refine_parents` has filled level 0.
    roots : I64, shape (root_count,)
        Indices into the candidates of level 0.
    results : SubgroupBuffer
        Has capacity for `limits.batch_size + len(data.conditions)` results.

    Returns
    -------
    is_complete : bool
        False if the search has paused. Call again with the same `stack` to resume it.
    result_count : int
        The number of results.
    """
    level = stack.level[0]
    result_count = signed(0)
    cost = 0
    while level >= 0 and result_count < limits.batch_size and cost < _MAX_OPERATIONS_PER_CALL:
        # Take the level's next candidate, or backtrack.
        frame = stack.frames[level]
        if frame.next_candidate == (frame.candidate_count if level else len(roots)):
            level -= 1
            continue
        candidates = stack.candidates[level][: frame.candidate_count]
        index = frame.next_candidate if level else roots[frame.next_candidate]
        frame.next_candidate += 1
        candidate = candidates[index]
        remaining = candidates[_skip_exclusion_group(data, candidates, index) :]
        if not len(remaining) or not _reaches_threshold(
            candidate.max_quality, candidate.max_count, level + 2, threshold
        ):
            continue

        # Push the child that adds it.
        condition = data.conditions[candidate.condition]
        stack.path[level] = candidate.condition
        child = stack.frames[level + 1]
        child.next_candidate = 0
        child.row_count = -1
        child.split_column = NO_COLUMN
        child_sums = stack.sums[level + 1]
        is_last_level = level + 2 == limits.depth
        first_column = signed(data.conditions[remaining[0].condition].column)
        last_column = signed(data.conditions[candidates[-1].condition].column)

        # A table or a cube serves one split column, and only the columns that it was planned for.
        if frame.split_column != condition.column or first_column < frame.first_column:
            if frame.row_count < 0:
                cost += fill_table_from_cube(data, stack, level, signed(condition.column))
            elif level + 3 >= limits.depth:
                plan_shared_pass(data, stack, level, candidates[index:], first_column, last_column, is_last_level)

        # Compute the child's prefix sums over the remaining columns.
        if frame.shares_pass and is_last_level:
            cost += fill_child_sums_from_table(data, stack, level, condition, first_column, last_column)
        elif frame.shares_pass:
            cost += fill_sums_from_cube(data, stack, level + 1, first_column)
        else:
            child.row_count = _select_rows(data, stack.rows[level][: frame.row_count], condition, stack.rows[level + 1])
            cost += 4 * frame.row_count
            rows = stack.rows[level + 1][: child.row_count]
            if not can_reach_quality(data, scoring, limits, rows, threshold.quality):
                continue
            out = child_sums[data.first_atoms[first_column] * STATISTIC_COUNT :]
            compute_prefix_sums(data, rows, first_column, last_column, signed(NO_COLUMN), signed(NO_COLUMN), out)
            cost += estimate_pass_cost(data, child.row_count)
        last_vector_start = len(child_sums) - STATISTIC_COUNT
        for statistic in range(STATISTIC_COUNT):
            child_sums[last_vector_start + statistic] = get_condition_statistic(stack.sums[level], condition, statistic)

        # Score the child's refinements, and descend.
        level += 1
        path = stack.path[:level]
        next_candidates = stack.candidates[level][: 0 if is_last_level else len(candidates)]
        result_count, child.candidate_count = _evaluate_refinements(
            data, scoring, limits, threshold, child_sums, path, remaining, next_candidates, results, result_count
        )
        cost += 4 * len(remaining)
    stack.level[0] = level
    return level < 0, result_count
