// Chooses a search and a strategy, and runs them.
#include "vector/vector.h"

#include "kernels/boxes.h"
#include "vector/search.h"

#include <stdio.h>
#include <stdlib.h>

enum { PROBES = 24, LEAST_SAMPLE = 256 };

// How many leaves a search would read, from a tree of a sample. The count grows as a power of
// the tree's size: the first power in high dimension, and next to none in low.
static double estimate_leaves(const fc_clusters *c) {
    const void *mark = fc_mark(c->job);
    const fc_index count = fc_min(c->count, fc_max(LEAST_SAMPLE, c->count / 16));
    fc_clusters sample = {c->job, c->points, FC_SINGLE, .count = count,
                          .row = FC_NEW(c->job, fc_index, count)};
    for (fc_index k = 0; k < count && sample.row; k++)
        sample.row[k] = c->row[k * (c->count / count)];
    fc_search *tree = fc_kdtree_new(&sample);
    double leaves = tree ? fc_kdtree_probe(tree, PROBES) : 1;
    fc_release(c->job, mark);
    double sampled = (double)fc_chunks(count, FC_LEAF), all = (double)fc_chunks(c->count, FC_LEAF);
    return count > FC_LEAF ? pow(leaves, log(all) / log(sampled)) : 1;
}

static fc_route choose_route(const fc_clusters *c) {
    const double n = (double)c->count, d = (double)c->points.d;
    if (d <= 4 || d > 0x1p20 || n > INT32_MAX) // the sieve's bound and indexes have limits
        return FC_BY_TREE;
    double leaves = estimate_leaves(c);
    if (getenv("FCV")) printf("leaves %.1f\n", leaves);
    return leaves * (20 + 3 * d) < n * (0.1 + 0.005 * d) ? FC_BY_TREE : FC_BY_SIEVE;
}

static void agglomerate(fc_search *search) {
    fc_clusters *c = search->clusters;
    if (c->method == FC_SINGLE) {
        fc_boruvka(search);
        return;
    }
    while (fc_live(c) > 1 && !fc_failed(c->job)) {
        const void *mark = fc_mark(c->job);
        if (fc_live(c) < c->count)
            search->renew(search);
        fc_release(c->job, mark);
        fc_index goal = search->renew ? fc_live(c) / 2 : 1;
        if (!fc_failed(c->job))
            (c->method < FC_CENTROID ? fc_merge_reciprocal : fc_merge_greedily)(search, goal);
        fc_release(c->job, mark);
    }
}

void fc_linkage_vector(fc_job *job, fc_points points, fc_vector_options options, double *Z) {
    const fc_index n = points.n;
    fc_clusters c = {job, points, options.method, options.strict,
                     .merges = FC_NEW(job, fc_merge, n)};
    const void *mark = fc_mark(job);
    double *weights = c.method == FC_SINGLE ? NULL : FC_NEW(job, double, n);
    for (fc_index i = 0; i < n && weights; i++)
        weights[i] = points.weights ? points.weights[i] : 1;
    c.points.weights = weights, c.row = FC_NEW(job, fc_index, n);
    fc_merge_duplicates(&c, weights);

    if (c.count > 1 && !fc_failed(job)) {
        fc_route route = options.route == FC_BY_PROBE ? choose_route(&c) : options.route;
        if (options.thrifty && route == FC_BY_SIEVE && c.method == FC_COMPLETE)
            fc_fail(job, FC_GAVE_UP);
        fc_expect(job, c.count - 1);
        fc_search *search = route == FC_BY_TREE ? fc_kdtree_new(&c) : fc_sieve_new(&c);
        if (search)
            agglomerate(search);
    }
    fc_release(job, mark);
    fc_write_linkage(job, c.merges, n, c.method < FC_CENTROID, Z);
}
