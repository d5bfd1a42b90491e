// Each listed point reads its own stored row from left to right, and puts the values where the
// list wants them. Some land in a column of the result, but the points that follow on the list
// fill the same cache lines.
#include "distance/gather.h"

#include "base/threads.h"
#include "distance/pairwise.h"

enum { ROWS_PER_TASK = 64 };

typedef struct {
    fc_job *job;
    const fc_source *source;
    fc_index count;
    fc_index *points;    // the list in ascending order,
    fc_index *positions; // where each of those stands on the list,
    fc_index *ranks;     // and the reverse
    void *out;
    bool as_float32;
} gathering;

// A stable counting sort.
static void sort_list(gathering *g, const fc_index *list) {
    const fc_index n = g->source->n;
    fc_index *next = FC_ZEROS(g->job, fc_index, n + 1);
    g->points = FC_NEW(g->job, fc_index, g->count);
    g->positions = FC_NEW(g->job, fc_index, g->count);
    g->ranks = FC_NEW(g->job, fc_index, g->count);
    if (fc_failed(g->job))
        return;
    for (fc_index a = 0; a < g->count; a++)
        next[list[a] + 1]++;
    for (fc_index i = 0; i < n; i++)
        next[i + 1] += next[i];
    for (fc_index a = 0; a < g->count; a++) {
        const fc_index rank = next[list[a]]++;
        g->points[rank] = list[a];
        g->positions[rank] = a;
        g->ranks[a] = rank;
    }
}

FC_INLINE void gather_rows(gathering g, fc_source source, fc_range rows, bool as_float32) {
    for (fc_index a = rows.begin; a < rows.end; a++) {
        const fc_index point = g.points[g.ranks[a]], start = fc_stored_row(&source, point);
#pragma GCC unroll 4
        for (fc_index rank = g.ranks[a] + 1; rank < g.count; rank++) {
            const fc_index b = g.positions[rank], other = g.points[rank];
            const fc_index at = fc_condensed_row(g.count, fc_min(a, b)) + fc_max(a, b);
            const double value = other == point ? 0 : fc_stored_at(&source, start + other);
            if (as_float32)
                ((float *)g.out)[at] = (float)value;
            else
                ((double *)g.out)[at] = value;
        }
    }
}

static void gather_task(void *context, fc_index task, int worker) {
    (void)worker;
    const gathering *g = context;
    const fc_source source = *g->source;
    const fc_range rows = fc_chunk(task, ROWS_PER_TASK, g->count);
    if (source.is_float32 || source.is_square || g->as_float32)
        gather_rows(*g, source, rows, g->as_float32);
    else // the usual case, with its branches compiled away
        gather_rows(*g, fc_condensed_source(source.stored, source.n), rows, false);
}

void fc_gather_triangle(fc_job *job, const fc_source *source, const fc_index *list,
                        fc_index count, void *out, bool as_float32) {
    if (!source->stored) {
        const fc_source subset = fc_source_subset(source, list, count);
        fc_pdist(job, &subset, out, as_float32);
        return;
    }
    const int workers = fc_start_workers(job, (double)fc_pairs(count));
    const void *mark = fc_mark(job);
    gathering g = {job, source, count, .out = out, .as_float32 = as_float32};
    sort_list(&g, list);
    fc_parallel(job, workers, fc_chunks(count, ROWS_PER_TASK), gather_task, &g);
    fc_release(job, mark);
}
