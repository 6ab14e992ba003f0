"""The MINE RULE operator. Its parser and sqlglot load on first use."""

from rulealg.collections.rules import Rules
from rulealg.runtime.progress import Progress
from rulealg.validation import validate_keywords
lazy from rulealg.minerule.execution import execute_statement


@validate_keywords
def mine_rule(
    statement: str,
    tables: object,
    *,
    threads: int | None = None,
    memory_limit: int | None = None,
    progress: Progress = None,
) -> Rules:
    """Run a MINE RULE statement, as the equivalent call of `Database.rules`.

    The SQL in the statement has the meaning that it has in the engine that holds the tables. Nothing is written to
    that engine; `Rules.to_sql` does that.

    Parameters
    ----------
    statement : str
        The statement.
    tables : mapping or connection
        A mapping from table names to data frames, dicts of columns, paths of files or `Database` objects, which an
        embedded DuckDB queries; or a DuckDB, sqlite3 or psycopg (3) connection.
    threads : int, optional
        The number of threads for mining. By default, the number of available CPUs.
    memory_limit : int, optional
        The memory budget for mining, in bytes. By default, half of the available memory.
    progress : bool or callable, optional
        Whether to show a progress bar, or a function that receives the completed fraction. By default a bar appears
        after two seconds, in a terminal or a notebook.

    Returns
    -------
    Rules
        The rules. Their `database` has the rows that FROM ... WHERE selected.

    Raises
    ------
    StatementError
        If the statement has a syntax error, or a clause that MINE RULE does not allow.
    UnknownColumn
        If it names a column that FROM does not have.
    DatabaseError
        If the engine rejects its SQL.
    InvalidType
        If `statement` is not a string, or `tables` is neither a mapping nor a connection.
    ResultTooLarge
        If the rules would exceed `memory_limit`.

    Examples
    --------
    >>> purchases = {"customer": [1, 1, 2, 2, 3], "item": ["skis", "wax", "skis", "wax", "skis"]}
    >>> rules = ra.mine_rule(
    ...     '''MINE RULE Bundles AS
    ...     SELECT DISTINCT 1..n item AS BODY, 1..1 item AS HEAD, SUPPORT, CONFIDENCE
    ...     FROM Purchases GROUP BY customer
    ...     EXTRACTING RULES WITH SUPPORT: 0.5, CONFIDENCE: 0.9''',
    ...     {"Purchases": purchases},
    ... )
    >>> list(rules)
    [{item=wax} => {item=skis}]
    """
    return execute_statement(statement, tables, threads=threads, memory_limit=memory_limit, progress=progress)
