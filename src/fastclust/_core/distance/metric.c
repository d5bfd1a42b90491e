#include "distance/metric.h"

#include <fenv.h>

#include "base/threads.h"

enum { OUT_OF_RANGE = FE_OVERFLOW | FE_UNDERFLOW };

static const fc_formula *find_formula(const char *name) {
    const fc_formula *formula = fc_distance()->formulas;
    while (formula->name && strcmp(formula->name, name) != 0)
        formula++;
    return formula;
}

bool fc_metric_init(fc_metric *metric, const char *name, fc_mode mode, fc_index d,
                    fc_index features, const double *weights, double p) {
    const fc_formula *formula = find_formula(name);
    *metric = (fc_metric){.d = d, .weights = weights, .p = p, .tile = formula->tile[mode]};
    metric->cost = 0.4 + 0.03 * formula->cost * (double)d * (mode == FC_OMIT_NAN ? 3 : 1);
    metric->total = weights ? 0 : (double)features;
    double heaviest = 0;
    for (fc_index k = 0; weights && k < d; k++)
        metric->total += weights[k], heaviest = fc_greater(weights[k], heaviest);

    if (strcmp(name, "cityblock") == 0 || strcmp(name, "chebyshev") == 0)
        metric->p = name[1] == 'i' ? 1 : INFINITY;
    metric->geometry = mode == FC_OMIT_NAN ? FC_NO_GEOMETRY : formula->geometry;

    if (strcmp(name, "cosine") == 0) {
        metric->mend = find_formula("cosine_mend")->tile[mode];
        // A dot product errs by about sqrt(d) roundings, which must stay under 1e-12 of it.
        metric->trusted = fc_greater(0x1p-11 * sqrt((double)d), 0x1p-10);
        metric->always_mend = true;
    } else if (strcmp(name, "euclidean") == 0 || strncmp(name, "minkowski", 9) == 0) {
        metric->mend = find_formula("minkowski_mend")->tile[mode];
        // A large weight lifts an underflowed term among sums that raise no flag of their own.
        metric->always_mend = heaviest > 1024;
        double least_sum = metric->always_mend ? DBL_MIN * heaviest : DBL_MIN;
        metric->trusted = fc_greater(pow(least_sum, 1 / p), DBL_TRUE_MIN);
    }
    return metric->tile != NULL;
}

// The processor's sticky flags tell for free whether any square left the range of a double.
void fc_measure(const fc_metric *metric, const double *const *rows, fc_index n_rows,
                const double *panels, fc_index n_columns, double *const *out,
                fc_index diagonal) {
    bool watch = metric->mend && !metric->always_mend;
    if (watch && fetestexcept(OUT_OF_RANGE))
        feclearexcept(OUT_OF_RANGE);
    metric->tile(metric, rows, n_rows, panels, n_columns, out);
    for (fc_index r = 0; diagonal != FC_NONE && r < n_rows; r++)
        out[r][diagonal + r] = 1; // a zero would be mended
    if (metric->always_mend || (watch && fetestexcept(OUT_OF_RANGE)))
        metric->mend(metric, rows, n_rows, panels, n_columns, out);
}

typedef struct {
    const double *rows, *weights;
    fc_index n, d, per_task;
    bool centre;
    double *out;
} scaling;

static void scale_rows(void *context, fc_index task, int worker) {
    (void)worker;
    const scaling *s = context;
    fc_range rows = fc_chunk(task, s->per_task, s->n);
    fc_distance()->unit_rows(s->rows + rows.begin * s->d, fc_length(rows), s->d, s->weights,
                             s->centre, s->out + rows.begin * s->d);
}

void fc_unit_rows(fc_job *job, const double *rows, fc_index n, fc_index d,
                  const double *weights, bool centre, double *out) {
    scaling s = {rows, weights, n, d, 1 + 65536 / (d + 16), centre, out};
    int workers = fc_start_workers(job, 0.3 * (double)n * (double)(d + 12));
    fc_parallel(job, workers, fc_chunks(n, s.per_task), scale_rows, &s);
}
