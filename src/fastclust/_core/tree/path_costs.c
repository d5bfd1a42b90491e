#include "tree/path_costs.h"

#include "base/threads.h"
#include "distance/gather.h"
#include "distance/scan.h"
#include "kernels/reductions.h"

typedef struct {
    fc_job *job;
    const fc_source *source;
    fc_path_costs table;
    int workers;
    double *half_paths; // the result of a merge's first product
    double *scratch;    // for the products
} builder;

// Checks the distances between a node's two sides, and returns the least.
static double shortest_across(const builder *b, fc_index node) {
    const fc_range left = fc_side_of(&b->table, node, 0);
    const fc_range right = fc_side_of(&b->table, node, 1);
    double shortest = INFINITY;
    for (fc_index u = left.begin; u < left.end; u++) {
        if (u % 64 == 0 && !fc_proceed(b->job, 0))
            break;
        const double *distances = fc_symmetric_at(&b->table.costs, u, right.begin);
        const fc_extent row = fc_reductions()->extent(distances, fc_length(right));
        if (!row.finite || !isfinite(fc_largest(row) * (double)b->source->n)) {
            // This names the pair at fault, unless the cause is overflow.
            fc_validate(b->job, b->source, false, NULL);
            fc_fail(b->job, FC_NOT_FINITE);
            break;
        }
        shortest = fc_lesser(row.low, shortest);
    }
    return shortest;
}

static void copy_block(const fc_symmetric *from, const fc_symmetric *to, fc_range rows,
                       fc_range columns) {
    for (fc_index i = rows.begin; i < rows.end; i++)
        memcpy(fc_symmetric_at(to, i, columns.begin), fc_symmetric_at(from, i, columns.begin),
               (size_t)fc_length(columns) * sizeof(double));
}

// Replaces the distances between two sibling nodes by their costs.
static void merge_costs(const builder *b, fc_index left_node, fc_index right_node) {
    const fc_path_costs *table = &b->table;
    const fc_symmetric *costs = &table->costs;
    const fc_index n = costs->n;
    const fc_range left = fc_positions_of(table, left_node);
    const fc_range right = fc_positions_of(table, right_node);

    // half_paths(u, k) = min over m of cost(u, m) + d(m, k).
    const fc_symmetric half_paths = {b->half_paths, n, .width = fc_length(right),
                                     .top = left.begin, .left = right.begin};
    if (left_node < n)
        copy_block(costs, &half_paths, left, right);
    else
        for (int side = 0; side < 2; side++) {
            const fc_min_plus_product product = {
                .a = costs,
                .b = costs,
                .c = &half_paths,
                .rows = fc_side_of(table, left_node, side),
                .columns = right,
                .inner = fc_side_of(table, left_node, !side),
            };
            fc_min_plus_multiply(b->job, product, b->workers, b->scratch);
        }

    // cost(u, w) = min over k of half_paths(u, k) + cost(k, w).
    if (right_node < n)
        copy_block(&half_paths, costs, left, right);
    else
        for (int side = 0; side < 2; side++) {
            const fc_min_plus_product product = {
                .a = &half_paths,
                .b = costs,
                .c = costs,
                .rows = left,
                .columns = fc_side_of(table, right_node, side),
                .inner = fc_side_of(table, right_node, !side),
            };
            fc_min_plus_multiply(b->job, product, b->workers, b->scratch);
        }
}

// The pairs of leaves that a node's merge joins.
static fc_index pairs_at(const fc_tree *tree, fc_index node) {
    if (node < tree->n)
        return 0;
    const fc_index *children = tree->children + 2 * (node - tree->n);
    return tree->sizes[children[0]] * tree->sizes[children[1]];
}

fc_path_costs fc_find_path_costs(fc_job *job, const fc_tree *tree, const fc_source *source) {
    const fc_index n = tree->n, root = n - 2;
    fc_index most_pairs = 0;
    double sums = 0;
    for (fc_index k = 0; k < root; k++) {
        const fc_index left = tree->children[2 * k], right = tree->children[2 * k + 1];
        most_pairs = fc_max(most_pairs, pairs_at(tree, n + k));
        sums += 2 * (double)pairs_at(tree, left) * (double)tree->sizes[right];
        sums += 2 * (double)pairs_at(tree, right) * (double)tree->sizes[left];
    }
    const int workers = fc_start_workers(job, sums / 32 + (double)fc_pairs(n));
    const fc_path_costs table = {
        .tree = tree,
        .starts = FC_NEW(job, fc_index, 2 * n - 1),
        .leaves = FC_NEW(job, fc_index, n),
        .costs = {.values = FC_NEW(job, double, fc_pairs(n)), .n = n},
        .shortest = FC_NEW(job, double, n),
    };
    builder b = {
        .job = job,
        .source = source,
        .table = table,
        .workers = workers,
        .half_paths = FC_NEW(job, double, most_pairs),
        .scratch = FC_NEW(job, double, (workers * fc_min_plus_scratch(n))),
    };
    if (fc_failed(job))
        return table;
    fc_tree_starts(tree, NULL, table.starts);
    for (fc_index i = 0; i < n; i++)
        table.leaves[table.starts[i]] = i;

    fc_expect(job, sums);
    fc_gather_triangle(job, source, table.leaves, n, table.costs.values, false);
    for (fc_index k = 0; k <= root && fc_proceed(job, 0); k++) {
        table.shortest[k] = shortest_across(&b, n + k);
        if (k < root && !fc_failed(job))
            merge_costs(&b, tree->children[2 * k], tree->children[2 * k + 1]);
    }
    return table;
}
