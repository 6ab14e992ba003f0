"""Encoded columns and item attributes in a manifest."""

import numpy as np

from rulealg.arrays.ragged import is_identity
from rulealg.data.attributes import NO_ATTRIBUTES, Attribute, ItemAttributes
from rulealg.data.labels import EncodedColumn, Labels, lookup_codes
from rulealg.io.saved.archive import Manifest, check_integrity
from rulealg.io.saved.arrays import downcast_integers, unpack_int32
from rulealg.io.saved.labels import pack_label, pack_labels, unpack_label, unpack_labels


def pack_column(column: EncodedColumn) -> Manifest:
    """Return the labels, the codes and the category order of a column."""
    packed: Manifest = {
        "labels": pack_labels(column.labels),
        "codes": downcast_integers(column.codes),
        "order": pack_label(column.order),
    }
    if column.is_category:
        packed["category"] = True
    return packed


def unpack_column(packed: Manifest, length: int) -> EncodedColumn:
    """Return the column of `length` rows that `pack_column` wrote."""
    labels, sorted_codes = unpack_labels(packed["labels"])
    check_integrity(labels.plain_count == len(labels), "the labels of a column")
    codes = unpack_int32(packed["codes"], "the codes of a column", -1, len(sorted_codes) - 1, length)
    if not is_identity(sorted_codes):
        codes = lookup_codes(sorted_codes, codes)
    order = unpack_label(packed["order"])
    return EncodedColumn(labels, codes, order=None if order is None else tuple(order), is_category="category" in packed)


def pack_attributes(attributes: ItemAttributes) -> Manifest:
    """Return the key "attributes" if there are any: a list of tables, each with the attributes that share its keys.

    The name of the column of display names is null.
    """
    entries: list[tuple[str | None, str | None, Attribute]] = [
        *((column, name, attribute) for (column, name), attribute in attributes.attributes.items()),
        *((column, None, attribute) for column, attribute in attributes.display_names.items()),
    ]
    tables: dict[tuple[str | None, Labels, bool], list[Manifest]] = {}
    for column, name, attribute in entries:
        packed_columns = tables.setdefault((column, attribute.keys, attribute.is_partial), [])
        packed_columns.append({"name": name} | pack_column(attribute.values))
    packed_tables = [
        {"column": column, "keys": pack_labels(keys), "partial": is_partial, "columns": packed_columns}
        for (column, keys, is_partial), packed_columns in tables.items()
    ]
    return {"attributes": packed_tables} if packed_tables else {}


def unpack_attributes(manifest: Manifest) -> ItemAttributes:
    """Pop the key that `pack_attributes` wrote, and return the attributes."""
    attributes = {}
    display_names = {}
    for table in manifest.pop("attributes", []):
        column = table["column"]
        check_integrity(isinstance(column, str | None), "the attributes")
        keys, sorted_codes = unpack_labels(table["keys"], merge_equal=False)
        for packed in table["columns"]:
            values = unpack_column(packed, len(keys)).take(np.argsort(sorted_codes))
            attribute = Attribute(keys, values, is_partial=bool(table["partial"]))
            if packed["name"] is None:
                check_integrity(values.labels.kinds <= {"text"}, "the display names")
                display_names[column] = attribute
            else:
                check_integrity(isinstance(packed["name"], str), "the attributes")
                attributes[column, packed["name"]] = attribute
    return ItemAttributes(attributes, display_names) or NO_ATTRIBUTES
