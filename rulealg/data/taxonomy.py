"""Taxonomies, which add groups of labels to the items of a column."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, repeat
from numbers import Integral
from operator import itemgetter
from weakref import WeakKeyDictionary

import numpy as np

from rulealg.arrays.ragged import RaggedArray, compute_new_indices, indices_to_mask
from rulealg.arrays.types import Array, Indices
from rulealg.data.attributes import Attribute, Conflict, ItemAttributes, create_attribute
from rulealg.data.hierarchy import check_link_count, compute_ancestors, iter_pairs
from rulealg.data.ingest import frames
from rulealg.data.ingest.tables import create_table_source
from rulealg.data.labels import EncodedColumn, Labels
from rulealg.data.levels import TaxonomyNode, iter_level_links
from rulealg.data.source import as_column_names
from rulealg.data.view import View
from rulealg.data.vocabulary import ColumnName, Vocabulary
from rulealg.errors import InvalidValue, format_names, suggest_names
from rulealg.messages import Call, Keyword
from rulealg.model.items import Term, as_label, is_missing
from rulealg_kernels.arrays import I32, Bools

_MAX_PATHS_PER_LINK = 4  # the paths through several parents may repeat ancestors this often before they are merged

_level_cache: WeakKeyDictionary[Labels, dict[str, Attribute | Conflict]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Taxonomy(Labels):
    """The labels of a column and their groups.

    Negations and `Missing` that are added later sort last, and have no row in `parents` or `related_items`.

    Attributes
    ----------
    parents : RaggedArray
        The codes of the parents of each label or group.
    related_items : RaggedArray
        The codes of its ancestors and descendants.
    """

    parents: RaggedArray
    related_items: RaggedArray


def with_taxonomy(view: View, taxonomy: object, column: str | None, levels: Sequence[str] | None) -> View:
    """Return `view` with the groups of a taxonomy as additional items of one column.

    The arguments are those of `Database.with_taxonomy`, with a `View` in place of a `Database` as `taxonomy`.
    """
    name = _resolve_taxonomy_column(view, column)
    labels = view.source.get_column(name).labels
    if name in view.derived:
        raise InvalidValue(
            t"A column takes one taxonomy, on plain labels: not after another, {Call('roll_up')}, "
            t"{Call('discretize')} or {Call('with_negations')}."
        )
    nodes, parents = _encode_links(labels, _iter_links(taxonomy, levels))
    ancestors = _compute_node_ancestors(parents, nodes)
    if not parents.sizes[: len(labels)].any() and not np.any(parents.values < len(labels)):
        child_names = [nodes[child][1] for child in np.flatnonzero(parents.sizes)]
        content = f"It starts from {format_names(child_names, 3)}." if child_names else "It has no links."
        raise InvalidValue(
            f"The taxonomy has none of the data's labels ({format_names(labels.values, 3)}). {content}",
            hint=t"For a table with a column for each level, pass {Keyword('levels')}.",
        )
    return view.with_derived_columns({name: _build_taxonomy(nodes, len(labels), parents, ancestors)})


def _resolve_taxonomy_column(view: View, column: str | None) -> ColumnName:
    """Return the key of `column` or, if that is None, of the only column that can hold items."""
    names = view.source.candidate_columns if column is None else view.source.resolve_names(column)
    if len(names) != 1:
        raise InvalidValue(
            t"Specify the column of the taxonomy with {Keyword('column')}: {format_names(names)}.", parameter="column"
        )
    return names[0]


def _iter_links(taxonomy: object, levels: Sequence[str] | None) -> Iterator[tuple[TaxonomyNode, TaxonomyNode]]:
    """Yield each (child, parent) pair of a table, a mapping or an iterable of pairs."""
    if levels is None and not frames.is_frame(taxonomy) and not isinstance(taxonomy, View):
        for child, parent in iter_pairs(taxonomy):
            if not (is_missing(child) or is_missing(parent)):
                yield (None, as_label(child)), (None, as_label(parent))
        return
    view = taxonomy if isinstance(taxonomy, View) else View(create_table_source(taxonomy, None, None))
    source = view.source
    names = as_column_names(levels) or tuple(map(str, source.columns))
    rows = zip(*(source.get_column(source.resolve_name(name)).decode_rows(view.rows).tolist() for name in names))
    is_pair_table = levels is None and len(names) == 2
    yield from iter_level_links(rows, [None, None] if is_pair_table else [None, *names[1:]])


def _encode_links(
    labels: Labels, links: Iterator[tuple[TaxonomyNode, TaxonomyNode]]
) -> tuple[list[TaxonomyNode], RaggedArray]:
    """Return all nodes, of which the data's `labels` are the first, and the indices of each node's parents."""
    label_nodes = zip(repeat(None), labels.values)
    indices_by_node: dict[TaxonomyNode, int] = defaultdict(count(len(labels)).__next__, zip(label_nodes, count()))
    endpoints = np.fromiter(map(indices_by_node.__getitem__, chain.from_iterable(links)), np.int32)
    return list(indices_by_node), RaggedArray.from_pairs(endpoints[::2], endpoints[1::2], len(indices_by_node))


def _compute_node_ancestors(parents: RaggedArray, nodes: list[TaxonomyNode]) -> RaggedArray:
    """Return the ancestors of each node. Nearly all nodes are leaves, so only the groups are traversed in Python."""
    is_group = indices_to_mask(parents.values, len(parents))
    group_parents = {group: set(parents[group].tolist()) for group in np.flatnonzero(is_group).tolist()}
    cycle_hint = (
        t"If a group only shares its name with a member, pass a table with a column for each level, and "
        t"{Keyword('levels')}."
    )
    group_ancestors = compute_ancestors(group_parents, lambda group: nodes[group][1], cycle_hint)

    # A node's ancestors are the union of the closures of its parents. A closure is a group and its ancestors.
    closures = RaggedArray.from_lists([[group, *group_ancestors[group]] for group in group_parents])
    closure_indices = compute_new_indices(is_group)[parents.values]
    check_link_count(int(closures.sizes[closure_indices].sum()) // _MAX_PATHS_PER_LINK)
    parent_closures = closures.take(closure_indices)
    ancestors = RaggedArray.from_pairs(
        parents.row_indices[parent_closures.row_indices], parent_closures.values, len(parents)
    )
    check_link_count(len(ancestors.values))
    return ancestors


def _build_taxonomy(
    nodes: list[TaxonomyNode], label_count: int, parents: RaggedArray, ancestors: RaggedArray
) -> Taxonomy:
    """Return the taxonomy of the first `label_count` nodes, which are the data's labels, and of their ancestors."""
    item_nodes, values = _create_item_values(nodes, label_count, ancestors)
    items = Labels.from_values(values)
    codes_by_node = np.empty(len(nodes), np.int32)
    codes_by_node[item_nodes] = items.find_codes(values)

    def encode_pairs(adjacency: RaggedArray) -> tuple[I32, I32]:
        item_rows = adjacency.take(item_nodes)
        return codes_by_node[item_nodes[item_rows.row_indices]], codes_by_node[item_rows.values]

    child_codes, parent_codes = encode_pairs(parents)
    descendant_codes, ancestor_codes = encode_pairs(ancestors)
    related_items = RaggedArray.from_pairs(
        np.append(descendant_codes, ancestor_codes), np.append(ancestor_codes, descendant_codes), len(items)
    )
    return Taxonomy(items.array, RaggedArray.from_pairs(child_codes, parent_codes, len(items)), related_items)


def _create_item_values(nodes: list[TaxonomyNode], label_count: int, ancestors: RaggedArray) -> tuple[Indices, Array]:
    """Return the indices of the nodes that become items, and the value of each: a `Term` for a group, or a label."""
    values = np.fromiter(map(itemgetter(1), nodes), object, len(nodes))
    can_be_label = np.fromiter((level is None for level, _ in nodes), np.bool_)  # without levels, a group can too
    is_in_data = np.arange(len(nodes)) < label_count
    descendants = ancestors.row_indices
    is_member_link = can_be_label[descendants]
    members = RaggedArray.from_pairs(ancestors.values[is_member_link], descendants[is_member_link], len(nodes))

    has_descendant_in_data = indices_to_mask(ancestors.values[is_in_data[descendants]], len(nodes))
    is_group = has_descendant_in_data | (is_in_data & (members.sizes > 0))
    terms = []
    for group in np.flatnonzero(is_group).tolist():
        level, name = nodes[group]
        member_nodes = np.append(members[group], group) if can_be_label[group] else members[group]
        terms.append(Term(name, frozenset(values[member_nodes]), level))
    values[is_group] = terms
    item_nodes = np.flatnonzero(is_in_data | is_group)
    return item_nodes, values[item_nodes]


def roll_up_view(view: View, level: str | int, column: str | None) -> View:
    """Return `view` with each label replaced by its groups at one level.

    `level` is the name of a level, or a number of steps up from the leaves. A label with no group there is kept, as is
    a root. If `column` is None, every column with a taxonomy is rolled up.
    """
    names = list(view.derived) if column is None else view.source.resolve_names(column)
    rolled_up_items = {}
    for name in names:
        items = view.get_item_values(name)
        if isinstance(items, Taxonomy):
            rolled_up_items[name] = _select_level(items, level)
    if not rolled_up_items:
        raise InvalidValue(
            "There is no taxonomy to roll up.", hint=t"Add one first, with {Call('db.with_taxonomy', '...')}."
        )
    # The groups of the other levels are no longer items, so the levels become attached attributes.
    levels = {
        (name, level_name): attribute
        for name in rolled_up_items
        for level_name, attribute in get_level_attributes(view.derived[name]).items()
        if isinstance(attribute, Attribute)
    }
    attributes = ItemAttributes(levels).replace_attributes(view.attributes)
    return view.with_derived_columns(rolled_up_items).replace_attributes(attributes)


def get_level_attributes(items: Labels) -> dict[str, Attribute | Conflict]:
    """Return, for each named level of the groups among `items`, the name of each label's group at that level."""
    if items not in _level_cache:
        groups_by_level = defaultdict[str, list[Term]](list)
        for group in items.values[items.plain_count :]:
            if isinstance(group, Term) and group.level is not None:
                groups_by_level[group.level].append(group)
        _level_cache[items] = {
            level: create_attribute(
                EncodedColumn.from_values([member for group in groups for member in group.members]),
                EncodedColumn.from_values([group.name for group in groups for _ in group.members]),
            )
            for level, groups in groups_by_level.items()
        }
    return _level_cache[items]


def _select_level(taxonomy: Taxonomy, level: str | int) -> Labels:
    """Return the items at `level`. They keep their links if branches differ in depth, so that some are related."""
    if isinstance(level, Integral) and level >= 0:
        codes = _find_codes_above_leaves(taxonomy.parents, int(level))
    else:
        codes = _find_codes_at_named_level(taxonomy, level)
    items = select_items(taxonomy, indices_to_mask(codes, len(taxonomy)))
    return items if isinstance(items, Taxonomy) and len(items.related_items.values) else Labels(items.array)


def _find_codes_above_leaves(parents: RaggedArray, step_count: int) -> Indices:
    """Return the items that are `step_count` steps above a leaf, and the roots that are fewer steps above one."""
    codes = np.setdiff1d(np.arange(len(parents)), parents.values)
    for _ in range(min(step_count, len(parents))):
        roots = codes[parents.sizes[codes] == 0]
        codes = np.union1d(parents.take(codes).values, roots)
    return codes


def _find_codes_at_named_level(taxonomy: Taxonomy, level: object) -> Indices:
    """Return the groups of `level`, and the labels that are in none of them."""
    terms = [value for value in taxonomy.values if isinstance(value, Term) and value.level is not None]
    level_terms = [term for term in terms if term.level == level]
    if not level_terms:
        level_names = sorted({str(term.level) for term in terms})
        hint = suggest_names(level, level_names) if terms else "Pass a number of steps up."
        raise InvalidValue(f"The taxonomy has no level {level!r}.", parameter="level", hint=hint)
    ungrouped_labels = set(taxonomy.values[: taxonomy.plain_count]).difference(*(term.members for term in level_terms))
    return taxonomy.find_codes([*level_terms, *ungrouped_labels])


def select_items(items: Labels, mask: Bools) -> Labels:
    """Return the items that `mask` marks. Those of a taxonomy keep their links to one another."""
    if not isinstance(items, Taxonomy):
        return Labels(items.array[mask])
    return Taxonomy(items.array[mask], _select_links(items.parents, mask), _select_links(items.related_items, mask))


def _select_links(links: RaggedArray, mask: Bools) -> RaggedArray:
    """Return the `links` between the items that `mask` marks, in the new codes of those items."""
    new_codes = compute_new_indices(mask)
    origins = links.row_indices
    is_selected = mask[origins] & mask[links.values]
    item_count = int(mask[: len(links)].sum())
    return RaggedArray.from_pairs(new_codes[origins[is_selected]], new_codes[links.values[is_selected]], item_count)


def describe_ungrouped_labels(view: View) -> list[str]:
    """Return a note for each column with a taxonomy in which some of the view's labels are in no group."""
    notes = []
    for name, items in view.derived.items():
        groups = [value for value in items.array[items.plain_count :] if isinstance(value, Term)]
        if not groups:
            continue
        column = view.source.get_column(name)
        row_counts = column.count_labels(view.rows)
        grouped_codes = np.concatenate([column.labels.find_matching_codes(group) for group in groups])
        is_ungrouped = (row_counts > 0) & ~indices_to_mask(grouped_codes, len(column.labels))
        if is_ungrouped.any():
            notes.append(
                f"The taxonomy has no group for {is_ungrouped.sum():,} of {np.count_nonzero(row_counts):,} labels, "
                f"in {row_counts[is_ungrouped].sum():,} of {row_counts.sum():,} rows: "
                f"{format_names(column.labels.array[is_ungrouped].tolist(), 3)}."
            )
    return notes


def get_related_items(vocabulary: Vocabulary) -> RaggedArray:
    """Return the codes of the ancestors and descendants of each item of `vocabulary`."""
    sizes = np.zeros(len(vocabulary), np.int64)
    code_arrays = [np.empty(0, np.int32)]
    for _, labels, offset in vocabulary.iter_columns():
        if isinstance(labels, Taxonomy):
            sizes[offset : offset + len(labels.related_items)] = labels.related_items.sizes
            code_arrays.append(labels.related_items.values + offset)
    return RaggedArray.from_sizes(sizes, np.concatenate(code_arrays))
