// Complete linkage from the clusters' rings of members.
#pragma once

#include "vector/search.h"

// The largest squared distance between members of two slots, or any one that is over `limit`.
double fc_farthest_members(const fc_clusters *c, fc_index a, fc_index b, double limit,
                           int worker);

// So many clusters have a table of costs twice as large as the points.
FC_INLINE fc_index fc_members_capacity(const fc_clusters *c) {
    return (fc_index)(2 * sqrt((double)(c->count * c->points.d)));
}

// Takes over from the sieve, when no more than that are left. NULL on failure.
fc_search *fc_members_new(fc_clusters *c);
