"""The options that transform a database between reading and mining."""

import operator
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

from rulealg.cli.options.expressions import parse_condition, resolve_label
from rulealg.cli.options.groups import OptionGroup, create_choice_option, create_columns_option, create_option
from rulealg.cli.options.values import INPUT_FILE, create_assignment_parser, parse_names, parse_number
from rulealg.cli.output.messages import print_note
from rulealg.cli.paths import spool_if_stream
from rulealg.cli.types import AnyDatabase
from rulealg.data.bins import BinningMethod
from rulealg.data.source import BASKET_COLUMN
from rulealg.data.taxonomy import describe_ungrouped_labels
from rulealg.database import Database
from rulealg.errors import DataWarning, InvalidValue, UnreadableFile
from rulealg.expressions.conditions import Condition
from rulealg.readers.databases import read_table


@dataclass(frozen=True)
class DataPreparation:
    """The values of `PREPARATION_OPTIONS`. In `bins`, a column of None stands for all the numeric columns."""

    edges: Sequence[tuple[str, list[float]]] = ()
    taxonomy: Path | None = None
    levels: list[str] | None = None
    taxonomy_column: str | None = None
    attributes: Path | None = None
    attributes_key: str | None = None
    attributes_column: str | None = None
    attributes_label: str | None = None
    rows: Sequence[Condition] = ()
    bins: Sequence[tuple[str | None, int]] = ()
    bin_method: BinningMethod | None = None
    roll_up: str | int | None = None
    negate: Sequence[str] = ()

    def __post_init__(self) -> None:
        if (self.levels or self.taxonomy_column) and not self.taxonomy:
            raise InvalidValue("--levels and --taxonomy-column need --taxonomy.")
        if (self.attributes_key or self.attributes_column or self.attributes_label) and not self.attributes:
            raise InvalidValue("--attributes-key, --attributes-column and --attributes-label need --attributes.")
        if self.bin_method and not self.bins:
            raise InvalidValue("--bin-method needs --bins.")

    @property
    def has_options(self) -> bool:
        """Whether the user gave any of the options."""
        return self != DataPreparation()

    def check_cluster_support(self) -> None:
        """Raise `InvalidValue` if an option needs the rows in memory."""
        if self.taxonomy or self.bins or self.roll_up is not None or self.negate:
            raise InvalidValue("On a cluster, data can be prepared only with --edges, --attributes and --rows.")

    def prepare_database(self, db: Database) -> Database:
        """Apply all the options.

        The order lets a condition name a group or an interval between explicit edges, and cuts bins on the rows that
        pass the condition.
        """
        db = self.apply_edges(db)
        if self.taxonomy:
            taxonomy_table = _read_taxonomy(spool_if_stream(self.taxonomy), db)
            db = db.with_taxonomy(taxonomy_table, self.taxonomy_column, levels=self.levels)
        db = self.filter_rows(self.attach_attributes(db))
        if self.taxonomy:
            for note in describe_ungrouped_labels(db.backend.view):
                print_note(note)
        for column, bin_count in sorted(self.bins, key=lambda entry: entry[0] is None):  # named columns first
            db = db.discretize(column, bins=bin_count, method=self.bin_method)
        if self.roll_up is not None:
            db = db.roll_up(self.roll_up, self.taxonomy_column)
        if self.negate:
            db = db.with_negations(*(resolve_label(text, db.items) for text in self.negate))
        return db

    def apply_edges[Db: AnyDatabase](self, db: Db) -> Db:
        """Apply --edges."""
        for column, edges in self.edges:
            db = db.discretize(column, edges=edges)
        return db

    def attach_attributes[Db: AnyDatabase](self, db: Db) -> Db:
        """Apply --attributes. The key is by default the column named like the item column, or else the first."""
        if not self.attributes:
            return db
        source = db.backend.view.source
        column = self.attributes_column
        item_columns = source.candidate_columns if column is None else source.resolve_names(column)
        path = spool_if_stream(self.attributes)
        table = _read_attributes(path)
        names = [str(name) for name in table.backend.view.source.columns]
        shared_names = [name for name in names if name in {column or BASKET_COLUMN for column in item_columns}]
        key = self.attributes_key or (shared_names or names)[0]
        key_columns = [key] if key in item_columns else item_columns
        if key in names and all(source.get_column(name).labels.kinds == {"text"} for name in key_columns):
            table = _read_attributes(path, text_column=key)  # so that a key such as 007 matches
        return db.with_attributes(table, key, self.attributes_column, self.attributes_label)

    def filter_rows[Db: AnyDatabase](self, db: Db) -> Db:
        """Apply --rows."""
        return db.where(reduce(operator.and_, self.rows)) if self.rows else db


def _read_taxonomy(path: Path, db: Database) -> Database:
    """Read the table of a taxonomy for `db`. Its first row is a header unless it starts with a label of `db`."""
    try:
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            raw_source = read_table(path, header=False, text=True, item_sep=False).backend.view.source
    except UnreadableFile as error:  # its hint names reader options, which apply only to the data file
        raise UnreadableFile(
            error.message, hint="Save the taxonomy as a CSV file in UTF-8, with no empty cell."
        ) from None
    first_column = raw_source.get_column(raw_source.candidate_columns[0])
    first_cells = first_column.decode_rows(slice(1)).tolist()  # one cell, or none if the table has no rows
    starts_with_label = any(str(item.value) in first_cells for item in db.items)
    return read_table(path, header=not starts_with_label, item_sep=False)


def _read_attributes(path: Path, text_column: str | None = None) -> Database:
    """Read a table of attributes with a header. The values of `text_column` are not converted to numbers."""
    try:
        return read_table(path, header=True, text=text_column or False, item_sep=False)
    except UnreadableFile as error:  # its hint names reader options, which apply only to the data file
        raise UnreadableFile(error.message, hint="Save the attributes as a CSV file in UTF-8, with a header.") from None


def _parse_bins(text: str) -> tuple[str | None, int]:
    """Parse "age=5" or "5" into a column, or None, and a number of bins."""
    column, _, count_text = text.rpartition("=")
    if not count_text.isdecimal():
        raise ValueError(f"Expected something like 5 or age=5; got {text!r}.")
    return column or None, int(count_text)


def _parse_edges(text: str) -> list[float]:
    return list(map(parse_number, parse_names(text)))


def _parse_level(text: str) -> str | int:
    return int(text) if text.isdecimal() else text


PREPARATION_OPTIONS = OptionGroup(
    "Preparing the data",
    "preparation",
    DataPreparation,
    [
        create_option(
            "--rows",
            "CONDITION",
            "Keep only the rows that pass: 'price > 0 and not has(\"bag\")'.",
            parse_condition,
            multiple=True,
        ),
        create_option(
            "--bins", "[COLUMN=]N", "Cut a column, or all numeric ones, into N intervals.", _parse_bins, multiple=True
        ),
        create_choice_option(
            "--bin-method", ["frequency", "width"], "What is equal in those intervals; frequency by default."
        ),
        create_option(
            "--edges",
            "COLUMN=X,Y",
            "Cut a column at these numbers.",
            create_assignment_parser(_parse_edges, "age=20,30,40"),
            multiple=True,
        ),
        create_option(
            "--taxonomy", "FILE", "A table of children and parents. Their groups become items too.", INPUT_FILE
        ),
        create_columns_option("--levels", "The taxonomy's columns, from the labels up, if it has one for each level."),
        create_option("--taxonomy-column", "COLUMN", "The column of the data that the taxonomy is for."),
        create_option(
            "--attributes", "FILE", "A table with a row of attributes for each label, for --where.", INPUT_FILE
        ),
        create_option("--attributes-key", "COLUMN", "Its column of labels; by default the item column, or the first."),
        create_option("--attributes-label", "COLUMN", "Its column of names, which are shown in place of the labels."),
        create_option("--attributes-column", "COLUMN", "The column of the data that the attributes are for."),
        create_option("--roll-up", "LEVEL", "Mine only the groups of a level, or so many steps up.", _parse_level),
        create_option("--negate", "LABEL", "Add 'not LABEL' as an item. May be repeated.", multiple=True),
    ],
)
