#include "distance/block.h"

#include "base/threads.h"
#include "distance/sparse.h"
#include "kernels/widen.h"

enum {
    CACHE_DOUBLES = 32 << 10,
    MAX_WIDTH = 1024,
    PACKED_AT_ONCE = 1 << 20, // doubles
    SPARSE_HEIGHT = 1024,     // inverting a row takes about as long as a hundred distances
    AHEAD = 96,               // entries between a prefetch and its use
    CACHED_TRIANGLE = 1500,   // points, up to which prefetching gains nothing
};

static fc_index points_in_cache(const fc_source *source) {
    if (source->stored)
        return MAX_WIDTH;
    if (source->metric.sparse)
        return fc_points_per_index(&source->metric);
    return CACHE_DOUBLES / fc_max(source->metric.d, 1);
}

fc_index fc_block_width(const fc_source *source) {
    const fc_index fit = points_in_cache(source) / FC_PANEL * FC_PANEL;
    const fc_index all = fc_round_up(fc_max(source->n, 1), FC_PANEL);
    return fc_min(fc_clamp(fit, FC_PANEL, MAX_WIDTH), all);
}

fc_index fc_block_height(const fc_source *source) {
    if (source->stored)
        return FC_PANEL;
    if (source->metric.sparse)
        return SPARSE_HEIGHT;
    return fc_round_up(fc_clamp(8 * source->metric.d, 1, 256), FC_PANEL);
}

fc_block fc_block_new(fc_job *job, const fc_source *source, fc_index capacity) {
    fc_block block = {.source = source, .ids = FC_NEW(job, fc_index, capacity)};
    if (source->stored)
        block.starts = FC_NEW(job, fc_index, capacity);
    else if (source->metric.sparse)
        block.sparse = fc_sparse_block_new(job, source, capacity);
    else
        block.panels = FC_NEW(job, double, fc_round_up(capacity, FC_PANEL) * source->metric.d);
    if (block.panels && source->rows.dtype != FC_FLOAT64)
        block.widened = FC_NEW(job, double, source->rows.d);
    return block;
}

void fc_block_pack(fc_block *block, fc_index count) {
    const fc_source *source = block->source;
    block->count = count;
    if (source->stored) {
        for (fc_index c = 0; c < count; c++)
            block->starts[c] = fc_stored_row(source, block->ids[c]);
    } else if (block->sparse) {
        fc_sparse_block_pack(block->sparse, source, block->ids, count);
    } else {
        const fc_rows rows = fc_rows_subset(&source->rows, block->ids, count);
        fc_distance()->pack(&rows, block->panels);
    }
}

void fc_block_pack_large(fc_job *job, fc_block *block, fc_index count) {
    const fc_index d = fc_max(block->source->metric.d, 1);
    const fc_index piece =
        block->panels ? fc_round_up(1 + PACKED_AT_ONCE / d, FC_PANEL) : count;
    if (count <= piece) {
        fc_block_pack(block, count);
        return;
    }
    block->count = count;
    for (fc_index first = 0; first < count && fc_proceed(job, 0); first += piece) {
        fc_block tail = fc_block_tail(block, first);
        fc_block_pack(&tail, fc_min(piece, tail.count));
    }
}

void fc_block_span(fc_block *block, fc_range points) {
    for (fc_index i = points.begin; i < points.end; i++)
        block->ids[i - points.begin] = i;
    fc_block_pack(block, fc_length(points));
}

fc_block fc_block_tail(const fc_block *block, fc_index from) {
    fc_block tail = *block;
    tail.count -= from;
    tail.ids += from;
    tail.skipped += from;
    if (block->starts)
        tail.starts += from;
    if (block->panels)
        tail.panels += from * block->source->metric.d;
    return tail;
}

fc_index fc_block_find(const fc_block *block, fc_index id) {
    fc_index low = 0;
    for (fc_index count = block->count; count > 0; count /= 2)
        low += block->ids[low + count / 2] < id ? count - count / 2 : 0;
    return low;
}

void fc_block_measure(const fc_block *block, const fc_rows *queries, fc_range rows,
                      double *const *out, fc_index diagonal) {
    if (block->sparse) {
        const fc_range columns = {block->skipped, block->skipped + block->count};
        for (fc_index i = rows.begin; i < rows.end; i++)
            fc_sparse_block_read(block->sparse, block->source, fc_nonzeros(queries, i), columns,
                                 out[i - rows.begin]);
        return;
    }
    const double *from[FC_PANEL];
    for (fc_index i = rows.begin; i < rows.end; i++)
        from[i - rows.begin] = fc_row(queries, i);
    fc_measure(&block->source->metric, from, fc_length(rows), block->panels, block->count, out,
               diagonal);
}

void fc_block_read_queries(const fc_block *block, const fc_rows *queries, fc_range rows,
                           double *out, fc_index stride) {
    for (fc_index first = rows.begin; first < rows.end; first += FC_PANEL) {
        const fc_range group = {first, fc_min(first + FC_PANEL, rows.end)};
        double *to[FC_PANEL];
        for (fc_index i = group.begin; i < group.end; i++)
            to[i - first] = out + (i - rows.begin) * stride;
        fc_block_measure(block, queries, group, to, FC_NONE);
    }
}

void fc_block_read(const fc_block *block, fc_range rows, double *out, fc_index stride) {
    const fc_source *source = block->source;
    if (!source->stored) {
        fc_block_read_queries(block, &source->rows, rows, out, stride);
        return;
    }
    // Eight rows at a time use whole cache lines on both sides of the diagonal.
    for (fc_index first = rows.begin; first < rows.end; first += 8)
        for (fc_index c = 0; c < block->count; c++)
            for (fc_index i = first; i < fc_min(first + 8, rows.end); i++)
                out[(i - rows.begin) * stride + c] = fc_stored(source, i, block->ids[c]);
}

// The first `split` points come before the row, so their distances lie down a column of the
// triangle, each in another page, and must be asked for well ahead.
FC_INLINE void gather(const fc_block *block, fc_source source, fc_index row, fc_index split,
                      double *out) {
    const fc_index *starts = block->starts, *ids = block->ids, count = block->count;
    const fc_index item = source.is_float32 ? sizeof(float) : sizeof(double);
    const char *base = source.stored;
    fc_index c = 0;
    if (source.n > CACHED_TRIANGLE) {
        for (fc_index next = 0; next < fc_min(AHEAD, split); next++)
            __builtin_prefetch(base + item * (starts[next] + row), 0, 2);
        for (; c + AHEAD < split; c++) {
            __builtin_prefetch(base + item * (starts[c + AHEAD] + row), 0, 2);
            out[c] = fc_stored_at(&source, starts[c] + row);
        }
    }
#pragma GCC unroll 4
    for (; c < split; c++)
        out[c] = fc_stored_at(&source, starts[c] + row);
    const fc_index start = fc_stored_row(&source, row);
    c += c < count && ids[c] == row;
    for (; c + 2 * AHEAD < count; c += 4) {
        __builtin_prefetch(base + item * (start + ids[c + 2 * AHEAD]), 0, 2);
        for (int k = 0; k < 4; k++)
            out[c + k] = fc_stored_at(&source, start + ids[c + k]);
    }
#pragma GCC unroll 4
    for (; c < count; c++)
        out[c] = fc_stored_at(&source, start + ids[c]);
}

void fc_block_row(const fc_block *block, fc_index row, double *out) {
    const fc_source *source = block->source;
    fc_index split = fc_block_find(block, row);
    if (!source->stored)
        fc_block_read(block, (fc_range){row, row + 1}, out, 0);
    else if (source->is_float32 || source->is_square)
        gather(block, *source, row, split, out);
    else // the usual case, with its branches compiled away
        gather(block, fc_condensed_source(source->stored, source->n), row, split, out);
    if (split < block->count && block->ids[split] == row)
        out[split] = 0;
}

void fc_block_read_list(fc_block *scratch, const fc_rows *queries, fc_index row,
                        const fc_index *ids, fc_index count, double *out) {
    const fc_source *source = scratch->source;
    if (source->stored) {
        for (fc_index c = 0; c < count; c++)
            out[c] = fc_stored(source, row, ids[c]);
        return;
    }
    queries = queries ? queries : &source->rows;
    if (source->metric.sparse) {
        fc_sparse_read_list(source, fc_nonzeros(queries, row), ids, count, out);
        return;
    }
    const double *from = fc_float64_run(queries, (fc_range){row, row + 1}, scratch->widened);
    for (fc_index first = 0; first < count; first += FC_PANEL) {
        const fc_rows points =
            fc_rows_subset(&source->rows, ids + first, fc_min(FC_PANEL, count - first));
        double *to = out + first;
        fc_distance()->pack(&points, scratch->panels);
        fc_measure(&source->metric, &from, 1, scratch->panels, points.n, &to, FC_NONE);
    }
}

fc_index fc_rows_per_read(const fc_source *source, fc_index width) {
    const double longest_read = 1e7; // nanoseconds
    fc_index rows = FC_PANEL;
    while (rows > 1 && (double)(rows * width) * fc_source_cost(source) > longest_read)
        rows /= 2;
    return rows;
}

int fc_row_workers(fc_job *job, const fc_source *source) {
    const double handover = 1500; // nanoseconds of work that justify waking a worker for a row
    double row = (double)source->n * (source->stored ? 1 : 2 * source->metric.cost);
    if (row < 2 * handover)
        return 1;
    return (int)fc_lesser(fc_start_workers(job, row * (double)source->n / 2), row / handover);
}
