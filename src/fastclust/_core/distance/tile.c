#include "distance/tile.h"

typedef struct {
    const fc_index *ids;
    fc_index count;
} list;

fc_tile *fc_tiles_new(fc_job *job, const fc_source *source, int workers) {
    fc_tile *sheets = FC_NEW(job, fc_tile, workers);
    for (int w = 0; w < workers && !fc_failed(job); w++)
        sheets[w] = (fc_tile){
            .columns = fc_block_new(job, source, FC_TILE),
            .rows = source->stored ? NULL : FC_NEW(job, double, FC_TILE * source->metric.d),
            .values = FC_ZEROS(job, double, (FC_TILE * FC_TILE_STRIDE)),
        };
    return sheets;
}

static fc_range span_of(list points) {
    fc_range span = {points.count ? points.ids[0] : 0, 0};
    for (fc_index i = 0; i < points.count; i++)
        span =
            (fc_range){fc_min(span.begin, points.ids[i]), fc_max(span.end, points.ids[i] + 1)};
    return span;
}

void fc_tile_columns(fc_tile *sheet, const fc_index *ids, fc_index count) {
    count = fc_min(count, FC_TILE);
    memcpy(sheet->columns.ids, ids, (size_t)count * sizeof *ids);
    fc_block_pack(&sheet->columns, count);
    sheet->span = span_of((list){ids, count});
}

static void compute(fc_tile *sheet, list rows) {
    const fc_block *columns = &sheet->columns;
    const fc_source *source = columns->source;
    const fc_index d = source->metric.d;
    double *to[FC_TILE];
    bool consecutive = true;
    for (fc_index r = 0; r < rows.count; r++) {
        to[r] = sheet->values + r * FC_TILE_STRIDE;
        consecutive &= rows.ids[r] == rows.ids[0] + r;
    }
    for (fc_index r = 0; !consecutive && r < rows.count; r++)
        memcpy(sheet->rows + r * d, fc_row(&source->rows, rows.ids[r]),
               (size_t)d * sizeof(double));
    fc_measure(&source->metric, consecutive ? fc_row(&source->rows, rows.ids[0]) : sheet->rows,
               rows.count, columns->panels, columns->count, to);
    for (fc_index r = 0; r < rows.count; r++)
        if (rows.ids[r] >= sheet->span.begin && rows.ids[r] < sheet->span.end)
            for (fc_index c = 0; c < columns->count; c++)
                if (columns->ids[c] == rows.ids[r])
                    to[r][c] = 0;
}

// A rectangle of the stored triangle: every `low` point comes before every `high` one.
typedef struct {
    list low, high;
} patch;

// The runs are too short for the processor to foresee, so each fetches one of the next patch.
FC_INLINE void copy_patch(fc_source source, patch now, patch next, double *out,
                          fc_index low_stride, fc_index high_stride) {
    const fc_index item = source.is_float32 ? sizeof(float) : sizeof(double);
    const fc_range span = span_of(next.high);
    const fc_index per_line = 64 / item, cover = fc_chunks(fc_length(span), per_line) + 1;
    const bool is_dense = cover < next.high.count;
    const fc_index n_lines = is_dense ? cover : next.high.count;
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

FC_INLINE void look_up(fc_source source, fc_tile *sheet, list rows, list next) {
    list columns = {sheet->columns.ids, sheet->columns.count};
    fc_range span = span_of(rows);
    if (span.end <= sheet->span.begin)
        copy_patch(source, (patch){rows, columns}, (patch){next, columns}, sheet->values,
                   FC_TILE_STRIDE, 1);
    else if (span.begin >= sheet->span.end)
        copy_patch(source, (patch){columns, rows}, (patch){columns, next}, sheet->values, 1,
                   FC_TILE_STRIDE);
    else
        for (fc_index r = 0; r < rows.count; r++)
            for (fc_index c = 0; c < columns.count; c++)
                sheet->values[r * FC_TILE_STRIDE + c] =
                    fc_stored(&source, rows.ids[r], columns.ids[c]);
}

fc_index fc_tile_read(fc_tile *sheet, const fc_index *ids, fc_index count) {
    const fc_source *source = sheet->columns.source;
    list rows = {ids, fc_min(count, FC_TILE)};
    list next = {ids + rows.count, fc_min(count - rows.count, FC_TILE)};
    if (!source->stored)
        compute(sheet, rows);
    else if (source->is_float32 || source->is_square)
        look_up(*source, sheet, rows, next);
    else // the usual case, with its branches compiled away
        look_up(fc_condensed_source(source->stored, source->n), sheet, rows, next);
    return rows.count;
}
