"""RuleClassifier beside scikit-learn's pruned tree, RIPPER and CBA.

`python bench/learn.py [PART ...]` runs only some parts: data sets by name, "fit" or "predict". RIPPER's accuracy is
that of Weka's JRip, from the jar that RULEALG_WEKA names, since wittgenstein takes only two classes.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import rulealg as ra
from harness import check_answer, format_duration, format_ratio, get_data_path, print_heading, print_row, time_call
from rulealg.learn import RuleClassifier, from_tree

PUBLISHED = {  # CBA, RIPPER and C4.5, over ten folds
    "iris": "93.3 / 94.0 / 94.0",
    "credit-g": "76.2 / 72.0 / 71.6",
    "vote": "- / 95.4 / 96.3",
    "soybean": "- / 92.2 / 91.5",
    "adult": "",
    "titanic": "",
    "codon": "",
}
PARTS = (*PUBLISHED, "fit", "predict")


@cache
def load_table(name):
    """Return X and y of a data set."""
    if name == "adult":
        frame = pd.read_csv(get_data_path("tables/adult.data"), skipinitialspace=True, na_values="?")
    elif name == "titanic":
        frame = pd.read_csv(get_data_path("tables/titanic.csv"))
        frame = frame[["Pclass", "Sex", "Age", "SibSp", "Parch", "Fare", "Embarked", "Survived"]]
    elif name == "codon":
        files = sorted(get_data_path("tables/codon").glob("*_data.csv"))
        frame = pd.concat([pd.read_csv(file).drop(columns="Name").assign(Kingdom=file.name[:3]) for file in files])
    else:
        frame = ra.read_arff(get_data_path(f"tables/{name}.arff")).to_pandas()
    return frame.iloc[:, :-1], frame.iloc[:, -1].astype(str)


def iter_folds(name):
    """Yield training and test X and y: the published folds where there are any, and five for the large sets."""
    if name in ("iris", "credit-g"):
        for fold in range(10):
            train, test = (
                pd.read_csv(get_data_path(f"tables/folds/{part}/{name}{fold}.csv")) for part in ("train", "test")
            )
            yield train.iloc[:, :-1], train.iloc[:, -1], test.iloc[:, :-1], test.iloc[:, -1]
        return
    X, y = load_table(name)
    for train, test in StratifiedKFold(10 if len(y) < 10_000 else 5, shuffle=True, random_state=0).split(X, y):
        yield X.iloc[train], y.iloc[train], X.iloc[test], y.iloc[test]


def create_encoder():
    onehot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer((onehot, make_column_selector(dtype_exclude="number")), remainder="passthrough")


def create_rule_learner(**options):
    def fit_and_predict(X, y, test):
        model = RuleClassifier(**options).fit(X, y)
        return model.predict(test), len(model.rules_)

    return fit_and_predict


def predict_with_pruned_tree(X, y, test):
    """Return predictions and the leaf count. Three inner folds choose the cost-complexity parameter."""
    grid = {"ccp_alpha": np.array([0.5, 1, 2, 4, 8]) / len(y)}
    model = make_pipeline(
        create_encoder(), GridSearchCV(DecisionTreeClassifier(random_state=0), grid, cv=create_inner_folds())
    )
    return model.fit(X, y).predict(test), model[-1].best_estimator_.get_n_leaves()


def create_inner_folds():
    return StratifiedKFold(3, shuffle=True, random_state=0)


def predict_with_ripper(X, y, test):
    """Return the predictions and the rule count of Weka's JRip."""
    all_rows = pd.concat([X, test])
    codes, classes = pd.factorize(y, sort=True)
    header = "@relation r\n"
    columns = {}
    for column_index, name in enumerate(all_rows):
        column = all_rows[name].to_numpy()
        kind = "numeric"
        if not pd.api.types.is_numeric_dtype(all_rows[name]):
            numbers, values = pd.factorize(column)
            column = pd.Series(numbers, dtype="Int64").mask(numbers < 0)
            kind = set(range(len(values)))
        header += f"@attribute a{column_index} {kind}\n"
        columns[column_index] = column
    header += f"@attribute class {set(range(len(classes)))}\n@data\n"
    rows = pd.DataFrame(columns).assign(y=np.pad(codes, (0, len(test))))
    with tempfile.TemporaryDirectory() as directory:
        train, test_path, model = (Path(directory, name) for name in ("train.arff", "test.arff", "model"))
        for path, part in ((train, rows[: len(X)]), (test_path, rows[len(X) :])):
            path.write_text(header + part.to_csv(index=False, header=False, na_rep="?"))

        def run_weka(*arguments):
            command = ["java", "-cp", os.environ["RULEALG_WEKA"], "weka.classifiers.rules.JRip", *arguments]
            return subprocess.run(command, check=True, capture_output=True, text=True).stdout

        rules = run_weka("-t", train, "-no-cv", "-d", model).count("=> class") - 1
        lines = [line.split() for line in run_weka("-l", model, "-T", test_path, "-p", "0").splitlines() if ":" in line]
    return classes[[int(line[2].split(":")[1]) for line in lines]].to_numpy(), rules


LEARNERS = {
    "RuleClassifier": create_rule_learner(),
    "ordered=True": create_rule_learner(ordered=True),
    "Pruned tree": predict_with_pruned_tree,
}
if "RULEALG_WEKA" in os.environ:
    LEARNERS["RIPPER"] = predict_with_ripper


def compare_accuracy(names):
    if "RIPPER" not in LEARNERS:
        print("\nSet RULEALG_WEKA to Weka's jar to compare accuracy with its RIPPER.")
    print_heading(
        "Accuracy in %, balanced accuracy, and rules or leaves", "Data", *LEARNERS, "Published CBA / RIPPER / C4.5"
    )
    results = []
    for name in names:
        results.append(
            [
                np.mean([score_fold(learner, *fold) for fold in iter_folds(name)], axis=0)
                for learner in LEARNERS.values()
            ]
        )
        print_row(name, *("{:.1f}, {:.1f}, {:.0f}".format(*scores) for scores in results[-1]), PUBLISHED[name])
    by_learner = np.transpose(results, (1, 2, 0))
    print_row(
        "Mean; median rules",
        *(
            f"{accuracies.mean():.1f}, {balanced.mean():.1f}, {median(rule_counts):.0f}"
            for accuracies, balanced, rule_counts in by_learner
        ),
        "",
    )


def score_fold(learner, X, y, test, truth):
    predicted, rules = learner(X, y, test)
    return 100 * np.mean(predicted == truth), 100 * balanced_accuracy_score(truth, predicted), rules


def compare_fit_times():
    from pyarc import CBA, TransactionDB
    from wittgenstein import RIPPER

    X, test, y, truth = train_test_split(*load_table("adult"), test_size=0.2, random_state=0)
    print_heading(f"Fitting {len(X):,} rows of adult", "Learner", "Time", "Against ours", "Accuracy in %", "Rules")
    our_time, model = time_call(lambda: RuleClassifier().fit(X, y))

    def print_result(name, seconds, predicted, rules):
        print_row(
            name,
            format_duration(seconds),
            format_ratio(seconds / our_time),
            f"{100 * np.mean(predicted == truth):.1f}",
            rules,
        )

    print_result("RuleClassifier", our_time, model.predict(test), len(model.rules_))
    seconds, model = time_call(lambda: RuleClassifier(ordered=True).fit(X, y))
    print_result("RuleClassifier, ordered", seconds, model.predict(test), len(model.rules_))

    def fit_ripper():
        model = RIPPER(random_state=0)
        model.fit(X.fillna("?"), y, pos_class=">50K")
        return model

    seconds, model = time_call(fit_ripper)
    print_result(
        "wittgenstein", seconds, np.where(model.predict(test.fillna("?")), ">50K", "<=50K"), len(model.ruleset_)
    )

    def build_transactions(rows, classes):
        """pyarc has no bins of its own, so it gets quartiles, which are not timed."""
        binned_columns = {
            name: np.searchsorted(X[name].quantile([0.25, 0.5, 0.75]), rows[name]) for name in X.select_dtypes("number")
        }
        return TransactionDB.from_DataFrame(
            rows.assign(**binned_columns).fillna("?").astype(str).assign(Salary=classes)
        )

    train_transactions, test_transactions = build_transactions(X, y), build_transactions(test, truth)
    seconds, model = time_call(lambda: CBA().fit(train_transactions))
    print_result("pyarc", seconds, model.predict(test_transactions), len(model.clf.rules))


def compare_predict_times():
    print_heading("Predicting a million rows", "Rows", "Rules", "rulealg", "Tree of as many leaves", "Times the tree's")
    for name in ("adult", "codon"):
        X, y = load_table(name)
        row_indices = np.random.default_rng(0).integers(len(X), size=10**6)
        codes = X.apply(lambda column: column if column.dtype.kind in "if" else pd.factorize(column)[0])
        small_matrix = np.ascontiguousarray(codes, np.float32)  # the tree's fastest input
        large_matrix = small_matrix[row_indices]
        labels = pd.factorize(y)[0]
        tree = DecisionTreeClassifier(max_leaf_nodes=100, random_state=0).fit(small_matrix, labels)
        peer_time, expected = time_call(tree.predict, lambda: [large_matrix])  # noqa: B023
        leaves = from_tree(tree, small_matrix, labels)
        check_answer(
            np.count_nonzero(leaves.predict(large_matrix) != expected), 0, "rows that the leaves put in another class"
        )
        scorecard = RuleClassifier(100).fit(small_matrix, labels, np.full(len(y), 20)).model_  # weights yield 100 rules
        for kind, model in (("the tree's leaves", leaves), ("scorecard", scorecard)):
            our_time, _ = time_call(model.predict, lambda: [large_matrix])  # noqa: B023
            print_row(
                f"{name} as a matrix, {kind}",
                len(model),
                format_duration(our_time),
                format_duration(peer_time),
                format_ratio(our_time / peer_time),
            )

    X, y = load_table("adult")
    frame = X.sample(10**6, replace=True, random_state=0)
    model = RuleClassifier(100).fit(X, y, np.full(len(y), 20))
    tree = make_pipeline(create_encoder(), DecisionTreeClassifier(max_leaf_nodes=100, random_state=0)).fit(X, y)
    our_time, _ = time_call(lambda: model.predict(frame))
    peer_time, _ = time_call(lambda: tree.predict(frame))
    print_row(
        "adult as a frame with text; the tree with its encoder",
        len(model.rules_),
        format_duration(our_time),
        format_duration(peer_time),
        format_ratio(our_time / peer_time),
    )


def main(parts=PARTS):
    if names := [part for part in parts if part in PUBLISHED]:
        compare_accuracy(names)
    if "fit" in parts:
        compare_fit_times()
    if "predict" in parts:
        compare_predict_times()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1:] or PARTS)
