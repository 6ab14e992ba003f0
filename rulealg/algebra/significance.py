"""Tests of independence, with corrections for multiple testing."""

import sys
from collections.abc import Callable
from numbers import Integral
from typing import Literal

import numpy as np

from rulealg.algebra.filtering import evaluate_measure
from rulealg.algebra.table import PatternTable
from rulealg.arrays.types import Indices
from rulealg.errors import InvalidValue, format_names
from rulealg.measures import chi_squared_test, fishers_exact_test
from rulealg.measures.base import Measure
from rulealg.messages import Call, Keyword
from rulealg.runtime.interrupts import offload_if_large
from rulealg.validation import create_argument_error, is_number_between, validate_fraction
from rulealg_kernels.arrays import F64

type Correction = Literal["bonferroni", "holm", "benjamini_hochberg", "bh", "none"] | None
type IndependenceTest = Literal["fisher", "chi_squared", "chi2"] | Measure

RELATIVE_TOLERANCE = 1e-12  # a computed value this close to a threshold counts as equal to it
_MAX_TESTS_AT_ZERO = 1e290  # with more tests, a p-value that underflowed to 0 may not be significant


def _adjust_holm(p_values: F64, test_counts: F64) -> F64:
    """Apply Holm's weighted procedure: each rejection frees its share of alpha, 1 / test count, for the others."""
    bonferroni = p_values * test_counts
    order = _argsort_p_values(bonferroni)
    min_test_count = min(test_counts.min(initial=np.inf), sys.float_info.max)
    shares = min_test_count / test_counts[order]  # in units of 1 / min_test_count, so that equal shares add up exactly
    remaining_share = (min_test_count - (shares.cumsum() - shares)) / min_test_count
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(bonferroni[order] * remaining_share)
    return adjusted


def _adjust_benjamini_hochberg(p_values: F64, test_counts: F64) -> F64:
    """Apply the weighted Benjamini-Hochberg step-up procedure, which controls the false discovery rate."""
    bonferroni = p_values * test_counts
    order = _argsort_p_values(bonferroni)
    divided_by_rank = bonferroni[order] / np.arange(1, len(p_values) + 1)
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.fmin.accumulate(divided_by_rank[::-1])[::-1]
    return adjusted


def _argsort_p_values(p_values: F64) -> Indices:
    """Return the ascending order. NaN is replaced with infinity, because it slows a sort down."""
    return np.fmin(p_values, np.inf).argsort()


_TESTS = {"fisher": fishers_exact_test, "chi_squared": chi_squared_test, "chi2": chi_squared_test}
_CORRECTIONS: dict[str, Callable[[F64, F64], F64]] = {
    "bonferroni": np.multiply,
    "holm": _adjust_holm,
    "benjamini_hochberg": _adjust_benjamini_hochberg,
    "bh": _adjust_benjamini_hochberg,
    "none": lambda p_values, test_counts: p_values,
}


@offload_if_large
def compute_p_values(
    table: PatternTable, correction: Correction, test: IndependenceTest, test_count: int | None
) -> F64:
    """Return the adjusted p-value of each row.

    Parameters
    ----------
    table : PatternTable
        Rules or subgroups.
    correction : str or None
        The correction for multiple tests.
    test : str or Measure
        The test, or a measure whose values are p-values.
    test_count : int or None
        The number of tests to correct for, by default that of the rules' search space. Tests beyond the table's own
        count as if their p-values were 1.
    """
    table.require_unpaired("A test of independence")
    correction_name = _normalize_name(correction)
    if correction_name not in _CORRECTIONS:
        raise create_argument_error(correction, "correction", f"one of {format_names(_CORRECTIONS)}")
    measure = test if isinstance(test, Measure) else _TESTS.get(_normalize_name(test))
    if measure is None:
        raise create_argument_error(test, "test", f"one of {format_names(_TESTS)}, or a measure that gives p-values")
    if test_count is not None:
        is_valid = isinstance(test_count, Integral) and is_number_between(test_count, len(table), sys.float_info.max)
        if not is_valid:
            expected = f"an integer from {len(table):,}, the number of patterns, to 1e308"
            raise create_argument_error(test_count, "tests", expected)

    p_values = evaluate_measure(table, measure).astype(np.float64, copy=False)
    if ((p_values < 0) | (p_values > 1)).any():
        raise InvalidValue(f"{measure} cannot be the test: its values are not all p-values, from 0 to 1.")
    if correction_name == "none":
        return p_values

    test_counts = _count_tests(table) if test_count is None else np.full(len(table), float(test_count))
    has_too_many_tests = test_counts > _MAX_TESTS_AT_ZERO
    if has_too_many_tests.any():
        p_values = np.where(has_too_many_tests, np.maximum(p_values, np.finfo(np.float64).smallest_subnormal), p_values)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.minimum(_CORRECTIONS[correction_name](p_values, test_counts), 1)


def select_significant[Table: PatternTable](
    table: Table, alpha: float, correction: Correction, test: IndependenceTest, test_count: int | None
) -> Table:
    """Return the rows for which `compute_p_values` is at most `alpha`."""
    validate_fraction(alpha, "alpha")
    return table.filter(compute_p_values(table, correction, test, test_count) <= alpha * (1 + RELATIVE_TOLERANCE))


def _count_tests(rules: PatternTable) -> F64:
    """Return the factor by which Bonferroni's correction multiplies the p-value of each rule."""
    if not len(rules):
        return np.empty(0)
    search_space = rules.provenance.search_space
    if search_space is None:
        raise InvalidValue(
            "The search that chose these rules is not known, so the number of tests is not either: they were learned, "
            "or stored by rulealg 0.2.0.",
            hint=t"Mine them again, count them on held-out data with {Call('.on', 'db')}, or pass {Keyword('tests')}.",
        )
    return search_space.count_tests(rules.get_integers("body_size"), rules.get_integers("head_size"))


def _normalize_name(name: object) -> str:
    """Return `name` in lower case, with underscores for hyphens. None becomes "none"."""
    return str(name).lower().replace("-", "_")
