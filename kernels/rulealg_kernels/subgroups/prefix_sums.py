"""Prefix sums of statistics by atom, from which the statistics of any condition take one subtraction.

The prefix sums of a description take one pass over its rows. Its refinements by ranges of one column overlap, so the
last two levels of a search share passes through summed-area tables:

line
    The prefix sums by the atoms of a range of columns. It has one more vector of statistics than they have atoms.
table (or plane)
    A line for each atom of one column, summed along that column too.
cube
    A plane for each atom of a second column, summed along that column too.

All of them are flat arrays. Functions that "return the cost" return an estimate of the vectors that they added.
"""

from rulealg_kernels.arrays import I64, U32, Record, Records, signed, unsigned
from rulealg_kernels.jit import helper
from rulealg_kernels.subgroups.structures import (
    COUNT,
    STATISTIC_COUNT,
    SubgroupData,
    SubgroupStack,
    add_statistics,
    get_multi_valued_column,
)

NO_COLUMN = -1


@helper
def get_level_statistic(sums: I64, statistic: int) -> int:
    """Return one statistic of all the rows of a level. They are the last vector of its `sums`."""
    value: int = sums[statistic - STATISTIC_COUNT]
    return value


@helper
def get_condition_statistic(sums: I64, condition: Record, statistic: int) -> int:
    """Return one statistic of the rows of a level that satisfy `condition`, from the level's `sums`."""
    below_stop = sums[unsigned(condition.stop_atom * STATISTIC_COUNT + statistic)]
    below_start = sums[unsigned(condition.start_atom * STATISTIC_COUNT + statistic)]
    in_range: int = below_stop - below_start
    return get_level_statistic(sums, statistic) - in_range if condition.is_negated else in_range


@helper
def _get_axis_length(data: SubgroupData, first_column: int, last_column: int) -> int:
    """Return the number of prefix sums over an inclusive range of columns: their atoms plus 1, or 1 for NO_COLUMN."""
    if first_column == NO_COLUMN:
        return 1
    length: int = data.first_atoms[last_column + 1] - data.first_atoms[first_column] + 1
    return length


@helper
def estimate_pass_cost(data: SubgroupData, row_count: int) -> int:
    """Return the cost of one pass over `row_count` rows of average length, and then over all the atoms."""
    atoms_per_row = len(data.atoms) // len(data.offsets) + 1
    cost: int = row_count * atoms_per_row + data.first_atoms[-1]
    return cost


@helper
def _accumulate_vectors(out: I64, start: int, stop: int, stride: int) -> None:
    """Turn the vectors from `start` to `stop` into prefix sums along the axis with `stride`."""
    for index in range(start + stride, stop):
        add_statistics(out, index, out, index - stride)


@helper
def compute_prefix_sums(
    data: SubgroupData, rows: U32, first_column: int, last_column: int, line_column: int, plane_column: int, out: I64
) -> None:
    """Write a line, a table or a cube of prefix sums to `out`, in one pass over `rows`.

    Each line spans the columns from `first_column` to `last_column`. There is a line for each atom of `line_column`,
    and a plane for each atom of `plane_column`. Those two are single-valued, or NO_COLUMN to omit the axis.
    """
    line_size = _get_axis_length(data, first_column, last_column)
    plane_size = line_size * _get_axis_length(data, line_column, line_column)
    total_size = plane_size * _get_axis_length(data, plane_column, plane_column)
    is_multi_valued = last_column == get_multi_valued_column(data)
    out[: total_size * STATISTIC_COUNT] = 0
    for row in rows:
        row_start = data.offsets[row]
        atom_offset = 1 - data.first_atoms[unsigned(first_column)]  # index 0 of each axis is the empty prefix
        if line_column != NO_COLUMN:
            line = data.atoms[unsigned(row_start + line_column)] - data.first_atoms[unsigned(line_column)] + 1
            atom_offset += line * line_size
        if plane_column != NO_COLUMN:
            plane = data.atoms[unsigned(row_start + plane_column)] - data.first_atoms[unsigned(plane_column)] + 1
            atom_offset += plane * plane_size
        row_stop = data.offsets[row + 1] if is_multi_valued else row_start + last_column + 1
        for index in range(unsigned(row_start + first_column), unsigned(row_stop)):
            add_statistics(out, atom_offset + data.atoms[index], data.row_statistics, signed(row))
    for start in range(0, total_size, line_size):
        _accumulate_vectors(out, start, start + line_size, signed(1))
    for start in range(0, total_size, plane_size):
        _accumulate_vectors(out, start, start + plane_size, line_size)
    _accumulate_vectors(out, signed(0), total_size, plane_size)


@helper
def _subtract_layers(
    data: SubgroupData, layers: I64, layer_size: int, offset: int, condition: Record, out: I64
) -> None:
    """Write the prefix sums of the rows that satisfy `condition` to `out`.

    `layers` is a table or a cube whose outermost axis is the column of `condition`. `out` receives the part of a layer
    that starts at `offset`. Both `layer_size` and `offset` count array elements.
    """
    first_atom = data.first_atoms[condition.column]
    atom_count = data.first_atoms[condition.column + 1] - first_atom
    below_start = layers[(condition.start_atom - first_atom) * layer_size + offset :]
    below_stop = layers[(condition.stop_atom - first_atom) * layer_size + offset :]
    all_rows = layers[atom_count * layer_size + offset :]
    for index in range(len(out)):
        in_range = below_stop[index] - below_start[index]
        out[index] = all_rows[index] - in_range if condition.is_negated else in_range


@helper
def _measure_column_overlap(data: SubgroupData, sums: I64, candidates: Records) -> tuple[int, float]:
    """Return how many leading `candidates` have the column of the first, and the mean number that a row satisfies."""
    column = data.conditions[candidates[0].condition].column
    candidate_count = 0
    covered_count = 0.0
    for candidate in candidates:
        condition = data.conditions[candidate.condition]
        if condition.column != column:
            break
        covered_count += get_condition_statistic(sums, condition, signed(COUNT))
        candidate_count += 1
    return candidate_count, covered_count / get_level_statistic(sums, signed(COUNT))


@helper
def plan_shared_pass(
    data: SubgroupData,
    stack: SubgroupStack,
    level: int,
    candidates: Records,
    first_column: int,
    last_column: int,
    is_last_level: bool,
) -> None:
    """Decide whether the leading `candidates`, those of one column, share a pass. Record that in the level's frame.

    They share a table if their children are at the last level, and otherwise a cube. It must fit in the stack, and
    cost less than a pass for each candidate would. Neither is filled until it is needed.
    """
    frame = stack.frames[level]
    split_column = data.conditions[candidates[0].condition].column
    frame.split_column = split_column
    frame.first_column = first_column
    frame.last_column = last_column
    frame.shares_pass = False
    frame.is_table_filled = False
    last_axis_column = split_column if is_last_level else last_column
    if last_axis_column == get_multi_valued_column(data):
        return  # an outer axis needs exactly one atom in each row
    layer_count = _get_axis_length(data, split_column, split_column)
    column_count = last_column - first_column + 1
    candidate_count, overlap_factor = _measure_column_overlap(data, stack.sums[level], candidates)
    if is_last_level:
        table_size = layer_count * _get_axis_length(data, first_column, last_column)
        saved_cost = frame.row_count * (2 * candidate_count + (overlap_factor - 1) * column_count)
        frame.shares_pass = saved_cost > 3 * table_size and table_size * STATISTIC_COUNT <= len(stack.table)
        return
    cube_size = 0
    planes_fit = True
    for column in range(first_column, last_column + 1):
        plane_size = _get_plane_size(data, column, last_column)
        stack.cube_offsets[column] = ~cube_size
        cube_size += layer_count * plane_size
        planes_fit = planes_fit and plane_size <= len(stack.table)
    saved_cost = frame.row_count * (overlap_factor - 2) * column_count * column_count
    frame.shares_pass = planes_fit and cube_size <= len(stack.cube) and saved_cost > 4 * cube_size


@helper
def _get_plane_size(data: SubgroupData, column: int, last_column: int) -> int:
    """Return the array elements in a plane with a line for each atom of `column`, from there to `last_column`."""
    return _get_axis_length(data, column, column) * _get_axis_length(data, column, last_column) * STATISTIC_COUNT


@helper
def fill_table_from_cube(data: SubgroupData, stack: SubgroupStack, level: int, column: int) -> int:
    """Fill the table for `column` of a level that has no rows, from its parent's cube. Return the cost."""
    parent = stack.frames[level - 1]
    cost = 0
    if stack.cube_offsets[column] < 0:
        stack.cube_offsets[column] = ~stack.cube_offsets[column]
        rows = stack.rows[level - 1][: parent.row_count]
        unfilled_cube = stack.cube[stack.cube_offsets[column] :]
        compute_prefix_sums(data, rows, column, parent.last_column, column, parent.split_column, unfilled_cube)
        cost = estimate_pass_cost(data, parent.row_count)
    cube = stack.cube[stack.cube_offsets[column] :]
    plane_size = _get_plane_size(data, column, parent.last_column)
    condition = data.conditions[stack.path[level - 1]]
    _subtract_layers(data, cube, plane_size, signed(0), condition, stack.table[:plane_size])

    frame = stack.frames[level]
    frame.split_column = column
    frame.first_column = column
    frame.last_column = parent.last_column
    frame.shares_pass = True
    frame.is_table_filled = True
    return cost + plane_size // STATISTIC_COUNT


@helper
def fill_sums_from_cube(data: SubgroupData, stack: SubgroupStack, level: int, first_column: int) -> int:
    """Fill the prefix sums of `level`, which are the last line of its table for `first_column`. Return the cost."""
    cost = fill_table_from_cube(data, stack, level, first_column)
    line_size = _get_axis_length(data, first_column, stack.frames[level].last_column) * STATISTIC_COUNT
    last_line_start = (_get_axis_length(data, first_column, first_column) - 1) * line_size
    out = stack.sums[level][data.first_atoms[first_column] * STATISTIC_COUNT :]
    for index in range(line_size):
        out[index] = stack.table[last_line_start + index]
    return cost


@helper
def fill_child_sums_from_table(
    data: SubgroupData, stack: SubgroupStack, level: int, condition: Record, first_column: int, last_column: int
) -> int:
    """Fill the prefix sums of the child that adds `condition` to `level`, from the level's table. Return the cost."""
    frame = stack.frames[level]
    cost = 0
    if not frame.is_table_filled:
        rows = stack.rows[level][: frame.row_count]
        compute_prefix_sums(
            data, rows, frame.first_column, frame.last_column, frame.split_column, signed(NO_COLUMN), stack.table
        )
        frame.is_table_filled = True
        cost = estimate_pass_cost(data, frame.row_count)
    line_size = _get_axis_length(data, frame.first_column, frame.last_column) * STATISTIC_COUNT
    start_atom = data.first_atoms[first_column]
    stop_atom = data.first_atoms[last_column + 1]
    offset = (start_atom - data.first_atoms[frame.first_column]) * STATISTIC_COUNT
    out = stack.sums[level + 1][start_atom * STATISTIC_COUNT : (stop_atom + 1) * STATISTIC_COUNT]
    _subtract_layers(data, stack.table, line_size, offset, condition, out)
    return cost
