"""JSON and JSON Lines files, as Arrow tables. DuckDB parses them."""

import glob
import json
import os
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

lazy import duckdb
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from rulealg.arrays.ragged import compute_offsets
from rulealg.data.ingest.arrow_columns import get_list_sizes, is_list_type
from rulealg.data.source import make_unique_name
from rulealg.data.sql.connections import quote_sql_string
from rulealg.data.sql.embedded import connect_duckdb
from rulealg.errors import UnreadableFile
from rulealg.runtime.context import ExecutionContext, translate_duckdb_interrupt
from rulealg.runtime.files import create_file_error, get_format_suffix

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
ID_COLUMN = "id"  # holds the keys of a top-level object
ITEMS_COLUMN = "items"  # holds values that have no name in the file

_MAX_FIELDS = 200  # a nested object with more different keys is a mapping, not a record
_INITIAL_DOCUMENT_BYTES = 1 << 24  # DuckDB allocates buffers of this size, so it grows only if a document needs it
_MAX_DOCUMENT_BYTES = 2**32 - 1
_TAIL_BYTES = 1024
_MAX_EXACT_FLOAT = 2**53

type NamedArray = tuple[str, pa.Array]
type Structure = str | list[Structure] | dict[str, Structure]  # DuckDB's `json_structure`, parsed


def read_json_table(path: Path, names: Collection[str] = ()) -> pa.Table:
    """Read a JSON or JSON Lines file, gzipped too, into an Arrow table.

    Each line, or each element of a top-level array, is a row. So is each element of the only array of records or lists
    in a top-level object. Any other top-level object holds columns, or maps ids to rows, which gives the column `id`. A
    row that is no record gives the column `items`. The fields of nested records become columns such as `customer.age`,
    and those of a list of records become columns of lists such as `lines.sku`.

    Parameters
    ----------
    path : Path
        The file.
    names : collection of str
        The columns that the user named. If they are keys of a top-level object, it holds columns.
    """
    if not path.is_file():
        raise create_file_error(path, "No such file.")
    try:
        with (
            translate_duckdb_interrupt(),
            connect_duckdb(file_access=True, threads=ExecutionContext().threads) as connection,
        ):
            connection.execute("SET arrow_large_buffer_size = true")
            if path.suffix.lower() == ".json" and _load_elements(connection, path):
                return _convert_values(connection, "documents")
            _load_documents(connection, path)
            return _read_rows(connection, names, get_format_suffix(path) in JSON_LINES_SUFFIXES)
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0].replace(f' in file "{os.path.abspath(path)}"', "")
        raise create_file_error(path, f"This is not UTF-8 JSON, or it is damaged. {cause}") from None
    except UnreadableFile as error:
        raise create_file_error(path, str(error)) from None


def _load_values(connection: duckdb.DuckDBPyConnection, path: Path, json_format: str, max_bytes: int) -> None:
    """Create the table `documents`, with a row for each value that DuckDB finds in a file of `json_format`."""
    pattern = glob.escape(os.path.abspath(path))
    if connection.execute("FROM glob(?)", [pattern]).fetchall() != [(os.path.abspath(path),)]:
        raise UnreadableFile("DuckDB takes this name for a pattern. Rename the file.")
    is_compressed = path.suffix.lower() == ".gz"
    query = (
        "CREATE TABLE documents AS SELECT json AS value FROM read_json_objects("
        "?, format = ?, hive_partitioning = false, compression = ?, maximum_object_size = ?)"
    )
    connection.execute(query, [pattern, json_format, "gzip" if is_compressed else "uncompressed", max_bytes])


def _load_elements(connection: duckdb.DuckDBPyConnection, path: Path) -> bool:
    """Stream the elements of a top-level array into the table `documents`. Return False if the file is no array."""
    with suppress(OSError), path.open("rb") as file:  # DuckDB accepts an array that is truncated after a comma
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        if not file.read().rstrip().endswith(b"]"):
            return False
    try:
        _load_values(connection, path, "array", _INITIAL_DOCUMENT_BYTES)
    except duckdb.InvalidInputException:
        return False
    return True


def _load_documents(connection: duckdb.DuckDBPyConnection, path: Path) -> None:
    """Create the table `documents`, with a row for each top-level value."""
    max_bytes = _INITIAL_DOCUMENT_BYTES
    while True:
        try:
            _load_values(connection, path, "unstructured", max_bytes)
            return
        except duckdb.InvalidInputException as error:
            if "maximum_object_size" not in str(error) or max_bytes == _MAX_DOCUMENT_BYTES:
                raise
            max_bytes = min(max(4 * max_bytes, path.stat().st_size + 1), _MAX_DOCUMENT_BYTES)


def _read_rows(connection: duckdb.DuckDBPyConnection, names: Collection[str], is_json_lines: bool) -> pa.Table:
    """Decide which values of the table `documents` are the rows, and convert them."""
    ((document_count, prefix),) = connection.execute(
        "SELECT count(*), first(left(value, 200)) FROM documents"
    ).fetchall()
    prefix = "".join((prefix or "").split())  # gives the type without parsing a large document again
    json_type = {"[": "ARRAY", "{": "OBJECT"}.get(prefix[:1])
    is_one_line = is_json_lines and not prefix.startswith(("[[", "[{"))
    if document_count != 1 or is_one_line or json_type is None:
        return _convert_values(connection, "documents")
    if json_type == "ARRAY":
        return _convert_values(connection, _register_elements(connection, "documents", json_type))
    return _convert_object(connection, names)


def _convert_object(connection: duckdb.DuckDBPyConnection, names: Collection[str]) -> pa.Table:
    """Convert the only document, an object: a wrapper of the rows, one record, a set of columns, or rows by id."""
    keys = _fetch_list(connection, "json_keys(value)", "documents")
    connection.register("entries", pa.table({"value": _fetch_list(connection, "value -> '$.*'", "documents")}))
    entries = connection.sql(
        "SELECT json_type(value) AS type, json_array_length(value) AS size, json_type(value, '$[0]') AS first_type "
        "FROM entries"
    ).to_arrow_table()
    if {"columns", "data"} <= set(keys[:3].to_pylist()):
        raise UnreadableFile('This holds its column names apart from its rows. In pandas, pass orient="records".')
    arrays = entries.filter(pc.equal(entries["type"], "ARRAY"))
    if len(arrays) == 1 and arrays["first_type"][0].as_py() in ("OBJECT", "ARRAY"):
        wrapped_array = "(FROM entries WHERE json_type(value) = 'ARRAY')"
        return _convert_values(connection, _register_elements(connection, wrapped_array, "ARRAY"))
    entry_types = set(pc.unique(entries["type"]).to_pylist()) - {"NULL"}
    if entry_types not in ({"ARRAY"}, {"OBJECT"}, {"VARCHAR"}):  # the object is a single record
        return _convert_values(connection, "documents")
    if len(keys) <= _MAX_FIELDS and _holds_columns(connection, keys.to_pylist(), entries, names):
        return _convert_columns(connection, keys.to_pylist(), entries["type"][0].as_py())
    rows = _convert_values(connection, "entries")
    return rows.add_column(0, make_unique_name(ID_COLUMN, rows.column_names), keys)


def _fetch_list(connection: duckdb.DuckDBPyConnection, expression: str, relation: str) -> pa.ChunkedArray:
    """Return the elements of a list expression. DuckDB's own `unnest` takes quadratic time on one long list."""
    return pc.list_flatten(connection.sql(f"SELECT {expression} FROM {relation}").to_arrow_table().column(0))


def _register_elements(connection: duckdb.DuckDBPyConnection, relation: str, json_type: str) -> str:
    """Register a relation with a row for each child of the one value in `relation`, and return its name."""
    expression = "value -> '$[*]'" if json_type == "ARRAY" else "value -> '$.*'"
    connection.register("elements", pa.table({"value": _fetch_list(connection, expression, relation)}))
    return "elements"


def _holds_columns(
    connection: duckdb.DuckDBPyConnection, keys: list[str], entries: pa.Table, names: Collection[str]
) -> bool:
    """Return whether the entries of a top-level object are the columns of a table, and not rows with their ids."""
    entry_type = entries["type"][0].as_py()
    if len(entries.group_by(["type", "size"]).aggregate([])) > 1 or entry_type not in ("ARRAY", "OBJECT"):
        return False
    if entry_type == "OBJECT":  # pandas writes each column as an object with the row numbers as keys
        query = """
            SELECT count(DISTINCT keys) = 1 AND bool_and(regexp_full_match(array_to_string(keys, ''), '[0-9]+'))
            FROM (SELECT json_keys(value) AS keys FROM entries)"""
        return bool(connection.execute(query).fetchall()[0][0])
    if names:
        return set(names) <= set(keys)
    # The baskets of one file have elements of one type, and seldom repeat one.
    query = """
        SELECT count(DISTINCT json_structure(value)) > 1,
               bool_or(len(list_distinct(value ->> '$[*]')) < json_array_length(value))
        FROM entries"""
    types_differ, has_repeats = connection.execute(query).fetchall()[0]
    return bool((types_differ or has_repeats) and not any(map(str.isdigit, "".join(keys))))


def _convert_columns(connection: duckdb.DuckDBPyConnection, keys: list[str], json_type: str) -> pa.Table:
    """Convert each row of the table `entries` to a column."""
    columns: list[NamedArray] = []
    for index, key in enumerate(keys):
        elements = _register_elements(connection, f"(FROM entries LIMIT 1 OFFSET {index})", json_type)
        columns += _convert_to_columns(connection, elements, key)
    return _create_table(columns)


def _convert_values(connection: duckdb.DuckDBPyConnection, relation: str) -> pa.Table:
    """Convert the column `value` of `relation` to a table, with a column for each field if the values are records."""
    return _create_table(_convert_to_columns(connection, relation, ""))


def _create_table(columns: list[NamedArray]) -> pa.Table:
    arrays = {name or ITEMS_COLUMN: array for name, array in columns}
    if len(arrays) < len(columns):
        raise UnreadableFile("Two columns have the same name, once nested records are flattened.")
    return pa.table(arrays)


def _convert_to_columns(connection: duckdb.DuckDBPyConnection, relation: str, name: str) -> list[NamedArray]:
    """Convert the column `value` of `relation` to flat columns, with the types that fit every row."""
    query = f"""
        SELECT json_structure(to_json(list(example::JSON ORDER BY first_row))) -> 0
        FROM (
            SELECT any_value(value) AS example, min(row) AS first_row
            FROM (SELECT value, row_number() OVER () AS row FROM {relation}) GROUP BY json_structure(value)
        )"""
    ((structure_text,),) = connection.execute(query).fetchall()
    structure = json.loads(structure_text or '"NULL"')
    if structure == "JSON":
        query = f"SELECT bool_or(json_type(value) IN ('ARRAY', 'OBJECT')) FROM {relation}"
        if connection.execute(query).fetchall()[0][0]:
            raise UnreadableFile("Its rows must all be records, or all be lists, and not all be empty.")

    def transform_values(fraction_type: str) -> list[NamedArray]:
        target = quote_sql_string(json.dumps(_get_target_structure(structure, fraction_type, is_row=True)))
        table = connection.sql(f"SELECT json_transform(value, {target}) FROM {relation}").to_arrow_table()
        return list(_flatten_records(name, table.column(0).combine_chunks()))

    columns = transform_values("DOUBLE")
    if any(_has_inexact_floats(array) for _, array in columns):  # such as ids of 20 digits, which stay as written
        pairs = zip(columns, transform_values("VARCHAR"))
        columns = [text_column if _has_inexact_floats(column[1]) else column for column, text_column in pairs]
    mixed_names = set(_find_mixed_columns(name, structure))
    return [(key, _unify_lists(array) if key in mixed_names else array) for key, array in columns]


def _find_mixed_columns(name: str, structure: Structure) -> Iterator[str]:
    """Yield the names of the columns whose values are of several JSON types."""
    if structure == "JSON":
        yield name
    elif isinstance(structure, dict):
        for key, value in structure.items():
            yield from _find_mixed_columns(f"{name}.{key}" if name else key, value)


def _unify_lists(texts: pa.Array) -> pa.Array:
    """If some values of a mixed column are arrays, return lists of text, in which a single value is a list of one."""
    if not pc.any(pc.starts_with(texts, "[")).as_py():
        return texts

    def parse_list(text: str | None) -> list[str | None]:
        with suppress(ValueError):
            if text and text.startswith("["):
                values = json.loads(text)
                return [value if isinstance(value, str | None) else json.dumps(value) for value in values]
        return [] if text is None else [text]

    return pa.array(map(parse_list, texts.to_pylist()), pa.large_list(texts.type))


def _get_target_structure(structure: Structure, fraction_type: str, *, is_row: bool = False) -> Structure:
    """Return the argument of `json_transform` for what `json_structure` found. Mixed values become text."""
    if isinstance(structure, list):
        return [_get_target_structure(structure[0], fraction_type)]
    if not isinstance(structure, dict):
        return {"DOUBLE": fraction_type, "JSON": "VARCHAR", "NULL": "VARCHAR"}.get(structure, structure)
    if len(structure) > _MAX_FIELDS and not is_row:
        is_numeric = all(value in ("UBIGINT", "BIGINT", "HUGEINT", "DOUBLE", "NULL") for value in structure.values())
        return f"MAP(VARCHAR, {fraction_type if is_numeric else 'VARCHAR'})"
    if repeated := [key for key, count in Counter(map(str.lower, structure)).items() if count > 1]:
        raise UnreadableFile(f"Its records spell the key {repeated[0]!r} in several cases. Use one, or rename one.")
    return {key: _get_target_structure(value, fraction_type) for key, value in structure.items() if key} or "VARCHAR"


def _has_inexact_floats(array: pa.Array) -> bool:
    """Return whether `array` has a float so large that it may be an integer which was rounded."""
    values = array.flatten() if is_list_type(array.type) else array
    if not pa.types.is_floating(values.type):
        return False
    return bool((pc.max(pc.abs(values.filter(pc.is_finite(values)))).as_py() or 0) > _MAX_EXACT_FLOAT)


def _flatten_records(name: str, array: pa.Array) -> Iterator[NamedArray]:
    """Yield a column for each field of a record, and a column of lists for each field of a list of records."""
    if pa.types.is_map(array.type):
        entries = pa.StructArray.from_arrays([array.keys, array.items], ["key", "value"])
        array = pa.ListArray.from_arrays(array.offsets, entries)
    if pa.types.is_struct(array.type):
        for field_name, values in zip(array.type.names, array.flatten()):
            yield from _flatten_records(f"{name}.{field_name}" if name else field_name, values)
    elif is_list_type(array.type):
        offsets = compute_offsets(get_list_sizes(array))
        for field_name, values in _flatten_records(name, array.flatten()):
            yield field_name, pa.LargeListArray.from_arrays(offsets, values)
    elif pa.types.is_decimal(array.type) or pa.types.is_uint64(array.type):  # DuckDB's types for JSON's integers
        with suppress(pa.ArrowInvalid):
            array = array.cast(pa.int64())
        yield name, array
    else:
        yield name, array
