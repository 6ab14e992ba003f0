"""A connection to each SQL engine. PostgreSQL needs RULEALG_POSTGRES, and its tests work in a separate schema."""

import os
import sqlite3
from contextlib import closing

import duckdb
import pytest


@pytest.fixture(scope="module", params=["duckdb", "sqlite", "postgresql"])
def connection(request):
    """Yield a connection to an empty database, or to an empty schema of PostgreSQL."""
    if request.param != "postgresql":
        with closing(duckdb.connect() if request.param == "duckdb" else sqlite3.connect(":memory:")) as connection:
            yield connection
        return
    if "RULEALG_POSTGRES" not in os.environ:
        pytest.skip("RULEALG_POSTGRES is not set")
    psycopg = pytest.importorskip("psycopg")
    schema = f"rulealg_test_{os.getpid()}"
    with psycopg.connect(os.environ["RULEALG_POSTGRES"], autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}; SET search_path TO {schema}")
        yield connection
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


def get_driver_name(connection):
    """Return "duckdb", "sqlite3" or "psycopg"."""
    return type(connection).__module__.strip("_").partition(".")[0]


def require_driver(connection, *driver_names):
    """Skip the test unless `connection` is from one of these drivers."""
    if get_driver_name(connection) not in driver_names:
        pytest.skip(f"The SQL is that of {driver_names}")


def create_table(connection, name, column_definitions, rows):
    """Create or replace the table `name`, and commit."""
    values = ", ".join(str(tuple(row)).replace("None", "NULL") for row in rows)
    connection.execute(f"DROP TABLE IF EXISTS {name}")
    connection.execute(f"CREATE TABLE {name} ({column_definitions})")
    connection.execute(f"INSERT INTO {name} VALUES {values}")
    connection.commit()
