"""The counts that a measure's formula reads of subgroups."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from rulealg.algebra.measuring import apply_statistic
from rulealg.arrays.types import Array
from rulealg.errors import InvalidType, InvalidValue
from rulealg.expressions.nodes import Node
from rulealg.measures import fishers_exact_test, log_fishers_exact_test
from rulealg.measures.base import compute_ranking_keys, create_counts_only_error
from rulealg.measures.counts import Counts
from rulealg.measures.qualities import Quality
from rulealg.measures.ranking import convert_to_log_odds
from rulealg.messages import Call, Keyword
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import F64, I64

if TYPE_CHECKING:
    from rulealg.algebra.subgroups.statistics import SubgroupStatistics

type SubgroupFormula = Callable[[SubgroupCounts], Array]

type SimplerMaximizer = Callable[[str, SubgroupFormula], Array]
"""Takes the direction of the p-values and a formula. Returns its maximum over each subgroup's simpler subgroups."""

type LeafEvaluator = Callable[[Node], Array]
"""Takes a leaf of a measure that is not a formula. Returns its value for each subgroup."""

_ALTERNATIVES_BY_DIRECTION = {"higher": ("greater",), "lower": ("less",), "both": ("greater", "less")}


class _CountedAsRules:
    """Subgroups of classes, read as rules from each description to its class."""

    def __init__(
        self,
        statistics: SubgroupStatistics,
        maximize_simpler: Callable[[SubgroupFormula], Array] | None,
        evaluate_leaf: LeafEvaluator | None,
    ) -> None:
        self._evaluate_leaf = evaluate_leaf
        self._statistics = statistics
        self._maximize_simpler = maximize_simpler
        self.transaction_count = max((baseline.n for baseline in statistics.baselines), default=0)

    def __len__(self) -> int:
        return len(self._statistics)

    def get_integers(self, name: str) -> I64:
        """Return a new array of the count or size called `name`."""
        match name:
            case "size" | "body_size":
                return self._statistics.sizes.copy()
            case "body_count":
                return self._statistics.counts.copy()
            case "count":
                return self._statistics.totals.astype(np.int64)
            case "head_count":
                return self._statistics.overall.total.astype(np.int64)
        raise InvalidType(f"Subgroups have no {name}.", hint=t"Convert them to rules with {Call('.rules', '')}.")

    def evaluate_leaf(self, node: Node) -> Array:
        """Return for each subgroup the value of a leaf that is not a formula."""
        if self._evaluate_leaf is None:
            raise create_counts_only_error(node)
        return self._evaluate_leaf(node)

    def compute_statistic(self, name: str, *columns: F64) -> F64:
        """Apply the statistical kernel called `name` to `columns`, element by element."""
        return apply_statistic(name, *columns)

    def maximize_over_simpler(self, formula: Callable[[Counts], Array]) -> Array:
        """Return for each subgroup the maximum of `formula` over its simpler subgroups, read as rules."""
        return self._get_maximizer()(lambda counts: formula(counts.as_rules))

    def _get_maximizer(self) -> Callable[[SubgroupFormula], Array]:
        if self._maximize_simpler is None:
            raise InvalidType(
                "A measure of simpler subgroups, such as improvement, cannot be the argument `by` of another measure, "
                "or the quality of hedwig.",
                hint=t"Use it in {Keyword('where')}, or sort the result by it.",
            )
        return self._maximize_simpler

    def _raise_requires_rules(self) -> NoReturn:
        raise InvalidType(
            "This measure needs the items of rules.", hint=t"Convert the subgroups with {Call('.rules', '')}."
        )

    compute_utilities = get_item_counts = _raise_requires_rules


class _CountedAsSubgroups(_CountedAsRules):
    """Subgroups, whose `count` is the body count of their rules.

    A formula that reads both `count` and a cell or margin of the 2x2 table was written for rules, where `count` is the
    positives. One instance serves one evaluation, and raises once it has seen both.
    """

    _has_read_count = False
    _table_entry_read: str | None = None

    def get_integers(self, name: str) -> I64:
        """Return a new array of the count or size called `name`, and record that it was read."""
        if name in ("body_count", "head_count"):
            self.record_table_read(name)
        elif name == "count":
            self._has_read_count = True
            self._check_reads()
        return super().get_integers("body_count" if name == "count" else name)

    def record_table_read(self, name: str) -> None:
        """Record that the formula read the cell or margin `name` of the 2x2 table."""
        _require_class_targets(self._statistics)
        self._table_entry_read = name
        self._check_reads()

    def _check_reads(self) -> None:
        if self._has_read_count and self._table_entry_read:
            raise InvalidType(
                f"This measure combines count (or support) with {self._table_entry_read}, which is ambiguous on "
                "subgroups: their count is all the transactions that they cover.",
                hint="Write positives for those of the class, as a rule's count, or body_count for all of them.",
            )

    def maximize_over_simpler(self, formula: Callable[[Counts], Array]) -> Array:
        """Return for each subgroup the maximum of `formula` over its simpler subgroups."""
        return self._get_maximizer()(formula)


def _require_class_targets(statistics: SubgroupStatistics) -> None:
    if statistics.is_numeric:
        raise InvalidType("This measure is for a class, but the target is numeric.", hint="Use target_mean, z or t.")


def _delegate_to_rules(name: str) -> Any:
    """Return a property of `SubgroupCounts` that reads the attribute `name` of `as_rules`."""

    def get_attribute(self: SubgroupCounts) -> object:
        self._subgroups.record_table_read(name)
        return getattr(self.as_rules, name)

    return property(get_attribute)


class SubgroupCounts(Counts):
    """The counts of subgroups. `count` is the transactions that each covers, and `n` those that have its target.

    Parameters
    ----------
    statistics : SubgroupStatistics
        The sums of the subgroups.
    maximize_simpler : callable, optional
        Needed by the measures that compare a subgroup with its simpler ones.
    direction : {"higher", "lower", "both"}, optional
        The side of `p_value`, by default the `tested_direction` of the quality.
    evaluate_leaf : callable, optional
        Needed by the measures that read the descriptions, such as `body.size`.
    """

    body_only = _delegate_to_rules("body_only")
    head_only = _delegate_to_rules("head_only")
    neither = _delegate_to_rules("neither")
    excess = _delegate_to_rules("excess")
    table = _delegate_to_rules("table")
    exactly = _delegate_to_rules("exactly")

    def __init__(
        self,
        statistics: SubgroupStatistics,
        maximize_simpler: SimplerMaximizer | None = None,
        direction: str | None = None,
        evaluate_leaf: LeafEvaluator | None = None,
    ) -> None:
        self._evaluate_leaf = evaluate_leaf
        self._statistics = statistics
        self._direction = direction or statistics.quality.tested_direction
        self._maximize_simpler = None if maximize_simpler is None else partial(maximize_simpler, self._direction)
        self._subgroups = _CountedAsSubgroups(statistics, self._maximize_simpler, evaluate_leaf)
        super().__init__(self._subgroups)
        self.n = statistics.overall.n

    def get_subgroup_statistic(self, name: str) -> F64:
        """Return the values of a measure that only subgroups have: a kernel's quality, or a property of this class."""
        if name in ("binomial", "mean_shift", "z", "t"):
            return self._statistics.compute_scores(Quality(name.removesuffix("_shift")))
        values: F64 = getattr(self, name)
        return values

    @property
    def has_numeric_target(self) -> bool:
        """Whether the targets are numeric columns, and not classes."""
        return self._statistics.is_numeric

    @cached
    def as_rules(self) -> Counts:
        """The counts of the rules from each description to its class."""
        _require_class_targets(self._statistics)
        counts = Counts(_CountedAsRules(self._statistics, self._maximize_simpler, self._evaluate_leaf))
        counts.n = self.n
        return counts

    @property
    def positives(self) -> F64:
        """The covered transactions that are of the class."""
        return self.as_rules.count

    @property
    def all_positives(self) -> F64:
        """All the transactions that are of the class."""
        return self.as_rules.head_count

    @property
    def size(self) -> F64:
        """The number of items in the description."""
        return self._statistics.sizes.astype(np.float64)

    @property
    def quality(self) -> F64:
        """The value of the quality that the subgroups are ranked by."""
        if self._statistics.lacks_qualities:
            raise InvalidValue(
                f"The quality {self._statistics.quality} is a function that was not saved, so it has no values on "
                "this data.",
                hint="Name another measure or, in Python, pass the function again as in .on(db, quality=...).",
            )
        return self._statistics.qualities.copy()

    @property
    def mean(self) -> F64:
        """The mean of the target in the subgroup."""
        return self._statistics.overall.center + self._statistics.totals / self._statistics.counts

    @property
    def overall_mean(self) -> F64:
        """The mean of the target in all transactions that have it."""
        overall = self._statistics.overall
        return overall.center + overall.total / overall.n

    @property
    def std(self) -> F64:
        """The standard deviation of the target in the subgroup."""
        return _compute_std(self._statistics.counts, self._statistics.totals, self._statistics.squares)

    @property
    def overall_std(self) -> F64:
        """The standard deviation of the target in all transactions that have it."""
        overall = self._statistics.overall
        return _compute_std(overall.n, overall.total, overall.sum_of_squares)

    @property
    def p_value(self) -> F64:
        """The probability that a random sample of the same size deviates at least as far in the tested direction."""
        if self.has_numeric_target:
            return np.exp(self._compute_log_p_values())
        alternatives = _ALTERNATIVES_BY_DIRECTION[self._direction]
        tails = [fishers_exact_test.using(alternative=alternative)(self) for alternative in alternatives]
        p_values: F64 = np.minimum(len(tails) * np.minimum.reduce(tails), 1)
        return p_values

    @property
    def p_value_log_odds(self) -> F64 | None:
        """The ranking key of `p_value`."""
        if self.has_numeric_target or self._direction == "both":
            log_odds: F64 = convert_to_log_odds(self._compute_log_p_values())
            return log_odds
        (alternative,) = _ALTERNATIVES_BY_DIRECTION[self._direction]
        return compute_ranking_keys(fishers_exact_test.using(alternative=alternative), self)

    def _compute_log_p_values(self) -> F64:
        """Return the log of the smallest tail probability times the number of tails."""
        log_tails = list(map(self._compute_log_tail, _ALTERNATIVES_BY_DIRECTION[self._direction]))
        log_p_values: F64 = np.minimum(np.log(len(log_tails)) + np.minimum.reduce(log_tails), 0)
        return log_p_values

    def _compute_log_tail(self, alternative: str) -> F64:
        """Return the log probability of the tail "greater" or "less": exact for a class, and a bound for a number."""
        if not self.has_numeric_target:
            return np.asarray(log_fishers_exact_test(self, alternative=alternative), np.float64)
        overall = self._statistics.overall
        counts = self._statistics.counts
        if alternative == "greater":
            sign, extreme, opposite_extreme = 1, overall.maximum, overall.minimum
        else:
            sign, extreme, opposite_extreme = -1, overall.minimum, overall.maximum
        mean = overall.total / overall.n
        variance = self.overall_std**2
        excess = sign * (self._statistics.totals - counts * mean)
        inside = _compute_log_bennett_bound(excess, counts * variance, abs(extreme - mean))
        # The sum over the complement deviates by the same amount in the opposite direction.
        outside = _compute_log_bennett_bound(excess, (overall.n - counts) * variance, abs(opposite_extreme - mean))
        return np.where(excess > 0, np.fmin(np.fmin(inside, outside), 0), 0)


def _compute_std(counts: I64 | F64, totals: F64, squares: F64) -> F64:
    """Return population standard deviations from counts, sums and sums of squares."""
    deviations: F64 = np.sqrt(np.maximum(squares / counts - (totals / counts) ** 2, 0))
    return deviations


def _compute_log_bennett_bound(excess: F64, variance: F64, max_deviation: F64) -> F64:
    """Return the log of Bennett's bound on the upper tail of a sum. Unlike a normal tail, it holds for any skew."""
    ratio = excess * max_deviation / variance
    log_bounds: F64 = -variance / max_deviation**2 * ((1 + ratio) * np.log1p(ratio) - ratio)
    return log_bounds
