"""What the textbooks say of partitions and of k-means."""

from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc

X = np.random.default_rng(0).normal(size=(30, 3))
LABELS = hnp.arrays(int, len(X), elements=st.integers(0, 5))


@pytest.mark.parametrize("k", [1, 2, 7, 30])
def test_clusters_are_not_empty_and_each_row_is_in_one(k):
    tree = fc.linkage(X, "average")
    for labels in (
        fc.kmeans(X, k, random_state=0).labels,
        fc.pam(X, k).labels,
        fc.cut(tree, k),
    ):
        matrix = fc.partition_matrix(labels)
        assert matrix.shape == (len(X), k)
        assert_array_equal(matrix.sum(axis=1), 1)
        assert_array_equal(matrix.sum(axis=0), np.bincount(labels))
        assert matrix.any(axis=0).all()


def test_partition_matrix_sorts_labels_and_leaves_out_minus_one():
    assert fc.partition_matrix(["b", -1, "a", "b"]).tolist() == [[0, 1], [0, 0], [1, 0], [0, 1]]
    assert fc.partition_matrix([]).shape == (0, 0)


def test_a_hierarchy_is_a_sequence_of_nested_partitions():
    tree = fc.linkage(X, "centroid")
    matrices = [fc.partition_matrix(fc.cut(tree, k)) for k in range(1, len(X) + 1)]
    for coarse, fine in pairwise(matrices):
        assert_array_equal(np.count_nonzero(fine.T @ coarse, axis=1), 1)


@given(LABELS)
def test_totals_do_not_depend_on_the_partition(labels):
    for parts, total in (
        (fc.scatter(X, labels), fc.pdist(X).sum()),
        (fc.sum_of_squares(X, labels), ((X - X.mean(axis=0)) ** 2).sum()),
    ):
        assert_allclose([parts.total, parts.within + parts.between], total, rtol=1e-12)


@given(LABELS)
def test_squared_pairwise_distances_are_size_times_sum_of_squares(labels):
    sizes = fc.partition_matrix(labels).sum(axis=0)
    assert_allclose(
        fc.scatter(X, labels, "sqeuclidean").within_by_cluster,
        sizes * fc.sum_of_squares(X, labels).within_by_cluster,
        rtol=1e-12,
    )


@pytest.mark.filterwarnings("ignore:.*converge")
def test_kmeans_lowers_the_within_sum_of_squares():
    data = np.random.default_rng(1).random((300, 2))
    fits = [fc.kmeans(data, 6, init=data[:6], max_iter=turns, tol=0) for turns in range(1, 40)]
    within = np.array([fc.sum_of_squares(data, fit.labels).within for fit in fits])
    assert (np.diff(within) <= 1e-12).all()
    assert within[-1] < within[0]
    assert_allclose(within[-1], fits[-1].inertia)


def test_kmeans_and_the_pairwise_scatter_have_different_optima():
    line = np.array([[0], [1], [2], [3], [4], [9]])
    splits = [(0, *rest) for rest in product([0, 1], repeat=5) if any(rest)]
    assert min(splits, key=lambda s: fc.sum_of_squares(line, s).within) == (0, 0, 0, 0, 0, 1)
    assert min(splits, key=lambda s: fc.scatter(line, s).within) == (0, 0, 0, 0, 1, 1)
    assert max(splits, key=lambda s: fc.scatter(line, s).between) == (0, 0, 0, 0, 1, 1)
    labels = fc.kmeans(line, 2, n_init=10, random_state=0).labels
    assert (labels == labels[5]).sum() == 1
