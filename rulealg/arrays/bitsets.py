"""Conversions between boolean masks and bitsets. Bit i of a bitset is bit `i % 64` of its word `i // 64`."""

import numpy as np
lazy from bitarray import bitarray, frozenbitarray

from rulealg.arrays.types import Indices
from rulealg_kernels.arrays import U64, Bools


def mask_to_bitarray(mask: Bools) -> frozenbitarray:
    """Return a one-dimensional `mask` as an immutable bit array."""
    bits = bitarray(endian="little")
    bits.pack(mask.tobytes())
    return frozenbitarray(bits)


def bitarray_to_mask(bits: bitarray) -> Bools:
    """Return a bit array as a read-only mask."""
    return np.frombuffer(bits.unpack(), np.bool_)


def pack_mask(mask: Bools) -> U64:
    """Pack the last axis of `mask` into 64-bit words, padded with zeros, as the kernels take them."""
    packed_bytes = np.packbits(mask, axis=-1, bitorder="little")
    word_count = (mask.shape[-1] + 63) // 64
    words = np.zeros((*mask.shape[:-1], word_count), np.uint64)
    words.view(np.uint8)[..., : packed_bytes.shape[-1]] = packed_bytes
    return words


def unpack_mask(words: U64, length: int) -> Bools:
    """Unpack the first `length` bits of the last axis of `words` into a mask."""
    return np.unpackbits(words.view(np.uint8), axis=-1, count=length, bitorder="little").view(np.bool_)


def set_bits(bitsets: U64, row_indices: Indices, bit_indices: Indices) -> None:
    """Set bit `bit_indices[i]` in row `row_indices[i]` of the contiguous matrix `bitsets`, for each i."""
    word_indices = row_indices * bitsets.shape[1] + (bit_indices >> 6)
    np.bitwise_or.at(bitsets.reshape(-1), word_indices, 1 << (bit_indices & 63).astype(np.uint64))
