// The order of a kd-tree's leaves (Bentley 1975), in O(n log n) expected time. Cells split at a
// fixed rank, so the tree is balanced on any data and needs no pointers.
#include "vector/kdorder.h"

#include "base/random.h"
#include "base/threads.h"

enum { SAMPLE = 16, PIVOT_SAMPLE = 127, TASK_SIZE = 4096 };

typedef struct {
    const double *points;
    fc_index d, count, leaf;
    fc_best *items;
    fc_index span; // of the cells being split
} ordering;

// Judged on a sample, which is quick and pays little heed to outliers.
static fc_index widest_feature(const ordering *o, const fc_best *items, fc_index count) {
    const double *sample[SAMPLE];
    for (fc_index s = 0; s < SAMPLE; s++)
        sample[s] = o->points + items[(2 * s + 1) * count / (2 * SAMPLE)].index * o->d;
    fc_best widest = {0, 0};
    for (fc_index k = 0; k < o->d; k++) {
        double sum = 0, squares = 0;
        for (fc_index s = 1; s < SAMPLE; s++) {
            double x = sample[s][k] - sample[0][k];
            sum += x, squares += x * x;
        }
        widest = fc_better((fc_best){sum * sum - SAMPLE * squares, k}, widest);
    }
    return widest.index;
}

// Moves the values below `pivot` to the front, without a branch, and counts them.
static fc_index partition(fc_best *items, fc_index count, double pivot) {
    fc_index below = 0;
    for (fc_index i = 0; i < count; i++) {
        fc_best item;
        bool is_below = items[i].value < pivot;
        memcpy(&item, &items[i], sizeof item);
        memmove(&items[i], &items[below], sizeof item);
        memcpy(&items[below], &item, sizeof item);
        below += is_below;
    }
    return below;
}

static fc_range select_rank(fc_best *items, fc_index count, fc_index rank);

// In a long run, aims just past the rank so that the larger side drops out (Floyd and Rivest).
static double choose_pivot(const fc_best *items, fc_index count, fc_index rank,
                           uint64_t *state) {
    if (count < 16 * PIVOT_SAMPLE) {
        double a = items[fc_draw(state, count)].value, b = items[count / 2].value;
        double c = items[fc_draw(state, count)].value;
        return fc_greater(fc_lesser(a, b), fc_lesser(fc_greater(a, b), c));
    }
    fc_best sample[PIVOT_SAMPLE];
    for (fc_index s = 0; s < PIVOT_SAMPLE; s++)
        sample[s] = items[fc_draw(state, count)];
    fc_index aim = rank * PIVOT_SAMPLE / count + (2 * rank < count ? 3 : -3);
    select_rank(sample, PIVOT_SAMPLE, aim);
    double pivot = INFINITY;
    for (fc_index s = aim; s < PIVOT_SAMPLE; s++)
        pivot = fc_lesser(sample[s].value, pivot);
    return pivot;
}

// Puts the `rank` smallest values first. Returns the run of equal values that this cuts, if
// any.
static fc_range select_rank(fc_best *items, fc_index count, fc_index rank) {
    fc_index first = 0;
    for (uint64_t state = (uint64_t)count; 0 < rank && rank < count;) {
        double pivot = choose_pivot(items, count, rank, &state);
        fc_index below = partition(items, count, pivot);
        if (below == 0 && (below = partition(items, count, nextafter(pivot, INFINITY))) > rank)
            return (fc_range){first, first + below};
        if (below > rank)
            count = below;
        else
            items += below, first += below, count -= below, rank -= below;
    }
    return (fc_range){0, 0};
}

// Points that tie at the cut are divided by another feature, or the halves would overlap.
static void cut(const ordering *o, fc_best *items, fc_index count, fc_index rank) {
    for (fc_index before = count + 1; rank < count && count < before;) {
        const double *feature = o->points + widest_feature(o, items, count);
        for (fc_index i = 0; i < count; i++)
            items[i].value = feature[items[i].index * o->d];
        fc_range tied = select_rank(items, count, rank);
        before = count, count = fc_length(tied) > o->leaf ? fc_length(tied) : 0;
        items += tied.begin, rank -= tied.begin;
    }
}

static void split(const ordering *o, fc_index cell, fc_index span) {
    fc_range range = fc_chunk(cell, span, o->count);
    cut(o, o->items + range.begin, fc_length(range), span / 2);
    if (span <= TASK_SIZE && span > 2 * o->leaf)
        split(o, 2 * cell, span / 2), split(o, 2 * cell + 1, span / 2);
}

static void split_cell(void *context, fc_index task, int worker) {
    (void)worker;
    const ordering *o = context;
    split(o, task, o->span);
}

void fc_kd_order(fc_job *job, const double *points, fc_index d, fc_best *items, fc_index count,
                 fc_index leaf) {
    ordering o = {points, d, count, leaf, items, leaf};
    while (o.span < count)
        o.span *= 2;
    int workers = fc_start_workers(job, 40 * (double)count);
    for (bool more = count > leaf; more && fc_proceed(job, 0); o.span /= 2) {
        fc_parallel(job, workers, fc_chunks(count, o.span), split_cell, &o);
        more = o.span > TASK_SIZE;
    }
}
