// The dissimilarity matrix behind the interface of clusters.h.
#include "hierarchy/matrix/back_end.h"

#include "distance/pairwise.h"
#include "distance/storage.h"
#include "hierarchy/clusters.h"
#include "hierarchy/matrix/matrix.h"

typedef struct {
    fc_clusters clusters;
    fc_matrix matrix;

    // For the generic algorithm. An inactive slot's bound is minus infinity.
    double *bounds;           // by slot
    double *bounds_by_column; // the same, to compare with a row
    fc_index generation;      // of those columns
    fc_index just_tightened;  // a slot whose bound must be attained, or FC_NONE
} back_end;

static void set_bound(back_end *self, fc_index slot, double bound) {
    self->bounds[slot] = bound;
    self->bounds_by_column[fc_column(&self->matrix, slot)] = bound;
}

static void merge(fc_clusters *clusters, fc_index a, fc_index b, double height) {
    back_end *self = (back_end *)clusters;
    if (self->bounds)
        set_bound(self, a, -INFINITY);
    self->just_tightened = FC_NONE;
    fc_matrix_merge(&self->matrix, a, b, height);
}

static fc_index lowest_other_slot(const fc_matrix *m, fc_index slot) {
    fc_index column = 0;
    while (m->sizes[column] == 0 || m->slots[column] == slot)
        column++;
    return m->slots[column];
}

// Infinite distances tie like any others.
static fc_best nearest(fc_clusters *clusters, fc_index slot, fc_index preferred) {
    fc_matrix *m = &((back_end *)clusters)->matrix;
    const fc_best found = fc_matrix_nearest(m, slot, 0, preferred);
    if (found.index != FC_NONE)
        return found;
    if (!m->allows_infinity) // every distance has overflowed
        fc_fail(m->job, FC_NOT_FINITE);
    if (fc_failed(m->job))
        return FC_NO_BEST;
    return (fc_best){INFINITY, preferred != FC_NONE ? preferred : lowest_other_slot(m, slot)};
}

static fc_best nearest_higher(fc_matrix *m, fc_index slot) {
    const fc_best found = fc_matrix_nearest(m, slot, fc_column(m, slot) + 1, FC_NONE);
    if (found.index == FC_NONE) // every distance has overflowed
        fc_fail(m->job, FC_NOT_FINITE);
    return found;
}

static void first_bounds(fc_clusters *clusters, fc_best *found) {
    back_end *self = (back_end *)clusters;
    fc_matrix *m = &self->matrix;
    self->bounds = FC_NEW(m->job, double, m->n);
    self->bounds_by_column = FC_NEW(m->job, double, m->n);

    // Validation finds each point's nearest in the source, in one quick pass. That is also its
    // nearest in the matrix, unless weights or clamping at 0 alter the distances.
    if (!m->small.square)
        fc_matrix_validate(m, found);
    for (fc_index slot = 0; slot < m->n - 1 && !fc_failed(m->job); slot++) {
        if (m->small.square || m->options.ward_start ||
            (m->options.squared && found[slot].value < 0)) {
            found[slot] = nearest_higher(m, slot);
            fc_count_row(m->job, m->n, 0);
        }
        if (found[slot].index <= slot)
            fc_fail(m->job, FC_CHANGED);
        self->bounds[slot] = found[slot].value;
    }
    if (!fc_failed(m->job))
        self->bounds[m->n - 1] = -INFINITY; // it has no higher slot
}

static fc_best tighten_bound(fc_clusters *clusters, fc_index slot) {
    back_end *self = (back_end *)clusters;
    const fc_best found = nearest_higher(&self->matrix, slot);
    set_bound(self, slot, found.value);
    self->just_tightened = slot;
    return found;
}

static bool attains_bound(fc_clusters *clusters, fc_index slot, fc_index other) {
    const back_end *self = (back_end *)clusters;
    const fc_matrix *m = &self->matrix;
    if (fc_is_leaf(m, slot) && fc_is_leaf(m, other)) // neither has changed since the search
        return true;
    const bool attains = fc_matrix_entry(m, slot, other) == self->bounds[slot];
    if (!attains && slot == self->just_tightened) // rows may lie in the caller's workspace
        fc_fail(m->job, FC_CHANGED);
    return attains;
}

static fc_index lower_bounds(fc_clusters *clusters, fc_index slot, fc_best *lowered) {
    back_end *self = (back_end *)clusters;
    fc_matrix *m = &self->matrix;
    if (self->generation != m->generation) {
        for (fc_index c = 0; c < m->n_columns; c++)
            self->bounds_by_column[c] = self->bounds[m->slots[c]];
        self->generation = m->generation;
    }
    const double *row = fc_matrix_row(m, slot);
    if (!row)
        return 0;
    const fc_index end = fc_column(m, slot);
    fc_index count = 0;
    for (fc_index c = 0; c < end; c++) {
        c += fc_reductions()->run_not_below(row + c, self->bounds_by_column + c, end - c);
        if (c < end) {
            set_bound(self, m->slots[c], row[c]);
            lowered[count++] = (fc_best){row[c], m->slots[c]};
        }
    }
    return count;
}

// The chain reads the distance between two leaves about twice. The generic algorithm reads it
// more often, since it searches again whenever a guess turns out wrong.
bool fc_matrix_stores(fc_job *job, const fc_source *source, fc_method method) {
    const fc_access access = {.reads = fc_traits(method).is_reducible ? 3 : 20,
                              .by_rows = true};
    return source->n > FC_SMALL_MATRIX && fc_worth_storing(job, source, access);
}

static double *store_triangle(fc_job *job, const fc_source *source) {
    const fc_index n_pairs = fc_pairs(source->n);
    double *triangle = FC_NEW(job, double, n_pairs);
    fc_expect(job, n_pairs); // the merging, so that progress does not end twice
    fc_pdist(job, source, triangle, false);
    fc_expect(job, -n_pairs);
    return triangle;
}

void fc_link_by_matrix(fc_job *job, const fc_source *source, fc_linkage_options options,
                       fc_edge *merges) {
    const fc_index n = source->n;
    const fc_method_traits traits = fc_traits(options.method);

    // An infinite distance means "never join" if it was given, and an overflow if computed.
    const bool allows_infinity = source->stored && traits.is_reducible && !options.squared;
    back_end self = {
        .clusters = {.job = job,
                     .n = n,
                     .merge = merge,
                     .nearest = nearest,
                     .first_bounds = first_bounds,
                     .tighten_bound = tighten_bound,
                     .attains_bound = attains_bound,
                     .lower_bounds = lower_bounds},
        .matrix = {.job = job,
                   .source = *source,
                   .options = options,
                   .allows_infinity = allows_infinity,
                   .merges = merges},
        .generation = FC_NONE,
        .just_tightened = FC_NONE,
    };
    if (fc_matrix_stores(job, source, options.method)) {
        double *triangle = store_triangle(job, source);
        self.matrix.source = fc_condensed_source(triangle, n);
        self.matrix.options.workspace = triangle;
    }
    if (!fc_matrix_init(&self.matrix))
        return;
    if (traits.is_reducible)
        fc_nn_chain(&self.clusters);
    else
        fc_generic_linkage(&self.clusters);
}

// The sample keeps the order of the rows, in which the chain takes them up.
fc_index fc_matrix_peak_unions(fc_job *job, const fc_source *source, fc_method method) {
    const fc_index n = fc_min(source->n, 1024);
    const void *mark = fc_mark(job);
    fc_index *rows = FC_NEW(job, fc_index, n);
    fc_edge *merges = FC_NEW(job, fc_edge, n);
    bool *is_union = FC_ZEROS(job, bool, n);
    if (fc_failed(job))
        return 0;
    for (fc_index k = 0; k < n; k++)
        rows[k] = k * source->n / n;
    const fc_source sample = fc_source_subset(source, rows, n);
    fc_link_by_matrix(job, &sample, (fc_linkage_options){.method = method}, merges);
    if (job->status == FC_NOT_FINITE)
        fc_rename_culprits(job, rows);
    fc_index active = 0;
    fc_index most = 0;
    for (const fc_edge *m = merges; m < merges + n - 1 && !fc_failed(job); m++) {
        active += 1 - is_union[m->a] - is_union[m->b];
        is_union[m->b] = true;
        most = fc_max(active, most);
    }
    fc_release(job, mark);
    return most * source->n / n;
}
