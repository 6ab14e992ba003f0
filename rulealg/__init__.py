"""Fast, exact itemsets and association rules that compose with operators."""

lazy from . import agg, learn, measures, plot
lazy from .collections.comparison import Comparison
lazy from .collections.group_by import GroupBy
lazy from .collections.itemsets import Itemsets
lazy from .collections.pairs import Pairs
lazy from .collections.result_table import ResultTable
lazy from .collections.rules import Rules
lazy from .collections.subgroups import Subgroups
lazy from .collections.subqueries import Subquery, exists, explain, other, subquery
lazy from .data.ontology import Ontology
lazy from .data.sql.connections import DatabaseError
lazy from .database import Database
lazy from .datasets import generate_baskets, generate_utilities
lazy from .distributed import scan_table
lazy from .distributed.database import ScannedDatabase
lazy from .distributed.errors import ClusterError
lazy from .errors import (
    DataWarning,
    InvalidType,
    InvalidValue,
    MissingExtra,
    NoData,
    ResultTooLarge,
    RulealgError,
    UnknownColumn,
    UnknownLabel,
    UnreadableFile,
)
lazy from .explorer import explore
lazy from .expressions.conditions import Condition, col, has
lazy from .expressions.predicates import (
    Predicate,
    body_contains,
    body_within,
    contains,
    head_contains,
    head_within,
    within,
)
lazy from .expressions.provisos import Proviso, body_col, head_col
lazy from .io.diagnostics import AmbiguousFile
lazy from .loading import load
lazy from .measures import confidence, conviction, count, leverage, lift, quality, support, utility
lazy from .measures.base import Measure, measure
lazy from .measures.counts import Counts
lazy from .measures.covers import TransactionSet, cover
lazy from .measures.sets import SetExpression, body, head, items
lazy from .minerule import mine_rule
lazy from .minerule.tokens import StatementError
lazy from .mining.classic.apriori import Apriori
lazy from .mining.subgroups.hedwig import hedwig
lazy from .model.items import Concept, Interval, Item, Missing, Not, Related, Term, item
lazy from .model.patterns import Itemset, Rule, itemset
lazy from .model.subgroups import Subgroup
lazy from .readers.databases import read, read_arff, read_baskets, read_spmf, read_table
lazy from .readers.ontologies import read_hedwig, read_ontology
lazy from .readers.sql import read_sql
lazy from .readers.writers import write_arff, write_baskets, write_spmf
lazy from .table_operations import concat

__version__ = "0.3.0"
__all__ = [
    "AmbiguousFile",
    "Apriori",
    "ClusterError",
    "Comparison",
    "Concept",
    "Condition",
    "Counts",
    "DataWarning",
    "Database",
    "DatabaseError",
    "GroupBy",
    "Interval",
    "InvalidType",
    "InvalidValue",
    "Item",
    "Itemset",
    "Itemsets",
    "Measure",
    "Missing",
    "MissingExtra",
    "NoData",
    "Not",
    "Ontology",
    "Pairs",
    "Predicate",
    "Proviso",
    "Related",
    "ResultTable",
    "ResultTooLarge",
    "Rule",
    "RulealgError",
    "Rules",
    "ScannedDatabase",
    "SetExpression",
    "StatementError",
    "Subgroup",
    "Subgroups",
    "Subquery",
    "Term",
    "TransactionSet",
    "UnknownColumn",
    "UnknownLabel",
    "UnreadableFile",
    "agg",
    "body",
    "body_col",
    "body_contains",
    "body_within",
    "col",
    "concat",
    "confidence",
    "contains",
    "conviction",
    "count",
    "cover",
    "exists",
    "explain",
    "explore",
    "generate_baskets",
    "generate_utilities",
    "has",
    "head",
    "head_col",
    "head_contains",
    "head_within",
    "hedwig",
    "item",
    "items",
    "itemset",
    "learn",
    "leverage",
    "lift",
    "load",
    "measure",
    "measures",
    "mine_rule",
    "other",
    "plot",
    "quality",
    "read",
    "read_arff",
    "read_baskets",
    "read_hedwig",
    "read_ontology",
    "read_spmf",
    "read_sql",
    "read_table",
    "scan_table",
    "subquery",
    "support",
    "utility",
    "within",
    "write_arff",
    "write_baskets",
    "write_spmf",
]
