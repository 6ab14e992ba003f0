"""How the patterns of a table were selected, and how that record follows them through unions and recounts.

A correction for multiple tests must count every pattern that was examined on the same transactions. On a database that
had no part in selecting the patterns, they are candidates, and only their number counts.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from rulealg.algebra.baseline import RuleBaseline, concat_baselines
from rulealg.algebra.history import EMPTY_HISTORY, History, TransactionSample
from rulealg.algebra.search_space import SearchSpace, merge_search_spaces
from rulealg.arrays.types import Indices, Numbers

if TYPE_CHECKING:
    from rulealg.algebra.table import PatternTable


@dataclass(frozen=True, eq=False)
class Ranking:
    """The measure that patterns were last ranked by.

    It holds values and not a formula, which may be slow, need the database, or be a function that cannot be saved.

    Attributes
    ----------
    name : str
        The text of the measure.
    values : array
        Its value for each row.
    """

    name: str
    values: Numbers

    def take(self, indices: Indices | slice) -> Ranking:
        """Return the ranking of the rows at `indices`."""
        return Ranking(self.name, self.values[indices].copy() if isinstance(indices, slice) else self.values[indices])


@dataclass(frozen=True, eq=False)
class Provenance:
    """What significance tests, measures and printing need to know about the origin of patterns.

    Attributes
    ----------
    search_space : SearchSpace or None
        The patterns that were examined on the current database, or None if that is unknown.
    baseline : RuleBaseline or None
        The baseline of rules whose conditions need one. A file of version 0.2.0 lacks it.
    history : History
        The databases that the patterns were counted on before, with the search space on each.
    ranking : Ranking or None
        The measure that ranked the patterns, unless it is one of their usual columns. A union or a recount has none.
    """

    search_space: SearchSpace | None = None
    baseline: RuleBaseline | None = None
    history: History = EMPTY_HISTORY
    ranking: Ranking | None = None

    def take(self, indices: Indices | slice) -> Self:
        """Return the provenance of the rows at `indices`."""
        if self.baseline is None and self.ranking is None:
            return self
        return replace(
            self,
            baseline=None if self.baseline is None else self.baseline.take(indices),
            ranking=None if self.ranking is None else self.ranking.take(indices),
        )


NO_PROVENANCE = Provenance()


class SourceRows(NamedTuple):
    """The rows of another table that the rows `indices` of a new table were taken from."""

    table: PatternTable
    indices: Indices


def merge_provenance(first: PatternTable, second: PatternTable) -> Provenance:
    """Return the provenance of the rows of `first` followed by those of `second`."""
    search_spaces = [first.provenance.search_space, second.provenance.search_space]
    if len(first) and len(second):
        baseline = concat_baselines(first.provenance.baseline, second.provenance.baseline)
    else:
        baseline = (first if len(first) else second).provenance.baseline
    search_space = merge_search_spaces(search_spaces, len(first) + len(second))
    return Provenance(search_space, baseline, _merge_histories(first, second))


def transfer_provenance[Table: PatternTable](original: Table, recounted: Table) -> Table:
    """Return `recounted`, the patterns of `original` on another database, with their search space and history there."""
    search_spaces = _find_overlapping_spaces(original, recounted) or [recounted.describe_as_candidates()]
    return recounted.with_provenance(
        search_space=merge_search_spaces(search_spaces, len(recounted)),
        history=_extend_history(original, recounted.sample),
    )


def inherit_provenance[Table: PatternTable](table: Table, sources: Iterable[SourceRows]) -> Table:
    """Return `table` with the search spaces and histories of the tables that its rows were taken from.

    A row is a candidate if it has no source, or if its source was never counted on the transactions of `table`.
    """
    search_spaces: list[SearchSpace | None] = []
    history = EMPTY_HISTORY
    is_candidate = np.ones(len(table), np.bool_)
    for source in sources:
        source_spaces = _find_overlapping_spaces(source.table, table.take(source.indices))
        search_spaces += source_spaces
        is_candidate[source.indices] = not source_spaces
        history |= _extend_history(source.table, table.sample)
    candidates = table.filter(is_candidate).drop_duplicates()
    search_spaces.append(candidates.describe_as_candidates())
    return table.with_provenance(search_space=merge_search_spaces(search_spaces, len(table)), history=history)


def _find_overlapping_spaces(original: PatternTable, recounted: PatternTable) -> list[SearchSpace | None]:
    """Return the search spaces of `original` on each database that shares transactions with that of `recounted`."""
    search_spaces = [space for sample, space in original.provenance.history if sample.overlaps(recounted.sample)]
    if original.sample.overlaps(recounted.sample) or _has_same_counts(original, recounted):
        search_spaces.append(original.provenance.search_space)
    return search_spaces


def _has_same_counts(original: PatternTable, recounted: PatternTable) -> bool:
    """Return whether one database looks like a copy of the other, as when a file is read twice."""
    is_same_source = original.sample.source_identity == recounted.sample.source_identity
    if is_same_source and original.sample.bitmap and recounted.sample.bitmap:  # disjoint views are not copies
        return False
    if original.transaction_count != recounted.transaction_count:
        return False
    return all(map(np.array_equal, original.get_count_columns(), recounted.get_count_columns()))


def _extend_history(table: PatternTable, new_sample: TransactionSample) -> History:
    """Return the history of the patterns of `table` once they are counted on `new_sample`."""
    records = [*table.provenance.history, (table.sample, table.provenance.search_space)]
    return frozenset((sample, search_space) for sample, search_space in records if sample != new_sample)


def _merge_histories(first: PatternTable, second: PatternTable) -> History:
    """Return the history of a union. On a sample in one table's history only, the other's patterns are candidates."""
    if first.provenance.history == second.provenance.history:
        return first.provenance.history
    records = set(first.provenance.history | second.provenance.history)
    samples = {sample for sample, _ in records}
    for table in (first, second):
        unseen_samples = samples.difference(sample for sample, _ in table.provenance.history)
        records.update((sample, table.describe_as_candidates()) for sample in unseen_samples)
    return frozenset(records)
