"""Hedwig's search (Vavpetič and others, 2013): a beam of descriptions, refined until no refinement improves on it."""

from math import inf, log, sqrt
from typing import NamedTuple

import numpy as np

from rulealg.arrays.ragged import mark_run_starts
from rulealg.measures.qualities import Quality
from rulealg.mining.subgroups.problem import SubgroupProblem, TargetResult
from rulealg.mining.subgroups.refinement import (
    ColumnHole,
    Description,
    HoleAssignments,
    RefinementOperator,
    RelationalCondition,
)
from rulealg.mining.subgroups.relations import fill_hole
from rulealg.mining.subgroups.search import SubgroupSearch
from rulealg.mining.subgroups.top_k import SubgroupBatch, TopKSubgroups
from rulealg.model.subgroups import Target
from rulealg_kernels.arrays import I64, Bools
lazy from rulealg_kernels.subgroups.covers import hash_covers
lazy from rulealg_kernels.subgroups.structures import COUNT, TOTAL


class _AssignmentSums(NamedTuple):
    """The statistics of a parent description with some hole assignments."""

    filled: I64  # a row for each assignment
    unfilled: I64  # a row for each assignment, with its hole left unfilled
    parent: I64  # one vector, for the parent alone


class HedwigBeam:
    """The search for one target.

    No two members of the beam have the same cover, and a refinement must beat the member that it came from.

    Parameters
    ----------
    problem : SubgroupProblem
        The request, whose `beam` is the width.
    operator : RefinementOperator
        The conditions to add.
    target : Target
        One of `problem.targets`.
    prune : bool
        Whether each literal must be significant, given the others.
    """

    def __init__(self, problem: SubgroupProblem, operator: RefinementOperator, target: Target, prune: bool) -> None:
        self._problem = problem
        self._operator = operator
        self._width = problem.request.beam
        self._depth = problem.request.depth
        # The maximum of k standard normal variables is about sqrt(2 ln k).
        min_z_score = sqrt(2 * log(operator.count_initial_refinements() + 2)) if prune else 0.0
        self._search = SubgroupSearch(problem, operator.space, target, min_z_score=min_z_score)
        self._beam = TopKSubgroups(
            self._width, self._depth, problem.context, self._search.mark_valid, compute_keys=self._hash_covers
        )

    def run_search(self) -> TargetResult:
        """Return the final beam. With a built-in quality, the target of each member lies in the requested direction."""
        refined_parents: dict[Description, float] = {(): -inf}  # with the minimum quality that they were refined with
        expanded_members: set[Description] = set()
        self._add_conditions(refined_parents)
        self._refine_universal_relations()
        while new_members := self._get_new_members(expanded_members):
            expanded_members.update(new_members)
            parents: dict[Description, float] = {}
            for member, min_quality in new_members.items():
                self._refine_relational_conditions(member, min_quality)
                # Removing a condition before adding one replaces it, for example by a subclass or by its negation.
                for parent in [member, *(_remove_condition(member, condition) for condition in member)]:
                    can_grow = self._operator.compute_size(parent) < self._depth
                    if can_grow and min_quality < refined_parents.get(parent, inf):
                        parents[parent] = min_quality  # the members come best first, so the lowest value stays
            self._add_conditions(parents)
            refined_parents |= parents

        best = self._beam.get_best()
        quality = self._problem.quality
        if quality.measure is None:
            # The mean shift applies to a class too, which is a target of ones and zeros.
            statistics = self._search.compute_statistics(best.records)
            mean_shifts = statistics.compute_scores(Quality("mean", quality.direction))
            best = best.take(mean_shifts > 0)
        return self._search.create_result(best)

    def _get_new_members(self, expanded_members: set[Description]) -> dict[Description, float]:
        """Return the members that are not yet expanded, best first, each with the lowest quality that beats it."""
        best = self._beam.get_best()
        new_members = {}
        for conditions, min_quality in zip(best.descriptions.tolist(), np.nextafter(best.qualities, inf).tolist()):
            member = tuple(condition for condition in conditions if condition >= 0)
            if member not in expanded_members:
                new_members[member] = min_quality
        return new_members

    def _add_conditions(self, min_quality_by_parent: dict[Description, float]) -> None:
        """Offer the beam each parent with one more condition, relational or not."""
        operator = self._operator
        parents = self._pad_descriptions(list(min_quality_by_parent))
        min_qualities = np.array(list(min_quality_by_parent.values()))
        self._search.refine_descriptions(parents, min_qualities, operator.candidates, [self._beam], self._width)
        if operator.initial_holes:
            for parent, min_quality in min_quality_by_parent.items():
                self._fill_holes(parent, operator.refinement_holes if parent else operator.initial_holes, min_quality)

    def _refine_relational_conditions(self, member: Description, min_quality: float) -> None:
        """Offer the beam `member` with a literal added or replaced inside one of its relational conditions."""
        for condition in member:
            if holes := self._operator.list_holes(condition):
                self._fill_holes(_remove_condition(member, condition), holes, min_quality)

    def _refine_universal_relations(self) -> None:
        """Add a second literal to each relational condition that covers every row, and so cannot enter the beam."""
        holes = tuple(column_hole for column_hole in self._operator.initial_holes if len(column_hole.hole) == 1)
        if not holes:
            return
        assignments = self._operator.find_assignments(holes)
        sums = self._sum_assignments((), assignments)
        is_universal = (sums.filled[:, COUNT] == sums.parent[COUNT]) & (assignments.literals >= 0)
        for index in np.flatnonzero(is_universal)[: self._width].tolist():
            column, hole = holes[assignments.hole_indices[index]]
            relation_literal = fill_hole(hole, int(assignments.literals[index]))
            self._fill_holes((), (ColumnHole(column, (relation_literal,)),), -inf)

    def _sum_assignments(self, parent: Description, assignments: HoleAssignments) -> _AssignmentSums:
        """Return the statistics of `parent` with each of `assignments`."""
        # The kernel intersects every cover with slot 0, so the parent's cover goes there.
        covers, slots = self._operator.space.cover_cache.get_covers(np.array([*parent, -1]))
        assignments.covers[0] = np.bitwise_and.reduce(covers[np.maximum(slots, 0)])
        sums = self._search.sum_statistics(assignments.covers, np.arange(len(assignments.covers))[:, None])
        first_unfilled = 1 + len(assignments.literals)
        return _AssignmentSums(sums[1:first_unfilled], sums[first_unfilled + assignments.hole_indices], sums[0])

    def _fill_holes(self, parent: Description, holes: tuple[ColumnHole, ...], min_quality: float) -> None:
        """Offer the beam `parent` with each of the best conditions that fill one of `holes`, or their negations."""
        max_size = self._depth - self._operator.compute_size(parent)
        if max_size < 2:  # a relation and its literal
            return
        assignments = self._operator.find_assignments(holes)
        indices = np.flatnonzero(assignments.sizes <= max_size)
        is_negated = np.zeros(len(indices), np.bool_)
        if self._problem.request.negations:
            indices = np.tile(indices, 2)
            is_negated = np.append(is_negated, ~is_negated)
        batch, is_significant = self._score_assignments(parent, assignments, indices, is_negated)

        selected = self._select_best(batch, is_significant, assignments.sizes[indices], min_quality)
        if not len(selected):
            return
        batch = batch.take(selected)
        for description, index, negates in zip(batch.descriptions, indices[selected], is_negated[selected].tolist()):
            column, hole = holes[assignments.hole_indices[index]]
            condition = RelationalCondition(column, fill_hole(hole, int(assignments.literals[index])), negates)
            description[len(parent)] = self._operator.register_condition(condition, assignments.covers[index + 1])
        self._search.submit_batch(batch, [self._beam])

    def _score_assignments(
        self, parent: Description, assignments: HoleAssignments, indices: I64, is_negated: Bools
    ) -> tuple[SubgroupBatch, Bools]:
        """Return `parent` with each of the assignments at `indices`, and whether each new literal is significant.

        The new conditions have no index yet, so each description has the placeholder 0 after those of `parent`.
        """
        sums = self._sum_assignments(parent, assignments)
        filled = sums.filled[indices]
        unfilled = sums.unfilled[indices]
        # The new literal splits the rows of the unfilled hole in two. A negated condition keeps those that fail it.
        covered_part = np.where(is_negated[:, None], unfilled - filled, filled)
        is_first_literal = ~assignments.has_other_literals[indices]
        is_significant = is_first_literal | self._search.mark_significant(covered_part, unfilled)

        statistics = np.where(is_negated[:, None], sums.parent - filled, filled)
        descriptions = self._pad_descriptions([(*parent, 0)]).repeat(len(indices), axis=0)
        records = np.hstack([statistics, descriptions])
        return SubgroupBatch(records, self._search.compute_statistics(records).qualities), is_significant

    def _select_best(self, batch: SubgroupBatch, is_significant: Bools, sizes: I64, min_quality: float) -> I64:
        """Return the indices of the best subgroups of `batch` that can enter the beam, up to its width."""
        is_frequent = batch.counts >= self._problem.min_count
        reaches_quality = batch.qualities >= max(min_quality, self._beam.threshold.quality)
        indices = np.flatnonzero(is_significant & is_frequent & reaches_quality)
        indices = indices[np.lexsort((sizes[indices], -batch.counts[indices], -batch.qualities[indices]))]
        # Subgroups with equal sums nearly always have the same cover, so only the first is kept.
        has_new_sums = mark_run_starts(batch.records[indices, COUNT]) | mark_run_starts(batch.records[indices, TOTAL])
        return indices[has_new_sums][: self._width]

    def _pad_descriptions(self, descriptions: list[Description]) -> I64:
        rows = [description + (-1,) * (self._depth - len(description)) for description in descriptions]
        return np.array(rows, np.int64).reshape(-1, self._depth)

    def _hash_covers(self, batch: SubgroupBatch) -> I64:
        hashes = np.empty(len(batch), np.int64)
        covers, slots = self._operator.space.cover_cache.get_covers(batch.descriptions)
        hash_covers(covers, slots, hashes)
        return hashes


def _remove_condition(description: Description, condition: int) -> Description:
    return tuple(other for other in description if other != condition)
