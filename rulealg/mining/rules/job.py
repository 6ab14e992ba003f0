"""Execute a request for rules: on a database, or on itemsets that were already mined."""

from dataclasses import replace

from rulealg.algebra.baseline import RuleBaseline
from rulealg.algebra.counting import attach_baseline
from rulealg.algebra.encoding import add_tuple_columns
from rulealg.algebra.filtering import apply_predicate
from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.algebra.provenance import Provenance
from rulealg.algebra.ranking import record_ranking
from rulealg.algebra.search_space import RuleSearch, SearchSpace
from rulealg.algebra.sorting import select_top
from rulealg.algebra.table import PatternTable
from rulealg.data.backend import DatabaseProtocol
from rulealg.data.source import as_column_names
from rulealg.data.view import BaseView
from rulealg.data.vocabulary import ColumnName, Vocabulary
from rulealg.errors import InvalidValue
from rulealg.messages import Keyword, Parameter
from rulealg.mining.constraints import ITEMSET_SIDE, Constraints, ItemLimits
from rulealg.mining.itemsets.frequent import FrequentItemsetMiner
from rulealg.mining.requests import RuleRequest
from rulealg.mining.rules.candidates import CandidateSource, get_itemset_constraints
from rulealg.mining.rules.derivation import RuleDeriver
from rulealg.mining.thresholds import resolve_min_count
from rulealg.runtime.context import ExecutionContext
lazy from rulealg.mining.classic.miner import ClassicMiner
lazy from rulealg.mining.rules.paired import find_paired_rules
lazy from rulealg.mining.rules.top_k import TopKRuleSearch

type _SideColumns = tuple[tuple[ColumnName, ...], tuple[ColumnName, ...]]
"""The resolved columns of the body and of the head."""


class RuleJob:
    """A request for rules, bound to a database.

    A backend whose rows are elsewhere overrides `create_itemset_miner` and `mine_paired_rules`, and may override
    `derive_all_rules`.

    Parameters
    ----------
    data : Database
    request : RuleRequest
    context : ExecutionContext
        The threads, the memory budget and the progress reporter.

    Attributes
    ----------
    data : Database
        The database, with any columns of tuples that the request names. The result is bound to it.
    searched_data : Database
        `data`, with no items in the transactions that fail the request's `having`.
    constraints : Constraints
        The request in terms of the database's items.
    deriver : RuleDeriver
        The deriver for `searched_data` and `constraints`.
    """

    def __init__(self, data: DatabaseProtocol, request: RuleRequest, context: ExecutionContext) -> None:
        self.request = request
        self.context = context
        named_columns = [
            name for names in (request.items, request.body, request.head) for name in as_column_names(names)
        ]
        self.data = add_tuple_columns(data, named_columns)
        view = self.data.backend.view
        min_count = resolve_min_count(request.min_support, request.min_count, view.n)
        body_columns = view.source.resolve_names(request.body_columns)
        head_columns = view.source.resolve_names(request.head_columns)
        self._side_columns = (body_columns, head_columns)

        self.searched_data = self.data
        if request.proviso.having is not None:
            self.searched_data = self.data.with_view(self.data.backend.apply_having(request.proviso.having))
        vocabulary = view.get_mining_vocabulary({*body_columns, *head_columns})
        self.constraints = _build_constraints(request, self.searched_data, vocabulary, self._side_columns, min_count)
        self.deriver = RuleDeriver(self.searched_data, self.constraints)

    def mine_rules(self) -> PatternTable:
        """Return the requested rules, with their proviso and provenance.

        Raises
        ------
        InvalidValue
            If the proviso pairs rows or clusters, and the request has no threshold or names a classic algorithm.
        """
        proviso = self.request.proviso
        if proviso.is_paired:
            return _record_top_measure(self._mine_and_filter_paired_rules(), self.request)
        view = self.searched_data.backend.view
        search_space = _describe_search(
            self.request, view, self._side_columns, self.constraints.min_count, self.context
        )
        rules = self._mine_plain_rules()
        baseline = None if proviso.having is None else RuleBaseline(view.excluded_count)
        provenance = Provenance(search_space=search_space, baseline=baseline)
        return _record_top_measure(rules.replace(data=self.data, proviso=proviso, provenance=provenance), self.request)

    def _mine_plain_rules(self) -> PatternTable:
        """Return the requested rules of `searched_data`, which hold wherever their items occur together."""
        request = self.request
        if request.classic_algorithm is not None:
            constraints = replace(self.constraints, residual=None)
            miner = ClassicMiner(self.searched_data, constraints, "all", self.context, request.classic_algorithm)
            return _derive_from_table(miner.mine_all(), self.deriver, request, self.context)
        if request.top is None:
            return self.mine_all_rules(self.deriver)
        search = TopKRuleSearch(self.deriver, request.top, request.ranking_measure, self.context)
        return search.search_database(self.create_itemset_miner, has_threshold=request.has_threshold)

    def _mine_and_filter_paired_rules(self) -> PatternTable:
        """Return the rules of `mine_paired_rules` with their baseline, after applying `where` and `top`."""
        request = self.request
        if request.classic_algorithm is not None or not request.has_threshold:
            raise InvalidValue(
                t"With {Parameter('condition')} or {Parameter('cluster_by')}, give {Parameter('min_support')} or "
                t"{Parameter('min_count')}, and {Keyword('algorithm', 'auto')}."
            )
        rules = attach_baseline(self.mine_paired_rules())
        if request.where is not None:
            rules = apply_predicate(rules, request.where)
        return rules if request.top is None else select_top(rules, request.top, request.by)

    def mine_all_rules(self, deriver: RuleDeriver) -> PatternTable:
        """Return all rules of `searched_data` that meet the constraints of `deriver`, without a proviso."""
        if not deriver.constraints.itemset_limits.is_satisfiable:
            return deriver.empty_table
        constraints = get_itemset_constraints(deriver.constraints, self.searched_data.backend.view)
        itemsets = self.create_itemset_miner(constraints, self.context).find_candidates()
        is_downward_closed = constraints.itemset_limits.is_downward_closed
        return self.derive_all_rules(deriver, itemsets, is_downward_closed=is_downward_closed)

    def create_itemset_miner(self, constraints: Constraints, context: ExecutionContext) -> CandidateSource:
        """Return a search of `searched_data` for all frequent itemsets that meet `constraints`."""
        return FrequentItemsetMiner(self.searched_data, constraints, "all", context)

    def derive_all_rules(
        self, deriver: RuleDeriver, itemsets: ItemsetTable, *, is_downward_closed: bool
    ) -> PatternTable:
        """Return the rules of the `itemsets` that a search found. If `is_downward_closed`, none lacks a subset."""
        itemset_indices = deriver.select_itemsets(itemsets)
        return deriver.derive_table(itemsets, itemset_indices, self.context, is_downward_closed=is_downward_closed)

    def mine_paired_rules(self) -> PatternTable:
        """Return the rules under a proviso that pairs rows or clusters, before `where` and `top` are applied."""
        view = self.searched_data.backend.view.require_rows("RuleJob.mine_paired_rules")
        return find_paired_rules(self.data, view, self.constraints, self.request.proviso, self.context)


def derive_rules(itemsets: PatternTable, request: RuleRequest, context: ExecutionContext) -> PatternTable:
    """Return the requested rules whose body and head together are a row of `itemsets`.

    The request's `min_support`, `min_count`, `items`, `proviso` and `algorithm` are not used. A side that is not among
    `itemsets` is counted on their database.
    """
    data = itemsets.database
    view = data.backend.view
    all_columns = tuple(itemsets.column_names)
    body_columns = all_columns if request.body is None else view.source.resolve_names(request.body)
    head_columns = all_columns if request.head is None else view.source.resolve_names(request.head)
    side_columns = (body_columns, head_columns)
    constraints = _build_constraints(request, data, itemsets.itemsets.vocabulary, side_columns, min_count=1)
    deriver = RuleDeriver(data, constraints)
    search_space = _describe_search(request, view, side_columns, min_count=1, context=context)
    rules = _derive_from_table(itemsets, deriver, request, context)
    return _record_top_measure(rules.replace(provenance=Provenance(search_space=search_space)), request)


def _record_top_measure(rules: PatternTable, request: RuleRequest) -> PatternTable:
    """Return `rules` with the measure that ranked them, if `request` has `top`."""
    return rules if request.top is None else record_ranking(rules, request.ranking_measure)


def _derive_from_table(
    itemsets: PatternTable, deriver: RuleDeriver, request: RuleRequest, context: ExecutionContext
) -> PatternTable:
    """Return all rules of the rows of `itemsets`, or the best ones if the request has `top`."""
    if request.top is not None:
        return TopKRuleSearch(deriver, request.top, request.ranking_measure, context).derive_from_table(itemsets)
    return deriver.derive_table(
        itemsets.itemsets, deriver.select_from_table(itemsets), context, is_downward_closed=False
    )


def _build_constraints(
    request: RuleRequest, data: DatabaseProtocol, vocabulary: Vocabulary, side_columns: _SideColumns, min_count: int
) -> Constraints:
    """Return the constraints of `request` on rules over `vocabulary`, with `where` pushed down into them."""
    body_columns, head_columns = side_columns
    sides = {
        ITEMSET_SIDE: ItemLimits.from_sizes(vocabulary),
        "body": ItemLimits.from_allowed_items(vocabulary.mark_column_items(body_columns), request.body_size_limits),
        "head": ItemLimits.from_allowed_items(vocabulary.mark_column_items(head_columns), request.head_size_limits),
    }
    constraints = Constraints(vocabulary, min_count, sides, min_confidence=float(request.min_confidence))
    constraints.push_down(request.where_node, data)
    constraints.propagate_rule_limits()
    return constraints


def _describe_search(
    request: RuleRequest, view: BaseView, side_columns: _SideColumns, min_count: int, context: ExecutionContext
) -> SearchSpace:
    """Return the space of all rules over the frequent items. Like a later filter, `where` does not narrow it."""
    body_columns, head_columns = side_columns
    vocabulary = view.get_vocabulary({*body_columns, *head_columns})
    is_frequent = view.get_index(vocabulary, context=context).counts >= min_count
    search = RuleSearch.from_masks(
        body_mask=is_frequent & vocabulary.mark_column_items(body_columns),
        head_mask=is_frequent & vocabulary.mark_column_items(head_columns),
        body_sizes=request.body_size_limits,
        head_sizes=request.head_size_limits,
        columns=repr([sorted(map(str, body_columns)), sorted(map(str, head_columns))]),
    )
    return SearchSpace(frozenset([search]))
