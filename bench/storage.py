"""Saving, loading and exporting a million rules, beside the time that PyFIM takes to mine them."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import fim

import rulealg as ra
from harness import check_answer, format_duration, print_heading, print_row, time_call
from rules import mine_with_pyfim, mine_with_rulealg

CASES = [("retail", 7, 0.5), ("chess", 1950, 0.95)]  # data, minimum count and confidence; heads have one item
EXPORTS = {"to_csv": "csv", "to_json": "json", "to_parquet": "parquet", "to_excel": "xlsx"}


def main():
    columns = "Data, min count, confidence", "Rules", "PyFIM mines", "save", "load", "File"
    print_heading("Saving and exporting", *columns, *EXPORTS)
    for name, *thresholds in CASES:
        rules = mine_with_rulealg(name, *thresholds, 1)
        mining_time = min(
            time_call(partial(mine_with_pyfim, algorithm, name, *thresholds))[0]
            for algorithm in (fim.eclat, fim.fpgrowth)
        )
        with TemporaryDirectory() as directory:
            path = Path(directory, "rules.rulealg")
            save_time, _ = time_call(partial(rules.save, path))
            load_time, loaded = time_call(partial(ra.load, path))
            check_answer(loaded == rules, True, name)
            times = map(format_duration, (mining_time, save_time, load_time))
            cells = [f"{len(rules):,}", *times, f"{path.stat().st_size / 1e6:.0f} MB"]
            for method, suffix in EXPORTS.items():
                row_count = 100_000 if method == "to_excel" else 1_000_000
                export = partial(getattr(rules[:row_count], method), path.with_suffix(f".{suffix}"))
                cells.append(format_duration(time_call(export)[0]))
        print_row(f"{name} {thresholds[0]}, {thresholds[1]}", *cells)
