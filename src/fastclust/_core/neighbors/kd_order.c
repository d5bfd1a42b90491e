// The order of a kd-tree's leaves (Bentley 1975), in O(n log n) expected time. Cells split at a
// fixed rank, so the tree is balanced on any data and needs no pointers.
#include "neighbors/kd_order.h"

#include "base/random.h"
#include "base/threads.h"
#include "kernels/kd_walk.h"

enum { FEATURE_SAMPLE = 16, PIVOT_SAMPLE = 127, TASK_SIZE = 4096 };

typedef struct {
    const fc_rows *rows;
    const fc_space *space;
    fc_best *items;
    fc_index count;
    fc_index span; // of the cells being split
} ordering;

// Judged on a sample, which is quick and pays little heed to outliers.
static fc_index widest_feature(const ordering *o, const fc_best *items, fc_index count) {
    const void *sample[FEATURE_SAMPLE];
    for (fc_index s = 0; s < FEATURE_SAMPLE; s++)
        sample[s] =
            fc_row_bytes(o->rows, items[(2 * s + 1) * count / (2 * FEATURE_SAMPLE)].index);
    fc_best widest = {0, 0};
    for (fc_index k = 0; k < o->space->d; k++) {
        const double scale = o->space->scales ? o->space->scales[k] : 1;
        const double first = fc_real_at(sample[0], o->rows->dtype, k);
        double sum = 0;
        double squares = 0;
        for (fc_index s = 1; s < FEATURE_SAMPLE; s++) {
            const double x = (fc_real_at(sample[s], o->rows->dtype, k) - first) * scale;
            sum += x;
            squares += x * x;
        }
        const double minus_variance = sum * sum - FEATURE_SAMPLE * squares;
        widest = fc_better((fc_best){minus_variance, k}, widest);
    }
    return widest.index;
}

// Moves the values below `pivot` to the front, without a branch, and counts them.
static fc_index partition(fc_best *items, fc_index count, double pivot) {
    fc_index below = 0;
    for (fc_index i = 0; i < count; i++) {
        const bool is_below = items[i].value < pivot;
        fc_best item;
        memcpy(&item, &items[i], sizeof item); // as one vector, where `=` would make two moves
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
    if (count < 16 * PIVOT_SAMPLE) { // the median of three
        const double a = items[fc_draw(state, count)].value;
        const double b = items[count / 2].value;
        const double c = items[fc_draw(state, count)].value;
        return fc_greater(fc_lesser(a, b), fc_lesser(fc_greater(a, b), c));
    }
    fc_best sample[PIVOT_SAMPLE];
    for (fc_index s = 0; s < PIVOT_SAMPLE; s++)
        sample[s] = items[fc_draw(state, count)];
    const fc_index aim = rank * PIVOT_SAMPLE / count + (2 * rank < count ? 3 : -3);
    select_rank(sample, PIVOT_SAMPLE, aim);
    double pivot = INFINITY;
    for (fc_index s = aim; s < PIVOT_SAMPLE; s++)
        pivot = fc_lesser(sample[s].value, pivot);
    return pivot;
}

// Puts the `rank` smallest values first. Returns the run of equal values, if any, that has some
// on each side.
static fc_range select_rank(fc_best *items, fc_index count, fc_index rank) {
    uint64_t state = (uint64_t)count;
    fc_index first = 0;
    while (0 < rank && rank < count) {
        const double pivot = choose_pivot(items, count, rank, &state);
        fc_index below = partition(items, count, pivot);
        if (below == 0) { // the pivot is the least, so set its equals apart
            // The next double will not do if the processor takes subnormal numbers for 0.
            below = partition(items, count, nextafter(pivot, INFINITY) + DBL_MIN);
            if (below > rank)
                return (fc_range){first, first + below};
        }
        if (below > rank) {
            count = below;
        } else {
            items += below;
            first += below;
            count -= below;
            rank -= below;
        }
    }
    return (fc_range){0, 0};
}

// The values are finite, even if another thread writes to the rows. For float64 rows on no
// list, a shorter loop keeps more cache misses in flight.
static void read_feature(const fc_rows *rows, fc_index feature, fc_best *items,
                         fc_index count) {
    const bool is_plain = !rows->list && rows->dtype == FC_FLOAT64;
    const double *values = rows->values;
    for (fc_index i = 0; is_plain && i < count; i++)
        items[i].value = fc_lesser(values[items[i].index * rows->d + feature], DBL_MAX);
    for (fc_index i = 0; !is_plain && i < count; i++) {
        const void *row = fc_row_bytes(rows, items[i].index);
        items[i].value = fc_lesser(fc_real_at(row, rows->dtype, feature), DBL_MAX);
    }
}

// Points that tie at the cut are divided by another feature, or the halves would overlap.
static void cut(const ordering *o, fc_best *items, fc_index count, fc_index rank) {
    while (rank < count) {
        const fc_index feature = widest_feature(o, items, count);
        read_feature(o->rows, feature, items, count);
        const fc_range tied = select_rank(items, count, rank);
        if (fc_length(tied) <= FC_LEAF || fc_length(tied) == count)
            return;
        items += tied.begin;
        rank -= tied.begin;
        count = fc_length(tied);
    }
}

// Splits a cell, and if it is small enough to be one task, all the cells below it.
static void split(const ordering *o, fc_index cell, fc_index span) {
    const fc_range range = fc_chunk(cell, span, o->count);
    cut(o, o->items + range.begin, fc_length(range), span / 2);
    if (span <= TASK_SIZE && span > 2 * FC_LEAF) {
        split(o, 2 * cell, span / 2);
        split(o, 2 * cell + 1, span / 2);
    }
}

static void split_cell(void *context, fc_index task, int worker) {
    (void)worker;
    const ordering *o = context;
    split(o, task, o->span);
}

void fc_kd_order(fc_job *job, const fc_rows *rows, const fc_space *space, fc_best *items,
                 fc_index count) {
    ordering o = {rows, space, items, count, .span = FC_LEAF};
    while (o.span < count)
        o.span *= 2;
    const int workers = fc_start_workers(job, 40 * (double)count);
    for (bool more = count > FC_LEAF; more && fc_proceed(job, 0); o.span /= 2) {
        fc_parallel(job, workers, fc_chunks(count, o.span), split_cell, &o);
        more = o.span > TASK_SIZE;
    }
}
