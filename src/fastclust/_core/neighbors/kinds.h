// The kinds of index, and what they share. Only neighbors/ includes this.
#pragma once

#include "neighbors/index.h"

// Each takes an index whose points are listed, and sets its methods and its state.
void fc_build_kd_tree(fc_neighbor_index *index);
void fc_build_filter(fc_neighbor_index *index, fc_precision precision, fc_index expected);
void fc_build_brute_force(fc_neighbor_index *index);
void fc_build_inverted_index(fc_neighbor_index *index);

// Whether the rows are sparse, and their dot products bound the metric.
bool fc_can_invert(const fc_neighbor_index *index);

// The leaves that a search reads, on average over a few. Each looks for the nearest point in
// another leaf, so that tight groups in many dimensions do not pass for few. Uses up the index.
double fc_probe_kd_tree(fc_neighbor_index *index);

// What a few searches asked of a filter, on average.
typedef struct {
    double unproven;    // the share that needed more than a candidate list
    double evaluations; // of costs in float64
    double visits;      // to points within the limit, which no filter could have ruled out
} fc_filter_probe;

fc_filter_probe fc_probe_filter(fc_neighbor_index *index, fc_index expected);

// Gives a point the terms that keep it out of every search.
FC_INLINE void fc_vacate(fc_neighbor_index *index, fc_index point) {
    index->variance[point] = INFINITY;
    index->inverse_weight[point] = 0;
}

// Starts a query for a point, or for that row if the search is from outside.
FC_INLINE bool fc_begin_query(fc_query *query, const fc_collector *collector, bool is_outside,
                              fc_index number, int worker, void *scratch) {
    *query = (fc_query){.collector = collector,
                        .point = is_outside ? FC_NONE : number,
                        .row = is_outside ? number : FC_NONE,
                        .worker = worker,
                        .scratch = scratch,
                        .limit = INFINITY,
                        .nearest = FC_NO_BEST_TWO};
    return collector->begin(query);
}

// The two kinds of brute force hand over their candidates through these.
//
// Of tied points, one with a component takes the lowest, so that all join in one round. Others
// take the number that differs least from their own, so that many pairs are reciprocal.
FC_INLINE void fc_offer(const fc_neighbor_index *index, fc_query *query, fc_best candidate) {
    if (!(candidate.value <= query->limit))
        return;
    if (query->collector->visit) {
        query->collector->visit(query, candidate);
        return;
    }
    const fc_index own = index->component ? 0 : fc_max(query->point, 0);
    const fc_best_two old = query->nearest;
    const bool wins = fc_beats((fc_best){candidate.value, candidate.index ^ own},
                               (fc_best){old.best.value, old.best.index ^ own});
    query->nearest.runner_up =
        fc_lesser(old.runner_up, fc_greater(candidate.value, old.best.value));
    if (wins || old.best.index == FC_NONE)
        query->nearest.best = candidate;
    // Candidates arrive in an order that depends on the threads, so ties are never ignored.
    const double slack = fc_greater(query->collector->slack, 1);
    query->limit = fc_lesser(candidate.value * slack, query->limit);
}

// No cost that was not offered is below `bound`.
FC_INLINE void fc_end_query(fc_query *query, double bound) {
    if (query->nearest.best.index == FC_NONE)
        query->nearest.best.value = bound;
    if (query->collector->end)
        query->collector->end(query);
}

// Room for this many queries' scratch, each aligned.
FC_INLINE fc_index fc_scratch_stride(const fc_collector *collector) {
    return fc_round_up(collector->scratch_bytes, 64);
}
