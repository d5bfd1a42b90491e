#include "kernels/sums.h"

#include "kernels/simd.h"

enum { WIDE = 4 };

FC_INLINE bool add_rows(const double *sheet, fc_index rows, const fc_index *groups,
                        bool skip_nan, double *account) {
    vec low[WIDE] = {{0}};
    for (fc_index r = 0; r < rows; r++) {
        double *line = account + groups[r] * FC_TILE;
        UNROLL
        for (int v = 0; v < FC_TILE / LANES; v++) {
            vec d = load(sheet + r * FC_TILE_STRIDE + v * LANES);
            low[v % WIDE] = lesser(d, low[v % WIDE]);
            store(line + v * LANES, load(line + v * LANES) + (skip_nan ? keep(d == d, d) : d));
        }
    }
    return bits_below(lesser(lesser(low[0], low[1]), lesser(low[2], low[3])), splat(0));
}

static bool add(const double *sheet, fc_index rows, const fc_index *groups, bool skip_nan,
                double *account) {
    return skip_nan ? add_rows(sheet, rows, groups, true, account)
                    : add_rows(sheet, rows, groups, false, account);
}

static void stretch(const double *sheet, fc_index rows, const fc_index *row_groups,
                    const fc_index *column_groups, double *account) {
    for (int c = 0; c < FC_TILE; c += LANES) {
        double *mate = account + FC_FARTHEST_MATE * FC_TILE + c;
        double *stranger = account + FC_NEAREST_STRANGER * FC_TILE + c;
        double *anyone = account + FC_FARTHEST * FC_TILE + c;
        vec within = load(mate), between = load(stranger), overall = load(anyone);
        ivec groups = iload(column_groups + c);
        for (fc_index r = 0; r < rows; r++) {
            vec d = load(sheet + r * FC_TILE_STRIDE + c);
            ivec together = groups == row_groups[r];
            within = greater(keep(together, d), within);
            between = lesser(choose(together, splat(INFINITY), d), between);
            overall = greater(d, overall);
        }
        store(mate, within), store(stranger, between), store(anyone, overall);
    }
}

static void flip(const double *sheet, double *out) {
    for (int r = 0; r < FC_TILE; r += LANES)
        for (int c = 0; c < FC_STRIP; c += LANES) {
            vec square[LANES];
            UNROLL
            for (int lane = 0; lane < LANES; lane++)
                square[lane] = load(sheet + (r + lane) * FC_TILE_STRIDE + c);
            transpose(square);
            UNROLL
            for (int lane = 0; lane < LANES; lane++)
                store(out + (c + lane) * FC_TILE_STRIDE + r, square[lane]);
        }
}

FC_KERNEL_TABLE(sums) = {add, stretch, flip};
