// Average, weighted and complete linkage from candidate lists, after MC-UPGMA (Loewenstein,
// Portugaly, Fromer and Linial 2008), but computing distances where that reads them from disk.
//
// 1. A pass over all pairs lists the clusters nearest to each cluster (passes.c).
//    In few columns, a kd-tree gives the first lists instead (first_lists.c).
// 2. Reciprocal nearest neighbours merge, as far as the lists prove that they are (merge.c).
// 3. Those steps repeat, with longer lists as clusters get fewer. Once a pass has gained
//    little, later ones refill only the lists that hold up the lowest merges.
// 4. When the matrix of the clusters fits the budget, a last pass fills it, and the matrix
//    engine finishes the tree.
//
// Most data takes two passes in all. Every merge is exact up to rounding. Ties follow the order
// of the lists, which does not depend on the number of threads, and is not SciPy's.
#include "hierarchy/candidates/engine.h"

#include "base/threads.h"
#include "hierarchy/candidates/state.h"
#include "hierarchy/matrix/back_end.h"

// A large root has over a 64th of the leaves, and at least 32, so dense rows cannot run out.
enum { MAX_LARGE_ROOTS = 64, MIN_LARGE = 32 };

// A pair in the final matrix takes 8 bytes, and the matrix engine may add 30%.
static const double BYTES_PER_PAIR = 10.8;

// Nanoseconds that it takes to fill and use one place in a list, and a pair in the matrix.
static const double CANDIDATE_COST = 500;
static const double PAIR_COST = 7;

// Bytes for the lists, and afterwards for the matrix.
static double choose_budget(fc_job *job, fc_index n) {
    const double for_passes = 128 * (double)n;
    const double least = (double)n * FC_MIN_CANDIDATES * sizeof(fc_candidate);
    const double most_of_use = BYTES_PER_PAIR * (double)fc_pairs(n / 2) + least;
    double budget = fc_lesser(FC_CANDIDATES_BUDGET, most_of_use);
    while (budget > least && !fc_fits(job, budget + for_passes))
        budget *= 0.75;
    budget = fc_greater(budget, least);
    fc_require(job, budget + for_passes);
    return budget;
}

// The matrix engine also needs up to 20 MB, for a square or for arenas, and 1 kB a cluster.
static bool matrix_fits(fc_job *job, fc_index n_roots) {
    const double pairs = (double)fc_pairs(n_roots);
    return fc_fits(job,
                   BYTES_PER_PAIR * pairs + fc_lesser(16 * pairs, 2e7) + 1e3 * (double)n_roots);
}

// The matrix takes over once it fits, and costs less than another pass would.
static fc_index roots_for_matrix(fc_job *job, fc_index n, double cost, double budget) {
    const double in_budget = sqrt(2 * budget / BYTES_PER_PAIR);
    const double that_pay = (double)n * fc_lesser(sqrt(cost / PAIR_COST), 0.5);
    fc_index count = (fc_index)fc_lesser(in_budget, that_pay);
    while (count > 1 && !matrix_fits(job, count))
        count = count * 7 / 8;
    return fc_max(count, 1);
}

// Lists are as long as fit, or as take about as much time as the pass itself.
fc_index fc_list_capacity(const fc_forest *forest, double budget) {
    const double cost = fc_source_cost(forest->source);
    const double n = (double)forest->n_leaves;
    const double in_all =
        fc_lesser(n * n * cost / CANDIDATE_COST, budget / sizeof(fc_candidate));
    return fc_clamp((fc_index)in_all / fc_n_roots(forest), FC_MIN_CANDIDATES,
                    FC_MAX_CANDIDATES);
}

static void merge_by_lists(fc_candidates *c, double budget) {
    const fc_forest *forest = &c->forest;
    const fc_index n = forest->n_leaves;
    const double cost = fc_source_cost(forest->source);
    const fc_index max_roots = roots_for_matrix(c->job, n, cost, budget);
    const fc_index goal = fc_clamp(n / 16, 1, max_roots); // past which the matrix is quicker
    const void *mark = fc_mark(c->job);
    bool full_passes_pay = true;
    while (fc_n_roots(forest) > max_roots && !fc_failed(c->job)) {
        const fc_index n_roots = fc_n_roots(forest);
        if (full_passes_pay) {
            fc_release(c->job, mark);
            fc_fill_lists(c, fc_list_capacity(forest, budget));
        } else {
            fc_refill_lists(c, fc_max(n / 128, 256));
        }
        if (!fc_failed(c->job))
            fc_merge_proven_pairs(c, goal);
        full_passes_pay &= fc_n_roots(forest) <= n_roots - n_roots / 4;
    }
    fc_release(c->job, mark);
}

static void merge_by_matrix(fc_candidates *c) {
    fc_job *job = c->job;
    fc_forest *forest = &c->forest;
    const fc_index n_roots = fc_n_roots(forest);
    double *sizes = FC_NEW(job, double, n_roots);
    fc_edge *merges = FC_NEW(job, fc_edge, n_roots);
    fc_expect(job, fc_pairs(n_roots)); // the merging, so that progress does not end twice
    double *condensed = fc_measure_roots(c);
    fc_expect(job, -fc_pairs(n_roots));
    if (fc_failed(job))
        return;
    for (fc_index k = 0; k < n_roots; k++)
        sizes[k] = forest->nodes[c->roots[k]].size;
    const fc_source source = fc_condensed_source(condensed, n_roots);
    const fc_linkage_options options = {
        .method = forest->method, .weights = sizes, .workspace = condensed};
    fc_link_by_matrix(job, &source, options, merges);
    for (const fc_edge *m = merges; m < merges + n_roots - 1 && !fc_failed(job); m++)
        c->roots[m->b] = fc_forest_merge(forest, c->roots[m->a], c->roots[m->b], m->height);
}

static fc_index min_large(fc_index n) { return fc_max(n / MAX_LARGE_ROOTS + 1, MIN_LARGE); }

void fc_start_candidates(fc_candidates *c, fc_dense_rows_options dense_rows) {
    fc_job *job = c->job;
    const fc_index n = c->forest.n_leaves;
    c->workers = fc_start_workers(job, (double)fc_pairs(n) * fc_source_cost(c->forest.source));
    c->measurers = fc_measurers_new(&c->forest, c->workers);
    c->states = FC_ZEROS(job, fc_root_state, 2 * n);
    c->roots = FC_NEW(job, fc_index, n);
    c->chain = FC_NEW(job, fc_index, n);
    c->members = fc_allocate_members(job, n, n);
    c->scratch = fc_list_scratch_new(&c->forest);
    c->dense_rows = fc_dense_rows_new(&c->forest, dense_rows, c->measurers, c->workers);
    c->subtrees = FC_NEW(job, fc_ancestor, dense_rows.capacity);
    c->min_large = min_large(n);
}

void fc_link_by_candidates(fc_job *job, const fc_source *source, fc_linkage_options options,
                           fc_edge *merges) {
    const fc_index *first_equal = fc_find_coincident_rows(job, source);
    fc_candidates c = {job, .forest = fc_forest_new(job, source, options, first_equal, merges),
                       .index_kind = options.index_kind};
    const fc_index n = c.forest.n_leaves;
    if (fc_failed(job) || n < 2)
        return;
    fc_start_candidates(&c, (fc_dense_rows_options){.capacity = n / min_large(n)});
    const double budget = choose_budget(job, n);

    fc_expect(job, fc_pairs(n)); // the last pass
    merge_by_lists(&c, budget);
    if (!fc_failed(job) && fc_n_roots(&c.forest) > 1)
        merge_by_matrix(&c);
}
