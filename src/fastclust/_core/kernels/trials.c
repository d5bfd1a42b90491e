#include "kernels/trials.h"

#include "kernels/features.h"

enum { TALL = FC_TRIAL_ROWS, SPAN = 32 }; // float32 rows are widened SPAN columns at a time

// Candidates run along the lanes, so each sum takes its terms in column order.
FC_INLINE void gap_tile(const fc_sample *x, const fc_index *rows, const double *features,
                        fc_index width, vec gaps[TALL]) {
    UNROLL
    for (int r = 0; r < TALL; r++)
        gaps[r] = splat(0);
    for (fc_index first = 0; first < x->d; first += SPAN) {
        const fc_index count = fc_min(x->d - first, SPAN), item = x->is_float32 ? 4 : 8;
        double widened[TALL][SPAN];
        const double *values[TALL];
        UNROLL
        for (int r = 0; r < TALL; r++) {
            const char *next = (const char *)x->values + (rows[TALL + r] * x->d + first) * item;
            for (fc_index at = 0; at < count * item; at += CACHE_LINE)
                __builtin_prefetch(next + at);
            for (fc_index j = 0; x->is_float32 && j < count; j += LANES)
                store(widened[r] + j, load_features(x, rows[r], first + j, 0));
            values[r] =
                x->is_float32 ? widened[r] : (const double *)x->values + rows[r] * x->d + first;
        }
        for (fc_index j = 0; j < count; j++) {
            vec feature = load(features + (first + j) * width);
            UNROLL
            for (int r = 0; r < TALL; r++) {
                vec value = splat(values[r][j]);
                vec gap = r % 2 ? difference(value, feature) : value - feature;
                gaps[r] += gap * gap;
            }
        }
    }
}

static void nearest(const fc_sample *sample, const fc_index *rows, fc_index count,
                    fc_candidates candidates, double *out) {
    const fc_sample x = *sample;
    for (fc_index at = 0; at < count; at += TALL) {
        for (fc_index t = 0; t < candidates.count; t += LANES) {
            vec gaps[TALL];
            gap_tile(&x, rows + at, candidates.features + t, candidates.width, gaps);
            UNROLL
            for (int r = 0; r < TALL; r++) {
                double gap = candidates.count == 1 ? gaps[r][0] : least_lane(gaps[r]);
                if (at + r < count)
                    out[at + r] = t ? fc_lesser(gap, out[at + r]) : gap;
            }
        }
    }
}

FC_INLINE void costs_of(fc_sample x, const fc_index *rows, fc_index count,
                        fc_candidates candidates, const double *closest, double *out,
                        uint32_t *closer) {
    memset(closer, 0, (size_t)count * sizeof *closer);
    for (fc_index t = 0; t < candidates.count; t += LANES) {
        vec cost = splat(0);
        for (fc_index at = 0; at < count; at += TALL) {
            vec gaps[TALL];
            gap_tile(&x, rows + at, candidates.features + t, candidates.width, gaps);
            UNROLL
            for (int r = 0; r < TALL; r++) {
                if (at + r >= count)
                    break;
                vec old = splat(closest[rows[at + r]]), new = lesser(gaps[r], old);
                cost += x.weights ? new * x.weights[rows[at + r]] : new;
                closer[at + r] |= bits_below(gaps[r], old) << t;
            }
        }
        store(out + t, cost);
    }
}

static void costs(const fc_sample *x, const fc_index *rows, fc_index count,
                  fc_candidates candidates, const double *closest, double *out,
                  uint32_t *closer) {
    if (x->is_float32)
        costs_of((fc_sample){x->values, x->n, x->d, true, x->weights}, rows, count, candidates,
                 closest, out, closer);
    else
        costs_of((fc_sample){x->values, x->n, x->d, false, x->weights}, rows, count, candidates,
                 closest, out, closer);
}

FC_KERNEL_TABLE(trials) = {nearest, costs};
