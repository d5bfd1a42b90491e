// Reading the matrix: gathering all of a cluster's distances into one row, and searching it.
//
// A merge needs the two rows that were searched last, and the chain then returns to the row
// before those. So the last few rows are cached, and patched after a few merges.
#include "hierarchy/matrix/matrix.h"

#include "base/threads.h"

enum {
    PREFETCH_DISTANCE = 96,
    MAX_PATCHES = 24, // after more merges than this, gathering a row anew is as quick
    MINIMA_STRIDE = 64 / sizeof(fc_best),
};

static fc_index n_blocks(const fc_matrix *m) {
    return fc_chunks(m->n_columns, FC_COLUMN_BLOCK);
}

// The part of a column block that a cached row covers.
static fc_range columns_of(const fc_matrix *m, const fc_cached_row *row, fc_index block) {
    const fc_range all = fc_chunk(block, FC_COLUMN_BLOCK, m->n_columns);
    return (fc_range){fc_clamp(row->first_column, all.begin, all.end), all.end};
}

static fc_best *minimum_of(const fc_cached_row *row, fc_index block) {
    return &row->minima[block * MINIMA_STRIDE];
}

// The least value in the active columns, and its column.
static fc_best search(const fc_matrix *m, const double *values, fc_range columns) {
    fc_best least = fc_reductions()->least_active(values + columns.begin,
                                                  m->sizes + columns.begin, fc_length(columns));
    if (least.index != FC_NONE)
        least.index += columns.begin;
    return least;
}

static void search_block(const fc_matrix *m, fc_cached_row *row, fc_index block) {
    *minimum_of(row, block) = search(m, row->values, columns_of(m, row, block));
}

// The distances from a leaf to the partition's leaves, which are in the source.
static void gather_from_source(const fc_matrix *m, fc_partition *partition,
                               const fc_cached_row *row) {
    const fc_index first_point = m->points[m->slots[row->first_column]];
    const fc_index skip = fc_block_find(&partition->leaves, first_point) / FC_PANEL * FC_PANEL;
    const fc_block leaves = fc_block_tail(&partition->leaves, skip);
    const uint32_t *columns = partition->leaf_columns + skip;
    double *distances = partition->leaf_distances;
    fc_block_row(&leaves, m->points[row->slot], distances);

    // Most input is sound, so it is checked as it is read, which spares a pass over it.
    bool has_negatives = m->options.squared && m->has_negatives;
    if (!m->is_validated) {
        const fc_extent extent = fc_reductions()->extent(distances, leaves.count);
        has_negatives = m->options.squared && extent.low < 0;
        partition->needs_validation = has_negatives || !extent.finite;
    }
    if (has_negatives) // those that pass validation are zeros, badly rounded
        for (fc_index k = 0; k < leaves.count; k++)
            distances[k] = fc_greater(distances[k], 0);
    if (m->options.ward_start) {
        const double *weights = m->options.weights;
        for (fc_index k = 0; k < leaves.count; k++)
            distances[k] *= fc_ward_factor(weights[row->slot], weights[m->slots[columns[k]]]);
    }
    double *out = row->values;
#pragma GCC unroll 4
    for (fc_index k = 0; k < leaves.count; k++)
        out[columns[k]] = distances[k];
}

static void prefetch_union_row(const fc_matrix *m, fc_matrix_cluster cluster,
                               fc_range columns) {
    if (fc_length(columns) == 0)
        return;
    const uint32_t *old_columns = m->columns[cluster.generation];
    const fc_index last = old_columns[m->slots[columns.end - 1]];
    for (fc_index c = old_columns[m->slots[columns.begin]]; c <= last; c += 8)
        __builtin_prefetch(cluster.row + c, 0, 2);
}

void fc_copy_union_row(const fc_matrix *m, fc_matrix_cluster cluster, fc_range columns,
                       double *out) {
    if (cluster.generation == m->generation) {
        memcpy(out + columns.begin, cluster.row + columns.begin,
               (size_t)fc_length(columns) * sizeof *out);
        return;
    }
    const uint32_t *old_columns = m->columns[cluster.generation];
    const uint32_t *slots = m->slots;
#pragma GCC unroll 4
    for (fc_index c = columns.begin; c < columns.end; c++)
        out[c] = cluster.row[old_columns[slots[c]]];
}

// Each entry is a cache miss. Their addresses are listed first, so that they can be prefetched.
static void gather_from_younger_rows(const fc_matrix *m, const fc_partition *partition,
                                     const fc_cached_row *row) {
    const fc_row_reference *unions = partition->unions;
    const fc_index n_unions = partition->n_unions;
    const fc_index first_column = row->first_column;
    const double **entries = partition->entries;
    uint32_t *columns = partition->entry_columns;
    fc_index count = 0;
    for (fc_index u = fc_unions_born_by(partition, m->clusters[row->slot].birth);
         u < n_unions;) {
        const uint32_t generation = unions[u].generation;
        const uint32_t own_column = m->columns[generation][row->slot];
        for (; u < n_unions && unions[u].generation == generation; u++) {
            entries[count] = unions[u].row + own_column;
            columns[count] = unions[u].column;
            count += unions[u].column >= first_column;
        }
    }

    double *out = row->values;
    for (fc_index k = 0; k < fc_min(PREFETCH_DISTANCE, count); k++)
        __builtin_prefetch(entries[k], 0, 2);
    fc_index k = 0;
    for (; k + PREFETCH_DISTANCE < count; k++) {
        __builtin_prefetch(entries[k + PREFETCH_DISTANCE], 0, 2);
        out[columns[k]] = *entries[k];
    }
    for (; k < count; k++)
        out[columns[k]] = *entries[k];
}

typedef struct {
    const fc_matrix *matrix;
    fc_cached_row *row;
} gathering;

// Later steps overwrite earlier ones, since a younger row holds the newer distance.
static void gather_partition(void *context, fc_index task, int worker) {
    (void)worker;
    const fc_matrix *m = ((gathering *)context)->matrix;
    fc_cached_row *row = ((gathering *)context)->row;
    const fc_matrix_cluster cluster = m->clusters[row->slot];
    const fc_index own_column = fc_column(m, row->slot);
    if (fc_is_leaf(m, row->slot)) {
        gather_from_source(m, &m->partitions[task], row);
    } else {
        for (fc_index block = task; block < n_blocks(m); block += m->n_partitions) {
            prefetch_union_row(m, cluster, columns_of(m, row, block + m->n_partitions));
            fc_copy_union_row(m, cluster, columns_of(m, row, block), row->values);
        }
    }
    gather_from_younger_rows(m, &m->partitions[task], row);
    for (fc_index block = task; block < n_blocks(m); block += m->n_partitions) {
        if (block == own_column / FC_COLUMN_BLOCK)
            row->values[own_column] = INFINITY;
        search_block(m, row, block);
    }
}

static void gather(fc_matrix *m, fc_cached_row *row) {
    if (!row->values) {
        row->values = FC_NEW(m->job, double, m->n_columns);
        row->minima = FC_NEW(m->job, fc_best, n_blocks(m) * MINIMA_STRIDE);
    }
    fc_parallel(m->job, m->n_partitions, m->n_partitions, gather_partition,
                &(gathering){m, row});
    for (int p = 0; p < m->n_partitions && !m->is_validated; p++)
        if (m->partitions[p].needs_validation)
            fc_matrix_validate(m, NULL);
}

// The column's block is searched again only if its minimum was in that column.
static void patch(const fc_matrix *m, fc_cached_row *row, fc_index slot, double value) {
    const fc_index column = fc_column(m, slot);
    if (column < row->first_column)
        return;
    row->values[column] = value;
    fc_best *minimum = minimum_of(row, column / FC_COLUMN_BLOCK);
    if (minimum->index == column)
        search_block(m, row, column / FC_COLUMN_BLOCK);
    else
        *minimum = fc_better((fc_best){value, column}, *minimum);
}

static void bring_up_to_date(const fc_matrix *m, fc_cached_row *row) {
    for (fc_index k = row->n_merges; k < m->n_merges; k++) {
        const fc_edge merge = m->merges[k];
        if (m->clusters[merge.b].birth == k + 1) // that union is still active
            patch(m, row, merge.b, fc_matrix_entry(m, merge.b, row->slot));
        patch(m, row, merge.a, INFINITY);
    }
}

// The slot's cached row if there is one, or else the least recently used.
static fc_cached_row *find_in_cache(fc_matrix *m, fc_index slot) {
    fc_cached_row *oldest = m->cache;
    for (fc_cached_row *row = m->cache; row < m->cache + FC_CACHED_ROWS; row++) {
        if (row->slot == slot)
            return row;
        if (row->last_use < oldest->last_use)
            oldest = row;
    }
    return oldest;
}

const fc_cached_row *fc_cache_row(fc_matrix *m, fc_index slot, fc_index first_column) {
    if (fc_failed(m->job))
        return NULL;
    fc_cached_row *row = find_in_cache(m, slot);
    if (row->slot == slot && row->first_column <= first_column &&
        m->n_merges - row->n_merges <= MAX_PATCHES) {
        bring_up_to_date(m, row);
    } else {
        row->slot = slot;
        row->first_column = first_column;
        gather(m, row);
    }
    row->n_merges = m->n_merges;
    row->last_use = ++m->n_cache_uses;
    return fc_failed(m->job) ? NULL : row;
}

const double *fc_matrix_row(fc_matrix *m, fc_index slot) {
    if (m->small.square)
        return fc_small_matrix_row(m, slot);
    const fc_cached_row *row = fc_cache_row(m, slot, 0);
    return row ? row->values : NULL;
}

static fc_best search_cached(const fc_matrix *m, const fc_cached_row *row,
                             fc_index first_column) {
    fc_best least = FC_NO_BEST;
    fc_index block = first_column / FC_COLUMN_BLOCK;
    if (first_column > row->first_column) { // the first block's minimum may lie too early
        least = search(m, row->values, (fc_range){first_column, columns_of(m, row, block).end});
        block++;
    }
    for (; block < n_blocks(m); block++)
        if (minimum_of(row, block)->value < least.value)
            least = *minimum_of(row, block);
    return least;
}

fc_best fc_matrix_nearest(fc_matrix *m, fc_index slot, fc_index first_column,
                          fc_index preferred) {
    const double *values;
    fc_best least;
    if (m->small.square) {
        values = fc_small_matrix_row(m, slot);
        least = search(m, values, (fc_range){first_column, m->n_columns});
    } else {
        const fc_cached_row *row = fc_cache_row(m, slot, first_column);
        if (!row)
            return FC_NO_BEST;
        values = row->values;
        least = search_cached(m, row, first_column);
    }
    if (least.index == FC_NONE)
        return FC_NO_BEST;
    if (preferred != FC_NONE && values[fc_column(m, preferred)] == least.value)
        return (fc_best){least.value, preferred};
    return (fc_best){least.value, m->slots[least.index]};
}
