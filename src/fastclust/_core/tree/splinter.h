// One step of divisive clustering: the splinter group of Macnaughton-Smith and others (1964).
//
// The member with the largest sum of distances to its group leaves first. Another member's
// excess is its mean distance to the rest, less its mean distance to the splinter group. The
// member with the largest excess follows, while that is positive. A move reads one row: O(m) in
// a group of m.
#pragma once

#include "distance/block.h"

// A group that is being split. The arrays have an entry for each member.
typedef struct {
    fc_job *job;
    fc_block members; // in row order

    // The caller provides these.
    double *totals;       // sums of distances to the group; set to NaN when a member moves
    double total_error;   // a bound on the rounding error in any of them
    double max_distance;  // a bound on the magnitude of any distance in the group
    double max_of_source; // and of any in the whole source

    fc_index n_moved;
    double *to_splinter; // sums of distances to the splinter group
    double diameter;     // the greatest distance from any of the splinter group's members

    double *scores; // minus the totals, and then minus the excesses; the least moves next
    double *row;    // scratch
    int workers;
    struct fc_column_result *results; // one a worker
    struct fc_tie_breaker *ties;
} fc_splinter;

fc_splinter fc_splinter_new(fc_job *job, const fc_source *source);

// Grows the splinter group. Unless the job fails, both parts get at least one member.
void fc_splinter_grow(fc_splinter *s);

// A bound on the rounding error in a sum of `count` distances.
FC_INLINE double fc_sum_error(fc_index count, double max_distance) {
    return (double)count * (double)count * DBL_EPSILON * max_distance;
}
