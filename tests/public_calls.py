"""Every public function that reads a table, as a call on a table X and its labels c.

The tests in tests/input run through these lists, so a new function needs one line here.
"""

from functools import partial

import numpy as np

import fastclust as fc


def _drawn(ax):
    """Return the coordinates of what a plot has drawn."""
    points = [collection.get_offsets() for collection in ax.collections]
    return np.concatenate(points + [patch.get_path().vertices for patch in ax.patches])


def _heat(X, c, **k):
    picture = fc.plot.heatmap(X, row_colors=c, **k)
    strip = picture.panels["row_colors"].images[0].get_array()
    return np.append(picture.row_order, strip)


def _stability(X, c, method="pam", **k):
    return fc.stability(X, 2, method, n_resamples=3, random_state=0, **k).jaccard


def _estimator(name, **fixed):
    def call(X, c, **k):
        return getattr(fc.estimators, name)(2, **fixed, **k).fit(X).labels_

    return call


def _with(function, **defaults):
    return lambda X, c, **k: function(X, **(defaults | k))


def _medoids_and_diameters(profile):
    return np.append(np.asarray(profile["medoid"]), np.asarray(profile["diameter"]))


# These take `y`: observations, a condensed vector, or a square with metric="precomputed".
ON_DISTANCES = {
    "linkage": _with(fc.linkage, method="average"),
    "linkage ward": _with(fc.linkage, method="ward"),
    "diana": _with(fc.diana),
    "nearest_neighbors": lambda X, c, **k: fc.nearest_neighbors(X, 2, **k).distances,
    "pairs_within": lambda X, c, **k: fc.pairs_within(X, 20, **k).distances,
    "optimal_leaf_ordering": lambda X, c, **k: fc.optimal_leaf_ordering(TREE, X, **k),
    "pam": lambda X, c, **k: fc.pam(X, 2, **k).labels,
    "choose_k": lambda X, c, method="pam", **k: fc.choose_k(X, [2], method, **k).labels,
    "silhouette": fc.silhouette,
    "dunn": fc.dunn,
    "dbscan": lambda X, c, **k: fc.dbscan(X, 10, min_samples=2, **k).labels,
    "hdbscan": lambda X, c, **k: fc.hdbscan(X, 2, **k).outlier_scores,
    "scatter": lambda X, c, **k: fc.scatter(X, c, **k).within,
    "stability": _stability,
    "principal_coordinates": lambda X, c, **k: fc.principal_coordinates(X, **k).coordinates,
    "plot.clusters": lambda X, c, **k: _drawn(fc.plot.clusters(X, c, **k)),
    "plot.silhouette": lambda X, c, **k: _drawn(fc.plot.silhouette(X, c, **k)),
}

# These take observations, and refuse what looks like distances unless a metric is named.
ON_OBSERVATIONS = {
    "pdist": _with(fc.pdist),
    "linkage_vector": _with(fc.linkage_vector, method="ward"),
    "fclusterdata": _with(fc.fclusterdata, t=2, criterion="maxclust"),
    "kmeans": lambda X, c, **k: fc.kmeans(X, 2, random_state=0, **k).labels,
    "choose_k kmeans": lambda X, c, **k: fc.choose_k(X, [2], random_state=0, **k).labels,
    "calinski_harabasz": fc.calinski_harabasz,
    "davies_bouldin": fc.davies_bouldin,
    "sum_of_squares": lambda X, c, **k: fc.sum_of_squares(X, c, **k).within,
    "group_distances": fc.group_distances,
    "profile": lambda X, c, **k: _medoids_and_diameters(fc.profile(X, c, **k)),
    "stability kmeans": partial(_stability, method="kmeans"),
    "plot.heatmap": _heat,
    "distributed.kmeans": lambda X, c, **k: fc.distributed.kmeans(X, 1, **k).centers,
    "distributed.single_linkage": lambda X, c, **k: fc.distributed.single_linkage(X, **k),
    "distributed.silhouette": lambda X, c, **k: fc.distributed.silhouette(X, c, **k).compute(),
    "distributed.prototype_linkage": lambda X, c, **k: (
        fc.distributed.prototype_linkage(X, 1, **k).prototypes
    ),
}

# These read observations too, but have no second reading of a square, or only warn of it.
OTHERS = {
    "cdist": lambda X, c, **k: fc.cdist(X, X, **k),
    "scale": lambda X, c, **k: fc.pdist(fc.scale(X, **k)),
    "assign": lambda X, c, **k: fc.assign(X, X, c, **k),
    "plot.profile": lambda X, c, **k: fc.plot.profile(X, c, **k).collections[0].get_array(),
    "mahalanobis_scores": _with(fc.mahalanobis_scores),
    "column_kinds": lambda X, c, **k: np.asarray(fc.column_kinds(X, **k)["range"]),
    "KMeansResult.predict": lambda X, c, **k: fc.kmeans(ROWS, 2, init=ROWS[:2]).predict(X, **k),
    "PAMResult.predict": lambda X, c, **k: fc.pam(ROWS, 2).predict(X, **k),
    "HDBSCANResult.predict": lambda X, c, **k: fc.hdbscan(ROWS, 2).predict(X, **k),
    "distributed.cdist": lambda X, c, **k: fc.distributed.cdist(X, X, **k).compute(),
    "estimators.KMeans": _estimator("KMeans", random_state=0),
    "estimators.DBSCAN": _estimator("DBSCAN", min_samples=2),
    "estimators.HDBSCAN": _estimator("HDBSCAN"),
    "estimators.KMedoids": _estimator("KMedoids"),
    "estimators.AgglomerativeClustering": _estimator("AgglomerativeClustering"),
    "estimators.DivisiveClustering": _estimator("DivisiveClustering"),
}
CALLS = ON_DISTANCES | ON_OBSERVATIONS | OTHERS

# These read a linkage matrix.
ON_TREES = {
    "cut": lambda Z: fc.cut(Z, 2),
    "cut_tree": fc.cut_tree,
    "fcluster": lambda Z: fc.fcluster(Z, 2, "maxclust"),
    "cophenet": fc.cophenet,
    "inconsistent": fc.inconsistent,
    "leaves_list": fc.leaves_list,
    "structure_coefficient": fc.structure_coefficient,
    "dendrogram": lambda Z: fc.dendrogram(Z, no_plot=True)["dcoord"],
    "to_tree": lambda Z: fc.to_tree(Z).pre_order(),
    "to_newick": lambda Z: [*fc.to_newick(Z).encode()],
    "plot.dendrogram": lambda Z: fc.plot.dendrogram(Z).collections[0].get_segments(),
}

# These read a square matrix of distances.
ON_SQUARES = {
    "squareform": fc.squareform,
    "check_dissimilarity": lambda D: fc.check_dissimilarity(D).triangle,
}

# Whole numbers, so that every dtype holds them exactly.
ROWS = np.array([[0, 1], [21, 30], [3, 0], [25, 22], [1, 7], [38, 27]], dtype=float)
LABELS = np.array([0, 1, 0, 1, 0, -1])
TREE = fc.linkage(ROWS, "average")
