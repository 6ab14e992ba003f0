"""Give a statement's conditions the meaning that they have in its engine.

A plain conjunct is translated to the library's own form, which rules can test on other data. Unless a shortcut shows
that the engine agrees, the engine evaluates the conjunct too. If the results differ, or if there is no translation,
the engine's results become columns of the database, and the condition reads those.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import islice
from math import prod
from operator import and_

import numpy as np

from rulealg.data.arithmetic import has_iso_dates
from rulealg.data.clusters.row_groups import RowGroups
from rulealg.data.ingest.tables import create_table_source
from rulealg.data.labels import EncodedColumn
from rulealg.data.sql.connections import DatabaseError
from rulealg.data.view import View
from rulealg.expressions.conditions import Condition, col
from rulealg.expressions.provisos import Proviso
from rulealg.minerule.comparability import ColumnProbe, merge_equal_labels
from rulealg.minerule.conjuncts import SIDES, Clause, Conjunct
from rulealg.minerule.queries import EngineTest, QueryContext, build_distinct_query, build_query
from rulealg.minerule.sources import SelectedRows
lazy from rulealg.minerule.equivalence import depends_on_row_order, is_equivalent, needs_library_types
lazy from rulealg.minerule.results import convert_results, is_equal_on_pairs, is_equal_on_units
lazy from rulealg.minerule.translation import has_plain_syntax, translate_conjunct

type Translations = dict[Conjunct, Condition | None]  # None where the library has no equivalent condition


def find_condition_columns(conjuncts: Sequence[Conjunct], dialect: str) -> set[str]:
    """Return the columns to fetch for `conjuncts`. The others stay in the engine, and so may hold lists or JSON."""
    names: set[str] = set()
    for conjunct in conjuncts:
        is_plain = has_plain_syntax(conjunct, dialect)
        for operand in conjunct.operands:
            must_be_constant = conjunct.clause is not Clause.MINING and not operand.call
            if is_plain or must_be_constant:
                names |= {reference.name for reference in operand.references}
        if dialect == "sqlite":
            names |= {conjunct.get_reference(column).name for column in conjunct.find_added_columns()}
    return names


def evaluate_conditions(
    context: QueryContext, selected: SelectedRows, conjuncts: Sequence[Conjunct], item_names: Sequence[str]
) -> tuple[SelectedRows, Proviso]:
    """Return the `selected` rows with any columns that the engine adds, and `conjuncts` as conditions on them."""
    columns = selected.drop_masked_rows().columns if conjuncts or context.cluster_by else selected.columns
    probe = ColumnProbe(context.source, context.expressions, columns)
    dialect = context.source.engine_type.DIALECT
    translations = {conjunct: translate_conjunct(conjunct, columns, dialect) for conjunct in conjuncts}
    for conjunct, translation in translations.items():
        if translation is None and dialect == "sqlite":
            _reject_date_arithmetic(conjunct, columns)
    ranked_names = _find_ranked_columns(context, probe, item_names)
    tests = _plan_tests(context, probe, translations, regroups_rows=bool(ranked_names))
    if not ranked_names:
        for test in list(tests):
            verified = _verify_on_distinct_values(test, context, probe)
            if verified is not None:
                translations.update(verified)
                tests.remove(test)
    if not tests and not ranked_names:
        return selected, _build_proviso(translations, context.cluster_by)
    return _evaluate_in_engine(context, tests, ranked_names, translations)


def _evaluate_in_engine(
    context: QueryContext, tests: list[EngineTest], ranked_names: Sequence[str], translations: Translations
) -> tuple[SelectedRows, Proviso]:
    """Fetch the rows again, with the engine's results for `tests` and its grouping of the columns `ranked_names`.

    Where a translation disagrees with the engine, `translations` is updated to read the engine's results.
    """
    dialect = context.source.engine_type.DIALECT
    try:
        selected, ranks, results = _run_tests(context, tests, ranked_names)
    except DatabaseError:
        if not any(test.is_global for test in tests):
            raise
        tests = [replace(test, is_global=False) for test in tests]  # the error may come from values that never meet
        selected, ranks, results = _run_tests(context, tests, ranked_names)

    columns = dict(selected.columns)
    cluster_by = list(context.cluster_by)
    for name, rank_column in ranks.items():
        columns[name] = merge_equal_labels(columns[name], rank_column)
        if name in cluster_by and len(np.unique(columns[name].codes)) < len(rank_column.labels):  # NaN is not NULL
            cluster_by[cluster_by.index(name)] = f"rank of {name}"
            columns[f"rank of {name}"] = rank_column
    for test in tests:
        engine_condition, engine_columns = convert_results(test, results[test])
        view = View(create_table_source(columns | engine_columns, context.keys, ()))
        verified = _verify_translations(test, results[test], engine_condition, view, cluster_by, columns, dialect)
        if verified is not None:
            translations.update(verified)
        elif not test.depends_on_row_order:  # otherwise the engine promises no result, and the exact sum stays
            columns |= engine_columns
            translations.update(dict.fromkeys(test.conjuncts))
            translations[test.conjuncts[0]] = engine_condition
    return selected._replace(columns=columns), _build_proviso(translations, cluster_by)


def _reject_date_arithmetic(conjunct: Conjunct, columns: Mapping[str, EncodedColumn]) -> None:
    """Raise StatementError if SQLite would add or subtract dates in `conjunct`. It reads each as its year."""
    for column in conjunct.find_added_columns():
        reference = conjunct.get_reference(column)
        labels = columns[reference.name].labels
        if labels.kinds & {"date", "datetime"} or has_iso_dates(labels):
            sql = conjunct.fragment.statement[reference.start : reference.end]
            message = (
                f"SQLite would compute with the year of {sql}. Write julianday({sql}), or date({sql}, '+1 month')."
            )
            raise conjunct.create_error(column, message)


def _plan_tests(
    context: QueryContext, probe: ColumnProbe, translations: Translations, *, regroups_rows: bool
) -> list[EngineTest]:
    """Return the tests that the engine has to evaluate.

    Conjuncts of one clause that read the same sides form one test. It is needed only if one of them is *unproven*: it
    has no translation, or no shortcut shows that the engine agrees with its translation. `regroups_rows` says that the
    engine groups the rows differently from the fetched keys, which rules out the shortcut for sums of floats.
    """
    conjuncts_by_scope = defaultdict(list)  # by clause, sides, and whether row order matters
    unproven = set()
    dialect = context.source.engine_type.DIALECT
    for conjunct, translation in translations.items():
        if translation is not None and needs_library_types(conjunct, probe.columns, dialect):
            continue
        if translation is None or not is_equivalent(conjunct, probe):
            unproven.add(conjunct)
        is_order_dependent = translation is not None and depends_on_row_order(conjunct, probe)
        conjuncts_by_scope[conjunct.clause, conjunct.sides, is_order_dependent].append(conjunct)

    def is_engine_sql(conjunct: Conjunct) -> bool:
        """Return False for SQL that only the library can evaluate, such as INTERVAL on SQLite."""
        if translations[conjunct] is None:
            return True
        return context.source.can_plan_query(build_query(context, [EngineTest([conjunct])], ["1"]))

    tests = []
    for (clause, _, is_order_dependent), conjuncts in conjuncts_by_scope.items():
        if unproven.isdisjoint(conjuncts):
            continue
        test = EngineTest(conjuncts, depends_on_row_order=is_order_dependent)
        is_sum_of_floats = is_order_dependent and not test.is_paired and not regroups_rows
        if is_sum_of_floats and not _is_sensitive_to_rounding(test, context, probe.columns):
            continue
        valid_conjuncts = list(filter(is_engine_sql, conjuncts))
        if unproven.isdisjoint(valid_conjuncts):
            continue
        is_plain = all(translations[conjunct] is not None for conjunct in valid_conjuncts)
        test = replace(test, conjuncts=valid_conjuncts, is_plain=is_plain)
        if test.is_paired:
            # A test of one side must pass first, because it may protect the paired test from an error such as x / 0.
            guards = [guard for side in SIDES for guard in conjuncts_by_scope.get((clause, (side,), False), ())]
            is_global = (
                _is_global_cheaper(test, probe.columns, context.keys) and context.source.can_continue_after_error()
            )
            test = replace(test, guards=list(filter(is_engine_sql, guards)), is_global=is_global)
        tests.append(test)
    return tests


def _is_sensitive_to_rounding(test: EngineTest, context: QueryContext, columns: Mapping[str, EncodedColumn]) -> bool:
    """Return whether a plain `test` of one side has another result in floating point than in decimals."""
    dialect = context.source.engine_type.DIALECT
    units = _create_units(View(create_table_source(columns, context.keys, ())), test.clause, context.cluster_by)
    for conjunct in test.conjuncts:
        in_decimals = translate_conjunct(conjunct, columns, dialect)
        in_floats = translate_conjunct(conjunct, columns, dialect, uses_floats=True)
        if in_decimals is None or in_floats is None or not is_equal_on_units(in_decimals, in_floats, units):
            return True
    return False


def _is_global_cheaper(test: EngineTest, columns: Mapping[str, EncodedColumn], keys: Sequence[str]) -> bool:
    """Return whether there are fewer pairs of distinct operands in the whole table than within its groups."""
    operands = [operand for conjunct in test.conjuncts for operand in conjunct.operands]
    if any(operand.call or operand.references[0].name not in columns for operand in operands):
        return False
    view = View(create_table_source(columns, keys, ()))
    global_counts = []
    group_counts = []
    for side in SIDES:
        names = {operand.references[0].name for operand in operands if operand.side == side}
        values = [columns[name].take(view.rows) for name in names]
        table_slots = RowGroups(view, np.zeros_like(view.transaction_indices)).split_by(values)
        group_slots = RowGroups(view, view.transaction_indices).split_by(values)
        global_counts.append(len(table_slots))
        group_counts.append(np.bincount(view.transaction_indices[group_slots.representative_rows]))
    return bool(prod(global_counts) < np.dot(*group_counts))


def _find_ranked_columns(context: QueryContext, probe: ColumnProbe, item_names: Sequence[str]) -> list[str]:
    """Return the keys, cluster columns and item columns whose labels the engine groups in another way."""
    names = []
    for name in dict.fromkeys([*context.keys, *context.cluster_by, *item_names]):
        column = probe.columns[name]
        has_text = "text" in column.labels.kinds
        may_hide_nan = name in context.cluster_by and column.labels.kinds <= {"number"} and column.has_missing
        if (has_text or may_hide_nan) and not probe.has_same_equality(name):
            names.append(name)
    return names


def _run_tests(
    context: QueryContext, tests: Sequence[EngineTest], ranked_names: Sequence[str]
) -> tuple[SelectedRows, dict[str, EncodedColumn], dict[EngineTest, list[EncodedColumn]]]:
    """Return the rows, the engine's rank of each value in the columns `ranked_names`, and each test's results."""
    rank_outputs = [f"dense_rank() OVER (ORDER BY {context.expressions[name]})" for name in ranked_names]
    selected, extra_columns = context.source.select_extended_rows(
        context.fetched_expressions, lambda outputs: build_query(context, tests, [*outputs, *rank_outputs])
    )
    remaining = iter(extra_columns)
    ranks = dict(zip(ranked_names, remaining))
    return selected, ranks, {test: list(islice(remaining, test.result_count)) for test in tests}


def _verify_on_distinct_values(test: EngineTest, context: QueryContext, probe: ColumnProbe) -> Translations | None:
    """Return translations of `test` that agree with the engine on all distinct values, so that no row is refetched."""
    if test.clause is not Clause.MINING or not test.is_plain or (test.is_paired and not test.is_global):
        return None
    names = sorted({reference.name for conjunct in test.conjuncts for reference in conjunct.references.values()})
    if not names:
        return None
    test = replace(test, guards=())
    try:
        fetched = context.source.fetch_columns(build_distinct_query(context, test, names))
    except DatabaseError:
        if not test.is_paired:
            raise
        return None  # the error may come from values that never meet
    values = dict(zip(names, fetched))
    if not all(probe.has_same_labels(name, column) for name, column in values.items()):
        return None
    results = fetched[len(names) :]
    engine_condition, engine_columns = convert_results(test, results)
    view = View(create_table_source(values | engine_columns, None, ()))
    dialect = context.source.engine_type.DIALECT
    return _verify_translations(test, results, engine_condition, view, (), probe.columns, dialect)


def _verify_translations(
    test: EngineTest,
    results: Sequence[EncodedColumn],
    engine_condition: Condition,
    view: View,
    cluster_by: Sequence[str],
    columns: Mapping[str, EncodedColumn],
    dialect: str,
) -> Translations | None:
    """Return translations of the conjuncts of `test` that give what `engine_condition` gives, if there are any."""
    units = _create_units(view, test.clause, cluster_by)
    if test.clause is not Clause.MINING:
        _check_constant_within_units(test, units)
    if test.is_paired:
        slots = [column.take(view.rows).take(units.representative_rows) for column in results[:2]]
        scopes = (
            np.zeros(len(units), np.int32) if test.is_global else view.transaction_indices[units.representative_rows]
        )
        agrees = partial(is_equal_on_pairs, expected=engine_condition, units=units, slots=slots, scopes=scopes)
    else:
        agrees = partial(is_equal_on_units, expected=engine_condition, units=units)
    rejected_conditions = None
    for uses_floats in (False, True):
        translations = {
            conjunct: translate_conjunct(conjunct, columns, dialect, uses_floats=uses_floats)
            for conjunct in test.conjuncts
        }
        conditions = [condition for condition in translations.values() if condition is not None]
        if len(conditions) < len(translations) or conditions == rejected_conditions:
            return None
        if agrees(reduce(and_, conditions)):
            return translations
        rejected_conditions = conditions
    return None


def _check_constant_within_units(test: EngineTest, units: RowGroups) -> None:
    """Raise InvalidValue if a column that `test` reads outside an aggregate varies within a group or a cluster."""
    for conjunct in (*test.conjuncts, *test.guards):
        for operand in conjunct.operands:
            if not operand.call:
                units.get_group_values(col(operand.references[0].name).node)


def _create_units(view: View, clause: Clause, cluster_by: Sequence[str]) -> RowGroups:
    """Return what `clause` tests in `view`: its rows, its transactions or their clusters."""
    if clause is Clause.MINING:
        return RowGroups(view)
    groups = RowGroups(view, view.transaction_indices, "transaction")
    if clause is Clause.HAVING:
        return groups
    return groups.split_by((groups.get_row_values(col(name).node) for name in cluster_by), "cluster")


def _build_proviso(translations: Translations, cluster_by: Sequence[str]) -> Proviso:
    """Return the conjunction of the translations of each clause."""
    conditions: dict[Clause, Condition] = {}
    for conjunct, condition in translations.items():
        if condition is not None:
            clause = conjunct.clause
            conditions[clause] = conditions[clause] & condition if clause in conditions else condition
    return Proviso(
        having=conditions.get(Clause.HAVING),
        condition=conditions.get(Clause.MINING),
        cluster_by=tuple(cluster_by),
        cluster_having=conditions.get(Clause.CLUSTER_HAVING),
    )
