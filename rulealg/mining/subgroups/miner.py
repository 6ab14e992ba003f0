"""Mine the top subgroups of each target, by exact search or by beam search."""

from rulealg.algebra.filtering import evaluate_predicate
from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.data.backend import DatabaseProtocol
from rulealg.mining.subgroups.problem import SubgroupProblem, TargetResult
from rulealg.mining.subgroups.request import SubgroupRequest
from rulealg.mining.subgroups.search import SubgroupSearch
from rulealg.mining.subgroups.space import ConditionSpace
from rulealg.mining.subgroups.top_k import SubgroupBatch, TopKSubgroups
from rulealg.model.subgroups import Target
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import Bools


def mine_subgroups(db: DatabaseProtocol, request: SubgroupRequest, context: ExecutionContext) -> SubgroupTable:
    """Return the subgroups of `db` that `request` asks for: target by target, and best first within each."""
    problem = SubgroupProblem(db, request, context)
    problem.require_description_columns()
    attributes = problem.build_attributes(problem.view, problem.description_columns)
    space = ConditionSpace(attributes, problem.transaction_order, context)
    results = [_mine_target(problem, space, target) for target in problem.targets]
    return problem.create_table(results, space.create_item, space.count_descriptions(request.depth))


def _mine_target(problem: SubgroupProblem, space: ConditionSpace, target: Target) -> TargetResult:
    """Return the top subgroups of one target that satisfy the request's `where`."""
    request = problem.request

    def create_table(result: TargetResult) -> SubgroupTable:
        return problem.create_table([result], space.create_item)

    search = SubgroupSearch(problem, space, target, create_table=create_table)

    def mark_accepted(batch: SubgroupBatch) -> Bools:
        if request.where_node is None:
            return search.mark_valid(batch)
        is_accepted = evaluate_predicate(create_table(search.create_result(batch)), request.where_node).copy()
        is_accepted[is_accepted] = search.mark_valid(batch.take(is_accepted))
        return is_accepted

    collector = TopKSubgroups(request.top, request.depth, problem.context, mark_accepted, request.effective_min_quality)
    if request.top != 0:
        if request.search == "exact":
            search.run_exact_search(collector)
        else:
            search.run_beam_search(collector, request.beam)
    return search.create_result(collector.get_best())
