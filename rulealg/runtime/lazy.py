"""Deferred work: cached properties and imports of optional dependencies."""

from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from rulealg.errors import MissingExtra

if TYPE_CHECKING:
    cached = cached_property
else:

    class cached(cached_property):
        """A `cached_property` for which threads that race to compute it all get the same object."""

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))


def import_optional(module: str) -> ModuleType:
    """Import an optional dependency, or raise `MissingExtra` with the command that installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0].replace("sklearn", "scikit-learn").replace("_", "-")
        raise MissingExtra(f"This needs {package}.", hint=f"Install it with: pip install {package}") from error
