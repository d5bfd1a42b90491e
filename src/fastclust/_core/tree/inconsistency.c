// Inconsistency coefficients (Zahn 1971). O(n) at a fixed depth.
//
// Thresholds often fall exactly on a coefficient, so the sums are SciPy's: children before
// their parent, left before right, and the variance from the raw moments.
#include "tree/inconsistency.h"

#include "base/safe_scale.h"

enum { MEAN, DEVIATION, COUNT, SCORE, COLUMNS }; // of the result
enum { HEIGHTS_BETWEEN_POLLS = 1 << 16 };

typedef struct {
    fc_index merge, level;
} visit;

// Lists the merges within `depth` levels of `top`, parents first and right before left.
static fc_index list_below(const fc_tree *tree, fc_index top, fc_index depth, visit *stack,
                           double *heights) {
    fc_index count = 0, pending = 1;
    stack[0] = (visit){top, 1};
    while (pending > 0) {
        visit v = stack[--pending];
        heights[count++] = tree->heights[v.merge];
        for (int side = 0; side < 2 && v.level < depth; side++) {
            fc_index child = tree->children[2 * v.merge + side] - tree->n;
            if (child >= 0)
                stack[pending++] = (visit){child, v.level + 1};
        }
    }
    return count;
}

// The first height is the merge's own.
static void summarize(const double *heights, fc_index count, double *out) {
    const double m = (double)count;
    out[COUNT] = m;
    if (heights[0] == INFINITY) {
        out[MEAN] = out[DEVIATION] = out[SCORE] = INFINITY;
        return;
    }
    double largest = 0;
    for (fc_index i = 0; i < count; i++)
        largest = fc_greater(fabs(heights[i]), largest);
    const double scale = fc_safe_scale(largest);
    double sum = 0, squares = 0;
    for (fc_index i = count - 1; i >= 0; i--) {
        const double height = heights[i] * scale;
        sum += height;
        squares += height * height;
    }
    const double variance = count > 1 ? (squares - sum * sum / m) / (m - 1) : 0;
    const double deviation = variance > 0 ? sqrt(variance) : 0;
    out[MEAN] = sum / m / scale;
    out[DEVIATION] = deviation / scale;
    out[SCORE] = deviation > 0 ? (heights[0] * scale - sum / m) / deviation : 0;
}

void fc_inconsistency(fc_job *job, const fc_tree *tree, fc_index depth, double *R) {
    visit *stack = FC_NEW(job, visit, tree->n);
    double *heights = FC_NEW(job, double, tree->n);
    fc_index since_poll = 0;
    for (fc_index k = 0; k < tree->n - 1 && !fc_failed(job); k++) {
        const fc_index count = list_below(tree, k, depth, stack, heights);
        summarize(heights, count, R + COLUMNS * k);
        since_poll += count;
        if (since_poll > HEIGHTS_BETWEEN_POLLS) {
            since_poll = 0;
            fc_proceed(job, 0);
        }
    }
}
