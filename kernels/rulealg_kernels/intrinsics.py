"""The machine operations that Numba does not expose, written in portable LLVM IR.

LLVM's own vectorized loops start at 16 or 32 elements, and most covers and itemsets are shorter than that.

An intrinsic receives the Numba types of its arguments, and returns its signature and a function that emits its code.
"""

from collections.abc import Callable, Sequence

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic

type Operands = Sequence[ir.Value]
type Definition = tuple[Signature, Callable[[BaseContext, ir.IRBuilder, Signature, Operands], ir.Value]]

BLOCK_WORDS = 8  # 64-bit words that are intersected in one vector
LANE_COUNT = 16  # 32-bit items that are copied in one vector

_INT64 = ir.IntType(64)
_INT32 = ir.IntType(32)
_MAX_INT32 = 2**31 - 1


def get_vector_pointer(
    context: BaseContext,
    builder: ir.IRBuilder,
    array_type: types.Array,
    array: ir.Value,
    start: ir.Value,
    vector_type: ir.VectorType,
) -> ir.Value:
    """Emit a pointer to the vector that starts at `array[start]`, with a bounds check if those are enabled."""
    array_struct = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        last_index = builder.add(start, _INT64(vector_type.count - 1))
        cgutils.do_boundscheck(context, builder, last_index, array_struct.nitems)
    return builder.bitcast(builder.gep(array_struct.data, [start]), vector_type.as_pointer())


def _call_llvm(builder: ir.IRBuilder, name: str, result_type: ir.Type, *operands: ir.Value) -> ir.Value:
    """Emit a call to the LLVM intrinsic `llvm.<name>`."""
    function_type = ir.FunctionType(result_type, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}"), operands)


def _broadcast_scalar(builder: ir.IRBuilder, vector_type: ir.VectorType, scalar: ir.Value) -> ir.Value:
    """Emit a vector with `scalar` in every lane."""
    zeros = vector_type(None)
    return builder.shuffle_vector(builder.insert_element(zeros, scalar, _INT32(0)), zeros, zeros)


@intrinsic  # type: ignore[untyped-decorator]
def popcount(typing_context: object, word: types.Type) -> Definition:
    """Return the number of set bits in a 64-bit `word`."""

    def emit_code(context: BaseContext, builder: ir.IRBuilder, signature: Signature, operands: Operands) -> ir.Value:
        return builder.ctpop(operands[0])

    return types.int64(types.uint64), emit_code


@intrinsic  # type: ignore[untyped-decorator]
def load_word(typing_context: object, address: types.Type) -> Definition:
    """Return the 64-bit integer at a memory `address`."""

    def emit_code(context: BaseContext, builder: ir.IRBuilder, signature: Signature, operands: Operands) -> ir.Value:
        return builder.load(builder.inttoptr(operands[0], _INT64.as_pointer()))

    return types.int64(types.int64), emit_code


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: object, array: types.Array, index: types.Type) -> Definition:
    """Start loading `array[index]` into the processor's cache."""

    def emit_code(context: BaseContext, builder: ir.IRBuilder, signature: Signature, operands: Operands) -> None:
        data = context.make_array(array)(context, builder, operands[0]).data
        address = builder.bitcast(builder.gep(data, [operands[1]]), cgutils.voidptr_t)
        read_access = _INT32(0)
        highest_locality = _INT32(3)
        data_cache = _INT32(1)
        _call_llvm(builder, "prefetch.p0", ir.VoidType(), address, read_access, highest_locality, data_cache)

    return types.void(array, types.int64), emit_code


@intrinsic  # type: ignore[untyped-decorator]
def intersect_blocks(
    typing_context: object, words: types.Array, out: types.Type, left: types.Type, right: types.Type, width: types.Type
) -> Definition:
    """Write the AND of the bitsets `left` and `right` of `words` to `out`, and return its population count.

    `width`, the number of words in each bitset, is a multiple of `BLOCK_WORDS`.
    """

    def emit_code(context: BaseContext, builder: ir.IRBuilder, signature: Signature, operands: Operands) -> ir.Value:
        array, *bitset_starts, word_count = operands
        vector_type = ir.VectorType(_INT64, BLOCK_WORDS)
        lane_totals = cgutils.alloca_once_value(builder, vector_type(None))
        with cgutils.for_range_slice(builder, _INT64(0), word_count, _INT64(BLOCK_WORDS)) as (word, _):
            out_pointer, left_pointer, right_pointer = (
                get_vector_pointer(context, builder, words, array, builder.add(start, word), vector_type)
                for start in bitset_starts
            )
            intersection = builder.and_(builder.load(left_pointer, align=8), builder.load(right_pointer, align=8))
            builder.store(intersection, out_pointer, align=8)
            lane_counts = _call_llvm(builder, f"ctpop.v{BLOCK_WORDS}i64", vector_type, intersection)
            builder.store(builder.add(builder.load(lane_totals), lane_counts), lane_totals)
        return _call_llvm(builder, f"vector.reduce.add.v{BLOCK_WORDS}i64", _INT64, builder.load(lane_totals))

    return types.int64(words, types.int64, types.int64, types.int64, types.int64), emit_code


@intrinsic  # type: ignore[untyped-decorator]
def insert_in_block(
    typing_context: object, values: types.Array, out: types.Type, source: types.Type, size: types.Type, item: types.Type
) -> Definition:
    """Copy the sorted `values[source:source + size]` to index `out`, with `item` inserted in order.

    All `LANE_COUNT` elements at `out` are written. Return the value that is shifted out of the last lane.
    """

    def emit_code(context: BaseContext, builder: ir.IRBuilder, signature: Signature, operands: Operands) -> ir.Value:
        array, out_start, source_start, value_count, new_item = operands
        vector_type = ir.VectorType(_INT32, LANE_COUNT)
        out_pointer = get_vector_pointer(context, builder, values, array, out_start, vector_type)
        source_pointer = get_vector_pointer(context, builder, values, array, source_start, vector_type)

        lane_indices = vector_type(list(range(LANE_COUNT)))
        is_used_lane = builder.icmp_signed("<", lane_indices, _broadcast_scalar(builder, vector_type, value_count))
        row = builder.select(
            is_used_lane, builder.load(source_pointer, align=4), vector_type([_MAX_INT32] * LANE_COUNT)
        )

        # Lane i of the result is max(row[i - 1], min(row[i], item)), with 0 for row[-1].
        shifted_row = builder.shuffle_vector(row, vector_type(None), vector_type([LANE_COUNT, *range(LANE_COUNT - 1)]))
        item_vector = _broadcast_scalar(builder, vector_type, new_item)
        clipped_row = _call_llvm(builder, f"smin.v{LANE_COUNT}i32", vector_type, row, item_vector)
        result = _call_llvm(builder, f"smax.v{LANE_COUNT}i32", vector_type, shifted_row, clipped_row)
        builder.store(result, out_pointer, align=4)
        return _call_llvm(builder, "smax.i32", _INT32, builder.extract_element(row, _INT32(LANE_COUNT - 1)), new_item)

    return types.int32(values, types.int64, types.int64, types.int32, types.int32), emit_code
