"""Semantic subgroup discovery: the public function `hedwig`."""

import numpy as np

from rulealg.algebra.filtering import evaluate_predicate
from rulealg.collections.subgroups import Subgroups
from rulealg.data.backend import DatabaseProtocol, get_memory_view
from rulealg.data.ontology import Ontology
from rulealg.data.source import ColumnNames, Source
from rulealg.errors import InvalidType, InvalidValue
from rulealg.expressions.predicates import Predicate
from rulealg.measures.qualities import Direction, QualityLike
from rulealg.messages import Keyword, Parameter
from rulealg.mining.subgroups.hedwig_beam import HedwigBeam
from rulealg.mining.subgroups.problem import SubgroupProblem, TargetResult
from rulealg.mining.subgroups.refinement import RefinementOperator
from rulealg.mining.subgroups.request import SubgroupRequest
from rulealg.model.subgroups import Target
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.progress import Progress
from rulealg.validation import validate_keywords

_DEFAULT_MIN_SUPPORT = 0.1
_MAX_INTEGER_CLASSES = 20
_SCORE_COLUMN = "score"  # the numeric target in the original program's files


@validate_keywords
def hedwig(
    db: DatabaseProtocol,
    target: Target | None = None,
    *,
    ontology: Ontology | None = None,
    beam: int = 20,
    min_support: float | None = None,
    depth: int = 5,
    bins: int | None = 10,
    min_count: int | None = None,
    top: int | None = None,
    min_quality: float | None = None,
    where: Predicate | None = None,
    quality: QualityLike = None,
    direction: Direction = "higher",
    items: ColumnNames = None,
    entities: ColumnNames = None,
    negations: bool = True,
    prune: bool = True,
    threads: int | None = None,
    memory_limit: int | None = None,
    progress: Progress = None,
) -> Subgroups:
    """Find subgroups whose descriptions may use the terms and the relations of an ontology.

    This is the beam search of Hedwig (Vavpetič and others, 2013). A literal is a value, an interval, a term, a
    relation or the negation of one. `where`, `min_quality` and `top` select from the final beam, and do not steer the
    search.

    Parameters
    ----------
    db : Database
        The examples.
    target : str or Condition, optional
        A condition, a nominal column (each class in turn) or a numeric column. By default, the first column that is
        not a key. Up to 20 distinct integers are classes, unless the column is "score" or the quality is for numbers.
    ontology : Ontology, optional
        The background knowledge.
    beam : int, default 20
        The width of the beam, and so the most subgroups for each class.
    min_support : float, optional
        The minimum fraction of the transactions that a subgroup covers. It is 0.1 unless `min_count` is given.
    depth : int, default 5
        The most literals in a description, relations included. At most 64.
    bins : int or None, default 10
        The number of equal-frequency bins for each numeric column. None makes each integer a label.
    min_count : int, optional
        The minimum number of transactions, in place of `min_support`.
    top : int, optional
        The most subgroups to return for each class.
    min_quality : float, optional
        The minimum quality.
    where : Predicate, optional
        A predicate that each subgroup must satisfy.
    quality : str, Measure or callable, optional
        As for `Database.subgroups`: by default "wracc" for a class, and "mean" for a number. It cannot be a measure of
        simpler subgroups, such as `improvement`.
    direction : {"higher", "lower", "both"}, default "higher"
        The direction in which the target should differ from its overall mean.
    items : str or sequence of str, optional
        The columns that descriptions may test. By default, all but the keys and the target's.
    entities : str or sequence of str, optional
        The columns whose labels are entities of `ontology`. By default they are detected.
    negations : bool, default True
        Whether a literal may be negated.
    prune : bool, default True
        Whether to reject a description with a literal whose effect, given the others, is weak enough to be chance.
    threads : int, optional
        The number of threads. By default, the number of available CPUs.
    memory_limit : int, optional
        The memory budget in bytes. By default, half of the available memory.
    progress : bool or callable, optional
        Whether to show a progress bar, or a function that receives the completed fraction. By default a bar appears
        after two seconds, in a terminal or a notebook.

    Returns
    -------
    Subgroups
        The subgroups, class by class and best first. No two of one class have the same cover.

    Raises
    ------
    InvalidValue
        If an argument is out of range, the target looks like an id, or no column contains an entity of `ontology`.
    InvalidType
        If `ontology` is not an `Ontology`.
    ResultTooLarge
        If the search would exceed `memory_limit`.

    See Also
    --------
    Database.subgroups : Exact or beam search without an ontology's relations.

    Examples
    --------
    >>> dishes = ["cod", "trout", "oysters", "mussels", "beef", "lamb"] * 10
    >>> is_ill = [dish in ("oysters", "mussels") for dish in dishes]
    >>> db = ra.Database.from_table({"ill": is_ill, "dish": dishes})
    >>> ontology = ra.Ontology({"oysters": "shellfish", "mussels": "shellfish", "cod": "fish", "trout": "fish"})
    >>> best = ra.hedwig(db, ontology=ontology).for_target(True)[0]
    >>> best
    {dish: shellfish} => ill=True
    >>> best.count, best.precision
    (20, 1.0)
    """
    source = get_memory_view(db, "hedwig()").source
    if ontology is None:
        ontology = Ontology()
    elif not isinstance(ontology, Ontology):
        raise InvalidType(
            t"{Parameter('ontology')} must be an Ontology; got {ontology!r:.80}.",
            parameter="ontology",
            hint="Create one with ra.Ontology or ra.read_ontology.",
        )
    request = SubgroupRequest(
        target=_get_default_target(source) if target is None else target,
        quality=quality,
        direction=direction,
        top=top,
        depth=depth,
        search="beam",
        beam=beam,
        min_support=_DEFAULT_MIN_SUPPORT if min_support is None and min_count is None else min_support,
        min_count=min_count,
        min_quality=min_quality,
        items=items,
        bins=bins,
        where=where,
        negations=negations,
    )
    is_score = isinstance(request.target, str) and request.target == _SCORE_COLUMN
    context = ExecutionContext(threads, memory_limit, progress)
    problem = SubgroupProblem(db, request, context, max_integer_classes=0 if is_score else _MAX_INTEGER_CLASSES)
    operator = RefinementOperator(problem, ontology.graph, entities)
    results = [_mine_target(problem, operator, class_target, prune) for class_target in problem.targets]
    return Subgroups(problem.create_table(results, operator.create_item, operator.count_descriptions(request.depth)))


def _mine_target(problem: SubgroupProblem, operator: RefinementOperator, target: Target, prune: bool) -> TargetResult:
    """Return the members of the final beam for `target` that satisfy `min_quality`, `where` and `top`."""
    request = problem.request
    beam = HedwigBeam(problem, operator, target, prune).run_search()
    is_selected = beam.batch.qualities >= request.effective_min_quality
    if request.where_node is not None:
        is_selected &= evaluate_predicate(problem.create_table([beam], operator.create_item), request.where_node)
    indices = np.flatnonzero(is_selected)[: request.top]
    return TargetResult(beam.batch.take(indices), beam.statistics.take(indices))


def _get_default_target(source: Source) -> str:
    """Return the first column that is not a key, or raise InvalidValue if there is none or it looks like an id."""
    name = next((name for name in source.label_columns if name not in source.keys), None)
    if name is None:
        raise InvalidValue(
            "The data has no column for a default target.",
            parameter="target",
            hint='Name a target, such as has("milk").',
        )
    column = source.get_column(name)
    is_unique = len(column.labels) == source.transaction_count > _MAX_INTEGER_CLASSES
    if is_unique and column.is_numeric and not column.labels.has_fractions and name != _SCORE_COLUMN:
        raise InvalidValue(
            f"The first column, {name!r}, looks like an id.",
            parameter="target",
            hint=t"Name the target column with {Keyword('target')}.",
        )
    return name
