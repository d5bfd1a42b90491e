// A matrix small enough for the processor's cache is a full square, whose rows are searched
// where they lie. Columns are still not written at a merge: a row fetches its distances to
// younger unions when it is next read.
#include "hierarchy/matrix/matrix.h"

#include "distance/scan.h"

enum {
    LINE = 64 / sizeof(double),
    MIN_COMPACTED = 48, // columns
};

static double *row_of(const fc_matrix *m, fc_index slot) {
    return m->small.square + slot * m->small.stride;
}

static void copy_distances(void *matrix, int worker, fc_index row, fc_range columns,
                           const double *values) {
    (void)worker;
    memcpy(row_of(matrix, row) + columns.begin, values,
           (size_t)fc_length(columns) * sizeof *values);
}

bool fc_small_matrix_init(fc_matrix *m) {
    fc_job *job = m->job;
    const fc_index side = fc_round_up(m->n, LINE);
    m->small.stride = side | LINE; // odd in lines, to spread a column over the cache's sets
    m->small.square = FC_NEW(job, double, side * m->small.stride);
    m->small.n_merges = FC_ZEROS(job, uint32_t, m->n);
    m->partitions = FC_ZEROS(job, fc_partition, 1);
    fc_row_reference *unions = FC_NEW(job, fc_row_reference, m->n / 2);
    uint32_t *columns = FC_NEW(job, uint32_t, m->n);
    if (fc_failed(job))
        return false;
    for (fc_index i = 0; i < side; i++) // the padding is mirrored too
        memset(row_of(m, i) + side - LINE, 0, LINE * sizeof(double));
    fc_scan(job, &m->source, fc_scan_workers(job, &m->source), copy_distances, m);
    if (fc_failed(job))
        return false;
    const fc_extent extent =
        fc_lance_williams()->mirror(m->small.square, side, m->small.stride);
    if (!extent.finite || (m->options.squared && extent.low < 0)) {
        m->small.square = NULL;
        return false;
    }
    m->partitions->unions = unions;
    fc_renumber_columns(m, columns);
    return true;
}

double *fc_small_matrix_row(fc_matrix *m, fc_index slot) {
    double *row = row_of(m, slot);
    const fc_row_reference *unions = m->partitions->unions;
    const fc_index own_column = fc_column(m, slot);
    const uint32_t known = m->small.n_merges[slot];
    for (fc_index u = m->partitions->n_unions - 1; u >= 0 && unions[u].birth > known; u--)
        row[unions[u].column] = unions[u].row[own_column];
    m->small.n_merges[slot] = (uint32_t)m->n_merges;
    return row;
}

static void remove_reference(fc_matrix *m, fc_index slot) {
    if (fc_is_leaf(m, slot))
        return;
    fc_partition *all = m->partitions;
    const fc_index next = fc_unions_born_by(all, m->clusters[slot].birth);
    memmove(all->unions + next - 1, all->unions + next,
            (size_t)(all->n_unions - next) * sizeof *all->unions);
    all->n_unions--;
}

// Every row drops the inactive columns at once, so all generations share one array of columns.
static void compact(fc_matrix *m) {
    fc_partition *all = m->partitions;
    const fc_range old_columns = {0, m->n_columns};
    uint8_t kept[FC_SMALL_MATRIX / 8 + 2] = {0};
    for (fc_index c = 0; c < m->n_columns; c++)
        kept[c / 8] |= (uint8_t)((m->sizes[c] > 0) << c % 8);
    fc_renumber_columns(m, m->columns[0]);
    for (fc_index u = 0; u < all->n_unions; u++)
        all->unions[u].column = (uint32_t)fc_column(m, m->merges[all->unions[u].birth - 1].b);
    for (fc_index c = 0; c < m->n_columns; c++) {
        double *row = row_of(m, m->slots[c]);
        fc_lance_williams()->compress(row, kept, old_columns, row);
    }
}

void fc_small_matrix_merge(fc_matrix *m, fc_index a, fc_index b, double height) {
    const fc_index column_a = fc_column(m, a);
    const fc_index column_b = fc_column(m, b);
    double *row = fc_small_matrix_row(m, b);
    const fc_union merge = {.size_x = m->sizes[column_a],
                            .size_y = m->sizes[column_b],
                            .distance = height,
                            .to_x = fc_small_matrix_row(m, a),
                            .to_y = row,
                            .sizes = m->sizes};
    fc_lance_williams()->update(m->options.method, &merge, (fc_range){0, m->n_columns}, row);
    row[column_b] = INFINITY;
    m->sizes[column_b] += m->sizes[column_a];
    m->sizes[column_a] = 0;

    remove_reference(m, a);
    remove_reference(m, b);
    m->merges[m->n_merges++] = (fc_edge){a, b, height};
    m->clusters[a].birth = FC_NONE;
    m->clusters[b] = (fc_matrix_cluster){.row = row, .birth = m->n_merges, .slot = (uint32_t)b};
    m->small.n_merges[b] = (uint32_t)m->n_merges;
    m->partitions->unions[m->partitions->n_unions++] = (fc_row_reference){
        .row = row, .birth = (uint32_t)m->n_merges, .column = (uint32_t)column_b};
    if (m->n_columns >= MIN_COMPACTED && 2 * (m->n - m->n_merges) <= m->n_columns)
        compact(m);
}
