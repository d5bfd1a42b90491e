"""HDBSCAN against its definition and against scikit-learn."""

import itertools

import numpy as np
import pytest
import sklearn.cluster
from density_data import KINDS, METRICS, rows
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster.hierarchy import cophenet, is_valid_linkage, linkage
from sklearn.datasets import load_digits, load_sample_image
from sklearn.metrics import adjusted_rand_score

import fastclust as fc
from engines import INDEXES, forcing, watching_indexes
from oracles import density as oracle


def assert_tree(fit, D, min_samples):
    """The joining heights of all pairs are the same in every minimum spanning tree."""
    core, W = oracle.mutual_reachability(D, min_samples)
    assert_array_equal(fit.core_distances, core)
    assert is_valid_linkage(fit.linkage)
    assert_array_equal(cophenet(fit.linkage), cophenet(linkage(W[np.triu_indices(len(W), 1)])))


def assert_clusters(fit, U, *arguments, **options):
    labels, strengths, scores = oracle.hdbscan(U, *arguments, **options)
    assert_array_equal(fit.labels, labels)
    assert_array_equal(fit.probabilities, strengths)
    assert_array_equal(fit.outlier_scores, scores)


def reachabilities(D, min_samples):
    return oracle.minimax(oracle.mutual_reachability(D, min_samples)[1])


@pytest.mark.parametrize("min_samples", [1, 2, 5, 20, 70, 135])
@pytest.mark.parametrize("kind", KINDS)
def test_the_tree_is_minimal_on_every_index(isa, kind, min_samples):
    X = rows(kind, 220)
    fits = []
    for index in INDEXES:
        with forcing(index=index), watching_indexes() as used:
            fits.append(fc.hdbscan(X, min_samples=min_samples))
        assert used == [index]
    assert_tree(fits[0], fc.cdist(X, X), min_samples)
    for fit in fits[1:]:
        assert_array_equal(fit.core_distances, fits[0].core_distances)
        assert_array_equal(fc.cophenet(fit.linkage), fc.cophenet(fits[0].linkage))


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("metric", METRICS)
def test_metrics(metric, index):
    for kind in ("blobs", "rounded"):
        X = rows(kind, 200, metric)
        with forcing(index=index):
            fit = fc.hdbscan(X, 6, metric)
        assert_tree(fit, fc.squareform(fc.pdist(X, metric)), 6)


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("scale", [1e-200, 1e-155, 1e200])
def test_extreme_scales(scale, index):
    X = rows("duplicates", 150) * scale
    with forcing(index=index):
        assert_tree(fc.hdbscan(X), fc.cdist(X, X), 5)


@pytest.mark.parametrize("index", ["int8 filter", "float32 filter"])
@pytest.mark.parametrize("min_samples", [1, 5, 150])
def test_tight_groups_that_wear_out_the_candidate_lists(min_samples, index):
    """With 150 samples, the small groups' core distances are those between groups."""
    rng = np.random.default_rng(0)
    centres = np.repeat(rng.standard_normal((8, 24)), [300, 300, 200, 200, 140, 100, 20, 20], 0)
    X = rng.permutation(centres + 1e-6 * rng.standard_normal(centres.shape))
    with forcing(index=index):
        assert_tree(fc.hdbscan(X, min_samples=min_samples), fc.cdist(X, X), min_samples)


@pytest.mark.parametrize(("kind", "min_samples"), [("wide", 4), ("rounded", 5), ("wide", 150)])
def test_enough_rows_to_filter_edges(kind, min_samples):
    """With many samples, so many edges tie that the filter gives way to Prim's algorithm."""
    X = np.tile(rows(kind, 1100), 2)
    fit = fc.hdbscan(X, 5, "canberra", min_samples=min_samples)
    assert_tree(fit, fc.squareform(fc.pdist(X, "canberra")), min_samples)


@pytest.mark.parametrize("kind", ["blobs", "rounded"])
def test_threads_and_indexes_agree(kind):
    X = rows(kind, 3500)
    expected = fc.hdbscan(fc.pdist(X), 8)
    for index, n_threads in [("kd-tree", 1), ("kd-tree", 4), ("float32 filter", 4)]:
        with forcing(index=index):
            fit = fc.hdbscan(X, 8, n_threads=n_threads)
        assert_array_equal(fit.linkage[:, 2], expected.linkage[:, 2])
        assert_array_equal(fit.labels, expected.labels)
        assert_array_equal(fit.outlier_scores, expected.outlier_scores)


@pytest.mark.parametrize("kind", KINDS)
def test_every_selection_follows_the_definition(kind):
    X = rows(kind, 70)
    first = fc.hdbscan(X, min_samples=3)
    U = reachabilities(fc.cdist(X, X), 3)
    heights = first.linkage[:, 2]
    for values in itertools.product(
        [2, 5], ["eom", "leaf"], [0, heights[50], heights[-3], 99], [None, 15], [False, True]
    ):
        names = "selection", "epsilon", "max_cluster_size", "allow_single_cluster"
        fit = first.reselect(values[0], **dict(zip(names, values[1:], strict=True)))
        assert_clusters(fit, U, *values)
        assert_array_equal(fit.predict(X), fit.labels)


def test_every_small_size_on_a_grid():
    random = np.random.default_rng(0)
    for n, index in itertools.product(range(1, 45), INDEXES):
        X = random.integers(0, 8, (n, 2))
        size, min_samples = random.integers(2, 5), random.integers(1, min(n, 4) + 1)
        options = {"allow_single_cluster": bool(random.integers(2))}
        with forcing(index=index):
            fit = fc.hdbscan(X, size, "euclidean", min_samples=min_samples, **options)
        assert_clusters(fit, reachabilities(fc.cdist(X, X), min_samples), size, **options)


def test_the_oracle_on_a_case_worked_by_hand():
    X = np.array([[0], [1], [3], [7], [8], [9], [20]])
    labels, strengths, scores = oracle.hdbscan(reachabilities(abs(X - X.T) * 1.0, 1), 2)
    assert_array_equal(labels, [0, 0, 0, 1, 1, 1, -1])
    assert_array_equal(strengths, [1, 1, 0.5, 1, 1, 1, 0])
    assert_allclose(scores, [0, 0, 0.5, 0, 0, 0, 10 / 11])


@pytest.mark.parametrize("epsilon", [0, 4])
def test_shuffling_or_shifting_real_rows_changes_only_the_numbers(epsilon):
    X = load_sample_image("china.jpg").reshape(-1, 3)[::23].astype(float)
    fit = fc.hdbscan(X, 10, epsilon=epsilon)
    order = np.random.default_rng(0).permutation(len(X))
    other = fc.hdbscan(X[order] + 1e7, 10, epsilon=epsilon)
    assert fit.labels.max() > 5
    assert_array_equal(other.labels, oracle.by_first_row(fit.labels[order]))
    assert_array_equal(other.probabilities, fit.probabilities[order])
    assert_array_equal(other.outlier_scores, fit.outlier_scores[order])


@pytest.mark.parametrize("selection", ["eom", "leaf"])
@pytest.mark.parametrize("most", [None, 40])
def test_without_ties_the_clusters_are_scikit_learns(selection, most):
    """Edges tie as soon as one core distance is the weight of two."""
    X = rows("blobs", 400)
    options = {"min_samples": 2, "max_cluster_size": most}
    ours = fc.hdbscan(X, 8, selection=selection, **options)
    theirs = sklearn.cluster.HDBSCAN(
        8, cluster_selection_method=selection, copy=True, **options
    )
    assert_array_equal(ours.labels, oracle.by_first_row(theirs.fit_predict(X)))
    assert_allclose(ours.probabilities, theirs.probabilities_)


def test_with_ties_they_are_nearly_scikit_learns():
    X = load_digits().data[:700]
    ours, theirs = fc.hdbscan(X, 10), sklearn.cluster.HDBSCAN(10, copy=True).fit(X)
    assert_allclose(ours.linkage[:, 2], theirs._single_linkage_tree_["value"])
    assert adjusted_rand_score(ours.labels, theirs.labels_) > 0.97


def test_equal_rows():
    X = np.ones((300, 2))
    fit = fc.hdbscan(X)
    assert_array_equal(fit.labels, -1)
    assert_array_equal(fit.outlier_scores, 0)
    one = fit.reselect(allow_single_cluster=True)
    assert_array_equal(one.labels, 0)
    assert_array_equal(one.probabilities, 1)
    assert_array_equal(fc.hdbscan(X.cumsum(axis=0) // 151).labels, np.arange(300) // 150)


def test_duplicates_leave_the_other_rows_their_ranking():
    fit = fc.hdbscan([[0]] * 5 + [[1], [3], [7]] + [[100]] * 5)
    strengths = np.array([1] * 5 + [1 / 2, 1 / 6, 1 / 14] + [1] * 5)
    assert_allclose(fit.probabilities, strengths)
    assert_allclose(fit.outlier_scores, 1 - strengths)


def test_rounding_keeps_the_worst_outliers():
    X = np.random.default_rng(0).normal(size=(3000, 2))
    exact, rounded = fc.hdbscan(X), fc.hdbscan(X.round(1))
    assert (rounded.core_distances == 0).mean() > 0.2
    assert rounded.probabilities[rounded.labels >= 0].min() > 0
    worst = [set(fit.outlier_scores.argsort()[-30:]) for fit in (exact, rounded)]
    assert len(worst[0] & worst[1]) >= 24


@pytest.mark.parametrize("allow_single_cluster", [False, True])
@pytest.mark.parametrize("share", [0.3, 0.9, 1])
@pytest.mark.filterwarnings("ignore:each new row has only 1 ")
def test_infinite_distances_are_absent_edges(share, allow_single_cluster):
    X = rows("duplicates", 90)
    y = fc.pdist(X)
    y[y >= np.quantile(y, 1 - share)] = np.inf
    D = fc.squareform(y)
    edges = np.nonzero(np.isfinite(D))
    graph = sparse.coo_array((D[edges], edges), shape=D.shape)
    U = reachabilities(D, 4)
    for given in (y, D, graph):
        fit = fc.hdbscan(given, 4, "precomputed", allow_single_cluster=allow_single_cluster)
        assert_array_equal(fit.core_distances, np.sort(D)[:, 3])
        assert_clusters(fit, U, 4, allow_single_cluster=allow_single_cluster)
        assert_array_equal(fit.predict(D), fit.labels)
        assert_array_equal(fit.predict(graph), fit.labels)


def test_a_graph_of_nearest_neighbours():
    X = rows("blobs", 150)
    neighbors = fc.nearest_neighbors(X, 8)
    D = np.full((150, 150), np.inf)
    np.put_along_axis(D, neighbors.indices, neighbors.distances, axis=1)
    np.fill_diagonal(D, 0)
    fit = fc.hdbscan(neighbors.to_sparse(), 6, "precomputed")
    assert_array_equal(fc.hdbscan(neighbors, 6).labels, fit.labels)
    assert_array_equal(fit.core_distances, neighbors.distances[:, 4])
    assert_clusters(fit, reachabilities(np.minimum(D, D.T), 6), 6)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "jaccard"])
def test_sparse_rows(metric):
    X = load_digits().data[:400]
    dense, fit = fc.hdbscan(X, 5, metric), fc.hdbscan(sparse.csr_array(X), 5, metric)
    assert dense.labels.max() > 0
    assert_array_equal(fit.labels, dense.labels)
    assert_array_equal(fit.predict(sparse.csc_array(X[::-1] // 2)), dense.predict(X[::-1] // 2))


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "jaccard"])
def test_both_methods_on_the_inverted_index(metric):
    """Most rows share no column, and many are equal."""
    random = np.random.default_rng(0)
    columns = 40 * random.integers(8, size=(400, 1)) + random.geometric(0.25, (400, 3))
    X = sparse.csr_array((np.ones(1200), (np.arange(400).repeat(3), columns.ravel())))
    D = fc.squareform(fc.pdist(X, metric))
    with forcing(index="inverted index"), watching_indexes() as used:
        for min_samples in (1, 5, 70):
            assert_tree(fc.hdbscan(X, 5, metric, min_samples=min_samples), D, min_samples)
        for eps in np.quantile(D, [0.01, 0.06, 0.5]):
            assert_array_equal(fc.dbscan(X, eps, metric).labels, oracle.dbscan(D, eps, 5)[0])
    assert set(used) == {"inverted index"}
