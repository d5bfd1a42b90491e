"""Checks an installed wheel that has only its required dependencies."""

import numpy as np

import fastclust as fc

fc.show_config()
rng = np.random.default_rng(0)
truth = np.repeat(np.arange(3), 1200)
X = rng.standard_normal((len(truth), 5)) + 30 * np.eye(5)[truth]

np.testing.assert_allclose(fc.pdist(X)[: len(X) - 1], np.linalg.norm(X[1:] - X[0], axis=1))
partitions = [fc.cut(fc.linkage(X, method), 3) for method in ("single", "average", "centroid")]
partitions += [fc.cut(fc.linkage_vector(X, "ward"), 3), fc.cut(fc.diana(X), 3)]
partitions += [fc.kmeans(X, 3, random_state=0).labels, fc.pam(X, 3).labels]
for labels in partitions:
    assert len(set(labels)) == len(set(zip(labels, truth, strict=True))) == 3
assert fc.silhouette(X, truth).mean() > 0.9
np.testing.assert_allclose(fc.pdist([[1, "x"], [3, "x"], [5, "y"]], "gower"), [0.25, 1, 0.75])

with np.testing.assert_raises_regex(ImportError, r"fastclust\[scipy\]"):
    fc.hierarchy.leaders(fc.linkage(X), truth)
