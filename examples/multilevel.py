"""Rules at several levels of a product hierarchy, such as the Groceries data's (Hahsler, Hornik and Reutterer)."""

import argparse

import rulealg as ra

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("baskets", help="a file with one basket a line")
parser.add_argument("hierarchy", help="a table with a row for each item")
parser.add_argument("--levels", nargs="+", default=["item", "level2", "level1"], help="its columns, from the items up")
arguments = parser.parse_args()

flat = ra.read_baskets(arguments.baskets)
db = flat.with_taxonomy(ra.read_table(arguments.hierarchy), levels=arguments.levels)
query = {"min_support": 0.02, "min_confidence": 0.4, "head_size": 1}

print("Among single items:", flat.rules(**query).sort("lift"), sep="\n")
print("\nAmong the top groups:", db.roll_up(arguments.levels[-1]).rules(**query).non_redundant().sort("lift"), sep="\n")

rules = db.rules(**query, body_size=1).sort("lift")
print("\nAcross all levels:", rules, sep="\n")
print(f"\nA group tests the plain baskets too: the first holds in {len(rules[:1].satisfied_by(flat)):,} of them.")
