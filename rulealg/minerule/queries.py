"""The query in which an engine evaluates conditions itself.

It is one statement that reads FROM once, so its results belong to the rows that it returns, in whatever order.
A unit is what a clause tests: a row, a cluster or a group. A slot is the units of one scope that a test of both sides
cannot tell apart, and its id is that of its first unit. The self-join pairs slots, not rows.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from rulealg.minerule.conjuncts import SIDES, Clause, Conjunct, Operand, has_subquery
from rulealg.minerule.sources import SqlSource

_UNIT_IDS = {Clause.MINING: "row_id", Clause.HAVING: "group_id", Clause.CLUSTER_HAVING: "cluster_id"}


@dataclass(frozen=True, eq=False)
class EngineTest:
    """Conjuncts of one clause that read the same sides."""

    conjuncts: Sequence[Conjunct]
    guards: Sequence[Conjunct] = ()  # tests of one side, which a unit passes before it is paired
    is_plain: bool = True  # whether each conjunct has a translation, which must then be checked for each value
    is_global: bool = False  # whether the scope of a slot is the whole table, and not its group
    depends_on_row_order: bool = False  # through the rounding of a sum of floats

    @property
    def clause(self) -> Clause:
        """The clause of the conjuncts."""
        return self.conjuncts[0].clause

    @property
    def sides(self) -> tuple[str | None, ...]:
        """The sides that the conjuncts read."""
        return self.conjuncts[0].sides

    @property
    def is_paired(self) -> bool:
        """Whether it reads both the body and the head."""
        return self.sides == SIDES

    @property
    def result_count(self) -> int:
        """The number of its columns in the result of `build_query`."""
        return 3 if self.is_paired else 1


@dataclass(frozen=True)
class QueryContext:
    """What all the queries for one statement share."""

    source: SqlSource
    expressions: Mapping[str, str]  # the SQL for each column's name
    fetched_expressions: Mapping[str, str]  # those of the columns that the library reads itself
    keys: Sequence[str]
    cluster_by: Sequence[str]


def build_query(context: QueryContext, tests: Sequence[EngineTest], outputs: Sequence[str]) -> str:
    """Return a query with a row for each row of the source.

    Its columns are the SQL `outputs`, and then the results of the `tests`. A test of one side has one: 1 or 0. A test
    of both has three: the id of the row's body slot and of its head slot, which are NULL if a guard fails; and, in
    one row of each body slot, the ids of the head slots that pass with it, separated by commas.
    """
    return _QueryBuilder(context).build_sql(context.source.sql, tests, outputs)


def build_distinct_query(context: QueryContext, test: EngineTest, names: Sequence[str]) -> str:
    """Return a query as `build_query` does, with a row for each distinct combination of the output columns `names`.

    `test` is a mining condition that reads only those columns, and whose scope is not the group.
    """
    aliases = {name: f"rulealg_value_{index}" for index, name in enumerate(names)}
    values = ", ".join(f"{context.expressions[name]} AS {alias}" for name, alias in aliases.items())
    keys = _build_identity_keys(context, aliases.values())
    key_list = ", ".join(f"{sql} AS rulealg_key_{index}" for index, sql in enumerate(keys))
    rows = f"(SELECT DISTINCT *, {key_list} FROM (SELECT {values} FROM {context.source.sql}) AS v) AS v"
    return _QueryBuilder(replace(context, expressions=aliases)).build_sql(rows, [test], list(aliases.values()))


class _QueryBuilder:
    """Collects the columns, common table expressions and joins of one query."""

    def __init__(self, context: QueryContext) -> None:
        self._context = context
        self._row_columns: dict[str, str] = {}  # the alias of each SQL expression over the source
        self._id_columns: dict[str, str] = {}  # the SQL of each id, over those aliases
        self._tables: list[str] = []
        self._joins: list[str] = []

    def build_sql(self, source_sql: str, tests: Sequence[EngineTest], outputs: Sequence[str]) -> str:
        """Return the query that `build_query` describes, over the rows of `source_sql`."""
        results = [f"r.{self._add_row_column(sql)}" for sql in outputs]
        for test in tests:
            results += self._add_paired_test(test) if test.is_paired else [self._add_single_test(test)]
        row_columns = ", ".join(f"{sql} AS {alias}" for sql, alias in self._row_columns.items())
        rows = f"SELECT {row_columns} FROM {source_sql}"
        select_list = ", ".join(f"{sql} AS rulealg_{index}" for index, sql in enumerate(results))
        if not self._tables:
            return f"SELECT {select_list} FROM ({rows}) AS r"
        ids = ", ".join(f"{sql} AS rulealg_{name}" for name, sql in self._id_columns.items())
        tables = [f"rulealg_rows AS MATERIALIZED (SELECT *, {ids} FROM ({rows}) AS r)", *self._tables]
        return f"WITH {', '.join(tables)} SELECT {select_list} FROM rulealg_rows AS r {' '.join(self._joins)}"

    def _add_row_column(self, sql: str) -> str:
        """Select the expression `sql` for each source row, and return its alias."""
        return self._row_columns.setdefault(sql, f"rulealg_column_{len(self._row_columns)}")

    def _add_single_test(self, test: EngineTest) -> str:
        """Add a test of one side, and return the SQL for its result."""
        if test.clause is Clause.MINING:
            return f"r.{self._add_row_test(test.conjuncts)}"
        units, aliases = self._add_units(test)
        self._join_units(units, test.clause)
        return _build_indicator(_join_conjuncts(test.conjuncts, aliases, {test.sides[0]: units}))

    def _add_paired_test(self, test: EngineTest) -> list[str]:
        """Add a test of both sides, as a self-join of slots. Return the SQL for its three results."""
        units, aliases = self._add_units(test)
        slot_ids = [f"{self._build_slot_id(test, side, aliases)} AS rulealg_{side}_slot" for side in SIDES]
        slots = self._add_table(f"SELECT u.*, {', '.join(slot_ids)} FROM {units} AS u")
        bodies = self._add_table(f"SELECT * FROM {slots} WHERE rulealg_id = rulealg_body_slot")
        heads = self._add_table(f"SELECT * FROM {slots} WHERE rulealg_id = rulealg_head_slot")
        passes = _build_indicator(_join_conjuncts(test.conjuncts, aliases, {"body": "b", "head": "h"}))
        same_scope = "1 = 1" if test.is_global else "b.rulealg_scope = h.rulealg_scope"
        pairs = f"{bodies} AS b JOIN {heads} AS h ON {same_scope}"
        head_ids = f"CASE WHEN {passes} = 1 THEN CAST(h.rulealg_id AS TEXT) END"  # evaluated only after the join
        partners = self._add_table(
            f"SELECT min(b.rulealg_first_row) AS rulealg_id, "
            f"{self._context.source.engine_type.JOIN_TEXT}({head_ids}, ',') AS rulealg_partners "
            f"FROM {pairs} GROUP BY b.rulealg_id"
        )
        self._join_units(slots, test.clause)
        self._join_units(partners, Clause.MINING)
        return [f"{slots}.rulealg_body_slot", f"{slots}.rulealg_head_slot", f"{partners}.rulealg_partners"]

    def _build_slot_id(self, test: EngineTest, side: str, aliases: Mapping[int, str]) -> str:
        """Return the SQL for the id of a unit's slot on one `side`, over the table of units `u`."""
        values = set()
        for conjunct in test.conjuncts:
            operands = [operand for operand in conjunct.operands if operand.side == side]
            # A lone untranslated comparison depends only on the value of each side's whole expression.
            span = None if test.is_plain or len(test.conjuncts) > 1 else conjunct.find_compared_span(side)
            if span is None:
                values |= {f"u.{aliases[operand.start]}" for operand in operands}
            else:
                values.add(conjunct.replace_spans(operands, lambda operand: f"u.{aliases[operand.start]}", *span))
        partition = _build_identity_keys(self._context, sorted(values))
        guard = self._build_guard(test, side, aliases)
        if guard is not None:
            partition = [guard, *(f"CASE WHEN {guard} = 1 THEN {value} END" for value in partition)]
        if not test.is_global:
            partition.insert(0, "u.rulealg_scope")
        slot_id = f"min(u.rulealg_id) OVER (PARTITION BY {', '.join(partition)})"
        return slot_id if guard is None else f"CASE WHEN {guard} = 1 THEN {slot_id} END"

    def _build_guard(self, test: EngineTest, side: str, aliases: Mapping[int, str]) -> str | None:
        """Return the SQL for whether a unit of `u` passes the guards of `side`, or None if there are none."""
        guards = [guard for guard in test.guards if guard.sides == (side,)]
        if not guards:
            return None
        if test.clause is Clause.MINING:
            return f"u.{self._add_row_test(guards)}"
        return _build_indicator(_join_conjuncts(guards, aliases, {side: "u"}))

    def _add_row_test(self, conjuncts: Sequence[Conjunct]) -> str:
        """Add a test of one side's row. It is in the scope of FROM, which its subqueries may refer to."""
        tests = (
            conjunct.replace_spans(conjunct.references.values(), lambda column: self._context.expressions[column.name])
            for conjunct in conjuncts
        )
        return self._add_row_column(_build_indicator(" AND ".join(f"({sql})" for sql in tests)))

    def _add_units(self, test: EngineTest) -> tuple[str, dict[int, str]]:
        """Add a table with a row for each unit. Return its name, and the alias of each operand by its start."""
        unit_id = self._add_id(_UNIT_IDS[test.clause])
        columns = {"rulealg_id": unit_id}
        if test.is_paired and not test.is_global:
            columns["rulealg_scope"] = self._add_id("group_id")
        if test.clause is Clause.MINING:
            aliases = {
                operand.start: self._add_named_column(operand.references[0].name)
                for conjunct in test.conjuncts
                for operand in conjunct.operands
            }
            columns["rulealg_first_row"] = unit_id
            select_list = ", ".join(f"{sql} AS {alias}" for alias, sql in columns.items())
            return f"(SELECT *, {select_list} FROM rulealg_rows)", aliases
        grouping = list(columns.values())
        if test.is_paired:
            columns["rulealg_first_row"] = f"min({self._add_id('row_id')})"
        aliases = {}
        operand_aliases: dict[str, str] = {}
        for conjunct in (*test.conjuncts, *test.guards):
            for operand in conjunct.operands:
                sql = self._build_operand(conjunct, operand)
                aliases[operand.start] = operand_aliases.setdefault(sql, f"rulealg_operand_{len(operand_aliases)}")
                columns[aliases[operand.start]] = sql
                if not operand.call:
                    grouping.append(sql)
        select_list = ", ".join(f"{sql} AS {alias}" for alias, sql in columns.items())
        group_by = ", ".join(dict.fromkeys(grouping))
        return self._add_table(f"SELECT {select_list} FROM rulealg_rows GROUP BY {group_by}"), aliases

    def _build_operand(self, conjunct: Conjunct, operand: Operand) -> str:
        """Return the SQL for `operand` over the table of rows."""
        call = operand.call
        has_suffix = any(token.keyword in ("FILTER", "WITHIN") for token in call)
        if not has_subquery(call) or has_suffix:
            return conjunct.replace_spans(
                operand.references, lambda column: self._add_named_column(column.name), operand.start, operand.end
            )
        opening = call[2] if call[2].keyword == "DISTINCT" else call[1]  # the argument's subquery may refer to FROM
        argument = conjunct.replace_spans(
            operand.references, lambda column: self._context.expressions[column.name], opening.end, call[-1].start
        )
        return f"{conjunct.fragment.statement[operand.start : opening.end]} {self._add_row_column(argument)})"

    def _add_named_column(self, name: str) -> str:
        return self._add_row_column(self._context.expressions[name])

    def _add_id(self, name: str) -> str:
        """Add the id column `name`, which is "row_id", "group_id" or "cluster_id", and return its alias."""
        if name == "row_id":
            self._id_columns[name] = "row_number() OVER ()"
        else:
            keys = [*self._context.keys, *(self._context.cluster_by if name == "cluster_id" else ())]
            self._id_columns[name] = f"dense_rank() OVER (ORDER BY {', '.join(map(self._add_named_column, keys))})"
        return f"rulealg_{name}"

    def _add_table(self, query: str) -> str:
        """Add `query` as a materialized common table expression, and return its name."""
        name = f"rulealg_table_{len(self._tables)}"
        self._tables.append(f"{name} AS MATERIALIZED ({query})")
        return name

    def _join_units(self, table: str, clause: Clause) -> None:
        """Join `table`, which has a row for each unit of `clause`, to the rows of the result."""
        self._joins.append(f"LEFT JOIN {table} ON {table}.rulealg_id = r.{self._add_id(_UNIT_IDS[clause])}")


def _join_conjuncts(conjuncts: Sequence[Conjunct], aliases: Mapping[int, str], tables: Mapping[str | None, str]) -> str:
    """Return the conjunction over tables of units, which `tables` names by side."""

    def get_operand_sql(operand: Operand) -> str:
        column = f"{tables[operand.side]}.{aliases[operand.start]}"
        return f"coalesce({column}, NULL)" if operand.call else column  # SQLite collates a column, unlike an aggregate

    tests = (conjunct.replace_spans(conjunct.operands, get_operand_sql) for conjunct in conjuncts)
    return " AND ".join(f"({sql})" for sql in tests)


def _build_identity_keys(context: QueryContext, values: Iterable[str]) -> list[str]:
    """Return SQL that tells apart any `values` that a condition can, such as 1 and 1.0, whatever their collation."""
    templates = context.source.engine_type.IDENTITY_KEYS
    return [template.format(f"({value})") for value in values for template in templates]


def _build_indicator(test: str) -> str:
    """Return SQL that is 1 where `test` is true, and 0 where it is false or NULL."""
    return f"CASE WHEN {test} THEN 1 ELSE 0 END"
