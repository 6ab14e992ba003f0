"""Every public operation, as Python over the names of `shapes.Case`."""

import re

import rulealg as ra

# Ten times the data and ten times the patterns should take ten times as long, give or take a logarithm.
LINEAR = """
ra.Database.from_baskets(lists).describe()
ra.Database.from_onehot(sparse).describe()
ra.Database.from_table(pandas, key, mined).describe()
ra.Database.from_table(polars, key, mined).describe()
ra.Database.from_table(arrow, key, mined).describe()
ra.read_table(csv, key, mined).describe()
ra.read_table(parquet, key, mined).describe()
ra.read_table(xlsx)
ra.read_baskets(basket_file, ids=False, header=False)
ra.read_spmf(spmf)
ra.read_arff(arff, key, mined)
ra.load(saved_db)
ra.load(saved_rules)
ra.generate_baskets(k), ra.generate_utilities(k)
ra.write_baskets(db, output_directory / "a.csv")
ra.write_spmf(sales, output_directory / "a.spmf")
ra.write_spmf(itemsets, output_directory / "a.spmf")
ra.write_arff(db, output_directory / "a.arff")
db.save(output_directory / "a.rulealg")
db.to_pandas()
db.to_polars()
half.to_pandas()
baskets.to_polars()
pickle.loads(pickle.dumps(db))
repr(half), hash(half), half == db
half.ids
half.items
db.where(ra.col("price") > 20).describe()
db.where(ra.has(item) & ~ra.has(ra.col("price") > 98))
sales.where(ra.col("item").is_in(names[::2]))
sales.where(ra.col("item") > "item 5")
db.count(ra.has(item)), db.cover(ra.has(item))
db.sample(0.5), db.split()
(db - half | half) & db
db.discretize("price").describe()
baskets.with_taxonomy(parents).describe()
grouped.roll_up().describe()
db.with_negations(item).describe()
itemsets.rules(0.5)
itemsets.closed()
itemsets.maximal()
itemsets.generators()
itemsets.size(2).sort()
itemsets.measure("all_confidence"), itemsets.measure("lift")
itemsets.to_mlxtend()
itemsets.subsets_of(others)
itemsets.supersets_of(others)
list(rules)
[rules[index].lift for index in range(0, len(rules), 100)]
[rule in rules for rule in pattern_list[::10]]
repr(rules), rules._repr_html_(), hash(rules)
rules == rules[::-1]
rules | others, rules & others, rules - others, rules ^ others
rules.where(ra.body_contains(item) & ~ra.head_contains(item) | ra.contains(item) & (ra.lift > 1))
rules.where(ra.within(item) | ra.body_within(item) | ra.head_within(item))
rules.body_size(2).head_size(1)
rules.sort("lift")
rules.top(100, "lift")
rules.maximal_body()
rules.minimal_body()
rules.non_redundant()
rules.one_per_itemset()
rules.itemsets()
rules.measure("jaccard"), rules.measure(ra.measure(lambda c: c.count / c.n)), rules.measure("chi_squared")
rules.p_values()
rules.significant(correction="bh")
rules.measure("hyper_lift")
rules.recommend([item])
rules.to_pandas()
rules.to_polars()
rules.to_mlxtend()
rules.to_csv(output_directory / "a.csv")
rules.to_json(output_directory / "a.json")
rules.to_parquet(output_directory / "a.parquet")
rules.to_excel(output_directory / "a.xlsx")
rules.to_sql(connection := duckdb.connect(), "r"), ra.read_sql(connection, "r")
rules.to_sql(connection := sqlite3.connect(":memory:"), "r"), ra.read_sql(connection, "r")
rules.save(output_directory / "a.rulealg")
pickle.loads(pickle.dumps(rules))
ra.explore(rules, output_directory / "a.html")
render_figure(ra.plot.scatter(rules))
render_figure(ra.plot.graph(rules))
render_figure(ra.plot.grouped_matrix(rules))
render_figure(ra.plot.item_frequencies(db))
ra.read_ontology(turtle)
subgroups.sort(), subgroups.where(ra.lift > 1), subgroups | subgroups[::2], subgroups.for_target(target)
subgroups.significant(), subgroups.targets, subgroups.left_out, subgroups.tests
subgroups.to_pandas()
subgroups.save(output_directory / "a.rulealg"), ra.load(output_directory / "a.rulealg")
render_figure(ra.plot.roc(subgroups))
ra.explore(subgroups, output_directory / "a.html")
model.predict(features), model.predict_proba(features)
model.explain(features)[0]
run_command(f"describe {saved_db}")
run_command(f"show {saved_rules} --where 'lift > 1' --sort lift")
run_command(f"show {saved_rules} --format table")
run_command(f"explore {saved_rules} -o {output_directory}/a.html")
"""

# Each pattern is matched against the transactions, so the work may grow by both factors.
QUADRATIC = """
db.itemsets(min_count=min_count, size=(1, 3))
db.itemsets(min_count=min_count, size=(1, 3), kind="closed")
db.itemsets(min_count=min_count, size=(1, 3), kind="maximal")
db.itemsets(min_count=min_count, size=(1, 3), kind="generators")
db.itemsets(min_count=min_count, size=(1, 3), where=ra.contains(item))
db.itemsets(min_count=min_count, size=(1, 3), algorithm="apriori")
db.itemsets(min_count=min_count, size=(1, 3), algorithm="apriori_tid")
db.itemsets(min_count=min_count, size=(1, 3), algorithm="fpgrowth")
db.itemsets(top=10)
db.itemsets(top=k)
db.itemsets(top=k, kind="closed")
db.count_itemsets(min_count=min_count, size=(1, 3))
grouped.itemsets(min_count=min_count, size=(1, 2))
db.rules(min_count=min_count, min_confidence=0.5, body_size=(1, 2), head_size=1)
db.rules(min_count=min_count, body_size=(1, 2), head_size=1, top=100, by="lift")
db.rules(top=k, by="support")
db.rules(top=100)
sales.rules(min_count=min_count, body_size=1, head_size=1, having=ra.agg.sum("price") > 100)
sales.rules(min_count=min_count, body_size=1, head_size=1, condition=ra.body_col("day") < ra.head_col("day"))
sales.rules(min_count=min_count, body_size=1, head_size=1, cluster_by="day")
sales.high_utility(top=100, size=(1, 3))
sales.high_utility(top=k, size=(1, 2))
sales.high_utility(top=100, size=(1, 3), strategy="bisect")
db.subgroups(target, depth=2)
db.subgroups(target, depth=2, top=k // 10)
db.subgroups(target, search="beam")
ra.hedwig(db, target, depth=2)
ra.hedwig(baskets, ra.has(names[0]), ontology=ontology, depth=2)
subgroups.on(half)
subgroups.rules()
subgroups.diverse(10)
subgroups.violated_by(db)
ra.learn.RuleClassifier(max_rules=10).fit(features, classes)
ra.learn.from_tree(tree, features, classes, prune=True).predict(features)
ra.learn.PatternFeatures(baskets=True, min_support=min_count / len(db)).fit_transform(lists)
ra.scan_table(parquet, key, mined, client=client).itemsets(min_count=min_count, size=(1, 3))
rules.on(ra.scan_table(parquet, key, mined, client=client))
ra.mine_rule(statement, {"t": long})
ra.Rules.of(pattern_list, db)
rules.on(half)
rules.on(other)
rules.compare(half, db).to_pandas()
rules.matched_by(db)
rules.satisfied_by(db), rules.satisfied_by(db, "all")
rules.violated_by(db)
rules.unexplained_in(db)
rules.measure("improvement")
rules.recommend(db, 5)
[rule.cover for rule in rules[:1000]]
ra.explore(rules, output_directory / "a.html", samples=3)
render_figure(ra.plot.itemset_counts(db, up_to=k))
run_command(f"itemsets {saved_db} --min-count {min_count} --size 1..3")
run_command(f"rules {basket_file} --as baskets --no-ids --min-count {min_count} --body-size 1..2 --head-size 1")
run_command(f"utility {spmf} --top 100 --size 1..2")
run_command(f"violations {saved_rules} {saved_db}")
run_command(f"violations {saved_rules} {saved_db} --where 'confidence > 0.9' --top 1000 --list pairs")
run_command(f"subgroups {saved_db} --target 'has(price > 48)' --depth 2")
run_command(f"hedwig {saved_db} --target 'has(price > 48)' --depth 2")
run_command(f"sql '{statement}' --table t={long_parquet}")
"""

OPERATIONS = {line: growth for lines, growth in ((LINEAR, 10), (QUADRATIC, 100)) for line in lines.strip().split("\n")}
_TRIVIAL_NAMES = {"item", "itemset", "proviso", "database", "warmup", "migrate", "read_hedwig"}


def list_untimed_names():
    """Return the public functions, methods and commands that no operation names."""
    from rulealg.cli.main import program

    functions = [name for name in ra.__all__ if type(getattr(ra, name)).__name__ == "function"]
    methods = [
        name for kind in (ra.Database, ra.Itemsets, ra.Rules, ra.Subgroups) for name in dir(kind) if name[0] != "_"
    ]
    timed_names = set(re.findall(r"\w+", LINEAR + QUADRATIC))
    return sorted({*functions, *methods, *ra.plot.__all__, *program.commands} - timed_names - _TRIVIAL_NAMES)
