#include "hierarchy/candidates/dense_rows.h"

#include "base/threads.h"

enum {
    NO_ROW = -1,
    LINE = 64 / sizeof(double),
    ROWS_PER_TASK = 64,
    PACKING_COST = 16, // of a column, in distances
};

typedef struct {
    fc_index node;     // FC_NONE if the row is free
    fc_index n_leaves; // 0 if it is free; more than there are, while an update needs it
} owner;

// A root consists of subtrees that have dense rows, and of newcomers.
typedef struct {
    fc_index node;
    const fc_ancestor *subtrees;
    fc_index n_subtrees;
    double *row; // which is that of the first subtree, if there is one
} batch_root;

struct fc_dense_rows_pool {
    fc_forest *forest;
    fc_dense_rows_options options;
    fc_measurer *measurers;
    int workers;
    fc_index stride;
    double *values;
    owner *owners;   // by row
    int32_t *row_of; // by point: the row of the subtree that it lies in, or NO_ROW
    fc_members scratch;

    // First the points that are measured, and then those that are looked up in `to_subtrees`.
    fc_index *columns;
    fc_index n_measured;
    fc_block *blocks; // of the measured ones, if they are kept packed
    bool is_packed;
    bool is_out_of_date; // some point that is looked up has lost its row
    fc_index n_needless; // measured ones that have got a row
    fc_index waste;      // distances to those

    // The update under way.
    batch_root roots[FC_MAX_BATCH];
    fc_ancestor *subtrees;
    fc_members newcomers; // of each root
    double *to_subtrees;  // from the newcomers; by root, then row
    int n_tasks;
};

fc_dense_rows_pool *fc_dense_rows_new(fc_forest *forest, fc_dense_rows_options options,
                                      fc_measurer *measurers, int workers) {
    fc_job *job = forest->job;
    const fc_index n = forest->n_leaves;
    const fc_index capacity = options.capacity;
    fc_dense_rows_pool *d = FC_NEW(job, fc_dense_rows_pool, 1);
    if (!d)
        return NULL;

    // An odd number of cache lines spreads a column's entries over the cache's sets.
    const fc_index stride = fc_round_up(n, LINE) | LINE;
    const fc_index n_blocks = options.keeps_columns ? fc_chunks(n, measurers->width) : 0;
    *d = (fc_dense_rows_pool){
        .forest = forest,
        .options = options,
        .measurers = measurers,
        .workers = workers,
        .stride = stride,
        .values = FC_NEW(job, double, (capacity * stride)),
        .owners = FC_NEW(job, owner, capacity),
        .row_of = FC_NEW(job, int32_t, n),
        .scratch = fc_allocate_members(job, 1, n),
        .columns = FC_NEW(job, fc_index, n + 1),
        .blocks = n_blocks > 0 ? FC_NEW(job, fc_block, n_blocks) : NULL,
        .is_out_of_date = true,
        .subtrees = FC_NEW(job, fc_ancestor, capacity),
        .newcomers = fc_allocate_members(job, FC_MAX_BATCH, n),
        .to_subtrees = FC_NEW(job, double, fc_min(capacity, FC_MAX_BATCH) * capacity),
    };
    for (fc_index block = 0; block < n_blocks && !fc_failed(job); block++)
        d->blocks[block] = fc_block_new(job, forest->source, measurers->width);
    if (fc_failed(job))
        return NULL;
    for (fc_index row = 0; row < capacity; row++)
        d->owners[row] = (owner){FC_NONE, 0};
    for (fc_index point = 0; point < n; point++)
        d->row_of[point] = NO_ROW;
    return d;
}

static owner *owner_of(const fc_dense_rows_pool *d, const double *row) {
    return &d->owners[(row - d->values) / d->stride];
}

static void label_points(fc_dense_rows_pool *d, const fc_members *members, fc_index cluster,
                         fc_index row) {
    for (fc_index p = members->starts[cluster]; p < members->starts[cluster + 1]; p++)
        d->row_of[members->points[p]] = (int32_t)row;
}

static void label_subtree(fc_dense_rows_pool *d, fc_index node, fc_index row) {
    d->scratch.n_clusters = 0;
    fc_add_members(d->forest, node, &d->scratch);
    label_points(d, &d->scratch, 0, row);
}

static void free_row(fc_dense_rows_pool *d, fc_index node) {
    fc_node *subtree = &d->forest->nodes[node];
    *owner_of(d, subtree->dense_row) = (owner){FC_NONE, 0};
    subtree->dense_row = NULL;
}

// Frees the rows of the smallest subtrees: several, since the columns must then be packed anew.
static void evict(fc_dense_rows_pool *d) {
    const fc_index capacity = d->options.capacity;
    for (fc_index k = 0; k <= capacity / 16; k++) {
        owner least = {FC_NONE, d->forest->n_leaves + 1};
        for (const owner *o = d->owners; o < d->owners + capacity; o++)
            least = o->n_leaves > 0 && o->n_leaves < least.n_leaves ? *o : least;
        if (least.node == FC_NONE)
            break;
        label_subtree(d, least.node, NO_ROW);
        free_row(d, least.node);
    }
    d->is_out_of_date = true;
}

static double *take_row(fc_dense_rows_pool *d) {
    for (;; evict(d))
        for (fc_index row = 0; row < d->options.capacity; row++)
            if (d->owners[row].n_leaves == 0)
                return d->values + row * d->stride;
}

// Finds room for the roots' rows. That may turn subtrees into newcomers, so it comes first.
static void start_batch(fc_dense_rows_pool *d, const fc_index *roots, fc_index count) {
    fc_forest *forest = d->forest;
    for (const owner *o = d->owners; o < d->owners + d->options.capacity; o++)
        if (o->node != FC_NONE && o->n_leaves < d->options.min_leaves)
            free_row(d, o->node);
    fc_index n_stale = 0;
    for (const fc_index *node = roots; node < roots + count; node++) {
        d->scratch.n_clusters = 0;
        const bool has_row =
            fc_add_members_without_rows(forest, *node, &d->scratch, d->subtrees) > 0;
        double *row = has_row ? forest->nodes[d->subtrees->node].dense_row : take_row(d);
        owner_of(d, row)->n_leaves = forest->n_leaves + 1;
        if (!forest->nodes[*node].dense_row)
            d->roots[n_stale++] = (batch_root){.node = *node, .row = row};
    }
    fc_ancestor *subtrees = d->subtrees;
    d->newcomers.n_clusters = 0;
    for (batch_root *root = d->roots; root < d->roots + n_stale; root++) {
        root->subtrees = subtrees;
        root->n_subtrees =
            fc_add_members_without_rows(forest, root->node, &d->newcomers, subtrees);
        subtrees += root->n_subtrees;
    }
}

static void line_up_columns(fc_dense_rows_pool *d) {
    const fc_index n = d->forest->n_leaves;
    fc_index count = 0;
    for (fc_index point = 0; point < n; point++) {
        d->columns[count] = point;
        count += d->row_of[point] == NO_ROW;
    }
    d->n_measured = count;
    for (fc_index point = 0; point < n; point++) {
        d->columns[count] = point;
        count += d->row_of[point] != NO_ROW;
    }
    d->is_packed = false;
    d->is_out_of_date = false;
    d->n_needless = 0;
    d->waste = 0;
}

static void read_rows(void *context, fc_index task, int worker) {
    (void)worker;
    const fc_dense_rows_pool *d = context;
    const fc_index capacity = d->options.capacity;
    const fc_range rows = fc_chunk(task, ROWS_PER_TASK, capacity);
    for (fc_index row = rows.begin; row < rows.end; row++)
        for (fc_index k = 0; d->owners[row].node != FC_NONE && k < d->newcomers.n_clusters; k++)
            d->to_subtrees[k * capacity + row] = fc_read_dense_row(
                d->forest->method, d->values + row * d->stride, &d->newcomers, k);
}

typedef struct {
    const fc_dense_rows_pool *pool;
    const fc_index *points; // in the columns
} column_block;

// A point that has a row is looked up even if it was measured, so that its subtree is uniform.
// `measured` is NULL if nothing was.
static void write_entries(void *context, fc_index k, fc_range columns, const double *measured) {
    const column_block *block = context;
    const fc_dense_rows_pool *d = block->pool;
    const fc_method method = d->forest->method;
    const batch_root root = d->roots[k];
    const fc_index *points = block->points;
    const double *to_subtrees = d->to_subtrees + k * d->options.capacity;
    double totals[FC_MAX_GROUP];
    for (fc_index c = 0; c < columns.end; c++) {
        const int32_t row = d->row_of[points[c]];
        totals[c] = row != NO_ROW ? to_subtrees[row]
                    : measured    ? measured[c]
                                  : fc_no_parts(method);
    }
    for (const fc_ancestor *part = root.subtrees; part < root.subtrees + root.n_subtrees;
         part++) {
        const double *row = d->forest->nodes[part->node].dense_row;
        for (fc_index c = 0; c < columns.end; c++)
            totals[c] = fc_add_part(method, totals[c], row[points[c]], part->share);
    }
    for (fc_index c = 0; c < columns.end; c++)
        root.row[points[c]] = totals[c];
}

static void measure_block(const fc_dense_rows_pool *d, fc_index number, fc_measurer *measurer) {
    const fc_range columns = fc_chunk(number, measurer->width, d->n_measured);
    const fc_range roots = {0, d->newcomers.n_clusters};
    column_block block = {d, d->columns + columns.begin};
    for (fc_index k = 0; k < roots.end; k++)
        if (d->newcomers.starts[k] == d->newcomers.starts[k + 1])
            write_entries(&block, k, (fc_range){0, fc_length(columns)}, NULL);
    fc_block *packed = d->blocks ? &d->blocks[number] : &measurer->columns;
    if (d->blocks ? !d->is_packed : d->newcomers.starts[roots.end] > 0)
        fc_pack_points(d->forest, packed, block.points, fc_length(columns));
    fc_measure_to_columns(measurer, packed, &d->newcomers, roots, write_entries, &block);
}

static void look_up_run(const fc_dense_rows_pool *d, fc_index number) {
    const fc_range columns =
        fc_chunk(number, FC_MAX_GROUP, d->forest->n_leaves - d->n_measured);
    column_block block = {d, d->columns + d->n_measured + columns.begin};
    for (fc_index k = 0; k < d->newcomers.n_clusters; k++)
        write_entries(&block, k, (fc_range){0, fc_length(columns)}, NULL);
}

// A task has the same columns every time, which so stay in one worker's cache.
static void fill_columns(void *context, fc_index task, int worker) {
    const fc_dense_rows_pool *d = context;
    const fc_index n_blocks = fc_chunks(d->n_measured, d->measurers->width);
    const fc_range blocks = fc_chunk(task, fc_chunks(n_blocks, d->n_tasks), n_blocks);
    for (fc_index k = blocks.begin; k < blocks.end && !fc_failed(d->forest->job); k++)
        measure_block(d, k, &d->measurers[worker]);
    const fc_index n_runs = fc_chunks(d->forest->n_leaves - d->n_measured, FC_MAX_GROUP);
    const fc_range runs = fc_chunk(task, fc_chunks(n_runs, d->n_tasks), n_runs);
    for (fc_index k = runs.begin; k < runs.end; k++)
        look_up_run(d, k);
}

static void fill_rows(fc_dense_rows_pool *d) {
    fc_job *job = d->forest->job;
    const fc_index n_newcomers = d->newcomers.starts[d->newcomers.n_clusters];
    d->waste += n_newcomers * d->n_needless;
    if (d->is_out_of_date || !d->blocks || d->waste > PACKING_COST * d->n_measured)
        line_up_columns(d);
    const double nanoseconds =
        (double)(d->forest->n_leaves * (n_newcomers + 4)) * fc_source_cost(d->forest->source);
    d->n_tasks = (int)fc_min(fc_start_workers(job, nanoseconds), d->workers);
    fc_parallel(job, d->n_tasks, fc_chunks(d->options.capacity, ROWS_PER_TASK), read_rows, d);
    fc_parallel(job, d->n_tasks, d->n_tasks, fill_columns, d);
    d->is_packed = true;
}

static void finish_root(fc_dense_rows_pool *d, fc_index k) {
    const batch_root *root = &d->roots[k];
    fc_node *node = &d->forest->nodes[root->node];
    const fc_index row = owner_of(d, root->row) - d->owners;
    for (fc_index s = 0; s < root->n_subtrees; s++) {
        if (s > 0)
            label_subtree(d, root->subtrees[s].node, row);
        free_row(d, root->subtrees[s].node);
    }
    node->dense_row = root->row;
    if (node->n_leaves >= d->options.min_leaves) {
        label_points(d, &d->newcomers, k, row);
        d->n_needless += fc_length(fc_points_of(&d->newcomers, (fc_range){k, k + 1}));
    }
}

void fc_update_dense_rows(fc_dense_rows_pool *d, const fc_index *roots, fc_index count) {
    const fc_node *nodes = d->forest->nodes;
    start_batch(d, roots, count);
    if (d->newcomers.n_clusters > 0)
        fill_rows(d);
    for (fc_index k = 0; k < d->newcomers.n_clusters; k++)
        finish_root(d, k);
    for (const fc_index *node = roots; node < roots + count; node++)
        *owner_of(d, nodes[*node].dense_row) = (owner){*node, nodes[*node].n_leaves};
}
