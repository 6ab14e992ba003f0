"""The result of a join, and the method of the collections that creates it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Self, cast, overload

import numpy as np

from rulealg.algebra.filtering import get_predicate_node
from rulealg.algebra.sorting import validate_top_k
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import indices_to_mask, split_range
from rulealg.arrays.types import Array
from rulealg.collections import display
from rulealg.collections.indexing import resolve_indices
from rulealg.collections.subqueries import PatternSource, get_collection_table, get_join_node, other
from rulealg.errors import InvalidValue, pluralize
from rulealg.expressions.predicates import Predicate
from rulealg.io.export.cells import Cells, slice_cells
from rulealg.io.export.patterns import build_flat_table
from rulealg.measures.base import Measure, as_measure
from rulealg.messages import Call
from rulealg.model.patterns import Pattern
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.files import FilePath
from rulealg.runtime.progress import Progress
from rulealg_kernels.arrays import I32
lazy from rulealg.algebra.joins.table import PairTable, evaluate_on_pairs, join_tables, select_top_pairs
lazy from rulealg.collections.result_table import ResultTable

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

_PAIRS_PER_BATCH = 4096  # decoded at a time during iteration
_BYTES_PER_EXPORTED_CELL = 8


class Pairs[Left: PatternSource[Pattern], Right: PatternSource[Pattern]]:
    """An immutable sequence of pairs of patterns, as `join` returns it. It holds two row indices for each pair.

    Iteration and ``pairs[i]`` give tuples; a slice, a mask or a list of positions gives `Pairs`. In an expression,
    `body`, `lift` and the like are of the first pattern, and `other` is the second.

    Parameters
    ----------
    table : PairTable
        The columnar storage, available as `table`.
    left_type, right_type : type
        The classes of the two collections.

    Examples
    --------
    >>> sets = ra.Database.from_baskets([["a", "b"], ["a"]]).itemsets(min_count=1).sort()
    >>> list(sets.join(sets, on=ra.items < ra.other.items))
    [({a}, {a, b}), ({b}, {a, b})]
    """

    def __init__(
        self, table: PairTable, left_type: Callable[[PatternTable], Left], right_type: Callable[[PatternTable], Right]
    ) -> None:
        self.table = table
        self._left_type = left_type
        self._right_type = right_type

    def _with_table(self, table: PairTable) -> Self:
        return type(self)(table, self._left_type, self._right_type)

    @property
    def left(self) -> Left:
        """The distinct first patterns, in the order of their collection."""
        return self._left_type(self.table.left.filter(indices_to_mask(self.table.rows.left, len(self.table.left))))

    @property
    def right(self) -> Right:
        """The distinct second patterns, in the order of their collection."""
        return self._right_type(self.table.right.filter(indices_to_mask(self.table.rows.right, len(self.table.right))))

    @property
    def indices(self) -> tuple[I32, I32]:
        """The position of each pair's first pattern in its collection, and that of its second, as new arrays."""
        return self.table.get_source_indices()

    def __len__(self) -> int:
        return len(self.table)

    def __iter__[P: Pattern, Q: Pattern](self: Pairs[PatternSource[P], PatternSource[Q]]) -> Iterator[tuple[P, Q]]:
        for span in split_range(len(self), _PAIRS_PER_BATCH):
            rows = self.table.rows.take(span)
            yield from zip(
                _decode_rows(self._left_type, self.table.left, rows.left),
                _decode_rows(self._right_type, self.table.right, rows.right),
            )

    @overload
    def __getitem__[P: Pattern, Q: Pattern](
        self: Pairs[PatternSource[P], PatternSource[Q]], index: int
    ) -> tuple[P, Q]: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | Array) -> Self: ...
    def __getitem__(self, index: int | slice | Sequence[int] | Array) -> tuple[Pattern, Pattern] | Self:
        """Return a pair by its position, or `Pairs` by a slice, a boolean mask or a list of positions."""
        if isinstance(index, int | Integral):
            if not -len(self) <= int(index) < len(self):
                raise IndexError(f"Index {index} is out of range for {pluralize(len(self), 'pair')}.")
            return next(iter(self._with_table(self.table.take(np.array([index])))))
        return self._with_table(
            self.table.take(index if isinstance(index, slice) else resolve_indices(index, len(self)))
        )

    def __repr__(self) -> str:
        return self._preview().format_text()

    def _repr_html_(self) -> str:
        return self._preview().format_html()

    def _preview(self) -> display.Preview:
        left, right = self.table.left, self.table.right
        title = f"{pluralize(len(self), 'pair')} of {left.noun}s"
        if right.noun != left.noun:
            title += f" and {right.noun}s"
        if not len(self):
            return display.Preview(title, [], 0)
        measures = _list_measures(left.display_measures[-1:], right.display_measures[-1:])
        columns = _build_columns(self.table.take(slice(display.MAX_ROWS)), measures)
        return display.Preview(title, [display.format_cells(*column) for column in columns.items()], len(self))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Return the columns of `to_table` as a capsule of the Arrow PyCapsule interface."""
        return self.to_table().__arrow_c_stream__(requested_schema)

    def where(self, predicate: Predicate) -> Self:
        """Select the pairs that satisfy a predicate.

        Parameters
        ----------
        predicate : Predicate
            A test of either pattern, or of both.

        Returns
        -------
        Pairs
            The selected pairs, in the same order.

        Examples
        --------
        >>> sets = ra.Database.from_baskets([["a", "b"], ["a"]]).itemsets(min_count=1).sort()
        >>> pairs = sets.join(sets, on=ra.items < ra.other.items)
        >>> list(pairs.where(ra.other.count == ra.count))
        [({b}, {a, b})]
        """
        mask = evaluate_on_pairs(self.table, get_predicate_node(predicate))
        return self._with_table(self.table.take(mask.nonzero()[0]))

    def measure(self, measure: Measure | str) -> Array:
        """Compute a measure for each pair.

        Parameters
        ----------
        measure : Measure or str
            A measure of either pattern or of both, or the name of a built-in measure of the first.

        Returns
        -------
        numpy.ndarray
            A value for each pair, in order.

        Examples
        --------
        >>> sets = ra.Database.from_baskets([["a", "b"], ["a"]]).itemsets(min_count=1).sort()
        >>> pairs = sets.join(sets, on=ra.items < ra.other.items)
        >>> pairs.measure(ra.other.count / ra.count)
        array([0.5, 1. ])
        """
        return evaluate_on_pairs(self.table, as_measure(measure).node)

    def sort(self, by: Measure | str | None = None, *, descending: bool | None = None) -> Self:
        """Sort the pairs, best first. NaN comes last, and pairs with equal values keep their order.

        Parameters
        ----------
        by : Measure or str, optional
            The measure. By default, that by which the first collection sorts.
        descending : bool, optional
            Whether the highest value is the best. By default the measure decides.

        Returns
        -------
        Pairs
            The same pairs, sorted.

        Examples
        --------
        >>> sets = ra.Database.from_baskets([["a", "b"], ["a"]]).itemsets(min_count=1).sort()
        >>> pairs = sets.join(sets, on=ra.items < ra.other.items)
        >>> list(pairs.sort(ra.other.count / ra.count))
        [({b}, {a, b}), ({a}, {a, b})]
        """
        return self.top(len(self), by, descending=descending)

    def top(self, k: int, by: Measure | str | None = None, *, descending: bool | None = None) -> Self:
        """Select the first `k` pairs of `sort`, without sorting the others.

        Parameters
        ----------
        k : int
            The maximum number of pairs to return.
        by : Measure or str, optional
            The measure, with the same default as in `sort`.
        descending : bool, optional
            Whether the highest value is the best. By default the measure decides.

        Returns
        -------
        Pairs
            The best pairs, sorted.

        Examples
        --------
        >>> sets = ra.Database.from_baskets([["a", "b"], ["a"]]).itemsets(min_count=1).sort()
        >>> pairs = sets.join(sets, on=ra.items < ra.other.items)
        >>> list(pairs.top(1, ra.count - ra.other.count))
        [({a}, {a, b})]
        """
        return self._with_table(select_top_pairs(self.table, validate_top_k(k, "k"), by, descending))

    def to_table(self, measures: Iterable[Measure | str] | None = None) -> ResultTable:
        """Convert to a table with a row for each pair, which the other exports write.

        Parameters
        ----------
        measures : iterable of Measure or str, optional
            The measures to include. By default, those that each collection prints.

        Returns
        -------
        ResultTable
            The sides of the first pattern, those of the second with the prefix "other.", and then the measures.

        Examples
        --------
        >>> sets = ra.Database.from_baskets([["a", "b"], ["a"]]).itemsets(min_count=1).sort()
        >>> pairs = sets.join(sets, on=ra.items < ra.other.items)
        >>> pairs.to_table(["count", ra.other.count]).columns
        ['itemset', 'other.itemset', 'count', 'other.count']
        """
        if measures is None:
            measures = _list_measures(self.table.left.display_measures, self.table.right.display_measures)
        elif isinstance(measures, str | Measure):
            measures = [measures]
        return ResultTable(_build_columns(self.table, list(map(as_measure, measures))))

    def to_pandas(self, measures: Iterable[Measure | str] | None = None) -> pd.DataFrame:
        """Convert to a pandas frame with a row for each pair.

        Parameters
        ----------
        measures : iterable of Measure or str, optional
            The measures to include, as in `to_table`.

        Returns
        -------
        pandas.DataFrame
            The columns of `to_table`. A set is a tuple of labels.

        Examples
        --------
        >>> sets = ra.Database.from_baskets([["a", "b"], ["a"]]).itemsets(min_count=1).sort()
        >>> pairs = sets.join(sets, on=ra.items < ra.other.items)
        >>> pairs.to_pandas().shape
        (2, 6)
        """
        return self.to_table(measures).to_pandas()

    def to_polars(self, measures: Iterable[Measure | str] | None = None) -> pl.DataFrame:
        """Convert to a Polars frame with a row for each pair.

        Parameters
        ----------
        measures : iterable of Measure or str, optional
            The measures to include, as in `to_table`.

        Returns
        -------
        polars.DataFrame
            The columns of `to_table`. A set is a list of labels.

        Examples
        --------
        >>> sets = ra.Database.from_baskets([["a", "b"], ["a"]]).itemsets(min_count=1).sort()
        >>> pairs = sets.join(sets, on=ra.items < ra.other.items)
        >>> pairs.to_polars().shape
        (2, 6)
        """
        return self.to_table(measures).to_polars()

    def to_csv(self, path: FilePath, measures: Iterable[Measure | str] | None = None) -> None:
        """Write the rows of `to_table` as a CSV file.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        measures : iterable of Measure or str, optional
            The measures to include, as in `to_table`.

        Examples
        --------
        >>> sets = ra.Database.from_baskets([["a", "b"], ["a"]]).itemsets(min_count=1).sort()
        >>> pairs = sets.join(sets, on=ra.items < ra.other.items)
        >>> pairs.to_csv("pairs.csv")
        """
        self.to_table(measures).to_csv(path)

    def to_excel(self, path: FilePath, measures: Iterable[Measure | str] | None = None) -> None:
        """Write the rows of `to_table` as an .xlsx workbook.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        measures : iterable of Measure or str, optional
            The measures to include, as in `to_table`.

        Examples
        --------
        >>> sets = ra.Database.from_baskets([["a", "b"], ["a"]]).itemsets(min_count=1).sort()
        >>> pairs = sets.join(sets, on=ra.items < ra.other.items)
        >>> pairs.to_excel("pairs.xlsx")
        """
        self.to_table(measures).to_excel(path)

    def to_json(self, path: FilePath, measures: Iterable[Measure | str] | None = None, *, lines: bool = False) -> None:
        """Write the rows of `to_table` as a JSON array.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        measures : iterable of Measure or str, optional
            The measures to include, as in `to_table`.
        lines : bool, default False
            Whether to write JSON Lines, with one object on each line, in place of an array.

        Examples
        --------
        >>> sets = ra.Database.from_baskets([["a", "b"], ["a"]]).itemsets(min_count=1).sort()
        >>> pairs = sets.join(sets, on=ra.items < ra.other.items)
        >>> pairs.to_json("pairs.json")
        """
        self.to_table(measures).to_json(path, lines=lines)

    def to_parquet(self, path: FilePath, measures: Iterable[Measure | str] | None = None) -> None:
        """Write the rows of `to_table` as a Parquet file.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        measures : iterable of Measure or str, optional
            The measures to include, as in `to_table`.

        Examples
        --------
        >>> sets = ra.Database.from_baskets([["a", "b"], ["a"]]).itemsets(min_count=1).sort()
        >>> pairs = sets.join(sets, on=ra.items < ra.other.items)
        >>> pairs.to_parquet("pairs.parquet")
        """
        self.to_table(measures).to_parquet(path)


class JoinMethods[P: Pattern]:
    """The method of every collection that creates `Pairs`."""

    table: PatternTable

    if TYPE_CHECKING:

        def __init__(self, table: PatternTable) -> None: ...
        def __iter__(self) -> Iterator[P]: ...

    def join[Right: PatternSource[Pattern]](
        self,
        other: Right,
        on: Predicate,
        *,
        threads: int | None = None,
        memory_limit: int | None = None,
        progress: Progress = None,
    ) -> Pairs[Self, Right]:
        """Pair each pattern with those of a collection that match it. A pattern may match itself.

        Parameters
        ----------
        other : Itemsets, Rules or Subgroups
            The second patterns. Their type and their data may differ from those of this collection.
        on : Predicate
            The test of a pair, in which `rulealg.other` is the second pattern. `rulealg.explain` shows its plan.
        threads : int, optional
            The maximum number of threads. By default, one for each available CPU.
        memory_limit : int, optional
            The budget in bytes. By default, half of the available memory.
        progress : bool or callable, optional
            True shows a bar, False shows none, and a callable receives the completed fraction.

        Returns
        -------
        Pairs
            The pairs, in the order of this collection and then of `other`.

        Raises
        ------
        ResultTooLarge
            If the pairs would exceed the memory limit. `exists` and `subquery` do not hold them.

        Examples
        --------
        >>> rules = ra.Database.from_baskets([["a", "b"], ["b", "c"]]).rules(min_count=1).sort()
        >>> list(rules.join(rules, on=(ra.other.body == ra.head) & (ra.other.head != ra.body)))
        [({a} => {b}, {b} => {c}), ({c} => {b}, {b} => {a})]
        """
        other_table = get_collection_table(other, "other")
        context = ExecutionContext(threads, memory_limit, progress)
        pairs = join_tables(self.table, other_table, get_join_node(on), context)
        return Pairs(pairs, type(self), cast(Callable[[PatternTable], Right], type(other)))


def _decode_rows[P: Pattern](
    collection_type: Callable[[PatternTable], PatternSource[P]], table: PatternTable, rows: I32
) -> Iterator[P]:
    """Return the patterns at `rows`, which may repeat. Each distinct one is decoded once."""
    distinct_rows, positions = np.unique(rows, return_inverse=True)
    return map(list(collection_type(table.take(distinct_rows))).__getitem__, positions.tolist())


def _list_measures(left_names: Iterable[str], right_names: Iterable[str]) -> list[Measure]:
    return [*map(as_measure, left_names), *(other[name] for name in right_names)]


def _build_columns(pairs: PairTable, measures: list[Measure]) -> dict[str, Cells]:
    """Return the flat table of the sides and the text columns of both patterns, followed by `measures`."""
    pairs = pairs.compact()
    column_count = len(pairs.left.sides) + len(pairs.right.sides) + len(measures)
    ExecutionContext().check_memory(len(pairs) * column_count * _BYTES_PER_EXPORTED_CELL)
    columns: dict[str, Cells] = {}
    for prefix, table, rows in (("", pairs.left, pairs.rows.left), ("other.", pairs.right, pairs.rows.right)):
        columns |= {prefix + name: slice_cells(cells, rows) for name, cells in build_flat_table(table, []).items()}
    for measure in {measure.node: measure for measure in measures}.values():
        if measure.name in columns:
            hint = t"Rename the measure with {Call('.named', '...')}."
            raise InvalidValue(f"Two columns would be called {measure.name!r}.", parameter="measures", hint=hint)
        columns[measure.name] = evaluate_on_pairs(pairs, measure.node)
    return columns
