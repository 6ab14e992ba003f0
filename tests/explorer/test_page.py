"""The file that `explore` writes, without a browser."""

import base64
import gzip
import re

import pytest

import rulealg as ra
from rulealg import Database
from rulealg.cli.main import main

DB = ra.generate_baskets(2000, 40, 5, bundles=10)
RULES = DB.rules(0.005, 0.3)


def read_all_bytes(path):
    """Return the page's HTML followed by its decompressed data."""
    text = path.read_text()
    return text.encode() + gzip.decompress(base64.b64decode(re.search(r'octet-stream">(.*?)<', text)[1]))


def test_a_file_contains_only_the_data_that_it_shows(tmp_path):
    rows = {
        "id": ["ann", "ann", "zoe", "zoe", "zoe"],
        "item": ["tea", "jam", "tea", "jam", "pills"],
        "card": ["4111"] * 5,
    }
    rules = Database.from_table(rows, "id", "item").rules(min_count=2)
    for samples, expected in ((0, [b"jam"]), (1, [b"jam", b'"ann"']), (2, [b"jam", b'"ann"', b"zoe", b"pills"])):
        text = read_all_bytes(ra.explore(rules, tmp_path / "page.html", samples=samples))
        text = re.sub(rb"[A-Za-z0-9+/]{40,}", b"", text)
        assert [word for word in (b"jam", b'"ann"', b"zoe", b"pills", b"4111") if word in text] == expected


def test_invalid_input_writes_no_file(tmp_path):
    saved_path = tmp_path / "saved.rulealg"
    RULES.save(saved_path)
    for collection, name, options, message in [
        (DB, "a.html", {}, "takes rules"),
        (RULES, "saved.rulealg", {}, "must end in .html"),
        (RULES, "a.html", {"limit": 0}, "limit must be an integer"),
        (RULES, "a.html", {"samples": True}, "samples must be an integer"),
        (RULES, "a.html", {"measures": ["lfit"]}, "Did you mean"),
        (ra.load(saved_path), "a.html", {"samples": 1}, r"\.on\(db\)"),
    ]:
        with pytest.raises(ra.RulealgError, match=message):
            ra.explore(collection, tmp_path / name, **options)
    assert list(tmp_path.iterdir()) == [saved_path]


def test_the_explore_command(tmp_path, monkeypatch, capsys):
    def run_command(arguments):
        with pytest.raises(SystemExit) as caught:
            main(["explore", "saved.rulealg", "-o", "page.html", *arguments.split()])
        return caught.value.code or 0, capsys.readouterr().err

    monkeypatch.chdir(tmp_path)
    RULES.save("saved.rulealg")
    DB.save("data.rulealg")
    status, stderr = run_command("--on data.rulealg --samples 2 --sort lift --limit 10 -m count,lift --title Shop")
    assert (status, f"leaves out {len(RULES) - 10:,} rules" in stderr) == (0, True)
    assert b"rules.top(10, ra.lift)" in read_all_bytes(tmp_path / "page.html")
    assert b'"ids": [' in read_all_bytes(tmp_path / "page.html")
    status, stderr = run_command("--samples 2")
    assert (status, "--on DATA" in stderr) == (1, True)
