"""The decorator that defines a built-in measure."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps

from rulealg.measures.base import BUILT_IN_MEASURES, Formula, Measure, MeasureFunction
from rulealg.measures.counts import Counts
from rulealg.measures.ranking import RankingKey

_PARAMETERS_HEADING = "\n\nParameters\n----------\n"
_EXAMPLES_HEADING = "\n\nExamples\n--------\n"

_COUNTS_PARAMETER = """counts : Counts
    Needed only to call the measure inside a formula. Elsewhere, pass or compare the measure itself."""

_SHARED_SECTIONS = """

Returns
-------
ndarray
    The value for each pattern.

Notes
-----
Of the n transactions, a contain the body and the head of a rule, b only the body, c only the head, and d neither.
The body is in x = a + b, the head is in y = a + c, and D = n*a - x*y is 0 if they are independent. For a subgroup,
the body is the description and the head is the class."""


def register_measure(
    *,
    descending: bool = True,
    key: RankingKey | None = None,
    subgroups_as_rules: bool = True,
    needs_contingency_table: bool = True,
) -> Callable[[MeasureFunction], Measure]:
    """Return a decorator that turns a function of `Counts` into a built-in measure with the function's name.

    A built-in measure can be named by a string, and read as an attribute of a pattern. The function's docstring gives
    the meaning, formula and range, and any parameters after the counts; the sections that all share are added to it.

    Parameters
    ----------
    descending : bool, default True
        Whether the highest values are the best.
    key : RankingKey, optional
        What to rank by in place of the values, if they can underflow or overflow.
    subgroups_as_rules : bool, default True
        Whether the function receives a subgroup as the rule from its description to its class. If False, `count` is
        the number of transactions that the subgroup covers, and its target may be numeric.
    needs_contingency_table : bool, default True
        Whether the measure is refused for rules under `condition` or `cluster_by`, whose counts form no 2x2 table.

    Returns
    -------
    callable
        The decorator, which returns the `Measure`.
    """

    def register(function: MeasureFunction) -> Measure:
        formula = Formula(function.__name__, function, descending, key, needs_contingency_table)
        if subgroups_as_rules:
            rule_key = None if key is None else replace(key, function=_apply_to_rules(key.function))
            formula = replace(formula, function=_apply_to_rules(function), key=rule_key)
        measure = Measure(formula)
        # `help` shows the docstring, and `inspect.signature` and doctest follow `__wrapped__`.
        vars(measure).update(__doc__=_complete_docstring(function.__doc__ or ""), __wrapped__=function)
        return BUILT_IN_MEASURES.setdefault(formula.name, measure)

    return register


def _apply_to_rules[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Wrap a function of `Counts` so that it receives the counts of subgroups as those of rules."""

    @wraps(function)
    def call_with_rule_counts(counts: Counts, **settings: object) -> Result:
        return function(counts.as_rules, **settings)

    return call_with_rule_counts


def _complete_docstring(docstring: str) -> str:
    """Insert the `counts` parameter and the Returns and Notes sections into the docstring of a measure's function."""
    text, examples_heading, examples = docstring.rstrip().partition(_EXAMPLES_HEADING)
    description, _, extra_parameters = text.partition(_PARAMETERS_HEADING)
    parameters = f"{_COUNTS_PARAMETER}\n{extra_parameters}".rstrip()
    return f"{description}{_PARAMETERS_HEADING}{parameters}{_SHARED_SECTIONS}{examples_heading}{examples}\n"
