"""A whole mining process on 23 sales rows: select, bin, mine, cross over, mine again, and post-process."""

from pathlib import Path

import rulealg as ra
from rulealg import body_contains, col

db = ra.read_table(Path(__file__).with_name("sales.csv"), group_by="t_id")
db = db.discretize("customer_age", edges=[20, 30, 40, 50])

by_card = db.where(col("payment") == "credit_card")
rules = by_card.rules(body="item", head="customer_age", min_support=0.25, min_confidence=0.5)
print("What the purchases by card say about a customer's age:", rules.sort(), sep="\n")

ski_rules = rules.where(body_contains("ski_pants"))
exceptions = ski_rules.violated_by(db)
print("\nTransactions that break a rule about ski pants:", exceptions.ids)
print("What sells together in them:", exceptions.rules(items="item", min_support=0, min_confidence=0.9), sep="\n")

unexplained = ski_rules.unexplained_in(db)
print("\nRows that no such rule accounts for:", unexplained)
print("What sells together in them:", unexplained.rules(items="item", min_support=0, min_confidence=0.9), sep="\n")

print("\nWith two items in the body:", rules.body_size(2), sep="\n")
print("\nWith the largest body for their head:", rules.maximal_body(), sep="\n")
