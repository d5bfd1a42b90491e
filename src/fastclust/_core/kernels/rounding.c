// A row is first rounded to float32, and for bytes, from there to the nearest multiple of a
// step. That second error is measured, not estimated.
#include "kernels/rounding.h"

#include "kernels/float_copy.h"
#include "kernels/lower_bound.h"

// Added to every step, norm and error. It outweighs what underflows in their squares.
static const float SMALLEST_TERM = 0x1p-50f;

enum {
    LARGEST_RUN_NORM = 176, // rounding half a run's 64 values adds at most 4, and 181^2 < 2^15
};

typedef uint8_t lane_bytes __attribute__((vector_size(FLOAT_LANES)));
typedef uint8_t all_bytes __attribute__((vector_size(VECTOR_BYTES)));

FC_INLINE fc_copy terms_of(const fc_copy_format *f, float square) {
    const float error = copy_error(f->precision, f->d);
    return (fc_copy){.square = square * (1 - error) - FC_UNDERFLOW,
                     .norm = sqrtf(square) * (1 + error + 0x1p-10f) + SMALLEST_TERM,
                     .step = 1};
}

// This and write_bytes() return the squared norm.
FC_INLINE float write_floats(const fc_copy_format *f, source_row row, fc_copy *copy) {
    float *values = (float *)(copy + 1);
    fvec last;
    const float square = round_to_floats(f, row, values, &last, (lookahead){0});
    const fc_index end = last_vector_at(f->d);
    memcpy(values + end, &last, (size_t)fc_round_up(f->d - end, 4) * sizeof(float));
    *copy = terms_of(f, square);
    return square;
}

FC_INLINE fvec padded_values(const fc_copy_format *f, source_row row, fc_index j) {
    if (__builtin_expect(j + FLOAT_LANES <= f->d, 1))
        return copy_values(f, row, j);
    return j < f->d ? last_copy_values(f, row, j) : fsplat(0);
}

// The finest step at which no value, and no sum in byte_dots.h, is too large.
FC_INLINE float byte_step(const fc_copy_format *f, source_row row, float *square) {
    fvec squares = {0}, peaks = {0};
    double half_run = 0; // the greatest squared norm of columns that share a 16-bit sum
    for (fc_index first = 0; first < f->d; first += FC_BYTE_RUN) {
        fvec sums = {0};
        for (fc_index j = first; j < fc_min(first + FC_BYTE_RUN, f->d); j += FLOAT_LANES) {
            const fvec values = padded_values(f, row, j);
            peaks = fgreater(values * values, peaks);
            sums += values * values;
        }
        squares += sums;
        const quad by_byte = sum_of_quads(sums);
        half_run = fc_greater(by_byte[0] + by_byte[1], half_run);
        half_run = fc_greater(by_byte[2] + by_byte[3], half_run);
    }
    double peak = 0;
    UNROLL
    for (int lane = 0; lane < FLOAT_LANES; lane++)
        peak = fc_greater(peaks[lane], peak);
    *square = sum_of_lanes(squares);
    const bool has_eight_bits = byte_bias(f->d) == 128;
    peak *= has_eight_bits ? 1.0 / (127 * 127) : 1.0 / (63 * 63);
    half_run *= has_eight_bits ? 0 : 1.0 / (LARGEST_RUN_NORM * LARGEST_RUN_NORM);
    return sqrtf((float)fc_greater(peak, half_run)) + SMALLEST_TERM;
}

FC_INLINE float write_bytes(const fc_copy_format *f, source_row row, fc_copy *copy) {
    float square;
    const float step = byte_step(f, row, &square), inverse = 1 / step;
    const float rounder =
        0x1.8p23f + byte_bias(f->d); // leaves the biased level in the low byte
    fvec errors = {0};
    double level_square = 0; // exact, since each run's sum is a small integer
    for (fc_index first = 0; first < f->d; first += FC_BYTE_RUN) {
        const fc_index end = fc_min(first + FC_BYTE_RUN, fc_round_up(f->d, 16));
        fvec level_squares = {0};
        for (fc_index j = first; j < end; j += FLOAT_LANES) {
            const fvec exact = padded_values(f, row, j);
            const fvec shifted = fmuladd(exact, fsplat(inverse), fsplat(rounder));
            const fvec levels = shifted - rounder,
                       error = fmuladd(levels, fsplat(-step), exact);
            errors = fmuladd(error, error, errors);
            level_squares += levels * levels;
            const lane_bytes bytes =
                __builtin_shufflevector((all_bytes)shifted, (all_bytes)shifted, EACH_LANE(4));
            memcpy((uint8_t *)(copy + 1) + j, &bytes, sizeof bytes);
        }
        level_square += sum_of_lanes(level_squares);
    }

    // The copy is stretched to the row's length, so that one square serves both. By the law of
    // cosines, that multiplies the squared error by at most the stretch.
    *copy = terms_of(f, square);
    copy->step = level_square > 0 ? (float)sqrt(square / level_square) : 0;
    const float stretch = level_square > 0 ? copy->step * inverse : 1;
    const float measured = sqrtf(sum_of_lanes(errors) * stretch);
    const float rounding = copy_error(FC_BYTE_COPY, f->d) * (copy->norm + measured);
    copy->error = measured * (1 + 0x1p-10f) + rounding + SMALLEST_TERM;
    return square;
}

FC_INLINE void write_copy(fc_copy_format f, source_row row, fc_copy *copy) {
    const bool is_bytes = f.precision == FC_BYTE_COPY;
    const float square = is_bytes ? write_bytes(&f, row, copy) : write_floats(&f, row, copy);
    if (square <= FC_LARGEST_SQUARE && f.d <= FC_MOST_COPY_COLUMNS)
        return;
    memset(copy, is_bytes ? byte_bias(f.d) : 0, (size_t)fc_copy_size(f.precision, f.d));
    *copy = (fc_copy){.square = -INFINITY};
}

static void round_doubles(const fc_copy_format *format, const double *row, fc_copy *copy) {
    write_copy(*format, (source_row){row, FC_FLOAT64, .by_vector = false}, copy);
}

static void round_row(const fc_copy_format *format, const fc_rows *x, fc_index i,
                      fc_copy *copy) {
    const source_row row = source_row_of(format, x, i);
    if (row.dtype == FC_FLOAT64)
        round_doubles(format, row.values, copy);
    else if (row.by_vector)
        write_copy(*format, (source_row){row.values, FC_FLOAT32, .by_vector = true}, copy);
    else
        write_copy(*format, (source_row){row.values, FC_FLOAT32, .by_vector = false}, copy);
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
    const words bias = (words)(byte_bias(d) + (all_bytes){0});
    const bool in_32_bits = has_dot_instruction();
    const fc_index length = fc_chunks(d, 4);
    const fc_index run_words = in_32_bits ? length : RUN_WORDS;
    for (fc_index run = 0; run * run_words < length; run++) {
        const fc_range span = fc_chunk(run, run_words, length);
        words sums = {0};
        for (fc_index w = span.begin; w < span.end; w++) {
            const all_bytes levels =
                (all_bytes)load_words(values + w * VECTOR_BYTES) - byte_bias(d);
            memcpy(values + w * VECTOR_BYTES, &levels, sizeof levels);
            if (in_32_bits)
                sums = dot_instruction(sums, bias, (words)-levels);
            else
                sums = (words)((short_sums)sums + pair_products(bias, (words)-levels));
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

FC_KERNEL_TABLE(rounding) = {FLOAT_LANES, round_doubles, round_row, pack, lower_bounds};
