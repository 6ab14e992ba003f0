"""Data of awkward shapes at any size, and all that bench/width.py's operations need of it."""

import atexit
import contextlib
import copy
import io
import shlex
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse
from sklearn.tree import DecisionTreeClassifier

import rulealg as ra
from rulealg.cli.main import program

CELLS_PER_PATTERN = 10


def draw_skewed(rng, count, label_count):
    """Return `count` integers below `label_count`, from a log-uniform distribution."""
    return (label_count ** rng.random(count)).astype(np.int64)


# A generator returns the basket index and the item of each of about `cell_count` cells, sorted by basket.
def generate_ordinary(rng, cell_count):
    return np.sort(rng.integers(cell_count // 10, size=cell_count)), draw_skewed(rng, cell_count, 3000)


def generate_long_baskets(rng, cell_count):
    return np.sort(rng.integers(int(cell_count**0.5) // 2, size=cell_count)), draw_skewed(
        rng, cell_count, 10**9
    ) % cell_count


def generate_many_labels(rng, cell_count):
    basket_indices, items = generate_ordinary(rng, cell_count)
    return basket_indices, np.where(rng.random(cell_count) < 0.5, items, 3000 + np.arange(cell_count))


def generate_duplicates(rng, cell_count):
    distinct_baskets = draw_skewed(rng, 40 * 20, 500).reshape(40, 20)
    return np.arange(cell_count) // 20, distinct_baskets[draw_skewed(rng, cell_count // 20, 40)].ravel()


def generate_wide(rng, cell_count):
    """Fifty rows. As a table, it has a column for each position in a basket."""
    columns = cell_count // 50
    values = draw_skewed(rng, cell_count, np.tile(2 + np.arange(columns) // 2, 50) ** 2) % 50
    return np.arange(cell_count) // columns, np.tile(np.arange(columns), 50) * 50 + values


SHAPES = {
    "ordinary": generate_ordinary,
    "long_baskets": generate_long_baskets,
    "many_labels": generate_many_labels,
    "duplicates": generate_duplicates,
    "wide": generate_wide,
}


class Case:
    """The inputs of the operations. They are built on first use, outside the timed section."""

    def __init__(self, shape, cell_count, directory):
        self.rng = np.random.default_rng(0)
        self.is_wide = shape == "wide"
        self.k = cell_count // CELLS_PER_PATTERN
        self.basket_indices, numbers = SHAPES[shape](self.rng, cell_count)
        self.numbers, self.codes = np.unique(numbers, return_inverse=True)
        self.names = np.array([f"item {number}" for number in self.numbers.tolist()], object)
        self.output_directory = Path(directory, f"{shape}-{cell_count}")
        self.output_directory.mkdir()

    @cached_property
    def lists(self):
        labels = self.names[self.codes].tolist()
        ends = np.flatnonzero(np.diff(self.basket_indices, prepend=-1, append=-1))
        return [labels[start:end] for start, end in pairwise(ends.tolist())]

    @cached_property
    def sparse(self):
        return scipy.sparse.csr_array((np.ones(len(self.codes), bool), (self.basket_indices, self.codes)))

    @cached_property
    def long(self):
        """A row for each cell."""
        price = self.rng.integers(1, 100, len(self.codes))
        day = self.rng.integers(3, size=len(self.codes))
        return pd.DataFrame({"id": self.basket_indices, "item": self.names[self.codes], "price": price, "day": day})

    @cached_property
    def pandas(self):
        """The shape's own table, with `key` and `mined` to read it by."""
        if not self.is_wide:
            return self.long
        values = (self.numbers[self.codes] % 50).reshape(50, -1)
        return pd.DataFrame(values).add_prefix("c").assign(price=np.arange(50))

    key = property(lambda self: None if self.is_wide else "id")
    mined = property(lambda self: list(self.pandas.columns[:-1]) if self.is_wide else "item")
    polars = cached_property(lambda self: pl.from_pandas(self.pandas))
    arrow = cached_property(lambda self: self.polars.to_arrow())
    db = cached_property(lambda self: ra.Database.from_table(self.pandas, self.key, self.mined))
    baskets = cached_property(lambda self: ra.Database.from_baskets(self.lists))
    sales = cached_property(lambda self: ra.Database.from_table(self.long, "id", "item", utility="price"))
    half = property(lambda self: self.db.sample(0.5, seed=0))
    other = cached_property(lambda self: ra.Database.from_table(self.pandas[::2], self.key, self.mined))
    item = cached_property(lambda self: self.db.describe().most_frequent[0][0])
    parents = cached_property(lambda self: {name: f"group {index % 30}" for index, name in enumerate(self.names)})
    grouped = cached_property(lambda self: self.baskets.with_taxonomy(self.parents))

    @cached_property
    def min_count(self):
        """A count that about k itemsets of up to three items reach."""
        return self.db.itemsets(top=self.k, size=(1, 3))[-1].count + 1

    _itemsets = cached_property(lambda self: self.db.itemsets(min_count=self.min_count, size=(1, 3)))
    _rules = cached_property(lambda self: self._itemsets.rules()[: self.k])
    itemsets = property(lambda self: copy_without_caches(self._itemsets))
    rules = property(lambda self: copy_without_caches(self._rules))
    others = property(lambda self: copy_without_caches(self._rules)[::2])
    pattern_list = cached_property(lambda self: list(self._rules[::10]))

    target = ra.has(ra.col("price") > 48)
    _subgroups = cached_property(lambda self: self.db.subgroups(self.target, depth=2, top=self.k // 10, search="beam"))
    subgroups = property(lambda self: self._subgroups[:])
    ontology = cached_property(lambda self: ra.Ontology(self.parents))

    @cached_property
    def features(self):
        """A row for each transaction: the table itself, or the first items of each basket."""
        return self.pandas if self.is_wide else pd.DataFrame(self.codes[: self.k * 10].reshape(-1, 10)).add_prefix("c")

    classes = cached_property(lambda self: self.features["c0"] + self.features["c1"] > 2 * self.features["c0"].median())
    model = cached_property(lambda self: ra.learn.RuleClassifier(max_rules=10).fit(self.features, self.classes))
    tree = cached_property(lambda self: DecisionTreeClassifier(max_depth=6).fit(self.features, self.classes))
    client = property(lambda self: get_client())

    @property
    def turtle(self):
        subclass_of = "<http://www.w3.org/2000/01/rdf-schema#subClassOf>"
        lines = (f"<urn:term:{term}> {subclass_of} <urn:term:{term // 5}> .\n" for term in range(1, self.k // 4))
        return self._ensure_file("terms.ttl", lambda path: path.write_text("".join(lines)))

    def _ensure_file(self, name, write):
        path = self.output_directory / name
        if not path.exists():
            write(path)
        return path

    csv = property(lambda self: self._ensure_file("table.csv", self.polars.write_csv))
    parquet = property(lambda self: self._ensure_file("table.parquet", self.polars.write_parquet))
    long_parquet = property(lambda self: self._ensure_file("long.parquet", self.long.to_parquet))
    xlsx = property(lambda self: self._ensure_file("rules.xlsx", self._rules.to_excel))
    basket_file = property(
        lambda self: self._ensure_file("baskets.csv", lambda path: ra.write_baskets(self.baskets, path))
    )
    spmf = property(lambda self: self._ensure_file("sales.spmf", lambda path: ra.write_spmf(self.sales, path)))
    arff = property(lambda self: self._ensure_file("table.arff", lambda path: ra.write_arff(self.db, path)))
    saved_db = property(lambda self: self._ensure_file("db.rulealg", self.db.save))
    saved_rules = property(lambda self: self._ensure_file("rules.rulealg", self._rules.save))

    @cached_property
    def statement(self):
        return (
            "MINE RULE r AS SELECT DISTINCT 1..2 item AS BODY, 1..1 item AS HEAD FROM t GROUP BY id "
            f"EXTRACTING RULES WITH SUPPORT: {self.min_count / len(self.db)}, CONFIDENCE: 0.5"
        )


@cache
def get_client():
    from rulealg.distributed.local import start_local_cluster

    stack = contextlib.ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(start_local_cluster())


def copy_without_caches(patterns):
    """Return the same collection without the caches that earlier operations filled."""
    return type(patterns)(patterns.table.replace(itemsets=copy.copy(patterns.table.itemsets)))


def run_command(line):
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())), contextlib.redirect_stderr(io.StringIO()):
        if program.main(shlex.split(line), standalone_mode=False):
            raise ra.RulealgError("the command failed")


def render_figure(figure):
    from matplotlib import pyplot

    figure.savefig(io.BytesIO())
    pyplot.close(figure)
