"""Output formats, and tables on a terminal."""

import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import rulealg as ra
from rulealg.cli.output.terminal import format_table_lines
from rulealg.io.export.patterns import build_flat_table

FORMATS = ["table", "csv", "json", "jsonl"]
COMMAND = [sys.executable, "-m", "rulealg"]


def test_each_output_format(run_command):
    line = "itemsets baskets.csv -n 1"
    assert run_command(line).out == 'itemset,count,support\n"{milk}",5,0.8333333333333334\n'
    assert (
        run_command(f"{line} -f table").out
        == "1 itemset in 6 transactions\nitemset  count  support\n{milk}       5   0.8333\n"
    )
    assert json.loads(run_command(f"{line} -f json -m 'count,2*count'").out) == [
        {"itemset": ["milk"], "count": 5, "2 * count": 10}
    ]
    assert run_command("itemsets baskets.csv -s 0 --count").out == "7\n"
    for name in ("out.parquet", "out.xlsx", "out.csv.gz"):
        assert run_command(f"violations rules.rulealg baskets.csv -n 1 --reverse -o {name}").status == 0
        assert ra.read_table(name, item_sep=False).to_polars()["transaction"].to_list() == [2, 4]
    assert pl.read_parquet("out.parquet")["items"].to_list() == [["milk"], ["jam", "milk"]]


def test_a_narrow_table_wraps_without_truncation():
    itemsets = ra.Database.from_baskets([["green apples", "pears", "日本語"]]).itemsets(0, size=3)
    lines = ["itemset           count", "{green apples,        1", " pears, 日本語}"]
    assert list(format_table_lines(build_flat_table(itemsets.table, ["count"]), 1, 23)) == lines


def test_control_characters_and_formulas_in_the_data_are_escaped(run_command):
    Path("odd.csv").write_text("n\x1b[2J,m\n\x1b]0;x\x07,=1+1\n\x9b1m\u202e,=1+1\n", encoding="utf-8")
    run_command("describe odd.csv --as table --save odd.rulealg")
    lines = [f"{line} -f {name}" for line in ("show odd.rulealg", "rules odd.rulealg -s 0") for name in FORMATS]
    for line in [*lines, "describe odd.rulealg", "describe odd.rulealg --json", "describe odd.csv -g absent"]:
        result = run_command(line)
        assert (result.out + result.err).replace("\n", "").isprintable()
        assert "[2J" in result.out + result.err
    assert run_command("show odd.rulealg").rows[1][2] == " =1+1"


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_on_a_terminal_it_prompts_and_shows_a_table(tmp_path):
    (tmp_path / "pairs.csv").write_text("a,b,c\nd,e,f\ng,h,i\nj,k,l\n")
    controller, terminal = os.openpty()
    os.write(controller, b"1\n")
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    subprocess.run([*COMMAND, "itemsets", "pairs.csv", "-s", "0"], cwd=tmp_path, check=True, timeout=100, **streams)
    screen = b""
    while b"--output FILE" not in screen:
        screen += os.read(controller, 1 << 16)
    for text in (b"a table with a header", b"28 itemsets in 4 transactions", b"8 more rows"):
        assert text in screen
    os.close(controller)
    os.close(terminal)
