"""Immutable values that hold no data: items, itemsets, rules and subgroups."""
