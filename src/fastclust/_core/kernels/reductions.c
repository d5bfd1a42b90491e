#include "kernels/reductions.h"

#include "kernels/simd.h"

enum { ACCUMULATORS = 4 }; // independent minima, to hide their latency

static fc_extent extent(const double *values, fc_index count) {
    vec low = splat(INFINITY);
    vec high = splat(-INFINITY);
    vec zero_if_finite = {0};
    for (fc_index at = 0; at < count; at += 2 * LANES) {
        vec a = load_some(values + at, count - at, values[0]);
        vec b = load_some(values + at + LANES, count - at - LANES, values[0]);
        low = lesser(lesser(a, lesser(b, splat(INFINITY))), low);
        high = greater(greater(a, greater(b, splat(-INFINITY))), high);
        zero_if_finite += (a - a) + (b - b);
    }
    return (fc_extent){least_lane(low), greatest_lane(high),
                       bits_at_most(zero_if_finite, splat(0)) == ALL_LANES};
}

static fc_index run_not_below(const double *values, const double *bounds, fc_index count) {
    for (fc_index at = 0; at < count; at += LANES) {
        unsigned below = bits_below(load_some(values + at, count - at, 0),
                                    load_some(bounds + at, count - at, 0));
        if (below)
            return at + first_bit(below);
    }
    return count;
}

static fc_index list_at_most(const double *values, const double *bounds, double shared_bound,
                             fc_index count, uint32_t *places, const double *ahead) {
    fc_index listed = 0;
    for (fc_index at = 0; at < count; at += LANES) {
        __builtin_prefetch(ahead + at, 0, 2);
        vec bound = greater(load_some(bounds + at, count - at, 0), splat(shared_bound));
        unsigned bits = bits_at_most(load_some(values + at, count - at, NAN), bound);
        for (; bits; bits &= bits - 1)
            places[listed++] = (uint32_t)(at + first_bit(bits));
    }
    return listed;
}

// One bit for each of the first `count` lanes that list_below() lists.
FC_INLINE unsigned lanes_below(const double *values, const double *bounds, vec shared_bound,
                               fc_index count) {
    const vec bound = greater(load_some(bounds, count, 0), shared_bound);
    return bits_at_most(bound, load_some(values, count, INFINITY)) ^ ALL_LANES;
}

// Few places are listed, so there is one branch for every 32 values.
static fc_index list_below(const double *values, const double *bounds, double shared_bound,
                           fc_index count, uint32_t *places) {
    const vec shared = splat(shared_bound);
    fc_index listed = 0;
    for (fc_index at = 0; at < count; at += 32) {
        unsigned bits = 0;
        if (at + 32 <= count) {
            UNROLL
            for (int k = 0; k < 32; k += LANES)
                bits |= lanes_below(values + at + k, bounds + at + k, shared, LANES) << k;
        } else {
            for (fc_index k = at; k < count; k += LANES)
                bits |= lanes_below(values + k, bounds + k, shared, count - k) << (k - at);
        }
        for (; bits; bits &= bits - 1)
            places[listed++] = (uint32_t)(at + first_bit(bits));
    }
    return listed;
}

// The searches differ in how they read a value, with the help of a second array.
typedef enum {
    AS_IS,
    SKIP_INACTIVE, // as infinity where the other array is 0
    RELAX,         // lowered to the other array's value, which is also written back
} reading;

FC_INLINE vec read_values(reading how, double *values, const double *other, fc_index count) {
    const vec v = load_some(values, count, NAN);
    if (how == AS_IS)
        return v;
    const vec o = load_some(other, count, 1);
    if (how == SKIP_INACTIVE)
        return choose(o == 0, splat(INFINITY), v);
    const vec lowered = lesser(o, v);
    store_some(values, count, lowered);
    return lowered;
}

FC_INLINE fc_index locate(reading how, const double *values, const double *other,
                          fc_index count, double value) {
    for (fc_index at = 0; at < count; at += LANES) {
        vec v = read_values(how, (double *)values + at, other + at, count - at);
        unsigned equal = bits_at_most(v, splat(value)) & bits_at_most(splat(value), v);
        if (equal)
            return at + first_bit(equal);
    }
    return FC_NONE;
}

static fc_index find(const double *values, fc_index count, double value) {
    return locate(AS_IS, values, values, count, value);
}

// Finding the minimum and then its place is quicker than tracking both.
FC_INLINE fc_best search(reading how, double *values, const double *other, fc_index count) {
    vec low[ACCUMULATORS] = {splat(INFINITY), splat(INFINITY), splat(INFINITY),
                             splat(INFINITY)};
    fc_index at = 0;
    for (; at + ACCUMULATORS * LANES <= count; at += ACCUMULATORS * LANES) {
        UNROLL
        for (int k = 0; k < ACCUMULATORS; k++) {
            const fc_index first = at + k * LANES;
            low[k] = lesser(read_values(how, values + first, other + first, LANES), low[k]);
        }
    }
    for (; at < count; at += LANES)
        low[0] = lesser(read_values(how, values + at, other + at, count - at), low[0]);
    double value = least_lane(lesser(lesser(low[0], low[1]), lesser(low[2], low[3])));
    if (!(value < INFINITY))
        return FC_NO_BEST;
    return (fc_best){value, locate(how == RELAX ? AS_IS : how, values, other, count, value)};
}

static fc_best least(const double *values, fc_index count) {
    return search(AS_IS, (double *)values, values, count);
}

static fc_best least_active(const double *values, const double *sizes, fc_index count) {
    return search(SKIP_INACTIVE, (double *)values, sizes, count);
}

static fc_best relax(double *bounds, const double *values, fc_index count) {
    return search(RELAX, bounds, values, count);
}

FC_KERNEL_TABLE(reductions) = {extent,     find,  run_not_below, list_at_most,
                               list_below, least, least_active,  relax};
