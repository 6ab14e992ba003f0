"""A pattern table in a manifest. Only the itemsets and the items that its patterns use are written."""

from dataclasses import replace

import numpy as np

from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.algebra.table import DatabaseFingerprint, PatternTable
from rulealg.arrays.ragged import RaggedArray, is_identity, mark_run_starts
from rulealg.arrays.types import Array
from rulealg.data.source import MAX_TOTAL_WEIGHT
from rulealg.data.vocabulary import Vocabulary
from rulealg.io.saved.archive import Manifest, check_integrity, check_no_keys_remain
from rulealg.io.saved.arrays import (
    downcast_integers,
    pack_ragged_array,
    pack_utilities,
    unpack_identity,
    unpack_int32,
    unpack_int64,
    unpack_ragged_array,
    unpack_utilities,
)
from rulealg.io.saved.columns import pack_attributes, unpack_attributes
from rulealg.io.saved.conditions import pack_proviso, unpack_proviso
from rulealg.io.saved.labels import pack_labels, unpack_labels
from rulealg.io.saved.provenance import (
    pack_ranking,
    pack_rule_provenance,
    pack_subgroup_provenance,
    unpack_ranking,
    unpack_rule_provenance,
    unpack_subgroup_provenance,
)
from rulealg.io.saved.subgroups import pack_statistics, unpack_statistics
from rulealg.runtime.interrupts import offload_if_large
from rulealg_kernels.arrays import I32, U64

# For each kind of table, the keys of the itemset indices of its sides.
_SIDE_KEYS = {"itemsets": ("itemset",), "rules": ("body", "head"), "subgroups": ("description",)}


@offload_if_large
def pack_table(table: PatternTable) -> Manifest:
    """Return the manifest of itemsets, rules or subgroups.

    Raises
    ------
    InvalidType
        If a label has a type that cannot be saved.
    """
    kind = _get_kind(table)
    itemsets, sides = table.detach_itemsets()
    manifest: Manifest = {"kind": kind, **_pack_fingerprint(table.create_fingerprint()), **_pack_itemsets(itemsets)}
    manifest.update(zip(_SIDE_KEYS[kind], map(downcast_integers, sides)))
    manifest["counts"] = downcast_integers(table.counts)
    if itemsets.utilities is not None and kind != "rules":
        manifest["utilities"] = pack_utilities(itemsets.utilities)
    manifest |= pack_ranking(table.provenance.ranking)
    if table.proviso:
        manifest["proviso"] = pack_proviso(table.proviso)
    if isinstance(table, SubgroupTable):
        return manifest | pack_statistics(table.statistics) | pack_subgroup_provenance(table.provenance)
    return manifest | pack_rule_provenance(table.provenance)


def unpack_table(manifest: Manifest, kind: str) -> PatternTable:
    """Pop the keys that `pack_table` wrote for a `kind` of table, other than "kind". Return the unbound table."""
    fingerprint = _unpack_fingerprint(manifest)
    itemsets = _unpack_itemsets(manifest, fingerprint.transaction_count)
    itemsets = replace(itemsets, utilities=unpack_utilities(manifest.pop("utilities", None), len(itemsets)))
    counts = unpack_int64(manifest.pop("counts"), "the counts", 0, fingerprint.transaction_count)
    sides = tuple(
        unpack_int32(manifest.pop(key), "the patterns", 0, len(itemsets) - 1, len(counts)) for key in _SIDE_KEYS[kind]
    )
    ranking = unpack_ranking(manifest, len(counts))
    if kind == "subgroups":
        (descriptions,) = sides
        statistics = unpack_statistics(manifest, itemsets.sets.sizes[descriptions], counts)
        table = SubgroupTable(itemsets, descriptions, statistics, fingerprint, unpack_subgroup_provenance(manifest))
        check_integrity(_are_distinct(table.compute_row_keys()), "the patterns")
        return table.with_provenance(ranking=ranking)
    proviso = unpack_proviso(manifest.pop("proviso", None) if kind == "rules" else None)
    provenance = replace(unpack_rule_provenance(manifest), ranking=ranking)
    return validate_table(PatternTable(itemsets, sides, counts, fingerprint, proviso, provenance))


def unpack_nested_table(manifest: Manifest, expected_kind: str | None = None) -> PatternTable:
    """Return the table in a whole result of `pack_table` that is a value in the manifest of a model."""
    kind = manifest.pop("kind")
    check_integrity(kind in _SIDE_KEYS and expected_kind in (None, kind), "the kind of the patterns")
    table = unpack_table(manifest, kind)
    check_no_keys_remain(manifest)
    return table


def validate_table(table: PatternTable) -> PatternTable:
    """Return itemsets or rules from an untrusted source, after checking that they are distinct and consistent.

    Raises
    ------
    ValueError
        If a pattern repeats, or no database could have the counts or the baseline.
    """
    counts = table.counts
    transaction_count = table.transaction_count
    body_counts = table.itemsets.counts.take(table.sides[0])  # an itemset is checked as its own body and head
    head_counts = table.itemsets.counts.take(table.sides[-1])
    if table.proviso.is_paired:  # a transaction can then contain both sides, but not the rule
        min_union_counts = np.maximum(body_counts, head_counts)
    else:
        min_union_counts = body_counts + head_counts - counts
    check_integrity(np.all((counts >= 0) & (counts <= body_counts) & (counts <= head_counts)), "the counts")
    check_integrity(np.all(min_union_counts <= transaction_count), "the counts")
    check_integrity(_are_distinct(table.compute_row_keys()), "the patterns")
    baseline = table.provenance.baseline
    if baseline is not None:
        excluded_count = baseline.excluded_count
        check_integrity(type(excluded_count) is int and 0 <= excluded_count <= transaction_count, "the baseline")
        confidences = baseline.expected_confidences
        check_integrity(confidences is None or confidences.shape == counts.shape, "the baseline")
    return table


def _get_kind(table: PatternTable) -> str:
    if isinstance(table, SubgroupTable):
        return "subgroups"
    return "itemsets" if len(table.sides) == 1 else "rules"


def _pack_fingerprint(fingerprint: DatabaseFingerprint) -> Manifest:
    manifest: Manifest = {"identity": fingerprint.identity.hex()}
    if fingerprint.source_identity:
        manifest["source_identity"] = fingerprint.source_identity.hex()
    manifest["n"] = int(fingerprint.transaction_count)
    return manifest


def _unpack_fingerprint(manifest: Manifest) -> DatabaseFingerprint:
    transaction_count = manifest.pop("n")
    check_integrity(
        type(transaction_count) is int and 0 <= transaction_count < MAX_TOTAL_WEIGHT, "the number of transactions"
    )
    identity = unpack_identity(manifest.pop("identity"))
    source_identity = unpack_identity(manifest.pop("source_identity")) if "source_identity" in manifest else None
    return DatabaseFingerprint(transaction_count=transaction_count, identity=identity, source_identity=source_identity)


def _pack_itemsets(itemsets: ItemsetTable) -> Manifest:
    vocabulary = itemsets.vocabulary
    manifest: Manifest = {
        "items": [{"name": name, "labels": pack_labels(labels)} for name, labels in vocabulary.columns]
    }
    if vocabulary.is_mined:
        manifest["mined"] = True
    manifest["sets"] = pack_ragged_array(itemsets.sets) | {"counts": downcast_integers(itemsets.counts)}
    return manifest | pack_attributes(vocabulary.attributes)


def _unpack_itemsets(manifest: Manifest, transaction_count: int) -> ItemsetTable:
    vocabulary, sorted_codes = _unpack_vocabulary(manifest)
    packed_sets = manifest.pop("sets")
    sets = unpack_ragged_array(packed_sets, "the itemsets", len(vocabulary), min_row_size=1)
    if not is_identity(sorted_codes):
        sets = RaggedArray.from_pairs(sets.row_indices, sorted_codes[sets.values], len(sets))
    check_integrity(_are_distinct(_hash_itemsets(sets, len(vocabulary))), "the itemsets")
    counts = unpack_int64(packed_sets["counts"], "the counts", 0, transaction_count, len(sets))
    return ItemsetTable(vocabulary, sets, counts)


def _unpack_vocabulary(manifest: Manifest) -> tuple[Vocabulary, I32]:
    """Return the vocabulary, and the code in it of each item of the file, whose labels may be in another order."""
    packed_columns = manifest.pop("items")
    labels_by_column = {}
    codes_by_column = {}
    for packed in packed_columns:
        name = packed["name"]
        check_integrity(isinstance(name, str | None), "the column names")
        labels_by_column[name], codes_by_column[name] = unpack_labels(packed["labels"], merge_equal=False)
    vocabulary = Vocabulary.from_columns(labels_by_column, is_mined=bool(manifest.pop("mined", False)))
    vocabulary = vocabulary.with_attributes(unpack_attributes(manifest))
    sorted_names = [name for name, _ in vocabulary.columns]
    check_integrity(sorted_names == [packed["name"] for packed in packed_columns], "the column names")
    column_codes = (codes_by_column[name] + np.int32(first_code) for name, _, first_code in vocabulary.iter_columns())
    return vocabulary, np.concatenate([np.empty(0, np.int32), *column_codes])


def _hash_itemsets(sets: RaggedArray, item_count: int) -> U64:
    """Return the sum of a random 64-bit number for each item. The numbers are unseeded, so no collision repeats."""
    item_hashes = np.random.default_rng().integers(2**64, size=item_count, dtype=np.uint64)
    return np.add.reduceat(item_hashes[sets.values], sets.offsets[:-1])


def _are_distinct(keys: Array) -> bool:
    return bool(mark_run_starts(np.sort(keys)).all())
