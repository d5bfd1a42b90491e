// Cophenetic distances (Sokal and Rohlf 1962). O(n^2) time on any shape of tree, O(n) memory.
//
// In leaf order, each gap between neighbours belongs to one merge, and two leaves are joined by
// the latest merge in the gaps between them. Two running maxima thus give a whole row, so the
// result is written once, in order, and is compared while it is still in cache.
#include "tree/cophenet.h"

#include "distance/scan.h"

enum { STRANDS = 4 };

// Merges and positions fit 32 bits, since n^2 / 2 distances fit in memory.
typedef struct {
    const fc_tree *tree;
    const fc_comparison *comparison;
    uint32_t *positions, *gaps; // gaps[p] lies between positions p and p + 1
    uint32_t *lines;            // n for each worker
    double *out;
} filling;

static void fill_row(const filling *f, fc_index row, uint32_t *restrict line, double *out) {
    const fc_index n = f->tree->n, own = f->positions[row];
    const uint32_t *gaps = f->gaps, *positions = f->positions;
    uint32_t latest = 0;
    for (fc_index p = own; p < n - 1; p++)
        line[p + 1] = latest = gaps[p] > latest ? gaps[p] : latest;
    latest = 0;
    for (fc_index p = own - 1; p >= 0; p--)
        line[p] = latest = gaps[p] > latest ? gaps[p] : latest;
    const double *heights = f->tree->heights;
    for (fc_index j = row + 1; j < n; j++)
        out[j - row - 1] = heights[line[positions[j]]];
}

FC_INLINE void add_pair(fc_comparison c, double given, double cophenetic, int strand,
                        double sums[3][STRANDS]) {
    double y = given * c.given.scale - c.given.centre;
    double z = cophenetic * c.cophenetic.scale - c.cophenetic.centre;
    sums[0][strand] += y, sums[1][strand] += y * y, sums[2][strand] += y * z;
}

static void compare(fc_comparison c, const double *y, const double *z, fc_index count,
                    double *moments) {
    double sums[3][STRANDS] = {{0}};
    fc_index at = 0;
    for (; at + STRANDS <= count; at += STRANDS)
        for (int s = 0; s < STRANDS; s++)
            add_pair(c, y[at + s], z[at + s], s, sums);
    for (; at < count; at++)
        add_pair(c, y[at], z[at], 0, sums);
    for (int m = 0; m < 3; m++)
        for (int s = 0; s < STRANDS; s++)
            moments[m] += sums[m][s];
}

static void visit(void *context, int worker, fc_index row, fc_range columns, const double *y) {
    const filling *f = context;
    const fc_index n = f->tree->n;
    double *z = f->out + (fc_condensed_row(n, row) + columns.begin);
    if (columns.begin == row + 1)
        fill_row(f, row, f->lines + worker * n, z);
    if (f->comparison)
        compare(*f->comparison, y, z, fc_length(columns), f->comparison->moments + 3 * row);
}

void fc_cophenet(fc_job *job, const fc_tree *tree, const fc_comparison *comparison,
                 double *out) {
    const fc_index n = tree->n;
    fc_source pairs = comparison ? *comparison->distances : fc_condensed_source(out, n);
    int workers = fc_scan_workers(job, &pairs);
    fc_index *starts = FC_NEW(job, fc_index, 2 * n - 1);
    filling f = {tree, comparison, .out = out};
    f.positions = FC_NEW(job, uint32_t, n), f.gaps = FC_NEW(job, uint32_t, n);
    f.lines = FC_NEW(job, uint32_t, workers *n);
    if (fc_failed(job))
        return;
    fc_tree_starts(tree, NULL, starts);
    for (fc_index i = 0; i < n; i++)
        f.positions[i] = (uint32_t)starts[i];
    for (fc_index k = 0; k < n - 1; k++)
        f.gaps[starts[tree->children[2 * k + 1]] - 1] = (uint32_t)k;
    fc_scan(job, &pairs, workers, visit, &f);
}
