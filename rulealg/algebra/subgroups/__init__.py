"""The table of subgroups, their statistics, and the operators that need a target."""
