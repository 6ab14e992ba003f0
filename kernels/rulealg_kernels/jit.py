"""The decorators that set how all kernels are compiled and cached."""

import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import cast

import numba
from numba import njit
from numba.core import config, event, serialize
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher

KERNELS: list[Dispatcher] = []  # every kernel of the modules that have been imported

# Without Numba's runtime (`_nrt`) nothing can be allocated, and a slice costs no atomic reference count.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_IMPORT_PATTERN = re.compile(r"^from rulealg_kernels\.([\w.]+) import", re.MULTILINE)
_CHECKSUM_SIZE = sha256().digest_size


@cache
def _find_imported_files(path: Path) -> frozenset[Path]:
    """Return `path` and every file of this package that it imports, directly or indirectly."""
    module_names = _IMPORT_PATTERN.findall(path.read_text(encoding="utf-8"))
    imported_paths = [Path(__file__).parent / f"{name.replace('.', '/')}.py" for name in module_names]
    return frozenset([path]).union(*map(_find_imported_files, imported_paths))


@cache
def _hash_sources(path: Path) -> str:
    """Hash every file that holds code or constants of the kernels in `path`."""
    paths = sorted(_find_imported_files(path))
    return sha256(b"".join(map(Path.read_bytes, paths))).hexdigest()[:8]


class _CacheFiles:
    """One checksummed file for each compiled signature of a kernel, in place of Numba's index and data files.

    Numba runs whatever its files hold, so damaged machine code crashes the process. Its index can also name the data
    file of another signature or processor, if two processes write at once.
    """

    def __init__(self, directory: str, filename_base: str) -> None:
        self._directory = Path(directory)
        self._filename_base = filename_base

    def _get_path(self, key: object) -> Path:
        identity = repr((key, numba.__version__, bool(config.BOUNDSCHECK)))
        return self._directory / f"{self._filename_base}.{sha256(identity.encode()).hexdigest()[:16]}.nbc"

    def load(self, key: object) -> object:
        """Return the entry for `key`, or None if its file is missing, unreadable or damaged. Numba then compiles."""
        try:
            content = self._get_path(key).read_bytes()
        except OSError:
            return None
        payload = content[_CHECKSUM_SIZE:]
        if sha256(payload).digest() != content[:_CHECKSUM_SIZE]:
            return None
        return pickle.loads(payload)

    def save(self, key: object, entry: object) -> None:
        """Atomically replace the file for `key`."""
        path = self._get_path(key)
        temporary_path = path.with_suffix(f".{os.urandom(8).hex()}.tmp")
        payload = serialize.dumps(entry)
        try:
            temporary_path.write_bytes(sha256(payload).digest() + payload)
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's disk cache, in which a damaged file or a full disk costs only a compilation."""

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        self._cache_file = _CacheFiles(self.cache_path, self._impl.filename_base)

    def save_overload(self, signature: object, compiled: object) -> None:
        """Cache the code that was `compiled` for `signature`, and ignore a failure to write it."""
        with suppress(OSError):
            super().save_overload(signature, compiled)


def kernel[F: Callable[..., object]](function: F, nogil: bool = True) -> F:
    """Compile a function on its first call from Python, and cache it on disk."""
    # The name is part of the cache file's name, so an edit to the kernel or to any helper invalidates the file.
    function.__qualname__ += f"_{_hash_sources(Path(function.__code__.co_filename))}"
    compiled = njit(**_OPTIONS, nogil=nogil)(function)
    with suppress(RuntimeError):  # no writable cache directory: compile in each process
        compiled._cache = _KernelCache(function)  # noqa: SLF001
    KERNELS.append(compiled)
    return cast(F, compiled)


def kernel_with_gil[F: Callable[..., object]](function: F) -> F:
    """Compile a kernel that holds the GIL, so that it can read Python objects."""
    return kernel(function, nogil=False)


def helper[F: Callable[..., object]](function: F) -> F:
    """Compile a function that only kernels call, into its callers."""
    return cast(F, njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function))


def slicer[F: Callable[..., object]](function: F) -> F:
    """Compile a helper that returns an array slice. Without its runtime, Numba allows that only if it is inlined."""
    return cast(F, njit(inline="always")(function))


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    """A listener that explains the delay on stderr, once in a process, when a kernel is not in the cache."""

    _was_printed = False

    def on_start(self, compilation: event.Event) -> None:
        """Print the notice if this is the first compilation of a kernel."""
        if not self._was_printed and compilation.data["dispatcher"] in KERNELS:
            self._was_printed = True
            print("rulealg: compiling kernels for this machine; later runs reuse them.", file=sys.stderr, flush=True)

    def on_end(self, compilation: event.Event) -> None:
        """Do nothing. Numba requires a listener to implement this."""


event.register("numba:compile", _CompilationNotice())
