// Centroids, and squared distances from them, in two passes over the rows. O(nd) time.
#include "validity/spread.h"

#include "base/team.h"

typedef struct {
    const double *rows;
    fc_index n, d, per_task;
    const fc_index *clusters;
    fc_spread out;
} spreading;

static const double *anchor_of(const spreading *s, fc_index cluster) {
    return s->rows + s->out.anchors[cluster] * s->d;
}

static void square_rows(void *context, fc_index task, int worker) {
    (void)worker;
    const spreading *s = context;
    fc_range rows = fc_chunk(task, s->per_task, s->n);
    for (fc_index i = rows.begin; i < rows.end; i++) {
        double sum = 0;
        if (s->clusters[i] >= 0) {
            const double *x = s->rows + i * s->d, *anchor = anchor_of(s, s->clusters[i]);
            const double *offset = s->out.offsets + s->clusters[i] * s->d;
            const double scale = 1 / s->out.units[s->clusters[i]];
            for (fc_index j = 0; j < s->d; j++) {
                double gap = (x[j] - anchor[j]) * scale - offset[j];
                sum += gap * gap;
            }
        }
        s->out.squares[i] = sum;
    }
}

// Finds the sum and the widest of each cluster's gaps from its anchor, by column.
static void add_gaps(const spreading *s, fc_range rows, double *reaches) {
    for (fc_index i = rows.begin; i < rows.end; i++) {
        if (s->clusters[i] < 0)
            continue;
        const double *x = s->rows + i * s->d, *anchor = anchor_of(s, s->clusters[i]);
        double *restrict sums = s->out.offsets + s->clusters[i] * s->d;
        double *restrict widest = reaches + s->clusters[i] * s->d;
        for (fc_index j = 0; j < s->d; j++) {
            double gap = x[j] - anchor[j];
            sums[j] += gap, widest[j] = fc_greater(fabs(gap), widest[j]);
        }
    }
}

void fc_measure_spread(fc_job *job, const double *rows, fc_index n, fc_index d,
                       const fc_index *clusters, fc_index k, fc_spread out) {
    spreading s = {rows, n, d, 1 + 65536 / (d + 1), clusters, out};
    const fc_index tasks = fc_chunks(n, s.per_task);
    double *reaches = FC_ZEROS(job, double, (k * d));
    memset(out.offsets, 0, (size_t)(k * d) * sizeof *out.offsets);
    for (fc_index task = 0; task < tasks && fc_proceed(job, 0); task++)
        add_gaps(&s, fc_chunk(task, s.per_task, n), reaches);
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
    fc_parallel(job, fc_hire(job, (double)(n * d)), tasks, square_rows, &s);
}
