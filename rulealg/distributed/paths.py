"""The expansion of the paths, directories, globs and URLs that `scan_table` is given."""

import glob
import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs

from rulealg.errors import UnreadableFile
from rulealg.io.formats import parquet_files
from rulealg.runtime.files import FilePath

_WILDCARD_SUFFIX = re.compile(r"[^/]*[*?\[].*")  # from the first path component that has a wildcard


class FileSet(NamedTuple):
    """Files on one file system. The directories below `base_directory` may give them columns, as `year=2024` does."""

    filesystem: AbstractFileSystem
    base_directory: str
    paths: list[str]


def find_file_sets(locations: Sequence[FilePath]) -> list[FileSet]:
    """Return the files of each location. Single files, as a shell lists them, form one set below their common parent.

    Raises
    ------
    UnreadableFile
        If a location has no files, or an unsupported protocol.
    """
    file_sets = [_find_files(os.path.expanduser(location)) for location in locations]
    filesystems = {file_set.filesystem for file_set in file_sets}
    if len(filesystems) > 1 or any(len(file_set.paths) > 1 for file_set in file_sets):
        return file_sets
    common_directory = posixpath.commonpath([file_set.base_directory for file_set in file_sets])
    distinct_paths = list(dict.fromkeys(file_set.paths[0] for file_set in file_sets))
    return [FileSet(filesystems.pop(), common_directory, distinct_paths)]


def _find_files(location: str) -> FileSet:
    """Return the files at `location`. Hidden files and directories count only as far as its pattern names them."""
    try:
        filesystem, path = url_to_fs(location)
    except (ImportError, ValueError) as error:
        raise UnreadableFile(f"{location}: {error}") from None
    if filesystem.isfile(path):
        return FileSet(filesystem, str(PurePosixPath(path).parent), [path])
    if filesystem.isdir(path):
        base_directory = path
        matches = [path]
    else:
        base_directory = _WILDCARD_SUFFIX.sub("", path)
        matches = filesystem.glob(path)

    def count_hidden_components(full_path: str) -> int:
        return sum(map(parquet_files.is_hidden, full_path[len(base_directory) :].split("/")))

    max_hidden_count = count_hidden_components(path)
    all_files = {file for match in matches for file in filesystem.find(match)}
    files = sorted(file for file in all_files if count_hidden_components(file) <= max_hidden_count)
    if not files:
        raise UnreadableFile(f"{location}: No such file, and no directory or pattern that contains files.")
    return FileSet(filesystem, base_directory, files)


def resolve_local_patterns(locations: Sequence[FilePath]) -> list[str]:
    """Return absolute glob patterns, without symbolic links, for those of `locations` that are on this machine."""
    patterns = []
    for location in locations:
        path = os.path.expanduser(location).removeprefix("file://")
        if "://" in path:
            continue
        literal_prefix = path if os.path.exists(path) else _WILDCARD_SUFFIX.sub("", path)
        escaped_prefix = glob.escape(os.path.realpath(literal_prefix))
        patterns.append(Path(escaped_prefix, path[len(literal_prefix) :]).as_posix())
    return patterns
