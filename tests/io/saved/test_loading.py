"""`ra.load` rejects a file that is damaged, from a newer release, or of an unexpected class."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import rulealg as ra
from tests.helpers.paths import ROOT
from tests.helpers.saved_files import SAMPLE_DIRECTORY, assert_same_patterns_and_counts, corrupt_content, rewrite_file

RULES_PATH = SAMPLE_DIRECTORY / "rules-1.rulealg"


def test_the_expected_type_is_checked():
    assert ra.load(RULES_PATH, ra.Rules) == ra.load(RULES_PATH)
    with pytest.raises(ra.InvalidValue, match="holds Rules, not Itemsets"):
        ra.load(RULES_PATH, ra.Itemsets)
    with pytest.raises(ra.InvalidType, match="expected_type must be a class"):
        ra.load(RULES_PATH, "rules")


@pytest.mark.parametrize(("name", "kind"), [("rules-1", "rules"), ("0.3.0/scorecard", "a model")])
def test_a_reader_of_data_rejects_patterns_and_models(name, kind):
    with pytest.raises(ra.InvalidValue, match=rf"holds {kind}, not data\. Open it with ra\.load"):
        ra.read(SAMPLE_DIRECTORY / f"{name}.rulealg")


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"version": 2}, "version 2"), ({"kind": "trees"}, "kind 'trees'"), ({"colour": 1}, "key 'colour'")],
)
def test_a_file_from_a_newer_release(path, changes, message):
    with pytest.raises(ra.UnreadableFile, match=rf"{message}, from a newer release\. Upgrade"):
        ra.load(rewrite_file(RULES_PATH, path, lambda manifest, _: manifest.update(changes)))


def test_a_truncated_file(path):
    content = RULES_PATH.read_bytes()
    for length in range(0, len(content), 97):
        path.write_bytes(content[:length])
        with pytest.raises(ra.UnreadableFile, match="truncated"):
            ra.load(path)


def test_a_path_that_is_not_a_saved_file(tmp_path):
    for path, cause in ((tmp_path / "absent", "No such"), (tmp_path, "directory"), (ROOT / "README.md", "not a file")):
        with pytest.raises(ra.UnreadableFile, match=cause):
            ra.load(path)


def test_a_pickled_array_is_rejected(path):
    with pytest.raises(ra.UnreadableFile, match="damaged"):
        ra.load(rewrite_file(RULES_PATH, path, lambda _, arrays: arrays.update({"0.npy": np.array([print], object)})))


@given(st.integers(0, 10**6), st.integers(1, 255))
def test_a_changed_byte_is_detected_or_has_no_effect(path, seed, flipped_bits):
    content = bytearray(RULES_PATH.read_bytes())
    content[seed * 7919 % len(content)] ^= flipped_bits  # the prime spreads small seeds over the file
    path.write_bytes(content)
    try:
        loaded = ra.load(path)
    except ra.UnreadableFile:
        return
    assert_same_patterns_and_counts(loaded, ra.load(RULES_PATH))


@pytest.mark.slow
@given(st.sampled_from(["database", "itemsets", "rules"]), st.randoms(use_true_random=False))
@settings(max_examples=300)
def test_corrupted_content_is_rejected_or_keeps_the_invariants(path, kind, random):
    rewrite_file(SAMPLE_DIRECTORY / f"{kind}-1.rulealg", path, partial(corrupt_content, random))
    try:
        loaded = ra.load(path)
        patterns = loaded.itemsets(0, size=(1, 2)) if kind == "database" else loaded
        assert repr(loaded.describe() if kind == "database" else loaded.sort())
    except ra.RulealgError:
        return
    itemsets = patterns.table.itemsets
    set_codes = [tuple(itemsets.sets[index]) for index in range(len(itemsets))]
    assert len(set(set_codes)) == len(set_codes)
    assert all(0 <= code < len(itemsets.vocabulary) for codes in set_codes for code in codes)
    assert all(0 <= support <= 1 for support in patterns.measure("support"))
