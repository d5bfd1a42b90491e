"""k-medoids from its definition, on a square matrix, with correctly rounded sums."""

import math


def tie(D):
    return 2 * (len(D) + 2) * math.ulp(1)


def loss(D, medoids):
    return math.fsum(D[:, list(medoids)].min(axis=1))


def first_of_the_best(D, options):
    losses = [loss(D, option) for option in options]
    tied = min(losses) * (1 + tie(D))
    return next(option for option, value in zip(options, losses, strict=True) if value <= tied)


def swaps(medoids, rows):
    return [
        sorted({*medoids, row} - {medoid})
        for row in rows
        if row not in medoids
        for medoid in sorted(medoids)
    ]


def improvement(D, medoids, rows):
    """Return the medoids after the best swap that brings in one of `rows`, if it helps."""
    if options := swaps(medoids, rows):
        best = first_of_the_best(D, options)
        if loss(D, best) < loss(D, medoids) * (1 - tie(D)):
            return best
    return None


def pam(D, k, candidates):
    medoids = []
    while len(medoids) < k:
        options = [[*medoids, row] for row in reversed(candidates) if row not in medoids]
        medoids = first_of_the_best(D, options)
    while better := improvement(D, medoids, candidates):
        medoids = better
    return sorted(medoids)


def fasterpam(D, start, candidates):
    medoids, before = sorted(start), None
    while medoids != before:
        before = medoids
        for row in candidates:
            medoids = improvement(D, medoids, [row]) or medoids
    return medoids
