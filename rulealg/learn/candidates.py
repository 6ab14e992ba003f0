"""Candidate bodies for the hill climb: class association rules over coarse bins, pruned by coverage as in CBA."""

from dataclasses import dataclass

import numpy as np

from rulealg.arrays.types import Indices
from rulealg.data.labels import EncodedColumn, Labels
from rulealg.database import Database
from rulealg.expressions.predicates import head_contains
from rulealg.learn.binning import BinnedColumn, ClassTarget, select_relevant_columns
from rulealg.learn.inputs import InputTable
from rulealg.learn.itemset_list import ItemsetList
from rulealg.learn.matcher import ItemsetMatcher
from rulealg.measures import lift
from rulealg.model.items import Item
from rulealg_kernels.arrays import I32, I64, U64

# These three bound the search on any data: no class has more than C(16, 3) / 0.02 = 28,000 bodies of three items.
_MAX_MINED_COLUMNS = 16
_MAX_MINED_BODY_SIZE = 3
_MIN_CLASS_SUPPORT = 0.02

_MAX_CANDIDATES_PER_CLASS = 32
_MAX_SAMPLED_ROWS_PER_CLASS = 4000
_M_ESTIMATE_CLASS_FRACTION = 0.1  # the m of the m-estimate, as a fraction of the class's weight


@dataclass(frozen=True)
class CandidateBodies:
    """The candidates for one class.

    Attributes
    ----------
    bodies : list of ndarray of shape (tests, 3)
        For each test of each body: the index of its column, and its first and last bin.
    covers : ndarray of uint64 of shape (bodies, words)
        The bitset of the training rows that each body covers.
    """

    bodies: list[I64]
    covers: U64


def mine_candidates(columns: list[BinnedColumn], target: ClassTarget, max_length: int) -> list[CandidateBodies]:
    """Return the candidate bodies for each class, mined from a sample of the rows and the most relevant `columns`."""
    column_indices = {column.name: index for index, column in enumerate(columns)}
    row_indices, sample_weights = _sample_rows(target)
    sample_classes = target.row_classes[row_indices]

    # In the mined database, a column is named by its index, and its labels are indices into its bin ranges.
    bin_ranges: dict[str, I64] = {}
    coarse_columns: dict[str, EncodedColumn] = {}
    for column in select_relevant_columns(columns, _MAX_MINED_COLUMNS):
        name = str(column_indices[column.name])
        bin_ranges[name] = column.get_mined_ranges()
        coarse_columns[name] = _encode_ranges(column, bin_ranges[name], row_indices)
    db = Database.from_table({**coarse_columns, "class": sample_classes, "weight": sample_weights}, weights="weight")

    def decode_test(item: Item) -> list[int]:
        name = str(item.column)
        first_bin, last_bin = bin_ranges[name][item.value]
        return [int(name), first_bin, last_bin]

    candidates = []
    for class_index in range(target.class_count):
        is_in_class = sample_classes == class_index
        bodies = []
        if is_in_class.any():
            class_db = db.with_view(db.backend.view.filter_rows(is_in_class))
            ranked_bodies = _mine_ranked_bodies(db, list(bin_ranges), class_index, len(class_db), max_length)
            for body_index in _select_covering_bodies(ranked_bodies, InputTable(class_db)):
                bodies.append(np.array(list(map(decode_test, ranked_bodies.get_items(body_index)))))
        candidates.append(CandidateBodies(bodies, _compute_covers(bodies, columns)))
    return candidates


def _mine_ranked_bodies(
    db: Database, column_names: list[str], class_index: int, class_weight: int, max_length: int
) -> ItemsetList:
    """Return the bodies of the rules for one class that have a lift above 1, by descending m-estimate of precision."""
    rules = db.rules(
        min_count=max(int(_MIN_CLASS_SUPPORT * class_weight), 2),
        body=column_names,
        head="class",
        body_size=(1, min(max_length, _MAX_MINED_BODY_SIZE)),
        head_size=1,
        where=head_contains(Item("class", class_index)) & (lift > 1),
        threads=1,
        progress=False,
    )
    prior_count = _M_ESTIMATE_CLASS_FRACTION * class_weight
    prior_correct_count = prior_count * class_weight / len(db)
    precisions = (rules.measure("count") + prior_correct_count) / (rules.measure("body_count") + prior_count)
    bodies = ItemsetList.from_side(rules.table, 0)
    return bodies.take_itemsets(np.lexsort((bodies.item_indices.ranks, -precisions)))


def _select_covering_bodies(bodies: ItemsetList, class_rows: InputTable) -> list[int]:
    """Return the indices of the bodies that are the first to cover the most weight of `class_rows`."""
    first_bodies = ItemsetMatcher(bodies, class_rows).find_first_matches()
    covered_weights = np.bincount(first_bodies, class_rows.view.weights, len(bodies) + 1)[:-1]
    selected_count = min(_MAX_CANDIDATES_PER_CLASS, int(np.count_nonzero(covered_weights)))
    body_indices: list[int] = np.argsort(-covered_weights, kind="stable")[:selected_count].tolist()
    return body_indices


def _sample_rows(target: ClassTarget) -> tuple[Indices, I64]:
    """Return a stratified sample of the row indices, with integer inverse-probability weights. The seed is fixed."""
    class_sizes = np.bincount(target.row_classes, minlength=target.class_count)
    probabilities = np.minimum(_MAX_SAMPLED_ROWS_PER_CLASS / np.maximum(class_sizes, 1), 1)[target.row_classes]
    is_sampled = np.random.default_rng(0).random(len(probabilities)) < probabilities
    row_indices = np.flatnonzero(is_sampled & (target.row_weights > 0))
    weights = np.rint(target.row_weights[row_indices] / probabilities[row_indices])
    return row_indices, np.clip(weights, 1, 2**32).astype(np.int64)


def _encode_ranges(column: BinnedColumn, bin_ranges: I64, row_indices: Indices) -> EncodedColumn:
    """Return the index in `bin_ranges` of each of some rows' bins. A bin in no range gives a missing value."""
    first_bins, last_bins = bin_ranges.T
    bins = np.arange(column.bin_count)
    range_indices: I32 = (np.searchsorted(first_bins, bins, "right") - 1).astype(np.int32)
    range_indices[last_bins[range_indices] < bins] = -1
    return EncodedColumn(Labels(np.arange(len(bin_ranges))), range_indices[column.row_bins[row_indices]])


def _compute_covers(bodies: list[I64], columns: list[BinnedColumn]) -> U64:
    """Return `CandidateBodies.covers` for `bodies`, over all training rows."""
    row_count = len(columns[0].row_bins)
    covers = np.zeros((len(bodies), (row_count + 63) // 64), np.uint64)
    for cover_bytes, body in zip(covers.view(np.uint8), bodies):
        is_covered = np.ones(row_count, np.bool_)
        for column_index, first_bin, last_bin in body.tolist():
            row_bins = columns[column_index].row_bins
            is_covered &= (first_bin <= row_bins) & (row_bins <= last_bin)
        packed = np.packbits(is_covered, bitorder="little")
        cover_bytes[: len(packed)] = packed
    return covers
