"""Threads, fork, signals and memory, for every long call."""

import os
import signal
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastclust as fc
from fastclust import _runtime
from fastclust._bindings import core
from long_calls import CALLS, FORCED

X = np.random.default_rng(0).standard_normal((2200, 24))


@cache
def serial(name):
    return CALLS[name](X, n_threads=1)


def test_every_row_of_the_plan_has_a_long_call():
    assert {engine for engine, _ in FORCED.values()} >= set(core.plan_rows())
    assert FORCED.keys() <= CALLS.keys()


def test_far_more_threads_than_cores(name):
    assert_array_equal(CALLS[name](X, n_threads=10**6), serial(name))


def test_eight_calling_threads(name):
    expected = CALLS[name](X[:900], n_threads=1)
    with ThreadPoolExecutor(8) as pool:
        for result in pool.map(lambda _: CALLS[name](X[:900], n_threads=2), range(8)):
            assert_array_equal(result, expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.unsanitized
def test_after_fork(name):
    expected = CALLS[name](X, n_threads=2)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        try:
            signal.alarm(60)
            os._exit(not np.array_equal(CALLS[name](X, n_threads=2), expected))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_progress_rises_to_its_total(name):
    seen = []
    CALLS[name](X, progress=lambda *state: seen.append((*state, threading.get_ident())))
    done, total, threads = zip(*seen, strict=True)
    assert list(done) == sorted(done)
    assert all(a <= b for a, b in zip(done, total, strict=True))
    assert done[-1] == total[-1] > 0
    assert set(threads) == {threading.get_ident()}


def test_progress_bar(capsys):
    fc.pdist(X, progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.fixture
def eager_polls():
    before = core.poll_every(0)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # shells may ignore it
    yield
    signal.signal(signal.SIGINT, handler)
    core.poll_every(before)


@pytest.mark.usefixtures("eager_polls")
def test_ctrl_c_at_any_stage(name):
    """The signal arrives at the first report, the fourth, the sixteenth, and so on."""
    for turn in 4 ** np.arange(9):
        reports = []

        def interrupt(done, total, turn=turn, reports=reports):
            reports.append(done)
            if len(reports) == turn and done < total:
                signal.raise_signal(signal.SIGINT)

        try:
            result = CALLS[name](X, n_threads=2, progress=interrupt)
        except KeyboardInterrupt:
            assert len(reports) == turn
        else:
            break
    assert turn > 1
    assert_array_equal(result, serial(name))


@pytest.fixture
def checked_allocations():
    before = core.check_memory_above(0)
    yield
    core.check_memory_above(before)


@pytest.mark.usefixtures("checked_allocations")
def test_any_memory_limit_gives_the_result_or_an_error(name, monkeypatch):
    expected, messages = CALLS[name](X[:800]), []
    for limit in 1.2 ** np.arange(30, 110):
        monkeypatch.setattr(_runtime, "available_memory", lambda limit=limit: limit)
        try:
            result = CALLS[name](X[:800])
            break
        except MemoryError as error:
            messages.append(str(error))
    assert messages
    assert all("MB of memory" in message for message in messages)
    np.testing.assert_allclose(result, expected, 1e-12)


@pytest.mark.parametrize(
    ("call", "way_out"),
    [
        (fc.pdist, "float32"),
        (lambda rows: fc.linkage(rows, fc.LanceWilliams.flexible(-0.25)), "linkage_vector"),
    ],
)
def test_a_hopeless_job_fails_at_once(call, way_out):
    with pytest.raises(MemoryError, match=rf"GB of memory.*{way_out}"):
        call(np.zeros((5_000_000, 1)))
