"""Time py3plex's Hedwig in its own environment, and print the time and each class's best WRAcc."""

import json
import sys
from time import perf_counter

from py3plex.algorithms import hedwig

data, ontology_directory = sys.argv[1:]
settings = {
    "data": data, "bk_dir": ontology_directory, "format": data.rpartition(".")[2], "score": "wracc",
    "beam": 20, "support": 0.1,
    "depth": 5, "negations": True, "leaves": True, "learner": "heuristic", "optimalsubclass": False, "target": None,
    "alpha": 1, "FDR": 1, "adjust": "none", "nocache": True, "covered": None, "output": None, "uris": False,
    "latex_report": False, "verbose": False,
}  # fmt: skip
start = perf_counter()
results = hedwig.run(settings, cli=False, num_threads=2)
seconds = perf_counter() - start
print(json.dumps([seconds, {str(label): max((rule.score for rule in rules), default=0) for label, rules in results}]))
