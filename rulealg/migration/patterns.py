"""Convert the records of collections and patterns, by way of a manifest of the saved format."""

import os
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from rulealg.collections.comparison import Comparison
from rulealg.collections.wrapping import wrap_table
from rulealg.data.vocabulary import Vocabulary
from rulealg.io.saved.archive import Manifest
from rulealg.io.saved.patterns import unpack_nested_table
from rulealg.migration.arrays import convert_labels, convert_ragged_array, convert_utilities
from rulealg.migration.records import Converter, Record
from rulealg.migration.values import create_converter
from rulealg.model.patterns import Itemset, Pattern, Rule
from rulealg.model.subgroups import Subgroup


def build_collection_manifest(collection: Record) -> Manifest:
    """Return the manifest that `save` would have written for itemsets, rules or subgroups."""
    pool, sides, counts_or_statistics, fingerprint, proviso_or_searches = collection.arguments
    vocabulary, sets, set_counts, utilities = pool.arguments
    manifest: Manifest = {
        "identity": fingerprint.state["identity"].hex(),
        "n": int(fingerprint.state["n"]),
        "items": [{"name": name, "labels": convert_labels(labels)} for name, labels in vocabulary.state["columns"]],
        "sets": convert_ragged_array(sets) | {"counts": set_counts},
    }
    if collection.class_name == "patterns.rules.Rules":
        manifest.update(kind="rules", body=sides[0], head=sides[1], proviso=proviso_or_searches.converted)
        return manifest | {"counts": counts_or_statistics}
    manifest["utilities"] = convert_utilities(utilities)
    if collection.class_name == "patterns.itemsets.Itemsets":
        return manifest | {"kind": "itemsets", "itemset": sides[0], "counts": counts_or_statistics}
    manifest.update(kind="subgroups", description=sides[0])
    manifest["searches"] = {name: hex(test_count) for name, test_count in proviso_or_searches.items()}
    return manifest | _build_statistics_manifest(counts_or_statistics)


def _build_statistics_manifest(statistics: Record) -> Manifest:
    """Return the keys of the targets, the sums and the qualities of subgroups."""
    return {
        "targets": statistics.convert_attribute("targets"),
        "baselines": [baseline.arguments for baseline in statistics.state["baselines"]],
        "quality": statistics.state["quality"].arguments,
        **{name: statistics.state[name] for name in ("aims", "counts", "totals", "squares", "qualities")},
    }


def _convert_collection(record: Record) -> object:
    return wrap_table(unpack_nested_table(build_collection_manifest(record)))


def _build_sides_manifest(sides: Sequence[Itemset], side_counts: Sequence[int]) -> Manifest:
    """Return the keys of the items and the itemsets of one pattern, whose pickle has no identity of its database."""
    vocabulary = Vocabulary.from_items(item for side in sides for item in side)
    item_codes = {item: code for code, item in enumerate(vocabulary)}
    return {
        "identity": os.urandom(16).hex(),
        "items": [{"name": name, "labels": labels.values} for name, labels in vocabulary.columns],
        "sets": {
            "sizes": np.array([len(side) for side in sides]),
            "codes": np.array([item_codes[item] for side in sides for item in side]),
            "counts": np.array(side_counts),
        },
    }


def _build_pattern_manifest(pattern: Pattern, origin: Record) -> Manifest:
    """Return the manifest of a collection that holds only `pattern`, with the counts in its pickled `origin`."""
    if isinstance(pattern, Subgroup):  # its origin is a collection of one subgroup with placeholder items
        manifest = build_collection_manifest(origin)
        return manifest | _build_sides_manifest([pattern.description], manifest["counts"])
    manifest = {"n": int(origin.state["n"]), "counts": np.array([origin.state["count"]])}
    if isinstance(pattern, Rule):
        sides = [pattern.body, pattern.head]
        manifest.update(kind="rules", body=np.array([0]), head=np.array([1]), proviso=pattern.proviso)
    else:
        assert isinstance(pattern, Itemset)
        sides = [pattern]
        manifest.update(kind="itemsets", itemset=np.array([0]), utilities=convert_utilities(origin.state["utilities"]))
    return manifest | _build_sides_manifest(sides, origin.state["side_counts"])


def _create_pattern_converter(convert_value: Converter) -> Converter:
    """Return a converter that builds a pattern with `convert_value`, and restores its counts if it has any."""

    def convert_pattern(record: Record) -> object:
        pattern: Any = convert_value(record)
        origin = record.state["_origin"]
        if origin is None:
            return pattern
        return wrap_table(unpack_nested_table(_build_pattern_manifest(pattern, origin)))[0]

    return convert_pattern


def _convert_rule_value(record: Record) -> Rule:
    body = record.convert_attribute("body")
    head = record.convert_attribute("head")
    return Rule(body, head, proviso=deepcopy(record.state.get("proviso")))


CONVERTERS: dict[str, Converter] = {
    "logic.patterns.Itemset": _create_pattern_converter(create_converter(Itemset, "items")),
    "logic.patterns.Rule": _create_pattern_converter(_convert_rule_value),
    "logic.subgroups.Subgroup": _create_pattern_converter(create_converter(Subgroup, "description", "target")),
    "patterns.comparison.Comparison": create_converter(Comparison, "before", "after", "by"),
    "patterns.itemsets.Itemsets": _convert_collection,
    "patterns.rules.Rules": _convert_collection,
    "patterns.subgroups.Subgroups": _convert_collection,
}
