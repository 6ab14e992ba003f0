"""The operations that treat a `Database` as a table: computed columns, joins, partitions and concatenation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, Self

from rulealg.backends import MemoryBackend
from rulealg.data.backend import get_memory_view
from rulealg.data.ingest.frames import NativeFrame, is_frame
from rulealg.data.ingest.tables import create_table_source
from rulealg.data.source import as_column_names
from rulealg.data.view import BaseView, View
from rulealg.errors import InvalidType, InvalidValue, UnknownLabel, format_names, pluralize, suggest_names
from rulealg.expressions.transaction_values import TransactionKeys, TransactionValue, as_key_nodes, as_value_node
from rulealg.model.items import Label
from rulealg.validation import create_argument_error, validate_choice, validate_keywords
lazy from rulealg.data.added_columns import join_table, with_computed_columns
lazy from rulealg.data.concatenation import concatenate_views
lazy from rulealg.data.partitioning import ViewGroups
lazy from rulealg.data.transaction_values import group_transactions

if TYPE_CHECKING:
    from rulealg.database import Database


class TableMethods(ABC):
    """The methods of `Database` that add columns to its rows, or group its transactions."""

    backend: MemoryBackend

    @abstractmethod
    def with_view(self, view: BaseView) -> Self:
        """Return a database of the same class over another view."""

    def with_columns(self, /, **expressions: TransactionValue) -> Self:
        """Add or replace columns. Each expression sees the columns as they were before this call.

        A new column is mined by default only if each row is a transaction and all columns are mined. A replaced column
        loses its bins, taxonomy, negations and attributes. Weights and utilities are not computed again. Baskets become
        a table with the columns "transaction" and "item".

        Parameters
        ----------
        **expressions : ColumnExpression, Condition or str
            For each name: an expression over `col`, in which an `agg` is over the selected rows of the transaction; a
            condition, which gives booleans that are missing where they depend on a missing value; or a column to copy.

        Returns
        -------
        Database
            The same transactions, with the additional columns.

        Raises
        ------
        UnknownColumn
            If an expression names a column that the data lacks.
        InvalidValue
            If a name is that of a key column.

        Examples
        --------
        >>> sales = {"order": [1, 1, 2], "product": ["tea", "jam", "tea"], "price": [3, 2, 3]}
        >>> db = ra.Database.from_table(sales, group_by="order", items="product")
        >>> db.with_columns(total=ra.agg.sum("price"), cheap=ra.col("price") < 3).to_pandas()
           order product  price  total  cheap
        0      1     tea      3      5  False
        1      1     jam      2      5   True
        2      2     tea      3      3  False
        """
        nodes = {name: as_value_node(expression, name) for name, expression in expressions.items()}
        return self.with_view(with_computed_columns(self.backend.view, nodes))

    @validate_keywords
    def join(self, table: NativeFrame, on: str | Sequence[str] | Mapping[str, str], *, suffix: str = "_right") -> Self:
        """Add the columns of another table to each row, by a many-to-one left join. The transactions do not change.

        A row without a match gets missing values, and a missing key matches nothing. New columns are mined, and baskets
        are converted, as for `with_columns`.

        Parameters
        ----------
        table : data frame, dict or Database
            A pandas, Polars or Arrow table, a dict of columns, or a database, with one row for each key.
        on : str, list of str or dict
            The key columns, or a dict from their names in this database to their names in `table`.
        suffix : str, default "_right"
            Is appended to the name of a column of `table` that this database has too.

        Returns
        -------
        Database
            The same rows, with the other columns of `table`.

        Raises
        ------
        InvalidValue
            If `table` repeats a key with differing values.
        InvalidType
            If the two sides hold different kinds of keys, such as numbers and text.

        Examples
        --------
        >>> sales = {"order": [1, 1, 2], "product": ["tea", "jam", "tea"], "store": [7, 7, 9]}
        >>> db = ra.Database.from_table(sales, group_by="order", items="product")
        >>> db.join({"store": [7, 9], "city": ["Oslo", "Rome"]}, on="store").where(ra.col("city") == "Rome").ids
        [2]
        """
        keys = dict(on) if isinstance(on, Mapping) else {name: name for name in as_column_names(on)}
        if not keys or not all(isinstance(name, str) for name in (*keys, *keys.values())):
            raise create_argument_error(on, "on", "a column's name, a list of names, or a dict from names to names")
        if not isinstance(suffix, str):
            raise create_argument_error(suffix, "suffix", "text")
        if not is_frame(table) and hasattr(table, "backend"):
            table_view = get_memory_view(table, "join()")
        else:
            table_view = View(create_table_source(table, None, (), item_sep=False))
        return self.with_view(join_table(self.backend.view, table_view, keys, suffix))

    def partition_by(self, by: TransactionKeys) -> Mapping[Label, Self]:
        """Group the transactions in one pass, and return a selection for each group.

        Parameters
        ----------
        by : str, ColumnExpression, Condition or list of them
            The keys. Each is constant within a transaction, or is an `agg` of its rows.

        Returns
        -------
        mapping
            A read-only mapping in the order of its keys, which are labels, or tuples if there are several. A missing
            value is None, and comes first. A selection takes time and memory only when it is used.

        Raises
        ------
        InvalidValue
            If a key varies within a transaction.

        Examples
        --------
        >>> db = ra.Database.from_table({"day": ["2024-01-05", "2024-01-20", "2024-02-03"], "sold": [1, 2, 3]})
        >>> {month: part.ids for month, part in db.partition_by(ra.col("day").dt.month).items()}
        {1: [0, 1], 2: [2]}
        """
        view = self.backend.view
        groups = group_transactions(view, as_key_nodes(by, "by"))
        return _Partitions(groups.list_keys(), ViewGroups(view, groups.indices, len(groups)), self.with_view)


class _UnknownKeyError(UnknownLabel, KeyError):
    """No partition has a key. As a KeyError, it makes `get` return its default."""

    __str__ = UnknownLabel.__str__


class _Partitions[DatabaseType](Mapping[Label, DatabaseType]):
    """The database of each of `keys`, which is created on first access."""

    def __init__(self, keys: list[Label], groups: ViewGroups, create_database: Callable[[View], DatabaseType]) -> None:
        self._groups_by_key = dict(zip(keys, range(len(keys))))
        self._groups = groups
        self._create_database = create_database
        self._databases: dict[int, DatabaseType] = {}

    def __getitem__(self, key: Label) -> DatabaseType:
        group = self._groups_by_key.get(key)
        if group is None:
            raise _UnknownKeyError(f"No partition has the key {key!r}.", hint=suggest_names(key, self._groups_by_key))
        if group not in self._databases:
            self._databases.setdefault(group, self._create_database(self._groups.create_view(group)))
        return self._databases[group]

    def __contains__(self, key: object) -> bool:
        return key in self._groups_by_key

    def __iter__(self) -> Iterator[Label]:
        return iter(self._groups_by_key)

    def __len__(self) -> int:
        return len(self._groups_by_key)

    def __repr__(self) -> str:
        return f"<{pluralize(len(self), 'partition')}: {format_names(self)}>" if self else "<0 partitions>"

    def __reduce__(self) -> tuple[type[dict[Label, DatabaseType]], tuple[dict[Label, DatabaseType]]]:
        return dict, (dict(self),)


@validate_keywords
def concat(
    databases: Iterable[Database] | Mapping[Label, Database],
    *,
    how: Literal["vertical", "diagonal"] = "vertical",
    origin: str | None = None,
) -> Database:
    """Concatenate the transactions of several databases. No two transactions are merged.

    Keys and the ids of baskets are kept, and transactions that have only a position are numbered again. A database
    without weights counts each transaction once. Bins, a taxonomy or negations are kept if all databases agree on them.

    Parameters
    ----------
    databases : list or dict of Database
        Baskets, or tables with the same `group_by`. Either all or none have utilities.
    how : {"vertical", "diagonal"}, default "vertical"
        "vertical" requires the same columns, in any order. "diagonal" fills a column with missing values where a
        database lacks it.
    origin : str, optional
        The name of a new column with the position, or the key in the dict, of each row's database. It becomes the first
        key of a grouped table, so the other keys may repeat. Baskets become such a table.

    Returns
    -------
    Database
        A copy of the selected rows.

    Raises
    ------
    InvalidValue
        If two databases have the same id and there is no `origin`, or they differ in layout, columns or items.
    InvalidType
        If a column holds different kinds of values, such as numbers in one database and text in another.

    Examples
    --------
    >>> may = ra.Database.from_table({"order": [1, 2], "product": ["tea", "jam"]}, group_by="order")
    >>> june = ra.Database.from_table({"order": [1], "product": ["ham"]}, group_by="order")
    >>> ra.concat({5: may, 6: june}, origin="month").ids
    [(5, 1), (5, 2), (6, 1)]
    """
    validate_choice(how, "how", ("vertical", "diagonal"))
    if origin is not None and not isinstance(origin, str):
        raise create_argument_error(origin, "origin", "the name of a new column")
    if not isinstance(databases, Iterable) or isinstance(databases, str) or is_frame(databases):
        raise InvalidType(
            f"concat takes a list or a dict of databases; got {type(databases).__name__}.",
            parameter="databases",
            hint="Write ra.concat([first, second]).",
        )
    databases_by_name = dict(databases.items() if isinstance(databases, Mapping) else enumerate(databases))
    if not databases_by_name:
        raise InvalidValue("concat needs at least one database.", parameter="databases")
    views = [get_memory_view(db, "concat()") for db in databases_by_name.values()]
    view = concatenate_views(views, list(databases_by_name), origin, is_diagonal=how == "diagonal")
    return next(iter(databases_by_name.values())).with_view(view)
