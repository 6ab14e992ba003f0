"""The commands that find subgroups."""

import operator
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from pathlib import Path

import click

from rulealg.cli.inputs import read_with_notes
from rulealg.cli.options.expressions import parse_condition, parse_measure, resolve_label
from rulealg.cli.options.groups import (
    OptionGroup,
    create_choice_option,
    create_columns_option,
    create_flag,
    create_option,
    define_command,
)
from rulealg.cli.options.mining import EXECUTION_OPTIONS, THRESHOLD_OPTIONS
from rulealg.cli.options.preparation import PREPARATION_OPTIONS, DataPreparation
from rulealg.cli.options.reader import READER_OPTIONS, DataReader
from rulealg.cli.options.selection import SELECTION_OPTIONS, PatternSelection
from rulealg.cli.options.values import INPUT_FILE, create_assignment_parser, parse_fraction, parse_number
from rulealg.cli.output.messages import print_note, show_status
from rulealg.cli.output.results import OUTPUT_OPTIONS, ResultWriter
from rulealg.cli.paths import check_output_path, spool_if_stream
from rulealg.cli.types import KeywordArguments
from rulealg.collections.subgroups import Subgroups
from rulealg.data.ontology import Ontology
from rulealg.database import Database
from rulealg.errors import InvalidValue, UnreadableFile
from rulealg.expressions.conditions import col
from rulealg.io.formats import rdf
from rulealg.io.formats.ontologies import list_ontology_files
from rulealg.measures import p_value
from rulealg.measures.base import Measure
from rulealg.measures.qualities import CLASS_QUALITIES, NUMERIC_QUALITIES, SIGN_BY_DIRECTION, get_quality_name
from rulealg.mining.subgroups.hedwig import hedwig
from rulealg.model.subgroups import Target
from rulealg.readers.ontologies import read_hedwig, read_ontology
from rulealg.runtime.files import get_format_suffix

_DEFAULT_TOP = 10
_CANDIDATES_PER_DIVERSE_SUBGROUP = 50  # the default --top for each subgroup that --diverse selects
_QUALITY_NAMES = (*CLASS_QUALITIES, *NUMERIC_QUALITIES)


def _parse_quality(text: str) -> str | Measure:
    """Return the name of a built-in quality unchanged, and parse any other text as a measure."""
    return text if get_quality_name(text) in _QUALITY_NAMES else parse_measure(text)


_COMMON_SEARCH_OPTIONS = [
    create_option("-t --target", "TARGET", "A column (each class in turn, or a number), class=bad, or 'price > 100'."),
    create_option("--quality", "MEASURE", f"Any measure, or: {', '.join(_QUALITY_NAMES)}.", _parse_quality),
    create_choice_option("--direction", list(SIGN_BY_DIRECTION), "The direction in which the target should deviate."),
    create_option("-d --depth", "N", "The maximum number of conditions in a description.", click.IntRange(1)),
    create_option("-b --beam", "N", "The width of the beam; 20 by default.", click.IntRange(1)),
    *THRESHOLD_OPTIONS,
    create_option("--min-quality", "NUMBER", "The minimum quality.", parse_number),
    create_flag("--negations/--no-negations", "Whether a condition may be negated."),
]
_SUBGROUP_OPTIONS = OptionGroup(
    "Subgroups",
    "query",
    dict,
    [
        *_COMMON_SEARCH_OPTIONS,
        create_choice_option("--search", ["exact", "beam"], "Beam is for wide or deep problems."),
        create_flag("--redundant", "Allow a condition that does not change the cover."),
    ],
)
_HEDWIG_OPTIONS = OptionGroup(
    "Hedwig",
    "query",
    dict,
    [
        *_COMMON_SEARCH_OPTIONS,
        create_option(
            "--ontology",
            "PATH",
            "An RDF or OBO file, a table of parents or annotations, or a directory.",
            multiple=True,
        ),
        create_option(
            "--relation",
            "NAME=FILE",
            "A table of pairs.",
            create_assignment_parser(str, "knows=friends.csv"),
            multiple=True,
        ),
        create_columns_option("--entities", "The columns whose labels are in the ontology, if they are not detected."),
        create_flag("--prune/--no-prune", "Whether to reject literals that are not significant, as by default."),
    ],
)
_REPORT_OPTIONS = OptionGroup(
    "Reporting",
    "report",
    dict,
    [
        create_option(
            "--alpha", "FRACTION", "Only those significant at this level, corrected for the search.", parse_fraction
        ),
        create_option("--diverse", "K", "Only K of those found that overlap little.", click.IntRange(0)),
    ],
)
_SHARED_GROUPS = (
    _REPORT_OPTIONS,
    SELECTION_OPTIONS,
    OUTPUT_OPTIONS,
    READER_OPTIONS,
    PREPARATION_OPTIONS,
    EXECUTION_OPTIONS,
)


@define_command("subgroups", _SUBGROUP_OPTIONS, *_SHARED_GROUPS)
@click.argument("file", type=INPUT_FILE)
def mine_subgroups(
    file: Path,
    query: KeywordArguments,
    report: KeywordArguments,
    selection: PatternSelection,
    writer: ResultWriter,
    reader: DataReader,
    preparation: DataPreparation,
    execution: KeywordArguments,
) -> None:
    """Find the descriptions under which a target is most unusual.

    It lists the --top 10 for each class by --quality, with up to 3 conditions; --sort only reorders them. Numeric
    columns are cut into 10 --bins.

    \b
      rulealg subgroups credit.csv --target class=bad
      rulealg subgroups people.csv -t income --direction lower --min-support 5% -o low.xlsx
      rulealg subgroups wide.parquet -t 'days > 30' --search beam --depth 5 --diverse 10
    """
    if "target" not in query:
        raise InvalidValue("Name what to explain with --target: a column, or a class such as class=bad.")
    db, target = _prepare_with_target(read_with_notes(file, reader), preparation, query.pop("target"))
    assert target is not None
    top = selection.top
    if top is None:
        top = max(_DEFAULT_TOP, _CANDIDATES_PER_DIVERSE_SUBGROUP * report.get("diverse", 0))
    has_subquery = selection.has_subquery or writer.has_subquery
    predicate = None if has_subquery else selection.build_mining_predicate(db)
    with show_status("mining"):
        subgroups = db.subgroups(target, top=top, where=predicate, **query, **execution)
    if has_subquery:
        selection, writer = selection.with_result(subgroups), writer.with_result(subgroups)
        subgroups = selection.filter_patterns(subgroups)
    _write_subgroups(subgroups, selection, writer, **report)


@define_command("hedwig", _HEDWIG_OPTIONS, *_SHARED_GROUPS)
@click.argument("file", type=INPUT_FILE)
def mine_with_hedwig(
    file: Path,
    query: KeywordArguments,
    report: KeywordArguments,
    selection: PatternSelection,
    writer: ResultWriter,
    reader: DataReader,
    preparation: DataPreparation,
    execution: KeywordArguments,
) -> None:
    """Find rules for each class, with an ontology and relations.

    FILE is a table whose first column is the label, or examples in the original Hedwig's RDF or CSV format. Rules have
    up to 5 literals and cover at least 10% of the examples.

    \b
      rulealg hedwig iris.csv --target species --beam 50 -o rules.csv
      rulealg hedwig people.csv --ontology jobs.ttl --relation knows=friends.csv
      rulealg hedwig data.n3 --ontology ontology/ --alpha 0.05
    """
    ontology_paths = query.pop("ontology", ())
    paths_by_relation = dict(query.pop("relation", ()))
    target_argument = query.pop("target", None)
    if writer.output_path:
        check_output_path(writer.output_path, *list_ontology_files(ontology_paths), *paths_by_relation.values())
    with show_status("reading"):
        db, ontology = _read_examples(
            spool_if_stream(file), ontology_paths, reader, has_target=target_argument is not None
        )
        if paths_by_relation:
            ontology |= read_ontology(relations=paths_by_relation, **reader.ontology_arguments)
    db, target = _prepare_with_target(db, preparation, target_argument)
    with show_status("mining"):
        subgroups = hedwig(db, target, ontology=ontology, **query, **execution)
    selection, writer = selection.with_result(subgroups), writer.with_result(subgroups)
    subgroups = selection.filter_patterns(subgroups)  # not while mining: the ontology's terms are not items of the data
    best_by_class = [subgroups.for_target(class_target)[: selection.top] for class_target in subgroups.targets]
    _write_subgroups(reduce(operator.or_, best_by_class), selection, writer, **report)


def _read_examples(
    file: Path, ontology_paths: tuple[str, ...], reader: DataReader, *, has_target: bool
) -> tuple[Database, Ontology]:
    """Read the examples, as a table or in one of the original Hedwig's formats, and the ontology."""
    if get_format_suffix(file) in rdf.FORMATS:
        return read_hedwig(file, *ontology_paths, **reader.ontology_arguments)
    db = read_with_notes(file, reader)
    if not (has_target or reader.has_options) and _starts_with_id_column(db):  # which cannot be the default target
        with suppress(UnreadableFile):
            db_and_ontology = read_hedwig(file, *ontology_paths, **reader.ontology_arguments)
            print_note("Read as Hedwig's format: an id, the terms, and last the class.")
            return db_and_ontology
    ontology = read_ontology(*ontology_paths, **reader.ontology_arguments) if ontology_paths else Ontology()
    return db, ontology


def _starts_with_id_column(db: Database) -> bool:
    """Return whether the first column has a different text label for each transaction."""
    source = db.backend.view.source
    labels = source.get_column(source.label_columns[0]).labels
    return labels.kinds == {"text"} and len(labels) == source.transaction_count


def _prepare_with_target(
    db: Database, preparation: DataPreparation, target_argument: str | None
) -> tuple[Database, Target | None]:
    """Prepare `db`, and parse --target if it is given. --bins without a column leaves a numeric target uncut."""
    prepared_db = preparation.prepare_database(db)
    target = None if target_argument is None else _parse_target(target_argument, prepared_db)
    view = db.backend.view
    target_column = next(iter(view.source.candidate_columns), None) if target is None else target
    if not (preparation.bins and isinstance(target_column, str)):
        return prepared_db, target
    explicitly_cut_columns = [column for column, _ in (*preparation.bins, *preparation.edges)]
    if target_column in explicitly_cut_columns or target_column in view.derived:
        return prepared_db, target
    prepared_view = prepared_db.backend.view
    derived_columns = {name: values for name, values in prepared_view.derived.items() if name != target_column}
    return prepared_db.with_view(prepared_view.replace_derived(derived_columns)), target


def _parse_target(text: str, db: Database) -> Target:
    """Parse --target: the name of a column, COLUMN=LABEL, or a condition."""
    view = db.backend.view
    looks_like_name = text.replace("-", "_").replace(" ", "_").isidentifier()  # then an error suggests similar columns
    if text in view.source.columns or looks_like_name:
        return text
    column, _, label_text = text.partition("=")
    if column in view.source.columns and not label_text.startswith("="):
        return col(column) == resolve_label(label_text, view.get_vocabulary([column]))
    try:
        return parse_condition(text)
    except ValueError as error:
        raise InvalidValue(f"--target is a column, COLUMN=LABEL or a condition. {error}") from None


def _write_subgroups(
    subgroups: Subgroups,
    selection: PatternSelection,
    writer: ResultWriter,
    alpha: float | None = None,
    diverse: int | None = None,
) -> None:
    """Apply --alpha, --diverse, --keep and --sort, and write the result. --top has been applied to each class."""
    if alpha is not None:
        subgroups = subgroups.significant(alpha)
    if diverse is not None:
        subgroups = subgroups.diverse(diverse)
    if subgroups.left_out:
        print_note(f"Left out {subgroups.left_out:,} of the transactions, which have no target.")
    subgroups = replace(selection, top=None).prune_and_rank(subgroups, always_sort=False)
    writer.write_patterns(subgroups, p_value if selection.sort is None else selection.sort)
