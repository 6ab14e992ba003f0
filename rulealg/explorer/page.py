"""Assemble the explorer's HTML page. Its Content Security Policy allows only its own script, and no requests."""

from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

from rulealg.algebra.sorting import select_top, sort_table
from rulealg.algebra.table import PatternTable
from rulealg.collections.base import PatternCollection
from rulealg.collections.display import format_title
from rulealg.collections.presentation import get_table_measures
from rulealg.errors import InvalidType, InvalidValue, pluralize
from rulealg.explorer.payload import PagePayload, add_samples, build_payload, format_measure_code
from rulealg.io.export.cells import escape_control_characters
from rulealg.measures.base import Measure, as_measure
from rulealg.model.patterns import Pattern
from rulealg.runtime.files import FilePath, as_path, get_format_suffix, write_text
from rulealg.validation import validate_integer

DEFAULT_PATTERN_LIMIT = 100_000

_MAX_PATTERNS = 2_000_000
_MAX_SAMPLES = 100
_SCRIPT_NAMES = ("data.js", "filter.js", "plot.js", "detail.js", "main.js")  # concatenated into one module


def explore[P: Pattern](
    collection: PatternCollection[P],
    path: FilePath,
    *,
    measures: Iterable[Measure | str] | None = None,
    by: Measure | str | None = None,
    limit: int = DEFAULT_PATTERN_LIMIT,
    samples: int = 0,
    title: str | None = None,
) -> Path:
    """Write one HTML file in which to search, filter, sort and plot patterns. It needs no network.

    The file contains the patterns, their counts and their labels. It contains no transaction unless `samples` is
    positive.

    Parameters
    ----------
    collection : Rules, Itemsets or Subgroups
        The patterns.
    path : str or path-like
        The file to write, ending in ".html" or ".htm". It is replaced atomically.
    measures : iterable of Measure or str, optional
        The columns of the table, in place of the default ones.
    by : Measure or str, optional
        The initial order, which also decides the patterns to keep. By default, that of `collection.sort()`.
    limit : int, default 100_000
        The most patterns to include, up to 2,000,000. The page states how many it omits.
    samples : int, default 0
        For each pattern, the number of satisfying and of violating transactions to include, up to 100. The file then
        has their ids and all their items in the mined columns. Not for rules mined with `condition` or `cluster_by`.
    title : str, optional
        The heading. By default, a summary of `collection`.

    Returns
    -------
    pathlib.Path
        The path of the file.

    Raises
    ------
    InvalidType
        If `collection` is not a collection of patterns.
    InvalidValue
        If `path` has another extension or cannot be written, or an argument is out of range.
    NoData
        If `samples` is positive and `collection` is not bound to a database.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["tea", "milk"], ["tea", "milk", "jam"], ["bread", "jam"]])
    >>> path = ra.explore(db.rules(min_count=1), "rules.html", by="lift", samples=2, title="Breakfast")
    >>> "<title>Breakfast</title>" in path.read_text(encoding="utf-8")
    True
    """
    if not isinstance(collection, PatternCollection):
        raise InvalidType(
            f"explore takes rules, itemsets or subgroups; got {collection!r:.60}.", parameter="collection"
        )
    if get_format_suffix(as_path(path)) not in (".html", ".htm"):
        raise InvalidValue(f"The path must end in .html for a browser to open it; got {path}.", parameter="path")
    limit = validate_integer(limit, "limit", 1, _MAX_PATTERNS)
    samples = validate_integer(samples, "samples", 0, _MAX_SAMPLES)
    table = collection.table
    sort_measure = as_measure(table.default_sort_measure if by is None else table.validate_measure(by))

    omitted_count = max(len(table) - limit, 0)
    included = select_top(table, limit, sort_measure) if omitted_count else table
    included = sort_table(included, "count")  # the order that breaks ties
    payload = build_payload(included, _resolve_measures(table, measures, sort_measure))
    source_code = f"{table.noun}s"
    notes = _describe_conditions(table)
    if omitted_count:
        source_code += f".top({limit}, {format_measure_code(sort_measure)})"
        omitted_text = pluralize(omitted_count, table.noun)
        notes.append(f"This page holds the best {limit:,} by {sort_measure.name}, and leaves out {omitted_text}.")
    payload.metadata |= {"sortMeasure": sort_measure.name, "sourcePython": source_code}
    if samples:
        transaction_count = add_samples(payload, included, samples)
        notes.append(f"This file includes {pluralize(transaction_count, 'transaction')} from the data, as samples.")

    summary = format_title(table)
    heading, subtitle = (summary, "") if title is None else (str(title), summary)
    write_text(path, _render_page(heading, subtitle, notes, payload))
    return as_path(path)


def _resolve_measures(
    table: PatternTable, measures: Iterable[Measure | str] | None, sort_measure: Measure
) -> list[Measure]:
    """Return the measures of the page's columns. They include `sort_measure`, which replaces any of the same name."""
    requested = map(
        as_measure, table.resolve_export_measures(get_table_measures(table) if measures is None else measures)
    )
    return [*(sort_measure if measure.name == sort_measure.name else measure for measure in requested), sort_measure]


def _describe_conditions(table: PatternTable) -> list[str]:
    """Return sentences on what applies to all the patterns: the mining conditions, and the target if there is one."""
    notes = []
    if table.proviso:
        notes.append(f"With {table.proviso}.")
    targets = table.get_text_columns().get("target")
    if targets and len(targets.labels) == 1:
        notes.append(f"The target is {escape_control_characters(targets.labels.values[0])}.")
    return notes


def _render_page(title: str, subtitle: str, notes: list[str], payload: PagePayload) -> str:
    """Return the HTML document, with its style, script and data inline."""
    style = _read_asset("page.css")
    script = "".join(map(_read_asset, _SCRIPT_NAMES))
    policy = (
        f"default-src 'none'; style-src '{_hash_source(style)}'; script-src '{_hash_source(script)}'; base-uri 'none'"
    )
    return Template(_read_asset("page.html")).substitute(
        title=_escape_text(title),
        subtitle=_escape_text(subtitle),
        notes=_escape_text(" ".join(notes)),
        policy=policy,
        style=style,
        script=script,
        data=payload.encode_base64(),
    )


def _read_asset(name: str) -> str:
    return (files("rulealg.explorer") / "assets" / name).read_text("utf-8")


def _escape_text(text: str) -> str:
    return escape(escape_control_characters(text))


def _hash_source(source: str) -> str:
    """Return the hash by which a Content Security Policy allows an inline style or script."""
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
