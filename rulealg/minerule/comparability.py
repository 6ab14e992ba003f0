"""Whether an engine compares a column's values as the library compares its labels. Collations, ENUM and NaN differ."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rulealg.arrays.ragged import indices_to_mask
from rulealg.arrays.types import Array
from rulealg.data.labels import EncodedColumn
from rulealg.minerule.sources import SqlSource


class ColumnProbe:
    """Compares the fetched `columns` with the engine's distinct values of their SQL `expressions`."""

    def __init__(self, source: SqlSource, expressions: Mapping[str, str], columns: Mapping[str, EncodedColumn]) -> None:
        self.columns = columns
        self._source = source
        self._expressions = expressions
        self._same_equality: dict[str, bool] = {}
        self._same_order: dict[str, bool] = {}

    def has_same_equality(self, name: str) -> bool:
        """Return whether the engine finds as many distinct values in column `name` as it has labels."""
        if self.columns[name].labels.kinds == {"text"} and not self._may_equate_text(name):
            return True
        if name not in self._same_equality:
            query = f"SELECT count(*) FROM ({self._build_distinct_query(name)}) AS rulealg_distinct"
            (count,) = self._source.fetch_columns(query)
            self._same_equality[name] = count.labels.values == [len(self._get_used_labels(name))]
        return self._same_equality[name]

    def has_same_order(self, name: str) -> bool:
        """Return whether the engine's sorted distinct values of column `name` are its labels, in their order."""
        if len(self.columns[name].labels.kinds) > 1:  # the library does not order a number against text
            return False
        if name not in self._same_order:
            (values,) = self._source.fetch_columns(f"{self._build_distinct_query(name)} ORDER BY 1")
            labels = self._get_used_labels(name)
            self._same_order[name] = values.decode_rows(slice(None)).tolist() == labels.tolist()
        return self._same_order[name]

    def has_same_labels(self, name: str, fetched: EncodedColumn) -> bool:
        """Return whether `fetched`, the engine's values of column `name`, are its labels, in the same time zone."""
        column = self.columns[name]
        return (
            fetched.has_missing == column.has_missing
            and fetched.labels.time_zone == column.labels.time_zone
            and fetched.labels.array.dtype == column.labels.array.dtype
            and np.array_equal(fetched.labels.array, self._get_used_labels(name))
        )

    def _may_equate_text(self, name: str) -> bool:
        """Return whether different text may be equal: by a collation, or as PostgreSQL's CHAR of different lengths."""
        if self._source.may_have_collations:
            return True
        is_postgres = self._source.engine_type.DIALECT == "postgres"
        return is_postgres and any(label.endswith(" ") for label in self.columns[name].labels.values)

    def _build_distinct_query(self, name: str) -> str:
        """Return a query for the distinct values of column `name`, without NULL."""
        values = f"SELECT {self._expressions[name]} AS rulealg_value FROM {self._source.sql}"
        return f"SELECT DISTINCT rulealg_value FROM ({values}) AS rulealg_values WHERE rulealg_value IS NOT NULL"

    def _get_used_labels(self, name: str) -> Array:
        """Return the labels that occur in column `name`, in order."""
        column = self.columns[name]
        return column.labels.array[indices_to_mask(column.codes, len(column.labels) + 1)[:-1]]


def merge_equal_labels(column: EncodedColumn, ranks: EncodedColumn) -> EncodedColumn:
    """Replace each label of `column` by the first of the labels that have the same one of the engine's `ranks`."""
    is_present = column.codes >= 0
    first_codes = np.full(len(ranks.labels), len(column.labels))
    np.minimum.at(first_codes, ranks.codes[is_present], column.codes[is_present])
    used_codes, codes = np.unique(first_codes[ranks.codes[is_present]], return_inverse=True)
    new_codes = np.full(len(column.codes), -1, np.int32)
    new_codes[is_present] = codes
    return replace(column, labels=replace(column.labels, array=column.labels.array[used_codes]), codes=new_codes)
