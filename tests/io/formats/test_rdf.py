"""RDF/XML against XML 1.0, OWL's constructs, SKOS labels, and Hedwig's examples."""

import gzip

import pytest

import rulealg as ra


def make_xml(declaration="", class_count=100):
    lines = [
        f'{declaration}<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xml:base="http://x.org/"'
        ' xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#">',
        *(
            f'<rdf:Description rdf:about="c{index}"><rdfs:subClassOf rdf:resource="top"/>'
            f"<rdfs:label>Café &amp; {index}</rdfs:label></rdf:Description>"
            for index in range(class_count)
        ),
        "</rdf:RDF>",
    ]
    return "\n".join(lines)


@pytest.mark.parametrize("name", ["a.rdf", "a.owl"])
def test_truncated_xml_is_rejected(read_ontology, name):
    assert len(list(read_ontology(name, make_xml()))) == 100
    with pytest.raises(ra.UnreadableFile, match=r"line 40: .*truncated"):
        read_ontology(name, "\n".join(make_xml().splitlines()[:40]))


@pytest.mark.parametrize("name", ["a.rdf", "a.owl", "a.owl.gz"])
@pytest.mark.parametrize("encoding", ["UTF-8", "ISO-8859-1", "windows-1252", "UTF-16"])
def test_xml_is_decoded_as_it_declares(read_ontology, name, encoding):
    content = make_xml(f'<?xml version="1.0" encoding="{encoding}"?>\r\n', 1).encode(encoding)
    ontology = read_ontology(name, gzip.compress(content) if name.endswith(".gz") else content)
    assert repr(ontology.term("http://x.org/c0")) == "Café & 0"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (make_xml().encode("latin-1"), "line 2: .*not in the declared encoding"),
        (make_xml('<?xml version="1.0" encoding="unknown"?>'), "Save it as UTF-8"),
        ('<Ontology xmlns="http://www.w3.org/2002/07/owl#"><SubClassOf/></Ontology>', "OWL/XML"),
    ],
    ids=["undeclared encoding", "unknown encoding", "OWL/XML"],
)
def test_other_xml_is_rejected(read_ontology, content, message):
    with pytest.raises(ra.UnreadableFile, match=message):
        read_ontology("a.owl", content)


def test_an_owl_file_of_turtle_may_start_with_an_address(read_ontology):
    text = "<http://x.org/a> <http://www.w3.org/2004/02/skos/core#broaderTransitive> <http://x.org/b> ."
    assert list(read_ontology("a.owl", text)) == [("http://x.org/a", "http://x.org/b")]


@pytest.mark.parametrize(
    "statements",
    [
        ['skos:prefLabel "Right"@en', 'skos:altLabel "Wrong"@en', 'skos:hiddenLabel "Wrong"@en'],
        ['skos:prefLabel "Right"@de', 'skos:altLabel "Wrong"@en'],
        ['skos:prefLabel "Right"@en-GB', 'rdfs:label "Wrong"@en'],
        ['skos:prefLabel "Right"', 'skos:prefLabel "Wrong"@fr'],
        ['rdfs:label "Right"@en', 'skos:prefLabel "Wrong"@enm'],
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_the_title_is_the_preferred_label(read_ontology, statements, step):
    text = f"""@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
        @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        <http://x.org/a> skos:broader <http://x.org/b> ; {" ; ".join(statements[::step])} ."""
    assert repr(read_ontology("a.ttl", text).term("http://x.org/a")) == "Right"


def test_a_labelled_node_that_is_no_example_is_skipped_with_a_warning(tmp_path):
    (tmp_path / "a.n3").write_text("""@prefix h: <http://kt.ijs.si/hedwig#> . @prefix : <http://x.org/> .
        :e1 a h:Example ; h:class_label "+" . :e2 h:class_label "-" .""")
    with pytest.warns(ra.DataWarning, match="skipped 'http://x.org/e2'"):
        db, _ = ra.read_hedwig(tmp_path / "a.n3")
    assert db.ids == ["http://x.org/e1"]


def test_an_empty_rdf_file_warns(read_ontology):
    with pytest.warns(ra.DataWarning, match="empty"):
        assert len(read_ontology("a.ttl", "")) == 0


@pytest.mark.parametrize(
    "definition",
    ["owl:equivalentClass [ {} ]", "rdfs:subClassOf [ {} ]", "{}"],
    ids=["equivalent", "subclass", "OWL 1"],
)
def test_an_intersection_puts_a_class_under_each_operand(read_ontology, definition):
    operands = "x:pizza [ owl:intersectionOf (x:hot [ owl:onProperty x:has ; owl:someValuesFrom x:chili ]) ]"
    text = f"""@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix x: <x:> .
        @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        x:diavola {definition.format(f"owl:intersectionOf ({operands})")} ."""
    expected = ra.Ontology({"x:diavola": ["x:pizza", "x:hot"]}, relations={"x:has": {"x:diavola": "x:chili"}})
    assert read_ontology("a.ttl", text) == expected
