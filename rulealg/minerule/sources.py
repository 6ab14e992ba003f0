"""Run a statement's FROM ... WHERE: on a connection, or on tables given by name."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import NamedTuple, override

import numpy as np

from rulealg.arrays.ragged import indices_to_mask
from rulealg.arrays.types import Indices
from rulealg.data.labels import EncodedColumn, Labels
from rulealg.data.sql.connections import DatabaseError, DriverObject, DuckDB, Engine, create_engine, quote_identifier
from rulealg.data.sql.embedded import connect_duckdb
from rulealg.data.vocabulary import ColumnName
from rulealg.errors import InvalidType, InvalidValue, suggest_names
from rulealg.minerule.categories import cast_category_literals
from rulealg.minerule.conjuncts import parse_sql
from rulealg.minerule.statement import Statement
from rulealg.minerule.tables import ROW_INDEX, NamedTable
from rulealg.minerule.tokens import Token, create_statement_error, tokenize_statement
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import Bools

type QueryBuilder = Callable[[Sequence[str]], str]  # returns a query whose first columns are the given expressions

# These match the result of `_normalize_tokens`. First, a FROM clause that only filters the rows of one table.
_ONE_TABLE_PATTERN = re.compile(
    r"\w+( AS \w+| (?!WHERE\b)\w+)?( WHERE (?!.*\b(SELECT|FROM|ORDER|LIMIT|QUALIFY|SAMPLE|UNION|COLUMNS)\b).*)?"
)
# SQL that can read columns without naming them, so that all the columns must be registered.
_UNNAMED_COLUMNS_PATTERN = re.compile(
    r"(SELECT|DISTINCT|ALL|[.,]) \*|\( FROM|\b(NATURAL|COLUMNS|PIVOT|UNPIVOT)\b"
    r"|(^|FROM |JOIN |, )\w+ (AS )?(?!(WHERE|ON|USING|IN|JOIN) )\w+ \("  # an alias that renames them by position
)


class SelectedRows(NamedTuple):
    """The fetched columns of the rows of FROM."""

    columns: dict[str, EncodedColumn]
    mask: Bools | None = None  # the rows that pass WHERE, unless there are no others
    derived: Mapping[ColumnName, Labels] = {}  # the intervals and groups of a database that was given as the table

    def drop_masked_rows(self) -> SelectedRows:
        """Return only the rows that pass WHERE, without a mask."""
        if self.mask is None:
            return self
        return SelectedRows({name: column.take(self.mask) for name, column in self.columns.items()}, None, self.derived)


class SqlSource:
    """Runs the FROM ... WHERE of `statement`, and queries over it, on the user's `connection`."""

    def __init__(self, statement: Statement, engine_type: type[Engine], connection: DriverObject) -> None:
        self.engine_type = engine_type
        self.sql = statement.source.text  # what follows FROM
        self._has_collate = any(token.keyword == "COLLATE" for token in statement.source.tokens)
        self._fragment = statement.source
        self._connection = connection

    @cached
    def may_have_collations(self) -> bool:
        """Whether a column of FROM may have a collation under which different text is equal."""
        with self._begin_transaction() as engine:
            return self._has_collate or engine.may_have_collations()

    def close(self) -> None:
        """Release what this opened. The user's connection stays open."""

    def get_column_names(self) -> list[str]:
        """Return the names of the columns of FROM."""
        with self._locate_syntax_errors(), self._begin_transaction() as engine:
            return engine.execute(f"SELECT * FROM {self.sql} LIMIT 0").names

    def select_rows(self, expressions: Mapping[str, str]) -> SelectedRows:
        """Fetch the SQL `expressions` of each row, under their names."""
        select_list = ", ".join(f"{sql} AS rulealg_{index}" for index, sql in enumerate(expressions.values()))
        try:
            with self._locate_syntax_errors():
                return SelectedRows(dict(zip(expressions, self.fetch_columns(f"SELECT {select_list} FROM {self.sql}"))))
        except InvalidType as error:
            match = re.match(r"Column 'rulealg_(\d+)' holds lists", str(error))
            if match is None:
                raise
            name = list(expressions)[int(match[1])]
            raise InvalidType(
                f"Column {name!r} holds lists or records.",
                hint=f"To mine their elements, write unnest({quote_identifier(name)}) in FROM.",
            ) from None

    def select_extended_rows(
        self, expressions: Mapping[str, str], build: QueryBuilder
    ) -> tuple[SelectedRows, list[EncodedColumn]]:
        """Fetch the `expressions` with the query that `build` returns. Also return that query's further columns."""
        columns = self.fetch_columns(build(list(expressions.values())))
        return SelectedRows(dict(zip(expressions, columns))), columns[len(expressions) :]

    def fetch_columns(self, query: str) -> list[EncodedColumn]:
        """Run `query`, and return its columns."""
        with self._begin_transaction() as engine:
            return list(engine.select_columns(query).values())

    def can_plan_query(self, query: str) -> bool:
        """Return whether the engine can plan `query`, without running it."""
        try:
            with self._begin_transaction() as engine:
                engine.validate_query(query)
        except DatabaseError:
            return False
        return True

    def can_continue_after_error(self) -> bool:
        """Return whether another query can follow one that fails."""
        return self.engine_type(self._get_connection()).can_recover_from_errors()

    def _get_connection(self) -> DriverObject:
        return self._connection

    @contextmanager
    def _begin_transaction(self) -> Iterator[Engine]:
        engine = self.engine_type(self._get_connection())
        with engine.open_transaction():
            yield engine

    @contextmanager
    def _locate_syntax_errors(self) -> Iterator[None]:
        """Convert the engine's syntax errors in FROM to a StatementError with a position."""
        try:
            yield
        except DatabaseError as error:
            if not re.search("syntax error|Parser Error|incomplete input", str(error)):
                raise
            parse_sql(self._fragment, self.engine_type.DIALECT, "SELECT * FROM ")  # raises, if sqlglot agrees
            cause = str(error).partition("\n")[0]
            raise create_statement_error(
                self._fragment.statement, self._fragment.start, f"Expected valid SQL from here on. {cause}"
            ) from None


class EmbeddedSource(SqlSource):
    """Runs the SQL in an embedded DuckDB, on `tables` that the user passed by name.

    If FROM reads one table directly, DuckDB returns only the indices of the rows that pass WHERE, and the columns are
    taken from the table itself. That is faster, and keeps their labels, bins and groups.
    """

    def __init__(self, statement: Statement, tables: Mapping[str, object]) -> None:
        super().__init__(statement, DuckDB, None)
        identifiers = _get_identifiers(tokenize_statement(statement.text))
        keys = {attribute.name.casefold() for attribute in statement.group_by}
        items = {attribute.name.casefold() for attribute in statement.body.attributes + statement.head.attributes}
        keeps_lists = any(token.keyword == "UNNEST" for token in self._fragment.tokens)
        self._tables = {
            name: NamedTable(tables[name], keys, items, keeps_lists=keeps_lists)
            for name in _find_used_tables(statement, tables, identifiers)
        }
        normalized_sql = _normalize_tokens(self._fragment.tokens)
        self._single_table: NamedTable | None = None
        if _ONE_TABLE_PATTERN.fullmatch(normalized_sql):
            table_by_folded_name = {name.casefold(): table for name, table in self._tables.items()}
            self._single_table = table_by_folded_name.get((self._fragment.tokens[0].name or "").casefold())
        # The column names to register, in folded case. None stands for all.
        self._used_names = None if _UNNAMED_COLUMNS_PATTERN.search(normalized_sql) else identifiers
        self._registered_names: set[str] | None = set()
        self._orders: dict[str, tuple[str, ...]] = {}  # of the registered ordered columns, by name in folded case

    @cached
    def may_have_collations(self) -> bool:
        """Whether FROM has a COLLATE. The tables themselves have no collations."""
        return self._has_collate

    @override
    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    @override
    def get_column_names(self) -> list[str]:
        return self._single_table.names if self._single_table else super().get_column_names()

    @override
    def select_rows(self, expressions: Mapping[str, str]) -> SelectedRows:
        table = self._get_direct_table(expressions)
        if table is None:
            return super().select_rows(expressions)
        with ThreadPoolExecutor(1) as pool:  # DuckDB starts and scans while the columns are encoded
            pending_indices = pool.submit(self._fetch_row_indices)
            columns = {name: table.get_column(name) for name in expressions}
            indices = pending_indices.result()
        mask = None if indices is None else indices_to_mask(indices, len(next(iter(columns.values())).codes))
        return SelectedRows(columns, mask, _get_derived_labels(table, expressions))

    @override
    def select_extended_rows(
        self, expressions: Mapping[str, str], build: QueryBuilder
    ) -> tuple[SelectedRows, list[EncodedColumn]]:
        table = self._get_direct_table(expressions)
        if table is None:
            return super().select_extended_rows(expressions, build)
        index_column, *results = self.fetch_columns(build([ROW_INDEX]))
        order = np.argsort(index_column.codes)
        indices = index_column.decode_rows(order).astype(np.intp)
        columns = {name: table.get_column(name).take(indices) for name in expressions}
        rows = SelectedRows(columns, mask=None, derived=_get_derived_labels(table, expressions))
        return rows, [result.take(order) for result in results]

    @override
    def fetch_columns(self, query: str) -> list[EncodedColumn]:
        self._register_tables(self._used_names)
        return super().fetch_columns(cast_category_literals(query, self._orders))

    def _get_direct_table(self, expressions: Mapping[str, str]) -> NamedTable | None:
        """Return the table whose own columns are the `expressions`, if there is one."""
        if self._single_table and all(sql == quote_identifier(name) for name, sql in expressions.items()):
            return self._single_table
        if any(_get_derived_labels(table, expressions) for table in self._tables.values()):
            raise InvalidValue(
                "A database's intervals and groups would be lost in this SQL.", hint="Bin the values in SQL instead."
            )
        return None

    def _fetch_row_indices(self) -> Indices | None:
        """Return the indices of the rows that pass WHERE, in any order; None if there is no WHERE."""
        if not any(token.keyword == "WHERE" for token in self._fragment.tokens):
            return None
        engine = DuckDB(self._register_tables(_get_identifiers(self._fragment.tokens)))
        query = cast_category_literals(f"SELECT {ROW_INDEX} FROM {self.sql}", self._orders)
        with self._locate_syntax_errors(), engine.open_transaction():
            indices: Indices = engine.connection.sql(query).fetchnumpy()[ROW_INDEX]
        return indices

    @override
    def _get_connection(self) -> DriverObject:
        return self._register_tables(self._used_names)

    def _register_tables(self, used_names: set[str] | None) -> DriverObject:
        """Return a connection that has the tables, with the columns in `used_names` or with all."""
        if used_names != self._registered_names:
            self.close()
            self._connection = connect_duckdb()
            if self._get_time_zones(used_names):
                self._set_time_zone()
            for table_name, table in self._tables.items():
                names = table.select_names(used_names)
                with DuckDB(self._connection).open_transaction():
                    table.register_view(self._connection, table_name, names, indexed=table is self._single_table)
                for name, order in table.get_text_orders(names).items():
                    self._orders[name.casefold()] = (*self._orders.get(name.casefold(), ()), *order)
            self._registered_names = used_names
        return self._connection

    def _set_time_zone(self) -> None:
        """Read times without a zone in the zone of the data, as `db.where` does, if that has exactly one."""
        zone, *other_zones = self._get_time_zones(self._used_names)
        if not other_zones:
            zone = re.sub(r"^(UTC)?(?=[+-])", "GMT", zone)  # DuckDB would drop the minutes of UTC+05:30
            # DuckDB rejects a zone whose name it does not know, which a custom tzinfo may have.
            with suppress(DatabaseError), DuckDB(self._connection).open_transaction():
                self._connection.execute("SET TimeZone = ?", [zone])

    def _get_time_zones(self, used_names: set[str] | None) -> set[str]:
        tables = self._tables.values()
        return {zone for table in tables for zone in table.get_time_zones(table.select_names(used_names))}


def open_source(statement: Statement, tables: object) -> SqlSource:
    """Return the source for a dict of `tables` or for a connection. The caller closes it."""
    if isinstance(tables, Mapping):
        return EmbeddedSource(statement, tables)
    try:
        return SqlSource(statement, type(create_engine(tables)), tables)
    except InvalidType as error:
        raise InvalidType(
            error.message, parameter="tables", hint='Frames and files go in a dict: {"name": table}.'
        ) from None


def _find_used_tables(statement: Statement, table_names: Collection[str], identifiers: set[str]) -> list[str]:
    """Return the `table_names` that are among the statement's `identifiers`, which are in folded case."""
    if not all(isinstance(name, str) for name in table_names):
        raise InvalidType("The keys of tables must be the names that the statement uses.", parameter="tables")
    used_names = [name for name in table_names if name.casefold() in identifiers]
    if len({name.casefold() for name in used_names}) < len(used_names):
        raise InvalidValue(
            f"The names of these tables differ only by case, which SQL ignores: {used_names}.", parameter="tables"
        )
    first_token = statement.source.tokens[0]
    if not used_names and first_token.name:
        message = f"There is no table {first_token.name!r}. {suggest_names(first_token.name, table_names)}"
        raise create_statement_error(statement.text, first_token.start, message)
    return used_names


def _get_derived_labels(table: NamedTable, names: Iterable[str]) -> dict[ColumnName, Labels]:
    """Return the bins and groups of those columns `names` of `table` that have any."""
    return {name: table.derived[name] for name in names if name in table.derived}


def _get_identifiers(tokens: Iterable[Token]) -> set[str]:
    """Return the names that `tokens` can stand for, in folded case."""
    return {token.name.casefold() for token in tokens if token.name}


def _normalize_tokens(tokens: Iterable[Token]) -> str:
    """Return `tokens` in upper case and separated by spaces, with _ for each string, quoted name or number."""
    return " ".join(token.keyword if token.kind in ("word", "sign") else "_" for token in tokens)
