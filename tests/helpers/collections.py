"""Random subsets of collections."""

import numpy as np
from hypothesis import strategies as st

seeds = st.integers(0, 99)

_MAX_SAMPLE_SIZE = 120


def sample_patterns(collection, seed, fraction=0.4):
    """Return a random subset in a random order, so that it is not downward closed."""
    sample_size = min(int(fraction * len(collection)) + 1, _MAX_SAMPLE_SIZE)
    return collection[np.random.default_rng(seed).permutation(len(collection))[:sample_size]]
