#include "graph/dendrogram.h"

#include "base/sort.h"

enum { AHEAD = 16 };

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

void fc_write_linkage(fc_job *job, const fc_edge *merges, fc_index n, bool sort, double *Z) {
    const fc_best *order = order_of(job, merges, n, sort);
    member *members = FC_NEW(job, member, n);
    if (fc_failed(job))
        return;
    for (fc_index i = 0; i < n; i++)
        members[i] = (member){-1, i};

    for (fc_index k = 0; k < n - 1; k++, Z += 4) {
        if (k + 2 * AHEAD < n - 1) {
            __builtin_prefetch(&merges[order[k + 2 * AHEAD].index]);
            __builtin_prefetch(&members[merges[order[k + AHEAD].index].a]);
            __builtin_prefetch(&members[merges[order[k + AHEAD].index].b]);
        }
        fc_edge merge = merges[order[k].index];
        const fc_index a = root_of(members, merge.a);
        const fc_index b = root_of(members, merge.b);
        fc_index size = -members[a].parent - members[b].parent;
        Z[0] = (double)fc_min(members[a].node, members[b].node);
        Z[1] = (double)fc_max(members[a].node, members[b].node);
        Z[2] = merge.height;
        Z[3] = (double)size;
        fc_index larger = members[a].parent < members[b].parent ? a : b;
        members[a + b - larger].parent = larger;
        members[larger] = (member){-size, n + k};
    }
}
