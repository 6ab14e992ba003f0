"""Fixtures for the tests of saved files."""

import pytest


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """A path that tests overwrite. Hypothesis does not accept `tmp_path`, whose scope is one function."""
    return tmp_path_factory.mktemp("saved") / "saved.rulealg"
