"""Score recommendations by hiding one item of each basket."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulealg.algebra.encoding import add_tuple_columns, bind_to_view
from rulealg.algebra.recommendation import HeadRanker, reject_clustered_rules
from rulealg.algebra.sorting import sort_table
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import RaggedArray, indices_to_mask, pack_pairs
from rulealg.arrays.types import Array
from rulealg.data.backend import DatabaseProtocol, get_memory_view
from rulealg.data.having import apply_having
from rulealg.data.taxonomy import Taxonomy
from rulealg.data.view import View
from rulealg.data.vocabulary import ColumnName, Vocabulary
from rulealg.errors import InvalidValue, format_names
from rulealg.measures.base import Measure
from rulealg.model.items import Missing, Not
from rulealg.validation import validate_integer
from rulealg_kernels.arrays import I32, I64, Bools


class _Outcomes(NamedTuple):
    """What one recommender gave for the tested baskets."""

    hit_ranks: I64  # for each basket, the rank from 1 of the first hit, or 0
    has_recommendation: Bools  # for each basket
    is_recommended: Bools  # for each item


def score_recommendations(
    rules: PatternTable, db: DatabaseProtocol, k: int, by: Measure | str, seed: int | None
) -> dict[str, Array]:
    """Return the columns of `Rules.evaluate_recommendations`, whose arguments these are."""
    k = validate_integer(k, "k", 1)
    generator = np.random.default_rng(None if seed is None else validate_integer(seed, "seed", 0))
    reject_clustered_rules(rules)
    view = get_memory_view(add_tuple_columns(db, rules.column_names), "evaluate_recommendations()")
    rule_items, sets, sides = bind_to_view(sort_table(rules, by), view)
    column_names = [name for name, _ in rule_items.columns if name in view.source.columns]
    items = view.get_vocabulary(column_names)
    head_columns = _list_columns(rule_items, sets.take(np.unique(sides[1])).values) or column_names

    is_leaf = _mark_leaf_items(items)
    is_candidate = is_leaf & items.mark_column_items(head_columns)
    baskets = view.get_index(items).get_baskets()
    tested = np.flatnonzero((baskets.count_marked(is_leaf) > 1) & (baskets.count_marked(is_candidate) > 0))
    if not len(tested):
        raise InvalidValue(
            f"No transaction of db has an item to hide and another to recommend from, in {_describe(column_names)}.",
            parameter="db",
        )
    candidates = baskets.take(tested).select_marked(is_candidate)
    hidden_codes = candidates.values[candidates.offsets[:-1] + generator.integers(candidates.sizes)]
    hidden_by_transaction = np.full(view.size, -1, np.int32)
    hidden_by_transaction[tested] = hidden_codes
    visible_view = _hide_items(view, items, hidden_by_transaction)

    rule_baskets = apply_having(visible_view, rules.proviso.having).get_index(rule_items).get_baskets().take(tested)
    rule_outcomes = _compute_outcomes(
        HeadRanker(sets, sides, len(rule_items)), rule_baskets, view.get_index(rule_items).get_baskets().take(tested), k
    )
    item_codes = items.translate_codes(rule_items)[rule_outcomes.is_recommended]
    rule_outcomes = rule_outcomes._replace(is_recommended=indices_to_mask(item_codes[item_codes >= 0], len(items)))

    weights = np.ones(view.size, np.int64) if view.weights is None else view.weights
    visible_baskets = visible_view.get_index(items).get_baskets()
    item_counts = np.bincount(visible_baskets.values, weights[visible_baskets.row_indices], len(items))
    best_seller_outcomes = _score_best_sellers(
        np.where(is_candidate, item_counts, 0), visible_baskets.take(tested), hidden_codes, k
    )

    is_in_catalog = is_candidate & indices_to_mask(baskets.values, len(items))
    rows = [_summarize(outcomes, weights[tested], is_in_catalog) for outcomes in (rule_outcomes, best_seller_outcomes)]
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return {"recommender": np.array(["rules", "best_sellers"], object), **columns}


def _describe(column_names: list[ColumnName]) -> str:
    named_columns = [name for name in column_names if name is not None]
    return f"the columns {format_names(named_columns)}" if named_columns else "the columns of the rules"


def _list_columns(vocabulary: Vocabulary, codes: I32) -> list[ColumnName]:
    """Return the names of the columns of the items `codes`."""
    is_listed = indices_to_mask(codes, len(vocabulary))
    return [name for name, labels, first in vocabulary.iter_columns() if is_listed[first : first + len(labels)].any()]


def _mark_leaf_items(vocabulary: Vocabulary) -> Bools:
    """Return a mask of the items that a basket has in their own right: no negation, missing value or ancestor."""
    mask = np.ones(len(vocabulary), np.bool_)
    for _, labels, first_code in vocabulary.iter_columns():
        for code in range(labels.plain_count, len(labels)):
            mask[first_code + code] = not isinstance(labels.array[code], Not | Missing)
        if isinstance(labels, Taxonomy):
            parents = labels.parents.values
            mask[first_code + parents[parents >= labels.plain_count]] = False
    return mask


def _hide_items(view: View, vocabulary: Vocabulary, hidden_by_transaction: I32) -> View:
    """Return `view` with a missing value in each cell that gives its transaction's hidden item, which may be -1.

    So no group of a taxonomy and no overlapping interval reveals that item.
    """
    source_rows = np.arange(len(view.source.transaction_indices))[view.rows]
    hidden_by_row = hidden_by_transaction[view.transaction_indices]
    columns = {}
    for name, _, first_code in vocabulary.iter_columns():
        column = view.source.get_column(name)
        label_codes = column.codes.copy()
        for rows, item_codes in view.get_row_items(view.get_vocabulary([name])):
            is_hidden = (item_codes >= 0) & (item_codes + first_code == hidden_by_row[rows])
            label_codes[source_rows[rows][is_hidden]] = -1
        columns[name] = replace(column, codes=label_codes)
    return replace(view, source=view.source.with_columns(columns))


def _compute_outcomes(ranker: HeadRanker, baskets: RaggedArray, hits: RaggedArray, k: int) -> _Outcomes:
    """Recommend `k` items for each of `baskets`. The same row of `hits` has the items that count as a hit."""
    hit_keys = np.append(pack_pairs(hits.row_indices, hits.values), np.iinfo(np.int64).max)
    outcomes = _Outcomes(
        np.zeros(len(baskets), np.int64), np.zeros(len(baskets), np.bool_), np.zeros(ranker.item_count, np.bool_)
    )

    def score_batch(span: slice, recommendations: RaggedArray) -> None:
        basket_indices = recommendations.row_indices
        keys = pack_pairs(basket_indices + span.start, recommendations.values)
        hit_positions = np.flatnonzero(hit_keys[np.searchsorted(hit_keys, keys)] == keys)
        hit_baskets, first_hits = np.unique(basket_indices[hit_positions], return_index=True)
        outcomes.hit_ranks[span][hit_baskets] = hit_positions[first_hits] - recommendations.offsets[hit_baskets] + 1
        outcomes.has_recommendation[span] = recommendations.sizes > 0
        outcomes.is_recommended[recommendations.values] = True

    ranker.map_recommendations(baskets, k, score_batch)
    return outcomes


def _score_best_sellers(item_counts: Array, baskets: RaggedArray, hidden_codes: I32, k: int) -> _Outcomes:
    """Recommend the `k` items with the highest positive `item_counts` that each of `baskets` lacks.

    That equals a rule for each item, in this order, whose body is an extra item that every basket has.
    """
    extra_code = len(item_counts)
    best_codes = np.argsort(-item_counts, kind="stable")[: np.count_nonzero(item_counts)].astype(np.int32)
    singletons = RaggedArray.from_sizes(np.ones(extra_code + 1, np.int64), np.arange(extra_code + 1))
    ranker = HeadRanker(singletons, (np.full_like(best_codes, extra_code), best_codes), extra_code + 1)
    extended = RaggedArray.from_sizes(baskets.sizes + 1, np.insert(baskets.values, baskets.offsets[1:], extra_code))
    outcomes = _compute_outcomes(ranker, extended, singletons.take(hidden_codes), k)
    return outcomes._replace(is_recommended=outcomes.is_recommended[:extra_code])


def _summarize(outcomes: _Outcomes, weights: I64, is_in_catalog: Bools) -> dict[str, float]:
    """Return the scores of one recommender, by the names of their columns."""
    basket_count = int(weights.sum())
    is_hit = outcomes.hit_ranks > 0
    return {
        "baskets": basket_count,
        "hit_rate": int(weights[is_hit].sum()) / basket_count,
        "reciprocal_rank": float((weights[is_hit] / outcomes.hit_ranks[is_hit]).sum()) / basket_count,
        "coverage": float(outcomes.is_recommended[is_in_catalog].mean()),
        "basket_coverage": int(weights[outcomes.has_recommendation].sum()) / basket_count,
    }
