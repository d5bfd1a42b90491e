"""A sparse matrix as a graph of distances."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse import csgraph
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

import fastclust as fc
from fastclust import _graph


def graph(n, *entries):
    first, second, distances = zip(*entries, strict=True)
    return sparse.coo_array((distances, (first, second)), (n, n))


def heights(G):
    Z = fc.linkage(G, "single", "precomputed")
    assert Z[-1, 3] == G.shape[0]
    return Z[:, 2].tolist()


def test_what_no_edge_joins_is_joined_at_infinity():
    G = radius_neighbors_graph([[0], [1], [50], [51]], 2, mode="distance")
    assert heights(G) == [1, 1, np.inf]
    assert heights(sparse.csr_array((3, 3))) == [np.inf, np.inf]
    assert fc.linkage(sparse.csr_array((1, 1)), "single", "precomputed").shape == (0, 4)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok"])
def test_a_stored_zero_is_an_edge(layout):
    assert heights(graph(3, (0, 1, 0.0), (2, 1, 4.0)).asformat(layout)) == [0, 4]


def test_padding_is_no_edge():
    G = graph(4, (0, 3, 2.0), (2, 1, 4.0))
    assert heights(G.tobsr((2, 2))) == heights(G.todia()) == [2, 4, np.inf]


def test_the_reader():
    G = graph(4, (2, 0, 5), (0, 2, 3), (1, 1, 1e-9), (3, 1, -1e-9), (0, 1, np.inf))
    assert [np.asarray(part).tolist() for part in _graph.read(G, {})] == [
        [0, 1],
        [2, 3],
        [3, 0],
        4,
    ]
    directed = _graph.read(G, {}, directed=True)
    assert [part.tolist() for part in directed[:3]] == [[0, 2, 3], [2, 0, 1], [3, 5, 0]]
    assert G.data.tolist() == [5, 3, 1e-9, -1e-9, np.inf]


@pytest.mark.parametrize("k", [1, 3, 299])
def test_neighbour_graphs_give_the_minimum_spanning_forest(k):
    X = np.random.default_rng(k).random((300, 3))
    G = kneighbors_graph(X, k, mode="distance")
    Z, forest = fc.linkage(G, "single", "precomputed"), csgraph.minimum_spanning_tree(G)
    assert_array_equal(Z[: forest.nnz, 2], np.sort(forest.data))
    assert np.isinf(Z[forest.nnz :, 2]).all()
    if k == 299:
        assert_allclose(Z, fc.linkage(X), 1e-12)


@pytest.mark.parametrize(
    ("G", "keywords", "message"),
    [
        (sparse.csr_array((2, 3)), {}, r"square, not of shape \(2, 3\)"),
        (sparse.csr_array((0, 0)), {}, "empty"),
        (graph(2, (0, 1, np.nan)), {}, r"entry \(0, 1\) is nan"),
        (graph(2, (1, 0, -2)), {}, r"negative, but entry \(1, 0\)"),
        (graph(2, (0, 0, 1), (0, 1, 0.5)), {}, "similarities"),
        (graph(2, (0, 1, 1)), {"method": "average"}, "single linkage"),
        (graph(2, (0, 1, 1)), {"optimal_ordering": True}, "every distance"),
        (graph(2, (0, 1, 1)), {"p": 3}, "apply to observations"),
        (graph(2, (0, 1, 1)), {"sample_weight": [1]}, "sample_weight"),
        (graph(2, (0, 1, 1)), {"metric": None}, 'metric="precomputed".*metric="euclidean"'),
    ],
)
def test_errors(G, keywords, message):
    with pytest.raises((ValueError, TypeError), match=message) as error:
        fc.linkage(G, **({"metric": "precomputed"} | keywords))
    assert "toarray" not in str(error.value)


def test_connectivity_is_the_undirected_pattern():
    G = graph(4, (2, 0, 1), (0, 2, -7), (1, 1, 1), (3, 1, 1), (0, 1, 0))
    for matrix in (G, G.toarray(), (G.toarray() != 0).tolist()):
        assert [part.tolist() for part in _graph.connectivity(matrix, 4)] == [[0, 1], [2, 3]]
    with pytest.raises(ValueError, match=r"shape \(5, 5\)"):
        _graph.connectivity(G, 5)
