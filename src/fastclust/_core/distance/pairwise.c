// A task is a band of rows. It packs one block of columns after another and, wherever the
// layout allows, lets the kernel write straight into the result.
#include "distance/pairwise.h"

#include "base/threads.h"
#include "distance/block.h"

typedef struct {
    fc_block block;
    double *tile, *units;
} workspace;

typedef struct {
    fc_job *job;
    const fc_source *source;
    const double *rows;
    fc_index n_rows;
    bool condensed, as_float32;
    bool transposed; // the result has a row for each of the source's points
    bool unscaled;   // those are still to be scaled to unit length
    void *out;
    fc_index height, width; // of a band, and of a block
    fc_index span, spans;   // columns in a task, and tasks in a band
    workspace *spaces;
} filling;

static fc_index row_start(const filling *f, fc_index i) {
    return f->condensed ? fc_condensed_row(f->source->n, i) : i * f->source->n;
}

static bool is_direct(const filling *f) { return !f->as_float32 && !f->transposed; }

static void fill_directly(const filling *f, fc_range rows, fc_block block) {
    double *to[FC_PANEL];
    for (fc_index i = rows.begin; i < rows.end; i++)
        to[i - rows.begin] = (double *)f->out + (row_start(f, i) + block.ids[0]);
    const fc_metric *metric = &f->source->metric;
    fc_measure(metric, f->rows + rows.begin * metric->d, fc_length(rows), block.panels,
               block.count, to);
}

static void fill_through_tile(const filling *f, fc_range rows, fc_block block, double *tile) {
    double *from[FC_PANEL];
    for (fc_index r = 0; r < fc_length(rows); r++)
        from[r] = tile + r * block.count;
    const fc_metric *metric = &f->source->metric;
    const double *first = f->rows + rows.begin * metric->d;
    if (f->condensed && rows.begin == block.ids[0])
        fc_measure_corner(metric, first, block.count, block.panels, from);
    else
        fc_measure(metric, first, fc_length(rows), block.panels, block.count, from);
    for (fc_index i = rows.begin; i < rows.end; i++) {
        const double *values = from[i - rows.begin];
        fc_index start = row_start(f, i) + block.ids[0], step = 1;
        fc_index skip = f->condensed ? fc_max(0, i + 1 - block.ids[0]) : 0;
        if (f->transposed)
            start = block.ids[0] * f->n_rows + i, step = f->n_rows;
        if (f->as_float32)
            for (fc_index c = skip; c < block.count; c++)
                ((float *)f->out)[start + c * step] = (float)values[c];
        else
            for (fc_index c = skip; c < block.count; c++)
                ((double *)f->out)[start + c * step] = values[c];
    }
}

static void fill_rows(const filling *f, fc_range rows, const workspace *space) {
    fc_block block = space->block;
    if (f->condensed && rows.begin >= block.ids[0]) { // the block crosses the diagonal
        fc_block corner = fc_block_tail(&block, rows.begin - block.ids[0]);
        corner.count = fc_min(corner.count, FC_PANEL);
        fill_through_tile(f, rows, corner, space->tile);
        block = fc_block_tail(&block, rows.begin - block.ids[0] + corner.count);
    }
    if (block.count > 0 && !is_direct(f))
        fill_through_tile(f, rows, block, space->tile);
    else if (block.count > 0)
        fill_directly(f, rows, block);
}

static void pack_columns(const filling *f, fc_range columns, workspace *space) {
    fc_block *block = &space->block;
    if (!f->unscaled) {
        fc_block_span(block, columns);
        return;
    }
    const fc_index d = f->source->metric.d;
    block->count = fc_length(columns);
    for (fc_index c = 0; c < block->count; c++)
        block->ids[c] = c;
    fc_distance()->unit_rows(fc_row(&f->source->rows, columns.begin), block->count, d, NULL,
                             false, space->units);
    fc_distance()->pack(space->units, d, block->ids, block->count, block->panels);
    for (fc_index c = 0; c < block->count; c++)
        block->ids[c] += columns.begin;
}

static void fill_band(void *context, fc_index task, int worker) {
    const filling *f = context;
    workspace *space = &f->spaces[worker];
    fc_range band = fc_chunk(task / f->spans, f->height, f->n_rows);
    fc_range span = fc_chunk(task % f->spans, f->span, f->source->n);
    if (f->condensed)
        span.begin = fc_max(span.begin, band.begin);
    for (fc_index j = span.begin; j < span.end; j += f->width) {
        fc_range columns = {j, fc_min(j + f->width, span.end)};
        fc_index end = f->condensed ? fc_min(band.end, columns.end) : band.end;
        pack_columns(f, columns, space);
        for (fc_index i = band.begin; i < end; i += FC_PANEL)
            fill_rows(f, (fc_range){i, fc_min(i + FC_PANEL, end)}, space);
        fc_advance(f->job, (end - band.begin) * fc_length(columns));
        if (columns.end < span.end && !fc_proceed(f->job, worker))
            return;
    }
}

static void fill(filling f) {
    const fc_index n = f.source->n;
    fc_index work = f.condensed ? fc_pairs(n) : f.n_rows * n;
    if (work == 0)
        return;
    fc_expect(f.job, work);
    int workers = fc_start_workers(f.job, (double)(work + (f.unscaled ? 10 : 3) * n) *
                                              f.source->metric.cost);
    f.width = fc_block_width(f.source);
    f.height = fc_block_height(f.source);
    if (workers > 1 && f.n_rows * fc_chunks(n, f.width) < 8 * workers * f.height)
        f.height = FC_PANEL;

    // Whole bands keep workers out of each other's pages, if there are enough to go round.
    fc_index bands = fc_chunks(f.n_rows, f.height);
    f.span = workers == 1 || bands >= 16 * workers ? n : f.width;
    f.spans = fc_chunks(n, f.span);
    if (f.n_rows < 8) // a block is read once, so it may as well stay in the first-level cache
        f.width = fc_min(f.width, fc_round_up(1 + 3000 / (f.source->metric.d + 1), FC_PANEL));

    const void *mark = fc_mark(f.job);
    f.spaces = FC_NEW(f.job, workspace, workers);
    for (int w = 0; w < workers && !fc_failed(f.job); w++)
        f.spaces[w] = (workspace){
            fc_block_new(f.job, f.source, f.width),
            FC_NEW(f.job, double, FC_PANEL *(is_direct(&f) ? FC_PANEL : f.width)),
            FC_NEW(f.job, double, f.unscaled ? fc_min(f.width, n) * f.source->metric.d : 0),
        };
    fc_parallel(f.job, workers, bands * f.spans, fill_band, &f);
    fc_release(f.job, mark);
}

void fc_pdist(fc_job *job, const fc_source *source, void *out, bool as_float32) {
    fill((filling){.job = job,
                   .source = source,
                   .rows = source->rows.values,
                   .n_rows = source->n,
                   .condensed = true,
                   .as_float32 = as_float32,
                   .out = out});
}

static const double *unit_copy(fc_job *job, const double *rows, fc_index n, fc_index d) {
    double *units = FC_NEW(job, double, n *d);
    fc_unit_rows(job, rows, n, d, NULL, false, units);
    return units;
}

void fc_cdist(fc_job *job, const double *rows, fc_index n_rows, const fc_source *source,
              bool unscaled, void *out, bool as_float32) {
    const fc_index d = source->metric.d;
    fc_source columns = *source;
    filling f = {job, &columns, rows, n_rows, .as_float32 = as_float32, .out = out};
    // Vector lanes run along the columns, so a very few of those trade places with the rows.
    if (source->n < fc_min(n_rows, d <= 12 || unscaled ? 8 : 2)) {
        f.rows = source->rows.values, f.n_rows = source->n, f.transposed = source->n > 1;
        columns.rows = fc_dense_rows(rows, n_rows, d), columns.n = n_rows;
    }
    if (unscaled) { // one band reads each column once, so that needs no copy of them all
        f.rows = unit_copy(job, f.rows, f.n_rows, d);
        if (!(f.unscaled = f.n_rows <= FC_PANEL))
            columns.rows.values = unit_copy(job, columns.rows.values, columns.n, d);
    }
    fill(f);
}
