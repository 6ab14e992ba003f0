"""The file format of `save` and `load`, which docs/saving.md specifies.

Every key, type name and field order of the format is a literal in this package, so renaming a class or an attribute
cannot change a file. A `pack_*` function converts an object to manifest values, and its `unpack_*` counterpart
validates those values and rebuilds the object.
"""
