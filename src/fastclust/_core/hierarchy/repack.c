// Winning back a table's memory by dropping dead columns. Each time costs a pass over it.
#include "hierarchy/table.h"

// Old rows are longer than they need be. If that keeps a table of observations under half the
// triangle, they close ranks.
void fc_repack_unions(fc_table *t, fc_index merges_to_come) {
    if (t->source.stored)
        return;
    fc_index count = 0;
    for (fc_index c = 0; c < t->width; c++)
        count += t->clusters[t->slots[c]].row != NULL;
    const fc_index to_come = merges_to_come - fc_pool_room(&t->pool, t->width);
    const double limit = 0.49 * (double)fc_pairs(t->n);
    if (t->pool.taken / 8 + (double)(to_come * t->width) < limit || to_come <= 0 ||
        (double)(count * t->width) > 0.88 * limit)
        return;
    fc_cluster *unions = FC_NEW(t->job, fc_cluster, count), *end = unions;
    for (fc_index c = 0; unions && c < t->width; c++)
        if (t->clusters[t->slots[c]].row)
            *end++ = t->clusters[t->slots[c]];
    if (unions)
        fc_pool_rewind(&t->pool, unions, count, sizeof *unions);
    for (const fc_cluster *old = unions; old != end && fc_proceed(t->job, 0); old++) {
        double *row = fc_pool_take(t->job, &t->pool, t->width);
        fc_read_own_row(t, *old, (fc_range){0, t->width}, row);
        t->clusters[old->slot] = (fc_cluster){row, old->born, (uint32_t)t->epoch, old->slot};
    }
}

// A workspace shrinks to the triangle of the live leaves, and the rest holds rows. Together the
// two never need more than the whole, so the pool lends only enough to make these passes few.
bool fc_repack_leaves(fc_table *t) {
    double *triangle = t->options.workspace;
    const double whole = 8 * (double)fc_pairs(t->n);
    const double loan = (whole <= FC_GIGABYTE ? 0.3 : 0.08) * whole;
    if (!triangle || t->pool.taken < loan || fc_pool_room(&t->pool, t->width) > 0)
        return false;
    const fc_index before = t->source.n;
    fc_index count = 0, last = 0;
    uint8_t *kept = FC_ZEROS(t->job, uint8_t, before / 8 + 2);
    for (fc_index slot = 0; kept && slot < t->n; slot++) {
        const fc_index point = t->points[slot];
        t->points[slot] = (uint32_t)count;
        if (t->clusters[slot].born == 0)
            kept[point / 8] |= (uint8_t)(1 << point % 8), last = point, count++;
    }
    for (fc_index i = 0, to = 0; i < last && fc_proceed(t->job, 0); i++)
        if (kept[i / 8] >> i % 8 & 1) {
            fc_lance_williams()->squeeze(triangle + fc_condensed_row(before, i), kept,
                                         (fc_range){i + 1, last + 1},
                                         triangle + (fc_condensed_row(count, to) + to + 1));
            to++;
        }
    t->source.n = count;
    t->pool.fresh = (fc_slab){triangle + fc_pairs(count), fc_pairs(before) - fc_pairs(count)};
    return true;
}
