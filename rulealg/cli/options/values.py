"""Parsers of the values of options. Each raises `ValueError` with a message for the user."""

import csv
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import click

INPUT_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
INPUT_FILE_OR_DIRECTORY = click.Path(exists=True, allow_dash=True, path_type=Path)  # a directory of Parquet files
OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)

_BYTES_BY_PREFIX = {"": 1, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}


def parse_names(text: str) -> list[str]:
    """Split `text` at commas, as a line of CSV, so that a name in quotes may contain one."""
    fields = next(csv.reader([text], skipinitialspace=True))
    return [field.strip() for field in fields]


def parse_number(text: str) -> float:
    """Parse an `int` if `text` has only digits and a sign, and otherwise a `float`."""
    return int(text) if re.fullmatch(r"[+-]?[0-9]+", text) else float(text)


def parse_fraction(text: str) -> float:
    """Parse a fraction in [0, 1] or a percentage. "0.07" and "7%" give the same float."""
    with suppress(ArithmeticError):
        divisor = 100 if text.endswith("%") else 1
        fraction = float(Decimal(text.removesuffix("%")) / divisor)
        if 0 <= fraction <= 1:
            return fraction
    raise ValueError(f"Expected a fraction from 0 to 1, or a percentage such as 5%; got {text!r}.")


def parse_size_range(text: str) -> tuple[int | None, int | None]:
    """Parse "2", "1..3", "2.." or "..3" into inclusive bounds, of which an open one is None. "-" may replace ".."."""
    if re.fullmatch(r"[0-9]+", text):
        return int(text), int(text)
    match = re.fullmatch(r"([0-9]*)(?:\.\.|-)([0-9]*)", text)
    if match is None:
        raise ValueError(f"Expected a number or a range, such as 2, 1..3 or 2..; got {text!r}.")
    min_text, max_text = match.groups()
    return int(min_text) if min_text else None, int(max_text) if max_text else None


def parse_byte_count(text: str) -> int:
    """Parse an amount of memory with an optional decimal prefix, such as "500MB" or "4g"."""
    match = re.fullmatch(r"([0-9.]+) ?([KMGT]?)B?", text.upper())
    if match is None:
        raise ValueError(f"Expected an amount such as 500MB or 4GB; got {text!r}.")
    number_text, prefix = match.groups()
    return int(float(number_text) * _BYTES_BY_PREFIX[prefix])


def create_assignment_parser[Value](
    parse_value: Callable[[str], Value], example: str
) -> Callable[[str], tuple[str, Value]]:
    """Return a parser of "NAME=VALUE" into the name and `parse_value(VALUE)`. Its error shows `example`."""

    def parse_assignment(text: str) -> tuple[str, Value]:
        name, _, value_text = text.partition("=")
        if not (name and value_text):
            raise ValueError(f"Expected something like {example}; got {text!r}.")
        return name, parse_value(value_text)

    return parse_assignment
