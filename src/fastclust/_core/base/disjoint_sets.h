// Disjoint sets, as an array in which a root is its own parent.
#pragma once

#include "base/job.h"

FC_INLINE fc_index *fc_disjoint_sets_new(fc_job *job, fc_index n) {
    fc_index *parent = FC_NEW(job, fc_index, n);
    for (fc_index i = 0; parent && i < n; i++)
        parent[i] = i;
    return parent;
}

// Finds with path halving.
FC_INLINE fc_index fc_find_root(fc_index *parent, fc_index i) {
    while (parent[i] != i) {
        parent[i] = parent[parent[i]];
        i = parent[i];
    }
    return i;
}
