// The live clusters, each in a slot, and what is known of their nearest neighbours.
//
// A cost is a squared height. With `gap` the squared distance between two centroids,
//
//     cost = (gap + spread_a + spread_b) / (lightness_a + lightness_b).
//
// For Ward, lightness is 1 / (2 size); otherwise it is 1/2. For average linkage, spread is the
// members' mean squared distance from the centroid. Complete linkage has the same spread, which
// makes the formula a lower bound. Otherwise spread is 0.
#pragma once

#include "graph/dendrogram.h"
#include "vector/vector.h"

// Searches look this far beyond their best candidate, which covers the rounding of their
// bounds, and a runner-up within it is nearly tied. That must allow for pdist's cosines, which
// err by more than fc_is_clear() does. Heights cannot afford so wide a margin: any two of n can
// be close by chance, where a search has only one runner-up.
#define FC_SLACK (1 + 0x1p-36)

#define FC_DEAD INT64_MAX

// Slot `gone` merges into slot `kept`.
typedef struct {
    fc_index kept, gone;
    fc_index number; // among the merges
} fc_pair;

// Far from the origin a stored centroid would lose the digits that tell neighbours apart. So it
// is one member plus an offset, and the two parts are subtracted separately.
typedef struct {
    const double *anchor, *offset;
} fc_centroid;

typedef struct {
    fc_job *job;
    fc_points points;
    fc_method method;
    bool strict;
    fc_edge *merges;
    fc_index n_merges;

    fc_index count;      // of slots
    fc_index *row;       // of the anchor
    fc_index *neighbour; // the nearest slot, or FC_NONE
    double *reach;       // the cost of merging with it; once stale, a lower bound

    // Single linkage leaves each point in its slot, and labels it.
    fc_index *component;
    _Atomic fc_index *leader; // of each component: the slot with the least reach so far

    // The other methods.
    double *size, *spread, *lightness, *height; // spread is infinite in a dead slot
    fc_index *born, *seen; // n_merges when the slot last changed, and last searched

    // Complete linkage needs the members: in a ring of slots, or as a node in a family.
    fc_index *next, *node;
    struct fc_family *family;
} fc_clusters;

// A search in progress.
typedef struct {
    fc_best best;
    double runner_up;
} fc_finding;

#define FC_NO_FINDING ((fc_finding){FC_NO_BEST, INFINITY})

// Merges equal rows at height 0 and lists the first of each kind in `row`. If `weights` is not
// NULL, a row's weight goes to the first of its kind.
void fc_merge_duplicates(fc_clusters *c, double *weights);

// Gives each row in `row` a slot. Arrays are padded with dead slots to a multiple of `padding`.
void fc_clusters_open(fc_clusters *c, fc_index padding);

// Keeps only the live slots order[0].index, order[1].index, ..., renumbered from 0.
void fc_clusters_reorder(fc_clusters *c, const fc_best *order, fc_index padding);

// Records that slot a merges with its neighbour. The search must then be told of the pair.
fc_pair fc_clusters_link(fc_clusters *c, fc_index a);

// Works out the union's size, spread and offset. Features are `stride` doubles apart.
void fc_clusters_unite(fc_clusters *c, fc_pair pair, fc_centroid kept, fc_centroid gone,
                       fc_index stride, double *offset);

FC_INLINE fc_index fc_live(const fc_clusters *c) { return c->points.n - c->n_merges; }

FC_INLINE const double *fc_anchor(const fc_clusters *c, fc_index slot) {
    return c->points.rows + c->row[slot] * c->points.d;
}

// Whether a live slot's neighbour is still as it was found.
FC_INLINE bool fc_is_current(const fc_clusters *c, fc_index slot) {
    return c->neighbour[slot] != FC_NONE && c->born[c->neighbour[slot]] <= c->seen[slot];
}

// The cost above which a slot's neighbour is of no interest.
FC_INLINE double fc_horizon(const fc_clusters *c, fc_index slot) {
    return c->component ? c->reach[atomic_load(&c->leader[c->component[slot]])] : DBL_MAX;
}

FC_INLINE bool fc_needs_search(const fc_clusters *c, fc_index slot) {
    if (c->component)
        return (c->neighbour[slot] == FC_NONE) & (c->reach[slot] <= fc_horizon(c, slot));
    return c->born[slot] != FC_DEAD && !fc_is_current(c, slot);
}

// Outside the kd-tree, the tied neighbour of least rank wins, and findings hold ranks. Applied
// to a rank, this gives the slot back. Components that all choose the lowest slot join in one
// round; clusters that did so would make one pair, so they take the number that differs least.
FC_INLINE fc_index fc_rank(const fc_clusters *c, fc_index slot, fc_index other) {
    return c->component ? other : slot ^ other;
}

FC_INLINE void fc_consider(fc_finding *f, fc_best candidate) {
    f->runner_up = fc_lesser(f->runner_up, fc_greater(f->best.value, candidate.value));
    f->best = fc_better(candidate, f->best);
}

// Makes a point the leader of its component, unless another has a shorter way out.
FC_INLINE void fc_nominate(fc_clusters *c, fc_index slot) {
    _Atomic fc_index *leader = &c->leader[c->component[slot]];
    fc_index rival = *leader;
    while (fc_beats((fc_best){c->reach[slot], slot}, (fc_best){c->reach[rival], rival}) &&
           !atomic_compare_exchange_weak(leader, &rival, slot)) {
    }
}

// Ends a search. Every engine's neighbours pass this one check for ties.
FC_INLINE void fc_settle(fc_clusters *c, fc_index slot, fc_finding f) {
    c->reach[slot] = f.best.value, c->neighbour[slot] = f.best.index;
    if (f.best.value < 0x1p-900)
        fc_fail(c->job, FC_GAVE_UP);
    if (c->component) { // ties matter to a spanning tree only if they show in its heights
        fc_nominate(c, slot);
        return;
    }
    c->seen[slot] = c->n_merges;
    if (c->strict && f.runner_up <= f.best.value * FC_SLACK)
        fc_fail(c->job, FC_GAVE_UP);
}
