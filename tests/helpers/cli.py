"""A fixture that runs the command in this process."""

import csv
import io
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import rulealg as ra
from rulealg.cli.main import main
from tests.helpers.paths import ROOT

BASKETS = "milk,tea\nmilk,tea,jam\nmilk\ntea,milk\njam,milk\njam\n"
STATEMENT = """MINE RULE found AS SELECT DISTINCT 1..n item AS BODY, 1..1 item AS HEAD, SUPPORT, CONFIDENCE
FROM sales GROUP BY t_id EXTRACTING RULES WITH SUPPORT: 0.2, CONFIDENCE: 0.6"""

_COMPILATION_NOTICE = "rulealg: compiling kernels for this machine; later runs reuse them.\n"  # on a cold cache


class CommandResult(NamedTuple):
    """The exit status of a command, and its stdout and stderr."""

    status: int
    out: str
    err: str

    @property
    def rows(self):
        """The rows of stdout as CSV. The command must have succeeded."""
        assert self.status == 0, self.err
        return list(csv.reader(io.StringIO(self.out)))


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    """A function that runs a command line in a directory with sales.csv, baskets.csv and rules.rulealg."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples" / "sales.csv", tmp_path)
    Path("baskets.csv").write_text(BASKETS)
    ra.read_baskets("baskets.csv").rules(0.3, 0.5).sort().save("rules.rulealg")

    def run_line(line, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as raised:
            main(shlex.split(line))
        out, err = capsys.readouterr()
        return CommandResult(raised.value.code or 0, out, err.replace(_COMPILATION_NOTICE, ""))

    return run_line
