"""The inputs and the workspace of a subgroup search.

atom
    A bin, a label or an ontology term. Atoms are numbered consecutively, column by column.
row
    The ascending atoms of one transaction: one for each single-valued column, then any number from the multi-valued
    columns. The kernels treat all the multi-valued columns as one last column.
condition
    A range of the atoms of one column, or the complement of one. A description is a conjunction of conditions.
statistics
    A vector of `STATISTIC_COUNT` sums over some rows. They are fixed-point integers, so a sum is the same in any order.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from rulealg_kernels.arrays import F64, I32, I64, U32, Record, Records, unsigned
from rulealg_kernels.intrinsics import get_vector_pointer
from rulealg_kernels.jit import helper, kernel

# Indices into a vector of statistics.
COUNT = 0  # the weight of the rows
TOTAL = 1  # the sum of the target
SQUARES = 2  # the sum of its square
DEVIATIONS = 3  # the sum of squared deviations from the overall mean in the requested direction, for the upper bound
STATISTIC_COUNT = 4

# Indices into a result record, which starts with COUNT, TOTAL and SQUARES.
SIZE = 3  # the number of conditions
DESCRIPTION = 4  # the start of the conditions, which are padded with -1

CONDITION_DTYPE = np.dtype(
    [
        ("start_atom", np.int32),
        ("stop_atom", np.int32),  # exclusive
        ("is_negated", np.int32),
        ("exclusion_group", np.int32),  # a description has at most one condition of each group
        ("column", np.int32),  # the index of the atom within a row, or of the first multi-valued atom
    ]
)

# A condition that may be added to a description, with upper bounds for the result and all its refinements.
CANDIDATE_DTYPE = np.dtype([("condition", np.int64), ("max_quality", np.float64), ("max_count", np.float64)])

# The state of one level of the depth-first search.
FRAME_DTYPE = np.dtype(
    [
        ("row_count", np.int64),  # -1 if the level's sums came from a cube, so that its rows were never selected
        ("candidate_count", np.int64),
        ("next_candidate", np.int64),
        ("split_column", np.int64),  # the column of the candidates that are being added
        ("first_column", np.int64),  # the columns that remain after it, inclusive
        ("last_column", np.int64),
        ("shares_pass", np.int64),  # whether the candidates of `split_column` share a table or a cube
        ("is_table_filled", np.int64),
    ]
)


class SubgroupData(NamedTuple):
    """The rows and the conditions of a search."""

    offsets: I64  # (row_count + 1,): the start of each row in `atoms`
    atoms: U32
    row_statistics: I64  # (row_count * STATISTIC_COUNT,)
    conditions: Records  # of CONDITION_DTYPE
    first_atoms: I64  # the first atom of each single-valued column, then of the multi-valued one, then the atom count


class SubgroupLimits(NamedTuple):
    """The constraints on the results of a search."""

    min_count: int
    guaranteed_count: int  # `min_count`, less the amount by which the heaviest row can exceed it
    depth: int  # the most conditions to add
    allows_redundant: bool  # whether a condition may leave the cover unchanged
    min_z_score: float  # of the second and each later condition; 0 disables the test
    batch_size: int  # a kernel returns once it has this many results


class QualityThreshold(NamedTuple):
    """The worst of the top k subgroups so far. Of equal qualities the higher count wins, and then the smaller size."""

    quality: float
    covered_count: float
    size: int


class SubgroupStack(NamedTuple):
    """The workspace of a depth-first search. Level i belongs to the first i conditions of `path`."""

    level: I64  # (1,): the current level, or -1 when the search is complete
    frames: Records  # (depth,), of FRAME_DTYPE
    path: I64  # (depth,): the conditions of the current description
    rows: U32  # (depth, row_count + 1): the rows that each level covers
    sums: I64  # (depth, (atom_count + 2) * STATISTIC_COUNT): prefix sums by atom, then the statistics of all its rows
    candidates: Records  # (depth, condition_count), of CANDIDATE_DTYPE
    table: I64  # two-dimensional prefix sums, for the last level but one
    cube: I64  # three-dimensional prefix sums, for the level before that
    cube_offsets: I64  # the start of each column's part of `cube`; the bitwise complement of it until that is filled


class SubgroupBuffer(NamedTuple):
    """Receives the results of one kernel call."""

    records: I64  # (capacity, DESCRIPTION + depth)
    qualities: F64  # (capacity,)


@intrinsic  # type: ignore[untyped-decorator]
def add_statistics(typing_context: object, out: object, out_index: object, source: object, source_index: object) -> Any:
    """Add vector `source_index` of the flat array `source` to vector `out_index` of `out`, in one SIMD instruction."""

    def emit_code(context: object, builder: ir.IRBuilder, signature: object, arguments: list[ir.Value]) -> None:
        word_type = ir.IntType(64)
        vector_type = ir.VectorType(word_type, STATISTIC_COUNT)

        def get_pointer(array_type: object, array: ir.Value, index: ir.Value) -> ir.Value:
            return get_vector_pointer(
                context, builder, array_type, array, builder.mul(index, word_type(STATISTIC_COUNT)), vector_type
            )

        out_pointer = get_pointer(out, *arguments[:2])
        source_pointer = get_pointer(source, *arguments[2:])
        total = builder.add(builder.load(out_pointer, align=8), builder.load(source_pointer, align=8))
        builder.store(total, out_pointer, align=8)

    return types.void(out, types.int64, source, types.int64), emit_code


@helper
def get_multi_valued_column(data: SubgroupData) -> int:
    """Return the index of the last column, in which a row has any number of atoms."""
    return len(data.first_atoms) - 2


@helper
def matches_condition(data: SubgroupData, row: int, condition: Record) -> bool:
    """Return whether `row` satisfies `condition`."""
    index = data.offsets[unsigned(row)] + condition.column
    if condition.column == get_multi_valued_column(data):
        stop = data.offsets[unsigned(row + 1)]
        while index < stop and data.atoms[unsigned(index)] < condition.start_atom:
            index += 1
        if index == stop:
            return bool(condition.is_negated)
    # An atom below `start_atom` wraps around to a large offset, so one comparison tests both ends of the range.
    offset = unsigned(data.atoms[unsigned(index)] - condition.start_atom)
    is_in_range = offset < condition.stop_atom - condition.start_atom
    return bool(is_in_range != condition.is_negated)


@kernel
def write_column(codes: I32, transactions: I64, atom_by_code: I32, offsets: I64, column: int, atoms: U32) -> None:
    """Write each row's atom of one single-valued column.

    Parameters
    ----------
    codes : I32, shape (transaction_count,)
        The label code of each transaction, or -1 for a missing value.
    transactions : I64, shape (row_count,)
        The transaction of each row.
    atom_by_code : I32, shape (label_count + 1,)
        The atom of each code. The last entry is for a missing value.
    offsets : I64, shape (row_count + 1,)
        The start of each row in `atoms`.
    column : int
        The index of the column within a row.
    atoms : U32
        Receives the atoms.
    """
    for row in range(len(transactions)):
        atoms[unsigned(offsets[row] + column)] = atom_by_code[codes[unsigned(transactions[row])]]
