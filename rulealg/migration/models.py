"""Convert the records of predictors and estimators, by way of a manifest of the saved format."""

from copy import deepcopy

import numpy as np

from rulealg.io.saved.archive import Manifest
from rulealg.io.saved.values import pack_typed_array
from rulealg.learn.decision_list import DecisionList
from rulealg.learn.explanation import Explanation, format_explanation
from rulealg.learn.inputs import InputSchema
from rulealg.learn.tree import Tree, TreeSettings
from rulealg.learn.voting import RuleSet, Scorecard
from rulealg.migration.patterns import build_collection_manifest
from rulealg.migration.records import Converter, Record
lazy from rulealg.learn.classifier import RuleClassifier
lazy from rulealg.learn.features import PatternFeatures


def _build_predictor_manifest(predictor: Record) -> Manifest:
    """Return the keys that the manifest of every predictor has."""
    state = predictor.state
    return {
        "rules": build_collection_manifest(state["rules"]),
        "classes": pack_typed_array(predictor.convert_attribute("classes")),
        "costs": None if state["_costs"] is None else state["_costs"].ravel(),
        "columns": state["_columns"],
        "is_flat": state["_is_flat"],
        "widens_float16": False,
    }


def _build_decision_list_manifest(predictor: Record) -> Manifest:
    state = predictor.state
    return _build_predictor_manifest(predictor) | {
        "target": state["target"],
        "default": int(state["_outcomes"][-1]),
        "uncovered": state["_uncovered"],
        "probabilities": state["_shares"].ravel(),
    }


def _build_rule_set_manifest(predictor: Record) -> Manifest:
    state = predictor.state
    return _build_predictor_manifest(predictor) | {
        "target": state["target"],
        "default": int(state["_default"]),
        "uncovered": state["_uncovered"],
        "conflicts": state["conflicts"],
        "weights": state["_votes"].ravel() if state["conflicts"] == "vote" else state["weights"],
        "default_probabilities": state["_rest"],
    }


def _build_scorecard_manifest(predictor: Record) -> Manifest:
    state = predictor.state
    return _build_predictor_manifest(predictor) | {"weights": state["weights"], "base": state["base"]}


def _convert_tree(record: Record) -> Tree:
    state = record.state
    settings = TreeSettings(
        target=state["_target"], dtype=np.dtype(state["_dtype"]), input_schema=InputSchema(state["_columns"])
    )
    public_fields = {name: deepcopy(state[name]) for name in ("test", "yes", "no", "prediction", "leaves", "depth")}
    return Tree(**public_fields, settings=settings)


def _convert_explanation(record: Record) -> Explanation:
    prediction = record.convert_attribute("prediction")
    likeliest = record.convert_attribute("_likeliest")  # None unless costs selected another class
    marked_lines = record.state["_lines"]  # each starts with "* " or with two spaces
    text = format_explanation(
        prediction,
        prediction if likeliest is None else likeliest,
        [line[2:] for line in marked_lines],
        [line.startswith("*") for line in marked_lines],
    )
    return Explanation(prediction, record.convert_attribute("fired"), record.convert_attribute("decisive"), text)


def _convert_estimator[Estimator: (RuleClassifier, PatternFeatures)](
    record: Record, estimator_type: type[Estimator], fitted_keys: Manifest | None
) -> Estimator:
    """Rebuild an estimator from the keys of its fitted state, which are None if it is not fitted."""
    estimator = estimator_type()
    parameter_names: list[str] = list(estimator.get_params(deep=False))
    if fitted_keys is not None:
        common_keys = {
            "parameters": dict.fromkeys(parameter_names),  # set below, because a manifest cannot hold a function
            "columns": record.state.get("_names"),
            "has_feature_names": "feature_names_in_" in record.state,
        }
        estimator = estimator_type.from_manifest(common_keys | fitted_keys)
    for name in [*parameter_names, "_sklearn_output_config", "_metadata_request"]:
        if name in record.state:
            setattr(estimator, name, record.convert_attribute(name))
    return estimator


def _convert_classifier(record: Record) -> RuleClassifier:
    model = record.state.get("model_")
    fitted_keys = None if model is None else {"model": model.converted.to_manifest()}
    return _convert_estimator(record, RuleClassifier, fitted_keys)


def _convert_pattern_features(record: Record) -> PatternFeatures:
    if "patterns_" not in record.state:
        return _convert_estimator(record, PatternFeatures, None)
    fitted_keys = {
        "patterns": build_collection_manifest(record.state["patterns_"]),
        "is_baskets": record.state["_in_baskets"],
        "onehot_width": record.state.get("_width"),
        "output_container": None,
    }
    return _convert_estimator(record, PatternFeatures, fitted_keys)


CONVERTERS: dict[str, Converter] = {
    "learn.branching.Tree": _convert_tree,
    "learn.classifier.RuleClassifier": _convert_classifier,
    "learn.explanation.Explanation": _convert_explanation,
    "learn.features.PatternFeatures": _convert_pattern_features,
    "learn.lists.DecisionList": lambda record: DecisionList.from_manifest(_build_decision_list_manifest(record)),
    "learn.voting.RuleSet": lambda record: RuleSet.from_manifest(_build_rule_set_manifest(record)),
    "learn.voting.Scorecard": lambda record: Scorecard.from_manifest(_build_scorecard_manifest(record)),
}
