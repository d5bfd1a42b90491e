// Values are halved, measured from the column's least, and put in units of a power of two. So
// nothing overflows, a far-off origin costs no digits, and a constant column gives exactly 0.
#include "distance/moments.h"

typedef enum { EXTREMES, SUMS, SQUARES } pass;

typedef struct {
    double *restrict low, *restrict high, *restrict scale;
    double *restrict mean, *restrict squares, *restrict count;
} columns;

FC_INLINE void sweep(fc_job *job, pass which, const double *restrict row, fc_index n,
                     fc_index d, columns c) {
    for (fc_index i = 1; i <= n && (i % 1024 || fc_proceed(job, 0)); i++, row += d)
        for (fc_index k = 0; k < d; k++) {
            const double x = 0.5 * row[k];
            if (which == EXTREMES) {
                c.low[k] = fc_lesser(x, c.low[k]), c.high[k] = fc_greater(x, c.high[k]);
                c.count[k] += x == x ? 1 : 0;
                continue;
            }
            const double gap = (x - c.low[k]) * c.scale[k];
            if (which == SUMS)
                c.mean[k] += fc_greater(gap, 0); // which turns NaN into 0
            else
                c.squares[k] += fc_greater((gap - c.mean[k]) * (gap - c.mean[k]), 0);
        }
}

void fc_moments(fc_job *job, const double *rows, fc_index n, fc_index d, double ddof,
                double *out) {
    const columns c = {FC_NEW(job, double, d),
                       FC_NEW(job, double, d),
                       FC_NEW(job, double, d),
                       out,
                       out + d,
                       out + 2 * d};
    if (fc_failed(job))
        return;
    memset(out, 0, 3 * (size_t)d * sizeof *out);
    for (fc_index k = 0; k < d; k++)
        c.low[k] = INFINITY, c.high[k] = -INFINITY;
    sweep(job, EXTREMES, rows, n, d, c);
    for (fc_index k = 0; k < d; k++) {
        const double range = c.high[k] - c.low[k];
        c.scale[k] = range > 0x1p200 ? 0x1p-600 : range < 0x1p-200 ? 0x1p600 : 1;
    }
    sweep(job, SUMS, rows, n, d, c);
    for (fc_index k = 0; k < d; k++)
        c.mean[k] /= c.count[k];
    sweep(job, SQUARES, rows, n, d, c);
    for (fc_index k = 0; k < d; k++) {
        const double variance = c.squares[k] / fc_greater(c.count[k] - ddof, 0);
        c.mean[k] = 2 * (c.low[k] + c.mean[k] / c.scale[k]);
        c.squares[k] = 2 * (sqrt(variance) / c.scale[k]);
        if (!isfinite(c.high[k] - c.low[k]))
            c.mean[k] = c.squares[k] = NAN;
    }
}
