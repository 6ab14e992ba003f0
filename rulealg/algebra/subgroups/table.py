"""Columnar storage of subgroups."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Self, override
from zlib import crc32

import numpy as np

from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.algebra.provenance import NO_PROVENANCE, Provenance, merge_provenance
from rulealg.algebra.search_space import SearchSpace
from rulealg.algebra.subgroups.counting import maximize_over_simpler
from rulealg.algebra.subgroups.counts import SubgroupCounts
from rulealg.algebra.subgroups.statistics import SubgroupStatistics
from rulealg.algebra.table import DatabaseFingerprint, PatternTable
from rulealg.arrays.ragged import RaggedArray, pack_pairs
from rulealg.arrays.types import Indices, Numbers
from rulealg.data.backend import DatabaseProtocol
from rulealg.data.labels import EncodedColumn
from rulealg.data.targets import TargetValues
from rulealg.data.view import View
from rulealg.data.vocabulary import Vocabulary
from rulealg.errors import InvalidValue
from rulealg.expressions.provisos import Proviso
from rulealg.measures.qualities import Quality
from rulealg.model.items import item
from rulealg.model.subgroups import Target, format_target, get_target_sort_key
from rulealg_kernels.arrays import I32, I64, Bools


class SubgroupTable(PatternTable):
    """An immutable table of distinct subgroups. Its one side is the description, and a target stands in for the head.

    Parameters
    ----------
    itemsets : ItemsetTable
        The distinct descriptions. Their counts are not used, because a subgroup's count depends on its target.
    descriptions : int32 array
        The index in `itemsets` of each row's description.
    statistics : SubgroupStatistics
        The target, the sums and the quality of each row.
    data : Database or DatabaseFingerprint
        The database that the statistics are from, or its fingerprint if the table was saved or pickled.
    provenance : Provenance
        How the subgroups were selected. An unknown search space is replaced with an empty one.
    """

    shows_column_names = True

    def __init__(
        self,
        itemsets: ItemsetTable,
        descriptions: I32,
        statistics: SubgroupStatistics,
        data: DatabaseProtocol | DatabaseFingerprint,
        provenance: Provenance = NO_PROVENANCE,
    ) -> None:
        self.statistics = statistics
        self.search_space = provenance.search_space or SearchSpace()
        if provenance.search_space is None:
            provenance = replace(provenance, search_space=self.search_space)
        super().__init__(itemsets, (descriptions,), statistics.counts, data, provenance=provenance)

    @classmethod
    def from_sets(
        cls,
        vocabulary: Vocabulary,
        sets: RaggedArray,
        descriptions: I32,
        statistics: SubgroupStatistics,
        data: DatabaseProtocol | DatabaseFingerprint,
        provenance: Provenance = NO_PROVENANCE,
    ) -> Self:
        """Return a table whose `descriptions` index the distinct `sets`, which are in the codes of `vocabulary`."""
        itemsets = ItemsetTable(vocabulary, sets, np.zeros(len(sets), np.int64))
        return cls(itemsets, descriptions, statistics, data, provenance)

    @override
    def __reduce__(self) -> tuple[object, ...]:
        itemsets, (descriptions,) = self.detach_itemsets()
        uncached_statistics = replace(self.statistics)
        return SubgroupTable, (itemsets, descriptions, uncached_statistics, self.create_fingerprint(), self.provenance)

    @property
    @override
    def view(self) -> View:
        """The view of `database`, which is always in memory."""
        return super().view.require_rows("Counting subgroups")

    # Schema

    @property
    @override
    def noun(self) -> str:
        """The name of one row in messages."""
        return "subgroup"

    @property
    @override
    def side_names(self) -> tuple[str, ...]:
        """The name of the one side."""
        return ("description",)

    @property
    @override
    def default_sort_measure(self) -> str:
        """The measure to sort by if the user names none."""
        return "quality"

    @property
    @override
    def display_measures(self) -> tuple[str, ...]:
        """The measures that a printed table shows."""
        if self.statistics.is_numeric:
            return (*self._leading_measures, "target_mean")
        return (*self._leading_measures, "precision", "lift")

    @property
    @override
    def export_measures(self) -> tuple[str, ...]:
        """The measures to export if the user names none."""
        if self.statistics.is_numeric:
            return (*self._leading_measures, "support", "target_mean", "target_std", "z", "p_value")
        return (*self._leading_measures, "support", "positives", "precision", "lift", "wracc", "p_value")

    @property
    def _leading_measures(self) -> tuple[str, ...]:
        return ("count",) if self.statistics.lacks_qualities else ("quality", "count")

    @override
    def get_text_columns(self) -> dict[str, EncodedColumn]:
        """Return the column "target"."""
        return {"target": EncodedColumn.from_codes(list(map(format_target, self.targets)), self.head_indices)}

    @override
    def get_sides(self, side_name: str | None) -> tuple[I32, ...]:
        """Return the description in a tuple. It is also called "body"."""
        return super().get_sides(None if side_name == "body" else side_name)

    # Targets

    @property
    def targets(self) -> tuple[Target, ...]:
        """The distinct targets that were searched for, sorted."""
        return self.statistics.targets

    @property
    @override
    def head_indices(self) -> I32:
        """The index in `targets` of each row's target."""
        return self.statistics.target_indices

    @property
    def missing_target_count(self) -> int:
        """The highest number of transactions, over the targets, in which a target is missing."""
        counted = min((baseline.n for baseline in self.statistics.baselines), default=self.transaction_count)
        return self.transaction_count - counted

    def mark_known_transactions(self, targets: Iterable[Target]) -> Bools:
        """Return a mask of the database's transactions in which none of `targets` is missing."""
        view = self.view
        mask = np.ones(view.size, np.bool_)
        if self.missing_target_count:
            for target in targets:
                mask &= TargetValues.from_target(target, view, allow_unknown_class=True).is_known
        return mask

    # Provenance

    @property
    def test_count(self) -> int:
        """The number of subgroups that the searches could have found."""
        return self.search_space.count_subgroup_tests(len(self))

    @override
    def describe_as_candidates(self) -> SearchSpace:
        """Return one test for each subgroup, named by a digest of their sums, so that a union adds only other ones."""
        if not len(self):
            return SearchSpace()
        digest = crc32(b"".join(column.tobytes() for column in self.get_count_columns()))
        return SearchSpace.from_subgroup_searches({f"candidates {digest:08x}": len(self)})

    @override
    def get_count_columns(self) -> list[Numbers]:
        """Return the count and total of each subgroup, and the total of its target."""
        return [self.statistics.counts, self.statistics.totals, self.statistics.overall.total]

    # Copies

    @override
    def replace(
        self,
        *,
        itemsets: ItemsetTable | None = None,
        sides: tuple[I32, ...] | None = None,
        counts: I64 | None = None,
        data: DatabaseProtocol | DatabaseFingerprint | None = None,
        proviso: Proviso | None = None,
        provenance: Provenance | None = None,
        statistics: SubgroupStatistics | None = None,
    ) -> Self:
        """Return a copy in which the given values are replaced. Counts are part of `statistics`."""
        assert counts is None, "the counts of subgroups are in their statistics"
        assert not proviso, "subgroups have no conditions"
        return type(self)(
            self.itemsets if itemsets is None else itemsets,
            self.sides[0] if sides is None else sides[0],
            self.statistics if statistics is None else statistics,
            self.data if data is None else data,
            self.provenance if provenance is None else provenance,
        )

    def with_quality(self, quality: Quality) -> Self:
        """Return the same subgroups with the values of `quality`."""
        maximize_simpler = partial(maximize_over_simpler, self, self.statistics)
        return self.replace(statistics=self.statistics.with_quality(quality, maximize_simpler, self.evaluate_leaf))

    def detach_row(self, index: int) -> Self:
        """Return a table of the row at `index` without the database, the other targets, or the items' labels."""
        statistics = self.statistics.take(slice(index, index + 1))
        target_index = statistics.target_indices[0]
        first_index = np.zeros(1, np.int32)
        statistics = replace(
            statistics,
            targets=(statistics.targets[target_index],),
            baselines=(statistics.baselines[target_index],),
            target_indices=first_index,
        )
        placeholder_labels = range(statistics.sizes[0])
        vocabulary = Vocabulary.from_items(map(item, placeholder_labels))
        sets = RaggedArray.from_lists([placeholder_labels])
        provenance = self.provenance.take(slice(index, index + 1))
        return self.from_sets(vocabulary, sets, first_index, statistics, self.create_fingerprint(), provenance)

    # Row operators

    @override
    def take(self, indices: Indices | slice) -> Self:
        """Return the rows at `indices`, which must be distinct."""
        descriptions = np.array(self.sides[0][indices])
        provenance = self.provenance.take(indices)
        return type(self)(self.itemsets, descriptions, self.statistics.take(indices), self.data, provenance)

    @override
    def concat(self, other: Self) -> Self:
        """Return these rows followed by those of `other`, which are ranked again if they have another quality."""
        targets = sort_targets([*self.targets, *other.targets])
        parts = [other.statistics]
        if self.targets:
            parts = [self.statistics, self._align_quality(other).statistics]
        itemsets, new_indices = self.itemsets.merge_itemsets(other.itemsets)
        return type(self)(
            itemsets,
            np.concatenate([self.sides[0], new_indices[other.sides[0]]]),
            SubgroupStatistics.concat(parts, targets),
            self.data if self.is_bound else other.data,
            merge_provenance(self, other),
        )

    def _align_quality(self, other: Self) -> Self:
        """Return `other` with the quality of this table, or raise `InvalidValue` if that is not possible."""
        quality = self.statistics.quality
        if quality == other.statistics.quality:
            return other
        if quality.direction != other.statistics.quality.direction:
            raise InvalidValue(
                "These subgroups were searched for in different directions, so their qualities and p-values are not "
                "comparable.",
                hint='Search with direction="both", or pass that to Subgroups.of([*a, *b], db).',
            )
        if quality.lacks_formula:
            raise InvalidValue(f"The quality {quality} was not saved.", hint="Use a.on(db, quality=...) | b.")
        return other.with_quality(quality)

    # Keys and measures

    @override
    def compute_keys_in(self, other: Self) -> I64:
        """Return the key that each row would have in `other`. It is negative if its description or target is absent."""
        descriptions = other.itemsets.find_indices(self.itemsets)[self.sides[0]]
        return pack_pairs(descriptions, self.statistics.find_target_indices(other.targets))

    @override
    def compute_item_order_keys(self) -> I64:
        """Return a key for each row that sorts by the size of the description, its items, and then the target."""
        return pack_pairs(self.itemsets.sets.ranks[self.sides[0]], self.head_indices)

    @override
    def as_counts(self) -> SubgroupCounts:
        """Return the counts that a measure's formula reads."""
        maximize_simpler = partial(maximize_over_simpler, self, self.statistics)
        return SubgroupCounts(self.statistics, maximize_simpler, evaluate_leaf=self.evaluate_leaf)


def sort_targets(targets: Iterable[Target]) -> list[Target]:
    """Return the distinct `targets` in order, or raise `InvalidValue` if they mix classes and numeric columns."""
    sorted_targets = sorted(set(targets), key=get_target_sort_key)
    if len({isinstance(target, str) for target in sorted_targets}) > 1:
        raise InvalidValue("One collection cannot mix subgroups of classes with subgroups of numbers.")
    return sorted_targets
