"""Expression trees: conditions on data and predicates on patterns."""
