"""Pattern tables and their operators.

`table.PatternTable` stores patterns in columns. The operators are functions that take and return tables:

- `filtering` evaluates measures and predicates, with `leaves` and `set_evaluation` for those that read items;
- `sorting` orders rows and selects the top k;
- `joining` has the set operations and the containment joins;
- `grouping` groups rules by their itemset;
- `pruning` drops the patterns that others make redundant;
- `counting` counts patterns on a database, and `matching` selects the transactions that they match;
- `significance` adjusts p-values, and `recommendation` ranks heads for a basket;
- `subgroups` has the table of subgroups, and the operators that need a target.
"""
