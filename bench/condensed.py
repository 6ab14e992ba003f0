"""Closed and maximal itemsets and generators, beside PyFIM."""

from harness import check_answer, format_duration, format_ratio, print_heading, print_row, print_summary, time_call
from itemsets import prepare_pyfim, prepare_rulealg

WORKLOADS = [
    ("closed", "retail", 3, 1_172_354, 9_340_842),
    ("closed", "T10I4D100K", 5, 769_777, 15_104_154),
    ("closed", "chess", 959, 5_316_467, 6_349_035_261),
    ("closed", "mushroom", 8, 164_117, 21_674_586),
    ("closed", "bms1", 12, 422_692, 9_711_764),
    ("maximal", "chess", 799, 260_091, 209_406_616),
    ("maximal", "retail", 3, 534_399, 1_733_426),
    ("generators", "retail", 5, 532_342, 7_278_494),
    ("generators", "chess", 1438, 719_885, 1_207_061_037),
]


def main():
    print_heading("Condensed itemsets", "Kind", "Data, min count", "PyFIM's faster algorithm", "rulealg", "Ratio")
    ratios = []
    for kind, name, min_count, itemset_count, count_sum in WORKLOADS:
        our_time, result = time_call(prepare_rulealg(name, min_count, kind=kind))
        check_answer((len(result), result.measure("count").sum()), (itemset_count, count_sum), f"{kind} {name}")
        peer_time, peer = min(
            (time_call(prepare_pyfim(peer, name, min_count, kind[0]))[0], peer) for peer in ("eclat", "fpgrowth")
        )
        if kind != "generators":
            ratios.append(peer_time / our_time)
        print_row(
            kind,
            f"{name} {min_count}",
            f"{format_duration(peer_time)} ({peer})",
            format_duration(our_time),
            format_ratio(peer_time / our_time),
        )
    print_summary("Closed and maximal", ratios)
