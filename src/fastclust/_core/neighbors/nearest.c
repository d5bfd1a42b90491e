// Duplicates share one query. It finds one neighbour more, among rows that include their own,
// and each of them then leaves itself out.
//
// Where a cost does not tell the distance to the bit, candidates wait in order of cost. Most
// drop out, and the metric measures the rest together.
#include "neighbors/nearest.h"

#include "base/sort.h"

enum {
    MOST_INSERTED = 128, // beyond which it is faster to gather neighbours and then sort them
    MOST_WAITING = 32,
};

typedef struct {
    fc_neighbor_index *index;
    fc_index k;
    fc_index wanted; // rows that a query keeps
    fc_index *rows;  // NULL if only the k-th distance is wanted
    double *distances;
} search;

// A query's scratch.
typedef struct {
    fc_index count;
    fc_index n_waiting;
    fc_best waiting[MOST_WAITING]; // costs and points, ascending
    fc_best worst;   // of those wanted, once there are enough; nothing worse is kept
    fc_best found[]; // room for twice those wanted, and as many again to sort them
} neighbors;

static void sort_and_trim(neighbors *n, fc_index wanted) {
    fc_best *buffer = n->found + 2 * wanted;
    fc_sort_with_buffer(n->found, buffer, n->count);
    // Each run of equal distances is then sorted by row.
    for (fc_index first = 0, end; first < fc_min(n->count, wanted); first = end) {
        const double distance = n->found[first].value;
        for (end = first; end < n->count && n->found[end].value == distance; end++)
            n->found[end].value = (double)n->found[end].index;
        if (end - first > 1)
            fc_sort_with_buffer(n->found + first, buffer, end - first);
        for (fc_index k = first; k < end; k++)
            n->found[k].value = distance;
    }
    n->count = fc_min(n->count, wanted);
}

FC_INLINE void add(neighbors *n, fc_index wanted, fc_best neighbor) {
    if (wanted > MOST_INSERTED) {
        n->found[n->count++] = neighbor;
        if (n->count < (n->worst.index == INT64_MAX ? wanted : 2 * wanted))
            return;
        sort_and_trim(n, wanted);
    } else {
        fc_index at = fc_min(n->count, wanted - 1);
        n->count = at + 1;
        for (; at > 0 && fc_beats(neighbor, n->found[at - 1]); at--)
            n->found[at] = n->found[at - 1];
        n->found[at] = neighbor;
    }
    if (n->count == wanted)
        n->worst = n->found[wanted - 1];
}

FC_INLINE void add_rows_of(const search *s, fc_query *query, fc_index point, double distance) {
    neighbors *n = query->scratch;
    for (fc_index row = s->index->row[point];
         row != FC_NONE && fc_beats((fc_best){distance, row}, n->worst);
         row = fc_next_row(s->index, row))
        add(n, s->wanted, (fc_best){distance, row});
    if (n->worst.value < INFINITY)
        query->limit = fc_lesser(fc_cost_limit(&s->index->space, n->worst.value), query->limit);
}

static bool begin(fc_query *query) {
    const search *s = query->collector->context;
    neighbors *n = query->scratch;
    n->count = 0;
    n->n_waiting = 0;
    n->worst = (fc_best){INFINITY, INT64_MAX};
    if (query->point == FC_NONE)
        return true;
    add_rows_of(s, query, query->point, 0);
    if (s->rows) { // the answer goes to a random place, so fetch that during the search
        const fc_index start = s->index->row[query->point] * s->k;
        for (fc_index at = start; at < start + fc_min(s->k, 32) + 7; at += 8) {
            __builtin_prefetch(s->rows + at, 1);
            __builtin_prefetch(s->distances + at, 1);
        }
    }
    return true;
}

static void visit(fc_query *query, fc_best candidate) {
    const search *s = query->collector->context;
    add_rows_of(s, query, candidate.index, fc_distance_to(s->index, query, candidate));
}

static void measure_waiting(const search *s, fc_query *query) {
    neighbors *n = query->scratch;
    fc_index rows[MOST_WAITING];
    double distances[MOST_WAITING];
    fc_index count = 0;
    for (; count < n->n_waiting && n->waiting[count].value <= query->limit; count++)
        rows[count] = s->index->row[n->waiting[count].index];
    n->n_waiting = 0;
    if (count > 0)
        fc_ask_metric_of_rows(s->index, query, rows, count, distances);
    for (fc_index k = 0; k < count; k++)
        add_rows_of(s, query, n->waiting[k].index, distances[k]);
}

static void visit_inexact(fc_query *query, fc_best candidate) {
    const search *s = query->collector->context;
    const fc_space *space = &s->index->space;
    neighbors *n = query->scratch;
    fc_index at = n->n_waiting++;
    for (; at > 0 && candidate.value < n->waiting[at - 1].value; at--)
        n->waiting[at] = n->waiting[at - 1];
    n->waiting[at] = candidate;
    if (n->n_waiting >= s->k && space->geometry != FC_MINKOWSKI)
        query->limit = fc_lesser(fc_tie_limit(space, n->waiting[s->k - 1].value), query->limit);
    while (n->n_waiting > 0 && n->waiting[n->n_waiting - 1].value > query->limit)
        n->n_waiting--;
    if (n->n_waiting == (space->geometry == FC_MINKOWSKI ? 8 : MOST_WAITING))
        measure_waiting(s, query);
}

// Writes the first k that are not the row `own`.
FC_INLINE void write_row(const search *s, const neighbors *n, fc_index row, fc_index own) {
    if (!s->rows) {
        s->distances[row] = n->worst.value;
        return;
    }
    const fc_best *next = n->found;
    for (fc_index at = row * s->k; at < (row + 1) * s->k; at++, next++) {
        next += next->index == own;
        s->rows[at] = next->index;
        s->distances[at] = next->value;
    }
}

static void end(fc_query *query) {
    const search *s = query->collector->context;
    neighbors *n = query->scratch;
    if (n->n_waiting > 0)
        measure_waiting(s, query);
    if (n->count < s->wanted) {
        fc_fail(s->index->job, FC_CHANGED);
        return;
    }
    if (s->wanted > MOST_INSERTED) {
        sort_and_trim(n, s->wanted);
        n->worst = n->found[s->wanted - 1];
    }
    if (query->point == FC_NONE) {
        write_row(s, n, query->row, FC_NONE);
        return;
    }
    for (fc_index row = s->index->row[query->point]; row != FC_NONE;
         row = fc_next_row(s->index, row))
        write_row(s, n, row, row);
}

void fc_nearest_neighbors(fc_neighbor_index *index, fc_index k, fc_index *rows,
                          double *distances) {
    search s = {index, k, index->outside ? k : k + 1, rows, distances};
    const fc_collector collector = {
        .context = &s,
        .begin = begin,
        .visit = fc_tells_distance(index, 1) ? visit : visit_inexact,
        .end = end,
        .expected = k,
        .scratch_bytes = (fc_index)(sizeof(neighbors) + 4 * (size_t)s.wanted * sizeof(fc_best)),
    };
    if (index->outside)
        fc_search_outside(index, &collector);
    else
        fc_search_all(index, &collector);
}

void fc_kth_distances(fc_neighbor_index *index, fc_index k, double *distances) {
    fc_nearest_neighbors(index, k, NULL, distances);
}
