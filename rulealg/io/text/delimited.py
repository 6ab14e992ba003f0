"""Detect the field separator of a text file, and split the file into a grid."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rulealg.errors import InvalidValue
from rulealg.io.diagnostics import Reading, create_ambiguity
from rulealg.io.text.grid import Grid, split_text
from rulealg.messages import Parameter
from rulealg.runtime.files import get_format_suffix, read_text_blocks

SEPARATORS = ",;\t|"

_NO_SEPARATOR = "\x1f"  # ASCII's unit separator: each line becomes one field
_SAMPLE_CHARACTERS = 1 << 15
_SEPARATOR_HINT = re.compile(r'(?i)("?)sep=([ -~\t])\1[,;\t]*\n')  # Excel's first line
_QUOTED_FIELD = re.compile(r'(?:^|(?<=[,;\t|\n])) *(?:"[^"]*")+')
_BRACKETED_FIELD = re.compile(r"(?m)(?:^|(?<=[;\t|])) *[\[{][^\[\]{}\n]*[\]}] *(?=[;\t|]|$)")
_SPACED_NUMBERS = re.compile(r"[0-9 ]+")
_LABELLED_LINE = re.compile(r"[^,;\t|:]*[0-9] ?: [^:]*")  # as in "T1: tea, jam"
_COMMENT_LINE = re.compile(r"(?m)^#+ .*")


class _SeparatorScore(NamedTuple):
    """The evidence for a separator. A greater tuple is better."""

    split_count: int  # the lines that it splits
    even_count: int  # those of them that have the most frequent number of fields


def read_grid(
    path: Path, sep: str | None, find_separator: Callable[[Path, str], str], encoding: str, quotes: bool
) -> tuple[Grid, str]:
    """Return the cells of a file, and its separator: `sep`, or else what `find_separator` detects in a sample."""
    blocks = read_text_blocks(path, encoding)
    first_block = next(blocks, "\n")
    hint = _SEPARATOR_HINT.match(first_block)
    if hint and (not hint[1] or sep in (None, hint[2])):  # in quotes, it may be a label
        sep = sep or hint[2]
        first_block = first_block[hint.end() - 1 :]
    if sep is None:
        sample_end = first_block.find("\n", _SAMPLE_CHARACTERS) + 1
        sep = find_separator(path, first_block[: sample_end or None])
    return split_text(path, _read_ahead(first_block, blocks), validate_separator(sep), quotes=quotes), sep


def _read_ahead(first: str, others: Iterator[str]) -> Iterator[str]:
    """Decompress and decode the next block while the kernel splits this one."""
    with ThreadPoolExecutor(1) as reader:
        block: str | None = first
        while block is not None:
            pending = reader.submit(next, others, None)
            yield block
            block = pending.result()


def validate_separator(sep: str) -> str:
    """Return `sep`, or raise `InvalidValue` if the tokenizer cannot split at it."""
    if not isinstance(sep, str) or len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0':
        message = t'{Parameter("sep")} must be one ASCII character, such as ";" or "\\t"; got {sep!r}.'
        raise InvalidValue(message, parameter="sep")
    return sep


def find_table_separator(path: Path, sample: str) -> str:
    """Return the separator that splits the most lines, and then the most evenly. It must split half of them."""
    lines = _get_sample_lines(sample)
    scores = {sep: _score_separator(lines, sep) for sep in SEPARATORS}
    best_score = max(scores.values())
    if 2 * best_score.split_count < max(len(lines), 1):
        return _choose_separator(path, sample, [])
    return _choose_separator(path, sample, [sep for sep, score in scores.items() if score == best_score])


def find_any_separator(path: Path, sample: str) -> str:
    """Return the separator of a file whose rows may differ in length.

    It splits twice as many lines as any other, or gives most lines one width. Spaces separate only numbers.
    """
    lines = _get_sample_lines(sample)
    scores = {sep: _score_separator(lines, sep) for sep in SEPARATORS}
    split_count, even_count = max(scores.values())
    if split_count:
        if _start_with_unique_ids(lines):
            return ":"
        if 2 * even_count > len(lines):
            return find_table_separator(path, sample)
        candidates = [sep for sep, score in scores.items() if 2 * score.split_count > split_count]
        return _choose_separator(path, sample, candidates)
    if not _are_spaced_numbers(lines) and 2 * _score_separator(lines, " ").split_count > len(lines):
        readings = [Reading("several items on a line", {"sep": " "}), Reading("one field on a line", {"sep": ","})]
        raise create_ambiguity(path, "Do spaces separate the items?", readings)
    return _choose_separator(path, sample, [])


def _start_with_unique_ids(lines: list[str]) -> bool:
    """Return whether there are several `lines`, and each has its own id before a colon, as in `T1: tea, jam`."""
    return all(map(_LABELLED_LINE.fullmatch, lines)) and len({line.split(":")[0] for line in lines}) == len(lines) > 1


def _get_sample_lines(sample: str) -> list[str]:
    """Return the lines that hold data, with a placeholder for each field in quotes or brackets."""
    masked = _QUOTED_FIELD.sub("x", sample) if '"' in sample else sample  # the regexes are slow without a match
    masked = _BRACKETED_FIELD.sub("x", masked) if "[" in masked or "{" in masked else masked
    uncommented = _COMMENT_LINE.sub("", masked) if "#" in masked else masked
    return [line.strip(" ") for line in (uncommented if uncommented.strip() else masked).split("\n") if line.strip()]


def _are_spaced_numbers(lines: list[str]) -> bool:
    """Return whether spaces can only separate integers: in all lines, or in all below a header or a title.

    Single integers qualify too, since a line after the sample may hold several, unless they have a header.
    """
    if not lines or not all(map(_SPACED_NUMBERS.fullmatch, lines[1:] or lines)):
        return False
    return bool(_SPACED_NUMBERS.fullmatch(lines[0])) or any(" " in line for line in lines[1:])


def _score_separator(lines: list[str], sep: str) -> _SeparatorScore:
    widths = Counter(line.count(sep) for line in lines if sep in line)
    return _SeparatorScore(widths.total(), max(widths.values(), default=0))


def _choose_separator(path: Path, sample: str, candidates: list[str]) -> str:
    """Return the only candidate, or a default if there is none. Several are ambiguous, unless the file is `.tsv`."""
    if get_format_suffix(path) in (".tsv", ".tab") and (not candidates or "\t" in candidates):
        return "\t"
    if len(candidates) > 1:
        readings = [Reading(f"fields separated by {sep!r}", {"sep": sep}) for sep in candidates]
        raise create_ambiguity(path, "More than one character could be the separator.", readings)
    if candidates:
        return candidates[0]
    if _are_spaced_numbers(_get_sample_lines(sample)):
        return " "
    return _NO_SEPARATOR if _BRACKETED_FIELD.search(sample) else ","


def check_multiline_fields(grid: Grid, sep: str) -> None:
    """Raise `AmbiguousFile` if a quoted field spans lines that look like rows, as between two stray quotes.

    The lines look like rows if each has as many fields as the first row, or if one repeats a label of the file.
    """
    if not len(grid):
        return
    has_consecutive_lines = grid.lines[-1] - grid.lines[0] < len(grid)
    if has_consecutive_lines and "\n" not in "".join(grid.get_row(len(grid) - 1)):
        return
    texts = grid.texts.tolist()
    if "\n" not in "".join(texts):
        return
    cell_texts = set(texts[1:])
    separator_count = int(np.median(grid.cells.sizes)) - 1
    for text in texts:
        if "\n" not in text:
            continue
        first, *middle, last = text.split("\n")
        widths = {first.count(sep) + last.count(sep), *(line.count(sep) for line in middle)}
        is_aligned = separator_count > 0 and widths == {separator_count}
        later_fields = (field.strip() for line in (*middle, last) if sep in line for field in line.split(sep))
        if is_aligned or not cell_texts.isdisjoint(field for field in later_fields if not field.isdigit()):
            cell = int(np.argmax(grid.cells.values == texts.index(text)))
            line = int(grid.lines[grid.find_row(cell)])
            readings = [
                Reading("separate rows, in which quotes are plain characters", {"quotes": False}),
                Reading("one field with line breaks", {"quotes": True}),
            ]
            raise create_ambiguity(grid.path, f"The quoted field {text!r:.80} spans several lines.", readings, line)
