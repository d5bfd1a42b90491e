// Centroids, and squared distances from them, in two passes over the rows. O(nd) time.
#include "validity/spread.h"

#include "base/threads.h"

enum { STRANDS = 8, SLICE = 256 }; // sums along a row; the fewest columns worth a worker

typedef struct {
    fc_job *job;
    const double *rows;
    fc_index n, d, per_task, width;
    const fc_index *clusters;
    fc_spread out;
    double *reaches;
} spreading;

static const double *anchor_of(const spreading *s, fc_index cluster) {
    return s->rows + s->out.anchors[cluster] * s->d;
}

static double square_of(const spreading *s, const double *x, fc_index cluster) {
    const double *anchor = anchor_of(s, cluster), *offset = s->out.offsets + cluster * s->d;
    const double scale = 1 / s->out.units[cluster];
    double sums[STRANDS] = {0}, sum = 0;
    fc_index j = 0;
    for (; j + STRANDS <= s->d; j += STRANDS)
        for (int strand = 0; strand < STRANDS; strand++) {
            double gap = (x[j + strand] - anchor[j + strand]) * scale - offset[j + strand];
            sums[strand] += gap * gap;
        }
    for (int strand = 0; j > 0 && strand < STRANDS; strand++)
        sum += sums[strand];
    for (; j < s->d; j++) {
        double gap = (x[j] - anchor[j]) * scale - offset[j];
        sum += gap * gap;
    }
    return sum;
}

static void square_rows(void *context, fc_index task, int worker) {
    (void)worker;
    const spreading *s = context;
    fc_range rows = fc_chunk(task, s->per_task, s->n);
    for (fc_index i = rows.begin; i < rows.end; i++)
        s->out.squares[i] =
            s->clusters[i] < 0 ? 0 : square_of(s, s->rows + i * s->d, s->clusters[i]);
    fc_advance(s->job, fc_length(rows) * s->d);
}

// Finds the sum and the widest of each cluster's gaps from its anchor, in some columns.
static void add_gaps(const spreading *s, fc_range rows, fc_range columns) {
    for (fc_index i = rows.begin; i < rows.end; i++) {
        if (s->clusters[i] < 0)
            continue;
        const double *x = s->rows + i * s->d, *anchor = anchor_of(s, s->clusters[i]);
        double *restrict sums = s->out.offsets + s->clusters[i] * s->d;
        double *restrict widest = s->reaches + s->clusters[i] * s->d;
        for (fc_index j = columns.begin; j < columns.end; j++) {
            double gap = x[j] - anchor[j];
            sums[j] += gap, widest[j] = fc_greater(fabs(gap), widest[j]);
        }
    }
    fc_advance(s->job, fc_length(rows) * fc_length(columns));
}

// Workers share out the columns, so each sum takes its terms in row order.
static void add_slice(void *context, fc_index task, int worker) {
    const spreading *s = context;
    for (fc_index run = 0; run * s->per_task < s->n && fc_proceed(s->job, worker); run++)
        add_gaps(s, fc_chunk(run, s->per_task, s->n), fc_chunk(task, s->width, s->d));
}

void fc_measure_spread(fc_job *job, const double *rows, fc_index n, fc_index d,
                       const fc_index *clusters, fc_index k, fc_spread out) {
    const int workers = fc_start_workers(job, (double)(n * d) / 2);
    const fc_index width = fc_max(fc_chunks(d, workers), SLICE);
    double *reaches = FC_ZEROS(job, double, (k * d));
    spreading s = {job, rows, n, d, 1 + 65536 / (d + 1), width, clusters, out, reaches};
    memset(out.offsets, 0, (size_t)(k * d) * sizeof *out.offsets);
    fc_expect(job, 2 * n * d);
    fc_parallel(job, workers, fc_chunks(d, width), add_slice, &s);
    if (fc_failed(job))
        return;

    for (fc_index c = 0; c < k; c++) {
        double reach = 0;
        for (fc_index at = c * d; at < (c + 1) * d; at++)
            reach = fc_greater(reaches[at], reach);
        out.units[c] = reach > 0x1p400 ? 0x1p600 : reach < 0x1p-400 ? 0x1p-600 : 1;
        for (fc_index at = c * d; at < (c + 1) * d; at++)
            out.offsets[at] = out.offsets[at] / out.units[c] / (double)out.sizes[c];
    }
    fc_parallel(job, workers, fc_chunks(n, s.per_task), square_rows, &s);
}
