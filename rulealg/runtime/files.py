"""Opening files to read and to write, with errors that name them."""

import codecs
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from isal import igzip, isal_zlib  # three times as fast as the standard library's

from rulealg.errors import InvalidType, InvalidValue, UnreadableFile
from rulealg.messages import Keyword, MessageLike

type FilePath = str | os.PathLike[str]

_BLOCK_CHARACTERS = 1 << 19
_EXCERPT_BYTES = 20  # shown on each side of a byte that cannot be decoded
_MAX_NAME_CHARACTERS = 50  # of a file name that is reused in a temporary name, which has a length limit too


def as_path(path: FilePath) -> Path:
    """Validate a user's `path` and return it as a `Path`, with `~` expanded."""
    if not isinstance(path, str | os.PathLike):
        raise InvalidType(f"Expected the path of a file; got {type(path).__name__}.")
    if "\0" in str(path):
        raise InvalidValue(f"A path cannot contain a zero byte; got {path!r}.")
    return Path(os.path.expanduser(path))


def get_format_suffix(path: Path) -> str:
    """Return the extension that identifies the format, in lower case: `.csv` for `Sales.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def create_file_error(
    path: Path, cause: MessageLike, line: int | None = None, column: object = None, *, hint: MessageLike | None = None
) -> UnreadableFile:
    """Return an `UnreadableFile` whose message is the location in the file followed by `cause`."""
    location = str(path)
    if line is not None:
        location += f", line {line}"
    if column is not None:
        location += f", column {column!r}"
    return UnreadableFile(t"{location}: {cause}", hint=hint)


def read_text_blocks(path: Path, encoding: str) -> Iterator[str]:
    """Yield the text of a file in blocks of whole lines, each of which ends in a line feed.

    A `.gz` file is decompressed, and a UTF-8 byte order mark is removed.

    Raises
    ------
    UnreadableFile
        If the file cannot be opened, decompressed or decoded.
    InvalidValue
        If `encoding` is not the name of a text encoding.
    """
    open_file = igzip.open if path.suffix.lower() == ".gz" else open
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        with open_file(path, "rt", encoding=codec) as file:
            while block := file.read(_BLOCK_CHARACTERS) + file.readline():
                yield block if block.endswith("\n") else block + "\n"
    except UnicodeDecodeError as error:
        excerpt = error.object[max(error.start - _EXCERPT_BYTES, 0) : error.end + _EXCERPT_BYTES]
        hint = (
            t"Name its encoding: Windows saves as {Keyword('encoding', 'cp1252')} or {Keyword('encoding', 'utf-16')}."
        )
        raise create_file_error(path, f"This is not {encoding} text, near {excerpt!r}.", hint=hint) from None
    except LookupError, TypeError:
        raise InvalidValue(f"There is no text encoding called {encoding!r}.", parameter="encoding") from None
    except (OSError, EOFError, isal_zlib.error) as error:
        raise create_file_error(path, f"{getattr(error, 'strerror', None) or error}.") from None


@contextmanager
def write_atomically(path: FilePath) -> Iterator[Path]:
    """Yield a temporary path with the same extension as `path`, which replaces `path` only if the block succeeds.

    A symbolic link is followed, and an existing file keeps its permissions.

    Raises
    ------
    InvalidValue
        If `path` is not a regular file, or writing raises `OSError`.
    """
    destination = Path(os.path.realpath(as_path(path)))
    temporary_path = destination.parent / f".{os.urandom(6).hex()}.{destination.name[-_MAX_NAME_CHARACTERS:]}"
    try:
        if destination.exists() and not destination.is_file():
            raise InvalidValue(f"Cannot write {path}: it is not a regular file.")
        temporary_path.touch(0o600 if destination.exists() else 0o666, exist_ok=False)  # the old file may be private
        yield temporary_path
        with open(temporary_path, "rb+") as file:
            os.fsync(file.fileno())
        if destination.exists():
            shutil.copymode(destination, temporary_path)
        os.replace(temporary_path, destination)
    except OSError as error:
        raise InvalidValue(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def write_text(path: FilePath, text: str) -> None:
    """Write `text` atomically as UTF-8. A `.gz` file is compressed."""
    try:
        data = text.encode()
    except UnicodeError as error:
        raise InvalidValue(f"Cannot write {path}: {error}.") from None
    if as_path(path).suffix.lower() == ".gz":
        data = igzip.compress(data, mtime=0)
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(data)
