"""An unbounded job for each miner. As a script, this module runs them all under an address space limit."""

import json
import resource

import numpy as np
import psutil

import rulealg as ra
from rulealg import Database, body_col, col, head_col
from rulealg.cli.commands.warmup import FEATURES

ONEHOT = np.random.default_rng(0).random((1500, 90)) < 0.8
ORDERS, ITEMS = np.nonzero(ONEHOT)
SALES_COLUMNS = {"order": ORDERS, "item": ITEMS, "day": ITEMS % 2, "price": 1 + ITEMS % 7}
SALES = Database.from_table(SALES_COLUMNS, "order", "item", utility="price")
TABLE = Database.from_table({f"c{index}": column for index, column in enumerate(ONEHOT.T)})
HUGE_COUNT = 10**9
TARGET = col("c0") == True  # noqa: E712
STATEMENT = """MINE RULE r AS SELECT DISTINCT 1..n item AS BODY, 1..n item AS HEAD FROM sales GROUP BY "order"
EXTRACTING RULES WITH SUPPORT: 0.01, CONFIDENCE: 0"""

JOBS = {
    **{
        name: lambda name=name, **options: SALES.itemsets(0.01, algorithm=name, **options)
        for name in ("auto", "apriori", "apriori_tid", "fpgrowth", "fpgrowth_projected")
    },
    **{
        kind: lambda kind=kind, **options: SALES.itemsets(0.3, kind=kind, **options)
        for kind in ("closed", "maximal", "generators")
    },
    "top itemsets": lambda **options: SALES.itemsets(top=HUGE_COUNT, **options),
    "rules": lambda **options: SALES.rules(0.01, **options),
    "top rules": lambda **options: SALES.rules(top=HUGE_COUNT, **options),
    "top rules by lift": lambda **options: SALES.rules(0.01, top=HUGE_COUNT, by="lift", **options),
    "condition": lambda **options: SALES.rules(0.01, condition=body_col("day") < head_col("day"), **options),
    "clusters": lambda **options: SALES.rules(0.01, cluster_by="day", **options),
    "MINE RULE": lambda **options: ra.mine_rule(STATEMENT, {"sales": SALES}, **options),
    "utility": lambda **options: SALES.high_utility(1, **options),
    "closed utility": lambda **options: SALES.high_utility(1, kind="closed", **options),
    "heap": lambda **options: SALES.high_utility(top=HUGE_COUNT, **options),
    "bisect": lambda **options: SALES.high_utility(top=HUGE_COUNT, strategy="bisect", **options),
    "subgroups": lambda **options: TABLE.subgroups(TARGET, top=None, depth=6, redundant=True, **options),
    "top subgroups": lambda **options: TABLE.subgroups(TARGET, top=HUGE_COUNT, depth=6, redundant=True, **options),
    "beam": lambda **options: TABLE.subgroups(
        TARGET, top=HUGE_COUNT, depth=12, search="beam", beam=HUGE_COUNT, **options
    ),
    "hedwig": lambda **options: ra.hedwig(
        TABLE, TARGET, beam=HUGE_COUNT, depth=12, min_support=0, prune=False, **options
    ),
}


def compile_kernels():
    for name in ("itemsets", "rules", "utility", "conditions", "classic", "subgroups"):
        FEATURES[name]()


def get_memory_error_name(job):
    try:
        job()
    except MemoryError as error:
        return type(error).__name__


if __name__ == "__main__":
    compile_kernels()
    get_memory_error_name(
        lambda: JOBS["MINE RULE"](memory_limit=10**7)
    )  # starts the threads, each of which maps its own heap
    get_memory_error_name(
        lambda: JOBS["auto"](memory_limit=10**7, threads=4)
    )  # and the heaps of the threads that wait for Ctrl-C
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 200_000_000, resource.RLIM_INFINITY))
    print(json.dumps({name: get_memory_error_name(lambda job=job: job(threads=2)) for name, job in JOBS.items()}))
