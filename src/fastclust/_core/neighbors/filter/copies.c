// The low-precision copies of the points: one by one, and packed into the panels that a sweep
// runs over. Also the terms of the cost in float32, each rounded so that bounds stay bounds.
#include "base/random.h"
#include "base/threads.h"
#include "neighbors/filter/state.h"

enum { RUN = 32 };

typedef struct {
    fc_filter_state *filter;
    fc_index count;
    const fc_change *changes;
} loop;

int fc_filter_workers(const fc_filter_state *f, double nanoseconds) {
    return (int)fc_min(fc_start_workers(f->index->job, nanoseconds), f->index->workers);
}

// RUN items to a task, each of which takes about as long as so many features.
static void run(loop l, fc_task *task, fc_index features) {
    const int workers = fc_filter_workers(l.filter, 0.5 * (double)(l.count * features));
    fc_parallel(l.filter->index->job, workers, fc_chunks(l.count, RUN), task, &l);
}

void fc_round_centroid(const fc_filter_state *f, fc_centroid x, fc_index origin, int worker,
                       fc_copy *copy) {
    const fc_space *space = &f->index->space;
    double *row = f->rows + worker * fc_round_up(space->d, 8);
    fc_filter()->subtract(x, f->origins[origin], space->scales, space->d, row);
    fc_rounding()->round(&f->format, row, copy);
}

static float rounded_down(double value) {
    value = fc_lesser(value - 0x1p-20 * fabs(value), 0x1p126);
    return value < -0x1p126 ? -INFINITY : (float)value;
}

static void set_terms(fc_filter_state *f, fc_index column) {
    const fc_neighbor_index *index = f->index;
    const fc_index point = f->point[column];
    f->variance[column] = 0;
    f->inverse_weight[column] = 1;
    if (index->offset) {
        const double square = f->format.scale * f->format.scale;
        const bool is_live = index->merged_into[point] == point;
        f->variance[column] = is_live ? rounded_down(index->variance[point] * square) : NAN;
        f->inverse_weight[column] = (float)(index->inverse_weight[point] / f->weight_unit);
    }
    if (index->component) {
        f->component[column] = (int32_t)index->component[point];
        f->core[column] = index->core ? rounded_down(index->core[point] * f->unit) : 0;
    }
}

void fc_read_filter_terms(fc_filter_state *f) {
    const fc_neighbor_index *index = f->index;
    f->weight_unit = index->offset ? 0 : 0.5;
    for (fc_index p = 0; index->offset && p < index->count; p++)
        f->weight_unit = fc_greater(index->inverse_weight[p], f->weight_unit);
    f->unit = f->format.scale * f->format.scale * f->weight_unit;
    f->inverse_unit = 1 / f->unit;
    for (fc_index column = 0; column < f->columns; column++)
        set_terms(f, column);
    for (fc_index column = f->columns; column % FC_FILTER_COLUMNS != 0; column++)
        f->variance[column] = NAN;
}

static void round_point(fc_filter_state *f, fc_index point, int worker) {
    fc_round_centroid(f, fc_centroid_of(f->index, point), f->origin[point], worker,
                      fc_copy_of(f, point));
}

static void round_points(void *context, fc_index task, int worker) {
    const loop *l = context;
    const fc_range points = fc_chunk(task, RUN, l->count);
    for (fc_index p = points.begin; p < points.end; p++)
        round_point(l->filter, p, worker);
}

// Columns past the last repeat the first.
static void pack_stale(void *context, fc_index task, int worker) {
    (void)worker;
    const loop *l = context;
    fc_filter_state *f = l->filter;
    const int lanes = fc_rounding()->lanes;
    const fc_range places = fc_chunk(task, RUN, l->count);
    for (fc_index k = places.begin; k < places.end; k++) {
        const fc_index panel = f->stale[k];
        const fc_copy *copies[FC_FILTER_COLUMNS];
        for (int lane = 0; lane < lanes; lane++) {
            const fc_index column = panel * lanes + lane;
            copies[lane] = fc_copy_of(f, f->point[column < f->columns ? column : 0]);
        }
        fc_rounding()->pack(&f->format, copies, lanes, f->panels + panel * f->panel_size);
        f->is_stale[panel] = false;
    }
}

static void count_columns_by_origin(fc_filter_state *f) {
    memset(f->first_column, 0, sizeof f->first_column);
    for (fc_index column = 0; column < f->columns; column++)
        f->first_column[f->origin[f->point[column]] + 1]++;
    for (fc_index o = 0; o < f->n_origins; o++)
        f->first_column[o + 1] += f->first_column[o];
}

// Takes note of a new order of the columns.
static void adopt_columns(fc_filter_state *f) {
    for (fc_index column = 0; column < f->columns; column++)
        f->column[f->point[column]] = (int32_t)column;
    count_columns_by_origin(f);
    fc_read_filter_terms(f);
    f->n_stale = fc_round_up(f->columns, FC_FILTER_COLUMNS) / fc_rounding()->lanes;
    for (fc_index panel = 0; panel < f->n_stale; panel++)
        f->stale[panel] = panel;
}

// In sorted data each column would beat all before it, so those of an origin are shuffled.
static void shuffle_columns(fc_filter_state *f) {
    for (fc_index p = 0; p < f->columns; p++)
        f->point[p] = (int32_t)p;
    count_columns_by_origin(f);
    fc_index placed[FC_MOST_ORIGINS] = {0};
    uint64_t state = 0;
    for (fc_index p = 0; p < f->columns; p++) {
        int32_t *own = f->point + f->first_column[f->origin[p]];
        const fc_index last = placed[f->origin[p]]++;
        const fc_index place = fc_draw(&state, last + 1);
        own[last] = own[place];
        own[place] = (int32_t)p;
    }
}

static void extend_radius(fc_filter_state *f, fc_index point) {
    if (f->n_origins == 1)
        return;
    const fc_copy *copy = fc_copy_of(f, point);
    fc_copy *widest = &f->widest[f->origin[point]];
    widest->norm = copy->square == -INFINITY ? INFINITY : fmaxf(copy->norm, widest->norm);
    widest->error = fmaxf(copy->error, widest->error);
}

void fc_make_copies(fc_filter_state *f) {
    fc_job *job = f->index->job;
    const fc_index n = f->index->count;
    const fc_index padded = fc_round_up(n, FC_FILTER_COLUMNS);
    const fc_index panels = padded / fc_rounding()->lanes;
    f->copies = FC_NEW(job, char, (n * f->copy_size));
    f->panels = FC_NEW(job, char, (panels * f->panel_size));
    f->is_stale = FC_ZEROS(job, bool, panels);
    f->stale = FC_NEW(job, fc_index, panels);
    f->column = FC_NEW(job, int32_t, n);
    f->point = FC_NEW(job, int32_t, n);
    f->variance = FC_NEW(job, float, padded);
    f->inverse_weight = FC_ZEROS(job, float, padded);
    f->core = FC_ZEROS(job, float, padded);
    f->component = FC_ZEROS(job, int32_t, padded);
    f->limit = FC_ZEROS(job, float, padded);
    if (fc_failed(job))
        return;
    f->columns = n;
    shuffle_columns(f);
    adopt_columns(f);
    run((loop){f, .count = n}, round_points, f->format.d);
    fc_refresh_panels(f, 0);
    for (fc_index p = 0; p < n && !fc_failed(job); p++)
        extend_radius(f, p);
}

static void round_unions(void *context, fc_index task, int worker) {
    const loop *l = context;
    fc_filter_state *f = l->filter;
    const fc_range changes = fc_chunk(task, RUN, l->count);
    for (fc_index k = changes.begin; k < changes.end; k++) {
        const fc_index point = l->changes[k].kept;
        if (l->changes[k].gone == FC_NONE)
            continue;
        round_point(f, point, worker);
        // Adding the offset errs in proportion to its length, which a copy does not allow for.
        const fc_centroid offset = {.anchor = f->index->offset[point]};
        const fc_centroid zero = {.anchor = f->format.origin};
        const double length = fc_squared_distance(f->index, offset, zero);
        const double error = 0x1p-72 * length * f->format.scale * f->format.scale;
        fc_copy_of(f, point)->square += rounded_down(-error);
    }
}

void fc_update_copies(fc_filter_state *f, const fc_change *changes, fc_index count) {
    run((loop){f, count, changes}, round_unions, 2 * f->format.d);
    for (fc_index k = 0; k < count; k++) {
        const fc_index column = f->column[changes[k].kept];
        const fc_index panel = column / fc_rounding()->lanes;
        set_terms(f, column);
        if (changes[k].gone == FC_NONE)
            continue;
        set_terms(f, f->column[changes[k].gone]);
        extend_radius(f, changes[k].kept);
        if (!f->is_stale[panel])
            f->stale[f->n_stale++] = panel;
        f->is_stale[panel] = true;
    }
}

void fc_refresh_panels(fc_filter_state *f, fc_index n_rows) {
    const fc_neighbor_index *index = f->index;
    // Packing a column takes as long as bounding some 24 rows against it.
    if ((f->columns - index->live) * fc_max(n_rows, 256) > 24 * f->columns) {
        fc_index kept = 0;
        for (fc_index column = 0; column < f->columns; column++) {
            const int32_t point = f->point[column];
            f->point[kept] = point;
            kept += index->merged_into[point] == point;
        }
        f->columns = kept;
        adopt_columns(f);
    }
    run((loop){f, .count = f->n_stale}, pack_stale, f->panel_size / 4);
    f->n_stale = 0;
}
