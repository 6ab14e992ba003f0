"""The quality that subgroups are ranked by: one that the kernels compute, or any measure."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from numpy.typing import ArrayLike

from rulealg.errors import InvalidType, InvalidValue, format_names, suggest_names
from rulealg.expressions.nodes import Node
from rulealg.measures.base import BUILT_IN_MEASURES, Measure, is_built_in, measure
from rulealg.messages import Keyword, Parameter
from rulealg.validation import get_parameters, validate_choice

type Direction = Literal["higher", "lower", "both"]
type QualityLike = str | Measure | Callable[..., ArrayLike] | None
"""The `quality` argument: a name, a measure, a function of the counts, or None for the default."""

# The qualities that the kernels compute. The first of each tuple is the default.
CLASS_QUALITIES = ("wracc", "lift", "precision", "chi_squared", "binomial")
NUMERIC_QUALITIES = ("mean", "z", "t")

SIGN_BY_DIRECTION = {"higher": 1.0, "lower": -1.0, "both": 0.0}

_KERNEL_QUALITIES = (*CLASS_QUALITIES, *NUMERIC_QUALITIES)
_UNDIRECTED_QUALITIES = ("lift", "precision")
_TEST_MEASURES = ("p_value", "log_p_value")  # for which `direction` is the side of the test
_NAME_BY_ALIAS = {"leverage": "wracc", "confidence": "precision", "chi2": "chi_squared", "mean_shift": "mean"}


@dataclass(frozen=True)
class Quality:
    """A validated `quality` and `direction`.

    Attributes
    ----------
    name : str
        The name of a kernel's quality, of a built-in measure or of the user's measure.
    direction : {"higher", "lower", "both"}
        The direction in which the target should differ from its overall mean.
    is_user_defined : bool
        Whether the user defined the measure.
    formula : Node or None
        The expression of the user's measure. Saving and pickling drop it.
    """

    name: str
    direction: str = "higher"
    is_user_defined: bool = False
    formula: Node | None = field(default=None, repr=False)

    @classmethod
    def from_arguments(cls, quality: QualityLike, direction: str, is_class: bool) -> Quality:
        """Validate the arguments `quality` and `direction` for a target that is a class, or else a number.

        Raises
        ------
        InvalidValue
            If `quality` is an unknown name, or does not apply to the target or to `direction`.
        InvalidType
            If `quality` is not a name, a measure or a function of one argument.
        """
        validate_choice(direction, "direction", SIGN_BY_DIRECTION)
        valid_names = CLASS_QUALITIES if is_class else NUMERIC_QUALITIES
        name = valid_names[0] if quality is None else get_quality_name(quality)
        if name in _KERNEL_QUALITIES and name not in valid_names:
            raise InvalidValue(
                f"The quality {name} does not apply to this target, which takes {format_names(valid_names)}.",
                parameter="quality",
            )
        if name in _UNDIRECTED_QUALITIES and direction != "higher":
            raise InvalidValue(
                f"{name} has no direction.",
                parameter="direction",
                hint="To find where a class is rare, negate the target with ~.",
            )
        if name is not None and (name in valid_names or name in _TEST_MEASURES):
            return cls(name, direction)

        if direction != "higher":
            raise InvalidValue(
                t"{Keyword('direction')} applies only to the built-in qualities.",
                parameter="direction",
                hint="Put the direction in the measure itself.",
            )
        if name is None:
            user_measure = _convert_to_measure(quality)
            return cls(user_measure.name, is_user_defined=True, formula=user_measure.named(user_measure.name).node)
        if name not in BUILT_IN_MEASURES or name == "quality":
            hint = suggest_names(quality, [*valid_names, *BUILT_IN_MEASURES])
            raise InvalidValue(f"There is no quality {quality!r}.", parameter="quality", hint=hint)
        return cls(name)

    def __reduce__(self) -> tuple[type[Quality], tuple[str, str, bool]]:
        return Quality, (self.name, self.direction, self.is_user_defined)

    def __str__(self) -> str:
        return self.name if self.direction == "higher" else f"{self.name} ({self.direction})"

    @property
    def lacks_formula(self) -> bool:
        """Whether this is a user's measure whose formula was dropped by saving, so that it cannot be computed."""
        return self.is_user_defined and self.formula is None

    @property
    def argument(self) -> QualityLike:
        """The `quality` argument that gives this quality."""
        return self.measure if self.is_user_defined else self.name

    @property
    def tested_direction(self) -> str:
        """The side of the significance test. An arbitrary measure can favor either side, so both are tested."""
        has_direction = not self.is_user_defined and (self.name in _KERNEL_QUALITIES or self.name in _TEST_MEASURES)
        return self.direction if has_direction else "both"

    @property
    def measure(self) -> Measure | None:
        """The measure that computes this quality, or None if the kernels do."""
        if not self.is_user_defined:
            return None if self.name in _KERNEL_QUALITIES else BUILT_IN_MEASURES[self.name]
        if self.formula is None:
            raise InvalidValue(
                f"The quality {self} is a function that was not saved.", hint="Pass it again with quality=."
            )
        return Measure(self.formula)


def get_quality_name(quality: QualityLike) -> str | None:
    """Return the canonical spelling of `quality` if it is a name or a built-in measure, and otherwise None."""
    if isinstance(quality, Measure) and is_built_in(quality.node):
        quality = quality.name
    if not isinstance(quality, str):
        return None
    name = quality.lower().replace("-", "_")
    return _NAME_BY_ALIAS.get(name, name)


def _convert_to_measure(quality: QualityLike) -> Measure:
    """Return a user's `quality` as a measure, or raise InvalidType unless it is one, or a function of one argument."""
    if isinstance(quality, Measure):
        return quality
    if not callable(quality):
        raise InvalidType(
            t"{Parameter('quality')} must be a name, a measure or a function of the counts; got {quality!r:.80}.",
            parameter="quality",
        )
    required_count = sum(parameter.default is parameter.empty for parameter in get_parameters(quality).values())
    if required_count > 1:
        raise InvalidType(
            "A quality must be a function of one argument, the counts: lambda c: c.positives / c.count.",
            parameter="quality",
        )
    return measure(quality)
