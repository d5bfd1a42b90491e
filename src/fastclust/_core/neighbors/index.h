// The neighbour index: exact searches among a source's rows, under any metric.
//
// The index holds points, and a collector (kernels/collector.h) says what is wanted of them.
// A point is a row together with its duplicates. The cost between two points is their squared
// Euclidean distance g (space.h), unless the index has been given one of these:
//
//   components   max(g, core_a, core_b), and infinite within a component;
//   centroids    (g + variance_a + variance_b) / (inverse_weight_a + inverse_weight_b).
//
// It is a kd-tree, brute force behind a low-precision filter, plain brute force, or for sparse
// rows an inverted index.
#pragma once

#include "distance/block.h"
#include "kernels/collector.h"
#include "kernels/filter.h"
#include "neighbors/space.h"

typedef enum {
    FC_ANY_INDEX,
    FC_KD_TREE,
    FC_FILTERED_BYTES,
    FC_FILTERED_FLOATS,
    FC_BRUTE_FORCE,
    FC_INVERTED_INDEX, // like brute force it has no geometry: a cost is the metric's distance
} fc_index_kind;

typedef struct {
    fc_index_kind *kind;    // unless NULL, the kind to build, and afterwards the kind built
    const fc_rows *outside; // the rows from outside that will be queries, or NULL
    fc_index expected;      // neighbours that a search will want
    double search_cost;     // in the kd-tree, if that is more than for plain distances
    bool keeps_duplicates;  // as points of their own
    bool needs_geometry;    // gives up rather than use plain brute force,
    bool needs_kd_tree;     // or a filter
} fc_index_options;

// Point `gone` has merged into point `kept`, whose centroid has changed. If it is FC_NONE, only
// the variance or the inverse weight has.
typedef struct {
    fc_index kept, gone;
    double share; // of `gone` in the new centroid
} fc_change;

typedef struct fc_neighbor_index fc_neighbor_index;

// What each kind of index implements.
typedef struct {
    void (*search_all)(fc_neighbor_index *, const fc_collector *, const fc_rows *outside);
    void (*search_one)(fc_neighbor_index *, const fc_collector *, fc_index point);
    void (*read_terms)(fc_neighbor_index *); // of all the points
    void (*read_changes)(fc_neighbor_index *, const fc_change *, fc_index count);
} fc_index_methods;

struct fc_neighbor_index {
    fc_job *job;
    const fc_source *source;
    const fc_rows *outside;
    fc_space space;
    fc_index_kind kind;
    bool is_exact; // fc_distance_at() gives the metric's bits, for any cost that is not tiny
    int workers;   // the most that a search uses

    fc_index count;     // of points, which a kd-tree numbers so that near ones are close
    fc_index *row;      // each point's lowest row
    fc_index *next_row; // by row: its next duplicate, or FC_NONE. NULL if there are none
    fc_rows anchors;    // each point's coordinates

    // By point, and NULL until asked for.
    fc_index *component;
    double *core;
    double **offset;  // of the centroid from the anchor, or NULL where there is none
    double *variance; // if negative, there is none, and this is minus a squared radius
    double *inverse_weight;
    fc_index *merged_into; // disjoint sets
    fc_index live;         // points that have not merged into another

    // No change lowers a cost, and a union's is at least the mean of its parts', by their
    // shares.
    bool is_reducible;

    fc_block *blocks; // for each worker, to ask the metric
    const fc_index_methods *methods;
    void *state;
};

// NULL if the job has failed or given up.
fc_neighbor_index *fc_neighbor_index_new(fc_job *, const fc_source *, fc_index_options);

// Runs a query for each live point, in parallel,
FC_INLINE void fc_search_all(fc_neighbor_index *index, const fc_collector *collector) {
    index->methods->search_all(index, collector, NULL);
}

// or for each row from outside, whose costs are always plain distances,
FC_INLINE void fc_search_outside(fc_neighbor_index *index, const fc_collector *collector) {
    index->methods->search_all(index, collector, index->outside);
}

// or for one point. The collector has no scratch, and the index is not plain brute force.
FC_INLINE void fc_search_one(fc_neighbor_index *index, const fc_collector *collector,
                             fc_index point) {
    index->methods->search_one(index, collector, point);
}

// Makes room for `component` and, if asked, `core`. After filling them in, and after every
// change, call fc_terms_changed(). Components may only grow, and core costs may not change.
void fc_use_components(fc_neighbor_index *index, bool with_cores);

// Makes room for the terms of centroids, and gives each point those of a plain distance. After
// any change, call fc_terms_changed() or fc_points_changed(). Not for plain brute force.
void fc_use_centroids(fc_neighbor_index *index, bool is_reducible);

FC_INLINE void fc_terms_changed(fc_neighbor_index *index) {
    if (!fc_failed(index->job))
        index->methods->read_terms(index);
}

void fc_points_changed(fc_neighbor_index *index, const fc_change *changes, fc_index count);

// Once half the points have merged, a kd-tree is better built afresh from the rest. If this
// returns true it has been, and point p is the one that was old_number[p].
bool fc_renumber_points(fc_neighbor_index *index, fc_index *old_number);

FC_INLINE fc_index fc_next_row(const fc_neighbor_index *index, fc_index row) {
    return index->next_row ? index->next_row[row] : FC_NONE;
}

FC_INLINE fc_centroid fc_centroid_of(const fc_neighbor_index *index, fc_index point) {
    return (fc_centroid){fc_row_bytes(&index->anchors, point),
                         index->offset ? index->offset[point] : NULL, index->anchors.dtype};
}

FC_INLINE double fc_squared_distance(const fc_neighbor_index *index, fc_centroid x,
                                     fc_centroid y) {
    // Field by field, since a whole struct would be read in wider pieces than it was written.
    return fc_filter()->squared_distance(&(fc_centroid){x.anchor, x.offset, x.dtype},
                                         &(fc_centroid){y.anchor, y.offset, y.dtype},
                                         index->space.scales, index->space.d);
}

// The metric's distances from a query to some rows, with the bits of cdist. Up to eight take as
// long as one.
void fc_ask_metric_of_rows(const fc_neighbor_index *index, const fc_query *query,
                           const fc_index *rows, fc_index count, double *distances);

FC_INLINE double fc_ask_metric(const fc_neighbor_index *index, const fc_query *query,
                               fc_index point) {
    double distance;
    fc_ask_metric_of_rows(index, query, &index->row[point], 1, &distance);
    return distance;
}

// Whether fc_distance_at() gives the metric's bits for this cost.
FC_INLINE bool fc_tells_distance(const fc_neighbor_index *index, double cost) {
    return index->space.geometry == FC_NO_GEOMETRY || (index->is_exact && cost > FC_TINY_COST);
}

// The metric's distance to a candidate whose cost is a plain distance.
FC_INLINE double fc_distance_to(const fc_neighbor_index *index, const fc_query *query,
                                fc_best candidate) {
    if (fc_tells_distance(index, candidate.value))
        return fc_distance_at(&index->space, candidate.value);
    return fc_ask_metric(index, query, candidate.index);
}
