"""The data that a page embeds, which assets/data.js decodes. It includes no label that the page does not show."""

import json
import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from math import isfinite

import numpy as np
from isal import igzip

from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import RaggedArray, compute_new_indices, indices_to_mask
from rulealg.arrays.types import Numbers
from rulealg.collections.presentation import format_item_labels, get_plot_measures
from rulealg.data.backend import get_memory_view
from rulealg.explorer.samples import find_samples
from rulealg.io.export.cells import escape_control_characters
from rulealg.io.export.patterns import compute_measure_columns
from rulealg.measures.base import BUILT_IN_MEASURES, Measure, compute_ranking_keys
from rulealg.model.items import Item, ItemKind, Label
from rulealg.runtime.context import ExecutionContext

# The measures that `rulealg` itself exports, as in `ra.lift`.
_TOP_LEVEL_MEASURES = {"confidence", "conviction", "count", "leverage", "lift", "quality", "support", "utility"}
# A word that is not an attribute or a keyword argument.
_BARE_WORD_PATTERN = re.compile(r"(?<![\w.])\w+(?![\w=])")


@dataclass
class PagePayload:
    """Named values for the page's script.

    Attributes
    ----------
    metadata : dict
        Values that JSON can encode.
    arrays : dict
        One-dimensional arrays. The script receives int32 as Int32Array, and any other dtype as Float64Array.
    """

    metadata: dict[str, object] = field(default_factory=dict)
    arrays: dict[str, Numbers] = field(default_factory=dict)

    def add_ragged_array(self, name: str, rows: RaggedArray) -> None:
        """Add the values of `rows` as the array `name`, and the sizes as `name` + "Sizes"."""
        self.arrays[f"{name}Sizes"] = rows.sizes.astype(np.int32)
        self.arrays[name] = rows.values

    def encode_base64(self) -> str:
        """Return a line of JSON and then the arrays, gzipped and in Base64, where no label can be parsed as markup."""
        arrays = {
            name: array.astype("<i4" if array.dtype == np.int32 else "<f8") for name, array in self.arrays.items()
        }
        array_layout = [(name, array.itemsize, len(array)) for name, array in arrays.items()]
        header = json.dumps(self.metadata | {"arrays": array_layout}).encode() + b"\n"
        content = b"".join([header, *(array.tobytes() for array in arrays.values())])
        return b64encode(igzip.compress(content, mtime=0)).decode()


def build_payload(table: PatternTable, measures: Sequence[Measure]) -> PagePayload:
    """Return the patterns of `table` with their counts and `measures`.

    The patterns must be in the order that breaks ties, so that a stable sort in the page agrees with `sort`.
    """
    payload = PagePayload()
    payload.metadata |= {
        "noun": table.noun,
        "sides": table.side_names,
        "isPaired": table.proviso.is_paired,
        "plotMeasures": get_plot_measures(table),
    }
    _add_itemsets(payload, table)
    _add_measures(payload, table, measures)
    _add_counts(payload, table)
    if targets := table.get_text_columns().get("target"):
        payload.metadata["targets"] = [
            {"name": escape_control_characters(text), "python": repr(text)} for text in targets.labels.values
        ]
        payload.arrays["targetIndices"] = targets.codes
    return payload


def add_samples(payload: PagePayload, table: PatternTable, max_count: int) -> int:
    """Add up to `max_count` satisfying and violating transactions for each pattern. Return how many are distinct.

    A transaction is added with its id, and all its items in the columns that the patterns are over.
    """
    samples = find_samples(table, max_count, ExecutionContext())
    view = get_memory_view(table.database, "samples=")
    is_sampled = indices_to_mask(samples.satisfying.values, view.size)
    if samples.violating is not None:
        is_sampled[samples.violating.values] = True
    sample_indices = compute_new_indices(is_sampled)
    payload.add_ragged_array("satisfying", samples.satisfying.recode_values(sample_indices))
    if samples.violating is not None:
        payload.add_ragged_array("violating", samples.violating.recode_values(sample_indices))

    vocabulary = table.itemsets.vocabulary
    if isinstance(table, SubgroupTable):  # show plain values, in place of overlapping intervals and negations
        vocabulary = view.get_vocabulary(name for name, _ in vocabulary.columns if name in view.source.columns)
    baskets = view.get_index(vocabulary).get_baskets().take(np.flatnonzero(is_sampled))
    is_basket_item = indices_to_mask(baskets.values, len(vocabulary))
    basket_item_indices = compute_new_indices(is_basket_item)
    payload.add_ragged_array("baskets", baskets.recode_values(basket_item_indices))
    payload.metadata["basketLabels"] = format_item_labels(
        vocabulary, np.flatnonzero(is_basket_item), table.shows_column_names
    )
    payload.metadata["ids"] = [
        escape_control_characters(str(key))
        for key in view.source.get_transaction_ids(view.source_transactions[is_sampled])
    ]
    if len(table.sides) > 1:
        # For each item of the rules, its index among the items of the baskets, or -1.
        is_rule_item = indices_to_mask(table.compact().itemsets.sets.values, len(vocabulary))
        payload.arrays["basketItemIndices"] = np.where(is_basket_item, basket_item_indices, np.int32(-1))[is_rule_item]
    return len(baskets)


def format_measure_code(measure: Measure) -> str:
    """Return Python source for `measure`. A user's measure is referred to by its name."""

    def qualify_name(match: re.Match[str]) -> str:
        name = match[0]
        if name not in BUILT_IN_MEASURES:
            return name
        return f"ra.{name}" if name in _TOP_LEVEL_MEASURES else f"ra.measures.{name}"

    return _BARE_WORD_PATTERN.sub(qualify_name, measure.name)


def _add_itemsets(payload: PagePayload, table: PatternTable) -> None:
    """Add the itemsets that the patterns use, the itemset of each side, and the text and Python source of each item."""
    table = table.compact()
    vocabulary = table.itemsets.vocabulary
    is_used = indices_to_mask(table.itemsets.sets.values, len(vocabulary))
    codes = np.flatnonzero(is_used)
    has_one_column = len(vocabulary.columns) == 1
    payload.metadata["labels"] = format_item_labels(vocabulary, codes, table.shows_column_names)
    payload.metadata["itemPython"] = [_format_item_code(vocabulary[code], has_one_column) for code in codes.tolist()]
    payload.arrays.update(zip(table.side_names, table.sides))
    payload.add_ragged_array("itemsets", table.itemsets.sets.recode_values(compute_new_indices(is_used)))


def _add_measures(payload: PagePayload, table: PatternTable, measures: Sequence[Measure]) -> None:
    """Add the values of each distinct measure, and its sort keys if those differ from its values."""
    values_by_name = compute_measure_columns(table, measures)
    measure_by_name = {measure.name: measure for measure in measures}
    descriptions = []
    for index, (name, measure) in enumerate(measure_by_name.items()):
        descriptions.append({"name": name, "python": format_measure_code(measure), "descending": measure.descending})
        payload.arrays[f"measure{index}"] = np.asarray(values_by_name[name], np.float64)
        sort_keys = compute_ranking_keys(measure, table.as_counts())
        if sort_keys is not None:
            payload.arrays[f"sortKeys{index}"] = sort_keys
    payload.metadata["measures"] = descriptions


def _add_counts(payload: PagePayload, table: PatternTable) -> None:
    """Add the margins of each pattern's contingency table. An itemset or a numeric subgroup has only its count."""
    counts = table.as_counts()
    if isinstance(table, SubgroupTable) and not table.statistics.is_numeric:
        counts = table.as_counts().as_rules
    payload.arrays["counts"] = counts.count
    payload.arrays["totals"] = np.broadcast_to(counts.n if table.has_baseline else counts.transaction_count, len(table))
    if counts.has_sides:
        payload.arrays["bodyCounts"] = counts.body_count
        payload.arrays["headCounts"] = counts.head_count


def _format_item_code(item: Item, has_one_column: bool) -> str:
    """Return Python source that names `item` in a predicate: its label alone, unless the column is needed."""
    label_code = _format_label_code(repr(item.value) if isinstance(item.value, ItemKind) else item.value)
    return label_code if has_one_column or item.column is None else f"ra.item({item.column!r}, {label_code})"


def _format_label_code(label: Label) -> str:
    if isinstance(label, datetime):  # the repr of a pandas Timestamp would need pandas
        return f"datetime.datetime.fromisoformat({label.isoformat()!r})"
    if isinstance(label, float) and not isfinite(label):
        return f'float("{label}")'
    return repr(label)
