// Chooses a search and a strategy, and runs them.
#include "vector/vector.h"

#include "kernels/boxes.h"
#include "vector/members.h"

enum { PROBES = 32, LEAST_SAMPLE = 4 * FC_LEAF };

// The leaves that a search reads in a tree of `count` of the points.
static double probe(const fc_clusters *c, fc_index count) {
    const void *mark = fc_mark(c->job);
    fc_clusters sample = {c->job, c->points, FC_SINGLE, .count = count,
                          .row = FC_NEW(c->job, fc_index, count)};
    for (fc_index k = 0; k < count && sample.row; k++)
        sample.row[k] = c->row[k * (c->count / count)];
    fc_search *tree = fc_kdtree_new(&sample);
    double leaves = tree ? fc_kdtree_probe(tree, PROBES) : 1;
    fc_release(c->job, mark);
    return leaves;
}

// What matters is the dimension of the data, not of their space, so the tree is tried on ever
// larger samples. The choice uses counts, not clocks: it decides ties, and must be repeatable.
static fc_route choose_route(const fc_clusters *c) {
    const double n = (double)c->count, d = (double)c->points.d;
    if (d <= 4 || d > FC_SIEVE_FEATURES || n > FC_SIEVE_SLOTS)
        return FC_BY_TREE;
    // Nanoseconds, as measured. The more features, the more the late searches outweigh the
    // first ones that a probe sees; and unions prune less well than points.
    double sweep = n * (0.1 + 0.005 * d);
    double leaf = (20 + 3 * d) * (1 + d / 32) * (c->method == FC_SINGLE ? 1 : 1.5);
    if (c->method == FC_COMPLETE)
        sweep = n * (0.15 + 0.06 * d), leaf = 500 * d;
    if (c->count < 4 * LEAST_SAMPLE) // too few to sample
        return FC_BY_SWEEP;
    double affordable = fc_greater(sweep / leaf, 1.5);
    double leaves = 1, growth = 1;
    for (fc_index share = 64; share >= 4 && leaves * growth <= affordable; share /= 4) {
        if (c->count / share < LEAST_SAMPLE)
            continue;
        double more = probe(c, c->count / share);
        growth = fc_lesser(more / leaves, share == 4 ? 4 : 1), leaves = more;
    }
    return leaves * growth <= affordable ? FC_BY_TREE : FC_BY_SWEEP;
}

// Merges until at most `left` clusters are.
static void agglomerate(fc_search *search, fc_index left) {
    if (!search)
        return;
    fc_clusters *c = search->clusters;
    if (c->method == FC_SINGLE) {
        fc_boruvka(search);
        return;
    }
    while (fc_live(c) > left && !fc_failed(c->job)) {
        const void *mark = fc_mark(c->job);
        if (fc_live(c) < c->count)
            search->renew(search);
        fc_release(c->job, mark);
        fc_index goal = search->renew ? fc_live(c) / 2 : left;
        if (!fc_failed(c->job))
            (c->method < FC_CENTROID ? fc_merge_reciprocal : fc_merge_greedily)(search, goal);
        fc_release(c->job, mark);
    }
}

double fc_magnitude(fc_points points) {
    if (points.n * points.d == 0)
        return 0;
    fc_extent extent = fc_reductions()->extent(points.rows, points.n * points.d);
    return extent.finite ? fc_largest(extent) : INFINITY;
}

void fc_linkage_vector(fc_job *job, fc_points points, fc_vector_options options, double *Z) {
    const fc_index n = points.n;
    fc_clusters c = {job, points, options.method, options.strict,
                     .merges = FC_NEW(job, fc_edge, n)};
    const void *mark = fc_mark(job);
    double *weights = c.method == FC_SINGLE ? NULL : FC_NEW(job, double, n);
    for (fc_index i = 0; i < n && weights; i++)
        weights[i] = points.weights ? points.weights[i] : 1;
    c.points.weights = weights, c.row = FC_NEW(job, fc_index, n);
    fc_merge_duplicates(&c, weights);

    if (c.count > 1 && !fc_failed(job)) {
        fc_route route = options.route == FC_BY_PROBE ? choose_route(&c) : options.route;
        fc_expect(job, c.count - 1);
        if (route == FC_BY_SWEEP && c.method == FC_COMPLETE) {
            agglomerate(fc_sieve_new(&c), fc_members_capacity(&c));
            agglomerate(fc_members_new(&c), 1);
        } else {
            agglomerate(route == FC_BY_TREE ? fc_kdtree_new(&c) : fc_sieve_new(&c), 1);
        }
    }
    fc_release(job, mark);
    if (c.strict && c.method < FC_CENTROID) // greedy.c orders the others' merges as it goes
        fc_require_distinct_heights(job, c.merges, n);
    fc_write_linkage(job, c.merges, n, c.method < FC_CENTROID, Z);
}
