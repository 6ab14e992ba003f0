"""A subgroup request resolved against a database: its targets, quality, transactions and columns."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rulealg.algebra.encoding import encode_items
from rulealg.algebra.itemset_table import deduplicate_sets
from rulealg.algebra.provenance import Provenance
from rulealg.algebra.search_space import SearchSpace
from rulealg.algebra.subgroups.statistics import SubgroupStatistics
from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.arrays.ragged import RaggedArray, indices_to_mask
from rulealg.data.backend import DatabaseProtocol, get_memory_view
from rulealg.data.targets import TargetValues, get_target_dependencies
from rulealg.data.view import View
from rulealg.data.vocabulary import ColumnName, Vocabulary
from rulealg.errors import InvalidValue
from rulealg.expressions.conditions import col
from rulealg.measures.qualities import CLASS_QUALITIES, NUMERIC_QUALITIES, Quality, get_quality_name
from rulealg.messages import Keyword
from rulealg.mining.subgroups.attributes import SearchAttribute, build_attribute
from rulealg.mining.subgroups.request import SubgroupRequest
from rulealg.mining.subgroups.top_k import SubgroupBatch, concat_batches
from rulealg.mining.thresholds import resolve_min_count
from rulealg.model.items import Item, Label, Not
from rulealg.model.subgroups import Target, get_target_sort_key
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.interrupts import offload_if_large
from rulealg_kernels.arrays import I64

MAX_CLASSES = 1000

_MAX_SINGLETON_CLASSES = 20  # a column with more transactions, and a class for each of them, is taken for an id


class TargetResult(NamedTuple):
    """Subgroups of one target: their descriptions as the search encodes them, and their statistics."""

    batch: SubgroupBatch
    statistics: SubgroupStatistics


class SubgroupProblem:
    """What the searches for all the targets of a request share.

    Parameters
    ----------
    db : Database
        The data.
    request : SubgroupRequest
        The arguments.
    context : ExecutionContext
        The threads and the memory budget.
    max_integer_classes : int, default 0
        A target column with at most this many distinct integers is nominal, unless the quality is for numbers.

    Attributes
    ----------
    targets : list of Target
        The requested target, or a condition for each class of the requested column.
    quality : Quality
        The measure to rank by.
    view : View
        The transactions that have a value of the target.
    min_count : int
        The minimum weighted count of a subgroup in `view`.
    target_columns : set of ColumnName
        The columns that the target reads.
    description_columns : list of ColumnName
        The columns that descriptions may test.
    transaction_order : I64
        The transactions of `view` in the order of the kernels' rows, which descend by a numeric target.
    """

    def __init__(
        self, db: DatabaseProtocol, request: SubgroupRequest, context: ExecutionContext, max_integer_classes: int = 0
    ) -> None:
        self.request = request
        self.context = context
        self._db = db
        self._full_view = full_view = get_memory_view(db, "subgroups()")

        self.targets = _expand_target(request.target, full_view, get_quality_name(request.quality), max_integer_classes)
        # The classes of a column have the same missing values and read the same columns, so the first stands for all.
        self._first_values = TargetValues.from_target(self.targets[0], full_view)
        self.quality = Quality.from_arguments(request.quality, request.direction, self._first_values.is_class)
        has_target = self._first_values.is_known
        self.view = full_view if has_target.all() else full_view.filter_transactions(has_target)
        self.transaction_order = self._first_values.descending_order

        self.min_count = resolve_min_count(request.min_support, request.min_count, self.view.n)

        self.target_columns, self._target_items = get_target_dependencies(self.targets[0], full_view)
        columns = (
            _get_default_columns(full_view) if request.items is None else full_view.source.resolve_names(request.items)
        )
        self.description_columns = [name for name in columns if name not in self.target_columns]

    def require_description_columns(self) -> None:
        """Raise InvalidValue if no column is left to describe the target."""
        if not self.description_columns:
            raise InvalidValue(
                "No column is left to describe the target with.",
                parameter="items",
                hint=t"Name some with {Keyword('items')} or, to explain one item by the others in its column, write "
                t'the target as has("milk").',
            )

    def get_target_items(self, column: ColumnName) -> list[Item]:
        """Return the target's items in a multi-valued `column`, whose other items may still describe it."""
        return [item for item in self._target_items if item.column == column]

    def get_target_values(self, target: Target) -> TargetValues:
        """Return the value of one of `targets` in each transaction."""
        return self._first_values if target is self.targets[0] else TargetValues.from_target(target, self._full_view)

    def build_attributes(self, view: View, columns: Sequence[ColumnName]) -> list[SearchAttribute]:
        """Return the conditions that each of `columns` offers, over the transactions of `view`."""
        request = self.request
        return [
            build_attribute(view, column, request.bins, request.negations, self.get_target_items(column))
            for column in columns
        ]

    def create_table(
        self, results: Sequence[TargetResult], create_item: Callable[[int], Item], description_count: int = 0
    ) -> SubgroupTable:
        """Return the subgroups of `results`, which have distinct targets, as one table.

        Parameters
        ----------
        results : sequence of TargetResult
            The subgroups, in the order of the table.
        create_item : callable
            Returns the item for a condition index.
        description_count : int, default 0
            How many descriptions the search could have returned for one target. Significance tests correct for it.
        """
        descriptions = concat_batches([result.batch for result in results]).descriptions
        vocabulary, sets = _encode_descriptions(descriptions, create_item)
        set_indices = np.arange(len(descriptions), dtype=np.int32)
        if len(results) > 1:
            sets, set_indices = deduplicate_sets(sets)
        targets = [result.statistics.targets[0] for result in results]
        statistics = SubgroupStatistics.concat([result.statistics for result in results], targets)
        search_name = f"{description_count} for {self.request.target} in {self.description_columns}"
        search_space = SearchSpace.from_subgroup_searches({search_name: description_count * len(self.targets)})
        provenance = Provenance(search_space=search_space)
        vocabulary = vocabulary.with_attributes(self.view.attributes)
        return SubgroupTable.from_sets(vocabulary, sets, set_indices, statistics, self._db, provenance)


@offload_if_large
def _encode_descriptions(descriptions: I64, create_item: Callable[[int], Item]) -> tuple[Vocabulary, RaggedArray]:
    """Convert rows of condition indices, padded with -1, to a vocabulary and a set of its codes for each row."""
    is_condition = descriptions >= 0
    conditions = descriptions[is_condition]
    condition_count = int(conditions.max(initial=-1)) + 1
    used_conditions = np.flatnonzero(indices_to_mask(conditions, condition_count)).tolist()
    vocabulary, codes = encode_items(list(map(create_item, used_conditions)), used_conditions, condition_count)
    return vocabulary, RaggedArray.from_pairs(np.nonzero(is_condition)[0], codes[conditions], len(descriptions))


def _get_default_columns(view: View) -> list[ColumnName]:
    """Return the declared item columns or, if there are none, all the columns but the keys and the weights."""
    source = view.source
    if source.item_columns is not None or source.weights is None:
        return list(source.candidate_columns)
    row_weights = source.weights[source.transaction_indices]
    return [
        name
        for name in source.candidate_columns
        if not np.array_equal(source.get_column(name).decode_rows(slice(None)), row_weights)
    ]


def _expand_target(target: Target, view: View, quality_name: str | None, max_integer_classes: int) -> list[Target]:
    """Return a condition for each class if `target` names a nominal column, and otherwise `[target]`.

    A column of integers or flags can be either nominal or numeric. The quality decides, or else `max_integer_classes`.
    """
    if not isinstance(target, str):
        return [target]
    if view.source.is_baskets:
        raise InvalidValue(f"For baskets, target must be a condition such as has({target!r}).", parameter="target")
    name = view.source.resolve_name(target)
    column = view.source.get_column(name)
    labels = column.labels
    is_numeric = column.is_numeric and name not in view.derived
    prefers_classes = quality_name in CLASS_QUALITIES or len(labels) <= max_integer_classes
    has_integer_classes = prefers_classes and not labels.has_fractions
    if quality_name in NUMERIC_QUALITIES or (is_numeric and not has_integer_classes):
        if labels.kinds - {"number"}:
            raise InvalidValue(
                f"The quality {quality_name} needs numbers, but {target!r} contains {labels.array[-1]!r}.",
                parameter="quality",
            )
        return [target]

    classes = _list_classes(view, name)
    if not classes:
        raise InvalidValue(f"The target {target!r} has no value in any transaction.", parameter="target")
    if len(classes) > MAX_CLASSES or len(classes) == view.size > _MAX_SINGLETON_CLASSES:
        raise InvalidValue(
            f"The target {target!r} has over {len(classes) - 1:,} classes, so it looks like an id.",
            parameter="target",
            hint=f"Name another column, or one class: col({target!r}) == {classes[0]!r}.",
        )
    return sorted((col(target) == label for label in classes), key=get_target_sort_key)


def _list_classes(view: View, name: ColumnName) -> list[Label]:
    """Return the bins or groups of a derived column, or else up to `MAX_CLASSES + 1` labels that occur in `view`."""
    if name in view.derived:
        return [value for value in view.derived[name].values if not isinstance(value, Not)]
    column = view.source.get_column(name)
    label_counts = np.bincount(column.codes[view.rows] + 1)[1:]  # the code -1 is a missing value
    return list(column.labels.array[np.flatnonzero(label_counts)[: MAX_CLASSES + 1]].tolist())
