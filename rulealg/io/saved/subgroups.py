"""The targets, the sums and the qualities of subgroups in a manifest."""

import numpy as np

from rulealg.algebra.subgroups.statistics import SubgroupStatistics
from rulealg.data.targets import TargetBaseline
from rulealg.expressions.conditions import Condition
from rulealg.io.saved.archive import Manifest, check_integrity
from rulealg.io.saved.arrays import downcast_integers, unpack_int32
from rulealg.io.saved.conditions import pack_node, unpack_node
from rulealg.measures.qualities import Quality
from rulealg_kernels.arrays import F64, I64


def pack_statistics(statistics: SubgroupStatistics) -> Manifest:
    """Return the keys that only subgroups have, other than those of their provenance."""
    quality = statistics.quality
    return {
        "targets": list(map(pack_node, statistics.targets)),
        "baselines": list(map(_pack_target_baseline, statistics.baselines)),
        "quality": [quality.name, quality.direction, quality.is_user_defined],
        "aims": downcast_integers(statistics.target_indices),  # the format's key for the target indices
        "totals": statistics.totals,
        "squares": statistics.squares,
        "qualities": statistics.qualities,
    }


def unpack_statistics(manifest: Manifest, description_sizes: I64, counts: I64) -> SubgroupStatistics:
    """Pop the keys that `pack_statistics` wrote, and return the statistics of subgroups with these sizes and counts."""
    targets = tuple(map(unpack_node, manifest.pop("targets")))
    baselines = tuple(map(_unpack_target_baseline, manifest.pop("baselines")))
    target_types = set(map(type, targets))
    check_integrity(len(set(targets)) == len(targets) == len(baselines), "the targets")
    check_integrity(target_types in (set(), {str}, {Condition}), "the targets")
    has_class_targets = str not in target_types

    quality_name, direction, is_user_defined = manifest.pop("quality")
    if is_user_defined:
        quality = Quality(name=str(quality_name), direction=direction, is_user_defined=True)
    else:
        quality = Quality.from_arguments(quality_name, direction, has_class_targets)

    def unpack_column(key: str) -> F64:
        values: F64 = manifest.pop(key).astype(np.float64)
        check_integrity(len(values) == len(counts), f"the {key}")
        return values

    statistics = SubgroupStatistics(
        targets=targets,
        baselines=baselines,
        quality=quality,
        target_indices=unpack_int32(manifest.pop("aims"), "the targets", 0, len(targets) - 1, len(counts)),
        sizes=description_sizes,
        counts=counts,
        totals=unpack_column("totals"),
        squares=unpack_column("squares"),
        qualities=unpack_column("qualities"),
    )
    check_integrity(np.all(counts <= statistics.overall.n), "the counts")
    if has_class_targets:
        check_integrity(np.all((statistics.totals >= 0) & (statistics.totals <= counts)), "the counts")
    return statistics


def _pack_target_baseline(baseline: TargetBaseline) -> list[float]:
    return [
        int(baseline.n),
        float(baseline.center),
        float(baseline.total),
        float(baseline.sum_of_squares),
        float(baseline.minimum),
        float(baseline.maximum),
        float(baseline.unit),
        float(baseline.square_unit),
    ]


def _unpack_target_baseline(numbers: list[float]) -> TargetBaseline:
    check_integrity(len(numbers) == 8, "the baselines")
    return TargetBaseline(
        n=int(numbers[0]),
        center=float(numbers[1]),
        total=float(numbers[2]),
        sum_of_squares=float(numbers[3]),
        minimum=float(numbers[4]),
        maximum=float(numbers[5]),
        unit=float(numbers[6]),
        square_unit=float(numbers[7]),
    )
