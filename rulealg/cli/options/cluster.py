"""The options that run a command on a Dask cluster, and the argument that takes several Parquet files."""

import glob
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rulealg.cli.options.groups import OptionGroup, create_option
from rulealg.cli.options.preparation import DataPreparation
from rulealg.cli.options.reader import DataReader
from rulealg.cli.options.selection import PatternSelection
from rulealg.cli.options.values import INPUT_FILE
from rulealg.cli.output.messages import print_note, show_status
from rulealg.cli.output.results import ResultWriter
from rulealg.cli.paths import check_output_path
from rulealg.cli.types import InputFiles
from rulealg.errors import InvalidValue, pluralize
lazy from rulealg.distributed.parquet_input import ParquetInput

if TYPE_CHECKING:
    from rulealg.distributed.database import ScannedDatabase

_LOCAL_SCHEDULER = "local"
_IN_MEMORY_PARAMETERS = ("algorithm", "strategy", "ties", "by")  # the write_* methods of a ScannedDatabase lack them


def convert_input_files(
    ctx: click.Context, param: click.Parameter, value: tuple[str, ...] | str | None
) -> InputFiles | None:
    """Convert a parameter to a `Path` if it names one file, and to a list for several, a glob, a directory or a URL."""
    names = [value] if isinstance(value, str) else list(value or ())
    if not names:
        return None
    first_name = names[0]
    is_glob = glob.has_magic(first_name) and not os.path.exists(first_name)
    if len(names) > 1 or is_glob or os.path.isdir(first_name) or "://" in first_name:
        return names
    return Path(INPUT_FILE.convert(first_name, param, ctx))


add_files_argument = click.argument("files", nargs=-1, required=True, metavar="FILE...", callback=convert_input_files)


@dataclass(frozen=True)
class ClusterSettings:
    """The values of `CLUSTER_OPTIONS`.

    Attributes
    ----------
    scheduler : str or None
        The address of a Dask scheduler, or "local".
    parts : Path or None
        The directory in which the workers write the result.
    """

    scheduler: str | None = None
    parts: Path | None = None

    def is_needed_for(self, files: InputFiles) -> bool:
        """Return whether `files` are to be scanned on a cluster, as opposed to read into memory."""
        return isinstance(files, list) or self != ClusterSettings()

    def scan_files(self, files: InputFiles, reader: DataReader, preparation: DataPreparation) -> ScannedDatabase:
        """Return `files` as one prepared table, on a cluster that lasts as long as the command."""
        preparation.check_cluster_support()
        context = click.get_current_context()
        db = reader.scan_files(files, None if self.scheduler == _LOCAL_SCHEDULER else self.scheduler)
        output_path = context.params.get("output_path")
        if output_path is not None:
            scan = db.backend.view.scan
            assert isinstance(scan.origin, ParquetInput)
            check_output_path(output_path, *scan.origin.paths)
            scan.check_output_path(output_path, is_directory=False)
        context.with_resource(db)
        return preparation.filter_rows(preparation.attach_attributes(preparation.apply_edges(db)))

    def check_parts_options(self, writer: ResultWriter, selection: PatternSelection | None = None) -> None:
        """Raise `InvalidValue` if --parts is combined with an option that needs the whole result in one process."""
        if self.parts is None:
            return
        if writer.output_path or writer.format:
            raise InvalidValue("--parts is where the result goes, so it takes no --output or --format.")
        if writer.has_subquery or (selection is not None and selection.has_subquery):
            raise InvalidValue("--parts writes patterns as they are found, so it takes no exists or subquery.")
        if selection is not None and selection.needs_all_patterns:
            raise InvalidValue("--parts writes patterns as they are found: no --keep, --sort, --reverse or --top.")

    def write_parts(self, write: Callable[..., int], noun: str, **arguments: object) -> None:
        """Call a writing method of a `ScannedDatabase` with --parts, and print how many of `noun` it wrote."""
        supported_arguments = {name: value for name, value in arguments.items() if name not in _IN_MEMORY_PARAMETERS}
        with show_status("writing"):
            written_count = write(self.parts, **supported_arguments)
        print_note(f"Wrote {self.parts}: {pluralize(written_count, noun)}.")


_SCHEDULER_OPTION = create_option(
    "--scheduler",
    "ADDRESS",
    f"Work on this Dask cluster, or on a {_LOCAL_SCHEDULER} one. Several Parquet files, a glob or a directory imply "
    f"{_LOCAL_SCHEDULER}.",
)
_PARTS_OPTION = create_option(
    "--parts", "DIRECTORY", "Have the workers write the result as Parquet files.", click.Path(path_type=Path)
)

CLUSTER_OPTIONS = OptionGroup("On a cluster", "cluster", ClusterSettings, [_SCHEDULER_OPTION, _PARTS_OPTION])
SCHEDULER_OPTIONS = CLUSTER_OPTIONS._replace(options=[_SCHEDULER_OPTION])
