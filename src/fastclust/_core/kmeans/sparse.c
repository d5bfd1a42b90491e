#include "kmeans/sparse.h"

#include "base/threads.h"

enum { BLOCK_ROWS = 2048 };

fc_sparse_panel *fc_plan_sparse_panels(fc_arena *arena, fc_index k, fc_index d) {
    const fc_index count = fc_chunks(k, FC_SPARSE_LANES);
    fc_sparse_panel *panels = fc_arena_array(arena, count, sizeof *panels);
    for (fc_index p = 0; p < count; p++) {
        fc_sparse_panel panel = {0};
        panel.lines = fc_arena_array(arena, d, sizeof(int32_t));
        panel.columns = fc_arena_array(arena, d + 2, sizeof(int32_t));
        panel.values = fc_arena_array(arena, (d + 1) * FC_SPARSE_LANES, sizeof(double));
        if (panels)
            panels[p] = panel;
    }
    return panels;
}

typedef struct {
    fc_targets centres;
    fc_index d;
    fc_sparse_panel *panels;
} packing;

static void pack_panel(void *context, fc_index panel, int worker) {
    (void)worker;
    const packing *p = context;
    const fc_range own = fc_chunk(panel, FC_SPARSE_LANES, p->centres.count);
    const fc_targets centres = {p->centres.values + own.begin * p->d, fc_length(own)};
    fc_sparse_centres()->pack(centres, p->d, &p->panels[panel]);
}

void fc_pack_sparse_panels(fc_job *job, fc_targets centres, fc_index d,
                           fc_sparse_panel *panels) {
    const int workers = fc_start_workers(job, (double)(centres.count * d));
    fc_parallel(job, workers, fc_chunks(centres.count, FC_SPARSE_LANES), pack_panel,
                &(packing){centres, d, panels});
}

fc_magnitudes fc_sparse_moments(fc_job *job, const fc_rows *x, double *means, double *squares) {
    fc_magnitudes seen = {INFINITY, 0};
    fc_index *counts = FC_ZEROS(job, fc_index, x->d);
    memset(means, 0, (size_t)x->d * sizeof(double));
    for (fc_index i = 0; i < x->n && (i % BLOCK_ROWS || fc_proceed(job, 0)); i++) {
        const fc_sparse_row row = fc_nonzeros(x, i);
        for (fc_index e = 0; e < row.count; e++) {
            const double size = fabs(row.values[e]);
            seen.smallest = fc_lesser(size > 0 ? size : INFINITY, seen.smallest);
            seen.largest = fc_greater(size, seen.largest);
            means[row.columns[e]] += row.values[e];
            counts[row.columns[e]]++;
        }
    }
    double sum = 0;
    for (fc_index j = 0; j < x->d && !fc_failed(job); j++) {
        means[j] /= (double)x->n;
        sum += (double)(x->n - counts[j]) * means[j] * means[j];
    }
    for (fc_index i = 0; i < x->n && (i % BLOCK_ROWS || fc_proceed(job, 0)); i++) {
        const fc_sparse_row row = fc_nonzeros(x, i);
        for (fc_index e = 0; e < row.count; e++) {
            const double deviation = row.values[e] - means[row.columns[e]];
            sum += deviation * deviation;
        }
    }
    *squares = sum;
    return seen;
}

// The sum of a centre's squares in twice the precision, so that a row can take its own columns
// out again without losing digits.
typedef struct {
    double high, low;
    fc_index nonzeros;
} square_sum;

// By Knuth's two-sum.
static void add_square(square_sum *sum, double value, int sign) {
    const double term = sign * value * value;
    const double high = sum->high + term;
    const double from_term = high - sum->high;
    sum->low += (sum->high - (high - from_term)) + (term - from_term);
    sum->high = high;
    sum->nonzeros += value != 0 ? sign : 0;
}

typedef struct {
    const fc_dataset *data;
    const double *centres;
    const fc_index *labels;
    square_sum *norms; // by centre
    double *distances, *sums;
} inertia_sums;

static void add_centre_squares(void *context, fc_index centre, int worker) {
    (void)worker;
    const inertia_sums *s = context;
    const double *values = s->centres + centre * s->data->rows.d;
    square_sum sum = {0};
    for (fc_index j = 0; j < s->data->rows.d; j++)
        add_square(&sum, values[j], 1);
    s->norms[centre] = sum;
}

static double squared_distance(fc_sparse_row row, const double *centre, square_sum rest) {
    double sum = 0;
    for (fc_index e = 0; e < row.count; e++) {
        const double value = centre[row.columns[e]];
        sum += (row.values[e] - value) * (row.values[e] - value);
        add_square(&rest, value, -1);
    }
    if (rest.nonzeros == 0)
        return sum;
    return isfinite(rest.high) ? sum + fc_greater(rest.high + rest.low, 0) : INFINITY;
}

static void add_block_inertia(void *context, fc_index block, int worker) {
    (void)worker;
    const inertia_sums *s = context;
    const fc_rows *x = &s->data->rows;
    const fc_range rows = fc_chunk(block, BLOCK_ROWS, x->n);
    double sum = 0;
    for (fc_index i = rows.begin; i < rows.end; i++) {
        const fc_index label = s->labels[i];
        const double distance =
            squared_distance(fc_nonzeros(x, i), s->centres + label * x->d, s->norms[label]);
        sum += s->data->weights ? s->data->weights[i] * distance : distance;
        if (s->distances)
            s->distances[i] = distance;
    }
    s->sums[block] = sum;
}

double fc_sparse_inertia(fc_job *job, const fc_dataset *data, fc_targets centres,
                         const fc_index *labels, double *distances) {
    const fc_rows *x = &data->rows;
    const fc_index blocks = fc_chunks(x->n, BLOCK_ROWS);
    const int workers =
        fc_start_workers(job, (double)(centres.count * x->d + 3 * x->n * fc_row_length(x)));
    inertia_sums s = {.data = data,
                      .centres = centres.values,
                      .labels = labels,
                      .norms = FC_NEW(job, square_sum, centres.count),
                      .distances = distances,
                      .sums = FC_NEW(job, double, blocks)};
    fc_parallel(job, workers, centres.count, add_centre_squares, &s);
    double sum = 0;
    if (fc_parallel(job, workers, blocks, add_block_inertia, &s))
        for (fc_index block = 0; block < blocks; block++)
            sum += s.sums[block];
    return sum;
}
