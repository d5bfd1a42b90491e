// Lower bounds on squared distances, from the rows' low-precision copies (see rounding.h).
//
//     |x - y|^2 = |x|^2 + |y|^2 - 2 x.y,  and  x.y - x'.y' = (x - x').y + x'.(y - y'),
//
// so by Cauchy-Schwarz x.y is within  error_x norm_y + norm_x error_y  of the copies' product.
// The terms leave room for the float32 arithmetic here, and for the rounding of the float64
// distance that the bound is compared with.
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

FC_INLINE const void *panel_values(const void *panel) {
    return (const char *)panel + sizeof(panel_terms);
}

// From the product of the values. It may be negative, and is NaN in a spare lane.
FC_INLINE fvec lower_bound(fc_precision precision, fc_copy x, panel_terms y, fvec product) {
    if (precision == FC_BYTE_COPY)
        product = product * y.step * x.step;
    product = fmuladd(y.norm, fsplat(x.error), product);
    product = fmuladd(y.error, fsplat(x.norm), product);
    return fmuladd(product, fsplat(-2), y.square + x.square);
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
