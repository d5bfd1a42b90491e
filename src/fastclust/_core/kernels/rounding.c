// The allowances for rounding are in units of u = 2^-24.
//
// - The bound takes at most 13 u (|x|^2 + |y|^2) from its own arithmetic and from rounding the
//   squares. They are lowered by 16 u.
// - To round to float32 moves a row by u |x|, and a float32 product of d terms is within
//   d u / (1 - d u) |x| |y|, of which each side takes half.
// - A byte copy's distance from the float32 one is measured, to within 2 u |x| and a factor.
// - Whatever underflows is less than the FLOOR that every norm and error has.
#include "kernels/rounding.h"

#include "kernels/lower_bound.h"

static const double UNIT = 0x1p-24, FLOOR = 0x1p-50, LARGEST_SQUARE = 0x1p120;

enum {
    MOST_COLUMNS = 1 << 22, // beyond which a sum of byte products could overflow
    LARGEST_LEVEL = FC_BYTE_BIAS - 1,
    LARGEST_RUN_NORM = 176, // rounding half a run's 64 values adds at most 4, and 181^2 < 2^15
};

// 0, s, 2 s... for FLOAT_LANES places of a shuffle.
#define FOUR_FROM(first, s)                                                                    \
    (first) * (s), (first + 1) * (s), (first + 2) * (s), (first + 3) * (s)
#if VECTOR_BYTES == 64
#define EACH_LANE(s) FOUR_FROM(0, s), FOUR_FROM(4, s), FOUR_FROM(8, s), FOUR_FROM(12, s)
#elif VECTOR_BYTES == 32
#define EACH_LANE(s) FOUR_FROM(0, s), FOUR_FROM(4, s)
#else
#define EACH_LANE(s) FOUR_FROM(0, s)
#endif

typedef uint8_t lane_bytes __attribute__((vector_size(FLOAT_LANES)));
typedef uint8_t all_bytes __attribute__((vector_size(VECTOR_BYTES)));

typedef float quad __attribute__((vector_size(16)));

FC_INLINE fvec narrow_pair(vec low, vec high) {
    const narrow_vec a = __builtin_convertvector(low, narrow_vec);
    const narrow_vec b = __builtin_convertvector(high, narrow_vec);
    return __builtin_shufflevector(a, b, EACH_LANE(1));
}

FC_INLINE lane_bytes low_bytes(fvec v) {
    return __builtin_shufflevector((all_bytes)v, (all_bytes)v, EACH_LANE(4));
}

// Lane l of the result is the sum of lanes l, l + 4, l + 8...
FC_INLINE quad sum_of_quads(fvec v) {
    quad quads[FLOAT_LANES / 4];
    memcpy(quads, &v, sizeof v);
    UNROLL
    for (int q = 1; q < FLOAT_LANES / 4; q++)
        quads[0] += quads[q];
    return quads[0];
}

FC_INLINE float sum_of_lanes(fvec v) {
    const quad sums = sum_of_quads(v);
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

// FLOAT_LANES scaled values from column j on, with zeros past the row's end. Their squares are
// added to `squares` before they are rounded.
FC_INLINE fvec scaled_values(fc_copy_format f, const double *row, fc_index j, vec squares[2]) {
    vec halves[2];
    UNROLL
    for (int h = 0; h < 2; h++) {
        const fc_index at = j + h * LANES;
        if (__builtin_expect(j + FLOAT_LANES <= f.d, 1))
            halves[h] = load(row + at) - load(f.origin + at);
        else
            halves[h] =
                load_some(row + at, f.d - at, 0) - load_some(f.origin + at, f.d - at, 0);
        halves[h] *= f.scale;
        squares[h] += halves[h] * halves[h];
    }
    return narrow_pair(halves[0], halves[1]);
}

FC_INLINE double sum_of_squares(const vec squares[2]) {
    const vec both = squares[0] + squares[1];
    double sum = 0;
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        sum += both[lane];
    return sum;
}

FC_INLINE fc_copy terms_of(double square, double error, float step) {
    error = error * (1 + 0x1p-10) + FLOOR;
    return (fc_copy){.square = (float)(square * (1 - 16 * UNIT)),
                     .norm = (float)(sqrt(square) + error),
                     .error = (float)error,
                     .step = step};
}

// These two write the values and the terms, unless the row is out of range.
static bool round_to_floats(fc_copy_format f, const double *row, fc_copy *copy) {
    float *values = (float *)(copy + 1);
    vec squares[2] = {{0}};
    fc_index j = 0;
    for (; j + FLOAT_LANES <= f.d; j += FLOAT_LANES)
        fstore(values + j, scaled_values(f, row, j, squares));
    if (j < f.d) {
        const fvec last = scaled_values(f, row, j, squares);
        memcpy(values + j, &last, (size_t)fc_round_up(f.d - j, 4) * sizeof(float));
    }
    const double square = sum_of_squares(squares), sum_error = (double)f.d * UNIT;
    *copy = terms_of(square, (UNIT + sum_error / (1 - sum_error) / 2) * sqrt(square), 1);
    return square <= LARGEST_SQUARE;
}

// The finest step at which no value, and no sum in byte_dots.h, is too large.
static float byte_step(fc_copy_format f, const double *row, double *square) {
    vec squares[2] = {{0}};
    fvec peaks = {0};
    float half_run = 0; // the greatest squared norm of columns that share a 16-bit sum
    for (fc_index first = 0; first < f.d; first += FC_BYTE_RUN) {
        fvec sums = {0};
        for (fc_index j = first; j < fc_min(first + FC_BYTE_RUN, f.d); j += FLOAT_LANES) {
            const fvec values = scaled_values(f, row, j, squares);
            peaks = fgreater(values * values, peaks);
            sums += values * values;
        }
        const quad by_byte = sum_of_quads(sums);
        half_run = (float)fc_greater(by_byte[0] + by_byte[1], half_run);
        half_run = (float)fc_greater(by_byte[2] + by_byte[3], half_run);
    }
    double peak = 0;
    UNROLL
    for (int lane = 0; lane < FLOAT_LANES; lane++)
        peak = fc_greater(peaks[lane], peak);
    *square = sum_of_squares(squares);
    return (float)(FLOOR + sqrt(fc_greater(peak / (LARGEST_LEVEL * LARGEST_LEVEL),
                                           half_run / (LARGEST_RUN_NORM * LARGEST_RUN_NORM))));
}

static bool round_to_bytes(fc_copy_format f, const double *row, fc_copy *copy) {
    double square;
    const float step = byte_step(f, row, &square), inverse = 1 / step;
    const float rounder = 0x1.8p23f + FC_BYTE_BIAS; // leaves the biased level in the low byte
    uint8_t *values = (uint8_t *)(copy + 1);
    vec unused[2] = {{0}};
    fvec errors = {0};
    for (fc_index j = 0; j < fc_round_up(f.d, 16); j += FLOAT_LANES) {
        const fvec exact = scaled_values(f, row, j, unused);
        const fvec shifted = fmuladd(exact, fsplat(inverse), fsplat(rounder));
        const fvec error = fmuladd(shifted - rounder, fsplat(-step), exact);
        errors = fmuladd(error, error, errors);
        const lane_bytes levels = low_bytes(shifted);
        memcpy(values + j, &levels, sizeof levels);
    }
    const double measured = sqrt(sum_of_lanes(errors)) * (1 + (double)f.d * UNIT);
    *copy = terms_of(square, measured + 4 * UNIT * sqrt(square), step);
    return square <= LARGEST_SQUARE;
}

static void round_row(const fc_copy_format *format, const double *row, fc_copy *copy) {
    const bool is_bytes = format->precision == FC_BYTE_COPY;
    const bool is_in_range =
        is_bytes ? round_to_bytes(*format, row, copy) : round_to_floats(*format, row, copy);
    if (is_in_range && format->d <= MOST_COLUMNS)
        return;
    memset(copy, is_bytes ? FC_BYTE_BIAS : 0,
           (size_t)fc_copy_size(format->precision, format->d));
    *copy = (fc_copy){.square = -INFINITY};
}

// Copies four words from each of four copies into four lanes of a panel.
FC_INLINE void transpose_quads(const fc_copy *const copies[4], fc_index word, float *lanes) {
    quad q[4];
    UNROLL
    for (int r = 0; r < 4; r++)
        memcpy(&q[r], (const float *)copies[r] + word, sizeof(quad));
    UNROLL
    for (int pass = 0; pass < 2; pass++) {
        const quad a = q[0], b = q[1], c = q[2], d = q[3];
        q[0] = __builtin_shufflevector(a, c, 0, 4, 1, 5);
        q[1] = __builtin_shufflevector(a, c, 2, 6, 3, 7);
        q[2] = __builtin_shufflevector(b, d, 0, 4, 1, 5);
        q[3] = __builtin_shufflevector(b, d, 2, 6, 3, 7);
    }
    UNROLL
    for (int r = 0; r < 4; r++)
        memcpy(lanes + (word + r) * FLOAT_LANES, &q[r], sizeof(quad));
}

// Makes a panel's bytes signed, and starts each run's sums at minus what a row's bias will add.
static void remove_bias(uint8_t *values, fc_index d) {
    const words bias = (words)(FC_BYTE_BIAS + (all_bytes){0});
    for (fc_index run = 0; run < fc_chunks(d, FC_BYTE_RUN); run++) {
        const fc_range span = fc_chunk(run, RUN_WORDS, fc_chunks(d, 4));
        words sums = {0};
        for (fc_index w = span.begin; w < span.end; w++) {
            const all_bytes levels =
                (all_bytes)load_words(values + w * VECTOR_BYTES) - FC_BYTE_BIAS;
            memcpy(values + w * VECTOR_BYTES, &levels, sizeof levels);
            sums = add_byte_products(sums, bias, (words)-levels);
        }
        memcpy(values + starting_sums_at(d) + run * VECTOR_BYTES, &sums, sizeof sums);
    }
}

static void pack(const fc_copy_format *format, const fc_copy *const *copies, int count,
                 void *panel) {
    const fc_copy *by_lane[FLOAT_LANES];
    for (int lane = 0; lane < FLOAT_LANES; lane++)
        by_lane[lane] = copies[lane < count ? lane : 0];
    float *floats = panel;
    const fc_index length = fc_copy_size(format->precision, format->d) / 4;
    for (fc_index word = 0; word < length; word += 4) {
        UNROLL
        for (int lane = 0; lane < FLOAT_LANES; lane += 4)
            transpose_quads(by_lane + lane, word, floats + lane);
    }
    for (int lane = count; lane < FLOAT_LANES; lane++)
        floats[lane] = NAN;
    if (format->precision == FC_BYTE_COPY)
        remove_bias((uint8_t *)panel + sizeof(panel_terms), format->d);
}

// A last tile that is not full repeats its last row or panel.
FC_INLINE void write_bounds(fc_precision precision, fc_index d, const fc_copy *const *copies,
                            fc_index count, const char *panels, fc_index n_panels, float *out) {
    const fc_index size = fc_panel_size(precision, d, FLOAT_LANES);
    for (fc_index p = 0; p < n_panels; p += DOT_WIDE) {
        const void *tile_panels[DOT_WIDE];
        for (int v = 0; v < DOT_WIDE; v++)
            tile_panels[v] = panels + fc_min(p + v, n_panels - 1) * size;
        for (fc_index i = 0; i < count; i += DOT_TALL) {
            const fc_copy *rows[DOT_TALL];
            for (int r = 0; r < DOT_TALL; r++)
                rows[r] = copies[fc_min(i + r, count - 1)];
            fvec bounds[DOT_TALL][DOT_WIDE];
            lower_bound_tile(precision, DOT_TALL, DOT_WIDE, rows, tile_panels, d, bounds);
            for (int r = 0; r < DOT_TALL && i + r < count; r++)
                for (int v = 0; v < DOT_WIDE && p + v < n_panels; v++)
                    fstore(out + ((i + r) * n_panels + p + v) * FLOAT_LANES, bounds[r][v]);
        }
    }
}

static void lower_bounds(const fc_copy_format *format, const fc_copy *const *copies,
                         fc_index count, const void *panels, fc_index n_panels, float *out) {
    if (format->precision == FC_BYTE_COPY)
        write_bounds(FC_BYTE_COPY, format->d, copies, count, panels, n_panels, out);
    else
        write_bounds(FC_FLOAT_COPY, format->d, copies, count, panels, n_panels, out);
}

FC_KERNEL_TABLE(rounding) = {FLOAT_LANES, round_row, pack, lower_bounds};
