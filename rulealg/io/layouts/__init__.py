"""Decide the layout of a file from a sample of its rows. Python and the command line share this step.

Each layout has a recognizer, which returns the plausible readings of a table, or none if the table lacks its pattern.
"""
