#include "graph/prim_order.h"

#include "kernels/reductions.h"

// Each run of this many points keeps its least bound. Two short vector searches then find the
// next point faster than a heap would, and the lowest on a tie.
enum { RUN = 64 };

// Point i's edges are from links[starts[i]] up to links[starts[i + 1]].
typedef struct {
    fc_index *starts;
    fc_best *links;
} adjacency;

static adjacency adjacency_of(fc_job *job, const fc_edge *edges, fc_index n_edges,
                              fc_range points) {
    const fc_index n = fc_length(points);
    adjacency g = {FC_ZEROS(job, fc_index, n + 1), FC_NEW(job, fc_best, 2 * n_edges)};
    if (fc_failed(job))
        return g;
    for (fc_index e = 0; e < n_edges; e++) {
        g.starts[edges[e].a - points.begin]++;
        g.starts[edges[e].b - points.begin]++;
    }
    for (fc_index i = 1; i <= n; i++)
        g.starts[i] += g.starts[i - 1];
    for (fc_index e = 0; e < n_edges; e++) {
        const fc_index a = edges[e].a - points.begin;
        const fc_index b = edges[e].b - points.begin;
        const double length = edges[e].height + 0.0; // or the order of edges might pick a -0
        g.links[--g.starts[a]] = (fc_best){length, b};
        g.links[--g.starts[b]] = (fc_best){length, a};
    }
    return g;
}

void fc_prim_order(fc_job *job, const fc_edge *edges, fc_index n_edges, fc_range points,
                   fc_edge *steps) {
    const fc_index n = fc_length(points);
    const fc_index runs = fc_chunks(n, RUN);
    const adjacency g = adjacency_of(job, edges, n_edges, points);
    double *bounds = FC_NEW(job, double, n + runs);
    if (fc_failed(job))
        return;
    double *least_in_run = bounds + n;
    for (fc_index i = 0; i < n + runs; i++)
        bounds[i] = INFINITY;

    for (fc_index k = 0, newest = 0; k < n - 1; k++) {
        fc_range run = fc_chunk(newest / RUN, RUN, n);
        bounds[newest] = NAN; // which no comparison picks
        least_in_run[newest / RUN] =
            fc_reductions()->least(bounds + run.begin, fc_length(run)).value;
        for (fc_index e = g.starts[newest]; e < g.starts[newest + 1]; e++) {
            const fc_index other = g.links[e].index;
            bounds[other] = fc_lesser(g.links[e].value, bounds[other]);
            least_in_run[other / RUN] = fc_lesser(bounds[other], least_in_run[other / RUN]);
        }
        const fc_best least = fc_reductions()->least(least_in_run, runs);
        if (least.index == FC_NONE) { // the edges were found in distances that have changed
            fc_fail(job, FC_CHANGED);
            return;
        }
        run = fc_chunk(least.index, RUN, n);
        const fc_index next =
            run.begin + fc_reductions()->find(bounds + run.begin, fc_length(run), least.value);
        steps[k] = (fc_edge){points.begin + newest, points.begin + next, least.value};
        newest = next;
        if (k % 4096 == 4095 && !fc_proceed(job, 0))
            return;
    }
}

fc_range_maxima fc_range_maxima_new(fc_job *job, const fc_edge *steps, fc_range points) {
    const fc_index n = fc_length(points);
    const fc_index rows = 64 - __builtin_clzll((uint64_t)n);
    fc_range_maxima m = {n, FC_NEW(job, fc_index, n), FC_NEW(job, double, (rows * n))};
    if (fc_failed(job))
        return m;
    m.places[0] = 0;
    for (fc_index k = 0; k < n - 1; k++) {
        m.places[steps[k].b - points.begin] = k + 1;
        m.highest[k] = steps[k].height;
    }
    double *row = m.highest;
    for (fc_index half = 1; 2 * half < n; half *= 2, row += n)
        for (fc_index p = 0; p + 2 * half < n; p++)
            row[n + p] = fc_greater(row[p], row[p + half]);
    return m;
}
