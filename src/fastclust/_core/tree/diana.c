// Divisive clustering (Kaufman and Rousseeuw 1990, chapter 6). Typically O(n^2) time; O(nd)
// memory.
//
// How a group splits does not depend on when, so groups are split in any order and sorted at
// the end. Nothing costs O(m^2) in a group of m that sheds a few rows: its parts inherit their
// sums of distances, and its diameter is the greatest of theirs and of the splinter group's
// rows. Of groups with equal diameters, the one with the lowest row counts as split first.
#include "tree/diana.h"

#include "base/sort.h"
#include "base/threads.h"
#include "distance/scan.h"
#include "graph/dendrogram.h"
#include "kernels/reductions.h"
#include "tree/splinter.h"

static const double STALE = 0x1p-24; // the share of a total that its error bound may reach

typedef struct {
    fc_range members;
    fc_index parent;
    double reach, drift; // as in fc_splinter
} group;

typedef struct {
    _Alignas(64) double reach;
    double *line, *totals;
} tally;

typedef struct {
    fc_splinter splinter;
    fc_index *rows; // each group is a range of these, in ascending order
    double *totals;
    group *groups; // those of two or more rows, parents first
    fc_index n_groups;
    int workers;
    tally *tallies;
} division;

static double sum_of(const double *values, fc_index count) {
    double sums[8] = {0};
    fc_index at = 0;
    for (; at + 8 <= count; at += 8)
        for (int s = 0; s < 8; s++)
            sums[s] += values[at + s];
    for (; at < count; at++)
        sums[0] += values[at];
    return sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7];
}

static void tally_band(void *context, fc_index task, int worker) {
    const division *d = context;
    const fc_block *block = &d->splinter.block;
    tally *t = &d->tallies[worker];
    fc_range band = fc_chunk(task, FC_PANEL, block->count - 1);
    fc_block tail = fc_block_tail(block, band.begin);
    for (fc_index i = band.begin; i < band.end; i++) {
        fc_block_row(&tail, block->ids[i], t->line + band.begin);
        const double *later = t->line + i + 1;
        fc_index count = block->count - i - 1;
        fc_extent extent = fc_reductions()->extent(later, count);
        double reach = extent.finite ? fc_greater(extent.high, -extent.low) : INFINITY;
        t->reach = fc_greater(reach, t->reach);
        t->totals[i] += sum_of(later, count);
        for (fc_index c = 0; c < count; c++)
            t->totals[i + 1 + c] += later[c];
    }
}

// Sums the group's distances anew. Their last bits depend on the threads, but decide nothing.
static void refresh(division *d) {
    fc_splinter *s = &d->splinter;
    const fc_index count = s->block.count;
    double cost = (double)fc_pairs(count) * fc_source_cost(s->block.source);
    int workers = (int)fc_min(d->workers, fc_start_workers(s->job, cost));
    for (int w = 0; w < workers; w++) {
        memset(d->tallies[w].totals, 0, (size_t)count * sizeof(double));
        d->tallies[w].reach = 0;
    }
    fc_parallel(s->job, workers, fc_chunks(count - 1, FC_PANEL), tally_band, d);
    memset(s->totals, 0, (size_t)count * sizeof(double));
    s->reach = 0;
    for (int w = 0; w < workers; w++) {
        s->reach = fc_greater(d->tallies[w].reach, s->reach);
        for (fc_index c = 0; c < count; c++)
            s->totals[c] += d->tallies[w].totals[c];
    }
    s->widest = fc_greater(s->reach, s->widest);
    s->drift = fc_sum_error(count, s->reach);
    if (!isfinite(4 * (double)count * s->reach)) {
        fc_validate(s->job, s->block.source, false, NULL);
        fc_fail(s->job, FC_NOT_FINITE);
    }
}

static void add_group(division *d, group g) {
    if (fc_length(g.members) > 1)
        d->groups[d->n_groups++] = g;
}

// Puts the splinter group before the rest, each with its own totals.
static void separate(division *d, fc_index k) {
    const fc_splinter *s = &d->splinter;
    fc_range all = d->groups[k].members;
    fc_index middle = all.begin + s->moved, next[2] = {middle, all.begin};
    memcpy(s->line, s->totals, (size_t)fc_length(all) * sizeof(double));
    for (fc_index c = 0; c < fc_length(all); c++) {
        bool moved = isnan(s->line[c]);
        fc_index to = next[moved]++;
        d->rows[to] = s->block.ids[c];
        d->totals[to] = moved ? s->to_splinter[c] : s->line[c] - s->to_splinter[c];
    }
    double added = fc_sum_error(s->moved, s->reach);
    double subtracted = (double)fc_length(all) * DBL_EPSILON * s->reach;
    add_group(d, (group){{all.begin, middle}, k, s->reach, added});
    add_group(d, (group){{middle, all.end}, k, s->reach, s->drift + added + subtracted});
}

static fc_edge split(division *d, fc_index k) {
    fc_splinter *s = &d->splinter;
    const group g = d->groups[k];
    const fc_index count = fc_length(g.members);
    memcpy(s->block.ids, d->rows + g.members.begin, (size_t)count * sizeof(fc_index));
    fc_block_pack(&s->block, count);
    s->totals = d->totals + g.members.begin, s->reach = g.reach, s->drift = g.drift;
    fc_extent totals = fc_reductions()->extent(s->totals, count);
    if (g.drift > STALE * fc_greater(totals.high, -totals.low))
        refresh(d);
    if (!fc_failed(s->job))
        fc_splinter_grow(s);
    if (!fc_proceed(s->job, 0))
        return (fc_edge){0};
    separate(d, k);
    fc_index a = d->rows[g.members.begin], b = d->rows[g.members.begin + s->moved];
    return (fc_edge){fc_min(a, b), fc_max(a, b), s->diameter};
}

static void write_splits(fc_job *job, const group *groups, fc_edge *splits, fc_index n,
                         double *Z) {
    fc_best *order = FC_NEW(job, fc_best, n - 1);
    fc_edge *merges = FC_NEW(job, fc_edge, n - 1);
    if (fc_failed(job))
        return;
    for (fc_index k = n - 2; k >= 0; k--) {
        fc_edge *parent = &splits[groups[k].parent];
        parent->height = fc_greater(splits[k].height, parent->height);
        order[n - 2 - k] = (fc_best){(double)(n - splits[k].a), k};
    }
    fc_sort(job, order, n - 1);
    for (fc_index k = 0; k < n - 1; k++)
        merges[k] = splits[order[k].index];
    fc_write_linkage(job, merges, n, true, Z);
}

void fc_diana(fc_job *job, const fc_source *source, double *Z) {
    const fc_index n = source->n;
    division d = {fc_splinter_new(job, source), .workers = fc_scan_workers(job, source)};
    d.rows = FC_NEW(job, fc_index, n), d.totals = FC_ZEROS(job, double, n);
    d.groups = FC_NEW(job, group, n - 1), d.tallies = FC_NEW(job, tally, d.workers);
    for (int w = 0; w < d.workers && !fc_failed(job); w++)
        d.tallies[w] = (tally){0, FC_NEW(job, double, n), FC_NEW(job, double, n)};
    fc_edge *splits = FC_NEW(job, fc_edge, n - 1);
    if (fc_failed(job))
        return;
    for (fc_index i = 0; i < n; i++)
        d.rows[i] = i;
    fc_expect(job, fc_pairs(n));
    add_group(&d, (group){{0, n}, .drift = INFINITY});
    for (fc_index k = 0; k < d.n_groups && !fc_failed(job); k++)
        splits[k] = split(&d, k);
    write_splits(job, d.groups, splits, n, Z);
}
