"""Hedwig on ontologies and examples that are read from files."""

import socket

import pytest

import rulealg as ra
from rulealg import col
from tests.helpers.ontologies import IS_YES

TURTLE = """@prefix : <http://example.org/food#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . <> owl:imports <http://127.0.0.1:PORT/more.ttl> .
:fruit a owl:Class ; rdfs:subClassOf :plant ; rdfs:label "Obst"@de, "Fruit"@en, "Fruta"@es .
:apple a :fruit ; :grows :tree . :fruit rdfs:subClassOf [ owl:onProperty :has ; owl:someValuesFrom :seed ] .
"""
XML = """<?xml version="1.0"?><!DOCTYPE rdf:RDF [<!ENTITY f "http://example.org/food#">]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#"
 xmlns:owl="http://www.w3.org/2002/07/owl#" xmlns="http://example.org/food#">
<owl:Ontology rdf:about=""><owl:imports rdf:resource="http://127.0.0.1:PORT/more.owl"/></owl:Ontology>
<owl:Class rdf:about="&f;fruit"><rdfs:subClassOf rdf:resource="&f;plant"/><rdfs:label>Fruit</rdfs:label></owl:Class>
<fruit rdf:about="&f;apple"><grows rdf:resource="&f;tree"/></fruit></rdf:RDF>
"""
OBO = """import: http://127.0.0.1:PORT/more.obo\n
[Term]\nid: fruit\nname: Fruit\nis_a: plant ! Plant\n\n[Term]
id: apple\nrelationship: part_of fruit\nrelationship: grows tree
"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.ttl", TURTLE), ("a.N3", TURTLE), ("a.owl", TURTLE), ("a.owl", XML), ("a.rdf", XML), ("a.obo", OBO),
        ("a.tsv", "apple\tfruit; red\n\nfruit\tplant\n"), ("a.csv", "apple;fruit;red\nfruit;plant\n"),
        ("a.csv", "Foods,,\nParent,note,Child\nfruit,plant,apple\nplant,apple,fruit\n"),
        ("a.csv", "\ufeffchild,parent\r\napple,fruit;red\r\nfruit,plant"),
    ],
)  # fmt: skip
def test_each_format_is_read_and_nothing_is_fetched(name, text, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        (tmp_path / name).write_bytes(text.replace("PORT", str(server.getsockname()[1])).encode())
        ontology = ra.read_ontology(tmp_path)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert ontology == ra.read_ontology(tmp_path / name)
    db = ra.Database.from_table({"label": ["yes", "yes", "no"], "x": ["apple", "fruit", "plant"]})
    assert repr(ra.hedwig(db, IS_YES, ontology=ontology)[0].description) == (
        "{x: Fruit}" if "Fruit" in text else "{x: fruit}"
    )
    assert any(relation.endswith("grows") for relation in ontology.relations) == ("grows" in text)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.ttl", "@prefix : <a#> .\n:a :b", "line 3.*not Turtle"), ("a.rdf", "<a", "not RDF/XML"),
        ("a.obo", "[Term]\nname: x", "no id"), ("a.obo", "a: b", "not OBO"), ("a.txt", "a\nb", "Expected rows"),
        ("a.tsv", "a\tb\n\tc", "line 2"),
    ],
)  # fmt: skip
def test_invalid_files_raise(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(ra.UnreadableFile, match=message):
        ra.read_ontology(tmp_path / name)


def test_blank_nodes_are_entities_and_quoted_formulas_are_ignored(tmp_path):
    (tmp_path / "a.n3").write_text("@prefix : <http://x.org/> . :e1 :car [ a :Short ] . { :e1 a :A } => { :e1 a :B } .")
    ontology = ra.read_ontology(tmp_path / "a.n3")
    assert ([parent for _, parent in ontology], ontology.relations) == (["http://x.org/Short"], ["http://x.org/car"])


def test_formats_of_the_original_program(tmp_path):
    (tmp_path / "a.csv").write_text("id;cod;other;kind\ne1;1;https://x.org/pear;2\ne2;0;0;1\ne3;1;;1\n")
    db, _ = ra.read_hedwig(tmp_path / "a.csv")
    rows = [("e1", "2", "cod"), ("e1", "2", "https://x.org/pear"), ("e2", "1", None), ("e3", "1", "cod")]
    assert db.to_polars().rows() == rows
    assert ra.hedwig(db).targets == [col("class") == "1", col("class") == "2"]

    (tmp_path / "a.n3").write_text("""@prefix h: <http://kt.ijs.si/hedwig#> . @prefix : <http://x.org/> .
        :holds a h:SpecializationPredicate . :sea :holds :cod .
        :e1 a h:Example ; h:score 0 ; h:annotated_with [ h:annotation :cod ] .
        :e4 a h:Example ; h:score 0 ; h:annotated_with [ h:annotation :cod ] .
        :e2 a h:Example ; h:score 9 ; :cites :e1 . :e3 a h:Example ; h:score "1.5" ; :cites :e2 .""")
    db, ontology = ra.read_hedwig(tmp_path / "a.n3", tmp_path / "a.n3")
    assert ontology.ancestors("http://x.org/cod") == ["http://x.org/sea"]
    best = ra.hedwig(db, ontology=ontology)[0]
    assert (best.target, best.target_mean, best.count) == ("score", 9, 1)
    assert "cites some" in repr(best)
