#include "hierarchy/candidates/forest.h"

#include "base/disjoint_sets.h"
#include "distance/block.h"
#include "neighbors/duplicates.h"

// -0 is 0, as after rounding, except as a word of packed bits.
static bool are_same(const fc_source *source, const double *x, const double *y) {
    const bool is_packed = source->metric.is_packed;
    for (fc_index k = 0; k < source->rows.d; k++)
        if (memcmp(&x[k], &y[k], sizeof(double)) != 0 && (is_packed || x[k] != y[k]))
            return false;
    return true;
}

// Under a few metrics, a row is not at 0 from its duplicate.
static bool coincide(fc_block *scratch, fc_index a, fc_index b) {
    const fc_rows *rows = &scratch->source->rows;
    if (!are_same(scratch->source, fc_row(rows, a), fc_row(rows, b)))
        return false;
    double distance;
    fc_block_read_list(scratch, NULL, a, &b, 1, &distance);
    return distance == 0;
}

fc_index *fc_find_coincident_rows(fc_job *job, const fc_source *source) {
    fc_index *first_equal = fc_disjoint_sets_new(job, source->n);
    if (fc_failed(job) || fc_is_sparse(&source->rows))
        return first_equal;
    const void *mark = fc_mark(job);
    fc_block scratch = fc_block_new(job, source, FC_PANEL);
    fc_find_duplicates(job, &source->rows, first_equal);
    double unpolled = 0;
    const double cost = 30 + FC_PANEL * fc_source_cost(source);
    for (fc_index row = 0; row < source->n && !fc_failed(job); row++) {
        if (first_equal[row] < row && !coincide(&scratch, first_equal[row], row))
            first_equal[row] = row;
        fc_proceed_after(job, 0, cost, &unpolled);
    }
    fc_release(job, mark);
    return first_equal;
}

fc_index fc_count_points(const fc_index *first_equal, fc_index n) {
    fc_index count = 0;
    for (fc_index row = 0; row < n; row++)
        count += first_equal[row] == row;
    return count;
}

static void add_leaves(fc_forest *forest, const double *weights, const fc_index *first_equal) {
    fc_job *job = forest->job;
    fc_index *leaves = FC_NEW(job, fc_index, forest->source->n); // by row
    for (fc_index row = 0; row < forest->source->n && !fc_failed(job); row++) {
        const fc_index first = first_equal[row];
        const double size = weights ? weights[row] : 1;
        if (first < row) {
            forest->nodes[leaves[first]].size += size;
            *forest->merges++ = (fc_edge){first, row, 0};
            continue;
        }
        const fc_index leaf = forest->n_leaves++;
        leaves[row] = leaf;
        forest->rows[leaf] = row;
        forest->ancestors[leaf] = (fc_ancestor){leaf, 1};
        forest->nodes[leaf] = (fc_node){
            .children = {FC_NONE, FC_NONE}, .point = leaf, .n_leaves = 1, .size = size};
    }
}

fc_forest fc_forest_new(fc_job *job, const fc_source *source, fc_linkage_options options,
                        const fc_index *first_equal, fc_edge *merges) {
    const fc_index n = source->n;
    fc_forest forest = {.job = job,
                        .source = source,
                        .method = options.method,
                        .rows = FC_NEW(job, fc_index, n),
                        .nodes = FC_NEW(job, fc_node, 2 * n),
                        .ancestors = FC_NEW(job, fc_ancestor, 2 * n),
                        .stack = FC_NEW(job, fc_ancestor, n),
                        .merges = merges};
    const void *mark = fc_mark(job);
    add_leaves(&forest, options.weights, first_equal);
    fc_release(job, mark);
    forest.n_nodes = forest.n_leaves;
    return forest;
}

fc_index fc_forest_merge(fc_forest *forest, fc_index a, fc_index b, double height) {
    const fc_index parent = forest->n_nodes++;
    fc_node *nodes = forest->nodes;

    // Rounding must not put a union under its parts, since merges will be sorted by height.
    height = fc_greater(height, fc_greater(nodes[a].height, nodes[b].height));
    nodes[parent] = (fc_node){.children = {a, b},
                              .point = nodes[a].point,
                              .n_leaves = nodes[a].n_leaves + nodes[b].n_leaves,
                              .size = nodes[a].size + nodes[b].size,
                              .height = height};
    forest->ancestors[parent] = (fc_ancestor){parent, 1};
    for (int side = 0; side < 2; side++) {
        const fc_index child = nodes[parent].children[side];
        nodes[child].share = forest->method == FC_AVERAGE
                                 ? fc_multiply_shares(nodes[child].size / nodes[parent].size, 1)
                                 : 0.5;
        forest->ancestors[child] = (fc_ancestor){parent, nodes[child].share};
    }
    *forest->merges++ =
        (fc_edge){forest->rows[nodes[a].point], forest->rows[nodes[b].point], height};
    return parent;
}

fc_members fc_allocate_members(fc_job *job, fc_index max_clusters, fc_index max_points) {
    return (fc_members){.starts = FC_ZEROS(job, fc_index, max_clusters + 1),
                        .points = FC_NEW(job, fc_index, max_points),
                        .shares = FC_NEW(job, double, max_points)};
}

fc_index fc_add_members_without_rows(fc_forest *forest, fc_index node, fc_members *members,
                                     fc_ancestor *skipped) {
    fc_index end = members->starts[members->n_clusters];
    fc_index n_skipped = 0;
    fc_ancestor *stack = forest->stack;
    stack[0] = (fc_ancestor){node, 1};
    for (fc_index depth = 1; depth > 0;) {
        const fc_ancestor part = stack[--depth];
        const fc_node *top = &forest->nodes[part.node];
        if (skipped && top->dense_row) {
            skipped[n_skipped++] = part;
        } else if (part.node < forest->n_leaves) {
            members->points[end] = part.node;
            members->shares[end] = part.share;
            end++;
        } else {
            for (int side = 0; side < 2; side++) {
                const fc_index child = top->children[side];
                const double share = fc_multiply_shares(part.share, forest->nodes[child].share);
                stack[depth++] = (fc_ancestor){child, share};
            }
        }
    }
    members->starts[++members->n_clusters] = end;
    return n_skipped;
}

void fc_add_members(fc_forest *forest, fc_index node, fc_members *members) {
    fc_add_members_without_rows(forest, node, members, NULL);
}
