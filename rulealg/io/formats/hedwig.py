"""The example files of the original Hedwig, in RDF or CSV."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from rulealg.arrays.ragged import compute_stable_order
from rulealg.data.ingest.tables import create_table_source
from rulealg.data.labels import EncodedColumn, lookup_codes
from rulealg.data.ontology import Ontology
from rulealg.data.view import View
from rulealg.errors import format_names
from rulealg.io.detection import detect_format
from rulealg.io.diagnostics import warn_about_data
from rulealg.io.dispatch import read_source
from rulealg.io.formats import rdf
from rulealg.io.formats.ontologies import build_ontology, list_ontology_files
from rulealg.io.options import validate_options
from rulealg.model.items import Label
from rulealg.runtime.files import FilePath, create_file_error

_EXAMPLE_CLASS = f"{rdf.HEDWIG}Example"
_FLAGS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}


def read_hedwig_files(
    path: Path, ontology_paths: Iterable[FilePath], encoding: str, merge_case: bool
) -> tuple[View, Ontology]:
    """Return the examples in `path`, and their ontology. The parameters are those of `rulealg.read_hedwig`."""
    ontology_files = [file for file in list_ontology_files(ontology_paths) if file.resolve() != path.resolve()]
    statements = rdf.Statements(filter(rdf.is_rdf_file, [path, *ontology_files]), encoding)
    if rdf.is_rdf_file(path):
        source = create_table_source(_read_rdf_examples(path, statements), "example", "annotation")
    else:
        source = create_table_source(_read_table_examples(path, encoding, merge_case), "example", "annotation")
    view = View(source)
    # A link to itself puts a term in the ontology, even if no ontology file has it.
    self_links = [(item.value, item.value) for item in view.get_vocabulary(source.candidate_columns)]
    return view, build_ontology(ontology_files, statements, self_links, encoding, merge_case)


def _read_rdf_examples(path: Path, statements: rdf.Statements) -> dict[str, Sequence[Label]]:
    """Return a long table with a row for each annotation of each example. An example without any has one row."""
    examples = set(statements.get_instances(_EXAMPLE_CLASS))
    if not examples:
        raise create_file_error(path, f"No node has the type <{_EXAMPLE_CLASS}>.")
    target_name, targets = _read_rdf_targets(path, statements, examples)
    rows: list[tuple[str, str | None]] = [
        (example, term) for example, term in dict.fromkeys(statements.get_annotations()) if example in examples
    ]
    unannotated_examples = examples - {example for example, _ in rows}
    rows += [(example, None) for example in sorted(unannotated_examples)]
    ids, terms = zip(*rows)
    return {"example": ids, target_name: list(map(targets.get, ids)), "annotation": terms}


def _read_rdf_targets(path: Path, statements: rdf.Statements, examples: set[str]) -> tuple[str, dict[str, Label]]:
    """Return the name of the target column, `class` or `score`, and the target value of each example."""
    target_name = "class"
    pairs = statements.get_literals(f"{rdf.HEDWIG}class_label")
    if not pairs:
        target_name = "score"
        pairs = statements.get_literals(f"{rdf.HEDWIG}score")
    if not pairs:
        raise create_file_error(path, "No example has a class_label or a score.")
    targets = dict(pairs)
    if other_nodes := sorted(targets.keys() - examples):
        message = (
            f"{path}: skipped {format_names(other_nodes, 3)}, with a {target_name} but not the type <{_EXAMPLE_CLASS}>."
        )
        warn_about_data([], message)
    for example, target in pairs:
        if targets[example] != target:
            raise create_file_error(path, f"The example {example} has more than one {target_name}.")
    if target_name == "class":
        return target_name, targets
    try:
        return target_name, {example: float(score) for example, score in targets.items()}
    except ValueError as error:
        raise create_file_error(path, f"A score must be a number: {error}.") from None


def _read_table_examples(path: Path, encoding: str, merge_case: bool) -> dict[str, EncodedColumn]:
    """Return the same long table as `_read_rdf_examples`, from a table of an id, columns of terms, and a class."""
    options = validate_options({"layout": "table", "text": True, "encoding": encoding, "merge_case": merge_case})
    source = read_source(path, detect_format(path, options), options)
    if len(source.columns) < 3:
        raise create_file_error(path, "Expected an id, then a column for each term, and last the class.")
    id_name, *term_names, class_name = source.columns
    ids = source.get_column(id_name)
    if ids.has_missing or len(ids.labels) < source.transaction_count:
        raise create_file_error(path, "Each example needs a unique id.", column=id_name)

    terms: list[str | None] = []
    row_blocks = []
    code_blocks = []
    for name in term_names:
        column = source.get_column(name)
        column_terms = [_parse_term_cell(path, str(name), text) for text in column.labels.values]
        is_term = np.array([term is not None for term in column_terms], np.bool_)
        annotated_rows = np.flatnonzero(lookup_codes(is_term, column.codes, False))
        row_blocks.append(annotated_rows)
        code_blocks.append(column.codes[annotated_rows] + len(terms))
        terms += column_terms
    unannotated_rows = np.setdiff1d(np.arange(source.transaction_count), np.concatenate(row_blocks))
    rows = np.concatenate([*row_blocks, unannotated_rows])
    term_codes = np.concatenate([*code_blocks, np.full(len(unannotated_rows), -1)])

    order = compute_stable_order(rows)
    classes = source.get_column(class_name)
    return {
        "example": EncodedColumn(ids.labels, ids.codes[rows[order]]),
        "class": EncodedColumn(classes.labels, classes.codes[rows[order]]),
        "annotation": EncodedColumn.from_codes(terms, term_codes[order]),
    }


def _parse_term_cell(path: Path, column_name: str, text: str) -> str | None:
    """Return the term that a cell stands for: its own IRI, the column's name for 1, or None for 0."""
    if "://" in text:
        return text
    if text.lower() not in _FLAGS:
        raise create_file_error(path, f"A cell must be 0, 1 or a term's IRI; got {text!r}.", column=column_name)
    return column_name if _FLAGS[text.lower()] else None
