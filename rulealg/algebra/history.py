"""The databases that patterns were counted on before their current one, with the search space on each.

A database is held out only if it shares no transaction with any of them.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from rulealg.algebra.search_space import SearchSpace
from rulealg.arrays.ragged import indices_to_mask
from rulealg.data.source import have_same_rows
from rulealg.data.view import View


@dataclass(frozen=True)
class TransactionSample:
    """Identifies the transactions of a database without holding its rows.

    Attributes
    ----------
    identity, source_identity : bytes
        Those of the view and of its source. They are equal if the view has all rows.
    bitmap : bytes or None
        A bit for each transaction of the source, set for those of the view. It is neither saved nor pickled.
    """

    identity: bytes
    source_identity: bytes
    bitmap: bytes | None = field(default=None, compare=False, repr=False)

    @classmethod
    def from_view(cls, view: View) -> Self:
        """Return the sample of a view whose rows are in memory."""
        if view.identity == view.source.identity:
            return cls(view.identity, view.identity)
        bitmap = np.packbits(indices_to_mask(view.source_transactions, view.source.transaction_count)).tobytes()
        return cls(view.identity, view.source.identity, bitmap)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.identity, self.source_identity)

    def overlaps(self, other: TransactionSample) -> bool:
        """Return whether the two are known to share transactions."""
        pairs = (
            (self.identity, other.identity),
            (self.identity, other.source_identity),
            (self.source_identity, other.identity),
        )
        if any(have_same_rows(*pair) for pair in pairs):
            return True
        if (
            not have_same_rows(self.source_identity, other.source_identity)
            or self.bitmap is None
            or other.bitmap is None
        ):
            return False
        return bool((np.frombuffer(self.bitmap, np.uint8) & np.frombuffer(other.bitmap, np.uint8)).any())


# Each sample with the search space of the patterns on it, or None if that is unknown.
type History = frozenset[tuple[TransactionSample, SearchSpace | None]]

EMPTY_HISTORY: History = frozenset()
