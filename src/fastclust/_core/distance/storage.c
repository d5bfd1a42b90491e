#include "distance/storage.h"

// Nanoseconds a pair. They fit the crossovers measured under Euclidean distance: 40 columns for
// the nearest-neighbour chain and for PAM, 24 for DIANA, and 12 for centroid linkage.
static const double WRITE = 4.4; // into memory that the process has not touched before
static const double FETCH = 1.2;

// A lone row streams every point past the processor, where a tile reuses each many times.
static const double ROW_SLOWDOWN = 2;

// The triangle must leave room for the algorithm's own memory.
static double with_headroom(double bytes) { return (bytes <= 0x1p30 ? 1.5 : 1.1) * bytes; }

bool fc_worth_storing(fc_job *job, const fc_source *source, fc_access access) {
    const double bytes = sizeof(double) * (double)fc_pairs(source->n);
    if (source->stored || source->n < 2 || (access.budget > 0 && bytes > access.budget))
        return false;
    const double cost = source->metric.cost;
    const double computing = access.reads * cost * (access.by_rows ? ROW_SLOWDOWN : 1);
    const double storing = cost + WRITE + access.reads * FETCH;
    return storing < computing && fc_fits(job, with_headroom(bytes));
}
