#include "kmeans/centres.h"

#include "base/sort.h"
#include "base/team.h"
#include "kernels/totals.h"

// Each group takes the centres nearest to the first one left. O(groups k d) time.
void fc_group_centres(fc_job *job, fc_centres *c, const double *centres, fc_index d) {
    const fc_sample all = fc_sample_of(centres, c->k, d);
    fc_best *order = FC_NEW(job, fc_best, c->k);
    for (fc_index slot = 0; order && slot < c->k; slot++)
        order[slot].index = slot;
    for (fc_index g = 0; g < c->groups - 1 && fc_proceed(job, 0); g++) {
        const fc_index first = g << c->shift;
        for (fc_index slot = first; slot < c->k; slot++)
            order[slot].value =
                fc_totals()->gap(&all, order[slot].index, centres + order[first].index * d);
        fc_sort(job, order + first, c->k - first);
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
