"""Sort a table for a user, and record the measure that ranked it, which a printed collection shows."""

from collections.abc import Callable
from functools import partial

from rulealg.algebra.filtering import evaluate_measure
from rulealg.algebra.provenance import Ranking
from rulealg.algebra.sorting import compute_sort_keys, compute_sort_order, find_top_rows, validate_top_k
from rulealg.algebra.table import PatternTable
from rulealg.arrays.types import Array, Indices
from rulealg.measures.base import Measure, as_measure, find_ranking_key, is_built_in
from rulealg.runtime.interrupts import offload_if_large


def rank_all[Table: PatternTable](table: Table, by: Measure | str | None, descending: bool | None) -> Table:
    """Return the result of `sort_table`, with its ranking."""
    return rank_rows(table, by, descending, partial(compute_sort_order, table))


def rank_top[Table: PatternTable](table: Table, k: int, by: Measure | str | None, descending: bool | None) -> Table:
    """Return the result of `select_top`, with its ranking."""
    return rank_rows(table, by, descending, partial(find_top_rows, table, k=validate_top_k(k, "k")))


@offload_if_large
def rank_rows[Table: PatternTable](
    table: Table, by: Measure | str | None, descending: bool | None, select_rows: Callable[[Array], Indices]
) -> Table:
    """Return the rows whose indices `select_rows` finds from the result of `compute_sort_keys`, with their ranking."""
    keys = compute_sort_keys(table, by, descending)
    indices = select_rows(keys)
    ranked = table.take(indices)
    measure = as_measure(table.default_sort_measure if by is None else by)
    if _is_displayed(table, measure) or find_ranking_key(measure.node) is not None:
        return record_ranking(ranked, measure)
    is_negated = measure.descending if descending is None else descending
    values = keys.take(indices)  # the measure may be slow, so it is not evaluated again
    return ranked.with_provenance(ranking=Ranking(measure.name, -values if is_negated else values))


def record_ranking[Table: PatternTable](table: Table, measure: Measure) -> Table:
    """Return `table` with the values of `measure` as its ranking, or with none if it is printed anyway."""
    if not _is_displayed(table, measure):
        return table.with_provenance(ranking=Ranking(measure.name, evaluate_measure(table, measure)))
    return table if table.provenance.ranking is None else table.with_provenance(ranking=None)


def _is_displayed(table: PatternTable, measure: Measure) -> bool:
    return is_built_in(measure.node) and measure.name in table.display_measures
