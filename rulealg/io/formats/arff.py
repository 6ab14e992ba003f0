"""Weka's ARFF files, with dense or sparse rows."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from rulealg.arrays.ragged import RaggedArray, indices_to_mask
from rulealg.arrays.types import Indices
from rulealg.data.ingest.tables import TableOptions, create_table_source
from rulealg.data.labels import EncodedColumn
from rulealg.data.source import ColumnNames, Source, as_weights
from rulealg.errors import InvalidValue, UnreadableFile
from rulealg.io.formats.arff_syntax import TOKEN, ArffAttribute, parse_number, read_header, unquote_token
from rulealg.io.text.columns import ColumnParser
from rulealg.io.text.grid import Grid, StringInterner, Texts, split_text
from rulealg.messages import Keyword, Parameter
from rulealg.model.items import Label
from rulealg.runtime.files import create_file_error, read_text_blocks
from rulealg_kernels.arrays import I32, Bools

MAX_CELLS = 500_000_000  # rows times attributes, since an omitted value is stored like any other

_OMITTED, _NEWLINE, _OPEN_BRACE, _CLOSE_BRACE = range(4)  # the codes of the tokens "", "\n", "{" and "}"
_WEIGHT_TOKEN_COUNT = 3  # {, a number and }
_MAX_WEIGHT = 2**53 - 1
_TRAILING_UNICODE_SPACE = re.compile(r"[^\S\0- ](?=[ \t]*+[,\n])")


def read_arff_source(
    path: Path,
    group_by: ColumnNames,
    items: ColumnNames,
    table_options: TableOptions,
    *,
    row_weights: bool,
    encoding: str,
    merge_case: bool,
) -> Source:
    """Read an ARFF file. The parameters are those of `rulealg.read_arff`."""
    text = normalize("NFC", "".join(read_text_blocks(path, encoding)))
    attributes, data_start = read_header(path, text)
    first_line = text.count("\n", 0, data_start) + 1
    grid, weight_codes = _split_off_weights(_tokenize_data(path, text[data_start:], first_line))
    parser = ColumnParser(merge_case=merge_case)
    columns = {
        attribute.name: parser.normalize_labels(_parse_column(grid, attribute, codes), attribute.name)
        for attribute, codes in zip(attributes, _arrange_by_attribute(grid, len(attributes)))
    }
    source = create_table_source(columns, group_by, items, tuple(parser.notes), grid.describe_row, **table_options)
    if not (row_weights and weight_codes.any()):
        return source
    if source.keys or source.weights is not None:
        raise create_row_weight_error(path)
    weights = _parse_column(grid, ArffAttribute("{weight}", _parse_weight, default=1), weight_codes)
    return replace(source, weights=as_weights(weights.decode_rows(slice(None)), len(grid)))


def create_row_weight_error(path: Path) -> UnreadableFile:
    """Return the error for a file with row weights that is read with `group_by` or `weights`."""
    cause = t"Rows have weights, which cannot be combined with {Parameter('group_by')} or {Parameter('weights')}."
    return create_file_error(path, cause, hint=t"Pass {Keyword('row_weights', False)}.")


class _Tokens(NamedTuple):
    """The result of `_tokenize_lines`."""

    texts: Texts  # the distinct tokens
    lines: RaggedArray  # for each line, the codes of its tokens and then a 0
    is_plain: bool  # whether there is no comment and no unclosed quote


def _tokenize_data(path: Path, text: str, first_line: int) -> Grid:
    """Return a row of tokens for each line that has any. A token keeps its quotes, which distinguish `'?'` from `?`.

    The fast path splits at commas in the kernel, and tokenizes each distinct field once. It does not apply if a comma
    may be inside a comment or a quoted value, or if the kernel would strip a Unicode space that is a value.
    """
    fields = split_text(path, [text], ",", quotes=False)
    tokens = _tokenize_lines("\n".join(fields.texts.tolist()) + "\n")
    if tokens.is_plain and (text.isascii() or not _TRAILING_UNICODE_SPACE.search(text)):
        field_tokens = tokens.lines.take(fields.cells.values)
        cells = RaggedArray(field_tokens.offsets[fields.cells.offsets], field_tokens.values)
        line_indices = fields.lines - 1
    else:
        tokens = _tokenize_lines(text)
        cells = tokens.lines
        line_indices = np.arange(len(cells), dtype=np.int32)
    return Grid(path, tokens.texts, cells, line_indices + first_line).drop_empty_cells()


def _tokenize_lines(text: str) -> _Tokens:
    """Tokenize `text` with the regular expression."""
    interner = StringInterner()
    interner.encode(["\n", "{", "}"])  # reserves their codes
    codes = interner.encode(TOKEN.findall(text))
    texts = interner.get_texts()
    has_comment = not codes.all()
    has_unclosed_quote = np.any((texts == "'") | (texts == '"'))
    line_ends = np.flatnonzero(codes == _NEWLINE)
    codes[line_ends] = 0
    return _Tokens(
        texts, RaggedArray(np.append(0, line_ends + 1), codes), is_plain=not (has_comment or has_unclosed_quote)
    )


def _split_off_weights(grid: Grid) -> tuple[Grid, I32]:
    """Return the grid without weights such as `{3}` at the ends of rows, and the code of each row's weight."""
    codes = grid.cells.values
    sizes = grid.cells.sizes
    ends = grid.cells.offsets[1:]
    has_weight = (sizes > _WEIGHT_TOKEN_COUNT) & (codes[ends - 1] == _CLOSE_BRACE)
    has_weight &= codes.take(ends - _WEIGHT_TOKEN_COUNT, mode="clip") == _OPEN_BRACE
    weight_codes = np.where(has_weight, codes.take(ends - 2, mode="clip"), _OMITTED)
    weight_positions = ends[has_weight, None] - np.arange(1, _WEIGHT_TOKEN_COUNT + 1)
    value_sizes = np.where(has_weight, sizes - _WEIGHT_TOKEN_COUNT, sizes)
    value_cells = RaggedArray.from_sizes(value_sizes, np.delete(codes, weight_positions.ravel()))
    return replace(grid, cells=value_cells), weight_codes


def _parse_weight(text: str) -> int:
    weight = parse_number(text)
    if not 1 <= weight <= _MAX_WEIGHT or weight % 1:
        hint = t"To ignore the weights, pass {Keyword('row_weights', False)}."
        raise InvalidValue(f"A weight must be a positive integer; found {text}.", hint=hint)
    return int(weight)


def _arrange_by_attribute(grid: Grid, attribute_count: int) -> I32:
    """Return the token code of each value, with shape `(attribute_count, len(grid))`. An omitted one is `_OMITTED`."""
    if len(grid) * attribute_count > MAX_CELLS:
        cause = f"{len(grid):,} rows of {attribute_count:,} attributes exceed the limit of {MAX_CELLS:,} values."
        raise create_file_error(grid.path, cause)
    codes = grid.cells.values
    sizes = grid.cells.sizes
    offsets = grid.cells.offsets
    is_brace = (codes == _OPEN_BRACE) | (codes == _CLOSE_BRACE)
    is_sparse = (codes[offsets[:-1]] == _OPEN_BRACE) & (codes[offsets[1:] - 1] == _CLOSE_BRACE)
    _validate_row_syntax(grid, is_brace, is_sparse, attribute_count)

    matrix = np.full((attribute_count, len(grid)), _OMITTED, np.int32)
    is_in_sparse_row = np.repeat(is_sparse, sizes)
    matrix[:, ~is_sparse] = codes[~is_in_sparse_row].reshape(-1, attribute_count).T

    pair_counts = sizes // 2 - 1  # a sparse row has two braces, and two tokens for each value
    pair_rows = np.repeat(np.flatnonzero(is_sparse), pair_counts[is_sparse])
    index_codes, value_codes = codes[is_in_sparse_row & ~is_brace].reshape(-1, 2).T
    attribute_indices = _parse_attribute_indices(grid.texts, index_codes, attribute_count)
    has_invalid_index = indices_to_mask(pair_rows[attribute_indices < 0], len(grid))
    _reject_rows(grid, has_invalid_index, f"An attribute index must be an integer from 0 to {attribute_count - 1}.")
    distinct_counts = RaggedArray.from_pairs(pair_rows, attribute_indices, len(grid)).sizes
    _reject_rows(grid, is_sparse & (distinct_counts != pair_counts), "The row gives an attribute twice.")
    matrix[attribute_indices, pair_rows] = value_codes
    return matrix


def _validate_row_syntax(grid: Grid, is_brace: Bools, is_sparse: Bools, attribute_count: int) -> None:
    """Raise `UnreadableFile` if a row has a stray brace, or the wrong number of tokens."""
    sizes = grid.cells.sizes
    brace_counts = np.add.reduceat(is_brace, grid.cells.offsets[:-1], dtype=np.int64)
    has_stray_brace = brace_counts != np.where(is_sparse, 2, 0)
    _reject_rows(grid, has_stray_brace, "Braces must enclose a whole sparse row, or a weight at its end. Quote others.")
    _reject_rows(grid, is_sparse & (sizes % 2 == 1), "A sparse row must have pairs of an attribute index and a value.")
    has_wrong_size = ~is_sparse & (sizes != attribute_count)
    if has_wrong_size.any():
        row = int(has_wrong_size.argmax())
        cause = f"Expected {attribute_count} values, but found {sizes[row]}."
        raise grid.create_error(row, cause, hint="Write ? for a missing value, and quote a value with spaces.")


def _parse_attribute_indices(texts: Texts, codes: I32, attribute_count: int) -> Indices:
    """Return the attribute index that each of `texts[codes]` spells, or -1."""
    indices_by_text = {str(index): index for index in range(attribute_count)}
    distinct = EncodedColumn.from_values(codes)
    indices = np.array([indices_by_text.get(text, -1) for text in texts[distinct.labels.array]], np.intp)
    return indices[distinct.codes]


def _reject_rows(grid: Grid, is_invalid: Bools, cause: str) -> None:
    """Raise `UnreadableFile` at the first row in the mask `is_invalid`, if there is one."""
    if is_invalid.any():
        raise grid.create_error(int(is_invalid.argmax()), cause)


def _parse_column(grid: Grid, attribute: ArffAttribute, codes: I32) -> EncodedColumn:
    """Return the values of `attribute`, from the code of its token in each row."""
    distinct = EncodedColumn.from_values(codes)
    labels = []
    for code, token in zip(distinct.labels.values, grid.texts[distinct.labels.array].tolist()):
        try:
            labels.append(attribute.default if code == _OMITTED else _parse_token(token, attribute))
        except ValueError as error:
            row = int(np.argmax(codes == code))
            if isinstance(error, InvalidValue):
                raise grid.create_error(row, error.message, attribute.name, hint=error.hint) from None
            raise grid.create_error(row, str(error), attribute.name) from None
    return EncodedColumn.from_codes(labels, distinct.codes)


def _parse_token(token: str, attribute: ArffAttribute) -> Label:
    token = token.strip() or token  # a token of only Unicode spaces is a value
    return None if token == "?" else attribute.parse(unquote_token(token))
