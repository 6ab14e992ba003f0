"""Errors, exit statuses, the help and the manual."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import rulealg as ra
from rulealg.cli.main import program
from tests.helpers.cli import BASKETS, STATEMENT
from tests.helpers.paths import ROOT

MANUAL = (ROOT / "docs" / "command-line.md").read_text(encoding="utf-8")
COMMAND = [sys.executable, "-m", "rulealg"]


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("rules baskets.csv", 1, "Give --min-support (a fraction), --min-count"),
        ("rules baskets.csv -s 5", 2, "a percentage such as 5%; got '5'. See: rulealg rules --help"),
        ("rules absent.csv -s 0", 2, "does not exist"),
        ("rules baskets.csv -s 0 --contains mlik", 1, "Did you mean 'milk'?"),
        ("rules baskets.csv -s 0 -w 'contains(milk)'", 2, 'in quotes: contains("milk")'),
        ("rules baskets.csv -s 0 -w '__import__(\"os\")'", 2, "no function '__import__'"),
        ("rules baskets.csv -s 0 -w 'lift.real > 1'", 2, "no method or property 'real'"),
        ("rules baskets.csv -s 0 -o out.doc", 1, "Cannot tell the format"),
        ("rules baskets.csv -s 0 -o ./baskets.csv", 1, "this command reads it"),
        ("rules baskets.csv -s 0 --as spmf --no-ids", 1, "--ids does not apply to SPMF"),
        ("rules baskets.csv -s 0 --memory-limit 1", 1, "--memory-limit raises the limit"),
        ("rules sales.csv -g t_id -s 0", 1, "with --items (or --body and --head)"),
        ("itemsets baskets.csv -n 1 --sort size", 1, "give --min-support too"),
        ("describe rules.rulealg", 1, "holds rules, not data"),
        ("describe - --as baskets", 1, "error: input: This is not utf-8 text, near"),
        ("show baskets.csv", 1, "not a file that rulealg saved"),
        ("show rules.rulealg --keep closed", 1, "does not apply to rules"),
        ("show rules.rulealg -g t_id", 1, "--on DATA"),
        ("show rules.rulealg -m improvement", 1, "show --on DATA"),
        ("sql 'MINE RULE r\nAS SELEKT' -t sales.csv", 1, "Line 2, column 4: Expected"),
        (f"sql '{STATEMENT.replace('FROM sales', 'FROM sales WHERE x')}' -t sales.csv", 1, '"x"'),
        (f"sql '{STATEMENT}'", 2, "either --table or --database"),
        ("sql absent.sql -t sales.csv", 2, "'absent.sql' does not exist"),
        (f"sql '{STATEMENT}' -d sales.csv", 1, "not a SQLite or DuckDB database"),
        (f"sql '{STATEMENT}' -t sales=baskets.csv -o baskets.csv", 1, "this command reads it"),
        ("mine", 2, "No such command"),
    ],
)
def test_an_error_is_one_line(run_command, line, status, message):
    result = run_command(line, b"\xff")
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
    assert result.err.startswith("rulealg: error: ")
    assert message in result.err
    assert Path("baskets.csv").read_text() == BASKETS


def test_the_manual_names_every_option():
    flags = {flag for command in program.commands.values() for option in command.params for flag in option.opts}
    assert [flag for flag in flags if flag.startswith("--") and flag not in MANUAL] == []


def test_the_manuals_examples_run(run_command):
    shutil.copytree(ROOT / "examples", "examples")
    blocks = re.findall(r"^```sh\n(.*?)^```", MANUAL.replace("\\\n", ""), re.DOTALL | re.MULTILINE)
    for line in re.split(r"^rulealg ", "".join(blocks), flags=re.MULTILINE)[1:]:
        result = run_command(line)
        assert result.status == 0, result.err


@pytest.mark.slow
def test_help_loads_no_numba():
    result = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "rules", "--help"], capture_output=True)
    assert b"rulealg rules baskets.csv" in result.stdout
    assert b"rulealg.cli.main" in result.stderr
    assert b"numba" not in result.stderr


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(
    ("event", "status", "stderr_words"), [("close", 141, []), ("interrupt", 130, [b"interrupted."])]
)
def test_a_closed_pipe_and_ctrl_c(tmp_path, event, status, stderr_words):
    ra.Database.from_table({"number": range(50_000)}).save(tmp_path / "long")
    pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "show", tmp_path / "long"], **pipes) as process:
        assert process.stdout.readline() == b"transaction,number\n"
        if event == "interrupt":
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert (process.stderr.read().split()[1:], process.wait()) == (stderr_words, status)
