"""Directories of Parquet files that the workers write, and that appear atomically."""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rulealg.algebra.attributes import reads_other_item_column
from rulealg.algebra.filtering import filter_table
from rulealg.algebra.table import DatabaseFingerprint, PatternTable
from rulealg.distributed.cleanup import clean_up_on_termination
from rulealg.errors import InvalidValue, NoData, UnknownLabel
from rulealg.expressions.nodes import Node
from rulealg.io.export import tables
from rulealg.io.export.cells import FlatTable
from rulealg.io.export.patterns import build_flat_table
from rulealg.measures.base import Measure
from rulealg.runtime.files import FilePath, as_path

MIN_PART_ROWS = 1 << 18  # a file of patterns is closed once it has this many

_MAX_NAME_SUFFIX_LENGTH = 50  # of the target's name within a temporary name, which must stay a valid file name

type MeasureList = Iterable[Measure | str] | None
"""The `measures` argument of an export: one measure, several, or None for the default ones."""


class OutputPart(NamedTuple):
    """A finished file in a staging directory."""

    path: Path
    row_count: int


@dataclass(frozen=True)
class StagingDirectory:
    """A hidden directory beside the target. No file in it is named like Parquet until all of them are complete."""

    path: Path

    def create_part_path(self) -> Path:
        """Return a new file path, so that a task that Dask runs twice does not overwrite its other attempt.

        Raises
        ------
        InvalidValue
            If this process cannot see the directory.
        """
        if not self.path.is_dir():
            raise InvalidValue(f"Cannot write in {self.path.parent}: every worker must see it at this path.")
        return self.path / os.urandom(12).hex()


class PatternOutput:
    """Where and with which measures patterns are written. It is sent to the workers."""

    def __init__(self, staging: StagingDirectory, measures: MeasureList) -> None:
        self.staging = staging
        self.measures = measures
        if measures is not None and not isinstance(measures, str | Measure):
            self.measures = list(measures)  # an iterator could be read only once

    def write_part(self, table: PatternTable) -> OutputPart:
        """Write `table` as one file."""
        path = self.staging.create_part_path()
        tables.write_table(path, self._get_columns(table), ".parquet")
        return OutputPart(path, len(table))

    def _get_columns(self, table: PatternTable) -> FlatTable:
        return build_flat_table(table, table.resolve_export_measures(self.measures))

    def can_measure_on_workers(self, empty_table: PatternTable, fingerprint: DatabaseFingerprint) -> bool:
        """Return whether the measures of patterns like `empty_table` need only the data's `fingerprint`."""
        try:
            self._get_columns(empty_table.replace(data=fingerprint))
        except NoData, UnknownLabel:
            return False
        return True


def can_filter_on_workers(empty_table: PatternTable, fingerprint: DatabaseFingerprint, residual: Node | None) -> bool:
    """Return whether `residual` can be evaluated on patterns like `empty_table` with only the data's `fingerprint`."""
    if residual is not None and reads_other_item_column(empty_table, residual):
        return False
    try:
        filter_table(empty_table.replace(data=fingerprint), residual)
    except NoData, UnknownLabel:
        return False
    return True


class BufferedPartWriter[Batch]:
    """Buffers batches of patterns, and writes a file whenever they have `MIN_PART_ROWS` rows.

    Parameters
    ----------
    output : PatternOutput
        The destination.
    create_table : callable
        Concatenates a list of batches into one table.
    """

    def __init__(self, output: PatternOutput, create_table: Callable[[list[Batch]], PatternTable]) -> None:
        self._output = output
        self._create_table = create_table
        self._batches: list[Batch] = []
        self._buffered_row_count = 0
        self._parts: list[OutputPart] = []

    def add_batch(self, batch: Batch, row_count: int) -> None:
        """Buffer a `batch` of `row_count` patterns. Not thread-safe: a task's search is serial."""
        self._batches.append(batch)
        self._buffered_row_count += row_count
        if self._buffered_row_count >= MIN_PART_ROWS:
            self._flush_batches()

    def close(self) -> list[OutputPart]:
        """Write the remaining patterns, and return all the files in order."""
        self._flush_batches()
        return self._parts

    def _flush_batches(self) -> None:
        if self._buffered_row_count:
            self._parts.append(self._output.write_part(self._create_table(self._batches)))
        self._batches = []
        self._buffered_row_count = 0


def write_directory(path: FilePath, write_parts: Callable[[StagingDirectory], list[OutputPart]]) -> int:
    """Create the directory `path` from the files that `write_parts` writes and returns, and return their total rows.

    The files are named in the order of the list. Empty ones are dropped, except one if all are empty.

    Raises
    ------
    InvalidValue
        If `path` is neither absent nor an empty directory that can be replaced, or the file system reports an error.
    """
    target = Path(os.path.realpath(as_path(path)))
    staging_path = _choose_temporary_path(target)
    # The workers do not know this second name, so a task that is still running cannot add a file after the rename.
    sealed_path = _choose_temporary_path(target)
    with ExitStack() as stack:
        try:
            _check_replaceable(target, path)
            stack.enter_context(clean_up_on_termination([staging_path, sealed_path]))
            stack.callback(_remove_staging_directory, staging_path, sealed_path)
            staging_path.mkdir(0o700 if target.exists() else 0o777)  # the empty target may be private
            parts = write_parts(StagingDirectory(staging_path))
            staging_path.rename(sealed_path)
            _rename_parts(sealed_path, parts)
            if target.exists():
                shutil.copymode(target, sealed_path)
                target.rmdir()
            sealed_path.rename(target)
        except OSError as error:
            raise InvalidValue(f"Cannot write {path}: {error.strerror or error}.") from error
    return sum(part.row_count for part in parts)


def _choose_temporary_path(target: Path) -> Path:
    return target.parent / f".{os.urandom(6).hex()}.{target.name[-_MAX_NAME_SUFFIX_LENGTH:]}.staging"


def _check_replaceable(target: Path, path: FilePath) -> None:
    """Raise InvalidValue unless a directory can be renamed to `target`, which the user spelled `path`."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InvalidValue(f"Cannot write {path}: it already exists.", hint="Name a new or an empty directory.")
    if target.is_mount() or target == Path.cwd():
        raise InvalidValue(
            f"Cannot write {path}: a mount point or the working directory cannot be replaced.",
            hint="Name a directory inside it.",
        )


def _rename_parts(directory: Path, parts: list[OutputPart]) -> None:
    """Give the non-empty `parts` their final names in `directory`, and delete the other files, such as retries."""
    retained_parts = [part for part in parts if part.row_count] or parts[:1]
    retained_paths = [directory / part.path.name for part in retained_parts]
    for unused_path in set(directory.iterdir()) - set(retained_paths):
        unused_path.unlink()
    for index, part_path in enumerate(retained_paths):
        part_path.rename(directory / f"part-{index:06}.parquet")


def _remove_staging_directory(staging_path: Path, sealed_path: Path) -> None:
    """Remove the directory under either of its names, if it was not published."""
    with suppress(OSError):
        staging_path.rename(sealed_path)
    shutil.rmtree(sealed_path, ignore_errors=True)
