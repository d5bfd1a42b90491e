// The blocking of Goto and van de Geijn (2008): a task owns a block of the result, and packs
// slices of both factors into the panels that the kernel reads. Minima are exact, so the result
// does not depend on the blocking.
#include "tree/min_plus.h"

#include "base/threads.h"
#include "kernels/min_plus.h"

enum { SIDE = 256, DEPTH = 96, UNIT = 32 }; // a unit is a whole number of any kernel's tiles
enum { THIN = 8 }; // up to this extent, packing costs more than it saves

typedef struct {
    fc_job *job;
    fc_product product;
    fc_index side, across; // a block's side, and the blocks in a row of them
    double *space;
} plan;

static fc_index widest_side(fc_index n) { return fc_min(SIDE, fc_round_up(n, UNIT)); }

fc_index fc_product_space(fc_index n) { return widest_side(n) * (widest_side(n) + 2 * DEPTH); }

static fc_range part_of(fc_range whole, fc_index k, fc_index size) {
    fc_range part = fc_chunk(k, size, fc_length(whole));
    return (fc_range){whole.begin + part.begin, whole.begin + part.end};
}

// Panels of `width` lines each, with the lines' entries for one k side by side.
static void pack(const fc_grid *grid, fc_range lines, fc_range inner, int width, double *out) {
    const fc_index depth = fc_length(inner);
    for (fc_index first = lines.begin; first < lines.end;
         first += width, out += width * depth) {
        fc_index count = fc_min(width, lines.end - first);
        if (count < width)
            memset(out, 0, (size_t)(width * depth) * sizeof *out);
        if (lines.begin < inner.begin)
            for (fc_index line = 0; line < count; line++) {
                const double *from = fc_cell(grid, first + line, inner.begin);
                for (fc_index k = 0; k < depth; k++)
                    out[k * width + line] = from[k];
            }
        else
            for (fc_index k = 0; k < depth; k++) {
                const double *from = fc_cell(grid, inner.begin + k, first);
                for (fc_index line = 0; line < count; line++)
                    out[k * width + line] = from[line];
            }
    }
}

static void multiply_block(void *context, fc_index task, int worker) {
    const plan *p = context;
    const fc_product *x = &p->product;
    const fc_min_plus_kernels *kernel = fc_min_plus();
    fc_range rows = part_of(x->rows, task / p->across, p->side);
    fc_range columns = part_of(x->columns, task % p->across, p->side);
    fc_index height = fc_round_up(fc_length(rows), kernel->rows);
    fc_index width = fc_round_up(fc_length(columns), kernel->columns);
    double *c = p->space + worker * fc_product_space(x->c->n);
    double *b = c + height * width, *a = b + width * DEPTH;

    for (fc_index at = 0; at < height * width; at++)
        c[at] = INFINITY;
    for (fc_index slice = 0; slice * DEPTH < fc_length(x->inner); slice++) {
        fc_range inner = part_of(x->inner, slice, DEPTH);
        fc_index depth = fc_length(inner);
        pack(x->a, rows, inner, kernel->rows, a);
        pack(x->b, columns, inner, kernel->columns, b);
        for (fc_index j = 0; j < width; j += kernel->columns)
            for (fc_index i = 0; i < height; i += kernel->rows)
                kernel->lower(a + i * depth, b + j * depth, depth,
                              c + j * height + i * kernel->columns);
        if (slice % 16 == 15 && !fc_proceed(p->job, worker))
            return;
    }
    for (fc_index i = 0; i < fc_length(rows); i++) {
        double *to = fc_cell(x->c, rows.begin + i, columns.begin);
        for (fc_index j = 0; j < width; j += kernel->columns)
            for (fc_index lane = 0; lane < fc_min(kernel->columns, fc_length(columns) - j);
                 lane++)
                to[j + lane] = c[j * height + i * kernel->columns + lane];
    }
    fc_advance(p->job, fc_length(rows) * fc_length(columns) * fc_length(x->inner));
}

// Reads `b` along its rows, whichever way they run.
static void multiply_row(const fc_product *x, fc_index i) {
    const fc_index width = fc_length(x->columns), depth = fc_length(x->inner);
    double *c = fc_cell(x->c, i, x->columns.begin);
    if (x->columns.begin < x->inner.begin) {
        const double *a = fc_cell(x->a, i, x->inner.begin);
        for (fc_index j = 0; j < width; j++)
            c[j] = fc_min_plus()->least_sum(
                a, fc_cell(x->b, x->columns.begin + j, x->inner.begin), depth);
        return;
    }
    for (fc_index j = 0; j < width; j++)
        c[j] = INFINITY;
    for (fc_index k = x->inner.begin; k < x->inner.end; k++)
        fc_min_plus()->lower_row(*fc_cell(x->a, i, k), fc_cell(x->b, k, x->columns.begin),
                                 width, c);
}

void fc_multiply(fc_job *job, fc_product product, int workers, double *space) {
    fc_index height = fc_length(product.rows), width = fc_length(product.columns);
    fc_index depth = fc_length(product.inner);
    if (fc_min(height, fc_min(width, depth)) <= THIN) {
        for (fc_index i = product.rows.begin; i < product.rows.end; i++) {
            multiply_row(&product, i);
            if (width * depth > 1 << 16 && !fc_proceed(job, 0))
                return;
        }
        fc_advance(job, height * width * depth);
        return;
    }
    double nanoseconds = (double)(height * width + 32 * (height + width)) * (double)depth / 32;
    workers = (int)fc_min(workers, fc_start_workers(job, nanoseconds));
    plan p = {job, product, widest_side(product.c->n), .space = space};
    while (p.side > 2 * UNIT &&
           fc_chunks(height, p.side) * fc_chunks(width, p.side) < 4 * (workers - 1))
        p.side -= 2 * UNIT;
    p.across = fc_chunks(width, p.side);
    fc_parallel(job, workers, fc_chunks(height, p.side) * p.across, multiply_block, &p);
}
