"""Find the strongest rules in your own file of baskets, one basket a line, and the baskets that break them."""

import argparse
import sys

import rulealg as ra

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file")
parser.add_argument("--min-support", type=float, default=0.005, help="a fraction of the baskets (default: %(default)s)")
parser.add_argument("--min-confidence", type=float, default=0.3, help="a fraction (default: %(default)s)")
arguments = parser.parse_args()

try:
    db = ra.read_baskets(arguments.file)
    rules = db.rules(arguments.min_support, arguments.min_confidence, head_size=1, where=ra.lift > 1)
except ra.RulealgError as error:
    sys.exit(str(error))

strongest = rules.non_redundant().top(10, by="lift")
print(db.describe())
print(f"\nThe strongest of {len(rules):,} rules:", strongest, sep="\n")
print(f"\n{len(strongest.violated_by(db)):,} baskets hold the body of one of these but not its head.")
