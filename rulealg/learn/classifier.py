"""A scikit-learn classifier whose model is a short list of rules."""

from collections.abc import Collection, Mapping
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

import rulealg_kernels as kernels
from rulealg.arrays.types import Array
from rulealg.collections.rules import Rules
from rulealg.data.labels import EncodedColumn
from rulealg.errors import InvalidType, InvalidValue, UnknownLabel, format_names
from rulealg.io.saved.archive import Manifest, check_integrity, check_no_keys_remain
from rulealg.learn.arguments import check_allocation, validate_floats
from rulealg.learn.binning import ClassTarget, bin_table
from rulealg.learn.counting import compute_smoothed_shares, create_class_rules
from rulealg.learn.covering import learn_ordered_rules, learn_weighted_rules
from rulealg.learn.decision_list import DecisionList
from rulealg.learn.estimators import BaseTableEstimator, sklearn_base, sklearn_utils
from rulealg.learn.explanation import Explanations
from rulealg.learn.inputs import InputTable, TableLike, choose_target_name, create_training_table
from rulealg.learn.itemset_list import ItemsetList
from rulealg.learn.predictor import Costs
from rulealg.learn.search import BodySearch, LearnedRule
from rulealg.learn.sklearn_inputs import encode_classes, resolve_nominal_columns
from rulealg.learn.voting import Scorecard
from rulealg.model.items import Item, Label
from rulealg.runtime.context import ExecutionContext
from rulealg.validation import validate_integer
from rulealg_kernels.arrays import F64

MAX_CLASSES = 500
MAX_BINS = 1000

_FIT_BYTES_PER_ROW_AND_CLASS = 12


class RuleClassifier(sklearn_base.ClassifierMixin, BaseTableEstimator):  # type: ignore[misc]
    """A classifier that learns class association rules from nominal, numeric and missing values.

    Numeric columns are cut into supervised bins. Rules are mined for each class and pruned by coverage. They are then
    chosen one at a time, each refined on the rows that the earlier rules do not explain. The result is deterministic.

    Parameters
    ----------
    max_rules : int or "auto", default "auto"
        The maximum number of rules. "auto" is 50, or three for each class if that is more.
    max_length : int, default 5
        The maximum number of tests in a body, from 1 to 16. Each end of an interval may count as one.
    ordered : bool, default False
        If True, learn a `DecisionList`, in which one rule decides a row. Otherwise learn a `Scorecard`, which is
        usually more accurate.
    bins : int, default 32
        The maximum number of bins of a numeric column, from 2 to 1,000.
    nominal : list of str, int or bool, optional
        The names, the positions or a mask of the numeric columns that hold codes instead of quantities. Text,
        booleans and categories are always nominal.
    class_weight : dict or "balanced", optional
        The weight of a row of each class in `fit`. A class that a dict omits has weight 1. "balanced" gives every
        class the same total weight.
    costs : array-like of shape (n_classes, n_classes) or dict, optional
        The cost of each prediction, by true class and predicted class. A dict maps such pairs to costs, and an error
        that it omits costs 1. With costs, `predict` returns the class with the lowest expected cost.
    threads : int, optional
        The number of threads for `fit`; by default, the CPUs that this process may use. It does not affect the rules.

    Attributes
    ----------
    model_ : Scorecard or DecisionList
        The rules with their weights or their default class. Print it to read the whole classifier.
    rules_ : Rules
        The rules of `model_`, counted on the training rows without weights; by descending weight, or in list order.
    classes_ : ndarray of shape (n_classes,)
        The sorted classes, with the dtype of y.
    n_features_in_ : int
        The number of columns of X in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It exists only if X was a data frame whose column names are all text.

    See Also
    --------
    from_tree : Converts a fitted tree or forest to rules.
    DecisionList : Applies rules that were mined or written by hand.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": range(20, 80), "plan": ["basic", "pro"] * 30})
    >>> y = np.where(X["age"] >= 60, "senior", "other")
    >>> classifier = ra.learn.RuleClassifier(ordered=True).fit(X, y)
    >>> classifier.model_
    Decision list of 1 rule
    1. if age >= 60 then class=senior  [20 of 20]
    otherwise class=other
    >>> classifier.predict(pd.DataFrame({"age": [35, 71], "plan": ["pro", None]})).tolist()
    ['other', 'senior']
    """

    _FITTED_ATTRIBUTE = "model_"
    _SAVED_PARAMETERS = ("max_rules", "max_length", "ordered", "bins", "nominal", "class_weight", "costs", "threads")

    def __init__(
        self,
        max_rules: int | Literal["auto"] = "auto",
        *,
        max_length: int = 5,
        ordered: bool = False,
        bins: int = 32,
        nominal: Collection[str | int] | None = None,
        class_weight: Mapping[Label, float] | Literal["balanced"] | None = None,
        costs: Costs | None = None,
        threads: int | None = None,
    ) -> None:
        self.max_rules = max_rules
        self.max_length = max_length
        self.ordered = ordered
        self.bins = bins
        self.nominal = nominal
        self.class_weight = class_weight
        self.costs = costs
        self.threads = threads

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the bins and the rules from training rows.

        Parameters
        ----------
        X : data frame, array-like or sparse matrix of shape (n_rows, n_features)
            The training rows. Columns may hold text, categories, numbers and missing values.
        y : array-like of shape (n_rows,)
            The class of each row. There may be up to 500 classes.
        sample_weight : array-like of shape (n_rows,), optional
            The non-negative weight of each row. A weight of 3 counts as three rows.

        Returns
        -------
        RuleClassifier
            This estimator.

        Raises
        ------
        InvalidValue
            If a parameter is out of range, or y is continuous or has missing values.
        InvalidType
            If a column that is not in `nominal` holds dates or times, or numbers as text.
        """
        self.__dict__.pop("model_", None)
        table = self._read_training_table(X)
        classes, class_column = encode_classes(y, table.view.size)
        _check_problem_size(table.view.size, len(classes))
        max_rules = self._resolve_max_rules(len(classes))
        max_length = validate_integer(self.max_length, "max_length", 1, kernels.learn.growth.MAX_TESTS)
        max_bins = validate_integer(self.bins, "bins", 2, MAX_BINS)
        if not isinstance(self.ordered, bool | np.bool_):
            raise InvalidType(f"ordered must be a bool; got {self.ordered!r}.", parameter="ordered")
        row_weights = self._compute_row_weights(class_column, sample_weight)
        target = ClassTarget(class_column.codes.astype(np.int64), row_weights, len(classes))

        context = ExecutionContext(self.threads, progress=False)
        columns = bin_table(table, target, max_bins, resolve_nominal_columns(self.nominal, table), context)
        search = BodySearch(columns, target, max_length, context)
        target_name = choose_target_name(y, table.column_names)
        class_items = [Item(target_name, label) for label in class_column.labels.values]
        encoded_columns = {column.name: column.encoded for column in columns}
        training_table = create_training_table(encoded_columns, target_name, class_column)
        costs = self._select_costs(class_column.labels.values)

        if self.ordered:
            learned_rules, class_counts = learn_ordered_rules(search, target, max_rules)
            majority_classes = class_counts.argmax(axis=1)
            decision_list = DecisionList(
                _count_learned_rules(learned_rules, class_items, training_table),
                default=class_items[majority_classes[-1]],
                probabilities=compute_smoothed_shares(class_counts, majority_classes),
                classes=classes,
                columns=table.column_names,
                costs=costs,
            )
            self._set_model(decision_list)
        else:
            learned_rules, weights, base_scores = learn_weighted_rules(search, target, max_rules)
            scorecard = Scorecard(
                _count_learned_rules(learned_rules, class_items, training_table),
                weights,
                base=base_scores - base_scores.max(),
                classes=classes,
                columns=table.column_names,
                costs=costs,
            )
            self._set_model(scorecard)
        return self

    def predict(self, X: TableLike) -> Array:
        """Predict the class of each row.

        Parameters
        ----------
        X : data frame, array-like, sparse matrix or Database
            The rows, with the columns that `fit` saw. A `Database` needs only the columns that the rules test.

        Returns
        -------
        ndarray of shape (n_rows,)
            The most probable class or, with `costs`, the class with the lowest expected cost.
        """
        self._check_fitted()
        return self.model_.predict(self._read_fitted_columns(X))

    def predict_proba(self, X: TableLike) -> F64:
        """Predict the probability of each class for each row.

        Parameters
        ----------
        X : data frame, array-like, sparse matrix or Database
            The rows, as for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The probabilities, in the order of `classes_`.
        """
        self._check_fitted()
        return self.model_.predict_proba(self._read_fitted_columns(X))

    def explain(self, X: TableLike) -> Explanations:
        """Explain the prediction for each row.

        Parameters
        ----------
        X : data frame, array-like, sparse matrix or Database
            The rows, as for `predict`.

        Returns
        -------
        sequence of Explanation
            For each row, its class, the rules that fired and the rules that decided.
        """
        self._check_fitted()
        return self.model_.explain(self._read_fitted_columns(X))

    def to_manifest(self) -> Manifest:
        """Return the content that `save` writes.

        Returns
        -------
        dict
            A manifest of the kind "rule_classifier".
        """
        return {"kind": "rule_classifier", **self._pack_common_keys(), "model": self.model_.to_manifest()}

    @classmethod
    def from_manifest(cls, manifest: Manifest) -> Self:
        """Rebuild a model from the content of a saved file. To read a file, call `rulealg.load`.

        Parameters
        ----------
        manifest : dict
            The result of `to_manifest`, without "kind". Each key that is read is removed.

        Returns
        -------
        RuleClassifier
            The model, without training rows.
        """
        classifier: Self = cls._from_common_keys(manifest)
        model_manifest = manifest.pop("model")
        kind = model_manifest.pop("kind")
        check_integrity(kind in ("decision_list", "scorecard"), "the kind of the model")
        model_type = DecisionList if kind == "decision_list" else Scorecard
        classifier._set_model(model_type.from_manifest(model_manifest))
        check_no_keys_remain(model_manifest)
        return classifier

    def __sklearn_tags__(self) -> sklearn_utils.Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        return tags

    def _set_model(self, model: DecisionList | Scorecard) -> None:
        self.classes_ = model.classes
        self.rules_ = model.rules
        self.model_ = model

    def _resolve_max_rules(self, class_count: int) -> int:
        if self.max_rules == "auto":
            return max(50, 3 * class_count)
        return validate_integer(self.max_rules, "max_rules", 1)

    def _select_costs(self, class_labels: list[Label]) -> Costs | None:
        """Return `costs` without the pairs that name an absent class, which a cross-validation fold may lack.

        If no pair would remain, the names are probably misspelt. All are then returned, for the model to reject.
        """
        if not isinstance(self.costs, Mapping):
            return self.costs
        applicable_costs = {
            pair: cost
            for pair, cost in self.costs.items()
            if not isinstance(pair, tuple) or set(pair) <= set(class_labels)
        }
        return applicable_costs or self.costs

    def _compute_row_weights(self, class_column: EncodedColumn, sample_weight: ArrayLike | None) -> F64:
        """Return the product of `sample_weight` and the class weights, rescaled.

        The total is that of `sample_weight`, so class weights add no evidence. It is raised if necessary to the number
        of rows with a non-zero `sample_weight`.
        """
        row_count = len(class_column.codes)
        if sample_weight is None:
            sample_weights = np.ones(row_count)
        else:
            sample_weights = validate_floats(sample_weight, "sample_weight", [(row_count,)], minimum=0)
        weights = sample_weights * self._compute_class_weights(class_column, sample_weights)[class_column.codes]
        if not weights.any():
            raise InvalidValue("All row weights are zero. At least one must be non-zero.")
        total_weight = max(sample_weights.sum(), np.count_nonzero(sample_weights))
        scaled_weights: F64 = weights * (total_weight / weights.sum())
        return scaled_weights

    def _compute_class_weights(self, class_column: EncodedColumn, sample_weights: F64) -> F64:
        """Return the factor that `class_weight` gives to each class."""
        class_labels = class_column.labels.values
        if self.class_weight is None:
            return np.ones(len(class_labels))
        if isinstance(self.class_weight, Mapping):
            unknown_labels = self.class_weight.keys() - class_labels
            # A cross-validation fold may lack a class, so unknown keys are accepted if every class has a key.
            if unknown_labels and not self.class_weight.keys() >= set(class_labels):
                raise UnknownLabel(
                    f"class_weight has {format_names(unknown_labels)}, "
                    f"but the classes are {format_names(class_labels)}.",
                    parameter="class_weight",
                )
            factors = [self.class_weight.get(label, 1) for label in class_labels]
            return validate_floats(factors, "class_weight", [(len(class_labels),)], minimum=0)
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            class_totals = np.bincount(class_column.codes, sample_weights)
            return 1 / np.where(class_totals > 0, class_totals, 1)
        raise InvalidValue(
            f'class_weight must be a dict from classes to weights, or "balanced"; got {self.class_weight!r}.',
            parameter="class_weight",
        )


def _check_problem_size(row_count: int, class_count: int) -> None:
    """Raise `InvalidValue` for too many classes, and `ResultTooLarge` if fitting would exceed the memory limit."""
    if class_count > MAX_CLASSES:
        raise InvalidValue(
            f"y has {class_count:,} classes; the limit is {MAX_CLASSES}.",
            hint="Check that it is not an id or a quantity.",
        )
    byte_count = _FIT_BYTES_PER_ROW_AND_CLASS * row_count * class_count
    check_allocation(byte_count, f"{row_count:,} rows in {class_count} classes", "Fit on a sample.")


def _count_learned_rules(learned_rules: list[LearnedRule], class_items: list[Item], table: InputTable) -> Rules:
    """Return `learned_rules` as `Rules` that are counted on `table`. `class_items` has the head for each class."""
    bodies = ItemsetList.from_items(sorted(rule.body) for rule in learned_rules)
    head_classes = np.array([rule.class_index for rule in learned_rules], np.int32)
    rules, _ = create_class_rules(bodies, head_classes, class_items, table)
    return rules
