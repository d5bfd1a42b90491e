#include "kernels/sums.h"

#include "kernels/simd.h"

FC_INLINE bool add_rows(const double *tile, fc_index rows, const fc_index *groups,
                        bool skip_nan, vec lowest, double *sums) {
    vec low[4] = {{0}}; // several, so that one minimum need not wait for the last
    for (fc_index r = 0; r < rows; r++) {
        double *line = sums + groups[r] * FC_TILE;
        UNROLL
        for (int v = 0; v < FC_TILE / LANES; v++) {
            const vec given = load(tile + r * FC_TILE_STRIDE + v * LANES);
            const vec d = greater(lowest, given); // a NaN stays
            low[v % 4] = lesser(given, low[v % 4]);
            store(line + v * LANES, load(line + v * LANES) + (skip_nan ? keep(d == d, d) : d));
        }
    }
    return bits_below(lesser(lesser(low[0], low[1]), lesser(low[2], low[3])), splat(0));
}

static bool add(const double *tile, fc_index rows, const fc_index *groups, fc_sum_rules rules,
                double *sums) {
    const vec lowest = splat(rules.allow_negative ? -INFINITY : 0);
    return rules.skip_nan ? add_rows(tile, rows, groups, true, lowest, sums)
                          : add_rows(tile, rows, groups, false, lowest, sums);
}

static void update_extremes(const double *tile, fc_index rows, const fc_index *row_groups,
                            const fc_index *column_groups, double *extremes) {
    for (int c = 0; c < FC_TILE; c += LANES) {
        const ivec groups = iload(column_groups + c);
        vec within = load(extremes + FC_MAX_WITHIN * FC_TILE + c);
        vec between = load(extremes + FC_MIN_BETWEEN * FC_TILE + c);
        vec overall = load(extremes + FC_MAX_OVERALL * FC_TILE + c);
        for (fc_index r = 0; r < rows; r++) {
            const vec d = load(tile + r * FC_TILE_STRIDE + c);
            const ivec same_group = groups == row_groups[r];
            within = greater(keep(same_group, d), within);
            between = lesser(choose(same_group, splat(INFINITY), d), between);
            overall = greater(d, overall);
        }
        store(extremes + FC_MAX_WITHIN * FC_TILE + c, within);
        store(extremes + FC_MIN_BETWEEN * FC_TILE + c, greater(splat(0), between));
        store(extremes + FC_MAX_OVERALL * FC_TILE + c, overall);
    }
}

static void transpose_columns(const double *tile, double *out) {
    for (int r = 0; r < FC_TILE; r += LANES)
        for (int c = 0; c < FC_TRANSPOSED; c += LANES) {
            vec square[LANES];
            UNROLL
            for (int lane = 0; lane < LANES; lane++)
                square[lane] = load(tile + (r + lane) * FC_TILE_STRIDE + c);
            transpose(square);
            UNROLL
            for (int lane = 0; lane < LANES; lane++)
                store(out + (c + lane) * FC_TILE_STRIDE + r, square[lane]);
        }
}

FC_KERNEL_TABLE(sums) = {add, update_extremes, transpose_columns};
