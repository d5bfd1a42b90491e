// A table small enough for the cache is a plain square matrix: there, writing a column costs
// less than the bookkeeping that avoids it. Columns are slots, and a view is the row itself.
#include "hierarchy/table.h"

#include "distance/square.h"

static double *row_of(const fc_table *t, fc_index slot) { return t->square + slot * t->n; }

bool fc_square_init(fc_table *t) {
    const fc_source *source = t->source;
    const fc_index n = t->n;
    double *square = FC_NEW(t->job, double, n *n);
    t->live = FC_NEW(t->job, uint32_t, n);
    if (fc_failed(t->job))
        return false;
    if (source->stored && !source->is_float32 && !source->is_square) {
        fc_expand(t->job, source->stored, n, sizeof(double), square);
    } else {
        fc_block block = fc_block_new(t->job, source, n);
        if (fc_failed(t->job))
            return false;
        fc_block_span(&block, (fc_range){0, n});
        fc_block_read(&block, (fc_range){0, n}, square, n);
        for (fc_index i = 0; i < n; i++)
            square[i * n + i] = 0;
    }
    fc_extent extent = fc_rows()->extent(square, n * n);
    if (!extent.finite || (t->options.squared && extent.low < 0))
        return false;
    for (fc_index i = 0; i < n; i++)
        square[i * n + i] = INFINITY, t->live[i] = (uint32_t)i;
    t->square = square;
    t->columns[t->epoch = 0] = t->slots;
    return true;
}

fc_best fc_square_nearest(fc_table *t, fc_index slot, fc_index from) {
    fc_best least = fc_rows()->least_live(row_of(t, slot) + from, t->sizes + from, t->n - from);
    return least.index == FC_NONE ? least : (fc_best){least.value, from + least.index};
}

void fc_square_merge(fc_table *t, fc_index a, fc_index b, double height) {
    double *row = row_of(t, b);
    fc_union merge = {t->sizes[a], t->sizes[b], height, row_of(t, a), row, t->sizes};
    fc_rows()->unite(t->options.method, &merge, (fc_range){t->live[0], t->n}, row);
    row[b] = INFINITY;

    const fc_index n = t->n, count = n - t->n_merges;
    double *column = t->square + b;
    uint32_t *live = t->live;
    for (fc_index k = 0, kept = 0; k < count; k++) {
        fc_index other = live[kept] = live[k];
        column[other * n] = row[other];
        kept += other != a;
    }
    t->sizes[b] += t->sizes[a], t->sizes[a] = 0;
    t->merges[t->n_merges++] = (fc_merge){a, b, height};
    t->clusters[a].born = FC_NONE;
    t->clusters[b] = (fc_cluster){row, t->n_merges, 0, (uint32_t)b};
}
