"""The one factory of the DuckDB connections that rulealg opens itself."""

from pathlib import Path

lazy import duckdb

_ALL_ROWS = 2**62


def connect_duckdb(
    database_path: Path | None = None, *, file_access: bool = False, threads: int | None = None
) -> duckdb.DuckDBPyConnection:
    """Open a connection that installs and loads no extension, writes no temporary file and prints no progress bar.

    Parameters
    ----------
    database_path : Path, optional
        A DuckDB file, which is opened read-only. By default the database is in memory.
    file_access : bool, default False
        Whether queries may read and write other files, and read Python variables by name.
    threads : int, optional
        The number of DuckDB's threads. By default DuckDB chooses.
    """
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "allow_community_extensions": False,
        "temp_directory": "",
        "pandas_analyze_sample": _ALL_ROWS,  # a type that is inferred from a sample rounds the other values
    }
    if threads is not None:
        config["threads"] = threads
    connection = duckdb.connect(database_path or ":memory:", read_only=database_path is not None, config=config)
    connection.execute("SET enable_progress_bar = false")
    if not file_access:
        connection.execute("SET python_enable_replacements = false")  # a table name never finds a Python variable
        connection.execute("SET enable_external_access = false")
    return connection
