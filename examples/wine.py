"""Cluster 178 wines by their chemistry, and draw the result.

    python examples/wine.py [picture.png]

The data are the Wine data of Forina and others, from the UCI Machine Learning Repository, as
bundled with scikit-learn. The wines come from three cultivars, which the clustering never sees.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_wine

import fastclust as fc
from fastclust import plot

fc.show_config()

wine = load_wine()
X = fc.scale(wine.data)
Z = fc.linkage(X, "ward")
labels = fc.cut(Z, 3)
widths = fc.silhouette(X, labels)

print("\ncluster  wines  silhouette  by cultivar  stands out for")
for cluster in range(3):
    members = labels == cluster
    means = X[members].mean(axis=0)
    trait = np.abs(means).argmax()
    cultivars = " ".join(f"{n:3}" for n in np.bincount(wine.target[members], minlength=3))
    print(
        f"{cluster:7}  {members.sum():5}  {widths[members].mean():10.2f}  {cultivars}  "
        f"{'high' if means[trait] > 0 else 'low'} {wine.feature_names[trait]}"
    )

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
plot.dendrogram(Z, 3, ax=left).set_title("Ward's tree of 178 wines")
plot.clusters(X, labels, ax=right).set_title("Its three clusters")
path = sys.argv[1] if len(sys.argv) > 1 else "wine.png"
figure.savefig(path, dpi=100)
print(f"\nSaved {path}")
