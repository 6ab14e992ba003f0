"""Read the files that `save` writes."""

from typing import overload

from rulealg.collections.itemsets import Itemsets
from rulealg.collections.rules import Rules
from rulealg.collections.subgroups import Subgroups
from rulealg.collections.wrapping import wrap_table
from rulealg.database import Database
from rulealg.errors import InvalidType, InvalidValue
from rulealg.io.saved.archive import Manifest, NewerFormatError, open_manifest
from rulealg.io.saved.patterns import unpack_table
from rulealg.io.saved.views import unpack_view
from rulealg.runtime.files import FilePath, as_path
lazy from rulealg.learn.classifier import RuleClassifier
lazy from rulealg.learn.decision_list import DecisionList
lazy from rulealg.learn.features import PatternFeatures
lazy from rulealg.learn.tree import Tree
lazy from rulealg.learn.voting import RuleSet, Scorecard

type SavedObject = (
    Database
    | Itemsets
    | Rules
    | Subgroups
    | DecisionList
    | RuleSet
    | Scorecard
    | Tree
    | RuleClassifier
    | PatternFeatures
)


@overload
def load(path: FilePath, expected_type: None = None) -> SavedObject: ...
@overload
def load[Saved](path: FilePath, expected_type: type[Saved]) -> Saved: ...
def load(path: FilePath, expected_type: type | None = None) -> object:
    """Read a database, a collection or a model from a file that its `save` method wrote.

    Loading runs no code from the file. A collection or a model has its counts but no transactions; a collection's
    ``on(db)`` binds it to a database again.

    Parameters
    ----------
    path : str or path-like
        The file.
    expected_type : type, optional
        The class that the file must hold, such as `Rules`. Type checkers infer the result from it.

    Returns
    -------
    Database, Itemsets, Rules, Subgroups, or a model of `rulealg.learn`
        An object of the class that was saved. The models are `DecisionList`, `RuleSet`, `Scorecard`, `Tree`,
        `RuleClassifier` and `PatternFeatures`.

    Raises
    ------
    UnreadableFile
        If the file is absent or damaged, or was written by a newer release.
    InvalidValue
        If the file holds another class than `expected_type`.
    MissingExtra
        If the file holds an estimator and scikit-learn is not installed, or pandas labels and pandas is not.

    Examples
    --------
    >>> rules = ra.Database.from_baskets([["milk", "tea"], ["milk"]]).rules(0.5, 1.0)
    >>> rules.save("shop.rulealg")
    >>> loaded = ra.load("shop.rulealg", ra.Rules)
    >>> loaded == rules, loaded[0].confidence
    (True, 1.0)
    """
    if not isinstance(expected_type, type | None):
        raise InvalidType(
            f"expected_type must be a class, such as ra.Rules; got {expected_type!r:.80}.", parameter="expected_type"
        )
    with open_manifest(as_path(path)) as manifest:
        loaded = _unpack_object(manifest)
    if expected_type is not None and not isinstance(loaded, expected_type):
        raise InvalidValue(f"{path} holds {type(loaded).__name__}, not {expected_type.__name__}.")
    return loaded


def _unpack_object(manifest: Manifest) -> SavedObject:
    """Rebuild the object of the manifest's kind. Only the module of that kind is imported."""
    kind = manifest.pop("kind")
    match kind:
        case "database":
            return Database(unpack_view(manifest))
        case "itemsets" | "rules" | "subgroups":
            return wrap_table(unpack_table(manifest, kind))
        case "decision_list":
            return DecisionList.from_manifest(manifest)
        case "rule_set":
            return RuleSet.from_manifest(manifest)
        case "scorecard":
            return Scorecard.from_manifest(manifest)
        case "tree":
            return Tree.from_manifest(manifest)
        case "rule_classifier":
            return RuleClassifier.from_manifest(manifest)
        case "pattern_features":
            return PatternFeatures.from_manifest(manifest)
    raise NewerFormatError(f"the kind {kind!r:.80}")
