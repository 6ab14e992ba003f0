"""Mining on Dask, for data that is larger than memory or than one machine.

This module, `database` and `errors` can be imported without Dask.
"""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

from rulealg.data.ingest.list_columns import ItemSeparator
from rulealg.data.ingest.tables import TableOptions
from rulealg.data.source import ColumnNames
from rulealg.errors import MissingExtra
from rulealg.expressions.conditions import ColumnExpression
from rulealg.model.items import Label
from rulealg.validation import validate_keywords
lazy from rulealg.distributed.database import ScannedDatabase
lazy from rulealg.distributed.scan import Scan
lazy from rulealg.distributed.view import DistributedView

if TYPE_CHECKING:
    from distributed import Client

_REQUIRED_PACKAGES = ("cryptography", "dask", "distributed", "pandas")


@validate_keywords
def scan_table(
    source: object,
    group_by: ColumnNames = None,
    items: ColumnNames = None,
    utility: str | ColumnExpression | None = None,
    client: "Client | str | None" = None,  # noqa: UP037  # quoted, so that reading the signature needs no Dask
    *,
    weights: str | None = None,
    missing: Label = None,
    missing_as_item: bool | ColumnNames = False,
    ordered: Mapping[str, Sequence[Label]] | None = None,
    drop_unkeyed: bool = False,
    item_sep: ItemSeparator = None,
) -> ScannedDatabase:
    """Open Parquet files or a Dask frame as a database whose rows stay on a Dask cluster.

    Only metadata is read here. The rows of a transaction may be in any of the files or partitions.

    Parameters
    ----------
    source : str, path-like, list of them, or dask.dataframe.DataFrame
        Parquet files, as paths, directories, globs or URLs; or a Dask frame.
    group_by : str or list of str, optional
        The key columns: rows with the same key form one transaction. By default, each row is a transaction.
    items : str or list of str, optional
        The columns to mine by default. Without it, these are all columns of a table without `group_by`, or the only
        other column of a table with it. A column of lists gives its elements.
    utility : str or ColumnExpression, optional
        The utility of each row: a column, or an expression such as ``col("quantity") * col("price")``.
    client : distributed.Client or str, optional
        A Dask client, or the address of a scheduler. By default, each operation starts a cluster on this machine and
        closes it afterwards, and ``with scan_table(...) as db:`` keeps one for the whole block.
    weights : str, optional
        A column of positive integers: how many times each transaction counts.
    missing : label or list of labels, optional
        The labels that stand for a missing value, such as "NONE".
    missing_as_item : bool, str or list of str, default False
        The columns in which a missing value is an item of its own. True means all of them.
    ordered : dict, optional
        For each ordered column, its categories from the lowest to the highest.
    drop_unkeyed : bool, default False
        Whether to drop the rows whose key is missing. Otherwise they are an error.
    item_sep : str or False, optional
        The separator of the items within one cell. With False, even text such as "['a', 'b']" is one label.

    Returns
    -------
    ScannedDatabase
        A lazy database, whose results equal those of `read_table` on the same rows.

    Raises
    ------
    MissingExtra
        If Dask is not installed.
    UnreadableFile
        If there is no such file, one is not a Parquet file, or the files have incompatible schemas.
    UnknownColumn
        If an argument names a column that the table lacks.

    Examples
    --------
    >>> import pandas as pd
    >>> pd.DataFrame({"order": [1, 2], "product": ["tea", "tea"]}).to_parquet("sales-1.parquet")
    >>> pd.DataFrame({"order": [1, 3], "product": ["jam", "jam"]}).to_parquet("sales-2.parquet")
    >>> with ra.scan_table("sales-*.parquet", group_by="order", items="product") as db:
    ...     len(db), len(db.rules(min_count=1))
    (3, 2)
    """
    require_dask()
    table_options = TableOptions(
        utility=utility,
        weights=weights,
        missing=missing,
        missing_as_item=missing_as_item,
        ordered=ordered,
        drop_unkeyed=drop_unkeyed,
        item_sep=item_sep,
    )
    return ScannedDatabase(DistributedView.from_scan(Scan(source, group_by, items, client, table_options)))


def require_dask() -> None:
    """Raise MissingExtra unless Dask and the packages that a scan needs with it are installed."""
    if not all(map(find_spec, _REQUIRED_PACKAGES)):
        raise MissingExtra('This needs Dask. Install it with: pip install "dask[dataframe,distributed]" cryptography')
