"""The `Measure` class: a formula over counts, or arithmetic on such formulas."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from rulealg.arrays.types import Numbers
from rulealg.errors import InvalidType, InvalidValue, suggest_names
from rulealg.expressions.hints import suggest_measure
from rulealg.expressions.nodes import Constant, Node, Operation, Quantity, evaluate_tree
from rulealg.expressions.predicates import Predicate
from rulealg.measures.counts import Counts, Floats, LeafSource
from rulealg.measures.ranking import RankingKey, convert_to_log_probability
from rulealg.validation import get_parameters

type MeasureFunction = Callable[..., ArrayLike]
"""A function from `Counts`, and optional keyword parameters, to a number for each pattern."""

BUILT_IN_MEASURES: dict[str, Measure] = {}
"""The built-in measures by name. `register_measure` fills it when `rulealg.measures` is imported."""


@dataclass(frozen=True, repr=False)
class Formula(Node):
    """A leaf of a measure's tree: a named function of the counts.

    Attributes
    ----------
    name : str
        The text that the formula prints as.
    function : callable
        The function of the counts.
    descending : bool
        Whether the highest values are the best.
    key : RankingKey or None
        What to rank by in place of the values, if they can underflow or overflow.
    needs_contingency_table : bool
        Whether this is a built-in formula that is undefined for rules under `condition` or `cluster_by`. Such a rule
        can fail in a transaction that contains both its sides, so its counts do not form a 2x2 table.
    """

    name: str
    function: MeasureFunction
    descending: bool
    key: RankingKey | None = field(default=None, compare=False)
    needs_contingency_table: bool = field(default=False, compare=False)

    def __post_init__(self) -> None:
        if isinstance(self.function, _TreeFunction):
            self._record_depth(self.function.node)

    def compute_values(self, counts: Counts) -> Numbers:
        """Return the result of `function`, or raise `InvalidValue` unless it is one number or one for each pattern."""
        values = np.asarray(self.function(counts))
        pattern_count = len(counts.patterns)
        if values.dtype.kind not in "biuf" or values.shape not in ((), (pattern_count,)):
            raise InvalidValue(
                f"The measure {self.name} must give a number for each of the {pattern_count:,} patterns; "
                f"it gave {values.dtype} of shape {values.shape}."
            )
        return values

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[object, ...]:
        if is_built_in(self):  # pickled by name, so that it keeps its identity
            return _get_built_in_formula, (self.name,)
        return super().__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return self.name


class Measure(Quantity[Predicate]):
    """A number for each pattern, such as `lift`.

    Compare a measure to get a `Predicate`, or do arithmetic on it to get another measure. The built-in ones are in
    `rulealg.measures`, and `rulealg.measure` defines new ones.

    Parameters
    ----------
    node : Node
        The root of the expression tree.

    Examples
    --------
    >>> rules = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"]]).rules(min_count=1)
    >>> list(rules.where(ra.confidence * ra.lift > 1))
    [{tea} => {milk}]
    """

    _comparison_type = Predicate

    @property
    def name(self) -> str:
        """The text of the measure, which is also the name of its column in exports."""
        return repr(self)

    @property
    def descending(self) -> bool:
        """Whether the highest values are the best. False only for a lowest-first measure, or one rescaled."""
        match self.node:
            case Formula() as formula:
                return formula.descending
            case Operation("*" | "/" | "+" | "**", (operand, Constant(constant))):
                return constant < 0 or Measure(operand).descending
            case Operation("*" | "+", (Constant(constant), operand)):
                return constant < 0 or Measure(operand).descending
        return True

    def named(self, name: str, *, descending: bool | None = None) -> Measure:
        """Return a measure with the same values under another name.

        Parameters
        ----------
        name : str
            The new name.
        descending : bool, optional
            Whether the highest values are the best. By default, as for this measure.

        Returns
        -------
        Measure
            The renamed measure.

        Examples
        --------
        >>> (ra.support * ra.lift).named("interest") > 1
        interest > 1
        """
        if descending is None:
            descending = self.descending
        return Measure(Formula(name, _TreeFunction(self.node), descending))

    def using(self, **settings: object) -> Measure:
        """Return this measure with other values for its parameters.

        Parameters
        ----------
        **settings : object
            Values for the parameters of the measure's function, after the counts.

        Returns
        -------
        Measure
            The configured measure.

        Raises
        ------
        InvalidValue
            If the measure has no such parameter.

        Examples
        --------
        >>> ra.measures.hyper_lift.using(quantile=0.95) >= 1
        hyper_lift.using(quantile=0.95) >= 1
        """
        formula = self.node
        parameter_names = list(get_parameters(formula.function))[1:] if isinstance(formula, Formula) else []
        for name in settings:
            if name not in parameter_names:
                hint = suggest_names(name, parameter_names)
                raise InvalidValue(f"{self!r} has no parameter {name!r}.", parameter=name, hint=hint)
        if not settings or not isinstance(formula, Formula):
            return self
        # A measure among the settings is stored as its tree, because its own == builds a predicate.
        stored_settings = tuple(
            (name, value.node if isinstance(value, Measure) else value) for name, value in sorted(settings.items())
        )
        arguments_text = ", ".join(f"{name}={value!r}" for name, value in stored_settings)
        function = _ConfiguredFunction(formula, stored_settings)
        return Measure(Formula(f"{self!r}.using({arguments_text})", function, self.descending))

    def __call__(self, counts: Counts, **settings: object) -> Numbers:
        """Return the values for `counts`, for use in another formula. `settings` are those of `using`."""
        return compute_measure_values(self.using(**settings).node if settings else self.node, counts)

    def __reduce__(self) -> tuple[type[Measure], tuple[Node]]:
        return Measure, (self.node,)  # without the docstring and the function that a built-in measure has for `help`

    def _validate_constant(self, constant: object) -> None:
        if not isinstance(constant, Real):
            message = f"{self!r} takes a number or another measure, not {constant!r}."
            raise InvalidType(message, hint=suggest_measure(constant))


@dataclass(frozen=True)
class _TreeFunction:
    """The function of a formula made by `Measure.named`: it evaluates another tree."""

    node: Node

    def __call__(self, counts: Counts) -> Numbers:
        return compute_measure_values(self.node, counts)


@dataclass(frozen=True)
class _ConfiguredFunction:
    """The function of a formula made by `Measure.using`: it calls that of another formula with keyword arguments."""

    formula: Formula
    settings: tuple[tuple[str, object], ...]

    def __call__(self, counts: Counts) -> ArrayLike:
        return self.formula.function(counts, **self.get_arguments())

    def get_arguments(self) -> dict[str, object]:
        """Return the settings as keyword arguments, with each stored tree as a measure again."""
        return {name: Measure(value) if isinstance(value, Node) else value for name, value in self.settings}


def measure(function: MeasureFunction, name: str | None = None, *, descending: bool = True) -> Measure:
    """Define a measure by a vectorized function of the counts. It can also be used as a decorator.

    Parameters
    ----------
    function : callable
        Takes a `Counts` and returns a number for each pattern. Any further parameters need defaults, which
        `Measure.using` overrides.
    name : str, optional
        The name of the measure. By default, that of the function.
    descending : bool, default True
        Whether the highest values are the best.

    Returns
    -------
    Measure
        A measure that works wherever a built-in one does.

    Examples
    --------
    >>> surplus = ra.measure(lambda c: c.count - c.body_count * c.head_count / c.n, "surplus")
    >>> ra.Database.from_baskets([["milk", "tea"], ["jam"]]).rules(min_count=1).measure(surplus)
    array([0.5, 0.5])
    """
    if not callable(function) or not isinstance(name, str | None):
        raise InvalidType(f"measure takes a function of the counts, then a name; got {function!r}.")
    return Measure(Formula(name or getattr(function, "__name__", "measure"), function, descending))


def as_measure(measure: Measure | str) -> Measure:
    """Return `measure` if it is a `Measure`, and otherwise the built-in measure that it names.

    Raises
    ------
    InvalidType
        If `measure` is neither a `Measure` nor a string.
    InvalidValue
        If no built-in measure has that name.
    """
    if isinstance(measure, Measure):
        return measure
    if not isinstance(measure, str):
        hint = suggest_measure(measure) or "Define your own with ra.measure."
        raise InvalidType(f"Expected a measure or its name; got {measure!r}.", hint=hint)
    if measure == "mean":
        raise InvalidValue(
            'The mean in a subgroup is "target_mean", and the quality "mean" is the measure "mean_shift".'
        )
    if measure not in BUILT_IN_MEASURES:
        raise InvalidValue(f"There is no measure {measure!r}.", hint=suggest_names(measure, BUILT_IN_MEASURES))
    return BUILT_IN_MEASURES[measure]


def is_built_in(node: object) -> bool:
    """Return whether `node` is a built-in formula. A user's formula may have the name of one."""
    return isinstance(node, Formula) and node.name in BUILT_IN_MEASURES and BUILT_IN_MEASURES[node.name].node is node


def _get_built_in_formula(name: str) -> Node:
    return BUILT_IN_MEASURES[name].node


def get_named_tree(node: Node) -> Node | None:
    """Return the tree that `Measure.named` has wrapped in `node`, or None if `node` is of another kind."""
    return node.function.node if isinstance(node, Formula) and isinstance(node.function, _TreeFunction) else None


def iterate_formulas(node: Node) -> Iterator[Formula]:
    """Yield the formulas of a measure or a predicate, including those that `named` and `using` have wrapped."""
    for descendant in node.walk():
        if isinstance(descendant, Formula):
            yield descendant
            match descendant.function:
                case _TreeFunction(wrapped_node) | _ConfiguredFunction(wrapped_node):
                    yield from iterate_formulas(wrapped_node)


def has_user_function(node: Node) -> bool:
    """Return whether a formula of a measure is neither built in, nor a wrapper that `named` or `using` made."""
    return not all(
        is_built_in(formula) or isinstance(formula.function, _TreeFunction | _ConfiguredFunction)
        for formula in iterate_formulas(node)
    )


def compute_measure_values(node: Node, counts: Counts) -> Numbers:
    """Return the values of the tree of a measure for `counts`. x/0 is infinite and 0/0 is NaN, without a warning."""

    def evaluate_leaf(descendant: Node) -> object:
        if isinstance(descendant, Formula):
            return descendant.compute_values(counts)
        if isinstance(descendant, Constant | Operation):
            return NotImplemented
        if not isinstance(counts.patterns, LeafSource):
            raise create_counts_only_error(descendant)
        return counts.patterns.evaluate_leaf(descendant)

    with np.errstate(all="ignore"):
        return np.asarray(evaluate_tree(node, evaluate_leaf))


def create_counts_only_error(leaf: Node) -> InvalidType:
    """Return the error for a `leaf` that reads the patterns themselves, where only their counts are available."""
    return InvalidType(
        f"{leaf!r} reads the patterns themselves, but only a measure of their counts, such as lift, is valid here.",
        hint="Use it in where, sort or measure on the result.",
    )


def find_ranking_key(node: Node) -> RankingKey | None:
    """Return the ranking key of a formula. It survives `named`, `using` and monotonic arithmetic with constants."""
    match node:
        case Formula(function=_TreeFunction(wrapped_node)):
            return find_ranking_key(wrapped_node)
        case Formula(function=_ConfiguredFunction(formula) as configured) if key := find_ranking_key(formula):
            return replace(key, function=partial(key.function, **configured.get_arguments()))
        case Formula():
            return node.key
        case Operation(symbol, (operand, Constant(constant))) if key := find_ranking_key(operand):
            return key.transform(symbol, float(constant), is_constant_first=False)
        case Operation(symbol, (Constant(constant), operand)) if key := find_ranking_key(operand):
            return key.transform(symbol, float(constant), is_constant_first=True)
    return None


def compute_ranking_keys(by: Measure, counts: Counts) -> Floats | None:
    """Return the ranking keys of `by`, which increase with its values, or None if it has none."""
    key = find_ranking_key(by.node)
    return None if key is None else key.compute(counts)


def compute_surprisal(by: Measure, counts: Counts) -> Floats | None:
    """Return -log p if `by` has a ranking key, else None. It is highest for the patterns that `by` ranks first."""
    keys = compute_ranking_keys(by, counts)
    if keys is None:
        return None
    with np.errstate(invalid="ignore"):
        return 0 - convert_to_log_probability(-keys if by.descending else keys)  # unlike -x, 0 - x is never -0.0
