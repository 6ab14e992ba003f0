"""`on_groups` beside one `on`, and `violations` beside sparse matrix products."""

from functools import partial
from time import perf_counter

import numpy as np
from scipy import sparse

import rulealg as ra
from harness import check_answer, format_duration, format_ratio, load_baskets, print_heading, print_row, time_call

GROUP_COUNT = 52
GROUPED_WORKLOADS = [  # data, copies of it, minimum count in one copy, minimum confidence
    ("groceries", 1, 10, 0.5),
    ("groceries", 50, 10, 0.5),
    ("retail", 1, 50, 0.5),
    ("retail", 1, 10, 0.5),
]
VIOLATION_WORKLOADS = [("groceries", 10, 0.5), ("groceries", 5, 0.3), ("retail", 20, 0.5), ("retail", 10, 0.5)]
MAX_PEER_RULES = 10_000  # the time of the products grows with rules times baskets


def load_weekly_database(name, copy_count):
    """Return copies of a data set as a long table, in which each basket has a random week."""
    baskets = load_baskets(name)
    _, codes = np.unique(np.concatenate(baskets), return_inverse=True)
    sizes = np.tile(list(map(len, baskets)), copy_count)
    weeks = np.random.default_rng(0).integers(GROUP_COUNT, size=len(sizes))
    transactions = np.repeat(np.arange(len(sizes)), sizes)
    table = {"basket": transactions, "item": np.tile(codes, copy_count), "week": weeks[transactions]}
    return ra.Database.from_table(table, "basket", "item")


def count_each_week(rules, db):
    return np.column_stack([rules.on(db.where(ra.col("week") == week)).measure("count") for week in range(GROUP_COUNT)])


def time_on_groups():
    print_heading(
        f"on_groups over {GROUP_COUNT} groups",
        *("Data", "Baskets", "Rules", "One `on`", "Counts", "Ratio", "Default measures", "Ratio", "A loop of `on`"),
    )
    for name, copy_count, min_count, min_confidence in GROUPED_WORKLOADS:
        db = load_weekly_database(name, copy_count)
        rules = db.rules(min_count=min_count * copy_count, min_confidence=min_confidence)
        on_time, _ = time_call(partial(rules.on, db), duration=0.2)
        start_time = perf_counter()
        expected = count_each_week(rules, db)
        loop_time = perf_counter() - start_time
        cells = []
        for measures in ([], None):
            seconds, result = time_call(partial(rules.on_groups, db, "week", measures), duration=0.2)
            check_answer(np.array_equal(result["count"], expected.ravel()), True, f"on_groups on {name}")
            del result
            cells += [format_duration(seconds), format_ratio(seconds / on_time)]
        print_row(name, f"{len(db):,}", f"{len(rules):,}", format_duration(on_time), *cells, format_duration(loop_time))


def encode_sets(sets, code_by_label):
    """Return a sparse matrix with a row for each of `sets`, and a column for each label."""
    offsets = np.cumsum([0, *map(len, sets)])
    codes = [code_by_label[label] for labels in sets for label in labels]
    return sparse.csr_array((np.ones(len(codes), np.int8), codes, offsets), shape=(len(sets), len(code_by_label)))


def count_violations_with_scipy(baskets, bodies, heads):
    """List the violations from the products of one-hot matrices, a block of rules at a time, and count them."""
    baskets_by_item = baskets.T.tocsr()
    pair_count = 0
    for start in range(0, bodies.shape[0], 2000):
        containing = []
        for side in (bodies[start : start + 2000], heads[start : start + 2000]):
            shared = side @ baskets_by_item
            shared.data = shared.data == np.repeat(np.diff(side.indptr), np.diff(shared.indptr))
            shared.eliminate_zeros()
            containing.append(shared)
        pair_count += len((containing[0] > containing[1]).nonzero()[0])
    return pair_count


def time_violations():
    print_heading(
        "violations", "Data", "Rules", "Pairs", "rulealg", "For each pair", "SciPy", "Ratio", "`cover_matrix`"
    )
    for name, min_count, min_confidence in VIOLATION_WORKLOADS:
        baskets = load_baskets(name)
        db = ra.Database.from_baskets(baskets)
        rules = db.rules(min_count=min_count, min_confidence=min_confidence)
        seconds, violations = time_call(partial(rules.violations, db), duration=0.2)
        check_answer(len(violations), int(rules.measure("body_only").sum()), f"violations on {name}")
        matrix_time, matrix = time_call(partial(rules.cover_matrix, db), duration=0.2)
        check_answer(matrix.nnz, int(rules.measure("count").sum()), f"cover_matrix on {name}")
        peer_cells = ["", ""]
        if len(rules) <= MAX_PEER_RULES:
            code_by_label = {item.value: code for code, item in enumerate(db.items)}
            frame = rules.to_pandas([])
            matrices = [encode_sets(sets, code_by_label) for sets in (baskets, frame["body"], frame["head"])]
            peer_time, pair_count = time_call(partial(count_violations_with_scipy, *matrices), duration=0.002)
            check_answer(pair_count, len(violations), f"SciPy's violations on {name}")
            peer_cells = [format_duration(peer_time), format_ratio(peer_time / seconds)]
        pair_time = f"{seconds / len(violations) * 1e9:.0f} ns"
        sizes = f"{len(rules):,}", f"{len(violations):,}"
        print_row(name, *sizes, format_duration(seconds), pair_time, *peer_cells, format_duration(matrix_time))


def main():
    time_on_groups()
    time_violations()
