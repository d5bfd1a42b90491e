#include "graph/prim_order.h"

#include "kernels/reductions.h"

enum { STRIPE = 64 }; // two short vector searches beat a heap, and find the lowest row on a tie

// Point i's edges are links[starts[i]] up to links[starts[i + 1]].
typedef struct {
    fc_index *starts;
    fc_best *links;
} graph;

static graph link_up(fc_job *job, const fc_edge *edges, fc_index n_edges, fc_range points) {
    const fc_index n = fc_length(points);
    graph g = {FC_ZEROS(job, fc_index, n + 1), FC_NEW(job, fc_best, 2 * n_edges)};
    if (fc_failed(job))
        return g;
    for (fc_index e = 0; e < n_edges; e++)
        g.starts[edges[e].a - points.begin]++, g.starts[edges[e].b - points.begin]++;
    for (fc_index i = 1; i <= n; i++)
        g.starts[i] += g.starts[i - 1];
    for (fc_index e = 0; e < n_edges; e++) {
        const fc_index a = edges[e].a - points.begin, b = edges[e].b - points.begin;
        const double length = edges[e].height + 0.0; // or the order of edges might pick a -0
        g.links[--g.starts[a]] = (fc_best){length, b};
        g.links[--g.starts[b]] = (fc_best){length, a};
    }
    return g;
}

void fc_grow_tree(fc_job *job, const fc_edge *edges, fc_index n_edges, fc_range points,
                  fc_edge *steps) {
    const fc_index n = fc_length(points), stripes = fc_chunks(n, STRIPE);
    const graph g = link_up(job, edges, n_edges, points);
    double *bounds = FC_NEW(job, double, n + stripes), *lows = bounds ? bounds + n : NULL;
    if (fc_failed(job))
        return;
    for (fc_index i = 0; i < n + stripes; i++)
        bounds[i] = INFINITY;

    for (fc_index k = 0, newest = 0; k < n - 1; k++) {
        fc_range stripe = fc_chunk(newest / STRIPE, STRIPE, n);
        bounds[newest] = NAN; // which no comparison picks
        lows[newest / STRIPE] =
            fc_reductions()->least(bounds + stripe.begin, fc_length(stripe)).value;
        for (fc_index e = g.starts[newest]; e < g.starts[newest + 1]; e++) {
            const fc_best link = g.links[e];
            const double bound = bounds[link.index] = fc_lesser(link.value, bounds[link.index]);
            lows[link.index / STRIPE] = fc_lesser(bound, lows[link.index / STRIPE]);
        }
        const fc_best least = fc_reductions()->least(lows, stripes);
        stripe = fc_chunk(least.index, STRIPE, n);
        const fc_index next =
            stripe.begin +
            fc_reductions()->find(bounds + stripe.begin, fc_length(stripe), least.value);
        steps[k] = (fc_edge){points.begin + newest, points.begin + next, least.value};
        newest = next;
        if (k % 4096 == 4095 && !fc_proceed(job, 0))
            return;
    }
}

fc_skyline fc_skyline_new(fc_job *job, const fc_edge *steps, fc_range points) {
    const fc_index n = fc_length(points), rows = 64 - __builtin_clzll((uint64_t)n);
    fc_skyline s = {n, FC_NEW(job, fc_index, n), FC_NEW(job, double, rows *n)};
    if (fc_failed(job))
        return s;
    s.places[0] = 0;
    for (fc_index k = 0; k < n - 1; k++)
        s.places[steps[k].b - points.begin] = k + 1, s.highest[k] = steps[k].height;
    double *row = s.highest;
    for (fc_index half = 1; 2 * half < n; half *= 2, row += n)
        for (fc_index p = 0; p + 2 * half < n; p++)
            row[n + p] = fc_greater(row[p], row[p + half]);
    return s;
}
