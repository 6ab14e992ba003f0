"""The sql command."""

import os
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

import duckdb
import polars as pl
import pytest
from psycopg.conninfo import conninfo_to_dict

from tests.helpers.cli import STATEMENT


@pytest.mark.parametrize("source", ["-t sales.csv", "-t sales=data.rulealg", "-d sqlite.db", "-d duckdb.db"])
def test_a_statement_runs_on_files_and_databases(run_command, source):
    run_command("describe sales.csv --save data.rulealg")
    rows = pl.read_csv("sales.csv").select("t_id", "item").rows()
    for driver in (sqlite3, duckdb):
        with closing(driver.connect(f"{driver.__name__.rstrip('3')}.db")) as connection:
            connection.execute("CREATE TABLE sales (t_id INTEGER, item TEXT)")
            connection.executemany("INSERT INTO sales VALUES (?, ?)", rows)
            connection.commit()
    Path("query.sql").write_text(STATEMENT)
    expected = run_command("rules sales.csv -g t_id -i item -s 0.2 -c 0.6 --head-size 1 -w 'lift > 1'").rows
    assert len(expected) > 1
    for statement in ("query.sql", "-", shlex.quote(STATEMENT)):
        assert run_command(f"sql {statement} {source} -w 'lift > 1'", STATEMENT.encode()).rows == expected


def test_an_ambiguous_table_gets_a_hint_that_the_command_can_follow(run_command):
    Path("sales.csv").write_text("t_id,item\n01/02/2024,tea\n01/02/2024,jam\n")
    assert "rulealg describe --save" in run_command(f"sql {shlex.quote(STATEMENT)} -t sales.csv").err
    assert run_command("describe sales.csv --as table --dayfirst --save sales.rulealg").status == 0
    assert len(run_command(f"sql {shlex.quote(STATEMENT)} -t sales.rulealg").rows) == 1 + 2


@pytest.mark.slow
@pytest.mark.skipif("RULEALG_POSTGRES" not in os.environ, reason="needs a PostgreSQL server")
def test_a_statement_on_postgresql(run_command):
    url = "postgresql://?" + urlencode(conninfo_to_dict(os.environ["RULEALG_POSTGRES"]))
    statement = STATEMENT.replace("sales", "(VALUES (1, 'a'), (1, 'b'), (2, 'a')) AS sales (t_id, item)")
    assert run_command(f"sql {shlex.quote(statement)} -d '{url}' -m count").rows[1:] == [["{b}", "{a}", "1"]]
    result = run_command(f"sql {shlex.quote(statement)} -d 'postgresql://ann:secret%@/shop'")
    assert result == (1, "", "rulealg: error: Cannot connect to PostgreSQL: its URL is malformed.\n")
