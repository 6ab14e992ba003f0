"""Type aliases that the commands share."""

from pathlib import Path
from typing import Any

from rulealg.collections.base import PatternCollection
from rulealg.database import BaseDatabase

type AnyDatabase = BaseDatabase[Any]
"""A `Database` or a `ScannedDatabase`."""

type AnyCollection = PatternCollection[Any]
"""`Itemsets`, `Rules` or `Subgroups`."""

type InputFiles = Path | list[str]
"""One file, or the names, directories and glob patterns of several Parquet files."""

type KeywordArguments = dict[str, Any]
"""The options that the user gave, as the keyword arguments of a library call."""
