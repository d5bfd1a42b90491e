#include "distance/square.h"

#include "base/threads.h"
#include "kernels/mirror.h"

enum { BLOCK_ROWS = 64, TILE_COLUMNS = 16 };

typedef struct {
    const char *from;
    char *to;
    fc_index n, item;
} copying;

// A task writes whole rows, reading the left part from short runs of the rows above.
FC_INLINE void expand_rows(copying c, fc_range rows, fc_index item) {
    const fc_index n = c.n;
    for (fc_index first = 0; first < rows.end; first += TILE_COLUMNS) {
        fc_index above[TILE_COLUMNS];
        for (fc_index j = 0; j < TILE_COLUMNS; j++)
            above[j] = fc_condensed_row(n, fc_min(first + j, n - 1));
        for (fc_index j = first + TILE_COLUMNS;
             n > 256 && j < fc_min(first + 2 * TILE_COLUMNS, rows.begin); j++)
            for (fc_index i = rows.begin; i < rows.end; i += 8)
                __builtin_prefetch(c.from + (fc_condensed_row(n, j) + i) * item);
        for (fc_index i = fc_max(rows.begin, first + 1); i < rows.end; i++) {
            char *to = c.to + (i * n + first) * item;
            const fc_index count = fc_min(TILE_COLUMNS, i - first);
#pragma GCC unroll 16
            for (fc_index j = 0; j < count; j++)
                memcpy(to + j * item, c.from + (above[j] + i) * item, (size_t)item);
        }
    }
    for (fc_index i = rows.begin; i < rows.end; i++) {
        memset(c.to + (i * n + i) * item, 0, (size_t)item);
        memcpy(c.to + (i * n + i + 1) * item, c.from + (fc_condensed_row(n, i) + i + 1) * item,
               (size_t)((n - 1 - i) * item));
    }
}

static void expand_task(void *context, fc_index task, int worker) {
    (void)worker;
    const copying *c = context;
    fc_range rows = fc_chunk(task, BLOCK_ROWS, c->n);
    switch (c->item) {
    case 1: expand_rows(*c, rows, 1); break;
    case 4: expand_rows(*c, rows, 4); break;
    case 8: expand_rows(*c, rows, 8); break;
    default: expand_rows(*c, rows, c->item);
    }
}

static void condense_task(void *context, fc_index task, int worker) {
    (void)worker;
    const copying *c = context;
    fc_range rows = fc_chunk(task, BLOCK_ROWS, c->n);
    for (fc_index i = rows.begin; i < rows.end; i++)
        memcpy(c->to + (fc_condensed_row(c->n, i) + i + 1) * c->item,
               c->from + (i * c->n + i + 1) * c->item, (size_t)((c->n - 1 - i) * c->item));
}

typedef struct {
    fc_task *task;
    void *context;
    fc_index blocks, run;
} block_loop;

static void run_blocks(void *context, fc_index task, int worker) {
    const block_loop *b = context;
    fc_range blocks = fc_chunk(task, b->run, b->blocks);
    for (fc_index block = blocks.begin; block < blocks.end; block++)
        b->task(b->context, block, worker);
}

// Workers take runs of row blocks, so that two seldom fault in the same huge page.
static void for_row_blocks(fc_job *job, fc_index n, fc_task *task, void *context) {
    int workers = fc_start_workers(job, 0.5 * (double)fc_pairs(n));
    block_loop b = {task, context, fc_chunks(n, BLOCK_ROWS),
                    fc_clamp(n / BLOCK_ROWS / (4 * workers), 1, 8)};
    fc_parallel(job, workers, fc_chunks(b.blocks, b.run), run_blocks, &b);
}

void fc_expand(fc_job *job, const void *condensed, fc_index n, size_t item, void *square) {
    for_row_blocks(job, n, expand_task, &(copying){condensed, square, n, (fc_index)item});
}

void fc_condense(fc_job *job, const void *square, fc_index n, size_t item, void *condensed) {
    for_row_blocks(job, n, condense_task, &(copying){square, condensed, n, (fc_index)item});
}

typedef struct {
    const fc_source *square;
    fc_asymmetry *blocks;
} comparing;

FC_INLINE double entry(const fc_source *square, fc_index i, fc_index j) {
    return fc_stored_at(square, i * square->n + j);
}

// Two NaNs agree: what a NaN means is for the caller to say.
static double mismatch(const fc_source *square, fc_index i, fc_index j) {
    double a = entry(square, i, j), b = i == j ? 0 : entry(square, j, i);
    if (a == b || (a != a && b != b))
        return 0;
    return fc_lesser(fabs(a - b), INFINITY);
}

// Slower than the kernel, but it minds NaN and infinity.
static fc_asymmetry compare_entries(const fc_source *square, fc_range rows) {
    fc_asymmetry found = {0, 0};
    for (fc_index j = rows.begin; j < square->n; j++)
        for (fc_index i = rows.begin; i < fc_min(rows.end, j + 1); i++) {
            const double size =
                fc_greater(fabs(entry(square, i, j)), fabs(entry(square, j, i)));
            if (size < INFINITY)
                found.largest_entry = fc_greater(size, found.largest_entry);
            if (i < j)
                found.largest_mismatch =
                    fc_greater(mismatch(square, i, j), found.largest_mismatch);
        }
    return found;
}

static void compare_task(void *context, fc_index task, int worker) {
    (void)worker;
    const comparing *c = context;
    const fc_source square = *c->square;
    const fc_range rows = fc_chunk(task, BLOCK_ROWS, square.n);
    const fc_rows matrix = {.values = square.stored,
                            .dtype = square.is_float32 ? FC_FLOAT32 : FC_FLOAT64,
                            .n = square.n,
                            .d = square.n};
    fc_asymmetry found =
        square.n < 8 ? (fc_asymmetry){0, NAN} : fc_mirror()->compare(&matrix, rows);
    if (isnan(found.largest_mismatch))
        found = compare_entries(&square, rows);
    c->blocks[task] = found;
}

static bool found_at(fc_index pair[2], fc_index i, fc_index j) {
    pair[0] = i;
    pair[1] = j;
    return true;
}

bool fc_find_asymmetry(fc_job *job, const fc_source *square, double tolerance,
                       fc_index pair[2]) {
    const fc_index n = square->n, blocks = fc_chunks(n, BLOCK_ROWS);
    comparing c = {square, FC_NEW(job, fc_asymmetry, blocks)};
    for_row_blocks(job, n, compare_task, &c);
    if (fc_failed(job))
        return false;
    double largest = 0;
    for (fc_index b = 0; b < blocks; b++)
        largest = fc_greater(c.blocks[b].largest_entry, largest);
    // Small entries may come from 1 - s, and so carry the rounding of 1.
    double of_one = 4 * (square->is_float32 ? FLT_EPSILON : DBL_EPSILON);
    double allowed =
        fc_greater(tolerance * largest, fc_lesser(of_one, sqrt(tolerance) * largest));
    for (fc_index i = 0; i < n; i++)
        for (fc_index j = i + 1; j < n && c.blocks[i / BLOCK_ROWS].largest_mismatch > allowed;
             j++)
            if (mismatch(square, i, j) > allowed)
                return found_at(pair, i, j);
    for (fc_index i = 0; i < n; i++)
        if (mismatch(square, i, i) > allowed)
            return found_at(pair, i, i);
    return false;
}
