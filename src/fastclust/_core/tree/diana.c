// Divisive clustering (Kaufman and Rousseeuw 1990, chapter 6).
// Typically O(n^2) time; O(nd) memory.
//
// How a group splits does not depend on when, so groups are split in any order and sorted at
// the end. Of groups with equal diameters, the one with the lowest row counts as split first.
//
// A group of m that sheds a few rows must not cost O(m^2). So its two parts inherit their sums
// of distances from it. And its diameter is found last, from the bottom up: it is the greatest
// of its parts' diameters and of the distances that were read for the splinter group.
#include "tree/diana.h"

#include "base/sort.h"
#include "base/threads.h"
#include "distance/scan.h"
#include "graph/dendrogram.h"
#include "kernels/reductions.h"
#include "tree/splinter.h"

// Inherited sums are computed anew when their error bound reaches this share of the largest.
static const double MAX_ERROR = 0x1p-24;

typedef struct {
    fc_range members;
    fc_index parent;
    double max_distance, total_error; // as in fc_splinter
} group;

// One worker's part of a group's sums.
typedef struct {
    _Alignas(64) double max_distance;
    double *totals;
    double *row; // scratch
} partial_totals;

typedef struct {
    fc_splinter splinter;
    fc_index *rows; // each group is a range of these, in ascending order
    double *totals; // for each of those, the sum of its distances to its group
    group *groups;  // those of two or more rows, parents first
    fc_index n_groups;
    int workers;
    partial_totals *partial; // one a worker
} division;

static double sum_of(const double *values, fc_index count) {
    double parts[8] = {0}; // which the compiler can add as vectors
    fc_index at = 0;
    for (; at + 8 <= count; at += 8)
        for (int part = 0; part < 8; part++)
            parts[part] += values[at + part];
    double sum = 0;
    for (; at < count; at++)
        sum += values[at];
    for (int part = 0; part < 8; part++)
        sum += parts[part];
    return sum;
}

// Adds each distance from these members to a later one to the totals of both.
static void sum_row_block(void *context, fc_index task, int worker) {
    const division *d = context;
    const fc_block *members = &d->splinter.members;
    partial_totals *own = &d->partial[worker];
    const fc_range block = fc_chunk(task, FC_PANEL, members->count - 1);
    const fc_block tail = fc_block_tail(members, block.begin);
    const double row_cost = (double)tail.count * fc_source_cost(members->source);
    double unpolled = 0;
    for (fc_index i = block.begin; i < block.end; i++) {
        if (!fc_proceed_after(d->splinter.job, worker, row_cost, &unpolled))
            return;
        fc_block_row(&tail, members->ids[i], own->row + block.begin);
        const double *later = own->row + i + 1;
        const fc_index count = members->count - i - 1;
        const fc_extent extent = fc_reductions()->extent(later, count);
        const double largest = extent.finite ? fc_largest(extent) : INFINITY;
        own->max_distance = fc_greater(largest, own->max_distance);
        own->totals[i] += sum_of(later, count);
        for (fc_index c = 0; c < count; c++)
            own->totals[i + 1 + c] += later[c];
    }
}

// The last bits of these sums depend on the threads, but they decide nothing: see splinter.c.
static void recompute_totals(division *d) {
    fc_splinter *s = &d->splinter;
    const fc_index count = s->members.count;
    const double nanoseconds = (double)fc_pairs(count) * fc_source_cost(s->members.source);
    const int workers = (int)fc_min(d->workers, fc_start_workers(s->job, nanoseconds));
    for (int w = 0; w < workers; w++) {
        memset(d->partial[w].totals, 0, (size_t)count * sizeof(double));
        d->partial[w].max_distance = 0;
    }
    fc_parallel(s->job, workers, fc_chunks(count - 1, FC_PANEL), sum_row_block, d);

    memset(s->totals, 0, (size_t)count * sizeof(double));
    s->max_distance = 0;
    for (int w = 0; w < workers; w++) {
        s->max_distance = fc_greater(d->partial[w].max_distance, s->max_distance);
        for (fc_index c = 0; c < count; c++)
            s->totals[c] += d->partial[w].totals[c];
    }
    s->max_of_source = fc_greater(s->max_distance, s->max_of_source);
    s->total_error = fc_sum_error(count, s->max_distance);
    if (!isfinite(4 * (double)count * s->max_distance)) {
        // This names the pair at fault, unless the cause is overflow.
        fc_validate(s->job, s->members.source, false, NULL);
        fc_fail(s->job, FC_NOT_FINITE);
    }
}

static void add_group(division *d, group g) {
    if (fc_length(g.members) > 1)
        d->groups[d->n_groups++] = g;
}

// Puts the splinter group of group k before the rest, each with its own totals.
static void separate(division *d, fc_index k) {
    const fc_splinter *s = &d->splinter;
    const fc_range all = d->groups[k].members;
    const fc_index middle = all.begin + s->n_moved;
    const double *old_totals =
        memcpy(s->row, s->totals, (size_t)fc_length(all) * sizeof(double));
    fc_index next[2] = {middle, all.begin}; // for a member that stays, and one that has moved
    for (fc_index c = 0; c < fc_length(all); c++) {
        const bool moved = isnan(old_totals[c]);
        const fc_index to = next[moved]++;
        d->rows[to] = s->members.ids[c];
        d->totals[to] = moved ? s->to_splinter[c] : old_totals[c] - s->to_splinter[c];
    }
    const double splinter_error = fc_sum_error(s->n_moved, s->max_distance);
    const double subtraction_error = (double)fc_length(all) * DBL_EPSILON * s->max_distance;
    const double rest_error = s->total_error + splinter_error + subtraction_error;
    add_group(d, (group){{all.begin, middle}, k, s->max_distance, splinter_error});
    add_group(d, (group){{middle, all.end}, k, s->max_distance, rest_error});
}

// Returns the lowest row of each part. The height does not yet allow for the parts' diameters.
static fc_edge split(division *d, fc_index k) {
    fc_splinter *s = &d->splinter;
    const group g = d->groups[k];
    const fc_index count = fc_length(g.members);
    memcpy(s->members.ids, d->rows + g.members.begin, (size_t)count * sizeof(fc_index));
    fc_block_pack_large(s->job, &s->members, count);
    if (fc_failed(s->job))
        return (fc_edge){0};
    s->totals = d->totals + g.members.begin;
    s->total_error = g.total_error;
    s->max_distance = g.max_distance;
    if (g.total_error > MAX_ERROR * fc_largest(fc_reductions()->extent(s->totals, count)))
        recompute_totals(d);
    if (!fc_failed(s->job))
        fc_splinter_grow(s);
    if (!fc_proceed(s->job, 0))
        return (fc_edge){0};
    separate(d, k);
    const fc_index a = d->rows[g.members.begin];
    const fc_index b = d->rows[g.members.begin + s->n_moved];
    return (fc_edge){fc_min(a, b), fc_max(a, b), s->diameter};
}

// Read as merges, splits come in the opposite order. Among equal heights that is from the
// highest first row down, and a part before the group that it came from.
static void write_linkage(fc_job *job, const group *groups, fc_edge *splits, fc_index n,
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
    const int workers = fc_scan_workers(job, source);
    division d = {
        .splinter = fc_splinter_new(job, source),
        .rows = FC_NEW(job, fc_index, n),
        .totals = FC_ZEROS(job, double, n),
        .groups = FC_NEW(job, group, n - 1),
        .workers = workers,
        .partial = FC_NEW(job, partial_totals, workers),
    };
    for (int w = 0; w < workers && !fc_failed(job); w++) {
        d.partial[w].totals = FC_NEW(job, double, n);
        d.partial[w].row = FC_NEW(job, double, n);
    }
    fc_edge *splits = FC_NEW(job, fc_edge, n - 1);
    if (fc_failed(job))
        return;
    for (fc_index i = 0; i < n; i++)
        d.rows[i] = i;
    fc_expect(job, fc_pairs(n));
    add_group(&d, (group){.members = {0, n}, .total_error = INFINITY});
    for (fc_index k = 0; k < d.n_groups && !fc_failed(job); k++)
        splits[k] = split(&d, k);
    write_linkage(job, d.groups, splits, n, Z);
}
