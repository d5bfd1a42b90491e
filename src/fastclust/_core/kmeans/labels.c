// One pass over the rows: O(nkd) time, and no memory that grows with n. Ties go to the lowest
// centre.
#include "kmeans/labels.h"

#include "base/threads.h"
#include "kernels/reductions.h"
#include "kernels/totals.h"

// Magnitudes up to this, and down to its inverse, square and add safely.
static const double SAFE_MAGNITUDE = 0x1p400;

typedef struct {
    fc_job *job;
    const fc_dataset *data;
    fc_assigner assigner;
    fc_index run; // batches in a task
    fc_assign_worker *workers;
    float *bounds; // a batch's worth for each worker
    fc_index *labels;
    double *distances;
} labelling;

static void label_run(void *context, fc_index run, int number) {
    labelling *l = context;
    const fc_assign_worker *worker = &l->workers[number];
    const fc_batch_memory memory = {
        .bounds = l->bounds + number * fc_bounds_length(&l->assigner), .is_new = true};
    const fc_range batches = fc_chunk(run, l->run, fc_batch_count(&l->assigner));
    for (fc_index batch = batches.begin; batch < batches.end; batch++) {
        if (fc_assign_batch(l->job, &l->assigner, worker, batch, memory) == FC_NONE) {
            fc_fail(l->job, isnan(l->data->largest) ? FC_GAVE_UP : FC_CHANGED);
            return;
        }
        fc_batch_labels(&l->assigner, batch, memory.bounds, l->labels);
        if (l->distances && !fc_is_sparse(&l->data->rows)) // with no bounds, every row was read
            fc_totals()->inertia(&worker->reader->rows, NULL, fc_length(worker->reader->range),
                                 l->assigner.centres.exact,
                                 l->labels + worker->reader->range.begin,
                                 l->distances + worker->reader->range.begin);
    }
}

static bool are_safe(const double *values, fc_index count) {
    const fc_extent extent = fc_reductions()->extent(values, count);
    const double largest = fc_largest(extent);
    return extent.finite && largest > 1 / SAFE_MAGNITUDE && largest < SAFE_MAGNITUDE;
}

static void label_all(labelling *l) {
    int workers;
    l->workers = fc_new_assign_workers(l->job, &l->assigner, l->data, l->assigner.n, &workers);
    l->bounds = FC_NEW(l->job, float, workers *fc_bounds_length(&l->assigner));
    l->run = fc_batches_per_task(&l->assigner, workers);
    fc_parallel(l->job, workers, fc_chunks(fc_batch_count(&l->assigner), l->run), label_run, l);
}

size_t fc_plan_serving(fc_assigner *assigner, fc_index k, fc_index d, char *memory) {
    const fc_rows many = fc_dense_rows(NULL, 1 << 20, d);
    fc_arena arena = {.memory = memory};
    fc_plan_assigner(assigner, &many, k, FC_ONE_PASS, FC_MOST_GROUPS, &arena);
    return arena.used;
}

void fc_serve_rows(fc_job *job, const fc_dataset *data, const fc_assigner *prepared,
                   fc_index *labels) {
    labelling l = {job, data, *prepared, .labels = labels};
    l.assigner.n = data->rows.n;
    l.assigner.capacity = fc_min(prepared->capacity, fc_round_up(data->rows.n, FC_BATCH_STEP));
    label_all(&l);
}

void fc_label_rows(fc_job *job, const fc_dataset *data, fc_targets centres, fc_index *labels,
                   double *distances) {
    const fc_index d = data->rows.d;
    if (isnan(data->largest) && !are_safe(centres.values, centres.count * d))
        fc_fail(job, FC_GAVE_UP);
    labelling l = {job, data, .labels = labels, .distances = distances};
    fc_arena arena = {0};
    fc_plan_assigner(&l.assigner, &data->rows, centres.count, FC_ONE_PASS, FC_MOST_GROUPS,
                     &arena);
    arena = (fc_arena){.memory = FC_NEW(job, char, (fc_index)arena.used)};
    if (fc_failed(job))
        return;
    fc_plan_assigner(&l.assigner, &data->rows, centres.count, FC_ONE_PASS, FC_MOST_GROUPS,
                     &arena);
    fc_set_centres(job, &l.assigner, data, centres.values, NULL);
    label_all(&l);
    if (distances && fc_is_sparse(&data->rows))
        fc_sparse_inertia(job, data, centres, labels, distances);
}
