"""Classification with rules: predictors, tree conversions, and estimators for scikit-learn.

`DecisionList`, `RuleSet` and `Scorecard` run any class rules as a classifier, and `DecisionList.to_tree` gives an
equivalent `Tree`. They work without scikit-learn.

`RuleClassifier` learns rules, `PatternFeatures` turns patterns into features, and `from_tree` turns a fitted tree or
forest into rules. They need scikit-learn, which the extra ``rulealg[learn]`` installs.

Every predictor and fitted estimator has a `save` method, and `rulealg.load` reads the file back.
"""

lazy from importlib.util import find_spec

lazy from .classifier import RuleClassifier
lazy from .decision_list import DecisionList
lazy from .explanation import Explanation
lazy from .features import PatternFeatures
lazy from .sklearn_trees import from_tree
lazy from .tree import Tree
lazy from .voting import RuleSet, Scorecard

__all__ = [
    "DecisionList",
    "Explanation",
    "PatternFeatures",
    "RuleClassifier",
    "RuleSet",
    "Scorecard",
    "Tree",
    "from_tree",
]


def __dir__() -> list[str]:
    """List the module's names, without the estimators if scikit-learn is absent. `help` imports every listed name."""
    unavailable_names = () if find_spec("sklearn") else ("PatternFeatures", "RuleClassifier")
    return [name for name in globals() if name not in unavailable_names]
