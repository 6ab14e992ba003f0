"""Taxonomies from a table with a column for each level, in which a label has the ancestors of its own row."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from rulealg.model.items import Label, as_label, get_label_sort_key, is_missing

type TaxonomyNode = tuple[str | None, Label]
"""A level, or None for a label and in a taxonomy without levels, and a name."""

type Lineage = tuple[TaxonomyNode, ...]
"""A group and its ancestors in one row, from the lowest level up."""


def iter_level_links(
    rows: Iterable[Sequence[Label]], levels: Sequence[str | None]
) -> Iterator[tuple[TaxonomyNode, TaxonomyNode]]:
    """Yield each (child, parent) pair. Each of `rows` has a name, or a missing value, for each of `levels`.

    Groups of one level that share a name, but neither their parents nor their members, are different groups. Each is
    named after its parent too, as in "PRODUCE/MISC".
    """
    labels_by_lineage = defaultdict[Lineage, list[Label]](list)
    lineage_cache: dict[tuple[Label, ...], Lineage] = {}  # there are far fewer lineages than rows
    for label, *group_names in rows:
        key = tuple(group_names)
        lineage = lineage_cache.get(key)
        if lineage is None:
            lineage = tuple((level, as_label(name)) for level, name in zip(levels[1:], key) if not is_missing(name))
            lineage_cache[key] = lineage
        if lineage and not is_missing(label):
            labels_by_lineage[lineage].append(as_label(label))

    nodes = _assign_group_nodes(labels_by_lineage)
    for lineage, labels in labels_by_lineage.items():
        groups = [nodes[lineage[start:]] for start in range(len(lineage))]
        yield from (((None, label), groups[0]) for label in labels)
        yield from pairwise(groups)


def _assign_group_nodes(labels_by_lineage: dict[Lineage, list[Label]]) -> dict[Lineage, TaxonomyNode]:
    """Return the uniquely named node of the lowest group of each lineage, and of each suffix of a lineage."""
    members = defaultdict[Lineage, set[Label]](set)
    for lineage, labels in labels_by_lineage.items():
        for start in range(len(lineage)):
            members[lineage[start:]].update(labels)

    lineages_by_name = defaultdict[TaxonomyNode, list[Lineage]](list)
    for lineage in sorted(members, key=get_label_sort_key):
        lineages_by_name[lineage[0]].append(lineage)

    nodes: dict[Lineage, TaxonomyNode] = {}
    for (level, _), lineages in lineages_by_name.items():
        lineages_by_members = defaultdict[frozenset[Label], list[Lineage]](list)
        for lineage in lineages:
            lineages_by_members[frozenset(members[lineage])].append(lineage)
        names = _create_qualified_names([equal_lineages[0] for equal_lineages in lineages_by_members.values()])
        for name, equal_lineages in zip(names, lineages_by_members.values()):
            nodes.update(dict.fromkeys(equal_lineages, (level, name)))
    return nodes


def _create_qualified_names(lineages: list[Lineage]) -> list[Label]:
    """Return a distinct name for the lowest group of each lineage, qualified by as few ancestors as that needs."""
    if len(lineages) == 1:
        _, name = lineages[0][0]
        return [name]
    for depth in range(2, max(map(len, lineages)) + 1):
        names = ["/".join(str(name) for _, name in reversed(lineage[:depth])) for lineage in lineages]
        if len(set(names)) == len(names):
            return names
    return ["/".join(f"{level}:{name!r}" for level, name in reversed(lineage)) for lineage in lineages]
