"""A linear model and nearest neighbours on patterns: who has three in a row on a noughts-and-crosses board?"""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from rulealg.learn import PatternFeatures

squares = [f"{column}{row}" for row in "123" for column in "abc"]
boards = pd.DataFrame(np.random.default_rng(0).choice(["x", "o", "-"], (2000, 9), p=[0.45, 0.45, 0.1]), columns=squares)
lines = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
has_line = (boards.to_numpy()[:, lines] == "x").all(axis=2).any(axis=1)


def best_rules(db):
    """It is given only the training rows of each fold, with y as the column "class"."""
    return db.rules(0.03, 0.95, body=squares, head="class", body_size=(1, 3), head_size=1)


features = {
    "single squares": PatternFeatures(size=1),
    "frequent itemsets": PatternFeatures(size=(1, 3), min_support=0.03),
    "bodies of class rules": PatternFeatures(best_rules),
}
print(f"{'Accuracy with':24}{'linear':>8}{'neighbours':>12}")
for name, each in features.items():
    linear, neighbours = (
        cross_val_score(make_pipeline(each, model), boards, has_line).mean()
        for model in (LogisticRegression(max_iter=1000), KNeighborsClassifier())
    )
    print(f"{name:24}{linear:8.1%}{neighbours:12.1%}")

pipeline = make_pipeline(features["frequent itemsets"], LogisticRegression(max_iter=1000)).fit(boards, has_line)
weights = pd.Series(pipeline[-1].coef_[0], pipeline[0].get_feature_names_out())
print("\nThe heaviest itemsets in the linear model:", weights.nlargest(8).round(1).to_string(), sep="\n")
