"""Opening the data and the saved patterns that a command names."""

from pathlib import Path
from typing import TYPE_CHECKING

from rulealg.cli.options.cluster import ClusterSettings
from rulealg.cli.options.preparation import DataPreparation
from rulealg.cli.options.reader import DataReader
from rulealg.cli.output.messages import print_note
from rulealg.cli.paths import spool_if_stream
from rulealg.cli.types import AnyCollection, AnyDatabase, InputFiles
from rulealg.collections.base import PatternCollection
from rulealg.database import Database
from rulealg.errors import InvalidValue
from rulealg.loading import load
from rulealg.model.patterns import Itemset, Rule
from rulealg.model.subgroups import Subgroup

if TYPE_CHECKING:
    from rulealg.distributed.database import ScannedDatabase

_CHECKED_PATTERN_COUNT = 1000  # the first patterns, which are decoded to check that they can hold in a single row


def read_with_notes(path: Path, reader: DataReader) -> Database:
    """Read a data file, and print the notes on what the reader skipped or merged."""
    db = reader.read_database(path)
    for note in db.backend.view.source.notes:
        print_note(note)
    return db


def open_database(
    files: InputFiles, reader: DataReader, preparation: DataPreparation, cluster: ClusterSettings
) -> Database | ScannedDatabase:
    """Read `files` into memory or scan them on a cluster, and prepare the data."""
    if cluster.is_needed_for(files):
        return cluster.scan_files(files, reader, preparation)
    assert isinstance(files, Path)
    return preparation.prepare_database(read_with_notes(files, reader))


def load_patterns_or_data(path: Path) -> AnyCollection | Database:
    """Load a saved file, or raise `InvalidValue` if it contains something else, such as a predictor."""
    content = load(spool_if_stream(path))
    if not isinstance(content, PatternCollection | Database):
        message = f"{path} holds a {type(content).__name__}, not patterns or data."
        raise InvalidValue(message, hint="Open it in Python, with rulealg.load.")
    return content


def recount_patterns[Patterns: AnyCollection](patterns: Patterns, db: AnyDatabase) -> Patterns:
    """Return `patterns.on(db)`, or raise `InvalidValue` if `db` evidently lacks the --group-by that they need.

    A row has one value in each column. So in an ungrouped table, a pattern with two labels of one column would be
    counted as never occurring.
    """
    source = db.backend.view.source
    if not (source.keys or source.is_baskets):
        for pattern in patterns[:_CHECKED_PATTERN_COUNT]:
            columns = [item.column for item in _get_all_items(pattern) if isinstance(item.value, str | int | float)]
            if len(set(columns)) < len(columns):
                hint = "Name the key of a transaction with --group-by."
                raise InvalidValue(f"No single row can contain {pattern}.", hint=hint)
    return patterns.on(db)


def _get_all_items(pattern: Itemset | Rule | Subgroup) -> Itemset:
    if isinstance(pattern, Rule):
        return pattern.body | pattern.head
    return pattern.description if isinstance(pattern, Subgroup) else pattern
