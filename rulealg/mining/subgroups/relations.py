"""Relational conditions: tests on the entities that a transaction's entities are related to.

feature
    A test on one entity, as an integer. The ontology's terms come first. They are followed by the conditions on a
    transaction, which apply to an entity that is that transaction's id.
literal
    A feature, its negation (the bitwise complement), or a `RelationLiteral`.
hole
    A position inside nested relation literals at which a further literal can be inserted.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rulealg.arrays.bitsets import pack_mask, unpack_mask
from rulealg.arrays.ragged import RaggedArray, compute_new_indices, indices_to_mask, split_range
from rulealg.arrays.types import Numbers
from rulealg.data.entity_graph import EntityGraph, get_local_name
from rulealg.mining.subgroups.space import ConditionSpace
from rulealg.model.items import Item, Related
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import I32, I64, U64, Bools

MAX_LEAF_FEATURES = 256  # entities without children that one hole may test for: those reached most often

_MAX_BLOCK_BYTES = 1 << 22  # of the bit matrices that are propagated at once


class RelationLiteral(NamedTuple):
    """True of an entity that `relation` links to some entity that satisfies all of `literals`."""

    relation: str
    literals: frozenset[EntityLiteral]


type EntityLiteral = int | RelationLiteral
type Hole = tuple[RelationLiteral, ...]  # each lies inside the one before it, and the last receives the new literal
type _SortKey = tuple[str, list[int] | list[_SortKey]]


class ExampleEntities(NamedTuple):
    """The transactions that are entities, and the conditions on them."""

    space: ConditionSpace
    entities: I32  # of each row of `space`, or -1


class _Traversal(NamedTuple):
    """The paths from some rows, through the relations of a hole, to the entities at which it ends."""

    # Adjacency lists. The values of each step are indices into the next, and those of the last into `entities`.
    steps: list[RaggedArray]
    entities: I32
    weights: Numbers  # for each of `entities`, an upper bound on the weight of the rows that reach it


def count_literals(literal: EntityLiteral) -> int:
    """Return the size of `literal`: 1 for itself, plus the sizes of the literals nested in it."""
    if isinstance(literal, RelationLiteral):
        return 1 + sum(map(count_literals, literal.literals))
    return 1


def fill_hole(hole: Hole, literal: EntityLiteral) -> RelationLiteral:
    """Return the outermost relation literal of `hole`, with `literal` inserted at the innermost."""
    inner_literal = literal if len(hole) == 1 else fill_hole(hole[1:], literal)
    return RelationLiteral(hole[0].relation, hole[0].literals | {inner_literal})


class RelationEvaluator:
    """Evaluates literals on the entities of an ontology.

    Parameters
    ----------
    graph : EntityGraph
        The ontology's entities, hierarchy and relations.
    examples : ExampleEntities or None
        The transactions that relations can lead to.
    negations : bool
        Whether a hole may take a negated feature.
    context : ExecutionContext
        The memory budget.

    Attributes
    ----------
    relation_holes : list of Hole
        For each relation, the hole in a relation literal that has no literals yet.
    """

    def __init__(
        self, graph: EntityGraph, examples: ExampleEntities | None, negations: bool, context: ExecutionContext
    ) -> None:
        self.relation_holes: list[Hole] = [(RelationLiteral(name, frozenset()),) for name in graph.relations]
        self._graph = graph
        self._examples = examples
        self._negations = negations
        self._context = context
        self._entity_count = len(graph)
        self._is_leaf = ~indices_to_mask(graph.parents.values, len(graph))
        example_ids = np.empty(0, np.int32) if examples is None else examples.entities
        self._leaf_example_ids = example_ids[self._is_leaf[example_ids]]
        self._mask_by_literal: dict[EntityLiteral, Bools] = {}

    def count_feature_literals(self) -> int:
        """Return the number of features, and of their negations if those are allowed."""
        feature_count = self._entity_count + (0 if self._examples is None else len(self._examples.space))
        return 2 * feature_count if self._negations else feature_count

    def iter_holes(self, literal: RelationLiteral) -> Iterator[Hole]:
        """Yield each hole by which `literal` can be refined, at any depth of nesting.

        A new feature can go beside an entity's literals, at the end of a new relation, or in place of a feature.
        """
        yield (literal,)
        for relation_hole in self.relation_holes:
            yield (literal, *relation_hole)
        for inner_literal in sorted(literal.literals, key=_get_sort_key):
            remainder = RelationLiteral(literal.relation, literal.literals - {inner_literal})
            if isinstance(inner_literal, RelationLiteral):
                for inner_hole in self.iter_holes(inner_literal):
                    yield (remainder, *inner_hole)
            else:
                yield (remainder,)

    def estimate_max_count(self, row_entities: RaggedArray, row_weights: I64, hole: Hole) -> float:
        """Return an upper bound on the weight of the rows from whose entities some path leads to `hole`."""
        return float(self._traverse_relations(row_entities, row_weights, hole).weights.sum())

    def find_fillers(self, row_entities: RaggedArray, row_weights: I64, hole: Hole, min_count: int) -> tuple[I64, U64]:
        """Find the features, and their negations, with which `hole` may cover `min_count` rows.

        Parameters
        ----------
        row_entities : RaggedArray
            The entities of each row.
        row_weights : I64, shape (row_count,)
            The weight of each row.
        hole : Hole
            The hole to fill.
        min_count : int
            The minimum weight.

        Returns
        -------
        literals : I64, shape (literal_count,)
            The literals.
        covers : U64, shape (literal_count + 1, word_count)
            The rows that the hole covers with each literal, and last with none.
        """
        traversal = self._traverse_relations(row_entities, row_weights, hole)
        literals, entity_masks = self._find_frequent_literals(traversal, min_count)
        entity_masks = np.pad(entity_masks, ((0, 1), (0, 0)), constant_values=True)  # the unfilled hole
        row_count = len(row_entities)
        self._context.reserve(len(entity_masks) * (row_count + 64) // 8)
        covers = np.empty((len(entity_masks), (row_count + 63) // 64), np.uint64)

        # Give each entity a bit for each literal, and propagate those bits back along the relations to the rows.
        max_step_size = max(len(step.values) + len(step) for step in traversal.steps)
        literals_per_block = 8 * max(_MAX_BLOCK_BYTES // max_step_size, 8)
        for span in split_range(len(entity_masks), literals_per_block):
            literal_bits = pack_mask(entity_masks[span].T)
            for step in reversed(traversal.steps):
                literal_bits = _union_neighbor_bits(step, literal_bits)
            covers[span] = pack_mask(unpack_mask(literal_bits, span.stop - span.start).T)
        return literals, covers

    def create_item(self, literal: EntityLiteral) -> Item:
        """Return the item for `literal`. It has no column, unless it is a condition on a transaction."""
        if isinstance(literal, RelationLiteral):
            members = self._graph.get_aliases(self._evaluate_literal(literal))
            description = frozenset(map(self.create_item, literal.literals))
            title = self._graph.titles.get(literal.relation) or get_local_name(literal.relation)
            return Item(None, Related(literal.relation, members, title=title, description=description))
        if literal < 0:
            return ~self.create_item(~literal)
        if self._examples is None or literal < self._entity_count:
            return Item(None, self._graph.create_concept(literal))
        return self._examples.space.create_item(literal - self._entity_count)

    def _traverse_relations(self, row_entities: RaggedArray, row_weights: I64, hole: Hole) -> _Traversal:
        """Follow each relation of `hole` from the rows' entities, to entities that satisfy its existing literals."""
        step, entities, weights = self._compact_step(row_entities, row_weights)
        steps = [step]
        for relation_literal in hole:
            edges = self._graph.relations[relation_literal.relation].take(entities)
            is_matching = self._evaluate_conjunction(relation_literal.literals)[edges.values]
            match_counts = np.bincount(edges.row_indices[is_matching], minlength=len(edges))
            matching_edges = RaggedArray.from_sizes(match_counts, edges.values[is_matching])
            step, entities, weights = self._compact_step(matching_edges, weights)
            steps.append(step)
        return _Traversal(steps, entities, weights)

    def _compact_step(self, edges: RaggedArray, source_weights: Numbers) -> tuple[RaggedArray, I32, Numbers]:
        """Return `edges` as indices into the entities that they reach, those entities, and the weight into each."""
        is_reached = indices_to_mask(edges.values, self._entity_count)
        entities = np.flatnonzero(is_reached).astype(np.int32)
        step = edges.recode_values(compute_new_indices(is_reached))
        return step, entities, np.bincount(step.values, np.repeat(source_weights, edges.sizes), len(entities))

    def _find_frequent_literals(self, traversal: _Traversal, min_count: int) -> tuple[I64, Bools]:
        """Return the features whose weight reaches `min_count`, then their negations, and an entity mask for each."""
        literals, entity_masks = self._find_frequent_terms(traversal, min_count)
        if self._examples is not None:
            condition_literals, condition_masks = self._find_frequent_conditions(self._examples, traversal, min_count)
            literals = np.append(literals, condition_literals)
            entity_masks = np.concatenate([entity_masks, condition_masks])
        if self._negations:
            literals = np.append(literals, ~literals)
            entity_masks = np.concatenate([entity_masks, ~entity_masks])
        return literals, entity_masks

    def _find_frequent_terms(self, traversal: _Traversal, min_count: int) -> tuple[I64, Bools]:
        """Return the terms whose weight reaches `min_count`, the most specific first, and an entity mask for each."""
        entity_terms = self._graph.get_terms(traversal.entities)
        occurrence_weights = np.repeat(traversal.weights, entity_terms.sizes)
        # The extra entry takes the id -1, of a transaction that is no entity.
        term_weights = np.bincount(entity_terms.values, occurrence_weights, self._entity_count + 1)
        term_weights[self._leaf_example_ids] = 0  # one transaction's id is no description
        leaves = np.flatnonzero((term_weights[:-1] >= min_count) & self._is_leaf)
        rare_leaves = leaves[np.argsort(-term_weights[leaves], kind="stable")[MAX_LEAF_FEATURES:]]
        term_weights[rare_leaves] = 0
        terms = np.flatnonzero(term_weights >= min_count).astype(np.int32)
        terms = terms[self._graph.order_specific_first(terms)]

        index_by_term = np.full(self._entity_count, -1)
        index_by_term[terms] = np.arange(len(terms))
        self._context.check_memory(2 * (len(terms) + 1) * len(traversal.entities))
        entity_masks = np.zeros((len(terms) + 1, len(traversal.entities)), np.bool_)  # the last row takes the index -1
        entity_masks[index_by_term[entity_terms.values], entity_terms.row_indices] = True
        return terms.astype(np.int64), entity_masks[:-1]

    def _find_frequent_conditions(
        self, examples: ExampleEntities, traversal: _Traversal, min_count: int
    ) -> tuple[I64, Bools]:
        """Return the conditions on transactions whose weight reaches `min_count`, and an entity mask for each."""
        space = examples.space
        no_row = space.row_count  # for an entity that is no transaction
        row_by_entity = np.full(self._entity_count + 1, no_row)
        row_by_entity[examples.entities] = np.arange(space.row_count)
        rows = row_by_entity[traversal.entities]
        row_weights = np.bincount(rows, traversal.weights, no_row + 1)[:-1]
        is_frequent = space.sum_range_weights(row_weights) >= min_count
        conditions = np.flatnonzero(is_frequent & (space.conditions["is_negated"] == 0))
        covers, slots = space.cover_cache.get_covers(conditions)
        row_masks = np.pad(unpack_mask(covers[slots], space.row_count), ((0, 0), (0, 1)))
        return conditions + self._entity_count, row_masks[:, rows]

    def _evaluate_conjunction(self, literals: frozenset[EntityLiteral]) -> Bools:
        """Return a mask of the entities that satisfy all of `literals`."""
        mask = np.ones(self._entity_count, np.bool_)
        for literal in literals:
            mask &= self._evaluate_literal(literal)
        return mask

    def _evaluate_literal(self, literal: EntityLiteral) -> Bools:
        """Return the cached mask of the entities that satisfy `literal`."""
        if literal in self._mask_by_literal:
            return self._mask_by_literal[literal]
        if isinstance(literal, RelationLiteral):
            is_matching_object = self._evaluate_conjunction(literal.literals)
            mask = self._graph.relations[literal.relation].count_marked(is_matching_object) > 0
        elif literal < 0:
            mask = ~self._evaluate_literal(~literal)
        elif self._examples is None or literal < self._entity_count:
            mask = self._graph.mark_descendants(literal)
        else:
            space = self._examples.space
            covers, (slot,) = space.cover_cache.get_covers(np.array([literal - self._entity_count]))
            entities = self._examples.entities[unpack_mask(covers[slot], space.row_count)]
            mask = indices_to_mask(entities, self._entity_count + 1)[:-1]  # the extra entry takes the id -1
        self._mask_by_literal[literal] = mask
        return mask


def _get_sort_key(literal: EntityLiteral) -> _SortKey:
    """Return a key that orders literals independently of the hash seed."""
    if isinstance(literal, RelationLiteral):
        return literal.relation, sorted(map(_get_sort_key, literal.literals))
    return "", [literal]


def _union_neighbor_bits(adjacency: RaggedArray, bitsets: U64) -> U64:
    """Return, for each row of `adjacency`, the union of the `bitsets` at its values."""
    unions = np.zeros((len(adjacency), bitsets.shape[1]), np.uint64)
    has_neighbors = adjacency.sizes > 0
    starts = adjacency.offsets[:-1][has_neighbors]
    unions[has_neighbors] = np.bitwise_or.reduceat(bitsets[adjacency.values], starts, axis=0)
    return unions
