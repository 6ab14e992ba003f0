"""Ontologies from RDF files, OBO files and tables of links."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rulealg.arrays.ragged import RaggedArray, compute_new_indices, indices_to_mask
from rulealg.arrays.types import Indices
from rulealg.data.entity_graph import LabelPairs
from rulealg.data.labels import EncodedColumn, Labels
from rulealg.data.ontology import PARENT_COLUMN_PATTERN, Ontology, create_ontology
from rulealg.errors import format_names
from rulealg.io.diagnostics import warn_about_data
from rulealg.io.formats import rdf
from rulealg.io.formats.obo import read_obo
from rulealg.io.text.columns import ColumnParser
from rulealg.io.text.delimited import find_table_separator, read_grid
from rulealg.io.text.grid import Grid, StringInterner
from rulealg.model.items import Label
from rulealg.runtime.files import FilePath, as_path, create_file_error, get_format_suffix
from rulealg_kernels.arrays import I32

_SUFFIXES = (*rdf.FORMATS, ".obo", ".tsv", ".csv")  # of the files that are read from a directory
# Formats of ontologies and annotations that would pass for tables.
_UNSUPPORTED_SUFFIXES = (".gaf", ".gpad", ".json", ".jsonld", ".nq", ".ofn", ".omn", ".owx", ".trig")
_CHILD_NAME = re.compile(r"(child|sub_?class|narrower)([ _]?id)?|id", re.IGNORECASE)
_MAX_HEADER_ROWS = 5  # the header may follow a title


def read_ontology_files(
    paths: Iterable[FilePath], relation_paths: Mapping[str, FilePath], encoding: str, merge_case: bool
) -> Ontology:
    """Read one ontology from several files. The parameters are those of `rulealg.read_ontology`."""
    files = list_ontology_files(paths)
    statements = rdf.Statements(filter(rdf.is_rdf_file, files), encoding)
    ontology = build_ontology(files, statements, statements.get_annotations(), encoding, merge_case)
    if not relation_paths:
        return ontology
    relations = {name: [_read_links(as_path(path), encoding, merge_case)] for name, path in relation_paths.items()}
    return ontology | create_ontology([], relations, {})


def list_ontology_files(paths: Iterable[FilePath]) -> list[Path]:
    """Return `paths`, with each directory replaced by the ontology files below it, in sorted order."""
    files = []
    for path in map(as_path, paths):
        if not path.is_dir():
            files.append(path)
            continue
        contents = sorted(
            file for file in path.rglob("[!.]*") if get_format_suffix(file) in _SUFFIXES and file.is_file()
        )
        if not contents:
            raise create_file_error(path, f"This directory has no file that ends in {format_names(_SUFFIXES)}.")
        files += contents
    return files


def build_ontology(
    files: list[Path],
    statements: rdf.Statements,
    extra_links: list[tuple[Label, Label]],
    encoding: str,
    merge_case: bool,
) -> Ontology:
    """Build one ontology from RDF statements, OBO files and tables.

    Parameters
    ----------
    files : list of Path
        The OBO files and tables to read. RDF files among them are skipped.
    statements : Statements
        The content of the RDF files.
    extra_links : list of (child, parent)
        Links to add.
    encoding, merge_case
        As for `rulealg.read_ontology`.
    """
    links, relations, titles = statements.extract_ontology_parts()
    links.append(rdf.unzip_pairs(extra_links))
    for path in files:
        if get_format_suffix(path) == ".obo":
            content = read_obo(path, encoding)
            links.append(rdf.unzip_pairs(content.links))
            titles |= content.titles
            for name, pairs in content.relations.items():
                relations.setdefault(name, []).append(rdf.unzip_pairs(pairs))
        elif not rdf.is_rdf_file(path):
            links.append(_read_links(path, encoding, merge_case))
    return create_ontology(links, relations, titles)


class _LinkColumns(NamedTuple):
    """Where a table of links has its entities and their parents. The defaults describe a table without a header."""

    first_data_row: int = 0
    entity_column: int = 0
    parent_columns: list[int] | None = None  # None for all columns but the first


def _read_links(path: Path, encoding: str, merge_case: bool) -> LabelPairs:
    """Return the child and the parent of each link in a table."""
    if get_format_suffix(path) in _UNSUPPORTED_SUFFIXES:
        raise create_file_error(
            path, f"{get_format_suffix(path)} files are not supported. Convert it to one of {format_names(_SUFFIXES)}."
        )
    grid, _ = read_grid(path, None, _find_separator, encoding, quotes=True)
    grid = grid.drop_blank_rows(skip_lines=(), notes=[])
    columns = _find_link_columns(grid)
    _warn_about_rows_above_header(grid, header_row=columns.first_data_row - 1)

    interner = StringInterner()
    interner.encode(grid.texts)  # so that the code of a cell is also the code of its entity
    link_rows, parent_codes = _split_parent_cells(grid, columns, interner)
    if not len(parent_codes):
        raise create_file_error(
            path, f"Expected rows of an entity and its parents, or a name ending in {format_names(_SUFFIXES)}."
        )
    child_codes = grid.get_column(columns.entity_column)[link_rows]
    if not child_codes.all():
        raise grid.create_error(int(link_rows[child_codes.argmin()]), "This row names parents, but no entity.")

    texts = interner.get_texts()
    codes = np.concatenate([child_codes, parent_codes])
    is_used = indices_to_mask(codes, len(texts))
    entities = EncodedColumn(Labels(texts[is_used]), compute_new_indices(is_used)[codes])
    names = ColumnParser(merge_case=merge_case).normalize_labels(entities, None).decode_rows(slice(None))
    return names[: len(child_codes)].tolist(), names[len(child_codes) :].tolist()


def _find_link_columns(grid: Grid) -> _LinkColumns:
    """Find a header that names the columns of parents."""
    for row in range(min(len(grid), _MAX_HEADER_ROWS)):
        names = grid.get_row(row)
        parent_columns = [index for index, name in enumerate(names) if PARENT_COLUMN_PATTERN.fullmatch(name)]
        child_columns = [index for index, name in enumerate(names) if _CHILD_NAME.fullmatch(name)]
        if parent_columns and child_columns:
            return _LinkColumns(row + 1, child_columns[0], parent_columns)
        # Without a child column, a cell such as "parent" may be a term, so more evidence is required.
        if parent_columns and row == 0 and 0 not in parent_columns and len(names) > 2:
            return _LinkColumns(1, 0, parent_columns)
    return _LinkColumns()


def _warn_about_rows_above_header(grid: Grid, header_row: int) -> None:
    """Warn if a row above the header has several cells, since it may be a link and not a title."""
    lines = [int(grid.lines[row]) for row in range(header_row) if np.count_nonzero(grid.cells[row]) > 1]
    if lines:
        header_line = grid.lines[header_row]
        warn_about_data([], f"{grid.path}: skipped line {format_names(lines)}, above the header on line {header_line}.")


def _split_parent_cells(grid: Grid, columns: _LinkColumns, interner: StringInterner) -> tuple[Indices, I32]:
    """Return the row of each link, and its parent's code in `interner`. A cell has `;` between several parents."""
    cell_rows = grid.cells.row_indices
    cell_columns = grid.get_column_indices()
    is_parent = np.isin(cell_columns, columns.parent_columns) if columns.parent_columns else cell_columns > 0
    parent_cells = np.flatnonzero((cell_rows >= columns.first_data_row) & is_parent)
    distinct_cells = EncodedColumn.from_values(grid.cells.values[parent_cells])
    name_lists = [
        list(filter(None, map(str.strip, text.split(";")))) for text in grid.texts[distinct_cells.labels.array].tolist()
    ]
    sizes = np.fromiter(map(len, name_lists), np.int64)
    parents_by_distinct_cell = RaggedArray.from_sizes(sizes, interner.encode(chain.from_iterable(name_lists)))
    parents_by_cell = parents_by_distinct_cell.take(distinct_cells.codes)
    return cell_rows[parent_cells[parents_by_cell.row_indices]], parents_by_cell.values


def _find_separator(path: Path, sample: str) -> str:
    """Prefer a tab, then a comma: the parents within one field may have semicolons between them."""
    lines = sample.split("\n")
    tab_line_count = sum("\t" in line for line in lines)
    other_line_count = sum("\t" not in line and ("," in line or ";" in line) for line in lines)
    if tab_line_count and tab_line_count >= other_line_count:
        return "\t"
    return find_table_separator(path, sample.replace(";", "") if "," in sample else sample)
