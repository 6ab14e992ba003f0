"""The methods that all collections of patterns share."""

from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self, overload

from rulealg.algebra import filtering, joining, matching, ranking
from rulealg.algebra.encoding import decode_side
from rulealg.algebra.origin import TableOrigin
from rulealg.algebra.sizes import Size
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import split_range
from rulealg.arrays.types import Array
from rulealg.collections import display
from rulealg.collections.crossing_methods import CrossingMethods
from rulealg.collections.group_by import GroupBy, GroupKey
from rulealg.collections.indexing import resolve_indices
from rulealg.collections.pairs import JoinMethods
from rulealg.data.backend import DatabaseProtocol
from rulealg.errors import InvalidType
from rulealg.expressions.predicates import Predicate
from rulealg.io.export import patterns as export, tables
from rulealg.measures.base import Measure
from rulealg.model.patterns import Itemset, Pattern, Quantifier
from rulealg.runtime.files import FilePath
from rulealg.runtime.lazy import cached
lazy from rulealg.io.export.parquet import convert_to_arrow
lazy from rulealg.io.saved import archive, patterns as saving

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

_PATTERNS_PER_BATCH = 4096  # decoded at a time during iteration


class PatternCollection[P: Pattern](CrossingMethods, JoinMethods[P]):
    """An immutable ordered set of patterns. It holds arrays, and creates a pattern object only on access.

    Parameters
    ----------
    table : PatternTable
        The columnar storage, available as `table`. The methods delegate to the operators in `rulealg.algebra`.
    """

    _PATTERN_TYPE: ClassVar[type[Pattern]]

    def __init__(self, table: PatternTable) -> None:
        self.table = table

    def _create_pattern(self, index: int, sides: Sequence[Itemset]) -> P:
        """Return the pattern object of the row at `index`, whose decoded sides are `sides`."""
        raise NotImplementedError

    def on(self, db: DatabaseProtocol) -> Self:
        """Count the same patterns on another database."""
        raise NotImplementedError

    @classmethod
    def _validate_patterns(cls, patterns: Iterable[P]) -> list[P]:
        """Return the argument of `of` as a list, or raise `InvalidType` if it is not an iterable of the right type."""
        noun = cls._PATTERN_TYPE.__name__.lower()
        if isinstance(patterns, Pattern) or not isinstance(patterns, Iterable):
            raise InvalidType(f"{cls.__name__}.of takes a list of {noun}s; got {patterns!r:.80}.")
        pattern_list = list(patterns)
        for pattern in pattern_list:
            if not isinstance(pattern, cls._PATTERN_TYPE):
                raise InvalidType(
                    f"{cls.__name__} holds {noun}s, not {pattern!r}.", hint="Create them with ra.itemset and >>."
                )
        return pattern_list

    @cached
    def _pattern_origin(self) -> TableOrigin:
        """The origin that all pattern objects of this collection share, with its cache of measures."""
        return TableOrigin(self.table)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.table,)

    def __copy__(self, memo: object = None) -> Self:
        return self

    __deepcopy__ = __copy__

    def __repr__(self) -> str:
        return display.preview_patterns(self.table).format_text()

    def _repr_html_(self) -> str:
        return display.preview_patterns(self.table).format_html()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Return the rows of `to_parquet` as a capsule of the Arrow PyCapsule interface."""
        columns = export.build_flat_table(self.table, self.table.export_measures)
        return convert_to_arrow(columns).__arrow_c_stream__(requested_schema)

    # As a sequence

    def __len__(self) -> int:
        return len(self.table.counts)

    def __iter__(self) -> Iterator[P]:
        for span in split_range(len(self), _PATTERNS_PER_BATCH):
            yield from self._decode_patterns(span)

    def _decode_patterns(self, span: slice) -> Iterator[P]:
        side_columns = [decode_side(self.table.itemsets, side[span]) for side in self.table.sides]
        return map(self._create_pattern, range(span.start, span.stop), zip(*side_columns))

    @overload
    def __getitem__(self, index: int) -> P: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | Array) -> Self: ...
    def __getitem__(self, index: int | slice | Sequence[int] | Array) -> P | Self:
        """Return a pattern by its position, or a collection by a slice, a boolean mask or a list of positions."""
        if isinstance(index, int | Integral):
            if not -len(self) <= int(index) < len(self):
                raise IndexError(f"Index {index} is out of range for {len(self):,} {self.table.noun}s.")
            start = int(index) % len(self)
            return next(self._decode_patterns(slice(start, start + 1)))
        if isinstance(index, slice):
            return type(self)(self.table.take(index))
        return type(self)(self.table.take(resolve_indices(index, len(self))))

    # As a set

    def __contains__(self, pattern: object) -> bool:
        return isinstance(pattern, self._PATTERN_TYPE) and joining.contains_pattern(self.table, pattern)

    def __eq__(self, other: object) -> bool:
        """Return whether both collections hold the same patterns, whatever their order and counts."""
        if not isinstance(other, type(self)) or len(self) != len(other):
            return False
        return not len(self) or (self.table.proviso == other.table.proviso and self <= other)

    def __hash__(self) -> int:
        return hash((type(self), len(self), int(self.table.get_integers("size").sum())))

    def __le__(self, other: Self) -> bool:
        return joining.is_subtable(self.table, self._get_operand_table(other))

    def __lt__(self, other: Self) -> bool:
        return self <= other and len(self) < len(other)

    def __and__(self, other: Self) -> Self:
        return type(self)(joining.intersect_tables(self.table, self._get_operand_table(other)))

    def __sub__(self, other: Self) -> Self:
        return type(self)(joining.subtract_tables(self.table, self._get_operand_table(other)))

    def __or__(self, other: Self) -> Self:
        return type(self)(joining.union_tables(self.table, self._get_operand_table(other)))

    def __xor__(self, other: Self) -> Self:
        return type(self)(joining.compute_symmetric_difference(self.table, self._get_operand_table(other)))

    def _get_operand_table(self, other: Self) -> PatternTable:
        """Return the table of the other operand of a set operation, which must be of the same class."""
        if not isinstance(other, type(self)):
            name = type(self).__name__
            raise InvalidType(
                f"{name} combine only with {name}, not {type(other).__name__}.", hint=f"See {name}.of(..., db)."
            )
        return other.table

    # Selecting and ordering

    def where(self, predicate: Predicate) -> Self:
        """Select the patterns that satisfy a predicate.

        Parameters
        ----------
        predicate : Predicate
            A test on items, such as ``body_contains("milk")``, or a comparison of measures, such as ``lift > 1``.
            Combine predicates with ``&``, ``|`` and ``~``.

        Returns
        -------
        Self
            The selected patterns, in the same order.

        Raises
        ------
        UnknownLabel
            If the predicate names a label that the data never had, or one of a column that was not mined.
        InvalidType
            If `predicate` is not a predicate, or uses a measure that these patterns do not have.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread", "milk"], ["bread", "jam"], ["tea"]])
        >>> list(db.rules(min_count=1).where(ra.head_contains("bread") & (ra.count >= 2)))
        [{milk} => {bread}]
        """
        return type(self)(filtering.apply_predicate(self.table, predicate))

    def size(self, n: Size) -> Self:
        """Select the patterns by their total number of items.

        Parameters
        ----------
        n : int or (int or None, int or None)
            The number of items, or an inclusive range with None for no bound.

        Returns
        -------
        Self
            The selected patterns, in the same order.
        """
        return type(self)(filtering.filter_by_size(self.table, n, "size"))

    def subsets_of(self, other: PatternCollection[Any]) -> Self:
        """Select the patterns whose items are a subset of those of some pattern of another collection.

        Parameters
        ----------
        other : Itemsets, Rules or Subgroups
            The collection to compare with. The items of a rule are those of its body and head.

        Returns
        -------
        Self
            The selected patterns, in the same order.
        """
        return type(self)(joining.select_subsets(self.table, _get_table(other)))

    def supersets_of(self, other: PatternCollection[Any]) -> Self:
        """Select the patterns whose items are a superset of those of some pattern of another collection.

        Parameters
        ----------
        other : Itemsets, Rules or Subgroups
            The collection to compare with. The items of a rule are those of its body and head.

        Returns
        -------
        Self
            The selected patterns, in the same order.
        """
        return type(self)(joining.select_supersets(self.table, _get_table(other)))

    def measure(self, measure: Measure | str) -> Array:
        """Compute a measure for each pattern.

        Parameters
        ----------
        measure : Measure or str
            A measure, or the name of a built-in one.

        Returns
        -------
        numpy.ndarray
            A value for each pattern, in order.

        Raises
        ------
        InvalidType
            If these patterns do not have the measure, as itemsets have no confidence.
        NoData
            If the measure needs the database, and the collection was saved or pickled without it.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread", "milk"], ["bread", "jam"], ["tea"]])
        >>> db.itemsets(min_count=2).sort().measure("support")
        array([0.75, 0.5 , 0.5 ])
        """
        return filtering.evaluate_measure(self.table, measure)

    def sort(self, by: Measure | str | None = None, *, descending: bool | None = None) -> Self:
        """Sort the patterns, best first.

        NaN comes last. Ties go to the higher count, then to fewer items, then to the earlier items. The result
        prints with a column for the measure.

        Parameters
        ----------
        by : Measure or str, optional
            The measure. By default it is count for itemsets (utility if they were mined by it), confidence for
            rules, and quality for subgroups.
        descending : bool, optional
            Whether the highest value is the best. By default the measure decides: a p-value sorts ascending.

        Returns
        -------
        Self
            The same patterns, sorted.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread", "milk"], ["bread", "jam"], ["tea"]])
        >>> list(db.itemsets(min_count=2).sort())
        [{bread}, {milk}, {bread, milk}]
        """
        return type(self)(ranking.rank_all(self.table, by, descending))

    def top(self, k: int, by: Measure | str | None = None, *, descending: bool | None = None) -> Self:
        """Select the first `k` patterns of `sort`, without sorting the others.

        Parameters
        ----------
        k : int
            The maximum number of patterns to return.
        by : Measure or str, optional
            The measure, with the same default as in `sort`.
        descending : bool, optional
            Whether the highest value is the best. By default the measure decides.

        Returns
        -------
        Self
            The best patterns, sorted.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread", "milk"], ["bread", "jam"], ["tea"]])
        >>> list(db.rules(min_count=1).top(2, by="confidence"))
        [{milk} => {bread}, {jam} => {bread}]
        """
        return type(self)(ranking.rank_top(self.table, k, by, descending))

    def group_by(self, *keys: GroupKey | list[GroupKey], **named_keys: GroupKey) -> GroupBy[Self]:
        """Group the patterns that have equal keys, to select the best of each group or to aggregate it.

        Parameters
        ----------
        *keys : SetExpression, Measure, Predicate, str or list of those
            Such as ``head``, ``head.values("department")`` or ``body.size``, or the name of a side or of a built-in
            measure. A subgroup's head is its target. NaN is one key. Without keys, all patterns form one group.
        **named_keys : SetExpression, Measure, Predicate or str
            The same, by the names of their columns in the result of `GroupBy.agg`.

        Returns
        -------
        GroupBy
            The groups, in the order of their first patterns.

        Raises
        ------
        InvalidType
            If a key is not an expression over patterns, or these patterns do not have it.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread", "milk"], ["bread", "jam"], ["tea"]])
        >>> list(db.itemsets(min_count=1).sort().group_by(ra.items.size).top(1))
        [{bread}, {bread, milk}]
        """
        flat_keys = [key for entry in keys for key in (entry if isinstance(entry, list) else [entry])]
        return GroupBy(self, flat_keys, named_keys)

    # Selecting data

    def matched_by[Db: DatabaseProtocol](self, db: Db, how: Quantifier = "any") -> Db:
        """Select the transactions that contain an itemset, a rule's body or a subgroup's description.

        Parameters
        ----------
        db : Database
            The data to select from. It need not be the database that was mined.
        how : {"any", "all"}, default "any"
            Whether a transaction must match one of the patterns, or all of them.

        Returns
        -------
        Database
            The selected transactions, which can be mined again.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread", "milk"], ["bread", "jam"], ["tea"]])
        >>> db.itemsets(min_count=2).matched_by(db, how="all").ids
        [0, 1]
        """
        return matching.select_transactions(self.table, db, "matched", how)

    def unexplained_in[Db: DatabaseProtocol](self, db: Db) -> Db:
        """Select the source rows that no pattern accounts for.

        A row is explained if its item is in an itemset, or in the body of a rule, that holds in its transaction.

        Parameters
        ----------
        db : Database
            The data to select from. It need not be the database that was mined.

        Returns
        -------
        Database
            The other rows, which can be mined again.
        """
        return matching.select_unexplained_rows(self.table, db)

    # Exporting

    def to_pandas(self, measures: Iterable[Measure | str] | None = None) -> pd.DataFrame:
        """Convert to a pandas frame with a row for each pattern.

        Parameters
        ----------
        measures : iterable of Measure or str, optional
            The measures to include, by default the usual ones for the type of pattern.

        Returns
        -------
        pandas.DataFrame
            A column of tuples of labels for each side, then a column for each measure.

        Raises
        ------
        ResultTooLarge
            If the frame would exceed the memory limit.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread", "milk"], ["bread", "jam"], ["tea"]])
        >>> db.rules(min_count=2).sort().to_pandas(["count", "confidence"])
               body      head  count  confidence
        0   (milk,)  (bread,)      2    1.000000
        1  (bread,)   (milk,)      2    0.666667
        """
        frame: pd.DataFrame = export.build_frame(self.table, self.table.resolve_export_measures(measures), "pandas")
        return frame

    def to_polars(self, measures: Iterable[Measure | str] | None = None) -> pl.DataFrame:
        """Convert to a Polars frame with a row for each pattern.

        Parameters
        ----------
        measures : iterable of Measure or str, optional
            The measures to include, by default the usual ones for the type of pattern.

        Returns
        -------
        polars.DataFrame
            A column of lists of labels for each side, then a column for each measure.

        Raises
        ------
        ResultTooLarge
            If the frame would exceed the memory limit.
        """
        frame: pl.DataFrame = export.build_frame(self.table, self.table.resolve_export_measures(measures), "polars")
        return frame

    def save(self, path: FilePath) -> None:
        """Write the patterns and their counts, without the data, to one file that `rulealg.load` reads.

        Parameters
        ----------
        path : str or path-like
            The file. It is replaced atomically.

        Examples
        --------
        >>> rules = ra.Database.from_baskets([["bread", "milk"], ["bread"]]).rules(min_count=1)
        >>> rules.save("shop.rulealg")
        >>> ra.load("shop.rulealg") == rules
        True
        """
        archive.write_archive(path, saving.pack_table(self.table))

    def to_csv(self, path: FilePath, measures: Iterable[Measure | str] | None = None) -> None:
        """Write a CSV file with a row for each pattern: each side as ``{a, b}``, then the measures.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        measures : iterable of Measure or str, optional
            The measures to include, by default the usual ones for the type of pattern.
        """
        self._write_file(path, measures, ".csv")

    def to_excel(self, path: FilePath, measures: Iterable[Measure | str] | None = None) -> None:
        """Write the rows of `to_csv` as an .xlsx workbook.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        measures : iterable of Measure or str, optional
            The measures to include, by default the usual ones for the type of pattern.
        """
        self._write_file(path, measures, ".xlsx")

    def to_json(self, path: FilePath, measures: Iterable[Measure | str] | None = None, *, lines: bool = False) -> None:
        """Write a JSON array with an object for each pattern.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        measures : iterable of Measure or str, optional
            The measures to include, by default the usual ones for the type of pattern.
        lines : bool, default False
            Whether to write JSON Lines, with one object on each line, in place of an array.
        """
        self._write_file(path, measures, ".jsonl" if lines else ".json")

    def to_parquet(self, path: FilePath, measures: Iterable[Measure | str] | None = None) -> None:
        """Write a Parquet file with a row for each pattern: each side as a list of labels, then the measures.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        measures : iterable of Measure or str, optional
            The measures to include, by default the usual ones for the type of pattern.
        """
        self._write_file(path, measures, ".parquet")

    def _write_file(self, path: FilePath, measures: Iterable[Measure | str] | None, suffix: str) -> None:
        """Write the patterns in the format that `suffix` names, whatever the suffix of `path`."""
        tables.write_table(
            path, export.build_flat_table(self.table, self.table.resolve_export_measures(measures)), suffix
        )


def _get_table(collection: PatternCollection[Any]) -> PatternTable:
    """Return the table of a collection of any type, or raise `InvalidType` if the argument is something else."""
    if not isinstance(collection, PatternCollection):
        raise InvalidType(
            f"Expected a collection; got {collection!r:.80}.", hint="For one itemset, use within or contains."
        )
    return collection.table
