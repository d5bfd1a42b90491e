#include "kernels/lance_williams.h"

#include "kernels/simd.h"

// x and y are the distances from the two merging clusters to a third of size n, and d is the
// distance between them.
FC_INLINE vec formula(fc_method method, vec x, vec y, vec d, vec nx, vec ny, vec n) {
    vec t = 1 / (nx + ny + n);
    switch (method) {
    case FC_AVERAGE: return (nx * x + ny * y) / (nx + ny);
    case FC_WEIGHTED_AVERAGE: return 0.5 * (x + y);
    case FC_WARD: return root((n + nx) * t * x * x + (n + ny) * t * y * y - n * t * d * d);
    case FC_CENTROID:
        return root((nx * x * x + ny * y * y - nx * ny * d * d / (nx + ny)) / (nx + ny));
    case FC_MEDIAN: return root(0.5 * (x * x + y * y) - 0.25 * d * d);
    default: return greater(x, y);
    }
}

// The formulas are homogeneous, so a power of two brings extreme distances into range without
// changing a bit of the others.
FC_INLINE vec united(fc_method method, vec x, vec y, vec d, vec nx, vec ny, vec n) {
    vec size = greater(absolute(x), absolute(y));
    unsigned huge = bits_below(splat(0x1p400), size) & bits_below(size, splat(INFINITY));
    unsigned tiny = bits_below(size, splat(0x1p-400)) & bits_below(splat(0), size);
    if (method == FC_COMPLETE || __builtin_expect(!(huge | tiny), 1))
        return formula(method, x, y, d, nx, ny, n);
    vec scale = choose(size > 0x1p400, splat(0x1p-600),
                       choose(size < 0x1p-400, splat(0x1p600), splat(1)));
    return formula(method, x * scale, y * scale, d * scale, nx, ny, n) / scale;
}

// Exactly one of `one` and `many` is given.
FC_INLINE void unite_by(fc_method method, const fc_union *one, const fc_unions *many,
                        fc_range range, double *out) {
    const fc_union u = one ? *one : (fc_union){0};
    const fc_unions m = one ? (fc_unions){0} : *many;
    for (fc_index at = range.begin; at < range.end; at += LANES) {
        const fc_index count = range.end - at;
#define NEXT(array) load_some((array) + at, count, 1)
        store_some(out + at, count,
                   one ? united(method, NEXT(u.to_x), NEXT(u.to_y), splat(u.distance),
                                splat(u.size_x), splat(u.size_y), NEXT(u.sizes))
                       : united(method, NEXT(m.to_x), NEXT(m.to_y), NEXT(m.distances),
                                NEXT(m.sizes_x), NEXT(m.sizes_y), splat(m.size)));
#undef NEXT
    }
}

FC_INLINE void unite_any(fc_method method, const fc_union *one, const fc_unions *many,
                         fc_range range, double *out) {
    switch (method) {
    case FC_AVERAGE: unite_by(FC_AVERAGE, one, many, range, out); break;
    case FC_WEIGHTED_AVERAGE: unite_by(FC_WEIGHTED_AVERAGE, one, many, range, out); break;
    case FC_WARD: unite_by(FC_WARD, one, many, range, out); break;
    case FC_CENTROID: unite_by(FC_CENTROID, one, many, range, out); break;
    case FC_MEDIAN: unite_by(FC_MEDIAN, one, many, range, out); break;
    default: unite_by(FC_COMPLETE, one, many, range, out);
    }
}

static void unite(fc_method method, const fc_union *merge, fc_range columns, double *out) {
    const fc_union local = *merge;
    unite_any(method, &local, NULL, columns, out);
}

static void unite_each(fc_method method, const fc_unions *merges, fc_range pairs, double *out) {
    unite_any(method, NULL, merges, pairs, out);
}

static void squeeze(const double *row, const uint8_t *kept, fc_range columns, double *out) {
    fc_index at = columns.begin;
    for (; at < columns.end && (at % 8 != 0 || at + 8 > columns.end); at++)
        *out = row[at], out += kept[at / 8] >> at % 8 & 1;
    for (; at + 8 <= columns.end; at += 8)
        out += copy_chosen(row + at, kept[at / 8], out);
    for (; at < columns.end; at++)
        *out = row[at], out += kept[at / 8] >> at % 8 & 1;
}

static fc_extent mirror(double *square, fc_index side, fc_index stride) {
    vec low = {0}, high = {0}, poison = {0};
    for (fc_index i = 0; i < side; i += LANES)
        for (fc_index j = 0; j <= i; j += LANES) {
            vec above[LANES], below[LANES];
            UNROLL
            for (int r = 0; r < LANES; r++) {
                vec v = load(square + (j + r) * stride + i);
                v = above[r] = below[r] = j < i ? v : keep(lane_numbers() > r, v);
                low = lesser(v, low), high = greater(v, high), poison = poison + (v - v);
            }
            transpose(below);
            UNROLL
            for (int r = 0; r < LANES; r++) {
                if (j == i)
                    below[r] = choose(lane_numbers() == r, splat(INFINITY),
                                      choose(lane_numbers() > r, above[r], below[r]));
                store(square + (i + r) * stride + j, below[r]);
            }
        }
    return (fc_extent){least_lane(low), greatest_lane(high),
                       bits_at_most(poison, splat(0)) == ALL_LANES};
}

static fc_nearest_two watch(const double *row, fc_index index, fc_range columns, fc_watch watch,
                            const double *ahead) {
    vec low = splat(INFINITY), next = low, poison = {0};
    ivec place = {0};
    for (fc_index at = columns.begin; at < columns.end; at += LANES) {
        const fc_index count = columns.end - at;
        __builtin_prefetch(ahead + (at - columns.begin), 0, 2);
        vec v = load_some(row + at, count, INFINITY);
        poison += load_some(row + at, count, 0) * 0;
        place = ichoose(v < low, isplat(at), place);
        next = lesser(greater(low, v), next), low = lesser(v, low);
        vec runner_up = load_some(watch.runner_up + at, count, 0);
        if (__builtin_expect(bits_below(v, runner_up) != 0, 0)) {
            vec value = load_some(watch.value + at, count, 0);
            store_some(watch.runner_up + at, count, lesser(greater(value, v), runner_up));
            store_some(watch.value + at, count, lesser(v, value));
            istore(watch.index + at,
                   ichoose(v < value, isplat(index), iload(watch.index + at)));
        }
    }
    double value = least_lane(low);
    int lane = first_bit(bits_at_most(low, splat(value)));
    low[lane] = next[lane];
    bool finite = bits_at_most(poison, splat(0)) == ALL_LANES;
    return (fc_nearest_two){finite ? value : NAN, least_lane(low), place[lane] + lane};
}

FC_KERNEL_TABLE(lance_williams) = {unite, unite_each, squeeze, mirror, watch};
