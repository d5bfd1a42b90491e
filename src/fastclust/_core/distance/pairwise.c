// A task takes a block of rows, packs one block of columns after another and, wherever the
// layout allows, lets the kernel write straight into the result.
#include "distance/pairwise.h"

#include "base/threads.h"
#include "distance/block.h"

typedef struct {
    fc_block block;
    double *buffer;    // for distances that cannot go straight into the result
    double *unit_rows; // the block's rows, if they are normalized as they are packed
} workspace;

typedef struct {
    fc_job *job;
    const fc_rows *queries;  // the rows of the result
    const fc_source *source; // its columns
    void *out;
    bool condensed, as_float32;
    bool transposed;  // the result has a row for each of the source's points instead
    bool normalizing; // those points are still to be scaled to unit length

    fc_index height, width;          // of a block of rows, and of a block of columns
    fc_index task_width, tasks_wide; // columns in a task, and tasks side by side
    workspace *spaces;
} filling;

static fc_index row_start(const filling *f, fc_index i) {
    return f->condensed ? fc_condensed_row(f->source->n, i) : i * f->source->n;
}

static bool is_direct(const filling *f) { return !f->as_float32 && !f->transposed; }

static void fill_directly(const filling *f, fc_range rows, const fc_block *block) {
    double *to[FC_PANEL];
    for (fc_index i = rows.begin; i < rows.end; i++)
        to[i - rows.begin] = (double *)f->out + (row_start(f, i) + block->ids[0]);
    fc_block_measure(block, f->queries, rows, to, FC_NONE);
}

static void fill_through_buffer(const filling *f, fc_range rows, const fc_block *block,
                                double *buffer) {
    const fc_index first = block->ids[0], count = block->count;
    double *lines[FC_PANEL];
    for (fc_index r = 0; r < fc_length(rows); r++)
        lines[r] = buffer + r * count;
    const bool on_diagonal = f->condensed && rows.begin >= first;
    fc_block_measure(block, f->queries, rows, lines,
                     on_diagonal ? rows.begin - first : FC_NONE);
    for (fc_index i = rows.begin; i < rows.end; i++) {
        const double *values = lines[i - rows.begin];
        const fc_index skip = f->condensed ? fc_max(0, i + 1 - first) : 0;
        const fc_index step = f->transposed ? f->queries->n : 1;
        const fc_index start = f->transposed ? first * step + i : row_start(f, i) + first;
        if (f->as_float32)
            for (fc_index c = skip; c < count; c++)
                ((float *)f->out)[start + c * step] = (float)values[c];
        else
            for (fc_index c = skip; c < count; c++)
                ((double *)f->out)[start + c * step] = values[c];
    }
}

// The rows lie within one panel's worth.
static void fill_rows(const filling *f, fc_range rows, const workspace *space) {
    fc_block block = space->block;
    if (f->condensed && rows.begin >= block.ids[0]) { // the block crosses the diagonal
        const fc_index before = (rows.begin - block.ids[0]) / FC_PANEL * FC_PANEL;
        fc_block corner = fc_block_tail(&block, before);
        if (!block.sparse) // where two reads would cost twice as much as one
            corner.count = fc_min(corner.count, FC_PANEL);
        fill_through_buffer(f, rows, &corner, space->buffer);
        block = fc_block_tail(&block, before + corner.count);
    }
    if (block.count == 0)
        return;
    if (is_direct(f))
        fill_directly(f, rows, &block);
    else
        fill_through_buffer(f, rows, &block, space->buffer);
}

static void pack_columns(const filling *f, fc_range columns, workspace *space) {
    fc_block *block = &space->block;
    if (!f->normalizing) {
        fc_block_span(block, columns);
        return;
    }
    const fc_rows units = fc_dense_rows(space->unit_rows, fc_length(columns), f->queries->d);
    fc_distance()->unit_rows(fc_row(&f->source->rows, columns.begin), units.n, units.d, NULL,
                             false, space->unit_rows);
    fc_distance()->pack(&units, block->panels);
    block->count = units.n;
    for (fc_index c = 0; c < units.n; c++)
        block->ids[c] = columns.begin + c;
}

static void fill_task(void *context, fc_index task, int worker) {
    const filling *f = context;
    workspace *space = &f->spaces[worker];
    const fc_range rows = fc_chunk(task / f->tasks_wide, f->height, f->queries->n);
    fc_range span = fc_chunk(task % f->tasks_wide, f->task_width, f->source->n);
    if (f->condensed)
        span.begin = fc_max(span.begin, rows.begin);
    const fc_index group = fc_rows_per_read(f->source, f->width);
    double unpolled = 0;
    for (fc_index j = span.begin; j < span.end; j += f->width) {
        const fc_range columns = {j, fc_min(j + f->width, span.end)};
        const fc_index end = f->condensed ? fc_min(rows.end, columns.end) : rows.end;
        pack_columns(f, columns, space);
        for (fc_index i = rows.begin; i < end; i += group) {
            fill_rows(f, (fc_range){i, fc_min(i + group, end)}, space);
            const double work = (double)(group * f->width) * f->source->metric.cost;
            if (!fc_proceed_after(f->job, worker, work, &unpolled))
                return;
        }
        fc_advance(f->job, (end - rows.begin) * fc_length(columns));
    }
}

static void choose_shapes(filling *f, int workers) {
    const fc_index n_rows = f->queries->n, n = f->source->n;
    f->width = fc_block_width(f->source);
    f->height = fc_block_height(f->source);
    if (workers > 1 && n_rows * fc_chunks(n, f->width) < 8 * workers * f->height)
        f->height = fc_round_up(f->height / 8, FC_PANEL);

    // Whole rows keep workers out of each other's pages, if there are enough to go round.
    const bool whole_rows = workers == 1 || fc_chunks(n_rows, f->height) >= 16 * workers;
    f->task_width = whole_rows ? n : f->width;
    f->tasks_wide = fc_chunks(n, f->task_width);

    // A block that is read once may as well stay in the first-level cache.
    if (n_rows < 8 && !f->source->metric.sparse)
        f->width = fc_min(f->width, fc_round_up(1 + 3000 / (f->queries->d + 1), FC_PANEL));
}

static void fill(filling f) {
    const fc_index n = f.source->n, pairs = f.condensed ? fc_pairs(n) : f.queries->n * n;
    if (pairs == 0)
        return;
    fc_expect(f.job, pairs);
    const fc_index packing = (f.normalizing ? 10 : 3) * n; // in distances' worth of work
    const int workers =
        fc_start_workers(f.job, (double)(pairs + packing) * f.source->metric.cost);
    choose_shapes(&f, workers);

    const fc_index buffer_width =
        is_direct(&f) && !f.source->metric.sparse ? FC_PANEL : f.width;
    const void *mark = fc_mark(f.job);
    f.spaces = FC_NEW(f.job, workspace, workers);
    for (int w = 0; w < workers && !fc_failed(f.job); w++)
        f.spaces[w] = (workspace){
            fc_block_new(f.job, f.source, f.width),
            FC_NEW(f.job, double, (FC_PANEL * buffer_width)),
            FC_NEW(f.job, double, f.normalizing ? fc_min(f.width, n) * f.queries->d : 0),
        };
    fc_parallel(f.job, workers, fc_chunks(f.queries->n, f.height) * f.tasks_wide, fill_task,
                &f);
    fc_release(f.job, mark);
}

void fc_pdist(fc_job *job, const fc_source *source, void *out, bool as_float32) {
    fill((filling){job, &source->rows, source, out, .condensed = true,
                   .as_float32 = as_float32});
}

static const double *unit_copy(fc_job *job, const fc_rows *rows) {
    double *units = FC_NEW(job, double, (rows->n * rows->d));
    fc_unit_rows(job, rows, NULL, false, units);
    return units;
}

// Vector lanes run along the columns, so a very few of those trade places with the rows. Sparse
// columns must be inverted first, so there it is a very few rows that trade.
static bool should_transpose(const fc_rows *queries, const fc_source *source,
                             bool normalizing) {
    if (source->metric.sparse)
        return queries->n < fc_min(source->n, FC_PANEL);
    return source->n < fc_min(queries->n, queries->d <= 12 || normalizing ? 8 : 2);
}

static void fill_matrix(fc_job *job, fc_rows queries, fc_source source, void *out,
                        bool as_float32, bool normalizing) {
    filling f = {job, &queries, &source, out, .as_float32 = as_float32};
    if (should_transpose(&queries, &source, normalizing)) {
        const fc_rows points = source.rows;
        source.rows = queries;
        source.n = queries.n;
        queries = points;
        f.transposed = queries.n > 1 && source.n > 1;
    }
    if (normalizing) {
        queries.values = unit_copy(job, &queries);
        f.normalizing = queries.n <= FC_PANEL; // so that each column is packed only once
        if (!f.normalizing)
            source.rows.values = unit_copy(job, &source.rows);
    }
    fill(f);
}

void fc_cdist(fc_job *job, const fc_rows *queries, const fc_source *source, void *out,
              bool as_float32) {
    fill_matrix(job, *queries, *source, out, as_float32, false);
}

void fc_cdist_normalizing(fc_job *job, const fc_rows *queries, const fc_source *source,
                          void *out, bool as_float32) {
    fill_matrix(job, *queries, *source, out, as_float32, true);
}
