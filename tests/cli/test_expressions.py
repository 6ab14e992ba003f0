"""The command line's expressions reach the whole query language, and nothing else."""

import pytest

import rulealg as ra
from rulealg import agg, body, col, cover, head, items, lift, measures
from rulealg.cli.options.expressions import parse_condition, parse_measures, parse_predicate

HAS_LARGER_BODY = "exists(rules, other.head == head and other.body > body)"
HEAD_RULE_COUNT = "subquery(patterns, other.head == head).count()"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('body.any(aisle == "x" or price > 2)', body.any((col("aisle") == "x") | (col("price") > 2))),
        ('head.all(item.str.contains("milk"))', head.all(col("item").str.contains("milk"))),
        ("body.values(aisle).isdisjoint(head.values('aisle'))", body.values("aisle").isdisjoint(head.values("aisle"))),
        ('"milk" in body and 7 not in head', (body >= {"milk"}) & ~(head >= {7})),
        ('(body ^ head) - {item("a", 1)} != set()', (body ^ head) - {ra.item("a", 1)} != set()),
        ("items.sum(price * count) > body.size", items.sum(col("price") * col("count")) > body.size),
        (
            "cover.complement.mean(agg.sum(price), where=day.dt.month == 2) > 1",
            cover.complement.mean(agg.sum("price"), where=col("day").dt.month == 2) > 1,
        ),
        ("improvement.using(by=lift) > 0", measures.improvement.using(by=lift) > 0),
    ],
)
def test_predicates_are_parsed(text, expected):
    assert parse_predicate(text) == expected
    assert parse_predicate(repr(expected)) == expected


def test_conditions_and_lists_of_measures_are_parsed():
    assert parse_condition("day.dt.year in {2020, 2021} and agg > items") == (
        col("day").dt.year.is_in(2020, 2021) & (col("agg") > col("items"))
    )
    parsed_measures = parse_measures('lift, cover.corr("a,b", c), "count * 2"')
    assert [measure.node for measure in parsed_measures] == [
        lift.node,
        cover.corr("a,b", "c").node,
        (ra.count * 2).node,
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("body.node.side == 1", "no method or property 'node'"),
        ("body.__class__ == 1", "no method or property '__class__'"),
        ("lift.name.format() > 1", "no method or property 'name'"),
        ("agg.col('a') > 1", "no method or property 'col'"),
        ("'a'.upper() == 1", "Expected something like"),
        ("rules.table == 1", "Expected something like"),
        ("rules[0] == 1", "Expected something like"),
        ("body.any(**{})", "Expected something like"),
        ("body.any", r"Call it: any\(...\)"),
        ("body.size() > 1", "omit the parentheses"),
        ("body.n_uniq(a) > 1", "Did you mean 'n_unique'"),
        ("price > 5", r"items.any\(price > 5\)"),
        ("col('price') > 5", r"items.any\(col\('price'\) > 5\)"),
        ("exists(rules, other.lfit > 1)", "Did you mean 'lift'"),
    ],
)
def test_other_names_are_rejected(text, message):
    with pytest.raises(ValueError, match=message):
        parse_predicate(text)


def test_a_subquery_reads_the_result_before_any_selection(run_command):
    expected = run_command("rules baskets.csv -s 0 --keep maximal-body").rows
    assert run_command(f"rules baskets.csv -s 0 -w 'not {HAS_LARGER_BODY}'").rows == expected
    run_command("rules baskets.csv -s 0 -o all.rulealg")
    assert run_command(f"show all.rulealg -w 'not {HAS_LARGER_BODY}'").rows == expected
    for command in ("rules baskets.csv -s 0", "show all.rulealg"):
        rows = run_command(f"{command} -w 'body.size == 2' --sort '{HEAD_RULE_COUNT}' -n 1 -m '{HEAD_RULE_COUNT}'").rows
        assert [row[-1] for row in rows] == [HEAD_RULE_COUNT, "3"]


def test_subqueries_on_itemsets_and_subgroups(run_command):
    is_maximal = "'not exists(patterns, other.items > items)'"
    assert run_command(f"itemsets baskets.csv -s 0.3 -w {is_maximal} --count").out == "2\n"
    for command in ("itemsets baskets.csv -s 0.3", "utility sales.csv -g t_id -i item --utility customer_age -u 150"):
        assert run_command(f"{command} -w {is_maximal}").rows == run_command(f"{command} --keep maximal").rows
    command = "subgroups sales.csv -t payment=credit_card"
    best_rows = run_command(f"{command} -w 'not exists(subgroups, other.quality > quality)'").rows
    assert best_rows[:2] == run_command(command).rows[:2]
    assert len({row[best_rows[0].index("quality")] for row in best_rows[1:]}) == 1


def test_a_subquery_needs_a_threshold(run_command):
    assert "needs a threshold" in run_command(f"rules baskets.csv -n 3 -w '{HAS_LARGER_BODY}'").err
