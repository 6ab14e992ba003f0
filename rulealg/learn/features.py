"""A scikit-learn transformer that turns patterns into binary features."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from rulealg.algebra.sizes import Size
from rulealg.arrays.types import Array
from rulealg.collections.itemsets import Itemsets
from rulealg.collections.rules import Rules
from rulealg.collections.subgroups import Subgroups
from rulealg.collections.wrapping import wrap_table
from rulealg.data.ingest import frames
from rulealg.database import Database
from rulealg.errors import InvalidType, InvalidValue
from rulealg.io.saved.archive import Manifest, check_integrity
from rulealg.io.saved.patterns import pack_table, unpack_nested_table
from rulealg.learn.estimators import BaseTableEstimator, sklearn_base, sklearn_utils
from rulealg.learn.inputs import InputTable, TableLike, as_input_table, is_sparse
from rulealg.learn.itemset_list import ItemsetList
from rulealg.learn.matcher import ItemsetMatcher, check_itemsets_apply
from rulealg.learn.sklearn_inputs import resolve_nominal_columns, translate_errors
from rulealg.mining.itemsets.problem import Kind
from rulealg.validation import validate_fraction

type FeaturePatterns = Itemsets | Rules | Subgroups

_COLLECTION_TYPES = (Itemsets, Rules, Subgroups)
_TARGET_COLUMN = "class"


@dataclass(frozen=True)
class UnsavedFunction:
    """Replaces the function `patterns` in a loaded `PatternFeatures`, because a saved file holds no code."""

    name: str

    def __call__(self, db: Database) -> NoReturn:
        raise InvalidValue(
            f"patterns was the function {self.name}, which was not saved, so this transformer cannot be fitted again.",
            parameter="patterns",
            hint="Pass the function with set_params(patterns=...).",
        )


class PatternFeatures(sklearn_base.TransformerMixin, BaseTableEstimator):  # type: ignore[misc]
    """A transformer that gives a binary feature for each itemset, rule body or subgroup description.

    Parameters
    ----------
    patterns : Itemsets, Rules, Subgroups or callable, optional
        A collection is used as it is. A function is called by `fit` with a `Database` of the training rows, and
        returns a collection; of a table, that database has the numeric columns in bins, and y as the column "class".
        By default, `fit` mines itemsets.
    min_support : float, default 0.01
        The minimum support of the itemsets that are mined by default.
    size : int or (int, int), default (1, 2)
        Their size, or their minimum and maximum size.
    kind : str, default "all"
        Their kind, as in `Database.itemsets`: for example "closed" or "maximal".
    top : int or None, default 2000
        Their maximum number. The most frequent are retained.
    bins : int, default 4
        The number of equal-frequency bins of each numeric column, before mining.
    nominal : list of str, int or bool, optional
        The names, the positions or a mask of the numeric columns that hold codes, and are not binned.
    baskets : bool, default False
        Whether X is lists of labels, or a one-hot frame or matrix, instead of a table. Patterns from baskets imply it.
    sparse_output : bool, default True
        Whether `transform` returns a sparse matrix instead of a dense array.

    Attributes
    ----------
    patterns_ : Itemsets, Rules or Subgroups
        The pattern of each output column.
    n_features_in_ : int
        The number of columns of X in `fit`. It exists only if X was a table.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It exists only if X was a data frame whose column names are all text.

    Notes
    -----
    `save` stores only the name of a function in `patterns`. The loaded transformer has the same `patterns_` and gives
    the same features, but needs ``set_params(patterns=...)`` before another `fit`.

    Examples
    --------
    >>> baskets = [["tea", "milk"], ["tea", "milk"], ["tea"], ["beer"]]
    >>> features = ra.learn.PatternFeatures(min_support=0.5, baskets=True).fit(baskets)
    >>> features.get_feature_names_out().tolist()
    ['{tea}', '{milk}', '{milk, tea}']
    >>> features.transform([["milk", "jam"]]).toarray()
    array([[0., 1., 0.]])
    """

    _FITTED_ATTRIBUTE = "patterns_"
    _SAVED_PARAMETERS = (
        "patterns",
        "min_support",
        "size",
        "kind",
        "top",
        "bins",
        "nominal",
        "baskets",
        "sparse_output",
    )

    def __init__(
        self,
        patterns: FeaturePatterns | Callable[[Database], FeaturePatterns] | None = None,
        *,
        min_support: float = 0.01,
        size: Size = (1, 2),
        kind: Kind = "all",
        top: int | None = 2000,
        bins: int = 4,
        nominal: Collection[str | int] | None = None,
        baskets: bool = False,
        sparse_output: bool = True,
    ) -> None:
        self.patterns = patterns
        self.min_support = min_support
        self.size = size
        self.kind = kind
        self.top = top
        self.bins = bins
        self.nominal = nominal
        self.baskets = baskets
        self.sparse_output = sparse_output

    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        """Mine the patterns from X or, if `patterns` is a collection, check that X has its columns.

        Parameters
        ----------
        X : data frame, array-like, sparse matrix, lists of labels or Database
            The training rows. A `Database` is mined as it is, without binning.
        y : array-like of shape (n_rows,), optional
            The column "class" for a function in `patterns`. It is otherwise ignored.

        Returns
        -------
        PatternFeatures
            This transformer.

        Raises
        ------
        InvalidType
            If `patterns` neither is nor returns a collection, or X is sparse and is to be mined as a table.
        InvalidValue
            If the features would test y, or X already has a column "class" for a function that gets y.
        """
        for name in ("patterns_", "n_features_in_", "feature_names_in_", "_column_names"):
            self.__dict__.pop(name, None)
        if isinstance(self.patterns, _COLLECTION_TYPES):
            self._fit_collection(self.patterns, X)
        elif self.patterns is None or callable(self.patterns):
            self._fit_by_mining(self.patterns, X, y)
        else:
            raise InvalidType(
                f"patterns must be Itemsets, Rules, Subgroups or a mining function; got {self.patterns!r:.80}.",
                parameter="patterns",
            )
        return self

    def transform(self, X: TableLike) -> TableLike:
        """Compute the features of each row.

        Parameters
        ----------
        X : data frame, array-like, sparse matrix, lists of labels or Database
            The rows, in the form that `fit` saw, or as a `Database`.

        Returns
        -------
        scipy.sparse.csr_matrix or ndarray of shape (n_rows, n_patterns)
            1 where the row contains the itemset, the rule's body or the subgroup's description, and 0 elsewhere.

        Raises
        ------
        ResultTooLarge
            If the sparse matrix would take more than half of the available memory.
        """
        self._check_fitted()
        matrix = ItemsetMatcher(self._itemsets, self._read_rows(X)).to_sparse_matrix()
        return matrix if self.sparse_output else matrix.toarray()

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Return the text of each pattern.

        Parameters
        ----------
        input_features : array-like of str, optional
            Only checked against the columns that `fit` saw.

        Returns
        -------
        ndarray of shape (n_patterns,)
            The names of the output columns, as `str` objects.
        """
        self._check_fitted()
        if input_features is not None and self._column_names is not None:
            self._check_input_features(input_features)
        return np.array(list(map(repr, self.patterns_)), object)

    def to_manifest(self) -> Manifest:
        """Return the content that `save` writes.

        Returns
        -------
        dict
            A manifest of the kind "pattern_features".
        """
        return {
            "kind": "pattern_features",
            **self._pack_common_keys(),
            "patterns": pack_table(self.patterns_.table),
            "is_baskets": self._is_baskets,
            "onehot_width": self._onehot_width,
            "output_container": getattr(self, "_sklearn_output_config", {}).get("transform"),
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
        PatternFeatures
            The model, without training rows.
        """
        features: Self = cls._from_common_keys(manifest)
        features._is_baskets = bool(manifest.pop("is_baskets"))
        features._onehot_width = manifest.pop("onehot_width")
        check_integrity(isinstance(features._onehot_width, int | None), "the width of the one-hot matrix")
        output_container = manifest.pop("output_container")
        check_integrity(output_container in (None, "default", "pandas", "polars"), "the output container")
        features.set_output(transform=output_container)
        features.patterns_ = wrap_table(unpack_nested_table(manifest.pop("patterns")))
        features._itemsets = ItemsetList.from_side(features.patterns_.table, 0)
        return features

    def __sklearn_tags__(self) -> sklearn_utils.Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.input_tags.sparse = self.baskets
        return tags

    def _fit_collection(self, patterns: FeaturePatterns, X: TableLike) -> None:
        """Adopt `patterns`, after checking them against the columns of X."""
        are_from_baskets = list(patterns.table.column_names) == [None]
        self._is_baskets = bool(self.baskets) or are_from_baskets or _is_basket_database(X)
        self._onehot_width: int | None = None
        if isinstance(X, Database) or self._is_baskets:
            table = InputTable(_as_basket_database(X))
        else:
            table = self._read_training_table(X)
        self._itemsets = ItemsetList.from_side(patterns.table, 0)
        check_itemsets_apply(self._itemsets, table)
        self.patterns_ = patterns

    def _fit_by_mining(
        self, mine_patterns: Callable[[Database], FeaturePatterns] | None, X: TableLike, y: ArrayLike | None
    ) -> None:
        """Mine X with the user's function, or mine its itemsets if that is None."""
        self._is_baskets = bool(self.baskets) or _is_basket_database(X)
        if isinstance(X, Database) or self._is_baskets:
            has_target = False
            db = _as_basket_database(X)
            self._onehot_width = _get_matrix_width(X)
        else:
            has_target = y is not None and mine_patterns is not None
            db = self._create_binned_database(X, y if has_target else None)
            self._onehot_width = None
        patterns = (mine_patterns or self._mine_itemsets)(db)
        if not isinstance(patterns, _COLLECTION_TYPES):
            raise InvalidType(f"The function must return Itemsets, Rules or Subgroups; got {type(patterns).__name__}.")
        self._itemsets = ItemsetList.from_side(patterns.table, 0)
        if has_target and any(item.column == _TARGET_COLUMN for item in self._itemsets.items):
            raise InvalidValue(
                f"Some patterns test {_TARGET_COLUMN!r}, which is y.", hint="Use it only in heads or as the target."
            )
        self.patterns_ = patterns

    def _mine_itemsets(self, db: Database) -> Itemsets:
        min_support = validate_fraction(self.min_support, "min_support")
        return db.itemsets(min_support, size=self.size, kind=self.kind, top=self.top, progress=False)

    def _create_binned_database(self, X: TableLike, y: ArrayLike | None) -> Database:
        """Return the table X with its quantitative columns in bins, and with y as a column that is not mined."""
        if is_sparse(X):
            raise InvalidType("A sparse matrix cannot be mined as a table.", hint="If it is one-hot, set baskets=True.")
        table = self._read_training_table(X)
        if y is not None and _TARGET_COLUMN in table.column_names:
            raise InvalidValue(
                f"The function gets y as the column {_TARGET_COLUMN!r}, but X already has one.", hint="Rename it."
            )
        columns = {name: table.encode_column(name) for name in table.column_names}
        nominal_names = resolve_nominal_columns(self.nominal, table)
        binned_names = [
            name
            for name, column in columns.items()
            if name not in nominal_names and table.is_quantitative(name, column)
        ]
        target_columns = {} if y is None else {_TARGET_COLUMN: np.asarray(y)}
        db = Database.from_table(columns | target_columns, items=table.column_names)
        return db.discretize(binned_names, bins=self.bins)

    def _read_rows(self, X: TableLike) -> InputTable:
        """Interpret X in the way that `fit` did."""
        if self._column_names is not None:
            return self._read_fitted_columns(X)
        if self._onehot_width and not isinstance(X, Database):
            if isinstance(X, list):
                X = np.asarray(X)
            if _get_matrix_width(X) != self._onehot_width:
                raise InvalidValue(f"X must be a one-hot matrix of {self._onehot_width} columns, as in fit.")
        return InputTable(_as_basket_database(X)) if self._is_baskets else as_input_table(X)

    @translate_errors()
    def _check_input_features(self, input_features: ArrayLike) -> None:
        """Raise unless `input_features` match the training columns. scikit-learn has this check only in a mixin."""
        sklearn_base.OneToOneFeatureMixin.get_feature_names_out(self, input_features)

    def _pack_parameter(self, value: object) -> object:
        """Write a collection as its manifest, and a mining function as its name."""
        if isinstance(value, _COLLECTION_TYPES):
            return {"patterns": pack_table(value.table)}
        if isinstance(value, UnsavedFunction):
            return {"function": value.name}
        if value is self.patterns and callable(value):
            return {"function": getattr(value, "__qualname__", type(value).__name__)}
        return super()._pack_parameter(value)

    @classmethod
    def _unpack_parameter(cls, packed: object) -> object:
        match packed:
            case {"patterns": dict(table_manifest)}:
                return wrap_table(unpack_nested_table(table_manifest))
            case {"function": str(name)}:
                return UnsavedFunction(name)
        return super()._unpack_parameter(packed)


def _is_basket_database(X: object) -> bool:
    return isinstance(X, Database) and X.backend.view.source.is_baskets


def _get_matrix_width(X: TableLike) -> int | None:
    """Return the number of columns of a dense or sparse matrix, and None for any other X."""
    return int(X.shape[1]) if getattr(X, "ndim", 1) == 2 and not frames.is_frame(X) else None


def _as_basket_database(X: TableLike) -> Database:
    """Return a one-hot frame or matrix, or lists of labels, as a database. A database is returned as it is."""
    if isinstance(X, Database):
        return X
    return Database.from_onehot(X) if frames.is_frame(X) or getattr(X, "ndim", 1) == 2 else Database.from_baskets(X)
