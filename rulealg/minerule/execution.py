"""Execute a statement: fetch its rows as a database, and mine that with `Database.rules`."""

from collections.abc import Iterable
from contextlib import closing
from typing import NamedTuple

from rulealg.collections.rules import Rules
from rulealg.data.having import format_tuple_name
from rulealg.data.ingest.tables import create_table_source
from rulealg.data.view import View
from rulealg.database import Database
from rulealg.expressions.provisos import Proviso
from rulealg.minerule.conjuncts import parse_conjuncts
from rulealg.minerule.evaluation import evaluate_conditions, find_condition_columns
from rulealg.minerule.queries import QueryContext
from rulealg.minerule.selection import ColumnSelection
from rulealg.minerule.sources import SelectedRows, SqlSource, open_source
from rulealg.minerule.statement import AttributeReference, Statement, parse_statement
from rulealg.minerule.tokens import create_statement_error
from rulealg.runtime.context import translate_duckdb_interrupt
from rulealg.runtime.progress import Progress


class _StatementData(NamedTuple):
    """The rows that a statement selects, and its clauses in terms of their columns."""

    rows: SelectedRows
    key_columns: list[str]
    body_columns: list[str]
    head_columns: list[str]
    proviso: Proviso


@translate_duckdb_interrupt()
def execute_statement(
    text: str, tables: object, *, threads: int | None, memory_limit: int | None, progress: Progress
) -> Rules:
    """Run the statement `text` on `tables`, which is a mapping or a connection. See `mine_rule`."""
    statement = parse_statement(text)
    with closing(open_source(statement, tables)) as source:
        data = _fetch_data(statement, source)
    item_columns = [*data.body_columns, *data.head_columns]
    table = create_table_source(data.rows.columns, data.key_columns, item_columns, item_sep=False)
    db = Database(View(table, data.rows.mask, data.rows.derived))
    return db.rules(
        statement.support,
        statement.confidence,
        body=format_tuple_name(data.body_columns),
        head=format_tuple_name(data.head_columns),
        body_size=statement.body.size,
        head_size=statement.head.size,
        having=data.proviso.having,
        condition=data.proviso.condition,
        cluster_by=data.proviso.cluster_by,
        cluster_having=data.proviso.cluster_having,
        threads=threads,
        memory_limit=memory_limit,
        progress=progress,
    )


def _fetch_data(statement: Statement, source: SqlSource) -> _StatementData:
    """Resolve the columns of `statement`, fetch those that mining needs, and convert its conditions."""
    selection = ColumnSelection(statement, source.get_column_names())

    def resolve_columns(attributes: Iterable[AttributeReference]) -> list[str]:
        return list(dict.fromkeys(map(selection.resolve_attribute, attributes)))

    body_columns = resolve_columns(statement.body.attributes)
    head_columns = resolve_columns(statement.head.attributes)
    if set(head_columns) == set(body_columns):
        head_columns = body_columns  # in the same order, so that both sides have the same tuples as items
    item_columns = [*body_columns, *head_columns]
    key_columns = resolve_columns(statement.group_by)
    cluster_columns = resolve_columns(statement.cluster_by)
    dialect = source.engine_type.DIALECT
    conjuncts = parse_conjuncts(statement, selection, dialect)
    fetched_names = {*item_columns, *key_columns, *cluster_columns, *find_condition_columns(conjuncts, dialect)}
    fetched_expressions = {name: sql for name, sql in selection.expressions.items() if name in fetched_names}
    context = QueryContext(source, selection.expressions, fetched_expressions, key_columns, cluster_columns)

    rows = source.select_rows(fetched_expressions)
    if any(rows.columns[key].has_missing for key in key_columns):  # such rows cannot be grouped, even if masked
        rows = rows.drop_masked_rows()
    for attribute in statement.group_by:
        key = selection.resolve_attribute(attribute)
        if rows.columns[key].has_missing:
            message = f"Some rows have no {key!r}. Leave them out in WHERE, with IS NOT NULL."
            raise create_statement_error(statement.text, attribute.start, message)
    rows, proviso = evaluate_conditions(context, rows, conjuncts, item_columns)
    return _StatementData(rows, key_columns, body_columns, head_columns, proviso)
