"""CLARA (Kaufman and Rousseeuw 1990): k-medoids on samples, each judged on all the rows.

A uniform sample misses the few far rows that can make up much of the loss. So half of a row's
chance of being drawn follows its share of the weight, and half its share of the best loss so
far. A drawn row is weighted by the inverse of its chance, which makes a sample's loss an
unbiased estimate of the whole. Time is O(nk), plus the square of the sample's size.
"""

import numpy as np

from fastclust._bindings import core
from fastclust._types import Floats, Indices
from fastclust.partition._medoids import Problem, Solution, source_for

_FRESH_SAMPLES = 3  # searched from random medoids, to reach different local optima
_REFINING_SAMPLES = 2  # searched from the best medoids so far
_LEAST_PRIORITY = 1e-100  # so that candidates of no weight can fill up a sample
_BLOCK = 1 << 16  # candidates that are sorted at a time


def _sample_size(k: int) -> int:
    return 4000 + 40 * k


def _threshold(priorities: Floats, count: int) -> float:
    """Return the value that `count` of the priorities exceed, or 0 if there are no more."""
    if count >= len(priorities):
        return 0.0
    return float(np.partition(priorities, -count - 1)[-count - 1])


def _central_candidates(problem: Problem, best: Solution, count: int) -> Indices:
    """Return the candidates nearest each medoid, about `count` in all."""
    quota, kept = count // problem.k, problem.candidates[:0]
    limits = np.full(problem.k, np.inf)  # the greatest distance kept, in a cluster that is full
    for first in range(0, len(problem.candidates), _BLOCK):
        rows = problem.candidates[first : first + _BLOCK]
        rows = np.append(kept, rows[best.distances[rows] < limits[best.labels[rows]]])
        rows = rows[np.lexsort((best.distances[rows], best.labels[rows]))]
        labels = best.labels[rows]
        ranks = np.arange(len(rows)) - np.searchsorted(labels, np.arange(problem.k))[labels]
        kept, last = rows[ranks < quota], rows[ranks == quota - 1]
        limits[best.labels[last]] = best.distances[last]
    return kept


def _draw(
    problem: Problem, best: Solution, random: np.random.RandomState, also: Indices
) -> tuple[Indices, Floats]:
    """Return ascending rows and their weights, by priority sampling (Duffield and others 2007)."""
    n, size = problem.source.n, _sample_size(problem.k)
    weights = np.ones(n) if problem.weights is None else problem.weights
    importance = weights / weights.max()  # so that the sum cannot overflow
    importance /= importance.sum()
    if best.loss > 0:
        importance += weights * best.distances / best.loss
    uniforms = 1 - random.random_sample(n)
    priorities = importance / uniforms
    threshold = _threshold(priorities, size)
    is_drawn = priorities > threshold

    # Rows that are there only to be tried as medoids weigh nothing.
    is_included = is_drawn.copy()
    is_included[best.medoids] = True
    is_included[also] = True
    turns = np.maximum(priorities, _LEAST_PRIORITY * uniforms)[problem.candidates]
    is_included[problem.candidates[turns > _threshold(turns, size)]] = True
    rows = np.flatnonzero(is_included)

    drawn = rows[is_drawn[rows]]
    sample_weights = np.zeros(len(rows))
    sample_weights[is_drawn[rows]] = weights[drawn] * np.maximum(
        threshold / importance[drawn], 1
    )
    return rows, sample_weights


def _sample(job: core.Job, problem: Problem, rows: Indices, weights: Floats) -> Problem:
    source = source_for(job, core.subset(job, problem.source, rows))
    candidates = np.flatnonzero(np.isin(rows, problem.candidates))
    return Problem(source, problem.k, candidates, weights, row_numbers=rows)


def clara(job: core.Job, problem: Problem, random: np.random.RandomState) -> Solution:
    if problem.source.is_stored:  # then it costs little to check what no sample will hold
        core.validate(job, problem.source, squared=True)
    first = random.choice(problem.candidates, problem.k, replace=False)
    best = problem.solution(job, np.sort(first))
    for turn in range(_FRESH_SAMPLES + _REFINING_SAMPLES):
        is_fresh = turn < _FRESH_SAMPLES
        also = best.medoids
        if not is_fresh:  # few rows make good medoids, and a sample would miss most of them
            also = _central_candidates(problem, best, _sample_size(problem.k) // 2)
        with np.errstate(under="ignore"):
            rows, weights = _draw(problem, best, random, also)
        start = None if is_fresh else np.searchsorted(rows, best.medoids)
        medoids = _sample(job, problem, rows, weights).fasterpam(job, random, start)
        found = problem.solution(job, rows[medoids])
        if found.loss < best.loss:
            best = found
    return best
