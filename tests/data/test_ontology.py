"""Ontologies that are built from Python objects."""

import pytest

import rulealg as ra
from rulealg import has
from tests.helpers.ontologies import FOOD_PARENTS, IS_YES


def test_an_ontology_from_python():
    pandas = pytest.importorskip("pandas")
    ontology = ra.Ontology(FOOD_PARENTS)
    assert ontology == ra.Ontology(list(FOOD_PARENTS.items())) == ra.Ontology(pandas.DataFrame(FOOD_PARENTS.items()))
    annotated_ontology = ontology.with_annotations({7: ["pear", "cod"]})
    assert annotated_ontology.ancestors(7) == ["cod", "fish", "food", "fruit", "pear", "plant"]
    db = ra.Database.from_table({"eats": ["apple", "cod", "kale"]})
    assert db.count(has(ra.item("eats", ontology.term("plant")))) == db.with_taxonomy(ontology).count(has("plant")) == 2
    with pytest.raises(ra.InvalidValue, match="cycle"):
        ontology.with_annotations({"food": "pear"})
    with pytest.raises(ra.UnknownLabel, match="Did you mean 'plant'"):
        ontology.term("plnt")
    with pytest.raises(ra.InvalidValue, match="No column contains an entity"):
        ra.hedwig(ra.Database.from_table({"label": [0, 1], "a": ["x", "y"]}), ontology=ontology)
    with pytest.raises(ra.InvalidType, match="read_ontology"):
        ra.hedwig(db, ontology="foods.ttl")


@pytest.mark.slow
def test_a_deep_hierarchy_works_and_one_over_the_limit_raises():
    db = ra.Database.from_table({"label": ["yes", "no"] * 5, "x": ["t1500", "t0"] * 5})
    deep_ontology = ra.Ontology({f"t{level + 1}": f"t{level}" for level in range(1500)})
    assert ra.hedwig(db, IS_YES, ontology=deep_ontology)[0].precision == 1
    with pytest.raises(ra.InvalidValue, match="links"):
        ra.Ontology({level + 1: level for level in range(100_000)})


def test_a_union_keeps_the_subclass():
    class FoodOntology(ra.Ontology):
        pass

    ontology = FoodOntology(FOOD_PARENTS)
    assert type(ontology | ra.Ontology({"rye": "plant"})) is FoodOntology
    assert type(ontology.with_relation("eats", [("cod", "kale")])) is FoodOntology
