"""Ontologies from tables of links, and what all ontology formats share."""

import pytest

import rulealg as ra


def test_rows_above_the_header_of_a_table_are_skipped_with_a_warning(read_ontology):
    with pytest.warns(ra.DataWarning, match="skipped line 2, above the header on line 3"):
        ontology = read_ontology("a.csv", "Foods,\npear,fruit\nchild,parent\napple,fruit\n")
    assert list(ontology) == [("apple", "fruit")]


def test_one_tab_in_a_csv_file_is_not_its_separator(read_ontology):
    ontology = read_ontology("a.csv", "child,parent\ntea,hot\tdrink\ncod,fish\n")
    assert list(ontology) == [("cod", "fish"), ("tea", "hot\tdrink")]


@pytest.mark.parametrize("spelling", ["Hot Drink", "hot\u00a0drink"])
def test_two_spellings_of_an_entity_warn_or_are_merged(read_ontology, spelling, tmp_path):
    with pytest.warns(ra.DataWarning, match="merge_case"):
        ontology = read_ontology("a.csv", f"tea,{spelling}\ncocoa,hot drink\nhot drink,drink\n")
    assert ontology.ancestors("tea") == [spelling]
    assert ra.read_ontology(tmp_path / "a.csv", merge_case=True).ancestors("tea") == ["drink", "hot drink"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.obo", "[Term]\nid: x:cafe\u0301\nis_a: x:drink"),
        ("a.ttl", "<x:cafe\u0301> a <x:drink> ."),
        ("a.csv", "x:cafe\u0301,x:drink"),
    ],
)
def test_entities_are_in_composed_unicode_as_the_data_is(read_ontology, name, text):
    assert list(read_ontology(name, text)) == [("x:caf\u00e9", "x:drink")]


def test_an_unsupported_format_is_not_read_as_a_table(read_ontology):
    with pytest.raises(ra.UnreadableFile, match="jsonld files are not supported"):
        read_ontology("a.jsonld", '{"@id": "x:a", "@type": "x:b"}')
