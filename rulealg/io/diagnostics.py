"""How a reader reports an ambiguity or a loss: an error that lists the readings of a file, or a `DataWarning`."""

import contextlib
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rulealg.errors import DataWarning, UnreadableFile
from rulealg.messages import Keywords, Message, MessageLike
from rulealg.runtime.files import create_file_error

# A decorated reader has a frame in contextlib. A prefix must be shorter than the file name that it matches.
_INTERNAL_PATHS = (f"{Path(__file__).parent.parent}{os.sep}", contextlib.__file__.removesuffix("py"))


class Reading(NamedTuple):
    """One interpretation of a file, and the keyword arguments that select it."""

    description: str
    options: Mapping[str, Any]


class AmbiguousFile(UnreadableFile):
    r"""A file has more than one plausible reading.

    Parameters
    ----------
    question : str or Template
        The location in the file and the cause of the ambiguity.
    readings : sequence of (description, options)
        The plausible readings.

    Attributes
    ----------
    question : str
        The location in the file and the cause of the ambiguity.
    readings : tuple of (description, options)
        For each reading, the keyword arguments to add to the call that raised this error.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("days.csv").write_text("day,item\n01/02/2024,tea\n")
    >>> try:
    ...     ra.read_table("days.csv")
    ... except ra.AmbiguousFile as error:
    ...     print([reading.options for reading in error.readings])
    [{'dayfirst': True}, {'dayfirst': False}, {'text': 'day'}]
    """

    def __init__(self, question: MessageLike, readings: Sequence[Reading]) -> None:
        choices: list[MessageLike] = []
        for reading in readings:
            choices.append("; or " if choices else "Pass ")
            choices.append(t"{Keywords(reading.options)} for {reading.description}")
        super().__init__(question, hint=Message(*choices, "."))
        self.question = self.message
        self.readings = tuple(readings)


def create_ambiguity(
    path: Path, question: MessageLike, readings: Sequence[Reading], line: int | None = None, column: str | None = None
) -> AmbiguousFile:
    """Return an `AmbiguousFile` whose question starts with the path, line and column."""
    return AmbiguousFile(create_file_error(path, question, line, column).message, readings)


def warn_about_data(notes: list[str], message: MessageLike) -> None:
    """Append `message` to `notes`, and emit it as a `DataWarning` at the first stack frame outside this package."""
    note = Message(message)
    if note not in notes:
        notes.append(note)
        warnings.warn(note, DataWarning, skip_file_prefixes=_INTERNAL_PATHS)
