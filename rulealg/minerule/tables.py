"""A table that a statement is given by name: a frame, a file or a database."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
lazy import narwhals as nw

from rulealg.data.ingest.frames import Frame, as_frame
from rulealg.data.ingest.tables import create_table_source
from rulealg.data.labels import EncodedColumn, Labels
from rulealg.data.sql.connections import DriverObject, quote_identifier, quote_sql_string
from rulealg.data.view import View
from rulealg.data.vocabulary import ColumnName
from rulealg.database import Database
from rulealg.errors import InvalidValue, UnreadableFile
from rulealg.io.detection import Format, detect_format
from rulealg.io.formats.json_files import read_json_table
from rulealg.io.formats.parquet_files import read_parquet_table
from rulealg.io.saved.views import read_view
from rulealg.io.stored_tables import ArrowTable
from rulealg.io.text.columns import Role
from rulealg.io.text.text_tables import TextTable
from rulealg.messages import Call, Keyword, Keywords, Message
from rulealg.readers.databases import read_table
from rulealg.runtime.files import as_path

ROW_INDEX = "rulealg_row_index"


class NamedTable:
    """A table whose columns are encoded on first use.

    Parameters
    ----------
    table : object
        A data frame, a dict of columns, a `Database` or the path of a file.
    keys, items : collection of str
        The names of the statement's key and item columns, in folded case. In a text file, their ids stay as written.
    keeps_lists : bool
        Whether the SQL unnests list columns itself. Otherwise each one among `items` expands to a row for each element.

    Attributes
    ----------
    names : list of str
        The column names.
    derived : mapping
        The bins and groups of the columns of a `Database`.
    get_column : callable
        Returns the encoded column with a name.
    """

    def __init__(self, table: object, keys: Collection[str], items: Collection[str], *, keeps_lists: bool) -> None:
        self._frame: Frame | None = None
        self.derived: Mapping[ColumnName, Labels] = {}
        if isinstance(table, str | os.PathLike):
            path = as_path(table)
            file_format = detect_format(path, {})
            if file_format == "text":
                self.names, self.get_column = _open_text_table(path, keys, items)
                return
            table = _read_typed_file(path, file_format, {*keys, *items}, keeps_lists=keeps_lists)
        if isinstance(table, Database):
            view = table.backend.view
            self.names = list(map(str, view.source.columns))
        else:
            columns = table if isinstance(table, Mapping) else as_frame(table)
            names = list(map(str, columns if isinstance(columns, Mapping) else columns.columns))
            list_candidates = [] if keeps_lists else [name for name in names if name.casefold() in items]
            view = View(create_table_source(columns, None, list_candidates, item_sep=False))
            self._frame = view.source.frame
            self.names = [name for name in names if name in view.source.columns]
        if view.source.is_baskets or view.weights is not None:
            raise InvalidValue(
                "SQL takes a table without weights.",
                parameter="tables",
                hint="Mine this one with Database.rules instead.",
            )
        self.derived = {name: view.get_item_values(name) for name in {*view.derived, *view.source.missing_item_columns}}
        self.get_column = lambda name: view.source.get_column(name).take(view.rows)

    def select_names(self, used_names: Collection[str] | None) -> list[str]:
        """Return the column names that are in `used_names` (in folded case), or all if that is None."""
        return [name for name in self.names if used_names is None or name.casefold() in used_names] or self.names[:1]

    def get_text_orders(self, names: list[str]) -> dict[str, tuple[str, ...]]:
        """Return the categories of each ordered text column among `names`. DuckDB orders those only as an ENUM."""
        if self._frame is not None:
            names = [name for name in names if self._frame.get_column(name).dtype in (nw.Categorical, nw.Enum)]
        orders = {name: self.get_column(name).order for name in names}
        return {name: order for name, order in orders.items() if order and set(map(type, order)) == {str}}

    def get_time_zones(self, names: list[str]) -> set[str]:
        """Return the names of the time zones of the columns `names`."""
        zones: list[object]
        if self._frame is None:
            zones = [self.get_column(name).labels.time_zone for name in names]
        else:
            dtypes = (self._frame.get_column(name).dtype for name in names)
            zones = [dtype.time_zone for dtype in dtypes if isinstance(dtype, nw.Datetime)]
        return {str(zone) for zone in zones if zone is not None}

    def register_view(self, connection: DriverObject, table_name: str, names: list[str], *, indexed: bool) -> None:
        """Make the columns `names` a view called `table_name` in DuckDB. If `indexed`, it also has `ROW_INDEX`."""
        rows = self._export_rows(names, indexed=indexed)
        categories = self.get_text_orders(names)
        if not categories:
            connection.register(table_name, rows)
            return
        rows_name = f"rulealg_rows_of_{table_name}"
        connection.register(rows_name, rows)
        casts = []
        for name, order in categories.items():
            enum_values = ", ".join(map(quote_sql_string, order))
            casts.append(f"CAST({quote_identifier(name)} AS ENUM({enum_values})) AS {quote_identifier(name)}")
        connection.execute(
            f"CREATE TEMP VIEW {quote_identifier(table_name)} AS "
            f"SELECT * REPLACE ({', '.join(casts)}) FROM {quote_identifier(rows_name)}"
        )

    def _export_rows(self, names: list[str], *, indexed: bool) -> object:
        """Return the columns `names` in a form that DuckDB can scan."""
        if self._frame is not None:
            frame = self._frame.select(names)
            dtypes = getattr(frame.to_native(), "dtypes", ())
            if not any("interval" in repr(dtype) for dtype in dtypes):  # DuckDB cannot scan the result of pandas.cut
                if indexed:
                    indices = nw.new_series(ROW_INDEX, np.arange(len(frame)), backend=frame.implementation)
                    frame = frame.with_columns(indices)
                return frame.to_native()
        arrays = {name: self.get_column(name).decode_rows(slice(None)) for name in names}
        if indexed:
            arrays[ROW_INDEX] = np.arange(len(arrays[names[0]]))
        return arrays


def _read_typed_file(path: Path, file_format: Format, required_names: Collection[str], *, keeps_lists: bool) -> object:
    """Return a database, or a table for `create_table_source`. Each Parquet file must have the `required_names`."""
    if file_format == "Parquet":
        arrow_table = read_parquet_table(path, lambda name: name.casefold() in required_names)
    elif file_format == "JSON":
        arrow_table = read_json_table(path, list(required_names))
    else:
        return Database(read_view(path)) if file_format == "saved" else read_table(path, item_sep=False)
    if keeps_lists:
        return arrow_table
    table = ArrowTable(path, {}, arrow_table)
    return table.encode_columns(dict.fromkeys(table.names, "value"))


def _open_text_table(
    path: Path, keys: Collection[str], items: Collection[str]
) -> tuple[list[str], Callable[[str], EncodedColumn]]:
    """Return a file's column names and their encoder. Unlike `read_table`, it groups no rows, which WHERE may drop."""
    with _suggest_read_table():
        table = TextTable(path, {})
        names = table.validate_columns()

    @cache
    def encode_column(name: str) -> EncodedColumn:
        role: Role = "value"
        if name.casefold() in keys:
            role = "key"
        elif name.casefold() in items:
            role = "id"
        with _suggest_read_table():
            return table.encode_columns({name: role})[name]

    return names, encode_column


@contextmanager
def _suggest_read_table() -> Iterator[None]:
    """If a reader's error names one of the reader's options, add how to pass it."""
    try:
        yield
    except UnreadableFile as error:
        if not any(isinstance(part, Keyword | Keywords) for part in Message(error.message, error.hint or "").parts):
            raise
        advice = t"Pass it to {Call('read_table')}, and give the database as the table."
        raise UnreadableFile(error.message, hint=t"{error.hint} {advice}" if error.hint else advice) from None
