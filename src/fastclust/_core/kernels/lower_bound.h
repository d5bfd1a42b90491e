// Lower bounds on squared distances, from the rows' low-precision copies (see rounding.h).
//
// The copies' own squared distance is D' = |x|^2 + |y|^2 - 2 x'.y'. The squares are deflated to
// cover all float32 rounding, and that of the float64 distance that the bound is compared with.
// For bytes, with errors e, the true squared distance is at least each of
//
//     D' - 2 (e_x |y| + |x| e_y)     by Cauchy-Schwarz on x.y - x'.y', and
//     D' - 2 (e_x + e_y) sqrt(D')    by the triangle inequality.
//
// The first is tighter for rows that are far apart, and the second for those that are close.
#pragma once

#include "kernels/byte_dots.h"

// The terms of a panel's copies.
typedef struct {
    fvec square, norm, error, step;
} panel_terms;

FC_INLINE panel_terms terms_of_panel(const void *panel) {
    const float *terms = panel;
    return (panel_terms){fload(terms), fload(terms + FLOAT_LANES),
                         fload(terms + 2 * FLOAT_LANES), fload(terms + 3 * FLOAT_LANES)};
}

FC_INLINE fc_copy terms_of_lane(const void *panel, fc_index lane) {
    const float *terms = (const float *)panel + lane;
    return (fc_copy){terms[0], terms[FLOAT_LANES], terms[2 * FLOAT_LANES],
                     terms[3 * FLOAT_LANES]};
}

FC_INLINE const void *panel_values(const void *panel) {
    return (const char *)panel + sizeof(panel_terms);
}

// From the product of the values. It may be negative, and is NaN in a spare lane.
FC_INLINE fvec lower_bound(fc_precision precision, fc_copy x, panel_terms y, fvec product) {
    if (precision == FC_FLOAT_COPY)
        return fmuladd(product, fsplat(-2), y.square + x.square);
    const fvec estimate = fmuladd(product * y.step, fsplat(-2 * x.step), y.square + x.square);
    const fvec by_product = fmuladd(y.norm, fsplat(x.error), y.error * x.norm);
    const fvec by_triangle = froot(fgreater(estimate, fsplat(0))) * (y.error + x.error);
    return fmuladd(flesser(by_product, by_triangle), fsplat(-2), estimate);
}

// The relative error that a copy's square is deflated by.
FC_INLINE float copy_error(fc_precision precision, fc_index d) {
    return fc_relative_error(d, FLOAT_LANES / 2, precision == FC_FLOAT_COPY ? d : 8);
}

// At least the squared distance of two rows whose byte copies have this lower bound: the same
// two inequalities, the other way round.
FC_INLINE float upper_bound(fc_copy x, fc_copy y, fc_index d, float lower) {
    const float squares = x.norm * x.norm + y.norm * y.norm, error = x.error + y.error;
    lower += 3 * copy_error(FC_BYTE_COPY, d) * squares + 4 * FC_UNDERFLOW;
    const float by_product = lower + 4 * (x.error * y.norm + x.norm * y.error);
    const float distance = sqrtf(error * error + (lower > 0 ? lower : 0)) + 2 * error;
    return by_product < distance * distance ? by_product : distance * distance;
}

// bounds[r][v] is for rows[r] and the copies in panels[v]. The first three arguments must be
// constants, with `tall` at most DOT_TALL and `wide` at most DOT_WIDE.
FC_INLINE void lower_bound_tile(fc_precision precision, int tall, int wide,
                                const fc_copy *const *rows, const void *const *panels,
                                fc_index d, fvec bounds[][DOT_WIDE]) {
    const float *float_rows[DOT_TALL], *float_panels[DOT_WIDE];
    const uint8_t *byte_rows[DOT_TALL], *byte_panels[DOT_WIDE];
    UNROLL
    for (int r = 0; r < tall; r++) {
        float_rows[r] = fc_copy_values(rows[r]);
        byte_rows[r] = fc_copy_values(rows[r]);
    }
    UNROLL
    for (int v = 0; v < wide; v++) {
        float_panels[v] = panel_values(panels[v]);
        byte_panels[v] = panel_values(panels[v]);
    }
    fmask integers[DOT_TALL][DOT_WIDE];
    if (precision == FC_BYTE_COPY)
        byte_tile(tall, wide, byte_rows, byte_panels, d, integers);
    else
        dot_tile(tall, wide, float_rows, float_panels, d, bounds);
    UNROLL
    for (int v = 0; v < wide; v++) {
        const panel_terms terms = terms_of_panel(panels[v]);
        UNROLL
        for (int r = 0; r < tall; r++) {
            const fvec product = precision == FC_BYTE_COPY
                                     ? __builtin_convertvector(integers[r][v], fvec)
                                     : bounds[r][v];
            bounds[r][v] = lower_bound(precision, *rows[r], terms, product);
        }
    }
}
