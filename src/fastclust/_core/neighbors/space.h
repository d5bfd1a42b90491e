// How a metric's distances relate to costs, the squared Euclidean distances that an index
// computes. Costs prune, and the metric decides: so every conversion errs on the safe side.
#pragma once

#include "distance/source.h"

typedef struct {
    fc_geometry geometry; // with FC_NO_GEOMETRY, a cost is the distance itself
    fc_index d;           // the leading columns of a row that are its coordinates
    const double *scales; // of those: the roots of their weights, times `unit`; or NULL
    double unit;          // a power of two that keeps squares in range
    double stretch;       // the most by which the Euclidean distance can exceed the metric's
} fc_space;

// A cost below this may have lost digits to underflow.
#define FC_TINY_COST 0x1p-900

// Far above the relative error of a cost, or of a distance, the cosine's included.
#define FC_COST_ERROR 0x1p-37

// `outside` may be NULL. A row that is not finite fails the job, or with rows from outside
// gives FC_NO_GEOMETRY, so that brute force names the pair.
fc_space fc_space_of(fc_job *job, const fc_source *source, const fc_rows *outside);

// The cost that corresponds to a distance; under Minkowski's metrics, the greatest such.
FC_INLINE double fc_cost_at(const fc_space *space, double distance) {
    switch (space->geometry) {
    case FC_NO_GEOMETRY:
    case FC_SQUARED: return distance;
    case FC_HALF_SQUARED: return 2 * distance;
    case FC_GREAT_CIRCLE: { // the series for 2 sin(x / 2), cut where it is too large
        const double square = distance * distance;
        const double chord = distance * (1 - square / 24 * (1 - square / 80));
        return distance < 3.15 ? chord * chord : 4.1;
    }
    default: {
        const double length = distance * space->unit * space->stretch;
        return length * length;
    }
    }
}

// No pair within this distance costs more.
FC_INLINE double fc_cost_limit(const fc_space *space, double distance) {
    if (space->geometry == FC_NO_GEOMETRY)
        return distance;
    const double absolute_error = space->geometry == FC_GREAT_CIRCLE ? 0x1p-47 : 0x1p-1020;
    return fc_cost_at(space, distance + absolute_error) * (1 + FC_COST_ERROR) + FC_TINY_COST;
}

// A pair that costs more than this is farther than any pair of the given cost, whatever the
// rounding. Not for Minkowski's metrics.
FC_INLINE double fc_tie_limit(const fc_space *space, double cost) {
    double length_error = 0;
    if (space->geometry == FC_GREAT_CIRCLE)
        length_error = 0x1p-46;
    else if (space->unit > 1) // the distances themselves may be subnormal
        length_error = 0x1p-1020 * space->unit;
    const double error = length_error ? length_error * (2 * sqrt(cost) + length_error) : 0;
    return cost * (1 + 2 * FC_COST_ERROR) + error + FC_TINY_COST;
}

// Every pair that costs less than this is within the distance.
double fc_cost_inside(const fc_space *space, double distance);

// The distance that corresponds to a cost, within rounding. Not for Minkowski's metrics.
FC_INLINE double fc_distance_at(const fc_space *space, double cost) {
    switch (space->geometry) {
    case FC_EUCLIDEAN: return sqrt(cost) / space->unit;
    case FC_HALF_SQUARED: return fc_lesser(cost / 2, 2);
    case FC_GREAT_CIRCLE: return 2 * asin(fc_lesser(sqrt(cost) / 2, 1));
    default: return cost;
    }
}
