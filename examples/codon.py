"""Predict an organism's kingdom and DNA type from its codon usage, on UCI's codon_usage.csv (Khomtchouk and Hallee)."""

import argparse
import sys
from itertools import product

import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split

from rulealg.learn import RuleClassifier

CODONS = ["".join(bases) for bases in product("UCAG", repeat=3)]
EUKARYOTES = ["pln", "inv", "vrt", "mam", "rod", "pri"]
DNA_TYPES = {0: "nuclear", 1: "mitochondrial", 2: "chloroplast"}


def clean(table):
    """The kingdom, the DNA type and the 64 frequencies of the entries that are fit to learn from."""
    numbers = table[["DNAtype", "Ncodons", *CODONS]].apply(pd.to_numeric, errors="coerce")  # unreadable is missing
    kingdoms = table["Kingdom"].str.strip().replace(EUKARYOTES, "euk").replace("", None)
    entries = numbers.assign(Kingdom=kingdoms).replace([float("inf"), -float("inf")], float("nan")).dropna()
    entries = entries[(entries.Ncodons >= 1000) & (entries.Kingdom != "plm") & entries.DNAtype.isin(list(DNA_TYPES))]
    return entries.assign(DNAtype=entries.DNAtype.map(DNA_TYPES))[["Kingdom", "DNAtype", *CODONS]]


def study(entries, target):
    """Learn from four fifths of the entries, and test on the rest."""
    y = entries[target]
    X, unseen, y, truth = train_test_split(entries[CODONS], y, test_size=0.2, stratify=y, random_state=0)
    model = RuleClassifier(class_weight="balanced").fit(X, y)
    predicted = model.predict(unseen)
    print(f"\n{target}: balanced accuracy {balanced_accuracy_score(truth, predicted):.1%} on {len(truth):,} entries")
    print(pd.crosstab(truth, predicted, colnames=["predicted"]), model.model_, sep="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="your copy of codon_usage.csv")
    try:
        table = pd.read_csv(parser.parse_args().file, dtype=str)
        entries = clean(table)
        print(f"Kept {len(entries):,} of {len(table):,} entries.")
        for target in ("Kingdom", "DNAtype"):
            study(entries, target)
    except KeyError as error:
        sys.exit(f"The file needs the columns Kingdom, DNAtype, Ncodons and the 64 codons: {error}")
    except (OSError, ValueError) as error:
        sys.exit(str(error))
