"""Pickles of release 0.2.0 become objects of this release, and saved files."""

import json
import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest

import rulealg as ra
from rulealg.cli.main import main
from rulealg.migration import load_pickle
from tests.helpers import released_pickles
from tests.helpers.paths import ROOT
from tests.helpers.released_samples import build_customers, build_purchases, summarize_answers

SAMPLE_DIRECTORY = ROOT / "tests" / "samples" / "0.2.0"
OTHER_DIRECTORY = SAMPLE_DIRECTORY / "other"
EXPECTED_ANSWERS = json.loads((SAMPLE_DIRECTORY / "answers.json").read_text(encoding="utf-8"))
PICKLE_NAMES = sorted(path.stem for path in SAMPLE_DIRECTORY.glob("*.pickle") if path.stem != "tuple-with-nan")


def run_migrate(*arguments):
    """Run `rulealg migrate`, and return its exit status."""
    with pytest.raises(SystemExit) as exit_info:
        main(["migrate", *map(str, arguments)])
    return exit_info.value.code or 0


@pytest.mark.parametrize("name", PICKLE_NAMES)
def test_migrated_file_gives_recorded_answers(name, tmp_path):
    assert run_migrate(SAMPLE_DIRECTORY / f"{name}.pickle", "-o", tmp_path / "new.rulealg") == 0
    loaded = ra.load(tmp_path / "new.rulealg")
    if name in ("itemset", "rule", "subgroup"):
        (loaded,) = loaded
    assert summarize_answers(loaded) == EXPECTED_ANSWERS[name]


def test_values_equal_newly_built_ones():
    loaded = load_pickle(OTHER_DIRECTORY / "values.pickle")
    expected = released_pickles.build_values()
    assert {name: repr(value) for name, value in loaded.items()} == {name: repr(expected[name]) for name in expected}
    rules = build_purchases().rules(0)
    assert loaded["predicate"] == expected["predicate"]
    for name in (name for name in expected if "measure" in name):
        np.testing.assert_array_equal(rules.measure(loaded[name]), rules.measure(expected[name]))
        assert loaded[name].descending == expected[name].descending


def test_ontology_keeps_links_relations_and_titles():
    assert load_pickle(OTHER_DIRECTORY / "ontology.pickle") == released_pickles.build_ontology()


def test_databases_keep_their_frames():
    loaded_databases = load_pickle(OTHER_DIRECTORY / "frame-databases.pickle")
    for loaded, expected in zip(loaded_databases, released_pickles.build_frame_databases(), strict=True):
        assert loaded.to_pandas().equals(expected.to_pandas())
        assert loaded.ids == expected.ids
        assert list(loaded.itemsets(0)) == list(expected.itemsets(0))


def test_reference_to_a_method_is_refused(tmp_path):
    (tmp_path / "old.pickle").write_bytes(pickle.dumps(ra.Database.subgroups))
    with pytest.raises(ra.UnreadableFile, match=r"Database\.subgroups has no conversion\.$"):
        load_pickle(tmp_path / "old.pickle")


def test_classifiers_in_containers_give_recorded_predictions():
    features, _ = build_customers()
    classifiers = load_pickle(OTHER_DIRECTORY / "classifiers.pickle")
    assert classifiers.keys() == {"pipeline", "abstaining list", "list with costs", "best rule"}
    for classifier, expected_classes, expected_probabilities in classifiers.values():
        assert classifier.predict(features).tolist() == expected_classes
        np.testing.assert_allclose(classifier.predict_proba(features), expected_probabilities)


def test_explanation_keeps_its_text():
    assert repr(load_pickle(OTHER_DIRECTORY / "explanation.pickle")).splitlines() == [
        "left, as the cheapest; the likeliest is stayed, by the starred rules:",
        "*  8. if calls < 4 and plan=basic then status=stayed  [12 of 13]",
    ]


def test_object_without_saved_format_is_refused_with_advice(tmp_path, capsys):
    assert run_migrate(OTHER_DIRECTORY / "classifiers.pickle", "-o", tmp_path / "new.rulealg") == 1
    assert "rulealg.migration.load_pickle" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_migration_does_not_overwrite_its_input(tmp_path):
    content = (SAMPLE_DIRECTORY / "rule.pickle").read_bytes()
    path = tmp_path / "rule.rulealg"
    path.write_bytes(content)
    assert run_migrate(path, "-o", path) == 1
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("write_file", "expected_message"),
    [
        (lambda path: None, "No such file"),
        (Path.touch, "cannot be read as a pickle"),
        (lambda path: path.write_bytes((SAMPLE_DIRECTORY / "rule.pickle").read_bytes()[:300]), "truncated"),
        (lambda path: joblib.dump(np.arange(3), path), "joblib"),
        (lambda path: path.write_bytes(pickle.dumps(build_purchases())), "pickle of rulealg 0.2.0"),
    ],
)
def test_unreadable_file_gets_error_with_cause(write_file, expected_message, tmp_path):
    write_file(tmp_path / "old.pickle")
    with pytest.raises(ra.UnreadableFile, match=expected_message):
        load_pickle(tmp_path / "old.pickle")


def test_undefined_function_gets_advice(tmp_path):
    (tmp_path / "old.pickle").write_bytes(b"c__main__\nmine_patterns\n.")
    with pytest.raises(ra.UnreadableFile, match=r"mine_patterns.*in the script that defines it"):
        load_pickle(tmp_path / "old.pickle")


def test_output_needs_the_extension_of_saved_files(tmp_path):
    assert run_migrate(SAMPLE_DIRECTORY / "rule.pickle", "-o", tmp_path / "rule.csv") == 1
    assert list(tmp_path.iterdir()) == []
