"""Convert the columns of a flat table to arrays, and to a pandas or Polars frame."""

from collections.abc import Callable, Iterable

import numpy as np

from rulealg.arrays.ragged import RaggedArray
from rulealg.arrays.types import Array
from rulealg.data.ingest import frames
from rulealg.data.labels import EncodedColumn
from rulealg.io.export.cells import Cells, FlatTable, SetColumn, check_copy_size
from rulealg.model.items import Label
from rulealg.runtime.lazy import import_optional


def convert_to_frame(columns: FlatTable, library: frames.FrameLibrary) -> frames.NativeFrame:
    """Return a frame that shares no memory with `columns`. A set is a tuple in pandas, and a list in Polars."""
    check_copy_size(columns)
    convert_cells = decode_cells if library == "pandas" else _convert_to_polars_series
    return frames.build_frame({name: convert_cells(cells) for name, cells in columns.items()}, library)


def decode_cells(cells: Cells) -> Array:
    """Return a column as a new array. A set is a tuple, and a missing label is None, or NaN among floats."""
    if isinstance(cells, SetColumn):
        return convert_to_python_sets(cells.rows, np.fromiter(cells.labels, object), tuple).take(cells.set_indices)
    return cells.decode_rows(slice(None)) if isinstance(cells, EncodedColumn) else cells.copy()


def _convert_to_polars_series(cells: Cells) -> frames.NativeSeries:
    """Return a column as a Polars series, in which a missing label is null. Each distinct label is converted once."""
    if isinstance(cells, SetColumn):
        return convert_to_polars_lists(cells.rows, np.fromiter(cells.labels, object)).gather(cells.set_indices)
    if isinstance(cells, EncodedColumn):
        labels = frames.create_polars_series(cells.labels.array).extend_constant(None, 1)
        return labels.gather(cells.codes)  # the code -1 selects the null
    return frames.create_polars_series(cells.copy())


def convert_to_python_sets(sets: RaggedArray, labels: Array, set_type: Callable[[Iterable[Label]], object]) -> Array:
    """Return an object array with the labels of each set in a `set_type`, such as a tuple or a frozenset."""
    cells = np.empty(len(sets), object)
    for set_indices, code_matrix in sets.iter_by_size():
        label_tuples = zip(*labels[code_matrix.T].tolist()) if code_matrix.size else [()] * len(set_indices)
        cells[set_indices] = np.fromiter(map(set_type, label_tuples), object, len(set_indices))
    return cells


def convert_to_polars_lists(sets: RaggedArray, labels: Array) -> frames.NativeSeries:
    """Return a Polars series with the labels of each set in a list. The sets of each size are converted together."""
    polars = import_optional("polars")
    label_series = frames.create_polars_series(labels)
    blocks = [polars.Series([[]], dtype=polars.List(label_series.dtype))]  # the empty set
    positions = np.zeros(len(sets), np.int64)  # of each set in the concatenated blocks
    block_start = 1
    for set_indices, code_matrix in sets.iter_by_size():
        if code_matrix.size:
            blocks.append(label_series.gather(code_matrix.ravel()).reshape(code_matrix.shape).arr.to_list())
            positions[set_indices] = np.arange(block_start, block_start + len(set_indices))
            block_start += len(set_indices)
    return polars.concat(blocks).gather(positions)
