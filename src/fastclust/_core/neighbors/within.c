#include "neighbors/within.h"

#include <stdlib.h>

enum { MANY = 256 }; // pairs of one row, which take long enough to look for Ctrl-C

typedef struct {
    fc_neighbor_index *index;
    double radius;
    double inside;          // costs below this need no word from the metric to be counted
    fc_index *counts;       // by first row, so far
    const fc_index *starts; // NULL while counting
    fc_best *pairs;
} search;

// A query stands for one row from outside, or for a point's rows.
static fc_index first_row(const search *s, const fc_query *query) {
    return query->point == FC_NONE ? query->row : s->index->row[query->point];
}

static fc_index next_row(const search *s, const fc_query *query, fc_index row) {
    return query->point == FC_NONE ? FC_NONE : fc_next_row(s->index, row);
}

// Pairs each of the query's rows with the point's later rows.
static void add_pairs(const search *s, const fc_query *query, fc_index point, double distance) {
    const fc_neighbor_index *index = s->index;
    fc_index later = index->row[point];
    fc_index count = 0;
    for (fc_index row = later; row != FC_NONE; row = fc_next_row(index, row))
        count++;
    for (fc_index i = first_row(s, query); i != FC_NONE && count > 0;
         i = next_row(s, query, i)) {
        for (; query->point != FC_NONE && count > 0 && later <= i; count--)
            later = fc_next_row(index, later);
        const fc_index before = s->counts[i];
        s->counts[i] += count;
        if (!s->starts)
            continue;
        if (s->starts[i] + s->counts[i] > s->starts[i + 1]) {
            fc_fail(index->job, FC_CHANGED);
            return;
        }
        if (count > MANY && !fc_proceed(index->job, query->worker))
            return;
        fc_best *to = s->pairs + s->starts[i] + before;
        for (fc_index row = later; row != FC_NONE; row = fc_next_row(index, row))
            *to++ = (fc_best){distance, row};
    }
}

static bool begin(fc_query *query) {
    const search *s = query->collector->context;
    query->limit = fc_cost_limit(&s->index->space, s->radius);
    for (fc_index i = first_row(s, query); i != FC_NONE; i = next_row(s, query, i))
        s->counts[i] = 0;
    if (query->point != FC_NONE)
        add_pairs(s, query, query->point, 0);
    return true;
}

static void visit(fc_query *query, fc_best candidate) {
    const search *s = query->collector->context;
    const fc_neighbor_index *index = s->index;
    const fc_index row = index->row[candidate.index];
    if (query->point != FC_NONE && row < index->row[query->point] &&
        fc_next_row(index, row) == FC_NONE)
        return;
    const bool is_only_counted = !s->starts && candidate.value < s->inside;
    const double distance =
        is_only_counted ? s->radius : fc_distance_to(index, query, candidate);
    if (distance <= s->radius)
        add_pairs(s, query, candidate.index, distance);
}

static int compare_rows(const void *a, const void *b) {
    const fc_index x = ((const fc_best *)a)->index;
    const fc_index y = ((const fc_best *)b)->index;
    return (x > y) - (x < y);
}

static void end(fc_query *query) {
    const search *s = query->collector->context;
    if (!s->starts)
        return;
    for (fc_index i = first_row(s, query); i != FC_NONE; i = next_row(s, query, i)) {
        if (s->counts[i] > MANY && !fc_proceed(s->index->job, query->worker))
            return;
        if (s->starts[i] + s->counts[i] != s->starts[i + 1])
            fc_fail(s->index->job, FC_CHANGED);
        else if (s->index->kind != FC_BRUTE_FORCE) // which meets the rows in order
            qsort(s->pairs + s->starts[i], (size_t)s->counts[i], sizeof(fc_best), compare_rows);
    }
}

static void run(search s) {
    s.inside = fc_cost_inside(&s.index->space, s.radius);
    const fc_collector collector = {.context = &s, .begin = begin, .visit = visit, .end = end};
    if (s.index->outside)
        fc_search_outside(s.index, &collector);
    else
        fc_search_all(s.index, &collector);
}

static fc_index first_rows(const fc_neighbor_index *index) {
    return index->outside ? index->outside->n : index->source->n;
}

void fc_count_pairs_within(fc_neighbor_index *index, double radius, fc_index *starts) {
    run((search){index, radius, .counts = starts + 1});
    starts[0] = 0;
    for (fc_index i = 0; i < first_rows(index) && !fc_failed(index->job); i++)
        starts[i + 1] += starts[i];
}

void fc_list_pairs_within(fc_neighbor_index *index, double radius, const fc_index *starts,
                          fc_best *pairs) {
    fc_index *counts = FC_NEW(index->job, fc_index, first_rows(index));
    if (!fc_failed(index->job))
        run((search){index, radius, .counts = counts, .starts = starts, .pairs = pairs});
}
