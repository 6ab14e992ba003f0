"""Reproduce the row weights of a fitted tree or forest as a sample of rows, because pruning counts unweighted rows."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from rulealg.data.labels import EncodedColumn
from rulealg.errors import InvalidValue
from rulealg.learn.arguments import validate_floats
from rulealg.learn.leaves import get_class_shares
from rulealg.runtime.lazy import import_optional
from rulealg_kernels.arrays import F64, I64

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


def resample_rows(model: BaseEstimator, class_column: EncodedColumn, sample_weight: ArrayLike | None) -> I64 | None:
    """Return row indices that repeat in proportion to the rows' weights (systematic resampling); None if unweighted.

    Raises
    ------
    InvalidValue
        If `model` was fitted with sample weights and `sample_weight` is None, or if all weights are zero.
    """
    if sample_weight is None and _has_sample_weights(model):
        raise InvalidValue(
            "The model was fitted with sample weights, which pruning needs too.",
            parameter="sample_weight",
            hint="Pass sample_weight= with a weight for each row of X; all ones prunes without weights.",
        )
    if sample_weight is None and model.class_weight is None:
        return None
    row_count = len(class_column.codes)
    weights = np.ones(row_count)
    if sample_weight is not None:
        weights = validate_floats(sample_weight, "sample_weight", [(row_count,)], minimum=0)
    class_factors = _compute_class_factors(model, class_column, weights)
    if not (weights * class_factors).any():
        raise InvalidValue("Every row has a weight of zero, by sample_weight or by the model's class_weight.")
    # The sample has at most Kish's effective size, so that large weights do not count as more evidence.
    weights /= weights.max()
    expected_copies = weights * (weights.sum() / (weights**2).sum()) * (class_factors / class_factors.max())
    order = np.argsort(class_column.codes, kind="stable")
    copies = np.diff(np.round(np.cumsum(expected_copies[order])), prepend=0).astype(np.int64)
    return np.sort(np.repeat(order, copies))


def _compute_class_factors(model: BaseEstimator, class_column: EncodedColumn, sample_weights: F64) -> F64:
    """Return the factor that the model's `class_weight` gives to each row."""
    factors: F64
    if isinstance(model.class_weight, str):  # "balanced" or "balanced_subsample"
        # scikit-learn balances the weighted totals only for a forest's "balanced", and the row counts otherwise.
        is_weighted = hasattr(model, "estimators_") and model.class_weight == "balanced"
        class_totals = np.bincount(class_column.codes, sample_weights if is_weighted else None)
        factors = np.divide(1, class_totals, np.zeros(len(class_totals)), where=class_totals > 0)[class_column.codes]
    else:
        factors = import_optional("sklearn.utils").compute_sample_weight(
            model.class_weight, class_column.decode_rows(slice(None))
        )
    return factors


def _has_sample_weights(model: BaseEstimator) -> bool:
    """Return whether the model's rows had weights that its `class_weight` does not explain."""
    if hasattr(model, "estimators_"):
        explained_count = 1 if model.class_weight in (None, "balanced_subsample") else len(model.classes_)
        fitted_weights = model._sample_weight  # scikit-learn has no public attribute for it  # noqa: SLF001
        return fitted_weights is not None and len(np.unique(fitted_weights)) > explained_count
    tree = model.tree_
    shares = get_class_shares(tree)
    if model.class_weight == "balanced":
        return not np.allclose(shares[0], shares[0, 0])
    class_factors = import_optional("sklearn.utils").compute_sample_weight(model.class_weight, model.classes_)
    class_factors[class_factors == 0] = 1  # rows with no weight are in no node's count
    mean_weights = tree.weighted_n_node_samples * (shares @ (1 / class_factors)) / tree.n_node_samples
    return not np.allclose(mean_weights / mean_weights[0], 1)
