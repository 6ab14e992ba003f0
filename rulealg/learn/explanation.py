"""Explanations of the predictions for single rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import overload

from rulealg.collections.rules import Rules
from rulealg.io.export.cells import escape_control_characters
from rulealg.model.items import Label

_MAX_REPR_ROWS = 5


@dataclass(frozen=True, repr=False)
class Explanation:
    """The prediction for one row, and the rules behind it.

    The `explain` method of a predictor creates these. One prints as its prediction and the rules that fired, with an
    asterisk before each decisive rule.

    Parameters
    ----------
    prediction : label or None
        The predicted class, or None if the predictor abstained.
    fired : Rules
        All rules whose body the row contains, in the predictor's order.
    decisive : Rules
        Those of `fired` that determined the most probable class. It is empty if the default did.
    text : str
        What the explanation prints as.

    Examples
    --------
    >>> table = {"sky": ["rain", "rain", "sun", "sun"], "play": ["no", "no", "yes", "yes"]}
    >>> rules = ra.Database.from_table(table).rules(0.5, body="sky", head="play").sort()
    >>> explanation = ra.learn.DecisionList(rules).explain({"sky": ["sun"]})[0]
    >>> explanation
    yes, by the starred rules:
    * 2. if sky=sun then play=yes  [2 of 2]
    >>> explanation.prediction, explanation.decisive[0].confidence
    ('yes', 1.0)
    """

    prediction: Label
    fired: Rules
    decisive: Rules
    text: str

    def __repr__(self) -> str:
        return self.text


def format_explanation(prediction: Label, likeliest: Label, rule_lines: list[str], is_decisive: list[bool]) -> str:
    """Return the text of an explanation. `likeliest` differs from `prediction` where costs selected another class."""
    cost_note = "" if likeliest == prediction else f"as the cheapest; the likeliest is {likeliest}, "
    reason = "by the starred rules:" if any(is_decisive) else "by default"
    marked_lines = [f"{'*' if has_star else ' '} {line}" for line, has_star in zip(rule_lines, is_decisive)]
    return "\n".join([escape_control_characters(f"{prediction}, {cost_note}{reason}"), *marked_lines])


class Explanations(Sequence[Explanation]):
    """A sequence of `row_count` explanations, each of which `explain_row` creates on access from the row's index."""

    def __init__(self, row_count: int, explain_row: Callable[[int], Explanation]) -> None:
        self._row_count = row_count
        self._explain_row = explain_row

    def __len__(self) -> int:
        return self._row_count

    @overload
    def __getitem__(self, index: int) -> Explanation: ...
    @overload
    def __getitem__(self, index: slice) -> list[Explanation]: ...
    def __getitem__(self, index: int | slice) -> Explanation | list[Explanation]:
        selection = range(self._row_count)[index]
        return list(map(self._explain_row, selection)) if isinstance(selection, range) else self._explain_row(selection)

    def __repr__(self) -> str:
        lines = [f"Row {row}: {explanation}" for row, explanation in enumerate(self[:_MAX_REPR_ROWS])]
        if len(self) > _MAX_REPR_ROWS:
            lines.append(f"... and {len(self) - _MAX_REPR_ROWS:,} more rows")
        return "\n".join(lines)
