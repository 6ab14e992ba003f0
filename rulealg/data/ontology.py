"""Background knowledge: entities in a hierarchy, and relations between them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from typing import Self

import numpy as np

from rulealg.data.entity_graph import EntityGraph, LabelPairs
from rulealg.data.hierarchy import iter_pairs
from rulealg.data.ingest import frames
from rulealg.data.ingest.tables import create_table_source
from rulealg.data.view import View
from rulealg.errors import InvalidType, InvalidValue, UnknownLabel, format_names, suggest_names
from rulealg.messages import Call
from rulealg.model.items import Concept, Label, item
from rulealg.runtime.lazy import cached

# A table of pairs whose first column has such a name lists each parent before its child.
PARENT_COLUMN_PATTERN = re.compile(r"(parent|super_?class|broader)(e?s|[ _]?(id|\d+))?", re.IGNORECASE)


class Ontology:
    """An immutable hierarchy of entities, with named relations between them.

    An entity is any label: a term, the id of an example, or a value in a column. `len`, `in` and `==` apply to an
    ontology, `a | b` merges two, and iteration yields each (child, parent) pair.

    Parameters
    ----------
    parents : dict, list of pairs or table, optional
        The terms above each entity: a dict from an entity to one or several parents, (child, parent) pairs, or a data
        frame or `Database` with two columns. The child is the first column, unless that is named like "parent".
    annotations : dict, list of pairs or table, optional
        The terms of each example or value, in the same forms. They are added to `parents`.
    relations : dict, optional
        The (subject, object) pairs of each relation by its name, in the same forms.
    titles : dict, optional
        The text to print for an entity. By default an IRI prints as its last part.

    Attributes
    ----------
    graph : EntityGraph
        The encoded entities, links and relations that searches read.

    Raises
    ------
    InvalidType
        If an argument has none of these forms.
    InvalidValue
        If the hierarchy has a cycle or is too large, or if a table does not have two columns.

    See Also
    --------
    read_ontology : Read an ontology from RDF, OBO or tabular files.

    Examples
    --------
    >>> ontology = ra.Ontology({"nurse": "health", "doctor": "health", "health": "job"}, annotations={"ann": "nurse"})
    >>> ontology.ancestors("ann")
    ['health', 'job', 'nurse']
    >>> ontology.with_relation("knows", [("ann", "bob")]).relations
    ['knows']
    """

    def __init__(
        self,
        parents: object = (),
        *,
        annotations: object = (),
        relations: Mapping[str, object] | None = None,
        titles: Mapping[Label, str] | None = None,
    ) -> None:
        if relations is None:
            relations = {}
        if not isinstance(relations, Mapping) or not all(isinstance(name, str) for name in relations):
            raise InvalidType(
                f'relations must be a dict such as {{"knows": [("ann", "bob")]}}; got {relations!r:.80}.',
                parameter="relations",
            )
        if not isinstance(titles, Mapping | None):
            raise InvalidType(f"titles must be a dict from entities to text; got {titles!r:.80}.", parameter="titles")
        relation_pairs = {name: [_read_pairs(pairs)] for name, pairs in relations.items()}
        self.graph = EntityGraph([_read_pairs(parents), _read_pairs(annotations)], relation_pairs, titles or {})

    def __len__(self) -> int:
        return len(self.graph)

    def __contains__(self, entity: Label) -> bool:
        return entity in self.graph.entities.codes

    def __iter__(self) -> Iterator[tuple[Label, Label]]:
        """Yield each (child, parent) pair, as `Database.with_taxonomy` takes them."""
        return zip(*self.graph.decode_pairs(self.graph.parents))

    def __or__(self, other: Ontology) -> Self:
        """Return the union of two ontologies. Where both give an entity a title, the left one's is used."""
        if not isinstance(other, Ontology):
            raise InvalidType(f"An Ontology can be merged only with another; got {type(other).__name__}.")
        if not len(other):
            return self
        links = []
        relations: dict[str, list[LabelPairs]] = {}
        for graph in (self.graph, other.graph):
            links.append(graph.decode_pairs(graph.parents))
            for name, adjacency in graph.relations.items():
                relations.setdefault(name, []).append(graph.decode_pairs(adjacency))
        union = object.__new__(type(self))
        union.graph = EntityGraph(links, relations, other.graph.titles | self.graph.titles)
        return union

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ontology) and self._comparison_key == other._comparison_key

    def __hash__(self) -> int:
        return hash((len(self), len(self.graph.parents.values)))

    @cached
    def _comparison_key(self) -> tuple[object, ...]:
        graph = self.graph
        relations = {name: graph.decode_pairs(adjacency) for name, adjacency in graph.relations.items()}
        return graph.entities.values, graph.decode_pairs(graph.parents), relations, graph.titles

    def __repr__(self) -> str:
        link_count = len(self.graph.parents.values)
        suffix = f", and the relations {format_names(self.relations)}" if self.relations else ""
        return f"<Ontology of {len(self):,} entities, with {link_count:,} links to a parent{suffix}>"

    @property
    def relations(self) -> list[str]:
        """The names of the relations, sorted."""
        return list(self.graph.relations)

    def with_annotations(self, annotations: object) -> Self:
        """Return an ontology with more entities under terms.

        Parameters
        ----------
        annotations : dict, list of pairs or table
            The terms of each entity, in any form that `Ontology` accepts.

        Returns
        -------
        Ontology
            A new ontology.
        """
        return self | Ontology(annotations=annotations)

    def with_relation(self, name: str, pairs: object) -> Self:
        """Return an ontology with more pairs in a relation.

        Parameters
        ----------
        name : str
            The name of a new or an existing relation.
        pairs : dict, list of pairs or table
            The (subject, object) pairs, in any form that `Ontology` accepts.

        Returns
        -------
        Ontology
            A new ontology.
        """
        return self | Ontology(relations={name: pairs})

    def ancestors(self, entity: Label) -> list[Label]:
        """Return every term above an entity.

        Parameters
        ----------
        entity : label
            An entity, or its title.

        Returns
        -------
        list
            The ancestors in the order of labels, without the entity itself.

        Raises
        ------
        UnknownLabel
            If the ontology has no such entity.
        InvalidValue
            If several entities have that title.
        """
        code = self._resolve_entity(entity)
        terms = self.graph.get_terms(np.array([code], np.int32)).values
        return self.graph.decode_entities(terms[terms != code])

    def term(self, entity: Label) -> Concept:
        """Return the test that a label is an entity or one of its descendants.

        Parameters
        ----------
        entity : label
            An entity, or its title.

        Returns
        -------
        Concept
            A value for `ra.item(column, ...)`.

        Raises
        ------
        UnknownLabel
            If the ontology has no such entity.
        InvalidValue
            If several entities have that title.

        Examples
        --------
        >>> ontology = ra.Ontology({"nurse": "health", "doctor": "health"})
        >>> ra.item("job", ontology.term("health"))
        job: health
        """
        return self.graph.create_concept(self._resolve_entity(entity))

    def _resolve_entity(self, entity: Label) -> int:
        """Return the code of the entity with this label or, if there is none, with this title."""
        label = item(entity).value
        if label in self:
            return self.graph.entities.codes[label]
        titles = list(map(self.graph.get_title, range(len(self))))
        codes = [code for code, title in enumerate(titles) if title == label]
        if len(codes) > 1:
            raise InvalidValue(
                f"{label!r} could be any of {format_names(self.graph.decode_entities(np.array(codes)))}."
            )
        if not codes:
            raise UnknownLabel(f"The ontology has no {label!r}.", hint=suggest_names(label, titles))
        return codes[0]


def create_ontology(
    links: Sequence[LabelPairs], relations: Mapping[str, Sequence[LabelPairs]], titles: Mapping[Label, str]
) -> Ontology:
    """Return an ontology from pairs that are already split into two lists. The arguments are those of `EntityGraph`."""
    ontology = Ontology.__new__(Ontology)
    ontology.graph = EntityGraph(links, relations, titles)
    return ontology


def _read_pairs(data: object) -> LabelPairs:
    """Return the subjects and the objects of a mapping, an iterable of pairs, a data frame or a database."""
    if isinstance(data, str | PathLike):
        raise InvalidType(f"Expected pairs; got {data!r:.80}.", hint=t"For a file, use {Call('ra.read_ontology')}.")
    backend = getattr(data, "backend", None)  # of a Database, which this layer cannot import
    view = getattr(backend, "view", None)
    if isinstance(view, View):
        return _read_table_pairs(view)
    if frames.is_frame(data):
        return _read_table_pairs(View(create_table_source(data, None, None)))
    pairs = list(iter_pairs(data))
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def _read_table_pairs(view: View) -> LabelPairs:
    """Return the two columns of a table, swapped if the first is named like a parent."""
    names = list(view.source.columns)
    if len(names) != 2:
        raise InvalidValue(
            f"A table for an ontology must have two columns, of pairs; this one has {format_names(names)}."
        )
    first, second = (view.source.get_column(name).decode_rows(view.rows).tolist() for name in names)
    return (second, first) if PARENT_COLUMN_PATTERN.fullmatch(str(names[0])) else (first, second)
