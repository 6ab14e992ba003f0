"""Convert a decision list to an equivalent decision tree, as a reduced decision diagram is built.

Each item tests one *variable*. In a flat table that is the item's column; elsewhere it is whether the item occurs. A
*case* is a set of a variable's values on which all items agree, and a set of cases is a bit mask in an `int`. Bit 0 of
a column is its missing value. The infinitely many high bits of a negative mask stand for the values that no item names.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

from rulealg.errors import ResultTooLarge
from rulealg.learn.itemset_list import ItemsetList
from rulealg.learn.tree import MAX_TREE_DEPTH, Tree, TreeSettings, create_split
from rulealg.model.items import Interval, Item, Label, Missing, Not, Term, get_label_type, matches_label, strip_negation

# The indices of the items of a rule's body that are not yet known to hold, and the index of the rule's class.
type _PendingRule = tuple[tuple[int, ...], int]
type _PendingRules = tuple[_PendingRule, ...]

_ALL_CASES = -1
_MISSING_CASE = 1
_MAX_EXTRA_SUBPROBLEMS = 10_000  # beyond `max_leaves`; some subproblems turn out to need no node


class _CaseMasks(NamedTuple):
    """The variable of each item, the cases in which each item holds, and the possible cases of each variable."""

    item_variables: list[int]
    item_cases: list[int]
    variable_cases: dict[int, int]


class TreeBuilder:
    """Builds a tree that tests the items of the first rule that can still fire, and skips tests with known results.

    Parameters
    ----------
    bodies : ItemsetList
        The body of each rule, in order.
    leaves : mapping of int to Tree
        The leaf for each class index.
    settings : TreeSettings
        The settings of those leaves.
    allows_missing : bool
        Whether the tree must agree with the list on rows with missing values.
    max_leaves : int
        The limit on the number of leaves.
    """

    def __init__(
        self,
        bodies: ItemsetList,
        leaves: Mapping[int, Tree],
        settings: TreeSettings,
        *,
        allows_missing: bool,
        max_leaves: int,
    ) -> None:
        self._bodies = bodies
        self._leaves = leaves
        self._max_leaves = max_leaves
        self._is_flat = settings.input_schema.is_flat
        self._masks = (
            _encode_column_cases(bodies.items, allows_missing) if self._is_flat else _encode_item_cases(bodies.items)
        )
        self._subtrees: dict[tuple[_PendingRules, tuple[int, ...]], Tree] = {}
        # Equal subtrees are one object, so a test with equal branches is detected by identity.
        self._unique_nodes: dict[tuple[int, Tree, Tree], Tree] = {}

    def build_tree(self, outcome_classes: list[int]) -> Tree:
        """Return the root, given the class index of each rule and then that of the default.

        Raises
        ------
        ResultTooLarge
            If the tree would have too many leaves or levels.
        """
        item_indices = [tuple(self._bodies.item_indices[index].tolist()) for index in range(len(self._bodies))]
        item_indices.append(())  # the default is a rule with an empty body
        rules = _drop_rules_implied_by_default(list(zip(item_indices, outcome_classes)))
        if self._is_flat:
            for variable, cases in self._masks.variable_cases.items():
                rules = self._restrict_rules(rules, variable, cases)
        return self._build_subtree(rules, self._masks.variable_cases, depth=0)

    def _restrict_rules(self, rules: _PendingRules, variable: int, cases: int) -> _PendingRules:
        """Return the rules that remain if `variable` is in `cases`, up to the first that is certain to fire."""
        item_variables, item_cases, _ = self._masks
        remaining_rules = []
        for body, class_index in rules:
            can_fire = all(item_variables[item] != variable or item_cases[item] & cases for item in body)
            if can_fire:
                untested = tuple(item for item in body if item_variables[item] != variable or cases & ~item_cases[item])
                remaining_rules.append((untested, class_index))
                if not untested:
                    break
        return _drop_rules_implied_by_default(remaining_rules)

    def _build_subtree(self, rules: _PendingRules, possible_cases: dict[int, int], depth: int) -> Tree:
        """Return the tree for `rules`, given the cases that each variable can still be in. Results are memoized."""
        first_body, first_class = rules[0]
        if not first_body:
            return self._leaves[first_class]
        item_variables, item_cases, _ = self._masks
        pending_items = [item for body, _ in rules for item in body]
        pending_variables = sorted({item_variables[item] for item in pending_items})
        key = (rules, tuple(possible_cases[variable] for variable in pending_variables))
        if key in self._subtrees:
            return self._subtrees[key]
        if depth >= MAX_TREE_DEPTH or len(self._subtrees) > self._max_leaves + _MAX_EXTRA_SUBPROBLEMS:
            raise self._create_size_error()

        test_item = max(first_body, key=pending_items.count)  # the item that the most rules share
        variable = item_variables[test_item]
        branches = []
        for test_cases in (item_cases[test_item], ~item_cases[test_item]):
            cases = possible_cases[variable] & test_cases
            branch_rules = self._restrict_rules(rules, variable, cases)
            branches.append(self._build_subtree(branch_rules, possible_cases | {variable: cases}, depth + 1))
        yes, no = branches
        if yes is no:
            subtree = yes
        else:
            node = create_split(Tree, self._bodies.items[test_item], yes, no)
            subtree = self._unique_nodes.setdefault((test_item, yes, no), node)
        if subtree.leaves > self._max_leaves or subtree.depth > MAX_TREE_DEPTH:
            raise self._create_size_error()
        self._subtrees[key] = subtree
        return subtree

    def _create_size_error(self) -> ResultTooLarge:
        return ResultTooLarge(
            f"The tree needs more than {self._max_leaves:,} leaves or {MAX_TREE_DEPTH} levels, because each way of "
            "failing a rule repeats the rules after it.",
            hint="Prune or truncate the list first, or raise max_leaves=.",
        )


def _drop_rules_implied_by_default(rules: list[_PendingRule]) -> _PendingRules:
    """Remove the trailing rules that have the class of the last one, which always fires."""
    _, default_class = rules[-1]
    while len(rules) > 1 and rules[-2][1] == default_class:
        del rules[-2]
    return tuple(rules)


def _encode_item_cases(items: Sequence[Item]) -> _CaseMasks:
    """Return the masks for baskets or a long table, where each item is independent of all but its own negation."""
    variables: dict[Item, int] = {}
    item_variables = [
        variables.setdefault(Item(item.column, strip_negation(item.value)), len(variables)) for item in items
    ]
    item_cases = [~1 if isinstance(item.value, Not) else 1 for item in items]
    return _CaseMasks(item_variables, item_cases, dict.fromkeys(variables.values(), _ALL_CASES))


def _encode_column_cases(items: Sequence[Item], allows_missing: bool) -> _CaseMasks:
    """Return the masks for a flat table, where a row has one value in each column."""
    tests_by_column: dict[str | None, list[Label]] = defaultdict(list)
    for item in items:
        tests_by_column[item.column].append(strip_negation(item.value))
    variables = {column: variable for variable, column in enumerate(tests_by_column)}
    case_values = {column: _list_case_values(tests) for column, tests in tests_by_column.items()}

    item_cases = []
    for item in items:
        test = strip_negation(item.value)
        cases = sum(_is_passing_case(test, value) << bit for bit, value in enumerate(case_values[item.column]))
        item_cases.append(~cases if isinstance(item.value, Not) else cases)

    variable_cases = {}
    for column, tests in tests_by_column.items():
        is_numeric = any(isinstance(test, Interval) for test in tests)  # then the listed cases are exhaustive
        cases = (1 << len(case_values[column])) - 1 if is_numeric else _ALL_CASES
        variable_cases[variables[column]] = cases if allows_missing else cases & ~_MISSING_CASE
    return _CaseMasks([variables[item.column] for item in items], item_cases, variable_cases)


def _list_case_values(tests: Iterable[Label]) -> list[Label]:
    """Return a value for each case: None, each value that `tests` name, and an `Interval` between adjacent numbers."""
    named_values: set[Label] = {-inf, inf}
    for test in tests:
        if isinstance(test, Interval):
            named_values.update((test.low, test.high))
        elif isinstance(test, Term):
            named_values.update(test.members)
        else:
            named_values.add(test)
    named_values.discard(Missing())
    numbers = sorted(value for value in named_values if get_label_type(value) == "number")
    return [None, *named_values, *(Interval(low, high) for low, high in pairwise(numbers))]


def _is_passing_case(test: Label, case_value: Label) -> bool:
    """Return whether a value from `_list_case_values` passes `test`, which is not a negation."""
    if isinstance(case_value, Interval):  # the numbers strictly between two adjacent named ones
        return isinstance(test, Interval) and test.low <= case_value.low and case_value.high <= test.high
    return matches_label(test, case_value)
