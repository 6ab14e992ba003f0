"""The arguments of a subgroup search."""

from dataclasses import dataclass
from math import inf
from typing import Literal, get_args

from rulealg.data.source import ColumnNames
from rulealg.measures.qualities import Direction, QualityLike
from rulealg.mining.requests import BaseRequest
from rulealg.mining.subgroups.attributes import MAX_BINS
from rulealg.mining.thresholds import validate_thresholds
from rulealg.model.subgroups import Target, validate_target
from rulealg.validation import validate_choice, validate_integer, validate_number

type SearchKind = Literal["exact", "beam"]

SEARCH_KINDS: tuple[SearchKind, ...] = get_args(SearchKind.__value__)
MAX_DEPTH = 64
MAX_BEAM_WIDTH = 2**31


@dataclass(frozen=True, kw_only=True, eq=False)
class SubgroupRequest(BaseRequest):
    """The parameters of `Database.subgroups`, with its defaults, validated without reading any data.

    `SubgroupProblem` resolves those that depend on the data: the target's type, which decides the valid qualities, the
    columns and the minimum count.
    """

    target: Target
    quality: QualityLike = None
    direction: Direction = "higher"
    top: int | None = 10
    depth: int = 3
    search: SearchKind = "exact"
    beam: int = 20
    min_support: float | None = None
    min_count: int | None = None
    min_quality: float | None = None
    items: ColumnNames = None
    bins: int | None = 10
    negations: bool = False
    redundant: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_target(self.target)
        validate_choice(self.search, "search", SEARCH_KINDS)
        if self.min_support is not None or self.min_count is not None:
            validate_thresholds(self.min_support, self.min_count, self.top)
        if self.bins is not None:
            validate_integer(self.bins, "bins", 1, MAX_BINS)
        if self.min_quality is not None:
            validate_number(self.min_quality, "min_quality")
        # Convert NumPy scalars to Python's types, so that each kernel keeps one signature.
        self._set_derived(
            depth=validate_integer(self.depth, "depth", 1, MAX_DEPTH),
            beam=validate_integer(self.beam, "beam", 1, MAX_BEAM_WIDTH),
            negations=bool(self.negations),
            redundant=bool(self.redundant),
        )

    @property
    def effective_min_quality(self) -> float:
        """The lowest quality that a result may have: `min_quality`, or else -inf."""
        return -inf if self.min_quality is None else float(self.min_quality)
