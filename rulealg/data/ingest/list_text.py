"""Lists written as text: in brackets, as `['tea', 'jam']`, or joined by a separator, as `tea, jam`."""

import ast
import json
import re
import warnings
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import pairwise

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from rulealg.arrays.ragged import compute_offsets, split_range
from rulealg.arrays.types import Array
from rulealg.data.ingest.arrow_columns import get_list_sizes
from rulealg.errors import InvalidValue
from rulealg.messages import Keyword
from rulealg.runtime.context import ExecutionContext

_SAMPLE_SIZE = 1000  # the number of distinct texts from which a column is judged
_BLOCK_TEXTS = 1 << 17  # the number of texts that one thread splits at a time

# The patterns are valid for both Python's re and Arrow's RE2.
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_UNQUOTED = r"""[^\s,'"\[\]{}](?:[^,\[\]{}]*[^\s,\[\]{}])?"""
_ELEMENT = f"{_QUOTED}|{_UNQUOTED}"
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
_INTEGER = "0|-?[1-9][0-9]{0,17}"
_NULLS = ("None", "null", "NULL", "nan", "NaN")

_BRACKETED = re.compile(
    r"""\s*(?:\[(.*)\]|\{(.*)\}|\((['"].*['"],?|)\)|frozenset\(\{(.*)\}\)|(?:frozen)?set\(()\))\s*""", re.DOTALL
)
_COMMA_SEPARATED = re.compile(rf"(?:(?:{_ELEMENT})\s*(?:,\s*|$))*", re.DOTALL)
_SPACE_SEPARATED = re.compile(rf"(?:(?:{_QUOTED}|{_NUMBER})(?:\s+|$))*", re.DOTALL)  # as NumPy prints an array
_LITERAL = re.compile(f"{_QUOTED}|{_NUMBER}", re.DOTALL)
_ANY_ELEMENT = re.compile(_ELEMENT, re.DOTALL)


def is_list_text(labels: Sequence[object] | Array) -> bool:
    """Return whether most of a sequence of distinct `labels` are lists in brackets.

    Labels such as `[deleted]`, and bins such as `[0, 10]` and `[11, 20]`, are not.
    """
    sampled_labels = labels[:: len(labels) // _SAMPLE_SIZE + 1]
    texts = [label for label in sampled_labels if isinstance(label, str)]
    if len(texts) < len(sampled_labels):
        return False
    sample = [text for text in texts if text.strip() and text not in _NULLS]
    lists = [elements for elements in map(_tokenize_list, sample) if elements is not None]
    if 2 * len(lists) <= len(sample) or _are_disjoint_intervals(lists):
        return False
    return any(len(elements) != 1 or _LITERAL.fullmatch(elements[0]) for elements in lists)


def _are_disjoint_intervals(lists: list[list[str]]) -> bool:
    """Return whether `lists` are pairs of numbers that form non-overlapping intervals, as the names of bins do."""
    if len(lists) < 2 or any(len(elements) != 2 for elements in lists):
        return False
    try:
        intervals = sorted((float(low), float(high)) for low, high in lists)
    except ValueError:
        return False
    return all(low <= high for low, high in pairwise(bound for interval in intervals for bound in interval))


def _tokenize_list(text: str) -> list[str] | None:
    """Return the elements of a list in brackets, with their quotes, or None if `text` is no such list."""
    match = _BRACKETED.fullmatch(text)
    if not match:
        return None
    content = match[match.lastindex or 0].strip()
    if _SPACE_SEPARATED.fullmatch(content):
        return _LITERAL.findall(content)
    return _ANY_ELEMENT.findall(content) if _COMMA_SEPARATED.fullmatch(content) else None


def split_texts(
    texts: pa.LargeStringArray, name: str, separator: str | None, placeholders: Collection[object] = ()
) -> pa.LargeListArray:
    """Split an Arrow array of text into lists of tokens, for `parse_lists`.

    Parameters
    ----------
    texts : pyarrow.LargeStringArray
        The texts. A null gives an empty list.
    name : str
        The column's name, for error messages.
    separator : str or None
        What joins the elements, or None for lists in brackets.
    placeholders : collection
        The texts that stand for an empty list.

    Returns
    -------
    pyarrow.LargeListArray
        Lists of dictionary-encoded tokens.
    """
    empty_texts = [text for text in placeholders if isinstance(text, str)]
    if empty_texts:
        texts = pc.if_else(pc.is_in(texts, pa.array(empty_texts, texts.type)), None, texts)
    split_block = partial(_split_block, name=name, separator=separator)
    if len(texts) <= _BLOCK_TEXTS:
        return split_block(texts)
    with ThreadPoolExecutor(ExecutionContext().threads) as executor:
        blocks = list(executor.map(split_block, (texts[span] for span in split_range(len(texts), _BLOCK_TEXTS))))
    sizes = np.concatenate(list(map(get_list_sizes, blocks)))
    tokens = pa.chunked_array([block.values for block in blocks]).unify_dictionaries().combine_chunks()
    return pa.LargeListArray.from_arrays(compute_offsets(sizes), tokens)


def _split_block(texts: pa.LargeStringArray, name: str, separator: str | None) -> pa.LargeListArray:
    """Split one block of texts. The arguments and the result are those of `split_texts`."""
    if separator is not None:
        return _encode_tokens(pc.split_pattern(texts, separator))
    # Most lists can be split at every comma. Those with a token that is no whole element are tokenized one by one.
    lists = _encode_tokens(pc.split_pattern(pc.utf8_slice_codeunits(texts, 1, -1), ","))
    is_element = pc.match_substring_regex(lists.values.dictionary, rf"(?s)^\s*(?:{_ELEMENT})?\s*$")
    is_spaced = pc.match_substring_regex(lists.values.dictionary, rf"^\s*{_NUMBER}(?:\s+{_NUMBER})+\s*$")
    is_invalid_token = ~np.asarray(is_element) | np.asarray(is_spaced)
    is_bracketed = pc.and_(pc.starts_with(texts, "["), pc.ends_with(texts, "]")).fill_null(True)
    is_irregular = ~np.asarray(is_bracketed)
    invalid_positions = np.flatnonzero(is_invalid_token[lists.values.indices.to_numpy()])
    is_irregular[np.searchsorted(lists.offsets.to_numpy(), invalid_positions, "right") - 1] = True
    if not is_irregular.any():
        return lists
    tokenized = [_tokenize_cell(text, name) for text in texts.filter(is_irregular).to_pylist()]
    list_type = pa.large_list(pa.large_string())
    combined = pa.concat_arrays([lists.cast(list_type), pa.array(tokenized, list_type)])
    indices = np.arange(len(lists))
    indices[is_irregular] = np.arange(len(lists), len(combined))
    return _encode_tokens(combined.take(indices))


def _tokenize_cell(text: str, name: str) -> list[str]:
    """Return the elements of a list in brackets, or none for blank or null text. Raise InvalidValue otherwise."""
    if not text.strip() or text in _NULLS:
        return []
    tokens = _tokenize_list(text)
    if tokens is None:
        raise InvalidValue(
            f"Column {name!r} holds lists written as text, but {text!r:.80} is not a list of labels.",
            hint=t"Correct it, name it in {Keyword('missing')}, or pass {Keyword('item_sep', False)} to keep each "
            t"text as one label.",
        )
    return tokens


def _encode_tokens(lists: pa.LargeListArray) -> pa.LargeListArray:
    """Return `lists` with their elements dictionary-encoded."""
    return pa.LargeListArray.from_arrays(compute_offsets(get_list_sizes(lists)), lists.flatten().dictionary_encode())


def parse_lists(
    lists: pa.LargeListArray, name: str, is_bracketed: bool, element_type: pa.DataType
) -> pa.LargeListArray:
    """Convert the lists of tokens that `split_texts` gives to lists of dictionary-encoded `element_type`.

    A token loses its surrounding spaces and, in brackets, its quotes and escapes. Empty tokens are dropped.
    """
    tokens = pc.utf8_trim_whitespace(lists.values.dictionary)
    indices = lists.values.indices.to_numpy()
    offsets = lists.offsets.to_numpy()
    is_empty = np.asarray(pc.equal(tokens, ""))
    if is_empty.any():
        is_kept = ~is_empty[indices]
        offsets = compute_offsets(is_kept)[offsets]
        indices = indices[is_kept]
    if is_bracketed:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            tokens = pc.utf8_trim_whitespace(pa.array(list(map(_unquote_token, tokens.to_pylist())), pa.large_string()))
    try:
        elements = pc.if_else(pc.equal(tokens, ""), None, tokens).cast(element_type)
    except pa.ArrowInvalid as error:
        raise InvalidValue(f"The lists of column {name!r} must hold numbers. {error}.") from None
    return pa.LargeListArray.from_arrays(offsets, pa.DictionaryArray.from_arrays(indices, elements))


def _unquote_token(token: str) -> str | None:
    """Return the text of a token without its quotes and escapes, or None for an unquoted null."""
    if not token.startswith(("'", '"')):
        return None if token in _NULLS else token
    if "\\" in token:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError):
                return str(parse(token).encode().decode())  # a lone surrogate is a ValueError
    return token[1:-1]


def are_integers(tokens: pa.LargeStringArray, is_bracketed: bool) -> bool:
    """Return whether every token that is neither empty nor null is an unquoted integer without leading zeros."""
    nulls = "|".join(_NULLS if is_bracketed else [""])
    return bool(pc.all(pc.match_substring_regex(tokens, rf"^\s*(?:{_INTEGER}|{nulls})?\s*$"), min_count=0).as_py())
