"""The files that a command reads and writes: copies of pipes, and protection against overwriting an input."""

import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from rulealg.errors import InvalidValue
from rulealg.runtime.files import FilePath

_SPOOL_DIRECTORIES_KEY = "rulealg.spool_directories"  # in `click.Context.meta`
_MAGIC_NUMBER_BYTES = 4
_SUFFIX_BY_MAGIC_NUMBER = {b"\x1f\x8b": ".gz", b"PAR1": ".parquet", b"PK\3\4": ".xlsx"}


def spool_if_stream(path: Path) -> Path:
    """Return a path that can be read more than once: for stdin ("-") or a pipe, a copy that lasts for the command."""
    is_stdin = str(path) == "-"
    if not is_stdin and (path.is_file() or path.is_dir()):
        return path
    context = click.get_current_context()
    directory = context.with_resource(TemporaryDirectory(prefix="rulealg-input-"))
    context.meta.setdefault(_SPOOL_DIRECTORIES_KEY, []).append(directory)
    with nullcontext(sys.stdin.buffer) if is_stdin else open(path, "rb") as stream:
        first_bytes = stream.read(_MAGIC_NUMBER_BYTES)
        copy_path = Path(directory, path.name if path.suffix else f"input{_detect_suffix(first_bytes)}")
        with open(copy_path, "wb") as file:
            file.write(first_bytes)
            shutil.copyfileobj(stream, file)
    return copy_path


def _detect_suffix(first_bytes: bytes) -> str:
    """Return the extension of the binary format that starts with `first_bytes`, or "" for any other."""
    for magic_number, suffix in _SUFFIX_BY_MAGIC_NUMBER.items():
        if first_bytes.startswith(magic_number):
            return suffix
    return ""


def hide_spool_directories(text: str) -> str:
    """Remove from a message the temporary directories of `spool_if_stream`, which mean nothing to the user."""
    for directory in click.get_current_context().meta.get(_SPOOL_DIRECTORIES_KEY, ()):
        text = text.replace(directory + os.sep, "")
    return text


def check_output_path(path: Path, *other_inputs: FilePath) -> None:
    """Raise `InvalidValue` if the directory of `path` is missing, or if writing it would change an input.

    Parameters
    ----------
    path : Path
        The value of one of the command's own parameters. All its other `Path` values count as inputs.
    *other_inputs : str or path-like
        Further files that the command reads. Those that do not exist are ignored.
    """
    if not path.parent.is_dir():
        raise InvalidValue(f"Cannot write {path}: there is no directory {path.parent}.")
    parameter_values = click.get_current_context().params.values()
    inputs = [value for value in parameter_values if isinstance(value, Path) and value is not path]
    check_outside_directories(path, inputs)
    if path.exists() and any(os.path.exists(other) and path.samefile(other) for other in (*other_inputs, *inputs)):
        raise InvalidValue(f"Cannot write {path}: this command reads it.", hint="Choose another name.")


def check_outside_directories(path: Path, inputs: Iterable[Path]) -> None:
    """Raise `InvalidValue` if the output `path` is inside one of `inputs` that is a directory."""
    for input_path in inputs:
        if input_path.is_dir() and path.resolve().is_relative_to(input_path.resolve()):
            message = f"Cannot write {path}: this command reads its directory."
            raise InvalidValue(message, hint="Choose another directory.")
