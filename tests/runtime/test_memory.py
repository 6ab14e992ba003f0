"""Reservations, and the memory limit of the miners."""

import tracemalloc

import numpy as np
import pytest

import rulealg as ra
from rulealg import Database
from rulealg.runtime.context import ExecutionContext
from tests.helpers.interrupts import INTRACTABLE_DATABASE
from tests.helpers.strategies import generate_skewed_baskets


def test_a_reservation_grows_shrinks_and_is_released_after_its_block():
    context = ExecutionContext(memory_limit=1000)
    context.reserve(100)
    with context.reserve(200) as reservation:
        reservation.grow(300)
        reservation.shrink(50)
        assert (reservation.byte_count, context.reserved_bytes) == (450, 550)
        reservation.resize(900)
        assert context.reserved_bytes == 1000
    assert (reservation.byte_count, context.reserved_bytes) == (0, 100)


def test_arrays_are_charged_before_they_are_allocated():
    reservation = ExecutionContext(memory_limit=1000).reserve()
    zeros = reservation.allocate_zeros((2, 5), np.int64)
    assert reservation.copy_array(zeros).tolist() == [[0] * 5] * 2
    assert reservation.byte_count == 160
    with pytest.raises(ra.ResultTooLarge):
        reservation.allocate_zeros(10**15, np.int64)


def test_a_refused_request_charges_nothing():
    context = ExecutionContext(memory_limit=1000)
    reservation = context.reserve(600)
    context.check_memory(400)
    for request in (context.reserve, context.check_memory, reservation.grow):
        with pytest.raises(ra.ResultTooLarge, match="limit of 1,000 bytes"):
            request(401)
    assert context.reserved_bytes == reservation.byte_count == 600


def test_a_reservation_stays_charged_after_an_exception():
    context = ExecutionContext(memory_limit=1000)
    with pytest.raises(KeyError), context.reserve(600):
        raise KeyError
    assert context.reserved_bytes == 600


def test_sizes_cannot_be_negative():
    context = ExecutionContext(memory_limit=1000)
    reservation = context.reserve(10)
    for request in (context.reserve, reservation.grow, reservation.shrink, reservation.resize):
        with pytest.raises(ValueError, match=">= 0"):
            request(-1)
    with pytest.raises(ValueError, match=">= 0"):
        reservation.shrink(11)
    assert context.reserved_bytes == 10


def test_threads_share_a_reservation():
    context = ExecutionContext(4, memory_limit=10**6)
    reservation = context.reserve()
    context.map_tasks(lambda task: (reservation.grow(3) for _ in range(1000)), range(8))
    assert reservation.byte_count == context.reserved_bytes == 24_000


@pytest.mark.slow
@pytest.mark.parametrize(
    "mine_too_much",
    [
        lambda **options: INTRACTABLE_DATABASE.itemsets(0.01, **options),
        lambda **options: INTRACTABLE_DATABASE.itemsets(0.01, kind="closed", **options),
        lambda **options: INTRACTABLE_DATABASE.itemsets(0.01, kind="generators", **options),
        lambda **options: INTRACTABLE_DATABASE.itemsets(0.01, where=ra.count < 2000, **options),
        lambda **options: Database.from_baskets([range(18)]).rules(0, **options),
        lambda **options: Database.from_baskets([range(32)]).itemsets(0, kind="closed").rules(**options),
    ],
)
def test_the_limit_is_not_exceeded(mine_too_much):
    warm_up_db = Database.from_baskets(generate_skewed_baskets(5, 5000, 100, 10))
    warm_up_db.rules(0.002, 0.3)  # loads the kernels before tracing starts
    tracemalloc.start()
    try:
        with pytest.raises(ra.ResultTooLarge, match=r"limit of 100 MB.*Try"):
            mine_too_much(memory_limit=100_000_000, threads=2)
        _, peak_bytes = tracemalloc.get_traced_memory()
        assert peak_bytes < 100_000_000
    finally:
        tracemalloc.stop()


def test_a_filtered_result_needs_only_its_own_memory():
    db = Database.from_baskets([range(22), range(3)])
    assert len(db.itemsets(0, where=ra.count != 1, memory_limit=20_000_000)) == 7
    with pytest.raises(ra.ResultTooLarge):
        db.itemsets(0, memory_limit=20_000_000)
