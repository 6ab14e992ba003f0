"""Build the index layout of an item group from the cells that `sending.write_projections` wrote.

Each projection is a 0 followed by its ranks plus 1, which already ascend. Only the group's own items need occurrence
lists.
"""

from rulealg_kernels.arrays import I64, U32, unsigned
from rulealg_kernels.index import HEADER_FLAG
from rulealg_kernels.jit import kernel


@kernel
def count_cells(cells: U32, counts: I64) -> None:
    """Add the histogram of `cells` to `counts`.

    Parameters
    ----------
    cells : (n_cells,) uint32
        The received projections.
    counts : (n_ranks + 1,) int64
        Output. Entry 0 counts the projections, and entry `rank + 1` those that contain that rank.
    """
    for cell in cells:
        counts[cell] += 1


@kernel
def convert_to_layout(cells: U32, first_rank: int, cursors: I64, occurrences: U32, header_positions: U32) -> None:
    """Convert received projections in place into the cells of a layout, and fill the group's occurrence lists.

    Parameters
    ----------
    cells : (n_cells,) uint32
        The projections and a closing 0. Each 0 becomes a header, and each other cell a rank.
    first_rank : int
        The lowest of the group's consecutive ranks.
    cursors : (n_group_ranks,) int64
        The position in `occurrences` of the list of each rank from `first_rank` on. It is advanced.
    occurrences : (n_occurrences,) uint32
        Output: for each rank of the group, the header positions of the projections that contain it.
    header_positions : (n_projections + 1,) uint32
        Output: the position in `cells` of each header, including the closing one.
    """
    group_size = unsigned(len(cursors))
    row = -1
    header_position = 0
    for position in range(len(cells)):
        cell = cells[position]
        row += cell == 0
        header_position = position if cell == 0 else header_position
        header_positions[unsigned(row)] = header_position
        cells[position] = HEADER_FLAG + row if cell == 0 else cell - 1
        group_offset = unsigned(cell - 1 - first_rank)  # wraps around for a header or a lower rank
        if group_offset < group_size:
            occurrences[unsigned(cursors[group_offset])] = header_position
            cursors[group_offset] += 1
