"""Hedwig's refinement operator: the conditions that it can add to a description."""

from math import comb
from typing import NamedTuple

import numpy as np

from rulealg.data.entity_graph import EntityGraph
from rulealg.data.source import ColumnNames
from rulealg.data.view import View
from rulealg.data.vocabulary import ColumnName
from rulealg.mining.subgroups.attributes import SearchAttribute
from rulealg.mining.subgroups.entities import (
    build_term_attribute,
    detect_entity_columns,
    find_id_entities,
    find_transaction_entities,
)
from rulealg.mining.subgroups.problem import SubgroupProblem
from rulealg.mining.subgroups.relations import (
    ExampleEntities,
    Hole,
    RelationEvaluator,
    RelationLiteral,
    count_literals,
)
from rulealg.mining.subgroups.space import ConditionSpace
from rulealg.model.items import Item
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import I64, U64, Bools

type Description = tuple[int, ...]  # condition indices

# Chains of relations are tried in one step only while they are few.
_MAX_EXTENDED_RELATIONS = 12  # for chains of two
_MAX_EXTENDED_CHAINS = 3  # for each further relation
_MIN_REFINEMENT_HOLES = 12


class ColumnHole(NamedTuple):
    """A hole whose outermost relation starts from the entities in `column`."""

    column: ColumnName
    hole: Hole


class RelationalCondition(NamedTuple):
    """The condition that some entity in `column` satisfies `literal`, or that none does."""

    column: ColumnName
    literal: RelationLiteral
    is_negated: bool


class HoleAssignments(NamedTuple):
    """Every assignment of a literal to one of some holes. The first four arrays have an entry for each assignment."""

    hole_indices: I64
    literals: I64
    sizes: I64  # the number of literals in the resulting condition
    has_other_literals: Bools  # whether the hole already has literals besides its chain of relations
    covers: U64  # a scratch row for the caller, then a cover for each assignment, then one for each unfilled hole


class RefinementOperator:
    """The conditions of Hedwig's search. Relational ones are indexed after those of `space`, as they are first used.

    Parameters
    ----------
    problem : SubgroupProblem
        The request and its data.
    graph : EntityGraph
        The ontology, which may be empty.
    entities : str or sequence of str, optional
        The columns whose labels are entities. By default they are detected.

    Attributes
    ----------
    space : ConditionSpace
        The conditions without a relation: values, intervals, terms and their negations.
    candidates : Records of CANDIDATE_DTYPE
        Those of `space` that can be part of a frequent description.
    initial_holes : tuple of ColumnHole
        The chains of relations that can start a description, shortest first.
    refinement_holes : tuple of ColumnHole
        Those that can be added to a description that already has conditions.
    """

    def __init__(self, problem: SubgroupProblem, graph: EntityGraph, entities: ColumnNames) -> None:
        self._problem = problem
        self._graph = graph
        self._entity_columns = self._resolve_entity_columns(entities) if len(graph) else []
        if not self._entity_columns:
            problem.require_description_columns()

        view = problem.view
        row_order = problem.transaction_order
        self._row_weights = np.ones(view.size, np.int64) if view.weights is None else view.weights[row_order]
        # The negation of a rare term is frequent.
        min_term_count = min(problem.min_count, 2) if problem.request.negations else problem.min_count
        attributes = self._build_attributes(view, self._entity_columns, min_term_count)
        self.space = ConditionSpace(attributes, row_order, problem.context)
        min_range_counts = np.where(self.space.conditions["is_negated"], min_term_count, problem.min_count)
        is_frequent = self.space.sum_range_weights(self._row_weights) >= min_range_counts
        self.candidates = self.space.create_candidates(np.flatnonzero(is_frequent))

        self._relational_conditions: dict[int, RelationalCondition] = {}
        self._index_by_condition: dict[RelationalCondition, int] = {}
        self._assignments_by_holes: dict[tuple[ColumnHole, ...], HoleAssignments] = {}
        self.initial_holes: tuple[ColumnHole, ...] = ()
        if graph.relations:
            self._row_entities = {
                column: find_transaction_entities(view, column, graph).take(row_order)
                for column in self._entity_columns
            }
            self.initial_holes = self._find_relation_chains()
        single_relation_count = sum(len(hole) == 1 for _, hole in self.initial_holes)
        self.refinement_holes = self.initial_holes[: max(_MIN_REFINEMENT_HOLES, single_relation_count)]

    def find_assignments(self, holes: tuple[ColumnHole, ...]) -> HoleAssignments:
        """Return the assignments to one or more `holes` that may reach the minimum count. The result is cached."""
        if holes in self._assignments_by_holes:
            return self._assignments_by_holes[holes]
        literal_arrays = []
        filled_covers = []
        unfilled_covers = []
        for column, hole in holes:
            row_entities = self._row_entities[column]
            literals, covers = self._evaluator.find_fillers(
                row_entities, self._row_weights, hole, self._problem.min_count
            )
            literal_arrays.append(literals)
            filled_covers.append(covers[:-1])
            unfilled_covers.append(covers[-1:])
        hole_indices = np.repeat(np.arange(len(holes)), list(map(len, literal_arrays)))
        filled_sizes = np.array([sum(map(count_literals, hole)) + 1 for _, hole in holes])
        has_other_literals = np.array([any(relation.literals for relation in hole) for _, hole in holes])
        scratch_row = np.empty_like(unfilled_covers[0])
        assignments = HoleAssignments(
            hole_indices=hole_indices,
            literals=np.concatenate(literal_arrays),
            sizes=filled_sizes[hole_indices],
            has_other_literals=has_other_literals[hole_indices],
            covers=np.concatenate([scratch_row, *filled_covers, *unfilled_covers]),
        )
        self._assignments_by_holes[holes] = assignments
        return assignments

    def list_holes(self, condition: int) -> tuple[ColumnHole, ...]:
        """Return the holes inside the condition at index `condition`. Only a relational condition has any."""
        relational = self._relational_conditions.get(condition)
        if relational is None:
            return ()
        return tuple(ColumnHole(relational.column, hole) for hole in self._evaluator.iter_holes(relational.literal))

    def register_condition(self, condition: RelationalCondition, literal_cover: U64) -> int:
        """Return the index of `condition`, which is assigned on first use. `literal_cover` ignores its negation."""
        if condition not in self._index_by_condition:
            cover = ~literal_cover if condition.is_negated else literal_cover
            index = self.space.cover_cache.add_external_condition(cover, count_literals(condition.literal))
            self._index_by_condition[condition] = index
            self._relational_conditions[index] = condition
        return self._index_by_condition[condition]

    def compute_size(self, description: Description) -> int:
        """Return the number of literals in `description`, with relations and the literals nested in them."""
        relational = self._relational_conditions
        return sum(count_literals(relational[index].literal) if index in relational else 1 for index in description)

    def create_item(self, condition: int) -> Item:
        """Return the item for the condition at index `condition`."""
        relational = self._relational_conditions.get(condition)
        if relational is None:
            return self.space.create_item(condition)
        item = Item(relational.column, self._evaluator.create_item(relational.literal).value)
        return ~item if relational.is_negated else item

    def count_initial_refinements(self) -> int:
        """Return the number of refinements of the empty description."""
        relational_count = len(self.find_assignments(self.initial_holes).literals) if self.initial_holes else 0
        return len(self.candidates) + relational_count

    def count_descriptions(self, depth: int) -> int:
        """Return an upper bound on the number of descriptions with 1 to `depth` literals.

        With relations, a description is a forest of literals, and the Catalan numbers count the shapes of forests.
        """
        if not self.initial_holes:
            return self.space.count_descriptions(depth)
        relation_literal_count = 2 * len(self._graph.relations) * len(self._entity_columns)  # with their negations
        literal_count = len(self.space) + self._evaluator.count_feature_literals() + relation_literal_count
        return sum(comb(2 * size, size) // (size + 1) * literal_count**size for size in range(1, depth + 1))

    @cached
    def _evaluator(self) -> RelationEvaluator:
        """The evaluator of relation literals. It is created on first use, so only if the ontology has relations."""
        problem = self._problem
        return RelationEvaluator(self._graph, self._find_examples(), problem.request.negations, problem.context)

    def _resolve_entity_columns(self, entities: ColumnNames) -> list[ColumnName]:
        """Return the columns that `entities` names or, if it is None, the keys and item columns that have entities."""
        problem = self._problem
        source = problem.view.source
        if entities is not None:
            return [name for name in source.resolve_names(entities) if name not in problem.target_columns]
        other_columns = {*problem.target_columns, *problem.description_columns}
        keys = [name for name in source.keys if name not in other_columns]
        return detect_entity_columns(problem.view, [*keys, *problem.description_columns], self._graph)

    def _build_attributes(
        self, view: View, term_columns: list[ColumnName], min_term_count: int
    ) -> list[SearchAttribute]:
        """Return the attributes of the columns without entities, and then those with the terms of `term_columns`."""
        problem = self._problem
        plain_columns = [name for name in problem.description_columns if name not in self._entity_columns]
        attributes = problem.build_attributes(view, plain_columns)
        for name in term_columns:
            attribute = build_term_attribute(view, name, self._graph, min_term_count, problem.get_target_items(name))
            attributes.append(attribute.with_negations(np.full(len(attribute), problem.request.negations)))
        return attributes

    def _find_examples(self) -> ExampleEntities | None:
        """Return the transactions as entities, by the first entity column that is an id. Return None if none is.

        A relation can lead to any transaction of the source, even one without a target or outside the view.
        """
        source_view = View(self._problem.view.source, None, self._problem.view.derived)
        for id_column in self._entity_columns:
            id_entities = find_id_entities(source_view, id_column, self._graph)
            if id_entities is not None:
                term_columns = [name for name in self._entity_columns if name != id_column]
                attributes = self._build_attributes(source_view, term_columns, min_term_count=1)
                space = ConditionSpace(attributes, np.arange(source_view.size), self._problem.context)
                return ExampleEntities(space, id_entities)
        return None

    def _find_relation_chains(self) -> tuple[ColumnHole, ...]:
        """Return each frequent relation from an entity column, then longer chains of relations while they are few."""
        all_chains: list[ColumnHole] = []
        chains = [ColumnHole(column, ()) for column in self._entity_columns]
        for length in range(1, self._problem.request.depth):
            if length > 1 and len(chains) > (_MAX_EXTENDED_RELATIONS if length == 2 else _MAX_EXTENDED_CHAINS):
                break
            extended_chains = (
                ColumnHole(column, hole + relation_hole)
                for column, hole in chains
                for relation_hole in self._evaluator.relation_holes
            )
            chains = list(filter(self._can_be_frequent, extended_chains))
            all_chains += chains
        return tuple(all_chains)

    def _can_be_frequent(self, chain: ColumnHole) -> bool:
        """Return whether the rows from which `chain` can be followed to its end may reach the minimum count."""
        max_count = self._evaluator.estimate_max_count(self._row_entities[chain.column], self._row_weights, chain.hole)
        return max_count >= self._problem.min_count
