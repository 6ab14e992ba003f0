"""What measures need of a table: the statistical kernels, and the counts of rules under conditions."""

from collections.abc import Iterator

import numpy as np

import rulealg_kernels as kernels
from rulealg.algebra.baseline import RuleBaseline, defines_baseline
from rulealg.arrays.ragged import split_range
from rulealg.errors import InvalidValue, NoData
from rulealg.expressions.nodes import Node
from rulealg.expressions.predicates import Predicate
from rulealg.expressions.provisos import Proviso
from rulealg.measures.base import BUILT_IN_MEASURES, Measure, iterate_formulas
from rulealg.measures.counts import CountedPatterns, Counts
from rulealg.messages import Call
from rulealg.runtime.context import create_nested_context
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import F64

_ROWS_PER_KERNEL_CALL = 1 << 15


def apply_statistic(name: str, *columns: F64) -> F64:
    """Apply the function `name` of `rulealg_kernels.statistics` to `columns`, element by element, in parallel."""
    kernel = getattr(kernels.statistics, name)
    results = np.empty(len(columns[0]))

    def fill_span(span: slice) -> Iterator[None]:
        kernel(*(column[span] for column in columns), results[span])
        yield

    create_nested_context().map_tasks(fill_span, split_range(len(results), _ROWS_PER_KERNEL_CALL))
    return results


def find_contingency_measure(expression: object) -> str | None:
    """Return the name of the first built-in measure that needs a contingency table, or None.

    `expression` is a measure, the name of one, or a predicate. A paired rule has no such table: it can fail in a
    transaction that contains both its sides, so the cells that its counts imply may add up to more than there are.
    """
    if isinstance(expression, str):
        expression = BUILT_IN_MEASURES.get(expression)
    node = expression.node if isinstance(expression, Measure | Predicate) else expression
    if not isinstance(node, Node):
        return None
    return next((formula.name for formula in iterate_formulas(node) if formula.needs_contingency_table), None)


class ConditionalCounts(Counts):
    """The counts of rules under conditions. `n` excludes the transactions that fail `having`.

    Parameters
    ----------
    patterns : PatternTable
        The rules.
    proviso : Proviso
        Their conditions.
    baseline : RuleBaseline or None
        Their baseline, or None if they were saved without one.
    """

    def __init__(self, patterns: CountedPatterns, proviso: Proviso, baseline: RuleBaseline | None) -> None:
        self.patterns = patterns  # `Counts.__init__` would assign `n`, which is lazy here because it can raise
        self._proviso = proviso
        self._baseline = baseline

    @property
    def transaction_count(self) -> np.float64:
        """The denominator of support, which includes the transactions that fail `having`."""
        return np.float64(self.patterns.transaction_count)

    @cached
    def n(self) -> np.float64:  # type: ignore[override]
        """The number of transactions that pass `having`."""
        if self._baseline is None and self._proviso.having is None:
            return self.transaction_count
        return self.transaction_count - self._get_baseline().excluded_count

    @property
    def expected_confidence(self) -> F64 | None:
        """Under `cluster_having`, the confidence that independent items would give; otherwise None."""
        if not defines_baseline(self._proviso):
            raise InvalidValue(
                "lift, leverage, conviction and added_value compare a rule with independent items, which is not "
                f"defined where conditions test the items' own rows: {self._proviso}.",
                hint="Use support or confidence; for an order or a window in time, use cluster_by and compare its "
                "columns in cluster_having.",
            )
        return None if self._proviso.cluster_having is None else self._get_baseline().expected_confidences

    def _get_baseline(self) -> RuleBaseline:
        if self._baseline is None:
            raise NoData(
                "These rules were stored without the baseline of their conditions, which this measure needs.",
                hint=t"Count them again with {Call('.on', 'db')}.",
            )
        return self._baseline
