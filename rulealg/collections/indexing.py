"""The rows that a subscript of a collection selects."""

from collections.abc import Iterable

import numpy as np

from rulealg.arrays.types import Indices
from rulealg.errors import InvalidType


def resolve_indices(selector: object, length: int) -> Indices:
    """Return the distinct nonnegative indices that a boolean mask or a list of positions selects, in its order."""
    array = np.asarray(selector) if isinstance(selector, Iterable) and not isinstance(selector, str) else None
    if array is None or array.ndim != 1 or (len(array) and array.dtype.kind not in "biu"):
        raise InvalidType(
            f"Index by position, slice or mask; got {selector!r:.80}.", hint="Try .where(...) or .measure(...)."
        )
    if not len(array):
        return np.empty(0, np.intp)
    indices: Indices = np.arange(length)[array]
    _, first_occurrences = np.unique(indices, return_index=True)
    return indices[np.sort(first_occurrences)]
