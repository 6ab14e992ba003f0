"""MINE RULE gives what the engine's own self-join gives, over generated column types and conditions."""

import sqlite3
from dataclasses import dataclass

import duckdb
import psycopg
import pytest
from hypothesis import given, reject, settings, strategies as st

import rulealg as ra

SIZES = "('small', 'medium', 'large')"
INTEGERS = ["0", "1", "2", "3", "-3", "7"]
LARGE_INTEGERS = ["9007199254740992", "9007199254740993", "9007199254740994", "1"]
PRICES = ["0.1", "0.2", "0.3", "0.30", "1.1", "1.0", "0"]
DYADIC_FRACTIONS = ["0.5", "0.25", "1.0", "2.0", "-0.75"]  # their sums do not depend on the order of rows
WORDS = ["'ab'", "'AB'", "'ab '", "'b'", "'B'", "''", "'é'", "'10'", "'9'"]
SIZE_NAMES = ["'small'", "'medium'", "'large'"]
DATES = ["'2024-10-26'", "'2024-10-27'", "'2024-10-28'", "'2024-11-27'"]
TIMESTAMPS = ["'2024-10-27 00:00:00'", "'2024-10-27 02:30:00'", "'2024-10-26 23:59:59.999999'", "'2024-10-28 00:00:00'"]
INSTANTS = [
    "'2024-10-27 00:30:00+00:00'", "'2024-10-27 01:30:00+00:00'", "'2024-10-27 10:30:00+09:00'",
    "'2024-10-26 01:30:00+00:00'", "'2024-10-26 22:00:00+00:00'",
]  # fmt: skip
# For each engine and family, the types whose values compare with one another, and literals of each.
COLUMN_TYPES = {
    "duckdb": {
        "number": {
            "INTEGER": INTEGERS, "BIGINT": LARGE_INTEGERS, "DECIMAL(6, 2)": PRICES, "DOUBLE": PRICES, "REAL": PRICES,
            "FLOAT8": [*DYADIC_FRACTIONS, "'NaN'", "'Infinity'"],
        },
        "text": {"TEXT": WORDS, "TEXT COLLATE NOCASE": WORDS, f"ENUM{SIZES}": SIZE_NAMES},
        "time": {"DATE": DATES, "TIMESTAMP": TIMESTAMPS, "TIMESTAMPTZ": INSTANTS},
        "boolean": {"BOOLEAN": ["true", "false"]},
    },
    "sqlite": {
        "number": {
            "INTEGER": INTEGERS, "BIGINT": LARGE_INTEGERS, "NUMERIC": PRICES, "REAL": PRICES,
            "DOUBLE": DYADIC_FRACTIONS, "TEXT": INTEGERS, "BLOB": ["1", "1.0", "2", "'2'", "3", "'x'"],
        },
        "text": {"TEXT": WORDS, "TEXT COLLATE NOCASE": WORDS, "TEXT COLLATE RTRIM": WORDS, "NUMERIC": WORDS},
        "iso": {"DATE": DATES, "TIMESTAMP": TIMESTAMPS, "TEXT": INSTANTS},
        "boolean": {"BOOLEAN": ["true", "false", "2"]},
    },
    "postgresql": {
        "number": {
            "INTEGER": INTEGERS, "BIGINT": LARGE_INTEGERS, "NUMERIC": [*PRICES, "'NaN'"], "NUMERIC(6, 2)": PRICES,
            "DOUBLE PRECISION": PRICES, "REAL": PRICES, "FLOAT8": [*DYADIC_FRACTIONS, "'NaN'", "'Infinity'"],
        },
        "text": {"TEXT": WORDS, "CHAR(6)": WORDS, 'TEXT COLLATE "und-x-icu"': WORDS, "size": SIZE_NAMES},
        "time": {"DATE": DATES, "TIMESTAMP": TIMESTAMPS, "TIMESTAMPTZ": INSTANTS},
        "boolean": {"BOOLEAN": ["true", "false"]},
    },
}  # fmt: skip
# For each family, expressions over the operands {0} and {1}, and constants to compare them with.
EXPRESSIONS = {
    "number": [
        ("{0} - {1}", ["0.1", "1", "0"]), ("{0} + {1}", ["0.3", "3"]), ("{0} * 3", ["0.3", "3"]),
        ("{0} / NULLIF({1}, 0)", ["1", "0", "3"]), ("{0} / 2", ["1", "0.15"]), ("ABS({0} - {1})", ["0.1", "1"]),
        ("-{0}", ["-1"]), ("CAST({0} AS INTEGER)", ["1"]), ("{0}", ["'2'", "0.1", "9007199254740993", "1e-1"]),
    ],
    "text": [("lower({0})", ["'ab'"]), ("{0} || {1}", ["'abAB'"]), ("length({0})", ["2"])],
    "time": [
        ("CAST({0} AS DATE)", DATES), ("{0} + INTERVAL '1 day'", TIMESTAMPS), ("{0} + INTERVAL '1 month'", DATES),
        ("{0}", [*DATES, "CAST('2024-10-27 12:00' AS DATE)", "TIMESTAMP '2024-10-27 02:30:00'", "DATE '2024-10-27'"]),
        ("{0} - {1}", ["1", "INTERVAL '1 day'", "INTERVAL '1 hour'"]),
    ],
    "iso": [("date({0})", DATES), ("julianday({0}) - julianday({1})", ["1"]), ("CAST({0} AS DATE)", ["2024"])],
    "boolean": [("({0} AND {1})", ["true"]), ("(NOT {0})", ["true"])],
}  # fmt: skip
OTHER_TESTS = {
    "number": ["({1} <> 0 AND {0} / {1} >= 1)", "{0} IN (1, NULL)", "{0} NOT IN (1, NULL)"],
    "text": ["{0} LIKE {1}", "{0} LIKE 'a%'"],
    "boolean": ["{0}", "{0} IS NOT TRUE"],
}
ENGINE_ERRORS = (duckdb.Error, sqlite3.Error, psycopg.Error)


@dataclass
class StatementCase:
    columns: str
    rows: list[str]
    where: str
    having: str
    mining: str
    is_clustered: bool
    cluster_having: str  # with {BODY[SUM(y)]} for each aggregate

    def build_statement(self):
        cluster_having = self.cluster_having.format_map(
            {
                side: FormatKeyMapper(lambda call, side=side: call.replace("y)", f"{side}.y)"))
                for side in ("BODY", "HEAD")
            }
        )
        return f"""MINE RULE r AS SELECT DISTINCT 1..1 item AS BODY, 1..1 item AS HEAD
            {format_clause("WHERE", self.mining)}
            FROM buys {format_clause("WHERE", self.where)} GROUP BY t {format_clause("HAVING", self.having)}
            {"CLUSTER BY x" if self.is_clustered else ""} {format_clause("HAVING", cluster_having)}
            EXTRACTING RULES WITH SUPPORT: 0, CONFIDENCE: 0"""

    def build_self_join(self):
        subquery = "(SELECT {0} FROM selected c WHERE c.t = {1}.t AND c.x IS NOT DISTINCT FROM {1}.x)"
        cluster_having = self.cluster_having.format_map(
            {side: FormatKeyMapper(lambda call, side=side: subquery.format(call, side)) for side in ("BODY", "HEAD")}
        )
        return f"""WITH selected AS MATERIALIZED (SELECT * FROM buys {format_clause("WHERE", self.where)})
            SELECT BODY.item, HEAD.item, count(DISTINCT BODY.t) FROM selected BODY JOIN selected HEAD ON BODY.t = HEAD.t
            WHERE BODY.item <> HEAD.item
            AND BODY.t IN (SELECT t FROM selected GROUP BY t {format_clause("HAVING", self.having)})
            AND CASE WHEN ({self.mining or "1 = 1"}) AND ({cluster_having or "1 = 1"}) THEN 1 END = 1 GROUP BY 1, 2"""


@dataclass
class FormatKeyMapper:
    """Gives `render(key)` for any key in a format string."""

    render: object

    def __getitem__(self, key):
        return self.render(key)


def format_clause(keyword, sql):
    return f"{keyword} {sql}" if sql else ""


def create_condition_strategy(family, operands, literals, *, has_functions=True):
    operand = st.sampled_from(operands)
    literal = st.sampled_from(literals)
    symbol = st.sampled_from(["<", "=", ">=", "<>", "<=", ">"])

    @st.composite
    def draw_expression_tests(draw):
        template, constants = draw(st.sampled_from(EXPRESSIONS[family]))
        other = draw(st.sampled_from([*constants, template.format(draw(operand), draw(operand))]))
        return f"{template.format(draw(operand), draw(operand))} {draw(symbol)} {other}"

    other_tests = OTHER_TESTS.get(family, ["{0} IS DISTINCT FROM {1}"])
    tests = st.one_of(
        st.builds("{} {} {}".format, operand, symbol, operand),
        draw_expression_tests() if has_functions else st.nothing(),
        st.builds("{} {} {}".format, operand, symbol, literal),
        st.builds(str.format, st.sampled_from(other_tests), operand, operand) if has_functions else st.nothing(),
        st.builds("{} BETWEEN {} AND {}".format, operand, literal, operand),
        st.builds("{} {} ({}, {})".format, operand, st.sampled_from(["IN", "NOT IN"]), literal, literal),
        st.builds("{} {}".format, operand, st.sampled_from(["IS NULL", "IS NOT NULL"])),
    )
    connective = st.sampled_from(["AND", "OR", "AND NOT", "OR NOT"])
    return st.one_of(tests, st.builds("{} {} ({})".format, tests, connective, tests), tests.map("NOT ({})".format))


@st.composite
def draw_statement_cases(draw, engine):
    family = draw(st.sampled_from([name for name, types in COLUMN_TYPES[engine].items() for _ in types]))
    types = COLUMN_TYPES[engine][family]
    x_type = draw(st.sampled_from(list(types)))
    y_type = draw(st.just(x_type) | st.sampled_from(list(types)))
    rng = draw(st.randoms(use_true_random=True))
    rows = [
        f"({rng.randint(1, 6)}, '{rng.choice('abcd')}', {rng.choice([*types[x_type], 'NULL'])}, "
        f"{rng.choice([*types[y_type], 'NULL'])})"
        for _ in range(24)
    ]
    literals = types[x_type]
    aggregates = ["MIN(y)", "MAX(y)"]
    if family == "number" and not (types[y_type] is PRICES and (engine == "sqlite" or "(" not in y_type)):
        aggregates += ["SUM(y)", "AVG(y)", "COUNT(y)"]
    if engine == "sqlite" and "COLLATE" in y_type:  # MIN returns any of the equal spellings, without their collation
        aggregates = ["COUNT(y)", "COUNT(DISTINCT y)"]
    count_tests = st.sampled_from(["COUNT(*) > 3", "COUNT(DISTINCT x) > 2", "COUNT(x) = COUNT(*)"])
    sided_aggregates = [f"{{{side}[{call}]}}" for call in aggregates for side in ("BODY", "HEAD")]
    # SQL does not say which of several equal values stands for a cluster or is its maximum, and a function can tell.
    has_functions = not any(word in x_type + y_type for word in ("NOCASE", "RTRIM", "BLOB"))
    aggregate_tests = create_condition_strategy(family, aggregates, types[y_type], has_functions=has_functions)
    clause_conditions = {
        "mining": create_condition_strategy(family, ["BODY.x", "HEAD.x", "BODY.y", "HEAD.y"], literals),
        "cluster_having": create_condition_strategy(
            family, ["BODY.x", "HEAD.x", *sided_aggregates], literals, has_functions=has_functions
        ),
        "having": aggregate_tests | count_tests,
        "where": create_condition_strategy(family, ["x", "y"], literals),
    }
    used_clauses = draw(st.sets(st.sampled_from(list(clause_conditions)), min_size=1, max_size=2))
    clauses = {name: draw(strategy) if name in used_clauses else "" for name, strategy in clause_conditions.items()}
    return StatementCase(
        f"t INTEGER, item TEXT, x {x_type}, y {y_type}", rows, is_clustered="cluster_having" in used_clauses, **clauses
    )


def get_counts(rules):
    return {(*rule.body.labels, *rule.head.labels, rule.count) for rule in rules}


def create_case_table(connection, case):
    connection.execute("DROP TABLE IF EXISTS buys")
    connection.execute(f"CREATE TABLE buys ({case.columns})")
    connection.execute(f"INSERT INTO buys VALUES {', '.join(case.rows)}")


def run_self_join(connection, case):
    try:
        return set(connection.execute(case.build_self_join()).fetchall())
    except ENGINE_ERRORS:  # the generated SQL has a type error
        reject()


@pytest.fixture(scope="module")
def engine(connection):
    """The engine's name. The connection is in a zone with a repeated hour."""
    if isinstance(connection, sqlite3.Connection):
        return "sqlite"
    connection.execute("SET TimeZone = 'Europe/Paris'")
    if isinstance(connection, duckdb.DuckDBPyConnection):
        return "duckdb"
    connection.execute(f"CREATE TYPE size AS ENUM {SIZES}")
    return "postgresql"


@pytest.mark.slow
@given(data=st.data())
def test_a_statement_equals_the_self_join(connection, engine, data):
    case = data.draw(draw_statement_cases(engine))
    create_case_table(connection, case)
    expected = run_self_join(connection, case)
    rules = ra.mine_rule(case.build_statement(), connection)
    assert get_counts(rules) == expected, case.build_statement()
    assert get_counts(rules.on(rules.database)) == expected


@pytest.mark.slow
@settings(max_examples=settings().max_examples // 4)
@given(draw_statement_cases("duckdb"), st.sampled_from(["to_arrow_table", "pl", "df"]))
def test_a_statement_on_a_frame_equals_the_self_join(case, export):
    if "ENUM" in case.columns:  # an ordered category is compared with text by its order, unlike an ENUM
        reject()
    with duckdb.connect() as connection:
        create_case_table(connection, case)
        frame = getattr(connection.sql("FROM buys"), export)()
        connection.execute("DROP TABLE buys")
        connection.register("buys", frame)
        expected = run_self_join(connection, case)
    assert get_counts(ra.mine_rule(case.build_statement(), {"buys": frame})) == expected, case.build_statement()
