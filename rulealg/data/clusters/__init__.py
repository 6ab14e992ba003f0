"""Evaluation of rules under `condition`, `cluster_by` and `cluster_having`."""
