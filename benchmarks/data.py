"""Seeded inputs of several kinds."""

import numpy as np


def points(kind: str, n: int, d: int, seed: int = 0, centres: int = 20) -> np.ndarray:
    rng = np.random.default_rng(seed)
    match kind:
        case "gaussian":
            return rng.standard_normal((n, d))
        case "uniform":
            return rng.random((n, d))
        case "blobs":
            means = rng.uniform(-10, 10, (centres, d))
            return means[rng.integers(centres, size=n)] + rng.standard_normal((n, d))
        case "integers":
            return rng.integers(0, 5, (n, d)).astype(float)
        case "duplicates":
            return rng.standard_normal((n // 2, d))[rng.integers(n // 2, size=n)]
        case "gaps":
            return np.arange(n, 0, -1.0)[:, None] ** 2 * rng.random(d)
        case "booleans":
            return rng.random((n, d)) < 0.3
    raise ValueError(kind)
