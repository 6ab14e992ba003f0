"""Split delimited text into fields, and intern them: equal fields get one code.

The intern table is a hash table with open addressing and linear probing, held in three arrays:

- `slots`, whose length is a power of two, holds the code of a field plus 1, or 0 if the slot is empty.
- `pool` holds the bytes of each distinct field, followed by a NUL.
- `offsets[code]` is the index in `pool` at which the field with that code starts.
"""

import numpy as np

from rulealg_kernels.arrays import I32, U8, signed, unsigned
from rulealg_kernels.jit import helper, kernel

NEWLINE = 10
SPACE = 32
_HASH_BASE = unsigned(129)  # of the polynomial hash of a field's bytes


@helper
def _skip_quoted_part(text: U8, start: int, separator: int, quote: int) -> tuple[int, int]:
    """Return the index after a field's leading spaces and quoted part, and the number of line breaks in that part."""
    end = start
    break_count = 0
    while text[unsigned(end)] == SPACE and separator != SPACE:
        end += 1
    while end < len(text) and text[unsigned(end)] == quote:  # a doubled quote closes and opens again
        end += 1
        while end < len(text) and text[unsigned(end)] != quote:
            break_count += text[unsigned(end)] == NEWLINE
            end += 1
        end += 1
    return end, break_count


@helper
def _intern_field(
    text: U8, start: int, end: int, digest: int, distinct_count: int, slots: I32, offsets: I32, pool: U8
) -> int:
    """Return the code of `text[start:end]`, whose hash is `digest`. A new field gets the code `distinct_count`."""
    size = end - start
    slot = (digest * unsigned(0x9E3779B97F4A7C15)) >> unsigned(32)  # Fibonacci hashing
    while True:
        slot = (slot + unsigned(1)) & unsigned(len(slots) - 1)
        code = signed(slots[slot]) - 1
        if code < 0:
            break
        pool_start = signed(offsets[unsigned(code)])
        if offsets[unsigned(code + 1)] - pool_start == size + 1:
            equal_count = 0
            while (
                equal_count < size and pool[unsigned(pool_start + equal_count)] == text[unsigned(start + equal_count)]
            ):
                equal_count += 1
            if equal_count == size:
                return code
    pool_start = signed(offsets[distinct_count])
    for index in range(size):
        pool[unsigned(pool_start + index)] = text[unsigned(start + index)]
    pool[pool_start + size] = 0
    slots[slot] = distinct_count + 1
    offsets[distinct_count + 1] = pool_start + size + 1
    return distinct_count


@kernel
def split_records(
    text: U8,
    separator: int,
    quote: int,
    distinct_count: int,
    slots: I32,
    offsets: I32,
    pool: U8,
    codes: I32,
    record_sizes: I32,
    record_lines: I32,
) -> tuple[int, int, int, int]:
    """Split `text` into records of interned fields. A field keeps its spaces and quotes.

    Stops before a record whose quote is not closed, or whose new fields exceed the capacity of `offsets`.

    Parameters
    ----------
    text : ndarray of shape (byte_count,)
        UTF-8 that ends with a line break.
    separator, quote : int
        The bytes that separate and enclose fields.
    distinct_count : int
        The number of fields in the intern table.
    slots, offsets, pool : ndarray
        The intern table, which is updated. `pool` has free capacity for all of `text`.
    codes : ndarray of shape (byte_count,)
        Output: the code of each field, record after record.
    record_sizes, record_lines : ndarray of shape (byte_count,)
        Output: the number of fields of each record, and its first line, from 0.

    Returns
    -------
    finished_bytes, finished_lines, record_count : int
        The extent of the complete records.
    distinct_count : int
        The number of fields that the intern table now has.
    """
    start = 0
    line = 0
    field_count = 0
    record_count = 0
    finished_bytes = 0
    finished_lines = 0
    finished_fields = 0
    while start < len(text) and distinct_count + 1 < len(offsets):
        end, break_count = _skip_quoted_part(text, start, separator, quote)
        if end >= len(text):
            break
        digest = unsigned(0)
        for index in range(unsigned(start), unsigned(end)):
            digest = digest * _HASH_BASE + text[index]
        while text[unsigned(end)] != separator and text[unsigned(end)] != NEWLINE:
            digest = digest * _HASH_BASE + text[unsigned(end)]
            end += 1
        code = _intern_field(text, start, end, digest, distinct_count, slots, offsets, pool)
        codes[unsigned(field_count)] = np.int32(code)
        distinct_count += code == distinct_count
        start = end + 1
        line += break_count
        field_count += 1
        if text[unsigned(end)] == NEWLINE:
            record_sizes[record_count] = field_count - finished_fields
            record_lines[record_count] = finished_lines
            line += 1
            record_count += 1
            finished_bytes = start
            finished_lines = line
            finished_fields = field_count
    return finished_bytes, finished_lines, record_count, distinct_count
