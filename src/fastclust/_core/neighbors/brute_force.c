// The index for any source: every distance is computed or read, block by block. Each row is a
// point, and a cost is the metric's own distance.
#include "base/threads.h"
#include "kernels/reductions.h"
#include "kernels/widen.h"
#include "neighbors/kinds.h"

enum { SCRATCH_BUDGET = 1 << 24 }; // bytes for each worker

typedef struct {
    _Alignas(64) fc_block block;
    fc_query *queries;
    fc_index *rows;
    double *widened; // their values, if those are float32
    char *scratch;
    double *values;
    uint32_t *places;
    fc_range culprits; // the two rows of an invalid distance, if it is not empty
} workspace;

typedef struct {
    fc_neighbor_index *index;
    const fc_collector *collector;
    const fc_rows *outside;
    fc_index count;
    fc_index height, width; // of a task's rows, and of a block
    double *no_bounds;      // -infinity for each column of a block
    workspace *spaces;
} search;

// Stored distances may be infinite. A row from outside is reported after the source's own.
static bool are_valid(const search *s, workspace *w, const fc_query *query,
                      const double *values) {
    const fc_block *block = &w->block;
    if (fc_reductions()->extent(values, block->count).finite)
        return true;
    const fc_source *source = s->index->source;
    for (fc_index c = 0; c < block->count; c++) {
        if (isfinite(values[c]) || (source->stored && values[c] > 0))
            continue;
        const fc_index row = s->outside ? source->n + query->row : query->point;
        if (fc_length(w->culprits) == 0)
            w->culprits = (fc_range){fc_min(row, block->ids[c]), fc_max(row, block->ids[c])};
        fc_fail(s->index->job, FC_NOT_FINITE);
        return false;
    }
    return true;
}

static void offer_row(const search *s, workspace *w, fc_query *query, double *values) {
    const fc_neighbor_index *index = s->index;
    const fc_index first = w->block.ids[0];
    const fc_index own = query->point;
    if (first <= own && own < first + w->block.count)
        values[own - first] = 0;
    if (!are_valid(s, w, query, values))
        return;
    const bool has_components = index->component && own != FC_NONE;
    const fc_index count = fc_reductions()->list_at_most(values, s->no_bounds, query->limit,
                                                         w->block.count, w->places, values);
    for (fc_index k = 0; k < count; k++) {
        fc_best other = {values[w->places[k]], first + w->places[k]};
        if (has_components ? index->component[other.index] == index->component[own]
                           : other.index == own)
            continue;
        if (has_components && index->core)
            other.value =
                fc_greater(other.value, fc_greater(index->core[own], index->core[other.index]));
        fc_offer(index, query, other);
    }
}

static void search_band(void *context, fc_index task, int worker) {
    const search *s = context;
    const fc_source *source = s->index->source;
    workspace *w = &s->spaces[worker];
    const fc_range band = fc_chunk(task, s->height, s->count);
    fc_index count = 0;
    for (fc_index i = band.begin; i < band.end; i++) {
        char *scratch = w->scratch + count * fc_scratch_stride(s->collector);
        w->rows[count] = i;
        count +=
            fc_begin_query(&w->queries[count], s->collector, s->outside, i, worker, scratch);
    }

    fc_rows rows = fc_rows_subset(s->outside ? s->outside : &source->rows, w->rows, count);
    if (rows.dtype != FC_FLOAT64)
        rows = fc_dense_rows(fc_float64_run(&rows, (fc_range){0, count}, w->widened), count,
                             rows.d);
    const fc_index group = source->stored ? 1 : fc_rows_per_read(source, s->width);
    double unpolled = 0;
    for (fc_index b = 0; count > 0 && b * s->width < source->n; b++) {
        fc_block_span(&w->block, fc_chunk(b, s->width, source->n));
        for (fc_index g = 0; g * group < count; g++) {
            const fc_range read = fc_chunk(g, group, count);
            if (source->stored)
                fc_block_row(&w->block, w->rows[g], w->values);
            else
                fc_block_read_queries(&w->block, &rows, read, w->values, s->width);
            for (fc_index r = read.begin; r < read.end; r++)
                offer_row(s, w, &w->queries[r], w->values + (r - read.begin) * s->width);
            const double work = (double)(group * s->width) * fc_source_cost(source);
            if (!fc_proceed_after(s->index->job, worker, work, &unpolled))
                return;
        }
    }
    for (fc_index r = 0; r < count && !fc_failed(s->index->job); r++)
        fc_end_query(&w->queries[r], w->queries[r].limit);
    fc_advance(s->index->job, fc_length(band));
}

static void search_all(fc_neighbor_index *index, const fc_collector *collector,
                       const fc_rows *outside) {
    fc_job *job = index->job;
    const fc_source *source = index->source;
    const fc_index stride = fc_scratch_stride(collector);
    search s = {index, collector, outside, .count = outside ? outside->n : source->n,
                .width = fc_block_width(source)};
    const bool is_narrow = !outside && source->rows.dtype != FC_FLOAT64;
    fc_index tallest = fc_min(fc_block_height(source), SCRATCH_BUDGET / (stride + 1));
    if (is_narrow)
        tallest = fc_min(fc_max(SCRATCH_BUDGET / (8 * source->rows.d + 1), FC_PANEL), tallest);
    s.height = fc_max(1, fc_min(fc_chunks(s.count, index->workers), tallest));

    const void *mark = fc_mark(job);
    s.no_bounds = FC_NEW(job, double, s.width);
    s.spaces = FC_NEW(job, workspace, index->workers);
    for (int w = 0; w < index->workers && !fc_failed(job); w++)
        s.spaces[w] = (workspace){
            .block = fc_block_new(job, source, s.width),
            .queries = FC_NEW(job, fc_query, s.height),
            .rows = FC_NEW(job, fc_index, s.height),
            .widened = is_narrow ? FC_NEW(job, double, (s.height * source->rows.d)) : NULL,
            .scratch = FC_NEW(job, char, (s.height * stride)),
            .values = FC_NEW(job, double, (FC_PANEL * s.width)),
            .places = FC_NEW(job, uint32_t, s.width),
        };
    for (fc_index c = 0; c < s.width && !fc_failed(job); c++)
        s.no_bounds[c] = -INFINITY;
    fc_expect(job, s.count);
    if (fc_failed(job))
        return;
    fc_parallel(job, index->workers, fc_chunks(s.count, s.height), search_band, &s);
    for (int w = index->workers - 1; w >= 0; w--) {
        if (fc_length(s.spaces[w].culprits) > 0) {
            job->culprits[0] = s.spaces[w].culprits.begin;
            job->culprits[1] = s.spaces[w].culprits.end;
        }
    }
    fc_release(job, mark);
}

// Searches read the terms where they lie.
static void read_terms(fc_neighbor_index *index) { (void)index; }

void fc_build_brute_force(fc_neighbor_index *index) {
    static const fc_index_methods methods = {.search_all = search_all,
                                             .read_terms = read_terms};
    index->methods = &methods;
}
