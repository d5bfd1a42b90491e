// The blocking of Goto and van de Geijn (2008): a task owns a block of the result, and packs
// slices of both factors into the panels that the kernel reads. Minima are exact, so the result
// does not depend on the blocking.
#include "tree/min_plus.h"

#include "base/threads.h"
#include "kernels/min_plus.h"

enum {
    MAX_SIDE = 256,   // of a block
    SIDE_UNIT = 32,   // a whole number of any kernel's tiles
    SLICE_DEPTH = 96, // inner indexes packed at a time
    THIN = 8,         // up to this extent, packing costs more than it saves
};

typedef struct {
    fc_job *job;
    fc_min_plus_product product;
    fc_index side;
    fc_index blocks_across;
    double *scratch;
} blocked_product;

static fc_index max_side(fc_index n) { return fc_min(MAX_SIDE, fc_round_up(n, SIDE_UNIT)); }

fc_index fc_min_plus_scratch(fc_index n) {
    return max_side(n) * (max_side(n) + 2 * SLICE_DEPTH);
}

static fc_range part_of(fc_range whole, fc_index k, fc_index size) {
    const fc_range part = fc_chunk(k, size, fc_length(whole));
    return (fc_range){whole.begin + part.begin, whole.begin + part.end};
}

// A panel holds `width` of the `outer` indexes side by side, for one inner index after another.
// The matrix is read along the rows of its upper triangle, whichever range comes first.
static void pack(const fc_symmetric *matrix, fc_range outer, fc_range inner, int width,
                 double *out) {
    const fc_index depth = fc_length(inner);
    for (fc_index first = outer.begin; first < outer.end; first += width) {
        const fc_index count = fc_min(width, outer.end - first);
        double *panel = out + (first - outer.begin) * depth;
        if (count < width)
            memset(panel, 0, (size_t)(width * depth) * sizeof *panel);
        if (outer.begin < inner.begin)
            for (fc_index i = 0; i < count; i++) {
                const double *from = fc_symmetric_at(matrix, first + i, inner.begin);
                for (fc_index k = 0; k < depth; k++)
                    panel[k * width + i] = from[k];
            }
        else
            for (fc_index k = 0; k < depth; k++) {
                const double *from = fc_symmetric_at(matrix, inner.begin + k, first);
                for (fc_index i = 0; i < count; i++)
                    panel[k * width + i] = from[i];
            }
    }
}

// Copies a result out of its panels, each of `height` rows and `width` columns.
static void unpack(const double *panels, fc_index height, int width, const fc_symmetric *matrix,
                   fc_range rows, fc_range columns) {
    for (fc_index i = 0; i < fc_length(rows); i++) {
        double *to = fc_symmetric_at(matrix, rows.begin + i, columns.begin);
        for (fc_index j = 0; j < fc_length(columns); j += width)
            for (fc_index lane = 0; lane < fc_min(width, fc_length(columns) - j); lane++)
                to[j + lane] = panels[j * height + i * width + lane];
    }
}

static void multiply_block(void *context, fc_index task, int worker) {
    const blocked_product *blocked = context;
    const fc_min_plus_product *p = &blocked->product;
    const fc_min_plus_kernels *kernel = fc_min_plus();
    const fc_range rows = part_of(p->rows, task / blocked->blocks_across, blocked->side);
    const fc_range columns = part_of(p->columns, task % blocked->blocks_across, blocked->side);
    const fc_index height = fc_round_up(fc_length(rows), kernel->rows);
    const fc_index width = fc_round_up(fc_length(columns), kernel->columns);
    double *c = blocked->scratch + worker * fc_min_plus_scratch(p->c->n);
    double *b = c + height * width;
    double *a = b + width * SLICE_DEPTH;

    for (fc_index at = 0; at < height * width; at++)
        c[at] = INFINITY;
    for (fc_index slice = 0; slice * SLICE_DEPTH < fc_length(p->inner); slice++) {
        const fc_range inner = part_of(p->inner, slice, SLICE_DEPTH);
        const fc_index depth = fc_length(inner);
        pack(p->a, rows, inner, kernel->rows, a);
        pack(p->b, columns, inner, kernel->columns, b);
        for (fc_index j = 0; j < width; j += kernel->columns)
            for (fc_index i = 0; i < height; i += kernel->rows)
                kernel->update_tile(a + i * depth, b + j * depth, depth,
                                    c + j * height + i * kernel->columns);
        if (slice % 16 == 15 && !fc_proceed(blocked->job, worker))
            return;
    }
    unpack(c, height, kernel->columns, p->c, rows, columns);
    fc_advance(blocked->job, fc_length(rows) * fc_length(columns) * fc_length(p->inner));
}

// One row of the result, without packing. Reads `b` along the rows of its upper triangle.
static void multiply_row(const fc_min_plus_product *p, fc_index i) {
    const fc_index width = fc_length(p->columns), depth = fc_length(p->inner);
    double *c = fc_symmetric_at(p->c, i, p->columns.begin);
    if (p->columns.begin < p->inner.begin) {
        const double *a = fc_symmetric_at(p->a, i, p->inner.begin);
        for (fc_index j = 0; j < width; j++) {
            const double *b = fc_symmetric_at(p->b, p->columns.begin + j, p->inner.begin);
            c[j] = fc_min_plus()->least_sum(a, b, depth);
        }
        return;
    }
    for (fc_index j = 0; j < width; j++)
        c[j] = INFINITY;
    for (fc_index k = p->inner.begin; k < p->inner.end; k++) {
        const double *b = fc_symmetric_at(p->b, k, p->columns.begin);
        fc_min_plus()->update_row(*fc_symmetric_at(p->a, i, k), b, width, c);
    }
}

void fc_min_plus_multiply(fc_job *job, fc_min_plus_product product, int workers,
                          double *scratch) {
    const fc_index height = fc_length(product.rows);
    const fc_index width = fc_length(product.columns);
    const fc_index depth = fc_length(product.inner);
    if (fc_min(height, fc_min(width, depth)) <= THIN) {
        for (fc_index i = product.rows.begin; i < product.rows.end; i++) {
            multiply_row(&product, i);
            if (width * depth > 1 << 16 && !fc_proceed(job, 0))
                return;
        }
        fc_advance(job, height * width * depth);
        return;
    }
    // About 32 sums a nanosecond, and one packed value.
    const double nanoseconds =
        ((double)(height * width) / 32 + (double)(height + width)) * (double)depth;
    workers = (int)fc_min(workers, fc_start_workers(job, nanoseconds));

    // Smaller blocks, until each worker has several.
    fc_index side = max_side(product.c->n);
    while (side > 2 * SIDE_UNIT &&
           fc_chunks(height, side) * fc_chunks(width, side) < 4 * (workers - 1))
        side -= 2 * SIDE_UNIT;
    blocked_product blocked = {job, product, side, fc_chunks(width, side), scratch};
    fc_parallel(job, workers, fc_chunks(height, side) * blocked.blocks_across, multiply_block,
                &blocked);
}
