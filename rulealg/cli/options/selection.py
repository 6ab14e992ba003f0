"""The options that filter, prune, sort and truncate patterns."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import click

from rulealg.cli.options.expressions import (
    bind_measure,
    bind_predicate,
    is_unbound,
    parse_measure,
    parse_predicate,
    resolve_label,
)
from rulealg.cli.options.groups import OptionGroup, create_choice_option, create_flag, create_option
from rulealg.cli.types import AnyCollection, AnyDatabase
from rulealg.errors import InvalidValue
from rulealg.expressions import predicates
from rulealg.expressions.predicates import Predicate
from rulealg.measures.base import Measure, as_measure
from rulealg.model.items import Item

# Each is the name of a method of some collections, with "-" for "_".
_PRUNINGS = ["closed", "maximal", "generators", "non-redundant", "maximal-body", "minimal-body", "one-per-itemset"]


@dataclass(frozen=True)
class PatternSelection:
    """The values of `SELECTION_OPTIONS`. They apply in this order: predicates, prunings, sorting and `top`."""

    where: Sequence[Predicate] = ()
    contains: Sequence[str] = ()
    body_contains: Sequence[str] = ()
    head_contains: Sequence[str] = ()
    keep: Sequence[str] = ()
    sort: Measure | None = None
    reverse: bool = False
    top: int | None = None

    @property
    def has_labels(self) -> bool:
        """Whether an option names an item that patterns must contain."""
        return bool(self.contains or self.body_contains or self.head_contains)

    @property
    def needs_all_patterns(self) -> bool:
        """Whether an option compares patterns with one another: --keep, --sort, --reverse or --top."""
        return bool(self.keep) or self.sort is not None or self.reverse or self.top is not None

    @property
    def has_options(self) -> bool:
        """Whether the user gave any of the options."""
        return bool(self.where) or self.has_labels or self.needs_all_patterns

    @property
    def has_subquery(self) -> bool:
        """Whether --where or --sort has a subquery over the command's result."""
        return any(map(is_unbound, self.where)) or is_unbound(self.sort)

    def with_result(self, patterns: AnyCollection) -> PatternSelection:
        """Return these options with `patterns` as the collection of their subqueries."""
        where = [bind_predicate(predicate, patterns) for predicate in self.where]
        return replace(self, where=where, sort=None if self.sort is None else bind_measure(self.sort, patterns))

    def build_predicate(self, items: Iterable[Item]) -> Predicate | None:
        """Return the conjunction of all the predicates, with labels resolved among `items`, or None if none."""
        conjuncts = [
            *self.where,
            *(predicates.contains(resolve_label(text, items)) for text in self.contains),
            *(predicates.body_contains(resolve_label(text, items)) for text in self.body_contains),
            *(predicates.head_contains(resolve_label(text, items)) for text in self.head_contains),
        ]
        return reduce(operator.and_, conjuncts) if conjuncts else None

    def build_mining_predicate(self, db: AnyDatabase) -> Predicate | None:
        """Return the `where` argument for mining `db`. Its items are listed only if a label must be resolved."""
        return self.build_predicate(db.items if self.has_labels else ())

    def get_sort_measure(self, default: str) -> Measure:
        """Return the measure of --sort, or else `default`, with its direction flipped by --reverse."""
        measure = as_measure(default if self.sort is None else self.sort)
        return measure.named(measure.name, descending=not measure.descending) if self.reverse else measure

    def is_ranked_by(self, measure_name: str) -> bool:
        """Return whether the selection is the best patterns by a miner's own measure, so that it can take --top."""
        return self.get_sort_measure(measure_name).name == measure_name and not (self.reverse or self.keep)

    def prune_and_rank[Patterns: AnyCollection](self, patterns: Patterns, *, always_sort: bool = True) -> Patterns:
        """Apply all but the predicates, which a miner takes itself.

        Without `always_sort`, the patterns keep their order unless the user gave --sort or --reverse.
        """
        for pruning in self.keep:
            prune = getattr(patterns, pruning.replace("-", "_"), None)
            if prune is None:
                raise InvalidValue(f"--keep {pruning} does not apply to {patterns.table.noun}s.")
            patterns = prune()
        if not (always_sort or self.sort is not None or self.reverse):
            return patterns[: self.top]
        sort_measure = self.get_sort_measure(patterns.table.default_sort_measure)
        return patterns.sort(sort_measure) if self.top is None else patterns.top(self.top, sort_measure)

    def filter_patterns[Patterns: AnyCollection](self, patterns: Patterns) -> Patterns:
        """Apply only the predicates, with labels resolved among the items of `patterns`."""
        predicate = self.build_predicate(patterns.table.itemsets.vocabulary)
        return patterns if predicate is None else patterns.where(predicate)

    def select_patterns[Patterns: AnyCollection](self, patterns: Patterns, *, always_sort: bool = False) -> Patterns:
        """Apply all the options to patterns that are already mined. See `prune_and_rank` for `always_sort`."""
        return self.prune_and_rank(self.filter_patterns(patterns), always_sort=always_sort)


SELECTION_OPTIONS = OptionGroup(
    "Choosing patterns",
    "selection",
    PatternSelection,
    [
        create_option(
            "-w --where", "PREDICATE", "Such as 'lift > 1.2 and not contains(\"bag\")'.", parse_predicate, multiple=True
        ),
        create_option("--contains", "LABEL", "An item that each pattern must contain. May be repeated.", multiple=True),
        create_option("--body-contains", "LABEL", "An item that each rule's body must contain.", multiple=True),
        create_option("--head-contains", "LABEL", "An item that each rule's head must contain.", multiple=True),
        create_choice_option("--keep", _PRUNINGS, "Drop the patterns that others make redundant.", multiple=True),
        create_option(
            "--sort", "MEASURE", "Best first by this. Rules sort by confidence, and itemsets by count.", parse_measure
        ),
        create_flag("--reverse", "Worst first."),
        create_option("-n --top", "K", "Only the first K.", click.IntRange(0)),
    ],
)
