"""The options that read, prepare and select."""

import gzip
from pathlib import Path

import pytest

import rulealg as ra
from rulealg import body_contains, col, lift
from rulealg.cli.options.expressions import parse_condition, parse_predicate, resolve_label
from tests.helpers import reference
from tests.helpers.cli import BASKETS


@pytest.mark.parametrize(
    ("options", "query"),
    [
        ("itemsets --min-count 2 --kind closed --size 2..", lambda db: db.itemsets(min_count=2, kind="closed", size=2)),
        ("itemsets -n 2 --contains jam", lambda db: db.itemsets(top=2, where=ra.contains("jam"))),
        ("itemsets -s 0 -n 2 --reverse", lambda db: db.itemsets(0).top(2, descending=False)),
        ("itemsets -s 0.3 --negate tea --threads 1", lambda db: db.with_negations("tea").itemsets(0.3)),
        ("rules -n 3 --sort lift --head-size 1", lambda db: db.rules(top=3, by="lift", head_size=1)),
        ("rules -s 0 --keep minimal-body -n 4", lambda db: db.rules(0).minimal_body().top(4)),
        ("rules -s 0 --missing milk", lambda db: db.rules(0, where=~ra.contains("milk"))),
    ],
)
def test_options_give_the_result_of_the_library_call(run_command, options, query):
    assert run_command(f"{options} baskets.csv -q -o result.rulealg")[:2] == (0, "")
    assert set(ra.load("result.rulealg")) == set(query(ra.read_baskets("baskets.csv"))) != set()


def test_taxonomies_and_bins(run_command):
    for header in ("child,parent\n", ""):
        Path("groups.csv").write_text(f"{header}milk,drinks\ntea,drinks\njam,food\n")
        result = run_command("itemsets baskets.csv --taxonomy groups.csv --roll-up 1 -n 2 -m count")
        assert result.rows[1:] == [["{drinks}", "5"], ["{food}", "3"]]
    binned_db = ra.read_table("sales.csv", "t_id", "customer_age").discretize(bins=2, method="width")
    run_command("itemsets sales.csv -g t_id -i customer_age --bins 2 --bin-method width -s 0 -o cut.rulealg")
    assert reference.to_count_dict(ra.load("cut.rulealg")) == reference.to_count_dict(binned_db.itemsets(0))


@pytest.mark.parametrize(
    ("text", "top_itemset"),
    [
        (BASKETS, "{milk}"),
        ("a,b,c\nb,,\nb,a,\nc,b,\n", "{b}"),
        ("age,sex\n20,f\n30,f\n", "{sex=f}"),
        ("# numbers\n1 2 3\n2 4\n", "{2}"),
        ("% note\n@relation r\n@attribute a {x}\n@data\nx\n", "{x}"),
        ("a,b\nc,d\n", None),
        ("milk\ntea\nmilk\n", None),
        ("Item1,Item2\na,b\nb,a\nc,a\n", "{a}"),
        ("name,city\nann,Rome\nbob\ncy,Oslo\n", None),
    ],
)
def test_the_layout_is_detected_or_the_readings_are_listed(run_command, text, top_itemset):
    for data in (text.encode(), gzip.compress(text.encode())):
        result = run_command("itemsets - -n 1", data)
        if top_itemset is None:
            assert "Pass --as baskets for" in result.err
        else:
            assert result.rows[1][0] == top_itemset


def test_expressions_and_labels_are_parsed():
    assert parse_predicate('1 < lift <= 2 and not body_contains("a", 7)') == (
        (lift > 1) & (lift <= 2) & ~body_contains("a", 7)
    )
    assert parse_condition('col("a b") * 2 > -1 or (c not in ["x", 2] and is_null(d))') == (
        (col("a b") * 2 > -1) | (~col("c").is_in("x", 2) & col("d").is_null())
    )
    assert resolve_label("7", ra.Database.from_baskets([[7]]).items) == 7
    assert resolve_label("7", ra.Database.from_baskets([[7, "7"]]).items) == "7"
