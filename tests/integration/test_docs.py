"""The code in the README and the manual runs, with its own assertions."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest

import rulealg as ra
from tests.helpers.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_runs_and_links_resolve(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)), {"__name__": "page"})
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_api_page_has_every_public_name():
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`[^`]+`", (ROOT / "docs" / "api.md").read_text("utf-8")))))
    members = {
        name for public_class in (ra.Database, ra.Itemsets, ra.Rules, ra.Subgroups) for name in dir(public_class)
    }
    assert {name for name in {*ra.__all__, *members} - words if not name.startswith("_")} == set()


def test_readme_sql_equals_its_expression(sales):
    rules = sales.where(ra.col("payment") == "credit_card").rules(0.25, 0.5, body="item", head="customer_age")
    (query,) = re.findall(r"^```sql\n(.*?)^```", PAGES[0].read_text("utf-8"), re.DOTALL | re.MULTILINE)
    with closing(sqlite3.connect(":memory:")) as connection:
        rules.to_sql(connection, "rules")
        rows = [(key, item, f"[{age // 10}0, {age // 10 + 1}0)") for key, item, age, _ in sales.to_polars().rows()]
        connection.execute("CREATE TABLE sales (t_id, item, age_group)")
        connection.executemany("INSERT INTO sales VALUES (?, ?, ?)", rows)
        sql_rows = [row[:2] for row in connection.execute(query)]
    assert sql_rows == [
        row[:2] for row in rules.where(ra.body_contains("ski_pants")).unexplained_in(sales).to_polars().rows()
    ]
    assert len(sql_rows) == 15
