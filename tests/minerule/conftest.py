"""Fixtures for the tests of MINE RULE."""

from tests.helpers.sql_engines import connection

__all__ = ["connection"]
