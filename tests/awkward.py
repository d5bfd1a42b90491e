"""Points that are hard on a neighbour index."""

import numpy as np


def awkward(kind, n, d):
    rng = np.random.default_rng(n + d)
    X = rng.standard_normal((n, d))
    match kind:
        case "duplicates":
            return X[rng.integers(n // 2, size=n)]
        case "grid":
            return rng.integers(0, 2 + int(n ** (1 / d)), (n, d)).astype(float)
        case "line":
            return np.arange(n)[:, None] * np.ones(d)
        case "gaps":
            return np.arange(n, 0, -1.0)[:, None] ** 2 * rng.random(d)
        case "doubling":
            return 2.0 ** (np.arange(n) * 200 / n - 100)[:, None] * rng.random(d)
        case "outlier":
            X[n // 3] *= 1e25
        case "offset":
            X += 1e9
        case "far blobs":
            X += 1e6 * rng.integers(3, size=(n, 1))
        case "far groups":
            X += 1e7 * rng.standard_normal((7, d))[rng.integers(7, size=n)]
        case "years":
            X[:, 0] = 1e4 * rng.integers(5, size=n)
        case "near duplicates":
            X = X[rng.integers(n // 20, size=n)] + 1e-6 * rng.standard_normal((n, d))
        case "densities":
            X *= 10.0 ** -rng.integers(0, 9, (n, 1))
        case "hub":
            X /= np.linalg.norm(X, axis=1, keepdims=True)
            X[0] = 0
        case "sphere":
            X = X / np.linalg.norm(X, axis=1, keepdims=True) + 100
        case "polygon":
            angles = np.arange(n) * 2 * np.pi / n
            return np.column_stack([np.cos(angles), np.sin(angles)])
        case "heavy tails":
            X *= np.exp(2 * rng.standard_normal((n, 1)))
        case "thread":  # whose pieces get local origins, and have neighbours in each other
            X = 0.01 * X + rng.uniform(0, 30, (n, 1))
        case "simplex":
            return np.eye(min(n, 200))
    return X


KINDS = [
    *("duplicates", "grid", "line", "gaps", "doubling", "outlier"),
    *("offset", "far blobs", "densities", "hub", "simplex"),
    *("sphere", "polygon", "heavy tails"),
]


def small_tables(count):
    """Yield tables of 2 to 40 rows of a few whole numbers or decimals, so that much is tied."""
    rng = np.random.default_rng(count)
    for _ in range(count):
        shape = rng.integers(2, 41), rng.integers(1, 5)
        yield rng.integers(-rng.integers(1, 20), 3, shape) / rng.choice([1, 10, 3])
