"""The array types that kernels take. Each kernel has one signature: callers pass these, contiguous and writable."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Bools = NDArray[np.bool_]
type F64 = NDArray[np.float64]
type I32 = NDArray[np.int32]
type I64 = NDArray[np.int64]
type U8 = NDArray[np.uint8]
type U32 = NDArray[np.uint32]  # an unsigned index avoids Numba's check for a negative index
type U64 = NDArray[np.uint64]
type Records = NDArray[Any]  # a structured array
type Record = Any  # an element of a structured array, whose fields are attributes in a kernel

# Casts for use in kernels. Numba compiles a helper again for each literal or integer width that it receives, and
# promotes a mix of signed and unsigned integers to a float.
signed: Callable[[object], int] = np.int64  # type: ignore[assignment]
unsigned: Callable[[object], int] = np.uint64  # type: ignore[assignment]


class Ragged(NamedTuple):
    """Rows of any length in CSR format: row i is `values[offsets[i]:offsets[i + 1]]`."""

    offsets: I64
    values: I32
