// The one loop behind every metric. A metric is two hooks: `step` adds a feature to a tally,
// and `finish` turns the tally into a distance. Everything is inlined, so tallies live in
// registers and the fields that a metric ignores vanish.
#pragma once

#include "kernels/distance.h"
#include "kernels/simd.h"

enum { WIDE = REGISTERS / 8, PANEL = WIDE * LANES, MAX_TALL = 4 };

// A last panel that is at most half full is packed, and swept, a vector at a time.
FC_INLINE fc_index packed_lanes(fc_index count) {
    return fc_round_up(count, count % PANEL <= PANEL / 2 ? LANES : PANEL);
}

typedef struct {
    vec a, b, c, d, e;
    vec used;    // the weight of the features that counted
    vec stretch; // total weight over `used`: 1 unless features were omitted
} tally;

typedef struct {
    vec x, y, w;
    fc_index k;
    const fc_metric *metric;
} feature;

typedef void step_hook(tally *t, feature f);
typedef vec finish_hook(const tally *t, const fc_metric *metric);

typedef struct {
    step_hook *step;
    finish_hook *finish;
    int tall; // rows at a time: as many as leave the tallies in registers
    fc_mode mode;
    bool mends;
} recipe;

FC_INLINE void add_feature(recipe how, tally *t, feature f) {
    if (how.mode == FC_OMIT_NAN) {
        ivec present = (f.x == f.x) & (f.y == f.y);
        f.x = keep(present, f.x), f.y = keep(present, f.y), f.w = keep(present, f.w);
        t->used += f.w;
    }
    how.step(t, f);
}

FC_INLINE vec conclude(recipe how, tally *t, const fc_metric *metric) {
    if (how.mode != FC_OMIT_NAN) {
        t->used = splat(metric->total), t->stretch = splat(1);
        return how.finish(t, metric);
    }
    t->stretch = metric->total / t->used;
    return choose(t->used > 0, how.finish(t, metric), splat(NAN));
}

FC_INLINE bool all_trusted(const fc_metric *metric, const double *values, fc_index count) {
    unsigned trusted = ALL_LANES;
    UNROLL
    for (int v = 0; v < WIDE; v++) {
        vec value = load_some(values + v * LANES, count - v * LANES, 1);
        trusted &=
            bits_at_most(splat(metric->trusted), value) & bits_below(value, splat(INFINITY));
    }
    return trusted == ALL_LANES;
}

// `tall` rows against `wide` vectors of a panel, of which `count` columns are wanted.
FC_INLINE void sweep_panel(recipe how, int tall, int wide, const fc_metric *metric,
                           const double *const *rows, const double *panel, double *const *out,
                           fc_index at, fc_index count) {
    const fc_index d = metric->d;
    tally tallies[MAX_TALL][WIDE];
    UNROLL
    for (int r = 0; r < tall; r++) {
        UNROLL
        for (int v = 0; v < wide; v++)
            tallies[r][v] = (tally){.a = {0}};
    }
    for (fc_index k = 0; k < d; k++) {
        vec w = splat(how.mode == FC_PLAIN ? 1 : metric->weights[k]);
        UNROLL
        for (int r = 0; r < tall; r++) {
            vec x = (vec)isplat(((const int64_t __attribute__((may_alias)) *)rows[r])[k]);
            UNROLL
            for (int v = 0; v < wide; v++)
                add_feature(how, &tallies[r][v],
                            (feature){x, load(panel + k * PANEL + v * LANES), w, k, metric});
        }
    }
    UNROLL
    for (int r = 0; r < tall; r++) {
        double *to = out[r] + at;
        UNROLL
        for (int v = 0; v < wide; v++) {
            vec result = conclude(how, &tallies[r][v], metric);
            if (how.mends) {
                vec old = load_some(to + v * LANES, count - v * LANES, 1);
                ivec stands =
                    ((old >= metric->trusted) & (old < INFINITY)) | (result != result);
                result = choose(stands, old, result);
            }
            if (__builtin_expect(count >= wide * LANES, 1))
                store(to + v * LANES, result);
            else
                store_some(to + v * LANES, count - v * LANES, result);
        }
    }
}

FC_INLINE void sweep_rows(recipe how, int tall, const fc_metric *metric,
                          const double *const *rows, const double *panels, fc_index n_columns,
                          double *const *out) {
    for (fc_index at = 0; at < n_columns; at += PANEL) {
        const double *panel = panels + at * metric->d;
        const fc_index count = n_columns - at;
        if (how.mends && all_trusted(metric, out[0] + at, count))
            continue;
        if (packed_lanes(count) >= PANEL)
            sweep_panel(how, tall, WIDE, metric, rows, panel, out, at, count);
        else
            for (fc_index c = 0; c < count; c += LANES)
                sweep_panel(how, tall, 1, metric, rows, panel + c, out, at + c, count - c);
    }
}

FC_INLINE void sweep(recipe how, const fc_metric *metric, const double *const *rows,
                     fc_index n_rows, const double *panels, fc_index n_columns,
                     double *const *out) {
    const fc_metric local = *metric; // which stores to `out` cannot change
    fc_index r = 0;
    if (how.tall > 1 && how.mode != FC_OMIT_NAN)
        for (; r + how.tall <= n_rows; r += how.tall)
            sweep_rows(how, how.tall, &local, rows + r, panels, n_columns, out + r);
    for (; r < n_rows; r++)
        sweep_rows(how, 1, &local, rows + r, panels, n_columns, out + r);
}
