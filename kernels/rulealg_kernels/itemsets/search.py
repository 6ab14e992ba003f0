"""Depth-first search for frequent itemsets: all, closed, maximal, or candidates for generators.

An itemset is extended only by items that precede its last one in the frame's order, which are the more frequent ones.
Each node of the search tree takes three steps:

1. Count the siblings together with the chosen one (`projection`).
2. Decide which of them extend the child, and which join its prefix (`extension`).
3. If the child has candidates, build its projected database (`projection`).

`workspace` defines the terms, and `rulealg_kernels.search_common` describes the log and the statuses.
"""

from rulealg_kernels.arrays import I32, Record, Records, signed
from rulealg_kernels.bits import get_bitset_width
from rulealg_kernels.index import IndexLayout
from rulealg_kernels.intrinsics import BLOCK_WORDS
from rulealg_kernels.itemsets.extension import (
    BRANCH_PRUNED,
    NOT_A_RESULT,
    admit_extensions,
    get_extension_min_count,
    push_item,
    sort_candidates,
)
from rulealg_kernels.itemsets.projection import (
    SIBLING_MASK,
    compact_pairs,
    count_in_bit_matrix,
    count_in_rows,
    count_intersection,
    fill_bit_matrix,
    fill_occurrence_lists,
    is_bit_matrix_cheaper,
    select_frequent_siblings,
)
from rulealg_kernels.itemsets.workspace import (
    CLOSED,
    MAXIMAL,
    THRESHOLD_COUNT,
    THRESHOLD_TIE_SIZE,
    SearchParameters,
    SearchScratch,
    SearchStack,
)
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.search_common import BUFFER_FULL, DONE, PAUSED, log_path, measure_family
from rulealg_kernels.sum_bounds import (
    RankedSumBounds,
    compute_branch_slack,
    is_feasible_with_candidates,
    is_feasible_with_ranks,
)

MAX_OPERATIONS_PER_CALL = 1 << 26  # in words intersected: a few hundredths of a second

_OPERATIONS_PER_PAIR = 16
_OPERATIONS_PER_NODE = 64
_INFREQUENT = -1


@helper
def _init_child_frame(child: Record, frame: Record) -> None:
    """Give `child` no extensions, and the prefix and the data of its parent `frame`."""
    child.start = child.next = child.candidate_stop = child.witness_stop = frame.witness_stop
    child.path_length, child.optional_count = frame.path_length, frame.optional_count
    child.bitset_width, child.weight_planes = frame.bitset_width, frame.weight_planes
    child.cells_end, child.words_end = frame.cells_end, frame.words_end


@helper
def _count_siblings(
    siblings: Records,
    depth: int,
    layout: IndexLayout,
    parameters: SearchParameters,
    stack: SearchStack,
    scratch: SearchScratch,
) -> tuple[int, int, int]:
    """Count the `siblings` together with the next candidate of the frame at `depth`, and sort the frequent ones.

    Returns
    -------
    key_start, key_stop : int
        The range of `scratch.frequent_keys` that lists the frequent siblings.
    pair_count : int
        The number of (row, sibling) pairs gathered, or 0 if the frame has a bit matrix.
    """
    frame, child = stack.frames[depth], stack.frames[depth + 1]
    needs_witnesses = parameters.kind >= CLOSED
    min_count = get_extension_min_count(parameters)
    chosen = frame.next - frame.start
    pair_count = 0
    if frame.bitset_width:
        stops_at_perfect_witness = needs_witnesses and len(parameters.related_items.values) == 0
        key_start, key_stop, child.words_end = count_in_bit_matrix(
            siblings, chosen, frame, stack.words, layout.weight_bit_count, min_count, stops_at_perfect_witness, scratch
        )
    else:
        # The root frame reads the index itself.
        cells, occurrence_lists = (stack.cells, stack.cells) if depth else (layout.cells, layout.occurrences)
        extension = siblings[chosen]
        chosen_count = extension.count
        occurrences = occurrence_lists[extension.offset : extension.offset + extension.row_count]
        sibling_stop = len(siblings) if needs_witnesses else chosen
        touched_count, pair_count = count_in_rows(cells, occurrences, sibling_stop, layout.weights, scratch)
        key_start, key_stop = select_frequent_siblings(touched_count, chosen, chosen_count, min_count, scratch)
    sort_candidates(key_start, parameters.kind, scratch)
    return key_start, key_stop, pair_count


@helper
def _drop_infeasible_siblings(
    siblings: Records, key_start: int, key_stop: int, prefix: I32, bounds: RankedSumBounds, scratch: SearchScratch
) -> int:
    """Drop from `scratch.frequent_keys[key_start:key_stop]` the siblings that exceed a bound; return the new stop.

    The last of `siblings` is the chosen one, which is in `prefix`.
    """
    keys = scratch.frequent_keys
    for bound in range(len(bounds.limits)):
        slack = compute_branch_slack(bounds, bound, prefix, siblings[:-1])
        kept_stop = key_start
        for index in range(key_start, key_stop):
            keys[kept_stop] = keys[index]
            kept_stop += bounds.weights[bound, siblings[keys[index] & SIBLING_MASK].item] <= slack
        key_stop = kept_stop
    return key_stop


@helper
def _project_rows(
    frame: Record,
    child: Record,
    pair_count: int,
    row_count: int,
    layout: IndexLayout,
    stack: SearchStack,
    scratch: SearchScratch,
) -> bool:
    """Store the gathered pairs as the projected database of `child`, in the cheaper representation.

    Return False, with the required lengths in `stack.state`, if the stack is too small for them.
    """
    state = stack.state[0]
    extensions = stack.extensions[child.start : child.witness_stop]
    weight_bit_count = layout.weight_bit_count
    pair_count, row_count, co_occurrence_count = compact_pairs(pair_count, row_count, scratch)
    if is_bit_matrix_cheaper(len(extensions), row_count, pair_count, co_occurrence_count, weight_bit_count):
        child.bitset_width = get_bitset_width(row_count)
        child.weight_planes = frame.words_end + len(extensions) * child.bitset_width
        child.words_end = child.weight_planes + (weight_bit_count + 1) * child.bitset_width  # one is scratch space
    else:
        child.cells_end += 2 * pair_count + row_count + 1  # each pair is in a row and in an occurrence list

    state.required_cells = child.cells_end
    state.required_words = child.words_end + 2 * child.bitset_width  # two temporary bitsets for the lookahead
    if state.required_cells > len(stack.cells) or state.required_words > len(stack.words):
        return False
    if child.bitset_width:
        fill_bit_matrix(
            extensions, child, stack.words, pair_count, row_count, layout.weights, weight_bit_count, scratch
        )
    else:
        fill_occurrence_lists(extensions, stack.cells, frame.cells_end, pair_count, row_count, scratch)
    return True


@helper
def _apply_lookahead(frame: Record, weight_bit_count: int, parameters: SearchParameters, stack: SearchStack) -> int:
    """Move all candidates of `frame`, which has a bit matrix, to its prefix if they are frequent together.

    No other itemset below the frame can then be maximal. This is the lookahead of Max-Miner, which MAFIA calls
    head-union-tail pruning.

    Returns
    -------
    int
        The count of the extended prefix; NOT_A_RESULT if a witness extends it or it has a banned item; or _INFREQUENT,
        in which case the frame is unchanged.
    """
    extensions, words = stack.extensions, stack.words
    intersection_offset = frame.words_end
    temporary_offset = frame.words_end + frame.bitset_width
    cover = extensions[frame.candidate_stop - 1].offset  # the rarest candidate first, to fail early
    count = extensions[frame.candidate_stop - 1].count
    for candidate in range(frame.candidate_stop - 2, frame.start - 1, -1):
        bitset = extensions[candidate].offset
        count = count_intersection(words, intersection_offset, cover, bitset, frame, weight_bit_count)
        cover = intersection_offset
        if count < parameters.min_count:
            return _INFREQUENT

    for witness in range(frame.candidate_stop, frame.witness_stop):
        if count != NOT_A_RESULT:
            bitset = extensions[witness].offset
            superset_count = count_intersection(words, temporary_offset, cover, bitset, frame, weight_bit_count)
            if superset_count >= parameters.min_count:
                count = NOT_A_RESULT
    for candidate in range(frame.start, frame.candidate_stop):
        push_item(stack.path, frame, signed(extensions[candidate].item))
        if parameters.is_banned[extensions[candidate].item]:
            count = NOT_A_RESULT
    frame.candidate_stop = frame.start
    return int(count)


@helper
def _run_search(
    layout: IndexLayout,
    parameters: SearchParameters,
    bounds: RankedSumBounds,
    stack: SearchStack,
    scratch: SearchScratch,
    log: Records,
    bound_count: int,
) -> int:
    """Implement `search_itemsets`. `bound_count` is the number of `bounds`."""
    has_bounds = bound_count > 0
    state, frames, path, extensions, words = stack.state[0], stack.frames, stack.path, stack.extensions, stack.words
    threshold = parameters.threshold
    needs_witnesses = parameters.kind >= CLOSED
    uses_lookahead = parameters.kind == MAXIMAL and len(parameters.related_items.values) == 0
    weight_bit_count = layout.weight_bit_count
    remaining_operations = MAX_OPERATIONS_PER_CALL
    depth = state.depth
    state.log_length = log_path(log, signed(0), path, signed(0), frames[depth].path_length)
    state.itemset_count = state.item_count = 0

    while depth >= 0:
        frame, child = frames[depth], frames[depth + 1]
        if frame.next == frame.candidate_stop:
            depth -= 1
            continue
        state.depth = depth
        if (
            remaining_operations < 0
            or state.log_length + len(path) > len(log)
            or state.itemset_count > parameters.max_itemsets
        ):
            return PAUSED

        # Choose the next candidate, unless it cannot lead to a result. Sizes count only fixed items.
        chosen = frame.next - frame.start
        extension = extensions[frame.next]
        size = frame.path_length - frame.optional_count + 1
        if (
            parameters.is_banned[extension.item]
            or extension.count < threshold[THRESHOLD_COUNT]
            or (extension.count == threshold[THRESHOLD_COUNT] and size > threshold[THRESHOLD_TIE_SIZE])
        ):
            frame.next += 1
            continue
        siblings = extensions[frame.start : frame.witness_stop if needs_witnesses else frame.next + 1]
        state.required_extensions = frame.witness_stop + len(siblings)
        state.required_words = frame.words_end + (len(siblings) + 2) * frame.bitset_width
        if state.required_extensions > len(extensions) or state.required_words > len(words):
            return BUFFER_FULL
        _init_child_frame(child, frame)
        push_item(path, child, signed(extension.item))
        if has_bounds:
            prefix = path[: child.path_length]
            remaining_operations -= _OPERATIONS_PER_NODE + chosen * (depth > 0)
            if not (
                is_feasible_with_candidates(bounds, prefix, siblings[:chosen])
                if depth
                else is_feasible_with_ranks(bounds, prefix, chosen)
            ):
                frame.next += 1
                continue

        # Steps 1 and 2: find the child's extensions.
        result_count = extension.count
        pair_count = 0
        if needs_witnesses or (chosen > 0 and size < parameters.max_size):
            key_start, key_stop, pair_count = _count_siblings(siblings, depth, layout, parameters, stack, scratch)
            if has_bounds and not needs_witnesses:
                prefix = path[: child.path_length]
                key_stop = _drop_infeasible_siblings(siblings, key_start, key_stop, prefix, bounds, scratch)
            result_count = admit_extensions(siblings, chosen, key_start, key_stop, child, parameters, stack, scratch)
            words_per_sibling = (frame.bitset_width * (1 + weight_bit_count) + BLOCK_WORDS) * (frame.bitset_width > 0)
            remaining_operations -= (
                _OPERATIONS_PER_PAIR * pair_count + len(siblings) * words_per_sibling + _OPERATIONS_PER_NODE
            )

        # Step 3: project, unless the child is a leaf. Counting in a bit matrix has already written the child's bitsets.
        size = child.path_length - child.optional_count
        if (
            result_count == BRANCH_PRUNED
            or size >= parameters.max_size
            or size + child.candidate_stop - child.start < parameters.min_size
        ):
            child.candidate_stop = child.start
        if has_bounds and not is_feasible_with_candidates(
            bounds, path[: child.path_length], extensions[child.start : child.candidate_stop]
        ):
            child.candidate_stop = child.start
        if child.candidate_stop > child.start:
            if not frame.bitset_width and not _project_rows(
                frame, child, pair_count, signed(extension.row_count), layout, stack, scratch
            ):
                return BUFFER_FULL
            if uses_lookahead and child.bitset_width:
                lookahead_count = _apply_lookahead(child, weight_bit_count, parameters, stack)
                if lookahead_count != _INFREQUENT:
                    result_count = lookahead_count
                size = child.path_length

        # Log the child if it is a result or has a branch, and descend into the branch.
        frame.next += 1
        is_result = result_count >= threshold[THRESHOLD_COUNT] and parameters.min_size <= size <= parameters.max_size
        if has_bounds and is_result:
            is_result = is_feasible_with_ranks(bounds, path[: child.path_length], signed(0))
        if is_result or child.candidate_stop > child.start:
            state.log_length = log_path(log, state.log_length, path, frame.path_length, child.path_length)
            depth += child.candidate_stop > child.start
        if is_result:
            entry = log[state.log_length - 1]
            entry.count, entry.optional_count = result_count, child.optional_count
            if parameters.max_itemsets:
                itemset_count, item_count = measure_family(size, child.optional_count, parameters.max_size)
                state.itemset_count += itemset_count
                state.item_count += item_count
    return DONE


@kernel
def search_itemsets(
    layout: IndexLayout,
    parameters: SearchParameters,
    bounds: RankedSumBounds,
    stack: SearchStack,
    scratch: SearchScratch,
    log: Records,
) -> int:
    """Resume the search from `stack`, and write the itemsets that it finds to `log`.

    Parameters
    ----------
    layout : IndexLayout
        The transactions, which are the root frame's data.
    parameters : SearchParameters
    bounds : RankedSumBounds
        Empty. `search_bounded_itemsets` takes any others.
    stack : SearchStack
        Before the first call, `frames[0]` is the root frame, `extensions` starts with the frequent items, and `state`
        is zero. After each call, `state` describes the log.
    scratch : SearchScratch
    log : ndarray of LOG_ENTRY, longer than `2 * len(stack.path)`
        Overwritten. It starts with the current path, so it can be decoded without the logs of earlier calls.

    Returns
    -------
    int
        DONE, PAUSED or BUFFER_FULL. After BUFFER_FULL, the next call repeats the step that did not fit.
    """
    return _run_search(layout, parameters, bounds, stack, scratch, log, signed(0))


@kernel
def search_bounded_itemsets(
    layout: IndexLayout,
    parameters: SearchParameters,
    bounds: RankedSumBounds,
    stack: SearchStack,
    scratch: SearchScratch,
    log: Records,
) -> int:
    """Search as `search_itemsets` does, and prune by `bounds`. A family with optional items may still exceed them.

    It is a separate kernel so that a search without bounds neither compiles nor runs their code.
    """
    return _run_search(layout, parameters, bounds, stack, scratch, log, len(bounds.limits))
