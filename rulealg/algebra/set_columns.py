"""Columns of sets: the values of set expressions, and the operators on them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

import rulealg_kernels as kernels
from rulealg.algebra.itemset_table import deduplicate_sets
from rulealg.arrays.ragged import RaggedArray, compute_new_indices, compute_offsets, indices_to_mask, split_range
from rulealg.arrays.types import Array, Indices
from rulealg.data.vocabulary import Vocabulary
from rulealg.runtime.context import create_nested_context
from rulealg_kernels.arrays import F64, I32, I64, U64, Bools, Ragged

_ROWS_PER_KERNEL_CALL = 1 << 17
_BITS_PER_WORD = 64


@dataclass(frozen=True, eq=False)
class PatternSets:
    """A set for each row: row i has `sets[indices[i]]`.

    Attributes
    ----------
    domain : Vocabulary
        The member of each code. Attribute values and column names are the items of the one column None.
    sets : RaggedArray
        Ascending codes. Some sets may be empty, unused or, unless `is_distinct`, equal.
    indices : int32 array
        The index in `sets` of each row's set.
    is_distinct : bool
        Whether equal sets are known to have equal indices.
    """

    domain: Vocabulary
    sets: RaggedArray
    indices: I32
    is_distinct: bool = False

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def sizes(self) -> I64:
        """The number of members in each row."""
        return self._reduce_sets(lambda sets: sets.sizes)

    def take(self, rows: Indices) -> PatternSets:
        """Return the column of `rows`, which may repeat. It shares `sets`."""
        return replace(self, indices=self.indices.take(rows))

    def limit_sets(self) -> PatternSets:
        """Return an equal column with no more sets than rows, so that a pass over the sets costs no more."""
        if len(self.sets) <= len(self):
            return self
        return PatternSets(self.domain, self.sets.take(self.indices), np.arange(len(self), dtype=np.int32))

    def drop_unused(self) -> PatternSets:
        """Return an equal column in which each set belongs to some row."""
        is_used = indices_to_mask(self.indices, len(self.sets))
        if is_used.all():
            return self
        sets = self.sets.take(np.flatnonzero(is_used))
        return replace(self, sets=sets, indices=compute_new_indices(is_used).take(self.indices))

    def deduplicate(self) -> PatternSets:
        """Return an equal column whose sets are distinct."""
        if self.is_distinct:
            return self
        sets, new_indices = deduplicate_sets(self.sets)
        return PatternSets(self.domain, sets, new_indices.take(self.indices), is_distinct=True)

    def with_domain(self, domain: Vocabulary) -> PatternSets:
        """Return an equal column in the codes of `domain`, which includes all members of this column's domain."""
        if len(domain) == len(self.domain):
            return replace(self, domain=domain)
        return replace(self, domain=domain, sets=self.sets.recode_values(domain.translate_codes(self.domain)))

    def map_members(self, new_codes: I32, domain: Vocabulary) -> PatternSets:
        """Return the sets of `new_codes[member]`, which are codes of `domain`. A member that maps to -1 is dropped."""
        column = self.limit_sets()
        offsets = np.zeros_like(column.sets.offsets)
        values = np.empty_like(column.sets.values)
        kernels.set_algebra.map_rows(column.sets.ragged, np.array(new_codes, np.int32), Ragged(offsets, values))
        return PatternSets(domain, RaggedArray(offsets, values[: offsets[-1]]), column.indices)

    def has_marked(self, mask: Bools) -> Bools:
        """Return a mask of the rows that have a member for which `mask[member]` is true."""
        return self._reduce_sets(lambda sets: sets.count_marked(np.array(mask, np.bool_)) > 0)

    def count_marked(self, mask: Bools) -> I64:
        """Return for each row the number of its members for which `mask[member]` is true."""
        return self._reduce_sets(lambda sets: sets.count_marked(np.array(mask, np.bool_)).astype(np.int64))

    def sum_members(self, addends: F64) -> F64:
        """Return for each row the sum of `addends[member]`."""
        return self._reduce_members(kernels.set_algebra.sum_rows, addends)

    def maximize_members(self, numbers: F64) -> F64:
        """Return for each row the highest `numbers[member]`, or -inf for an empty set. No number may be NaN."""
        return self._reduce_members(kernels.set_algebra.maximize_rows, numbers)

    def combine_bits(self, bits: U64) -> U64:
        """Return for each row the bitwise OR of `bits[member]`."""
        return self._reduce_members(kernels.set_algebra.combine_bits, bits)

    def _reduce_members(self, kernel: Callable[[Ragged, Array, Array], None], member_values: Array) -> Array:
        def run_kernel(sets: RaggedArray) -> Array:
            set_values = np.empty(len(sets), member_values.dtype)
            kernel(sets.ragged, member_values, set_values)
            return set_values

        return self._reduce_sets(run_kernel)

    def _reduce_sets(self, reduce_sets: Callable[[RaggedArray], Array]) -> Array:
        """Return for each row the value that `reduce_sets` gives its set: a boolean, or a number of 64 bits."""
        column = self.limit_sets()
        set_values = reduce_sets(column.sets)
        indices = np.require(column.indices, np.int32, ["C", "W"])
        row_values = np.empty(len(indices), set_values.dtype)
        if set_values.dtype == np.bool_:
            kernels.set_algebra.gather_bytes(set_values.view(np.uint8), indices, row_values.view(np.uint8))
        else:
            kernels.set_algebra.gather_words(set_values.view(np.uint64), indices, row_values.view(np.uint64))
        return row_values


def align_columns(left: PatternSets, right: PatternSets) -> tuple[PatternSets, PatternSets]:
    """Return both columns over the union of their domains."""
    if left.domain is right.domain:
        return left, right
    domain = left.domain | right.domain
    return left.with_domain(domain), right.with_domain(domain)


def count_common(left: PatternSets, right: PatternSets) -> I64:
    """Return the size of the intersection in each row of two aligned columns."""
    for column, constant in ((left, right), (right, left)):
        if len(constant.sets) == 1:
            return column.count_marked(indices_to_mask(constant.sets.values, len(column.domain)))
    if len(left.domain) <= _BITS_PER_WORD:
        bits = np.uint64(1) << np.arange(len(left.domain), dtype=np.uint64)
        return np.bitwise_count(left.combine_bits(bits) & right.combine_bits(bits)).astype(np.int64)
    counts = np.empty(len(left), np.int64)

    def count_span(span: slice) -> Iterator[None]:
        kernels.set_algebra.count_common(
            left.sets.ragged, left.indices[span], right.sets.ragged, right.indices[span], counts[span]
        )
        yield

    create_nested_context().map_tasks(count_span, split_range(len(left), _ROWS_PER_KERNEL_CALL))
    return counts


def compare_columns(symbol: str, left: PatternSets, right: PatternSets) -> Bools:
    """Return a mask of the rows of two aligned columns in which the comparison `symbol`, or "isdisjoint", holds."""
    if symbol in (">", ">="):
        return compare_columns(symbol.replace(">", "<"), right, left)
    mask: Bools
    if symbol == "!=":
        mask = ~compare_columns("==", left, right)
    elif symbol == "==" and left.sets is right.sets and left.is_distinct:
        mask = left.indices == right.indices
    elif symbol == "isdisjoint":
        mask = count_common(left, right) == 0
    else:
        left_sizes = left.sizes
        mask = count_common(left, right) == left_sizes
        if symbol != "<=":
            mask &= left_sizes == right.sizes if symbol == "==" else left_sizes < right.sizes
    return mask


def compute_combined_sizes(symbol: str, left: PatternSets, right: PatternSets) -> I64:
    """Return the size of each row of `combine_columns(symbol, left, right)`, without building the sets."""
    common_sizes = count_common(left, right)
    if symbol == "&":
        return common_sizes
    sizes = left.sizes - common_sizes
    if symbol != "-":
        sizes += right.sizes if symbol == "|" else right.sizes - common_sizes
    return sizes


def combine_columns(symbol: str, left: PatternSets, right: PatternSets) -> PatternSets:
    """Apply the set operator "|", "&", "-" or "^" to each row of two aligned columns."""
    indices = np.arange(len(left), dtype=np.int32)
    if len(right.sets) == 1:
        indices, left, right = _select_set_rows(left, right)
    elif len(left.sets) == 1:
        indices, right, left = _select_set_rows(right, left)
    offsets = compute_offsets(compute_combined_sizes(symbol, left, right))
    algebra = kernels.set_algebra
    kept_members = {
        "|": algebra.LEFT_ONLY + algebra.COMMON + algebra.RIGHT_ONLY,
        "&": algebra.COMMON,
        "-": algebra.LEFT_ONLY,
        "^": algebra.LEFT_ONLY + algebra.RIGHT_ONLY,
    }[symbol]
    context = create_nested_context()
    context.check_memory(np.dtype(np.int32).itemsize * int(offsets[-1]))
    values = np.empty(offsets[-1], np.int32)

    def merge_span(span: slice) -> Iterator[None]:
        operands = left.sets.ragged, left.indices[span], right.sets.ragged, right.indices[span]
        algebra.merge_rows(*operands, kept_members, offsets[span.start : span.stop + 1], values)
        yield

    context.map_tasks(merge_span, split_range(len(left), _ROWS_PER_KERNEL_CALL))
    return PatternSets(left.domain, RaggedArray(offsets, values), indices)


def _select_set_rows(column: PatternSets, constant: PatternSets) -> tuple[I32, PatternSets, PatternSets]:
    """Return both columns with one row for each set of `column`, after the index among those of each original row."""
    column = column.limit_sets()
    set_indices = np.arange(len(column.sets), dtype=np.int32)
    return column.indices, replace(column, indices=set_indices), replace(constant, indices=np.zeros_like(set_indices))
