"""Strategies for random taxonomies over the labels a to e, and a reference for their ancestors."""

from hypothesis import strategies as st

TAXONOMY_NAMES = "abcdeXYZ"  # "e" is a label that can also be a group

# A parent always follows its child in TAXONOMY_NAMES, so any subset of these links is acyclic.
_POSSIBLE_LINKS = [
    (child, parent) for index, child in enumerate(TAXONOMY_NAMES) for parent in TAXONOMY_NAMES[max(index + 1, 4) :]
]

# Every label occurs in the last basket, and at least one label has a group.
basket_lists = st.lists(st.sets(st.sampled_from("abcde"), max_size=4), max_size=8).map(
    lambda baskets: [*baskets, set("abcde")]
)
taxonomy_links = st.lists(st.sampled_from(_POSSIBLE_LINKS), max_size=6).map(lambda pairs: [*pairs, ("a", "X")])


def find_ancestors(name, pairs):
    """Return the ancestors of `name` under the (child, parent) `pairs`."""
    parents = {parent for child, parent in pairs if child == name}
    return parents.union(*(find_ancestors(parent, pairs) for parent in parents))


def format_labels(itemset):
    """Return the labels of `itemset` as text, in which a group is its name."""
    return frozenset(map(str, itemset.labels))
