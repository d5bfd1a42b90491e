#include "medoids/clustering.h"

// Partial sums for each slot, so that additions for neighbouring rows need not wait in turn.
enum { PARTIAL_SUMS = 4 };

typedef struct fc_move_scratch {
    double *by_row, *by_slot;
} move_scratch;

static const double *padded_copy(fc_job *job, const double *weights, fc_index n) {
    double *copy = FC_ZEROS(job, double, fc_round_up(n, FC_ROW_GROUP));
    return copy ? memcpy(copy, weights, (size_t)n * sizeof *copy) : NULL;
}

fc_clustering fc_clustering_new(fc_job *job, const fc_source *source, const double *weights,
                                fc_index *medoids, fc_index capacity, int workers) {
    const fc_index n = source->n;
    fc_clustering c = {
        .job = job,
        .source = source,
        .weights = weights ? padded_copy(job, weights, n) : NULL,
        .n = n,
        .medoids = medoids,
        .is_medoid = FC_ZEROS(job, bool, n),
        .current = fc_nearest_medoids_new(job, n),
        .loss = INFINITY,
        .tolerance = 2 * (double)(n + 2) * DBL_EPSILON, // four times the error of one sum
        .changed = FC_NEW(job, fc_index, n),
        .previous = fc_nearest_medoids_new(job, n),
        .workers = workers,
        .tiles = fc_tiles_new(job, source, workers),
        .all_rows = fc_block_new(job, source, n),
        .scratch = FC_NEW(job, move_scratch, workers),
    };
    for (int w = 0; w < workers && !fc_failed(job); w++) {
        c.scratch[w].by_row = FC_ZEROS(job, double, fc_round_up(n, FC_ROW_GROUP));
        c.scratch[w].by_slot = FC_NEW(job, double, (PARTIAL_SUMS * capacity));
    }
    if (fc_failed(job))
        return c;
    for (fc_index i = 0; i < n; i++)
        c.all_rows.ids[i] = i;
    fc_block_pack_large(job, &c.all_rows, n);
    return c;
}

// Compares these rows, or the first n_rows if that is NULL, with every medoid.
static void reassign(fc_clustering *c, const fc_index *rows, fc_index n_rows) {
    const fc_medoid_search search = {c->medoids, c->k, rows, n_rows, c->workers, c->tiles};
    fc_find_nearest_medoids(c->job, search, c->current);
}

// Sums the loss, and lists the changed rows. Until swaps begin, a row's terms depend only on
// its distance from the nearest medoid.
static void record_changes(fc_clustering *c, fc_move_kind kind) {
    const fc_nearest_medoids old = c->previous, now = c->current;
    const double *weights = c->weights;
    fc_index *changed = c->changed;
    fc_index count = 0;
    double loss = 0;
    for (fc_index i = 0, n = c->n; i < n; i++) {
        loss += weights ? weights[i] * now.to_nearest[i] : now.to_nearest[i];
        const bool loss_differs = islessgreater(now.to_nearest[i], old.to_nearest[i]);
        const bool removal_differs = islessgreater(now.to_second[i], old.to_second[i]) |
                                     (now.nearest[i] != old.nearest[i]);
        changed[count] = i; // kept only if counted, which avoids a branch
        count += loss_differs | (removal_differs & (kind == FC_SWAP_MEDOID));
    }
    c->loss = loss;
    c->n_changed = count;
}

void fc_clustering_start(fc_clustering *c, fc_index k) {
    c->k = k;
    for (fc_index slot = 0; slot < k; slot++)
        c->is_medoid[c->medoids[slot]] = true;
    reassign(c, NULL, c->n);
    record_changes(c, FC_ADD_MEDOID);
}

// Adds up the rows' costs of removal by their nearest medoids, into the first k of `by_slot`.
static void sum_by_slot(const fc_clustering *c, const double *by_row, double *by_slot) {
    const fc_index *nearest = c->current.nearest;
    memset(by_slot, 0, (size_t)(PARTIAL_SUMS * c->k) * sizeof *by_slot);
    for (fc_index i = 0; i < c->n; i += PARTIAL_SUMS)
        for (int part = 0; part < PARTIAL_SUMS; part++)
            by_slot[nearest[i + part] * PARTIAL_SUMS + part] += by_row[i + part];
    for (fc_index slot = 0; slot < c->k; slot++) {
        const double *parts = by_slot + slot * PARTIAL_SUMS;
        by_slot[slot] = (parts[0] + parts[1]) + (parts[2] + parts[3]);
    }
}

fc_medoid_move fc_evaluate_move(const fc_clustering *c, int worker, fc_index row,
                                fc_move_kind kind) {
    double *by_row = c->scratch[worker].by_row;
    fc_block_row(&c->all_rows, row, by_row);
    const double after_adding = fc_swaps()->loss_with(&c->current, c->weights, c->n, by_row);
    if (kind == FC_ADD_MEDOID)
        return (fc_medoid_move){.row = row, .slot = c->k, .loss = after_adding};

    double *removal = c->scratch[worker].by_slot;
    sum_by_slot(c, by_row, removal);
    fc_index best = 0;
    for (fc_index slot = 1; slot < c->k; slot++)
        if (removal[slot] < removal[best])
            best = slot;
    const double tied = (after_adding + removal[best]) * (1 + c->tolerance);
    for (fc_index slot = 0; slot < c->k; slot++)
        if (after_adding + removal[slot] <= tied && c->medoids[slot] < c->medoids[best])
            best = slot;
    return (fc_medoid_move){.row = row, .slot = best, .loss = after_adding + removal[best]};
}

// A row that has lost one of its two nearest medoids does not know its third, so must search.
static void reassign_after_removal(fc_clustering *c, fc_index slot) {
    const fc_nearest_medoids old = c->previous;
    fc_index *rows = c->changed;
    fc_index count = 0;
    for (fc_index i = 0, n = c->n; i < n; i++) {
        rows[count] = i;
        count += (old.nearest[i] == slot) | (old.second[i] == slot);
    }
    reassign(c, rows, count);
}

void fc_make_move(fc_clustering *c, fc_medoid_move move) {
    const fc_move_kind kind = move.slot < c->k ? FC_SWAP_MEDOID : FC_ADD_MEDOID;
    if (kind == FC_SWAP_MEDOID)
        c->is_medoid[c->medoids[move.slot]] = false;
    else
        c->k++;
    c->medoids[move.slot] = move.row;
    c->is_medoid[move.row] = true;

    double *distances = c->scratch[0].by_row;
    fc_block_row(&c->all_rows, move.row, distances);
    fc_nearest_medoids_copy(c->previous, c->current, c->n);
    fc_swaps()->add_medoid(&c->current, c->n, move.slot, distances);
    if (kind == FC_SWAP_MEDOID)
        reassign_after_removal(c, move.slot);

    // If another thread rewrites the distances, there may always be a swap that seems to help.
    const double loss_before = c->loss;
    record_changes(c, kind);
    if (kind == FC_SWAP_MEDOID && isfinite(loss_before) && !(c->loss < loss_before))
        fc_fail(c->job, FC_CHANGED);
}
