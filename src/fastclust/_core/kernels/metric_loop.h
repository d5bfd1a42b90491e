// The one loop behind every metric. A metric is two hooks: `step` adds a feature to a tally,
// and `finish` turns the tally into a distance. Everything is inlined, so tallies live in
// registers and the fields that a metric ignores vanish.
#pragma once

#include "kernels/distance.h"
#include "kernels/simd.h"

enum { PANEL_VECTORS = REGISTERS / 8, PANEL = PANEL_VECTORS * LANES, MAX_HEIGHT = 4 };

// A last panel that is at most half full is packed, and read, a vector at a time.
FC_INLINE fc_index packed_lanes(fc_index count) {
    return fc_round_up(count, count % PANEL <= PANEL / 2 ? LANES : PANEL);
}

typedef struct {
    vec a, b, c, d, e; // running sums, for the formula to use as it likes
    vec used;          // the weight of the features that counted
    vec scale_up;      // total weight over `used`: 1 unless features were omitted
} tally;

typedef struct {
    vec x, y, w; // the two rows' values, and the weight
    fc_index k;  // the column
    const fc_metric *metric;
} feature;

typedef void step_hook(tally *t, feature f);
typedef vec finish_hook(const tally *t, const fc_metric *metric);

typedef struct {
    step_hook *step;
    finish_hook *finish;
    int height; // rows at a time: as many as leave the tallies in registers
    fc_mode mode;
    bool recomputes; // replaces only the results that are not trusted
} formula_hooks;

FC_INLINE void add_feature(formula_hooks hooks, tally *t, feature f) {
    if (hooks.mode == FC_OMIT_NAN) {
        ivec present = (f.x == f.x) & (f.y == f.y);
        f.x = keep(present, f.x);
        f.y = keep(present, f.y);
        f.w = keep(present, f.w);
        t->used += f.w;
    }
    hooks.step(t, f);
}

FC_INLINE vec finish_tally(formula_hooks hooks, tally *t, const fc_metric *metric) {
    if (hooks.mode != FC_OMIT_NAN) {
        t->used = splat(metric->total);
        t->scale_up = splat(1);
        return hooks.finish(t, metric);
    }
    t->scale_up = metric->total / t->used;
    return choose(t->used > 0, hooks.finish(t, metric), splat(NAN));
}

FC_INLINE ivec is_trusted(const fc_metric *metric, vec distances) {
    return (distances >= metric->trusted) & (distances < INFINITY);
}

FC_INLINE bool all_trusted(const fc_metric *metric, const double *values, fc_index count) {
    unsigned trusted = ALL_LANES;
    UNROLL
    for (int v = 0; v < PANEL_VECTORS; v++) {
        vec value = load_some(values + v * LANES, count - v * LANES, 1);
        trusted &=
            bits_at_most(splat(metric->trusted), value) & bits_below(value, splat(INFINITY));
    }
    return trusted == ALL_LANES;
}

// `height` rows against `vectors` vectors of a panel, of which `count` columns are wanted.
FC_INLINE void measure_panel(formula_hooks hooks, int height, int vectors,
                             const fc_metric *metric, const double *const *rows,
                             const double *panel, double *const *out, fc_index at,
                             fc_index count) {
    const fc_index d = metric->d;
    tally tallies[MAX_HEIGHT][PANEL_VECTORS];
    UNROLL
    for (int r = 0; r < height; r++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            tallies[r][v] = (tally){.a = {0}};
    }
    for (fc_index k = 0; k < d; k++) {
        vec w = splat(hooks.mode == FC_PLAIN ? 1 : metric->weights[k]);
        UNROLL
        for (int r = 0; r < height; r++) {
            // Read as an integer, since packed bits may look like a signalling NaN.
            vec x = (vec)isplat(((const int64_t __attribute__((may_alias)) *)rows[r])[k]);
            UNROLL
            for (int v = 0; v < vectors; v++)
                add_feature(hooks, &tallies[r][v],
                            (feature){x, load(panel + k * PANEL + v * LANES), w, k, metric});
        }
    }
    UNROLL
    for (int r = 0; r < height; r++) {
        double *to = out[r] + at;
        UNROLL
        for (int v = 0; v < vectors; v++) {
            vec result = finish_tally(hooks, &tallies[r][v], metric);
            if (hooks.recomputes) {
                vec old = load_some(to + v * LANES, count - v * LANES, 1);
                ivec keeps_old = is_trusted(metric, old) | (result != result);
                result = choose(keeps_old, old, result);
            }
            if (__builtin_expect(count >= vectors * LANES, 1))
                store(to + v * LANES, result);
            else
                store_some(to + v * LANES, count - v * LANES, result);
        }
    }
}

FC_INLINE void measure_rows(formula_hooks hooks, int height, const fc_metric *metric,
                            const double *const *rows, const double *panels, fc_index n_columns,
                            double *const *out) {
    for (fc_index at = 0; at < n_columns; at += PANEL) {
        const double *panel = panels + at * metric->d;
        const fc_index count = n_columns - at;
        if (hooks.recomputes && all_trusted(metric, out[0] + at, count))
            continue;
        if (packed_lanes(count) >= PANEL)
            measure_panel(hooks, height, PANEL_VECTORS, metric, rows, panel, out, at, count);
        else
            for (fc_index c = 0; c < count; c += LANES)
                measure_panel(hooks, height, 1, metric, rows, panel + c, out, at + c,
                              count - c);
    }
}

FC_INLINE void measure_tile(formula_hooks hooks, const fc_metric *metric,
                            const double *const *rows, fc_index n_rows, const double *panels,
                            fc_index n_columns, double *const *out) {
    const fc_metric local = *metric; // which stores to `out` cannot change
    fc_index r = 0;
    if (hooks.height > 1 && hooks.mode != FC_OMIT_NAN)
        for (; r + hooks.height <= n_rows; r += hooks.height)
            measure_rows(hooks, hooks.height, &local, rows + r, panels, n_columns, out + r);
    for (; r < n_rows; r++)
        measure_rows(hooks, 1, &local, rows + r, panels, n_columns, out + r);
}
