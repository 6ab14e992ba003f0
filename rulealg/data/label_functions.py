"""The functions of `.dt` and `.str`, which run once for each distinct label of a column."""

import re
from collections.abc import Callable
from datetime import date, datetime, time
from itertools import repeat
from operator import attrgetter, contains
from weakref import WeakKeyDictionary

import numpy as np

from rulealg.data.arithmetic import ColumnGetter, parse_temporal
from rulealg.data.labels import EncodedColumn, Labels, lookup_codes
from rulealg.errors import InvalidType
from rulealg.expressions.conditions import DatePart, TextTest
from rulealg.expressions.nodes import Constant, Node, Operation
from rulealg.expressions.provisos import DerivedColumn, is_operator
from rulealg.messages import Keyword
from rulealg.model.items import Label
from rulealg_kernels.arrays import Bools

_EXTRACTORS: dict[str, Callable[[Label], Label]] = {
    "date": lambda value: value.date() if isinstance(value, datetime) else value,
    "year": attrgetter("year"),
    "iso_year": lambda value: value.isocalendar().year,
    "quarter": lambda value: (value.month + 2) // 3,
    "month": attrgetter("month"),
    "week": lambda value: value.isocalendar().week,
    "day": attrgetter("day"),
    "weekday": date.isoweekday,
    "hour": attrgetter("hour"),
    "minute": attrgetter("minute"),
}
_TIME_PARTS = ("hour", "minute")
_TEXT_PREDICATES: dict[str, Callable[[str, str], object]] = {
    "contains": contains,
    "starts_with": str.startswith,
    "ends_with": str.endswith,
}
_MAX_CACHED_RESULTS = 16  # for each column

# The result of a function for each label, which is missing if the function does not apply to that label.
_result_cache: WeakKeyDictionary[Labels, dict[tuple[str, ...], EncodedColumn]] = WeakKeyDictionary()


def apply_label_function(node: DatePart | TextTest, column: EncodedColumn) -> EncodedColumn:
    """Return the value of `node` in each row, where `column` is its argument. A missing value stays missing.

    Raises
    ------
    InvalidType
        If the function does not apply to the value of some row. Labels that no row has are ignored.
    """
    results = _get_label_results(node, column.labels)
    if results.has_missing:
        invalid_codes = column.codes[lookup_codes(results.codes < 0, column.codes, False)]
        if len(invalid_codes):
            raise _create_label_error(node, column.labels.values[invalid_codes[0]])
    return EncodedColumn(results.labels, lookup_codes(results.codes, column.codes))


def evaluate_text_test(test: TextTest, column: EncodedColumn) -> Bools:
    """Return a mask of the rows in which `test` holds for `column`. It fails where the value is missing."""
    results = apply_label_function(test, column)
    return lookup_codes(results.labels.array.astype(np.bool_), results.codes, False)


def substitute_label_functions(tree: Node, get_leaf: ColumnGetter) -> tuple[Node, ColumnGetter]:
    """Return an equivalent tree with a computed column in place of each `.dt` and `.str` node, and its getter.

    `get_leaf` returns the values of a node that `iterate_leaves` yields.
    """
    columns: dict[Node, EncodedColumn] = {}

    def compute_node(node: Node) -> EncodedColumn:
        if isinstance(node, DatePart | TextTest) and is_operator(node):
            return apply_label_function(node, compute_node(node.column))
        return get_leaf(node)

    def substitute_node(node: Node) -> Node:
        if isinstance(node, DatePart | TextTest):
            reference = DerivedColumn(repr(node))
            columns[reference] = compute_node(node)
            return Operation("==", (reference, Constant(True))) if isinstance(node, TextTest) else reference
        return node.with_children(tuple(map(substitute_node, node.children))) if is_operator(node) else node

    return substitute_node(tree), lambda leaf: columns[leaf] if leaf in columns else get_leaf(leaf)


def _get_label_results(node: DatePart | TextTest, labels: Labels) -> EncodedColumn:
    """Return the cached column with the result of `node` for each of `labels`."""
    key = (node.part,) if isinstance(node, DatePart) else (node.method, node.pattern)
    cache = _result_cache.setdefault(labels, {})
    results = cache.get(key)
    if results is None:
        results = _extract_part(node.part, labels) if isinstance(node, DatePart) else _test_labels(node, labels)
        if len(cache) >= _MAX_CACHED_RESULTS:
            cache.clear()
        cache[key] = results
    return results


def _extract_part(part: str, labels: Labels) -> EncodedColumn:
    """Return `part` of each label, or a missing value if it has none. ISO text counts as what it spells."""
    extract = _EXTRACTORS[part]
    valid_types = (datetime, time) if part in _TIME_PARTS else date
    values = map(_parse_iso_text, labels.values) if "text" in labels.kinds else labels.values
    return EncodedColumn.from_values([extract(value) if isinstance(value, valid_types) else None for value in values])


def _parse_iso_text(label: Label) -> Label:
    """Return the date or timestamp that `label` spells. Without a hyphen, digits are an identifier and not a date."""
    return parse_temporal(label) if isinstance(label, str) and "-" in label else label


def _test_labels(test: TextTest, labels: Labels) -> EncodedColumn:
    """Return whether `test` holds for each label, or a missing value if that is not text."""
    is_text = np.ones(len(labels), np.bool_)
    if labels.kinds != {"text"}:
        is_text = np.fromiter(map(isinstance, labels.values, repeat(str)), np.bool_)
    texts = labels.array[is_text].tolist()
    if test.method == "matches":
        results = map(bool, map(re.compile(test.pattern).search, texts))
    else:
        results = map(bool, map(_TEXT_PREDICATES[test.method], texts, repeat(test.pattern)))
    codes = np.full(len(labels), -1, np.int32)
    codes[is_text] = np.fromiter(results, np.bool_, len(texts))
    return EncodedColumn(Labels(np.array([False, True])), codes)


def _create_label_error(node: DatePart | TextTest, label: Label) -> InvalidType:
    """Return the error for a `label` to which the function of `node` does not apply."""
    if isinstance(node, TextTest):
        return InvalidType(f"{node} tests text, but {node.column} holds {label!r}.")
    expected = "a timestamp or a time" if node.part in _TIME_PARTS else "a date or a timestamp"
    return InvalidType(
        f"{node} needs {expected}, but {node.column} holds {label!r}.",
        hint=t"Text must be in ISO format, such as '2024-03-31 14:05'. Name placeholders in {Keyword('missing')}.",
    )
