"""In headless Chromium, the page agrees with the library. Each page must fetch nothing and log no error."""

import datetime
import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import rulealg as ra
from rulealg import Database, body_col, col, has, head_col
from rulealg.algebra.encoding import get_sides

DB = ra.generate_baskets(2000, 40, 5, bundles=10)
RULES = DB.rules(0.005, 0.3)
DISABLED_FEATURES = ["gpu", "quic", "background-networking", "component-update", "sync"]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    executable = os.environ.get("RULEALG_CHROMIUM") or shutil.which("chromium")
    if not executable:
        pytest.skip("needs chromium on the PATH, or RULEALG_CHROMIUM")
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{feature}" for feature in DISABLED_FEATURES)]
        yield playwright.chromium.launch(executable_path=executable, args=flags)


@pytest.fixture
def open_page(browser, tmp_path):
    """Yield a function that writes and opens a page. Afterwards, assert that no page made a request or logged."""
    problems = []

    def record_request(request):
        if not request.url.endswith("page.html"):
            problems.append(request.url)

    context = browser.new_context(offline=True, viewport={"width": 1400, "height": 900})
    context.on("request", record_request)
    context.on("console", lambda message: problems.append(message.text))
    context.on("weberror", lambda error: problems.append(error.error))

    def write_and_open(collection, **options):
        page = context.new_page()
        page.goto(ra.explore(collection, tmp_path / "page.html", **options).as_uri())
        page.wait_for_selector("main", timeout=20_000)
        return page

    yield write_and_open
    context.close()
    assert problems == []


def read_table_labels(page):
    """Return the labels on each side of each row of the page's table."""
    sides = "[...row.querySelectorAll('td:not(.number)')].map(side => [...side.children].map(tag => tag.textContent))"
    return page.eval_on_selector_all("#table tbody tr", f"rows => rows.map(row => {sides})")


def assert_page_matches_python(page, collection, format_item=lambda item: str(item.value), **namespace):
    """Assert that the page lists, in order, what its Python expression gives on `collection`. Return that result."""
    namespace |= {"ra": ra, "datetime": datetime, f"{collection.table.noun}s": collection}
    result = eval(page.text_content("#expression"), namespace)
    assert page.text_content("#status").startswith(f"{len(result):,} ")
    expected_labels = [[list(map(format_item, side)) for side in get_sides(pattern)] for pattern in result[:50]]
    assert read_table_labels(page) == expected_labels
    return result


def choose_item(page, side, text):
    page.fill(f"#search-{side}", str(text))
    page.press(f"#search-{side}", "Enter")


def test_searching_filtering_and_sorting(open_page):
    page = open_page(RULES)
    assert assert_page_matches_python(page, RULES) == RULES
    choose_item(page, "body", 1)
    assert assert_page_matches_python(page, RULES) == RULES.where(ra.body_contains(1))
    choose_item(page, "head", 2)
    page.click("text=head has")
    page.get_by_label("lift at least").fill("1.5")
    page.get_by_label("confidence at most").fill("0.5")
    predicate = ra.body_contains(1) & ~ra.head_contains(2) & (ra.lift >= 1.5) & (ra.confidence <= 0.5)
    result = assert_page_matches_python(page, RULES)
    assert 0 < len(result) < len(RULES.where(ra.body_contains(1)))
    assert result == RULES.where(predicate)
    page.click("#reset")
    choose_item(page, "any", 3)
    for measure in ("conviction", "conviction", "count", "leverage"):
        page.click(f"th button:text-is('{measure}')")
        assert assert_page_matches_python(page, RULES) == RULES.where(ra.contains(3))
    page.get_by_title("Remove").click()
    page.click("#next")
    assert read_table_labels(page)[0][0] == list(map(str, RULES.sort("leverage")[50].body))


def test_the_plot_and_the_table_are_linked(open_page):
    page = open_page(RULES)
    box = page.locator("#overlay").bounding_box()
    page.mouse.move(box["x"] + 200, box["y"] + 60)
    page.mouse.down()
    page.mouse.move(box["x"] + 100, box["y"] + 180)
    page.mouse.up()
    assert 0 < len(assert_page_matches_python(page, RULES)) < len(RULES)
    assert page.text_content("#expression").count("ra.support") == 2

    page.click("#reset")
    rule = RULES.top(1, "support")[0]
    low, high = RULES.measure("confidence").min(), RULES.measure("confidence").max()
    page.mouse.click(box["x"] + box["width"] - 74, box["y"] + np.interp(rule.confidence, [low, high], [256, 10]))
    assert page.locator("tr[aria-selected=true] .item").all_text_contents() == list(map(str, [*rule.body, *rule.head]))
    counts = page.locator("#counts td").all_text_contents()
    cells = [rule.count, rule.body_only, rule.body_count, rule.head_only, rule.neither]
    assert (counts[:5], counts[-1]) == ([f"{cell:,}" for cell in cells], "2,000")


def test_samples_show_ids_and_absent_items(open_page, sales):
    rules = sales.rules(0.2, 0.5, body="item", head="customer_age").where(ra.body_contains("ski_pants"))
    rules = rules.where(ra.confidence < 1)
    page = open_page(rules, samples=2)
    rule = rules.sort()[0]
    page.press("#table", "ArrowDown")
    for name, db in (("satisfying", rule.satisfied_by(sales)), ("violating", rule.violated_by(sales))):
        assert page.locator(f"#{name} b").all_text_contents() == list(map(str, db.ids[:2]))
    assert set(page.locator("#violating .absent").all_text_contents()) == set(map(repr, rule.head))
    assert "transactions from the data" in page.text_content("#notes")


def test_labels_are_not_parsed_as_markup(open_page):
    labels = ["</script><h1>x", "<img src=x>", "$data ${1}", 'it\'s \\ "é"', "&amp;", "<!--", "__proto__", "a\u202eb"]
    rules = Database.from_baskets({"<b>id</b>": labels[:4], "other": labels[4:]}).rules(0)
    page = open_page(rules, samples=1, title="</title><i>$script")
    page.press("#table", "ArrowDown")
    assert page.title() == page.text_content("h1") == "</title><i>$script"
    assert page.locator("img, i, h1, b b").count() == 1
    for label in labels[:7]:
        page.click("#reset")
        choose_item(page, "any", label)
        assert assert_page_matches_python(
            page, rules, lambda item: item.value.replace("a\u202eb", r"'a\u202eb'")
        ) == rules.where(ra.contains(label))


def test_every_kind_of_item_has_python_source(open_page):
    day = datetime.date(2024, 1, 1)
    table = {"age": [5, 50], "day": [day, None], "kind": ["cat", "dog"], "code": [7, 7]}
    db = Database.from_table(table, missing_as_item=True).discretize("age", edges=[18])
    itemsets = db.with_taxonomy({"cat": "pet"}, "kind").with_negations("dog").itemsets(0, size=(1, 2))
    page = open_page(itemsets)
    for (item,) in itemsets.size(1):
        page.click("#reset")
        choose_item(page, "any", repr(item))
        assert assert_page_matches_python(page, itemsets, repr) == itemsets.where(ra.contains(item))


def test_other_measures_and_undefined_values(open_page):
    rules = RULES.on(DB.sample(30, seed=0))
    custom = ra.measure(lambda counts: counts.count % 3, "custom", descending=False)
    page = open_page(rules, measures=["jaccard", ra.support * ra.lift, custom])
    for measure in ("confidence", "support * lift", "custom", "jaccard"):
        page.click(f"th button:text-is('{measure}')")
        assert_page_matches_python(page, rules, custom=custom)
    page.get_by_label("support * lift at most").fill("0.1")
    assert 0 < len(assert_page_matches_python(page, rules)) < len(rules)


def test_a_large_collection_reports_the_omitted_patterns(open_page):
    rules = DB.rules(min_count=2)
    page = open_page(rules, by="lift")
    assert f"best 100,000 by lift, and leaves out {len(rules) - 100_000:,} rules" in page.text_content("#notes")
    choose_item(page, "head", 5)
    assert assert_page_matches_python(page, rules) == rules.top(100_000, "lift").where(ra.head_contains(5))


def test_subgroups(open_page):
    rng = np.random.default_rng(0)
    kinds = rng.choice(np.array(["a", "b", "c", None]), 200)
    db = Database.from_table(
        {"kind": kinds, "x": rng.integers(50, size=200), "y": rng.choice(["p", "q"], 200).tolist()}
    )
    subgroups = db.subgroups("kind", top=30)
    page = open_page(subgroups, samples=2)
    page.select_option("#target", "kind=b")
    condition = next(iter(subgroups.for_target("b")[0].description))
    choose_item(page, "any", repr(condition))
    filtered = eval(page.text_content("#expression"), {"ra": ra, "subgroups": subgroups})
    assert filtered == subgroups.for_target("b").where(ra.contains(condition))
    assert read_table_labels(page) == [[list(map(repr, subgroup.description)), ["kind=b"]] for subgroup in filtered]
    page.press("#table", "ArrowDown")
    for name, matching_db in (("satisfying", filtered[0].satisfied_by(db)), ("violating", filtered[0].violated_by(db))):
        assert (
            page.locator(f"#{name} b").all_text_contents()
            == [str(index) for index in matching_db.ids if kinds[index]][:2]
        )
    counts = list(map(int, page.locator("#counts td").all_text_contents()))
    assert (counts[0], counts[2], counts[-1]) == (filtered[0].positives, filtered[0].count, 200 - subgroups.left_out)

    numeric = db.subgroups("x")
    page = open_page(numeric, samples=2)
    page.press("#table", "ArrowDown")
    best = assert_page_matches_python(page, numeric, repr)[0]
    assert f"In {best.count} of 200" in page.text_content("#detail")


def test_empty_collections_and_rules_with_conditions(open_page, sales):
    assert open_page(RULES[:0], samples=1).text_content("#status") == "0 rules"
    paired = sales.rules(0, items="item", condition=body_col("item") < head_col("item"))
    page = open_page(paired)
    page.press("#table", "ArrowDown")
    assert "body_col" in page.text_content("#notes")
    assert "with its body" in page.text_content("#detail")
    having = sales.rules(0, items="item", having=has(col("payment") == "credit_card"))
    page = open_page(having, samples=9)
    page.press("#table", "ArrowDown")
    assert page.locator("#satisfying b").count() == having.sort()[0].count


def test_p_values_that_underflow_sort_as_in_python(open_page):
    db = ra.Database.from_baskets([["a", "b"], ["c", "d"], ["c"], []], weights=[3000, 4000, 3000, 9000])
    rules = db.rules(0)
    assert set(rules.measure("fishers_exact_test")) == {0}
    assert assert_page_matches_python(open_page(rules, by="fishers_exact_test"), rules)[0].body.labels == {"a"}
