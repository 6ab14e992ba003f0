"""The hierarchy, relations and names in an OBO 1.2 or 1.4 file.

Only the clauses that bear on them are parsed. A full parser of the 1.4 grammar rejects a whole file for one
nonconforming `def`, `xref` or `creation_date`, which published ontologies often have.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from rulealg.errors import format_names
from rulealg.io.diagnostics import warn_about_data
from rulealg.runtime.files import create_file_error, read_text_blocks

_PART_OF = frozenset({"part_of", "OBO_REL:part_of", "BFO:0000050", "http://purl.obolibrary.org/obo/BFO_0000050"})
_ID_COUNTS = {"id": 1, "is_a": 1, "instance_of": 1, "alt_id": 1, "relationship": 2}  # in the value of each tag

_MALFORMED_LINE = re.compile(r"\n[ \t]*+(?![\w-]++[ \t]*+:|\[\w++\][ \t]*+[!\n]|[!\n]|\Z)")
_RELEVANT_LINE = re.compile(
    rf"\n[ \t]*+(?:\[(\w++)\]|({'|'.join(_ID_COUNTS)}|name|is_obsolete|xref(?=.*BFO))[ \t]*+:(.*))"
)
_QUOTED = r'"(?:\\.|[^"\\])*+"'
_QUALIFIERS = rf'\{{[ \t]*+[^\s={{}}]++[ \t]*+=(?:{_QUOTED}|\\.|[^"\\{{}}])*+\}}'
_CLAUSE = re.compile(rf"((?:[^\\!{{]++|\\.?|\{{)*?)({_QUALIFIERS})?\s*+(?:!.*)?")  # value, qualifiers and comment
_QUALIFIER = re.compile(rf"(?<=[{{,])\s*+([^\s=,]++)\s*+=\s*+({_QUOTED}|[^\s,}}]*+)")
_ID = re.compile(r"(?:[^\s\\]++|\\.)++")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED_CHARACTERS = {"n": "\n", "t": "\t", "W": " "}


@dataclass
class OboContent:
    """Pairs of a child and a parent, the pairs of each other relation, and the name of each entity."""

    links: list[tuple[str, str]] = field(default_factory=list)
    relations: dict[str, list[tuple[str, str]]] = field(default_factory=lambda: defaultdict(list))
    titles: dict[str, str] = field(default_factory=dict)


@dataclass
class _Stanza:
    kind: str
    offset: int  # of the line break before its header
    clauses: dict[str, list[tuple[str, ...]]] = field(default_factory=lambda: defaultdict(list))  # values by tag


def read_obo(path: Path, encoding: str) -> OboContent:
    """Read the terms and instances that are not obsolete. `is_a`, `instance_of`, part-of and `alt_id` give links."""
    text = "\n" + normalize("NFC", "".join(read_text_blocks(path, encoding)))
    if match := _MALFORMED_LINE.search(text):
        line = text[match.end() :].partition("\n")[0]
        cause = f"This is not OBO: expected a [Stanza] or `tag: value`, but found {line!r:.80}."
        raise create_file_error(path, cause, _get_line_number(text, match.start()))

    content = OboContent()
    part_of_ids = set(_PART_OF)
    for stanza in _parse_stanzas(path, text):
        clauses = stanza.clauses
        if len(clauses["id"]) != 1:
            actual = "several ids, so a stanza header is missing" if clauses["id"] else "no id"
            raise create_file_error(path, f"This [{stanza.kind}] has {actual}.", _get_line_number(text, stanza.offset))
        ((entity,),) = clauses["id"]
        if stanza.kind == "Typedef":
            if any(xref in _PART_OF for (xref,) in clauses["xref"]):
                part_of_ids.add(entity)
        elif ("true",) not in clauses["is_obsolete"]:
            content.links.append((entity, entity))  # an entity with no link is still in the ontology
            content.links += [(entity, parent) for (parent,) in clauses["is_a"] + clauses["instance_of"]]
            content.links += [(alternative_id, entity) for (alternative_id,) in clauses["alt_id"]]
            for relation, other in clauses["relationship"]:
                content.relations[relation].append((entity, other))
            for (name,) in clauses["name"]:
                content.titles[entity] = name
    if not content.links:
        raise create_file_error(path, "This has no [Term], so it is not OBO.")
    for relation in part_of_ids & content.relations.keys():
        content.links += content.relations.pop(relation)
    return content


def _parse_stanzas(path: Path, text: str) -> Iterator[_Stanza]:
    """Yield each [Term], [Instance] and [Typedef]. A stanza runs to the next header, across blank lines."""
    stanza = None
    skipped_links = []
    for match in _RELEVANT_LINE.finditer(text):
        header, tag, clause = match.groups()
        if header:
            if stanza:
                yield stanza
            kind = header.capitalize()
            stanza = _Stanza(kind, match.start()) if kind in ("Term", "Instance", "Typedef") else None
        elif stanza:
            value, qualifiers = _split_clause(clause)
            parts = [value]
            if tag in _ID_COUNTS:
                parts = _ID.findall(value)
                if len(parts) != _ID_COUNTS[tag] or ("{" in value and "\\{" not in value):
                    expected = "a relation and an id" if tag == "relationship" else "one id"
                    cause = f"Expected {expected} after `{tag}:`, but found {value!r:.80}. A comment starts with `!`."
                    raise create_file_error(path, cause, _get_line_number(text, match.start()))
            if qualifiers and _is_conditional(qualifiers):
                skipped_links.append(f"{tag}: {value}")
            else:
                stanza.clauses[tag].append(tuple(map(_decode_escapes, parts) if "\\" in value else parts))
    if stanza:
        yield stanza
    if skipped_links:
        warn_about_data(
            [],
            f"{path}: skipped the links that gci_relation makes conditional or a cardinality of 0 negates: "
            f"{format_names(skipped_links, 3)}.",
        )


def _split_clause(clause: str) -> tuple[str, str | None]:
    """Return a clause's value and its trailing `{key="value"}` list, without the comment."""
    if "{" not in clause and "\\" not in clause:
        return clause.partition("!")[0].strip(), None
    match = _CLAUSE.fullmatch(clause)
    assert match is not None  # any text is a value
    return match[1].strip(), match[2]


def _is_conditional(qualifiers: str) -> bool:
    """Return whether the qualifiers keep a link from holding for every member of the term."""
    values = {key: value.strip('"') for key, value in _QUALIFIER.findall(qualifiers)}
    return "gci_relation" in values or "0" in (values.get("cardinality"), values.get("maxCardinality"))


def _decode_escapes(text: str) -> str:
    return _ESCAPE.sub(lambda match: _ESCAPED_CHARACTERS.get(match[1], match[1]), text)


def _get_line_number(text: str, offset: int) -> int:
    """Return the number of the line after the line break at `offset`. `text` starts with an added line break."""
    return text.count("\n", 0, offset + 1)
