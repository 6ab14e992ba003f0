"""Ctrl-C during long native calls."""

import hashlib
import signal
import threading
import time

import numpy as np
import pytest

import rulealg as ra
from rulealg.algebra import sorting
from rulealg.runtime import interrupts
from tests.helpers import reference


def test_results_errors_and_context_reach_the_caller():
    with np.errstate(divide="raise"):
        assert interrupts.call_interruptibly(lambda: np.geterr()["divide"]) == "raise"
    with pytest.raises(ZeroDivisionError):
        interrupts.call_interruptibly(lambda: 1 / 0)


@pytest.mark.parametrize(
    "operation",
    [lambda rules, by: rules.sort(by), lambda rules, by: rules.top(1, by)],
    ids=["sort", "top"],
)
def test_ctrl_c_does_not_wait_for_a_native_call(monkeypatch, operation):
    monkeypatch.setattr(interrupts, "MIN_OFFLOADED_LENGTH", 1)
    rules = reference.make_letter_database("ab, ac").rules(0)
    workers = []
    completed_steps = []

    def compute_slowly(counts):
        workers.append(threading.current_thread())
        threading.Timer(0.02, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT)).start()
        hashlib.pbkdf2_hmac("sha256", b"", b"", 2_000_000)  # one native call that ignores signals
        time.sleep(0)
        completed_steps.append("hash")
        return counts.count

    with pytest.raises(KeyboardInterrupt):
        operation(rules, ra.measure(compute_slowly))
    (worker,) = workers
    assert worker is not threading.main_thread()
    assert worker.is_alive()
    worker.join(60)
    assert not worker.is_alive()
    assert completed_steps == []


def test_sorting_in_several_spans_keeps_ties_and_puts_nan_last(monkeypatch):
    monkeypatch.setattr(sorting, "MIN_OFFLOADED_LENGTH", 3)
    rules = reference.make_letter_database("abc*2, ab, bc*3, c").rules(0).sort("count")
    values = np.resize([np.nan, 0.5, -np.inf, 0.5, np.inf], len(rules))
    expected = rules[np.argsort(-values, kind="stable")]
    assert list(rules.sort(ra.measure(lambda counts: values))) == list(expected)
