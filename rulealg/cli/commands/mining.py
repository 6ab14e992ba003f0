"""The commands that mine itemsets, rules and high-utility itemsets."""

import click

from rulealg.cli.inputs import open_database
from rulealg.cli.options.cluster import CLUSTER_OPTIONS, ClusterSettings, add_files_argument
from rulealg.cli.options.groups import (
    OptionGroup,
    create_choice_option,
    create_columns_option,
    create_flag,
    create_option,
    define_command,
)
from rulealg.cli.options.mining import EXECUTION_OPTIONS, MINING_OPTIONS, SIZE_OPTION, has_threshold
from rulealg.cli.options.preparation import PREPARATION_OPTIONS, DataPreparation
from rulealg.cli.options.reader import READER_OPTIONS, DataReader
from rulealg.cli.options.selection import SELECTION_OPTIONS, PatternSelection
from rulealg.cli.options.values import parse_fraction, parse_number, parse_size_range
from rulealg.cli.output.messages import show_status
from rulealg.cli.output.results import OUTPUT_OPTIONS, ResultWriter
from rulealg.cli.types import InputFiles, KeywordArguments
from rulealg.errors import InvalidValue
from rulealg.mining.itemsets.problem import KINDS
from rulealg.mining.requests import STRATEGIES

_ITEMSET_OPTIONS = OptionGroup(
    "Itemsets",
    "query",
    dict,
    [
        create_choice_option("--kind", KINDS, "Relative to all the frequent itemsets."),
        SIZE_OPTION,
        create_flag("--count", "Print only the number of itemsets, without storing them."),
    ],
)
_RULE_OPTIONS = OptionGroup(
    "Rules",
    "query",
    dict,
    [
        create_option(
            "-c --min-confidence",
            "FRACTION",
            "The minimum fraction of the body's transactions that contain the head.",
            parse_fraction,
        ),
        create_columns_option("--body", "The columns of a table that bodies come from."),
        create_columns_option("--head", "The columns that heads come from."),
        create_option(
            "--body-size", "N[..M]", "The number of items in the body, such as 2, 1..3 or 2..", parse_size_range
        ),
        create_option("--head-size", "N[..M]", "The number of items in the head.", parse_size_range),
    ],
)
_UTILITY_OPTIONS = OptionGroup(
    "Utility",
    "query",
    dict,
    [
        create_option("-u --min-utility", "NUMBER", "The minimum utility.", parse_number),
        create_choice_option("--kind", ["all", "closed"], "A closed itemset has no superset with the same count."),
        SIZE_OPTION,
        create_choice_option("--strategy", STRATEGIES, "How --top searches. Each gives the same result."),
        create_flag("--ties", "With --top, also list the itemsets that tie with the last."),
    ],
)
_SHARED_GROUPS = (
    SELECTION_OPTIONS,
    OUTPUT_OPTIONS,
    READER_OPTIONS,
    PREPARATION_OPTIONS,
    EXECUTION_OPTIONS,
    CLUSTER_OPTIONS,
)


@define_command("itemsets", _ITEMSET_OPTIONS, MINING_OPTIONS, *_SHARED_GROUPS)
@add_files_argument
def mine_itemsets(
    files: InputFiles,
    query: KeywordArguments,
    mining: KeywordArguments,
    selection: PatternSelection,
    writer: ResultWriter,
    reader: DataReader,
    preparation: DataPreparation,
    execution: KeywordArguments,
    cluster: ClusterSettings,
) -> None:
    """Find the sets of items that often come together.

    Give --min-support, --min-count or --top. FILE is whatever describe takes, or several Parquet files.

    \b
      rulealg itemsets baskets.csv --min-support 2% --size 2..
      rulealg itemsets baskets.csv --top 10 --contains milk
      rulealg itemsets chess.dat --min-support 0.5 --kind closed --count
    """
    only_count = query.pop("count", False)
    if only_count and (selection.keep or writer.output_path or cluster.parts):
        raise InvalidValue("--count prints a number, so it takes no --keep or --output, nor --parts.")
    cluster.check_parts_options(writer, selection)
    arguments = query | mining | execution
    if cluster.parts:
        scanned_db = cluster.scan_files(files, reader, preparation)
        predicate = selection.build_mining_predicate(scanned_db)
        cluster.write_parts(
            scanned_db.write_itemsets, "itemset", where=predicate, measures=writer.measures, **arguments
        )
        return

    if _requires_all_patterns(selection, writer, is_bounded=has_threshold(mining)):
        db = open_database(files, reader, preparation, cluster)
        with show_status("mining"):
            itemsets = db.itemsets(**arguments)
        if only_count:
            click.echo(len(selection.with_result(itemsets).select_patterns(itemsets)))
        else:
            writer.write_selection(itemsets, selection, always_sort=True)
        return

    is_ranked_by_count = selection.is_ranked_by("count")
    if selection.top is not None and not (is_ranked_by_count or has_threshold(mining)):
        raise InvalidValue(
            "Alone, --top finds the most frequent.", hint="With --keep or another order, give --min-support too."
        )
    db = open_database(files, reader, preparation, cluster)
    predicate = selection.build_mining_predicate(db)
    if only_count:
        with show_status("mining"):
            itemset_count = db.count_itemsets(where=predicate, top=selection.top, **arguments)
        click.echo(itemset_count)
        return
    with show_status("mining"):
        itemsets = db.itemsets(where=predicate, top=selection.top if is_ranked_by_count else None, **arguments)
        itemsets = selection.prune_and_rank(itemsets)
    writer.write_patterns(itemsets, selection.sort)


@define_command("rules", _RULE_OPTIONS, MINING_OPTIONS, *_SHARED_GROUPS)
@add_files_argument
def mine_rules(
    files: InputFiles,
    query: KeywordArguments,
    mining: KeywordArguments,
    selection: PatternSelection,
    writer: ResultWriter,
    reader: DataReader,
    preparation: DataPreparation,
    execution: KeywordArguments,
    cluster: ClusterSettings,
) -> None:
    """Find association rules: what comes with what.

    Give --min-support, --min-count or --top. FILE is whatever describe takes, or several Parquet files.

    \b
      rulealg rules baskets.csv --min-support 1% --min-confidence 0.5
      rulealg rules baskets.csv -s 0.001 --head-contains milk --sort lift --top 10
      rulealg rules sales.csv -g order --body product --head age --edges age=30,50 -s 5% -o shop.rulealg
      rulealg rules 'sales/*.parquet' -g order -i product -s 0.1% --scheduler tcp://head:8786
    """
    cluster.check_parts_options(writer, selection)
    arguments = query | mining | execution
    if cluster.parts:
        scanned_db = cluster.scan_files(files, reader, preparation)
        predicate = selection.build_mining_predicate(scanned_db)
        cluster.write_parts(scanned_db.write_rules, "rule", where=predicate, measures=writer.measures, **arguments)
        return

    if selection.top is not None and selection.keep and not has_threshold(mining):
        raise InvalidValue("--keep compares all the rules before --top, so give --min-support too.")
    requires_all_rules = _requires_all_patterns(selection, writer, is_bounded=has_threshold(mining))
    db = open_database(files, reader, preparation, cluster)
    if requires_all_rules:
        with show_status("mining"):
            rules = db.rules(**arguments)
        writer.write_selection(rules, selection, always_sort=True)
        return

    predicate = selection.build_mining_predicate(db)
    top = None if selection.keep else selection.top
    with show_status("mining"):
        rules = db.rules(where=predicate, top=top, by=selection.get_sort_measure("confidence"), **arguments)
        rules = selection.prune_and_rank(rules)
    writer.write_patterns(rules, selection.sort)


@define_command("utility", _UTILITY_OPTIONS, *_SHARED_GROUPS)
@add_files_argument
def mine_utility_itemsets(
    files: InputFiles,
    query: KeywordArguments,
    selection: PatternSelection,
    writer: ResultWriter,
    reader: DataReader,
    preparation: DataPreparation,
    execution: KeywordArguments,
    cluster: ClusterSettings,
) -> None:
    """Find the sets of items that have the highest utility.

    Give --min-utility or --top. FILE is an SPMF utility file, or a table with --utility.

    \b
      rulealg utility foodmart.txt --top 100
      rulealg utility foodmart.txt --min-utility 20000 --format spmf
      rulealg utility invoices.csv -g invoice -i product --utility 'quantity * price' --top 20 --size 2..5
    """
    is_ranked_by_utility = selection.is_ranked_by("utility")
    if not is_ranked_by_utility and (query.get("ties") or "min_utility" not in query):
        raise InvalidValue(
            "--top finds the highest utilities.",
            hint="With --keep or another order, give --min-utility, and no --ties.",
        )
    cluster.check_parts_options(writer, selection)
    arguments = query | execution
    if cluster.parts:
        scanned_db = cluster.scan_files(files, reader, preparation)
        predicate = selection.build_mining_predicate(scanned_db)
        cluster.write_parts(
            scanned_db.write_high_utility, "itemset", where=predicate, measures=writer.measures, **arguments
        )
        return

    requires_all_itemsets = _requires_all_patterns(selection, writer, is_bounded="min_utility" in query)
    if requires_all_itemsets and query.get("ties"):
        raise InvalidValue("--ties applies during the search, so it takes no exists or subquery.")
    db = open_database(files, reader, preparation, cluster)
    if requires_all_itemsets:
        with show_status("mining"):
            itemsets = db.high_utility(**arguments)
        writer.write_selection(itemsets, selection, always_sort=True)
        return

    predicate = selection.build_mining_predicate(db)
    top = selection.top if is_ranked_by_utility else None
    with show_status("mining"):
        itemsets = db.high_utility(where=predicate, top=top, **arguments)
    if top is None:  # otherwise they are sorted already, and truncating them again would drop the ties
        itemsets = selection.prune_and_rank(itemsets)
    writer.write_patterns(itemsets, selection.sort)


def _requires_all_patterns(selection: PatternSelection, writer: ResultWriter, *, is_bounded: bool) -> bool:
    """Return whether an option has a subquery. If so, raise `InvalidValue` unless a threshold bounds the search."""
    has_subquery = selection.has_subquery or writer.has_subquery
    if has_subquery and not is_bounded:
        raise InvalidValue(
            "exists and subquery read all the patterns before --top, so the search needs a threshold.",
            hint="Give --min-support or --min-count, or for utility --min-utility.",
        )
    return has_subquery
