"""Split a statement into tokens, and create errors that point into it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rulealg.errors import InvalidValue

# The name of each alternative is a token's kind. "invalid" is an unclosed quote or comment, a NUL or a surrogate.
_TOKEN_PATTERN = re.compile(
    r"""(?P<space> \s+ | --[^\n]* | /\*.*?\*/ )
      | (?P<text> [eE]'(?:[^'\\]|\\.|'')*' | '(?:[^']|'')*' | (?P<tag>\$\w*\$).*?(?P=tag) )
      | (?P<quoted> "(?:[^"]|"")+" | `[^`]+` )
      | (?P<number> (?:[0-9]+(?:\.(?!\.)[0-9]*)? | \.[0-9]+) (?:[eE][-+]?[0-9]+)? )
      | (?P<word> \w[\w$]* )
      | (?P<invalid> ['"`\0\ud800-\udfff] | /\* )
      | (?P<sign> \.\. | . )""",
    re.VERBOSE | re.DOTALL,
)


class StatementError(InvalidValue):
    """A MINE RULE statement is invalid. The message quotes the line, and points at the error.

    Parameters
    ----------
    message : str
        What is wrong.
    line, column : int, default 0
        The position of the error.

    Attributes
    ----------
    line, column : int
        The position of the error in the statement, counted from 1.

    Examples
    --------
    >>> try:
    ...     ra.mine_rule("MINE RULE Bundles AS SELECT item BODY", {})
    ... except ra.StatementError as error:
    ...     print(error.line, error.column)
    ...     print(error)
    1 34
    Line 1, column 34: Expected ',' or AS BODY, but found 'BODY'.
      MINE RULE Bundles AS SELECT item BODY
                                       ^
    """

    def __init__(self, message: str = "", line: int = 0, column: int = 0) -> None:
        super().__init__(message, parameter="statement")
        self.line = line
        self.column = column


class Token(NamedTuple):
    """A lexical token of a statement."""

    kind: str  # "text", "quoted", "number", "word", "sign" or "end"
    text: str
    start: int

    @property
    def end(self) -> int:
        """The position after its last character."""
        return self.start + len(self.text)

    @property
    def keyword(self) -> str:
        """The text in upper case. A quoted name or a string keeps its quotes, and so matches no keyword."""
        return self.text.upper()

    @property
    def name(self) -> str | None:
        """The identifier without its quotes, or None if the token cannot be one."""
        if self.kind == "quoted":
            return self.text[1:-1].replace('""', '"')
        return self.text if self.kind == "word" else None


class Fragment(NamedTuple):
    """One or more consecutive tokens of `statement` that are SQL."""

    statement: str
    tokens: Sequence[Token]

    @property
    def start(self) -> int:
        """The position of the first token in `statement`."""
        return self.tokens[0].start

    @property
    def text(self) -> str:
        """The SQL as written, with any comments between its tokens."""
        return self.statement[self.start : self.tokens[-1].end]


def tokenize_statement(statement: str) -> list[Token]:
    """Return the tokens of `statement`, without spaces and comments, followed by one of the kind "end"."""
    tokens = []
    for match in _TOKEN_PATTERN.finditer(statement):
        if match.lastgroup == "invalid":
            message = f"This {match[0]!r} is not closed, or is not valid in SQL."
            raise create_statement_error(statement, match.start(), message)
        if match.lastgroup != "space":
            tokens.append(Token(str(match.lastgroup), match[0], match.start()))
    return [*tokens, Token("end", "", len(statement.rstrip()))]


def create_statement_error(statement: str, position: int, message: str) -> StatementError:
    """Return an error with `message`, followed by the line of `statement` at `position` and a caret below it."""
    line = statement.count("\n", 0, position) + 1
    line_prefix = statement[:position].rpartition("\n")[2]
    column = len(line_prefix) + 1
    line_text = statement.split("\n")[line - 1].rstrip().expandtabs()
    caret = " " * len(line_prefix.expandtabs()) + "^"
    return StatementError(f"Line {line}, column {column}: {message}\n  {line_text}\n  {caret}", line, column)
