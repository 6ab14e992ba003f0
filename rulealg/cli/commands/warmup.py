"""The command that compiles every kernel, by using each feature once on a few rows."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import click

from rulealg import agg, learn
from rulealg.cli.output.messages import print_note
from rulealg.collections.rules import Rules
from rulealg.collections.subqueries import other
from rulealg.database import Database
from rulealg.distributed import require_dask
from rulealg.errors import InvalidValue, MissingExtra
from rulealg.explorer import explore
from rulealg.expressions.conditions import col
from rulealg.expressions.predicates import contains
from rulealg.expressions.provisos import body_col, head_col
from rulealg.measures import (
    chi_squared_test,
    fishers_exact_test,
    hyper_lift,
    log_chi_squared_test,
    log_fishers_exact_test,
    mutual_information,
)
from rulealg.measures.covers import cover
from rulealg.measures.sets import body, head, items
from rulealg.mining.classic.registry import ALGORITHMS
from rulealg.mining.subgroups.hedwig import hedwig
from rulealg.readers.databases import read_baskets
from rulealg.runtime.lazy import import_optional
lazy from rulealg.distributed.warmup import warm_up
lazy from rulealg_kernels.jit import KERNELS

_BASKETS = [[1, 2, 3, 4], [1, 2, 3], [1, 2, 4], [2, 3, 4], [1, 3], [1, 2, 3, 4]]


def _create_database() -> Database:
    return Database.from_baskets(_BASKETS, utilities=_BASKETS)


def _mine_rules() -> Rules:
    return _create_database().rules(0)


def _warm_up_readers() -> None:
    Database.from_baskets(_BASKETS * 1000).describe()  # only a long list is encoded by a kernel
    with TemporaryDirectory() as directory:
        path = Path(directory, "baskets.csv")
        path.write_text('milk,"tea",jam\ntea\n')
        read_baskets(path)


def _warm_up_itemsets() -> None:
    _create_database().itemsets(0, kind="generators")


def _warm_up_algebra() -> None:
    rules = _mine_rules()
    itemsets = _create_database().itemsets(0)
    rules.where(contains(1)).non_redundant().maximal_body().violated_by(_create_database())
    itemsets.closed() & _create_database().itemsets(0.5)
    rules.recommend([1])
    rules.group_by("head").top(1)
    rules.violations(_create_database())
    rules.on_groups(_create_database(), agg.count())
    rules.join(rules, on=(other.body == head) & (other.head == body))


def _warm_up_set_expressions() -> None:
    rules = Database.from_baskets([[label, label + 1] for label in range(100)]).rules(0)
    rules.where((body | head).isdisjoint(head) | body.columns.isdisjoint(head.columns))
    rules.measure(body.sum("item") + body.max("item"))
    _mine_rules().where((body < head) | body.any(col("item") == 1))
    _create_database().itemsets(0, where=items.sum("item") <= 3)


def _warm_up_statistics() -> None:
    for measure in (
        chi_squared_test,
        fishers_exact_test,
        hyper_lift,
        log_chi_squared_test,
        log_fishers_exact_test,
        mutual_information,
    ):
        _mine_rules().measure(measure)


def _warm_up_cover_aggregates() -> None:
    itemsets = _create_database().itemsets(0)
    size = agg.count()
    for aggregate in (cover.sum, cover.std, cover.max, cover.median, cover.n_unique):
        itemsets.measure(aggregate(size))
    itemsets.measure(cover.auc(size > 3, size))


def _warm_up_utility() -> None:
    _create_database().high_utility(top=1)


def _warm_up_classic_miners() -> None:
    for algorithm in ALGORITHMS:
        _create_database().itemsets(0, algorithm=algorithm)


def _warm_up_conditions() -> None:
    db = Database.from_table({"order": [1, 1, 1, 1], "day": [1, 2, 3, 4], "item": [1, 1, 2, 3]}, "order", "item")
    db.rules(0, condition=body_col("day") < head_col("day")).on(db)


def _warm_up_subgroups() -> None:
    db = Database.from_table({"class": [0, 0, 1, 1] * 20, "x": [1, 2, 3, 4] * 20, "y": ["a", "b", "b", "b"] * 20})
    db.subgroups(col("class") == 1).on(db).diverse(2)
    hedwig(db, col("class") == 1)


def _warm_up_explorer() -> None:
    with TemporaryDirectory() as directory:
        explore(_mine_rules(), Path(directory, "page.html"), samples=1)


def _warm_up_distributed() -> None:
    require_dask()
    warm_up(_create_database().backend.view)


def _warm_up_predictors() -> None:
    db = Database.from_table({"class": list("aabb"), "x": list("pqrr")})
    rules = db.rules(0, body="x", head="class")
    for model in (learn.DecisionList(rules), learn.RuleSet(rules)):
        model.predict(db)
        model.explain(db)


def _warm_up_estimators() -> None:
    rows = [[1, 1], [2, 1], [3, 2], [4, 1]] * 5
    classes = [0, 0, 1, 1] * 5
    model = learn.RuleClassifier().fit(rows, classes)
    model.explain(rows)
    learn.from_tree(
        import_optional("sklearn.tree").DecisionTreeClassifier().fit(rows, classes), rows, classes, prune=True
    )
    learn.PatternFeatures().fit_transform(_create_database())


FEATURES: dict[str, Callable[[], object]] = {
    "reading": _warm_up_readers,
    "itemsets": _warm_up_itemsets,
    "rules": _mine_rules,
    "algebra": _warm_up_algebra,
    "sets": _warm_up_set_expressions,
    "statistics": _warm_up_statistics,
    "aggregates": _warm_up_cover_aggregates,
    "utility": _warm_up_utility,
    "conditions": _warm_up_conditions,
    "classic": _warm_up_classic_miners,
    "subgroups": _warm_up_subgroups,
    "explorer": _warm_up_explorer,
    "distributed": _warm_up_distributed,
    "predictors": _warm_up_predictors,
    "learn": _warm_up_estimators,
}


@click.command("warmup", epilog=f"Features: {', '.join(FEATURES)}.")
@click.argument("features", nargs=-1, metavar="[FEATURE]...", type=click.Choice(list(FEATURES)))
@click.option("-q", "--quiet", is_flag=True, help="Print no times.")
def compile_kernels(features: tuple[str, ...], quiet: bool) -> None:
    """Compile the kernels now, so that no later run waits.

    This is for building a container image. With no FEATURE it compiles them all.

    \b
      rulealg warmup
      rulealg warmup reading rules
    """
    for name in features or FEATURES:
        start_time = perf_counter()
        try:
            FEATURES[name]()
        except MissingExtra as error:
            if features:
                raise
            print_note(f"Skipped {name}. {error}")
            continue
        if any(kernel.stats.cache_path is None for kernel in KERNELS):
            raise InvalidValue(
                "There is no directory to cache the kernels in.", hint="Set NUMBA_CACHE_DIR to a writable one."
            )
        if not quiet:
            click.echo(f"{name:<12}{perf_counter() - start_time:5.1f} s")
