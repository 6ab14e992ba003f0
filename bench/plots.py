"""Figures of a million rules, and a page of 100,000 in headless Chromium."""

import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib
from playwright.sync_api import sync_playwright

import rulealg as ra
from harness import format_duration, load_baskets, print_heading, print_row, time_call
from shapes import render_figure

DISABLED_FEATURES = ["gpu", "quic", "background-networking", "component-update", "sync"]
TIMED_ACTION_SCRIPT = """async (action) => {
  const start = performance.now(), find = (selector) => document.querySelector(selector);
  const type = (selector, text) => Object.assign(find(selector), { value: text }).oninput();
  if (action === "Suggest items") type("#search-body", "3");
  if (action === "Choose an item") find("#search-body").onkeydown(new KeyboardEvent("keydown", { key: "Enter" }));
  if (action === "Filter by lift") type("[aria-label='lift at least']", "2");
  if (action === "Sort") find("th:last-child button").click();
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return (performance.now() - start) / 1000;
}"""


def main():
    matplotlib.use("agg")
    db = ra.Database.from_baskets(load_baskets("retail"))
    rules = db.rules(min_count=10, min_confidence=0.5)
    print_heading(f"Figures of {len(rules):,} rules", "Figure", "Drawn and saved as PNG")
    for name in ("scatter", "graph", "grouped_matrix", "item_frequencies", "itemset_counts"):
        draw = partial(getattr(ra.plot, name), db if name.startswith("item") else rules)
        print_row(f"`{name}`", format_duration(time_call(lambda draw=draw: render_figure(draw()))[0]))

    print_heading("A page of the best 100,000", "Step", "Time")
    with TemporaryDirectory() as directory, sync_playwright() as playwright:
        for samples in (3, 0):
            write_time, path = time_call(partial(ra.explore, rules, Path(directory, "page.html"), samples=samples))
            print_row(
                f"Write it, with {samples} samples: {path.stat().st_size / 1e6:.1f} MB", format_duration(write_time)
            )
        flags = ["--no-first-run", *(f"--disable-{feature}" for feature in DISABLED_FEATURES)]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        print_row(
            "Open it", format_duration(time_call(lambda: (page.goto(path.as_uri()), page.wait_for_selector("main")))[0])
        )
        for action in ("Filter by lift", "Sort", "Suggest items", "Choose an item"):
            print_row(action, format_duration(page.evaluate(TIMED_ACTION_SCRIPT, action)))


if __name__ == "__main__":
    main()
