"""Detect the format of a file from its extension or, if that is unknown, from its first lines."""

import re
from pathlib import Path
from typing import Literal

from rulealg.errors import InvalidValue
from rulealg.io.formats.excel import is_workbook
from rulealg.io.options import ReadOptions, TextOptions
from rulealg.io.saved.archive import is_saved
from rulealg.messages import Keyword
from rulealg.runtime.files import get_format_suffix, read_text_blocks

type Format = Literal["text", "Parquet", "JSON", "ARFF", "SPMF", "saved"]

_FORMATS_BY_SUFFIX: dict[str, Format] = {
    ".csv": "text", ".tsv": "text", ".parquet": "Parquet", ".pq": "Parquet", ".json": "JSON", ".jsonl": "JSON",
    ".ndjson": "JSON", ".arff": "ARFF", ".spmf": "SPMF", ".fimi": "SPMF",
}  # fmt: skip
_FORMATS_BY_LAYOUT: dict[str | None, Format] = {"arff": "ARFF", "spmf": "SPMF"}

_TEXT_OPTIONS = frozenset(TextOptions.__annotations__)
_TYPED_OPTIONS = ReadOptions.__annotations__.keys() - _TEXT_OPTIONS - {"names", "row_weights"} | {"merge_case"}
_OPTIONS_BY_FORMAT: dict[Format, set[str]] = {
    "text": _TYPED_OPTIONS | _TEXT_OPTIONS,
    "Parquet": _TYPED_OPTIONS | {"text"},
    "JSON": _TYPED_OPTIONS | {"text"},
    "ARFF": _TYPED_OPTIONS | {"encoding", "row_weights"},
    "SPMF": {"layout", "names", "missing", "encoding", "skip_lines", "merge_case"},
    "saved": {"layout"},
}

_FORMAT_DESCRIPTIONS = {"text": "delimited text or a workbook", "saved": "a saved database"}

_SAMPLE_LINES = 500
_ARFF_START = re.compile(r"(?i)(?:\s|%.*)*+@relation\s")
_JSON_START = re.compile(r'\s*(?:\[\s*\[|(?:\[\s*)?\{\s*"[^"\n]*"\s*:)')
_SPMF_LINE = re.compile(r"[#%@].*|[0-9 ]*(?::[-0-9.: ]*)?")


def detect_format(path: Path, options: ReadOptions) -> Format:
    """Return the format of `path`. Delimited text and workbooks are both `"text"`."""
    if path.is_dir():
        return "Parquet"
    if path.is_file() and is_saved(path):
        return "saved"
    named_format = _FORMATS_BY_LAYOUT.get(options.get("layout")) or _FORMATS_BY_SUFFIX.get(get_format_suffix(path))
    if named_format or is_workbook(path) or not path.is_file():  # a pipe can be read only once
        return named_format or "text"
    start = next(read_text_blocks(path, options.get("encoding", "utf-8")), "")
    if _ARFF_START.match(start):
        return "ARFF"
    if _JSON_START.match(start):
        return "JSON"
    accepts_spmf = options.keys() <= _OPTIONS_BY_FORMAT["SPMF"] - {"layout"}
    return "SPMF" if "names" in options or (accepts_spmf and _has_spmf_syntax(start)) else "text"


def check_format_options(file_format: Format, options: ReadOptions) -> None:
    """Raise `InvalidValue` if one of `options` does not apply to `file_format`."""
    if rejected_options := options.keys() - _OPTIONS_BY_FORMAT[file_format]:
        option = min(rejected_options)
        description = _FORMAT_DESCRIPTIONS.get(file_format, file_format)
        raise InvalidValue(t"{Keyword(option)} does not apply to {description}.", parameter=option)


def _has_spmf_syntax(start: str) -> bool:
    """Return whether the lines are SPMF, with metadata or utilities. Plain lines of integers are just text.

    Fewer than one line in twenty may be invalid, so that the SPMF reader reports a damaged line.
    """
    lines = start.split("\n", _SAMPLE_LINES)[:-1]
    valid_lines = list(filter(_SPMF_LINE.fullmatch, lines))
    has_metadata = any(line.startswith(("%", "@")) or (":" in line and " " in line) for line in valid_lines)
    return has_metadata and 20 * (len(lines) - len(valid_lines)) < len(lines)
