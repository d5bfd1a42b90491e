// Clusters as points of the neighbour index, and what is known of their nearest neighbours.
//
// The cost of a merge is its squared height, or under the squared metrics a multiple of the
// height itself. With g the squared distance between the two centroids, it is
//
//     (g + variance_a + variance_b) / (inverse_weight_a + inverse_weight_b).
//
// For Ward the inverse weight is 1 / (2 size), and otherwise 1/2. For average linkage the
// variance is the members' mean squared distance from their centroid. Complete linkage has the
// same, which makes the formula a lower bound. Otherwise it is 0.
//
// Far from the origin a stored centroid would lose the digits that tell neighbours apart. So it
// is one member, the anchor, plus an offset, and the two parts are subtracted separately.
#pragma once

#include "hierarchy/centroids/engines.h"
#include "hierarchy/centroids/farthest.h"

typedef struct {
    double size;
    double cost;         // of merging with the neighbour
    int32_t neighbor;    // the nearest point, or FC_NONE
    int32_t changed_at;  // FC_MERGED once it has merged into another
    int32_t searched_at; // for its neighbour
    bool is_tied;        // another point costs nearly the same
} fc_cluster;

enum { FC_MERGED = INT32_MAX };

typedef struct {
    fc_job *job;
    fc_neighbor_index *index;
    fc_method method;
    int32_t n_changes;    // so far, which serves as the time
    fc_cluster *at;       // by point
    fc_index *old_number; // of each point, at the last renumbering
    double *free_offsets;
    double **rooms;                 // for the offsets of the unions being made
    fc_bounding_hierarchy *members; // for complete linkage
    fc_collector nearest;
} fc_centroids;

// Each point starts with the weight of all its rows. NULL if the job has failed or given up.
fc_centroids *fc_centroids_new(fc_job *job, const fc_source *source,
                               fc_linkage_options options);

// For a point that the index has not yet been told of, or that fc_points_changed() will name.
void fc_set_size(fc_centroids *c, fc_index point, double size);

// Notes that two points will merge. Several pairs may be noted before they are united.
fc_change fc_note_merge(fc_centroids *c, fc_index a, fc_index b);
void fc_unite(fc_centroids *c, const fc_change *merges, fc_index count);

// fc_renumber_points() for the clusters too. An engine then reads `old_number`.
bool fc_renumber_centroids(fc_centroids *c);

// Whether a point's neighbour is still as it was found.
FC_INLINE bool fc_is_current(const fc_centroids *c, fc_index point) {
    const fc_index neighbor = c->at[point].neighbor;
    return neighbor != FC_NONE && c->at[neighbor].changed_at <= c->at[point].searched_at;
}

// These find the neighbours that are not current, of all points or of one.
void fc_update_neighbors(fc_centroids *c);
bool fc_update_neighbor(fc_centroids *c, fc_index point); // false if the job has failed

// The cost from a query to a candidate of the index, or infinity if that is over the limit.
FC_INLINE double fc_full_cost(const fc_centroids *c, const fc_query *query, fc_best other) {
    if (!c->members)
        return other.value;
    return fc_farthest(c->members, query->point, other.index, query->limit, query->worker);
}

// The height at which two points would merge at this cost. Complete linkage gets the metric's
// own bits.
double fc_height_of(fc_centroids *c, fc_index a, fc_index b, double cost);

// For engines with free ties: merges each point's rows at height 0, and returns how many merges
// that makes.
fc_index fc_merge_duplicates(const fc_centroids *c, fc_edge *merges);
