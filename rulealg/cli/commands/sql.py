"""The command that runs a MINE RULE statement."""

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

import click

from rulealg.cli.options.groups import define_command
from rulealg.cli.options.mining import EXECUTION_OPTIONS
from rulealg.cli.options.selection import SELECTION_OPTIONS, PatternSelection
from rulealg.cli.options.values import INPUT_FILE, INPUT_FILE_OR_DIRECTORY
from rulealg.cli.output.messages import show_status
from rulealg.cli.output.results import OUTPUT_OPTIONS, ResultWriter
from rulealg.cli.paths import check_output_path, check_outside_directories, spool_if_stream
from rulealg.cli.types import KeywordArguments
from rulealg.data.sql.embedded import connect_duckdb
from rulealg.errors import InvalidValue, UnreadableFile
from rulealg.messages import Call
from rulealg.minerule import mine_rule
from rulealg.runtime.files import create_file_error, read_text_blocks
from rulealg.runtime.lazy import import_optional

_POSTGRESQL_SCHEMES = ("postgresql://", "postgres://")
_SQLITE_HEADER = b"SQLite format 3\0"
_DUCKDB_MAGIC_NUMBER = b"DUCK"
_DUCKDB_MAGIC_NUMBER_OFFSET = 8  # bytes


@define_command("sql", SELECTION_OPTIONS, OUTPUT_OPTIONS, EXECUTION_OPTIONS)
@click.argument("statement")
@click.option("-t", "--table", "tables", metavar="[NAME=]FILE", multiple=True, help="A table, named so or as its file.")
@click.option("-d", "--database", metavar="FILE|URL", help="A SQLite or DuckDB file, or a postgresql:// URL.")
def run_statement(
    statement: str,
    tables: tuple[str, ...],
    database: str | None,
    selection: PatternSelection,
    writer: ResultWriter,
    execution: KeywordArguments,
) -> None:
    """Run a MINE RULE statement on files or on a database.

    STATEMENT is its text, a file that holds it, or - for stdin. A database is only read. For a file that needs options
    to be read, pass what describe --save makes of it.

    \b
      rulealg sql query.sql --table sales=sales.csv --table customers.parquet
      rulealg sql query.sql --database postgresql://ann@localhost/shop -o shop.rulealg
      rulealg sql -d shop.sqlite 'MINE RULE r AS SELECT DISTINCT 1..n item AS BODY, 1..1 item AS HEAD
          FROM sales GROUP BY t_id EXTRACTING RULES WITH SUPPORT: 0.1, CONFIDENCE: 0.5'
    """
    if bool(tables) == bool(database):
        raise click.UsageError("Give either --table or --database.")
    paths_by_table = _parse_tables(tables)
    if writer.output_path:
        check_output_path(writer.output_path, *paths_by_table.values(), statement, database or "")
        check_outside_directories(writer.output_path, paths_by_table.values())
    statement_text = _read_statement(statement)
    if database:
        source = click.get_current_context().with_resource(_connect_read_only(database))
    else:
        source = {name: spool_if_stream(path) for name, path in paths_by_table.items()}
    with show_status("mining"), _suggest_describe_save():
        rules = mine_rule(statement_text, source, **execution)
    writer.write_selection(rules, selection, always_sort=True)


@contextmanager
def _suggest_describe_save() -> Iterator[None]:
    """Replace a hint to call `read_table` with options, which this command lacks, by the equivalent command."""
    try:
        yield
    except UnreadableFile as error:
        if error.hint is None or Call("read_table") not in error.hint.parts:
            raise
        hint = "To read it with options, use rulealg describe --save, and pass the saved file to --table."
        raise UnreadableFile(error.message, hint=hint) from None


def _read_statement(argument: str) -> str:
    """Return the text of the STATEMENT argument. One without whitespace cannot be a statement, so it is a path."""
    is_path = os.path.exists(argument) or not re.search(r"\s", argument)
    if not is_path:
        return argument
    return "".join(read_text_blocks(spool_if_stream(_convert_path(argument, INPUT_FILE)), "utf-8"))


def _convert_path(text: str, path_type: click.Path) -> Path:
    """Return `text` as a path, or raise a usage error if it is not an existing one of `path_type`."""
    return Path(os.fsdecode(path_type.convert(text, None, click.get_current_context())))


def _parse_tables(tables: tuple[str, ...]) -> dict[str, Path]:
    """Return the path of each --table by its name, which defaults to the file's name without extensions."""
    paths_by_table: dict[str, Path] = {}
    for text in tables:
        match = re.fullmatch(r"(\w+)=(.+)", text)
        name = match[1] if match else Path(text).name.partition(".")[0]
        if name in paths_by_table:
            raise click.UsageError(f"Two tables are called {name!r}. Name them with NAME=FILE.")
        paths_by_table[name] = _convert_path(match[2] if match else text, INPUT_FILE_OR_DIRECTORY)
    return paths_by_table


def _connect_read_only(database: str) -> AbstractContextManager[object]:
    """Open the SQLite file, DuckDB file or PostgreSQL URL of --database, with a connection that cannot write."""
    if database.startswith(_POSTGRESQL_SCHEMES):
        return _connect_postgresql(database)
    if "://" in database:
        raise click.UsageError("--database takes the path of a SQLite or DuckDB file, or a postgresql:// URL.")
    path = _convert_path(database, INPUT_FILE)
    with open(path, "rb") as file:
        header = file.read(len(_SQLITE_HEADER))
    if header == _SQLITE_HEADER:
        return closing(import_optional("sqlite3").connect(f"{path.resolve().as_uri()}?mode=ro", uri=True))
    if not header.startswith(_DUCKDB_MAGIC_NUMBER, _DUCKDB_MAGIC_NUMBER_OFFSET):
        raise create_file_error(
            path, "This is not a SQLite or DuckDB database.", hint="For a file of one table, use --table."
        )
    duckdb = import_optional("duckdb")
    try:
        return closing(connect_duckdb(path.resolve()))
    except duckdb.Error as error:
        raise create_file_error(path, str(error)) from None


def _connect_postgresql(url: str) -> AbstractContextManager[object]:
    psycopg = import_optional("psycopg")
    try:
        connection = psycopg.connect(url)
    except psycopg.Error as error:
        # The malformed part of a URL may be its password, which the driver's message would quote.
        is_well_formed = isinstance(error, psycopg.OperationalError) and url.count("@") < 2
        cause = error if is_well_formed else "its URL is malformed."
        raise InvalidValue(f"Cannot connect to PostgreSQL: {cause}") from None
    connection.read_only = True
    return closing(connection)
