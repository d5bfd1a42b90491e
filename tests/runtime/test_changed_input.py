"""A long call whose input changes under it gives a result or a ValueError.

Each runs in a child process, where a crash or a hang fails just that test.
"""

import itertools
import os
import signal
import threading
import traceback
import warnings
from functools import partial

import numpy as np
import pytest

import fastclust as fc
from fastclust._bindings import core
from long_calls import CALLS

X = np.random.default_rng(0).standard_normal((2200, 24))
rng = np.random.default_rng(1)


def some_nan(array):
    if array.dtype.kind == "f":
        array[rng.integers(7) :: 7] = np.nan


def all_nan(array):
    if array.dtype.kind == "f":
        array[:] = np.nan


def shuffle(array):
    """Move each entry along the first axis. Rolling two strides is quicker than a permutation."""
    for part in (array[::2], array[1::2]):
        part[:] = np.roll(part, rng.integers(len(array)), axis=0)


def expose_arguments(inputs, function, *arguments, **keywords):
    """List the arrays of the long call, in the layout that fastclust reads without a copy."""
    if "progress" in keywords:
        arguments = [a.copy() if isinstance(a, np.ndarray) else a for a in arguments]
        inputs += [a for a in (*arguments, *keywords.values()) if isinstance(a, np.ndarray)]
    return function(*arguments, **keywords)


def change_during(call, change, turn, inputs):
    """Change the inputs at the given progress report, and once more from another thread.

    Return whether the call made that many reports.
    """
    reports = itertools.count(1)

    def change_all():
        for array in inputs:
            change(array)

    def report(done, total):
        if next(reports) == turn:
            change_all()
            core.poll_every(1)
            writer.start()

    writer = threading.Thread(target=change_all)
    inputs[:] = [X.copy()]
    core.poll_every(0)
    try:
        call(inputs[0], n_threads=2, progress=report)
    except ValueError:
        if writer.ident is None:
            raise
    if writer.ident is None:
        return False
    writer.join()
    return True


def survive(call):
    warnings.simplefilter("ignore")
    inputs = []
    for name in fc.__all__:
        if not isinstance(getattr(fc, name), type):
            setattr(fc, name, partial(expose_arguments, inputs, getattr(fc, name)))
    for turn in (1, 8, 64, 512):
        for change in (some_nan, all_nan, shuffle):
            print(f"{change.__name__} at report {turn}", flush=True)
            signal.setitimer(signal.ITIMER_PROF, 15)  # seconds of CPU, to end a busy loop
            signal.alarm(300)  # ends a deadlock
            if not change_during(call, change, turn, inputs):
                assert turn > 1
                return


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_another_thread_changes_the_input(name):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        try:
            survive(CALLS[name])
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code == 0, signal.strsignal(-code) if code < 0 else "raised another error"
