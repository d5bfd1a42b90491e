// Each row reads the centres once, where they lie, so its time is that of the memory.
#include "kmeans/few_rows.h"

#include "base/threads.h"
#include "kernels/reductions.h"
#include "kernels/totals.h"

enum { VALUES_PER_TASK = 1 << 18 };

typedef struct {
    const fc_rows *centres;
    fc_index centres_per_task;
    double *row;
    float *rounded_row;
    double *squares; // of the row's distances, by centre
} measurement;

static void measure_centres(void *context, fc_index task, int worker) {
    (void)worker;
    const measurement *m = context;
    const fc_range run = fc_chunk(task, m->centres_per_task, m->centres->n);
    fc_rows part = *m->centres;
    part.values = fc_row_bytes(m->centres, run.begin);
    part.n = fc_length(run);
    if (part.dtype == FC_FLOAT32)
        fc_totals()->rough_distances(&part, m->rounded_row, m->squares + run.begin);
    else
        fc_totals()->inertia(&part, NULL, part.n, m->row, NULL, m->squares + run.begin);
}

// Returns the centre that is nearest despite all rounding, or FC_NONE.
static fc_index clear_winner(const measurement *m, double norm) {
    const fc_index k = m->centres->n;
    const fc_extent all = fc_reductions()->extent(m->squares, k);
    if (!all.finite)
        return FC_NONE;
    const fc_index winner = fc_reductions()->find(m->squares, k, all.low);
    m->squares[winner] = DBL_MAX;
    const double runner_up = sqrt(fc_reductions()->extent(m->squares, k).low);

    // To round the row moves it by 2^-24 of its norm. The same holds for a centre, whose norm
    // is at most the row's plus their distance. The last term is for squares that underflow.
    const double distance = sqrt(all.low);
    const double error =
        2 * fc_rough_error(m->centres->d) * distance + 0x1p-21 * (norm + distance) + 1e-15;
    return runner_up > distance + error ? winner : FC_NONE;
}

void fc_label_few_rows(fc_job *job, const fc_dataset *data, const fc_rows *centres,
                       fc_index *labels) {
    const fc_index k = centres->n, d = centres->d;
    measurement m = {.centres = centres,
                     .centres_per_task = fc_chunks(VALUES_PER_TASK, d),
                     .row = FC_NEW(job, double, d),
                     .rounded_row = FC_NEW(job, float, d),
                     .squares = FC_NEW(job, double, k)};
    const double bytes = (double)(k * d) * (double)fc_dtype_size(centres->dtype);
    const int workers = fc_start_workers(job, 0.01 * bytes * (double)data->rows.n);
    for (fc_index i = 0; i < data->rows.n && !fc_failed(job); i++) {
        fc_get_row(data, i, m.row);
        double square = 0;
        for (fc_index j = 0; j < d; j++) {
            m.rounded_row[j] = (float)m.row[j];
            square += m.row[j] * m.row[j];
        }
        if (!fc_parallel(job, workers, fc_chunks(k, m.centres_per_task), measure_centres, &m))
            return;
        labels[i] = clear_winner(&m, sqrt(square));
        if (labels[i] == FC_NONE)
            fc_fail(job, FC_GAVE_UP);
    }
}
