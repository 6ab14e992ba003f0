"""The memory budget of a call, and the reservations that are charged to it before memory is allocated."""

import threading
from math import prod
from types import TracebackType
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rulealg.errors import ResultTooLarge
from rulealg.messages import Call, Keyword, Parameter
from rulealg.runtime.lazy import cached
from rulealg.runtime.resources import get_available_memory

# Under the default limit, this much may be reserved without the cost of asking the system what is available.
_UNCHECKED_MEMORY_BYTES = 1 << 24


class MemoryBudget:
    """A thread-safe count of reserved bytes, with a limit.

    Parameters
    ----------
    limit : int or None
        The limit in bytes. If None, it is half of the memory that is available when the limit is first read.
    """

    def __init__(self, limit: int | None) -> None:
        self._explicit_limit = limit
        self.lock = threading.Lock()  # guards `reserved_bytes` and the size of every reservation
        self.reserved_bytes = 0

    @cached
    def limit(self) -> int:
        """The limit in bytes."""
        return self._explicit_limit or max(get_available_memory() // 2, 1)

    def check_capacity(self, byte_count: int) -> None:
        """Raise `ResultTooLarge` if reserving `byte_count` more bytes would exceed the limit."""
        total_bytes = self.reserved_bytes + byte_count
        if total_bytes <= (self._explicit_limit or _UNCHECKED_MEMORY_BYTES) or total_bytes <= self.limit:
            return
        limit_text = f"{self.limit // 10**6:,.0f} MB" if self.limit >= 10**7 else f"{self.limit:,.0f} bytes"
        raise ResultTooLarge(
            f"The result needs more than the memory limit of {limit_text}.",
            hint=t"Try a higher threshold ({Parameter('min_support')}, {Parameter('min_confidence')} or "
            t"{Parameter('min_utility')}), a smaller size or depth, {Keyword('where')}, {Keyword('top')} or closed "
            t"itemsets; {Call('count_itemsets')} counts the itemsets without building them. "
            t"{Keyword('memory_limit')} raises the limit.",
        )


class Reservation:
    """Bytes that count against a memory budget until they are released. All methods are thread-safe.

    Create one with `ExecutionContext.reserve`. In a `with` statement, it is released if the block succeeds. After an
    exception it stays charged, because the traceback still references the arrays and other threads have yet to stop.

    Attributes
    ----------
    byte_count : int
        The current size.
    """

    __slots__ = ("_budget", "byte_count")

    def __init__(self, budget: MemoryBudget) -> None:
        self._budget = budget
        self.byte_count = 0

    def grow(self, byte_count: int) -> None:
        """Reserve `byte_count` more bytes, or raise `ResultTooLarge` and leave the size unchanged."""
        _check_not_negative(byte_count)
        with self._budget.lock:
            self._set_size(self.byte_count + byte_count)

    def shrink(self, byte_count: int) -> None:
        """Release `byte_count` of the reserved bytes. Raise `ValueError` if fewer are reserved."""
        _check_not_negative(byte_count)
        with self._budget.lock:
            self._set_size(self.byte_count - byte_count)

    def resize(self, byte_count: int) -> None:
        """Grow or shrink to exactly `byte_count` bytes, or raise `ResultTooLarge` and leave the size unchanged."""
        with self._budget.lock:
            self._set_size(byte_count)

    def release(self) -> None:
        """Release all the reserved bytes. The reservation can grow again afterwards."""
        self.resize(0)

    def allocate_zeros[Scalar: np.generic](
        self, shape: int | tuple[int, ...], dtype: type[Scalar] | np.dtype[Scalar]
    ) -> NDArray[Scalar]:
        """Grow by the size of an array, and then return the array, filled with zeros."""
        element_count = prod(shape) if isinstance(shape, tuple) else shape
        self.grow(int(element_count) * np.dtype(dtype).itemsize)
        return np.zeros(shape, dtype)

    def copy_array[Scalar: np.generic](self, array: NDArray[Scalar]) -> NDArray[Scalar]:
        """Grow by the size of `array`, and then return a copy of it."""
        self.grow(array.nbytes)
        return array.copy()

    def _set_size(self, byte_count: int) -> None:
        """Charge the change of size to the budget. The caller holds the budget's lock."""
        _check_not_negative(byte_count)
        added_bytes = byte_count - self.byte_count
        if added_bytes > 0:
            self._budget.check_capacity(added_bytes)
        self._budget.reserved_bytes += added_bytes
        self.byte_count = byte_count

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, error_type: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is None:
            self.release()


def _check_not_negative(byte_count: int) -> None:
    if byte_count < 0:
        raise ValueError(f"byte_count must be >= 0; got {byte_count}.")
