"""Rules as the three normalized tables of MINE RULE: `name`, `name_B` for bodies and `name_H` for heads."""

import json
from collections import defaultdict
from datetime import date, datetime
from os import urandom
from typing import Literal, NamedTuple

import numpy as np

from rulealg.algebra.baseline import RuleBaseline
from rulealg.algebra.encoding import encode_items
from rulealg.algebra.filtering import evaluate_measure
from rulealg.algebra.itemset_table import ItemsetTable, deduplicate_sets
from rulealg.algebra.provenance import Provenance
from rulealg.algebra.table import DatabaseFingerprint, PatternTable
from rulealg.arrays.ragged import RaggedArray
from rulealg.arrays.types import Array, Indices, Numbers
from rulealg.data.having import parse_tuple_name
from rulealg.data.labels import EncodedColumn
from rulealg.data.source import BASKET_COLUMN
from rulealg.data.sql.connections import Engine, create_engine
from rulealg.errors import InvalidType, InvalidValue
from rulealg.io.export.cells import escape_control_characters
from rulealg.io.saved.archive import check_integrity
from rulealg.io.saved.arrays import IDENTITY_BYTES
from rulealg.io.saved.conditions import pack_proviso, unpack_proviso
from rulealg.io.saved.labels import pack_label, unpack_label
from rulealg.io.saved.patterns import validate_table
from rulealg.io.saved.provenance import pack_search_space, unpack_search_space
from rulealg.model.items import Item, Label, item
from rulealg.validation import validate_choice
from rulealg_kernels.arrays import I32, I64

type IfExists = Literal["fail", "replace"]

_TABLE_SUFFIXES = ("", "_B", "_H")
_EXACT_ITEM_COLUMN = "exact_item"  # the item in JSON, where SQL's types cannot represent it
_INTEGER_TYPE = "BIGINT"
_FLOAT_TYPE = "DOUBLE PRECISION"
_TEXT_TYPE = "TEXT"


class _SqlColumn(NamedTuple):
    """A column to write."""

    sql_type: str
    values: Array


type _OutputTable = dict[str, _SqlColumn]
type _InputTable = dict[str, EncodedColumn]


def write_rule_tables(rules: PatternTable, connection: object, name: str, if_exists: IfExists) -> None:
    """Write the three tables of `rules` in one transaction. The parameters are those of `Rules.to_sql`."""
    validate_choice(if_exists, "if_exists", ("fail", "replace"))
    engine = create_engine(connection)
    table_names = _get_table_names(name)
    body_side, head_side = rules.sides
    bodies, (body_indices,) = rules.itemsets.compact((body_side,))
    heads, (head_indices,) = rules.itemsets.compact((head_side,))
    tables = [
        _build_rule_table(rules, body_indices, head_indices),
        _build_side_table(bodies, "b_id"),
        _build_side_table(heads, "h_id"),
    ]
    with engine.open_transaction():
        existing_names = list(filter(engine.has_table, table_names))
        if existing_names and if_exists == "fail":
            hint = 'To overwrite it, pass if_exists="replace".'
            raise InvalidValue(f"The table {existing_names[0]!r} exists already.", parameter="name", hint=hint)
        for table_name, columns in zip(table_names, tables):
            if table_name in existing_names:
                engine.execute(f"DROP TABLE {engine.quote_table(table_name)}")
            _create_table(engine, table_name, columns)


def _get_table_names(name: str) -> list[str]:
    """Return the names of the tables of rules, bodies and heads. Raise an error if `name` is no valid identifier."""
    if not isinstance(name, str):
        raise InvalidType(f"name must be a str; got {name!r}.", parameter="name")
    if not name or "\0" in name:
        raise InvalidValue(f"name must be a non-empty str without NUL; got {name!r}.", parameter="name")
    return [name + suffix for suffix in _TABLE_SUFFIXES]


def _create_table(engine: Engine, table_name: str, columns: _OutputTable) -> None:
    """Create a table, and insert its rows."""
    declarations = ", ".join(f"{engine.quote_column(name)} {column.sql_type}" for name, column in columns.items())
    engine.execute(f"CREATE TABLE {engine.quote_table(table_name)} ({declarations})")
    engine.insert_columns(table_name, list(columns.values()))


def _build_rule_table(rules: PatternTable, body_indices: I32, head_indices: I32) -> _OutputTable:
    """Return a row for each rule. Ids count from 1. What belongs to the whole collection is repeated in each row."""
    row_count = len(rules)
    columns = {
        "r_id": _SqlColumn(_INTEGER_TYPE, np.arange(1, row_count + 1)),
        "b_id": _SqlColumn(_INTEGER_TYPE, body_indices + 1),
        "h_id": _SqlColumn(_INTEGER_TYPE, head_indices + 1),
        "sup": _create_float_column(evaluate_measure(rules, "support")),
        "conf": _create_float_column(evaluate_measure(rules, "confidence")),
    }
    for name in ("count", "body_count", "head_count"):
        columns[name] = _SqlColumn(_INTEGER_TYPE, evaluate_measure(rules, name))
    columns["n"] = _SqlColumn(_INTEGER_TYPE, np.full(row_count, rules.transaction_count))
    if rules.proviso:
        columns["conditions"] = _create_json_column(pack_proviso(rules.proviso), row_count)
    if baseline := rules.provenance.baseline:
        columns["n_excluded"] = _SqlColumn(_INTEGER_TYPE, np.full(row_count, baseline.excluded_count))
        if baseline.expected_confidences is not None:
            columns["expected_conf"] = _create_float_column(baseline.expected_confidences)
    if search_space := rules.provenance.search_space:
        columns["search_space"] = _create_json_column(pack_search_space(search_space), row_count)
    return columns


def _create_float_column(values: Numbers) -> _SqlColumn:
    """Return a column in which NaN is NULL, because some databases order NaN above every number."""
    cells = values.astype(object)
    cells[np.isnan(values)] = None
    return _SqlColumn(_FLOAT_TYPE, cells)


def _create_json_column(value: object, row_count: int) -> _SqlColumn:
    """Return a column that has the JSON of `value` in every row."""
    text = json.dumps(value, separators=(",", ":"))
    return _SqlColumn(_TEXT_TYPE, np.array([text], object).repeat(row_count))


def _build_side_table(itemsets: ItemsetTable, id_name: str) -> _OutputTable:
    """Return a row for each item of each itemset: the itemset's id in `id_name`, and the item in the data's columns."""
    item_codes = EncodedColumn.from_values(itemsets.sets.values)
    items = [itemsets.vocabulary[code] for code in item_codes.labels.values]
    labels_by_column = _spread_items(items)
    if not items:  # the table still gets the columns that were mined
        for column_name, _ in itemsets.vocabulary.columns:
            labels_by_column |= {name: [] for name in parse_tuple_name(column_name) or [column_name or BASKET_COLUMN]}
    names = [id_name, _EXACT_ITEM_COLUMN, *labels_by_column]
    if len(set(map(str.casefold, names))) < len(names):
        message = f"In SQL, the columns {names[2:]} clash with each other, {id_name!r} or {_EXACT_ITEM_COLUMN!r}."
        raise InvalidValue(message, hint="Rename one.")

    item_columns = {name: _convert_labels(labels) for name, labels in labels_by_column.items()}
    if not all(_is_represented_exactly(side_item, item_columns) for side_item in items):
        texts = [json.dumps(pack_label((side_item.column, side_item.value))) for side_item in items]
        item_columns[_EXACT_ITEM_COLUMN] = _SqlColumn(_TEXT_TYPE, np.fromiter(texts, object))
    table = {id_name: _SqlColumn(_INTEGER_TYPE, itemsets.sets.row_indices + 1)}
    for name, column in item_columns.items():
        table[name] = _SqlColumn(column.sql_type, column.values[item_codes.codes])
    return table


def _spread_items(items: list[Item]) -> dict[str, list[Label]]:
    """Return each item's label in each of the data's columns, or None. A tuple has a part in each of its columns."""
    labels_by_column: dict[str, list[Label]] = defaultdict(lambda: [None] * len(items))
    for index, side_item in enumerate(items):
        part_names = parse_tuple_name(side_item.column) if isinstance(side_item.value, tuple) else ()
        if part_names and len(part_names) == len(side_item.value):
            for name, part in zip(part_names, side_item.value):
                labels_by_column[name][index] = part
        else:
            labels_by_column[side_item.column or BASKET_COLUMN][index] = side_item.value
    return dict(labels_by_column)


def _convert_labels(labels: list[Label]) -> _SqlColumn:
    """Return `labels` in the SQL type that fits them. Dates, and labels without such a type, are sent as text."""
    sql_type = _choose_sql_type([label for label in labels if label is not None])
    if sql_type not in (_INTEGER_TYPE, _FLOAT_TYPE, "BOOLEAN"):
        labels = [
            label if label is None or _is_portable_text(label) else escape_control_characters(str(label))
            for label in labels
        ]
    return _SqlColumn(sql_type, np.fromiter(labels, object))


def _choose_sql_type(labels: list[Label]) -> str:
    """Return the SQL type for `labels`, of which none is missing."""
    label_types = set(map(type, labels))
    if label_types == {int} and all(-(2**63) <= label < 2**63 for label in labels):
        return _INTEGER_TYPE
    if float in label_types and label_types <= {int, float} and all(abs(label) <= 2**53 for label in labels):
        return _FLOAT_TYPE
    if label_types == {bool}:
        return "BOOLEAN"
    if label_types == {date}:
        return "DATE"
    if labels and all(isinstance(label, datetime) and not label.tzinfo for label in labels):
        return "TIMESTAMP"
    return _TEXT_TYPE


def _is_represented_exactly(side_item: Item, columns: _OutputTable) -> bool:
    """Return whether every database gives the item back unchanged from the column of its own name."""
    if side_item.column not in columns:
        return False
    sql_type = columns[side_item.column].sql_type
    if sql_type == _TEXT_TYPE:
        return _is_portable_text(side_item.value)
    return sql_type in (_INTEGER_TYPE, _FLOAT_TYPE)


def _is_portable_text(label: Label) -> bool:
    """Return whether `label` is a `str` without NUL or a lone surrogate, which some databases reject."""
    return type(label) is str and "\0" not in label and label.encode(errors="replace").decode() == label


def read_rule_tables(connection: object, name: str) -> PatternTable:
    """Read what `write_rule_tables` wrote, as unbound rules. The parameters are those of `rulealg.read_sql`."""
    engine = create_engine(connection)
    table_names = _get_table_names(name)
    with engine.open_transaction():
        tables = [
            engine.select_columns(f"SELECT * FROM {engine.quote_table(table_name)}") for table_name in table_names
        ]
    try:
        return _decode_rules(*tables)
    except (LookupError, TypeError, ValueError) as error:
        raise InvalidValue(f"The tables of {name!r} are not as to_sql wrote them: {error!r:.200}.") from error


def _decode_rules(rule_table: _InputTable, body_table: _InputTable, head_table: _InputTable) -> PatternTable:
    """Return the rules in the order of their ids. Invalid tables raise `LookupError`, `TypeError` or `ValueError`."""
    order = np.argsort(rule_table["r_id"].codes, kind="stable")

    def get_integers(name: str) -> I64:
        return rule_table[name].decode_rows(order).astype(np.int64)

    body_ids = body_table.pop("b_id")
    head_ids = head_table.pop("h_id")
    body_items, body_item_indices = _decode_items(body_table)
    head_items, head_item_indices = _decode_items(head_table)
    items = body_items + head_items
    vocabulary, codes = encode_items(items, slice(None), len(items))
    bodies = _collect_itemsets(body_ids, codes[body_item_indices], get_integers("b_id"))
    heads = _collect_itemsets(head_ids, codes[len(body_items) + head_item_indices], get_integers("h_id"))
    sets, side_indices = deduplicate_sets(RaggedArray.concat([bodies, heads]))

    side_counts = np.concatenate([get_integers("body_count"), get_integers("head_count")])
    set_counts = np.empty(len(sets), np.int64)
    set_counts[side_indices] = side_counts
    check_integrity(np.array_equal(set_counts[side_indices], side_counts), "the counts of their sets")

    provenance = Provenance(
        search_space=unpack_search_space(_read_json_column(rule_table, "search_space")),
        baseline=_read_baseline(rule_table, order),
    )
    rules = PatternTable(
        itemsets=ItemsetTable(vocabulary, sets, set_counts),
        sides=tuple(side_indices.reshape(2, -1)),
        counts=get_integers("count"),
        data=DatabaseFingerprint(_read_constant(rule_table["n"], default=0), urandom(IDENTITY_BYTES)),
        proviso=unpack_proviso(_read_json_column(rule_table, "conditions")),
        provenance=provenance,
    )
    return validate_table(rules)


def _decode_items(columns: _InputTable) -> tuple[list[Item], Indices]:
    """Return the items in a table of bodies or heads, without its id column, and the index of each row's item."""
    if _EXACT_ITEM_COLUMN in columns:
        column = columns[_EXACT_ITEM_COLUMN]
        check_integrity(not column.has_missing, "an item")
        return [item(*unpack_label(json.loads(text))) for text in column.labels.values], column.codes
    items: list[Item] = []
    item_indices = np.array(-1)  # broadcast to the rows by the first column
    for name, column in columns.items():
        item_indices = np.where(column.codes < 0, item_indices, column.codes + len(items))
        items += [item(name, label) for label in column.labels.values]
    check_integrity(np.all(item_indices >= 0), "an item")
    return items, item_indices


def _collect_itemsets(row_ids: EncodedColumn, row_item_codes: I32, selected_ids: I64) -> RaggedArray:
    """Group the item codes of a side table's rows by `row_ids`, and return the itemset of each of `selected_ids`."""
    distinct_ids = row_ids.labels.array
    check_integrity(not row_ids.has_missing and np.isin(selected_ids, distinct_ids).all(), "the ids of their sets")
    itemsets = RaggedArray.from_pairs(row_ids.codes, row_item_codes, len(distinct_ids))
    return itemsets.take(np.searchsorted(distinct_ids, selected_ids))


def _read_constant(column: EncodedColumn, default: Label) -> Label:
    """Return the value that all rows of `column` have, or `default` if it has none. Several raise `ValueError`."""
    (value,) = column.labels.values or [default]
    return value


def _read_json_column(columns: _InputTable, name: str) -> Label:
    """Return the value that `_create_json_column` wrote, or None if there is no such column or no row."""
    return json.loads(_read_constant(columns[name], default="null")) if name in columns else None


def _read_baseline(rule_table: _InputTable, order: Indices) -> RuleBaseline | None:
    """Return the baseline of lift for the rows `order`, if the table has one."""
    if "n_excluded" not in rule_table:
        return None
    excluded_count = _read_constant(rule_table["n_excluded"], default=0)
    if "expected_conf" not in rule_table:
        return RuleBaseline(excluded_count, None)
    return RuleBaseline(excluded_count, rule_table["expected_conf"].decode_rows(order).astype(np.float64))
