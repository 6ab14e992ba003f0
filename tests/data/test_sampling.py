"""Random samples and splits."""

from rulealg import Database


def test_sample_and_split_select_entire_transactions():
    table = {"t": [row // 2 for row in range(200)], "sku": [row % 7 for row in range(200)]}
    db = Database.from_table(table, group_by="t")
    train, test = db.split(0.7, seed=1)
    assert (len(train), len(test)) == (70, 30)
    assert len(train.to_polars()) == 140
    assert len(train & test) == 0
    assert train | test == db
    assert db.sample(70, seed=1) == train != db.sample(70, seed=2)
