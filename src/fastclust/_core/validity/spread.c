// Centroids, and squared distances from them, in two passes over the rows. O(nd) time.
#include "validity/spread.h"

#include "base/team.h"

typedef struct {
    const double *rows;
    fc_index n, d, per_task;
    const fc_index *clusters;
    double scale;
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
            for (fc_index j = 0; j < s->d; j++) {
                double gap = (x[j] - anchor[j]) * s->scale - offset[j];
                sum += gap * gap;
            }
        }
        s->out.squares[i] = sum;
    }
}

// Adds up each cluster's gaps from its anchor, and each column's widest gap from the first one.
static void add_gaps(const spreading *s, fc_range rows, double *restrict widest) {
    const double *origin = anchor_of(s, 0);
    for (fc_index i = rows.begin; i < rows.end; i++) {
        if (s->clusters[i] < 0)
            continue;
        const double *x = s->rows + i * s->d, *anchor = anchor_of(s, s->clusters[i]);
        double *restrict sums = s->out.offsets + s->clusters[i] * s->d;
        for (fc_index j = 0; j < s->d; j++) {
            sums[j] += x[j] - anchor[j];
            widest[j] = fc_greater(fabs(x[j] - origin[j]), widest[j]);
        }
    }
}

double fc_measure_spread(fc_job *job, const double *rows, fc_index n, fc_index d,
                         const fc_index *clusters, fc_index k, fc_spread out) {
    spreading s = {rows, n, d, 1 + 65536 / (d + 1), clusters, 1, out};
    const fc_index tasks = fc_chunks(n, s.per_task);
    double *widest = FC_ZEROS(job, double, d), reach = 0;
    memset(out.offsets, 0, (size_t)(k * d) * sizeof *out.offsets);
    for (fc_index task = 0; task < tasks && fc_proceed(job, 0); task++)
        add_gaps(&s, fc_chunk(task, s.per_task, n), widest);
    if (fc_failed(job))
        return NAN;

    for (fc_index j = 0; j < d; j++)
        reach = fc_greater(widest[j], reach);
    s.scale = reach > 0x1p400 ? 0x1p-600 : reach < 0x1p-400 ? 0x1p600 : 1;
    bool finite = isfinite(reach);
    for (fc_index at = 0; at < k * d; at++) {
        out.offsets[at] = out.offsets[at] * s.scale / (double)out.sizes[at / d];
        finite &= isfinite(out.offsets[at]) != 0;
    }
    fc_parallel(job, fc_hire(job, (double)(n * d)), tasks, square_rows, &s);
    return finite ? 1 / s.scale : NAN;
}
