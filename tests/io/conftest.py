"""Fixtures that write a file for a reader."""

import pytest

import rulealg as ra


def write_content(path, content):
    """Write text as UTF-8, or bytes, without translating line breaks."""
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.fixture(scope="module")
def write_text(tmp_path_factory):
    """Return a function that writes text to one file, and returns its path. Hypothesis needs the module scope."""
    path = tmp_path_factory.mktemp("files") / "data.txt"
    return lambda text: write_content(path, text)


@pytest.fixture
def read_table(tmp_path):
    """Return a function that writes text or bytes to a file, and passes it to `read_table` with further arguments."""

    def read(content, *arguments, name="t.csv", **options):
        return ra.read_table(write_content(tmp_path / name, content), *arguments, **options)

    return read


@pytest.fixture
def read_ontology(tmp_path):
    """Return a function that writes text or bytes to a file of a given name, and reads it as an ontology."""
    return lambda name, content: ra.read_ontology(write_content(tmp_path / name, content))
