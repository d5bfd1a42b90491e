// The index for sparse rows: one inverted index of them all. Each row is a point, and a cost is
// the metric's own distance.
//
// A query sums its dot products with the points that share a column with it, and meets no
// others. A point within the limit has a product above a bound, so few are measured. They are
// sought in the query's rarest columns first, which soon gives a tight limit, and not at all in
// common columns that together cannot reach the bound (after MaxScore: Turtle and Flood 1995).
// Points with no positive product are read only if the limit is wide enough to hold one.
#include <stdlib.h>

#include "base/safe_scale.h"
#include "base/threads.h"
#include "distance/sparse.h"
#include "neighbors/kinds.h"

enum { QUERIES_PER_TASK = 64 };

typedef struct {
    fc_inverted_index lists;
    double *squares; // of each point's length
    double least_square, greatest_square;
    bool are_units; // which saves a cache miss for each square
} inverted;

// One of a query's columns.
typedef struct {
    fc_range postings;
    double square; // of the query's value; once sorted, of those here and in commoner columns
} term;

typedef struct {
    double *products; // by point, and all zero between queries
    term *terms;
    void *scratch;
} workspace;

typedef struct {
    const fc_neighbor_index *index;
    const fc_collector *collector;
    const fc_rows *outside;
    const fc_rows *queries;
    workspace *spaces;
} search;

// One query in progress.
typedef struct {
    const fc_neighbor_index *index;
    const inverted *state;
    workspace space;
    fc_query query;
    fc_sparse_row row;
    double square;

    // A point within the limit has a product of at least slope * its square + intercept.
    double slope, intercept;
} walk;

// NaN unless the row's products are sure to stay in range.
static double square_of(fc_sparse_row row) {
    double square = 0;
    for (fc_index e = 0; e < row.count; e++)
        square += row.values[e] * row.values[e];
    return row.count == 0 || fc_safe_scale(square) == 1 ? square : NAN;
}

static void read_limit(walk *w) {
    const fc_product_bound bound = fc_bound_products(&w->index->source->metric, w->query.limit);
    w->slope = bound.slope;
    w->intercept = bound.slope * w->square - bound.offset;
}

static double least_product(const walk *w, double point_square) {
    return w->slope * point_square + w->intercept;
}

static void consider(walk *w, fc_index point, double product) {
    const fc_neighbor_index *index = w->index;
    const fc_index own = w->query.point;
    const bool has_components = index->component && own != FC_NONE;
    if (has_components ? index->component[point] == index->component[own] : point == own)
        return;
    const double square = w->state->are_units ? 1 : w->state->squares[point];
    if (product < least_product(w, square))
        return;
    double cost = fc_sparse_distance_given(index->source, w->row, point, product, square);
    if (has_components && index->core)
        cost = fc_greater(cost, fc_greater(index->core[own], index->core[point]));
    const double limit = w->query.limit;
    fc_offer(index, &w->query, (fc_best){cost, point});
    if (w->query.limit != limit)
        read_limit(w);
}

// In the order of the columns, which gives the metric's bits.
static void sum_products(const walk *w) {
    const fc_posting *postings = w->state->lists.postings;
    double *products = w->space.products;
    for (fc_index e = 0; e < w->row.count; e++) {
        const double x = w->row.values[e];
        const fc_range shared = fc_postings_of(&w->state->lists, w->row.columns[e]);
        w->space.terms[e] = (term){shared, x * x};
        __builtin_prefetch(postings + shared.begin);
        __builtin_prefetch(postings + shared.begin + 4);
    }
    for (fc_index e = 0; e < w->row.count; e++) {
        const double x = w->row.values[e];
        const fc_range shared = w->space.terms[e].postings;
#pragma GCC unroll 4
        for (fc_index at = shared.begin; at < shared.end; at++)
            products[postings[at].point] += x * postings[at].value;
    }
}

static int rarest_first(const void *a, const void *b) {
    const fc_index x = fc_length(((const term *)a)->postings);
    const fc_index y = fc_length(((const term *)b)->postings);
    return (x > y) - (x < y);
}

// Whether a point could be within the limit through a part of the query with this square. By
// Cauchy and Schwarz, its product is at most the product of the two lengths.
static bool could_reach(const walk *w, double part_square) {
    const double part = 1.001 * sqrt(part_square) + 0x1p-500; // allowing for rounding
    const double shortest = sqrt(w->state->least_square);
    const double longest = sqrt(w->state->greatest_square);
    const double best = fc_greater(fc_lesser(part / (2 * w->slope), longest), shortest);
    return part * best >= least_product(w, best * best);
}

// Zeroes the products as it reads them, so that no point is considered twice.
static void search_column(walk *w, fc_range shared) {
    const fc_posting *postings = w->state->lists.postings;
    double *products = w->space.products;
    double least = fc_greater(least_product(w, w->state->least_square), DBL_TRUE_MIN);
#pragma GCC unroll 4
    for (fc_index at = shared.begin; at < shared.end; at++) {
        const fc_index point = postings[at].point;
        const double product = products[point];
        products[point] = 0;
        if (__builtin_expect(product >= least, 0)) {
            consider(w, point, product);
            least = fc_greater(least_product(w, w->state->least_square), DBL_TRUE_MIN);
        }
    }
}

static void clear_columns(const walk *w, const term *terms, fc_index count) {
    const fc_posting *postings = w->state->lists.postings;
    double *products = w->space.products;
    fc_index total = 0;
    for (fc_index t = 0; t < count; t++)
        total += fc_length(terms[t].postings);
    if (total > w->index->count / 8) { // the number of cache lines
        memset(products, 0, (size_t)w->index->count * sizeof *products);
        return;
    }
    for (fc_index t = 0; t < count; t++)
#pragma GCC unroll 4
        for (fc_index at = terms[t].postings.begin; at < terms[t].postings.end; at++)
            products[postings[at].point] = 0;
}

static void search_positive_products(walk *w) {
    term *terms = w->space.terms;
    const fc_index count = w->row.count;
    sum_products(w);
    qsort(terms, (size_t)count, sizeof *terms, rarest_first);
    for (fc_index t = count - 2; t >= 0; t--)
        terms[t].square += terms[t + 1].square;
    fc_index searched = 0;
    for (; searched < count && could_reach(w, terms[searched].square); searched++)
        search_column(w, terms[searched].postings);
    clear_columns(w, terms + searched, count - searched);
}

static void search_other_points(walk *w) {
    double *products = w->space.products;
    sum_products(w);
    for (fc_index point = 0; point < w->index->count; point++) {
        const double product = products[point];
        products[point] = 0;
        if (product >= least_product(w, w->state->squares[point]) && product <= 0)
            consider(w, point, product);
    }
}

static void search_task(void *context, fc_index task, int worker) {
    const search *s = context;
    const fc_neighbor_index *index = s->index;
    const fc_range rows = fc_chunk(task, QUERIES_PER_TASK, s->queries->n);
    const double cost = (double)index->count * index->source->metric.cost;
    double unpolled = 0;
    for (fc_index i = rows.begin; i < rows.end; i++) {
        walk w = {index, index->state, s->spaces[worker], .row = fc_nonzeros(s->queries, i)};
        if (!fc_begin_query(&w.query, s->collector, s->outside, i, worker, w.space.scratch))
            continue;
        w.square = square_of(w.row);
        read_limit(&w);
        search_positive_products(&w);
        if (least_product(&w, w.state->least_square) <= 0)
            search_other_points(&w);
        fc_end_query(&w.query, w.query.limit);
        if (!fc_proceed_after(index->job, worker, cost, &unpolled))
            return;
    }
    fc_advance(index->job, fc_length(rows));
}

static void search_all(fc_neighbor_index *index, const fc_collector *collector,
                       const fc_rows *outside) {
    fc_job *job = index->job;
    search s = {index, collector, outside, .queries = outside ? outside : &index->source->rows};
    fc_index longest = 0;
    for (fc_index i = 0; i < s.queries->n; i++)
        longest = fc_max(longest, fc_nonzeros(s.queries, i).count);
    const void *mark = fc_mark(job);
    s.spaces = FC_NEW(job, workspace, index->workers);
    for (int w = 0; w < index->workers && !fc_failed(job); w++)
        s.spaces[w] = (workspace){
            .products = FC_ZEROS(job, double, index->count),
            .terms = FC_NEW(job, term, longest),
            .scratch = FC_NEW(job, char, fc_scratch_stride(collector)),
        };
    fc_expect(job, s.queries->n);
    fc_parallel(job, index->workers, fc_chunks(s.queries->n, QUERIES_PER_TASK), search_task,
                &s);
    fc_release(job, mark);
}

// Searches read the terms where they lie.
static void read_terms(fc_neighbor_index *index) { (void)index; }

static bool are_unit_rows(const fc_metric *metric) {
    return metric->sparse->relation == FC_ONE_LESS_PRODUCT;
}

// Brute force is left to report an undefined row, and to scale a huge or tiny one.
static bool are_ordinary(const fc_metric *metric, const fc_rows *rows) {
    for (fc_index i = 0; rows && i < rows->n; i++) {
        const double square = square_of(fc_nonzeros(rows, i));
        if (isnan(square) || (square == 0 && are_unit_rows(metric)))
            return false;
    }
    return true;
}

bool fc_can_invert(const fc_neighbor_index *index) {
    const fc_source *source = index->source;
    const fc_metric *metric = &source->metric;
    return metric->sparse && metric->sparse->relation != FC_UNRELATED && !metric->weights &&
           source->n <= INT32_MAX && are_ordinary(metric, &source->rows) &&
           are_ordinary(metric, index->outside);
}

void fc_build_inverted_index(fc_neighbor_index *index) {
    static const fc_index_methods methods = {.search_all = search_all,
                                             .read_terms = read_terms};
    fc_job *job = index->job;
    const fc_rows *rows = &index->source->rows;
    fc_index entries = 0;
    for (fc_index i = 0; i < rows->n; i++)
        entries += fc_nonzeros(rows, i).count;
    inverted *state = FC_NEW(job, inverted, 1);
    double *squares = FC_NEW(job, double, rows->n);
    fc_inverted_index lists = {
        .postings = FC_NEW(job, fc_posting, entries),
        .sizes = FC_NEW(job, double, rows->n),
        .directory = FC_NEW(job, fc_index, fc_min(fc_directory_size(entries), rows->d + 2)),
    };
    const void *mark = fc_mark(job);
    fc_posting *spare = FC_NEW(job, fc_posting, entries);
    if (fc_failed(job))
        return;
    fc_invert(rows, &lists, spare);
    fc_release(job, mark);

    *state = (inverted){lists, squares, .least_square = INFINITY,
                        .are_units = are_unit_rows(&index->source->metric)};
    for (fc_index i = 0; i < rows->n; i++) {
        squares[i] = square_of(fc_nonzeros(rows, i));
        state->least_square = fc_lesser(squares[i], state->least_square);
        state->greatest_square = fc_greater(squares[i], state->greatest_square);
    }
    index->state = state;
    index->methods = &methods;
}
