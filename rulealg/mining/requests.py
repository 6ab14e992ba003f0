"""The arguments of the mining calls, as immutable objects that are validated before any data is read."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from rulealg.algebra.filtering import get_predicate_node
from rulealg.algebra.sizes import Size, resolve_size_range
from rulealg.algebra.sorting import validate_top_k
from rulealg.data.source import ColumnNames
from rulealg.errors import InvalidValue
from rulealg.expressions.nodes import Node
from rulealg.expressions.predicates import Predicate
from rulealg.expressions.provisos import EMPTY_PROVISO, Proviso
from rulealg.measures.base import Measure, as_measure
from rulealg.messages import Parameter
from rulealg.mining.classic.registry import Algorithm, get_classic_algorithm
from rulealg.mining.classic.workspace import ClassicAlgorithm
from rulealg.mining.itemsets.problem import KINDS, Kind
from rulealg.mining.thresholds import validate_thresholds
from rulealg.model.items import get_label_type, is_missing
from rulealg.validation import create_argument_error, validate_choice, validate_fraction

type UtilityKind = Literal["all", "closed"]
type Strategy = Literal["heap", "bisect"]

UTILITY_KINDS: tuple[UtilityKind, ...] = get_args(UtilityKind.__value__)
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy.__value__)


@dataclass(frozen=True, kw_only=True, eq=False)
class BaseRequest:
    """The arguments that every mining call has.

    Attributes
    ----------
    where_node : Node or None
        The expression tree of `where`.
    """

    where: Predicate | None = None
    top: int | None = None

    where_node: Node | None = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._set_derived(
            top=None if self.top is None else validate_top_k(self.top),  # an `int`, as a NumPy integer can overflow
            where_node=None if self.where is None else get_predicate_node(self.where),
        )

    def _set_derived(self, **values: object) -> None:
        """Set fields that are computed or normalized from the arguments, which a frozen dataclass cannot assign."""
        self.__dict__.update(values)


@dataclass(frozen=True, kw_only=True, eq=False)
class _FrequencyRequest(BaseRequest):
    """The arguments of the calls that search for frequent itemsets."""

    min_support: float | None = None
    min_count: int | None = None
    items: ColumnNames = None
    algorithm: Algorithm = "auto"

    classic_algorithm: ClassicAlgorithm | None = field(init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_thresholds(self.min_support, self.min_count, self.top)
        self._set_derived(classic_algorithm=get_classic_algorithm(self.algorithm))

    @property
    def has_threshold(self) -> bool:
        """Whether `min_support` or `min_count` is given. If not, only `top` bounds the search."""
        return self.min_support is not None or self.min_count is not None


@dataclass(frozen=True, kw_only=True, eq=False)
class ItemsetRequest(_FrequencyRequest):
    """The arguments of `Database.itemsets` and `Database.count_itemsets`, which document them.

    Attributes
    ----------
    size_limits : tuple of int
        `size` as an inclusive range.
    classic_algorithm : ClassicAlgorithm or None
        The implementation of `algorithm`, or None for "auto".

    Raises
    ------
    InvalidValue, InvalidType
        If an argument is invalid for any database.
    """

    kind: Kind = "all"
    size: Size = None

    size_limits: tuple[int, int] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_choice(self.kind, "kind", KINDS)
        self._set_derived(size_limits=resolve_size_range(self.size, "size"))


@dataclass(frozen=True, kw_only=True, eq=False)
class RuleRequest(_FrequencyRequest):
    """The arguments of `Database.rules`, which documents them. `proviso` holds those that are conditions on rows.

    Attributes
    ----------
    body_size_limits, head_size_limits : tuple of int
        `body_size` and `head_size` as inclusive ranges.
    ranking_measure : Measure
        `by` as a measure.
    classic_algorithm : ClassicAlgorithm or None
        The implementation of `algorithm`, or None for "auto".

    Raises
    ------
    InvalidValue, InvalidType
        If an argument is invalid for any database.
    """

    min_confidence: float = 0
    body: ColumnNames = None
    head: ColumnNames = None
    body_size: Size = None
    head_size: Size = None
    proviso: Proviso = EMPTY_PROVISO
    by: Measure | str = "confidence"

    body_size_limits: tuple[int, int] = field(init=False, repr=False)
    head_size_limits: tuple[int, int] = field(init=False, repr=False)
    ranking_measure: Measure = field(init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_fraction(self.min_confidence, "min_confidence", hint="It is a fraction, such as 0.8 for 80%.")
        self._set_derived(
            body_size_limits=resolve_size_range(self.body_size, "body_size"),
            head_size_limits=resolve_size_range(self.head_size, "head_size"),
            ranking_measure=as_measure(self.by),
        )

    @property
    def body_columns(self) -> ColumnNames:
        """The columns of the body's items, or None for the database's default."""
        return self.items if self.body is None else self.body

    @property
    def head_columns(self) -> ColumnNames:
        """The columns of the head's items, or None for the database's default."""
        return self.items if self.head is None else self.head


@dataclass(frozen=True, kw_only=True, eq=False)
class UtilityRequest(BaseRequest):
    """The arguments of `Database.high_utility`, which documents them.

    Attributes
    ----------
    size_limits : tuple of int
        `size` as an inclusive range.

    Raises
    ------
    InvalidValue, InvalidType
        If an argument is invalid for any database.
    """

    min_utility: float | None = None
    size: Size = None
    kind: UtilityKind = "all"
    strategy: Strategy = "heap"
    ties: bool = False

    size_limits: tuple[int, int] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_utility is None and self.top is None:
            raise InvalidValue(
                t"Give {Parameter('min_utility')} (a threshold) or {Parameter('top')} (a number of results)."
            )
        if self.min_utility is not None and not _is_number(self.min_utility):
            raise create_argument_error(self.min_utility, "min_utility", "a number, in the units of the utilities")
        validate_choice(self.kind, "kind", UTILITY_KINDS)
        validate_choice(self.strategy, "strategy", STRATEGIES)
        self._set_derived(size_limits=resolve_size_range(self.size, "size"))

    @property
    def has_threshold(self) -> bool:
        """Whether `min_utility` is given. If not, only `top` bounds the search."""
        return self.min_utility is not None


def _is_number(value: object) -> bool:
    """Return whether `value` is a number of any type, including `Decimal`, but not a boolean or NaN."""
    return get_label_type(value) == "number" and not isinstance(value, bool) and not is_missing(value)
