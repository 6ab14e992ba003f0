"""Who fell ill after a dinner? The answer needs an ontology of the dishes, and who sat beside whom."""

import numpy as np

import rulealg as ra

KINDS = {
    "oysters": "shellfish", "mussels": "shellfish", "prawns": "shellfish", "cod": "fish", "trout": "fish",
    "shellfish": "seafood", "fish": "seafood", "beef": "meat", "lamb": "meat", "risotto": "vegetarian",
}  # fmt: skip

# Made-up guests. Those of 40 and over fell ill if a neighbour had shellfish to share.
random, guests = np.random.default_rng(0), np.array([f"guest {number}" for number in range(300)])
dish = random.choice([each for each in KINDS if each not in KINDS.values()], len(guests))
age, shellfish = random.choice([20, 30, 40, 50, 60], len(guests)), np.isin(dish, ["oysters", "mussels", "prawns"])
ill = (age >= 40) & (np.roll(shellfish, 1) | np.roll(shellfish, -1))
db = ra.Database.from_table({"health": np.where(ill, "ill", "well"), "guest": guests, "dish": dish, "age": age})

neighbours = {guest: [left, right] for guest, left, right in zip(guests, np.roll(guests, 1), np.roll(guests, -1))}
ontology = ra.Ontology(KINDS).with_relation("beside", neighbours)

found = ra.hedwig(db, ontology=ontology)  # the first column is the label
print(found.for_target("ill").significant()[:3])
