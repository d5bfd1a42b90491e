// A spanning tree in one streaming pass, which keeps only the distances that can be edges of a
// minimum one. O(n^2) time, O(nd) memory. Prim's order is then followed on those, so ties fall
// as in prim.c.
//
// An edge is in no such tree if a path of shorter edges joins its ends (the cycle property).
// So: filter the edges within each half of the points, and grow the tree of the second half. A
// point of the first half then needs its edge to the nearest point there. Another of its edges
// is needed only if it is no longer than the highest step of the tree's path to a kept one.
#include "base/threads.h"
#include "distance/block.h"
#include "graph/prim_order.h"
#include "graph/spanning_forest.h"
#include "kernels/reductions.h"

enum { FEW = 16, ROWS_PER_TASK = 16, MOST_LANDMARKS = 32, EDGES_PER_POINT = 24 };

typedef struct {
    double *values; // a task's rows
    uint32_t *open; // one row's columns that are neither kept nor ruled out
} workspace;

typedef struct {
    fc_job *job;
    const fc_source *source;
    const double *core;
    workspace *spaces;
    int workers;
    fc_block block;
    fc_edge *steps;

    // The two halves at hand, and the tree of the second.
    fc_range rows, columns;
    fc_range_maxima maxima;
    fc_index spacing; // every so many places in Prim's order, a column is a landmark
    double *heights;  // at which each landmark joins each column

    fc_edge *edges;
    fc_index capacity;
    _Alignas(64) _Atomic fc_index n_edges;
} filter;

static void keep(filter *f, fc_edge edge) {
    const fc_index at = atomic_fetch_add_explicit(&f->n_edges, 1, memory_order_relaxed);
    if (at < f->capacity && isfinite(edge.height))
        f->edges[at] = edge;
    else
        fc_fail(f->job, FC_GAVE_UP);
}

// A first cut that vectors can make, since the heights from a landmark lie in column order.
// Those from the nearest column are no greater than them, or than the height at which the
// nearest column joins the landmark.
static fc_index list_open_columns(const filter *f, const double *values, fc_best nearest,
                                  uint32_t *open, const double *ahead) {
    const fc_index count = f->maxima.count;
    const fc_index place = f->maxima.places[nearest.index];
    fc_best landmark = FC_NO_BEST;
    for (fc_index k = place / f->spacing; k <= place / f->spacing + 1; k++)
        if (k * f->spacing < count)
            landmark = fc_better(
                (fc_best){fc_joining_height(&f->maxima, place, k * f->spacing), k}, landmark);
    return fc_reductions()->list_at_most(values, f->heights + landmark.index * count,
                                         fc_greater(nearest.value, landmark.value), count, open,
                                         ahead);
}

static void filter_row(filter *f, fc_index row, const double *values, uint32_t *open,
                       const double *ahead) {
    const fc_range_maxima maxima = f->maxima;
    const fc_extent extent = fc_reductions()->extent(values, maxima.count);
    fc_best nearest = {extent.low, fc_reductions()->find(values, maxima.count, extent.low)};
    if (!extent.finite || nearest.index == FC_NONE) {
        fc_fail(f->job, FC_GAVE_UP);
        return;
    }
    // Each edge that is kept may rule out others. A hub's rule out none, so patience runs out,
    // and then all the rest are kept.
    fc_index patience = 4 * maxima.count;
    for (fc_index n_open = list_open_columns(f, values, nearest, open, ahead); n_open > 0;) {
        const fc_index place = maxima.places[nearest.index];
        const fc_index before = n_open;
        patience -= before;
        const double kept_up_to = patience < 0 ? INFINITY : nearest.value;
        nearest = FC_NO_BEST;
        n_open = 0;
        for (fc_index k = 0; k < before; k++) {
            const fc_best other = {values[open[k]], open[k]};
            if (other.value <= kept_up_to) {
                keep(f, (fc_edge){row, f->columns.begin + other.index, other.value});
            } else if (other.value <=
                       fc_joining_height(&maxima, place, maxima.places[other.index])) {
                open[n_open++] = open[k];
                nearest = fc_better(other, nearest);
            }
        }
    }
}

// NaN stays NaN. `out` may be `values`.
static const double *with_cores(const filter *f, fc_index row, fc_range columns,
                                const double *values, double *out) {
    if (!f->core)
        return values;
    const double own = f->core[row];
    const double *core = f->core + columns.begin;
    for (fc_index c = 0; c < fc_length(columns); c++)
        out[c] = fc_greater(fc_greater(own, core[c]), values[c]);
    return out;
}

static void filter_rows(void *context, fc_index task, int worker) {
    filter *f = context;
    const fc_source *source = f->source;
    const workspace space = f->spaces[worker];
    const fc_index count = fc_length(f->columns);
    const fc_index width = fc_block_width(source);
    const fc_range chunk = fc_chunk(task, ROWS_PER_TASK, fc_length(f->rows));
    const fc_range rows = {f->rows.begin + chunk.begin, f->rows.begin + chunk.end};
    double unpolled = 0;
    for (fc_index c = 0; !source->stored && c < count; c += width) {
        fc_block part = fc_block_tail(&f->block, c);
        part.count = fc_min(part.count, width);
        fc_block_read(&part, rows, space.values + c, count);
        const double work = (double)(ROWS_PER_TASK * part.count) * source->metric.cost;
        if (!fc_proceed_after(f->job, worker, work, &unpolled))
            return;
    }
    for (fc_index i = rows.begin; i < rows.end; i++) {
        double *line = space.values + (source->stored ? 0 : (i - rows.begin) * count);
        const double *values = line;
        const double *ahead = line;
        if (source->stored) {
            const fc_index start = fc_stored_row(source, i);
            values = fc_stored_run(source, start + f->columns.begin, count, line);
            ahead = values == line ? line : values + (fc_stored_row(source, i + 1) - start);
        }
        filter_row(f, i, with_cores(f, i, f->columns, values, line), space.open, ahead);
    }
    fc_advance(f->job, fc_length(rows) * count);
}

// Grows the tree of the columns from the edges since `first`, and drops those it rules out.
static void grow_tree_of_columns(filter *f, fc_index first) {
    const fc_index count = fc_length(f->columns);
    const fc_index n_edges = f->n_edges;
    const fc_index landmarks = fc_clamp(count / 64, 1, MOST_LANDMARKS);
    fc_prim_order(f->job, f->edges + first, n_edges - first, f->columns, f->steps);
    f->maxima = fc_range_maxima_new(f->job, f->steps, f->columns);
    f->heights = FC_NEW(f->job, double, (landmarks * count));
    if (fc_failed(f->job))
        return;
    const fc_range_maxima maxima = f->maxima;
    f->spacing = fc_chunks(count, landmarks);
    for (fc_index k = 0; k * f->spacing < count; k++)
        for (fc_index c = 0; c < count; c++)
            f->heights[k * count + c] =
                fc_joining_height(&maxima, k * f->spacing, maxima.places[c]);
    fc_index kept = first;
    for (fc_index e = first; e < n_edges; e++) {
        const fc_edge edge = f->edges[e];
        const fc_index a = maxima.places[edge.a - f->columns.begin];
        const fc_index b = maxima.places[edge.b - f->columns.begin];
        f->edges[kept] = edge;
        kept += edge.height <= fc_joining_height(&maxima, a, b);
    }
    f->n_edges = kept;
}

static void keep_all(filter *f, fc_range points) {
    double values[FEW * FEW];
    fc_block_span(&f->block, points);
    fc_block_read(&f->block, points, values, FEW);
    for (fc_index i = 0; i < fc_length(points); i++) {
        with_cores(f, points.begin + i, points, values + i * FEW, values + i * FEW);
        for (fc_index j = i + 1; j < fc_length(points); j++)
            keep(f, (fc_edge){points.begin + i, points.begin + j, values[i * FEW + j]});
    }
}

static void filter_points(filter *f, fc_range points) {
    f->capacity = EDGES_PER_POINT * points.end; // so that heavy ties show early
    if (fc_length(points) <= FEW) {
        keep_all(f, points);
        return;
    }
    const fc_index middle = (points.begin + points.end) / 2;
    const fc_range rows = {points.begin, middle};
    const fc_range columns = {middle, points.end};
    filter_points(f, rows);
    const fc_index first = f->n_edges;
    if (!fc_failed(f->job))
        filter_points(f, columns);
    if (fc_failed(f->job))
        return;
    const void *mark = fc_mark(f->job);
    f->rows = rows;
    f->columns = columns;
    grow_tree_of_columns(f, first);
    if (!f->source->stored)
        fc_block_span(&f->block, columns);
    const double pairs = (double)(fc_length(rows) * fc_length(columns));
    const int useful = fc_start_workers(f->job, pairs * fc_source_cost(f->source));
    fc_parallel(f->job, (int)fc_min(useful, f->workers),
                fc_chunks(fc_length(rows), ROWS_PER_TASK), filter_rows, f);
    fc_release(f->job, mark);
    fc_proceed(f->job, 0);
}

void fc_filter_edges(fc_job *job, const fc_source *source, const double *core, fc_edge *edges) {
    const fc_index n = source->n;
    const fc_index half = fc_max(n / 2 + 1, FEW);
    filter f = {job,
                source,
                core,
                .block = fc_block_new(job, source, half),
                .steps = edges,
                .edges = FC_NEW(job, fc_edge, (EDGES_PER_POINT * n))};
    f.workers = fc_start_workers(job, 0.5 * (double)fc_pairs(n) * fc_source_cost(source));
    f.spaces = FC_NEW(job, workspace, f.workers);
    for (int w = 0; w < f.workers && !fc_failed(job); w++)
        f.spaces[w] =
            (workspace){FC_NEW(job, double, (source->stored ? 1 : ROWS_PER_TASK) * half),
                        FC_NEW(job, uint32_t, half)};
    fc_expect(job, fc_pairs(n));
    if (!fc_failed(job))
        filter_points(&f, (fc_range){0, n});
    if (!fc_failed(job))
        fc_prim_order(job, f.edges, f.n_edges, (fc_range){0, n}, edges);
}
