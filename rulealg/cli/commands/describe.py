"""The command that summarizes a data file."""

from dataclasses import asdict, replace
from pathlib import Path
lazy import json

import click

from rulealg.cli.options.groups import define_command
from rulealg.cli.options.preparation import PREPARATION_OPTIONS, DataPreparation
from rulealg.cli.options.reader import READER_OPTIONS, DataReader
from rulealg.cli.options.values import INPUT_FILE_OR_DIRECTORY, OUTPUT_FILE
from rulealg.cli.output.messages import format_note
from rulealg.cli.paths import check_output_path
from rulealg.io.export.cells import escape_control_characters


@define_command("describe", READER_OPTIONS, PREPARATION_OPTIONS)
@click.argument("file", type=INPUT_FILE_OR_DIRECTORY)
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
@click.option(
    "--save",
    "save_path",
    metavar="FILE",
    type=OUTPUT_FILE,
    help="Also save the prepared data, which any command then takes.",
)
def describe_data(
    file: Path, as_json: bool, save_path: Path | None, reader: DataReader, preparation: DataPreparation
) -> None:
    """Summarize a data file, and show how it was read.

    FILE is CSV or other delimited text (gzipped too), Excel, Parquet, JSON, ARFF, SPMF or saved data; - is stdin.

    \b
      rulealg describe baskets.csv
      rulealg describe sales.csv --group-by order --items product --missing NONE
      rulealg describe people.xlsx --bins 4 --save people.rulealg
    """
    if save_path:
        check_output_path(save_path)
    db = preparation.prepare_database(reader.read_database(file))
    summary = db.describe()
    if save_path:
        db.save(save_path)
    if as_json:
        most_frequent = [{"item": repr(item), "count": count} for item, count in summary.most_frequent]
        click.echo(json.dumps(asdict(summary) | {"most_frequent": most_frequent}, indent=2))
    else:
        text = repr(replace(summary, notes=tuple(map(format_note, summary.notes))))
        click.echo("\n".join(map(escape_control_characters, text.split("\n"))))
