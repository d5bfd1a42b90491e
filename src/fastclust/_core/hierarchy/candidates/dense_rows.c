#include "hierarchy/candidates/dense_rows.h"

#include "base/threads.h"

enum { MIN_LARGE = 32 }; // leaves

fc_dense_rows_pool fc_dense_rows_new(const fc_forest *forest) {
    fc_dense_rows_pool pool = {
        .min_leaves = fc_max(forest->n_leaves / FC_MAX_DENSE_ROWS + 1, MIN_LARGE),
        .newcomers = fc_allocate_members(forest->job, FC_MAX_DENSE_ROWS, forest->n_leaves),
    };
    while (pool.n_free_rows < forest->n_leaves / pool.min_leaves)
        pool.free_rows[pool.n_free_rows++] = FC_NEW(forest->job, double, forest->source->n);
    return pool;
}

// A large root consists of subtrees that have dense rows, and of newcomers.
typedef struct {
    const fc_ancestor *subtrees;
    fc_index n_subtrees;
    double *row; // which may be that of the first subtree
    bool is_current;
} large_root;

typedef struct {
    const fc_forest *forest;
    const fc_members *members, *newcomers;
    fc_measurer *measurers;
    large_root roots[FC_MAX_DENSE_ROWS];
} update;

typedef struct {
    const update *update;
    const fc_index *points; // in the columns
} column_block;

// `from_newcomers` is NULL if there are none.
static void write_entries(void *context, fc_index large, fc_range columns,
                          const double *from_newcomers) {
    const column_block *block = context;
    const fc_forest *forest = block->update->forest;
    const large_root *root = &block->update->roots[large];
    for (fc_index c = 0; c < columns.end; c++) {
        const fc_index point = block->points[c];
        double total = from_newcomers ? from_newcomers[c] : fc_no_parts(forest->method);
        for (const fc_ancestor *part = root->subtrees; part < root->subtrees + root->n_subtrees;
             part++)
            total = fc_add_part(forest->method, total,
                                forest->nodes[part->node].dense_row[point], part->share);
        root->row[point] = total;
    }
}

static void update_columns(void *context, fc_index task, int worker) {
    const update *u = context;
    fc_measurer *measurer = &u->measurers[worker];
    const fc_range points = fc_chunk(task, measurer->width, u->forest->n_leaves);
    column_block block = {u, u->members->points + points.begin};
    bool is_packed = false;
    for (fc_index large = 0; large < u->newcomers->n_clusters; large++) {
        const fc_range one = {large, large + 1};
        const fc_range own = fc_points_of(u->members, one);
        if (u->roots[large].is_current || (own.begin <= points.begin && points.end <= own.end))
            continue;
        if (fc_length(fc_points_of(u->newcomers, one)) == 0) {
            write_entries(&block, large, (fc_range){0, fc_length(points)}, NULL);
            continue;
        }
        if (!is_packed)
            fc_set_columns(measurer, u->members, points);
        is_packed = true;
        fc_measure_to_columns(measurer, u->newcomers, one, write_entries, &block);
    }
}

void fc_update_dense_rows(fc_dense_rows_pool *pool, fc_forest *forest, const fc_index *roots,
                          fc_index n_large, const fc_members *members, fc_measurer *measurers,
                          int workers) {
    fc_node *nodes = forest->nodes;
    update u = {forest, members, &pool->newcomers, .measurers = measurers};
    fc_ancestor subtrees[FC_MAX_DENSE_ROWS];
    fc_index n_subtrees = 0;
    bool are_current = true;
    pool->newcomers.n_clusters = 0;
    for (fc_index large = 0; large < n_large; large++) {
        fc_ancestor *own = subtrees + n_subtrees;
        const fc_index count =
            fc_add_members_without_rows(forest, roots[large], &pool->newcomers, own);
        n_subtrees += count;
        u.roots[large] = (large_root){
            .subtrees = own,
            .n_subtrees = count,
            .row =
                count > 0 ? nodes[own->node].dense_row : pool->free_rows[--pool->n_free_rows],
            .is_current = nodes[roots[large]].dense_row != NULL,
        };
        are_current &= u.roots[large].is_current;
    }
    if (are_current)
        return;
    fc_parallel(forest->job, workers, fc_chunks(forest->n_leaves, measurers->width),
                update_columns, &u);

    for (fc_index large = 0; large < n_large; large++) {
        const large_root *root = &u.roots[large];
        for (fc_index k = 0; k < root->n_subtrees; k++) {
            fc_node *subtree = &nodes[root->subtrees[k].node];
            if (subtree->dense_row != root->row)
                pool->free_rows[pool->n_free_rows++] = subtree->dense_row;
            subtree->dense_row = NULL;
        }
        nodes[roots[large]].dense_row = root->row;
    }
}
