"""The Lance-Williams table, and users' own rules."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np

from fastclust import _scaling
from fastclust._types import Floats

Coefficient: TypeAlias = float | Callable[[float, float, Floats], Any]


@dataclass(frozen=True)
class LanceWilliams:
    """A linkage rule, to pass as the `method` of `linkage`.

    When clusters i and j merge, their distance to another cluster k becomes
    ``alpha_i d(i,k) + alpha_j d(j,k) + beta d(i,j) + gamma |d(i,k) - d(j,k)|``.

    Parameters
    ----------
    alpha_i, alpha_j, beta, gamma : float or callable
        A function takes the sizes ``(n_i, n_j, n_k)``. It is called once a merge, with `n_k` an
        array. Of the two clusters, j is the one that holds the higher row.
    squared : bool
        Apply the rule to squared distances. Heights are still plain distances.
    """

    alpha_i: Coefficient
    alpha_j: Coefficient
    beta: Coefficient
    gamma: Coefficient
    squared: bool = False

    def __post_init__(self) -> None:
        for name in ("alpha_i", "alpha_j", "beta", "gamma"):
            value = getattr(self, name)
            if not (callable(value) or isinstance(value, Real)):
                raise TypeError(f"{name} must be a number or a function, not {value!r}")

    @classmethod
    def flexible(cls, beta: float) -> Self:
        """Return Lance and Williams' flexible rule, for which they suggest beta = -0.25."""
        if not beta < 1:
            raise ValueError(f"beta must be below 1, not {beta}")
        return cls((1 - beta) / 2, (1 - beta) / 2, beta, 0.0)

    @staticmethod
    def named(method: str) -> "LanceWilliams":
        """Return the coefficients of a built-in method."""
        try:
            return BUILT_IN[method]
        except (KeyError, TypeError):
            raise ValueError(
                f"Invalid method: {method!r}. The methods are {', '.join(BUILT_IN)}"
            ) from None

    def _unite(
        self, to_i: Floats, to_j: Floats, between: Any, n_i: float, n_j: float, n_k: Floats
    ) -> Floats:
        alpha_i, alpha_j, beta, gamma = (
            value(n_i, n_j, n_k) if callable(value) else value
            for value in (self.alpha_i, self.alpha_j, self.beta, self.gamma)
        )
        with np.errstate(all="ignore"):
            if self.squared:  # in units that keep the squares in range
                unit = _scaling.unit_of(np.maximum(to_i, to_j))
                to_i, to_j, between = (np.square(d / unit) for d in (to_i, to_j, between))
            # Folding gamma into the alphas keeps a minimum or a maximum exact.
            lean = np.sign(to_i - to_j) * gamma if np.any(gamma) else 0.0
            result = (alpha_i + lean) * to_i + (alpha_j - lean) * to_j + beta * between
            if self.squared:
                result = unit * np.sqrt(
                    np.where(np.abs(result) < 1e-15, np.abs(result), result)
                )
        if np.shape(result) != n_k.shape or not np.isfinite(result).all():
            raise ValueError(
                "the rule must give one finite distance for each other cluster, and no negative "
                f"square, but did not on merging clusters of sizes {n_i:g} and {n_j:g}"
            )
        return np.asarray(result, dtype=np.float64)


def _share_i(n_i: float, n_j: float, n_k: Floats) -> float:
    return n_i / (n_i + n_j)


def _share_j(n_i: float, n_j: float, n_k: Floats) -> float:
    return n_j / (n_i + n_j)


def _centroid_beta(n_i: float, n_j: float, n_k: Floats) -> float:
    return -n_i * n_j / (n_i + n_j) ** 2


def _ward_i(n_i: float, n_j: float, n_k: Floats) -> Floats:
    return (n_i + n_k) / (n_i + n_j + n_k)


def _ward_j(n_i: float, n_j: float, n_k: Floats) -> Floats:
    return (n_j + n_k) / (n_i + n_j + n_k)


def _ward_beta(n_i: float, n_j: float, n_k: Floats) -> Floats:
    return -n_k / (n_i + n_j + n_k)


# Given by name, these run as the core's formulas, which the tests hold to these coefficients.
BUILT_IN = {
    "single": LanceWilliams(0.5, 0.5, 0.0, -0.5),
    "complete": LanceWilliams(0.5, 0.5, 0.0, 0.5),
    "average": LanceWilliams(_share_i, _share_j, 0.0, 0.0),
    "weighted": LanceWilliams(0.5, 0.5, 0.0, 0.0),
    "ward": LanceWilliams(_ward_i, _ward_j, _ward_beta, 0.0, squared=True),
    "centroid": LanceWilliams(_share_i, _share_j, _centroid_beta, 0.0, squared=True),
    "median": LanceWilliams(0.5, 0.5, -0.25, 0.0, squared=True),
}
