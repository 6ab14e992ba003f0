"""The container: an uncompressed zip of a JSON manifest and the .npy arrays that it refers to.

A reader pops each key of the manifest that it understands. A key that remains was written by a newer release, and the
file is rejected, so adding a key does not need a new format version.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any
lazy import json
lazy from zipfile import ZIP_STORED, ZipFile, ZipInfo, is_zipfile

import numpy as np

from rulealg.arrays.types import Array
from rulealg.errors import MissingExtra, UnreadableFile, format_names
from rulealg.runtime.files import FilePath, create_file_error, write_atomically

type Manifest = dict[str, Any]
"""A JSON object, in which a one-dimensional numeric array may take the place of any value."""

FORMAT_VERSION = 1

_MANIFEST_NAME = "rulealg.json"
_ZIP_SIGNATURE = b"PK\3\4"
_FIRST_MEMBER_NAME_OFFSET = 30  # bytes from the start of a zip file


class NewerFormatError(Exception):
    """A manifest has a version, kind or key that this release does not know. The message names it."""


def write_archive(path: FilePath, manifest: Manifest) -> None:
    """Write a saved file atomically.

    Parameters
    ----------
    path : str or path-like
        The file to create or replace.
    manifest : dict
        The content. Each array in it becomes a .npy member, and is replaced by ``{"array": member_name}``.
    """
    arrays: dict[str, Array] = {}

    def create_array_reference(array: Array) -> Manifest:
        member_name = f"{len(arrays)}.npy"
        arrays[member_name] = array
        return {"array": member_name}

    text = json.dumps(
        {"version": FORMAT_VERSION, **manifest}, default=create_array_reference, ensure_ascii=False, allow_nan=False
    )
    with write_atomically(path) as temporary_path, ZipFile(temporary_path, "w") as archive:
        archive.writestr(ZipInfo(_MANIFEST_NAME), text.encode(errors="surrogatepass"))
        for member_name, array in arrays.items():
            with archive.open(ZipInfo(member_name), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)


def is_saved(path: Path) -> bool:
    """Return whether a file starts like a zip whose first member is the manifest.

    Raises
    ------
    UnreadableFile
        If the file cannot be opened.
    """
    try:
        with open(path, "rb") as file:
            header = file.read(_FIRST_MEMBER_NAME_OFFSET + len(_MANIFEST_NAME))
    except OSError as error:
        raise create_file_error(path, f"{error.strerror or error}.") from None
    return header.startswith(_ZIP_SIGNATURE) and header[_FIRST_MEMBER_NAME_OFFSET:] == _MANIFEST_NAME.encode()


@contextmanager
def open_manifest(path: Path) -> Iterator[Manifest]:
    """Read the manifest of a saved file, for a block that unpacks it.

    The content is untrusted, so any exception in the block is reported as damage to the file.

    Yields
    ------
    dict
        The manifest, with its arrays read. The block must pop every key.

    Raises
    ------
    UnreadableFile
        If the file is absent, damaged or from a newer release.
    """
    if not is_saved(path):
        cause = "This is not a file that rulealg saved, or its header is damaged or truncated."
        raise create_file_error(path, cause, hint="To convert a pickle of release 0.2.0, run: rulealg migrate")
    try:
        manifest = _read_manifest(path)
        yield manifest
        check_no_keys_remain(manifest)
    except UnreadableFile, MissingExtra, MemoryError:
        raise
    except NewerFormatError as error:
        raise create_file_error(
            path, f"The file has {error}, from a newer release. Upgrade rulealg to read it."
        ) from None
    except Exception as error:
        raise create_file_error(path, f"The file is damaged: {error!r:.200}.") from error


def check_no_keys_remain(manifest: Manifest) -> None:
    """Raise `NewerFormatError` if `manifest` has keys that its reader did not pop."""
    if manifest:
        raise NewerFormatError(f"the key {format_names(manifest)}")


def check_integrity(is_valid: object, section: str) -> None:
    """Raise a `ValueError` that names `section` unless `is_valid` is true. `open_manifest` reports it as damage."""
    if not is_valid:
        raise ValueError(f"invalid data in {section}")


def _read_manifest(path: Path) -> Manifest:
    """Return the manifest without its version, and with each array reference replaced by the array."""
    if not is_zipfile(path):
        raise create_file_error(path, "The file is truncated, or its end is damaged.")
    file_size = path.stat().st_size
    with ZipFile(path) as archive:
        for member in archive.infolist():
            check_integrity(
                member.compress_type == ZIP_STORED and member.compress_size < file_size, "the zip directory"
            )

        def resolve_array_reference(json_object: Manifest) -> Manifest | Array:
            if json_object.keys() == {"array"}:
                return _parse_array(archive.read(json_object["array"]))
            return json_object

        manifest: Manifest = json.loads(archive.read(_MANIFEST_NAME), object_hook=resolve_array_reference)
    version = manifest.pop("version")
    if version > FORMAT_VERSION:
        raise NewerFormatError(f"format version {version}")
    check_integrity(version == FORMAT_VERSION, "the version")
    return manifest


def _parse_array(data: bytes) -> Array:
    """Return the read-only array in a .npy member. Its length comes from `data`, so a header cannot inflate it."""
    stream = BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    array = np.frombuffer(data, dtype, offset=stream.tell())
    check_integrity(dtype.kind in "biuf" and shape == array.shape, "an array header")
    return array
