// Changing the matrix: merges and generations. cached_rows.c reads it.
#include "hierarchy/matrix/matrix.h"

#include "base/threads.h"
#include "distance/scan.h"

enum { MIN_PARTITION = 2 * FC_COLUMN_BLOCK }; // columns

// A generation lasts for this many merges.
static fc_index generation_length(fc_index n_columns) { return fc_max(n_columns / 16, 24); }

static fc_partition *partition_of(fc_matrix *m, fc_index slot) {
    if (m->n_partitions == 1)
        return m->partitions;
    return &m->partitions[fc_column(m, slot) / FC_COLUMN_BLOCK % m->n_partitions];
}

static void pack_leaves(void *context, fc_index task, int worker) {
    (void)worker;
    const fc_matrix *m = context;
    fc_partition *partition = &m->partitions[task];
    fc_index count = 0;
    for (fc_index block = task; block * FC_COLUMN_BLOCK < m->n_columns;
         block += m->n_partitions) {
        const fc_range columns = fc_chunk(block, FC_COLUMN_BLOCK, m->n_columns);
        for (fc_index c = columns.begin; c < columns.end; c++) {
            partition->leaves.ids[count] = m->points[m->slots[c]];
            partition->leaf_columns[count] = (uint32_t)c;
            count += fc_is_leaf(m, m->slots[c]);
        }
    }
    fc_block_pack(&partition->leaves, count);
}

static void add_reference(fc_matrix *m, fc_index slot) {
    fc_partition *partition = partition_of(m, slot);
    const fc_matrix_cluster cluster = m->clusters[slot];
    partition->unions[partition->n_unions++] = (fc_row_reference){
        cluster.row, (uint32_t)cluster.birth, cluster.generation, (uint32_t)fc_column(m, slot)};
}

// Closing the gap in the list would be slow, so the reference stays, and points at any array
// that is long enough. What is read through it does no harm: either its column is inactive, or
// a younger union has taken that column, and is read later.
static void drop_reference(fc_matrix *m, fc_index slot) {
    fc_partition *partition = partition_of(m, slot);
    partition->unions[fc_unions_born_by(partition, m->clusters[slot].birth) - 1].row = m->sizes;
}

static void evict(fc_cached_row *row) {
    row->slot = FC_NONE;
    row->last_use = 0;
}

void fc_renumber_columns(fc_matrix *m, uint32_t *columns) {
    fc_index count = 0;
    for (fc_index c = 0; c < m->n_columns; c++) {
        columns[m->slots[c]] = (uint32_t)count;
        m->slots[count] = m->slots[c];
        m->sizes[count] = m->sizes[c];
        count += m->sizes[c] > 0;
    }
    m->n_columns = count;
    m->generation++;
    m->columns[m->generation] = columns;
}

static bool begin_generation(fc_matrix *m) {
    uint32_t *columns = FC_NEW(m->job, uint32_t, m->n);
    if (!columns)
        return false;
    fc_renumber_columns(m, columns);
    fc_compact_unions(m, generation_length(m->n_columns));

    m->n_partitions = (int)fc_clamp(m->n_columns / MIN_PARTITION, 1, m->n_partitions);
    for (int p = 0; p < m->n_partitions; p++)
        m->partitions[p].n_unions = 0;
    for (fc_index k = 0; k < m->n_merges; k++)
        if (m->clusters[m->merges[k].b].birth == k + 1)
            add_reference(m, m->merges[k].b);
    for (int r = 0; r < FC_CACHED_ROWS; r++)
        evict(&m->cache[r]);
    return fc_parallel(m->job, m->n_partitions, m->n_partitions, pack_leaves, m);
}

static void allocate_partitions(fc_matrix *m) {
    fc_job *job = m->job;
    m->n_partitions = (int)fc_clamp(m->n / MIN_PARTITION, 1, fc_row_workers(job, &m->source));
    m->partitions = FC_ZEROS(job, fc_partition, m->n_partitions);

    // Partitions get fewer as the matrix narrows, and one may then hold up to four blocks.
    const fc_index blocks = fc_chunks(fc_chunks(m->n, FC_COLUMN_BLOCK), m->n_partitions);
    const fc_index max_leaves = fc_min(m->n, fc_max(blocks, 4) * FC_COLUMN_BLOCK);
    const fc_index max_unions = max_leaves + generation_length(m->n);
    for (int p = 0; p < m->n_partitions && !fc_failed(job); p++)
        m->partitions[p] = (fc_partition){
            .leaves = fc_block_new(job, &m->source, max_leaves),
            .leaf_columns = FC_NEW(job, uint32_t, max_leaves),
            .unions = FC_NEW(job, fc_row_reference, max_unions),
            .leaf_distances = FC_NEW(job, double, max_leaves),
            .entries = FC_NEW(job, const double *, max_unions),
            .entry_columns = FC_NEW(job, uint32_t, max_unions),
        };
}

static bool suits_small_matrix(const fc_matrix *m) {
    // A caller who lends a workspace wants memory spared.
    const fc_index limit = m->options.workspace ? FC_SMALL_MATRIX / 3 : FC_SMALL_MATRIX;
    return m->n <= limit && !m->options.rule && !m->options.ward_start;
}

bool fc_matrix_init(fc_matrix *m) {
    fc_job *job = m->job;
    const fc_index n = m->source.n;
    fc_index n_generations = 1;
    for (fc_index n_columns = n; n_columns > 0; n_columns -= generation_length(n_columns))
        n_generations++;
    m->n = n;
    m->n_columns = n;
    m->generation = FC_NONE;
    m->columns = FC_NEW(job, uint32_t *, n_generations);
    m->clusters = FC_NEW(job, fc_matrix_cluster, n);
    m->points = FC_NEW(job, uint32_t, n);
    m->slots = FC_NEW(job, uint32_t, n);
    m->sizes = FC_NEW(job, double, n);
    if (fc_failed(job))
        return false;
    for (fc_index i = 0; i < n; i++) {
        m->clusters[i] = (fc_matrix_cluster){.slot = (uint32_t)i};
        m->points[i] = (uint32_t)i;
        m->slots[i] = (uint32_t)i;
        m->sizes[i] = m->options.weights ? m->options.weights[i] : 1;
        if (!(m->sizes[i] > 0)) // which would mark the column as inactive
            fc_fail(job, FC_CHANGED);
    }
    if (suits_small_matrix(m) && fc_small_matrix_init(m))
        return true;

    // The rows of ordinary data take a fifth of the triangle or more. With room for less than
    // a quarter of that, fail now rather than minutes later.
    if (!m->options.workspace)
        fc_require(job, 0.05 * sizeof(double) * (double)fc_pairs(n));
    allocate_partitions(m);
    m->pool = fc_row_pool_new(job, n);
    m->rule_scratch = m->options.rule ? FC_NEW(job, double, 4 * n) : NULL;
    fc_expect(job, fc_pairs(n));
    return !fc_failed(job) && begin_generation(m);
}

void fc_matrix_validate(fc_matrix *m, fc_best *nearest) {
    if (m->allows_infinity)
        fc_validate_allowing_infinity(m->job, &m->source);
    else
        m->has_negatives = fc_validate(m->job, &m->source, m->options.squared, nearest);
    m->is_validated = true;
}

typedef struct {
    const fc_matrix *matrix;
    fc_union merge;
    double *row; // of the union
} update;

static void update_partition(void *context, fc_index task, int worker) {
    (void)worker;
    const update *u = context;
    const fc_matrix *m = u->matrix;
    for (fc_index block = task; block * FC_COLUMN_BLOCK < m->n_columns;
         block += m->n_partitions)
        fc_lance_williams()->update(m->options.method, &u->merge,
                                    fc_chunk(block, FC_COLUMN_BLOCK, m->n_columns), u->row);
}

// A user's rule sees only the other active clusters.
static void update_by_rule(const update *u) {
    const fc_matrix *m = u->matrix;
    double *to_x = m->rule_scratch;
    double *to_y = to_x + m->n;
    double *sizes = to_y + m->n;
    double *result = sizes + m->n;
    fc_index count = 0;
    for (fc_index c = 0; c < m->n_columns; c++) {
        to_x[count] = u->merge.to_x[c];
        to_y[count] = u->merge.to_y[c];
        sizes[count] = m->sizes[c];
        count += m->sizes[c] > 0;
    }
    const fc_union merge = {u->merge.size_x, u->merge.size_y, u->merge.distance,
                            .to_x = to_x,    .to_y = to_y,    .sizes = sizes};
    if (count > 0 && !m->options.rule(m->options.rule_context, &merge, count, result))
        fc_fail(m->job, FC_STOPPED);
    for (fc_index c = 0; c < m->n_columns && !fc_failed(m->job); c++)
        u->row[c] = m->sizes[c] > 0 ? *result++ : INFINITY;
}

static void deactivate(fc_matrix *m, fc_index slot) {
    if (!fc_is_leaf(m, slot)) {
        drop_reference(m, slot);
        fc_row_pool_return(&m->pool, m->clusters[slot].row);
    }
    m->clusters[slot].birth = FC_NONE;
    m->sizes[fc_column(m, slot)] = 0;
    for (int r = 0; r < FC_CACHED_ROWS; r++)
        if (m->cache[r].slot == slot)
            evict(&m->cache[r]);
}

void fc_matrix_merge(fc_matrix *m, fc_index a, fc_index b, double height) {
    if (m->small.square) {
        fc_small_matrix_merge(m, a, b, height);
        return;
    }
    if (m->options.workspace && !m->is_validated) // report faults before overwriting anything
        fc_matrix_validate(m, NULL);
    const fc_cached_row *from_a = fc_cache_row(m, a, 0);
    const fc_cached_row *from_b = fc_cache_row(m, b, 0);
    if (fc_failed(m->job))
        return;
    const fc_union merge = {.size_x = m->sizes[fc_column(m, a)],
                            .size_y = m->sizes[fc_column(m, b)],
                            .distance = height,
                            .to_x = from_a->values,
                            .to_y = from_b->values,
                            .sizes = m->sizes};
    deactivate(m, a);
    deactivate(m, b);

    if (fc_compact_leaves(m))
        fc_parallel(m->job, m->n_partitions, m->n_partitions, pack_leaves, m);
    update u = {m, merge, fc_row_pool_take(m->job, &m->pool, m->n_columns)};
    if (fc_failed(m->job))
        return;
    if (m->options.rule)
        update_by_rule(&u);
    else
        fc_parallel(m->job, m->n_partitions, m->n_partitions, update_partition, &u);

    m->merges[m->n_merges++] = (fc_edge){a, b, height};
    m->clusters[b] =
        (fc_matrix_cluster){u.row, m->n_merges, (uint32_t)m->generation, (uint32_t)b};
    m->sizes[fc_column(m, b)] = merge.size_x + merge.size_y;
    add_reference(m, b);

    const fc_index n_active = m->n - m->n_merges;
    if (m->n_columns - n_active >= generation_length(m->n_columns))
        begin_generation(m);
    fc_count_row(m->job, m->n, n_active);
}
