"""The options of the readers, and reading a file with them."""

import sys
import warnings
from contextlib import suppress
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rulealg.cli.options.expressions import parse_utility
from rulealg.cli.options.groups import (
    OptionGroup,
    create_choice_option,
    create_columns_option,
    create_flag,
    create_option,
)
from rulealg.cli.options.values import create_assignment_parser, parse_names, parse_number
from rulealg.cli.output.messages import format_note, print_message, print_note, show_status
from rulealg.cli.output.spelling import format_options
from rulealg.cli.paths import spool_if_stream
from rulealg.cli.types import InputFiles, KeywordArguments
from rulealg.collections.base import PatternCollection
from rulealg.data.ingest.tables import TableOptions
from rulealg.database import Database
from rulealg.distributed import scan_table
from rulealg.errors import DataWarning, InvalidValue
from rulealg.io.diagnostics import AmbiguousFile, Reading
from rulealg.io.options import LAYOUT_NAMES, TABLE_LAYOUTS, Layout
from rulealg.io.saved.archive import is_saved
from rulealg.loading import load
from rulealg.messages import Keyword
from rulealg.readers.databases import read_file

if TYPE_CHECKING:
    from rulealg.distributed.database import ScannedDatabase

_COLUMN_OPTION_NAMES = ("body", "head", "bins", "edges")  # options of other groups that name the columns of a table
_SEPARATOR_BY_NAME = {"\\t": "\t", "tab": "\t", "space": " "}
_UNGROUPED_ROWS_NOTE = "Each row is a transaction. If a transaction has several rows, name its key with --group-by."


class DataReader:
    """The values of `READER_OPTIONS`, as the keyword arguments of `rulealg.read`.

    Parameters
    ----------
    header_line : int, optional
        Becomes `header`.
    all_text : bool, default False
        Becomes `text=True`.
    no_item_sep : bool, default False
        Becomes `item_sep=False`.
    **arguments
        The other options that the user gave, which have the names of the reader's parameters.
    """

    def __init__(
        self, header_line: int | None = None, all_text: bool = False, no_item_sep: bool = False, **arguments: Any
    ) -> None:
        if header_line is not None:
            arguments["header"] = header_line
        if all_text:
            arguments["text"] = True
        if no_item_sep:
            arguments["item_sep"] = False
        if "missing" in arguments:  # a column may contain "-1" or -1
            arguments["missing"] = [label for text in arguments["missing"] for label in {text, _parse_label(text)}]
        if "ordered" in arguments:
            arguments["ordered"] = {name: list(map(_parse_label, order)) for name, order in arguments["ordered"]}
        self._arguments = arguments

    @property
    def has_options(self) -> bool:
        """Whether the user gave any of the options."""
        return bool(self._arguments)

    @property
    def ontology_arguments(self) -> KeywordArguments:
        """The arguments that also apply to the files of an ontology."""
        return {name: value for name, value in self._arguments.items() if name in ("encoding", "merge_case")}

    def read_database(self, path: Path) -> Database:
        """Read a data file or a saved database. On a terminal, ask the user about each ambiguity."""
        path = spool_if_stream(path)
        if path.is_file() and is_saved(path) and not self.has_options:
            return load_saved(path, Database)
        db = self._read_interactively(path)
        source = db.backend.view.source
        if not (source.keys or source.is_baskets):
            print_note(_UNGROUPED_ROWS_NOTE)
        return db

    def _read_interactively(self, path: Path) -> Database:
        """Read a file, again after each answer. Its warnings are not printed: they are among the database's notes."""
        arguments = dict(self._arguments)
        while True:
            try:
                with show_status("reading"), warnings.catch_warnings(action="ignore", category=DataWarning):
                    return read_file(path, arguments, excluded=_get_excluded_layouts())
            except AmbiguousFile as ambiguity:
                if not (sys.stdin.isatty() and sys.stderr.isatty()):
                    raise
                arguments |= _prompt_for_reading(ambiguity).options

    def scan_files(self, files: InputFiles, scheduler: str | None) -> ScannedDatabase:
        """Scan Parquet files on the cluster at the address `scheduler`, or on a local one if that is None."""
        arguments = dict(self._arguments)
        layout = arguments.pop("layout", "table")
        if layout not in ("table", *TABLE_LAYOUTS):
            raise InvalidValue(f"A cluster reads only Parquet tables, so --as {layout} does not go with it.")
        unsupported_names = arguments.keys() - {"group_by", "items", *TableOptions.__annotations__}
        if unsupported_names:
            raise InvalidValue(t"{Keyword(min(unsupported_names))} does not apply to several files, or on a cluster.")
        db = scan_table(files, client=scheduler, **arguments)
        if "group_by" not in arguments:
            print_note(_UNGROUPED_ROWS_NOTE)
        return db


def load_saved[Result](path: Path, expected_type: type[Result]) -> Result:
    """Load a saved file, or raise `InvalidValue` if it does not contain an `expected_type`."""
    content = load(spool_if_stream(path))
    if not isinstance(content, expected_type):
        message = f"{path} holds {_describe_type(type(content))}, not {_describe_type(expected_type)}."
        can_be_shown = isinstance(content, Database | PatternCollection)
        hint = "To see what is in it, use: rulealg show" if can_be_shown else "Open it in Python, with rulealg.load."
        raise InvalidValue(message, hint=hint)
    return content


def _describe_type(content_type: type) -> str:
    return "data" if content_type is Database else content_type.__name__.lower()


def _get_excluded_layouts() -> list[Layout]:
    """Return the layouts that would lose the columns which the command refers to, or regroup its examples."""
    parameters = click.get_current_context().params
    if any(parameters.get(name) for name in _COLUMN_OPTION_NAMES):
        return ["baskets", "matrix", "long"]
    return ["matrix", "long"] if "target" in parameters else []


def _prompt_for_reading(ambiguity: AmbiguousFile) -> Reading:
    """List the readings of an ambiguous file, and return the one that the user chooses."""
    print_message(format_note(ambiguity.question))
    for number, reading in enumerate(ambiguity.readings, 1):
        print_message(f"  {number}: {reading.description} ({format_options(reading.options)})")
    try:
        chosen_number: int = click.prompt("Which", type=click.IntRange(1, len(ambiguity.readings)), err=True)
    except click.Abort:
        click.echo(err=True)
        raise KeyboardInterrupt from None
    return ambiguity.readings[chosen_number - 1]


def _parse_label(text: str) -> str | float:
    """Return the number that prints exactly as `text`, or else `text`."""
    with suppress(ValueError, OverflowError):
        number = parse_number(text)
        if str(number) == text and not isnan(number):
            return number
    return text


def _parse_line_numbers(text: str) -> list[int]:
    return list(map(int, parse_names(text)))


def _parse_separator(text: str) -> str:
    return _SEPARATOR_BY_NAME.get(text, text)


READER_OPTIONS = OptionGroup(
    "Reading the data",
    "reader",
    DataReader,
    [
        create_choice_option("--as layout", LAYOUT_NAMES, "The layout of the file, where it is ambiguous."),
        create_columns_option("-g --group-by", "The key of a table that has several rows for a transaction."),
        create_columns_option(
            "-i --items", "The columns that contain the items; FIRST:LAST is a range. By default, all but the key."
        ),
        create_option("--missing", "LABEL", "A label that means a missing value. May be repeated.", multiple=True),
        create_flag("--missing-as-item", "Make a missing value an item of its own."),
        create_option("--weights", "COLUMN", "How many times each transaction counts."),
        create_option(
            "--utility", "EXPRESSION", "The utility of a row: a column, or 'quantity * price'.", parse_utility
        ),
        create_option(
            "--ordered",
            "COLUMN=A,B",
            "Categories, lowest first.",
            create_assignment_parser(parse_names, "size=S,M,L"),
            multiple=True,
        ),
        create_flag("--drop-unkeyed", "Leave out rows that have no key."),
        create_flag("--merge-case", "Merge labels that differ only by case."),
        create_flag("--ids/--no-ids", "Whether a basket's first field is its id."),
        create_flag("--header/--no-header", "Whether the first row names the columns."),
        create_option("--header-line", "N", "The line of the header, below any titles.", click.IntRange(1)),
        create_option("--skip-lines", "N,N", "Lines to leave out, from 1.", _parse_line_numbers),
        create_option(
            "--keep-lines", "N,N", "Lines to read as data, though they look like titles or totals.", _parse_line_numbers
        ),
        create_option("--sep", "CHARACTER", "The separator of fields. Also: tab, space.", _parse_separator),
        create_option("--item-sep", "CHARACTER", "The separator of the items within one field.", _parse_separator),
        create_flag("--no-item-sep", "Keep each field as one label, though it looks like a list."),
        create_option("--sheet", "NAME", "The sheet of a workbook."),
        create_option("--encoding", "NAME", "Such as cp1252 or utf-16, if it is not UTF-8."),
        create_option("--decimal", "MARK", "The decimal point or comma."),
        create_flag("--dayfirst/--monthfirst", "How to read a date such as 03/04/2024."),
        create_flag("--yearfirst", "Read a date such as 24/03/04 as year, month and day."),
        create_columns_option("--text", "Columns to keep as written, though they look like numbers or dates."),
        create_flag("--all-text", "Keep every label as written."),
        create_flag("--quotes/--no-quotes", "Whether quotes enclose fields, as they do by default."),
        create_flag("--pad", "Fill a table's short rows with missing values."),
        create_flag("--names/--no-names", "Whether to use an SPMF file's item names, as by default."),
        create_flag("--row-weights/--no-row-weights", "Whether to use an ARFF file's row weights, as by default."),
    ],
)
