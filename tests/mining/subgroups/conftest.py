"""Fixtures for the tests of subgroup discovery."""

from tests.helpers.subgroups import planted_db, planted_table

__all__ = ["planted_db", "planted_table"]
