"""A rule with a chosen 2x2 contingency table."""

import rulealg as ra

RULE_A_TO_B = ra.itemset("a") >> ra.itemset("b")
BILLION = 10**9


def make_rule_with_table(both, body_only, head_only, neither):
    """Return a collection of the rule a => b, counted on weighted baskets that have these four cells."""
    weights = {("a", "b"): both, ("a",): body_only, ("b",): head_only, (): neither}
    baskets = [basket for basket, weight in weights.items() if weight]
    db = ra.Database.from_baskets([list(basket) for basket in baskets], weights=[weights[basket] for basket in baskets])
    return ra.Rules.of([RULE_A_TO_B], db, strict=False)
