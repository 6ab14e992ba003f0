"""The scripts in examples/ that use `rulealg.learn`."""

import runpy
import sys

import numpy as np
import pandas as pd
import pytest

from tests.helpers.paths import ROOT

CODON_SCRIPT = ROOT / "examples" / "codon.py"


@pytest.mark.slow
def test_pattern_features_improve_both_models(capsys):
    runpy.run_path(ROOT / "examples" / "pattern_features.py")
    item_scores, _, rule_scores = (line.split()[-2:] for line in capsys.readouterr().out.splitlines()[1:4])
    for item_score, rule_score in zip(item_scores, rule_scores):
        assert float(rule_score.removesuffix("%")) > max(float(item_score.removesuffix("%")), 97)


@pytest.fixture(scope="module")
def codon_globals():
    return runpy.run_path(CODON_SCRIPT)


def test_the_codon_table_is_cleaned(codon_globals):
    valid_rows = [(kingdom, "0", "1000", "0.1") for kingdom in ("pln", "inv", "vrt", "mam", "rod", "pri", "bct")]
    valid_rows += [("vrl", "1", "5000", "0.2"), ("arc", "2", "5000", "0.3")]
    invalid_rows = [
        ("plm", "0", "5000", "0.1"),
        ("pln", "3", "5000", "0.1"),
        ("bct", "0", "999", "0.1"),
        ("vrl", "0", "5000", "non-B hepatitis virus"),
        ("bct", "0", "5000", "-"),
        ("bct", "0", "5000", None),
        (None, "0", "5000", "0.1"),
        (" ", "0", "5000", "0.1"),
        ("bct", "0", "many", "0.1"),
        ("bct", "0", "5000", "inf"),
    ]
    table = pd.DataFrame(valid_rows + invalid_rows, columns=["Kingdom", "DNAtype", "Ncodons", "UUU"])
    other_codons = dict.fromkeys(codon_globals["CODONS"][1:], "0.01")
    cleaned = codon_globals["clean"](table.assign(SpeciesName="x", **other_codons))
    assert cleaned.Kingdom.tolist() == ["euk"] * 6 + ["bct", "vrl", "arc"]
    assert cleaned.DNAtype.tolist() == ["nuclear"] * 7 + ["mitochondrial", "chloroplast"]
    assert cleaned.UUU.tolist() == [0.1] * 7 + [0.2, 0.3]
    assert cleaned.shape == (9, 66)


def test_the_codon_example_runs(codon_globals, tmp_path, monkeypatch, capsys):
    table = pd.DataFrame(np.random.default_rng(0).random((200, 64)).round(1), columns=codon_globals["CODONS"])
    kingdoms = np.where(table.UUU > 0.5, "mam", "bct")
    table = table.assign(Kingdom=kingdoms, DNAtype=(table.AUG > 0.5).astype(int), Ncodons=2000)
    table.to_csv(tmp_path / "codon_usage.csv", index=False)
    monkeypatch.setattr(sys, "argv", ["codon.py", str(tmp_path / "codon_usage.csv")])
    runpy.run_path(CODON_SCRIPT, run_name="__main__")
    output = capsys.readouterr().out
    assert output.count("balanced accuracy 100.0%") == 2
    assert "if UUU >= 0.55 then Kingdom=euk" in output
