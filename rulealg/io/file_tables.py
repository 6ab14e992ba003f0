"""The rows of a file before its layout is known, behind one interface for text and for typed formats."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from itertools import chain, repeat, zip_longest
from pathlib import Path
from typing import NamedTuple

from rulealg.arrays.types import Indices
from rulealg.data.ingest.list_columns import ListColumn
from rulealg.data.labels import EncodedColumn
from rulealg.errors import UnreadableFile
from rulealg.io.text.columns import ColumnParser, Role
from rulealg.messages import MessageLike
from rulealg.model.items import Label
from rulealg.runtime.files import create_file_error
from rulealg.runtime.lazy import cached

type EncodedColumns = Mapping[str, EncodedColumn | ListColumn]


class MatrixEntries(NamedTuple):
    """The cells of some columns that may be set, ordered by row. Cell i holds `values[codes[i]]`."""

    rows: Indices
    columns: Indices
    codes: Indices
    values: list[Label]


class FileTable(ABC):
    """The named columns of a file.

    Attributes
    ----------
    path : Path
        The file.
    names : list of str
        The name of each column. One that the file does not name is `column1`, `column2` and so on.
    header : list of str or None
        The names as the file has them, or None if it has no header.
    row_count : int
        The number of rows below the header.
    parser : ColumnParser
        Encodes the columns, and holds the notes on this file.
    list_names : list of str
        The columns that the format stores as lists.
    """

    path: Path
    names: list[str]
    header: list[str] | None
    row_count: int
    parser: ColumnParser
    list_names: list[str]

    @property
    @abstractmethod
    def sample(self) -> list[list[str]]:
        """The texts of the first rows, which may differ in length. A missing value is empty."""

    @cached
    def sample_columns(self) -> dict[str, list[str]]:
        """The cells of `sample` by column. The columns that no row of it reaches share one list."""
        columns = map(list, zip_longest(*self.sample, fillvalue=""))
        return dict(zip(self.names, chain(columns, repeat([""] * len(self.sample)))))

    @cached
    def nonempty_names(self) -> frozenset[str]:
        """The columns that have a value in `sample`."""
        width = max(map(len, self.sample), default=0)
        return frozenset(name for name in self.names[:width] if any(self.sample_columns[name]))

    @abstractmethod
    def has_unique_values(self, name: str) -> bool:
        """Return whether every row has a distinct value in column `name`."""

    @abstractmethod
    def validate_columns(self) -> list[str]:
        """Check that the rows form a table, and return the names of its columns."""

    @abstractmethod
    def encode_columns(self, roles: Mapping[str, Role]) -> EncodedColumns:
        """Encode the columns in `roles`."""

    @abstractmethod
    def stack_columns(self, names: list[str], role: Role) -> ListColumn:
        """Return each row's values in the columns `names` as a list."""

    @abstractmethod
    def find_entries(self, names: list[str]) -> MatrixEntries:
        """Return the cells of the columns `names`, except for most that are missing, zero or false."""

    def describe_row(self, row: int) -> str:
        """Return the location of a row, for an error message."""
        return f"data row {row + 1:,} of {self.path}"

    def create_error(
        self, row: int, cause: MessageLike, column: str | None = None, *, hint: MessageLike | None = None
    ) -> UnreadableFile:
        """Return an error that names a row and a column."""
        return create_file_error(self.path, t"In data row {row + 1:,}: {cause}", column=column, hint=hint)

    def get_first_line(self) -> int | None:
        """Return the line of the first row, if the format has lines."""
        return None
