"""Which axioms a matrix of dissimilarities satisfies."""

from dataclasses import dataclass

import numpy as np

from fastclust import _calls, _input, _square
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Progress
from fastclust.distance._measure import Measure
from fastclust.distance._pairwise import squareform


@dataclass(frozen=True)
class Axioms:
    """The result of `check_dissimilarity`.

    Attributes
    ----------
    nonnegative, separable, symmetric, triangle, ultrametric : bool
        `separable` means that d(i, j) is 0 where i = j, and nowhere else.
    euclidean : bool
        Whether some points have exactly these Euclidean distances.
    kind : str
        The strongest of ``"ultrametric"``, ``"metric"`` and ``"dissimilarity"`` that applies,
        or ``"none"``.
    witnesses : dict
        For each of the five axioms that fails, a pair (i, j), or a triple (i, j, k) in which
        d(i, j) is too long for the way through k.
    """

    nonnegative: bool
    separable: bool
    symmetric: bool
    triangle: bool
    ultrametric: bool
    euclidean: bool
    kind: str
    witnesses: dict[str, tuple[int, ...]]


def _first(faults: Array) -> tuple[int, ...]:
    return divmod(int(faults.argmax()), len(faults)) if faults.any() else ()


def _shortcut(job: core.Job, D: Floats, combine: np.ufunc, tolerance: float) -> tuple[int, ...]:
    detours = job.empty(D.shape)
    formula = "least_sum" if combine is np.add else "least_maximum"
    core.cdist(job, D, Measure(formula).over(_input.native(job, D.T)), detours)
    pair = _first(D - tolerance > detours)
    return pair and (*pair, int(combine(D[pair[0]], D[:, pair[1]]).argmin()))


def _is_euclidean(D: Floats, tolerance: float) -> bool:
    """Cholesky succeeds just when the centred Gram matrix, nudged up, is positive definite."""
    gram = -0.5 * D**2
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    gram[np.diag_indices(len(D))] += tolerance * (1 + gram.trace())
    try:
        np.linalg.cholesky(gram)
    except np.linalg.LinAlgError:
        return False
    return True


@_calls.suggests_keywords
def check_dissimilarity(
    D: Data, *, n_threads: int | None = None, progress: Progress = False
) -> Axioms:
    """Test distances against the axioms of a metric, in O(n^3) time.

    Differences under 1e-12 of the largest entry (1e-6 for float32) count as rounding.

    Parameters
    ----------
    D : array
        A condensed vector or a square matrix.
    n_threads, progress
        As in `pdist`.
    """
    array = _square.as_matrix(D)
    tolerance = 1e-6 if array.dtype.char in "ef" else 1e-12
    array = squareform(array) if array.ndim == 1 else array
    if array.ndim != 2 or array.shape[0] != array.shape[1] or not array.size:
        raise ValueError(f"D must be condensed or square, not of shape {array.shape}")
    with core.Job(n_threads, progress) as job:
        job.require(4 * 8 * array.size)
        D = _input.finite_matrix(job, array)
        D = D / (np.abs(D).max() or 1)
        off_diagonal = ~np.eye(len(D), dtype=bool)
        not_hollow = _first(~off_diagonal & (np.abs(D) > tolerance))
        found = {
            "nonnegative": _first(-tolerance > D),
            "separable": not_hollow or _first(off_diagonal & (D <= 0) & (-tolerance <= D)),
            "symmetric": _first(np.abs(D - D.T) > tolerance),
            "triangle": _shortcut(job, D, np.add, tolerance),
            "ultrametric": _shortcut(job, D, np.maximum, tolerance),
        }
    holds = {axiom: not witness for axiom, witness in found.items()}
    kind = "none"
    if holds["nonnegative"] and holds["symmetric"] and not not_hollow:
        kind = "dissimilarity"
        if holds["separable"] and holds["triangle"]:
            kind = "ultrametric" if holds["ultrametric"] else "metric"
    return Axioms(
        **holds,
        euclidean=kind != "none" and holds["triangle"] and _is_euclidean(D, tolerance),
        kind=kind,
        witnesses={axiom: witness for axiom, witness in found.items() if witness},
    )
