"""The covers of a search's conditions as bitsets, built on demand."""

import numpy as np

from rulealg.arrays.bitsets import pack_mask, set_bits
from rulealg.arrays.ragged import compute_new_indices, indices_to_mask
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import I64, U64, Records
lazy from rulealg_kernels.subgroups.covers import build_covers
lazy from rulealg_kernels.subgroups.structures import SubgroupData

_MAX_CACHE_BYTES = 1 << 27
_GROWTH_FACTOR = 4
# Up to this many covers, plus one for each column, are built faster one by one than in a pass over all the atoms.
_MAX_SEPARATE_COVERS = 8


class ConditionCoverCache:
    """Bitsets over the rows of `data`, each in a slot of one matrix. The cache is cleared when it is full.

    Slot 0 is the cover of all the rows. The class is not thread-safe.

    Attributes
    ----------
    external_sizes : list of int
        The number of literals in each external condition: one that is known only by its cover.
    """

    def __init__(self, data: SubgroupData, context: ExecutionContext) -> None:
        self.external_sizes: list[int] = []
        self._external_covers: list[U64] = []
        self._data = data
        self._context = context
        self._reservation = context.reserve()
        self._clear_slots()

    def add_external_condition(self, cover: U64, size: int) -> int:
        """Store a condition of `size` literals by its `cover`. Return its index, which follows all the others."""
        self._context.reserve(cover.nbytes)
        self._external_covers.append(cover.copy())
        self.external_sizes.append(size)
        return len(self._data.conditions) + len(self._external_covers) - 1

    def get_covers(self, descriptions: I64) -> tuple[U64, I64]:
        """Return a matrix of covers, and `descriptions` with each condition replaced by its slot in that matrix.

        The padding, -1, is unchanged. Both arrays stay valid after later calls.
        """
        self._extend_slot_table()
        missing_conditions = np.unique(descriptions[self._slot_by_condition[descriptions] == 0])
        if len(missing_conditions):
            required_bytes = (self._slot_count + len(missing_conditions)) * self._covers[0].nbytes
            if self._slot_count > 1 and required_bytes > _MAX_CACHE_BYTES:
                self._clear_slots()
                return self.get_covers(descriptions)
            self._add_covers(missing_conditions)
        return self._covers, self._slot_by_condition[descriptions]

    def _clear_slots(self) -> None:
        """Start a new matrix. The old one is left intact, as other threads may still read it."""
        self._reservation.release()
        row_count = len(self._data.offsets) - 1
        self._covers = pack_mask(np.ones((1, row_count), np.bool_))
        self._slot_count = 1
        # 0 means not cached. The last entry maps the padding, -1, to itself.
        self._slot_by_condition: I64 = np.full(1, -1, np.int64)

    def _extend_slot_table(self) -> None:
        """Give `_slot_by_condition` an entry for every condition."""
        condition_count = len(self._data.conditions) + len(self._external_covers)
        new_count = condition_count + 1 - len(self._slot_by_condition)
        if new_count > 0:
            self._slot_by_condition = np.concatenate(
                [self._slot_by_condition[:-1], np.zeros(new_count, np.int64), [-1]]
            )

    def _allocate_slots(self, count: int) -> U64:
        """Return the next `count` slots, uninitialized. The matrix grows if it must."""
        start = self._slot_count
        stop = start + count
        if stop > len(self._covers):
            old_covers = self._covers
            cover_bytes = old_covers[0].nbytes
            capacity = max(stop, min(_GROWTH_FACTOR * stop, _MAX_CACHE_BYTES // (cover_bytes + 1)))
            self._reservation.grow((capacity - len(old_covers)) * cover_bytes)
            self._covers = np.empty((capacity, old_covers.shape[1]), np.uint64)
            self._covers[:start] = old_covers[:start]
        self._slot_count = stop
        return self._covers[start:stop]

    def _add_covers(self, conditions: I64) -> None:
        """Compute the covers of distinct `conditions`, and assign each a slot."""
        internal_count = len(self._data.conditions)
        internal = conditions[conditions < internal_count]
        external = conditions[conditions >= internal_count]
        records = self._data.conditions[internal]
        is_batched = records["stop_atom"] - records["start_atom"] == 1
        if np.count_nonzero(is_batched) <= len(self._data.first_atoms) + _MAX_SEPARATE_COVERS:
            is_batched[:] = False
        separate = internal[~is_batched]
        batched = internal[is_batched]

        first_slot = self._slot_count
        out = self._allocate_slots(len(conditions))
        build_covers(self._data, separate, out[: len(separate)])
        if len(batched):
            self._build_atom_covers(records[is_batched], out[len(separate) : len(internal)])
        for index, condition in enumerate(external.tolist(), len(internal)):
            out[index] = self._external_covers[condition - internal_count]
        self._slot_by_condition[np.concatenate([separate, batched, external])] = np.arange(first_slot, self._slot_count)

    def _build_atom_covers(self, conditions: Records, out: U64) -> None:
        """Write the covers of `conditions`, which test one atom each, to `out` in one pass over the rows."""
        data = self._data
        is_requested = indices_to_mask(conditions["start_atom"], data.first_atoms[-1])
        index_by_atom = compute_new_indices(is_requested).astype(np.int64)
        occurrences = np.flatnonzero(is_requested[data.atoms])
        rows = np.searchsorted(data.offsets, occurrences, "right") - 1
        atom_covers = np.zeros((np.count_nonzero(is_requested), out.shape[1]), np.uint64)
        set_bits(atom_covers, index_by_atom[data.atoms[occurrences]], rows)
        atom_covers.take(index_by_atom[conditions["start_atom"]], axis=0, out=out, mode="clip")  # "clip" is unbuffered
        out[conditions["is_negated"] != 0] ^= self._covers[0]
