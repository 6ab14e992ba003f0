"""Draw the README's picture: the rules of some generated baskets. Usage: python examples/picture.py [FILE.png]"""

import sys

from matplotlib import pyplot

import rulealg as ra

MENU = """bread milk coffee butter eggs cheese tomatoes pasta apples tea jam yogurt onions rice ham honey basil olives
cereal lemons wine crackers salmon dill beer crisps salsa flour sugar yeast"""
MEALS = ["pasta tomatoes basil", "wine cheese crackers", "salmon dill lemons", "beer crisps salsa", "flour yeast"]
NAMES = MENU.split()

# Each basket has a few popular items and, every other time, most of one meal.
shopping = ra.generate_baskets(20_000, len(NAMES), 4, bundles=0).to_pandas().groupby("transaction").item.agg(list)
baskets = [[NAMES[number - 1] for number in numbers] for numbers in shopping]
for number, basket in enumerate(baskets[::2]):
    meal = MEALS[number**2 % 11 % len(MEALS)].split()
    basket += meal[number % 7 == 0 :]

rules = ra.Database.from_baskets(baskets).rules(0.002, 0.2, head_size=1)
figure, (left, right) = pyplot.subplots(1, 2, figsize=(11, 3.8), layout="constrained", width_ratios=(4, 5))
ra.plot.scatter(rules, ax=left)
ra.plot.graph(rules.where(ra.support > 0.03).one_per_itemset().maximal_body(), top=6, ax=right)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "rules.png", dpi=80)
