"""Descriptive statistics of a database."""

from dataclasses import dataclass

import numpy as np

from rulealg.data.attaching import describe_attributes
from rulealg.data.source import BASKET_COLUMN
from rulealg.data.taxonomy import describe_ungrouped_labels
from rulealg.data.view import View
from rulealg.data.vocabulary import ColumnName
from rulealg.model.items import Item
from rulealg_kernels.arrays import Bools

_TOP_ITEM_COUNT = 10


@dataclass(frozen=True)
class ColumnSummary:
    """Statistics of one column, over the rows of a database. They are not weighted.

    Attributes
    ----------
    name : str
        The name of the column. That of baskets is "item".
    kind : str
        The kinds of its labels, such as "text" or "number and text", or "empty" if it has none.
    distinct : int
        The number of distinct labels.
    missing : int
        The number of rows with a missing value.
    """

    name: str
    kind: str
    distinct: int
    missing: int


@dataclass(frozen=True, repr=False)
class Summary:
    """The result of `Database.describe`, which prints as a report.

    The items are those of the item columns or, if those are ambiguous, of all columns except the keys. A transaction
    counts as often as its weight.

    Attributes
    ----------
    transactions : int
        The number of transactions.
    rows : int
        The number of source rows. For baskets, each label in a basket is a row.
    items : int
        The number of distinct items that occur.
    empty : int
        The number of transactions without an item.
    smallest, median_size, largest : int
        The minimum, the lower median and the maximum of the number of items in a transaction.
    mean_size : float
        The mean number of items in a transaction.
    most_frequent : tuple of (Item, int)
        Up to ten items with their counts, the most frequent first.
    columns : tuple of ColumnSummary
        The name, kind, and numbers of distinct and of missing values of each column.
    notes : tuple of str
        How a file was read, what loading skipped or merged, which labels a taxonomy leaves ungrouped, and how many
        lack the attached attributes.

    Examples
    --------
    >>> summary = ra.Database.from_baskets([["tea", "jam"], ["tea"], []]).describe()
    >>> summary.transactions, summary.empty, summary.most_frequent
    (3, 1, ((tea, 2), (jam, 1)))
    """

    transactions: int
    rows: int
    items: int
    empty: int
    smallest: int
    median_size: int
    mean_size: float
    largest: int
    most_frequent: tuple[tuple[Item, int], ...]
    columns: tuple[ColumnSummary, ...]
    notes: tuple[str, ...]

    @property
    def density(self) -> float:
        """The mean fraction of the distinct items that a transaction contains."""
        return self.mean_size / self.items if self.items else 0.0

    def __repr__(self) -> str:
        lines = [
            f"{self.transactions:,} transactions ({self.empty:,} empty), {self.rows:,} rows, {self.items:,} items",
            f"Items in a transaction: {self.smallest:,} to {self.largest:,}, median {self.median_size:,}, "
            f"mean {self.mean_size:,.2f} (density {self.density:.2%})",
            "Columns:",
        ]
        for column in self.columns:
            lines.append(f"  {column.name}: {column.kind}, {column.distinct:,} distinct, {column.missing:,} missing")
        lines.append("Most frequent:")
        lines += [f"  {count / self.transactions:6.1%}  {item} ({count:,})" for item, count in self.most_frequent]
        if self.notes:
            lines.append("Notes:")
            lines += [f"  {note}" for note in self.notes]
        return "\n".join(lines)


def summarize_view(view: View) -> Summary:
    """Compute the summary of the rows of `view`."""
    vocabulary = view.get_vocabulary(view.source.candidate_columns)
    index = view.get_index(vocabulary)
    size_histogram = np.bincount(index.sizes, view.weights, minlength=1)
    top_codes = [code for code in index.codes[:_TOP_ITEM_COUNT].tolist() if index.counts[code]]
    row_mask = view.data_row_mask
    return Summary(
        transactions=view.n,
        rows=int(np.count_nonzero(row_mask)),
        items=int(np.count_nonzero(index.counts)),
        empty=int(size_histogram[0]),
        smallest=int(np.argmax(size_histogram > 0)),
        median_size=int(np.searchsorted(np.cumsum(size_histogram), view.n / 2)),
        mean_size=float(index.counts.sum(dtype=np.float64) / max(view.n, 1)),
        largest=index.max_transaction_size,
        most_frequent=tuple((vocabulary[code], int(index.counts[code])) for code in top_codes),
        columns=tuple(_summarize_column(view, name, row_mask) for name in view.source.label_columns),
        notes=(*view.source.notes, *describe_ungrouped_labels(view), *describe_attributes(view)),
    )


def _summarize_column(view: View, name: ColumnName, row_mask: Bools) -> ColumnSummary:
    """Compute the summary of column `name` over the source rows that `row_mask` marks."""
    column = view.source.get_column(name)
    label_counts = column.count_labels(row_mask)
    return ColumnSummary(
        name=name or BASKET_COLUMN,
        kind=" and ".join(sorted(column.labels.kinds)) or "empty",
        distinct=int(np.count_nonzero(label_counts)),
        missing=int(np.count_nonzero(row_mask) - label_counts.sum()),
    )
