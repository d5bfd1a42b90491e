// Inconsistency coefficients (Zahn 1971). O(n) at a fixed depth.
//
// Thresholds often fall exactly on a coefficient, so the sums are SciPy's: children before
// their parent, left before right, and the variance from the raw moments.
#include "tree/tree.h"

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

static void summarize(const double *heights, fc_index count, double *r) {
    double size = 0, sum = 0, squares = 0, m = (double)count;
    for (fc_index i = 0; i < count; i++)
        size = fc_greater(fabs(heights[i]), size);
    double scale = size > 0x1p400 ? 0x1p-600 : size < 0x1p-400 ? 0x1p600 : 1; // changes no bit
    for (fc_index i = count - 1; i >= 0; i--) {
        double height = heights[i] * scale;
        sum += height, squares += height * height;
    }
    double variance = count > 1 ? (squares - sum * sum / m) / (m - 1) : 0;
    double spread = variance > 0 ? sqrt(variance) : 0;
    r[0] = sum / m / scale, r[1] = spread / scale, r[2] = m;
    r[3] = spread > 0 ? (heights[0] * scale - sum / m) / spread : 0;
}

void fc_inconsistency(fc_job *job, const fc_tree *tree, fc_index depth, double *R) {
    visit *stack = FC_NEW(job, visit, tree->n);
    double *heights = FC_NEW(job, double, tree->n);
    for (fc_index k = 0, work = 0; k < tree->n - 1 && !fc_failed(job); k++) {
        fc_index count = list_below(tree, k, depth, stack, heights);
        summarize(heights, count, R + 4 * k);
        if ((work += count) > 1 << 16)
            work = 0, fc_proceed(job, 0);
    }
}
