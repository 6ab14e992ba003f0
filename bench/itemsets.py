"""All frequent itemsets, beside PyFIM and rusket."""

from functools import partial

from harness import (
    ALL_ITEMSETS,
    check_answer,
    format_duration,
    format_megabytes,
    format_ratio,
    load_baskets,
    load_onehot,
    measure_peak_memory,
    print_heading,
    print_row,
    print_summary,
    time_call,
)


def prepare_rulealg(name, min_count, **options):
    import rulealg as ra

    lists = load_baskets(name)
    ra.Database.from_baskets(lists[:300]).itemsets(1, size=2)  # loads the kernels
    return lambda: ra.Database.from_baskets(lists).itemsets(min_count=min_count, **options)


def prepare_pyfim(algorithm, name, min_count, target="s"):
    import fim

    return partial(getattr(fim, algorithm), load_baskets(name), target=target, supp=-min_count, zmin=1)


def prepare_rusket(is_dense, name, min_count):
    """Return the call of rusket's FP-growth. Its eclat is left out: it takes many minutes on retail."""
    from rusket import fpgrowth

    frame = load_onehot(name).sparse.to_dense() if is_dense else load_onehot(name)
    return partial(fpgrowth, frame, min_support=(min_count - 0.5) / len(frame))


PEERS = {
    "PyFIM eclat": partial(prepare_pyfim, "eclat"),
    "PyFIM fpgrowth": partial(prepare_pyfim, "fpgrowth"),
    "rusket": partial(prepare_rusket, False),
    "rusket, dense": partial(prepare_rusket, True),
}


def main():
    print_heading(
        "All itemsets", "Data, min count", "Fastest peer", "rulealg", "Ratio", "One thread", "Ratio", "With to_pandas"
    )
    ratios = []
    serial_ratios = []
    large_workloads = []
    for name, min_count, itemset_count, count_sum in ALL_ITEMSETS:
        our_time, result = time_call(prepare_rulealg(name, min_count))
        check_answer((len(result), result.measure("count").sum()), (itemset_count, count_sum), name)
        export_time, _ = time_call(result.to_pandas, duration=0.1)
        serial_time, _ = time_call(prepare_rulealg(name, min_count, threads=1))
        peers = [peer for peer in PEERS if (name, peer) != ("retail", "rusket, dense")]  # a frame of 1.5 GB
        peer_time, peer = min((time_call(PEERS[peer](name, min_count))[0], peer) for peer in peers)
        ratios.append(peer_time / our_time)
        serial_ratios.append(peer_time / serial_time)
        if itemset_count > 1e6:
            large_workloads.append((name, min_count, peer))
        cells = (
            format_duration(our_time),
            format_ratio(peer_time / our_time),
            format_duration(serial_time),
            format_ratio(peer_time / serial_time),
            format_duration(our_time + export_time),
        )
        print_row(f"{name} {min_count}", f"{format_duration(peer_time)} ({peer})", *cells)
    print_summary("All threads", ratios)
    print_summary("One thread", serial_ratios)

    print_heading("Peak memory", "Data", "Peer: added by the call (process)", "rulealg", "Share")
    for name, min_count, peer in large_workloads:
        peer_bytes = measure_peak_memory(PEERS[peer], name, min_count)
        our_bytes = measure_peak_memory(prepare_rulealg, name, min_count)
        sizes = (
            f"{format_megabytes(added)} ({format_megabytes(process_peak)})"
            for added, process_peak in (peer_bytes, our_bytes)
        )
        print_row(name, *sizes, f"{our_bytes[0] / peer_bytes[0]:.0%} ({our_bytes[1] / peer_bytes[1]:.0%})")
