"""A database in a manifest. A view writes only its own rows, and the labels and items that occur in them."""

from pathlib import Path

import numpy as np

from rulealg.arrays.ragged import RaggedArray, indices_to_mask
from rulealg.data.labels import Labels
from rulealg.data.matching import check_kinds
from rulealg.data.source import Source, as_weights
from rulealg.data.taxonomy import Taxonomy
from rulealg.data.view import View
from rulealg.errors import InvalidValue
from rulealg.io.saved.archive import Manifest, check_integrity, open_manifest
from rulealg.io.saved.arrays import (
    downcast_integers,
    pack_ragged_array,
    pack_utilities,
    unpack_identity,
    unpack_int32,
    unpack_ragged_array,
    unpack_utilities,
)
from rulealg.io.saved.columns import pack_attributes, pack_column, unpack_attributes, unpack_column
from rulealg.io.saved.detaching import check_no_nested_columns, detach_view
from rulealg.io.saved.labels import pack_labels, unpack_labels
from rulealg.messages import Call
from rulealg.model.items import Interval
from rulealg_kernels.arrays import I32


def read_view(path: Path) -> View:
    """Read a saved database.

    Raises
    ------
    UnreadableFile
        If the file is absent, damaged or from a newer release.
    InvalidValue
        If the file holds patterns or a model.
    """
    with open_manifest(path) as manifest:
        kind = manifest.pop("kind")
        if kind == "database":
            return unpack_view(manifest)
        manifest.clear()
    content = kind if kind in ("itemsets", "rules", "subgroups") else "a model"
    raise InvalidValue(f"{path} holds {content}, not data.", hint=t"Open it with {Call('ra.load')}.")


def pack_view(view: View) -> Manifest:
    """Return the manifest of a database.

    Raises
    ------
    InvalidType
        If a column holds lists or records, or a label has a type that cannot be saved.
    """
    check_no_nested_columns(view.source)
    view = detach_view(view)
    source = view.source
    manifest: Manifest = {
        "kind": "database",
        "identity": source.identity.hex(),
        "transactions": downcast_integers(source.transaction_indices),
        "columns": [{"name": name} | pack_column(source.get_column(name)) for name in source.columns],
        "keys": source.keys,
        "item_columns": source.item_columns,
        "missing_items": [name for name in source.columns if name in source.missing_item_columns],
        "weights": None if source.weights is None else downcast_integers(source.weights),
        "ids": None if source.basket_ids is None else pack_column(source.basket_ids),
        "items": [{"name": name} | _pack_derived_items(items) for name, items in view.derived.items()],
        "notes": source.notes,
    }
    if source.utilities is not None:
        manifest["utilities"] = pack_utilities(source.utilities)
    return manifest | pack_attributes(view.attributes)


def unpack_view(manifest: Manifest) -> View:
    """Pop the keys that `pack_view` wrote, other than "kind", and return the view."""
    source = _unpack_source(manifest)
    derived_items = {packed["name"]: _unpack_derived_items(packed) for packed in manifest.pop("items")}
    referenced_names = {*source.keys, *source.candidate_columns, *source.missing_item_columns, *derived_items}
    check_integrity(referenced_names <= set(source.columns), "the column names")
    check_integrity(not any(source.get_column(key).has_missing for key in source.keys), "the key columns")
    attributes = unpack_attributes(manifest)
    check_integrity(attributes.item_columns <= set(source.columns), "the attributes")
    view = View(source, None, derived_items, attributes)
    for name, items in derived_items.items():
        check_kinds(name, (value for value in items.values if isinstance(value, Interval)), view)
    return view


def _unpack_source(manifest: Manifest) -> Source:
    row_count = len(manifest["transactions"])
    transaction_indices = unpack_int32(manifest.pop("transactions"), "the transactions", 0, row_count - 1)
    transaction_count = int(transaction_indices.max(initial=-1)) + 1
    check_integrity(indices_to_mask(transaction_indices, transaction_count).all(), "the transactions")
    columns = {packed["name"]: unpack_column(packed, row_count) for packed in manifest.pop("columns")}
    check_integrity(list(columns) == [None] or all(isinstance(name, str) for name in columns), "the column names")
    weights = manifest.pop("weights")
    packed_ids = manifest.pop("ids")
    item_columns = manifest.pop("item_columns")
    return Source(
        columns,
        transaction_indices,
        transaction_count,
        keys=tuple(manifest.pop("keys")),
        item_columns=None if item_columns is None else tuple(item_columns),
        missing_item_columns=frozenset(manifest.pop("missing_items")),
        weights=None if weights is None else as_weights(weights, transaction_count),
        utilities=unpack_utilities(manifest.pop("utilities", None), row_count),
        basket_ids=None if packed_ids is None else unpack_column(packed_ids, transaction_count),
        notes=tuple(map(str, manifest.pop("notes"))),
        identity=unpack_identity(manifest.pop("identity")),
    )


def _pack_derived_items(items: Labels) -> Manifest:
    """Return the bins, groups or negations of a column, with the links of its taxonomy if it has one."""
    packed: Manifest = {"labels": pack_labels(items)}
    if isinstance(items, Taxonomy):
        packed["parents"] = pack_ragged_array(items.parents)
        packed["relatives"] = pack_ragged_array(items.related_items)
    return packed


def _unpack_derived_items(packed: Manifest) -> Labels:
    items, sorted_codes = unpack_labels(packed["labels"])
    if "parents" not in packed:
        return items
    node_count = len(packed["parents"]["sizes"])  # negations follow the nodes, and have no links
    check_integrity(node_count <= len(sorted_codes), "a taxonomy")
    parents = _unpack_links(packed["parents"], sorted_codes[:node_count])
    related_items = _unpack_links(packed["relatives"], sorted_codes[:node_count])
    _check_symmetric_and_irreflexive(related_items)
    return Taxonomy(items.array, parents, related_items)


def _unpack_links(packed: Manifest, sorted_codes: I32) -> RaggedArray:
    """Return the linked nodes of each node of a taxonomy, with every code of the file mapped by `sorted_codes`."""
    links = unpack_ragged_array(packed, "a taxonomy", len(sorted_codes))
    check_integrity(len(links) == len(sorted_codes), "a taxonomy")
    node_count = int(sorted_codes.max(initial=-1)) + 1
    return RaggedArray.from_pairs(sorted_codes[links.row_indices], sorted_codes[links.values], node_count)


def _check_symmetric_and_irreflexive(links: RaggedArray) -> None:
    check_integrity(np.all(links.row_indices != links.values), "a taxonomy")
    reversed_links = RaggedArray.from_pairs(links.values, links.row_indices, len(links))
    check_integrity(np.array_equal(reversed_links.offsets, links.offsets), "a taxonomy")
    check_integrity(np.array_equal(reversed_links.values, links.values), "a taxonomy")
