"""Format rows as lines and write them in chunks, so that memory stays bounded and Ctrl-C is answered promptly."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import BinaryIO, NamedTuple

import numpy as np
from isal import igzip

from rulealg.arrays.ragged import RaggedArray, compute_offsets
from rulealg.arrays.types import Numbers
from rulealg.errors import InvalidValue
from rulealg.io.text.grid import Texts
from rulealg.runtime.files import FilePath, as_path, write_atomically
from rulealg_kernels.arrays import I64

CELLS_PER_BATCH = 1 << 17
_CHARACTERS_PER_CHUNK = 1 << 22
_BYTES_PER_SYNC = 1 << 26  # fsync cannot be interrupted, so this bounds the duration of each call


class Affixes(NamedTuple):
    """What precedes and what follows the items of some lines: each one string, or an array with one for each line."""

    prefixes: str | Texts
    suffixes: str | Texts  # these end with the line break


type AffixGetter = Callable[[I64], Affixes]
"""A function from a batch of row indices to their affixes."""


def is_gzip_path(path: FilePath) -> bool:
    """Return whether the name of `path` ends in .gz."""
    return as_path(path).suffix.lower() == ".gz"


def open_stream(file: BinaryIO, path: FilePath) -> AbstractContextManager[BinaryIO]:
    """Return a gzip stream into `file` if `path` ends in .gz, and otherwise `file` itself.

    The gzip header has no name and no time, so equal content gives equal files.
    """
    return igzip.IGzipFile("", "wb", fileobj=file, mtime=0) if is_gzip_path(path) else nullcontext(file)


def write_chunks(path: FilePath, chunks: Iterable[str]) -> None:
    """Write `chunks` as UTF-8, gzipped if `path` ends in .gz. The file is replaced only if all of them are written."""
    with (
        write_atomically(path) as temporary_path,
        open(temporary_path, "wb") as file,
        open_stream(file, path) as stream,
    ):
        synced_size = 0
        for chunk in chunks:
            try:
                stream.write(chunk.encode())
            except UnicodeError as error:
                raise InvalidValue(f"Cannot write {path}: {error}.") from None
            if file.tell() - synced_size > _BYTES_PER_SYNC:
                os.fsync(file.fileno())
                synced_size = file.tell()


def split_batches(sizes: Numbers, max_total: int) -> Iterator[slice]:
    """Yield consecutive slices whose `sizes` sum to at most `max_total`. A larger element is a slice by itself."""
    offsets = compute_offsets(np.minimum(sizes, max_total + 1).astype(np.int64))
    start = 0
    while start < len(sizes):
        stop = max(int(np.searchsorted(offsets, offsets[start] + max_total, "right")) - 1, start + 1)
        yield slice(start, stop)
        start = stop


class LineFormatter:
    """Formats rows of codes as lines: `tokens[code]` for each code, with `separator` between them."""

    def __init__(self, tokens: Iterable[str], separator: str) -> None:
        self._tokens = np.fromiter(tokens, object)
        self._separated_tokens = separator + self._tokens

    def format_text(self, rows: RaggedArray, affixes: Affixes) -> str:
        """Return the lines of all `rows` as one string."""
        pieces = self._separated_tokens[rows.values]
        first_cells = rows.offsets[:-1][rows.sizes > 0]
        pieces[first_cells] = self._tokens[rows.values[first_cells]]
        affix_pairs = np.empty((len(rows), 2), object)
        affix_pairs[:, 0] = affixes.prefixes
        affix_pairs[:, 1] = affixes.suffixes
        affix_positions = np.repeat(rows.offsets, 2)[1:-1]  # the start and the end of each row
        return "".join(np.insert(pieces, affix_positions, affix_pairs.ravel()).tolist())

    def format_lines(self, rows: RaggedArray, affixes: Affixes) -> Texts:
        """Return a string for each row. No token or affix may contain a carriage return."""
        text = self.format_text(rows, Affixes(affixes.prefixes, affixes.suffixes + "\r"))
        return np.array(text.split("\r")[:-1], object)

    def generate_chunks(self, rows: RaggedArray, repeat_counts: I64 | None, get_affixes: AffixGetter) -> Iterator[str]:
        """Yield the lines of `rows` in chunks. Each is repeated `repeat_counts` times, or else written once."""
        for batch in split_batches(rows.sizes + 1, CELLS_PER_BATCH):
            indices = np.arange(batch.start, batch.stop)
            if repeat_counts is not None:
                indices = indices[repeat_counts[batch] > 0]
            if not len(indices):
                continue
            if repeat_counts is None or repeat_counts[batch].max() == 1:
                yield self.format_text(rows.take(indices), get_affixes(indices))
            else:
                lines = self.format_lines(rows.take(indices), get_affixes(indices))
                yield from _repeat_lines(lines, repeat_counts[indices])


def _repeat_lines(lines: Texts, repeat_counts: I64) -> Iterator[str]:
    """Yield each of `lines` as often as `repeat_counts` says, in chunks of about `_CHARACTERS_PER_CHUNK`."""
    lengths = np.fromiter(map(len, lines), np.float64, len(lines))  # the products below can overflow int64
    for batch in split_batches(lengths * repeat_counts, _CHARACTERS_PER_CHUNK):
        if batch.stop - batch.start > 1:
            yield "".join((lines[batch] * repeat_counts[batch]).tolist())
            continue
        line = lines[batch.start]
        lines_per_chunk = max(_CHARACTERS_PER_CHUNK // len(line), 1)
        for remaining_count in range(repeat_counts[batch.start], 0, -lines_per_chunk):
            yield line * min(remaining_count, lines_per_chunk)
