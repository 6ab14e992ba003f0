"""Cross-sell rules by expected revenue, month by month, from UCI's Online Retail (Chen, Sain and Guo)."""

import argparse

import duckdb

import rulealg as ra
from rulealg import col, cover, head, measures as m

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", help="Online Retail as CSV, with a row for each line of each invoice")
parser.add_argument("output", help="the .xlsx workbook to write")
parser.add_argument("--min-count", type=int, default=200, help="invoices for each rule; default: %(default)s")
parser.add_argument("--min-customers", type=int, default=100, help="customers for each rule; default: %(default)s")
arguments = parser.parse_args()

# The file has several descriptions and prices for one product, so take the most common name and the mean line total.
products = (
    duckdb.read_csv(arguments.file, dtype={"InvoiceNo": "VARCHAR", "StockCode": "VARCHAR"})
    .filter("Quantity > 0 AND UnitPrice > 0")
    .aggregate("StockCode, trim(mode(Description)) AS name, avg(Quantity * UnitPrice) AS line_total")
    .to_arrow_table()
)
sales = (
    ra.read_table(arguments.file, group_by="InvoiceNo", items="StockCode", merge_case=True)
    .where((col("Quantity") > 0) & (col("UnitPrice") > 0))
    .with_attributes(products, on="StockCode", label="name")
)

# The purchases of the head that the body adds to its base rate, times what one of them earns.
expected_revenue = (m.added_value * m.body_count * head.sum("line_total")).named("expected_revenue")
customers = cover.n_unique("CustomerID").named("customers")
best_rules = (
    sales.rules(min_count=arguments.min_count, min_confidence=0.3, head_size=1)
    .where(customers >= arguments.min_customers)
    .sort(expected_revenue)
    .group_by(head)
    .top(3, expected_revenue)
)
print(best_rules)

month = {"year": col("InvoiceDate").dt.year, "month": col("InvoiceDate").dt.month}
by_month = best_rules.on_groups(sales, month, [m.confidence, m.lift, expected_revenue], sides=True)
by_month.to_excel(arguments.output)
print(f"Wrote {len(by_month):,} rows to {arguments.output}.")
