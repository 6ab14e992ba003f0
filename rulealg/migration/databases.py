"""Convert the records of databases and ontologies."""

from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np

from rulealg.data.entity_graph import LabelPairs
from rulealg.data.ingest.frames import Frame, as_frame, is_label_column
from rulealg.data.ingest.input_tables import encode_frame_column
from rulealg.data.labels import EncodedColumn
from rulealg.data.ontology import Ontology, create_ontology
from rulealg.data.source import LazyColumn
from rulealg.data.vocabulary import ColumnName
from rulealg.database import Database
from rulealg.io.saved.archive import Manifest
from rulealg.io.saved.views import unpack_view
from rulealg.migration.arrays import convert_labels, convert_ragged_array, convert_utilities
from rulealg.migration.records import Converter, Record


def _convert_database(record: Record) -> Database:
    """Rebuild the view of a database over all the rows of its source, which other views may share."""
    (view_record,) = record.arguments
    source_record = view_record.state["source"]
    frame = _convert_frame(source_record.state["frame"])
    manifest = _build_source_manifest(source_record, frame)
    manifest["items"] = [
        {"name": name} | _build_derived_items_manifest(items) for name, items in view_record.state["derived"].items()
    ]
    view = unpack_view(manifest)
    source = view.source
    if frame is not None:  # it keeps the original dtypes, and the columns of lists or records, for `to_pandas`
        columns: dict[ColumnName, LazyColumn] = {
            name: partial(encode_frame_column, frame, name, ()) for name in frame.columns
        }
        columns.update(source.columns)
        source = replace(source, columns=columns, frame=frame)
    return Database(replace(view, source=source, mask=view_record.state["mask"]))


def _convert_frame(narwhals_frame: Record | None) -> Frame | None:
    """Wrap the user's pandas, Polars or Arrow table in the installed release of Narwhals."""
    if narwhals_frame is None:
        return None
    return as_frame(narwhals_frame.state["_compliant_frame"].state["_native_frame"])


def _build_source_manifest(source: Record, frame: Frame | None) -> Manifest:
    """Return the keys that `save` would have written for the rows of a database."""
    state = source.state
    columns = []
    for name, column in state["columns"].items():
        column = state["_encoded"].get(name, column)
        if isinstance(column, Record):
            columns.append({"name": name} | _build_column_manifest(column))
        elif frame is not None and is_label_column(frame, name):  # a partial call that encodes it on first use
            *_, placeholders = column.args
            columns.append({"name": name} | _pack_encoded_column(encode_frame_column(frame, name, placeholders)))
    return {
        "columns": columns,
        "identity": state["identity"].hex(),
        "ids": None if state["basket_ids"] is None else _build_column_manifest(state["basket_ids"]),
        "utilities": convert_utilities(state["utilities"]),
        **{key: state[key] for key in ("transactions", "keys", "item_columns", "missing_items", "weights", "notes")},
    }


def _build_column_manifest(column: Record) -> Manifest:
    manifest = {"labels": convert_labels(column.state["labels"]), "codes": column.state["codes"]}
    manifest["order"] = column.state["order"]
    return manifest | ({"category": True} if column.state.get("is_category") else {})


def _pack_encoded_column(column: EncodedColumn) -> Manifest:
    labels = column.labels.values if column.labels.array.dtype == object else column.labels.array
    manifest: Manifest = {"labels": labels, "codes": column.codes, "order": column.order}
    return manifest | ({"category": True} if column.is_category else {})


def _build_derived_items_manifest(items: Record) -> Manifest:
    """Return the bins, groups or negations of a column, with the links of its taxonomy if it has one."""
    manifest: Manifest = {"labels": convert_labels(items)}
    if items.class_name == "store.taxonomy.Taxonomy":
        manifest["parents"] = convert_ragged_array(items.state["parents"])
        manifest["relatives"] = convert_ragged_array(items.state["relatives"])
    return manifest


def _convert_ontology(record: Record) -> Ontology:
    entities = record.state["_entities"].state["array"]

    def list_pairs(links: Record) -> LabelPairs:
        subject_codes = np.repeat(np.arange(len(entities)), np.diff(links.state["offsets"]))
        return entities[subject_codes].tolist(), entities[links.state["values"]].tolist()

    identity_pairs = (entities.tolist(), entities.tolist())  # these keep the entities that have no link
    relations = {name: [list_pairs(links)] for name, links in record.state["_relations"].items()}
    return create_ontology(
        [list_pairs(record.state["_parents"]), identity_pairs], relations, deepcopy(record.state["_titles"])
    )


CONVERTERS: dict[str, Converter] = {
    "database.Database": _convert_database,
    "store.ontology.Ontology": _convert_ontology,
}
