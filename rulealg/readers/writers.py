"""The public functions that write a `Database` in a format that the readers, and other programs, take."""

from rulealg.collections.itemsets import Itemsets
from rulealg.data.source import ColumnNames
from rulealg.data.view import View
from rulealg.database import Database
from rulealg.errors import InvalidType
from rulealg.io.export import arff, baskets
from rulealg.runtime.files import FilePath


def write_baskets(
    db: Database,
    path: FilePath,
    items: ColumnNames = None,
    *,
    sep: str | None = None,
    ids: bool = False,
    drop_empty: bool = False,
) -> None:
    """Write a row of items for each transaction, repeated as often as its weight.

    Text that starts with `=`, `+`, `-` or `@` gets a leading space, so that a spreadsheet does not evaluate it. The
    readers strip that space.

    Parameters
    ----------
    db : Database
        The transactions.
    path : str or path-like
        The file, which is replaced atomically. It is gzipped if its name ends in `.gz`.
    items : str or list of str, optional
        The item columns. Items of several columns are written as `column=value`.
    sep : str, optional
        The field separator. By default a comma, or a tab for a `.tsv` file.
    ids : bool, default False
        Whether each row starts with the transaction's id.
    drop_empty : bool, default False
        Whether to omit empty transactions. Without `ids` they are otherwise an error.

    Raises
    ------
    InvalidValue
        If the file cannot be written, or would not read back equal: because of an empty transaction, weights together
        with `ids`, or labels such as `1` beside `"1"`.

    See Also
    --------
    read_baskets : Read such a file.

    Examples
    --------
    >>> from pathlib import Path
    >>> ra.write_baskets(ra.Database.from_baskets([["tea", "jam"], ["tea"]]), "baskets.csv")
    >>> print(Path("baskets.csv").read_text(), end="")
    jam,tea
    tea
    """
    baskets.write_delimited_baskets(_get_view(db), path, items, sep=sep, ids=ids, drop_empty=drop_empty)


def write_spmf(db: Database | Itemsets, path: FilePath, items: ColumnNames = None, *, drop_empty: bool = False) -> None:
    """Write a line of ascending integers for each transaction, repeated as often as its weight.

    Labels are written as they are if all are integers from 1 to 10,000,000. Otherwise they are numbered from 1 and
    named in `@ITEM` lines, from which `read_spmf` restores them. Utilities are written as `items:total:utilities`.

    Parameters
    ----------
    db : Database or Itemsets
        The transactions. Itemsets are written as SPMF writes its results, with `#UTIL:` if they were mined by utility
        and otherwise `#SUP:`. Their labels are kept if all are non-negative integers.
    path : str or path-like
        The file, which is replaced atomically. It is gzipped if its name ends in `.gz`.
    items : str or list of str, optional
        The item columns.
    drop_empty : bool, default False
        Whether to omit empty transactions, which are otherwise an error.

    Raises
    ------
    InvalidValue
        If the file cannot be written, or would not read back equal.

    See Also
    --------
    read_spmf : Read such a file.

    Examples
    --------
    >>> from pathlib import Path
    >>> ra.write_spmf(ra.Database.from_baskets([[3, 1], [1]]), "baskets.txt")
    >>> print(Path("baskets.txt").read_text(), end="")
    1 3
    1
    """
    if isinstance(db, Itemsets):
        baskets.write_spmf_itemsets(db.table.to_itemset_table(), path)
    else:
        baskets.write_spmf_baskets(_get_view(db), path, items, drop_empty=drop_empty)


def write_arff(db: Database, path: FilePath, *, relation: str = "data") -> None:
    """Write a table's selected rows with their original values, or baskets as sparse rows of `{0,1}` attributes.

    Parameters
    ----------
    db : Database
        The transactions. Their weights become row weights, unless the table has a key.
    path : str or path-like
        The file, which is replaced atomically. It is gzipped if its name ends in `.gz`.
    relation : str, default "data"
        The name in the `@relation` line.

    Raises
    ------
    InvalidValue
        If the file cannot be written, `db` has no column or item, or two labels would be written alike.

    See Also
    --------
    read_arff : Read such a file.

    Examples
    --------
    >>> db = ra.Database.from_table({"outlook": ["sunny", "rainy"], "play": ["yes", "no"]})
    >>> ra.write_arff(db, "weather.arff", relation="weather")
    >>> ra.read_arff("weather.arff").items == db.items
    True
    """
    arff.write_arff_file(_get_view(db), path, str(relation))


def _get_view(db: object) -> View:
    if not isinstance(db, Database):
        raise InvalidType(f"Expected a Database and then a path; got {type(db).__name__} first.", parameter="db")
    return db.backend.view
