// Dynamic programming over sorted values (Fisher, "On grouping for maximum homogeneity", 1958),
// in O(k n log n) time and O(n) memory. On a tie, a cut goes to the lowest place.
//
// The sum of squares of an interval has the Monge property, which gives two short cuts. A
// cluster's best beginning never falls as its end rises, so ends are solved by divide and
// conquer. And some best set of k + 1 intervals has exactly one cut in each of the best k
// intervals, so clusters are added one at a time, and each cut is sought in one old interval.
//
// Each new cluster therefore contains an old cut, its pivot. Its cost is put together from the
// parts on either side, as a sum of positive terms. Differences of prefix sums would lose all
// their digits beside an outlier.
#include "kmeans/optimal.h"

#include "base/threads.h"
#include "kernels/intervals.h"

enum { TASK_ENDS = 2048 }; // a power of two

typedef struct {
    const double *values, *weights;
    fc_index n;
    fc_index pivot;
    fc_interval_search search;
} program;

// Grows a part from the pivot outwards, by Welford's update: to the left if `side` is 0. Parts
// are stored in the order of the values.
static void measure_parts(void *context, fc_index side, int worker) {
    (void)worker;
    const program *p = context;
    const fc_interval_parts parts = side ? p->search.right : p->search.left;
    const fc_index count = side ? p->search.n_right : p->search.n_left;
    const fc_index direction = side ? 1 : -1;
    const fc_index nearest = side ? p->pivot : p->pivot - 1;
    const bool has_gap = side && p->pivot > 0 && p->pivot < p->n;
    const double gap = has_gap ? p->values[p->pivot] - p->values[p->pivot - 1] : 0;
    double weight = 0, sum = 0, mean = 0, cost = 0;
    for (fc_index size = 0; size < count; size++) {
        if (size > 0) {
            const fc_index row = nearest + direction * (size - 1);
            const double offset = fabs(p->values[row] - p->values[nearest]);
            const double inverse = 1 / (weight + p->weights[row]);
            cost += weight * inverse * p->weights[row] * ((offset - mean) * (offset - mean));
            weight += p->weights[row];
            sum += p->weights[row] * offset;
            mean = sum * inverse;
        }
        const fc_index at = side ? size : count - 1 - size;
        parts.weights[at] = weight;
        parts.offsets[at] = mean + gap;
        parts.costs[at] = side ? cost : cost + p->search.best_costs[at];
    }
}

static void solve_ends(void *context, fc_index task, int worker) {
    (void)worker;
    const fc_interval_search *search = context;
    for (fc_index stride = TASK_ENDS / 2; stride > 0; stride /= 2)
        fc_intervals()->solve(search, fc_chunk(task, TASK_ENDS, search->n_right), stride);
}

// Turns the best costs up to each beginning of a cluster into those up to each of its ends.
static void add_cluster(fc_job *job, program *p) {
    fc_interval_search *search = &p->search;
    const int workers = fc_start_workers(job, 5 * (double)(search->n_left + search->n_right));
    fc_parallel(job, workers, 2, measure_parts, p);
    fc_index stride = 1;
    while (2 * stride <= search->n_right)
        stride *= 2;
    for (; stride >= TASK_ENDS && fc_proceed(job, 0); stride /= 2)
        fc_intervals()->solve(search, (fc_range){0, search->n_right}, stride);
    fc_parallel(job, workers, fc_chunks(search->n_right, TASK_ENDS), solve_ends, search);
}

// Turns the best `k` intervals into the best k + 1. Cluster c has the pivot cuts[c], and keeps
// the best beginnings of its ends from begins[cuts[c] + c] on.
static void add_cut(fc_job *job, program *p, fc_index k, fc_index *cuts, fc_index *begins) {
    p->search.best_costs[0] = 0;
    for (fc_index c = 0; c <= k && !fc_failed(job); c++) {
        p->pivot = cuts[c];
        p->search.n_left = c > 0 ? cuts[c] - cuts[c - 1] + 1 : 1;
        p->search.n_right = c < k ? cuts[c + 1] - cuts[c] + 1 : 1;
        p->search.best_begins = begins + cuts[c] + c;
        add_cluster(job, p);
    }
    cuts[k + 1] = p->n;
    for (fc_index c = k; c > 0 && !fc_failed(job); c--)
        cuts[c] = cuts[c - 1] + begins[cuts[c + 1] + c];
}

static fc_interval_parts new_parts(fc_job *job, fc_index count) {
    return (fc_interval_parts){FC_NEW(job, double, count), FC_NEW(job, double, count),
                               FC_NEW(job, double, count)};
}

void fc_optimal_cuts(fc_job *job, const double *values, const double *weights, fc_index n,
                     fc_index k, fc_index *cuts) {
    fc_start_workers(job,
                     5 * (double)n * (double)k); // the clusters together pay for the threads
    program p = {values, weights, n,
                 .search = {.left = new_parts(job, n + 1),
                            .right = new_parts(job, n + 1),
                            .best_costs = FC_NEW(job, double, n + 1)}};
    fc_index *begins = FC_NEW(job, fc_index, n + k + 1);
    cuts[0] = 0;
    cuts[1] = n;
    for (fc_index count = 1; count < k && fc_proceed(job, 0); count++)
        add_cut(job, &p, count, cuts, begins);
}
