"""The base class of the predictors, which turn the class rules that fire in a row into a class."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import ClassVar, Literal, TypedDict

import numpy as np
lazy from scipy.sparse import csr_matrix

from rulealg.arrays.ragged import RaggedArray
from rulealg.arrays.types import Array, Indices
from rulealg.collections.rules import Rules
from rulealg.data.ingest import frames
from rulealg.data.labels import Labels, as_label_array
from rulealg.database import Database
from rulealg.errors import InvalidType, InvalidValue, NoData, UnknownLabel, format_names, pluralize, suggest_names
from rulealg.io.export.cells import escape_control_characters
from rulealg.io.saved.archive import Manifest, check_integrity
from rulealg.io.saved.arrays import unpack_floats
from rulealg.io.saved.patterns import pack_table, unpack_nested_table
from rulealg.io.saved.values import pack_typed_array, unpack_typed_array
from rulealg.learn.arguments import validate_floats
from rulealg.learn.counting import count_classes_by_first_rule
from rulealg.learn.explanation import Explanation, Explanations, format_explanation
from rulealg.learn.inputs import InputSchema, InputTable, TableLike
from rulealg.learn.itemset_list import ItemsetList
from rulealg.learn.matcher import ItemsetMatcher
from rulealg.learn.saving import SavableModel, pack_input_schema
from rulealg.model.items import Interval, Item, ItemKind, Label, as_label, get_label_aliases, item
from rulealg.validation import validate_choice
from rulealg_kernels.arrays import F64, I32

type Uncovered = Literal["default", "abstain", "error"]
type Costs = Mapping[tuple[Label, Label], float] | Sequence[Sequence[float]] | Array

ABSTENTION = -1  # in place of a class index
_MAX_REPR_RULES = 60
_EXPLANATION_BYTES_PER_MATCH = 40


class BasePredictor(SavableModel):
    """Rules whose heads are single items of one column, with a method to derive a class from those that fire.

    A subclass computes probabilities and the most probable class. This class adds costs, the handling of uncovered
    rows, explanations and printing. `DecisionList` documents the parameters and the attributes.
    """

    _TITLE: ClassVar[str]

    def __init__(
        self,
        rules: Rules,
        default: Label,
        *,
        uncovered: Uncovered,
        costs: Costs | None,
        classes: Iterable[Label] | None,
        columns: Sequence[str] | None,
    ) -> None:
        if not isinstance(rules, Rules):
            hint = "Call its .rules()." if hasattr(rules, "rules") else "For a list of rules, use Rules.of(..., db)."
            raise InvalidType(f"rules must be Rules; got {type(rules).__name__}.", parameter="rules", hint=hint)
        self.rules = rules
        self.uncovered: Uncovered = validate_choice(uncovered, "uncovered", ("default", "abstain", "error"))
        self._bodies = ItemsetList.from_side(rules.table, 0)
        heads = ItemsetList.from_side(rules.table, 1)
        self.target = _find_target(rules, heads, default)

        table = self._get_training_table()
        is_flat = table is not None and table.is_flat
        is_target_tested = any(body_item.column == self.target for body_item in self._bodies.items)
        if is_flat and is_target_tested and self.target is not None:
            raise InvalidValue(f"Some bodies test the target column {self.target!r}.", hint="Mine with body=.")

        head_labels = [head_item.value for head_item in heads.items]
        if classes is None:
            # Most labels of a column that bodies test too, such as one of products, are not classes.
            has_class_column = self.target is not None and not is_target_tested
            classes = _infer_classes(head_labels, default, self.target, table if has_class_column else None)
        self.classes: Array = classes if isinstance(classes, np.ndarray) else as_label_array(list(classes))
        self._class_labels = list(map(as_label, self.classes))
        class_indices = np.array(list(map(self._find_class_index, head_labels)), np.int32)
        self._head_classes = class_indices[heads.item_indices.values]
        self.costs = None if costs is None else self._build_cost_matrix(costs)

        if columns is None and table is not None and is_flat:
            columns = [name for name in table.column_names if name != self.target]
        self.input_schema = InputSchema(None if columns is None else list(columns), is_flat)

    def predict(self, X: TableLike) -> Array:
        """Predict the class of each row.

        Parameters
        ----------
        X : data frame, dict of columns, matrix or Database
            The rows. Only the columns that the bodies test are needed. Of a `Database`, each transaction is a row.

        Returns
        -------
        ndarray of shape (n_rows,)
            The most probable class or, with `costs`, the class with the lowest expected cost. With
            ``uncovered="abstain"`` the dtype is object, and an uncovered row has None.

        Raises
        ------
        UnknownColumn
            If X lacks a column that a body tests.
        InvalidValue
            If ``uncovered="error"`` and no rule covers some row.
        """
        return self._decode_classes(self._predict_class_indices(self._create_matcher(X)))

    def predict_proba(self, X: TableLike) -> F64:
        """Predict the probability of each class for each row.

        Parameters
        ----------
        X : data frame, dict of columns, matrix or Database
            The rows, as for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The probabilities, in the order of `classes`. `costs` has no effect on them.

        Raises
        ------
        UnknownColumn
            If X lacks a column that a body tests.
        InvalidValue
            If ``uncovered="error"`` and no rule covers some row.
        """
        matcher = self._create_matcher(X)
        if self.uncovered == "error":
            check_all_rows_covered(self._find_uncovered_rows(matcher))
        return self._compute_probabilities(matcher)

    def fired(self, X: TableLike) -> csr_matrix:
        """Find the rules that fire in each row. This needs SciPy.

        Parameters
        ----------
        X : data frame, dict of columns, matrix or Database
            The rows, as for `predict`.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_rows, n_rules)
            1 where the row contains the rule's body, and 0 elsewhere.

        Raises
        ------
        ResultTooLarge
            If the matrix would take more than half of the available memory.
        """
        return self._create_matcher(X).to_sparse_matrix()

    def explain(self, X: TableLike) -> Explanations:
        """Explain the prediction for each row.

        Parameters
        ----------
        X : data frame, dict of columns, matrix or Database
            The rows, as for `predict`.

        Returns
        -------
        sequence of Explanation
            For each row, its class, the rules that fired and the rules that decided. Each is created on access.

        Raises
        ------
        ResultTooLarge
            If the pairs of a row and a rule that fires would take more than half of the available memory.
        """
        matcher = self._create_matcher(X)
        predicted_classes = self._predict_class_indices(matcher)
        likeliest_classes = predicted_classes
        if self.costs is not None:
            has_abstained = predicted_classes == ABSTENTION
            likeliest_classes = np.where(has_abstained, ABSTENTION, self._find_likeliest_classes(matcher))
        rows_by_rule = matcher.list_matching_rows(_EXPLANATION_BYTES_PER_MATCH)
        rules_by_row = RaggedArray.from_pairs(rows_by_rule.values, rows_by_rule.row_indices, matcher.row_count)
        explain_row = partial(self._explain_row, predicted_classes, likeliest_classes, rules_by_row)
        return Explanations(matcher.row_count, explain_row)

    def __len__(self) -> int:
        return len(self.rules)

    def __repr__(self) -> str:
        return self._format_model(_MAX_REPR_RULES)

    def __str__(self) -> str:
        return self._format_model(len(self))

    @abstractmethod
    def _compute_probabilities(self, matcher: ItemsetMatcher) -> F64:
        """Return the class probabilities, with shape (rows, classes)."""

    @abstractmethod
    def _find_likeliest_classes(self, matcher: ItemsetMatcher) -> Indices:
        """Return a new array with the index of each row's most probable class."""

    @abstractmethod
    def _format_footer(self) -> str:
        """Return the line that is printed after the rules."""

    def _select_decisive_rules(self, fired_rules: I32, class_index: int) -> I32:
        """Return those of the rule indices `fired_rules` that made `class_index` the most probable class of a row."""
        return fired_rules.compress(self._head_classes[fired_rules] == class_index)

    def _format_rule(self, rule_index: int) -> str:
        rule = self.rules[rule_index]
        tests = list(map(repr, rule.body))
        if len(tests) > 1:
            tests = [f"({test})" if " or " in test else test for test in tests]
        (head_item,) = rule.head
        return escape_control_characters(
            f"if {' and '.join(tests)} then {head_item}  [{rule.count:,} of {rule.body_count:,}]"
        )

    def _format_model(self, max_rules: int) -> str:
        title = f"{self._TITLE} of {pluralize(len(self), 'rule')}"
        if self.costs is not None:
            title += ", for the likeliest class; with its costs, it predicts the cheapest"
        lines = [title, *map(self._format_rule, range(min(max_rules, len(self))))]
        if len(self) > max_rules:
            lines.append(f"... and {len(self) - max_rules:,} more")
        lines.append(escape_control_characters(self._format_footer()))
        return "\n".join(lines)

    @property
    def _class_items(self) -> list[Item]:
        return [Item(self.target, label) for label in self._class_labels]

    def _get_training_table(self) -> InputTable | None:
        """Return the rows that the rules were counted on, or None if they are not in memory."""
        data = self.rules.table.data
        return InputTable(data) if isinstance(data, Database) else None

    def _count_training_classes(self) -> F64 | None:
        """Return `count_classes_by_first_rule` of the training rows, or None without them or without a target."""
        table = self._get_training_table()
        if table is None or not (len(self.rules) or self.target):
            return None
        return count_classes_by_first_rule(self._bodies, self._class_items, table)

    def _find_class_index(self, label: Label) -> int:
        """Return the index in `classes` of a label, an item or a printed label, or raise `UnknownLabel`."""
        class_label = _resolve_class_label(label, self._class_labels)
        if class_label not in self._class_labels:
            raise UnknownLabel(f"There is no class {label!r}.", hint=suggest_names(label, self._class_labels))
        return self._class_labels.index(class_label)

    def _choose_default_class(self, default: Label, class_counts: F64 | None) -> int:
        """Return the index of `default` or, if that is None, of the most frequent class among the uncovered rows."""
        if default is not None:
            return self._find_class_index(default)
        if class_counts is None:
            raise NoData(
                "The default class cannot be inferred without rules and their data.", hint="Name it with default=."
            )
        return find_majority_class(class_counts[-1], tie_break_counts=class_counts.sum(axis=0))

    def _build_cost_matrix(self, costs: Costs) -> F64:
        """Return `costs` as a matrix by true and predicted class. An error that a dict omits costs 1."""
        class_count = len(self.classes)
        if frames.is_frame(costs):
            raise InvalidType(
                "costs must not be a data frame, whose labels would be ignored.",
                parameter="costs",
                hint="Pass a dict: costs.stack().to_dict().",
            )
        if not isinstance(costs, Mapping):
            return validate_floats(costs, "costs, by true class and predicted class,", [(class_count, class_count)])
        matrix = 1 - np.eye(class_count)
        for pair, cost in costs.items():
            if not isinstance(pair, tuple) or len(pair) != 2:
                raise InvalidType(
                    f"Each key of costs must be a pair (true class, predicted class); got {pair!r}.", parameter="costs"
                )
            true_index, predicted_index = map(self._find_class_index, pair)
            matrix[true_index, predicted_index] = validate_floats(cost, "A value of costs", [()])
        return matrix

    def _create_matcher(self, X: TableLike | InputTable) -> ItemsetMatcher:
        return ItemsetMatcher(self._bodies, self.input_schema.read_table(X))

    def _predict_class_indices(self, matcher: ItemsetMatcher) -> Indices:
        """Return the index of each row's predicted class, or `ABSTENTION`."""
        if self.costs is None:
            class_indices = self._find_likeliest_classes(matcher)
        else:
            class_indices = (self._compute_probabilities(matcher) @ self.costs).argmin(axis=1)
        if self.uncovered == "error":
            check_all_rows_covered(self._find_uncovered_rows(matcher))
        elif self.uncovered == "abstain":
            class_indices[self._find_uncovered_rows(matcher)] = ABSTENTION
        return class_indices

    def _find_uncovered_rows(self, matcher: ItemsetMatcher) -> Indices:
        return np.flatnonzero(matcher.find_first_matches() == len(self.rules))

    def _decode_classes(self, class_indices: Indices) -> Array:
        """Return the class at each index, and None for `ABSTENTION`."""
        labels = np.append(self.classes.astype(object), [None]) if self.uncovered == "abstain" else self.classes
        return labels.take(class_indices)

    def _explain_row(
        self, predicted_classes: Indices, likeliest_classes: Indices, rules_by_row: RaggedArray, row: int
    ) -> Explanation:
        """Return the explanation of row index `row`. The other arguments have an entry for every row of X."""
        fired_rules = rules_by_row[row]
        decisive_rules = self._select_decisive_rules(fired_rules, int(likeliest_classes[row]))
        class_indices = np.array([predicted_classes[row], likeliest_classes[row]])
        prediction, likeliest = map(as_label, self._decode_classes(class_indices))
        rule_lines = list(map(self._format_rule, fired_rules.tolist()))
        return Explanation(
            prediction,
            fired=Rules(self.rules.table.take(fired_rules)),
            decisive=Rules(self.rules.table.take(decisive_rules)),
            text=format_explanation(prediction, likeliest, rule_lines, np.isin(fired_rules, decisive_rules).tolist()),
        )

    def _pack_common_keys(self) -> Manifest:
        """Return the keys that the manifest of every predictor has, other than "kind"."""
        return {
            "rules": pack_table(self.rules.table),
            "classes": pack_typed_array(self.classes),
            "costs": None if self.costs is None else self.costs.ravel(),
            **pack_input_schema(self.input_schema),
        }

    def _pack_default(self, class_index: int) -> Manifest:
        """Return the keys that specify the prediction for an uncovered row."""
        return {"target": self.target, "default": int(class_index), "uncovered": self.uncovered}


class CommonArguments(TypedDict):
    """The arguments that the constructor of every predictor takes from a manifest."""

    rules: Rules
    classes: Array
    costs: F64 | None


def unpack_common_arguments(manifest: Manifest) -> CommonArguments:
    """Pop the rules, classes and costs of a predictor. Its constructor checks that they agree with each other."""
    rules = Rules(unpack_nested_table(manifest.pop("rules"), "rules"))
    classes = unpack_typed_array(manifest.pop("classes"))
    check_integrity(classes.ndim == 1, "the classes")
    costs = manifest.pop("costs")
    if costs is not None:
        costs = unpack_floats(costs, "the costs", (len(classes), len(classes)))
    return CommonArguments(rules=rules, classes=classes, costs=costs)


def unpack_default(manifest: Manifest, classes: Array) -> Item:
    """Pop "target" and "default", and return the default class as an item of the target column."""
    target = manifest.pop("target")
    class_index = manifest.pop("default")
    check_integrity(isinstance(target, str | None), "the target")
    check_integrity(type(class_index) is int and 0 <= class_index < len(classes), "the default class")
    return Item(target, as_label(classes[class_index]))


def check_all_rows_covered(uncovered_rows: Indices) -> None:
    """Raise `InvalidValue` if there are any `uncovered_rows`, as ``uncovered="error"`` requires."""
    if len(uncovered_rows):
        raise InvalidValue(
            f"No rule covers {pluralize(len(uncovered_rows), 'row')}; the first is at position {uncovered_rows[0]}."
        )


def find_majority_class(class_counts: F64, tie_break_counts: F64) -> int:
    """Return the index of the highest of `class_counts`. A tie goes by `tie_break_counts`, then to the lowest index."""
    return int(np.lexsort((-tie_break_counts, -class_counts))[0])


def _find_target(rules: Rules, heads: ItemsetList, default: Label) -> str | None:
    """Return the one column of the heads. Without rules, return that of `default` if it is an item."""
    long_head_indices = np.flatnonzero(heads.item_indices.sizes > 1)
    if len(long_head_indices):
        raise InvalidValue(
            f"Each head must be one item; got the rule {rules[int(long_head_indices[0])]}.", hint="Use .head_size(1)."
        )
    column_names = {head_item.column for head_item in heads.items}
    if len(column_names) > 1:
        raise InvalidValue(
            f"The heads are in several columns: {format_names(sorted(map(str, column_names)))}.",
            hint="Mine with head=.",
        )
    if column_names:
        return column_names.pop()
    return default.column if isinstance(default, Item) else None


def _infer_classes(
    head_labels: list[Label], default: Label, target: str | None, table: InputTable | None
) -> list[Label]:
    """Return `head_labels` and the labels or bins of `target` in `table`, sorted. Without `table`, add `default`."""
    labels = list(head_labels)
    if table is not None:
        target_values = table.view.get_item_values(table.view.source.resolve_name(target)).values
        labels += [value for value in target_values if isinstance(value, Interval) or not isinstance(value, ItemKind)]
    elif default is not None:
        labels.append(_resolve_class_label(default, head_labels))
    return Labels.from_values(labels).values


def _resolve_class_label(reference: Label, class_labels: Sequence[Label]) -> Label:
    """Return the label that `reference` stands for: a label, an item, or the printed text of one of `class_labels`."""
    label = item(reference).value
    if label in class_labels:
        return label
    return next((class_label for class_label in class_labels if label in get_label_aliases(class_label)), label)
