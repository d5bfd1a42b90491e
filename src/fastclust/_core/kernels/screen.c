#include "kernels/screen.h"

#include "kernels/dots.h"

enum { TILE_WIDTH = DOT_WIDE * FLOAT_LANES, STRANDS = 16 };

_Static_assert((int)FC_SCREEN_ROWS <= DOT_TALL && FC_STRIP % TILE_WIDTH == 0, "tiles must fit");

// In squares of four, which every instruction set transposes well.
static void pack(const float *const *rows, fc_index d, float *panel) {
    typedef float quad __attribute__((vector_size(16)));
    fc_index k = 0;
    for (; k + 4 <= d; k += 4) {
        UNROLL
        for (int lane = 0; lane < FLOAT_LANES; lane += 4) {
            quad q[4];
            UNROLL
            for (int r = 0; r < 4; r++)
                memcpy(&q[r], rows[lane + r] + k, sizeof(quad));
            UNROLL
            for (int step = 0; step < 2; step++) {
                quad a = q[0], b = q[1], c = q[2], e = q[3];
                q[0] = __builtin_shufflevector(a, c, 0, 4, 1, 5);
                q[1] = __builtin_shufflevector(a, c, 2, 6, 3, 7);
                q[2] = __builtin_shufflevector(b, e, 0, 4, 1, 5);
                q[3] = __builtin_shufflevector(b, e, 2, 6, 3, 7);
            }
            UNROLL
            for (int r = 0; r < 4; r++)
                memcpy(panel + (k + r) * FLOAT_LANES + lane, &q[r], sizeof(quad));
        }
    }
    for (; k < d; k++)
        for (int lane = 0; lane < FLOAT_LANES; lane++)
            panel[k * FLOAT_LANES + lane] = rows[lane][k];
}

FC_INLINE int screen_tile(int tall, const float *const *rows, fc_screen_terms r,
                          const float *strip, fc_screen_terms c, int first, fc_index d,
                          fc_hit *hits) {
    const float *panels[DOT_WIDE];
    UNROLL
    for (int v = 0; v < DOT_WIDE; v++)
        panels[v] = strip + (first + v * FLOAT_LANES) * d;
    fvec dots[DOT_TALL][DOT_WIDE];
    dot_tile(tall, DOT_WIDE, rows, panels, d, dots);

    // Hits are rare and unpredictable, so they are gathered into bits before any branch.
    float estimates[DOT_TALL][TILE_WIDTH];
    uint64_t passed[DOT_TALL];
    unsigned busy_rows = 0;
    UNROLL
    for (int i = 0; i < tall; i++) {
        passed[i] = 0;
        UNROLL
        for (int v = 0; v < DOT_WIDE; v++) {
            int at = first + v * FLOAT_LANES;
            fvec estimate = fmuladd(dots[i][v], fsplat(-2), fload(c.floor + at) + r.floor[i]);
            fvec limit = fgreater(fload(c.limit + at), fsplat(r.limit[i]));
            limit *= fload(c.lightness + at) + r.lightness[i];
            fstore(estimates[i] + v * FLOAT_LANES, estimate);
            passed[i] |= (uint64_t)fbits_at_most(estimate, limit) << v * FLOAT_LANES;
        }
        busy_rows |= (unsigned)(passed[i] != 0) << i;
    }
    int count = 0;
    for (; busy_rows; busy_rows &= busy_rows - 1) {
        int i = first_bit(busy_rows);
        uint64_t bits = passed[i];
        if (c.label) {
            UNROLL
            for (int v = 0; v < DOT_WIDE; v++) {
                fmask labels;
                memcpy(&labels, c.label + first + v * FLOAT_LANES, sizeof labels);
                fvec differs = (fvec)((labels != r.label[i]) & (fmask)fsplat(1));
                bits &= ~((uint64_t)fbits_at_most(differs, fsplat(0)) << v * FLOAT_LANES);
            }
        }
        for (; bits; bits &= bits - 1) {
            int column = __builtin_ctzll(bits);
            hits[count++] = (fc_hit){i, first + column, estimates[i][column]};
        }
    }
    return count;
}

static int screen(const float *const *rows, int n_rows, fc_screen_terms r, const float *strip,
                  fc_screen_terms c, fc_index d, fc_hit *hits) {
    int count = 0;
    for (int first = 0; first < FC_STRIP; first += TILE_WIDTH) {
        switch (n_rows) {
        case 1: count += screen_tile(1, rows, r, strip, c, first, d, hits + count); break;
        case 2: count += screen_tile(2, rows, r, strip, c, first, d, hits + count); break;
        case 3: count += screen_tile(3, rows, r, strip, c, first, d, hits + count); break;
        case 4: count += screen_tile(4, rows, r, strip, c, first, d, hits + count); break;
        case 5: count += screen_tile(5, rows, r, strip, c, first, d, hits + count); break;
        default: count += screen_tile(6, rows, r, strip, c, first, d, hits + count);
        }
    }
    return count;
}

// Feature k goes to sum k mod STRANDS, whatever the width of a vector.
FC_INLINE void add_squares(const double *x, const double *dx, const double *y, const double *dy,
                           fc_index first, fc_index count, vec *sums) {
    UNROLL
    for (int v = 0; v < STRANDS / LANES; v++) {
        fc_index k = first + v * LANES, left = count - v * LANES;
        vec step = load_some(x + k, left, 0) - load_some(y + k, left, 0);
        if (dx)
            step += load_some(dx + k, left, 0) - load_some(dy + k, left, 0);
        sums[v] += step * step;
    }
}

static double gap(const double *x, const double *dx, const double *y, const double *dy,
                  fc_index d) {
    vec sums[STRANDS / LANES] = {0};
    fc_index first = 0;
    for (; first + STRANDS <= d; first += STRANDS)
        add_squares(x, dx, y, dy, first, STRANDS, sums);
    if (first < d)
        add_squares(x, dx, y, dy, first, d - first, sums);
    double strands[STRANDS];
    memcpy(strands, sums, sizeof strands);
    UNROLL
    for (int half = STRANDS / 2; half > 0; half /= 2) {
        UNROLL
        for (int s = 0; s < half; s++)
            strands[s] += strands[s + half];
    }
    return strands[0];
}

static double narrow(const double *x, const double *dx, const double *centre, double scale,
                     fc_index d, float *out) {
    vec sums = {0};
    for (fc_index k = 0; k < d; k += LANES) {
        vec wide = load_some(x + k, d - k, 0) - load_some(centre + k, d - k, 0);
        wide = scale * (wide + load_some(dx + k, d - k, 0));
        wide = greater(lesser(wide, splat(0x1p40)), splat(-0x1p40));
        narrow_vec rounded = __builtin_convertvector(wide, narrow_vec);
        if (k + LANES <= d)
            memcpy(out + k, &rounded, sizeof rounded);
        else
            for (int lane = 0; lane < d - k; lane++)
                out[k + lane] = rounded[lane];
        sums += wide * wide;
    }
    double total = 0;
    for (int lane = 0; lane < LANES; lane++)
        total += sums[lane];
    return total;
}

FC_KERNEL_TABLE(screen) = {FLOAT_LANES, pack, screen, gap, narrow};
