"""Errors, notes and the status line, all on stderr."""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

import click

from rulealg.cli.output.spelling import format_diagnostic, format_message
from rulealg.cli.paths import hide_spool_directories
from rulealg.errors import DataWarning, RulealgError
from rulealg.io.export.cells import escape_control_characters

_PRINTED_NOTES_KEY = "rulealg.printed_notes"  # in `click.Context.meta`
_SOURCE_EXCERPT_PATTERN = re.compile(r"\n.*\n *\^+ *(?=\n|$)")  # a quoted line of SQL, and the carets under it
_LINE_BREAK_PATTERN = re.compile(r"\s*\n\s*")


def print_message(text: str) -> None:
    """Print one line on stderr, with any control characters from the data escaped."""
    click.echo(f"rulealg: {escape_control_characters(text)}", err=True)


def print_error(error: BaseException, command: click.Command) -> None:
    """Print on one line an error that ended `command`."""
    if not isinstance(error, RulealgError | OSError):
        print_message(f"error: {error!r}. Set RULEALG_TRACEBACK=1 for a traceback.")
        return
    text = format_diagnostic(error, command) if isinstance(error, RulealgError) else str(error)
    text = _SOURCE_EXCERPT_PATTERN.sub("", text)
    text = _LINE_BREAK_PATTERN.sub(" ", text).strip()
    print_message(f"error: {hide_spool_directories(text)}")


def format_note(note: str) -> str:
    """Format a note of the library for the user of the current command."""
    return hide_spool_directories(format_message(note, click.get_current_context().command))


def print_note(note: str) -> None:
    """Print a note, unless the command is quiet or has printed it already."""
    printed_notes = click.get_current_context().meta.setdefault(_PRINTED_NOTES_KEY, set())
    text = format_note(note)  # a warning arrives formatted, and may repeat a note of the database
    if not _is_quiet() and text not in printed_notes:
        printed_notes.add(text)
        print_message(text)


@contextmanager
def print_warnings_as_notes() -> Iterator[None]:
    """Within the block, print each `DataWarning` with `print_note`."""
    show_other_warning = warnings.showwarning

    def show_warning(
        message: Warning | str,
        category: type[Warning],
        filename: str,
        lineno: int,
        file: TextIO | None = None,
        line: str | None = None,
    ) -> None:
        context = click.get_current_context(silent=True)  # a worker thread has none
        if isinstance(message, DataWarning) and context is not None:
            print_note(format_diagnostic(message, context.command))
        else:
            show_other_warning(message, category, filename, lineno, file, line)

    with warnings.catch_warnings(action="always", category=DataWarning):
        warnings.showwarning = show_warning
        yield


@contextmanager
def show_status(activity: str) -> Iterator[None]:
    """On a terminal, show the name of a step while the block runs. Any other output overwrites it."""
    if not sys.stderr.isatty() or _is_quiet():
        yield
        return
    line = f"rulealg: {activity}..."
    click.echo(f"{line}\r", err=True, nl=False)
    try:
        yield
    finally:
        blank_line = " " * len(f"{line}^C")  # the terminal echoes Ctrl-C
        click.echo(f"\r{blank_line}\r", err=True, nl=False)


def _is_quiet() -> bool:
    return bool(click.get_current_context().params.get("quiet"))
