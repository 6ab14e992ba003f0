"""Remove the quotes of CSV fields."""

from rulealg_kernels.arrays import U8, Bools, signed, unsigned
from rulealg_kernels.jit import helper, kernel

NEWLINE = 10
QUOTE = 34


@helper
def _skip_spaces(text: U8, start: int, is_space: Bools) -> int:
    """Return the index of the first character from `start` that is not whitespace. No space has four bytes."""
    while True:
        code_point = signed(text[start])
        size = 1
        if code_point >= 0xE0:
            code_point = (code_point & 0x1F) << 12 | (text[start + 1] & 0x3F) << 6 | text[start + 2] & 0x3F
            size = 3
        elif code_point >= 0xC0:
            code_point = (code_point & 0x1F) << 6 | text[start + 1] & 0x3F
            size = 2
        if code_point >= len(is_space) or not is_space[code_point]:
            return start
        start += size


@helper
def _copy_quoted(text: U8, start: int, output: U8, size: int) -> tuple[int, int]:
    """Append to `output[:size]` the bytes from `start` up to a single quote or NUL. Return its index and the size."""
    while text[unsigned(start)] != 0:
        if text[unsigned(start)] == QUOTE:
            if text[unsigned(start + 1)] != QUOTE:
                break
            start += 1
        output[unsigned(size)] = text[unsigned(start)]
        size += 1
        start += 1
    return start, size


@kernel
def unquote_fields(text: U8, is_space: Bools, output: U8) -> tuple[int, int]:
    """Copy the NUL-terminated UTF-8 fields of `text` to `output`, without their enclosing and doubled quotes.

    A field that is only partly quoted, such as `"12" pizza`, is copied unchanged.

    Parameters
    ----------
    text : ndarray of shape (byte_count,)
        The fields.
    is_space : ndarray of shape (code_point_count,)
        Whether each code point is whitespace, which may surround the quotes.
    output : ndarray of shape (byte_count,)
        Output: the unquoted fields, each terminated by a NUL.

    Returns
    -------
    size : int
        The number of bytes written.
    stray_index : int
        The index of the first partly quoted field that spans lines, or -1.
    """
    start = signed(0)
    size = signed(0)
    field_index = 0
    stray_index = -1
    while start < len(text):
        first = _skip_spaces(text, start, is_space)
        has_quote = text[first] == QUOTE
        if has_quote:
            last, unquoted_size = _copy_quoted(text, first + 1, output, size)
            if text[last] == QUOTE:
                end = _skip_spaces(text, last + 1, is_space)
                if text[end] == 0:
                    start = end
                    size = unquoted_size
        while text[unsigned(start)] != 0:
            if has_quote and stray_index < 0 and text[unsigned(start)] == NEWLINE:
                stray_index = field_index
            output[unsigned(size)] = text[unsigned(start)]
            size += 1
            start += 1
        output[size] = 0
        size += 1
        start += 1
        field_index += 1
    return size, stray_index
