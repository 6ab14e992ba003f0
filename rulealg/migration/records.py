"""Unpickle objects without their classes."""

import pickle
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import cached_property
from typing import Any, BinaryIO, ClassVar

type Converter = Callable[[Record], object]

# Narwhals is included because a database holds one of its frames, whose attributes are private too.
_RECORDED_PACKAGES = ("rulealg", "narwhals")
_RELEASED_SUBPACKAGES = ("database", "learn", "logic", "mining", "patterns", "store")


class UnsupportedObjectError(pickle.UnpicklingError):
    """The pickle is valid, but refers to a class or function of rulealg that has no conversion."""


class Record:
    """What a pickle holds of one object. `RecordUnpickler` creates a subclass for each pickled class or function.

    Attributes
    ----------
    class_name : str
        The qualified name of the class or function in release 0.2.0, without the package.
    arguments : tuple
        The arguments that the pickle calls it with.
    state : object
        The argument of ``__setstate__``. It is a dict of attributes, or a list for a dataclass with slots.
    """

    class_name: ClassVar[str]
    converters: ClassVar[Mapping[str, Converter]]
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __new__(cls, *arguments: object) -> Record:
        record = super().__new__(cls)
        record.arguments = arguments
        return record

    def __setstate__(self, state: object) -> None:
        self.state = state

    def convert_attribute(self, name: str) -> Any:
        """Return a pickled attribute, with each record in it converted."""
        return deepcopy(self.state[name])

    @cached_property
    def converted(self) -> Any:
        """The equivalent object of this release."""
        if self.class_name not in self.converters:
            raise UnsupportedObjectError(f"{self.class_name} has no conversion")
        return self.converters[self.class_name](self)

    def __deepcopy__(self, memo: object) -> object:
        return self.converted


class RecordUnpickler(pickle.Unpickler):
    """An unpickler that creates a `Record` for each object of rulealg, and imports every other class as usual."""

    def __init__(self, file: BinaryIO, converters: Mapping[str, Converter]) -> None:
        super().__init__(file)
        self._converters = converters

    def find_class(self, module: str, name: str) -> object:
        """Return the class or function that the pickle refers to, or a subclass of `Record` that replaces it."""
        if module.partition(".")[0] not in _RECORDED_PACKAGES:
            return super().find_class(module, name)
        class_name = f"{module}.{name}".removeprefix("rulealg.")
        is_method = "." in name  # such as `Database.itemsets` in a `functools.partial`
        if module.startswith("rulealg") and (is_method or class_name.partition(".")[0] not in _RELEASED_SUBPACKAGES):
            raise UnsupportedObjectError(f"{module}.{name} has no conversion")
        return type(name, (Record,), {"class_name": class_name, "converters": self._converters})
