"""Convert scikit-learn's trees and forests to rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from rulealg.arrays.types import Array
from rulealg.data.labels import EncodedColumn
from rulealg.data.matching import check_kinds
from rulealg.errors import InvalidType, InvalidValue, UnknownLabel, suggest_names
from rulealg.learn.arguments import check_allocation
from rulealg.learn.binning import MAX_COLUMNS, choose_round_threshold
from rulealg.learn.counting import create_class_rules
from rulealg.learn.decision_list import DecisionList
from rulealg.learn.inputs import (
    InputTable,
    TableLike,
    choose_target_name,
    create_default_names,
    create_training_table,
    widen_float16,
)
from rulealg.learn.itemset_list import ItemsetList
from rulealg.learn.leaves import extract_leaves, get_categories, get_class_shares
from rulealg.learn.pruning import select_by_coverage, shorten_bodies
from rulealg.learn.sklearn_inputs import as_nonempty_table, encode_classes, validate_features
from rulealg.learn.tree_weights import resample_rows
from rulealg.learn.voting import RuleSet
from rulealg.model.items import Interval, Item, Label, as_label
from rulealg.runtime.lazy import import_optional
from rulealg_kernels.arrays import F64, I32, I64

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator
    from sklearn.tree._tree import Tree as TreeArrays

_COUNTING_BYTES_PER_CELL = 12
_MIN_PRUNED_RULE_COUNT = 2  # rows that a rule must classify correctly to survive pruning


@dataclass(frozen=True)
class _LeafRules:
    """A rule for each leaf of some trees, before counting.

    Attributes
    ----------
    bodies : ItemsetList
        The path to each leaf.
    leaf_shares : ndarray of shape (leaves, classes)
        The class shares in each leaf.
    root_shares : ndarray of shape (classes,)
        The mean class shares in the roots.
    classes : ndarray
        The model's `classes_`.
    class_items : list of Item
        The classes as items of the target column.
    feature_names : list of str
        The column name of each of the model's features.
    """

    bodies: ItemsetList
    leaf_shares: F64
    root_shares: F64
    classes: Array
    class_items: list[Item]
    feature_names: list[str]

    @property
    def head_classes(self) -> I32:
        """The index of each leaf's majority class."""
        return self.leaf_shares.argmax(axis=1).astype(np.int32)

    @property
    def default(self) -> Item:
        """The majority class of the roots."""
        return self.class_items[int(self.root_shares.argmax())]


def from_tree(
    model: object,
    X: TableLike,
    y: ArrayLike,
    *,
    prune: bool = False,
    columns: Sequence[str] | None = None,
    sample_weight: ArrayLike | None = None,
) -> DecisionList | RuleSet:
    """Convert a fitted scikit-learn tree or forest to rules, one for each leaf, counted on X and y.

    Parameters
    ----------
    model : DecisionTreeClassifier, RandomForestClassifier or ExtraTreesClassifier
        A fitted model with one output, with or without `categorical_features`.
    X : data frame, array-like or sparse matrix of shape (n_rows, n_features)
        The rows to count and prune the rules on.
    y : array-like of shape (n_rows,)
        The class of each row.
    prune : bool, default False
        Drop the conditions that do not help on X and y, round the thresholds, sort the rules by accuracy and prune
        them by coverage. The model's `class_weight` applies.
    columns : sequence of str, optional
        The names of the columns of a matrix.
    sample_weight : array-like of shape (n_rows,), optional
        The weight of each row in pruning. It is required to prune a model that was fitted with sample weights.

    Returns
    -------
    DecisionList or RuleSet
        A tree gives a `DecisionList` that predicts exactly as it does, and a forest a `RuleSet` with the forest's
        probabilities. With `prune`, either gives a `DecisionList`.

    Raises
    ------
    InvalidType
        If `model` is another kind of estimator.
    InvalidValue
        If `model` is not fitted or has several outputs, or X or `columns` does not match its features.
    UnknownLabel
        If y has a class that the model lacks.

    See Also
    --------
    DecisionList.to_tree : Converts rules to a tree.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X = np.arange(20, 80).reshape(-1, 1)
    >>> y = np.where(X[:, 0] >= 60, "senior", "other")
    >>> tree = DecisionTreeClassifier().fit(X, y)
    >>> len(ra.learn.from_tree(tree, X, y).rules)
    2
    >>> ra.learn.from_tree(tree, X, y, prune=True, columns=["age"])
    Decision list of 1 rule
    1. if age < 60 then class=other  [40 of 40]
    otherwise class=senior
    """
    estimator = _validate_model(model)
    trees = [member.tree_ for member in getattr(estimator, "estimators_", [estimator])]
    table, feature_names = _name_features(estimator, X, columns)
    _, class_column = encode_classes(y, table.view.size)
    class_labels = list(map(as_label, estimator.classes_))
    for label in class_column.labels.values:
        if label not in class_labels:
            raise UnknownLabel(f"The model has no class {label!r}.", hint=suggest_names(label, class_labels))
    categories = get_categories(estimator, feature_names)
    bodies, leaf_shares = extract_leaves(trees, feature_names, categories)
    target = choose_target_name(y, table.column_names)
    leaf_rules = _LeafRules(
        bodies,
        leaf_shares,
        root_shares=np.mean([get_class_shares(tree)[0] for tree in trees], axis=0),
        classes=estimator.classes_,
        class_items=[Item(target, label) for label in class_labels],
        feature_names=feature_names,
    )

    encoded_columns = _encode_counted_columns(table, leaf_rules)
    training_table = create_training_table(encoded_columns, target, class_column)
    for feature, name in enumerate(feature_names):
        if name in encoded_columns and feature not in categories:
            check_kinds(name, [Interval()], training_table.view)

    predictor: DecisionList | RuleSet
    if prune:
        sample = training_table
        row_indices = resample_rows(estimator, class_column, sample_weight)
        if row_indices is not None:
            sampled_columns = {name: column.take(row_indices) for name, column in encoded_columns.items()}
            sample = create_training_table(sampled_columns, target, class_column.take(row_indices))
        predictor = _create_pruned_list(leaf_rules, training_table, sample)
    else:
        predictor = _create_exact_predictor(leaf_rules, trees, training_table)
    predictor.input_schema = replace(predictor.input_schema, widens_float16=True)
    return predictor


def _validate_model(model: object) -> BaseEstimator:
    """Return `model` if it is a fitted tree or forest classifier with one output."""
    ensemble = import_optional("sklearn.ensemble")
    supported_types = (
        import_optional("sklearn.tree").DecisionTreeClassifier,
        ensemble.RandomForestClassifier,
        ensemble.ExtraTreesClassifier,
    )
    if not isinstance(model, supported_types):
        raise InvalidType(
            "model must be a DecisionTreeClassifier, a RandomForestClassifier or an ExtraTreesClassifier; got "
            f"{type(model).__name__}.",
            parameter="model",
            hint="Of a pipeline, pass the last step and the X that it receives.",
        )
    if not hasattr(model, "classes_"):
        raise InvalidValue(f"This {type(model).__name__} is not fitted.", parameter="model")
    if model.n_outputs_ > 1:
        raise InvalidValue(f"A rule predicts one column, but model has {model.n_outputs_} outputs.", parameter="model")
    return model


def _name_features(model: BaseEstimator, X: TableLike, columns: Sequence[str] | None) -> tuple[InputTable, list[str]]:
    """Return X as named columns, and the name of each of the model's features."""
    fitted_names = getattr(model, "feature_names_in_", None)
    names = list(map(str, create_default_names(model.n_features_in_) if fitted_names is None else fitted_names))
    if columns is not None:
        names = list(map(str, columns))
    if not len(set(names)) == len(names) == model.n_features_in_:
        raise InvalidValue(
            f"columns must have {model.n_features_in_} different names, one for each feature of the model.",
            parameter="columns",
        )
    features = widen_float16(validate_features(X))
    table = as_nonempty_table(features, names, rename=fitted_names is None and columns is not None)
    if fitted_names is None and columns is None and len(table.column_names) == len(names):
        names = table.column_names
    return table, names


def _encode_counted_columns(table: InputTable, leaf_rules: _LeafRules) -> dict[str, EncodedColumn]:
    """Encode the columns of all features or, in a wide table, only those that some rule tests."""
    names = leaf_rules.feature_names
    if len(names) > MAX_COLUMNS:
        names = sorted({str(item.column) for item in leaf_rules.bodies.items})
    byte_count = _COUNTING_BYTES_PER_CELL * len(names) * table.view.size
    check_allocation(byte_count, f"Counting on {len(names):,} columns", "Pass a sample of X and y.")
    return {name: table.encode_column(str(table.view.source.resolve_name(name))) for name in names}


def _create_exact_predictor(
    leaf_rules: _LeafRules, trees: list[TreeArrays], table: InputTable
) -> DecisionList | RuleSet:
    """Return a decision list for one tree, or a rule set in which the leaves of a forest vote with their shares."""
    rules, rule_indices = create_class_rules(leaf_rules.bodies, leaf_rules.head_classes, leaf_rules.class_items, table)
    if len(trees) == 1 or not len(rules):
        return DecisionList(
            rules,
            leaf_rules.default,
            probabilities=np.vstack([leaf_rules.leaf_shares, leaf_rules.root_shares]),
            classes=leaf_rules.classes,
            columns=leaf_rules.feature_names,
        )
    return RuleSet(
        rules,
        leaf_rules.default,
        weight=_sum_votes(trees, leaf_rules.leaf_shares, rule_indices),
        classes=leaf_rules.classes,
        columns=leaf_rules.feature_names,
    )


def _sum_votes(trees: list[TreeArrays], leaf_shares: F64, rule_indices: I64) -> F64:
    """Return each rule's vote for each class: the sum of the class shares of the leaves that it stands for."""
    votes = np.zeros((rule_indices.max() + 1, leaf_shares.shape[1]))
    np.add.at(votes, rule_indices, leaf_shares)
    # A tree that is one leaf votes in every row, and so does exactly one leaf of any other tree.
    leaf_count = next(tree.n_leaves for tree in trees if tree.node_count > 1)
    votes[rule_indices[:leaf_count]] += sum(get_class_shares(tree)[0] for tree in trees if tree.node_count == 1)
    return votes


def _create_pruned_list(leaf_rules: _LeafRules, table: InputTable, sample: InputTable) -> DecisionList:
    """Shorten, sort and select the rules on `sample`, as C4.5rules and CBA do, and count the result on `table`."""
    class_items = leaf_rules.class_items
    head_classes = leaf_rules.head_classes
    bodies, accuracies = shorten_bodies(leaf_rules.bodies, head_classes, class_items, sample)
    order = np.lexsort((bodies.item_indices.sizes, -accuracies))
    is_selected = select_by_coverage(
        bodies.take_itemsets(order), head_classes[order], class_items, sample, _MIN_PRUNED_RULE_COUNT
    )
    rule_indices = order[is_selected]
    bodies = bodies.take_itemsets(rule_indices)
    source = table.view.source
    rounded_items = [
        Item(item.column, _round_interval(item.value, source.get_column(item.column))) for item in bodies.items
    ]
    rounded_bodies = ItemsetList(rounded_items, bodies.item_indices)
    rules, _ = create_class_rules(rounded_bodies, head_classes[rule_indices], class_items, sample)
    sample_list = DecisionList(rules, leaf_rules.default, classes=leaf_rules.classes).pruned()
    return DecisionList(
        sample_list.rules.on(table.db),
        Item(leaf_rules.default.column, sample_list.default),
        probabilities=sample_list.probabilities,
        classes=leaf_rules.classes,
        columns=leaf_rules.feature_names,
    )


def _round_interval(test: Label, column: EncodedColumn) -> Label:
    """Return an interval with shorter bounds that holds in the same rows of `column`. Other tests are unchanged."""
    if not isinstance(test, Interval):
        return test
    values = column.labels.array

    def round_bound(bound: float) -> float | None:
        """Return a round number between the values on the two sides of `bound`, or None if one side has none."""
        index = int(np.searchsorted(values, bound, "right"))
        if not 0 < index < len(values):
            return None
        return choose_round_threshold(float(values[index - 1]), float(values[index]))

    # The tree's interval is (low, high]. With rounded bounds it is [low, high).
    low = round_bound(test.low)
    high = round_bound(test.high)
    return Interval(
        test.low if low is None else low,
        test.high if high is None else high,
        closed_low=low is not None,
        closed_high=high is None,
        or_missing=test.or_missing and column.has_missing,
    )
