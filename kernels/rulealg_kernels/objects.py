"""Read a Python list of baskets through CPython's stable C API, twice as fast as Python code can.

An object is passed as its address, and the GIL is held. Only exact lists, tuples, ints and strings are accepted: they
run no Python code when they are read, hashed or compared, so nothing can change during a call.
"""

from numba.core.types import ExternalFunction, Type, int32, int64, intp, void
from numba.core.typing import signature

from rulealg_kernels.arrays import I32, I64, signed
from rulealg_kernels.intrinsics import load_word
from rulealg_kernels.jit import helper, kernel_with_gil


def _declare_function(name: str, result_type: Type, *argument_types: Type) -> ExternalFunction:
    return ExternalFunction(name, signature(result_type, *argument_types))


_OBJECT_HEADER_BYTES = object.__basicsize__
_release_reference = _declare_function("Py_DecRef", void, intp)
_get_list_size = _declare_function("PyList_Size", intp, intp)
_get_list_item = _declare_function("PyList_GetItem", intp, intp, intp)
_get_tuple_size = _declare_function("PyTuple_Size", intp, intp)
_get_tuple_item = _declare_function("PyTuple_GetItem", intp, intp, intp)
_get_dict_size = _declare_function("PyDict_Size", intp, intp)
_get_dict_item = _declare_function("PyDict_GetItem", intp, intp, intp)
_set_dict_item = _declare_function("PyDict_SetItem", int32, intp, intp, intp)
_unbox_integer = _declare_function("PyLong_AsLongLongAndOverflow", int64, intp, intp)
_box_integer = _declare_function("PyLong_FromLongLong", intp, int64)


@helper
def _get_type(value: int) -> int:
    """Return `Py_TYPE(value)`, which the API has only as a macro: the last field of the object's header."""
    return signed(load_word(value + _OBJECT_HEADER_BYTES - 8))


@helper
def _intern_label(label: int, codes_by_label: int) -> int:
    """Return the address of `codes_by_label.setdefault(label, len(codes_by_label))`, or 0 if allocation fails."""
    code: int = _get_dict_item(codes_by_label, label)
    if code:
        return code
    code = _box_integer(_get_dict_size(codes_by_label))
    is_stored = code != 0 and _set_dict_item(codes_by_label, label, code) == 0
    _release_reference(code)  # the dict has its own reference
    return code if is_stored else 0


@kernel_with_gil
def unpack_baskets(
    baskets: int,
    start: int,
    list_type: int,
    tuple_type: int,
    label_type: int,
    codes_by_label: int,
    sizes: I64,
    out: I64,
    overflow: I32,
) -> int:
    """Write the labels of the baskets from index `start` on to `out`, until it is full.

    Parameters
    ----------
    baskets : int
        The address of the list of baskets.
    start : int
        The index of the first basket to read.
    list_type, tuple_type, label_type : int
        The addresses of `list`, of `tuple`, and of the type of all labels.
    codes_by_label : int
        The address of a dict in which the labels are interned, or 0 to write integer labels as they are.
    sizes : (basket_count,) array
        Receives the size of each basket that is read, and of the first that does not fit.
    out : (capacity,) array
        Receives the labels or their codes.
    overflow : (1,) array
        A zero, for the C API's overflow flag.

    Returns
    -------
    int
        The index of the first basket that was not written. It is -1 if a basket or a label has another type, if an
        integer exceeds 64 bits, or if the list is shorter than `sizes`.
    """
    out_count = 0
    stop = min(len(sizes), _get_list_size(baskets))
    for basket_index in range(start, stop):
        basket = _get_list_item(baskets, basket_index)
        basket_type = _get_type(basket)
        if basket_type != list_type and basket_type != tuple_type:
            return -1
        is_list = basket_type == list_type
        size = _get_list_size(basket) if is_list else _get_tuple_size(basket)
        sizes[basket_index] = size
        if out_count + size > len(out):
            return basket_index
        for position in range(size):
            label = _get_list_item(basket, position) if is_list else _get_tuple_item(basket, position)
            if _get_type(label) != label_type:
                return -1
            integer = _intern_label(label, codes_by_label) if codes_by_label else label
            out[out_count + position] = _unbox_integer(integer, signed(overflow.ctypes.data)) if integer else 0
            if overflow[0] or not integer:
                return -1
        out_count += size
    return len(sizes) if stop == len(sizes) else -1
