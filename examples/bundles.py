"""The most valuable bundles in an invoice table, such as UCI's Online Retail (Chen, Sain and Guo)."""

import argparse
import sys

import rulealg as ra
from rulealg import col

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", help="a table with a row for each line of each invoice")
for option, default in (
    ("invoice", "InvoiceNo"),
    ("item", "StockCode"),
    ("quantity", "Quantity"),
    ("price", "UnitPrice"),
):
    parser.add_argument(f"--{option}", default=default, metavar="COLUMN", help="default: %(default)s")
parser.add_argument("--top", type=int, default=1000, help="default: %(default)s")
arguments = parser.parse_args()

try:
    revenue = col(arguments.quantity) * col(arguments.price)
    db = ra.read_table(arguments.file, group_by=arguments.invoice, items=arguments.item, utility=revenue)
    bundles = db.high_utility(top=arguments.top, size=(1, 5))
except ra.RulealgError as error:
    sys.exit(str(error))

print("The bundles of up to five items that earn the most:", bundles, sep="\n")

# One item that earns much, such as postage, lifts every bundle that it is in.
best_item = db.high_utility(top=1, size=1)[0]
others = db.high_utility(top=arguments.top, size=(2, 5), where=~ra.contains(best_item))
print(f"\nOf two items or more, without {best_item}:", others, sep="\n")
print(f"\n{len(others[:10].matched_by(db)):,} of {len(db):,} invoices hold one of the first ten.")
