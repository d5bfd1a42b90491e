// Winning back memory by dropping the columns of inactive clusters. It costs a pass over the
// rows concerned, so it is put off until a limit on memory is near.
#include "hierarchy/matrix/matrix.h"

// When distances are computed, the unions' rows are all that is stored. Their limit is half the
// triangle, and those of older generations are longer than they need be.
void fc_compact_unions(fc_matrix *m, fc_index rows_needed) {
    if (m->source.stored)
        return;
    fc_index n_unions = 0;
    for (fc_index c = 0; c < m->n_columns; c++)
        n_unions += !fc_is_leaf(m, m->slots[c]);
    const double row_bytes = sizeof(double) * (double)m->n_columns;
    const double limit = 0.49 * sizeof(double) * (double)fc_pairs(m->n);
    const fc_index new_rows = rows_needed - fc_row_pool_room(&m->pool, m->n_columns);
    const bool would_overrun =
        new_rows > 0 && m->pool.bytes + (double)new_rows * row_bytes >= limit;
    const bool would_help = (double)n_unions * row_bytes <= 0.88 * limit;
    if (!would_overrun || !would_help)
        return;

    fc_matrix_cluster *unions = FC_NEW(m->job, fc_matrix_cluster, n_unions);
    if (!unions)
        return;
    for (fc_index c = 0, u = 0; c < m->n_columns; c++)
        if (!fc_is_leaf(m, m->slots[c]))
            unions[u++] = m->clusters[m->slots[c]];
    fc_row_pool_reset(&m->pool, unions, n_unions, sizeof *unions);
    for (fc_index u = 0; u < n_unions && fc_proceed(m->job, 0); u++) {
        double *row = fc_row_pool_take(m->job, &m->pool, m->n_columns);
        if (!row)
            return;
        fc_copy_union_row(m, unions[u], (fc_range){0, m->n_columns}, row);
        m->clusters[unions[u].slot].row = row;
        m->clusters[unions[u].slot].generation = (uint32_t)m->generation;
    }
}

// With a workspace, the pool may allocate this share of its size. A gigabyte or less is small
// enough to put speed first.
static double allowance(double workspace_bytes) {
    return (workspace_bytes <= 1e9 ? 0.3 : 0.08) * workspace_bytes;
}

// A workspace is a triangle that may be overwritten. It shrinks to the triangle of the active
// leaves, and the pool cuts rows from the rest. The two together never need more than the whole
// workspace; the pool's allowance only makes these passes few.
bool fc_compact_leaves(fc_matrix *m) {
    double *triangle = m->options.workspace;
    if (!triangle || m->pool.bytes < allowance(sizeof(double) * (double)fc_pairs(m->n)) ||
        fc_row_pool_room(&m->pool, m->n_columns) > 0)
        return false;
    const fc_index old_n = m->source.n;
    uint8_t *kept = FC_ZEROS(m->job, uint8_t, old_n / 8 + 2); // a bit for each point
    if (!kept)
        return false;
    fc_index new_n = 0;
    fc_index last_kept = 0;
    for (fc_index slot = 0; slot < m->n; slot++) {
        const fc_index point = m->points[slot];
        m->points[slot] = (uint32_t)new_n;
        if (fc_is_leaf(m, slot)) {
            kept[point / 8] |= (uint8_t)(1 << point % 8);
            last_kept = point;
            new_n++;
        }
    }
    for (fc_index from = 0, to = 0; from < last_kept && fc_proceed(m->job, 0); from++) {
        if (!(kept[from / 8] >> from % 8 & 1))
            continue;
        fc_lance_williams()->compress(triangle + fc_condensed_row(old_n, from), kept,
                                      (fc_range){from + 1, last_kept + 1},
                                      triangle + (fc_condensed_row(new_n, to) + to + 1));
        to++;
    }
    m->source.n = new_n;
    m->pool.unused =
        (fc_row_arena){triangle + fc_pairs(new_n), fc_pairs(old_n) - fc_pairs(new_n)};
    return true;
}
