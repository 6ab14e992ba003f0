"""The classic algorithms, beside PyFIM's of the same name and beside each other."""

from harness import ALL_ITEMSETS, check_answer, format_duration, format_ratio, print_heading, print_row, time_call
from itemsets import prepare_pyfim, prepare_rulealg

VARIANTS = {"apriori": "apriori_tid", "fpgrowth": "fpgrowth_projected"}


def main():
    print_heading(
        "Classic algorithms", "Data, min count", "Algorithm", "PyFIM", "rulealg", "Ratio", "Variant", "Its time"
    )
    for name, min_count, *answer in ALL_ITEMSETS:
        for plain, variant in VARIANTS.items():
            peer_time, _ = time_call(prepare_pyfim(plain, name, min_count))
            times = {}
            for algorithm in (plain, variant):
                times[algorithm], result = time_call(prepare_rulealg(name, min_count, algorithm=algorithm), duration=1)
                check_answer([len(result), result.measure("count").sum()], answer, f"{algorithm} on {name}")
            cells = format_duration(peer_time), format_duration(times[plain]), format_ratio(peer_time / times[plain])
            print_row(
                f"{name} {min_count}", plain, *cells, variant, f"{times[variant] / times[plain]:.0%} of {plain}'s"
            )
