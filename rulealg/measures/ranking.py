"""Ranking keys: the order of a measure whose values underflow, overflow or round to 1.

A key increases with the exact value of its measure. Where that value is outside the range of a float, the key is its
logarithm up to a constant. The key of a probability p is its log odds, which keeps its precision at both 0 and 1.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import copysign, isfinite

import numpy as np

from rulealg.measures.counts import Counts, Floats


@dataclass(frozen=True)
class RankingKey:
    """A function that ranks patterns in the order of a measure's exact values.

    Attributes
    ----------
    function : callable
        Takes the counts and the measure's parameters. It returns None if the measure's values need no key.
    is_nonnegative : bool
        Whether the measure's values are never negative. Only then is a power or a reciprocal of them monotonic.
    scale : float
        The factor that the result of `function` is multiplied by. A negative one reverses the order.
    """

    function: Callable[..., Floats | None]
    is_nonnegative: bool = True
    scale: float = 1

    def compute(self, counts: Counts) -> Floats | None:
        """Return the key of each pattern, or None if the measure's values rank them."""
        with np.errstate(all="ignore"):
            keys = self.function(counts)
            return None if keys is None else self.scale * keys

    def transform(self, symbol: str, constant: float, *, is_constant_first: bool) -> RankingKey | None:
        """Return the key of the measure combined with `constant`, or None unless that is strictly monotonic."""
        if not isfinite(constant):
            return None
        sign = copysign(1, constant) if constant else 0
        match symbol, is_constant_first:
            case "+", _:
                slope = 1.0
                stays_nonnegative = constant >= 0
            case "-", _:
                slope = -1.0 if is_constant_first else 1.0
                stays_nonnegative = False
            case ("*", _) | ("/", False):
                slope = sign
                stays_nonnegative = constant > 0
            case "/", True if self.is_nonnegative:
                slope = -sign
                stays_nonnegative = constant > 0
            case "**", False if self.is_nonnegative:
                slope = constant
                stays_nonnegative = True
            case _:
                return None
        if not slope:
            return None
        return replace(self, scale=self.scale * slope, is_nonnegative=self.is_nonnegative and stays_nonnegative)


def convert_to_log_odds(log_probabilities: Floats) -> Floats:
    """Return `log(p / (1 - p))`, given `log(p)`."""
    return log_probabilities - np.log(-np.expm1(log_probabilities))


def convert_to_log_probability(log_odds: Floats) -> Floats:
    """Return `log(p)`, given `log(p / (1 - p))`."""
    return 0 - np.logaddexp(0, -log_odds)
