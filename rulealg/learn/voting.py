"""Predictors that combine the weights of all rules that fire."""

from collections.abc import Iterable, Sequence
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from rulealg.arrays.types import Indices
from rulealg.collections.rules import Rules
from rulealg.errors import InvalidValue
from rulealg.io.saved.archive import Manifest, check_integrity
from rulealg.io.saved.arrays import unpack_floats
from rulealg.learn.arguments import validate_floats
from rulealg.learn.counting import compute_smoothed_shares
from rulealg.learn.matcher import ItemsetMatcher
from rulealg.learn.predictor import BasePredictor, Costs, Uncovered, unpack_common_arguments, unpack_default
from rulealg.learn.saving import unpack_input_schema
from rulealg.measures.base import Measure, as_measure
from rulealg.model.items import Item, Label, as_label
from rulealg.validation import validate_choice
from rulealg_kernels.arrays import F64, I32


class BaseVotingPredictor(BasePredictor):
    """A predictor in which each rule has a vote for each class. `weights` is each rule's vote for its own head."""

    weights: F64
    _votes: F64  # of shape (rules, classes)

    def _set_votes(self, weights: F64) -> None:
        """Set the votes from a weight for each rule's head, or from a weight for each rule and class."""
        is_head = self._head_classes[:, None] == np.arange(len(self.classes))
        self._votes = weights if weights.ndim == 2 else weights[:, None] * is_head
        self.weights = self._votes[is_head]

    def _format_rule(self, rule_index: int) -> str:
        return f"{self.weights[rule_index]:+.2f} {super()._format_rule(rule_index)}"


class RuleSet(BaseVotingPredictor):
    """A classifier that applies unordered class rules, and resolves conflicts among those that fire by weight.

    The class with the highest score is predicted, and a tie goes to the earlier of `classes`. The probabilities of a
    row are its scores divided by their sum.

    Parameters
    ----------
    rules : Rules
        The rules. Their heads must be single items of one column.
    default : label or Item, optional
        The class of a row without a vote. If omitted, it is the most frequent class among the uncovered rows of the
        rules' database.
    conflicts : {"vote", "best"}, default "vote"
        Whether the score of a class is the sum of the weights of its rules that fire, or the highest of them.
    weight : str, Measure or array-like, default "confidence"
        A measure, or a non-negative number for each rule. With ``conflicts="vote"``, it may also be an array of shape
        (n_rules, n_classes). A measure's NaN counts as 0.
    uncovered : {"default", "abstain", "error"}, default "default"
        Whether a row that no rule covers gets `default`, gets None, or raises `InvalidValue`.
    costs : array-like of shape (n_classes, n_classes) or dict, optional
        The cost of each prediction, by true class and predicted class, as for `DecisionList`.
    classes : iterable of labels, optional
        All classes, in order. By default they are the sorted labels of the heads and of the target column.
    columns : sequence of str, optional
        The names of the columns of a matrix X. By default they are those of the rules' database, without the target.

    Attributes
    ----------
    rules : Rules
        The rules.
    target : str or None
        The column of the heads; None for baskets.
    classes : ndarray of shape (n_classes,)
        The classes, in the order of the columns of `predict_proba`.
    weights : ndarray of shape (n_rules,)
        The weight of each rule for its own head.
    default : label
        The default class.
    default_probabilities : ndarray of shape (n_classes,)
        The probabilities of a row without a vote: the smoothed class shares of the database's uncovered rows.
    conflicts, uncovered : str
        As passed.
    costs : ndarray of shape (n_classes, n_classes) or None
        The cost matrix.

    Raises
    ------
    InvalidValue
        If the heads are not single items of one column, a weight is negative or infinite, or `weight` is a measure
        whose lowest values are the best.
    NoData
        If `default` is omitted and the rules have no database.

    See Also
    --------
    DecisionList : Lets the first rule that fires decide.
    Scorecard : Adds weights as log-odds.

    Examples
    --------
    >>> table = {"sky": ["rain", "rain", "sun", "sun", "fog"], "play": ["no", "no", "yes", "yes", "no"]}
    >>> rules = ra.Database.from_table(table).rules(min_count=2, body="sky", head="play").sort("lift")
    >>> model = ra.learn.RuleSet(rules, weight="lift", uncovered="abstain")
    >>> model
    Rule set of 2 rules
    +2.50 if sky=sun then play=yes  [2 of 2]
    +1.67 if sky=rain then play=no  [2 of 2]
    the highest sum wins; with no vote, abstain
    >>> model.predict({"sky": ["sun", "snow"]}).tolist()
    ['yes', None]
    """

    _TITLE = "Rule set"

    def __init__(
        self,
        rules: Rules,
        default: Label = None,
        *,
        conflicts: Literal["vote", "best"] = "vote",
        weight: Measure | str | ArrayLike = "confidence",
        uncovered: Uncovered = "default",
        costs: Costs | None = None,
        classes: Iterable[Label] | None = None,
        columns: Sequence[str] | None = None,
    ) -> None:
        super().__init__(rules, default, uncovered=uncovered, costs=costs, classes=classes, columns=columns)
        self.conflicts = validate_choice(conflicts, "conflicts", ("vote", "best"))
        self._set_votes(self._resolve_weights(weight))
        class_counts = self._count_training_classes()
        self._default_class = self._choose_default_class(default, class_counts)
        self.default: Label = as_label(self.classes[self._default_class])
        uncovered_counts = np.zeros(len(self.classes)) if class_counts is None else class_counts[-1]
        self.default_probabilities = compute_smoothed_shares(uncovered_counts, self._default_class)

    def to_manifest(self) -> Manifest:
        """Return the content that `save` writes.

        Returns
        -------
        dict
            A manifest of the kind "rule_set".
        """
        return {
            "kind": "rule_set",
            **self._pack_common_keys(),
            **self._pack_default(self._default_class),
            "conflicts": self.conflicts,
            "weights": self._votes.ravel() if self.conflicts == "vote" else self.weights,
            "default_probabilities": self.default_probabilities,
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
        RuleSet
            The model, without training rows.
        """
        arguments = unpack_common_arguments(manifest)
        rule_count = len(arguments["rules"])
        class_count = len(arguments["classes"])
        conflicts = manifest.pop("conflicts")
        weight_shape = (rule_count, class_count) if conflicts == "vote" else (rule_count,)
        model = cls(
            **arguments,
            default=unpack_default(manifest, arguments["classes"]),
            conflicts=conflicts,
            weight=unpack_floats(manifest.pop("weights"), "the weights", weight_shape),
            uncovered=manifest.pop("uncovered"),
        )
        probabilities = unpack_floats(manifest.pop("default_probabilities"), "the probabilities", (class_count,))
        check_integrity(probabilities.min() >= 0 and np.isclose(probabilities.sum(), 1), "the probabilities")
        model.default_probabilities = probabilities
        model.input_schema = unpack_input_schema(manifest)
        return model

    def _resolve_weights(self, weight: Measure | str | ArrayLike) -> F64:
        """Return the `weight` argument as an array of shape (rules,) or (rules, classes)."""
        shapes: list[tuple[int, ...]] = [(len(self.rules),)]
        if self.conflicts == "vote":
            shapes.append((len(self.rules), len(self.classes)))
        if not isinstance(weight, Measure | str):
            return validate_floats(weight, "weight", shapes, minimum=0)
        if not as_measure(weight).descending:
            raise InvalidValue(
                f"weight must be a measure whose highest values are the best; got {weight}.",
                parameter="weight",
                hint="Try 1 minus it.",
            )
        values = self.rules.measure(weight).astype(np.float64)
        return validate_floats(np.where(np.isnan(values), 0, values), f"As a weight, {weight}", shapes, minimum=0)

    def _compute_probabilities(self, matcher: ItemsetMatcher) -> F64:
        block_scores = matcher.map_scores(self._votes, lambda scores: scores, use_maximum=self.conflicts == "best")
        scores = np.hstack(block_scores).T.copy()
        scores[~scores.any(axis=1)] = self.default_probabilities
        probabilities: F64 = scores / scores.sum(axis=1, keepdims=True)
        return probabilities

    def _find_likeliest_classes(self, matcher: ItemsetMatcher) -> Indices:
        def choose_classes(scores: F64) -> Indices:
            return np.where(scores.any(axis=0), _find_column_argmax(scores), self._default_class)

        return np.concatenate(matcher.map_scores(self._votes, choose_classes, use_maximum=self.conflicts == "best"))

    def _select_decisive_rules(self, fired_rules: I32, class_index: int) -> I32:
        is_supporting = (self._head_classes[fired_rules] == class_index) & (self.weights[fired_rules] > 0)
        supporting_rules: I32 = fired_rules[is_supporting]
        if self.conflicts == "vote":
            return supporting_rules
        return supporting_rules[np.argsort(-self.weights[supporting_rules], kind="stable")[:1]]

    def _format_footer(self) -> str:
        resolution = "the highest sum wins" if self.conflicts == "vote" else "the highest weight wins"
        fallback = Item(self.target, self.default) if self.uncovered == "default" else self.uncovered
        return f"{resolution}; with no vote, {fallback}"


class Scorecard(BaseVotingPredictor):
    """A classifier in which the score of a class is its base score plus the weights of its rules that fire.

    The scores are log-odds: the probabilities are their softmax. The class with the highest score is predicted.

    Parameters
    ----------
    rules : Rules
        The rules. Their heads must be single items of one column.
    weights : array-like of shape (n_rules,)
        What each rule adds to the score of its head. A weight may be negative.
    base : array-like of shape (n_classes,), optional
        The score of each class before any rule fires; by default 0.
    costs : array-like of shape (n_classes, n_classes) or dict, optional
        The cost of each prediction, by true class and predicted class, as for `DecisionList`.
    classes : iterable of labels, optional
        All classes, in order. By default they are the sorted labels of the heads and of the target column.
    columns : sequence of str, optional
        The names of the columns of a matrix X. By default they are those of the rules' database, without the target.

    Attributes
    ----------
    rules : Rules
        The rules.
    target : str or None
        The column of the heads; None for baskets.
    classes : ndarray of shape (n_classes,)
        The classes, in the order of the columns of `predict_proba`.
    weights : ndarray of shape (n_rules,)
        The weight of each rule.
    base : ndarray of shape (n_classes,)
        The base score of each class.
    costs : ndarray of shape (n_classes, n_classes) or None
        The cost matrix.

    Raises
    ------
    InvalidValue
        If the heads are not single items of one column, or `weights` or `base` has the wrong shape or is not finite.

    See Also
    --------
    RuleClassifier : Learns a scorecard.

    Examples
    --------
    >>> table = {"sky": ["rain", "rain", "sun", "sun", "fog"], "play": ["no", "no", "yes", "yes", "no"]}
    >>> rules = ra.Database.from_table(table).rules(min_count=2, body="sky", head="play").sort("lift")
    >>> model = ra.learn.Scorecard(rules, weights=[2.0, 1.0], base=[0.5, 0.0])
    >>> model
    Scorecard of 2 rules
    +2.00 if sky=sun then play=yes  [2 of 2]
    +1.00 if sky=rain then play=no  [2 of 2]
    base scores: no +0.50, yes +0.00
    >>> model.predict_proba({"sky": ["sun"]}).round(2)
    array([[0.18, 0.82]])
    """

    _TITLE = "Scorecard"

    def __init__(
        self,
        rules: Rules,
        weights: ArrayLike,
        base: ArrayLike | None = None,
        *,
        costs: Costs | None = None,
        classes: Iterable[Label] | None = None,
        columns: Sequence[str] | None = None,
    ) -> None:
        super().__init__(rules, None, uncovered="default", costs=costs, classes=classes, columns=columns)
        self._set_votes(validate_floats(weights, "weights", [(len(rules),)]))
        class_count = len(self.classes)
        self.base = np.zeros(class_count) if base is None else validate_floats(base, "base", [(class_count,)])

    def to_manifest(self) -> Manifest:
        """Return the content that `save` writes.

        Returns
        -------
        dict
            A manifest of the kind "scorecard".
        """
        return {"kind": "scorecard", **self._pack_common_keys(), "weights": self.weights, "base": self.base}

    @classmethod
    def from_manifest(cls, manifest: Manifest) -> Self:
        """Rebuild a model from the content of a saved file. To read a file, call `rulealg.load`.

        Parameters
        ----------
        manifest : dict
            The result of `to_manifest`, without "kind". Each key that is read is removed.

        Returns
        -------
        Scorecard
            The model, without training rows.
        """
        arguments = unpack_common_arguments(manifest)
        model = cls(
            **arguments,
            weights=unpack_floats(manifest.pop("weights"), "the weights", (len(arguments["rules"]),)),
            base=unpack_floats(manifest.pop("base"), "the base scores", (len(arguments["classes"]),)),
        )
        model.input_schema = unpack_input_schema(manifest)
        return model

    def _compute_probabilities(self, matcher: ItemsetMatcher) -> F64:
        def compute_softmax(scores: F64) -> F64:
            scores += self.base[:, None]
            odds = np.exp(scores - scores.max(axis=0))
            probabilities: F64 = (odds / odds.sum(axis=0)).T
            return probabilities

        return np.ascontiguousarray(np.vstack(matcher.map_scores(self._votes, compute_softmax)))

    def _find_likeliest_classes(self, matcher: ItemsetMatcher) -> Indices:
        def choose_classes(scores: F64) -> Indices:
            return _find_column_argmax(scores + self.base[:, None])

        return np.concatenate(matcher.map_scores(self._votes, choose_classes))

    def _format_footer(self) -> str:
        base_scores = (f"{label} {score:+.2f}" for label, score in zip(self._class_labels, self.base))
        return f"base scores: {', '.join(base_scores)}"


def _find_column_argmax(scores: F64) -> I32:
    """Return `scores.argmax(axis=0)`, vectorized along the long axis. NumPy's own loops over the short one."""
    max_scores = scores[0].copy()
    argmax = np.zeros(scores.shape[1], np.int32)
    for class_index in range(1, len(scores)):
        np.maximum(argmax, (scores[class_index] > max_scores) * np.int32(class_index), out=argmax)
        np.maximum(max_scores, scores[class_index], out=max_scores)
    return argmax
