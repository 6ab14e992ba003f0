"""The options that several mining commands share: thresholds, sizes and resources."""

import click

from rulealg.cli.options.groups import OptionGroup, create_choice_option, create_flag, create_option
from rulealg.cli.options.values import parse_byte_count, parse_fraction, parse_size_range
from rulealg.cli.types import KeywordArguments
from rulealg.mining.classic.registry import ALGORITHMS

SIZE_OPTION = create_option("--size", "N[..M]", "The number of items, such as 2, 1..3 or 2..", parse_size_range)

THRESHOLD_OPTIONS = [
    create_option(
        "-s --min-support", "FRACTION", "The minimum fraction of transactions, such as 0.01 or 1%.", parse_fraction
    ),
    create_option("--min-count", "N", "Or the minimum number of transactions.", click.IntRange(0)),
]

MINING_OPTIONS = OptionGroup(
    "Mining",
    "mining",
    dict,
    [
        *THRESHOLD_OPTIONS,
        create_choice_option("--algorithm", list(ALGORITHMS), "Each gives the same result; auto is the fastest."),
    ],
)


def has_threshold(mining: KeywordArguments) -> bool:
    """Return whether the values of `MINING_OPTIONS` include --min-support or --min-count."""
    return "min_support" in mining or "min_count" in mining


def _build_execution_arguments(quiet: bool = False, **arguments: int) -> KeywordArguments:
    """Return the `threads`, `memory_limit` and `progress` arguments of a miner."""
    return {**arguments, "progress": False if quiet else None}


EXECUTION_OPTIONS = OptionGroup(
    "Running",
    "execution",
    _build_execution_arguments,
    [
        create_option("--threads", "N", "By default, one for each core.", click.IntRange(1)),
        create_option(
            "--memory-limit", "SIZE", "Such as 4GB. By default, half of the available memory.", parse_byte_count
        ),
        create_flag("-q --quiet", "No notes and no progress on stderr."),
    ],
)
