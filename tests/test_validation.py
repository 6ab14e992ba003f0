"""The validators of arguments."""

import inspect
import math

import numpy as np
import pytest

import rulealg as ra
from rulealg.validation import validate_choice, validate_fraction, validate_integer, validate_keywords, validate_number


def test_valid_arguments_are_returned():
    assert type(validate_integer(np.int64(64), "depth", 1, 64)) is int
    assert validate_number(math.inf, "factor", 1) == math.inf
    assert validate_fraction(0, "alpha") == 0
    assert validate_choice("all", "kind", ["all", "closed"]) == "all"


@pytest.mark.parametrize(
    ("validate", "expected"),
    [
        (lambda: validate_integer(0, "x", 1, 64), "x must be an integer in [1, 64]; got 0."),
        (lambda: validate_integer(True, "x", 0), "x must be an integer >= 0; got True."),
        (lambda: validate_integer(0.5, "x", 0, hint="Use y."), "x must be an integer >= 0; got 0.5. Use y."),
        (lambda: validate_number(math.nan, "x"), "x must be a number; got nan."),
        (lambda: validate_number("2", "x", 1), "x must be a number >= 1; got '2'."),
        (lambda: validate_fraction(1.5, "x"), "x must be a number in [0, 1]; got 1.5."),
        (lambda: validate_choice(["a"], "x", {"a": 1, "b": 2}), "x must be one of 'a', 'b'; got ['a']."),
    ],
)
def test_an_invalid_argument_is_named_with_its_value(validate, expected):
    with pytest.raises(ra.InvalidValue) as raised:
        validate()
    assert (str(raised.value), raised.value.parameter) == (expected, "x")


@validate_keywords
def mine(min_support, *, size=None, threads=None):
    return min_support, size, threads


def test_valid_keywords_are_passed_on_and_the_signature_is_kept():
    assert mine(min_support=0.5, threads=2) == (0.5, None, 2)
    assert list(inspect.signature(mine).parameters) == ["min_support", "size", "threads"]


@pytest.mark.parametrize(("keyword", "hint"), [("max_len", "Use size=(1, n)."), ("thread", "Did you mean 'threads'?")])
def test_an_unknown_keyword_gets_a_suggestion(keyword, hint):
    with pytest.raises(ra.InvalidType) as raised:
        mine(0.5, **{keyword: 2})
    assert str(raised.value) == f"mine has no argument {keyword!r}. {hint}"
