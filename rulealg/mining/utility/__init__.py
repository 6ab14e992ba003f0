"""High-utility itemset mining."""
