"""The formulas behind `rulealg.measures`, by family."""
