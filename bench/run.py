"""Time rulealg beside its peers, check the answers, and print the ratios as Markdown tables."""

import argparse
import warnings
from importlib import import_module

PARTS = [
    "itemsets", "condensed", "rules", "algebra", "startup", "classic", "loading", "storage", "minerule", "utility",
    "subgroups", "hedwig", "learn", "query_sets", "query_attributes", "query_joins", "query_groups", "query_cover",
    "query_crossing", "query_dataops",
]  # fmt: skip

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    requested_parts = parser.parse_args().parts or PARTS
    if unknown := set(requested_parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    warnings.simplefilter("ignore")
    for part in requested_parts:
        import_module(part).main()
