// Single linkage in one streaming pass, which keeps only the distances that can be edges of a
// minimum spanning tree. O(n^2) time, O(nd) memory. Prim's algorithm then runs on those, so
// ties fall as in prim.c, which takes over if ties leave too many or a distance is not finite.
//
// An edge is in no such tree if a path of shorter edges joins its ends. Winnow each half of the
// points, and grow the tree of the second. A point of the first half then needs its edge to the
// nearest point there, and otherwise only edges no longer than that tree's way round.
#include "base/threads.h"
#include "distance/block.h"
#include "graph/prim_order.h"
#include "graph/spanning_forest.h"
#include "kernels/reductions.h"

enum { FEW = 16, BAND = 16, MAX_ANCHORS = 32, EDGES_A_POINT = 24 };

typedef struct {
    double *values; // a band of rows
    uint32_t *open; // one row's columns that are neither kept nor ruled out
} workspace;

typedef struct {
    fc_job *job;
    const fc_source *source;
    workspace *spaces;
    int workers;
    fc_block block;
    fc_edge *steps;

    // The two halves at hand.
    fc_range rows, columns;
    fc_skyline skyline;
    fc_index spacing; // every so many places in the skyline, one is an anchor
    double *heights;  // at which each anchor joins each column

    fc_edge *edges;
    fc_index max_edges;
    _Alignas(64) _Atomic fc_index n_edges;
} winnowing;

static void keep(winnowing *w, fc_edge edge) {
    fc_index at = atomic_fetch_add_explicit(&w->n_edges, 1, memory_order_relaxed);
    if (at < w->max_edges && isfinite(edge.height))
        w->edges[at] = edge;
    else
        fc_fail(w->job, FC_GAVE_UP);
}

// Heights from an anchor lie in column order, so vectors can compare them. They stand in for
// heights from `place`, except in a cluster too small to hold an anchor.
static fc_index shortlist(const winnowing *w, const double *values, double least,
                          fc_index place, uint32_t *open, const double *ahead) {
    const fc_index count = w->skyline.count;
    fc_best anchor = FC_NO_BEST;
    for (fc_index a = place / w->spacing; a <= place / w->spacing + 1; a++)
        if (a * w->spacing < count)
            anchor = fc_better(
                (fc_best){fc_joining_height(&w->skyline, place, a * w->spacing), a}, anchor);
    return fc_reductions()->list_at_most(values, w->heights + anchor.index * count,
                                         fc_greater(least, anchor.value), count, open, ahead);
}

static void winnow_row(winnowing *w, fc_index row, const double *values, uint32_t *open,
                       const double *ahead) {
    const fc_skyline skyline = w->skyline;
    const fc_extent extent = fc_reductions()->extent(values, skyline.count);
    if (!extent.finite) {
        fc_fail(w->job, FC_GAVE_UP);
        return;
    }
    fc_best nearest = {extent.low, fc_reductions()->find(values, skyline.count, extent.low)};
    fc_index n_open =
        shortlist(w, values, nearest.value, skyline.places[nearest.index], open, ahead);
    // Each edge kept opens a way round others. A hub's edges rule out nothing, so stop trying.
    for (fc_index patience = 4 * skyline.count; n_open > 0;) {
        const fc_index place = skyline.places[nearest.index], before = n_open;
        const double enough = (patience -= before) < 0 ? INFINITY : nearest.value;
        nearest = FC_NO_BEST, n_open = 0;
        for (fc_index k = 0; k < before; k++) {
            const fc_best other = {values[open[k]], open[k]};
            if (other.value <= enough)
                keep(w, (fc_edge){row, w->columns.begin + other.index, other.value});
            else if (other.value <=
                     fc_joining_height(&skyline, place, skyline.places[other.index]))
                open[n_open++] = open[k], nearest = fc_better(other, nearest);
        }
    }
}

static void winnow_band(void *context, fc_index task, int worker) {
    winnowing *w = context;
    const fc_source *source = w->source;
    const workspace space = w->spaces[worker];
    const fc_index count = fc_length(w->columns), width = fc_block_width(source);
    fc_range band = fc_chunk(task, BAND, fc_length(w->rows));
    band.begin += w->rows.begin, band.end += w->rows.begin;
    for (fc_index c = 0; !source->stored && c < count; c += width) {
        fc_block part = fc_block_tail(&w->block, c);
        part.count = fc_min(part.count, width);
        fc_block_read(&part, band, space.values + c, count);
    }
    for (fc_index i = band.begin; i < band.end; i++) {
        const fc_index start = fc_stored_row(source, i);
        const double *values = source->stored ? fc_stored_run(source, start + w->columns.begin,
                                                              count, space.values)
                                              : space.values + (i - band.begin) * count;
        const bool lies_in_source = source->stored && !source->is_float32;
        const double *ahead =
            values + (lies_in_source ? fc_stored_row(source, i + 1) - start : 0);
        winnow_row(w, i, values, space.open, ahead);
    }
    fc_advance(w->job, fc_length(band) * count);
}

// Grows the tree of the columns from the edges since `first`, and drops those it rules out.
static bool survey_columns(winnowing *w, fc_index first) {
    const fc_index count = fc_length(w->columns), n_edges = w->n_edges;
    const fc_index anchors = fc_clamp(count / 64, 1, MAX_ANCHORS);
    fc_grow_tree(w->job, w->edges + first, n_edges - first, w->columns, w->steps);
    const fc_skyline skyline = w->skyline = fc_skyline_new(w->job, w->steps, w->columns);
    w->heights = FC_NEW(w->job, double, anchors *count);
    if (fc_failed(w->job))
        return false;
    w->spacing = fc_chunks(count, anchors);
    for (fc_index a = 0; a * w->spacing < count; a++)
        for (fc_index c = 0; c < count; c++)
            w->heights[a * count + c] =
                fc_joining_height(&skyline, a * w->spacing, skyline.places[c]);
    fc_index kept = first;
    for (fc_index e = first; e < n_edges; e++) {
        const fc_edge edge = w->edges[kept] = w->edges[e];
        kept += edge.height <= fc_joining_height(&skyline,
                                                 skyline.places[edge.a - w->columns.begin],
                                                 skyline.places[edge.b - w->columns.begin]);
    }
    w->n_edges = kept;
    return true;
}

static void keep_all(winnowing *w, fc_range points) {
    double values[FEW * FEW];
    fc_block_span(&w->block, points);
    fc_block_read(&w->block, points, values, FEW);
    for (fc_index i = 0; i < fc_length(points); i++)
        for (fc_index j = i + 1; j < fc_length(points); j++)
            keep(w, (fc_edge){points.begin + i, points.begin + j, values[i * FEW + j]});
}

static void winnow(winnowing *w, fc_range points) {
    w->max_edges = EDGES_A_POINT * points.end;
    if (fc_length(points) <= FEW) {
        keep_all(w, points);
        return;
    }
    const fc_index middle = (points.begin + points.end) / 2;
    const fc_range rows = {points.begin, middle}, columns = {middle, points.end};
    winnow(w, rows);
    const fc_index first = w->n_edges;
    if (!fc_failed(w->job))
        winnow(w, columns);
    const void *mark = fc_mark(w->job);
    w->rows = rows, w->columns = columns;
    if (fc_failed(w->job) || !survey_columns(w, first))
        return;
    if (!w->source->stored)
        fc_block_span(&w->block, columns);
    double work = (double)(fc_length(rows) * fc_length(columns)) * fc_source_cost(w->source);
    int workers = (int)fc_min(fc_start_workers(w->job, work), w->workers);
    fc_parallel(w->job, workers, fc_chunks(fc_length(rows), BAND), winnow_band, w);
    fc_release(w->job, mark);
    fc_proceed(w->job, 0);
}

void fc_filter_edges(fc_job *job, const fc_source *source, fc_edge *merges) {
    const fc_index n = source->n, half = fc_max(n / 2 + 1, FEW);
    winnowing w = {job, source, .block = fc_block_new(job, source, half), .steps = merges,
                   .edges = FC_NEW(job, fc_edge, EDGES_A_POINT * n)};
    w.workers = fc_start_workers(job, 0.5 * (double)fc_pairs(n) * fc_source_cost(source));
    w.spaces = FC_NEW(job, workspace, w.workers);
    for (int k = 0; k < w.workers && !fc_failed(job); k++)
        w.spaces[k] = (workspace){FC_NEW(job, double, (source->stored ? 1 : BAND) * half),
                                  FC_NEW(job, uint32_t, half)};
    fc_expect(job, fc_pairs(n));
    if (!fc_failed(job))
        winnow(&w, (fc_range){0, n});
    if (!fc_failed(job))
        fc_grow_tree(job, w.edges, w.n_edges, (fc_range){0, n}, merges);
}
