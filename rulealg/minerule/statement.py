"""Parse the clauses of a MINE RULE statement, by recursive descent. The SQL inside them stays text."""

from dataclasses import dataclass
from typing import NamedTuple

from rulealg.errors import InvalidType
from rulealg.minerule.tokens import Fragment, StatementError, Token, create_statement_error, tokenize_statement

type SizeRange = tuple[int, int | None]  # inclusive; None is unbounded

_CLAUSES_AFTER_GROUPING = ("CLUSTER BY", "EXTRACTING RULES")
_RESERVED_WORDS = ("AS", "DISTINCT", "FROM", "GROUP", "HAVING", "SELECT", "WHERE")
_MAX_SIZE = 1e18


class AttributeReference(NamedTuple):
    """A column as the statement names it."""

    table: str  # the qualifier as written, with its dot; or empty
    name: str
    start: int  # its position in the statement


class SideClause(NamedTuple):
    """The definition of the body or of the head, such as `1..n item AS BODY`."""

    size: SizeRange
    attributes: list[AttributeReference]


@dataclass(frozen=True, kw_only=True)
class Statement:
    """The clauses of a statement, in their written order."""

    text: str
    body: SideClause
    head: SideClause
    condition: Fragment | None  # the mining condition, in the WHERE before FROM
    source: Fragment  # what follows FROM, with its own WHERE
    group_by: list[AttributeReference]
    having: Fragment | None
    cluster_by: list[AttributeReference]
    cluster_having: Fragment | None
    support: float
    confidence: float


def parse_statement(text: str) -> Statement:
    """Return the clauses of `text`, or raise StatementError at the first token that does not fit the grammar."""
    if not isinstance(text, str):
        raise InvalidType(
            f"statement must be text that starts with MINE RULE; got {type(text).__name__}.", parameter="statement"
        )
    return _StatementParser(text).parse_statement()


class _StatementParser:
    """A cursor over the tokens of a statement. A *phrase* is one or more keywords or signs, separated by spaces."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = tokenize_statement(text)
        self._position = 0
        self._rejected_alternatives: list[str] = []  # what was tried at `_position`, for the error message

    def parse_statement(self) -> Statement:
        """Consume all the tokens, and return the clauses."""
        self._expect_phrase("MINE RULE")
        self._parse_attribute("a name for the rules")
        self._expect_phrase("AS SELECT")
        self._accept_phrase("DISTINCT")
        body = self._parse_side("BODY", default_size=(1, None))
        self._expect_phrase(",")
        head = self._parse_side("HEAD", default_size=(1, 1))
        while self._accept_phrase(","):
            self._expect_phrase("SUPPORT", "CONFIDENCE")
        condition = self._parse_optional_condition("WHERE", "FROM")
        self._expect_phrase("FROM")
        source = self._parse_sql("a table", "GROUP BY", "HAVING", *_CLAUSES_AFTER_GROUPING)

        self._expect_phrase("GROUP BY")
        group_by = self._parse_attribute_list()
        having = self._parse_optional_condition("HAVING", *_CLAUSES_AFTER_GROUPING)
        cluster_by = []
        cluster_having = None
        if self._accept_phrase("CLUSTER BY"):
            cluster_by = self._parse_attribute_list()
            cluster_having = self._parse_optional_condition("HAVING", *_CLAUSES_AFTER_GROUPING)

        self._expect_phrase("EXTRACTING RULES WITH")
        support = self._parse_threshold("SUPPORT")
        self._expect_phrase(",")
        confidence = self._parse_threshold("CONFIDENCE")
        self._accept_phrase(";")
        if self._next_token.kind != "end":
            raise self._create_error("the end of the statement")
        return Statement(
            text=self._text,
            body=body,
            head=head,
            condition=condition,
            source=source,
            group_by=group_by,
            having=having,
            cluster_by=cluster_by,
            cluster_having=cluster_having,
            support=support,
            confidence=confidence,
        )

    def _parse_side(self, side_keyword: str, default_size: SizeRange) -> SideClause:
        """Parse `[min..max] attributes AS side_keyword`."""
        size = default_size
        if self._next_token.kind == "number":
            min_size = self._parse_integer(1)
            self._expect_phrase("..")
            max_size = None if self._accept_phrase("N") else self._parse_integer(min_size)
            size = (min_size, max_size)
        else:
            self._rejected_alternatives.append("a size such as 1..n")
        attributes = self._parse_attribute_list()
        self._expect_phrase(f"AS {side_keyword}")
        return SideClause(size, attributes)

    def _parse_attribute_list(self) -> list[AttributeReference]:
        attributes = [self._parse_attribute("a column")]
        while self._accept_phrase(","):
            attributes.append(self._parse_attribute("a column"))
        return attributes

    def _parse_attribute(self, description: str) -> AttributeReference:
        """Parse a name with any qualifiers. `description` is what the error says was expected."""
        start = self._next_token.start
        qualifier = ""
        while True:
            token = self._next_token
            if token.name is None or token.keyword in _RESERVED_WORDS or self._is_next(*_CLAUSES_AFTER_GROUPING):
                raise self._create_error(description)
            self._consume_token()
            if not self._is_next("."):
                return AttributeReference(qualifier, token.name, start)
            self._consume_token()
            qualifier += token.text + "."

    def _parse_threshold(self, keyword: str) -> float:
        """Parse `keyword: fraction`."""
        self._expect_phrase(f"{keyword} :")
        token = self._next_token
        if token.kind != "number" or not 0 <= float(token.text) <= 1:
            raise self._create_error("a number in [0, 1]")
        return float(self._consume_token().text)

    def _parse_integer(self, minimum: int) -> int:
        token = self._next_token
        if token.kind != "number" or not token.text.isdigit() or not minimum <= float(token.text) <= _MAX_SIZE:
            raise self._create_error(f"an integer >= {minimum}")
        return int(float(self._consume_token().text))

    def _parse_optional_condition(self, keyword: str, *end_phrases: str) -> Fragment | None:
        """If `keyword` is next, return the SQL between it and one of `end_phrases`."""
        return self._parse_sql("a condition", *end_phrases) if self._accept_phrase(keyword) else None

    def _parse_sql(self, description: str, *end_phrases: str) -> Fragment:
        """Consume at least one token, up to one of `end_phrases` that is outside all parentheses."""
        start = self._position
        depth = 0
        while self._next_token.kind != "end" and self._next_token.text != ";":
            follows_distinct = self._tokens[self._position - 1].keyword == "DISTINCT"  # as in IS DISTINCT FROM
            is_end = self._is_next(")") or (self._is_next(*end_phrases) and not follows_distinct)
            if depth == 0 and is_end:
                break
            if self._is_next("("):
                depth += 1
            elif self._is_next(")"):
                depth -= 1
            self._consume_token()
        if depth:
            raise self._create_error("')'")
        if self._position == start:
            raise self._create_error(description)
        return Fragment(self._text, self._tokens[start : self._position])

    @property
    def _next_token(self) -> Token:
        return self._tokens[self._position]

    def _consume_token(self) -> Token:
        token = self._next_token
        self._position += 1
        self._rejected_alternatives = []
        return token

    def _is_next(self, *phrases: str) -> bool:
        """Return whether the next tokens are one of `phrases`, without consuming them."""
        for words in map(str.split, phrases):
            if [token.keyword for token in self._tokens[self._position : self._position + len(words)]] == words:
                return True
        return False

    def _accept_phrase(self, phrase: str) -> bool:
        """Consume `phrase` if its first word is next, and return whether it was. The other words must then follow."""
        first_word, _, other_words = phrase.partition(" ")
        if not self._is_next(first_word):
            self._rejected_alternatives.append(phrase.replace(" :", ":") if phrase[0].isalpha() else repr(phrase))
            return False
        self._consume_token()
        if other_words:
            self._expect_phrase(other_words)
        return True

    def _expect_phrase(self, *phrases: str) -> None:
        """Consume one of `phrases`, or raise StatementError."""
        if not any(map(self._accept_phrase, phrases)):
            raise self._create_error()

    def _create_error(self, *expected: str) -> StatementError:
        """Return an error at the next token, which lists the alternatives that were rejected there, and `expected`."""
        *other_alternatives, last_alternative = [*self._rejected_alternatives, *expected]
        alternatives = last_alternative
        if other_alternatives:
            alternatives = f"{', '.join(other_alternatives)} or {last_alternative}"
        token = self._next_token
        actual = "the end of the statement" if token.kind == "end" else repr(token.text)
        return create_statement_error(self._text, token.start, f"Expected {alternatives}, but found {actual}.")
