"""Validation of numeric arguments, and of the memory that a call needs."""

from collections.abc import Sequence
from math import inf

import numpy as np

from rulealg.errors import InvalidType, InvalidValue, ResultTooLarge
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import F64


def validate_floats(values: object, name: str, shapes: Sequence[tuple[int, ...]], minimum: float = -inf) -> F64:
    """Return `values` as a new array of finite floats.

    Parameters
    ----------
    values : array-like
        The argument.
    name : str
        Describes the argument in an error message.
    shapes : sequence of tuple
        The shapes that it may have.
    minimum : float
        The inclusive lower bound of its values.

    Raises
    ------
    InvalidType
        If `values` is not numeric.
    InvalidValue
        If it has another shape, or a value that is not finite or is below `minimum`.
    """
    try:
        floats = np.asarray(values, np.float64).copy()
    except TypeError, ValueError:
        raise InvalidType(f"{name} must be numeric; got {values!r:.80}.") from None
    if floats.shape not in shapes:
        raise InvalidValue(f"{name} must have shape {' or '.join(map(str, shapes))}; got {floats.shape}.")
    invalid_values = floats[~(np.isfinite(floats) & (floats >= minimum))]
    if len(invalid_values):
        requirement = "finite" if minimum == -inf else f"finite and at least {minimum}"
        raise InvalidValue(f"{name} must be {requirement}; got {invalid_values[0]}.")
    return floats


def check_allocation(byte_count: int, description: str, hint: str) -> None:
    """Raise `ResultTooLarge`, with `description` as its subject, if `byte_count` exceeds the default memory limit."""
    try:
        ExecutionContext().check_memory(byte_count)
    except ResultTooLarge:
        message = f"{description} would take {byte_count // 10**6:,} MB, over half of the available memory."
        raise ResultTooLarge(message, hint=hint) from None
