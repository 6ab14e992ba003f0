"""A small ontology of foods, and people who eat them and know one another."""

from typing import NamedTuple

import numpy as np

import rulealg as ra

IS_YES = ra.col("label") == "yes"
FOOD_PARENTS = {
    "apple": "fruit", "pear": "fruit", "leek": "vegetable", "kale": "vegetable", "cod": "fish", "eel": "fish",
    "fruit": "plant", "vegetable": "plant", "plant": "food", "fish": "food",
}  # fmt: skip
FOODS = list(FOOD_PARENTS)[:6]  # the leaves


class Person(NamedTuple):
    """A row of `generate_people`, with the people whom that person knows."""

    eats: str
    town: str
    age: int
    friends: list[Person]


def is_kind_of(food, kind):
    """Return whether `food` is `kind` or one of its descendants."""
    return food == kind or (food in FOOD_PARENTS and is_kind_of(FOOD_PARENTS[food], kind))


def generate_people(count=400):
    """Return a table of random people, and a dict from each name to two names that it knows."""
    rng = np.random.default_rng(0)
    table = {
        "name": [f"p{index}" for index in range(count)],
        "eats": rng.choice(FOODS, count).tolist(),
        "town": rng.choice(["Ayr", "Bath", "Cork", "Deal"], count).tolist(),
        "age": rng.integers(0, 10, count),
    }
    knows = {name: rng.choice(table["name"], 2).tolist() for name in table["name"]}
    return table, knows


def link_people(table, knows):
    """Return a `Person` for each row of the result of `generate_people`."""
    person_by_name = {name: Person(*fields, friends=[]) for name, *fields in zip(*table.values())}
    for name, person in person_by_name.items():
        person.friends.extend(person_by_name[friend] for friend in knows[name])
    return list(person_by_name.values())


def mine_planted_description(is_positive, **options):
    """Label each `Person` by `is_positive`, assert that Hedwig's best rule is exact, and return its description."""
    table, knows = generate_people()
    labels = ["yes" if is_positive(person) else "no" for person in link_people(table, knows)]
    db = ra.Database.from_table({"label": labels, **table})
    ontology = ra.Ontology(FOOD_PARENTS, relations={"knows": knows})
    subgroups = ra.hedwig(db, ontology=ontology, min_support=0.05, **options).for_target("yes")
    assert (subgroups[0].precision, subgroups[0].tpr) == (1, 1), subgroups[0]
    assert subgroups.on(db).measure("quality").tolist() == subgroups.measure("quality").tolist()
    return repr(subgroups[0].description)
