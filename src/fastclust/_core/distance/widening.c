#include "distance/widening.h"

#include "base/threads.h"
#include "kernels/widen.h"

enum { VALUES_PER_TASK = 1 << 19 };

typedef struct {
    const fc_rows *rows;
    fc_index rows_per_task;
    void *out;
    bool as_float32;
} widening;

static void widen_run(void *context, fc_index task, int worker) {
    (void)worker;
    const widening *w = context;
    const fc_index d = w->rows->d;
    const fc_range run = fc_chunk(task, w->rows_per_task, w->rows->n);
    if (w->as_float32)
        fc_widen()->to_float32(w->rows, run, (float *)w->out + run.begin * d, d);
    else
        fc_widen()->to_float64(w->rows, run, (double *)w->out + run.begin * d, d);
}

void fc_widen_rows(fc_job *job, const fc_rows *rows, void *out, bool as_float32) {
    widening w = {rows, 1 + VALUES_PER_TASK / (rows->d + 1), out, as_float32};
    const int workers = fc_start_workers(job, (double)(rows->n * rows->d));
    fc_parallel(job, workers, fc_chunks(rows->n, w.rows_per_task), widen_run, &w);
}
