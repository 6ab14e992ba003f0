"""What the saved files of all predictors and estimators share. docs/saving.md specifies the keys of each kind."""

from abc import ABC, abstractmethod
from typing import Self

from rulealg.io.saved import archive
from rulealg.io.saved.archive import Manifest, check_integrity
from rulealg.learn.inputs import InputSchema
from rulealg.runtime.files import FilePath


class SavableModel(ABC):
    """A predictor or an estimator that `rulealg.load` can read."""

    def save(self, path: FilePath) -> None:
        """Write the model to a file that `rulealg.load` reads back.

        The file holds the model's rules with their counts, its classes and its column names. It holds no training
        rows and no pickle. The write is atomic: after a failure, an existing file is unchanged.

        Parameters
        ----------
        path : str or path-like
            The file to create or replace. By convention its name ends in ``.rulealg``.

        Raises
        ------
        InvalidType
            If a label or a parameter has a type that cannot be saved.
        InvalidValue
            If an estimator is not fitted, or the file cannot be written.

        Examples
        --------
        >>> table = {"sky": ["rain", "rain", "sun", "sun"], "play": ["no", "no", "yes", "yes"]}
        >>> rules = ra.Database.from_table(table).rules(0.5, body="sky", head="play")
        >>> ra.learn.DecisionList(rules).save("model.rulealg")
        >>> ra.load("model.rulealg", ra.learn.DecisionList).predict({"sky": ["sun"]}).tolist()
        ['yes']
        """
        archive.write_archive(path, self.to_manifest())

    @abstractmethod
    def to_manifest(self) -> Manifest:
        """Return the content that `save` writes, with the kind of the model under the key "kind"."""

    @classmethod
    @abstractmethod
    def from_manifest(cls, manifest: Manifest) -> Self:
        """Validate the result of `to_manifest`, without "kind", and rebuild the model. Pop each key that is read."""


def pack_input_schema(schema: InputSchema) -> Manifest:
    """Return the keys that describe a predictor's input."""
    return {
        "columns": None if schema.column_names is None else list(map(str, schema.column_names)),
        "is_flat": schema.is_flat,
        "widens_float16": schema.widens_float16,
    }


def unpack_input_schema(manifest: Manifest) -> InputSchema:
    """Pop the keys that `pack_input_schema` wrote, and return the schema."""
    return InputSchema(
        column_names=unpack_column_names(manifest.pop("columns")),
        is_flat=bool(manifest.pop("is_flat")),
        widens_float16=bool(manifest.pop("widens_float16")),
    )


def unpack_column_names(names: list[str] | None) -> list[str] | None:
    """Return `names`, a value from a file, after checking that it is None or a list of text."""
    if names is not None:
        check_integrity(isinstance(names, list) and all(isinstance(name, str) for name in names), "the column names")
    return names
