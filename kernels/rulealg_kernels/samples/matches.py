"""Find the first transactions that contain one itemset and, optionally, do not contain another."""

from rulealg_kernels.arrays import I32, I64, U32, Ragged, signed, unsigned
from rulealg_kernels.index import HEADER_FLAG, IndexLayout
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.ragged import get_row


@helper
def _contains_all(row: U32, ranks: I32) -> bool:
    """Return whether the ascending `row` contains each of `ranks`, by binary search."""
    for rank in ranks:
        low = 0
        high = len(row)
        while low < high:
            middle = (low + high) >> 1
            if signed(row[unsigned(middle)]) < rank:
                low = middle + 1
            else:
                high = middle
        if low == len(row) or signed(row[unsigned(low)]) != rank:
            return False
    return True


@kernel
def find_first_matches(
    layout: IndexLayout, offsets: I64, required: Ragged, excluded: Ragged, start: int, stop: int, out: Ragged
) -> None:
    """Write the first transactions that match each of the patterns in `range(start, stop)`.

    Only the transactions that contain a pattern's rarest item are tested.

    Parameters
    ----------
    layout : IndexLayout
        The indexed transactions.
    offsets : I64, shape (transaction_count + 1,)
        The start of each transaction in `layout.cells`.
    required : Ragged
        For each pattern, the item ranks that a match contains, the rarest first.
    excluded : Ragged
        For each pattern, item ranks of which a match lacks at least one. An empty row excludes nothing.
    start, stop : int
        The range of patterns.
    out : Ragged
        For each pattern, receives transaction indices until its row is full. Unused entries keep their value.
    """
    for pattern in range(start, stop):
        required_ranks = get_row(required, pattern)
        excluded_ranks = get_row(excluded, pattern)
        matches = get_row(out, pattern)
        match_count = 0
        rarest_rank = required_ranks[0]
        for header_index in layout.occurrences[
            layout.occurrence_offsets[rarest_rank] : layout.occurrence_offsets[rarest_rank + 1]
        ]:
            if match_count == len(matches):
                break
            transaction = signed(layout.cells[header_index]) - HEADER_FLAG
            row = layout.cells[offsets[transaction] + 1 : offsets[transaction + 1]]
            if not _contains_all(row, required_ranks[1:]):
                continue
            if len(excluded_ranks) and _contains_all(row, excluded_ranks):
                continue
            matches[match_count] = transaction
            match_count += 1
