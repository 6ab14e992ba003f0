"""Hedwig's refinements, relations and arguments."""

import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import has
from tests.helpers.ontologies import (
    FOOD_PARENTS,
    FOODS,
    IS_YES,
    generate_people,
    is_kind_of,
    link_people,
    mine_planted_description,
)
from tests.helpers.processes import run_python


def test_adding_a_term():
    description = mine_planted_description(lambda person: is_kind_of(person.eats, "fruit") and person.age < 5)
    assert description == "{age < 5, eats: fruit}"


def test_replacing_a_term_by_a_subclass():
    """The beam's only member starts as the parent term, and `depth` allows it no third condition."""
    rows = [("yes", "apple", "Ayr")] * 30 + [("yes", "kale", "Bath")] * 6 + [("no", "kale", "Ayr")] * 9
    rows += [("no", "apple", "Bath")] * 14 + [("no", "cod", "Ayr")] * 40 + [("no", "eel", "Bath")] * 9
    db = ra.Database.from_table(dict(zip(["label", "eats", "town"], zip(*rows))))
    options = {"ontology": ra.Ontology(FOOD_PARENTS), "beam": 1, "negations": False}
    assert repr(ra.hedwig(db, IS_YES, depth=1, **options)[0].description) == "{eats: plant}"
    assert repr(ra.hedwig(db, IS_YES, depth=2, **options)[0].description) == "{eats: apple, town=Ayr}"


def test_negating_a_term():
    def is_positive(person):
        return not is_kind_of(person.eats, "fruit") and person.town != "Ayr"

    assert mine_planted_description(is_positive, depth=2) == "{not eats: fruit, not town=Ayr}"
    with pytest.raises(AssertionError):
        mine_planted_description(is_positive, depth=2, negations=False)


def test_adding_a_relation():
    def is_positive(person):
        return any(is_kind_of(friend.eats, "fish") for friend in person.friends)

    assert mine_planted_description(is_positive, depth=2) == "{name: knows some (eats: fish)}"
    with pytest.raises(AssertionError):
        mine_planted_description(is_positive, depth=1)


def test_one_variable_takes_several_literals():
    def is_positive(person):
        return person.age >= 3 and any(
            is_kind_of(friend.eats, "fruit") and friend.town != "Ayr" for friend in person.friends
        )

    assert mine_planted_description(is_positive) == "{age >= 3, name: knows some (eats: fruit & not town=Ayr)}"


def test_a_relation_can_consume_a_variable():
    def is_positive(person):
        return any(other.eats == "eel" for friend in person.friends for other in friend.friends)

    assert mine_planted_description(is_positive) == "{name: knows some (knows some (eats: eel))}"


def test_relations_reach_other_entities_and_unlabeled_transactions():
    table, knows = generate_people()
    regions = ra.Ontology({"Kent": "England", "Avon": "England"}).with_relation("in", {"Deal": "Kent", "Bath": "Avon"})
    labels = ["yes" if town in ("Deal", "Bath") else "no" for town in table["town"]]
    subgroups = ra.hedwig(
        ra.Database.from_table({"label": labels, **table}), IS_YES, ontology=regions, depth=2, negations=False
    )
    assert repr(subgroups[0]) == "{town: in some (England)} => label=yes"
    other_db = ra.Database.from_table({"town": ["Bath", "Cork", "York"]})
    assert subgroups[0].matched_by(other_db).ids == [0]

    labels = [
        any(friend.age < 4 for friend in person.friends) if index % 2 else None
        for index, person in enumerate(link_people(table, knows))
    ]
    subgroups = ra.hedwig(
        ra.Database.from_table({"label": labels, **table}), ontology=ra.Ontology(relations={"k": knows})
    )
    assert (subgroups.left_out, repr(subgroups.for_target(True)[0].description)) == (200, "{name: k some (age < 4)}")


def test_a_rare_term_can_be_negated_and_few_integers_are_classes():
    db = ra.Database.from_table(
        {"flies": [0] * 8 + [1] * 40 + [0] * 52, "a": ["emu"] * 8 + ["tit", "jay"] * 20 + ["cat", "dog"] * 26}
    )
    ontology = ra.Ontology({"emu": "bird", "tit": "bird", "jay": "bird", "cat": "mammal", "dog": "mammal"})
    best = ra.hedwig(db, ontology=ontology).for_target(1)[0]
    assert (best.precision, best.tpr) == (1, 1)


EXAMPLE_IDS = [f"e{number}" for number in range(40)]
CAR_KINDS = {"sc": ["short", "closed"], "lo": ["long", "open"], "so": ["short", "open"], "lc": ["long", "closed"]}


@pytest.mark.parametrize(
    ("parents", "relations", "expected"),
    [
        ({"rex": "dog"}, {"owns": dict.fromkeys(EXAMPLE_IDS[10:], "rex")}, "{not id: owns some (rex)}"),
        (
            {f"{car}{example}": kinds for car, kinds in CAR_KINDS.items() for example in EXAMPLE_IDS},
            {
                "has": {
                    example: [f"sc{example}", f"lo{example}"]
                    if example in EXAMPLE_IDS[:10]
                    else [f"so{example}", f"lc{example}"]
                    for example in EXAMPLE_IDS
                }
            },
            "{id: has some (closed & short)}",
        ),
        (
            {f"c{example}": "dog" if example in EXAMPLE_IDS[:10] else "cat" for example in EXAMPLE_IDS},
            {
                name: {f"{subject_prefix}{example}": f"{object_prefix}{example}" for example in EXAMPLE_IDS}
                for name, subject_prefix, object_prefix in (("r", "", "a"), "sab", "tbc")
            },
            "{id: r some (s some (t some (dog)))}",
        ),
    ],
    ids=["a negated relation", "two literals that are independent of the target alone", "a chain of three"],
)
def test_relations_that_no_single_refinement_reveals(parents, relations, expected):
    db = ra.Database.from_table({"label": ["yes"] * 10 + ["no"] * 30, "id": EXAMPLE_IDS})
    assert repr(ra.hedwig(db, IS_YES, ontology=ra.Ontology(parents, relations=relations))[0].description) == expected


def test_relations_do_not_leak_the_target():
    labels = np.random.default_rng(0).choice(["yes", "no"], 200).tolist()
    db = ra.Database.from_table({"label": labels, "id": range(200)})
    identity_ontology = ra.Ontology(relations={"is": {index: index for index in range(200)}})
    assert not ra.hedwig(db, ontology=identity_ontology).significant()
    baskets = ra.Database.from_baskets([["apple"], ["apple", "cod"], ["cod"], ["kale"]] * 5)
    subgroups = ra.hedwig(baskets, has("apple"), ontology=ra.Ontology(FOOD_PARENTS))
    values = [condition.value for subgroup in subgroups for condition in subgroup.description]
    assert {value.name for value in values if isinstance(value, ra.Concept)} <= {"cod"}


@given(st.data())
def test_covers_equal_a_direct_evaluation_of_the_description(data):
    entity_ids = st.integers(0, 11)
    knows = data.draw(st.lists(st.tuples(entity_ids, entity_ids), min_size=5, max_size=30))
    eats = data.draw(st.lists(st.lists(st.sampled_from(FOODS), max_size=2), min_size=12, max_size=12))
    score = data.draw(st.lists(st.integers(0, 5), min_size=12, max_size=12))
    ontology = ra.Ontology(FOOD_PARENTS, annotations=dict(enumerate(eats)), relations={"knows": knows})
    db = ra.Database.from_table({"score": score, "id": range(12)})

    def is_satisfied(entity, value):
        if isinstance(value, ra.Not):
            return not is_satisfied(entity, value.value)
        if isinstance(value, ra.Related):
            return any(
                all(is_satisfied(other, inner.value) for inner in value.description)
                for subject, other in knows
                if subject == entity
            )
        if isinstance(value, ra.Concept):
            return entity == value.name or any(is_kind_of(food, value.name) for food in eats[entity])
        return entity == value

    def count_literals(value):
        value = value.value if isinstance(value, ra.Not) else value
        return 1 + sum(count_literals(inner.value) for inner in getattr(value, "description", ()))

    subgroups = ra.hedwig(
        db, ontology=ontology, entities="id", depth=4, min_support=0.2, prune=data.draw(st.booleans())
    )
    for subgroup in subgroups:
        rows = [
            row for row in range(12) if all(is_satisfied(row, condition.value) for condition in subgroup.description)
        ]
        assert (list(subgroup.cover.search(1)), subgroup.count) == (rows, len(rows))
        assert subgroup.quality == pytest.approx(
            len(rows) ** 0.5 * (np.mean([score[row] for row in rows]) - np.mean(score))
        )
        assert subgroup.support >= 0.2
        assert sum(count_literals(condition.value) for condition in subgroup.description) <= 4
    assert len({subgroup.cover for subgroup in subgroups}) == len(subgroups) <= 20


@pytest.mark.slow
def test_shuffled_labels_are_rarely_significant():
    table, knows = generate_people(100)
    rng = np.random.default_rng(1)
    ontology = ra.Ontology(FOOD_PARENTS, relations={"knows": knows})
    databases = (ra.Database.from_table({"label": rng.choice(["yes", "no"], 100), **table}) for _ in range(20))
    assert sum(bool(ra.hedwig(db, IS_YES, ontology=ontology, depth=3).significant()) for db in databases) <= 1


def test_rules_with_terms_and_relations_are_saved(tmp_path):
    table, knows = generate_people(100)
    db = ra.Database.from_table({"label": np.random.default_rng(0).choice(["yes", "no"], 100), **table})
    ontology = ra.Ontology(FOOD_PARENTS, relations={"knows": knows})
    subgroups = ra.hedwig(db, ontology=ontology, prune=False)
    for collection in (subgroups, subgroups.rules()):
        collection.save(tmp_path / "s.rulealg")
        assert list(map(repr, ra.load(tmp_path / "s.rulealg").on(db))) == list(map(repr, collection))
    assert pickle.loads(pickle.dumps(ontology)) == ontology


@pytest.mark.slow
def test_results_are_independent_of_the_hash_seed():
    program = (
        "from tests.helpers.ontologies import mine_planted_description\n"
        "print(mine_planted_description(lambda person: any(friend.age > 5 for friend in person.friends), prune=False))"
    )
    assert run_python("-c", program, PYTHONHASHSEED=1).stdout == run_python("-c", program, PYTHONHASHSEED=2).stdout


def test_thresholds_and_filters_match_those_of_subgroups():
    table, _ = generate_people()
    db = ra.Database.from_table({"label": np.where(table["age"] > 6, "yes", "no"), **table})
    subgroups = ra.hedwig(db)
    assert list(ra.hedwig(db, top=2)) == [*subgroups.for_target("no")[:2], *subgroups.for_target("yes")[:2]]
    assert ra.hedwig(db, min_quality=0.2) == subgroups.where(ra.quality >= 0.2) != subgroups
    assert ra.hedwig(db, where=ra.contains("age >= 7")) == subgroups.where(ra.contains("age >= 7")) != subgroups[:0]
    assert ra.hedwig(db, min_count=40) == subgroups
    for miner in (ra.hedwig, ra.Database.subgroups):
        with pytest.raises(ra.InvalidValue, match="min_count"):
            miner(db, "label", min_support=0.1, min_count=5)
        with pytest.raises(ra.InvalidType, match="Use depth="):
            miner(db, "label", max_len=2)
    with pytest.raises(ra.InvalidValue, match="looks like an id"):
        ra.hedwig(ra.Database.from_table({"row": np.arange(400), **table}))


def test_iris(data):
    subgroups = ra.hedwig(ra.read_arff(data / "tables" / "iris.arff"), "class")
    assert subgroups.for_target("Iris-versicolor")[0].wracc >= 0.186


@pytest.mark.parametrize(
    ("directory", "file", "label", "term", "wracc"),
    [
        ("numbers", "data.n3", "+", "OddVariable", 0.25),
        ("finance", "data.n3", "B", "Greece", 0.1),
        ("cities", "Cities_clusters.csv", "2", "Municipality", 0.2),
    ],
)
def test_example_data_of_the_original_program(data, directory, file, label, term, wracc):
    db, ontology = ra.read_hedwig(data / "ontologies" / directory / file, data / "ontologies" / directory / "ontology")
    best = ra.hedwig(db, ontology=ontology).for_target(label)[0]
    assert term in repr(best)
    assert best.wracc >= wracc


def test_the_gene_ontology_study(data):
    directory = data / "ontologies" / "go"
    genes = (directory / "population").read_text().split()
    study = set((directory / "study").read_text().split())
    db = ra.Database.from_table({"label": ["yes" if gene in study else "no" for gene in genes], "gene": genes})
    ontology = ra.read_ontology(directory / "goslim_generic.obo", directory / "slim_association")
    subgroups = ra.hedwig(
        db, IS_YES, ontology=ontology, min_support=0.01, quality="chi_squared", negations=False, depth=1
    )
    descriptions = [repr(subgroup.description) for subgroup in subgroups.significant()]
    assert "{gene: cellular protein modification process}" in descriptions
