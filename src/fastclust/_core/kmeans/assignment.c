// Costs here are in nanoseconds, fitted to benchmarks/workloads/kmeans.py.
#include "kmeans/assignment.h"

#include "base/threads.h"
#include "kernels/exhaustive.h"
#include "kernels/reductions.h"
#include "kmeans/centres.h"

enum {
    BATCH_FLOATS = 1 << 16, // of rows, their float32 copies, and scores
    MAX_BATCH = 512,
    PRODUCTS_PER_POLL = 1 << 28,
    FEWEST_BYTE_COLUMNS = 48,
    FEWEST_BYTE_ROWS = 128, // that pay for rounding the centres
};

// While bytes are not tried, this share of float32's cost is put towards trying them again.
static const double RETRY_SHARE = 0.02;

fc_kernel_choice fc_forced_kernel = FC_BY_COST;

// The cost of scoring a row that is in a lane.
static double short_row_cost(const fc_assigner *a) {
    const double d = (double)a->d;
    return 1 + 0.25 * d + (double)fc_chunks(a->centres.k, a->lanes) * (0.4 + 0.14 * d);
}

// The cost of one row, if every distance is measured, and by the float32 filter without bounds.
static double exhaustive_cost(const fc_assigner *a) {
    return ((double)(a->centres.k + 3) * (double)(a->d + 2) + 14) / (2 * a->lanes);
}

static double filter_cost(const fc_assigner *a) {
    const double in_panels =
        9.5 + (double)(a->centres.k + 14) * (double)(a->d + 4) / (7 * a->lanes);
    return a->d <= FC_SHORT_ROW ? fc_lesser(5 + short_row_cost(a), in_panels) : in_panels;
}

static bool is_exhaustive(const fc_assigner *a) {
    if (a->d > FC_MOST_COPY_COLUMNS)
        return true;
    if (fc_forced_kernel != FC_BY_COST)
        return fc_forced_kernel == FC_EXHAUSTIVE;
    const double padded_rows = (double)fc_round_up(a->n, a->lanes / 2);
    const double preparing = 300 + (double)(a->centres.k + 8) * (double)a->d;
    // Over the steps of a typical fit, bounds leave about this share of the filter's work.
    const double unpruned = a->passes == FC_REPEATED ? 0.29 : 1;
    return padded_rows * exhaustive_cost(a) <
           (double)a->n * filter_cost(a) * unpruned + preparing;
}

static bool may_use_bytes(const fc_assigner *a) {
    if (a->centres.k <= a->lanes)
        return false;
    if (fc_forced_kernel != FC_BY_COST)
        return fc_forced_kernel == FC_BYTE_FILTER;
    return a->d >= FEWEST_BYTE_COLUMNS && a->n >= FEWEST_BYTE_ROWS && !a->centres.is_along_rows;
}

static void plan_filter(fc_assigner *a, fc_index most_groups, fc_arena *arena) {
    fc_centres *c = &a->centres;
    const fc_index d = a->d, k = c->k;
    c->shift = __builtin_ctz((unsigned)a->lanes) + (k > a->lanes);
    while (k > fc_min(fc_max(d, FC_USUAL_GROUPS), most_groups) << c->shift)
        c->shift++;
    c->groups = fc_chunks(k, (fc_index)1 << c->shift);

    // Scoring along the rows spares the lanes that a panel leaves idle, but has to add up its
    // own.
    const fc_index slots = c->groups << c->shift;
    c->is_along_rows = k <= 2 * a->lanes && d >= FC_LONG_ROW &&
                       fc_round_up(k, FC_CENTRES_ALONG) * (d + 4 * a->lanes) < slots * d;
    a->has_bytes = may_use_bytes(a);

    const fc_index along = fc_chunks(d, a->lanes) + 4;
    const fc_index in_panels = fc_min(d, FC_FILTER_TERMS) + 2 * fc_chunks(d, FC_FILTER_TERMS);
    // In a lane, the centre's norm goes through the product's d sums, and the row's through d
    // of its own; another d is to spare. Panels share the norms, and so the error.
    const fc_index in_lanes = d <= FC_SHORT_ROW ? 3 * d : 0;
    c->error =
        fc_relative_error(d, a->lanes, c->is_along_rows ? along : fc_max(in_panels, in_lanes));

    const fc_index float_bytes = c->is_along_rows ? 4 * slots * fc_filter_stride(d)
                                                  : fc_panel_size(FC_FLOAT_COPY, d, (int)slots);
    c->float_panels = fc_arena_array(arena, float_bytes, 1);
    if (a->has_bytes)
        c->byte_panels = fc_arena_array(arena, fc_panel_size(FC_BYTE_COPY, d, (int)slots), 1);
    a->origin = fc_arena_array(arena, fc_origin_length(d), sizeof(double));
    a->scaled_origin = fc_arena_array(arena, fc_origin_length(d), sizeof(float));
    c->in_slot = fc_arena_array(arena, k, sizeof(int32_t));
    c->half_norms = fc_arena_array(arena, slots, sizeof(float));
    c->drifts = fc_arena_array(arena, k, sizeof(float));
    c->group_drifts = fc_arena_array(arena, c->groups, sizeof(float));
}

void fc_plan_assigner(fc_assigner *a, const fc_rows *x, fc_index k, fc_passes passes,
                      fc_index most_groups, fc_arena *arena) {
    const fc_index n = x->n, d = x->d;
    *a = (fc_assigner){
        .n = n, .d = d, .passes = passes, .lanes = fc_assign()->lanes, .centres.k = k};
    if (fc_is_sparse(x)) {
        a->sparse_panels = fc_plan_sparse_panels(arena, k, d);
        a->row_cost = (double)(fc_chunks(k, FC_SPARSE_LANES) * (10 + 2 * fc_row_length(x)));
        a->capacity = fc_clamp(BATCH_FLOATS / k, 1, MAX_BATCH);
        return;
    }
    if (!is_exhaustive(a))
        plan_filter(a, most_groups, arena);
    a->row_cost = a->centres.groups ? filter_cost(a) : exhaustive_cost(a);
    const fc_index slots = a->centres.groups << a->centres.shift;
    const fc_index most =
        fc_clamp(BATCH_FLOATS / (2 * d + slots), 2 * FC_BATCH_STEP, MAX_BATCH);
    a->capacity = fc_round_up(fc_clamp(n, 1, most), FC_BATCH_STEP);
}

static double magnitude(const double *values, fc_index count) {
    return fc_largest(fc_reductions()->extent(values, count));
}

// A fill value such as 1e37 would set a scale at which all other distances underflow in
// float32. If several centres are that far below the largest value, and the others too far
// above them to compete for their rows, this returns their magnitude; otherwise `largest`.
static double ordinary_magnitude(const fc_assigner *a, double largest) {
    const double threshold = largest * FC_FAR_BELOW;
    double near = magnitude(a->origin, a->d), far = INFINITY;
    fc_index n_near = 0;
    if (near > threshold)
        return largest;
    for (fc_index centre = 0; centre < a->centres.k; centre++) {
        const double size = magnitude(a->centres.exact + centre * a->d, a->d);
        if (size <= threshold) {
            near = fc_greater(size, near);
            n_near++;
        } else {
            far = fc_lesser(size, far);
        }
    }
    // The scale in use may be 16 times less than this one.
    const bool are_apart = far * fc_copy_scale(near) > 32 * FC_FAR_CENTRE;
    const bool has_finite_squares = near < 0x1p480;
    return n_near > 1 && near > 0 && are_apart && has_finite_squares ? near : largest;
}

bool fc_set_centres(fc_job *job, fc_assigner *a, const fc_dataset *data, const double *centres,
                    const double *previous) {
    fc_centres *c = &a->centres;
    c->exact = centres;
    if (a->sparse_panels)
        fc_pack_sparse_panels(job, (fc_targets){centres, c->k}, a->d, a->sparse_panels);
    if (c->groups == 0)
        return true;
    if (!previous)
        fc_find_origin(job, data, a->origin);
    if (fc_failed(job))
        return false;
    double largest = fc_greater(data->largest, magnitude(a->origin, a->d));
    largest = fc_greater(magnitude(centres, c->k * a->d), largest);
    const double ordinary = ordinary_magnitude(a, largest), scale = fc_copy_scale(ordinary);
    a->has_far = ordinary < largest;
    if (!previous || scale < c->format.scale / 16 || scale > c->format.scale * 16) {
        previous = NULL;
        c->format = fc_byte_format(a->d, a->origin, scale, a->scaled_origin);
        fc_group_centres(job, c, a->passes == FC_REPEATED ? a->n : 0);
    }
    fc_pack_centres(job, c, previous, a->has_far);
    a->savings = fc_min(a->savings, 0); // an old gain must not pay for new losses
    return previous != NULL;
}

static fc_assign_scratch new_scratch(fc_job *job, const fc_assigner *a) {
    const fc_centres *c = &a->centres;
    const fc_index rows = a->capacity, listed = rows + FC_BATCH_STEP;
    fc_move *moves = a->passes == FC_REPEATED ? FC_NEW(job, fc_move, rows) : NULL;
    if (c->groups == 0)
        return (fc_assign_scratch){.moves = moves, .list = FC_NEW(job, int32_t, listed)};
    const fc_index copied = c->is_along_rows ? a->lanes / FC_CENTRES_ALONG : rows;
    const fc_index floats = copied * fc_filter_stride(a->d) + FC_BATCH_STEP;
    const fc_index scores = rows * (c->groups << c->shift), pairs = rows * c->groups;
    return (fc_assign_scratch){.rows = FC_NEW(job, float, floats),
                               .norms = FC_NEW(job, float, rows),
                               .scores = FC_NEW(job, float, scores),
                               .least = FC_NEW(job, float, pairs),
                               .wanted = FC_NEW(job, uint64_t, (pairs + rows) / 64),
                               .active = FC_NEW(job, int32_t, listed),
                               .best_groups = FC_NEW(job, int32_t, rows),
                               .runners_up = FC_NEW(job, float, rows),
                               .limits = FC_NEW(job, float, rows),
                               .old_slots = FC_NEW(job, int32_t, rows),
                               .list = FC_NEW(job, int32_t, listed),
                               .moves = moves};
}

fc_assign_worker *fc_new_assign_workers(fc_job *job, const fc_assigner *a,
                                        const fc_dataset *data, fc_index most, int *count) {
    const double cost = (double)a->n * (a->row_cost + fc_read_cost(data));
    if (a->passes == FC_REPEATED)
        fc_start_workers(job, 4 * cost); // the steps together pay for the threads
    *count = (int)fc_min(fc_start_workers(job, cost), fc_min(fc_batch_count(a), most));
    fc_reader *readers = fc_new_readers(job, data, *count, a->capacity);
    fc_assign_worker *workers = FC_NEW(job, fc_assign_worker, *count);
    const fc_index sparse_lanes =
        a->sparse_panels ? fc_round_up(a->centres.k, FC_SPARSE_LANES) : 0;
    for (int w = 0; w < *count && !fc_failed(job); w++)
        workers[w] = (fc_assign_worker){.number = w,
                                        .reader = &readers[w],
                                        .scratch = new_scratch(job, a),
                                        .copies = FC_NEW(job, char, fc_copies_size(a)),
                                        .sparse_scores =
                                            FC_NEW(job, double, (a->capacity * sparse_lanes))};
    return workers;
}

// Long runs keep the prefetcher going; short ones share the work evenly.
fc_index fc_batches_per_task(const fc_assigner *a, int workers) {
    return fc_clamp((fc_index)(1e6 / a->row_cost) / a->capacity, 1,
                    fc_chunks(fc_batch_count(a), 16 * workers));
}

// One batch on its way through the filters.
typedef struct {
    fc_job *job;
    fc_assigner *assigner;
    const fc_assign_worker *worker;
    fc_batch_memory memory;
    fc_assignment state;
    fc_workload work;
} search;

static bool score_groups(const search *s, fc_precision precision) {
    const fc_index groups = s->state.centres.groups;
    const fc_index products = fc_max(s->work.pairs * s->state.x.d / groups, 1); // in a group
    const fc_index run = fc_chunks(PRODUCTS_PER_POLL, products);
    for (fc_index at = 0; at * run < groups; at++) {
        if (at > 0 && !fc_proceed(s->job, s->worker->number))
            return false;
        fc_assign()->score(&s->state, precision, s->work, fc_chunk(at, run, groups));
    }
    return true;
}

// Labels a row by the definition, and leaves it no bounds. False if it has no finite distance.
static bool label_far_row(const search *s, fc_index i) {
    const fc_assignment *a = &s->state;
    fc_best best = {INFINITY, 0};
    for (int32_t slot = 0; slot < a->centres.k; slot++) {
        const fc_index centre = a->centres.in_slot[slot];
        const double *point = a->centres.exact + centre * a->x.d;
        const fc_best found = {fc_ordered_distance(&a->x, i, point), centre};
        if (fc_beats(found, best)) {
            best = found;
            a->batch.slots[i] = slot;
        }
    }
    a->scratch.norms[i] = 0;
    a->batch.upper[i] = INFINITY;
    for (fc_index g = 0; g < a->centres.groups; g++) {
        a->scratch.least[g * a->batch.capacity + i] = INFINITY; // as if it was not searched
        a->batch.lower[g * a->batch.capacity + i] = 0;
    }
    return best.value < INFINITY;
}

// Labels the active rows whose float32 copies are out of range, and takes them off the list.
static bool label_far_rows(search *s) {
    int32_t *active = s->state.scratch.active;
    fc_index kept = 0;
    for (fc_index at = 0; at < s->work.rows; at++) {
        const int32_t i = active[at];
        if (s->state.scratch.norms[i] <= FC_LARGEST_SQUARE)
            active[kept++] = i;
        else if (!label_far_row(s, i) || !fc_proceed(s->job, s->worker->number))
            return false;
    }
    for (int lane = 0; kept > 0 && lane < s->assigner->lanes; lane++)
        active[kept + lane] = active[kept - 1]; // the list's padding
    s->work.rows = kept;
    return true;
}

static bool search_floats(search *s) {
    fc_read_rows(s->worker->reader, (fc_row_list){s->work.rows, s->state.scratch.active});
    if (!score_groups(s, FC_FLOAT_COPY) || (s->assigner->has_far && !label_far_rows(s)))
        return false;
    return fc_assign()->label_by_floats(&s->state, s->work);
}

typedef struct {
    double floats;   // the batch, by the float32 filter
    double bytes;    // the same by the byte filter, if it needs no distances
    double distance; // one float64 distance
    double read;     // a row
} batch_costs;

// A copy that is kept costs next to nothing a step.
static batch_costs costs_of(const search *s) {
    const double d = (double)s->state.x.d, read = fc_read_cost(s->worker->reader->data);
    const double rows = (double)s->work.rows,
                 vectors = (double)s->work.pairs / s->assigner->lanes;
    const double copying =
        s->memory.copies ? 0 : (double)s->state.batch.count * (read + 30 + 0.5 * d);
    return (batch_costs){.floats = vectors * (1 + 0.17 * d) + rows * (read + 5 + 0.15 * d),
                         .bytes = vectors * (3 + 0.055 * d) + rows * 15 + copying,
                         .distance = 25 + 0.2 * d,
                         .read = s->memory.copies ? read : 0};
}

static void copy_batch(search *s) {
    const fc_batch_memory memory = s->memory;
    s->state.batch.copies = memory.copies ? memory.copies : s->worker->copies;
    if (memory.copies && *memory.has_copies)
        return;
    fc_copy_block(s->worker->reader, &s->state.centres.format, s->state.batch.copies);
    if (memory.copies)
        *memory.has_copies = true;
}

// Returns whether bytes labelled the batch. They give up once the distances that they leave to
// measure have cost as much as float32 would, and the loss keeps the next batches from trying.
static bool search_bytes(search *s) {
    const batch_costs cost = costs_of(s);
    const bool is_forced = fc_forced_kernel == FC_BYTE_FILTER;
    _Atomic int64_t *savings = &s->assigner->savings;
    if (!is_forced && (cost.bytes >= cost.floats || *savings < 0)) {
        *savings += (int64_t)(RETRY_SHARE * cost.floats);
        return false;
    }
    copy_batch(s);
    if (!score_groups(s, FC_BYTE_COPY))
        return false;
    const fc_index undecided = fc_assign()->label_by_bytes(&s->state, s->work);
    if (undecided == FC_NONE)
        return false;
    fc_read_rows(s->worker->reader, (fc_row_list){undecided, s->state.scratch.list});
    const fc_index most = is_forced ? s->work.pairs : (fc_index)(cost.floats / cost.distance);
    const fc_index measured = fc_assign()->measure_listed(&s->state, undecided, most);
    const double spent =
        cost.bytes + (double)measured * cost.distance + (double)undecided * cost.read;
    *savings += (int64_t)((measured <= most ? cost.floats : 0) - spent);
    return measured <= most;
}

static bool search_groups(search *s) {
    const fc_assigner *a = s->assigner;
    const bool by_bytes = a->has_bytes && !a->has_far && search_bytes(s);
    if (!by_bytes && !search_floats(s))
        return false;
    if (a->passes == FC_REPEATED)
        fc_assign()->renew_lower_bounds(&s->state, by_bytes ? FC_BYTE_COPY : FC_FLOAT_COPY);
    return true;
}

// A row in a lane costs less to set up, but cannot skip any group.
static bool suits_lanes(const search *s) {
    const fc_assigner *a = s->assigner;
    if (a->d > FC_SHORT_ROW || a->has_far)
        return false;
    if (fc_forced_kernel != FC_BY_COST)
        return fc_forced_kernel == FC_ROWS_IN_LANES;
    const double row = short_row_cost(a) + fc_read_cost(s->worker->reader->data);
    return (double)s->work.rows * row < costs_of(s).floats;
}

fc_index fc_assign_batch(fc_job *job, fc_assigner *a, const fc_assign_worker *worker,
                         fc_index number, fc_batch_memory memory) {
    const fc_range rows = fc_chunk(number, a->capacity, a->n);
    fc_batch batch = {.count = fc_length(rows),
                      .capacity = a->capacity,
                      .is_new = memory.is_new,
                      .slots = (int32_t *)memory.bounds};
    if (a->sparse_panels) {
        const fc_sparse_panels centres = {a->sparse_panels, a->centres.k};
        const fc_rows *x = &worker->reader->data->rows;
        return fc_sparse_centres()->assign(x, rows, centres, worker->sparse_scores, batch.slots)
                   ? 0
                   : FC_NONE;
    }
    if (a->centres.groups == 0) {
        const fc_rows *x = fc_read_block(worker->reader, rows);
        return fc_exhaustive()->assign(
            &(fc_assignment){*x, a->centres, batch, worker->scratch});
    }
    batch.upper = memory.bounds + a->capacity;
    batch.lower = memory.bounds + 2 * a->capacity;
    if (memory.is_new && memory.copies)
        *memory.has_copies = false;
    fc_seek(worker->reader, rows);
    search s = {job, a, worker, memory,
                .state = {worker->reader->rows, a->centres, batch, worker->scratch}};
    s.work = fc_assign()->prune(&s.state);
    if (s.work.rows == 0)
        return 0;
    if (suits_lanes(&s)) {
        fc_read_rows(worker->reader, (fc_row_list){s.work.rows, s.state.scratch.active});
        s.work = fc_assign()->label_short_rows(&s.state, s.work);
    }
    if (s.work.rows > 0 && !search_groups(&s))
        return FC_NONE;
    return a->passes == FC_REPEATED ? fc_assign()->list_moves(&s.state) : 0;
}

void fc_batch_labels(const fc_assigner *a, fc_index number, const float *bounds,
                     fc_index *labels) {
    const int32_t *in_slot = a->centres.in_slot, *slots = (const int32_t *)bounds;
    const fc_range rows = fc_chunk(number, a->capacity, a->n);
    for (fc_index i = 0; i < fc_length(rows); i++)
        labels[rows.begin + i] = in_slot ? in_slot[slots[i]] : slots[i];
}
