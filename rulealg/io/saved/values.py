"""The classes and the parameters of a model in a manifest: labels, containers of them, and NumPy values.

A label is written as `pack_label` writes it. Any other value is written as ``{type_name: content}``.
"""

import re
from collections.abc import Collection, Mapping

import numpy as np

from rulealg.arrays.types import Array
from rulealg.errors import InvalidType
from rulealg.io.saved.archive import Manifest, check_integrity
from rulealg.io.saved.labels import pack_label, unpack_label

# Objects, variable-width text, numbers, times with an optional unit, and fixed-width text or bytes.
_DTYPE_PATTERN = re.compile(r"\|O|T|[<>|]([biuf]\d|[mM]8(\[\w+\])?|[US]\d{1,6})")


def pack_value(value: object) -> object:
    """Return a label, a container or a NumPy value as a JSON value.

    A list, tuple, set, dict, range, array or NumPy scalar keeps its type. Another mapping becomes a dict, and another
    one-dimensional collection, such as a pandas Index, becomes a list.

    Raises
    ------
    InvalidType
        If `value` or one of its elements has any other type, and is not a label that can be saved.
    """
    match value:
        case np.ndarray():
            return {"numpy.ndarray": pack_typed_array(value)}
        case np.generic():
            return {"numpy.generic": pack_typed_array(np.asarray(value))}
        case str() | bytes() | frozenset():
            return pack_label(value)
        case range():
            return {"builtins.range": [value.start, value.stop, value.step]}
        case tuple():
            return {"builtins.tuple": list(map(pack_value, value))}
        case set():
            return {"builtins.set": sorted(map(pack_value, value), key=repr)}
        case Mapping():
            return {"builtins.dict": [[pack_value(key), pack_value(element)] for key, element in value.items()]}
        case Collection() if getattr(value, "ndim", 1) == 1:
            return {"builtins.list": list(map(pack_value, value))}
    return pack_label(value)


def unpack_value(packed: object) -> object:
    """Return the value that `pack_value` wrote."""
    match packed:
        case {"numpy.ndarray": dict(array)}:
            return unpack_typed_array(array)
        case {"numpy.generic": dict(array)}:
            return unpack_typed_array(array)[()]
        case {"builtins.range": [int(start), int(stop), int(step)]}:
            return range(start, stop, step)
        case {"builtins.tuple": list(elements)}:
            return tuple(map(unpack_value, elements))
        case {"builtins.set": list(elements)}:
            return set(map(unpack_value, elements))
        case {"builtins.dict": list(pairs)}:
            return {unpack_value(key): unpack_value(element) for key, element in pairs}
        case {"builtins.list": list(elements)}:
            return list(map(unpack_value, elements))
    return unpack_label(packed)


def pack_typed_array(array: Array) -> Manifest:
    """Return the dtype, the shape and the elements of a small array. Times are written as integers."""
    elements = array.astype(np.int64) if array.dtype.kind in "mM" else array
    return {
        "dtype": pack_dtype(array.dtype),
        "shape": list(array.shape),
        "values": list(map(pack_value, elements.ravel().tolist())),
    }


def unpack_typed_array(packed: Manifest) -> Array:
    """Return the array that `pack_typed_array` wrote."""
    values = list(map(unpack_value, packed["values"]))
    dtype = unpack_dtype(packed["dtype"])
    array = np.fromiter(values, object, len(values)).astype(np.int64 if dtype.kind in "mM" else dtype)
    return array.astype(dtype).reshape(packed["shape"])


def pack_dtype(dtype: np.dtype) -> str:
    """Return the string from which NumPy rebuilds `dtype`, such as "<i8" or "<U5".

    Raises
    ------
    InvalidType
        If the dtype is complex, structured or of extended precision.
    """
    text = "T" if dtype.kind == "T" else dtype.str
    if not _DTYPE_PATTERN.fullmatch(text):
        raise InvalidType(f"An array of dtype {dtype} cannot be saved.")
    return text


def unpack_dtype(text: str) -> np.dtype:
    """Return the dtype that `pack_dtype` wrote."""
    check_integrity(_DTYPE_PATTERN.fullmatch(text), "a dtype")
    return np.dtype(text)
