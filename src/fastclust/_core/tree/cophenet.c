// Cophenetic distances (Sokal and Rohlf 1962). O(n^2) time on any shape of tree, O(n) memory.
//
// In leaf order, each gap between neighbours belongs to one merge, and two leaves are joined by
// the latest merge in the gaps between them. Two running maxima thus give a whole row, so the
// result is written once, in order, and is compared while it is still in cache.
#include "tree/cophenet.h"

#include "distance/scan.h"

// Merges and positions fit 32 bits, since n^2 / 2 distances fit in memory.
typedef struct {
    const fc_tree *tree;
    const fc_comparison *comparison;
    fc_index length; // of the arrays by position: n, rounded up to whole runs
    int32_t *positions;
    int32_t *gaps;                   // gaps[p] lies between positions p - 1 and p
    int32_t *from_left, *from_right; // the running maxima on entering a run from either side
    int32_t *lines;                  // one for each worker
    double *out;
} filling;

// The running maxima from position `own`, which is left out, to the two ends of `span`.
static void run_out(const int32_t *gaps, fc_index own, fc_range span, int32_t *line) {
    int32_t latest = 0;
    for (fc_index p = own + 1; p < span.end; p++)
        line[p] = latest = gaps[p] > latest ? gaps[p] : latest;
    latest = 0;
    for (fc_index p = own - 1; p >= span.begin; p--)
        line[p] = latest = gaps[p + 1] > latest ? gaps[p + 1] : latest;
}

static void fill_row(const filling *f, fc_index row, int32_t *line, double *out) {
    const fc_index n = f->tree->n, own = f->positions[row];
    const fc_range home = fc_chunk(own / FC_RUN, FC_RUN, f->length);
    line[own] = 0;
    run_out(f->gaps, own, home, line);
    for (fc_index p = home.end; p < n; p += FC_RUN)
        fc_cophenet()->raise_run(f->from_left + p, line[p - 1], line + p);
    for (fc_index p = home.begin - FC_RUN; p >= 0; p -= FC_RUN)
        fc_cophenet()->raise_run(f->from_right + p, line[p + FC_RUN], line + p);

    const int32_t *positions = f->positions;
    const double *heights = f->tree->heights;
    for (fc_index j = row + 1; j < n; j++)
        out[j - row - 1] = heights[line[positions[j]]];
}

static void visit(void *context, int worker, fc_index row, fc_range columns, const double *y) {
    const filling *f = context;
    const fc_comparison *c = f->comparison;
    double *z = f->out + (fc_condensed_row(f->tree->n, row) + columns.begin);
    if (columns.begin == row + 1)
        fill_row(f, row, f->lines + worker * f->length, z);
    if (c)
        fc_cophenet()->compare(y, c->given, z, c->cophenetic, fc_length(columns),
                               c->moments + 3 * row);
}

void fc_cophenetic(fc_job *job, const fc_tree *tree, const fc_comparison *comparison,
                   double *out) {
    const fc_index n = tree->n, length = fc_round_up(n, FC_RUN);
    fc_source pairs = comparison ? *comparison->distances : fc_condensed_source(out, n);
    int workers = fc_scan_workers(job, &pairs);
    fc_index *starts = FC_NEW(job, fc_index, 2 * n - 1);
    filling f = {tree, comparison, length, .out = out};
    f.positions = FC_NEW(job, int32_t, n), f.gaps = FC_ZEROS(job, int32_t, length + 1);
    f.from_left = FC_NEW(job, int32_t, length), f.from_right = FC_NEW(job, int32_t, length);
    f.lines = FC_NEW(job, int32_t, workers *length);
    if (fc_failed(job))
        return;
    fc_tree_starts(tree, NULL, starts);
    for (fc_index i = 0; i < n; i++)
        f.positions[i] = (int32_t)starts[i];
    for (fc_index k = 0; k < n - 1; k++)
        f.gaps[starts[tree->children[2 * k + 1]]] = (int32_t)k;
    for (fc_index p = 0; p < n; p += FC_RUN) {
        fc_range run = {p, p + FC_RUN};
        run_out(f.gaps, run.begin - 1, run, f.from_left);
        run_out(f.gaps, run.end, run, f.from_right);
    }
    fc_scan(job, &pairs, workers, visit, &f);
}
