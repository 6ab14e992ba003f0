"""The public functions that read a `Database` from a file."""

from collections.abc import Collection, Mapping, Sequence

from rulealg.data.ingest.list_columns import ItemSeparator
from rulealg.data.source import ColumnNames
from rulealg.data.view import View
from rulealg.database import Database
from rulealg.expressions.conditions import ColumnExpression
from rulealg.io.detection import check_format_options, detect_format
from rulealg.io.dispatch import read_source
from rulealg.io.options import Layout, LayoutName, ReadOptions, select_table_options, validate_options
from rulealg.model.items import Label
from rulealg.runtime.files import FilePath, as_path
from rulealg.validation import validate_keywords
lazy from rulealg.io.formats.arff import read_arff_source
lazy from rulealg.io.formats.spmf import read_spmf_source
lazy from rulealg.io.saved.views import read_view


@validate_keywords
def read(
    path: FilePath,
    *,
    layout: LayoutName | None = None,
    group_by: ColumnNames = None,
    items: ColumnNames = None,
    ids: bool | None = None,
    sep: str | None = None,
    header: bool | int | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    quotes: bool | None = None,
    pad: bool = False,
    skip_lines: Collection[int] | None = None,
    keep_lines: Collection[int] | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    yearfirst: bool = False,
    text: ColumnNames | bool = False,
    merge_case: bool = False,
    item_sep: ItemSeparator = None,
    missing: Label = None,
    missing_as_item: bool | ColumnNames = False,
    ordered: Mapping[str, Sequence[Label]] | None = None,
    weights: str | None = None,
    utility: str | ColumnExpression | None = None,
    drop_unkeyed: bool = False,
    names: bool | None = None,
    row_weights: bool | None = None,
) -> Database:
    r"""Read a data file of any format and layout, as the command line does.

    An option that only some layouts accept, such as `group_by` or `ids`, excludes the other layouts.

    Parameters
    ----------
    path : str or path-like
        Delimited text, a workbook, Parquet (a file or a directory), JSON, JSON Lines, ARFF, SPMF or a saved database.
        A text file may be gzipped.
    layout : {"baskets", "long", "wide", "matrix", "lists", "table", "spmf", "arff"}, optional
        What the rows mean: a basket each, an item each, a transaction with a value in each column, flags or quantities
        with a column for each item, or a list of items in one column. `"table"` is long with `group_by`, and otherwise
        wide or lists. `"spmf"` and `"arff"` name the format of a file whose extension and syntax do not. By default the
        layout is detected.
    group_by : str or list of str, optional
        The key of a table that has several rows for a transaction.
    items : str or list of str, optional
        The columns that hold the items. `"first:last"` is a range of columns. A column of lists gives its elements.
    ids : bool, optional
        Whether the first field of a basket, or of a row of a matrix, is its id. By default this is detected.
    sep : str, optional
        The field separator, one ASCII character. By default it is detected.
    header : bool or int, optional
        The line of the header, from 1; True for the first row; or False for no header, which names the columns
        `column1`, `column2` and so on. By default it is detected.
    sheet : str or int, optional
        The name of a workbook's sheet, or its index from 0. By default, the only visible sheet with cells.
    encoding : str, optional
        The encoding of a text file. By default UTF-8.
    quotes : bool, optional
        Whether double quotes enclose fields. By default they do, unless a quoted field spans lines that look like rows,
        which is an error.
    pad : bool, default False
        Whether the rows of a table may end early.
    skip_lines : list of int, optional
        The lines to skip, from 1.
    keep_lines : list of int, optional
        The lines, from 1, to read as data even if they look like a title, units or a total.
    decimal : {".", ","}, optional
        The decimal mark. By default it is detected.
    dayfirst : bool, optional
        Whether the day or the month comes first in a date such as 01/02/2024. By default this is detected.
    yearfirst : bool, default False
        Whether the year comes first in a date such as 24/01/15.
    text : bool, str or list of str, default False
        The columns that stay as written, although they look like numbers or dates. True for all.
    merge_case : bool, default False
        Whether labels that differ only by case or character width merge into the most frequent spelling.
    item_sep : str or False, optional
        The separator of the items within one field. With False, every text is one label.
    missing : label or list of labels, optional
        The labels that stand for a missing value.
    missing_as_item : bool, str or list of str, default False
        The columns in which a missing value is an item of its own. True for all.
    ordered : dict, optional
        The categories of each ordered column, lowest first.
    weights : str, optional
        A column of positive integers: how many times each transaction counts.
    utility : str or column expression, optional
        The utility of each row: a column, or an expression such as `col("quantity") * col("price")`.
    drop_unkeyed : bool, default False
        Whether to drop the rows that have no value in `group_by`, which are otherwise an error.
    names : bool, optional
        Whether an SPMF file's items are labelled by its `@ITEM` lines. By default they are.
    row_weights : bool, optional
        Whether an ARFF file's row weights apply. By default they do.

    Returns
    -------
    Database
        The data. Its `describe()` reports how the file was read.

    Raises
    ------
    AmbiguousFile
        If the file has several plausible readings. The message has the options that select each.
    UnreadableFile
        If the file is missing or damaged.
    InvalidValue
        If an option is invalid, or does not apply to the file's format or layout.

    Warns
    -----
    DataWarning
        If rows that hold data were dropped, or labels differ only by case.

    See Also
    --------
    read_table : Read a file that is known to be a table.
    read_baskets : Read only the items of each transaction.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("orders.csv").write_text("order,item\n1,tea\n1,jam\n2,tea\n")
    >>> db = ra.read("orders.csv")
    >>> db.ids
    [1, 2]
    >>> db.count(ra.has("tea"))
    2
    """
    return read_file(path, _select_read_options(locals()))


@validate_keywords
def read_table(
    path: FilePath,
    group_by: ColumnNames = None,
    items: ColumnNames = None,
    *,
    sep: str | None = None,
    header: bool | int | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    quotes: bool | None = None,
    pad: bool = False,
    skip_lines: Collection[int] | None = None,
    keep_lines: Collection[int] | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    yearfirst: bool = False,
    text: ColumnNames | bool = False,
    merge_case: bool = False,
    item_sep: ItemSeparator = None,
    missing: Label = None,
    missing_as_item: bool | ColumnNames = False,
    ordered: Mapping[str, Sequence[Label]] | None = None,
    weights: str | None = None,
    utility: str | ColumnExpression | None = None,
    drop_unkeyed: bool = False,
) -> Database:
    r"""Read a table, as `Database.from_table` would take it.

    A column of text becomes numbers or dates only if all of its values are.

    Parameters
    ----------
    path : str or path-like
        Delimited text, a workbook, Parquet (a file or a directory), JSON, JSON Lines or ARFF.
        A text file may be gzipped.
    group_by : str or list of str, optional
        The key of a table that has several rows for a transaction.
    items : str or list of str, optional
        The columns that hold the items. `"first:last"` is a range of columns. A column of lists gives its elements.
    sep : str, optional
        The field separator, one ASCII character. By default it is detected.
    header : bool or int, optional
        The line of the header, from 1; True for the first row; or False for no header, which names the columns
        `column1`, `column2` and so on. By default it is detected.
    sheet : str or int, optional
        The name of a workbook's sheet, or its index from 0. By default, the only visible sheet with cells.
    encoding : str, optional
        The encoding of a text file. By default UTF-8.
    quotes : bool, optional
        Whether double quotes enclose fields. By default they do, unless a quoted field spans lines that look like rows,
        which is an error.
    pad : bool, default False
        Whether the rows of a table may end early.
    skip_lines : list of int, optional
        The lines to skip, from 1.
    keep_lines : list of int, optional
        The lines, from 1, to read as data even if they look like a title, units or a total.
    decimal : {".", ","}, optional
        The decimal mark. By default it is detected.
    dayfirst : bool, optional
        Whether the day or the month comes first in a date such as 01/02/2024. By default this is detected.
    yearfirst : bool, default False
        Whether the year comes first in a date such as 24/01/15.
    text : bool, str or list of str, default False
        The columns that stay as written, although they look like numbers or dates. True for all.
    merge_case : bool, default False
        Whether labels that differ only by case or character width merge into the most frequent spelling.
    item_sep : str or False, optional
        The separator of the items within one field. With False, every text is one label.
    missing : label or list of labels, optional
        The labels that stand for a missing value.
    missing_as_item : bool, str or list of str, default False
        The columns in which a missing value is an item of its own. True for all.
    ordered : dict, optional
        The categories of each ordered column, lowest first.
    weights : str, optional
        A column of positive integers: how many times each transaction counts.
    utility : str or column expression, optional
        The utility of each row: a column, or an expression such as `col("quantity") * col("price")`.
    drop_unkeyed : bool, default False
        Whether to drop the rows that have no value in `group_by`, which are otherwise an error.

    Returns
    -------
    Database
        A transaction for each value of `group_by`, or else for each row.

    Raises
    ------
    AmbiguousFile
        If the file has several plausible readings. The message has the options that select each.
    UnreadableFile
        If the file is missing or damaged.
    InvalidValue
        If an option is invalid, or does not apply to the file's format or layout.

    Warns
    -----
    DataWarning
        If rows that hold data were dropped, or labels differ only by case.

    See Also
    --------
    scan_table : Read Parquet files that do not fit in memory.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("sales.csv").write_text("order,item,price\n1,tea,2.5\n1,jam,4\n2,tea,2.5\n")
    >>> db = ra.read_table("sales.csv", group_by="order", items="item")
    >>> db.where(ra.col("price") > 3).ids
    [1]
    """
    options = _select_read_options(locals())
    return read_file(path, options | {"layout": "table"})


@validate_keywords
def read_baskets(
    path: FilePath,
    *,
    layout: LayoutName | None = None,
    group_by: ColumnNames = None,
    items: ColumnNames = None,
    ids: bool | None = None,
    sep: str | None = None,
    header: bool | int | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    quotes: bool | None = None,
    pad: bool = False,
    skip_lines: Collection[int] | None = None,
    keep_lines: Collection[int] | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    yearfirst: bool = False,
    text: ColumnNames | bool = False,
    merge_case: bool = False,
    item_sep: ItemSeparator = None,
    missing: Label = None,
    missing_as_item: bool | ColumnNames = False,
    ordered: Mapping[str, Sequence[Label]] | None = None,
    weights: str | None = None,
    utility: str | ColumnExpression | None = None,
    drop_unkeyed: bool = False,
) -> Database:
    r"""Read baskets of plain labels from a file of any format.

    Of a long table or a table of lists, only the items and their ids are kept. A wide table is chosen only on request.

    Parameters
    ----------
    path : str or path-like
        Any file that `read` takes.
    layout : {"baskets", "long", "wide", "matrix", "lists", "table", "spmf", "arff"}, optional
        What the rows mean: a basket each, an item each, a transaction with a value in each column, flags or quantities
        with a column for each item, or a list of items in one column. `"table"` is long with `group_by`, and otherwise
        wide or lists. `"spmf"` and `"arff"` name the format of a file whose extension and syntax do not. By default the
        layout is detected.
    group_by : str or list of str, optional
        The key of a table that has several rows for a transaction.
    items : str or list of str, optional
        The columns that hold the items. `"first:last"` is a range of columns. A column of lists gives its elements.
    ids : bool, optional
        Whether the first field of a basket, or of a row of a matrix, is its id. By default this is detected.
    sep : str, optional
        The field separator, one ASCII character. By default it is detected.
    header : bool or int, optional
        The line of the header, from 1; True for the first row; or False for no header, which names the columns
        `column1`, `column2` and so on. By default it is detected.
    sheet : str or int, optional
        The name of a workbook's sheet, or its index from 0. By default, the only visible sheet with cells.
    encoding : str, optional
        The encoding of a text file. By default UTF-8.
    quotes : bool, optional
        Whether double quotes enclose fields. By default they do, unless a quoted field spans lines that look like rows,
        which is an error.
    pad : bool, default False
        Whether the rows of a table may end early.
    skip_lines : list of int, optional
        The lines to skip, from 1.
    keep_lines : list of int, optional
        The lines, from 1, to read as data even if they look like a title, units or a total.
    decimal : {".", ","}, optional
        The decimal mark. By default it is detected.
    dayfirst : bool, optional
        Whether the day or the month comes first in a date such as 01/02/2024. By default this is detected.
    yearfirst : bool, default False
        Whether the year comes first in a date such as 24/01/15.
    text : bool, str or list of str, default False
        The columns that stay as written, although they look like numbers or dates. True for all.
    merge_case : bool, default False
        Whether labels that differ only by case or character width merge into the most frequent spelling.
    item_sep : str or False, optional
        The separator of the items within one field. With False, every text is one label.
    missing : label or list of labels, optional
        The labels that stand for a missing value.
    missing_as_item : bool, str or list of str, default False
        The columns in which a missing value is an item of its own. True for all.
    ordered : dict, optional
        The categories of each ordered column, lowest first.
    weights : str, optional
        A column of positive integers: how many times each transaction counts.
    utility : str or column expression, optional
        The utility of each row: a column, or an expression such as `col("quantity") * col("price")`.
    drop_unkeyed : bool, default False
        Whether to drop the rows that have no value in `group_by`, which are otherwise an error.

    Returns
    -------
    Database
        The baskets. The quantities of a matrix are their utilities.

    Raises
    ------
    AmbiguousFile
        If the file has several plausible readings. The message has the options that select each.
    UnreadableFile
        If the file is missing or damaged.
    InvalidValue
        If an option is invalid, or does not apply to the file's format or layout.

    Warns
    -----
    DataWarning
        If rows that hold data were dropped, or labels differ only by case.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("baskets.csv").write_text("tea,jam\ntea\njam,figs,tea\n")
    >>> db = ra.read_baskets("baskets.csv")
    >>> len(db), db.count(ra.has("tea", "jam"))
    (3, 2)
    """
    return read_file(path, _select_read_options(locals()), excluded=["wide"], as_baskets=True)


@validate_keywords
def read_spmf(
    path: FilePath,
    *,
    names: bool = True,
    missing: Label = None,
    encoding: str = "utf-8",
    skip_lines: Collection[int] = (),
    merge_case: bool = False,
) -> Database:
    r"""Read a FIMI or SPMF file, which has a line of integers for each transaction.

    Lines of `items:total:utilities` give utilities. Lines that start with `#`, `%` or `@` are comments.

    Parameters
    ----------
    path : str or path-like
        The file, which may be gzipped.
    names : bool, default True
        Whether the items are labelled by the names in the file's `@ITEM` lines, and not by their integers.
    missing : label or list of labels, optional
        The labels that stand for a missing value.
    encoding : str, default "utf-8"
        The encoding of the file.
    skip_lines : list of int, optional
        The lines to skip, from 1.
    merge_case : bool, default False
        Whether labels that differ only by case or character width merge into the most frequent spelling.

    Returns
    -------
    Database
        The baskets.

    Raises
    ------
    UnreadableFile
        If the file is missing or damaged, or holds sequences.

    See Also
    --------
    write_spmf : Write such a file.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("baskets.txt").write_text("@ITEM=1=tea\n@ITEM=2=jam\n1 2\n1\n")
    >>> ra.read_spmf("baskets.txt").count(ra.has("tea"))
    2
    """
    source = read_spmf_source(
        as_path(path), names=names, missing=missing, encoding=encoding, skip_lines=skip_lines, merge_case=merge_case
    )
    return Database(View(source))


@validate_keywords
def read_arff(
    path: FilePath,
    group_by: ColumnNames = None,
    items: ColumnNames = None,
    *,
    row_weights: bool = True,
    encoding: str = "utf-8",
    merge_case: bool = False,
    item_sep: ItemSeparator = None,
    missing: Label = None,
    missing_as_item: bool | ColumnNames = False,
    ordered: Mapping[str, Sequence[Label]] | None = None,
    weights: str | None = None,
    utility: str | ColumnExpression | None = None,
    drop_unkeyed: bool = False,
) -> Database:
    r"""Read one of Weka's ARFF files, as `Database.from_table` would take it.

    Nominal values are text, even `0` and `1`. A value that a sparse row omits is zero or the first nominal value;
    `missing="0"` keeps that from being an item.

    Parameters
    ----------
    path : str or path-like
        The file, with dense or sparse rows. It may be gzipped.
    group_by : str or list of str, optional
        The key of a table that has several rows for a transaction.
    items : str or list of str, optional
        The columns that hold the items.
    row_weights : bool, default True
        Whether a weight such as `{3}` at the end of a row applies. It must then be a positive integer.
    encoding : str, default "utf-8"
        The encoding of the file.
    merge_case : bool, default False
        Whether labels that differ only by case or character width merge into the most frequent spelling.
    item_sep : str or False, optional
        The separator of the items within one field. With False, every text is one label.
    missing : label or list of labels, optional
        The labels that stand for a missing value.
    missing_as_item : bool, str or list of str, default False
        The columns in which a missing value is an item of its own. True for all.
    ordered : dict, optional
        The categories of each ordered column, lowest first.
    weights : str, optional
        A column of positive integers: how many times each transaction counts.
    utility : str or column expression, optional
        The utility of each row: a column, or an expression such as `col("quantity") * col("price")`.
    drop_unkeyed : bool, default False
        Whether to drop the rows that have no value in `group_by`, which are otherwise an error.

    Returns
    -------
    Database
        A transaction for each value of `group_by`, or else for each row.

    Raises
    ------
    UnreadableFile
        If the file is missing or damaged, has a relational attribute, or has over 500 million values.

    See Also
    --------
    write_arff : Write such a file.

    Examples
    --------
    >>> from pathlib import Path
    >>> lines = ["@relation weather", "@attribute play {yes,no}", "@data", "yes", "no", "yes"]
    >>> _ = Path("weather.arff").write_text("\n".join(lines))
    >>> ra.read_arff("weather.arff").count(ra.col("play") == "yes")
    2
    """
    table_options = select_table_options(locals())
    source = read_arff_source(
        as_path(path), group_by, items, table_options, row_weights=row_weights, encoding=encoding, merge_case=merge_case
    )
    return Database(View(source))


def read_file(
    path: FilePath, keywords: Mapping[str, object], *, excluded: Collection[Layout] = (), as_baskets: bool = False
) -> Database:
    """Read a data file or a saved database. The public readers and the command line share this function.

    Parameters
    ----------
    path : str or path-like
        The file.
    keywords : mapping
        The keyword arguments of `read`. None stands for the default.
    excluded : collection of str
        The layouts to choose only if the options leave no other.
    as_baskets : bool, default False
        Whether a table with one item column is reduced to the baskets of that column.
    """
    file = as_path(path)
    options = validate_options(keywords)
    file_format = detect_format(file, options)
    if file_format != "saved":
        return Database(View(read_source(file, file_format, options, excluded=excluded, as_baskets=as_baskets)))
    check_format_options(file_format, options)
    return Database(read_view(file))


def _select_read_options(arguments: Mapping[str, object]) -> dict[str, object]:
    """Return those of a reader's `arguments` that are in `ReadOptions`, which are all but the path."""
    return {name: value for name, value in arguments.items() if name in ReadOptions.__annotations__}
