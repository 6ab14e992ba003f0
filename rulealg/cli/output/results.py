"""Writing a result: to a terminal as a table, to a pipe, or to a file."""

import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from rulealg.arrays.ragged import RaggedArray
from rulealg.cli.options.expressions import bind_measure, is_unbound, parse_measures
from rulealg.cli.options.groups import OptionGroup, create_choice_option, create_option
from rulealg.cli.options.selection import PatternSelection
from rulealg.cli.options.values import OUTPUT_FILE
from rulealg.cli.output.messages import print_note, show_status
from rulealg.cli.output.terminal import format_table_lines
from rulealg.cli.paths import check_output_path
from rulealg.cli.types import AnyCollection
from rulealg.collections.display import format_title
from rulealg.collections.itemsets import Itemsets
from rulealg.data.ingest.tables import get_position_key
from rulealg.data.labels import EncodedColumn
from rulealg.data.source import BASKET_COLUMN
from rulealg.database import Database
from rulealg.errors import InvalidValue, format_names, pluralize
from rulealg.io.export import tables
from rulealg.io.export.cells import Cells, FlatTable, SetColumn, count_rows, escape_control_characters
from rulealg.io.export.patterns import build_flat_table
from rulealg.measures.base import Measure
from rulealg.readers.writers import write_spmf
from rulealg.runtime.files import get_format_suffix

_SAVED_SUFFIX = ".rulealg"
_SPMF_SUFFIX = ".spmf"
_DEFAULT_TABLE_ROWS = 20


@dataclass(frozen=True)
class ResultWriter:
    """The values of `OUTPUT_OPTIONS`. They are validated at once, so that they cannot fail after the mining.

    Attributes
    ----------
    output_path : Path or None
        The file to write, or None for stdout.
    format : str or None
        The format. By default, that of `output_path`, or a table on a terminal and CSV in a pipe.
    measures : list of Measure or None
        The measures to list in place of the default ones.
    """

    output_path: Path | None = None
    format: str | None = None
    measures: list[Measure] | None = None

    def __post_init__(self) -> None:
        if self.output_path is None:
            return
        check_output_path(self.output_path)
        if self.format == "table":
            raise InvalidValue("--format table is for stdout.", hint="Leave out --output, or redirect with >.")
        supported_suffixes = [*tables.WRITERS, _SPMF_SUFFIX, _SAVED_SUFFIX]
        if self._suffix not in supported_suffixes:
            hint = f"End its name in one of {format_names(supported_suffixes)}."
            raise InvalidValue(f"Cannot tell the format of {self.output_path}.", hint=hint)

    @property
    def _suffix(self) -> str:
        """The extension that stands for the output format."""
        if self.format is not None:
            return f".{self.format}"
        return ".csv" if self.output_path is None else get_format_suffix(self.output_path)

    @property
    def _is_text_table(self) -> bool:
        if self.format is not None:
            return self.format == "table"
        return self.output_path is None and sys.stdout.isatty()

    @property
    def has_subquery(self) -> bool:
        """Whether --measures has a subquery over the command's result."""
        return any(map(is_unbound, self.measures or ()))

    def with_result(self, patterns: AnyCollection) -> ResultWriter:
        """Return these options with `patterns` as the collection of their subqueries."""
        return replace(self, measures=self.measures and [bind_measure(measure, patterns) for measure in self.measures])

    def write_selection(
        self, patterns: AnyCollection, selection: PatternSelection, *, always_sort: bool = False
    ) -> None:
        """Apply `selection` to `patterns`, which are the collection of each subquery, and write the selected ones."""
        selection = selection.with_result(patterns)
        selected_patterns = selection.select_patterns(patterns, always_sort=always_sort)
        self.with_result(patterns).write_patterns(selected_patterns, selection.sort)

    def write_patterns(
        self, patterns: AnyCollection, extra_measure: Measure | None = None, title: str | None = None
    ) -> None:
        """Write patterns with the measures of --measures, or else with their default ones and `extra_measure`."""
        table = patterns.table
        title = title or format_title(table)
        if table.proviso:
            title += f", with {table.proviso}"
        if self._suffix == _SPMF_SUFFIX and isinstance(patterns, Itemsets):
            self._write_file(partial(write_spmf, patterns), title)
        elif self._suffix == _SAVED_SUFFIX:
            self._write_file(patterns.save, title)
        else:
            default_measures: list[Measure | str] = list(
                table.display_measures if self._is_text_table else table.export_measures
            )
            if extra_measure is not None:
                default_measures.append(extra_measure)
            measures = table.resolve_export_measures(self.measures or default_measures)
            self.write_columns(build_flat_table(table, measures), title)

    def write_database(self, db: Database, title: str) -> None:
        """Write the baskets or the source rows of `db`."""
        if self._suffix == _SAVED_SUFFIX:
            self._write_file(db.save, title)
        else:
            self.write_columns(_flatten_database(db), title)

    def write_columns(self, columns: FlatTable, title: str) -> None:
        """Write a flat table. `title` is printed above a text table, and in the note about a written file."""
        if self._is_text_table:
            for line in self._format_text_table(columns, title):
                click.echo(line)
        elif self._suffix == _SAVED_SUFFIX:
            message = f"Only patterns and data can be saved as {_SAVED_SUFFIX}."
            raise InvalidValue(message, hint="Write this list as .csv or .xlsx.")
        elif self._suffix == _SPMF_SUFFIX:
            raise InvalidValue("Only itemsets can be written in SPMF's format.")
        else:
            self._write_file(lambda path: tables.write_table(path, columns, self._suffix), title)

    def _write_file(self, write: Callable[[Path], None], title: str) -> None:
        """Call `write` with the output path, or with a temporary one that is then copied to stdout."""
        if self.output_path is not None:
            with show_status("writing"):
                write(self.output_path)
            print_note(f"Wrote {self.output_path}: {title}.")
            return
        with TemporaryDirectory() as directory:
            temporary_path = Path(directory, "stdout")
            write(temporary_path)
            with open(temporary_path, "rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.flush()

    def _format_text_table(self, columns: FlatTable, title: str) -> Iterator[str]:
        """Yield the title and the first rows, or all of them if the user gave --format or --top."""
        row_count = count_rows(columns)
        shows_all_rows = self.format is not None or click.get_current_context().params.get("top")
        visible_count = row_count if shows_all_rows else min(row_count, _DEFAULT_TABLE_ROWS)
        max_width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
        yield escape_control_characters(title)
        yield from format_table_lines(columns, visible_count, max_width)
        if visible_count < row_count:
            omitted_rows = pluralize(row_count - visible_count, "more row")
            yield f"... and {omitted_rows}. For all, pass --format table, or --output FILE."


def _flatten_database(db: Database) -> FlatTable:
    """Return a row for each basket or source row. The id comes first, unless a key is among the columns."""
    view = db.backend.view
    source = view.source
    columns: dict[str, Cells] = {}
    if not source.keys:
        columns[get_position_key(source.columns)] = EncodedColumn.from_values(db.ids)
    if not source.is_baskets:
        for name in source.columns:
            columns[str(name)] = source.get_column(name).take(view.rows)
        return columns

    items = source.get_column(None).take(view.rows)
    has_item = items.codes >= 0  # an empty basket has one row without an item
    baskets = RaggedArray.from_pairs(view.transaction_indices[has_item], items.codes[has_item], view.size)
    columns[f"{BASKET_COLUMN}s"] = SetColumn(items.labels.values, baskets, np.arange(view.size))
    if view.weights is not None:
        columns["weight"] = view.weights
    return columns


OUTPUT_OPTIONS = OptionGroup(
    "Output",
    "writer",
    ResultWriter,
    [
        create_option(
            "-o --output output_path",
            "FILE",
            f"Write {', '.join(tables.WRITERS)}, {_SPMF_SUFFIX} or, to use again, {_SAVED_SUFFIX}.",
            OUTPUT_FILE,
        ),
        create_choice_option(
            "-f --format",
            ["table", "csv", "json", "jsonl", "spmf"],
            "By default, a table on a terminal and CSV in a pipe.",
        ),
        create_option("-m --measures", "A,B", "The measures to list.", parse_measures),
    ],
)
