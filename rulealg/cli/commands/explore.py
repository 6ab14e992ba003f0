"""The command that writes saved patterns as an interactive page."""

from pathlib import Path

import click

from rulealg import explorer
from rulealg.cli.inputs import load_patterns_or_data, read_with_notes, recount_patterns
from rulealg.cli.options.expressions import bind_measure, parse_measures
from rulealg.cli.options.groups import OptionGroup, create_option, define_command
from rulealg.cli.options.preparation import PREPARATION_OPTIONS, DataPreparation
from rulealg.cli.options.reader import READER_OPTIONS, DataReader
from rulealg.cli.options.selection import SELECTION_OPTIONS, PatternSelection
from rulealg.cli.options.values import INPUT_FILE, OUTPUT_FILE
from rulealg.cli.output.messages import print_note, show_status
from rulealg.cli.paths import check_output_path
from rulealg.cli.types import KeywordArguments
from rulealg.collections.display import format_title
from rulealg.database import Database
from rulealg.errors import InvalidValue, pluralize
from rulealg.explorer.page import DEFAULT_PATTERN_LIMIT

_PAGE_OPTIONS = OptionGroup(
    "The page",
    "page",
    dict,
    [
        create_option("--samples", "N", "Include N satisfying and N violating transactions for each. Needs --on.", int),
        create_option(
            "--limit",
            "N",
            f"The maximum number of patterns: the best by --sort. By default {DEFAULT_PATTERN_LIMIT:,}.",
            int,
        ),
        create_option("-m --measures", "A,B", "The measures to show.", parse_measures),
        create_option("--title", "TEXT", "The heading."),
    ],
)


@define_command("explore", _PAGE_OPTIONS, SELECTION_OPTIONS, READER_OPTIONS, PREPARATION_OPTIONS)
@click.argument("saved_path", metavar="SAVED", type=INPUT_FILE)
@click.option(
    "-o",
    "--output",
    "output_path",
    metavar="FILE",
    type=OUTPUT_FILE,
    required=True,
    help="The page to write, ending in .html.",
)
@click.option("--on", "data_path", metavar="DATA", type=INPUT_FILE, help="First count the patterns on this data file.")
@click.option("-q", "--quiet", is_flag=True, help="No notes on stderr.")
def write_explorer_page(
    saved_path: Path,
    output_path: Path,
    data_path: Path | None,
    quiet: bool,
    page: KeywordArguments,
    selection: PatternSelection,
    reader: DataReader,
    preparation: DataPreparation,
) -> None:
    """Write a saved result as a page to search, sort and plot.

    The page is one HTML file that works offline. It holds no transactions unless you ask for --samples.

    \b
      rulealg rules baskets.csv -s 0.1% -c 0.5 -o shop.rulealg
      rulealg explore shop.rulealg -o shop.html
      rulealg explore shop.rulealg --on baskets.csv --samples 3 --sort lift -o shop.html
    """
    check_output_path(output_path)
    patterns = load_patterns_or_data(saved_path)
    if isinstance(patterns, Database):
        hint = f"Mine it first: rulealg rules {saved_path} -o FILE.rulealg"
        raise InvalidValue(f"{saved_path} holds data, not patterns.", hint=hint)
    if data_path:
        db = preparation.prepare_database(read_with_notes(data_path, reader))
        patterns = recount_patterns(patterns, db)
    elif page.get("samples") or reader.has_options or preparation.has_options:
        raise InvalidValue("Samples, and options for reading and preparing data, need the data: --on DATA.")

    selection = selection.with_result(patterns)
    if "measures" in page:
        page["measures"] = [bind_measure(measure, patterns) for measure in page["measures"]]
    patterns = selection.select_patterns(patterns)
    sort_measure = selection.get_sort_measure(patterns.table.default_sort_measure)
    with show_status("writing"):
        explorer.explore(patterns, output_path, by=sort_measure, **page)
    note = f"Wrote {output_path}: {format_title(patterns.table)}."
    omitted_count = len(patterns) - page.get("limit", DEFAULT_PATTERN_LIMIT)
    if omitted_count > 0:
        note += f" It leaves out {pluralize(omitted_count, patterns.table.noun)}; see --limit."
    print_note(note)
