"""What taxonomies and ontologies share: reading (child, parent) pairs, and their transitive closure."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import repeat

from rulealg.errors import InvalidType, InvalidValue
from rulealg.messages import MessageLike
from rulealg.model.items import Label

MAX_LINK_COUNT = 20_000_000  # of (node, ancestor) pairs


def iter_pairs(links: object) -> Iterator[tuple[Label, Label]]:
    """Yield each (child, parent) pair of a mapping or of an iterable of pairs. A parent may be a collection of them."""
    if isinstance(links, Mapping):
        entries: Iterable[object] = links.items()
    elif isinstance(links, Iterable) and not isinstance(links, str):
        entries = links
    else:
        raise _create_type_error(links)
    for entry in entries:
        if not isinstance(entry, (tuple, list)) or len(entry) != 2:
            raise _create_type_error(entry)
        child, parents = entry
        if isinstance(parents, (str, bytes)) or not isinstance(parents, Collection):
            yield child, parents
        else:
            yield from zip(repeat(child), parents)


def _create_type_error(value: object) -> InvalidType:
    return InvalidType(
        f"A taxonomy must be a dict from child to parents, (child, parent) pairs or a table; got {value!r:.80}."
    )


def compute_ancestors(
    parents: Mapping[int, set[int]], get_name: Callable[[int], Label], cycle_hint: MessageLike
) -> dict[int, set[int]]:
    """Return the ancestors of each node: the transitive closure of `parents`.

    Raises
    ------
    InvalidValue
        If the closure is too large, or there is a cycle. That error lists the nodes by `get_name`, with `cycle_hint`.
    """
    ancestors: dict[int, set[int]] = {}
    link_count = 0
    try:
        for node in TopologicalSorter(parents).static_order():
            node_parents = parents.get(node, set())
            ancestors[node] = node_parents.union(*(ancestors[parent] for parent in node_parents))
            link_count += len(ancestors[node])
            check_link_count(link_count)
    except CycleError as error:
        cycle = " -> ".join(repr(get_name(node)) for node in reversed(error.args[1]))
        raise InvalidValue(f"The hierarchy has a cycle: {cycle}.", hint=cycle_hint) from None
    return ancestors


def check_link_count(link_count: int) -> None:
    """Raise InvalidValue if a hierarchy has too many (node, ancestor) pairs."""
    if link_count > MAX_LINK_COUNT:
        raise InvalidValue(f"A taxonomy may have at most {MAX_LINK_COUNT:,} links from a name to any of its ancestors.")
