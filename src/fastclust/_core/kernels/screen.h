// float32 screening of candidate neighbours, and the float64 distance that decides among them.
#pragma once

#include "base/cpu.h"
#include "base/types.h"

enum {
    FC_STRIP = 64, // columns screened at once; every instruction set's tile width divides it
    FC_SCREEN_ROWS = 6, // and rows
};

// A pair passes if  floor_r + floor_c - 2 row . column <= limit (lightness_r + lightness_c),
// where the limit is the greater of the two. A floor of NaN never passes.
typedef struct {
    const float *floor, *lightness, *limit;
    const int32_t *label; // if not NULL, pairs with equal labels do not pass
} fc_screen_terms;

typedef struct {
    int32_t row, column; // from the start of the call's own
    float estimate;      // the left side above
} fc_hit;

typedef struct {
    fc_index panel; // columns side by side in a panel

    // Lays that many rows side by side, feature after feature.
    void (*pack)(const float *const *rows, fc_index d, float *panel);

    // Screens up to FC_SCREEN_ROWS rows against a strip, and returns how many pairs passed.
    int (*screen)(const float *const *rows, int n_rows, fc_screen_terms row_terms,
                  const float *strip, fc_screen_terms column_terms, fc_index d, fc_hit *hits);

    // |(x - y) + (dx - dy)|^2, with the same bits on every instruction set and in either order.
    // The offsets are both NULL or both given.
    double (*gap)(const double *x, const double *dx, const double *y, const double *dy,
                  fc_index d);

    // Rounds scale ((x - centre) + dx) into `out`, and returns its squared length before that.
    // Coordinates are clipped to 2^40 either way, which can only bring points closer.
    double (*narrow)(const double *x, const double *dx, const double *centre, double scale,
                     fc_index d, float *out);
} fc_screen_kernels;

FC_DECLARE_KERNELS(screen)
