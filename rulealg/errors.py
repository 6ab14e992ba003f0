"""The errors and warnings that invalid input can cause, and helpers for their messages."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from difflib import get_close_matches

from rulealg.messages import Message, MessageLike

# A misspelt name is compared with this many names on each side of it in alphabetical order, to bound the time.
_SUGGESTION_WINDOW_SIZE = 5000


class Diagnostic(Exception):
    """The base class of `RulealgError` and `DataWarning`, whose `str` is the message followed by the hint.

    Parameters
    ----------
    message : str or Template
        What is wrong. Use a template string if it refers to a parameter or a call (see `rulealg.messages`).
    parameter : str, optional
        The name of the parameter whose argument is at fault.
    hint : str or Template, optional
        How to fix it, in full sentences.
    """

    def __init__(
        self, message: MessageLike = "", *, parameter: str | None = None, hint: MessageLike | None = None
    ) -> None:
        self.message = Message(message)
        self.parameter = parameter
        self.hint = Message(hint) if hint else None
        super().__init__(self.message if self.hint is None else Message(self.message, " ", self.hint))

    def __reduce__(self) -> tuple[Callable[..., Diagnostic], tuple[object, ...], dict[str, object]]:
        # The default calls the constructor with `args`, which fails for a subclass that has other parameters.
        return _restore_diagnostic, (type(self), self.args), vars(self)


def _restore_diagnostic(diagnostic_type: type[Diagnostic], arguments: tuple[object, ...]) -> Diagnostic:
    """Create an unpickled error or warning without calling its `__init__`."""
    return diagnostic_type.__new__(diagnostic_type, *arguments)


class RulealgError(Diagnostic):
    """The base class of all the errors that rulealg raises.

    Parameters
    ----------
    message : str or Template
        What is wrong.
    parameter : str, optional
        The name of the parameter whose argument is at fault.
    hint : str or Template, optional
        How to fix it. `str(error)` is the message followed by the hint.

    Examples
    --------
    >>> try:
    ...     ra.Database.from_baskets([["milk"]]).itemsets(0.5, threads=0)
    ... except ra.RulealgError as error:
    ...     print(error.parameter, "|", error)
    threads | threads must be an integer >= 1; got 0.
    """


class InvalidValue(RulealgError, ValueError):
    """An argument or a value in the data is invalid.

    Parameters
    ----------
    message, parameter, hint : str
        See `RulealgError`.
    """


class InvalidType(RulealgError, TypeError):
    """An argument or an operand has the wrong type.

    Parameters
    ----------
    message, parameter, hint : str
        See `RulealgError`.
    """


class UnknownColumn(InvalidValue):
    """A column does not exist in the data.

    Parameters
    ----------
    message, parameter, hint : str
        See `RulealgError`.
    """


class UnknownLabel(InvalidValue):
    """A label does not occur in the source data.

    Parameters
    ----------
    message, parameter, hint : str
        See `RulealgError`.
    """


class UnreadableFile(InvalidValue):
    """A file is missing, corrupt or ambiguous.

    Parameters
    ----------
    message, parameter, hint : str
        See `RulealgError`.
    """


class NoData(RulealgError):
    """An operation needs a database, but the patterns are not bound to one.

    Parameters
    ----------
    message, parameter, hint : str
        See `RulealgError`.
    """


# MemoryError is first because, as the second base, its `__new__` is unsafe to call and the error cannot be unpickled.
class ResultTooLarge(MemoryError, RulealgError):
    """A result would exceed the memory limit.

    Parameters
    ----------
    message, parameter, hint : str
        See `RulealgError`.
    """

    def __init__(
        self, message: MessageLike = "", *, parameter: str | None = None, hint: MessageLike | None = None
    ) -> None:
        RulealgError.__init__(self, message, parameter=parameter, hint=hint)


class MissingExtra(RulealgError, ImportError):
    """An optional dependency is not installed.

    Parameters
    ----------
    message, parameter, hint : str
        See `RulealgError`.
    """


class DataWarning(Diagnostic, UserWarning):
    """A reader dropped rows that contain data, or found distinct labels that are probably meant to be equal.

    Parameters
    ----------
    message, parameter, hint : str
        See `RulealgError`.
    """


def suggest_names(name: object, known: Iterable[object]) -> str:
    """Return a sentence that suggests the valid names most similar to an invalid one, or else lists the first few.

    Parameters
    ----------
    name : object
        The name or label that was not found.
    known : iterable
        The valid names. They are compared by their `str`, ignoring case.

    Returns
    -------
    str
        A sentence such as "Did you mean 'milk'?".
    """
    names_by_key = {str(valid_name).casefold(): valid_name for valid_name in known}
    if not names_by_key:
        return "There are none."
    key = str(name).casefold()
    qualified_names = [valid_name for valid_key, valid_name in names_by_key.items() if valid_key.endswith(f"/{key}")]
    if qualified_names:
        return f"Did you mean one of {format_names(qualified_names)}?"

    sorted_keys = sorted(names_by_key)
    index = bisect_left(sorted_keys, key)
    window = sorted_keys[max(index - _SUGGESTION_WINDOW_SIZE, 0) : index + _SUGGESTION_WINDOW_SIZE]
    similar_names = [repr(names_by_key[similar_key]) for similar_key in get_close_matches(key, window)]
    if similar_names:
        return f"Did you mean {' or '.join(similar_names)}?"
    return f"There are: {format_names(names_by_key.values())}."


def format_names(names: Iterable[object], max_count: int = 12) -> str:
    """Format the first few `names` for a message, followed by the number of those omitted."""
    all_names = list(names)
    text = ", ".join(map(repr, all_names[:max_count]))
    omitted_count = len(all_names) - max_count
    return f"{text} and {omitted_count:,} more" if omitted_count > 0 else text


def pluralize(count: int, noun: str) -> str:
    """Format `count` followed by `noun`, which gets an "s" unless `count` is 1: "1 rule", "1,200 rules"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
