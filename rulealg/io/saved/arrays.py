"""Numeric arrays in a manifest. Unpacking checks every bound that a kernel relies on."""

from math import prod

import numpy as np
from numpy.typing import NDArray

from rulealg.arrays.fixed_point import MAX_DECIMALS, MAX_INTEGER_TOTAL, FixedPointArray
from rulealg.arrays.ragged import RaggedArray
from rulealg.arrays.types import Array, Indices
from rulealg.io.saved.archive import Manifest, check_integrity
from rulealg_kernels.arrays import F64, I32, I64

IDENTITY_BYTES = 16


def downcast_integers(values: Indices) -> Indices:
    """Return `values`, none of which is below -1, in the smallest signed dtype that holds them."""
    return values.astype(np.min_scalar_type(-1 - int(values.max(initial=0))))


def unpack_int32(array: Array, section: str, minimum: int, maximum: int, length: int | None = None) -> I32:
    """Validate an integer array from a file, and return a writable int32 copy.

    Parameters
    ----------
    array : ndarray
        The array as it was read.
    section : str
        Names the array in the error message.
    minimum, maximum : int
        The inclusive bounds of its values.
    length : int, optional
        The required length.
    """
    return _unpack_integers(array, section, minimum, maximum, length, np.int32)


def unpack_int64(array: Array, section: str, minimum: int, maximum: int, length: int | None = None) -> I64:
    """Validate an integer array from a file as `unpack_int32` does, and return a writable int64 copy."""
    return _unpack_integers(array, section, minimum, maximum, length, np.int64)


def _unpack_integers[Integer: (np.int32, np.int64)](
    array: Array, section: str, minimum: int, maximum: int, length: int | None, dtype: type[Integer]
) -> NDArray[Integer]:
    check_integrity(array.dtype.kind == "i" and length in (None, len(array)), section)
    if len(array):
        check_integrity(minimum <= int(array.min()) and int(array.max()) <= min(maximum, np.iinfo(dtype).max), section)
    return array.astype(dtype)


def unpack_floats(array: Array, section: str, shape: tuple[int, ...]) -> F64:
    """Return a writable float64 copy, with the given `shape`, of a flat array of finite numbers from a file."""
    check_integrity(len(array) == prod(shape) and np.isfinite(array).all(), section)
    return array.astype(np.float64).reshape(shape)


def pack_ragged_array(rows: RaggedArray) -> Manifest:
    """Return the size of each row, and the codes of all rows concatenated."""
    return {"sizes": downcast_integers(rows.sizes), "codes": downcast_integers(rows.values)}


def unpack_ragged_array(packed: Manifest, section: str, code_count: int, min_row_size: int = 0) -> RaggedArray:
    """Return the rows that `pack_ragged_array` wrote. Each must be strictly ascending and below `code_count`."""
    sizes = unpack_int32(packed["sizes"], section, min_row_size, code_count)
    codes = unpack_int32(packed["codes"], section, 0, code_count - 1)
    rows = RaggedArray.from_sizes(sizes, codes)
    check_integrity(rows.offsets[-1] == len(codes), section)
    is_ascending = np.ones(len(codes) + 1, np.bool_)
    np.greater(codes[1:], codes[:-1], out=is_ascending[1:-1])
    is_ascending[rows.offsets] = True  # the first code of a row has no predecessor
    check_integrity(is_ascending.all(), section)
    return rows


def pack_utilities(utilities: FixedPointArray) -> Manifest:
    """Return fixed-point utilities as their integer units and their number of decimal places."""
    return {"units": utilities.units, "digits": utilities.decimal_places}


def unpack_utilities(packed: Manifest | None, length: int) -> FixedPointArray | None:
    """Return the `length` utilities that `pack_utilities` wrote, or None if `packed` is None."""
    if packed is None:
        return None
    check_integrity(packed["digits"] in range(MAX_DECIMALS + 1), "the utilities")
    units = unpack_int64(packed["units"], "the utilities", -MAX_INTEGER_TOTAL, MAX_INTEGER_TOTAL, length)
    return FixedPointArray(units, int(packed["digits"]))


def unpack_identity(hex_text: str) -> bytes:
    """Return the identity of a database from its hexadecimal form."""
    identity = bytes.fromhex(hex_text)
    check_integrity(len(identity) == IDENTITY_BYTES, "the database identity")
    return identity
