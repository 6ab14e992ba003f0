"""The keyword arguments of `read`, `read_baskets` and `read_table`, and the layouts that accept each."""

from collections.abc import Collection, Mapping
from typing import Literal, TypedDict, cast, get_args

from rulealg.data.ingest.tables import TableOptions
from rulealg.data.source import ColumnNames, as_column_names
from rulealg.errors import InvalidType
from rulealg.messages import Parameter
from rulealg.validation import validate_choice

type Layout = Literal["baskets", "long", "wide", "matrix", "lists"]
type LayoutName = Layout | Literal["table", "spmf", "arff"]

LAYOUTS: tuple[Layout, ...] = get_args(Layout.__value__)
LAYOUT_NAMES = (*LAYOUTS, "table", "spmf", "arff")
TABLE_LAYOUTS: tuple[Layout, ...] = ("long", "wide", "lists")


class TextOptions(TypedDict, total=False):
    """The options for delimited text and workbooks."""

    sep: str | None
    header: bool | int | None
    sheet: str | int | None
    encoding: str
    decimal: str | None
    dayfirst: bool | None
    yearfirst: bool
    text: ColumnNames | bool
    merge_case: bool
    quotes: bool
    pad: bool
    skip_lines: Collection[int]
    keep_lines: Collection[int]


class ReadOptions(TextOptions, TableOptions, total=False):
    """The options of `read`. One that has its default value is absent."""

    layout: LayoutName | None
    group_by: ColumnNames
    items: ColumnNames
    ids: bool | None
    names: bool
    row_weights: bool


_LAYOUTS_BY_OPTION: dict[str, tuple[Layout, ...]] = {
    "group_by": ("long",),
    "ids": ("baskets", "matrix"),
    "item_sep": ("baskets", *TABLE_LAYOUTS),
    "decimal": ("matrix", *TABLE_LAYOUTS),
    "pad": ("matrix", *TABLE_LAYOUTS),
    **dict.fromkeys(
        ["dayfirst", "yearfirst", "weights", "utility", "ordered", "missing_as_item", "drop_unkeyed"], TABLE_LAYOUTS
    ),
}


_OPTIONS_THAT_DEFAULT_TO_FALSE = frozenset(
    ["pad", "yearfirst", "missing_as_item", "drop_unkeyed", "text", "merge_case"]
)


def validate_options(keywords: Mapping[str, object]) -> ReadOptions:
    """Return the keyword arguments of a reader that differ from their defaults. None stands for the default."""
    options = {
        name: value
        for name, value in keywords.items()
        if value is not None and not (value is False and name in _OPTIONS_THAT_DEFAULT_TO_FALSE)
    }
    validate_choice(options.get("layout", "table"), "layout", LAYOUT_NAMES)
    for name in options.keys() & {"skip_lines", "keep_lines"}:
        options[name] = validate_line_numbers(options[name], name)
    if isinstance(options.get("group_by"), list | tuple) and not options["group_by"]:
        del options["group_by"]
    return cast(ReadOptions, options)


def validate_line_numbers(value: object, name: str) -> list[int]:
    """Return `value`, the argument `name`, as a list. Raise `InvalidType` unless it is a collection of integers."""
    if not isinstance(value, Collection) or not all(isinstance(number, int) for number in value):
        message = t"{Parameter(name)} must be a list of line numbers, counted from 1; got {value!r}."
        raise InvalidType(message, parameter=name)
    return list(value)


def select_table_options(options: Mapping[str, object]) -> TableOptions:
    """Return those of `options` that `create_table_source` takes."""
    return cast(TableOptions, {name: value for name, value in options.items() if name in TableOptions.__annotations__})


def merge_options(options: ReadOptions, overrides: Mapping[str, object]) -> ReadOptions:
    """Return a copy of `options` that is updated with `overrides`, the options of a `Reading`."""
    return cast(ReadOptions, {**options, **overrides})


def find_rejected_options(layout: Layout, options: ReadOptions) -> list[str]:
    """Return the names in `options` that do not apply to `layout`."""
    rejected = [name for name in options if layout not in _LAYOUTS_BY_OPTION.get(name, LAYOUTS)]
    if layout not in TABLE_LAYOUTS and not isinstance(options.get("text", False), bool):
        rejected.append("text")
    return rejected


def get_requested_names(options: ReadOptions) -> tuple[str, ...]:
    """Return the column names in `group_by` and `items`."""
    return as_column_names(options.get("group_by")) + as_column_names(options.get("items"))


def get_text_names(options: ReadOptions, names: Collection[str]) -> tuple[str, ...]:
    """Return the columns that `text` keeps as written. `names` are all the columns."""
    text = options.get("text")
    return tuple(names) if text is True else as_column_names(text or None)


def add_lines(options: ReadOptions, name: Literal["skip_lines", "keep_lines"], lines: Collection[int]) -> list[int]:
    """Return the value of option `name` with `lines` added."""
    return sorted({*options.get(name, ()), *lines})
