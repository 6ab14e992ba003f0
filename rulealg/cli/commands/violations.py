"""The command that checks saved rules against data."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
import numpy as np

from rulealg.cli.inputs import open_database, recount_patterns
from rulealg.cli.options.cluster import CLUSTER_OPTIONS, ClusterSettings, add_files_argument
from rulealg.cli.options.groups import define_command
from rulealg.cli.options.preparation import PREPARATION_OPTIONS, DataPreparation
from rulealg.cli.options.reader import READER_OPTIONS, DataReader, load_saved
from rulealg.cli.options.selection import SELECTION_OPTIONS, PatternSelection
from rulealg.cli.options.values import INPUT_FILE
from rulealg.cli.output.messages import print_note, show_status
from rulealg.cli.output.results import OUTPUT_OPTIONS, ResultWriter
from rulealg.cli.types import InputFiles
from rulealg.collections.rules import Rules
from rulealg.database import Database
from rulealg.errors import InvalidValue, pluralize
from rulealg.measures import body_only, confidence

if TYPE_CHECKING:
    from rulealg.distributed.database import ScannedDatabase

_EXIT_VIOLATED = 3


@define_command("violations", SELECTION_OPTIONS, OUTPUT_OPTIONS, READER_OPTIONS, PREPARATION_OPTIONS, CLUSTER_OPTIONS)
@click.argument("rules_path", metavar="RULES", type=INPUT_FILE)
@add_files_argument
@click.option(
    "-l",
    "--list",
    "listing",
    type=click.Choice(["rows", "rules", "pairs"]),
    default="rows",
    help="The violating transactions' rows (the default); the violated rules, counted on FILE; or a line for each "
    "transaction and rule that it violates.",
)
@click.option("--check", is_flag=True, help=f"Exit with status {_EXIT_VIOLATED} if any rule is violated.")
@click.option("-q", "--quiet", is_flag=True, help="No notes and no progress on stderr.")
def list_violations(
    rules_path: Path,
    files: InputFiles,
    listing: str,
    check: bool,
    quiet: bool,
    selection: PatternSelection,
    writer: ResultWriter,
    reader: DataReader,
    preparation: DataPreparation,
    cluster: ClusterSettings,
) -> None:
    """Find the transactions that violate saved rules.

    A transaction violates a rule if it contains the body but not the head. Rules are chosen by their saved measures,
    and they carry their own intervals and groups, so FILE needs no --edges or --taxonomy.

    \b
      rulealg violations shop.rulealg march.csv -g order -i product
      rulealg violations shop.rulealg baskets.csv --where 'confidence > 0.95' --list pairs
      rulealg violations checks.rulealg today.parquet --check -o wrong.xlsx
    """
    saved_rules = load_saved(rules_path, Rules)
    rules = selection.with_result(saved_rules).select_patterns(saved_rules)
    writer = writer.with_result(saved_rules)
    cluster.check_parts_options(writer)
    if cluster.parts and listing != "rows":
        raise InvalidValue("--parts writes the violating rows, so it takes no other --list.")
    db = open_database(files, reader, preparation, cluster)
    with show_status("checking"):
        recounted_rules = recount_patterns(rules, db)
        violating_db = rules.violated_by(db)
        is_violated = recounted_rules.measure(body_only) > 0
    title = (
        f"{len(violating_db):,} of {pluralize(len(db), 'transaction')} violate "
        f"{np.count_nonzero(is_violated):,} of {pluralize(len(rules), 'rule')}"
    )

    if cluster.parts and not isinstance(violating_db, Database):
        print_note(f"{title}.")
        cluster.write_parts(violating_db.to_parquet, "row")
    elif listing == "rows":
        writer.write_database(_collect_rows(violating_db), title)
    elif listing == "rules":
        violation_count = body_only.named("violations", descending=True)
        writer.write_patterns(recounted_rules[is_violated].sort(violation_count), violation_count, title)
    else:
        with show_status("checking"):
            pairs = rules[is_violated].violations(db, writer.measures or [confidence], sides=True)
        # A position among the selected rules would not identify a rule of the saved file.
        columns = {name: cells for name, cells in pairs.flat_table.items() if name != "rule"}
        writer.write_columns(columns, title)
    if check and is_violated.any():
        click.get_current_context().exit(_EXIT_VIOLATED)


def _collect_rows(db: Database | ScannedDatabase) -> Database:
    """Return `db` with its rows in memory."""
    return db if isinstance(db, Database) else db.collect()
