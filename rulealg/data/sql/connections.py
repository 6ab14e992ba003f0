"""One interface to a user's DuckDB, SQLite or PostgreSQL connection. Only a driver that is in use is imported."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from importlib import import_module
from operator import itemgetter
from typing import Any, ClassVar, NamedTuple

lazy import pyarrow as pa

from rulealg.arrays.ragged import split_range
from rulealg.arrays.types import Array
from rulealg.data.ingest import frames
from rulealg.data.labels import EncodedColumn
from rulealg.errors import InvalidType, InvalidValue
from rulealg.model.items import Label
from rulealg.runtime.context import translate_duckdb_interrupt

type DriverObject = Any
"""A connection or a cursor. The drivers are optional, and their interfaces go beyond the DB-API."""

type TypedColumns = Sequence[tuple[str, Array]]
"""The SQL type and the values of each column."""

_ROWS_PER_INSERT = 1 << 17
_POLL_INTERVAL_SECONDS = 0.05


class DatabaseError(InvalidValue):
    """A SQL engine rejected a query or a write.

    The message includes the engine's own, and `__cause__` is the driver's exception. `mine_rule`, `read_sql` and the
    `to_sql` methods can raise it.

    Parameters
    ----------
    message : str
        The description of the failure.
    parameter : str, optional
        The name of the parameter whose argument caused it.
    hint : str, optional
        Advice on how to correct it.

    Examples
    --------
    >>> statement = '''MINE RULE Result AS SELECT DISTINCT item AS BODY, item AS HEAD FROM absent GROUP BY id
    ...     EXTRACTING RULES WITH SUPPORT: 0.1, CONFIDENCE: 0.5'''
    >>> import sqlite3
    >>> connection = sqlite3.connect(":memory:")
    >>> try:
    ...     ra.mine_rule(statement, connection)
    ... except ra.DatabaseError as error:
    ...     print(error.__cause__)
    no such table: absent
    >>> connection.close()
    """


class QueryResult(NamedTuple):
    """The column names and the rows of a query. Both are empty for a statement without a result."""

    names: list[str]
    rows: list[tuple[Label, ...]]


class Engine(ABC):
    """A connection, with the operations whose SQL differs between engines.

    Attributes
    ----------
    connection : object
        The driver's connection.
    DIALECT : str
        The name of the dialect in sqlglot.
    DRIVER_MODULE, CONNECTION_CLASS : str
        The names of the driver's module and of its connection class.
    JOIN_TEXT : str
        The aggregate function that concatenates text.
    IDENTITY_KEYS : tuple of str
        SQL templates over a value, whose results are all equal only for identical values.
    """

    DIALECT: ClassVar[str]
    DRIVER_MODULE: ClassVar[str]
    CONNECTION_CLASS: ClassVar[str] = "Connection"
    JOIN_TEXT: ClassVar[str] = "string_agg"
    IDENTITY_KEYS: ClassVar[tuple[str, ...]]
    _FIND_TABLE_QUERY: ClassVar[str]
    _FIND_COLLATIONS_QUERY: ClassVar[str]

    def __init__(self, connection: DriverObject) -> None:
        self.connection = connection

    @contextmanager
    def open_transaction(self) -> Iterator[None]:
        """Run a block atomically, and convert the driver's errors to `DatabaseError`.

        Inside the user's own transaction, the block is committed when that transaction is.
        """
        try:
            with translate_duckdb_interrupt(), self._open_driver_transaction():
                yield
        except (import_module(self.DRIVER_MODULE).Error, UnicodeError) as error:
            raise DatabaseError(f"The database says: {error}") from error

    @abstractmethod
    def _open_driver_transaction(self) -> AbstractContextManager[object]:
        """Return a context that commits or releases on success, and rolls back on an exception."""

    @abstractmethod
    def _open_cursor(self) -> AbstractContextManager[DriverObject]:
        """Return a context with a cursor whose rows are tuples."""

    @abstractmethod
    def insert_columns(self, name: str, columns: TypedColumns) -> None:
        """Append the rows of `columns` to the existing table `name`."""

    def execute(self, query: str, *parameters: object) -> QueryResult:
        """Run `query` with positional `parameters`, and fetch all its rows."""
        with self._open_cursor() as cursor:
            if parameters:
                cursor.execute(query, parameters)
            else:  # with parameters, even none, psycopg would treat a % in the query as a placeholder
                cursor.execute(query)
            if not cursor.description:
                return QueryResult([], [])
            return QueryResult([column[0] for column in cursor.description], cursor.fetchall())

    def select_columns(self, query: str) -> dict[str, EncodedColumn]:
        """Run `query`, and return its encoded columns by name."""
        names, rows = self.execute(query)
        return {name: EncodedColumn.from_values(list(map(itemgetter(index), rows))) for index, name in enumerate(names)}

    def validate_query(self, query: str) -> None:
        """Raise the driver's error if the engine cannot plan `query`, without running it."""
        self.execute(f"EXPLAIN {query}")

    def can_recover_from_errors(self) -> bool:
        """Return whether the user's own transaction, if any, stays usable after an error in `open_transaction`."""
        return True

    def quote_column(self, name: str) -> str:
        """Return the SQL identifier of the column `name`."""
        return quote_identifier(name)

    def quote_table(self, name: str) -> str:
        """Return the SQL identifier of the table `name`."""
        return self.quote_column(name)

    def has_table(self, name: str) -> bool:
        """Return whether the current schema or the temporary one has a table `name`. Other schemas are ignored."""
        return bool(self.execute(self._FIND_TABLE_QUERY, name).rows)

    def may_have_collations(self) -> bool:
        """Return False if the catalog shows that no column has a collation under which different text is equal."""
        return bool(self.execute(self._FIND_COLLATIONS_QUERY).rows)


class DuckDB(Engine):
    """A connection of `duckdb`."""

    DIALECT = "duckdb"
    DRIVER_MODULE = "duckdb"
    CONNECTION_CLASS = "DuckDBPyConnection"
    IDENTITY_KEYS = ("encode(CAST({} AS VARCHAR))",)
    _FIND_TABLE_QUERY = (
        "FROM information_schema.tables WHERE lower(table_name) = lower(?) AND table_schema = current_schema() "
        "AND table_catalog IN (current_database(), 'temp')"
    )
    _FIND_COLLATIONS_QUERY = (
        "SELECT 1 FROM (SELECT sql FROM duckdb_tables() UNION ALL SELECT sql FROM duckdb_views() WHERE NOT internal) "
        "WHERE sql ILIKE '%collate%' UNION ALL SELECT 1 WHERE current_setting('default_collation') <> ''"
    )

    @contextmanager
    def _open_driver_transaction(self) -> Iterator[None]:
        if self._is_in_transaction():
            yield
            return
        self.connection.begin()
        try:
            yield
        except BaseException:
            self.connection.rollback()
            raise
        self.connection.commit()

    def _is_in_transaction(self) -> bool:
        """Return whether a transaction is open. Outside one, each query gets a new transaction id."""
        return self.execute("SELECT txid_current()") == self.execute("SELECT txid_current()")

    def _open_cursor(self) -> AbstractContextManager[DriverObject]:
        return nullcontext(self.connection)  # a cursor would be another connection, without the temporary tables

    def can_recover_from_errors(self) -> bool:
        """Return whether no transaction is open, since DuckDB has no savepoints."""
        return not self._is_in_transaction()

    def validate_query(self, query: str) -> None:
        """Bind `query`. Unlike EXPLAIN, this does not abort an open transaction when it fails."""
        self.connection.sql(query)

    def select_columns(self, query: str) -> dict[str, EncodedColumn]:
        """Run `query` in another thread, because DuckDB handles Ctrl-C only when its own threads finish their tasks."""
        with ThreadPoolExecutor(1) as executor:
            future = executor.submit(self._fetch_columns, query)
            try:
                while not future.done():
                    wait([future], _POLL_INTERVAL_SECONDS)  # a wait without a timeout may miss Ctrl-C
                return future.result()
            finally:
                while not future.done():
                    self.connection.interrupt()
                    wait([future], _POLL_INTERVAL_SECONDS)

    def _fetch_columns(self, query: str) -> dict[str, EncodedColumn]:
        """Run `query` and encode its result through Arrow."""
        table = self.connection.sql(query).to_arrow_table()
        for index, field in enumerate(table.schema):
            zone = getattr(field.type, "tz", None) or ""
            if zone.startswith(("GMT+", "GMT-")) and ":" in zone:
                offset_type = pa.timestamp(field.type.unit, zone.removeprefix("GMT"))  # Arrow's name of an offset
                table = table.set_column(index, field.name, table[index].cast(offset_type))
        frame = frames.as_frame(table)
        return {name: frames.encode_labels(frame, name) for name in frame.columns}

    def insert_columns(self, name: str, columns: TypedColumns) -> None:
        """Send each column as one JSON list, which is many times faster than a parameter for each value."""
        expressions = ", ".join(f"unnest(from_json(?, '[\"{sql_type}\"]'))" for sql_type, _ in columns)
        arrays = [values for _, values in columns]
        for span in split_range(len(arrays[0]), _ROWS_PER_INSERT):
            json_lists = (json.dumps(values[span].tolist()) for values in arrays)
            self.execute(f"INSERT INTO {self.quote_table(name)} SELECT {expressions}", *json_lists)


class SQLite(Engine):
    """A connection of `sqlite3`."""

    DIALECT = "sqlite"
    DRIVER_MODULE = "sqlite3"
    JOIN_TEXT = "group_concat"
    IDENTITY_KEYS = ("typeof({})", "{} COLLATE BINARY")
    _FIND_TABLE_QUERY = (
        "SELECT 1 FROM (SELECT name FROM sqlite_master UNION SELECT name FROM sqlite_temp_master) "
        "WHERE name = ? COLLATE NOCASE"
    )
    _FIND_COLLATIONS_QUERY = (
        "SELECT 1 FROM (SELECT sql FROM sqlite_master UNION ALL SELECT sql FROM sqlite_temp_master) "
        "WHERE sql LIKE '%collate%' UNION ALL SELECT 1 FROM pragma_database_list WHERE name NOT IN ('main', 'temp')"
    )

    @contextmanager
    def _open_driver_transaction(self) -> Iterator[None]:
        self.execute("SAVEPOINT rulealg")
        try:
            yield
        except BaseException:
            if self.connection.in_transaction:  # some errors roll back by themselves
                self.execute("ROLLBACK TO rulealg")
            raise
        finally:
            if self.connection.in_transaction:
                self.execute("RELEASE rulealg")

    def _open_cursor(self) -> AbstractContextManager[DriverObject]:
        cursor = self.connection.cursor()
        cursor.row_factory = None
        return closing(cursor)

    def insert_columns(self, name: str, columns: TypedColumns) -> None:
        """Append the rows with one prepared statement."""
        placeholders = ", ".join("?" * len(columns))
        self.connection.executemany(
            f"INSERT INTO {self.quote_table(name)} VALUES ({placeholders})", _iter_rows(columns)
        )


class PostgreSQL(Engine):
    """A connection of `psycopg`, version 3."""

    DIALECT = "postgres"
    DRIVER_MODULE = "psycopg"
    IDENTITY_KEYS = ('CAST({} AS TEXT) COLLATE "C"',)
    _FIND_TABLE_QUERY = (
        "SELECT 1 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
        "WHERE c.oid = to_regclass(%s) AND (n.nspname = current_schema() OR n.oid = pg_my_temp_schema())"
    )
    _FIND_COLLATIONS_QUERY = (
        "SELECT 1 FROM pg_collation WHERE NOT collisdeterministic "
        "UNION ALL SELECT 1 FROM pg_type WHERE typcategory = 'S' AND typtype = 'b' "
        "AND typname NOT IN ('text', 'varchar', 'bpchar', 'name')"  # such as citext
    )
    _MAX_IDENTIFIER_BYTES = 63

    def _open_driver_transaction(self) -> AbstractContextManager[object]:
        context: AbstractContextManager[object] = self.connection.transaction()
        return context

    def _open_cursor(self) -> AbstractContextManager[DriverObject]:
        return closing(self.connection.cursor(row_factory=import_module("psycopg.rows").tuple_row))

    def quote_column(self, name: str) -> str:
        """Return the SQL identifier of the column `name`, or raise InvalidValue if PostgreSQL would truncate it."""
        if len(name.encode()) > self._MAX_IDENTIFIER_BYTES:
            raise InvalidValue(f"PostgreSQL would cut the name {name!r} to {self._MAX_IDENTIFIER_BYTES} bytes.")
        return quote_identifier(name)

    def quote_table(self, name: str) -> str:
        """Return the SQL identifier of a table, in lower case if `name` is valid unquoted, as PostgreSQL folds it."""
        return self.quote_column(name.lower() if name.isascii() and name.isidentifier() else name)

    def has_table(self, name: str) -> bool:
        """Return whether the table exists. The catalog query takes its name as a SQL identifier."""
        return super().has_table(self.quote_table(name))

    def insert_columns(self, name: str, columns: TypedColumns) -> None:
        """Append the rows with COPY."""
        with self._open_cursor() as cursor, cursor.copy(f"COPY {self.quote_table(name)} FROM STDIN") as copy:
            for row in _iter_rows(columns):
                copy.write_row(row)


def _iter_rows(columns: TypedColumns) -> Iterator[tuple[Label, ...]]:
    """Return an iterator over the rows of `columns`, as Python values."""
    return zip(*(values.tolist() for _, values in columns))


def create_engine(connection: object) -> Engine:
    """Return the engine for a `connection`, whose class is recognized by name so that no driver is imported."""
    base_classes = {
        (base.__module__.partition(".")[0].lstrip("_"), base.__name__)  # DuckDB's class is in the module `_duckdb`
        for base in type(connection).__mro__
    }
    for engine_class in (DuckDB, SQLite, PostgreSQL):
        if (engine_class.DRIVER_MODULE, engine_class.CONNECTION_CLASS) in base_classes:
            return engine_class(connection)
    raise InvalidType(f"Expected a duckdb, sqlite3 or psycopg (3) connection; got {type(connection).__name__}.")


def quote_identifier(name: str) -> str:
    """Return `name` as a quoted SQL identifier, or raise InvalidValue if it is empty or contains NUL."""
    if not name or "\0" in name:
        raise InvalidValue(f"{name!r} cannot be a name in SQL.")
    return '"{}"'.format(name.replace('"', '""'))


def quote_sql_string(text: str) -> str:
    """Return `text` as an SQL string literal."""
    return "'" + text.replace("'", "''") + "'"
