"""The operators on a table of subgroups that involve their targets."""

from functools import reduce
from operator import and_

import numpy as np

from rulealg.algebra.counting import check_disjoint_sides, count_patterns
from rulealg.algebra.encoding import bind_to_database
from rulealg.algebra.itemset_table import deduplicate_sets
from rulealg.algebra.matching import BoundPatterns
from rulealg.algebra.search_space import SearchSpace
from rulealg.algebra.sorting import sort_table, validate_top_k
from rulealg.algebra.subgroups.coverage import DescriptionCovers
from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import RaggedArray
from rulealg.data.backend import DatabaseProtocol, get_memory_view
from rulealg.data.matching import resolve_pattern_items
from rulealg.data.targets import TargetValues
from rulealg.data.view import View
from rulealg.data.vocabulary import Vocabulary
from rulealg.errors import InvalidType, InvalidValue, suggest_names
from rulealg.expressions.conditions import Condition
from rulealg.model.items import Item, Label, item
from rulealg.model.patterns import Quantifier
from rulealg.model.subgroups import Target, convert_target_to_head, format_target
from rulealg.runtime.interrupts import offload_if_large
from rulealg.validation import validate_choice, validate_fraction


def filter_by_target(table: SubgroupTable, target: Target | Label) -> SubgroupTable:
    """Return the subgroups of one target, which is named by itself, by its text, or by the label of its class."""
    name = target if isinstance(target, Condition | str) else item(target).value
    target_mask = [_is_target_named(candidate, name) for candidate in table.targets]
    if not any(target_mask):
        raise InvalidValue(
            f"There is no target {name!r} in these subgroups.",
            hint=suggest_names(name, map(format_target, table.targets)),
        )
    return table.filter(np.array(target_mask)[table.head_indices])


def _is_target_named(target: Target, name: Target | Label) -> bool:
    """Return whether `name` is `target`, its text, or the label of its one item."""
    if name in (target, format_target(target)):
        return True
    if isinstance(target, str):
        return False
    try:
        head = convert_target_to_head(target)
        return len(head) == 1 and name in head
    except InvalidValue:  # the class is not a set of items
        return False


@offload_if_large
def select_diverse(table: SubgroupTable, k: int, max_overlap: float) -> SubgroupTable:
    """Return up to `k` subgroups of high quality whose covers overlap little, in the order of their selection."""
    validate_fraction(max_overlap, "max_overlap")
    ranked = sort_table(table)
    has_targets = table.mark_known_transactions(table.targets)
    covers = DescriptionCovers(table.view, has_targets, ranked.itemsets.vocabulary, ranked.merge_sides())
    indices = covers.select_diverse(ranked.statistics.qualities, validate_top_k(k, "k"), max_overlap)
    return ranked.take(np.array(indices, np.intp))


@offload_if_large
def convert_to_rules(table: SubgroupTable) -> PatternTable:
    """Return a rule from each description to its class, counted on the transactions that have all the targets."""
    view = table.view
    has_targets = table.mark_known_transactions(table.targets)
    heads = [
        resolve_pattern_items(list(convert_target_to_head(target)), view, is_user_written=True)
        for target in table.targets
    ]
    if view.source.keys:  # a transaction can have several rows
        for target, head in zip(table.targets, heads):
            _check_head_equals_class(head, target, view)

    vocabulary = table.itemsets.vocabulary | Vocabulary.from_items(head_item for head in heads for head_item in head)
    head_sets = RaggedArray.from_lists([sorted(map(vocabulary.find_code, head)) for head in heads])
    sets, set_indices = deduplicate_sets(RaggedArray.concat([table.itemsets.recode_sets(vocabulary), head_sets]))
    sides = (set_indices[table.sides[0]], set_indices[len(table.itemsets) + table.head_indices])
    db = table.database if has_targets.all() else table.database.with_view(view.filter_transactions(has_targets))
    rules = count_patterns(vocabulary, sets, sides, db)
    check_disjoint_sides(rules)

    def convert_space(space: SearchSpace | None) -> SearchSpace:
        return SearchSpace(candidate_count=(space or SearchSpace()).count_subgroup_tests(len(table)))

    history = frozenset((sample, convert_space(space)) for sample, space in table.provenance.history)
    return rules.drop_duplicates().with_provenance(search_space=convert_space(table.search_space), history=history)


def _check_head_equals_class(head: list[Item], target: Target, view: View) -> None:
    """Raise `InvalidValue` unless the transactions that contain `head` are exactly those of the class `target`."""
    target_values = TargetValues.from_target(target, view, allow_unknown_class=True)
    contains_head = reduce(
        and_, (view.mark_transactions_with_item(head_item.column, head_item.value) for head_item in head)
    )
    if not np.array_equal(contains_head[target_values.is_known], target_values.values):
        raise InvalidValue(
            f"The target {target} is true if any row of a transaction meets it, which no head can express.",
            hint="Store it in a column.",
        )


def select_by_class[Db: DatabaseProtocol](table: SubgroupTable, db: Db, how: Quantifier, *, is_positive: bool) -> Db:
    """Return the transactions of `db` that match any, or all, of the subgroups and have a given class membership.

    With `is_positive`, a transaction must be of the subgroup's class; otherwise it must have a target and not be.
    """
    if table.statistics.is_numeric:
        raise InvalidType(f"This requires subgroups of a class, but the target {table.targets[0]!r} is numeric.")
    view = get_memory_view(db, "Selecting transactions by the class of subgroups")
    validate_choice(how, "how", ("any", "all"))
    mask = np.full(view.size, how == "all")
    for target_index in np.unique(table.head_indices).tolist():
        target_values = TargetValues.from_target(table.targets[target_index], view, allow_unknown_class=True)
        has_membership = np.zeros(view.size, np.bool_)
        has_membership[target_values.is_known] = target_values.values == is_positive
        descriptions = bind_to_database(table.filter(table.head_indices == target_index), db)
        target_mask = (
            BoundPatterns(descriptions, view, table.proviso).mark_transactions("matched", how) & has_membership
        )
        mask = mask | target_mask if how == "any" else mask & target_mask
    return db.with_view(view.filter_transactions(mask))
