"""Requests are immutable, and reject invalid arguments without a database."""

import math
from dataclasses import FrozenInstanceError, replace

import pytest

import rulealg as ra
from rulealg.mining.requests import ItemsetRequest, RuleRequest, UtilityRequest


@pytest.mark.parametrize(
    ("request_type", "arguments", "parameter"),
    [
        (ItemsetRequest, {"min_support": 5}, "min_support"),
        (ItemsetRequest, {"min_count": 0.5}, "min_count"),
        (ItemsetRequest, {"min_count": math.nan}, "min_count"),
        (ItemsetRequest, {"min_count": True}, "min_count"),
        (ItemsetRequest, {"top": -1}, "top"),
        (ItemsetRequest, {"top": 1, "kind": "free"}, "kind"),
        (ItemsetRequest, {"top": 1, "algorithm": "eclat"}, "algorithm"),
        (RuleRequest, {"top": 1, "min_confidence": 80}, "min_confidence"),
        (UtilityRequest, {"min_utility": math.nan}, "min_utility"),
        (UtilityRequest, {"top": 1, "kind": "maximal"}, "kind"),
        (UtilityRequest, {"top": 1, "strategy": "binary"}, "strategy"),
    ],
)
def test_error_names_the_invalid_parameter(request_type, arguments, parameter):
    with pytest.raises(ra.InvalidValue, match=parameter) as error_info:
        request_type(**arguments)
    assert error_info.value.parameter == parameter


@pytest.mark.parametrize("request_type", [ItemsetRequest, RuleRequest, UtilityRequest])
def test_threshold_or_top_is_required(request_type):
    with pytest.raises(ra.InvalidValue, match=r"Give min_.* or top"):
        request_type()


def test_request_is_frozen_and_replace_recomputes_derived_fields():
    request = ItemsetRequest(min_count=2, size=3)
    with pytest.raises(FrozenInstanceError):
        request.size = 4
    assert request.size_limits == (3, 3)
    assert replace(request, size=(2, 5)).size_limits == (2, 5)


def test_items_is_the_default_for_each_side():
    request = RuleRequest(min_count=1, items="product", head="brand")
    assert (request.body_columns, request.head_columns) == ("product", "brand")
