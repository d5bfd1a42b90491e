// Cophenetic distances (Sokal and Rohlf 1962). O(n^2) time on any shape of tree, O(n) memory.
//
// Put the leaves in the dendrogram's order. Each boundary between two neighbours belongs to one
// merge, and the distance between two leaves is the highest boundary between them: a range
// maximum. The order is cut into a few segments, and the maximum from each segment to every
// leaf is computed beforehand. To reach a leaf in another segment, a row then only combines
// that with the maximum on its own way out, to the left or right. So the result is written
// once, in order and with no look-ups, and is correlated while it is still in cache.
#include "tree/cophenet.h"

#include "base/threads.h"

enum { MAX_SEGMENTS = 32, MIN_SEGMENT_LENGTH = 16 };
enum { MAX_TASK_SIZE = 1 << 22 }; // distances: many huge pages, so that few are shared

typedef struct {
    fc_job *job;
    const fc_tree *tree;
    const fc_correlation *correlation;
    double *out;
    fc_index rows_a_task;

    // Under inversions, the merge that joins two leaves is the last one between them, but not
    // always the highest. Boundaries then hold the merges' numbers in place of their heights.
    bool by_number;
    double *boundaries;  // boundary p lies between positions p - 1 and p
    fc_index *positions; // by row

    fc_index segment_length;
    fc_index *members;    // each segment's rows, in ascending order
    double *from_segment; // by segment, then row
    double *scratch;      // 2n for each worker
} cophenetic;

// The highest boundary on the way from `inner` to each other position of `outer`.
static void running_maxima(const double *boundaries, fc_range inner, fc_range outer,
                           double *by_position) {
    double highest = -INFINITY;
    for (fc_index p = inner.end; p < outer.end; p++) {
        highest = fc_greater(boundaries[p], highest);
        by_position[p] = highest;
    }
    highest = -INFINITY;
    for (fc_index p = inner.begin; p > outer.begin; p--) {
        highest = fc_greater(boundaries[p], highest);
        by_position[p - 1] = highest;
    }
}

// Writes the distances from `row` to all later rows. `y` is only prefetched.
static void write_row(const cophenetic *c, fc_index row, double *by_position, double *out,
                      const double *y) {
    const fc_index n = c->tree->n, next = row + 1;
    const fc_index position = c->positions[row];
    const fc_index number = position / c->segment_length;
    const fc_range segment = fc_chunk(number, c->segment_length, n);
    by_position[position] = -INFINITY;
    running_maxima(c->boundaries, (fc_range){position, position + 1}, segment, by_position);

    const fc_segment_exits exits = {
        .position = position,
        .left = by_position[segment.begin],
        .right = by_position[segment.end - 1],
    };
    fc_cophenet()->fill_row(c->from_segment + number * n + next, c->positions + next, exits,
                            n - next, out, y);
    // That was wrong for the rows of its own segment.
    for (const fc_index *member = c->members + segment.end - 1; *member > row; member--)
        out[*member - next] = by_position[c->positions[*member]];
    if (c->by_number)
        for (fc_index j = 0; j < n - next; j++)
            out[j] = c->tree->heights[(fc_index)out[j]];
}

static void write_row_block(void *context, fc_index task, int worker) {
    const cophenetic *c = context;
    const fc_correlation *correlation = c->correlation;
    const fc_index n = c->tree->n;
    const fc_range rows = fc_chunk(task, c->rows_a_task, n - 1);
    double *by_position = c->scratch + 2 * worker * n;
    double *widened = by_position + n;
    for (fc_index row = rows.begin; row < rows.end; row++) {
        double *z = c->out + (fc_condensed_row(n, row) + row + 1);
        if (!correlation) {
            write_row(c, row, by_position, z, z);
            continue;
        }
        const fc_index count = n - row - 1;
        const fc_index offset = fc_stored_row(correlation->y, row) + row + 1;
        const double *y = fc_stored_run(correlation->y, offset, count, widened);
        write_row(c, row, by_position, z, y);
        fc_cophenet()->add_moments(y, correlation->for_y, z, correlation->for_z, count,
                                   correlation->moments + FC_MOMENTS * row);
    }
    fc_advance(c->job, fc_pairs(n - rows.begin) - fc_pairs(n - rows.end));
}

static bool has_inversion(const fc_tree *tree) {
    for (fc_index k = 0; k < tree->n - 1; k++)
        for (int side = 0; side < 2; side++) {
            const fc_index below = tree->children[2 * k + side] - tree->n;
            if (below >= 0 && tree->heights[below] > tree->heights[k])
                return true;
        }
    return false;
}

static void prepare_segments(const cophenetic *c) {
    const fc_tree *tree = c->tree;
    const fc_index n = tree->n, length = c->segment_length;
    fc_tree_starts(tree, NULL, c->positions);
    for (fc_index k = 0; k < n - 1; k++) {
        const fc_index right_child = tree->children[2 * k + 1];
        c->boundaries[c->positions[right_child]] = c->by_number ? (double)k : tree->heights[k];
    }
    fc_index listed[MAX_SEGMENTS] = {0};
    for (fc_index row = 0; row < n; row++) {
        const fc_index segment = c->positions[row] / length;
        c->members[segment * length + listed[segment]++] = row;
    }
    for (fc_index segment = 0; segment * length < n; segment++) {
        running_maxima(c->boundaries, fc_chunk(segment, length, n), (fc_range){0, n},
                       c->scratch);
        for (fc_index row = 0; row < n; row++)
            c->from_segment[segment * n + row] = c->scratch[c->positions[row]];
    }
}

void fc_cophenetic(fc_job *job, const fc_tree *tree, const fc_correlation *correlation,
                   double *out) {
    const fc_index n = tree->n;
    const fc_index segment_length = fc_max(fc_chunks(n, MAX_SEGMENTS), MIN_SEGMENT_LENGTH);
    const int workers = fc_start_workers(job, 0.4 * (double)fc_pairs(n));
    cophenetic c = {
        .job = job,
        .tree = tree,
        .correlation = correlation,
        .out = out,
        .rows_a_task = 1 + fc_min(MAX_TASK_SIZE / n, n / (8 * workers)),
        .by_number = has_inversion(tree),
        .boundaries = FC_NEW(job, double, n),
        .positions = FC_NEW(job, fc_index, 2 * n - 1),
        .segment_length = segment_length,
        .members = FC_NEW(job, fc_index, n),
        .from_segment = FC_NEW(job, double, (fc_chunks(n, segment_length) * n)),
        .scratch = FC_ZEROS(job, double, (2 * workers * n)),
    };
    if (fc_failed(job))
        return;
    prepare_segments(&c);
    fc_expect(job, fc_pairs(n));
    fc_parallel(job, workers, fc_chunks(n - 1, c.rows_a_task), write_row_block, &c);
}
