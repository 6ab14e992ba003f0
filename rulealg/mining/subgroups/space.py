"""The conditions of a search, and its transactions laid out as the kernels' rows of atoms."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import comb

import numpy as np

from rulealg.arrays.ragged import RaggedArray, compute_offsets, compute_stable_order
from rulealg.arrays.types import Numbers
from rulealg.errors import InvalidValue
from rulealg.mining.subgroups.attributes import SearchAttribute, SingleValuedAtoms
from rulealg.mining.subgroups.cover_cache import ConditionCoverCache
from rulealg.model.items import Item
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import F64, I64, Records
lazy from rulealg_kernels.subgroups.structures import CANDIDATE_DTYPE, CONDITION_DTYPE, SubgroupData, write_column


class ConditionSpace:
    """All the conditions of some attributes, indexed in the order of their items.

    Parameters
    ----------
    attributes : sequence of SearchAttribute
        One for each column.
    transactions : I64
        The transaction of each row.
    context : ExecutionContext
        The memory budget.

    Attributes
    ----------
    row_count : int
        The number of rows.
    data : SubgroupData
        The rows and the conditions. Its `row_statistics` are empty, because they depend on the target.
    conditions : Records of CONDITION_DTYPE
        The same as `data.conditions`.
    cover_cache : ConditionCoverCache
        The bitsets of the conditions.
    """

    def __init__(self, attributes: Sequence[SearchAttribute], transactions: I64, context: ExecutionContext) -> None:
        self.row_count = len(transactions)
        self._attributes = sorted(filter(len, attributes), key=lambda attribute: attribute.column or "")
        self._condition_offsets = list(accumulate(map(len, self._attributes), initial=0))

        # A search passes over the columns after the one that it refines by, so those with the most atoms come first.
        single_valued = [attribute for attribute in self._attributes if attribute.is_single_valued]
        single_valued.sort(key=lambda attribute: -attribute.atom_count)
        multi_valued = [attribute for attribute in self._attributes if not attribute.is_single_valued]

        # A single-valued column has one more atom, for the rows that have none of its own.
        atom_counts = [attribute.atom_count + 1 for attribute in single_valued]
        atom_counts += [attribute.atom_count for attribute in multi_valued]
        atom_offsets = list(accumulate(atom_counts, initial=0))
        if atom_offsets[-1] >= 2**31:
            raise InvalidValue(f"A subgroup search takes fewer than 2**31 labels in total; got {atom_offsets[-1]:,}.")
        self._first_atom_by_attribute = dict(zip([*single_valued, *multi_valued], atom_offsets))

        self.conditions = self._encode_conditions(single_valued)
        self.data = self._lay_out_rows(single_valued, multi_valued, transactions, atom_offsets, context)
        self.cover_cache = ConditionCoverCache(self.data, context)

    def __len__(self) -> int:
        return self._condition_offsets[-1]

    @property
    def atom_count(self) -> int:
        """The number of atoms in all the columns."""
        return int(self.data.first_atoms[-1])

    @property
    def multi_valued_column(self) -> int:
        """The index of the kernels' last column, which stands for all the multi-valued attributes."""
        return len(self.data.first_atoms) - 2

    def _encode_conditions(self, single_valued: list[SearchAttribute]) -> Records:
        """Return the conditions of all the attributes, with atoms and groups numbered across the attributes."""
        column_by_attribute = {attribute: column for column, attribute in enumerate(single_valued)}
        conditions = np.empty(len(self), CONDITION_DTYPE)
        for attribute, (start, stop) in zip(self._attributes, pairwise(self._condition_offsets)):
            first_atom = self._first_atom_by_attribute[attribute]
            section = conditions[start:stop]
            section["start_atom"] = attribute.start_atoms + first_atom
            section["stop_atom"] = attribute.stop_atoms + first_atom
            section["is_negated"] = attribute.is_negated
            section["exclusion_group"] = attribute.exclusion_groups + first_atom
            section["column"] = column_by_attribute.get(attribute, len(single_valued))
        return conditions

    def _lay_out_rows(
        self,
        single_valued: list[SearchAttribute],
        multi_valued: list[SearchAttribute],
        transactions: I64,
        atom_offsets: list[int],
        context: ExecutionContext,
    ) -> SubgroupData:
        """Return the kernels' data, in which each row has the atoms of `single_valued` and then of `multi_valued`."""
        ragged_columns = {
            attribute: attribute.transaction_atoms.take(transactions)
            for attribute in multi_valued
            if isinstance(attribute.transaction_atoms, RaggedArray)
        }
        row_sizes = np.full(self.row_count, len(single_valued))
        for ragged in ragged_columns.values():
            row_sizes += ragged.sizes
        offsets = compute_offsets(row_sizes)
        context.reserve(4 * int(offsets[-1]))
        atoms = np.empty(offsets[-1], np.uint32)

        for column, attribute in enumerate(single_valued):
            column_atoms = attribute.transaction_atoms
            assert isinstance(column_atoms, SingleValuedAtoms)
            atom_by_code = np.add(column_atoms.atom_by_code, self._first_atom_by_attribute[attribute], dtype=np.int32)
            write_column(column_atoms.codes, transactions, atom_by_code, offsets, column, atoms)

        next_indices = offsets[:-1] + len(single_valued)  # where each row's next atom goes
        for attribute, ragged in ragged_columns.items():
            indices = np.repeat(next_indices - ragged.offsets[:-1], ragged.sizes) + np.arange(len(ragged.values))
            atoms[indices] = ragged.values + self._first_atom_by_attribute[attribute]
            next_indices += ragged.sizes

        first_atoms = np.array([*atom_offsets[: len(single_valued) + 1], atom_offsets[-1]], np.int64)
        return SubgroupData(offsets, atoms, np.empty(0, np.int64), self.conditions, first_atoms)

    def create_candidates(self, conditions: I64) -> Records:
        """Return `conditions` as candidates with infinite bounds, in the order of a search: by exclusion group."""
        candidates = np.empty(len(conditions), CANDIDATE_DTYPE)
        candidates["condition"] = conditions[compute_stable_order(self.conditions["exclusion_group"][conditions])]
        candidates["max_quality"] = np.inf
        candidates["max_count"] = np.inf
        return candidates

    def create_item(self, condition: int) -> Item:
        """Return the item for the condition at index `condition`."""
        attribute_index = bisect_right(self._condition_offsets, condition) - 1
        return self._attributes[attribute_index].create_item(condition - self._condition_offsets[attribute_index])

    def sum_range_weights(self, row_weights: Numbers) -> F64:
        """Return, for each condition, the total weight of the rows in its range of atoms. Negation is ignored."""
        occurrence_weights = np.repeat(row_weights, np.diff(self.data.offsets))
        atom_weights = np.bincount(self.data.atoms, occurrence_weights, self.atom_count)
        prefix_sums = np.append(0, atom_weights.cumsum())
        range_weights: F64 = prefix_sums[self.conditions["stop_atom"]] - prefix_sums[self.conditions["start_atom"]]
        return range_weights

    def count_descriptions(self, depth: int) -> int:
        """Return an upper bound on the number of descriptions with 1 to `depth` conditions."""
        # A description takes at most one condition from each set of mutually exclusive ones.
        set_count_by_size = Counter[int]()
        for attribute in self._attributes:
            negation_count = int(attribute.is_negated.sum())
            # Ranges all share group 0. Labels have a group each, so a description may negate several of them.
            has_several_groups = attribute.exclusion_groups.any()
            has_compatible_negations = negation_count > 0 and has_several_groups
            if attribute.is_single_valued and not has_compatible_negations:
                set_count_by_size[len(attribute)] += 1
            else:  # each condition excludes only its own negation
                set_count_by_size[2 if negation_count else 1] += len(attribute) - negation_count

        # The counts by size are the coefficients of the product of the polynomials (1 + set_size * x) ** set_count.
        counts_by_size = [1] + [0] * depth
        for set_size, set_count in set_count_by_size.items():
            counts_by_size = [
                sum(
                    counts_by_size[size - power] * comb(set_count, power) * set_size**power for power in range(size + 1)
                )
                for size in range(depth + 1)
            ]
        return sum(counts_by_size[1:])
