#include "kernels/swaps.h"

#include "kernels/simd.h"

enum { WIDE = 4 }; // vectors of candidates whose first line stays in registers

FC_INLINE bool post_terms(const double *sheet, fc_index rows, fc_index columns,
                          const fc_seat *seats, double sign, bool swapping, double *account) {
    bool sound = true;
    for (fc_index at = 0; at < columns; at += WIDE * LANES) {
        vec added[WIDE] = {{0}}, flaws[WIDE] = {{0}};
        for (fc_index r = 0; r < rows; r++) {
            vec first = splat(seats[r].first), second = splat(seats[r].second);
            double *line = account + (swapping ? 1 + seats[r].nearest : 0) * FC_SHEET + at;
            UNROLL
            for (int v = 0; v < WIDE; v++) {
                vec raw = load(sheet + r * FC_SHEET_STRIDE + at + v * LANES);
                vec d = greater(raw, splat(0)), kept = lesser(d, first);
                flaws[v] += raw - d;
                added[v] += kept;
                if (swapping)
                    store(line + v * LANES,
                          load(line + v * LANES) + sign * (lesser(d, second) - kept));
            }
        }
        UNROLL
        for (int v = 0; v < WIDE; v++) {
            fc_index c = at + v * LANES;
            store(account + c, load(account + c) + sign * added[v]);
            vec flaw = keep(lane_numbers() < columns - c, flaws[v]);
            sound &= bits_at_most(splat(0), flaw) == ALL_LANES;
        }
    }
    return sound;
}

static bool post(const double *sheet, fc_index rows, fc_index columns, const fc_seat *seats,
                 double sign, bool swapping, double *account) {
    return swapping ? post_terms(sheet, rows, columns, seats, sign, true, account)
                    : post_terms(sheet, rows, columns, seats, sign, false, account);
}

static void lowest(const double *account, fc_index slots, double *losses) {
    for (int c = 0; c < FC_SHEET; c += LANES) {
        vec removal = splat(slots ? INFINITY : 0);
        for (fc_index m = 0; m < slots; m++)
            removal = lesser(load(account + (1 + m) * FC_SHEET + c), removal);
        store(losses + c, load(account + c) + removal);
    }
}

FC_KERNEL_TABLE(swaps) = {post, lowest};
