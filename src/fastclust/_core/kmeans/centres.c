#include "kmeans/centres.h"

#include "base/sort.h"
#include "base/team.h"
#include "kernels/totals.h"

// A walk from each centre to the nearest one not yet visited, which keeps a tight cluster
// together. With few rows to pay for that, it takes the several nearest at each step.
void fc_group_centres(fc_job *job, fc_centres *c, const double *centres, fc_index d,
                      fc_index rows) {
    const fc_sample all = fc_sample_of(centres, c->k, d);
    const fc_index stride = fc_min(fc_chunks(100 * c->k, rows + 1), (fc_index)1 << c->shift);
    const fc_index last_group = rows ? (c->groups - 1) << c->shift : 0;
    fc_best *order = FC_NEW(job, fc_best, c->k);
    for (fc_index slot = 0; order && slot < c->k; slot++)
        order[slot].index = slot;
    for (fc_index at = 0; at < last_group && fc_proceed(job, 0); at += stride) {
        fc_index nearest = at + 1;
        order[at].value = 0;
        for (fc_index slot = at + 1; slot < c->k; slot++) {
            order[slot].value =
                fc_totals()->gap(&all, order[slot].index, centres + order[at].index * d);
            nearest = order[slot].value < order[nearest].value ? slot : nearest;
        }
        fc_best next = order[nearest];
        order[nearest] = order[at + 1], order[at + 1] = next;
        if (stride > 1)
            fc_sort(job, order + at, c->k - at);
    }
    for (fc_index slot = 0; slot < c->k && !fc_failed(job); slot++)
        c->in_slot[slot] = (int32_t)order[slot].index;
    memcpy(c->exact, centres, (size_t)(c->k * d) * sizeof(double));
}

typedef struct {
    fc_centres *c;
    fc_sample new;
    int lanes;
} packing;

static void pack_panel(void *context, fc_index panel, int worker) {
    (void)worker;
    const packing *p = context;
    const fc_centres c = *p->c;
    const fc_index d = p->new.d, lanes = p->lanes;
    for (fc_index lane = 0, slot = panel * lanes; lane < lanes; lane++, slot++) {
        float *packed = c.panels + panel * lanes * d + lane;
        if (slot >= c.k) {
            for (fc_index j = 0; j < d; j++)
                packed[j * lanes] = 0;
            c.half_norms[slot] = INFINITY;
            continue;
        }
        const fc_index centre = c.in_slot[slot];
        double *kept = c.exact + centre * d;
        double drift = sqrt(fc_totals()->gap(&p->new, centre, kept)) * c.scale;
        double norm = fc_totals()->gap(&p->new, centre, c.origin) * c.scale * c.scale;
        c.drifts[slot] = (float)(drift * (1 + 0x1p-20) + 0x1p-60);
        c.half_norms[slot] = (float)(norm * (1 - c.error) / 2);
        memcpy(kept, (const double *)p->new.values + centre * d, (size_t)d * sizeof(double));
        for (fc_index j = 0; j < d; j++)
            packed[j * lanes] = (float)((kept[j] - c.origin[j]) * c.scale);
    }
}

void fc_move_centres(fc_job *job, fc_centres *c, const double *centres, fc_index d, int lanes) {
    packing p = {c, fc_sample_of(centres, c->k, d), lanes};
    if (!fc_parallel(job, fc_hire(job, (double)(c->k * d)), (c->groups << c->shift) / lanes,
                     pack_panel, &p))
        return;
    memset(c->group_drifts, 0, (size_t)c->groups * sizeof(float));
    for (fc_index slot = 0; slot < c->k; slot++)
        if (c->drifts[slot] > c->group_drifts[slot >> c->shift])
            c->group_drifts[slot >> c->shift] = c->drifts[slot];
}
