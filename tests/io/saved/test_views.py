"""A saved database keeps all its features, and a saved view holds nothing of the rows that it excludes."""

import pytest
from hypothesis import given, settings, strategies as st

import rulealg as ra
from rulealg import col, has
from tests.helpers.saved_files import (
    assert_same_database,
    assert_same_itemsets,
    letter_baskets,
    make_shop_database,
    save_and_load,
)


def test_a_database_keeps_its_features_and_identity(path):
    db = make_shop_database()
    loaded = save_and_load(db, path)
    assert loaded == db
    assert_same_database(loaded.where(col("size") > "M"), db.where(col("size") > "M"))
    assert loaded.itemsets(0.5) | db.itemsets(0.9) == db.itemsets(0.5)


def test_a_database_keeps_its_notes(path, tmp_path):
    (tmp_path / "baskets.csv").write_text("Tea,milk\n\ntea\n")
    with pytest.warns(ra.DataWarning):
        db = ra.read_baskets(tmp_path / "baskets.csv", header=False)
    assert save_and_load(db, path).describe().notes == db.describe().notes != ()


def test_an_empty_database(path):
    db = ra.Database.from_baskets([])
    assert_same_database(save_and_load(db, path), db)


@given(st.sets(st.sampled_from([1.5, 2, 2.5, 4, 90])), st.booleans())
@settings(max_examples=25)
def test_a_loaded_view_has_the_same_itemsets(path, prices, should_roll_up):
    view = make_shop_database(with_negation=not should_roll_up).where(col("price").is_in(prices))
    loaded = save_and_load(view, path)
    if should_roll_up and prices:
        view = view.roll_up(2)
        loaded = loaded.roll_up(2)
    assert_same_itemsets(loaded, view)


@given(letter_baskets, st.booleans())
@settings(max_examples=30)
def test_a_view_of_baskets_keeps_its_ids(path, other_baskets, has_ids):
    baskets = [["a"], *other_baskets]
    weights = range(1, len(baskets) + 1)
    if has_ids:
        baskets = {f"id{index}": basket for index, basket in enumerate(baskets)}
    view = ra.Database.from_baskets(baskets, weights=weights).where(~has("a"))
    assert_same_database(save_and_load(view, path), view)


def test_a_view_writes_no_label_of_other_rows(path):
    loaded = save_and_load(make_shop_database().where(col("price") < 50).with_negations(), path)
    for excluded_label in (b"caviar", b"luxury", b'"D"', b"01-04", b'"NA"'):
        assert excluded_label not in path.read_bytes()
    assert 90 not in loaded.backend.view.source.get_column("price").labels.values


def test_a_view_writes_no_note_that_quotes_labels(path, tmp_path):
    (tmp_path / "table.csv").write_text("who,what\nann,tea\nSecret,milk\nsecret,milk\n")
    with pytest.warns(ra.DataWarning):
        view = ra.read_table(tmp_path / "table.csv").where(has("tea"))
    assert "Secret" in view.describe().notes[0]
    assert save_and_load(view, path).ids == [0]
    assert b"ecret" not in path.read_bytes()
