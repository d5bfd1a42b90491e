#include "distance/metric.h"

#include <fenv.h>

#include "base/threads.h"
#include "kernels/sparse.h"
#include "kernels/widen.h"

enum { OUT_OF_RANGE = FE_OVERFLOW | FE_UNDERFLOW };

const fc_formula *fc_find_formula(const char *name) {
    const fc_formula *const *formula = fc_distance()->formulas;
    while (*formula && strcmp((*formula)->name, name) != 0)
        formula++;
    return *formula;
}

static void set_trusted_range(fc_metric *metric, fc_weakness weakness, double heaviest) {
    if (weakness == FC_CLOSE_ROWS_CANCEL) {
        // A dot product errs by about sqrt(d) roundings, which must stay under 1e-12 of it.
        metric->trusted = fc_greater(0x1p-11 * sqrt((double)metric->d), 0x1p-10);
        metric->always_recompute = true;
    } else if (weakness == FC_POWERS_LEAVE_RANGE) {
        // A large weight lifts an underflowed term among sums that raise no flag of their own.
        metric->always_recompute = heaviest > 1024;
        const double least_sum = metric->always_recompute ? DBL_MIN * heaviest : DBL_MIN;
        metric->trusted = fc_greater(pow(least_sum, 1 / metric->p), DBL_TRUE_MIN);
    }
}

bool fc_metric_init(fc_metric *metric, const char *name, fc_mode mode, fc_index d,
                    fc_index features, const double *weights, double p) {
    const fc_formula *formula = fc_find_formula(name);
    if (!formula || !formula->tile[mode] || (formula->columns && formula->columns != d))
        return false;
    *metric = (fc_metric){
        .d = d,
        .weights = weights,
        .total = weights ? 0 : (double)features,
        .is_packed = features > d,
        .p = formula->p ? formula->p : p,
        .geometry = mode == FC_OMIT_NAN ? FC_NO_GEOMETRY : formula->geometry,
        .cost = 0.4 + 0.03 * formula->cost * (double)d * (mode == FC_OMIT_NAN ? 3 : 1),
        .tile = formula->tile[mode],
        .recompute = formula->careful ? formula->careful->tile[mode] : NULL,
    };
    double heaviest = 0;
    for (fc_index k = 0; weights && k < d; k++) {
        metric->total += weights[k];
        heaviest = fc_greater(weights[k], heaviest);
        if (!(weights[k] >= 0)) // as under an indefinite quadratic form
            metric->geometry = FC_NO_GEOMETRY;
    }
    set_trusted_range(metric, formula->weakness, heaviest);
    return true;
}

// The processor's sticky flags tell for free whether any power left the range of a double.
void fc_measure(const fc_metric *metric, const double *const *rows, fc_index n_rows,
                const double *panels, fc_index n_columns, double *const *out,
                fc_index diagonal) {
    const bool watch = metric->recompute && !metric->always_recompute;
    if (watch && fetestexcept(OUT_OF_RANGE))
        feclearexcept(OUT_OF_RANGE);
    metric->tile(metric, rows, n_rows, panels, n_columns, out);
    for (fc_index r = 0; diagonal != FC_NONE && r < n_rows; r++)
        out[r][diagonal + r] = 1; // a zero would be recomputed
    if (metric->always_recompute || (watch && fetestexcept(OUT_OF_RANGE)))
        metric->recompute(metric, rows, n_rows, panels, n_columns, out);
}

typedef struct {
    const fc_rows *rows;
    const double *weights;
    bool centre;
    double *out;
    fc_index rows_per_task;
} scaling;

static void scale_rows(void *context, fc_index task, int worker) {
    (void)worker;
    const scaling *s = context;
    const fc_rows *rows = s->rows;
    const fc_range run = fc_chunk(task, s->rows_per_task, rows->n);
    if (!fc_is_sparse(rows)) {
        double *out = s->out + run.begin * rows->d;
        const double *from = fc_float64_run(rows, run, out);
        fc_distance()->unit_rows(from, fc_length(run), rows->d, s->weights, s->centre, out);
        return;
    }
    for (fc_index i = run.begin; i < run.end; i++)
        fc_sparse()->unit_row(fc_nonzeros(rows, i), rows->d, s->weights,
                              s->out + rows->starts[i]);
}

void fc_unit_rows(fc_job *job, const fc_rows *rows, const double *weights, bool centre,
                  double *out) {
    const fc_index n = rows->n;
    const fc_index length = fc_is_sparse(rows) ? rows->starts[n] / fc_max(n, 1) : rows->d;
    scaling s = {rows, weights, centre, out, .rows_per_task = 1 + 65536 / (length + 16)};
    const int workers = fc_start_workers(job, 0.3 * (double)n * (double)(length + 12));
    fc_parallel(job, workers, fc_chunks(n, s.rows_per_task), scale_rows, &s);
}
