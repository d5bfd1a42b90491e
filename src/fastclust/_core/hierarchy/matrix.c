// The dissimilarity matrix as a back end for SciPy's orders of merging.
#include "hierarchy/matrix.h"

#include "distance/pairwise.h"
#include "hierarchy/clusters.h"
#include "hierarchy/table.h"

typedef struct {
    fc_clusters clusters;
    fc_table table;
    double *bounds;
    double *by_column; // the same bounds, as of this epoch
    fc_index epoch;
} back_end;

static void set_bound(back_end *m, fc_index slot, double bound) {
    m->bounds[slot] = bound;
    m->by_column[fc_column(&m->table, slot)] = bound;
}

static void merge(fc_clusters *clusters, fc_index a, fc_index b, double height) {
    back_end *m = (back_end *)clusters;
    if (m->bounds)
        set_bound(m, a, -INFINITY);
    fc_table_merge(&m->table, a, b, height);
}

static fc_best nearest(fc_clusters *clusters, fc_index slot, fc_index preferred) {
    return fc_table_nearest(&((back_end *)clusters)->table, slot, false, preferred);
}

static void first_bounds(fc_clusters *clusters, fc_best *nearest) {
    back_end *m = (back_end *)clusters;
    fc_table *table = &m->table;
    fc_job *job = table->job;
    const fc_index n = table->n;
    m->bounds = FC_NEW(job, double, n);
    m->by_column = FC_NEW(job, double, n);
    // A survey is the quickest first search, unless the table alters what it would find.
    const fc_linkage_options options = table->options;
    if (!table->square)
        fc_table_survey(table, nearest);
    for (fc_index i = 0; i < n - 1 && !fc_failed(job); i++) {
        if (table->square || options.ward_start || (options.squared && nearest[i].value < 0)) {
            nearest[i] = fc_table_nearest(table, i, true, FC_NONE);
            fc_count_row(job, n, 0);
        }
        m->bounds[i] = nearest[i].value;
    }
    if (!fc_failed(job))
        m->bounds[n - 1] = -INFINITY; // it has no higher slot
}

static fc_best tighten_bound(fc_clusters *clusters, fc_index slot) {
    back_end *m = (back_end *)clusters;
    const fc_best nearest = fc_table_nearest(&m->table, slot, true, FC_NONE);
    set_bound(m, slot, nearest.value);
    return nearest;
}

static bool attains_bound(fc_clusters *clusters, fc_index slot, fc_index other) {
    const back_end *m = (back_end *)clusters;
    return (!m->table.clusters[slot].row && !m->table.clusters[other].row) ||
           fc_between(&m->table, slot, other) == m->bounds[slot];
}

static fc_index lower_bounds(fc_clusters *clusters, fc_index slot, fc_best *lowered) {
    back_end *m = (back_end *)clusters;
    fc_table *t = &m->table;
    for (fc_index column = 0; m->epoch != t->epoch && column < t->width; column++)
        m->by_column[column] = m->bounds[t->slots[column]];
    m->epoch = t->epoch;
    const double *row = fc_table_row(t, slot);
    const fc_index end = row ? fc_column(t, slot) : 0;
    fc_index count = 0;
    for (fc_index at = 0; at < end; at++) {
        at += fc_reductions()->run_not_below(row + at, m->by_column + at, end - at);
        if (at < end) {
            set_bound(m, t->slots[at], row[at]);
            lowered[count++] = (fc_best){row[at], t->slots[at]};
        }
    }
    return count;
}

// Engines read one row at a time, which streams every point past the processor. Tiles reuse
// each point many times, and win once that traffic outweighs a stored distance's cache miss.
bool fc_matrix_stores(fc_job *job, const fc_source *source, fc_method method) {
    double bytes = 8 * (double)fc_pairs(source->n);
    if (source->stored || source->n <= FC_SMALL)
        return false;
    bool slow = source->metric.d > (fc_traits(method).is_reducible ? 40 : 12);
    return slow && fc_fits(job, (bytes <= FC_GIGABYTE ? 1.5 : 1.1) * bytes);
}

static fc_source store(fc_job *job, const fc_source *source, fc_linkage_options *options) {
    if (!fc_matrix_stores(job, source, options->method))
        return *source;
    const fc_index n = source->n;
    options->workspace = FC_NEW(job, double, fc_pairs(n));
    fc_expect(job, fc_pairs(n)); // the merging, so that progress does not end twice
    fc_pdist(job, source, options->workspace, false);
    fc_expect(job, -fc_pairs(n));
    return fc_condensed_source(options->workspace, n);
}

void fc_link_by_rounds(fc_job *job, const fc_source *source, fc_linkage_options options,
                       fc_edge *merges) {
    const fc_source stored = store(job, source, &options);
    if (!stored.stored)
        fc_fail(job, FC_GAVE_UP);
    if (!fc_failed(job))
        fc_rounds(job, &stored, options, merges);
}

void fc_link_by_matrix(fc_job *job, const fc_source *source, fc_linkage_options options,
                       fc_edge *merges) {
    const fc_source stored = store(job, source, &options);
    back_end m = {.clusters = {job, source->n, merge, nearest, first_bounds, tighten_bound,
                               attains_bound, lower_bounds, NULL},
                  .epoch = FC_NONE};
    if (!fc_table_init(&m.table, job, &stored, options, merges))
        return;
    if (fc_traits(options.method).is_reducible)
        fc_nn_chain(&m.clusters);
    else
        fc_generic_linkage(&m.clusters);
}
