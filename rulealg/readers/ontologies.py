"""The public functions that read an `Ontology`."""

from collections.abc import Mapping

from rulealg.data.ontology import Ontology
from rulealg.database import Database
from rulealg.errors import InvalidType, InvalidValue
from rulealg.io.formats.hedwig import read_hedwig_files
from rulealg.io.formats.ontologies import read_ontology_files
from rulealg.runtime.files import FilePath, as_path


def read_ontology(
    *paths: FilePath, relations: Mapping[str, FilePath] | None = None, encoding: str = "utf-8", merge_case: bool = False
) -> Ontology:
    r"""Read one ontology from RDF (Turtle, N3, N-Triples, RDF/XML), OBO or tables.

    Each row of a table has an entity and then its parents or annotations, in further fields or separated by `;`.
    Nothing that a file refers to is fetched.

    Parameters
    ----------
    *paths : str or path-like
        Files, or directories of them. The extension gives the format.
    relations : dict, optional
        Maps the name of each further relation to a table of its pairs.
    encoding : str, default "utf-8"
        The encoding of all files but XML, which declares its own.
    merge_case : bool, default False
        Whether the entities of a table that differ only by case merge.

    Returns
    -------
    Ontology
        The union of the files' links, relations and titles.

    Raises
    ------
    UnreadableFile
        If a file is missing, damaged or in an unsupported format.
    MissingExtra
        If a file is RDF, and pyoxigraph is not installed.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("foods.csv").write_text("child,parent\ntea,drink\ndrink,food\n")
    >>> ra.read_ontology("foods.csv").ancestors("tea")
    ['drink', 'food']
    """
    if not isinstance(relations, Mapping | None):
        message = f'relations must be a dict such as {{"knows": "friends.csv"}}; got {relations!r:.80}.'
        raise InvalidType(message, parameter="relations")
    if not (paths or relations):
        raise InvalidValue("read_ontology needs the path of at least one file or directory.")
    return read_ontology_files(paths, relations or {}, encoding, merge_case)


def read_hedwig(
    path: FilePath, *ontology: FilePath, encoding: str = "utf-8", merge_case: bool = False
) -> tuple[Database, Ontology]:
    r"""Read the examples of the original Hedwig, in RDF or CSV, and their ontology.

    Parameters
    ----------
    path : str or path-like
        The examples. A table has an id, a column of 0 and 1 for each term, and last the class.
    *ontology : str or path-like
        Further files or directories, as for `read_ontology`.
    encoding : str, default "utf-8"
        The encoding of all files but XML, which declares its own.
    merge_case : bool, default False
        Whether the labels of a table that differ only by case merge.

    Returns
    -------
    db : Database
        A row for each `annotation` of each `example`. The target is the column `class`, or `score`.
    ontology : Ontology
        The content of the ontology files, and every term that annotates an example.

    Raises
    ------
    UnreadableFile
        If a file is missing or damaged, or `path` has no examples.

    See Also
    --------
    hedwig : Find the subgroups of such data.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("examples.csv").write_text("id,tea,cod,class\nann,1,0,yes\nbob,1,1,no\n")
    >>> _ = Path("foods.csv").write_text("tea,drink\ncod,fish\n")
    >>> db, ontology = ra.read_hedwig("examples.csv", "foods.csv")
    >>> db.ids, ontology.ancestors("cod")
    (['ann', 'bob'], ['fish'])
    """
    view, term_ontology = read_hedwig_files(as_path(path), ontology, encoding, merge_case)
    return Database(view), term_ontology
