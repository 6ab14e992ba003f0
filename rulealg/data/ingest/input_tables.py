"""One interface to the tables that a source is built from: data frames, and mappings from names to columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from functools import partial

import numpy as np
from numpy.typing import NDArray
lazy import narwhals as nw
lazy import pyarrow as pa

from rulealg.data.ingest import frames
from rulealg.data.ingest.arrow_columns import encode_array, is_label_type
from rulealg.data.ingest.frame_copies import copy_frame, get_first_value
from rulealg.data.ingest.frames import Frame, NativeSeries
from rulealg.data.ingest.list_columns import (
    ListColumn,
    encode_arrow_lists,
    encode_python_lists,
    is_label_list_type,
    is_list_value,
)
from rulealg.data.labels import EncodedColumn
from rulealg.data.source import LazyColumn, create_unknown_column_error
from rulealg.data.vocabulary import ColumnName
from rulealg.errors import InvalidType, InvalidValue
from rulealg.model.items import Label

type Columns = dict[ColumnName, LazyColumn]
type PlaceholderGetter = Callable[[str], Collection[Label]]


class TableAdapter(ABC):
    """A table as the user passed it.

    Attributes
    ----------
    names : collection of str
        The names of the columns.
    row_count : int
        The number of rows.
    get_placeholders : callable
        Returns the labels that stand for a missing value in a column.
    """

    names: Collection[str]
    row_count: int
    get_placeholders: PlaceholderGetter

    @abstractmethod
    def encode_column(self, name: str) -> EncodedColumn:
        """Return a column of labels."""

    @abstractmethod
    def encode_lists(self, name: str) -> ListColumn | None:
        """Return a column of lists of labels, or None if the column holds anything else."""

    @abstractmethod
    def may_hold_text(self, name: str) -> bool:
        """Return False if a column is known to hold no text."""

    @abstractmethod
    def detach(self, *, labels_only: bool) -> tuple[Columns, Frame | None]:
        """Return what a source keeps, which later changes to the user's data do not reach.

        That is each column or the function that encodes it, and a copy of the frame if there is one. Columns of lists
        or records are dropped from a mapping, and with `labels_only` from a frame too.
        """

    @abstractmethod
    def take(self, rows: NDArray[np.intp]) -> TableAdapter:
        """Return the table of some rows."""

    def check_name(self, name: str) -> None:
        """Raise UnknownColumn unless the table has a column `name`."""
        if name not in self.names:
            raise create_unknown_column_error(name, self.names)


def create_table_adapter(
    table: object, get_placeholders: PlaceholderGetter, ordered_names: Collection[str]
) -> TableAdapter:
    """Wrap a frame or a mapping. The columns in `ordered_names` get their order from the caller."""
    if not isinstance(table, Mapping):
        return _FrameTable(frames.as_frame(table), get_placeholders, tuple(ordered_names))
    frames.check_names(table)
    columns = {
        str(name): _encode_values(str(name), values, name not in ordered_names) for name, values in table.items()
    }
    return _MappingTable(
        {name: column.replace_placeholders(get_placeholders(name)) for name, column in columns.items()},
        get_placeholders,
    )


class _FrameTable(TableAdapter):
    """A data frame, whose columns are encoded on first use."""

    def __init__(self, frame: Frame, get_placeholders: PlaceholderGetter, ordered_names: Collection[str]) -> None:
        self._frame = frame
        self.names = dict.fromkeys(frame.columns).keys()
        self.row_count = len(frame)
        self.get_placeholders = get_placeholders
        self._ordered_names = ordered_names
        self._encoded: dict[str, EncodedColumn] = {}

    def _create_encoder(self, frame: Frame, name: str) -> Callable[[], EncodedColumn]:
        return partial(encode_frame_column, frame, name, self.get_placeholders(name), self._ordered_names)

    def encode_column(self, name: str) -> EncodedColumn:
        self.check_name(name)
        if name not in self._encoded:
            self._encoded[name] = self._create_encoder(self._frame, name)()
        return self._encoded[name]

    def encode_lists(self, name: str) -> ListColumn | None:
        self.check_name(name)
        array = frames.get_arrow_array(self._frame, name)
        if array is None:
            series = self._frame.get_column(name)
            has_long_integers = series.dtype.is_nested() and "Int128" in str(series.dtype)  # which Arrow lacks
            if has_long_integers or is_list_value(frames.get_first_object(series)):
                return encode_python_lists(series.to_list(), name)
            if not series.dtype.is_nested():
                return None
            array = series.to_arrow()
        if not is_label_list_type(array.type):
            return None
        return encode_arrow_lists(array, name, infer_order=name not in self._ordered_names)

    def may_hold_text(self, name: str) -> bool:
        data_type = self._frame.get_column(name).dtype
        return not (data_type.is_numeric() or data_type.is_temporal()) and frames.is_label_column(self._frame, name)

    def detach(self, *, labels_only: bool) -> tuple[Columns, Frame | None]:
        frame = self._frame
        if labels_only:
            frame = frame.drop([name for name in self.names if not frames.is_label_column(frame, name)])
        frame = copy_frame(frame)
        return {name: self._encoded.get(name) or self._create_encoder(frame, name) for name in frame.columns}, frame

    def take(self, rows: NDArray[np.intp]) -> TableAdapter:
        return _FrameTable(frames.take_rows(self._frame, rows), self.get_placeholders, self._ordered_names)


def encode_frame_column(
    frame: Frame, name: str, placeholders: Collection[Label], ordered_names: Collection[str] = ()
) -> EncodedColumn:
    """Encode a column of a frame, with the labels in `placeholders` missing."""
    return frames.encode_labels(frame, name, infer_order=name not in ordered_names).replace_placeholders(placeholders)


class _MappingTable(TableAdapter):
    """A mapping from names to columns that are already encoded."""

    def __init__(self, columns: Mapping[str, EncodedColumn | ListColumn], get_placeholders: PlaceholderGetter) -> None:
        lengths = {
            name: len(column.codes if isinstance(column, EncodedColumn) else column.sizes)
            for name, column in columns.items()
        }
        if len(set(lengths.values())) > 1:
            raise InvalidValue(f"The columns differ in length: {lengths}.")
        self.names = columns.keys()
        self.row_count = max(lengths.values(), default=0)
        self.get_placeholders = get_placeholders
        self._columns = columns

    def encode_column(self, name: str) -> EncodedColumn:
        self.check_name(name)
        column = self._columns[name]
        if not isinstance(column, EncodedColumn):
            raise InvalidType(f"Column {name!r} holds lists, not labels.")
        return column

    def encode_lists(self, name: str) -> ListColumn | None:
        self.check_name(name)
        column = self._columns[name]
        return column if isinstance(column, ListColumn) else None

    def may_hold_text(self, name: str) -> bool:
        return self.encode_column(name).labels.array.dtype == object

    def detach(self, *, labels_only: bool) -> tuple[Columns, Frame | None]:
        return {name: column for name, column in self._columns.items() if isinstance(column, EncodedColumn)}, None

    def take(self, rows: NDArray[np.intp]) -> TableAdapter:
        columns = {name: column.take(rows) for name, column in self._columns.items()}
        return _MappingTable(columns, self.get_placeholders)


def _encode_values(name: str, values: NativeSeries, infer_order: bool) -> EncodedColumn | ListColumn:
    """Encode one column of a mapping: a list, a NumPy or Arrow array, a series, or an encoded column."""
    if isinstance(values, EncodedColumn | ListColumn):
        return values
    if isinstance(values, str | bytes | Mapping) or not hasattr(values, "__len__") or getattr(values, "ndim", 1) != 1:
        raise InvalidType(f"Column {name!r} must be a list or an array of values; got {values!r:.80}.")
    if type(values) is np.ndarray and values.dtype in ("M8[ns]", "m8[ns]"):
        values = pa.array(values, from_pandas=True)
    if hasattr(values, "to_pylist"):
        if is_label_list_type(values.type):
            return encode_arrow_lists(values, name, infer_order=infer_order)
        if is_label_type(values.type):
            return encode_array(values, name, infer_order=infer_order)
    elif hasattr(values, "to_frame") and nw.dependencies.is_into_series(values):
        table = _FrameTable(frames.as_frame(values.to_frame(name)), lambda name: (), () if infer_order else [name])
        return table.encode_lists(name) or table.encode_column(name)
    values = frames.unwrap_values(values)
    is_object_typed = getattr(values, "dtype", object) == object  # noqa: E721
    if is_object_typed and is_list_value(get_first_value(values)):
        return encode_python_lists(values, name)
    return EncodedColumn.from_values(values)
