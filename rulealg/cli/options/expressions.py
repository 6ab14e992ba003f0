"""Parsers of conditions, predicates and measures in Python's syntax. The text is never executed."""

import ast
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from inspect import isroutine
from itertools import pairwise
from math import inf
from types import SimpleNamespace
from typing import Any, NoReturn, cast

import numpy as np

from rulealg import agg
from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.algebra.leaves import evaluate_leaf
from rulealg.algebra.table import DatabaseFingerprint, PatternTable
from rulealg.arrays.ragged import RaggedArray
from rulealg.cli.types import AnyCollection
from rulealg.collections.rules import Rules
from rulealg.collections.subqueries import OtherPattern, Subquery, exists, other, subquery
from rulealg.data.vocabulary import Vocabulary
from rulealg.errors import InvalidValue, RulealgError, suggest_names
from rulealg.expressions.conditions import ColumnExpression, Condition, DateNamespace, TextNamespace, col, has
from rulealg.expressions.hints import suggest_measure, suggest_predicate
from rulealg.expressions.nodes import Node
from rulealg.expressions.predicates import (
    Predicate,
    body_contains,
    body_within,
    contains,
    head_contains,
    head_within,
    within,
)
from rulealg.measures.base import BUILT_IN_MEASURES, Measure, as_measure
from rulealg.measures.covers import TransactionSet, cover
from rulealg.measures.sets import SetExpression, body, head, items
from rulealg.messages import MessageLike
from rulealg.model.items import Item, Label, item
from rulealg.model.protocols import BaseExpression

_RESULT_NAMES = ("patterns", "rules", "itemsets", "subgroups")
_AGGREGATES = SimpleNamespace({name: getattr(agg, name) for name in agg.__all__})

# The only objects that have members in an expression. A member must be public, and a method or one of these itself.
# In the arguments of a method of the first kind, a bare name is a column.
_DATA_RECEIVER_TYPES = (ColumnExpression, DateNamespace, SetExpression, SimpleNamespace, TextNamespace, TransactionSet)
_RECEIVER_TYPES = (*_DATA_RECEIVER_TYPES, Measure, OtherPattern, Subquery)
_LABEL_FUNCTIONS = (body_contains, body_within, col, contains, has, head_contains, head_within, item, within)


def _test_membership(member: object, container: object) -> Predicate | Condition:
    """Return `member in container`: a predicate for a set expression, and otherwise a condition on a column."""
    if isinstance(container, SetExpression):
        return container >= {member}
    if not isinstance(member, ColumnExpression):
        raise SyntaxError
    return member.is_in(container)


def _raise_to_power(base: Any, exponent: float) -> object:
    """Return `base ** exponent`, in floats for an integer base, since 9**9**9 in integers would not finish."""
    return (float(base) if isinstance(base, int) else base) ** exponent


_FUNCTION_BY_OPERATOR: dict[type[ast.AST], Callable[..., object]] = {
    ast.And: operator.and_,
    ast.BitAnd: operator.and_,
    ast.Or: operator.or_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.Not: operator.invert,
    ast.Invert: operator.invert,
    ast.USub: operator.neg,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: _raise_to_power,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: _test_membership,
    ast.NotIn: lambda member, container: operator.invert(_test_membership(member, container)),
}


@dataclass(frozen=True, repr=False)
class _UnboundText(Node):
    """A whole predicate or measure that names the command's result. It is parsed again once that exists."""

    text: str

    def __repr__(self) -> str:
        return self.text


@evaluate_leaf.register(_UnboundText)
def _reject_unbound_text(node: _UnboundText, table: PatternTable) -> NoReturn:
    raise InvalidValue(
        f"{node.text!r} reads the whole result, so it cannot be evaluated during the search.",
        hint="Use it in --where, --sort or --measures, and without --parts.",
    )


@dataclass(frozen=True)
class _Grammar[Result]:
    """One kind of expression.

    Attributes
    ----------
    result_type : type
        The class of a complete expression.
    resolve_name : callable
        Returns the column or the measure that a bare name stands for, if it is not in `values`.
    functions : mapping
        The functions that may be called, by name.
    example : str
        A valid expression, for the error message.
    values : mapping
        The other objects that have a name.
    suggest_form : callable, optional
        Returns the hint for an expression that is not of `result_type`.
    """

    result_type: type[Result]
    resolve_name: Callable[[str], object]
    functions: Mapping[str, Callable[..., object]]
    example: str
    values: Mapping[str, object] = field(default_factory=dict)
    suggest_form: Callable[[object], MessageLike | None] | None = None

    def parse_text(self, text: str) -> Result:
        """Return the expression that `text` spells, or raise `ValueError`."""
        try:
            expression = self._build_expression(ast.parse(text.strip(), mode="eval").body)
        except RulealgError as error:
            raise ValueError(str(error)) from None
        except RecursionError, MemoryError:  # Python's parser raises the latter when its stack overflows
            raise ValueError("The expression nests too deep.") from None
        except SyntaxError, LookupError, TypeError, AttributeError, ArithmeticError:
            expression = None
        if not isinstance(expression, self.result_type):
            hint = (
                self.suggest_form(expression) if self.suggest_form and isinstance(expression, BaseExpression) else None
            )
            raise InvalidValue(f"Expected something like '{self.example}'; got {text!r:.200}.", hint=hint)
        return expression

    def with_result(self, patterns: AnyCollection) -> _Grammar[Result]:
        """Return this grammar with `patterns` as the value of each of `_RESULT_NAMES`."""
        return replace(self, values={**self.values, **dict.fromkeys(_RESULT_NAMES, patterns)})

    def _build_expression(self, node: ast.expr) -> object:
        """Return the constant or the rulealg expression for a syntax tree. Raise `SyntaxError` for other syntax."""
        build = self._build_expression
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name("inf"):
                return inf
            case ast.Name(name):
                return self.values[name] if name in self.values else self.resolve_name(name)
            case ast.List(elements) | ast.Tuple(elements):
                return list(map(build, elements))
            case ast.Set(elements):
                return frozenset(map(build, elements))
            case ast.Call(ast.Name("set"), [], []):
                return frozenset()
            case ast.UnaryOp(unary_operator, operand):
                return _FUNCTION_BY_OPERATOR[type(unary_operator)](build(operand))
            case ast.BinOp(left, binary_operator, right):
                return _FUNCTION_BY_OPERATOR[type(binary_operator)](build(left), build(right))
            case ast.BoolOp(boolean_operator, operands):
                return reduce(_FUNCTION_BY_OPERATOR[type(boolean_operator)], map(build, operands))
            case ast.Compare(left, comparison_operators, comparators):  # a chain is a conjunction
                operand_pairs = pairwise(map(build, [left, *comparators]))
                comparisons = (
                    _FUNCTION_BY_OPERATOR[type(comparison_operator)](*pair)
                    for comparison_operator, pair in zip(comparison_operators, operand_pairs)
                )
                return reduce(operator.and_, comparisons)
            case ast.Attribute(receiver, name):
                return _get_member(self._build_receiver(receiver), name, is_called=False)
            case ast.Subscript(receiver, index) if isinstance(pattern := build(receiver), OtherPattern):
                return pattern[cast(Measure, build(index))]  # it validates its argument, and takes other kinds too
            case ast.Call(ast.Name(name)):
                return self._call_function(name, node)
            case ast.Call(ast.Attribute(receiver, name)):
                return self._call_method(self._build_receiver(receiver), name, node)
        raise SyntaxError

    def _build_receiver(self, node: ast.expr) -> object:
        """Return the object before a dot. Only there is `agg` reserved, so that it can still name a column."""
        return _AGGREGATES if isinstance(node, ast.Name) and node.id == "agg" else self._build_expression(node)

    def _call_function(self, name: str, call: ast.Call) -> object:
        if name not in self.functions:
            raise InvalidValue(f"There is no function {name!r}.", hint=suggest_names(name, self.functions))
        bare_names = [argument.id for argument in call.args if isinstance(argument, ast.Name)]
        if bare_names and self.functions[name] in _LABEL_FUNCTIONS:
            raise InvalidValue(f'A label goes in quotes: {name}("{bare_names[0]}").')
        return self.apply_arguments(self.functions[name], call)

    def _call_method(self, receiver: object, name: str, call: ast.Call) -> object:
        takes_columns = isinstance(receiver, _DATA_RECEIVER_TYPES) and name != "isdisjoint"
        grammar = _CONDITION_GRAMMAR if takes_columns else self
        return grammar.apply_arguments(_get_member(receiver, name, is_called=True), call)

    def apply_arguments(self, function: object, call: ast.Call) -> object:
        """Return the result of `function` for the arguments of `call`, which are built in this grammar."""
        if not callable(function) or not all(keyword.arg for keyword in call.keywords):
            raise SyntaxError
        keywords = {str(keyword.arg): self._build_expression(keyword.value) for keyword in call.keywords}
        return function(*map(self._build_expression, call.args), **keywords)


def _get_member(receiver: object, name: str, *, is_called: bool) -> object:
    """Return the method, or else the property, `name` of `receiver`. Raise an error unless it is in the language."""
    if not isinstance(receiver, _RECEIVER_TYPES):
        raise SyntaxError
    member = None if name.startswith("_") else getattr(receiver, name, None)
    if not (isroutine(member) or isinstance(member, _RECEIVER_TYPES)):
        public_names = [known for known in dir(receiver) if not known.startswith("_") and known not in ("node", name)]
        hint = suggest_names(name, public_names)
        if isinstance(receiver, ColumnExpression):
            hint = f"{receiver} is a column here. {hint}"
        raise InvalidValue(f"There is no method or property {name!r}.", hint=hint)
    if isroutine(member) != is_called:
        raise InvalidValue(f"{name} is a property: omit the parentheses." if is_called else f"Call it: {name}(...).")
    return member


def _resolve_measure(name: str) -> Measure:
    """Return the built-in measure `name`, or raise an error that also suggests the other names and attributes."""
    if name not in BUILT_IN_MEASURES and name != "mean":  # for which `as_measure` has its own advice
        suggestion = suggest_names(name, [*BUILT_IN_MEASURES, *_PATTERN_VALUES, *_RESULT_NAMES])
        hint = f"{suggestion} An attribute of the items goes inside a set's method, as in items.any({name} > 5)."
        raise InvalidValue(f"There is no measure {name!r}.", hint=hint)
    return as_measure(name)


_CONDITION_GRAMMAR = _Grammar(
    Condition,
    resolve_name=col,
    functions={"col": col, "has": has, "item": item, "is_null": ColumnExpression.is_null},
    example='price > 100 and country == "France"',
)
_PATTERN_VALUES = {"body": body, "head": head, "items": items, "cover": cover, "other": other}
_PATTERN_FUNCTIONS: dict[str, Callable[..., object]] = {
    function.__name__: function for function in (*_LABEL_FUNCTIONS, exists, subquery)
}
_PREDICATE_GRAMMAR = _Grammar(
    Predicate,
    resolve_name=_resolve_measure,
    functions=_PATTERN_FUNCTIONS,
    example='lift > 1.2 and body_contains("milk")',
    values=_PATTERN_VALUES,
    suggest_form=suggest_predicate,
)
_MEASURE_GRAMMAR = _Grammar(
    Measure,
    resolve_name=_resolve_measure,
    functions=_PATTERN_FUNCTIONS,
    example="support * lift",
    values=_PATTERN_VALUES,
    suggest_form=suggest_measure,
)
_UTILITY_GRAMMAR = _Grammar(ColumnExpression, resolve_name=col, functions={"col": col}, example="quantity * price")


def parse_condition(text: str) -> Condition:
    """Parse a condition on data, in which a bare name is a column."""
    return _CONDITION_GRAMMAR.parse_text(text)


def parse_predicate(text: str) -> Predicate:
    """Parse a predicate on patterns, in which a bare name is a measure. See `bind_predicate` for subqueries."""
    return _parse_pattern_expression(text, _PREDICATE_GRAMMAR)


def parse_measure(text: str) -> Measure:
    """Parse a measure. See `bind_measure` for subqueries."""
    return _parse_pattern_expression(text, _MEASURE_GRAMMAR)


def parse_measures(text: str) -> list[Measure]:
    """Parse measures that are separated by commas. Each may be in quotes."""
    text = text.strip()
    try:
        root = ast.parse(text, mode="eval").body
    except SyntaxError, RecursionError, MemoryError:
        return [parse_measure(text)]  # which reports the error
    elements = root.elts if isinstance(root, ast.Tuple) else [root]
    return [
        parse_measure(
            str(element.value if isinstance(element, ast.Constant) else ast.get_source_segment(text, element))
        )
        for element in elements
    ]


def _parse_pattern_expression[Result: (Predicate, Measure)](text: str, grammar: _Grammar[Result]) -> Result:
    """Parse `text`. If it has a subquery, only validate it, with no rules as the result, and return it unbound."""
    no_indices = np.empty(0, np.int32)
    no_counts = np.empty(0, np.int64)
    no_itemsets = ItemsetTable(Vocabulary(()), RaggedArray.from_lists([]), no_counts)
    no_rules = Rules(PatternTable(no_itemsets, (no_indices, no_indices), no_counts, DatabaseFingerprint(0, b"")))
    expression = grammar.with_result(no_rules).parse_text(text)
    names = {node.id for node in ast.walk(ast.parse(text.strip())) if isinstance(node, ast.Name)}
    return expression if names.isdisjoint(["exists", "subquery"]) else grammar.result_type(_UnboundText(text.strip()))


def is_unbound(expression: Predicate | Measure | None) -> bool:
    """Return whether `expression` has a subquery over the command's result, and so must be bound to it."""
    return expression is not None and isinstance(expression.node, _UnboundText)


def bind_predicate(predicate: Predicate, patterns: AnyCollection) -> Predicate:
    """Return a parsed `predicate` in which `patterns`, the command's result, is the collection of each subquery."""
    if not is_unbound(predicate):
        return predicate
    return _PREDICATE_GRAMMAR.with_result(patterns).parse_text(repr(predicate))


def bind_measure(measure: Measure, patterns: AnyCollection) -> Measure:
    """Return the same as `bind_predicate` for a parsed `measure`, which keeps its text as its name."""
    if not is_unbound(measure):
        return measure
    return _MEASURE_GRAMMAR.with_result(patterns).parse_text(measure.name).named(measure.name)


def parse_utility(text: str) -> ColumnExpression | str:
    """Parse arithmetic on columns. Text without an arithmetic operator is the name of a column, and is returned."""
    has_operator = any(symbol in text for symbol in "*/+-")
    return _UTILITY_GRAMMAR.parse_text(text) if has_operator else text


def resolve_label(text: str, items: Iterable[Item]) -> Item | Label:
    """Return what a word on the command line refers to among `items`.

    In order of preference it is an item that prints as `text`, the text label `text`, or another label that prints as
    it, such as the number 39. If there is none, `text` is returned.
    """
    matching_values = []
    for candidate in items:
        if candidate.column is not None and repr(candidate) == text:
            return candidate
        if str(candidate.value) == text:
            matching_values.append(candidate.value)
    return text if not matching_values or text in matching_values else matching_values[0]
