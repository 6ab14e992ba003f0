"""Message text that refers to parameters and calls, so that each interface can spell them in its own syntax.

Write a message as a template string, with a `Parameter`, `Keyword`, `Keywords` or `Call` wherever it refers to the
API. The resulting `Message` is a `str` in Python's spelling. The command line formats its `parts` as options.

Examples
--------
>>> Message(t"Found {1200:,} rows. Pass {Keyword('header', False)}, or use {Call('read_baskets')}.")
'Found 1,200 rows. Pass header=False, or use read_baskets.'
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from string.templatelib import Template, convert
from typing import Self


@dataclass(frozen=True, slots=True)
class Parameter:
    """A parameter, by its bare name: `min_support` in Python and `--min-support` on the command line."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class Keyword:
    """A keyword argument: `header=False` in Python and `--no-header` on the command line.

    Without a value it is `items=` in Python and `--items` on the command line. The value must be picklable.
    """

    name: str
    value: object = ...

    def __str__(self) -> str:
        return f"{self.name}=" if self.value is ... else f"{self.name}={self.value!r}"


@dataclass(frozen=True, slots=True)
class Keywords:
    """Keyword arguments that are passed together: `sep=';', pad=True` in Python and `--sep ';' --pad` in a shell."""

    arguments: Mapping[str, object]

    def __str__(self) -> str:
        return ", ".join(str(Keyword(name, value)) for name, value in self.arguments.items())


@dataclass(frozen=True, slots=True)
class Call:
    """A function or a method call, which the command line replaces with the option that does the same.

    Parameters
    ----------
    function : str
        The function as the user writes it, such as "read_baskets", "db.discretize" or ".on".
    arguments : str, optional
        The source text between the parentheses. If None, the parentheses are omitted.
    """

    function: str
    arguments: str | None = None

    @property
    def name(self) -> str:
        """The name of the function without its receiver, such as "discretize"."""
        return self.function.rpartition(".")[2]

    def __str__(self) -> str:
        return self.function if self.arguments is None else f"{self.function}({self.arguments})"


type ApiReference = Parameter | Keyword | Keywords | Call
type MessagePart = str | ApiReference
type MessageLike = str | Template


class Message(str):
    """Text in Python's spelling that also holds the parts it was built from.

    It can be stored wherever a `str` can. String operations, f-strings included, return a plain `str` without parts:
    to extend a message, interpolate it in another template string.

    Parameters
    ----------
    *contents : str, Template, Parameter, Keyword, Keywords or Call
        The pieces to concatenate. A template string may interpolate other templates, messages and rulealg errors,
        whose parts are preserved. All other values are formatted immediately, as in an f-string.

    Attributes
    ----------
    parts : tuple of str, Parameter, Keyword, Keywords or Call
        The literal text and the references to the API, in order.
    """

    parts: tuple[MessagePart, ...]

    def __new__(cls, *contents: MessageLike | ApiReference) -> Self:
        parts = tuple(part for content in contents for part in _iterate_parts(content))
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        return message


def _iterate_parts(content: object) -> Iterator[MessagePart]:
    """Yield the literal text and the API references of `content`, flattening nested templates and messages."""
    match content:
        case Parameter() | Keyword() | Keywords() | Call():
            yield content
        case Message() as message:
            yield from message.parts
        case BaseException(args=(Message() as message,)):
            yield from message.parts
        case Template():
            for piece in content:
                if isinstance(piece, str):
                    yield piece
                elif piece.conversion or piece.format_spec:
                    yield format(convert(piece.value, piece.conversion), piece.format_spec)
                else:
                    yield from _iterate_parts(piece.value)
        case _:
            yield format(content)
