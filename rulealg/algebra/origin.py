"""How a pattern object reaches the measures and the cover of its row, and what it keeps of them when it is pickled."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NoReturn, Self

import numpy as np
lazy from bitarray import frozenbitarray

from rulealg.algebra.filtering import evaluate_measure
from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.algebra.matching import compute_row_cover
from rulealg.algebra.provenance import Provenance, SourceRows
from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.algebra.table import DatabaseFingerprint, PatternTable
from rulealg.arrays.fixed_point import FixedPointArray
from rulealg.arrays.ragged import RaggedArray
from rulealg.arrays.types import Array
from rulealg.data.vocabulary import Vocabulary
from rulealg.errors import InvalidType, NoData, suggest_names
from rulealg.expressions.provisos import Proviso
from rulealg.measures.base import BUILT_IN_MEASURES
from rulealg.messages import Call
from rulealg.model.patterns import Pattern
from rulealg.model.protocols import Origin


class _UndefinedMeasureError(InvalidType, AttributeError):
    """A measure is undefined for this type of pattern. It is an `AttributeError`, so that `hasattr` is false."""


class TableOrigin:
    """The origin of the pattern objects that are taken from one table.

    A measure is computed for all rows when one pattern first reads it, and is then cached.
    """

    def __init__(self, table: PatternTable) -> None:
        self.table = table
        self._values_by_measure: dict[str, Array] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return TableOrigin, (self.table,)

    def get_measure(self, index: int, name: str) -> float:
        """Return the built-in measure `name` of the row at `index`, or raise `AttributeError`."""
        if name not in self._values_by_measure:
            if name not in BUILT_IN_MEASURES:
                raise AttributeError(
                    f"There is no attribute or measure {name!r}. {suggest_names(name, BUILT_IN_MEASURES)}"
                )
            try:
                self._values_by_measure[name] = evaluate_measure(self.table, name)
            except InvalidType as error:
                raise _UndefinedMeasureError(f"This {self.table.noun} has no {name!r}. {error}") from None
        value: float = self._values_by_measure[name].item(index)
        return value

    def get_cover(self, index: int) -> frozenbitarray:
        """Return the transactions in which the pattern at `index` holds."""
        return compute_row_cover(self.table, index)

    def detach(self, index: int) -> Origin:
        """Return an origin with only the counts of the row at `index`, as its row 0."""
        if isinstance(self.table, SubgroupTable):
            return TableOrigin(self.table.detach_row(index))
        return DetachedCounts.from_row(self.table, index)


@dataclass(frozen=True)
class DetachedCounts:
    """The origin of an unpickled itemset or rule: its counts, without its items or its database.

    It pickles faster, and to fewer bytes, than a table of one row.
    """

    count: int
    side_sizes: list[int]
    side_counts: list[int]
    side_utilities: FixedPointArray | None
    fingerprint: DatabaseFingerprint
    proviso: Proviso
    provenance: Provenance

    @classmethod
    def from_row(cls, table: PatternTable, index: int) -> Self:
        """Return the counts of the row at `index`."""
        itemsets = table.itemsets
        set_indices = np.array([side[index] for side in table.sides])
        return cls(
            count=int(table.counts[index]),
            side_sizes=itemsets.sets.sizes[set_indices].tolist(),
            side_counts=itemsets.counts[set_indices].tolist(),
            side_utilities=None if itemsets.utilities is None else itemsets.utilities.take(set_indices),
            fingerprint=table.create_fingerprint(),
            proviso=table.proviso,
            provenance=table.provenance.take(slice(index, index + 1)),
        )

    @property
    def table(self) -> PatternTable:
        """A new table of one row with these counts, and with placeholder codes for its items."""
        sets = RaggedArray.from_sizes(np.array(self.side_sizes), np.arange(sum(self.side_sizes)))
        itemsets = ItemsetTable(Vocabulary(()), sets, np.array(self.side_counts), self.side_utilities)
        sides = tuple(np.arange(len(itemsets), dtype=np.int32).reshape(-1, 1))
        return PatternTable(itemsets, sides, np.array([self.count]), self.fingerprint, self.proviso, self.provenance)

    def get_measure(self, index: int, name: str) -> float:
        """Return the built-in measure `name`, or raise `AttributeError`."""
        return TableOrigin(self.table).get_measure(0, name)

    def get_cover(self, index: int) -> NoReturn:
        """Raise `NoData`, because a cover needs the database."""
        raise NoData("This pattern is not bound to a Database.", hint=t"Use {Call('.on', 'db')}.")

    def detach(self, index: int) -> Self:
        """Return this origin, which is already detached."""
        return self


def get_source_table(pattern: Pattern) -> PatternTable | None:
    """Return the table that `pattern` was taken from, or None if it was written by hand."""
    origin = pattern.origin
    return origin.table if isinstance(origin, TableOrigin | DetachedCounts) else None


def find_source_rows(patterns: Sequence[Pattern]) -> Iterator[SourceRows]:
    """Yield, for each table that some of `patterns` were taken from, its rows and their indices in `patterns`."""
    indices_by_origin = defaultdict[int, list[int]](list)
    for index, pattern in enumerate(patterns):
        indices_by_origin[id(pattern.origin)].append(index)
    for indices in indices_by_origin.values():
        source_table = get_source_table(patterns[indices[0]])
        if source_table is not None:
            source_indices = np.array([patterns[index].origin_index for index in indices])
            yield SourceRows(source_table.take(source_indices), np.array(indices))
