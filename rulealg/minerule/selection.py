"""Resolve the attributes of a statement to the columns of its FROM clause."""

from collections.abc import Collection

from rulealg.data.sql.connections import quote_identifier
from rulealg.errors import UnknownColumn, format_names, suggest_names
from rulealg.minerule.statement import AttributeReference, Statement
from rulealg.minerule.tokens import create_statement_error


class ColumnSelection:
    """Collects the columns that `statement` uses, out of the `available_names` of its FROM clause.

    Attributes
    ----------
    expressions : dict
        The SQL that selects each resolved column, by the name that the column will have in the database.
    """

    def __init__(self, statement: Statement, available_names: Collection[str]) -> None:
        self.expressions: dict[str, str] = {}
        self._statement_text = statement.text
        self._available_names = available_names
        self._first_table_by_name: dict[str, str] = {}

    def resolve_attribute(self, attribute: AttributeReference) -> str:
        """Add the column of `attribute` to `expressions`, and return its name.

        The name has the table's own spelling. It is qualified, as `table.name`, only if another table's column with
        that name was resolved first.

        Raises
        ------
        UnknownColumn
            If no column matches, or several do.
        """
        matches = _find_matching_names(attribute.name, self._available_names)
        if len(matches) != 1:
            hint = (
                f"It could be {format_names(matches)}."
                if matches
                else suggest_names(attribute.name, self._available_names)
            )
            message = f"There is no column {attribute.name!r}. {hint}"
            raise UnknownColumn(str(create_statement_error(self._statement_text, attribute.start, message)))
        (column_name,) = matches
        table = attribute.table.casefold()
        name = column_name
        if table and self._first_table_by_name.setdefault(column_name, table) != table:
            name = table + column_name
        if table or name not in self.expressions:  # a qualified reference replaces one that may be ambiguous
            self.expressions[name] = attribute.table + quote_identifier(column_name)
        return name


def _find_matching_names(name: str, available_names: Collection[str]) -> list[str]:
    """Return `[name]` if it is available, and otherwise the distinct available names that differ from it by case."""
    if name in available_names:
        return [name]
    return [candidate for candidate in dict.fromkeys(available_names) if candidate.casefold() == name.casefold()]
