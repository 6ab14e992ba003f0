"""The values of the `algorithm` parameter."""

from typing import Literal

from rulealg.errors import InvalidValue, suggest_names
from rulealg.mining.classic.apriori import Apriori
from rulealg.mining.classic.apriori_tid import AprioriTid
from rulealg.mining.classic.fpgrowth import FPGrowth
from rulealg.mining.classic.workspace import ClassicAlgorithm

type AlgorithmName = Literal["auto", "apriori", "apriori_tid", "fpgrowth", "fpgrowth_projected"]
type Algorithm = AlgorithmName | Apriori

ALGORITHMS: dict[AlgorithmName, ClassicAlgorithm | None] = {
    "auto": None,
    "apriori": Apriori(),
    "apriori_tid": AprioriTid(),
    "fpgrowth": FPGrowth(is_projected=False),
    "fpgrowth_projected": FPGrowth(is_projected=True),
}


def get_classic_algorithm(algorithm: Algorithm) -> ClassicAlgorithm | None:
    """Return the implementation of `algorithm`, or None for "auto". Raise `InvalidValue` for an unknown name."""
    if isinstance(algorithm, Apriori):
        return algorithm
    if not isinstance(algorithm, str) or algorithm not in ALGORITHMS:
        raise InvalidValue(
            f"There is no algorithm {algorithm!r:.80}.",
            parameter="algorithm",
            hint=suggest_names(algorithm, ALGORITHMS),
        )
    return ALGORITHMS[algorithm]
