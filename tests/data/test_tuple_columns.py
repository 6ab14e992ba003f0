"""Columns of tuples that rules derive from the columns of a frame."""

import pandas as pd
import pytest

import rulealg as ra

COLUMNS = {"order": [1, 1, 2, 3], "item": list("abab"), "size": [1, 1, 2, 1], "payment": list("uuvu")}


@pytest.mark.parametrize("having", [None, ra.has("a")], ids=["plain", "having"])
def test_a_frame_gives_the_rules_of_a_dict_and_can_be_saved(having, tmp_path):
    actual, expected = (
        ra.Database.from_table(table, "order", "item").rules(0, body="(item, size)", head="payment", having=having)
        for table in (pd.DataFrame(COLUMNS), COLUMNS)
    )
    assert len(expected) > 0
    assert {rule: rule.count for rule in actual} == {rule: rule.count for rule in expected}
    actual.database.save(tmp_path / "data.rulealg")
    assert actual.on(ra.load(tmp_path / "data.rulealg")).measure("count").tolist() == actual.measure("count").tolist()
