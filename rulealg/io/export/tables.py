"""Write a flat table as CSV, JSON, Excel or Parquet.

Rows are written in batches, which bounds the memory and lets Ctrl-C take effect between them.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from rulealg.errors import InvalidValue
from rulealg.io.export.cells import FlatTable
from rulealg.io.export.excel import write_workbook
from rulealg.io.export.lines import is_gzip_path, open_stream
from rulealg.io.export.parquet import write_parquet
from rulealg.io.export.text import write_csv, write_json
from rulealg.runtime.files import FilePath, write_atomically

type TableWriter = Callable[[FlatTable, BinaryIO, Path], None]
"""A function that writes a table to a stream. Its last argument is an empty directory for temporary files."""

WRITERS: dict[str, TableWriter] = {
    ".csv": write_csv,
    ".json": partial(write_json, as_lines=False),
    ".jsonl": partial(write_json, as_lines=True),
    ".xlsx": write_workbook,
    ".parquet": write_parquet,
}


def write_table(path: FilePath, columns: FlatTable, suffix: str) -> None:
    """Write a flat table atomically.

    Parameters
    ----------
    path : str or path-like
        The file. It is gzipped if its name ends in .gz.
    columns : mapping
        The cells of each column, by name.
    suffix : str
        The format, as a key of `WRITERS`. It need not be the suffix of `path`.

    Raises
    ------
    InvalidValue
        If the file cannot be written, or the format cannot hold the table.
    """
    if is_gzip_path(path) and suffix in (".xlsx", ".parquet"):
        raise InvalidValue(f"Cannot write {path}: that format is compressed already.", hint="Omit the .gz.")
    with (
        write_atomically(path) as temporary_path,
        # Beside the file, because the system's temporary directory may be in memory.
        TemporaryDirectory(prefix=".rulealg-", dir=temporary_path.parent) as scratch_directory,
        open(temporary_path, "wb") as file,
        open_stream(file, path) as stream,
    ):
        WRITERS[suffix](columns, stream, Path(scratch_directory))
