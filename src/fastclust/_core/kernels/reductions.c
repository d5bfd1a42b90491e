#include "kernels/reductions.h"

#include "kernels/simd.h"

enum { STRANDS = 4 }; // independent minima, to hide their latency

static fc_extent extent(const double *values, fc_index count) {
    vec low = splat(INFINITY), high = -low, poison = {0};
    for (fc_index at = 0; at < count; at += 2 * LANES) {
        vec a = load_some(values + at, count - at, values[0]);
        vec b = load_some(values + at + LANES, count - at - LANES, values[0]);
        low = lesser(lesser(a, lesser(b, splat(INFINITY))), low);
        high = greater(greater(a, greater(b, splat(-INFINITY))), high);
        poison += (a - a) + (b - b);
    }
    return (fc_extent){least_lane(low), greatest_lane(high),
                       bits_at_most(poison, splat(0)) == ALL_LANES};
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

static fc_index list_at_most(const double *values, const double *bounds, double floor,
                             fc_index count, uint32_t *places, const double *ahead) {
    fc_index listed = 0;
    for (fc_index at = 0; at < count; at += LANES) {
        __builtin_prefetch(ahead + at, 0, 2);
        vec bound = greater(load_some(bounds + at, count - at, 0), splat(floor));
        unsigned bits = bits_at_most(load_some(values + at, count - at, NAN), bound);
        for (; bits; bits &= bits - 1)
            places[listed++] = (uint32_t)(at + first_bit(bits));
    }
    return listed;
}

typedef enum { AS_IS, SKIP_DEAD, RELAX } revision;

FC_INLINE vec revise(revision how, double *values, const double *other, fc_index count) {
    vec v = load_some(values, count, NAN);
    if (how == AS_IS)
        return v;
    vec o = load_some(other, count, 1);
    if (how == SKIP_DEAD)
        return choose(o == 0, splat(INFINITY), v);
    store_some(values, count, v = lesser(o, v));
    return v;
}

FC_INLINE fc_index locate(revision how, const double *values, const double *other,
                          fc_index count, double value) {
    for (fc_index at = 0; at < count; at += LANES) {
        vec v = revise(how, (double *)values + at, other + at, count - at);
        unsigned equal = bits_at_most(v, splat(value)) & bits_at_most(splat(value), v);
        if (equal)
            return at + first_bit(equal);
    }
    return FC_NONE;
}

static fc_index find(const double *values, fc_index count, double value) {
    return locate(AS_IS, values, values, count, value);
}

FC_INLINE fc_best search(revision how, double *values, const double *other, fc_index count) {
    vec low[STRANDS] = {splat(INFINITY), splat(INFINITY), splat(INFINITY), splat(INFINITY)};
    fc_index at = 0;
    for (; at + STRANDS * LANES <= count; at += STRANDS * LANES) {
        UNROLL
        for (int s = 0; s < STRANDS; s++)
            low[s] = lesser(revise(how, values + at + s * LANES, other + at + s * LANES, LANES),
                            low[s]);
    }
    for (; at < count; at += LANES)
        low[0] = lesser(revise(how, values + at, other + at, count - at), low[0]);
    double value = least_lane(lesser(lesser(low[0], low[1]), lesser(low[2], low[3])));
    if (!(value < INFINITY))
        return FC_NO_BEST;
    return (fc_best){value, locate(how == RELAX ? AS_IS : how, values, other, count, value)};
}

static fc_best least(const double *values, fc_index count) {
    return search(AS_IS, (double *)values, values, count);
}

static fc_best least_live(const double *values, const double *sizes, fc_index count) {
    return search(SKIP_DEAD, (double *)values, sizes, count);
}

static fc_best relax(double *bounds, const double *values, fc_index count) {
    return search(RELAX, bounds, values, count);
}

FC_KERNEL_TABLE(reductions) = {extent, find,       run_not_below, list_at_most,
                               least,  least_live, relax};
