#include "kmeans/centres.h"

#include "base/sort.h"
#include "base/threads.h"
#include "kernels/totals.h"

// A walk from each centre to the nearest one not yet visited, which keeps a tight cluster
// together. With few rows to pay for that, it takes the several nearest at each step.
void fc_group_centres(fc_job *job, fc_centres *c, fc_index d, fc_index rows) {
    const fc_sample all = fc_sample_of(c->exact, c->k, d);
    const fc_index stride = fc_min(fc_chunks(100 * c->k, rows + 1), (fc_index)1 << c->shift);
    const fc_index last_group = rows > 4 * c->k ? (c->groups - 1) << c->shift : 0;
    fc_best *order = FC_NEW(job, fc_best, c->k);
    for (fc_index slot = 0; order && slot < c->k; slot++)
        order[slot].index = slot;
    for (fc_index at = 0; at < last_group && fc_proceed(job, 0); at += stride) {
        fc_index nearest = at + 1;
        order[at].value = 0;
        for (fc_index slot = at + 1; slot < c->k; slot++) {
            order[slot].value =
                fc_totals()->gap(&all, order[slot].index, c->exact + order[at].index * d);
            nearest = order[slot].value < order[nearest].value ? slot : nearest;
        }
        fc_best next = order[nearest];
        order[nearest] = order[at + 1], order[at + 1] = next;
        if (stride > 1)
            fc_sort(job, order + at, c->k - at);
    }
    for (fc_index slot = 0; slot < c->k && !fc_failed(job); slot++)
        c->in_slot[slot] = (int32_t)order[slot].index;
}

typedef struct {
    const fc_centres *c;
    const double *previous;
    fc_index d, lanes;
} packing;

static void pack_panel(void *context, fc_index panel, int worker) {
    (void)worker;
    const packing *p = context;
    const fc_centres c = *p->c;
    const fc_index d = p->d, lanes = p->lanes;
    const fc_index length = c.is_along_rows ? fc_filter_stride(d) : d;
    const fc_sample all = fc_sample_of(c.exact, c.k, d);
    float *floats = c.panels + panel * lanes * length;
    if (c.is_along_rows || (panel + 1) * lanes > c.k)
        memset(floats, 0, (size_t)(lanes * length) * sizeof(float));
    for (fc_index lane = 0, slot = panel * lanes; lane < lanes; lane++, slot++) {
        c.half_norms[slot] = INFINITY;
        if (slot >= c.k)
            continue;
        const fc_index centre = c.in_slot[slot];
        const double *values = c.exact + centre * d;
        double moved =
            p->previous ? fc_totals()->gap(&all, centre, p->previous + centre * d) : 0;
        double norm = fc_totals()->gap(&all, centre, c.origin) * c.scale * c.scale;
        c.drifts[slot] = (float)(sqrt(moved) * c.scale * (1 + 0x1p-20) + 0x1p-60);
        c.half_norms[slot] = (float)(norm * (1 - c.error) / 2);
        for (fc_index j = 0; j < d; j++)
            floats[c.is_along_rows ? lane * length + j : j * lanes + lane] =
                (float)((values[j] - c.origin[j]) * c.scale);
    }
}

void fc_pack_centres(fc_job *job, fc_centres *c, const double *previous, fc_index d,
                     int lanes) {
    packing p = {c, previous, d, lanes};
    if (!fc_parallel(job, fc_start_workers(job, (double)(c->k * d)),
                     (c->groups << c->shift) / lanes, pack_panel, &p))
        return;
    memset(c->group_drifts, 0, (size_t)c->groups * sizeof(float));
    for (fc_index slot = 0; slot < c->k; slot++)
        if (c->drifts[slot] > c->group_drifts[slot >> c->shift])
            c->group_drifts[slot >> c->shift] = c->drifts[slot];
}
