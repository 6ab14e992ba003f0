"""The public collections: `Itemsets`, `Rules` and `Subgroups`."""
