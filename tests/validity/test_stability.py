import pickle
import threading
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

import fastclust as fc
from fastclust import _runtime
from fastclust._bindings import core
from fastclust.validity import _tasks

rng = np.random.default_rng(0)
PLANTED = 12 * np.eye(3)[np.arange(120) % 3] + rng.normal(size=(120, 3))
UNIFORM = rng.random((150, 8))
FLEXIBLE = fc.LanceWilliams.flexible(-0.25)
METHODS = ["kmeans", "pam", "fasterpam", "clara", "diana", "ward", "average", FLEXIBLE]


@pytest.mark.parametrize("case", range(5))
def test_agrees_with_clusterboot_within_sampling_error(from_r, case):
    r = from_r["clusterboot"][case]
    X = np.array(from_r["tables"][r["data"]])
    found = fc.stability(X, r["k"], r["method"], r["metric"], n_resamples=300, random_state=0)
    table = fc.compare(r["labels"], found.labels).table
    assert np.count_nonzero(table) == r["k"]
    error = np.array(r["sd"]) * np.sqrt(1 / 300 + 1 / 2000)
    assert (abs(found.jaccard[table.argmax(axis=1)] - r["jaccard"]) <= 3.5 * error + 1e-3).all()


def test_equals_the_definition_on_the_same_resamples():
    X, k = UNIFORM[:40], 6
    found = fc.stability(X, k, "average", "cityblock", n_resamples=20, random_state=3)
    jaccard, agreed, drawn = np.zeros(k), np.zeros(40), np.zeros(40)
    for seed in np.random.RandomState(3).randint(2**32, size=20, dtype=np.int64):
        random = np.random.RandomState(seed)
        rows = random.permutation(np.unique(random.randint(40, size=40)))
        cut = hierarchy.cut_tree(hierarchy.average(pdist(X[rows], "cityblock")), k).ravel()
        others = [set(rows[cut == label]) for label in range(k)]
        drawn[rows] += 1
        for label in range(k):
            own = set(rows[found.labels[rows] == label])
            indices = [len(own & other) / len(own | other) for other in others]
            jaccard[label] += max(indices) / 20
            agreed[[*own & others[np.argmax(indices)]]] += 1
    assert_allclose(found.jaccard, jaccard)
    assert_allclose(found.agreement, agreed / drawn)


@pytest.mark.parametrize("method", METHODS)
def test_planted_clusters_are_stable_and_uniform_data_has_none(method):
    planted = fc.stability(PLANTED, 3, method, n_resamples=10, random_state=0)
    assert_array_equal(planted.jaccard, 1)
    assert_array_equal(planted.agreement, 1)
    assert repr(planted).count("40    1.000  highly stable") == 3
    serial, threaded = (
        fc.stability(UNIFORM, 4, method, n_resamples=15, random_state=0, n_threads=count)
        for count in (1, 5)
    )
    assert serial.jaccard.max() < 0.75
    assert_array_equal(serial.jaccard, threaded.jaccard)
    assert_array_equal(serial.agreement, threaded.agreement)
    assert_array_equal(serial.labels, fc.choose_k(UNIFORM, [4], method, random_state=0).labels)


@pytest.mark.parametrize("method", ["pam", "diana", "single", "complete", "ward"])
def test_every_form_of_the_distances_gives_the_same_result(method):
    X = rng.integers(5, size=(260, 3)).astype(float)
    y = fc.pdist(X)
    options = {"n_resamples": 4, "random_state": 1}
    expected = fc.stability(X, 4, method, **options).jaccard
    for given, metric in ((y, None), (fc.squareform(y), "precomputed")):
        assert_array_equal(fc.stability(given, 4, method, metric, **options).jaccard, expected)
    assert_array_equal(y, fc.pdist(X))


def test_a_metric_is_fitted_once_to_all_the_rows():
    table = pd.DataFrame({"x": UNIFORM[:40, 0] ** 9, "c": rng.choice([*"abc"], 40)})
    options = {"n_resamples": 9, "random_state": 0}
    expected = fc.stability(fc.pdist(table, "gower"), 5, "pam", **options).jaccard
    assert_array_equal(fc.stability(table, 5, "pam", "gower", **options).jaccard, expected)
    calls = []
    fc.stability(UNIFORM[:10], 2, "average", lambda u, v: calls.append(1) or abs(u - v).sum())
    assert len(calls) == 45


def test_groups_that_never_join_are_stable():
    groups = np.arange(120) % 3
    square = np.where(groups == groups[:, None], fc.squareform(fc.pdist(UNIFORM[:120])), np.inf)
    found = fc.stability(square, 3, "average", "precomputed", n_resamples=5)
    assert_array_equal(found.labels, groups)
    assert_array_equal(found.jaccard, 1)


def test_a_row_between_two_clusters_has_low_agreement():
    X = np.r_[rng.normal(size=30), 5, 10 + rng.normal(size=30)]
    X[30] = (X[:30].mean() + X[31:].mean()) / 2
    agreement = fc.stability(X[:, None], 2, random_state=0).agreement
    assert 0.2 < agreement[30] < 0.8
    assert_array_equal(np.delete(agreement, 30), 1)


@pytest.mark.parametrize("method", METHODS)
def test_too_few_rows_in_a_resample_give_a_defined_result(method):
    options = {"n_resamples": 40, "random_state": 0}
    alone = fc.stability([[0], [1], [5], [9]], 4, method, **options)
    assert_allclose(alone.jaccard, 1 - 0.75**4, atol=0.2)  # the chance of being drawn
    assert_array_equal(alone.agreement, 1)
    repeated = fc.stability([[0]] * 9 + [[4]] * 9 + [[9]], 3, method, **options)
    assert ((repeated.jaccard > 0.4) & (repeated.jaccard <= 1)).all()
    assert_array_equal(fc.stability(PLANTED, 1, method, n_resamples=2).jaccard, [1])


def test_the_options_of_a_method_pass_through():
    X = np.r_[PLANTED, [[90, 90, 90]]]
    found = fc.stability(X, 3, "average", min_size=10, n_resamples=9, random_state=0)
    assert_array_equal(found.jaccard, 1)
    assert found.labels[-1] == -1
    assert np.isnan(found.agreement[-1])
    assert repr(pickle.loads(pickle.dumps(found))) == repr(found)
    mask = np.arange(120) % 3 == 0  # all in one cluster, so the others split by chance
    limited = fc.stability(PLANTED, 3, "pam", candidates=mask, n_resamples=9, random_state=0)
    assert_array_equal(limited.labels, fc.pam(PLANTED, 3, candidates=mask).labels)
    assert limited.jaccard.max() < 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 121}, "between 1 and the 120 rows"),
        ({"n_resamples": 0}, "n_resamples must be at least 1"),
        ({"method": "dbscan"}, "method must be one of"),
        ({"metric": "cityblock"}, "k-means needs"),
        ({"method": "ward", "metric": "cityblock"}, "Euclidean"),
        ({"min_size": 2}, "for cutting a tree"),
        ({"method": "ward", "min_size": 50}, "no cut gives 3"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        fc.stability(PLANTED, **{"n_clusters": 3} | options)


def test_tasks_run_side_by_side_unless_memory_is_short(monkeypatch):
    barrier = threading.Barrier(3, timeout=60)

    def meet(worker, item):
        barrier.wait()
        return item, worker.n_threads

    with _tasks.results(core.Job(), meet, range(9), 3) as found:
        assert [*found] == [(item, 1) for item in range(9)]
    monkeypatch.setattr(_runtime, "available_memory", lambda: 1e9)
    with _tasks.results(core.Job(), lambda w, _: w.n_threads, range(2), 3, 4e8) as found:
        assert [*found] == [3, 3]


def test_an_error_stops_the_tasks_that_are_running():
    stopped = []

    def task(worker, item):
        with worker.job() as job:
            for _ in range(3000 * item):
                time.sleep(0.01)
                job.advance(1)
        stopped.append(item)
        raise ValueError("the first task failed")

    with (
        pytest.raises(ValueError, match="first task"),
        _tasks.results(core.Job(), task, range(50), 2) as found,
    ):
        list(found)
    assert stopped == [0]
    assert not any(thread.name.startswith("fastclust") for thread in threading.enumerate())
