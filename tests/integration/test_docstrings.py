"""Each public object has a valid numpydoc docstring, and a signature that lists its options."""

import inspect
import typing
from functools import cached_property, reduce

import pytest
from numpydoc.validate import validate

import rulealg as ra
import rulealg.migration

# An extended summary, a See Also section and an example are optional, and a summary starts on the first line.
IGNORED_CHECKS = {"ES01", "SA01", "SA04", "EX01", "GL01"}


def get_public_object(qualified_name):
    return reduce(getattr, qualified_name.split(".")[1:], ra)


def is_rulealg_member(public_class, name):
    """Return whether `name` is a method or a property that a class of rulealg defines."""
    owner = next(base for base in public_class.__mro__ if name in vars(base))
    member = vars(owner)[name]
    is_documentable = inspect.isfunction(member) or isinstance(member, property | cached_property | classmethod)
    return owner.__module__.startswith("rulealg") and is_documentable


def iter_public_names(qualified_name):
    """Yield the qualified name of each public function, class, method, property and measure under `qualified_name`."""
    public_object = get_public_object(qualified_name)
    if inspect.ismodule(public_object):
        for name in public_object.__all__:
            yield from iter_public_names(f"{qualified_name}.{name}")
        return
    yield qualified_name
    if inspect.isclass(public_object):
        for name in dir(public_object):
            if not name.startswith("_") and is_rulealg_member(public_object, name):
                yield f"{qualified_name}.{name}"


PUBLIC_NAMES = [*iter_public_names("rulealg"), *iter_public_names("rulealg.migration")]
MINERS = [
    *(getattr(ra.Database, name) for name in ("itemsets", "count_itemsets", "rules", "high_utility", "subgroups")),
    *(getattr(ra.ScannedDatabase, name) for name in ("itemsets", "rules", "write_itemsets", "write_rules")),
    ra.Itemsets.rules,
    ra.hedwig,
    ra.mine_rule,
]


@pytest.mark.parametrize("qualified_name", PUBLIC_NAMES)
def test_docstring_is_valid(qualified_name):
    errors = validate(qualified_name)["errors"]
    assert [error for error in errors if error[0] not in IGNORED_CHECKS] == []


@pytest.mark.parametrize("miner", MINERS, ids=lambda miner: miner.__qualname__)
def test_miner_lists_its_resource_options(miner):
    assert {"threads", "memory_limit", "progress"} <= set(inspect.signature(miner).parameters)


def test_load_has_no_untyped_result():
    for overload in [ra.load, *typing.get_overloads(ra.load)]:
        assert overload.__annotations__["return"] is not typing.Any
