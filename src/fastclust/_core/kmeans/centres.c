#include "kmeans/centres.h"

#include "base/sort.h"
#include "base/threads.h"
#include "kernels/totals.h"

enum { MOST_LANES = 16, TASK_CENTRES = 128 };

// A far centre is shown as the origin, but with this half norm. To any row in range it then
// seems nearer than it is, so bounds hold, yet farther than all centres that are not far.
static const float FAR_HALF_NORM = 0x1p123f;

// One step of the walk below: the distances from a centre to those not yet visited.
typedef struct {
    const fc_centres *centres;
    const double *here;
    fc_best *unvisited;
    fc_index count;
} walk_step;

static void measure_unvisited(void *context, fc_index task, int worker) {
    (void)worker;
    const walk_step *s = context;
    const fc_index d = s->centres->format.d;
    const fc_range run = fc_chunk(task, TASK_CENTRES, s->count);
    for (fc_best *other = s->unvisited + run.begin; other < s->unvisited + run.end; other++)
        other->value =
            fc_totals()->squared_distance(s->centres->exact + other->index * d, s->here, d);
}

// A walk from each centre to the nearest one not yet visited, which keeps a tight cluster
// together. With few rows to pay for that, it takes the several nearest at each step.
void fc_group_centres(fc_job *job, fc_centres *c, fc_index rows) {
    const fc_index d = c->format.d;
    const fc_index stride = fc_min(fc_chunks(100 * c->k, rows + 1), (fc_index)1 << c->shift);
    const fc_index walked = rows > 4 * c->k ? (c->groups - 1) << c->shift : 0;
    fc_best *order = FC_NEW(job, fc_best, c->k);
    for (fc_index slot = 0; order && slot < c->k; slot++)
        order[slot].index = slot;
    for (fc_index at = 0; at < walked && fc_proceed(job, 0); at += stride) {
        walk_step step = {c, c->exact + order[at].index * d, order + at + 1, c->k - at - 1};
        const int workers = fc_start_workers(job, 0.2 * (double)(step.count * d));
        if (!fc_parallel(job, workers, fc_chunks(step.count, TASK_CENTRES), measure_unvisited,
                         &step))
            return;
        fc_index nearest = at + 1;
        order[at].value = 0;
        for (fc_index slot = at + 1; slot < c->k; slot++)
            nearest = order[slot].value < order[nearest].value ? slot : nearest;
        const fc_best next = order[nearest];
        order[nearest] = order[at + 1];
        order[at + 1] = next;
        if (stride > 1)
            fc_sort(job, order + at, c->k - at);
    }
    for (fc_index slot = 0; slot < c->k && !fc_failed(job); slot++)
        c->in_slot[slot] = (int32_t)order[slot].index;
}

typedef struct {
    const fc_centres *centres;
    const double *previous;
    bool has_far;
    int lanes;
    char *copies; // a panel's worth for each worker
} packing;

static const double *centre_in(const fc_centres *c, fc_index slot) {
    return c->exact + c->in_slot[slot] * c->format.d;
}

static void measure_centre(const packing *p, fc_index slot) {
    const fc_centres *c = p->centres;
    const fc_index d = c->format.d;
    const double *centre = centre_in(c, slot), scale = c->format.scale;
    const double *before = p->previous ? p->previous + c->in_slot[slot] * d : NULL;
    const double drift = before ? sqrt(fc_totals()->squared_distance(centre, before, d)) : 0;
    const double norm =
        fc_totals()->squared_distance(centre, c->format.origin, d) * scale * scale;
    c->drifts[slot] = (float)(drift * scale * (1 + 0x1p-20) + 0x1p-60);
    // With no far centres, a greater norm is an overflow, which must stay infinite.
    const double most = p->has_far ? FAR_HALF_NORM : INFINITY;
    c->half_norms[slot] = (float)fc_lesser(norm * (1 - c->error) / 2, most);
}

// What the filters see of a centre.
static const double *shown_centre(const fc_centres *c, fc_index slot) {
    const bool is_shown = slot < c->k && c->half_norms[slot] != FAR_HALF_NORM;
    return is_shown ? centre_in(c, slot) : c->format.origin;
}

// Writes the copies of a panel's centres, of which there may be none.
static void write_panel(const packing *p, fc_precision precision, fc_index panel, int worker) {
    const fc_centres *c = p->centres;
    const fc_index d = c->format.d, size = fc_copy_size(FC_FLOAT_COPY, d);
    const fc_range slots = fc_chunk(panel, p->lanes, c->k);
    const int count = (int)fc_length(slots);
    fc_copy_format format = c->format;
    format.precision = precision;
    const fc_copy *copies[MOST_LANES];
    for (int lane = 0; lane < fc_max(count, 1); lane++) {
        fc_copy *copy = (fc_copy *)(p->copies + (worker * p->lanes + lane) * size);
        fc_rounding()->round(&format, shown_centre(c, count ? slots.begin + lane : c->k), copy);
        copies[lane] = copy;
    }
    if (precision == FC_FLOAT_COPY && c->is_along_rows) {
        const fc_index stride = fc_filter_stride(d);
        float *rows = (float *)c->float_panels + panel * p->lanes * stride;
        memset(rows, 0, (size_t)(p->lanes * stride) * sizeof(float));
        for (int lane = 0; lane < count; lane++)
            memcpy(rows + lane * stride, fc_copy_values(copies[lane]),
                   (size_t)d * sizeof(float));
        return;
    }
    char *panels = precision == FC_FLOAT_COPY ? c->float_panels : c->byte_panels;
    fc_rounding()->pack(&format, copies, count,
                        panels + panel * fc_panel_size(precision, d, p->lanes));
}

static void pack_panel(void *context, fc_index panel, int worker) {
    const packing *p = context;
    for (fc_index slot = panel * p->lanes; slot < (panel + 1) * p->lanes; slot++) {
        if (slot < p->centres->k)
            measure_centre(p, slot);
        else
            p->centres->half_norms[slot] = INFINITY;
    }
    write_panel(p, FC_FLOAT_COPY, panel, worker);
    if (p->centres->byte_panels)
        write_panel(p, FC_BYTE_COPY, panel, worker);
}

void fc_pack_centres(fc_job *job, fc_centres *c, const double *previous, bool has_far) {
    const int lanes = fc_rounding()->lanes;
    const fc_index d = c->format.d, panels = (c->groups << c->shift) / lanes;
    const int workers = (int)fc_min(fc_start_workers(job, (double)(c->k * d)), panels);
    const fc_index scratch = workers * lanes * fc_copy_size(FC_FLOAT_COPY, d);
    packing p = {c, previous, has_far, lanes, FC_NEW(job, char, scratch)};
    if (!fc_parallel(job, workers, panels, pack_panel, &p))
        return;
    memset(c->group_drifts, 0, (size_t)c->groups * sizeof(float));
    for (fc_index slot = 0; slot < c->k; slot++)
        if (c->drifts[slot] > c->group_drifts[slot >> c->shift])
            c->group_drifts[slot >> c->shift] = c->drifts[slot];
}
