"""Fixtures for the tests of SQL engines."""

from tests.helpers.sql_engines import connection

__all__ = ["connection"]
