// Low-precision copies of rows, for filters that rule out most pairs before float64 decides.
//
// A row is moved to a local origin, scaled by a power of two, and rounded to float32 or to
// small integers. The copy x' carries |x - x'|, and so lower_bound.h can turn the product of
// two copies into a bound on the squared distance of the two rows. The bound holds for any
// input; a poor origin or scale only loosens it.
#pragma once

#include "base/cpu.h"
#include "base/rows.h"

typedef enum { FC_FLOAT_COPY, FC_BYTE_COPY } fc_precision;

enum {
    FC_COPY_EXPONENT = 40, // a scale should bring the largest values to about 2 to this power
    FC_MOST_COPY_COLUMNS = 1 << 20, // longer rows are out of range
    FC_BYTE_RUN = 128,              // columns whose byte products are added up in 16 bits
};

// Two copies can be compared if they were made in the same format.
typedef struct {
    fc_precision precision;
    fc_index d;
    const double *origin; // amid the rows, since the error grows with the distance from it
    double scale;         // a power of two; bounds are on distances times this

    // Optional, and faster: the origin times the scale, exact if the rows are float32. Both
    // origins must then be padded to a multiple of 16 values.
    const float *scaled_origin;
} fc_copy_format;

// A row whose scaled squared norm is greater is out of range: products might overflow.
#define FC_LARGEST_SQUARE 0x1p120f

// More than all that can underflow in a squared distance between copies.
#define FC_UNDERFLOW 0x1p-90f

// The error of |x|^2 + |y|^2 - 2 x.y in float32, relative to |x|^2 + |y|^2, if no term of the
// product passes through more than `additions` sums. It counts a unit of rounding for each of
// those, one for each addition in a norm, and 28 for the copies and the formula.
FC_INLINE float fc_relative_error(fc_index d, int lanes, fc_index additions) {
    return (float)(additions + fc_chunks(d, lanes) / 2 + 28) * 0x1.1p-24f;
}

// A copy is these terms and then its values. A row that is not finite, or that lies over 2^60
// from the origin once scaled, has a `square` of -infinity, so that no filter rules it out.
typedef struct {
    float square; // |x|^2, less the relative error and the underflow
    float norm;   // at least |x| and |x'|
    float error;  // at least |x - x'|, where that is not part of the relative error
    float step;   // x' is this times the values, and as long as x
} fc_copy;

FC_INLINE const void *fc_copy_values(const fc_copy *copy) { return copy + 1; }

// The values' length in words of four bytes.
FC_INLINE fc_index fc_copy_words(fc_precision precision, fc_index d) {
    return precision == FC_BYTE_COPY ? fc_chunks(d, 4) : d;
}

// In bytes, with the terms. It is a multiple of sizeof(fc_copy).
FC_INLINE fc_index fc_copy_size(fc_precision precision, fc_index d) {
    return (fc_index)sizeof(fc_copy) + 4 * fc_round_up(fc_copy_words(precision, d), 4);
}

// For the next tile. Beyond this much, the processor sees the pattern.
FC_INLINE void fc_prefetch_copy(const fc_copy *copy, fc_index size) {
    for (fc_index at = 0; at < fc_min(size, 512); at += 64)
        __builtin_prefetch((const char *)copy + at);
}

// A panel holds one copy in each lane of a vector: word w of lane l is at w * lanes + l. So it
// starts with the lanes' `square`s, and to write NaN there takes a lane out of every search. A
// panel of bytes ends with one more vector for each run (see byte_dots.h).
FC_INLINE fc_index fc_panel_size(fc_precision precision, fc_index d, int lanes) {
    const fc_index runs = precision == FC_BYTE_COPY ? fc_chunks(d, FC_BYTE_RUN) : 0;
    return (fc_copy_size(precision, d) + 4 * runs) * lanes;
}

// The scale for rows whose greatest magnitude is about `largest`.
FC_INLINE double fc_copy_scale(double largest) {
    int exponent;
    frexp(fc_lesser(largest, DBL_MAX), &exponent);
    return ldexp(1, FC_COPY_EXPONENT - (int)fc_max(exponent, -420));
}

typedef struct {
    int lanes; // copies in a panel

    // Writes fc_copy_size() bytes.
    void (*round)(const fc_copy_format *format, const double *row, fc_copy *copy);

    // The same for row i of dense float64 or float32 rows.
    void (*round_row)(const fc_copy_format *format, const fc_rows *x, fc_index i,
                      fc_copy *copy);

    // Packs up to `lanes` copies. Spare lanes get the values of copies[0] and a `square` of
    // NaN.
    void (*pack)(const fc_copy_format *format, const fc_copy *const *copies, int count,
                 void *panel);

    // Bounds the scaled squared distances from `count` copies to those in a run of panels, and
    // writes a row of `n_panels * lanes` for each. Hot loops inline lower_bound.h instead.
    void (*lower_bounds)(const fc_copy_format *format, const fc_copy *const *copies,
                         fc_index count, const void *panels, fc_index n_panels, float *out);
} fc_rounding_kernels;

FC_DECLARE_KERNELS(rounding)
