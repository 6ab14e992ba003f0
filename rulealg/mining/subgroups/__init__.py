"""Subgroup discovery: exact search, beam search and Hedwig."""
