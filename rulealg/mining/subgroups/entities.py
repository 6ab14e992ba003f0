"""Link a database to an ontology, through the columns whose labels are its entities."""

from collections.abc import Sequence

import numpy as np

from rulealg.arrays.ragged import RaggedArray
from rulealg.data.entity_graph import EntityGraph
from rulealg.data.labels import lookup_codes
from rulealg.data.targets import get_single_codes
from rulealg.data.view import View
from rulealg.data.vocabulary import ColumnName
from rulealg.errors import InvalidValue, format_names
from rulealg.messages import Keyword
from rulealg.mining.subgroups.attributes import SearchAttribute, find_item_labels
from rulealg.model.items import Item, Label
from rulealg_kernels.arrays import I32


def detect_entity_columns(view: View, columns: list[ColumnName], graph: EntityGraph) -> list[ColumnName]:
    """Return those of `columns` that have a label that is an entity of `graph`.

    Numbers coincide too easily. A numeric column counts if it is a key, an id or the only item column, and most of its
    labels are entities. Otherwise it counts only if all its labels are entities, and no other column qualifies.

    Raises
    ------
    InvalidValue
        If no column qualifies.
    """
    source = view.source
    entity_columns = []
    fallback_columns = []
    for name in columns:
        labels = source.get_column(name).labels
        entity_count = 0 if labels.has_fractions else np.count_nonzero(graph.find_entities(labels) >= 0)
        if not entity_count:
            continue
        is_identifier = name in source.keys or (name,) == source.item_columns or len(labels) == source.transaction_count
        if labels.kinds != {"number"} or (is_identifier and 2 * entity_count > len(labels)):
            entity_columns.append(name)
        elif entity_count == len(labels):
            fallback_columns.append(name)
    if entity_columns:
        return entity_columns
    if len(fallback_columns) == 1:
        return fallback_columns
    raise InvalidValue(
        f"No column contains an entity of the ontology, which has {format_names(graph.entities.values, 3)}.",
        parameter="entities",
        hint=t"Check that both spell them alike, or name the column with {Keyword('entities')}: "
        t"{format_names(columns)}.",
    )


def find_transaction_entities(view: View, name: ColumnName, graph: EntityGraph) -> RaggedArray:
    """Return the entities that each transaction has in the column `name`."""
    column = view.source.get_column(name)
    row_entities = lookup_codes(graph.find_entities(column.labels), column.codes[view.rows])
    is_entity = row_entities >= 0
    return RaggedArray.from_pairs(view.transaction_indices[is_entity], row_entities[is_entity], view.size)


def find_id_entities(view: View, name: ColumnName, graph: EntityGraph) -> I32 | None:
    """Return the entity that identifies each transaction, or -1. Return None if the column `name` is not an id."""
    codes = get_single_codes(view, name)
    if codes is None:
        return None
    transaction_counts = np.bincount(codes + 1)[1:]  # of each label; the code -1 is a missing value
    if transaction_counts.max(initial=0) > 1:
        return None
    entities: I32 = lookup_codes(graph.find_entities(view.source.get_column(name).labels), codes)
    return entities


def build_term_attribute(
    view: View, name: ColumnName, graph: EntityGraph, min_count: int, target_items: Sequence[Item]
) -> SearchAttribute:
    """Return the conditions on a column of entities.

    There is one for each frequent term, the most specific first, and then one for each frequent label that is no
    entity. None of them shares a label with one of `target_items`.
    """
    labels = view.source.get_column(name).labels
    entity_count = len(graph)
    # A feature is an entity's code or, for a label that is no entity, `entity_count` plus the label's code.
    feature_count = entity_count + len(labels)
    label_features = _find_label_features(graph.find_entities(labels), graph)
    transaction_features = _find_transaction_features(view, name, label_features)

    weights = None if view.weights is None else view.weights[transaction_features.row_indices]
    feature_counts = np.bincount(transaction_features.values, weights, feature_count)
    feature_counts[label_features.take(find_item_labels(target_items, labels)).values] = 0
    if find_id_entities(view, name, graph) is not None:
        min_count = max(min_count, 2)  # one transaction's id is no description
    feature_by_atom = np.flatnonzero(feature_counts >= min_count).astype(np.int32)
    terms = feature_by_atom[feature_by_atom < entity_count]
    feature_by_atom[: len(terms)] = terms[graph.order_specific_first(terms)]

    atom_by_feature = np.full(feature_count, -1, np.int32)
    atom_by_feature[feature_by_atom] = np.arange(len(feature_by_atom))
    atoms = atom_by_feature[transaction_features.values]
    is_frequent = atoms >= 0
    transaction_atoms = RaggedArray.from_pairs(
        transaction_features.row_indices[is_frequent], atoms[is_frequent], view.size
    )

    def create_value(start_atom: int, stop_atom: int) -> Label:
        feature = int(feature_by_atom[start_atom])
        return graph.create_concept(feature) if feature < entity_count else labels.values[feature - entity_count]

    return SearchAttribute.from_atoms(name, len(feature_by_atom), transaction_atoms, create_value)


def _find_label_features(label_entities: I32, graph: EntityGraph) -> RaggedArray:
    """Return the features of each label: its entity with all the ancestors, or else the label's own feature."""
    entity_labels = np.flatnonzero(label_entities >= 0)
    other_labels = np.flatnonzero(label_entities < 0)
    terms = graph.get_terms(label_entities[entity_labels])
    label_codes = np.append(entity_labels[terms.row_indices], other_labels)
    features = np.concatenate([terms.values, len(graph) + other_labels], dtype=np.int64)
    return RaggedArray.from_pairs(label_codes, features, len(label_entities))


def _find_transaction_features(view: View, name: ColumnName, label_features: RaggedArray) -> RaggedArray:
    """Return the features of all the labels that each transaction has in the column `name`."""
    codes = view.source.get_column(name).codes[view.rows]
    rows = np.flatnonzero(codes >= 0)
    row_features = label_features.take(codes[rows])
    return RaggedArray.from_pairs(
        view.transaction_indices[rows][row_features.row_indices], row_features.values, view.size
    )
