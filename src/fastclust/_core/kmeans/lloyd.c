// Lloyd's step (1982) in O(nkd) time at worst. Ties go to the lowest centre.
//
// Rows are assigned in batches that fit the cache (assignment.h). Totals are exact
// (kernels/totals.c), so only the rows that change cluster are added and taken away, by
// whichever worker meets them.
#include "kmeans/lloyd.h"

#include "base/threads.h"

enum {
    TASK_VALUES = 1 << 14, // of totals
    POLL_ROWS = 1024,
};

size_t fc_lloyd_plan(fc_lloyd *lloyd, const fc_rows *x, fc_index k, fc_index most_groups,
                     char *memory) {
    fc_arena arena = {.memory = memory};
    *lloyd = (fc_lloyd){.is_current = false};
    fc_plan_assigner(&lloyd->assigner, x, k, FC_REPEATED, most_groups, &arena);
    const fc_index batches = fc_batch_count(&lloyd->assigner);
    if (fc_is_sparse(x))
        lloyd->counted = fc_arena_array(&arena, x->n, sizeof(int32_t));
    else
        lloyd->previous = fc_arena_array(&arena, k * x->d, sizeof(double));
    lloyd->has_copies = fc_arena_array(&arena, batches, sizeof(bool));
    lloyd->bounds =
        fc_arena_array(&arena, batches * fc_bounds_length(&lloyd->assigner), sizeof(float));
    return arena.used;
}

fc_index fc_affordable_groups(fc_job *job, const fc_rows *x, fc_index k) {
    fc_lloyd plan;
    fc_index groups = FC_MOST_GROUPS;
    while (groups > 1 && !fc_fits(job, 2 * (double)fc_lloyd_plan(&plan, x, k, groups, NULL)))
        groups /= 2;
    return groups;
}

static fc_batch_memory memory_of(const fc_lloyd *lloyd, fc_index batch) {
    const fc_assigner *a = &lloyd->assigner;
    return (fc_batch_memory){.bounds = lloyd->bounds + batch * fc_bounds_length(a),
                             .is_new = !lloyd->is_current,
                             .copies = lloyd->copies ? lloyd->copies + batch * fc_copies_size(a)
                                                     : NULL,
                             .has_copies = &lloyd->has_copies[batch]};
}

// One worker's changes to the totals. Worker 0 changes the totals themselves; the others clear
// a cluster's changes on first use.
typedef struct {
    double *totals;
    bool *is_cleared;
} changes;

typedef struct {
    fc_job *job;
    fc_lloyd *lloyd;
    const fc_dataset *data;
    fc_grid grid;
    fc_index k, total_size;
    fc_index batch_run, cluster_run; // in a task
    int n_workers;
    fc_assign_worker *workers;
    changes *changes;
} step;

static void start_clusters(void *context, fc_index run, int worker) {
    (void)worker;
    const step *s = context;
    const fc_range clusters = fc_chunk(run, s->cluster_run, s->k);
    const fc_index d = s->lloyd->assigner.d, count = fc_length(clusters);
    if (s->lloyd->previous)
        memcpy(s->lloyd->previous + clusters.begin * d,
               s->lloyd->assigner.centres.exact + clusters.begin * d,
               (size_t)(count * d) * sizeof(double));
    if (!s->lloyd->is_current)
        memset(s->changes[0].totals + clusters.begin * s->total_size, 0,
               (size_t)(count * s->total_size) * sizeof(double));
}

static void clear_on_first_use(const step *s, changes own, fc_index cluster) {
    if (cluster == FC_NONE || own.is_cleared[cluster])
        return;
    own.is_cleared[cluster] = true;
    memset(own.totals + cluster * s->total_size, 0, (size_t)s->total_size * sizeof(double));
}

static void apply_moves(const step *s, const fc_assign_worker *worker, fc_index count) {
    const changes own = s->changes[worker->number];
    const fc_move *moves = worker->scratch.moves;
    fc_reader *reader = worker->reader;
    for (fc_index m = 0; own.is_cleared && m < count; m++) {
        clear_on_first_use(s, own, moves[m].from);
        clear_on_first_use(s, own, moves[m].to);
    }
    for (fc_index m = 0; reader->buffer && m < count; m++)
        fc_read_row(reader, moves[m].row);
    fc_totals()->transfer(&reader->rows, reader->weights, s->grid, moves, count, own.totals);
}

static void assign_batches(void *context, fc_index run, int number) {
    const step *s = context;
    fc_assigner *assigner = &s->lloyd->assigner;
    const fc_assign_worker *worker = &s->workers[number];
    const fc_range batches = fc_chunk(run, s->batch_run, fc_batch_count(assigner));
    for (fc_index batch = batches.begin; batch < batches.end; batch++) {
        const fc_index moved =
            fc_assign_batch(s->job, assigner, worker, batch, memory_of(s->lloyd, batch));
        if (moved == FC_NONE) { // the rows were finite and in range when they were checked
            fc_fail(s->job, FC_CHANGED);
            return;
        }
        if (moved > 0)
            apply_moves(s, worker, moved);
    }
}

static void merge_changes(void *context, fc_index run, int worker) {
    (void)worker;
    const step *s = context;
    const fc_range clusters = fc_chunk(run, s->cluster_run, s->k);
    for (fc_index c = clusters.begin; c < clusters.end; c++) {
        double *total = s->changes[0].totals + c * s->total_size;
        for (int w = 1; w < s->n_workers; w++) {
            const double *change = s->changes[w].totals + c * s->total_size;
            if (s->changes[w].is_cleared[c])
                for (fc_index j = 0; j < s->total_size; j++)
                    total[j] += change[j];
        }
    }
}

// A sparse row changes few of a total's columns, so changes by worker would cost more to clear
// and merge than to make. Each task makes all the changes to its own clusters instead.
static void move_sparse_rows(void *context, fc_index task, int worker) {
    const step *s = context;
    const fc_range own = fc_chunk(task, fc_chunks(s->k, s->n_workers), s->k);
    const int32_t *labels = (const int32_t *)s->lloyd->bounds;
    for (fc_index i = 0; i < s->data->rows.n && (i % POLL_ROWS || fc_proceed(s->job, worker));
         i++) {
        const fc_index from = s->lloyd->is_current ? s->lloyd->counted[i] : FC_NONE;
        const fc_index to = labels[i];
        if (from == to)
            continue;
        const fc_sparse_row row = fc_nonzeros(&s->data->rows, i);
        const double weight = s->data->weights ? s->data->weights[i] : 1;
        double *totals = s->changes[0].totals;
        if (from >= own.begin && from < own.end)
            fc_totals()->add_sparse(row, s->data->rows.d, -weight, s->grid,
                                    totals + from * s->total_size);
        if (to >= own.begin && to < own.end)
            fc_totals()->add_sparse(row, s->data->rows.d, weight, s->grid,
                                    totals + to * s->total_size);
    }
}

void fc_lloyd_step(fc_job *job, fc_lloyd *lloyd, const fc_dataset *data, const double *centres,
                   fc_grid grid, double *totals) {
    fc_assigner *assigner = &lloyd->assigner;
    const fc_index n = assigner->n, k = assigner->centres.k;
    const fc_index size = grid.levels * fc_total_width(assigner->d);
    const bool is_sparse = fc_is_sparse(&data->rows);
    if (!fc_set_centres(job, assigner, data, centres,
                        lloyd->is_current ? lloyd->previous : NULL))
        lloyd->is_current = false;

    // So that all the workers' changes together are no larger than the rows in float64.
    const fc_index most_workers = is_sparse ? n : 2 + n / (k * grid.levels);
    step s = {job, lloyd, data, grid, k, .total_size = size};
    s.workers = fc_new_assign_workers(job, assigner, data, most_workers, &s.n_workers);
    while (!is_sparse && s.n_workers > 1 &&
           !fc_fits(job, 8.0 * s.n_workers * (double)(k * size)))
        s.n_workers--;
    s.changes = FC_ZEROS(job, changes, s.n_workers);
    if (!fc_failed(job))
        s.changes[0].totals = totals;
    for (int w = 1; w < s.n_workers && !is_sparse && !fc_failed(job); w++)
        s.changes[w] = (changes){FC_NEW(job, double, (k * size)), FC_ZEROS(job, bool, k)};
    s.batch_run = fc_batches_per_task(assigner, s.n_workers);
    s.cluster_run = fc_chunks(TASK_VALUES, size * s.n_workers);

    const fc_index cluster_tasks = fc_chunks(k, s.cluster_run);
    fc_parallel(job, s.n_workers, cluster_tasks, start_clusters, &s);
    if (lloyd->previous) // now a copy of the centres, and faster to read for being aligned
        assigner->centres.exact = lloyd->previous;
    fc_parallel(job, s.n_workers, fc_chunks(fc_batch_count(assigner), s.batch_run),
                assign_batches, &s);
    if (is_sparse) {
        if (fc_parallel(job, s.n_workers, s.n_workers, move_sparse_rows, &s))
            memcpy(lloyd->counted, lloyd->bounds, (size_t)n * sizeof(int32_t));
    } else if (s.n_workers > 1) {
        fc_parallel(job, s.n_workers, cluster_tasks, merge_changes, &s);
    }
    lloyd->is_current = !fc_failed(job);
}

void fc_lloyd_labels(const fc_lloyd *lloyd, fc_index *labels) {
    for (fc_index batch = 0; batch < fc_batch_count(&lloyd->assigner); batch++)
        fc_batch_labels(&lloyd->assigner, batch, memory_of(lloyd, batch).bounds, labels);
}
