"""Build the layout of transactions that the counting kernels read: horizontal and vertical at once."""

from typing import NamedTuple

import numpy as np

from rulealg_kernels.arrays import I32, I64, U32, signed, unsigned
from rulealg_kernels.jit import helper, kernel

HEADER_FLAG = 1 << 31  # the bit that distinguishes a transaction's header cell from an item


class IndexLayout(NamedTuple):
    """Transactions by row and by item.

    Items are numbered by rank, the most frequent first, so a prefix of a row holds its more frequent items.
    """

    cells: U32  # for each transaction, HEADER_FLAG + its index, then its ranks, ascending; then a final header
    occurrences: U32  # for each rank, the header cells of the transactions that contain it
    occurrence_offsets: I64  # (item_count + 1,) the offset of each rank in `occurrences`
    weights: I64  # (transaction_count,), or empty if there are no weights
    weight_bit_count: int  # the bit length of the largest weight, or 0 if there are no weights


@kernel
def deduplicate_pairs(rows: I32, items: I32, out_rows: U32, out_items: U32, last_rows: I32, counts: I64) -> int:
    """Copy the distinct (row, item) pairs whose item is not negative, and return their number.

    Parameters
    ----------
    rows, items : (pair_count,) arrays
        The pairs. The rows of each item must be in ascending order.
    out_rows, out_items : (pair_count,) arrays
        Receive the distinct pairs.
    last_rows : (item_count,) array
        Scratch space, filled with -1.
    counts : (item_count,) array
        The number of distinct pairs of each item is added to it.
    """
    out_count = 0
    for pair in range(len(rows)):
        row = rows[pair]
        item = np.uint32(items[pair])
        if items[pair] >= 0 and last_rows[item] != row:
            last_rows[item] = row
            counts[item] += 1
            out_rows[out_count] = row
            out_items[out_count] = item
            out_count += 1
    return out_count


@helper
def fill_layout(
    rows: U32, items: U32, headers: U32, cursors: U32, cells: U32, occurrences: U32, offsets: I64, first_cell: int
) -> None:
    """Convert distinct (row, item) pairs to the arrays of a layout, with two counting sorts.

    Parameters
    ----------
    rows, items : (pair_count,) arrays
        The pairs.
    headers : (row_count,) array
        On entry, the value of each row's header cell. On return, the index of that cell.
    cursors : (row_count,) array
        Scratch space.
    cells, occurrences : arrays
        Receive the layout's arrays of these names.
    offsets : (item_count + 1,) array
        On entry, 0 and then each item's number of pairs. On return, the offsets into `occurrences`.
    first_cell : int
        The index in `cells` of the first header.
    """
    for row in range(len(headers)):
        cursors[row] = 0

    # Sort the rows by item. `ends[item]` advances from the start of the item's occurrences to their end.
    total = 0
    ends = offsets[1:]
    for item in range(len(ends)):
        pair_count = ends[item]
        ends[item] = total
        total += pair_count
    for pair in range(len(rows)):
        occurrences[unsigned(ends[items[pair]])] = rows[pair]
        ends[items[pair]] += 1
        cursors[rows[pair]] += 1

    # Write the headers. Each cursor changes from its row's length to the index of the row's first item.
    cell = first_cell
    for row in range(len(headers)):
        row_length = cursors[row]
        cells[cell] = headers[row]
        headers[row] = cell
        cursors[row] = cell + 1
        cell += 1 + row_length
    cells[cell] = HEADER_FLAG

    # Visiting the items in ascending order leaves each row sorted.
    for item in range(len(ends)):
        for occurrence in range(unsigned(offsets[item]), unsigned(ends[item])):
            containing_row = occurrences[occurrence]
            cells[cursors[containing_row]] = item
            cursors[containing_row] += 1
            occurrences[occurrence] = headers[containing_row]


@kernel
def build_layout(rows: U32, items: U32, ranks: I32, headers: U32, cursors: U32, layout: IndexLayout) -> None:
    """Fill `layout` from distinct (row, item code) pairs, and replace each code in `items` by `ranks[code]`.

    `headers`, `cursors` and `layout.occurrence_offsets` are as `headers`, `cursors` and `offsets` of `fill_layout`.
    """
    for pair in range(len(items)):
        items[pair] = ranks[items[pair]]
    fill_layout(rows, items, headers, cursors, layout.cells, layout.occurrences, layout.occurrence_offsets, signed(0))


@kernel
def scatter_values(
    rows: I32, codes: I32, values: I64, ranks: I32, header_cells: I64, cells: U32, cell_by_rank: U32, out: I64
) -> None:
    """Add the value of each (row, item code) pair to the element of `out` for the pair's cell.

    Parameters
    ----------
    rows, codes, values : (pair_count,) arrays
        The pairs and their values. A pair with a negative code is skipped.
    ranks : (item_count,) array
        The rank of each code.
    header_cells : (row_count + 1,) array
        The index in `cells` of each row's header, and of the final header.
    cells : (cell_count,) array
        The cells of the layout.
    cell_by_rank : (item_count,) array
        Scratch space.
    out : (cell_count,) array
        The totals.
    """
    current_row = -1
    for pair in range(len(rows)):
        if rows[pair] != current_row:
            current_row = rows[pair]
            for cell in range(unsigned(header_cells[current_row] + 1), unsigned(header_cells[current_row + 1])):
                cell_by_rank[cells[cell]] = cell
        if codes[pair] >= 0:
            out[cell_by_rank[ranks[codes[pair]]]] += values[pair]
