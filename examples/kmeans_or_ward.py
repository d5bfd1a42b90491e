"""Compare k-means with Ward's tree, two ways to lower the within-cluster sum of squares.

    python examples/kmeans_or_ward.py [picture.png]

The data are simulated: four groups, which overlap a little, in six columns.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import fastclust as fc
from fastclust import plot

rng = np.random.default_rng(0)
X = 4 * np.eye(6)[rng.integers(4, size=2000)] + rng.standard_normal((2000, 6))

figure, rows = plt.subplots(2, 2, figsize=(12, 7), layout="constrained")
found = []
for method, (left, right) in zip(("kmeans", "ward"), rows, strict=True):
    choice = fc.choose_k(X, method=method, random_state=0)
    squares = fc.sum_of_squares(X, choice.labels)
    print(
        f"{method}: k = {choice.best}, silhouette {choice.scores['silhouette'].max():.3f}, "
        f"{squares.between / squares.total:.1%} of the variance between clusters"
    )
    plot.choose_k(choice, ax=left).set_title(method)
    plot.silhouette(X, choice.labels, ax=right)
    found.append(fc.partition_matrix(choice.labels))

print("\nRows shared by the clusters of k-means (down) and Ward (across):")
print(found[0].T @ found[1])
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "kmeans_or_ward.png")
