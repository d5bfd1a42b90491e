// One step of divisive clustering: growing a splinter group out of a group.
#pragma once

#include "distance/block.h"

// What a row has been seen to be. Both facts stay true in every smaller group.
typedef struct {
    fc_index twin; // a row with the very same distances, maybe itself; FC_NONE if unknown
    double level;  // its distance to every other row, if they are all equal; or else NaN
    fc_index seen; // the last decision in which it, or a twin, was weighed
} fc_likeness;

// The arrays have one entry for each member of the group being split.
typedef struct {
    fc_job *job;
    fc_block block; // the members, in row order
    int workers;

    double *totals;      // sums of distances to the group; NaN once in the splinter group
    double reach, drift; // bounds on the size of any distance, and on the error of any total

    double *to_splinter; // sums of distances to the splinter group
    fc_index moved;      // its size
    double diameter;     // the greatest distance from any of its members

    double *scores, *line, *other_line;
    fc_likeness *likeness; // by row
    fc_index decisions;
    double widest; // `reach` for the whole source
    double spent;  // distances read in fresh sums; infinite once `exact` has been looked into
    bool exact;    // no sum of the source's distances rounds
    struct fc_share *shares;
} fc_splinter;

fc_splinter fc_splinter_new(fc_job *job, const fc_source *source);

// Splits the block's rows, given `totals`, `reach` and `drift`. Both parts get a member.
void fc_splinter_grow(fc_splinter *s);

// A bound on the rounding error in a sum of `count` distances.
FC_INLINE double fc_sum_error(fc_index count, double reach) {
    return (double)count * (double)count * DBL_EPSILON * reach;
}
