// Moments are taken of values that are halved, measured from the column's least, and scaled by
// a power of two. So nothing overflows, a far-off origin costs no digits, and a constant column
// has a spread of exactly 0.
#include "distance/moments.h"

#include "base/safe_scale.h"

// Whether there is another row, and the job is still sound.
static bool goes_on(fc_job *job, fc_index row, fc_index n, fc_index d) {
    return row < n && ((d < 4096 && row % 1024 != 1023) || fc_proceed(job, 0));
}

void fc_extremes(fc_job *job, const double *restrict rows, fc_index n, fc_index d,
                 double *out) {
    double *restrict low = out, *restrict high = out + d, *restrict count = out + 2 * d;
    for (fc_index k = 0; k < d; k++) {
        low[k] = INFINITY;
        high[k] = -INFINITY;
        count[k] = 0;
    }
    for (fc_index i = 0; goes_on(job, i, n, d); i++)
        for (fc_index k = 0; k < d; k++) {
            const double x = rows[i * d + k];
            low[k] = fc_lesser(x, low[k]);
            high[k] = fc_greater(x, high[k]);
            const double present = x == x ? 1.0 : 0.0;
            count[k] += present;
        }
}

void fc_moments(fc_job *job, const double *restrict rows, fc_index n, fc_index d, double ddof,
                double *out) {
    fc_extremes(job, rows, n, d, out);
    const double *low = out, *high = out + d, *count = out + 2 * d;
    double *restrict mean = out + 3 * d, *restrict squares = out + 4 * d;
    double *restrict scale = FC_NEW(job, double, d);
    if (fc_failed(job))
        return;
    for (fc_index k = 0; k < d; k++) {
        const double range = 0.5 * high[k] - 0.5 * low[k];
        scale[k] = fc_safe_scale(range);
        mean[k] = isfinite(range) ? 0 : NAN;
        squares[k] = mean[k];
    }
    for (fc_index i = 0; goes_on(job, i, n, d); i++)
        for (fc_index k = 0; k < d; k++) // fc_greater() turns NaN into 0
            mean[k] += fc_greater((0.5 * rows[i * d + k] - 0.5 * low[k]) * scale[k], 0);
    for (fc_index k = 0; k < d; k++)
        mean[k] /= count[k];
    for (fc_index i = 0; goes_on(job, i, n, d); i++)
        for (fc_index k = 0; k < d; k++) {
            const double deviation =
                (0.5 * rows[i * d + k] - 0.5 * low[k]) * scale[k] - mean[k];
            squares[k] += fc_greater(deviation * deviation, 0);
        }
    for (fc_index k = 0; k < d; k++) {
        mean[k] = 2 * (0.5 * low[k] + mean[k] / scale[k]);
        squares[k] = 2 * (sqrt(squares[k] / fc_greater(count[k] - ddof, 0)) / scale[k]);
    }
}

void fc_rescale(fc_job *job, const double *rows, fc_index n, fc_index d,
                const double *restrict half_origin, const double *restrict half_unit,
                double *out) {
    for (fc_index i = 0; goes_on(job, i, n, d); i++)
        for (fc_index k = 0; k < d; k++)
            out[i * d + k] = (0.5 * rows[i * d + k] - half_origin[k]) / half_unit[k];
}
