"""A predictor in which the first rule that fires decides."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rulealg.arrays.types import Indices
from rulealg.collections.rules import Rules
from rulealg.errors import InvalidValue, NoData
from rulealg.io.saved.archive import Manifest
from rulealg.io.saved.arrays import unpack_floats
from rulealg.learn.arguments import validate_floats
from rulealg.learn.counting import compute_smoothed_shares, count_classes_by_first_rule
from rulealg.learn.matcher import ItemsetMatcher
from rulealg.learn.predictor import (
    ABSTENTION,
    BasePredictor,
    Costs,
    Uncovered,
    find_majority_class,
    unpack_common_arguments,
    unpack_default,
)
from rulealg.learn.pruning import select_by_coverage
from rulealg.learn.saving import unpack_input_schema
from rulealg.learn.tree import Tree, TreeSettings
from rulealg.learn.tree_builder import TreeBuilder
from rulealg.model.items import Item, Label, as_label
from rulealg.validation import validate_integer
from rulealg_kernels.arrays import F64, I32


class DecisionList(BasePredictor):
    """A classifier that applies class rules in order: the first rule whose body a row contains gives its class.

    Parameters
    ----------
    rules : Rules
        The rules, in order. Their heads must be single items of one column.
    default : label or Item, optional
        The class of a row that no rule covers. If omitted, it is the most frequent class among the uncovered rows of
        the rules' database.
    uncovered : {"default", "abstain", "error"}, default "default"
        Whether a row that no rule covers gets `default`, gets None, or raises `InvalidValue`.
    costs : array-like of shape (n_classes, n_classes) or dict, optional
        The cost of each prediction, by true class and predicted class. A dict maps such pairs to costs, and an error
        that it omits costs 1. With costs, `predict` returns the class with the lowest expected cost.
    classes : iterable of labels, optional
        All classes, in order. By default they are the sorted labels of the heads and of the target column.
    probabilities : array-like of shape (n_rules + 1, n_classes), optional
        The class probabilities of a row that each rule decides, and then of an uncovered row. By default they are the
        smoothed class shares of such rows in the rules' database; without one, they come from each rule's counts.
    columns : sequence of str, optional
        The names of the columns of a matrix X. By default they are those of the rules' database, without the target.

    Attributes
    ----------
    rules : Rules
        The rules, in order.
    target : str or None
        The column of the heads; None for baskets.
    classes : ndarray of shape (n_classes,)
        The classes, in the order of the columns of `predict_proba`.
    default : label
        The default class.
    probabilities : ndarray of shape (n_rules + 1, n_classes)
        The probabilities of a row that each rule decides, and then of an uncovered row.
    costs : ndarray of shape (n_classes, n_classes) or None
        The cost matrix.
    uncovered : str
        The handling of uncovered rows.

    Raises
    ------
    InvalidValue
        If the heads are not single items of one column, a body tests that column, or the rules have conditions.
    NoData
        If `default` is omitted and the rules have no database.

    See Also
    --------
    RuleSet : Combines all rules that fire, by vote or by weight.
    RuleClassifier : Learns a decision list with ``ordered=True``.

    Examples
    --------
    >>> table = {"sky": ["rain", "rain", "sun", "sun", "fog"], "play": ["no", "no", "yes", "yes", "no"]}
    >>> rules = ra.Database.from_table(table).rules(min_count=2, body="sky", head="play").sort()
    >>> model = ra.learn.DecisionList(rules)
    >>> model
    Decision list of 2 rules
    1. if sky=rain then play=no  [2 of 2]
    2. if sky=sun then play=yes  [2 of 2]
    otherwise play=no
    >>> model.predict({"sky": ["sun", "snow"]}).tolist()
    ['yes', 'no']
    """

    _TITLE = "Decision list"

    def __init__(
        self,
        rules: Rules,
        default: Label = None,
        *,
        uncovered: Uncovered = "default",
        costs: Costs | None = None,
        classes: Iterable[Label] | None = None,
        probabilities: ArrayLike | None = None,
        columns: Sequence[str] | None = None,
    ) -> None:
        super().__init__(rules, default, uncovered=uncovered, costs=costs, classes=classes, columns=columns)
        class_counts = self._count_training_classes() if default is None or probabilities is None else None
        default_class = self._choose_default_class(default, class_counts)
        self.default: Label = as_label(self.classes[default_class])
        self._outcome_classes = np.append(self._head_classes, np.int32(default_class))  # of each rule, then of none
        if probabilities is None:
            if class_counts is None:
                class_counts = self._estimate_class_counts()
            self.probabilities = compute_smoothed_shares(class_counts, self._outcome_classes)
        else:
            shape = (len(rules) + 1, len(self.classes))
            self.probabilities = validate_floats(probabilities, "probabilities", [shape], minimum=0)
            if not np.allclose(self.probabilities.sum(axis=1), 1):
                raise InvalidValue("Each row of probabilities must sum to 1.", parameter="probabilities")

    def pruned(self, min_count: int = 1) -> DecisionList:
        """Prune the list by database coverage, as CBA does, and choose the default class again.

        The rules are then truncated at the length that makes the fewest errors on their database.

        Parameters
        ----------
        min_count : int, default 1
            A rule is retained if it correctly classifies this many rows that no earlier retained rule covers.

        Returns
        -------
        DecisionList
            A list with the same classes, costs and handling of uncovered rows.

        Raises
        ------
        NoData
            If the rules have no database in memory, as after `rulealg.load`.

        Examples
        --------
        >>> table = {"sky": ["rain", "rain", "sun", "sun", "fog"], "play": ["no", "no", "yes", "yes", "no"]}
        >>> rules = ra.Database.from_table(table).rules(min_count=1, body="sky", head="play")
        >>> ra.learn.DecisionList(rules.sort("lift")).pruned()
        Decision list of 1 rule
        1. if sky=sun then play=yes  [2 of 2]
        otherwise play=no
        """
        table = self._get_training_table()
        if table is None:
            raise NoData("Pruning needs the rules' database in memory.", hint="Create the list from rules.on(db).")
        if not len(self):
            return self
        min_count = validate_integer(min_count, "min_count", 1)
        is_selected = select_by_coverage(self._bodies, self._head_classes, self._class_items, table, min_count)
        rule_indices = np.flatnonzero(is_selected)
        class_counts = count_classes_by_first_rule(self._bodies.take_itemsets(rule_indices), self._class_items, table)

        # Entry i of these two arrays is for the list of the first i selected rules.
        uncovered_counts = class_counts[::-1].cumsum(axis=0)[::-1]
        correct_by_rule = class_counts[np.arange(len(rule_indices)), self._head_classes[rule_indices]]
        correct_counts = np.append(0, correct_by_rule.cumsum())
        best_length = int((correct_counts + uncovered_counts.max(axis=1)).argmax())
        default_class = find_majority_class(uncovered_counts[best_length], tie_break_counts=uncovered_counts[0])
        pruned_list = DecisionList(
            Rules(self.rules.table.take(rule_indices[:best_length])),
            self._class_items[default_class],
            uncovered=self.uncovered,
            costs=self.costs,
            classes=self.classes,
        )
        pruned_list.input_schema = self.input_schema
        return pruned_list

    def to_tree(self, *, missing: bool = True, max_leaves: int = 50_000) -> Tree:
        """Convert the list to a binary decision tree that makes the same predictions.

        Each way of failing a rule repeats the rules after it, so the tree can be far larger than the list.

        Parameters
        ----------
        missing : bool, default True
            If False, the tree need only agree with the list on rows without missing values, which saves many branches.
        max_leaves : int, default 50_000
            The maximum number of leaves.

        Returns
        -------
        Tree
            The root.

        Raises
        ------
        ResultTooLarge
            If the tree needs more than `max_leaves` leaves or 250 levels.

        Examples
        --------
        >>> table = {"sky": ["rain", "rain", "sun", "sun", "fog"], "play": ["no", "no", "yes", "yes", "no"]}
        >>> rules = ra.Database.from_table(table).rules(min_count=2, body="sky", head="play").sort()
        >>> ra.learn.DecisionList(rules).to_tree().predict({"sky": ["sun", "snow"]}).tolist()
        ['yes', 'no']
        """
        max_leaves = validate_integer(max_leaves, "max_leaves", 1)
        if self.costs is None:
            outcome_classes = self._outcome_classes.tolist()
        else:
            outcome_classes = (self.probabilities @ self.costs).argmin(axis=1).tolist()
        labels = self.classes
        if self.uncovered != "default":
            outcome_classes[-1] = ABSTENTION
            labels = np.append(self.classes.astype(object), [None])
        settings = TreeSettings(self.target, labels.dtype, self.input_schema, self.uncovered == "error")
        leaves = {index: Tree(prediction=as_label(labels[index]), settings=settings) for index in set(outcome_classes)}
        builder = TreeBuilder(self._bodies, leaves, settings, allows_missing=missing, max_leaves=max_leaves)
        return builder.build_tree(outcome_classes)

    def to_manifest(self) -> Manifest:
        """Return the content that `save` writes.

        Returns
        -------
        dict
            A manifest of the kind "decision_list".
        """
        return {
            "kind": "decision_list",
            **self._pack_common_keys(),
            **self._pack_default(self._outcome_classes[-1]),
            "probabilities": self.probabilities.ravel(),
        }

    @classmethod
    def from_manifest(cls, manifest: Manifest) -> Self:
        """Rebuild a model from the content of a saved file. To read a file, call `rulealg.load`.

        Parameters
        ----------
        manifest : dict
            The result of `to_manifest`, without "kind". Each key that is read is removed.

        Returns
        -------
        DecisionList
            The model, without training rows.
        """
        arguments = unpack_common_arguments(manifest)
        shape = (len(arguments["rules"]) + 1, len(arguments["classes"]))
        model = cls(
            **arguments,
            default=unpack_default(manifest, arguments["classes"]),
            uncovered=manifest.pop("uncovered"),
            probabilities=unpack_floats(manifest.pop("probabilities"), "the probabilities", shape),
        )
        model.input_schema = unpack_input_schema(manifest)
        return model

    def _estimate_class_counts(self) -> F64:
        """Estimate class counts from each rule's own counts, with its errors divided among the other classes."""
        correct_counts = np.append(self.rules.measure("count"), 0)
        error_counts = np.append(self.rules.measure("body_only"), 0)
        other_class_count = max(len(self.classes) - 1, 1)
        is_head = self._outcome_classes[:, None] == np.arange(len(self.classes))
        return np.where(is_head, correct_counts[:, None], error_counts[:, None] / other_class_count)

    def _compute_probabilities(self, matcher: ItemsetMatcher) -> F64:
        return self.probabilities.take(matcher.find_first_matches(), axis=0)

    def _find_likeliest_classes(self, matcher: ItemsetMatcher) -> Indices:
        return self._outcome_classes.take(matcher.find_first_matches())

    def _select_decisive_rules(self, fired_rules: I32, class_index: int) -> I32:
        return fired_rules[:1]

    def _format_rule(self, rule_index: int) -> str:
        number_width = len(str(len(self)))
        return f"{rule_index + 1:>{number_width}}. {super()._format_rule(rule_index)}"

    def _format_footer(self) -> str:
        return f"otherwise {Item(self.target, self.default) if self.uncovered == 'default' else self.uncovered}"
