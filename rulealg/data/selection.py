"""Evaluate conditions on a view's rows."""

from collections.abc import Iterable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray
lazy from bitarray import bitarray

from rulealg.arrays.bitsets import bitarray_to_mask
from rulealg.arrays.ragged import indices_to_mask
from rulealg.arrays.types import Array
from rulealg.data.arithmetic import ColumnGetter, compare_numbers, parse_temporal
from rulealg.data.label_functions import apply_label_function, evaluate_text_test
from rulealg.data.labels import EncodedColumn, Labels, lookup_codes
from rulealg.data.matching import check_kinds, resolve_item
from rulealg.data.source import LazyColumn, Source
from rulealg.data.view import View
from rulealg.errors import InvalidType, InvalidValue, UnknownLabel, format_names, suggest_names
from rulealg.expressions.conditions import (
    ColumnReference,
    Condition,
    DatePart,
    HasItems,
    HasRow,
    IsIn,
    IsNull,
    Operand,
    TextTest,
)
from rulealg.expressions.hints import reject_sided_columns, suggest_condition
from rulealg.expressions.nodes import COMPARISONS, OPERATORS, Constant, Node, Operation, evaluate_tree
from rulealg.expressions.pattern_aggregates import check_no_pattern_aggregates
from rulealg.expressions.provisos import Aggregate
from rulealg.messages import Keyword
from rulealg.model.items import ItemKind, Label, get_label_type, matches_missing
from rulealg_kernels.arrays import Bools

_EQUALITIES = ("==", "!=")


def validate_condition(condition: object) -> Condition:
    """Return `condition` unchanged, or raise InvalidType unless it is a condition on data."""
    if not isinstance(condition, Condition):
        raise InvalidType(
            f'Expected a condition on data, such as col("price") > 100 or has("milk"); got {condition!r:.100}.',
            hint=suggest_condition(condition),
        )
    return condition


def evaluate_condition(condition: Condition, view: View) -> Bools:
    """Return the mask of the rows of `view` in which `condition` holds."""
    reject_sided_columns(validate_condition(condition).node, view.source.columns)
    for node in condition.node.walk():
        if isinstance(node, Aggregate) and node.name not in view.source.columns:
            raise InvalidType(
                f"{node} is over the rows of a transaction, but this condition tests single rows.",
                hint=t"Make it a column first, with db.with_columns(total={node}), or pass it in {Keyword('having')}.",
            )
    check_no_pattern_aggregates(condition.node)
    return _evaluate_tree(condition.node, view)


def is_mask_like(selector: object) -> bool:
    """Return whether the argument of `Database.where` is meant as a mask: a cover, a list, an array or a series."""
    return not isinstance(selector, Condition) and (
        isinstance(selector, list) or hasattr(type(selector), "__array__") or isinstance(selector, bitarray)
    )


def as_transaction_mask(values: object, view: View) -> Bools:
    """Return `values` as a mask, after checking that it has one boolean for each transaction of `view`."""
    mask = bitarray_to_mask(values) if isinstance(values, bitarray) else None
    if mask is None:
        is_flat = not isinstance(values, list) or set(map(type, values)) <= {bool, np.bool_}
        mask = np.asarray(values) if is_flat and not np.ma.is_masked(values) else None
    if mask is None or mask.ndim != 1 or (mask.dtype != np.bool_ and len(mask)):
        raise InvalidType(
            f"A mask must be a cover, or a one-dimensional array of booleans with none missing; got {values!r:.80}.",
            hint="To select by id, test the key column with is_in. Combine conditions with & or |.",
        )
    if len(mask) != view.size:
        is_row_mask = len(mask) == len(view.transaction_indices)
        raise InvalidValue(
            f"Expected a boolean for each of the {view.size:,} transactions in db.ids; got {len(mask):,}.",
            hint="To select rows, pass a condition on col(...)."
            if is_row_mask
            else "A cover refers to the database that its pattern was counted on: use pattern.on(db).cover.",
        )
    return mask.astype(np.bool_, copy=False)


def get_operand_values(operand: Node, view: View) -> EncodedColumn:
    """Return the value of a column, or of a part of a date column, in each row of `view`."""
    if isinstance(operand, DatePart):
        return apply_label_function(operand, get_operand_values(operand.column, view))
    assert isinstance(operand, ColumnReference)
    return view.source.get_column(view.source.resolve_name(operand.name)).take(view.rows)


def create_column_view(columns: Mapping[str, LazyColumn], row_count: int) -> View:
    """Return the view of a table of `columns`, in which each row is a transaction."""
    return View(Source(dict(columns.items()), np.arange(row_count, dtype=np.int32), row_count))


def compare_expressions(comparison: Operation, get_column: ColumnGetter) -> Bools:
    """Evaluate a `comparison` that has arithmetic. A date as its right operand stands for its entire local day."""
    expression, operand = comparison.operands
    day = parse_temporal(operand.value) if isinstance(operand, Constant) else None
    if type(day) is not date or not isinstance(expression, Operation):
        return compare_numbers(comparison, get_column)

    def compare_offset(symbol: str, day_count: int) -> Bools:
        """Compare `expression` with the midnight that is `day_count` days after the start of `day`."""
        bound = Operation("+", (Constant(day), Constant(timedelta(day_count))))
        return compare_numbers(Operation(symbol, (expression, bound)), lambda leaf: _drop_zones(get_column(leaf)))

    match comparison.symbol:
        case "==":
            return compare_offset(">=", 0) & compare_offset("<", 1)
        case "!=":
            return compare_offset("<", 0) | compare_offset(">=", 1)
        case "<=":
            return compare_offset("<", 1)
        case ">":
            return compare_offset(">=", 1)
    return compare_offset(comparison.symbol, 0)


def _evaluate_tree(tree: Node, view: View) -> Bools:
    """Return a mask of the rows of `view` in which the condition `tree` holds."""

    def get_column(node: Node) -> EncodedColumn:
        return get_operand_values(node, view)

    def evaluate_test(node: Node) -> object:
        match node:
            case HasItems(items):
                has_items = np.ones(view.size, np.bool_)
                for requested_item in items:
                    item = resolve_item(requested_item, view)
                    has_items &= view.mark_transactions_with_item(item.column, item.value)
                return has_items[view.transaction_indices]
            case HasRow(inner):
                return view.mark_transactions_with_row(_evaluate_tree(inner, view))[view.transaction_indices]
            case IsNull(column):
                return get_column(column).codes < 0
            case TextTest(column):
                return evaluate_text_test(node, get_column(column))
            case IsIn(column, labels):
                return _match_labels(column, labels, view)
            case Operation("==", (ColumnReference() | DatePart() as column, Constant(label))):
                return _match_labels(column, [label], view)
            case Operation("!=", (ColumnReference() | DatePart() as column, Constant(label))):
                return ~_match_labels(column, [label], view) & (get_column(column).codes >= 0)
            case Operation(symbol, (ColumnReference() | DatePart() as column, Constant(label))) if (
                symbol in COMPARISONS
            ):
                values = get_column(column)
                return lookup_codes(_compare_labels(node, values, label), values.codes, False)
            case Operation(symbol, (ColumnReference() | DatePart(), ColumnReference() | DatePart())) if (
                symbol in COMPARISONS
            ):
                return _compare_columns(node, *map(get_column, node.operands))
            case Operation(symbol, _) if symbol in COMPARISONS:
                return np.broadcast_to(compare_expressions(node, get_column), len(view.transaction_indices)).copy()
        return NotImplemented

    mask: Bools = evaluate_tree(tree, evaluate_test)
    return mask


def _match_labels(column: Operand, requested_labels: Iterable[Label], view: View) -> Bools:
    """Return a mask of the rows whose value in `column` matches one of `requested_labels`.

    A requested label may also be an entire day of timestamps, or the name of a bin or a group. If all are text and none
    matches, they are assumed to be misspelled, and UnknownLabel is raised.
    """
    if isinstance(column, DatePart):
        parts = get_operand_values(column, view)
        if not len(parts.labels):  # without labels, ISO text would be taken for a misspelling
            return np.zeros(len(parts.codes), np.bool_)
        parts_view = create_column_view({repr(column): parts}, len(parts.codes))
        return _match_labels(ColumnReference(repr(column)), requested_labels, parts_view)
    name = view.source.resolve_name(column.name)
    source_column = view.source.get_column(name)
    items = view.get_item_values(name)
    values = []
    days = set()
    for requested_label in requested_labels:
        day = _get_day(source_column.labels, requested_label)
        if day is not None:
            days.add(day)
            continue
        label = _convert_constant(source_column.labels, requested_label)
        if source_column.labels.kinds == {"date"} and isinstance(label, datetime) and label.tzinfo is None:
            continue  # it is not a midnight, so it equals no date
        test_codes = [] if label in source_column.labels.codes else items.find_by_name(label)
        values += [items.values[code] for code in test_codes] or [label]
    check_kinds(name, values, view)
    tests = [value for value in values if isinstance(value, ItemKind)]
    codes = np.concatenate(
        [source_column.labels.find_codes(values), *map(source_column.labels.find_matching_codes, tests)]
    )
    is_text = all(isinstance(value, str) and value not in (source_column.order or ()) for value in values)
    if values and is_text and codes.max() < 0:
        hint = suggest_names(values[0], source_column.labels.values)
        raise UnknownLabel(f"The data has no label {values[0]!r} in column {column.name!r}.", hint=hint)
    label_mask = indices_to_mask(codes[codes >= 0], len(source_column.labels))
    if days:
        label_mask |= np.fromiter(map(days.__contains__, _truncate_to_days(source_column.labels)), np.bool_)
    return lookup_codes(label_mask, source_column.codes[view.rows], any(map(matches_missing, tests)))


def _compare_labels(node: Operation, column: EncodedColumn, constant: Label) -> Bools:
    """Compare each label of `column` with `constant`."""
    labels = column.labels
    if column.order is not None:
        return _compare_arrays(node, _get_ranks(labels.values, column.order), _get_ranks([constant], column.order))
    day = _get_day(labels, constant)
    if day is not None:
        return _compare_arrays(node, _truncate_to_days(labels), day)
    constant = _convert_constant(labels, constant)
    if labels.kinds == {"date"} and isinstance(constant, datetime) and constant.tzinfo is None:
        return _compare_arrays(node, np.array([datetime.combine(day, time()) for day in labels.array]), constant)
    # NumPy would round an operand of this size to a float.
    is_large = get_label_type(constant) == "number" and abs(constant) >= 2**53
    return _compare_arrays(node, labels.array.astype(object) if is_large else labels.array, constant)


def _compare_columns(node: Operation, left: EncodedColumn, right: EncodedColumn) -> Bools:
    """Apply the comparison `node` to two columns, row by row. It fails where either value is missing."""
    order = None if node.symbol in _EQUALITIES else _get_common_order(node, left, right)
    kinds = left.labels.kinds | right.labels.kinds
    dtypes = {left.labels.array.dtype, right.labels.array.dtype}
    if order is not None:
        left_keys = _get_ranks(left.labels.values, order)
        right_keys = _get_ranks(right.labels.values, order)
    elif kinds == {"number"} and (len(dtypes) > 1 or np.dtype(object) in dtypes):
        columns = dict(zip(node.operands, (left, right)))
        return np.broadcast_to(compare_numbers(node, columns.__getitem__), len(left.codes)).copy()
    elif kinds == {"date", "datetime"}:
        left_keys = _truncate_to_days(left.labels)
        right_keys = _truncate_to_days(right.labels)
    else:
        left_keys = left.labels.array
        right_keys = right.labels.array
    is_present = (left.codes >= 0) & (right.codes >= 0)
    mask = np.zeros(len(is_present), np.bool_)
    mask[is_present] = _compare_arrays(node, left_keys[left.codes[is_present]], right_keys[right.codes[is_present]])
    return mask


def _get_day(labels: Labels, constant: Label) -> date | None:
    """Return the date that `constant` is or spells, if `labels` are timestamps."""
    if "datetime" not in labels.kinds:
        return None
    day = parse_temporal(constant)
    return day if type(day) is date else None


def _convert_constant(labels: Labels, constant: Label) -> Label:
    """Return `constant` in the type of `labels`, where that has the same value."""
    if isinstance(constant, Decimal) and labels.array.dtype.kind == "f" and Decimal(repr(float(constant))) == constant:
        return float(constant)
    if isinstance(constant, float) and labels.array.dtype == object and Fraction in map(type, labels.array):
        return Decimal(repr(constant))
    if labels.kinds == {"date"}:
        constant = parse_temporal(constant)
        if isinstance(constant, datetime) and constant.tzinfo is None and constant.time() == time():
            return constant.date()
    return labels.coerce_value(constant)


def _truncate_to_days(labels: Labels) -> Array:
    """Return `labels` with each timestamp replaced by its date in its own zone."""
    days = (label.date() if isinstance(label, datetime) else label for label in labels.array)
    return np.fromiter(days, object, len(labels))


def _drop_zones(column: EncodedColumn) -> EncodedColumn:
    """Return `column` with each zoned timestamp replaced by its local time."""
    if column.labels.time_zone is None:
        return column
    labels = [label.replace(tzinfo=None) if isinstance(label, datetime) else label for label in column.labels.array]
    return EncodedColumn.from_codes(labels, column.codes)


def _get_ranks(labels: list[Label], order: tuple[Label, ...]) -> NDArray[np.intp]:
    """Return the position of each of `labels` among the ordered categories `order`."""
    ranks = {label: rank for rank, label in enumerate(order)}
    unknown_labels = [label for label in labels if label not in ranks]
    if unknown_labels:
        raise UnknownLabel(f"{unknown_labels[0]!r} is not among the ordered categories {format_names(order)}.")
    return np.array([ranks[label] for label in labels], np.intp)


def _get_common_order(node: Operation, left: EncodedColumn, right: EncodedColumn) -> tuple[Label, ...] | None:
    """Return the category order of whichever column has one. If both have one, they must agree."""
    if left.order and right.order and left.order != right.order:
        raise InvalidType(f"The columns in {node} order their categories differently.")
    return left.order or right.order


def _compare_arrays(node: Operation, left: Array, right: Array | Label) -> Bools:
    """Apply the comparison `node` elementwise, and report values that cannot be compared as InvalidType."""
    try:
        return np.asarray(OPERATORS[node.symbol](left, right), np.bool_)
    except TypeError:
        example = f", as the column holds {left[-1:].tolist()[0]!r}" if len(left) else ""
        raise InvalidType(f"Cannot compare values of different types in {node}{example}.") from None
