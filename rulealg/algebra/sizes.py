"""The `size`, `body_size` and `head_size` arguments of miners and collections."""

from numbers import Integral

from rulealg.validation import create_argument_error

type Size = int | tuple[int | None, int | None] | None
"""A number of items, or an inclusive range `(low, high)` with None for no bound, or None for any size."""

UNBOUNDED_SIZE = 2**31 - 1


def resolve_size_range(size: Size, name: str) -> tuple[int, int]:
    """Return the minimum and maximum number of items that a size argument allows.

    Parameters
    ----------
    size : int, pair or None
        The argument.
    name : str
        The name of the parameter, for the error message.

    Returns
    -------
    min_size, max_size : int
        The inclusive bounds. `min_size` is at least 1, and neither exceeds `UNBOUNDED_SIZE`.

    Raises
    ------
    InvalidValue
        If a bound is not a nonnegative integer, or the bounds are in descending order.
    """
    if size is None:
        return 1, UNBOUNDED_SIZE
    low, high = size if isinstance(size, tuple | list) and len(size) == 2 else (size, size)
    if low is None:
        low = 0
    if high is None:
        high = UNBOUNDED_SIZE
    are_integers = all(isinstance(bound, Integral) and not isinstance(bound, bool) for bound in (low, high))
    if not are_integers or not 0 <= low <= high:
        expected = "an integer >= 0, or a pair of a minimum and a maximum in ascending order"
        raise create_argument_error(size, name, expected)
    return min(max(int(low), 1), UNBOUNDED_SIZE), min(int(high), UNBOUNDED_SIZE)
