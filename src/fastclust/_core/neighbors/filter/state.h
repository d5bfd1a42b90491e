// What the parts of the filter share. origins.c chooses local origins, and copies.c rounds the
// points about them. sweep.c, band.c and reach.c bound costs from those copies, and inboxes.c
// lists the least. search.c decides in float64. inheritance.c gives a union its first list.
//
// A sweep bounds the costs from some queries, its rows, to all the points, its columns. The
// columns' copies are packed into panels, one to a vector lane. A point whose bound is within a
// query's limit is a candidate.
#pragma once

#include "kernels/candidate_list.h"
#include "neighbors/kinds.h"

enum { FC_MOST_ORIGINS = 64, FC_END_OF_LIST = FC_NUMBER_MASK };

typedef struct {
    fc_neighbor_index *index;
    fc_copy_format format; // for rows from which their local origin has been subtracted
    fc_index copy_size, panel_size;
    double unit, inverse_unit; // a cost of 1, in the copies' terms, and the reverse
    double weight_unit;        // the greatest inverse weight, which is 1 there
    float resolution;          // a bound below this share of a copy's squared norm says little
    double *rows;              // room for one, for each worker

    fc_index n_origins;
    fc_centroid origins[FC_MOST_ORIGINS];
    fc_copy widest[FC_MOST_ORIGINS]; // the greatest norm and error of each one's copies
    double *apart;                   // the matrix of fc_distance_to_origin() between them

    // By point.
    uint8_t *origin;
    char *copies; // about that origin
    int32_t *column;

    // Each point's candidate list holds lower bounds on its least costs, in order. A point that
    // is not listed, or a union of such, costs at least the last, or the first FC_END_OF_LIST.
    int list_length;
    double *lists;
    fc_index generation; // a list is valid if it was made in this one
    fc_index *listed_in;
    uint8_t *place_in_joint_list; // scratch for inheritance.c

    // The unions that have had no sweep yet, as flags and as a stack.
    bool *awaits_sweep;
    fc_index *unswept;
    fc_index n_unswept;

    // By column. These are the live points, and some that have merged since they were packed.
    fc_index columns;
    fc_index first_column[FC_MOST_ORIGINS + 1]; // of each origin
    int32_t *point;
    char *panels;
    float *variance, *inverse_weight, *core;
    int32_t *component;
    float *limit; // of each list, in a sweep of all pairs

    // The panels that hold an outdated copy, as flags and as a list.
    bool *is_stale;
    fc_index *stale;
    fc_index n_stale;
} fc_filter_state;

// A search in progress, of the index's points or of rows from outside.
typedef struct {
    fc_filter_state *filter;
    const fc_collector *collector;
    const fc_rows *outside;
    double *lists;  // by the query's number
    fc_best *queue; // the queries that are still open: the limit reached, and the number
    fc_index count;
    char *scratch; // for one query a worker
    bool is_probe; // has one worker, so that its counts do not depend on the threads
    _Atomic fc_index evaluations;
} fc_filter_search;

FC_INLINE fc_copy *fc_copy_of(const fc_filter_state *f, fc_index point) {
    return (fc_copy *)(f->copies + point * f->copy_size);
}

FC_INLINE double *fc_list_of(const fc_filter_search *s, fc_index number) {
    return s->lists + number * s->filter->list_length;
}

FC_INLINE fc_centroid fc_query_centroid(const fc_filter_search *s, fc_index number) {
    return s->outside ? (fc_centroid){.anchor = fc_row(s->outside, number)}
                      : fc_centroid_of(s->filter->index, number);
}

// A query's limit, in the copies' terms.
FC_INLINE float fc_float_limit(const fc_filter_state *f, double limit) {
    limit = fc_greater(0, limit) * f->unit * (1 + 0x1p-20) + FLT_MIN;
    return limit < FLT_MAX ? (float)limit : INFINITY;
}

// Without path halving, since several workers look at once.
FC_INLINE fc_index fc_union_of(const fc_neighbor_index *index, fc_index point) {
    while (index->merged_into && index->merged_into[point] != point)
        point = index->merged_into[point];
    return point;
}

// Both parts must have lists.
void fc_inherit_list(fc_filter_state *f, fc_change merge);

// No more workers than the index has room for.
int fc_filter_workers(const fc_filter_state *f, double nanoseconds);

// Sets the origins, each point's choice among them, and the copies' scale.
void fc_choose_origins(fc_filter_state *f);
uint8_t fc_nearest_origin(const fc_filter_state *f, fc_centroid x);

// A lower bound, in the copies' terms.
double fc_distance_to_origin(const fc_filter_state *f, fc_centroid x, fc_index origin);

void fc_round_centroid(const fc_filter_state *f, fc_centroid x, fc_index origin, int worker,
                       fc_copy *copy);
void fc_make_copies(fc_filter_state *f);
void fc_read_filter_terms(fc_filter_state *f);
void fc_update_copies(fc_filter_state *f, const fc_change *changes, fc_index count);

// Before a sweep of so many rows: packs the stale panels, or all the live points if that pays.
void fc_refresh_panels(fc_filter_state *f, fc_index n_rows);

// The float64 cost from a query to a point.
double fc_filter_cost(const fc_filter_search *s, fc_index number, fc_index point);

// Makes the list of every live point, or of the first `count` queries in the queue.
void fc_list_all_pairs(fc_filter_search *s);
void fc_list_queue(fc_filter_search *s, fc_index count);

// Ends the open queries, by trying every point that the copies cannot rule out.
void fc_sweep_exactly(fc_filter_search *s);
