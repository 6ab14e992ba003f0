"""OBO files, against the 1.4 grammar."""

import pytest

import rulealg as ra


@pytest.mark.parametrize(
    "clauses",
    [
        "is_a: X:2  ! mid",
        "is_a: X:2! mid",
        "is_a:X:2\t!mid {a=b}",
        "  is_a: X:2 ",
        "\nis_a: X:2",
        "! a comment\nis_a: X:2",
        "is_a: X\\:2",
        'is_a: X:2 {source="a {b} ! c", note="\\"}"} ! mid',
        "is_a: X:2{source=PMID:1}",
        "relationship: part_of X:2",
        'relationship: BFO:0000050   X:2 {minCardinality="1"} ! part of mid',
        "relationship: within X:2\n\n[Typedef]\nid: within\nis_a: overlaps\nxref: BFO:0000050 ! part of",
        'def: "No references"\nxref: Wikipedia:Big cat\ncreation_date: 12/3/2009\nis_a: X:2',
        "is_a: X:2\n[Term]\nid: X:3\nis_a: X:2\nis_obsolete: true ! since 2020",
        "\n[Term]  ! the same term again\nis_a: X:2\nid: X:1",
        "[Instance]\nid: X:1\ninstance_of: X:2",
    ],
)
def test_each_spelling_of_an_obo_link(read_ontology, clauses):
    ontology = read_ontology("a.obo", f"! exported\nformat-version: 1.4\n[Term]\nid: X:1\n{clauses}")
    assert (list(ontology), len(ontology), ontology.relations) == ([("X:1", "X:2")], 2, [])


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("big cat  ! a comment", "big cat"),
        ('big cat {source="x"}', "big cat"),
        ("N-{2-[acetyl]ethyl}amine", "N-{2-[acetyl]ethyl}amine"),
        (r"Yahoo\! \{a=b\}\, c\Wd", "Yahoo! {a=b}, c d"),
        ('5" tall', '5" tall'),
    ],
)
def test_an_obo_name(read_ontology, value, expected):
    assert repr(read_ontology("a.obo", f"[Term]\nid: X:1\nname: {value}\n").term("X:1")) == expected


def test_an_obo_relation_and_alternative_id(read_ontology):
    ontology = read_ontology("a.obo", '[Term]\nid: a\nalt_id: old  ! x\nrelationship: eats b {source="}"}\n')
    assert ontology == ra.Ontology({"old": "a"}, relations={"eats": {"a": "b"}})


@pytest.mark.parametrize("qualifiers", ['gci_filler="T:1", gci_relation="part_of"', 'cardinality="0"'])
def test_a_conditional_or_negated_obo_link_is_skipped_with_a_warning(read_ontology, qualifiers):
    with pytest.warns(ra.DataWarning, match="relationship: part_of c"):
        ontology = read_ontology("a.obo", f"[Term]\nid: a\nis_a: b\nrelationship: part_of c {{{qualifiers}}}\n")
    assert list(ontology) == [("a", "b")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("is_a: X:2 mid", "line 3: Expected one id"),
        ("is_a:", "line 3: Expected one id"),
        ('is_a: X:2{source="a', "line 3: Expected one id"),
        ("relationship: part_of", "line 3: Expected a relation and an id"),
        ("is_a X:2", "line 3: This is not OBO"),
        ("[Ter", "line 3: This is not OBO"),
        ("\nid: X:2", "line 1: .*several ids"),
    ],
)
def test_a_malformed_obo_line_is_rejected(read_ontology, line, message):
    with pytest.raises(ra.UnreadableFile, match=message):
        read_ontology("a.obo", f"[Term]\nid: X:1\n{line}\n")
