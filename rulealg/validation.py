"""Validation of arguments: unknown keywords, numbers out of range and invalid choices."""

from annotationlib import Format
from collections.abc import Callable, Collection, Mapping
from functools import cache, wraps
from inspect import Parameter as SignatureParameter, signature
from math import inf
from numbers import Integral, Real
from typing import cast

from rulealg.errors import InvalidType, InvalidValue, suggest_names
from rulealg.messages import MessageLike, Parameter

# For each keyword of another library or miner, the replacement to suggest if the function has a certain parameter.
_SIZE_REPLACEMENTS = {"size": "size=(1, n)", "body_size": "body_size= and head_size=", "depth": "depth="}
_REPLACEMENTS_BY_KEYWORD = {
    "max_len": _SIZE_REPLACEMENTS,
    "max_length": _SIZE_REPLACEMENTS,
    "size": _SIZE_REPLACEMENTS,
    "by": {"quality": "quality="},
    "min_lift": {"where": "where=ra.lift >= x"},
    "min_threshold": {"min_confidence": "min_confidence=, or where= for another measure"},
}


def validate_keywords[**Parameters, Result](function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Decorate a public function to raise `InvalidType`, with a suggestion, for a keyword that it does not accept.

    Parameters
    ----------
    function : callable
        A function or a method that names all its parameters, without `**keywords`.

    Returns
    -------
    callable
        A function with the same signature.
    """

    @wraps(function)
    def call_with_valid_keywords(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        for keyword in keywords:
            valid_keywords = _list_keywords(function)
            if keyword not in valid_keywords:
                hint = _suggest_keyword(keyword, valid_keywords)
                raise InvalidType(f"{function.__name__} has no argument {keyword!r}.", parameter=keyword, hint=hint)
        return function(*arguments, **keywords)

    return call_with_valid_keywords


@cache
def _list_keywords(function: Callable[..., object]) -> list[str]:
    """Return the names that `function` accepts as keywords, in the order of its signature."""
    return [
        name
        for name, parameter in get_parameters(function).items()
        if parameter.kind is not parameter.VAR_POSITIONAL and name not in ("self", "cls")
    ]


def _suggest_keyword(keyword: str, valid_keywords: list[str]) -> str:
    """Return a sentence that names the equivalent of another library's `keyword`, or else similar keywords."""
    for required_keyword, replacement in _REPLACEMENTS_BY_KEYWORD.get(keyword, {}).items():
        if required_keyword in valid_keywords:
            return f"Use {replacement}."
    return suggest_names(keyword, valid_keywords)


def get_parameters(function: Callable[..., object]) -> Mapping[str, SignatureParameter]:
    """Return the parameters of `function`, even if its annotations use names that only a type checker imports."""
    return signature(function, annotation_format=Format.FORWARDREF).parameters


def validate_integer(
    value: object, parameter: str, minimum: int, maximum: float = inf, *, hint: MessageLike | None = None
) -> int:
    """Return `value` as an `int`.

    Parameters
    ----------
    value : object
        The argument. NumPy integers are accepted, and booleans are not.
    parameter : str
        The name of the parameter, for the error.
    minimum, maximum : int
        The inclusive bounds.
    hint : str or Template, optional
        The hint of the error.

    Returns
    -------
    int
        The argument.

    Raises
    ------
    InvalidValue
        If `value` is not an integer within the bounds.
    """
    if isinstance(value, bool) or not isinstance(value, Integral) or not minimum <= int(value) <= maximum:
        raise create_argument_error(value, parameter, f"an integer{_format_bounds(minimum, maximum)}", hint=hint)
    return int(value)


def validate_number(
    value: object, parameter: str, minimum: float = -inf, maximum: float = inf, *, hint: MessageLike | None = None
) -> float:
    """Return `value` unchanged, or raise `InvalidValue` unless it is a real number in [`minimum`, `maximum`].

    Booleans and NaN are rejected. The parameters are those of `validate_integer`.
    """
    if not is_number_between(value, minimum, maximum):
        raise create_argument_error(value, parameter, f"a number{_format_bounds(minimum, maximum)}", hint=hint)
    return cast(float, value)


def validate_fraction(value: object, parameter: str, *, hint: MessageLike | None = None) -> float:
    """Return `value` unchanged, or raise `InvalidValue` unless it is a real number in [0, 1]."""
    return validate_number(value, parameter, 0, 1, hint=hint)


def validate_choice[Choice: str](value: object, parameter: str, choices: Collection[Choice]) -> Choice:
    """Return `value` unchanged, or raise `InvalidValue` unless it is one of the strings `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise create_argument_error(value, parameter, f"one of {', '.join(map(repr, choices))}")
    return cast(Choice, value)


def create_argument_error(
    value: object, parameter: str, requirement: MessageLike, *, hint: MessageLike | None = None
) -> InvalidValue:
    """Return the error "`parameter` must be `requirement`; got `value`.", for a check that has no validator."""
    message = t"{Parameter(parameter)} must be {requirement}; got {value!r:.200}."
    return InvalidValue(message, parameter=parameter, hint=hint)


def _format_bounds(minimum: float, maximum: float) -> str:
    """Format inclusive bounds to follow a noun, as in "a number in [0, 1]"."""
    if maximum == inf:
        return "" if minimum == -inf else f" >= {minimum:,}"
    return f" from {minimum:,} to {maximum:,}" if maximum >= 10_000 else f" in [{minimum}, {maximum}]"


def is_number_between(value: object, low: float, high: float) -> bool:
    """Return whether `value` is a real number, other than a boolean, in [`low`, `high`]."""
    return not isinstance(value, bool) and isinstance(value, Real) and bool(low <= cast(float, value) <= high)
