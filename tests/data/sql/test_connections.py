"""Transactions and errors on each SQL engine."""

from unittest.mock import create_autospec

import pytest

import rulealg as ra
from rulealg.data.sql.connections import PostgreSQL, create_engine
from tests.helpers.sql_engines import create_table


def test_a_transaction_commits_on_success_and_rolls_back_on_an_error(connection):
    create_table(connection, "numbers", "n INTEGER, name TEXT", [(1, "one")])
    engine = create_engine(connection)
    with engine.open_transaction():
        engine.execute("INSERT INTO numbers VALUES (2, 'two')")
    with pytest.raises(ra.DatabaseError, match="absent_table"), engine.open_transaction():  # noqa: PT012
        engine.execute("INSERT INTO numbers VALUES (3, 'three')")
        engine.execute("SELECT * FROM absent_table")
    assert engine.execute("SELECT n FROM numbers ORDER BY n").rows == [(1,), (2,)]


def test_a_postgresql_transaction_uses_the_interface_of_psycopg():
    """The driver's connection is untyped, and the other tests of PostgreSQL skip without a server."""
    psycopg = pytest.importorskip("psycopg")
    mock_connection = create_autospec(psycopg.Connection, instance=True)
    with PostgreSQL(mock_connection).open_transaction():
        mock_connection.transaction.return_value.__enter__.assert_called_once()
