#include "kernels/swaps.h"

#include "kernels/simd.h"

enum { VECTORS = 4 }; // of candidates at a time, whose sums stay in registers

// The compiler drops the work that the two constant flags rule out.
FC_INLINE bool add_terms_as(fc_swap_terms terms, fc_nearest_medoids medoids, double sign,
                            double *table, bool removal, bool weighted) {
    bool valid = true;
    for (fc_index first = 0; first < terms.n_candidates; first += VECTORS * LANES) {
        vec losses[VECTORS] = {{0}};
        vec invalid[VECTORS] = {{0}}; // turns negative or NaN at an invalid distance
        for (fc_index r = 0; r < terms.n_rows; r++) {
            const fc_index i = terms.rows[r];
            const double weight = weighted ? terms.weights[i] : 1;
            const vec to_nearest = splat(fc_lesser(weight * medoids.to_nearest[i], terms.cap));
            const vec to_second = splat(fc_lesser(weight * medoids.to_second[i], terms.cap));
            const double *distances = terms.tile + r * FC_TILE_STRIDE + first;
            double *costs = table + (removal ? 1 + medoids.nearest[i] : 0) * FC_TILE + first;
            UNROLL
            for (int v = 0; v < VECTORS; v++) {
                const vec given = load(distances + v * LANES);
                const vec d = greater(given, splat(0));
                const vec after_adding = lesser(weight * d, to_nearest);
                invalid[v] += given - d;
                losses[v] += after_adding;
                if (removal) {
                    const vec cost = lesser(weight * d, to_second) - after_adding;
                    store(costs + v * LANES, load(costs + v * LANES) + sign * cost);
                }
            }
        }
        UNROLL
        for (int v = 0; v < VECTORS; v++) {
            const fc_index c = first + v * LANES;
            const ivec is_candidate = lane_numbers() < terms.n_candidates - c;
            store(table + c, load(table + c) + sign * losses[v]);
            valid &= bits_at_most(splat(0), keep(is_candidate, invalid[v])) == ALL_LANES;
        }
    }
    return valid;
}

static bool add_terms(const fc_swap_terms *terms, const fc_nearest_medoids *medoids,
                      double sign, double *table) {
    if (terms->weights)
        return terms->removal ? add_terms_as(*terms, *medoids, sign, table, true, true)
                              : add_terms_as(*terms, *medoids, sign, table, false, true);
    return terms->removal ? add_terms_as(*terms, *medoids, sign, table, true, false)
                          : add_terms_as(*terms, *medoids, sign, table, false, false);
}

static void least_losses(const double *table, fc_index slots, double *losses) {
    for (int c = 0; c < FC_TILE; c += LANES) {
        vec removal = splat(slots ? INFINITY : 0);
        for (fc_index slot = 0; slot < slots; slot++)
            removal = lesser(load(table + (1 + slot) * FC_TILE + c), removal);
        store(losses + c, load(table + c) + removal);
    }
}

static void add_medoid(const fc_nearest_medoids *medoids, fc_index n, fc_index slot,
                       const double *distances) {
    const fc_nearest_medoids m = *medoids;
    for (fc_index i = 0; i < n; i += LANES) {
        const vec d = greater(splat(0), load(distances + i)); // a NaN stays, and wins nothing
        const vec to_nearest = load(m.to_nearest + i);
        const vec to_second = load(m.to_second + i);
        const ivec nearest = iload(m.nearest + i);
        const ivec loser = ichoose(d < to_nearest, nearest, isplat(slot));
        store(m.to_nearest + i, lesser(d, to_nearest));
        store(m.to_second + i, lesser(greater(to_nearest, d), to_second));
        istore(m.nearest + i, ichoose(d < to_nearest, isplat(slot), nearest));
        istore(m.second + i, ichoose(d < to_second, loser, iload(m.second + i)));
    }
}

static double loss_with(const fc_nearest_medoids *medoids, const double *weights, fc_index n,
                        double *distances) {
    const fc_nearest_medoids m = *medoids;
    vec sums[FC_ROW_GROUP / LANES] = {{0}}; // one for each place in a group
    for (fc_index group = 0; group < n; group += FC_ROW_GROUP) {
        UNROLL
        for (int v = 0; v < FC_ROW_GROUP / LANES; v++) {
            const fc_index i = group + v * LANES;
            const vec weight = weights ? load(weights + i) : splat(1);
            const vec d = greater(load(distances + i), splat(0));
            const vec after_adding = weight * lesser(d, load(m.to_nearest + i));
            sums[v] += after_adding;
            store(distances + i, weight * lesser(d, load(m.to_second + i)) - after_adding);
        }
    }
    double loss = 0;
    for (int place = 0; place < FC_ROW_GROUP; place++)
        loss += sums[place / LANES][place % LANES];
    return loss;
}

FC_KERNEL_TABLE(swaps) = {add_terms, least_losses, add_medoid, loss_with};
