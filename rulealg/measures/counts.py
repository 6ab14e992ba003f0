"""The counts that measures are formulas over."""

from collections.abc import Callable
from typing import Protocol, cast, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from rulealg.arrays.types import Array, Numbers
from rulealg.errors import InvalidType
from rulealg.expressions.nodes import Node
from rulealg.runtime.lazy import cached

# The same types as `F64` and `I64` of `rulealg_kernels.arrays`, which measures may not import.
type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]

type FractionFunction = Callable[[Floats, Floats, Floats, Floats], tuple[Floats, Floats | int]]
"""A function from four arrays of counts to a numerator and a denominator. Large counts arrive as object arrays."""


class CountedPatterns(Protocol):
    """What `Counts` reads from a table of patterns."""

    def __len__(self) -> int: ...

    @property
    def transaction_count(self) -> int:
        """The number of transactions that the patterns were counted on."""

    def get_integers(self, name: str) -> Integers:
        """Return a column: "count", "body_count", "head_count", "size", "body_size" or "head_size"."""

    def compute_utilities(self) -> Numbers:
        """Return the utility of each pattern's items, summed over the transactions that contain them all."""

    def get_item_counts(self) -> tuple[Integers, Integers]:
        """Return the counts of the single items of all patterns, concatenated, and the offset of each pattern."""

    def maximize_over_simpler(self, formula: Callable[[Counts], Array]) -> Array:
        """Return for each rule the maximum of `formula` over the rules with its head and a proper part of its body."""


class CountedRuleTable(Protocol):
    """What `Counts` also reads from a table of patterns that have a body and a head."""

    def compute_statistic(self, name: str, *columns: Floats) -> Floats:
        """Apply the function `name` of `rulealg_kernels.statistics` to `columns`, elementwise."""


@runtime_checkable
class LeafSource(Protocol):
    """What a measure also reads from a table of patterns that has their items."""

    def evaluate_leaf(self, node: Node) -> Array:
        """Return for each pattern the value of a leaf that is not a formula, such as `body.size`."""


class Counts:
    """The argument of a measure's function: the counts of some patterns, as arrays with one element for each.

    The arrays are floats, so that products cannot overflow. Those of the body and the head raise `InvalidType` for
    itemsets.

    Parameters
    ----------
    patterns : CountedPatterns
        The table of the patterns. The library creates `Counts` when it evaluates a measure.

    Attributes
    ----------
    n : float or ndarray
        The number of transactions. For subgroups it is an array, since it depends on the target.

    Examples
    --------
    >>> rules = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"]]).rules(min_count=1)
    >>> sorted(rules.measure(ra.measure(lambda counts: counts.body_only / counts.n)).tolist())
    [0.0, 0.333...]
    """

    def __init__(self, patterns: CountedPatterns) -> None:
        self.patterns = patterns
        self.n: np.float64 | Floats = np.float64(patterns.transaction_count)

    @property
    def as_rules(self) -> Counts:
        """For subgroups, the counts of the rules from their descriptions to their classes. Otherwise these counts."""
        return self

    @property
    def transaction_count(self) -> np.float64 | Floats:
        """The denominator of support: `n`, plus the transactions that fail a `having` condition."""
        return self.n

    @property
    def expected_confidence(self) -> Floats | None:
        """Under `cluster_having`, the confidence of independent items. Otherwise None, for `head_count / n`."""
        return None

    @property
    def has_numeric_target(self) -> bool:
        """Whether the patterns are subgroups of a numeric target."""
        return False

    @property
    def has_sides(self) -> bool:
        """Whether the patterns have a body and a head."""
        try:
            return self.body_count is not None
        except InvalidType:
            return False

    @cached
    def count(self) -> Floats:
        """The number of transactions that contain the itemset, or both the body and the head."""
        return self.patterns.get_integers("count").astype(np.float64)

    @cached
    def body_count(self) -> Floats:
        """The number of transactions that contain the body."""
        return self.patterns.get_integers("body_count").astype(np.float64)

    @cached
    def head_count(self) -> Floats:
        """The number of transactions that contain the head."""
        return self.patterns.get_integers("head_count").astype(np.float64)

    @cached
    def body_only(self) -> Floats:
        """The number of transactions that contain the body but not the head."""
        return self.body_count - self.count

    @cached
    def head_only(self) -> Floats:
        """The number of transactions that contain the head but not the body."""
        return self.head_count - self.count

    @cached
    def neither(self) -> Floats:
        """The number of transactions that contain neither the body nor the head."""
        return self.n - self.body_count - self.head_only

    @property
    def table(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The 2x2 contingency table, row by row: `count`, `body_only`, `head_only` and `neither`."""
        return self.count, self.body_only, self.head_only, self.neither

    @cached
    def excess(self) -> Floats:
        """The value `n * count - body_count * head_count`, without cancellation: 0 iff the sides are independent."""
        return self.exactly(lambda n, both, body, head: (both * n - body * head, 1))

    def exactly(self, fraction: FractionFunction) -> Floats:
        """Compute a ratio of counts as one division of two exact integers.

        Parameters
        ----------
        fraction : callable
            Takes `n`, `count`, `body_count` and `head_count`, and returns a numerator and a denominator. Each is exact
            if it is a sum of at most four products of two counts.

        Returns
        -------
        ndarray of float
            The correctly rounded quotient for each pattern.

        Examples
        --------
        >>> my_lift = ra.measure(lambda counts: counts.exactly(lambda n, both, body, head: (both * n, body * head)))
        >>> ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"]]).rules(min_count=1).measure(my_lift)
        array([1.5, 1.5])
        """
        max_count = self.patterns.transaction_count
        return divide_exactly(fraction, max_count, self.n, self.count, self.body_count, self.head_count)

    def compute_statistic(self, name: str, *columns: Floats) -> Floats:
        """Apply a compiled statistical function, such as a hypergeometric tail, to the counts of rules.

        Parameters
        ----------
        name : str
            The name of a function in `rulealg_kernels.statistics`.
        *columns : ndarray of float
            Its arguments, each with one element for each rule.

        Returns
        -------
        ndarray of float
            The result for each rule.
        """
        return cast(CountedRuleTable, self.patterns).compute_statistic(name, *columns)

    def get_subgroup_statistic(self, name: str) -> Floats:
        """Return a statistic that only subgroups have.

        Parameters
        ----------
        name : str
            The statistic, such as "quality", "p_value" or "mean".

        Returns
        -------
        ndarray of float
            Its value for each subgroup.

        Raises
        ------
        InvalidType
            If the patterns are not subgroups.
        """
        raise InvalidType("This measure takes subgroups.", hint="Find some with db.subgroups(target).")


def divide_exactly(fraction: FractionFunction, max_count: int, *counts: np.float64 | Floats) -> Floats:
    """Return the correctly rounded quotient of the numerator and denominator that `fraction(*counts)` returns.

    `counts` are integers up to `max_count`, stored as floats. They are converted to Python integers if a sum of four
    products of two of them could exceed 2**53.
    """
    compute_fraction = cast(Callable[..., tuple[Floats, Floats]], fraction)  # also accepts scalars and object arrays
    if 4 * max_count * max_count < 2**53:
        return np.divide(*compute_fraction(*counts), dtype=np.float64)
    integers = (values.astype(np.int64).astype(object) for values in counts)
    numerators, denominators = np.broadcast_arrays(*compute_fraction(*integers))
    is_zero_denominator = denominators == 0  # Python integers would raise ZeroDivisionError
    quotients: Floats = (numerators / np.where(is_zero_denominator, 1, denominators)).astype(np.float64)
    return np.where(is_zero_denominator, quotients / 0, quotients)
