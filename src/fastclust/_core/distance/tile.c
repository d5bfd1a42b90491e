#include "distance/tile.h"

typedef struct {
    const fc_index *ids;
    fc_index count;
} list;

fc_tile *fc_tiles_new(fc_job *job, const fc_source *source, int workers) {
    fc_tile *tiles = FC_NEW(job, fc_tile, workers);
    for (int w = 0; w < workers && !fc_failed(job); w++)
        tiles[w] = (fc_tile){
            .columns = fc_block_new(job, source, FC_TILE),
            .values = FC_ZEROS(job, double, (FC_TILE * FC_TILE_STRIDE)),
            .job = job,
            .worker = w,
        };
    return tiles;
}

static fc_range span_of(list points) {
    fc_range span = {points.count ? points.ids[0] : 0, 0};
    for (fc_index i = 0; i < points.count; i++)
        span =
            (fc_range){fc_min(span.begin, points.ids[i]), fc_max(span.end, points.ids[i] + 1)};
    return span;
}

void fc_tile_columns(fc_tile *tile, const fc_index *ids, fc_index count) {
    count = fc_min(count, FC_TILE);
    memcpy(tile->columns.ids, ids, (size_t)count * sizeof *ids);
    fc_block_pack(&tile->columns, count);
    tile->span = span_of((list){ids, count});
}

static void compute(fc_tile *tile, list rows) {
    const fc_block *columns = &tile->columns;
    const fc_source *source = columns->source;
    const fc_rows queries = fc_rows_subset(&source->rows, rows.ids, rows.count);
    const fc_index group = fc_rows_per_read(source, FC_TILE);
    for (fc_index r = 0; r < rows.count; r += group) {
        if (group < FC_PANEL && !fc_proceed(tile->job, tile->worker))
            return;
        fc_block_read_queries(columns, &queries, (fc_range){r, fc_min(r + group, rows.count)},
                              tile->values + r * FC_TILE_STRIDE, FC_TILE_STRIDE);
    }
    for (fc_index r = 0; r < rows.count; r++)
        if (rows.ids[r] >= tile->span.begin && rows.ids[r] < tile->span.end)
            for (fc_index c = 0; c < columns->count; c++)
                if (columns->ids[c] == rows.ids[r])
                    tile->values[r * FC_TILE_STRIDE + c] = 0;
}

// A rectangle of the stored triangle: every `low` point comes before every `high` one.
typedef struct {
    list low, high;
} rectangle;

// The runs are too short for the processor's own prefetching, so while each is copied, one run
// of the next rectangle is fetched.
FC_INLINE void copy_rectangle(fc_source source, rectangle now, rectangle next, double *out,
                              fc_index low_stride, fc_index high_stride) {
    const fc_index item = source.is_float32 ? sizeof(float) : sizeof(double);
    const fc_range span = span_of(next.high);
    const fc_index per_line = 64 / item,
                   lines_in_span = fc_chunks(fc_length(span), per_line) + 1;
    const bool is_dense = lines_in_span < next.high.count;
    const fc_index n_lines = is_dense ? lines_in_span : next.high.count;
    fc_index lines[FC_TILE];
    for (fc_index j = 0; j < n_lines; j++)
        lines[j] = item * (is_dense ? span.begin + j * per_line : next.high.ids[j]);
    for (fc_index i = 0; i < now.low.count; i++) {
        if (i < next.low.count) {
            fc_index start = fc_stored_row(&source, next.low.ids[i]) * item;
            for (fc_index j = 0; j < n_lines; j++)
                __builtin_prefetch((const char *)source.stored + (start + lines[j]), 0, 2);
        }
        fc_index start = fc_stored_row(&source, now.low.ids[i]);
#pragma GCC unroll 8
        for (fc_index j = 0; j < now.high.count; j++)
            out[i * low_stride + j * high_stride] =
                fc_stored_at(&source, start + now.high.ids[j]);
    }
}

FC_INLINE void look_up(fc_source source, fc_tile *tile, list rows, list next) {
    list columns = {tile->columns.ids, tile->columns.count};
    fc_range span = span_of(rows);
    if (span.end <= tile->span.begin)
        copy_rectangle(source, (rectangle){rows, columns}, (rectangle){next, columns},
                       tile->values, FC_TILE_STRIDE, 1);
    else if (span.begin >= tile->span.end)
        copy_rectangle(source, (rectangle){columns, rows}, (rectangle){columns, next},
                       tile->values, 1, FC_TILE_STRIDE);
    else
        for (fc_index r = 0; r < rows.count; r++)
            for (fc_index c = 0; c < columns.count; c++)
                tile->values[r * FC_TILE_STRIDE + c] =
                    fc_stored(&source, rows.ids[r], columns.ids[c]);
}

fc_index fc_tile_read(fc_tile *tile, const fc_index *ids, fc_index count) {
    const fc_source *source = tile->columns.source;
    list rows = {ids, fc_min(count, FC_TILE)};
    list next = {ids + rows.count, fc_min(count - rows.count, FC_TILE)};
    if (!source->stored)
        compute(tile, rows);
    else if (source->is_float32 || source->is_square)
        look_up(*source, tile, rows, next);
    else // the usual case, with its branches compiled away
        look_up(fc_condensed_source(source->stored, source->n), tile, rows, next);
    return rows.count;
}
