"""The mining algorithms.

A call goes through four layers:

1. A *request* (`requests`) holds the validated arguments.
2. A *job* (`itemsets.job`, `rules.job`, `utility.job`) binds a request to a database, and converts it to `Constraints`.
3. A *miner* converts the constraints to a problem for a kernel, and its output to a `PatternTable`.
4. A *search* owns the kernel's memory, and calls it until it is done.
"""
