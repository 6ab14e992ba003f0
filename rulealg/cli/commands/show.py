"""The command that filters, sorts or exports a saved file."""

from pathlib import Path

import click

from rulealg.cli.inputs import load_patterns_or_data, open_database, recount_patterns
from rulealg.cli.options.cluster import SCHEDULER_OPTIONS, ClusterSettings, convert_input_files
from rulealg.cli.options.groups import define_command
from rulealg.cli.options.preparation import PREPARATION_OPTIONS, DataPreparation
from rulealg.cli.options.reader import READER_OPTIONS, DataReader
from rulealg.cli.options.selection import SELECTION_OPTIONS, PatternSelection
from rulealg.cli.options.values import INPUT_FILE
from rulealg.cli.output.results import OUTPUT_OPTIONS, ResultWriter
from rulealg.cli.types import InputFiles
from rulealg.database import Database
from rulealg.errors import InvalidValue, pluralize


@define_command("show", SELECTION_OPTIONS, OUTPUT_OPTIONS, READER_OPTIONS, PREPARATION_OPTIONS, SCHEDULER_OPTIONS)
@click.argument("saved_path", metavar="SAVED", type=INPUT_FILE)
@click.option(
    "--on",
    "data_files",
    metavar="DATA",
    callback=convert_input_files,
    help="First count the patterns on this data file, or Parquet glob.",
)
@click.option("-q", "--quiet", is_flag=True, help="No notes on stderr.")
def show_saved_file(
    saved_path: Path,
    data_files: InputFiles | None,
    quiet: bool,
    selection: PatternSelection,
    writer: ResultWriter,
    reader: DataReader,
    preparation: DataPreparation,
    cluster: ClusterSettings,
) -> None:
    """Filter, sort or export a saved result.

    SAVED is a .rulealg file, from --output or from save() in Python. Its order is kept unless you --sort.

    \b
      rulealg show shop.rulealg --where 'lift > 2 and body_size <= 2' --sort lift
      rulealg show shop.rulealg --keep non-redundant -o shop.xlsx
      rulealg show shop.rulealg --on march.csv -g order -i product
    """
    content = load_patterns_or_data(saved_path)
    if isinstance(content, Database):
        if data_files or selection.has_options or reader.has_options:
            raise InvalidValue(f"{saved_path} holds data, not patterns.", hint="Select from it with --rows.")
        db = preparation.prepare_database(content)
        writer.write_database(db, pluralize(len(db), "transaction"))
        return

    patterns = content
    if data_files:
        patterns = recount_patterns(patterns, open_database(data_files, reader, preparation, cluster))
    elif reader.has_options or preparation.has_options or cluster.scheduler:
        raise InvalidValue("Options for reading and preparing data need the data: --on DATA.")
    writer.write_selection(patterns, selection)
