#include "kernels/swaps.h"

#include "kernels/simd.h"

enum { WIDE = 4 }; // vectors of candidates whose first line stays in registers

FC_INLINE bool post_terms(fc_slab slab, fc_seats seats, double sign, bool swapping,
                          double *account) {
    bool sound = true;
    for (fc_index at = 0; at < slab.columns; at += WIDE * LANES) {
        vec added[WIDE] = {{0}}, flaws[WIDE] = {{0}};
        for (fc_index r = 0; r < slab.count; r++) {
            const fc_index i = slab.rows[r];
            vec first = splat(seats.first[i]), second = splat(seats.second[i]);
            const double *row = slab.values + slab.picks[r] * slab.stride + at;
            double *line = account + (swapping ? 1 + seats.nearest[i] : 0) * FC_TILE + at;
            UNROLL
            for (int v = 0; v < WIDE; v++) {
                vec raw = load(row + v * LANES);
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
            vec flaw = keep(lane_numbers() < slab.columns - c, flaws[v]);
            sound &= bits_at_most(splat(0), flaw) == ALL_LANES;
        }
    }
    return sound;
}

static bool post(const fc_slab *slab, const fc_seats *seats, double sign, bool swapping,
                 double *account) {
    return swapping ? post_terms(*slab, *seats, sign, true, account)
                    : post_terms(*slab, *seats, sign, false, account);
}

static void lowest(const double *account, fc_index slots, double *losses) {
    for (int c = 0; c < FC_TILE; c += LANES) {
        vec removal = splat(slots ? INFINITY : 0);
        for (fc_index m = 0; m < slots; m++)
            removal = lesser(load(account + (1 + m) * FC_TILE + c), removal);
        store(losses + c, load(account + c) + removal);
    }
}

static void offer(const fc_seats *seats, fc_index n, fc_index slot, const double *distances) {
    const fc_seats s = *seats;
    for (fc_index i = 0; i < n; i += LANES) {
        const vec d = greater(splat(0), load(distances + i));
        const vec first = load(s.first + i), second = load(s.second + i);
        const ivec nearest = iload(s.nearest + i);
        const ivec loser = ichoose(d < first, nearest, isplat(slot));
        store(s.first + i, lesser(d, first));
        store(s.second + i, lesser(greater(first, d), second));
        istore(s.nearest + i, ichoose(d < first, isplat(slot), nearest));
        istore(s.runner_up + i, ichoose(d < second, loser, iload(s.runner_up + i)));
    }
}

static double price(const fc_seats *seats, fc_index n, const double *distances,
                    double *extras) {
    const fc_seats s = *seats;
    vec sums[FC_SEAT_GROUP / LANES] = {{0}};
    for (fc_index group = 0; group < n; group += FC_SEAT_GROUP) {
        UNROLL
        for (int v = 0; v < FC_SEAT_GROUP / LANES; v++) {
            const fc_index i = group + v * LANES;
            const vec d = greater(load(distances + i), splat(0));
            const vec kept = lesser(d, load(s.first + i));
            sums[v] += kept;
            store(extras + i, lesser(d, load(s.second + i)) - kept);
        }
    }
    double added = 0;
    for (int strand = 0; strand < FC_SEAT_GROUP; strand++)
        added += sums[strand / LANES][strand % LANES];
    return added;
}

FC_KERNEL_TABLE(swaps) = {post, lowest, offer, price};
