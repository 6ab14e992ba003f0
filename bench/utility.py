"""High-utility itemsets, beside SPMF. Each time includes reading the file.

RULEALG_SPMF names SPMF's jar or class path, and RULEALG_JAVA its Java if that is not `java`. RULEALG_TOP_K may name
another top-k program, which is run as `PROGRAM FILE K`.
"""

import os
import re
import subprocess
from contextlib import suppress
from functools import partial
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import rulealg as ra
from harness import (
    check_answer,
    format_duration,
    format_ratio,
    get_data_path,
    measure_peak_memory,
    print_heading,
    print_row,
    print_summary,
    time_call,
)

# Data, minimum utility, options, itemset count, sum of their utilities, SPMF's fastest correct algorithm
THRESHOLD_WORKLOADS = [
    ("chess", 400_000, {}, 428_023, 186_875_425_251, "EFIM"),
    ("mushroom", 100_000, {}, 1_045_780, 145_908_825_720, "EFIM"),
    ("ecommerce", 900_000, {}, 78_370, 75_526_851_698, "D2HUP"),
    ("bms", 2_100_000, {}, 7, 27_232_996, "EFIM"),
    ("retail_syn", 3000, {}, 9671, 70_468_592, "D2HUP"),
    ("fruithut_syn", 1000, {}, 222_527, 410_310_353, "D2HUP"),
    ("liquor_syn", 400, {}, 120_103, 128_741_648, "D2HUP"),
    ("foodmart", 1, {}, 233_231, 644_547_277, "D2HUP"),
    ("mushroom", 100_000, {"kind": "closed"}, 5337, 839_290_746, "EFIM-Closed"),
    ("mushroom_neg", 100_000, {}, 88_067, 11_589_563_489, "FHN"),
    ("ecommerce", 100_000, {"size": (1, 3)}, 34_063, 6_613_558_291, "FHM+"),
]
TOP_K_WORKLOADS = [  # data, k, sum of the utilities
    ("chess", 100, 65_388_821),
    ("chess", 10_000, 5_534_661_195),
    ("mushroom", 10_000, 3_910_751_713),
    ("ecommerce", 1000, 1_350_159_135),
    ("ecommerce", 10_000, 11_153_006_477),
    ("retail_syn", 1000, 27_492_883),
    ("fruithut_syn", 10_000, 88_564_868),
    ("liquor_syn", 10_000, 49_245_872),
]
PEER_TIMEOUT_SECONDS = 20  # a peer that takes longer is counted as taking that


def get_utility_path(name):
    return get_data_path(f"utility/{name}.txt")


def prepare_rulealg(name, min_utility, options):
    ra.read_spmf(get_utility_path("foodmart")).high_utility(top=1)  # loads the kernels
    return lambda: ra.read_spmf(get_utility_path(name)).high_utility(min_utility, **options)


def write_renumbered(name, directory):
    """Write the file with its ids from 1 and repeated items summed, which some peers need."""
    rows = ra.read_spmf(get_utility_path(name)).to_pandas()
    rows["item"] = rows["item"].rank(method="dense").astype(int)
    path = Path(directory, "in.txt")
    ra.write_spmf(ra.Database.from_table(rows, "transaction", utility="utility"), path)
    return path


def run_spmf(algorithm, name, *parameters):
    """Return the time (without the start of Java) and the heap size that SPMF reports, and its itemset count."""
    with TemporaryDirectory() as directory, suppress(subprocess.TimeoutExpired):
        output_path = Path(directory, "out.txt")
        command = [os.environ.get("RULEALG_JAVA", "java"), "-cp", os.environ["RULEALG_SPMF"], "ca.pfv.spmf.gui.Main"]
        command += ["run", algorithm, write_renumbered(name, directory), output_path, *map(str, parameters)]
        report = subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=PEER_TIMEOUT_SECONDS + 1
        ).stdout
        seconds, memory = (
            float(re.search(rf"{word}\D*([\d.]+)", report, re.IGNORECASE)[1]) for word in ("time", "memory")
        )
        return seconds / 1e3, memory * 2**20, len(output_path.read_bytes().splitlines())
    return PEER_TIMEOUT_SECONDS, None, None


def time_top_k_peer(name, k):
    if "RULEALG_TOP_K" in os.environ:
        with suppress(subprocess.TimeoutExpired, subprocess.CalledProcessError):
            start = perf_counter()
            subprocess.run([os.environ["RULEALG_TOP_K"], get_utility_path(name), str(k)], check=True, timeout=5)
            return perf_counter() - start
    return inf


def compare_threshold_search():
    print_heading(
        "High utility", "Data, min utility", "SPMF", "rulealg", "Ratio", "SPMF's heap", "Added by rulealg", "Share"
    )
    ratios = []
    for name, min_utility, options, itemset_count, utility_sum, algorithm in THRESHOLD_WORKLOADS:
        seconds, result = time_call(prepare_rulealg(name, min_utility, options), duration=1)
        check_answer((len(result), result.measure("utility").sum()), (itemset_count, utility_sum), name)
        peer_time, heap, peer_itemset_count = run_spmf(algorithm, name, min_utility, *options.get("size", ()))
        if name != "bms":  # SPMF is far from the fastest program there
            ratios.append(peer_time / seconds)
        memory = measure_peak_memory(prepare_rulealg, name, min_utility, options)[0]
        remark = (
            ", stopped"
            if peer_itemset_count is None
            else ""
            if peer_itemset_count == itemset_count
            else f", {peer_itemset_count:,} itemsets"
        )
        title = ", ".join([f"{name} {min_utility:,}", *(f"{key} {value}" for key, value in options.items())])
        sizes = (
            f"{heap / 1e6:,.0f} MB" if heap else "",
            f"{memory / 1e6:,.0f} MB",
            f"{memory / heap:.0%}" if heap else "",
        )
        print_row(
            title,
            f"{format_duration(peer_time)} ({algorithm}{remark})",
            format_duration(seconds),
            format_ratio(peer_time / seconds),
            *sizes,
        )
    print_summary("By threshold, without bms", ratios)


def compare_top_k():
    print_heading("Top k by utility", "Data, k", "THUI", "Other program", "rulealg", "Ratio")
    ratios = []
    for name, k, utility_sum in TOP_K_WORKLOADS:
        seconds, result = time_call(prepare_rulealg(name, None, {"top": k}), duration=1)
        check_answer((len(result), result.measure("utility").sum()), (k, utility_sum), name)
        thui_time, other_time = run_spmf("THUI", name, k)[0], time_top_k_peer(name, k)
        ratios.append(min(thui_time, other_time) / seconds)
        print_row(
            f"{name} {k:,}",
            format_duration(thui_time),
            format_duration(other_time) if other_time < inf else "",
            format_duration(seconds),
            format_ratio(ratios[-1]),
        )
    print_summary("Top k", ratios)


def compare_strategies():
    k_values = (10, 100, 1000, 10_000, 100_000)
    print_heading("Heap / bisect, on loaded data", "Data", *(f"k = {k:,}" for k in k_values))
    for name in ("chess", "mushroom", "ecommerce", "retail_syn"):
        mine = ra.read_spmf(get_utility_path(name)).high_utility
        times = [
            [time_call(partial(mine, top=k, strategy=strategy), duration=0.2)[0] for strategy in ("heap", "bisect")]
            for k in k_values
        ]
        print_row(name, *(" / ".join(map(format_duration, pair)) for pair in times))
    start = perf_counter()
    result = prepare_rulealg("bms", None, {"top": 100})()
    print(
        f"\nThe top 100 of bms: {format_duration(perf_counter() - start)}, down to a utility of {result[-1].utility:,}."
    )


def main():
    if "RULEALG_SPMF" in os.environ:
        compare_threshold_search()
        compare_top_k()
    else:
        print("\nSet RULEALG_SPMF to SPMF's jar or class path to compare high-utility mining with it.")
    compare_strategies()
