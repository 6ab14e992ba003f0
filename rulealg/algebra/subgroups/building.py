"""Build a table of subgroups on a database, from `Subgroup` objects or from another table."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from rulealg.algebra.encoding import EncodedPatterns, add_tuple_columns, bind_to_view, encode_patterns
from rulealg.algebra.origin import find_source_rows, get_source_table
from rulealg.algebra.provenance import inherit_provenance, transfer_provenance
from rulealg.algebra.subgroups.counting import count_subgroups
from rulealg.algebra.subgroups.table import SubgroupTable, sort_targets
from rulealg.data.backend import DatabaseProtocol, get_view
from rulealg.data.targets import TargetValues
from rulealg.data.view import View
from rulealg.errors import InvalidType, UnknownLabel
from rulealg.measures.qualities import Direction, Quality, QualityLike
from rulealg.model.subgroups import Subgroup, Target
from rulealg.runtime.interrupts import offload_if_large
from rulealg_kernels.arrays import I32


def build_subgroup_table(
    subgroups: Sequence[Subgroup], db: DatabaseProtocol, quality: QualityLike, direction: Direction, *, strict: bool
) -> SubgroupTable:
    """Count `Subgroup` objects on `db`, and drop duplicates. The arguments are those of `Subgroups.of`."""
    targets = sort_targets(subgroup.target for subgroup in subgroups)
    is_class = not any(isinstance(target, str) for target in targets)
    resolved_quality = Quality.from_arguments(quality, direction, is_class)
    if quality is None and direction == "higher":
        resolved_quality = _find_source_quality(subgroups) or resolved_quality

    descriptions, db = encode_patterns(subgroups, 1, db, strict=strict)
    if strict:
        handwritten_targets = sort_targets(subgroup.target for subgroup in subgroups if subgroup.is_handwritten)
        _validate_target_labels(handwritten_targets, _get_rows(db))
    index_by_target = {target: index for index, target in enumerate(targets)}
    target_indices = np.fromiter((index_by_target[subgroup.target] for subgroup in subgroups), np.int32)
    table = _count_and_rank(descriptions, targets, target_indices, resolved_quality, db)
    return inherit_provenance(table, find_source_rows(subgroups)).drop_duplicates()


@offload_if_large
def recount_subgroups(
    table: SubgroupTable, db: DatabaseProtocol, quality: QualityLike, direction: Direction
) -> SubgroupTable:
    """Return the subgroups of `table`, in order, counted on `db`. The arguments are those of `Subgroups.on`."""
    statistics = table.statistics
    resolved_quality = statistics.quality
    if quality is not None or direction != "higher":
        argument = statistics.quality.argument if quality is None else quality
        resolved_quality = Quality.from_arguments(argument, direction, not statistics.is_numeric)

    db = add_tuple_columns(db, table.column_names)
    view = _get_rows(db)
    vocabulary, sets, (set_indices,) = bind_to_view(table, view)
    used_indices, new_indices = np.unique(set_indices, return_inverse=True)
    descriptions = EncodedPatterns(vocabulary, sets.take(used_indices), (new_indices.astype(np.int32),))
    recounted = _count_and_rank(descriptions, table.targets, table.head_indices, resolved_quality, db)
    if resolved_quality.lacks_formula and view.identity == table.data_identity:  # the saved values are still valid
        recounted = recounted.replace(statistics=replace(recounted.statistics, qualities=statistics.qualities))
    return transfer_provenance(table, recounted)


def _get_rows(db: DatabaseProtocol) -> View:
    """Return the view of `db`, or raise `InvalidType` if its rows are not in memory."""
    view = get_view(db)
    if not isinstance(view, View):
        raise InvalidType("Subgroups are counted in memory.", hint="Call .collect() on the database first.")
    return view


def _count_and_rank(
    descriptions: EncodedPatterns,
    targets: Sequence[Target],
    target_indices: I32,
    quality: Quality,
    db: DatabaseProtocol,
) -> SubgroupTable:
    """Return the table of the subgroups `descriptions[i]` of `targets[target_indices[i]]`, without provenance."""
    vocabulary, sets, (set_indices,) = descriptions
    statistics = count_subgroups(_get_rows(db), vocabulary, sets, set_indices, targets, target_indices, quality)
    return SubgroupTable.from_sets(vocabulary, sets, set_indices, statistics, db).with_quality(quality)


def _find_source_quality(subgroups: Iterable[Subgroup]) -> Quality | None:
    """Return the quality of the first of `subgroups` that is from a table, or None if all are written by hand."""
    for subgroup in subgroups:
        source_table = get_source_table(subgroup)
        if isinstance(source_table, SubgroupTable):
            return source_table.statistics.quality
    return None


def _validate_target_labels(targets: Iterable[Target], view: View) -> None:
    """Raise `UnknownLabel` if a target names a label that the data never had."""
    for target in targets:
        try:
            TargetValues.from_target(target, view)
        except UnknownLabel as error:
            raise UnknownLabel(t"{error} To let it match nothing, use Subgroups.of(..., strict=False).") from None
