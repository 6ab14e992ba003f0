"""The encoded form of an ontology: entities as codes, with their links to parents and their relations."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, repeat

import numpy as np
from numpy.typing import NDArray

from rulealg.arrays.ragged import RaggedArray, indices_to_mask
from rulealg.arrays.types import Array, Indices
from rulealg.data.hierarchy import compute_ancestors
from rulealg.data.labels import EncodedColumn, Labels
from rulealg.errors import InvalidValue
from rulealg.model.items import Concept, Label
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import I32, Bools

type LabelPairs = tuple[list[Label], list[Label]]
"""Pairs of entities, as a list of subjects and a list of objects."""

MAX_TERM_COUNT = 500_000_000  # the total over all the entities of one call to `get_terms`

_MAX_INTEGER_DIGITS = 18  # of a name that also stands for an integer


class EntityGraph:
    """A hierarchy of entities and the relations between them. A *term* is an entity in its role as an ancestor.

    Parameters
    ----------
    links : sequence of LabelPairs
        Children with their parents. A pair with a missing value, or that links an entity to itself, only adds entities.
    relations : mapping from str to sequence of LabelPairs
        The pairs of each relation.
    titles : mapping
        The text to print for an entity or a relation.

    Attributes
    ----------
    entities : Labels
        All entities. An entity's code is its index here.
    parents : RaggedArray
        The parents of each entity.
    relations : dict from str to RaggedArray
        For each relation, in order of name, the objects of each entity.
    titles : dict
        A copy of `titles`.
    """

    def __init__(
        self, links: Sequence[LabelPairs], relations: Mapping[str, Sequence[LabelPairs]], titles: Mapping[Label, str]
    ) -> None:
        relation_names = sorted(relations)
        self.entities, coded_pairs = _encode_pairs([links, *(relations[name] for name in relation_names)])
        self.titles = dict(titles)
        (children, parents), *relation_pairs = coded_pairs
        self.parents = self._build_adjacency(children, np.where(children == parents, -1, parents))
        self.relations = {name: self._build_adjacency(*pairs) for name, pairs in zip(relation_names, relation_pairs)}
        self._inner_ancestors = self._compute_inner_ancestors()

    def __len__(self) -> int:
        return len(self.entities)

    def _build_adjacency(self, subjects: I32, objects: I32) -> RaggedArray:
        """Return the objects of each entity, without the pairs that have a missing side."""
        is_complete = (subjects >= 0) & (objects >= 0)
        return RaggedArray.from_pairs(subjects[is_complete], objects[is_complete], len(self))

    def _compute_inner_ancestors(self) -> RaggedArray:
        """Return the ancestors of each entity that is a parent. The rows of the leaves, often millions, are empty."""
        inner_terms = np.flatnonzero(indices_to_mask(self.parents.values, len(self))).tolist()
        parent_sets = {term: set(self.parents[term].tolist()) for term in inner_terms}
        ancestor_sets = compute_ancestors(parent_sets, self.get_title, "Merge terms that are equal.")
        ancestors = RaggedArray.from_lists([list(ancestor_sets[term]) for term in inner_terms])
        return RaggedArray.from_pairs(
            np.array(inner_terms, np.int32)[ancestors.row_indices], ancestors.values, len(self)
        )

    def get_title(self, code: int) -> str:
        """Return the text to print for an entity: its title, or else the local name of its IRI, or else its label."""
        entity = self.entities.values[code]
        if entity in self.titles:
            return str(self.titles[entity])
        return get_local_name(entity) if isinstance(entity, str) else str(entity)

    def decode_entities(self, codes: Indices) -> list[Label]:
        """Return the labels of the entities `codes`."""
        return list(map(self.entities.values.__getitem__, codes.tolist()))

    def decode_pairs(self, adjacency: RaggedArray) -> LabelPairs:
        """Return `parents`, or one of `relations`, as pairs of labels."""
        return self.decode_entities(adjacency.row_indices), self.decode_entities(adjacency.values)

    @cached
    def _codes_by_alias(self) -> dict[Label, int]:
        """The code for each entity's label, and for each unique short form: 7 for "7", a local name for an IRI."""
        aliases = [
            (_get_short_alias(entity), code)
            for code, entity in enumerate(self.entities.values)
            if isinstance(entity, str)
        ]
        alias_counts = Counter(alias for alias, _ in aliases)
        return {alias: code for alias, code in aliases if alias_counts[alias] == 1} | self.entities.codes

    @cached
    def _alias_arrays(self) -> tuple[Array, NDArray[np.intp]]:
        """The keys and the values of `_codes_by_alias`."""
        return np.fromiter(self._codes_by_alias, object), np.fromiter(self._codes_by_alias.values(), np.intp)

    def find_entities(self, labels: Labels) -> I32:
        """Return the code of the entity that each of `labels` stands for, or -1."""
        return np.fromiter(map(self._codes_by_alias.get, labels.values, repeat(-1)), np.int32, len(labels))

    def get_aliases(self, mask: Bools) -> frozenset[Label]:
        """Return every label that stands for one of the entities that `mask` marks."""
        aliases, codes = self._alias_arrays
        return frozenset(aliases[mask[codes]].tolist())

    def get_terms(self, entities: I32) -> RaggedArray:
        """Return, for each of the codes `entities`, the sorted codes of itself and of its ancestors."""
        parents = self.parents.take(entities)
        if self._inner_ancestors.sizes[parents.values].sum() > MAX_TERM_COUNT:
            raise InvalidValue(f"The entities in the data may have at most {MAX_TERM_COUNT:,} ancestors in total.")
        ancestors = self._inner_ancestors.take(parents.values)
        parent_rows = parents.row_indices
        rows = np.concatenate([np.arange(len(entities)), parent_rows, parent_rows[ancestors.row_indices]])
        return RaggedArray.from_pairs(rows, np.concatenate([entities, parents.values, ancestors.values]), len(entities))

    def mark_descendants(self, term: int) -> Bools:
        """Return a mask of the entity `term` and its descendants."""
        mask = indices_to_mask(term, len(self))
        mask |= self._inner_ancestors.count_marked(mask) > 0
        return mask | (self.parents.count_marked(mask) > 0)

    def create_concept(self, term: int) -> Concept:
        """Return the test that a label stands for the entity `term` or for one of its descendants."""
        members = self.get_aliases(self.mark_descendants(term))
        return Concept(self.entities.values[term], members, title=self.get_title(term))

    def order_specific_first(self, terms: I32) -> NDArray[np.intp]:
        """Return a permutation of the indices of `terms` in which each term precedes its ancestors."""
        return np.argsort(-self.get_terms(terms).sizes, kind="stable")


def _encode_pairs(pair_groups: Sequence[Sequence[LabelPairs]]) -> tuple[Labels, list[tuple[I32, I32]]]:
    """Return the labels of all pairs, and for each group the codes of its subjects and of its objects."""
    label_lists: list[list[Label]] = []
    for group in pair_groups:
        label_lists.append(list(chain.from_iterable(subjects for subjects, _ in group)))
        label_lists.append(list(chain.from_iterable(objects for _, objects in group)))
    column = EncodedColumn.from_values(list(chain.from_iterable(label_lists)))
    code_arrays = np.split(column.codes, np.cumsum(list(map(len, label_lists)))[:-1])
    return column.labels, list(zip(code_arrays[::2], code_arrays[1::2]))


def get_local_name(name: str) -> str:
    """Return the last path segment or the fragment of an IRI, and any other `name` unchanged."""
    if "://" not in name:
        return name
    return name.replace("#", "/").rstrip("/").rpartition("/")[2] or name


def _get_short_alias(name: str) -> Label:
    """Return the local name, as an integer if it is the canonical spelling of one."""
    alias = get_local_name(name)
    is_integer = alias.isascii() and alias.isdigit() and len(alias) <= _MAX_INTEGER_DIGITS and str(int(alias)) == alias
    return int(alias) if is_integer else alias
