"""Subqueries and joins: their nodes, the planner, and the execution of its plans."""
