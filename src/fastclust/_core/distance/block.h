// A block is a set of a source's points, laid out as the columns of a tile.
#pragma once

#include "distance/source.h"

typedef struct {
    const fc_source *source;
    fc_index count;
    fc_index *ids;

    // One of these three, by the kind of source:
    fc_index *starts;               // where the points' stored rows begin
    double *panels;                 // their dense rows, packed
    struct fc_sparse_block *sparse; // their sparse rows, inverted,
    fc_index skipped;               // of which a tail leaves out this many

    double *widened; // room for a row, if they are float32
} fc_block;

// A capacity, a multiple of FC_PANEL, at which a block stays in the second-level cache.
fc_index fc_block_width(const fc_source *source);

// Rows to read from a block to make up for packing it; a multiple of FC_PANEL.
fc_index fc_block_height(const fc_source *source);

fc_block fc_block_new(fc_job *job, const fc_source *source, fc_index capacity);

// Takes the first `count` of `ids` as the block's points.
void fc_block_pack(fc_block *block, fc_index count);
void fc_block_span(fc_block *block, fc_range points);

// fc_block_pack() for a block of any size, on the calling thread: it looks for Ctrl-C.
void fc_block_pack_large(fc_job *job, fc_block *block, fc_index count);

// The columns from `from`, a multiple of FC_PANEL, to the end.
fc_block fc_block_tail(const fc_block *block, fc_index from);

// The first column whose point is `id` or above, if the ids ascend.
fc_index fc_block_find(const fc_block *block, fc_index id);

// out[r * stride + c] = d(rows.begin + r, ids[c]). A point's distance to itself is whatever the
// metric makes it, which may be NaN or positive.
void fc_block_read(const fc_block *block, fc_range rows, double *out, fc_index stride);

// The same from rows that are not the source's own, but are encoded as those are.
void fc_block_read_queries(const fc_block *block, const fc_rows *queries, fc_range rows,
                           double *out, fc_index stride);

// The same for up to FC_PANEL rows, each with its own place to go. See fc_measure() for
// `diagonal`.
void fc_block_measure(const fc_block *block, const fc_rows *queries, fc_range rows,
                      double *const *out, fc_index diagonal);

// The same for one row, where the ids ascend. Its distance to itself is 0.
void fc_block_row(const fc_block *block, fc_index row, double *out);

// out[c] = the distance from one row to point ids[c], for any ids. The row is one of `queries`
// or, if that is NULL, one of the source's points. `scratch` needs a capacity of FC_PANEL.
void fc_block_read_list(fc_block *scratch, const fc_rows *queries, fc_index row,
                        const fc_index *ids, fc_index count, double *out);

// How many rows to read from `width` columns at once: FC_PANEL, or a smaller power of two if
// distances are so slow that Ctrl-C would have to wait.
fc_index fc_rows_per_read(const fc_source *source, fc_index width);

// fc_proceed() for steps of any length. It counts their nanoseconds in `unpolled`, and looks at
// the clock only when they add up.
FC_INLINE bool fc_proceed_after(fc_job *job, int worker, double nanoseconds, double *unpolled) {
    *unpolled += nanoseconds;
    if (*unpolled < 1e5)
        return true;
    *unpolled = 0;
    return fc_proceed(job, worker);
}

// For algorithms that read one row after another: how many workers should share each row,
int fc_row_workers(fc_job *job, const fc_source *source);

// and whether to go on after a step over `length` of the n points.
FC_INLINE bool fc_count_row(fc_job *job, fc_index n, fc_index length) {
    if (n <= 128) // over too soon to look at the clock
        return !fc_failed(job);
    fc_advance(job, length);
    return fc_proceed(job, 0);
}
