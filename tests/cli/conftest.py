"""Fixtures for the tests of the command line."""

from tests.helpers.cli import run_command

__all__ = ["run_command"]
