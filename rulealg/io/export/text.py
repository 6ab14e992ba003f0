"""Write a flat table as CSV or JSON, with DuckDB's COPY.

COPY cannot append, so it writes each batch to a temporary file, which is then appended to the output.
"""

import json
import shutil
from collections.abc import Iterable, Iterator
from functools import partial
from math import isfinite
from pathlib import Path
from typing import BinaryIO

import numpy as np
lazy import duckdb
lazy import pyarrow as pa

from rulealg.arrays.types import Array
from rulealg.data.labels import EncodedColumn
from rulealg.data.sql.connections import quote_sql_string
from rulealg.data.sql.embedded import connect_duckdb
from rulealg.io.export.cells import (
    CONTROL_CHARACTER,
    Cells,
    FlatTable,
    SetColumn,
    escape_control_characters,
    escape_formula,
    format_labels,
    get_labels,
    iter_batches,
    quote_csv_field,
    widen_numbers,
)
from rulealg.io.export.parquet import create_arrow_converter, find_exact_arrow_type
from rulealg.model.items import Label
from rulealg.runtime.context import translate_duckdb_interrupt

_CHUNK_BYTES = 1 << 20
_SURROGATES = range(0xD800, 0xE000)
_PRIVATE_USE_CODE_POINTS = range(0xF0000, 0x110000)
_JSON_NUMBER_SQL = """CASE
    WHEN isfinite({0}) THEN to_json({0})
    WHEN isnan({0}) THEN to_json('NaN')
    WHEN {0} > 0 THEN to_json('Infinity')
    ELSE to_json('-Infinity')
END"""


def write_csv(columns: FlatTable, stream: BinaryIO, scratch_directory: Path) -> None:
    """Write a header and a line for each row. A set is `{a, b}`, and a missing label is an empty field."""
    header_fields = (quote_csv_field(_format_csv_label(name), ",") for name in columns)
    stream.write((",".join(header_fields) + "\n").encode())

    label_texts = [_format_csv_labels(cells) for cells in columns.values()]
    expressions = []
    quoted_names = []
    for index, (cells, texts) in enumerate(zip(columns.values(), label_texts)):
        name = f"c{index}"
        is_float = isinstance(cells, np.ndarray) and cells.dtype.kind == "f"
        # DuckDB reads NumPy's NaN as NULL.
        expressions.append(f"coalesce({name}, 'nan') AS {name}" if is_float else name)
        if isinstance(cells, SetColumn) or any(map(_needs_forced_quotes, texts)):
            quoted_names.append(name)
    options = "FORMAT csv, HEADER false"
    if quoted_names:
        options += f", FORCE_QUOTE ({', '.join(quoted_names)})"
    batches = (
        {f"c{index}": _convert_csv_cells(cells, label_texts[index]) for index, cells in enumerate(batch)}
        for batch in iter_batches(columns)
    )
    for batch_path in _copy_batches(batches, ", ".join(expressions), options, scratch_directory):
        with open(batch_path, "rb") as batch_file:
            shutil.copyfileobj(batch_file, stream)


def _format_csv_label(label: Label) -> str:
    """Return the unquoted text of a label. A negative number is no formula, and is not escaped."""
    return str(label) if isinstance(label, int | float) else escape_formula(escape_control_characters(str(label)))


def _format_csv_labels(cells: Cells) -> Array:
    """Return the text of each distinct label of a column. A column of numbers has none."""
    if isinstance(cells, SetColumn):
        return np.fromiter(format_labels(cells.labels), object)
    return np.fromiter(map(_format_csv_label, cells.labels.values if isinstance(cells, EncodedColumn) else ()), object)


def _needs_forced_quotes(text: str) -> bool:
    """Return whether a spreadsheet could split `text` or strip its leading space, for which DuckDB adds no quotes."""
    return ";" in text or text.startswith(" ")


def _convert_csv_cells(cells: Cells, label_texts: Array) -> Array:
    """Return a batch of a column as an array for DuckDB: labels and sets as text, and numbers as they are."""
    if isinstance(cells, SetColumn):
        return cells.format_sets(label_texts).take(cells.set_indices)
    if isinstance(cells, EncodedColumn):
        return np.append(label_texts, np.array([None])).take(cells.codes)  # the code of a missing label is -1
    return widen_numbers(cells)


def write_json(columns: FlatTable, stream: BinaryIO, scratch_directory: Path, *, as_lines: bool) -> None:
    """Write an object for each row: each on its own line if `as_lines`, and otherwise in an array. A set is an array.

    JSON has no infinity or NaN, so they become the strings that the float parsers of most languages accept.
    """
    chunks = _generate_json_lines(columns, scratch_directory)
    if as_lines:
        stream.writelines(chunks)
        return
    stream.write(b"[")
    separator = b"\n"
    for chunk in chunks:
        stream.write(separator)
        stream.write(chunk.removesuffix(b"\n").replace(b"\n", b",\n"))
        separator = b",\n"
    stream.write(b"\n]\n")


def _generate_json_lines(columns: FlatTable, scratch_directory: Path) -> Iterator[bytes]:
    """Yield the rows as JSON Lines, in chunks of whole lines."""
    text = _concatenate_names_and_labels(columns)
    control_code_points = set(map(ord, CONTROL_CHARACTER.findall(text)))
    substitutes = _choose_surrogate_substitutes(text, control_code_points)
    # DuckDB escapes the code points below U+0020. JSON allows the others, but a terminal obeys them.
    escapes = {
        substitutes.get(code_point, code_point): f"\\u{code_point:04x}"
        for code_point in control_code_points
        if code_point >= ord(" ")
    }

    arguments = []
    for index, (name, cells) in enumerate(columns.items()):
        has_special_floats = isinstance(cells, np.ndarray) and not np.isfinite(cells).all()
        json_name = json.dumps(name.translate(substitutes))  # in JSON's escapes, since SQL has none for NUL
        arguments.append(f"json_extract_string({quote_sql_string(json_name)}, '$')")
        arguments.append(_JSON_NUMBER_SQL.format(f"c{index}") if has_special_floats else f"c{index}")
    # FORMAT json takes its keys from the column names, and renames those that differ only by case.
    expression = f"json_object({', '.join(arguments)})"
    options = "FORMAT csv, HEADER false, QUOTE '', ESCAPE ''"
    convert_batch = create_arrow_converter(columns, partial(_convert_json_labels, substitutes=substitutes))
    batches = map(convert_batch, iter_batches(columns))
    for batch_path in _copy_batches(batches, expression, options, scratch_directory):
        with open(batch_path, "rb") as batch_file:
            while chunk := batch_file.read(_CHUNK_BYTES) + batch_file.readline():
                yield chunk.decode().translate(escapes).encode() if escapes else chunk


def _concatenate_names_and_labels(columns: FlatTable) -> str:
    """Return all the text that the table can contribute to a file."""
    texts = list(columns)
    for cells in columns.values():
        if not isinstance(cells, np.ndarray):
            texts += map(str, get_labels(cells))
    return "".join(texts)


def _choose_surrogate_substitutes(text: str, code_points: set[int]) -> dict[int, int]:
    """Return a `str.translate` table from each surrogate in `code_points` to a code point that `text` lacks.

    DuckDB takes only UTF-8, which has no surrogates. Each substitute becomes its surrogate's JSON escape in the output.
    """
    surrogates = [code_point for code_point in code_points if code_point in _SURROGATES]
    unused_code_points = (code_point for code_point in _PRIVATE_USE_CODE_POINTS if chr(code_point) not in text)
    return dict(zip(surrogates, unused_code_points))


def _convert_json_labels(cells: EncodedColumn | SetColumn, substitutes: dict[int, int]) -> pa.Array:
    """Return the labels of a column, with `substitutes` for surrogates."""
    labels = get_labels(cells)
    if all(type(label) is str for label in labels):
        return pa.array([label.translate(substitutes) for label in labels] if substitutes else labels, pa.string())
    if find_exact_arrow_type(labels) == "int64":
        return pa.array(labels, pa.int64())
    return pa.array([_format_json_label(label).translate(substitutes) for label in labels], pa.json_())


def _format_json_label(label: Label) -> str:
    """Return the JSON of a label. One that is not a finite number or a boolean becomes a string."""
    if type(label) in (bool, int) or (type(label) is float and isfinite(label)):
        return json.dumps(label)
    text = json.dumps(label) if isinstance(label, float) else str(label)
    return json.dumps(text, ensure_ascii=False)


def _copy_batches(batches: Iterable[object], select_list: str, options: str, scratch_directory: Path) -> Iterator[Path]:
    """Run `COPY (SELECT select_list FROM batch)` with `options` for each batch, and yield the file that it wrote.

    A batch is an Arrow table, or a dict of NumPy arrays. Each batch overwrites the file of the one before.
    """
    path = scratch_directory / "batch"
    statement = (
        f"COPY (SELECT {select_list} FROM batch) TO {quote_sql_string(str(path))} ({options}, USE_TMP_FILE false)"
    )
    with connect_duckdb(file_access=True) as connection:
        connection.execute("SET pandas_analyze_sample = 1")  # every object is a str, so one value gives the type
        for batch in batches:
            try:
                with translate_duckdb_interrupt():
                    connection.register("batch", batch).execute(statement)
            except duckdb.Error as error:
                raise OSError(str(error).partition("\n")[0]) from error
            yield path
