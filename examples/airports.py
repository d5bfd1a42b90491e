"""Find where the world's airports crowd together, by distances over the Earth's surface.

    python examples/airports.py [picture.png]

The data are those of the `airportsdata` package (MIT licence), which builds on mwgg/Airports.
"""

import sys
from collections import Counter

import airportsdata
import matplotlib.pyplot as plt
import numpy as np

import fastclust as fc

EARTH_RADIUS = 6371  # km

airports = list(airportsdata.load("IATA").values())
degrees = np.array([(airport["lat"], airport["lon"]) for airport in airports])
countries = np.array([airport["country"] for airport in airports])
X = np.radians(degrees)

# One radius cannot suit both crowded and empty regions.
for km in (150, 600):
    labels = fc.dbscan(X, km / EARTH_RADIUS, "haversine", min_samples=15).labels
    print(f"DBSCAN at {km} km: {labels.max() + 1} clusters, {np.mean(labels < 0):.0%} noise")

fit = fc.hdbscan(X, min_cluster_size=150, metric="haversine", min_samples=15)
print(f"HDBSCAN: {fit.labels.max() + 1} clusters, {np.mean(fit.labels < 0):.0%} noise\n")
print("cluster  airports  mostly in")
for cluster in range(fit.labels.max() + 1):
    members = Counter(countries[fit.labels == cluster].tolist())
    names = ", ".join(name for name, _ in members.most_common(3))
    print(f"{cluster:7}  {members.total():8}  {names}")

places = {"Paris": (48.86, 2.35), "The middle of the South Pacific": (-48.9, -123.4)}
print(f"\nThe greatest outlier is {airports[fit.outlier_scores.argmax()]['name']}")
for name, label in zip(places, fit.predict(np.radians([*places.values()])), strict=True):
    print(f"{name} would be {'noise' if label < 0 else f'in cluster {label}'}")

figure, (left, right) = plt.subplots(
    1, 2, figsize=(12, 4), width_ratios=(3, 2), layout="constrained"
)
fc.plot.condensed_tree(fit, ax=right).set_title("The condensed tree")
keys = right.get_legend().legend_handles  # one for each cluster, and the last for noise
colours = np.array([key.get_color() for key in keys])
left.scatter(degrees[:, 1], degrees[:, 0], s=3, c=colours[fit.labels], linewidths=0)
left.set(title="Airports", xlabel="Longitude", ylabel="Latitude", aspect="equal")
path = sys.argv[1] if len(sys.argv) > 1 else "airports.png"
figure.savefig(path, dpi=100)
print(f"\nSaved {path}")
