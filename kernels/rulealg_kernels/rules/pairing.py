"""Search for rules whose body and head must come from a pair of clusters, or of rows, that satisfies a condition.

A group (a transaction) has several baskets, and counts once however many of them contain a pattern. `extend_patterns`
extends patterns over such baskets by one item. For bodies, the baskets are the clusters. For the heads of a body, they
are the baskets that `project_bodies` writes.
"""

from typing import NamedTuple

import numpy as np

from rulealg_kernels.arrays import I32, I64, Bools, Ragged, Records, signed
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.ragged import get_row
from rulealg_kernels.trie import find_child

_MAX_OPERATIONS_PER_CALL = 1 << 23  # items read, after which a kernel returns to Python

# The counters of an item while one pattern is extended.
ITEM_COUNTER = np.dtype(
    [
        ("count", np.int64),  # the total weight of the groups that contain the extension
        ("basket_count", np.int64),
        ("last_group", np.int64),  # 1 + the last group that was counted
        ("cursor", np.int64),  # 1 + the output position of the extension's next basket; 0 if it is rejected
    ]
)
PATTERN = np.dtype(
    [
        ("parent", np.int64),  # the index of the pattern that it extends
        ("count", np.int64),
        ("min_count", np.int64),  # that its extensions must reach
        ("last_item", np.int64),  # its highest item; only higher items extend it
        ("node", np.int64),  # its node in the trie of candidates
    ]
)
# A level of the backtracking search of `project_bodies`, which chooses a body slot for one item.
FRAME = np.dtype([("next_choice", np.int64), ("stop_choice", np.int64), ("partner_count", np.int64)])


class GroupedBaskets(NamedTuple):
    """Baskets, of which a group may have several."""

    items: Ragged  # of each basket, distinct and in any order
    groups: I32  # (basket_count,); ascending among the baskets of any one pattern
    weights: I64  # (group_count,)


class PatternArrays(NamedTuple):
    """Patterns, each with the baskets that contain it."""

    records: Records  # (pattern_count,) of PATTERN
    items: Ragged
    basket_indices: Ragged


class ExtensionFilter(NamedTuple):
    """The conditions on the item that extends a pattern."""

    allowed: Bools  # (item_count,)
    related_items: Ragged  # for each item, the items that may not be in the same pattern
    candidate_edges: I64  # the edges of a trie of candidates, to which the search is restricted; or empty


class SlotLinks(NamedTuple):
    """The rows that may supply a body and a head together.

    A slot is a class of rows of one cluster that the conditions do not distinguish. A cell is an item of a cluster.
    """

    choices: Ragged  # for each cell, the body slots that have its item
    partners: Ragged  # for each body slot, the head slots that may be paired with it, ascending
    head_items: Ragged  # of each head slot
    head_clusters: I32  # (head_slot_count,) the cluster of each head slot, ascending
    head_slot_counts: I64  # (cluster_count,)


@helper
def _exclude_related_items(items: I32, related_items: Ragged, counters: Records) -> None:
    """Reset the counts of `items` and of their related items, so that none of them extends the pattern."""
    for item in items:
        counters[item].count = 0
        for related_item in get_row(related_items, item):
            counters[related_item].count = 0


@helper
def _deliver_baskets(basket_indices: I32, basket_items: Ragged, counters: Records, out: I32) -> None:
    """Append each of `basket_indices` to the output list of each accepted extension whose item it contains."""
    for basket in basket_indices:
        for item in get_row(basket_items, basket):
            counter = counters[np.uint32(item)]
            if counter.cursor:
                out[counter.cursor - 1] = basket
                counter.cursor += 1


@kernel
def extend_patterns(
    baskets: GroupedBaskets, patterns: PatternArrays, extension_filter: ExtensionFilter, start: int, batch_size: int,
    counters: Records, touched_items: I32, out_records: Records, out_baskets: Ragged,
) -> tuple[int, int]:  # fmt: skip
    """Write the frequent one-item extensions of the patterns from `start` on, by LCM's occurrence deliver.

    Parameters
    ----------
    baskets : GroupedBaskets
        The data.
    patterns : PatternArrays
        The patterns to extend.
    extension_filter : ExtensionFilter
        The conditions on the new item.
    start : int
        The index of the first pattern.
    batch_size : int
        No further pattern is extended once the output has this many basket indices.
    counters : (item_count,) array of ITEM_COUNTER
        Scratch space, zero before and after the call.
    touched_items : (item_count + 1,) array
        Scratch space.
    out_records : (batch_size + item_count,) array of PATTERN
        Receives the extensions.
    out_baskets : Ragged
        Receives the baskets of each extension. Its first offset is 0 on entry.

    Returns
    -------
    tuple of int
        The index of the next pattern to extend, and the number of extensions.
    """
    candidate_edges = extension_filter.candidate_edges
    extension_count = 0
    out_size = 0
    remaining_operations = _MAX_OPERATIONS_PER_CALL
    parent = start
    while parent < len(patterns.records) and out_size < batch_size and remaining_operations > 0:
        pattern = patterns.records[parent]
        last_item = pattern.last_item
        touched_count = 0
        for basket in get_row(patterns.basket_indices, parent):
            group = baskets.groups[basket]
            weight = baskets.weights[group]
            items = get_row(baskets.items, basket)
            remaining_operations -= len(items) + 1
            for item in items:
                if item > last_item:  # the comparisons below are used as 0 or 1, to avoid branches
                    counter = counters[np.uint32(item)]
                    touched_items[touched_count] = item
                    touched_count += counter.basket_count == 0
                    counter.count += weight * (counter.last_group != group + 1)
                    counter.basket_count += 1
                    counter.last_group = group + 1

        _exclude_related_items(get_row(patterns.items, parent), extension_filter.related_items, counters)
        first_extension = extension_count
        for item in touched_items[:touched_count]:
            counter = counters[item]
            is_accepted = counter.count >= pattern.min_count and extension_filter.allowed[item]
            node = find_child(candidate_edges, pattern.node, item) if is_accepted and len(candidate_edges) else 0
            if is_accepted and node >= 0:
                extension = out_records[extension_count]
                extension.parent = parent
                extension.count = counter.count
                extension.min_count = pattern.min_count
                extension.last_item = item
                extension.node = node
                counter.cursor = out_size + 1
                out_size += counter.basket_count
                extension_count += 1
                out_baskets.offsets[extension_count] = out_size

        if extension_count > first_extension:
            _deliver_baskets(get_row(patterns.basket_indices, parent), baskets.items, counters, out_baskets.values)
        for item in touched_items[:touched_count]:
            counter = counters[item]
            counter.count = counter.basket_count = counter.last_group = counter.cursor = 0
        parent += 1
    return parent, extension_count


@helper
def _intersect_sorted(left: I32, right: I32, out: I32) -> int:
    """Write the intersection of two ascending arrays to `out`, and return its size."""
    size = 0
    position = 0
    for value in left:
        while position < len(right) and right[position] < value:
            position += 1
        if position < len(right) and right[position] == value:
            out[size] = value
            size += 1
    return size


@kernel
def drop_dominated(choices: Ragged, partners: Ragged, start: int, stop: int, scratch: I32, is_kept: Bools) -> None:
    """Clear `is_kept` for each choice whose partners are a subset of those of an earlier choice for the same cell.

    `choices` and `partners` are as in `SlotLinks`, with each cell's choices in descending order of partner count. The
    cells from `start` to `stop` are processed. `is_kept` is parallel to `choices.values`, and `scratch` is as long as
    the longest row of `partners`.
    """
    for cell in range(start, stop):
        for choice in range(choices.offsets[cell] + 1, choices.offsets[cell + 1]):
            choice_partners = get_row(partners, choices.values[choice])
            for earlier_choice in range(choices.offsets[cell], choice):
                if not is_kept[earlier_choice]:
                    continue
                earlier_partners = get_row(partners, choices.values[earlier_choice])
                if _intersect_sorted(choice_partners, earlier_partners, scratch) == len(choice_partners):
                    is_kept[choice] = False
                    break


@helper
def _find_cell(cluster_items: Ragged, cluster: int, item: int) -> int:
    """Return the position in `cluster_items.values` of an `item` that `cluster` contains, by binary search."""
    low = cluster_items.offsets[cluster]
    high = cluster_items.offsets[cluster + 1] - 1
    while low < high:
        middle = (low + high) >> 1
        if cluster_items.values[middle] < item:
            low = middle + 1
        else:
            high = middle
    return signed(low)


@helper
def _append_head_baskets(
    head_slots: I32, links: SlotLinks, is_allowed: Bools, body: int, group: int, basket_count: int,
    cluster_stamps: I64, item_stamps: I64, out: GroupedBaskets,
) -> int:  # fmt: skip
    """Append to `out`, for each cluster among `head_slots`, a basket of the allowed items of those slots.

    Return the new `basket_count`, or -1 if `out` is full. `cluster_stamps[c]` is `body + 1` once all of cluster c has
    been written for `body`, and `item_stamps[i]` is 1 + the index of the last basket that received item i.
    """
    offsets = out.items.offsets
    values = out.items.values
    position = 0
    while position < len(head_slots):
        cluster = links.head_clusters[head_slots[position]]
        cluster_start = position
        while position < len(head_slots) and links.head_clusters[head_slots[position]] == cluster:
            position += 1
        if cluster_stamps[cluster] == body + 1:
            continue
        if position - cluster_start == links.head_slot_counts[cluster]:
            cluster_stamps[cluster] = body + 1

        end = offsets[basket_count]
        for slot in head_slots[cluster_start:position]:
            for item in get_row(links.head_items, slot):
                if is_allowed[item] and item_stamps[item] != basket_count + 1:
                    if end == len(values):
                        return -1
                    item_stamps[item] = basket_count + 1
                    values[end] = item
                    end += 1
        if end > offsets[basket_count]:
            out.groups[basket_count] = group
            offsets[basket_count + 1] = end
            basket_count += 1
    return basket_count


@kernel
def project_bodies(
    clusters: GroupedBaskets, links: SlotLinks, bodies: PatternArrays, is_allowed: Bools, start: int,
    frames: Records, partner_stack: I32, cluster_stamps: I64, item_stamps: I64, out: GroupedBaskets, basket_ends: I64,
) -> int:  # fmt: skip
    """For the bodies from `start` on, write baskets of the items that can form a head together, until `out` is full.

    A backtracking search chooses a slot for each item of the body, and intersects the partners of those slots. Each
    complete choice gives one basket for each cluster among the remaining partners.

    Parameters
    ----------
    clusters : GroupedBaskets
        The sorted items of each cluster.
    links : SlotLinks
        The pairs of slots that satisfy the conditions.
    bodies : PatternArrays
        Bodies of one size, with the clusters that contain each.
    is_allowed : (item_count,) array
        The items that a head may contain.
    start : int
        The index of the first body.
    frames : (body_size,) array of FRAME
        Scratch space.
    partner_stack : (body_size * max_partner_count,) array
        Scratch space for the remaining partners at each depth.
    cluster_stamps, item_stamps : (cluster_count,) and (item_count,) arrays
        Scratch space, zero on entry.
    out : GroupedBaskets
        Receives the baskets. Its first offset is 0 on entry.
    basket_ends : (body_count,) array
        Receives the number of baskets after each completed body.

    Returns
    -------
    int
        The number of completed bodies.
    """
    basket_count = signed(0)
    stride = len(partner_stack) // len(frames)
    remaining_operations = _MAX_OPERATIONS_PER_CALL
    for body in range(start, len(bodies.records)):
        items = get_row(bodies.items, body)
        for cluster in get_row(bodies.basket_indices, body):
            depth = 0
            is_new_frame = True
            while depth >= 0:
                frame = frames[depth]
                if is_new_frame:
                    cell = _find_cell(clusters.items, signed(cluster), signed(items[depth]))
                    frame.next_choice = links.choices.offsets[cell]
                    frame.stop_choice = links.choices.offsets[cell + 1]
                is_new_frame = False
                if frame.next_choice == frame.stop_choice:
                    depth -= 1
                    continue

                partners = get_row(links.partners, links.choices.values[frame.next_choice])
                frame.next_choice += 1
                remaining_operations -= len(partners) + 1
                inherited = partners
                if depth:
                    inherited = partner_stack[(depth - 1) * stride :][: frames[depth - 1].partner_count]
                remaining = partner_stack[depth * stride :]
                frame.partner_count = _intersect_sorted(inherited, partners, remaining)
                if depth and frame.partner_count == len(inherited):  # no other choice can keep more partners
                    frame.next_choice = frame.stop_choice

                if depth + 1 == len(items):
                    head_slots = remaining[: frame.partner_count]
                    group = signed(clusters.groups[cluster])
                    basket_count = _append_head_baskets(
                        head_slots, links, is_allowed, body, group, basket_count, cluster_stamps, item_stamps, out
                    )
                    if basket_count < 0:
                        return body - start
                elif frame.partner_count:
                    depth += 1
                    is_new_frame = True
        basket_ends[body - start] = basket_count
        if remaining_operations < 0:
            return body + 1 - start
    return len(bodies.records) - start
