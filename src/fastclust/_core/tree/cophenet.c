// Cophenetic distances (Sokal and Rohlf 1962). O(n^2) time on any shape of tree, O(n) memory.
//
// In leaf order, each gap between neighbours belongs to one merge, and two leaves are joined by
// the highest merge in the gaps between them. That order is cut into a few runs. Each run has a
// pattern, by row: the highest gap on the way from the run to that row. A row of the result is
// its run's pattern, raised to the gaps on the way out of the run. So the result is written
// once, in order and with no look-ups, and is compared while it is still in cache.
#include "tree/cophenet.h"

#include "base/threads.h"

enum { RUNS = 32, SHORTEST_RUN = 16 };
enum { BAND = 1 << 22 }; // most distances in a task: many huge pages, so that few are shared

typedef struct {
    fc_job *job;
    const fc_tree *tree;
    const fc_comparison *comparison;
    fc_index run_length, height;
    fc_index *positions; // by row
    fc_index *members;   // each run's rows, in ascending order
    bool by_number;      // under inversions, a merge's number stands in for its height
    double *gaps;        // gaps[p] lies between positions p - 1 and p
    double *patterns;
    double *lines; // two for each worker
    double *out;
} filling;

// The highest gap on the way from `inner` to each other position of `outer`.
static void run_out(const double *gaps, fc_range inner, fc_range outer, double *line) {
    double highest = -INFINITY;
    for (fc_index p = inner.end; p < outer.end; p++)
        line[p] = highest = fc_greater(gaps[p], highest);
    highest = -INFINITY;
    for (fc_index p = inner.begin; p > outer.begin; p--)
        line[p - 1] = highest = fc_greater(gaps[p], highest);
}

static void fill_row(const filling *f, fc_index row, double *line, double *out,
                     const double *ahead) {
    const fc_index n = f->tree->n, own = f->positions[row], run = own / f->run_length;
    const fc_range home = fc_chunk(run, f->run_length, n);
    line[own] = -INFINITY;
    run_out(f->gaps, (fc_range){own, own + 1}, home, line);
    fc_floors floors = {own, line[home.begin], line[home.end - 1]};
    fc_cophenet()->raise_row(f->patterns + run * n + row + 1, f->positions + row + 1, floors,
                             n - row - 1, out, ahead);
    for (const fc_index *mate = f->members + home.end - 1; *mate > row; mate--)
        out[*mate - row - 1] = line[f->positions[*mate]];
    for (fc_index j = 0; f->by_number && j < n - row - 1; j++)
        out[j] = f->tree->heights[(fc_index)out[j]];
}

static void fill_band(void *context, fc_index band, int worker) {
    const filling *f = context;
    const fc_comparison *c = f->comparison;
    const fc_index n = f->tree->n;
    const fc_range rows = fc_chunk(band, f->height, n - 1);
    double *line = f->lines + 2 * worker * n;
    for (fc_index row = rows.begin; row < rows.end; row++) {
        double *z = f->out + (fc_condensed_row(n, row) + row + 1);
        const double *y =
            c ? fc_stored_run(c->distances, fc_stored_row(c->distances, row) + row + 1,
                              n - row - 1, line + n)
              : z;
        fill_row(f, row, line, z, y);
        if (c)
            fc_cophenet()->compare(y, c->given, z, c->cophenetic, n - row - 1,
                                   c->moments + 3 * row);
    }
    fc_advance(f->job, fc_pairs(n - rows.begin) - fc_pairs(n - rows.end));
}

static bool has_inversion(const fc_tree *tree) {
    for (fc_index at = 0; at < 2 * (tree->n - 1); at++) {
        fc_index child = tree->children[at] - tree->n;
        if (child >= 0 && tree->heights[child] > tree->heights[at / 2])
            return true;
    }
    return false;
}

static void draw_patterns(const filling *f) {
    const fc_index n = f->tree->n;
    fc_index listed[RUNS] = {0};
    for (fc_index row = 0; row < n; row++) {
        fc_index run = f->positions[row] / f->run_length;
        f->members[run * f->run_length + listed[run]++] = row;
    }
    for (fc_index run = 0; run * f->run_length < n; run++) {
        run_out(f->gaps, fc_chunk(run, f->run_length, n), (fc_range){0, n}, f->lines);
        for (fc_index row = 0; row < n; row++)
            f->patterns[run * n + row] = f->lines[f->positions[row]];
    }
}

void fc_cophenetic(fc_job *job, const fc_tree *tree, const fc_comparison *comparison,
                   double *out) {
    const fc_index n = tree->n, run_length = fc_max(fc_chunks(n, RUNS), SHORTEST_RUN);
    const fc_index runs = fc_chunks(n, run_length);
    const int workers = fc_start_workers(job, 0.4 * (double)fc_pairs(n));
    const fc_index height = 1 + fc_min(BAND / n, n / (8 * workers));
    filling f = {job,        tree,   comparison,
                 run_length, height, .by_number = has_inversion(tree),
                 .out = out};
    f.lines = FC_ZEROS(job, double, (2 * workers * n));
    f.positions = FC_NEW(job, fc_index, 2 * n - 1), f.members = FC_NEW(job, fc_index, n);
    f.gaps = FC_NEW(job, double, n), f.patterns = FC_NEW(job, double, (runs * n));
    if (fc_failed(job))
        return;
    fc_tree_starts(tree, NULL, f.positions);
    for (fc_index k = 0; k < n - 1; k++)
        f.gaps[f.positions[tree->children[2 * k + 1]]] =
            f.by_number ? (double)k : tree->heights[k];
    draw_patterns(&f);
    fc_expect(job, fc_pairs(n));
    fc_parallel(job, workers, fc_chunks(n - 1, height), fill_band, &f);
}
