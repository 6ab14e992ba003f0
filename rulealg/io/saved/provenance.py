"""The search spaces, the baseline, the history and the ranking of patterns in a manifest."""

from collections.abc import Callable, Sequence
from sys import float_info
from typing import Any

import numpy as np

from rulealg.algebra.baseline import RuleBaseline
from rulealg.algebra.history import History, TransactionSample
from rulealg.algebra.provenance import Provenance, Ranking
from rulealg.algebra.search_space import RuleSearch, SearchSpace
from rulealg.io.saved.archive import Manifest, check_integrity
from rulealg.io.saved.arrays import unpack_identity


def pack_rule_provenance(provenance: Provenance) -> Manifest:
    """Return those of the keys "search_space", "baseline" and "history" that apply."""
    manifest: Manifest = {}
    if provenance.search_space is not None:
        manifest["search_space"] = pack_search_space(provenance.search_space)
    if provenance.baseline is not None:
        manifest["baseline"] = {
            "excluded_count": provenance.baseline.excluded_count,
            "expected_confidences": provenance.baseline.expected_confidences,
        }
    if provenance.history:
        manifest["history"] = _pack_history(provenance.history, pack_search_space)
    return manifest


def unpack_rule_provenance(manifest: Manifest) -> Provenance:
    """Pop the keys that `pack_rule_provenance` wrote, and return the provenance."""
    baseline = None
    if "baseline" in manifest:
        packed = manifest.pop("baseline")
        baseline = RuleBaseline(
            excluded_count=packed["excluded_count"], expected_confidences=packed["expected_confidences"]
        )
    return Provenance(
        search_space=unpack_search_space(manifest.pop("search_space", None)),
        baseline=baseline,
        history=_unpack_history(manifest, unpack_search_space),
    )


def pack_subgroup_provenance(provenance: Provenance) -> Manifest:
    """Return the key "searches", and "history" if it applies."""
    manifest: Manifest = {"searches": _pack_subgroup_searches(provenance.search_space)}
    if provenance.history:
        manifest["history"] = _pack_history(provenance.history, _pack_subgroup_searches)
    return manifest


def unpack_subgroup_provenance(manifest: Manifest) -> Provenance:
    """Pop the keys that `pack_subgroup_provenance` wrote, and return the provenance."""
    return Provenance(
        search_space=_unpack_subgroup_searches(manifest.pop("searches")),
        history=_unpack_history(manifest, _unpack_subgroup_searches),
    )


def pack_ranking(ranking: Ranking | None) -> Manifest:
    """Return the key "ranking", if there is one."""
    if ranking is None:
        return {}
    dtype = np.float64 if ranking.values.dtype.kind == "f" else np.int64
    return {"ranking": {"name": ranking.name, "values": ranking.values.astype(dtype)}}


def unpack_ranking(manifest: Manifest, row_count: int) -> Ranking | None:
    """Pop the key that `pack_ranking` wrote, and return the ranking of `row_count` patterns."""
    if "ranking" not in manifest:
        return None
    packed = manifest.pop("ranking")
    name, values = packed["name"], packed["values"]
    check_integrity(isinstance(name, str) and values.dtype.kind in "if" and len(values) == row_count, "the ranking")
    return Ranking(name, values.copy())


def pack_search_space(space: SearchSpace | None) -> list[object] | None:
    """Return a search space of rules as a JSON value: the number of candidates, then a list for each search."""
    if space is None:
        return None
    return [space.candidate_count, *sorted(map(_pack_rule_search, space.searches))]


def unpack_search_space(packed: list[Any] | None) -> SearchSpace | None:
    """Return the search space that `pack_search_space` wrote."""
    if packed is None:
        return None
    candidate_count, *searches = packed
    numbers = [candidate_count, *(number for search in searches for number in search)]
    check_integrity(all(type(number) is int and 0 <= number < float_info.max for number in numbers), "the search space")
    return SearchSpace(searches=frozenset(map(_unpack_rule_search, searches)), candidate_count=candidate_count)


def _pack_rule_search(search: RuleSearch) -> list[int]:
    return [
        search.body_only_items,
        search.head_only_items,
        search.shared_items,
        search.min_body_size,
        search.max_body_size,
        search.min_head_size,
        search.max_head_size,
        search.column_digest,
    ]


def _unpack_rule_search(numbers: Sequence[int]) -> RuleSearch:
    check_integrity(len(numbers) == 8, "the search space")
    return RuleSearch(
        body_only_items=numbers[0],
        head_only_items=numbers[1],
        shared_items=numbers[2],
        min_body_size=numbers[3],
        max_body_size=numbers[4],
        min_head_size=numbers[5],
        max_head_size=numbers[6],
        column_digest=numbers[7],
    )


def _pack_subgroup_searches(space: SearchSpace | None) -> dict[str, str]:
    """Return the number of tests of each search by its name. It is in hexadecimal, because it can be very large."""
    return {} if space is None else {search.name: hex(search.test_count) for search in space.subgroup_searches}


def _unpack_subgroup_searches(packed: dict[str, str]) -> SearchSpace:
    return SearchSpace.from_subgroup_searches({name: int(hex_count, 16) for name, hex_count in packed.items()})


def _pack_history(history: History, pack_space: Callable[[SearchSpace | None], object]) -> list[list[object]]:
    """Return the identity, the source identity and the search space of each earlier database, in a fixed order."""
    records = [[sample.identity.hex(), sample.source_identity.hex(), pack_space(space)] for sample, space in history]
    return sorted(records, key=repr)


def _unpack_history(manifest: Manifest, unpack_space: Callable[..., SearchSpace | None]) -> History:
    records = []
    for identity, source_identity, space in manifest.pop("history", []):
        sample = TransactionSample(identity=unpack_identity(identity), source_identity=unpack_identity(source_identity))
        records.append((sample, unpack_space(space)))
    return frozenset(records)
