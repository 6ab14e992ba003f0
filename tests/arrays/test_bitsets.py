"""Conversions between masks and bitsets."""

import numpy as np
from hypothesis import given, strategies as st

from rulealg.arrays.bitsets import mask_to_bitarray, pack_mask, set_bits, unpack_mask


@given(st.sets(st.integers(0, 129)), st.sampled_from([130, 192]))
def test_all_representations_have_the_same_bits(indices, length):
    mask = np.array([index in indices for index in range(length)])
    words = pack_mask(mask)
    assert int.from_bytes(words.tobytes(), "little") == sum(1 << index for index in indices)
    assert unpack_mask(words, length).tolist() == mask_to_bitarray(mask).tolist() == mask.tolist()

    matrix = np.zeros((2, len(words)), np.uint64)
    set_bits(matrix, np.ones(len(indices), np.intp), np.array(list(indices), np.intp))
    assert matrix.tolist() == [[0] * len(words), words.tolist()]
