// Sums that round are cut into blocks by the shape of the data alone, and added in order.
#include "kmeans/summary.h"

#include "base/threads.h"
#include "kernels/distance.h"
#include "kmeans/sparse.h"

enum { BLOCK_VALUES = 1 << 16, SHORT_ROW = 32 };

static fc_index block_rows(const fc_dataset *data) {
    return fc_round_up(fc_max(BLOCK_VALUES / data->rows.d, 128), FC_ACCUMULATORS);
}

static fc_range rows_of(const fc_dataset *data, fc_index block) {
    return fc_chunk(block, block_rows(data), data->rows.n);
}

typedef struct {
    const fc_dataset *data;
    fc_reader *readers;
    fc_index joined; // short rows are read this many at a time, as if they were one
    fc_index width;  // of such a row, padded
    double *origin;
    double *sums;        // by block: the deviations from the origin, and then their squares
    fc_magnitudes *seen; // by block
    fc_index first;      // the block that those two arrays begin with
} moment_sums;

static void add_block_moments(void *context, fc_index task, int worker) {
    const moment_sums *m = context;
    const fc_range rows = rows_of(m->data, m->first + task);
    const fc_rows *x = fc_read_block(&m->readers[worker], rows);
    const fc_index whole = fc_length(rows) / m->joined;
    fc_rows joined = *x;
    joined.n /= m->joined;
    joined.d *= m->joined;
    double *sums = m->sums + 2 * task * m->width, *squares = sums + m->width;
    memset(sums, 0, (size_t)(2 * m->width) * sizeof(double));
    m->seen[task] = (fc_magnitudes){INFINITY, 0};
    fc_totals()->moments(&joined, (fc_range){0, whole}, m->origin, sums, squares,
                         &m->seen[task]);
    for (fc_index j = x->d; j < joined.d; j++) {
        sums[j % x->d] += sums[j];
        squares[j % x->d] += squares[j];
    }
    const fc_range rest = {whole * m->joined, fc_length(rows)};
    fc_totals()->moments(x, rest, m->origin, sums, squares, &m->seen[task]);
}

fc_magnitudes fc_column_moments(fc_job *job, const fc_dataset *data, double *means,
                                double *squares) {
    if (fc_is_sparse(&data->rows))
        return fc_sparse_moments(job, &data->rows, means, squares);
    const fc_index n = data->rows.n, d = data->rows.d, blocks = fc_chunks(n, block_rows(data));
    const fc_index joined = d < SHORT_ROW ? FC_ACCUMULATORS : 1;
    const fc_index width = fc_round_up(joined * d, FC_ACCUMULATORS);
    const int workers =
        fc_start_workers(job, (double)n * (0.2 * (double)d + fc_read_cost(data)));
    const fc_index wave = fc_min(blocks, 64 * workers); // blocks whose sums are held at once
    double *total = FC_ZEROS(job, double, 2 * width);
    moment_sums m = {.data = data,
                     .readers = fc_new_readers(job, data, workers, block_rows(data)),
                     .joined = joined,
                     .width = width,
                     .origin = FC_ZEROS(job, double, fc_origin_length(width)),
                     .sums = FC_NEW(job, double, 2 * wave * width),
                     .seen = FC_NEW(job, fc_magnitudes, wave)};
    fc_magnitudes all = {INFINITY, 0};
    fc_find_origin(job, data, m.origin);
    if (fc_failed(job))
        return all;
    for (fc_index j = d; j < joined * d; j++)
        m.origin[j] = m.origin[j - d];
    for (; m.first < blocks; m.first += wave) {
        const fc_index count = fc_min(wave, blocks - m.first);
        if (!fc_parallel(job, workers, count, add_block_moments, &m))
            return all;
        for (fc_index block = 0; block < count; block++) {
            all.smallest = fc_lesser(m.seen[block].smallest, all.smallest);
            all.largest = fc_greater(m.seen[block].largest, all.largest);
            for (fc_index j = 0; j < 2 * width; j++)
                total[j] += m.sums[2 * block * width + j];
        }
    }
    *squares = 0;
    for (fc_index j = 0; j < d; j++) {
        const double offset = total[j] / (double)n;
        means[j] = m.origin[j] + offset;
        *squares += fc_greater(0, total[width + j] - offset * total[j]);
    }
    return all;
}

typedef struct {
    fc_cluster_totals clusters;
    fc_index run; // clusters in a task
    double *means, *shifts;
    bool *has_weight;
} averaging;

// Scales a mean to length 1. False if its rows cancel, or if it is the old centre, which
// another rounding could only disturb.
static bool take_direction(double *mean, const double *old, fc_index d) {
    fc_index same = 0;
    while (same < d && mean[same] == old[same])
        same++;
    fc_distance()->unit_rows(mean, 1, d, NULL, false, mean);
    return same < d && !isnan(mean[0]);
}

static void average_clusters(void *context, fc_index run, int worker) {
    (void)worker;
    const averaging *a = context;
    const fc_cluster_totals *all = &a->clusters;
    const fc_index d = all->d, size = all->grid.levels * fc_total_width(d);
    const fc_range clusters = fc_chunk(run, a->run, all->old.count);
    for (fc_index c = clusters.begin; c < clusters.end; c++) {
        const double *old = all->old.values + c * d;
        double *mean = a->means + c * d;
        a->has_weight[c] = fc_totals()->mean(all->grid, all->totals + c * size, d, mean);
        if (!a->has_weight[c] || (all->is_spherical && !take_direction(mean, old, d)))
            memcpy(mean, old, (size_t)d * sizeof(double));
        a->shifts[c] = fc_totals()->squared_distance(old, mean, d);
    }
}

double fc_cluster_means(fc_job *job, fc_cluster_totals clusters, double *means,
                        bool *has_weight) {
    const fc_index k = clusters.old.count, d = clusters.d;
    averaging a = {.clusters = clusters,
                   .run = fc_chunks(4096, d),
                   .means = means,
                   .shifts = FC_NEW(job, double, k),
                   .has_weight = has_weight};
    const int workers = fc_start_workers(job, (double)(k * d));
    double shift = 0;
    if (fc_parallel(job, workers, fc_chunks(k, a.run), average_clusters, &a))
        for (fc_index c = 0; c < k; c++)
            shift += a.shifts[c];
    if (!isfinite(shift)) // the rows were finite and in range when they were checked
        fc_fail(job, FC_CHANGED);
    return shift;
}

typedef struct {
    const fc_dataset *data;
    fc_reader *readers;
    const double *centres;
    const fc_index *labels;
    double *distances, *sums;
} inertia_sums;

static void add_block_inertia(void *context, fc_index block, int worker) {
    const inertia_sums *s = context;
    const fc_range rows = rows_of(s->data, block);
    fc_reader *reader = &s->readers[worker];
    fc_read_block(reader, rows);
    s->sums[block] = fc_totals()->inertia(&reader->rows, reader->weights, fc_length(rows),
                                          s->centres, s->labels ? s->labels + rows.begin : NULL,
                                          s->distances ? s->distances + rows.begin : NULL);
}

double fc_inertia(fc_job *job, const fc_dataset *data, fc_targets centres,
                  const fc_index *labels, double *distances) {
    if (fc_is_sparse(&data->rows))
        return fc_sparse_inertia(job, data, centres, labels, distances);
    const fc_index blocks = fc_chunks(data->rows.n, block_rows(data));
    const double row_cost = 0.3 * (double)(data->rows.d + 4) + fc_read_cost(data);
    const int workers = fc_start_workers(job, (double)data->rows.n * row_cost);
    inertia_sums s = {.data = data,
                      .readers = fc_new_readers(job, data, workers, block_rows(data)),
                      .centres = centres.values,
                      .labels = labels,
                      .distances = distances,
                      .sums = FC_NEW(job, double, blocks)};
    double sum = 0;
    if (fc_parallel(job, workers, blocks, add_block_inertia, &s))
        for (fc_index block = 0; block < blocks; block++)
            sum += s.sums[block];
    return sum;
}
