"""The base class of the scikit-learn estimators. Importing this module imports scikit-learn."""

from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from rulealg.database import Database
from rulealg.errors import InvalidType, InvalidValue
from rulealg.io.saved.archive import Manifest, check_integrity, check_no_keys_remain
from rulealg.io.saved.values import pack_value, unpack_value
from rulealg.learn.inputs import InputTable, TableLike, as_input_table
from rulealg.learn.saving import SavableModel, unpack_column_names
from rulealg.learn.sklearn_inputs import as_nonempty_table, translate_errors, validate_features
from rulealg.runtime.lazy import import_optional

if TYPE_CHECKING:
    from sklearn import base as sklearn_base, utils as sklearn_utils
else:
    sklearn_base = import_optional("sklearn.base")
    sklearn_utils = import_optional("sklearn.utils")

__all__ = ["BaseTableEstimator", "sklearn_base", "sklearn_utils"]


class BaseTableEstimator(SavableModel, sklearn_base.BaseEstimator):  # type: ignore[misc]
    """An estimator that records the columns of its training table, and saves them with its parameters."""

    _FITTED_ATTRIBUTE: ClassVar[str]  # exists only after a successful `fit`
    _SAVED_PARAMETERS: ClassVar[tuple[str, ...]]  # the keys of "parameters" in a manifest
    _column_names: list[str] | None = None  # of the training table; None after fitting on baskets or a Database

    def _check_fitted(self) -> None:
        """Raise scikit-learn's `NotFittedError` unless `fit` has succeeded."""
        sklearn_utils.validation.check_is_fitted(self, self._FITTED_ATTRIBUTE)

    @translate_errors()
    def _read_training_table(self, X: TableLike) -> InputTable:
        """Return X as named columns, and set `n_features_in_` and `feature_names_in_`."""
        X = validate_features(X)
        table = as_nonempty_table(X)
        sklearn_utils.validation.validate_data(self, X, skip_check_array=True)
        self._column_names = table.column_names
        return table

    @translate_errors()
    def _read_fitted_columns(self, X: TableLike) -> InputTable:
        """Return X, which must have the columns of the training table. A Database needs only those that are tested."""
        if isinstance(X, Database):
            return InputTable(X)
        X = validate_features(X)
        sklearn_utils.validation.validate_data(self, X, reset=False, skip_check_array=True)
        return as_input_table(X, self._column_names, rename=True)

    def _pack_parameter(self, value: object) -> object:
        """Return the value of a parameter as a JSON value. A subclass overrides this for further types."""
        return pack_value(value)

    @classmethod
    def _unpack_parameter(cls, packed: object) -> object:
        """Return the value that `_pack_parameter` wrote."""
        return unpack_value(packed)

    def _pack_common_keys(self) -> Manifest:
        """Return the parameters and the training columns, for a manifest."""
        if not hasattr(self, self._FITTED_ATTRIBUTE):
            raise InvalidValue(f"This {type(self).__name__} is not fitted, so it cannot be saved.", hint="Call fit.")
        parameters = {}
        for name in self._SAVED_PARAMETERS:
            value = getattr(self, name)
            try:
                parameters[name] = self._pack_parameter(value)
            except InvalidType as error:
                raise InvalidType(
                    f"The parameter {name}={value!r:.80} cannot be saved.",
                    parameter=name,
                    hint="Replace it by set_params with numbers, text, or lists, dicts or arrays of those.",
                ) from error
        return {
            "parameters": parameters,
            "columns": self._column_names,
            "has_feature_names": hasattr(self, "feature_names_in_"),
        }

    @classmethod
    def _from_common_keys(cls, manifest: Manifest) -> Self:
        """Pop the keys that `_pack_common_keys` wrote. Return an estimator with those parameters and columns."""
        packed_parameters = manifest.pop("parameters")
        estimator = cls(**{name: cls._unpack_parameter(packed_parameters.pop(name)) for name in cls._SAVED_PARAMETERS})
        check_no_keys_remain(packed_parameters)
        column_names = unpack_column_names(manifest.pop("columns"))
        if column_names is not None:
            estimator._column_names = column_names
            estimator.n_features_in_ = len(column_names)
        if manifest.pop("has_feature_names"):
            check_integrity(column_names is not None, "the column names")
            estimator.feature_names_in_ = np.array(column_names, object)
        return estimator
