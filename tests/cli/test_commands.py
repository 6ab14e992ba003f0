"""Each command gives the same result as the library."""

import json
from pathlib import Path

import rulealg as ra
from rulealg import col

SALES = "sales.csv -g t_id --edges customer_age=20,30,40,50 --rows 'payment == \"credit_card\"'"


def test_the_sales_example(run_command, sales):
    result = run_command(f"rules {SALES} --body item --head customer_age -s 25% -c 0.5 -o sales.rulealg")
    assert result == (0, "", "rulealg: Wrote sales.rulealg: 7 rules in 8 transactions.\n")
    expected = sales.where(col("payment") == "credit_card").rules(0.25, 0.5, body="item", head="customer_age")
    assert list(ra.load("sales.rulealg")) == list(expected.sort())
    assert len(run_command("show sales.rulealg --keep maximal-body").rows) == 1 + 1
    check = "violations sales.rulealg sales.csv -g t_id --body-contains item=ski_pants"
    assert [row[0] for row in run_command(check).rows] == ["t_id", "10", "11", "11", "11"]
    assert [row[:2] for row in run_command(f"{check} --list pairs").rows[1:]] == [
        ["10", "{item=ski_pants}"],
        ["11", "{item=brown_boots, item=ski_pants}"],
        ["11", "{item=ski_pants}"],
    ]
    assert [row[-1] for row in run_command(f"{check} --list rules").rows] == ["violations", "2", "1"]
    assert run_command(f"{check} --check").status == 3
    assert run_command(f"{check} --check -w 'confidence == 1' --rows 't_id < 10' --list pairs").rows == [
        ["transaction", "body", "head", "confidence"]
    ]


def test_saved_data_and_counting_on_it(run_command):
    summary = json.loads(run_command(f"describe {SALES} -i item --json --save data.rulealg").out)
    assert (summary["transactions"], summary["most_frequent"][0]["count"]) == (8, 4)
    assert run_command("describe data.rulealg").out.startswith("8 transactions")
    assert len(run_command("show data.rulealg --rows 'has(\"ski_pants\") and t_id == 10'").rows) == 2
    assert run_command("itemsets data.rulealg -n 1 -o top.rulealg").status == 0
    assert run_command("show top.rulealg --on sales.csv -g t_id -m count").rows[1][1] == "5"


def test_saved_rules_reject_a_file_that_was_read_with_other_options(run_command):
    Path("old.csv").write_text("order,code\n1,85123A\n1,22\n2,22\n2,7\n")
    Path("new.csv").write_text("order,code\n1,22\n2,22\n2,7\n")
    assert run_command("rules old.csv -g order -s 0 -o old.rulealg").status == 0
    for line in "violations old.rulealg old.csv --as table", "show old.rulealg --on old.csv --as table":
        assert run_command(line)[:2] == (1, "")
        assert "No single row" in run_command(f"{line} -q").err
    assert "--all-text" in run_command("violations old.rulealg new.csv -g order").err
    assert len(run_command("violations old.rulealg new.csv -g order --text code").rows) == 4


def test_utility_options(run_command):
    Path("shop.txt").write_text("1 2:7:5 2\n2 3:5:1 4\n1:3:3\n")
    assert [row[:2] for row in run_command("utility shop.txt --top 2").rows] == [
        ["itemset", "utility"],
        ["{1}", "8"],
        ["{1, 2}", "7"],
    ]
    assert run_command("utility shop.txt -u 5 --size 2 -f spmf").out == "1 2 #UTIL: 7\n2 3 #UTIL: 5\n"
    assert run_command("utility shop.txt -u 0 --sort count --top 1 -o best.spmf").status == 0
    assert Path("best.spmf").read_text() == "1 #UTIL: 8\n"
    Path("lines.csv").write_text("invoice,sku,units,unit price\n1,a,3,0.1\n1,b,1,0.3\n2,c,1,0.3\n")
    query = """utility lines.csv -g invoice --utility 'units * col("unit price")' --top 2 --ties --strategy bisect"""
    assert [row[1] for row in run_command(query).rows[1:]] == ["0.6", "0.3", "0.3", "0.3"]
    Path("titled.spmf").write_text("Source:\n1:1:1\n")
    for arguments, message in (
        ("shop.txt", "--min-utility"),
        ("baskets.csv -n 1", "no utilities"),
        ("titled.spmf -n 1", "--skip-lines 1"),
    ):
        assert message in run_command(f"utility {arguments}").err


def test_subgroups_and_hedwig(run_command):
    rows = [
        f"{'ill' if dish == 'cod' else 'well'},g{i},{dish},{i}" for i, dish in enumerate(["cod", "beef", "kale"] * 20)
    ]
    Path("guests.csv").write_text("\n".join(["health,guest,dish,age", *rows, ",g60,cod,60"]))
    Path("kinds.tsv").write_text("beef\tdry\nkale\tdry\n")
    Path("seats.csv").write_text("\n".join(f"g{i + 1},g{i}" for i in range(60)))
    for target in ("health", "health=ill", """'health == "ill"'"""):
        result = run_command(f"subgroups guests.csv -t {target} -n 1 -m positives,count")
        assert result.rows[1] == ["{dish=cod}", "health=ill", "20", "20"]
        assert "Left out 1 " in result.err
    assert [row[1] for row in run_command("hedwig guests.csv -n 1").rows[1:]] == ["health=ill", "health=well"]
    assert len(run_command("subgroups guests.csv -t health=ill -i dish,age --diverse 12").rows) == 1 + 12
    assert run_command("subgroups guests.csv -t health -o result.rulealg").status == 0
    assert run_command("explore result.rulealg --reverse -o result.html").status == 0
    assert run_command("subgroups guests.csv -t age --bins 2 -i dish -n 1 -m target_mean").rows[1][:2] == [
        "{dish=kale}",
        "age",
    ]
    assert len(run_command("subgroups guests.csv -t age --alpha 5% -i dish").rows) == 1
    output_rows = run_command(
        "hedwig guests.csv --ontology kinds.tsv --no-negations -i dish --head-contains well -n 1"
    ).rows
    assert output_rows[1][:2] == ["{dish: dry}", "health=well"]
    assert run_command("hedwig guests.csv -t dish=beef --relation after=seats.csv -o result.rulealg").status == 0
    assert run_command("show result.rulealg --on guests.csv -n 1").rows[1][0] == "{guest: after some (health=ill)}"
    Path("own.csv").write_text("id;beef;cod;class\na;1;0;x\nb;1;0;x\nc;0;1;y\n")
    assert run_command("hedwig own.csv -n 1").rows[1][:2] == ["{annotation: beef}", "class=x"]
    assert "--target" in run_command("subgroups guests.csv").err
    assert "reads it" in run_command("hedwig guests.csv --relation after=seats.csv -o seats.csv").err


def test_hedwig_prints_a_note_once_although_it_reads_the_file_twice(run_command):
    Path("examples.csv").write_text("id,tea,cod,class\nann,1,0,yes\nbob,1,1,no\ncy,0,1,Yes\n")
    stderr = run_command("hedwig examples.csv").err
    assert "Read as Hedwig's format" in stderr
    assert stderr.count("--merge-case") == 1
