"""RDF files, as the statements that bear on an ontology. Nothing that a file refers to is fetched."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize
from xml.parsers import expat

from isal import igzip, isal_zlib

from rulealg.data.entity_graph import LabelPairs
from rulealg.io.diagnostics import warn_about_data
from rulealg.model.items import Label
from rulealg.runtime.files import create_file_error, get_format_suffix, read_text_blocks
from rulealg.runtime.lazy import import_optional

FORMATS = {".ttl": "TURTLE", ".n3": "N3", ".nt": "N_TRIPLES", ".rdf": "RDF_XML", ".owl": "RDF_XML", ".xml": "RDF_XML"}

HEDWIG = "http://kt.ijs.si/hedwig#"
_W3 = "http://www.w3.org/"
_OWL = f"{_W3}2002/07/owl#"
_RDFS = f"{_W3}2000/01/rdf-schema#"
_SKOS = f"{_W3}2004/02/skos/core#"
_RDF = f"{_W3}1999/02/22-rdf-syntax-ns#"
_TYPE = f"{_RDF}type"
_PARENT_PREDICATES = {
    _TYPE,
    f"{_RDFS}subClassOf",
    f"{_SKOS}broader",
    f"{_SKOS}broaderTransitive",
    f"{HEDWIG}partOf",
    "http://purl.obolibrary.org/obo/BFO_0000050",
}
_CHILD_PREDICATES = {f"{_SKOS}narrower", f"{_SKOS}narrowerTransitive"}
_TITLE_PREDICATES = {f"{_RDFS}label", f"{_SKOS}prefLabel"}
_XML_START = re.compile(rb"[\x80-\xff\s]*<([?!]|[\w:.-]+\s)")  # unlike Turtle's <http://...>
_XML_ERROR_CAUSES = {
    expat.errors.XML_ERROR_NO_ELEMENTS: "the file ends before its root element does, so it is truncated",
    expat.errors.XML_ERROR_INVALID_TOKEN: "an unescaped & or <, or a byte that is not in the declared encoding",
}
_BLANK_PREFIX = "_:"
_BUILTIN_NAMESPACES = (_OWL, _RDFS, _SKOS, _RDF, f"{_W3}2001/XMLSchema#", f"{_W3}2000/10/swap/", HEDWIG)


type StringPairs = list[tuple[str, str]]


def is_rdf_file(path: Path) -> bool:
    """Return whether the extension of `path` is that of an RDF syntax."""
    return get_format_suffix(path) in FORMATS


class OntologyParts(NamedTuple):
    """What an `Ontology` is built from."""

    links: list[LabelPairs]  # children and their parents
    relations: dict[str, list[LabelPairs]]  # the subjects and objects of each other relation
    titles: dict[str, str]  # the display name of each entity


class Statements:
    """The triples of some RDF files, grouped by predicate. A node is its IRI, or `_:` and a number if it is blank.

    Parameters
    ----------
    paths : iterable of Path
        The files.
    encoding : str
        The encoding of all files but XML, which declares its own.
    """

    def __init__(self, paths: Iterable[Path], encoding: str) -> None:
        self._node_pairs = defaultdict[str, StringPairs](list)  # subjects and objects, by predicate
        self._literal_pairs = defaultdict[str, StringPairs](list)  # likewise, for Hedwig's predicates with literals
        self._titles_by_rank = defaultdict[tuple[bool, ...], dict[str, str]](dict)
        self._blank_numbers = count()
        for path in paths:
            self._read_file(path, encoding)
        self._unfold_intersections()
        self._unfold_restrictions()

    def _read_file(self, path: Path, encoding: str) -> None:
        """Add the triples of one file."""
        oxigraph = import_optional("pyoxigraph")
        syntax = _detect_syntax(path)
        text = _read_xml(path) if syntax == "RDF_XML" else "".join(read_text_blocks(path, encoding))
        text = normalize("NFC", text)
        if not text.strip():
            warn_about_data([], f"{path}: the file is empty.")
        rdf_format = getattr(oxigraph.RdfFormat, syntax)
        literal_type = oxigraph.Literal
        iri_type = oxigraph.NamedNode
        default_graph_type = oxigraph.DefaultGraph
        blank_names = defaultdict[object, str](lambda: f"{_BLANK_PREFIX}{next(self._blank_numbers)}")
        try:
            for subject, predicate, value, graph in oxigraph.parse(text, rdf_format, base_iri="file:///", lenient=True):
                if type(graph) is not default_graph_type:  # a formula of N3 is quoted, not asserted
                    continue
                subject_name = subject.value if type(subject) is iri_type else blank_names[subject]
                predicate_iri = predicate.value
                if type(value) is not literal_type:
                    object_name = value.value if type(value) is iri_type else blank_names[value]
                    self._node_pairs[predicate_iri].append((subject_name, object_name))
                elif predicate_iri in _TITLE_PREDICATES:
                    self._titles_by_rank[_rank_title(predicate_iri, value.language)][subject_name] = value.value
                elif predicate_iri.startswith(HEDWIG):
                    self._literal_pairs[predicate_iri].append((subject_name, value.value))
        except SyntaxError as error:
            raise create_file_error(path, f"This is not {rdf_format.name}. {error.msg}.", error.lineno) from None

    def _unfold_intersections(self) -> None:
        """Make a class that is defined as, or lies under, an `owl:intersectionOf` a subclass of each operand."""
        lists = dict(self._node_pairs[f"{_OWL}intersectionOf"])
        if not lists:
            return
        firsts = dict(self._node_pairs[f"{_RDF}first"])
        rests = dict(self._node_pairs[f"{_RDF}rest"])
        superclasses = self._node_pairs[f"{_RDFS}subClassOf"]
        pending = list(lists.items())
        for subject, node in [*superclasses, *self._node_pairs[f"{_OWL}equivalentClass"]]:
            if node.startswith(_BLANK_PREFIX) and node in lists:
                pending.append((subject, lists[node]))
        visited = set()  # a malformed list can be cyclic
        while pending:
            subject, list_node = pending.pop()
            if subject.startswith(_BLANK_PREFIX) or list_node not in firsts or (subject, list_node) in visited:
                continue
            visited.add((subject, list_node))
            operand = firsts[list_node]
            superclasses.append((subject, operand))
            if operand.startswith(_BLANK_PREFIX) and operand in lists:
                pending.append((subject, lists[operand]))
            if list_node in rests:
                pending.append((subject, rests[list_node]))

    def _unfold_restrictions(self) -> None:
        """Turn "is a subclass of a restriction to some value of a property" into a pair of that property.

        That is how OWL states, by way of a blank node, that a hand is part of some arm.
        """
        properties = dict(self._node_pairs[f"{_OWL}onProperty"])
        values = dict(self._node_pairs[f"{_OWL}someValuesFrom"])
        for subject, restriction in list(self._node_pairs[f"{_RDFS}subClassOf"]):
            if restriction in properties and restriction in values:
                self._node_pairs[properties[restriction]].append((subject, values[restriction]))

    def get_instances(self, class_iri: str) -> list[str]:
        """Return the nodes whose `rdf:type` is `class_iri`."""
        return [subject for subject, node in self._node_pairs[_TYPE] if node == class_iri]

    def get_literals(self, predicate_iri: str) -> StringPairs:
        """Return the subject and the literal of each triple with `predicate_iri`, which is in Hedwig's namespace."""
        return self._literal_pairs[predicate_iri]

    def get_annotations(self) -> StringPairs:
        """Return a pair for each of Hedwig's examples and each term that annotates it."""
        terms_by_node = defaultdict(list)
        for node, term in self._node_pairs[f"{HEDWIG}annotation"]:
            terms_by_node[node].append(term)
        annotated_with = self._node_pairs[f"{HEDWIG}annotated_with"]
        return [(example, term) for example, node in annotated_with for term in terms_by_node[node]]

    def extract_ontology_parts(self) -> OntologyParts:
        """Return the links, relations and titles. Nodes in the namespaces of RDF, OWL and the like are no entities."""
        parent_predicates = {*_PARENT_PREDICATES, *self.get_instances(f"{HEDWIG}GeneralizationPredicate")}
        child_predicates = {*_CHILD_PREDICATES, *self.get_instances(f"{HEDWIG}SpecializationPredicate")}
        parts = OntologyParts(links=[], relations={}, titles={})
        for predicate, pairs in self._node_pairs.items():
            if predicate in parent_predicates:
                parts.links.append(_select_links(pairs))
            elif predicate in child_predicates:
                parts.links.append(_select_links([(child, parent) for parent, child in pairs]))
            elif not predicate.startswith(_BUILTIN_NAMESPACES):
                subjects, objects = _select_entity_pairs(pairs, _BUILTIN_NAMESPACES)
                if subjects:
                    parts.relations[predicate] = [(subjects, objects)]
        for rank in sorted(self._titles_by_rank):  # a better title overwrites a worse one
            parts.titles.update(self._titles_by_rank[rank])
        return parts


@cache
def _rank_title(predicate: str, language: str | None) -> tuple[bool, ...]:
    """Return a key that is highest for the best title: English or untagged first, then `prefLabel` before `label`."""
    is_english = language is not None and language.lower().partition("-")[0] == "en"
    return is_english or language is None, predicate == f"{_SKOS}prefLabel", is_english


def _detect_syntax(path: Path) -> str:
    """Return pyoxigraph's name for the syntax. Protégé saves both XML and Turtle as .owl."""
    if get_format_suffix(path) != ".owl":
        return FORMATS[get_format_suffix(path)]
    start = _read_bytes(path, 4096).replace(b"\0", b"")  # XML may be UTF-16
    return "RDF_XML" if _XML_START.match(start) else "TURTLE"


def _read_bytes(path: Path, size: int = -1) -> bytes:
    """Return the first `size` bytes of a file, or all. A `.gz` file is decompressed."""
    open_file = igzip.open if path.suffix.lower() == ".gz" else open
    try:
        with open_file(path, "rb") as file:
            return bytes(file.read(size))
    except (OSError, EOFError, isal_zlib.error) as error:
        raise create_file_error(path, f"{getattr(error, 'strerror', None) or error}.") from None


def _read_xml(path: Path) -> str:
    """Return the markup of a well-formed XML file, decoded as it declares, without its XML declaration.

    pyoxigraph reads only UTF-8, and accepts a document that ends before its root element does.
    """
    parts: list[str] = []
    parser = expat.ParserCreate()
    parser.XmlDeclHandler = lambda version, encoding, standalone: None
    parser.DefaultHandler = parts.append
    content = _read_bytes(path)
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        cause = _XML_ERROR_CAUSES.get(expat.ErrorString(error.code), expat.ErrorString(error.code))
        raise create_file_error(path, f"This is not RDF/XML: {cause}.", error.lineno) from None
    except (LookupError, ValueError) as error:
        raise create_file_error(path, f"Cannot decode its declared encoding: {error}. Save it as UTF-8.", 1) from None
    root_tag = next(part for part in parts if re.match(r"<\w", part))
    if re.match(r"<(\w+:)?Ontology\s", root_tag):
        raise create_file_error(path, "This is OWL/XML, not RDF/XML. Save it as RDF/XML or Turtle.")
    return "".join(parts)


def _select_links(pairs: StringPairs) -> LabelPairs:
    """Return the children and parents that are entities. A blank parent is a construct of OWL, and no entity."""
    return _select_entity_pairs(pairs, (*_BUILTIN_NAMESPACES, _BLANK_PREFIX))


def _select_entity_pairs(pairs: StringPairs, excluded_object_prefixes: tuple[str, ...]) -> LabelPairs:
    """Return the subjects and objects of `pairs`, except where the subject is built in or the object is excluded."""
    pairs = [
        pair
        for pair in pairs
        if not (pair[1].startswith(excluded_object_prefixes) or pair[0].startswith(_BUILTIN_NAMESPACES))
    ]
    return unzip_pairs(pairs)


def unzip_pairs(pairs: list[tuple[Label, Label]]) -> LabelPairs:
    """Return the first elements and the second elements of `pairs`."""
    return [first for first, _ in pairs], [second for _, second in pairs]
