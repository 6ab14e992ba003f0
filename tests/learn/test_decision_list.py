"""`DecisionList` and its pruning, against row-by-row references."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg.learn import DecisionList, pruning
from tests.helpers.class_rules import (
    ALL_ROWS,
    CLASSES,
    class_rules,
    draw_rules_and_rows,
    get_head_label,
    list_fired_rules,
    make_weather_rules,
)


def iter_input_forms(rows):
    frame = pd.DataFrame(rows)
    yield frame
    yield frame.astype({"u": "float32", "v": "Float64", "w": "category"})
    yield frame.to_numpy(object)
    yield pl.from_pandas(frame)
    yield ra.Database.from_table(frame)
    yield ra.Database.from_table(frame.reset_index(), group_by="index")


@pytest.mark.slow
@given(class_rules)
def test_the_first_rule_that_fires_decides(rules):
    model = DecisionList(rules, "r")
    rule_list = list(rules)
    fired_by_row = [list_fired_rules(rule_list, row) for row in ALL_ROWS]
    expected_labels = [get_head_label(fired[0]) if fired else "r" for fired in fired_by_row]
    expected_matrix = [[rule in fired for rule in rule_list] for fired in fired_by_row]
    for X in iter_input_forms(ALL_ROWS):
        assert model.predict(X).tolist() == expected_labels
        assert model.fired(X).toarray().tolist() == expected_matrix
    explanations = model.explain(pd.DataFrame(ALL_ROWS))
    for explanation, fired, label in zip(explanations[::37], fired_by_row[::37], expected_labels[::37]):
        assert explanation.prediction == label
        assert list(explanation.fired) == fired
        assert list(explanation.decisive) == fired[:1]


def count_default_errors(rows):
    return len(rows) - max(sum(row["y"] == label for row in rows) for label in CLASSES)


@given(draw_rules_and_rows(), st.integers(1, 2), st.sampled_from([8, 1 << 29]))
def test_pruning_by_coverage_matches_cba(rules_and_rows, min_count, max_batch_bits):
    rules, rows = rules_and_rows
    uncovered_rows = rows
    selected_rules = []
    rule_error_count = 0
    errors_by_length = [count_default_errors(rows)]
    for rule in rules:
        covered_rows = [row for row in uncovered_rows if list_fired_rules([rule], row)]
        correct_count = sum(row["y"] == get_head_label(rule) for row in covered_rows)
        if correct_count >= min_count:
            selected_rules.append(rule)
            rule_error_count += len(covered_rows) - correct_count
            uncovered_rows = [row for row in uncovered_rows if not list_fired_rules([rule], row)]
            errors_by_length.append(rule_error_count + count_default_errors(uncovered_rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pruning, "_MAX_BATCH_BITS", max_batch_bits)
        pruned = DecisionList(rules).pruned(min_count)
    assert list(pruned.rules) == selected_rules[: np.argmin(errors_by_length)]
    assert np.count_nonzero(pruned.predict(rules.database) != [row["y"] for row in rows]) == min(errors_by_length)


def test_probabilities_and_costs():
    rules, X = make_weather_rules()
    model = DecisionList(rules)
    assert model.predict_proba(X)[[3, 0]] == pytest.approx(np.array([[3.75 / 4, 0.25 / 4], [0.25 / 5, 4.75 / 5]]))
    assert DecisionList(rules, costs={("n", "y"): 5}).predict(X).tolist() == list("yynnnnyyn")
    unpickled = pickle.loads(pickle.dumps(model))
    assert unpickled.predict_proba(X).tolist() == model.predict_proba(X).tolist()
    assert DecisionList(unpickled.rules, "y").predict_proba(X)[0] == pytest.approx([2.25 / 7, 4.75 / 7])


def test_printed_text():
    rules, X = make_weather_rules()
    model = DecisionList(rules)
    assert str(model).splitlines()[1:] == [
        "1. if sky=r then play=n  [3 of 3]",
        "2. if wind < 6 then play=y  [4 of 6]",
        "otherwise play=y",
    ]
    assert str(model.explain(X)[3]).splitlines()[:2] == [
        "n, by the starred rules:",
        "* 1. if sky=r then play=n  [3 of 3]",
    ]
    assert str(model.to_tree()) == "if sky=r:\n    play=n\nelse:\n    play=y"


def test_row_weights_count_for_the_default():
    table = {"a": list("xxzz"), "y": list("pqpq"), "times": [9, 1, 1, 5]}
    rules = ra.Database.from_table(table, weights="times").rules(0, 0.8, body="a", head="y")
    assert DecisionList(rules.top(1)).default == "q"


def test_baskets():
    db = ra.Database.from_baskets([["tea", "milk"], ["tea", "milk"], ["beer", "nuts"], []])
    rules = db.rules(0, 1, where=ra.head_within("milk", "nuts"))
    assert DecisionList(rules, "nothing").predict(db).tolist() == ["milk", "milk", "nuts", "nothing"]


def test_classes_that_are_intervals(sales):
    rules = sales.rules(0.25, 0.5, body="item", head="customer_age").sort()
    expected = [
        next((get_head_label(rule) for rule in rules if key in rule.matched_by(sales).ids), ra.Interval(40, 50))
        for key in sales.ids
    ]
    assert DecisionList(rules, "[40, 50)").predict(sales).tolist() == expected
