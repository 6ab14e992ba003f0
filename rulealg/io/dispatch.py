"""Read a data file of a known format: choose its layout, and build its `Source`."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from rulealg.data.source import Source
from rulealg.errors import InvalidValue
from rulealg.io.detection import Format, check_format_options
from rulealg.io.file_tables import FileTable
from rulealg.io.layouts.choice import choose_reading
from rulealg.io.layouts.matrices import check_quantities_are_expected
from rulealg.io.names import fold_name
from rulealg.io.options import LAYOUTS, Layout, ReadOptions, find_rejected_options, get_requested_names, merge_options
from rulealg.io.sources import BUILDERS, convert_to_baskets
from rulealg.io.text.text_tables import TextTable
from rulealg.messages import Call, Keyword, Message
from rulealg.runtime.files import create_file_error
lazy from rulealg.io.formats.arff import create_row_weight_error, read_arff_source
lazy from rulealg.io.formats.json_files import read_json_table
lazy from rulealg.io.formats.parquet_files import read_parquet_table
lazy from rulealg.io.formats.spmf import read_spmf_source
lazy from rulealg.io.stored_tables import ArrowTable, StoredTable


def read_source(
    path: Path,
    file_format: Format,
    options: ReadOptions,
    *,
    excluded: Collection[Layout] = (),
    as_baskets: bool = False,
) -> Source:
    """Read a data file.

    Parameters
    ----------
    path : Path
        The file.
    file_format : str
        The result of `detect_format`. A saved database is read by `rulealg.load` instead.
    options : ReadOptions
        The result of `validate_options`.
    excluded : collection of str
        The layouts to choose only if `options` leave no other.
    as_baskets : bool, default False
        Whether a table with one item column is reduced to the baskets of that column.
    """
    check_format_options(file_format, options)
    if file_format == "saved":
        raise create_file_error(path, "This is a saved database or collection, not a data file.")
    if file_format == "SPMF":
        return _read_spmf(path, options)
    layouts = _get_layouts(options, excluded)
    if file_format == "ARFF":
        return _read_arff(path, options, layouts, as_baskets)
    return _build_source(_open_table(path, file_format, options, layouts), options, layouts, as_baskets)


def _open_table(path: Path, file_format: Format, options: ReadOptions, layouts: list[Layout]) -> FileTable:
    """Return the table of a text, JSON or Parquet file."""
    if file_format == "text":
        is_table = options.get("layout") == "table" or set(layouts) <= {"long", "wide"}
        return TextTable(path, options, is_table=is_table)
    if file_format == "JSON":
        return ArrowTable(path, options, read_json_table(path, get_requested_names(options)))
    required_names = set(map(fold_name, get_requested_names(options)))
    return ArrowTable(path, options, read_parquet_table(path, lambda name: fold_name(name) in required_names))


def _get_layouts(options: ReadOptions, excluded: Collection[Layout]) -> list[Layout]:
    """Return the layouts that `layout` and the other options allow."""
    name = options.get("layout")
    layouts = [layout for layout in LAYOUTS if layout == name or name in (None, "arff")]
    if name == "table":
        layouts = ["long"] if "group_by" in options else ["wide", "lists"]
    elif name == "lists" and "group_by" in options:
        layouts = ["long"]
    accepted_layouts = [layout for layout in layouts if not find_rejected_options(layout, options)]
    if not accepted_layouts:
        closest_layout = min(layouts, key=lambda layout: len(find_rejected_options(layout, options)))
        option = find_rejected_options(closest_layout, options)[0]
        message = t"{Keyword(option)} does not apply to {Keyword('layout', name or closest_layout)}."
        raise InvalidValue(message, parameter=option)
    return [layout for layout in accepted_layouts if layout not in excluded] or accepted_layouts


def _read_spmf(path: Path, options: ReadOptions) -> Source:
    if options.get("layout", "spmf") not in ("spmf", "baskets"):
        raise create_file_error(path, "An SPMF file holds baskets.", hint=t"Use {Call('read_spmf')}.")
    return read_spmf_source(
        path,
        names=options.get("names", True),
        missing=options.get("missing"),
        encoding=options.get("encoding", "utf-8"),
        skip_lines=options.get("skip_lines", ()),
        merge_case=options.get("merge_case", False),
    )


def _read_arff(path: Path, options: ReadOptions, layouts: list[Layout], as_baskets: bool) -> Source:
    """Read an ARFF file as a wide table, and then choose the layout of its columns."""
    wide_source = read_arff_source(
        path,
        group_by=None,
        items=None,
        table_options={"item_sep": False},
        row_weights=options.get("row_weights", True),
        encoding=options.get("encoding", "utf-8"),
        merge_case=options.get("merge_case", False),
    )
    columns = {str(name): wide_source.get_column(name) for name in wide_source.columns}
    table = StoredTable(path, options, columns, wide_source.transaction_count)
    table.parser.notes += wide_source.notes
    source = _build_source(table, options, layouts, as_baskets)
    if wide_source.weights is None:
        return source
    if source.transaction_count != wide_source.transaction_count or source.weights is not None or "group_by" in options:
        raise create_row_weight_error(path)
    return replace(source, weights=wide_source.weights)


def _build_source(table: FileTable, options: ReadOptions, layouts: list[Layout], as_baskets: bool) -> Source:
    """Choose one of `layouts` for `table`, and build the source in that layout."""
    reading = choose_reading(table, options, layouts)
    layout = reading.options["layout"]
    is_requested = len(layouts) == 1 or (layout == "lists" and "items" in options)
    if not is_requested and layout not in ("baskets", "wide"):
        note = t"Read as {reading.description}. For the columns as they are, pass {Keyword('layout', 'wide')}."
        table.parser.notes.append(Message(note))
    options = merge_options(options, reading.options)
    source = BUILDERS[layout](table, options)
    if layout == "matrix" and source.utilities is not None:
        check_quantities_are_expected(table, options, layouts)
    is_list_file = layout == "lists" and len(table.names) == 1
    if is_list_file or (as_baskets and layout in ("long", "lists")):
        return convert_to_baskets(source, table, options)
    return source
