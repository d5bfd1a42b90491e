#include "graph/dendrogram.h"

#include "base/sort.h"
#include "base/threads.h"

enum { AHEAD = 16, RUN = 1 << 15 };

// A row's place in the disjoint sets. At a root, `parent` is minus the size.
typedef struct {
    fc_index parent, node;
} member;

// With path halving.
static fc_index root_of(member *members, fc_index i) {
    while (members[i].parent >= 0) {
        const fc_index grandparent = members[members[i].parent].parent;
        if (grandparent >= 0)
            members[i].parent = grandparent;
        i = members[i].parent;
    }
    return i;
}

static fc_best *order_of(fc_job *job, const fc_edge *merges, fc_index n, bool sort) {
    fc_best *order = FC_NEW(job, fc_best, n - 1);
    for (fc_index k = 0; order && k < n - 1; k++)
        order[k] = (fc_best){merges[k].height, k};
    if (order && sort)
        fc_sort(job, order, n - 1);
    return order;
}

void fc_require_distinct_heights(fc_job *job, const fc_edge *merges, fc_index n) {
    const fc_best *order = order_of(job, merges, n, true);
    for (fc_index k = 1; k < n - 1 && !fc_failed(job); k++)
        if (!fc_is_clear(order[k - 1].value, order[k].value))
            fc_fail(job, FC_GAVE_UP);
}

typedef struct {
    const fc_edge *merges;
    const fc_best *order;
    member *members;
    double *Z;
    fc_index n;
} labelling;

// Writes the merges in order, each with its two rows in place of its two nodes.
static void write_edges(void *context, fc_index task, int worker) {
    (void)worker;
    const labelling l = *(const labelling *)context;
    const fc_range run = fc_chunk(task, RUN, l.n);
    for (fc_index i = run.begin; i < run.end; i++)
        l.members[i] = (member){-1, i};
    for (fc_index k = run.begin; k < fc_min(run.end, l.n - 1); k++) {
        const fc_edge merge = l.merges[l.order[k].index];
        l.Z[4 * k] = (double)merge.a;
        l.Z[4 * k + 1] = (double)merge.b;
        l.Z[4 * k + 2] = merge.height;
    }
}

// The rows of a merge are anywhere in memory, and so are their parents.
FC_INLINE void prefetch_roots(const member *members, const double *Z) {
    for (int side = 0; side < 2; side++) {
        const fc_index soon = (fc_index)Z[4 * AHEAD + side];
        const fc_index later = (fc_index)Z[8 * AHEAD + side];
        __builtin_prefetch(&members[fc_max(members[soon].parent, 0)]);
        __builtin_prefetch(&members[later]);
    }
}

void fc_write_linkage(fc_job *job, const fc_edge *merges, fc_index n, bool sort, double *Z) {
    member *members = FC_NEW(job, member, n);
    labelling l = {merges, order_of(job, merges, n, sort), members, Z, n};
    if (!fc_parallel(job, fc_start_workers(job, 5 * (double)n), fc_chunks(n, RUN), write_edges,
                     &l))
        return;

    for (fc_index k = 0; k < n - 1; k++, Z += 4) {
        if (k + 2 * AHEAD < n - 1)
            prefetch_roots(members, Z);
        const fc_index a = root_of(members, (fc_index)Z[0]);
        const fc_index b = root_of(members, (fc_index)Z[1]);
        fc_index size = -members[a].parent - members[b].parent;
        Z[0] = (double)fc_min(members[a].node, members[b].node);
        Z[1] = (double)fc_max(members[a].node, members[b].node);
        Z[3] = (double)size;
        fc_index larger = members[a].parent < members[b].parent ? a : b;
        members[a + b - larger].parent = larger;
        members[larger] = (member){-size, n + k};
    }
}
