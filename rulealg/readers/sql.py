"""The public function that reads rules from SQL tables."""

from rulealg.collections.rules import Rules
from rulealg.io import sql_tables


def read_sql(connection: object, name: str) -> Rules:
    """Read the rules that `Rules.to_sql` wrote.

    Parameters
    ----------
    connection : DuckDB, sqlite3 or psycopg connection
        The database that holds the tables.
    name : str
        The name of the table of rules. Their bodies are in `name_B`, and their heads in `name_H`.

    Returns
    -------
    Rules
        The rules with their counts and conditions, bound to no database. Call `on(db)` to bind them.

    Raises
    ------
    DatabaseError
        If a table cannot be read.
    InvalidValue
        If the tables are not as `to_sql` wrote them. Rules may have been deleted.

    Examples
    --------
    >>> import sqlite3
    >>> rules = ra.Database.from_baskets([["tea", "jam"], ["tea"]]).rules(0.5)
    >>> connection = sqlite3.connect(":memory:")
    >>> rules.to_sql(connection, "breakfast")
    >>> ra.read_sql(connection, "breakfast") == rules
    True
    >>> connection.close()
    """
    return Rules(sql_tables.read_rule_tables(connection, name))
