"""The command that converts a pickle of release 0.2.0 to a saved file."""

from pathlib import Path

import click

from rulealg.algebra.origin import TableOrigin
from rulealg.cli.options.groups import define_command
from rulealg.cli.options.values import INPUT_FILE, OUTPUT_FILE
from rulealg.cli.paths import check_output_path
from rulealg.collections.base import PatternCollection
from rulealg.collections.wrapping import wrap_table
from rulealg.database import Database
from rulealg.errors import InvalidValue
from rulealg.model.patterns import Pattern
lazy from rulealg.learn.saving import SavableModel
lazy from rulealg.migration import load_pickle


@define_command("migrate")
@click.argument("pickle_path", metavar="PICKLE", type=INPUT_FILE)
@click.option(
    "-o", "--output", "output_path", metavar="FILE", type=OUTPUT_FILE, required=True, help="The saved file to write."
)
def migrate_pickle(pickle_path: Path, output_path: Path) -> None:
    """Convert a pickle of rulealg 0.2.0 to a saved file.

    Unpickling runs code from the file, so migrate only a file that you trust.

    \b
      rulealg migrate model.pickle -o model.rulealg
    """
    check_output_path(output_path)
    if output_path.suffix.lower() != ".rulealg":
        raise InvalidValue(f"The name of the output must end in .rulealg; got {output_path}.")
    loaded = load_pickle(pickle_path)
    if isinstance(loaded, Pattern) and isinstance(loaded.origin, TableOrigin):
        loaded = wrap_table(loaded.origin.table)
    if not isinstance(loaded, Database | PatternCollection | SavableModel):
        raise InvalidValue(
            f"{pickle_path} holds an object of type {type(loaded).__name__}, which has no saved format.",
            hint="Open it in Python with rulealg.migration.load_pickle, and save or pickle its parts again.",
        )
    loaded.save(output_path)
