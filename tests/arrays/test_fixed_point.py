"""Fixed-point decimals."""

import numpy as np
import pytest

import rulealg as ra
from rulealg.arrays.fixed_point import FixedPointArray


def test_floats_become_the_short_decimals_that_they_approximate():
    numbers = FixedPointArray.from_floats(np.array([5.1 * 3, 19.99 - 19.89]), 15.4)
    assert numbers.units.tolist() == [153, 1]
    assert numbers.decimal_places == 1
    assert not numbers.is_rounded


def test_other_floats_are_rounded():
    numbers = FixedPointArray.from_floats(np.array([1 / 3]), 1e6)
    assert numbers.is_rounded
    assert numbers.values.tolist() == [0.333333333]


@pytest.mark.parametrize(("threshold", "expected"), [(0.3, 30), (0.301, 31), (0, 0), (-0.3, -30), (-0.301, -30)])
def test_the_minimum_units_for_a_threshold(threshold, expected):
    assert FixedPointArray(np.empty(0, np.int64), 2).compute_min_units(threshold) == expected


def test_a_weighted_total_that_overflows_raises():
    with pytest.raises(ra.InvalidValue, match="overflow"):
        FixedPointArray(np.array([2**60])).apply_weights(np.array([4]))
