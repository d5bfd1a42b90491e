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
FC_INLINE vec scaled_formula(fc_method method, vec x, vec y, vec d, vec nx, vec ny, vec n) {
    vec size = greater(absolute(x), absolute(y));
    unsigned huge = bits_below(splat(0x1p400), size) & bits_below(size, splat(INFINITY));
    unsigned tiny = bits_below(size, splat(0x1p-400)) & bits_below(splat(0), size);
    if (method == FC_COMPLETE || __builtin_expect(!(huge | tiny), 1))
        return formula(method, x, y, d, nx, ny, n);
    vec scale = choose(size > 0x1p400, splat(0x1p-600),
                       choose(size < 0x1p-400, splat(0x1p600), splat(1)));
    return formula(method, x * scale, y * scale, d * scale, nx, ny, n) / scale;
}

FC_INLINE void update_by(fc_method method, fc_union u, fc_range columns, double *out) {
    for (fc_index at = columns.begin; at < columns.end; at += LANES) {
        const fc_index count = columns.end - at;
        const vec x = load_some(u.to_x + at, count, 1);
        const vec y = load_some(u.to_y + at, count, 1);
        const vec sizes = load_some(u.sizes + at, count, 1);
        store_some(out + at, count,
                   scaled_formula(method, x, y, splat(u.distance), splat(u.size_x),
                                  splat(u.size_y), sizes));
    }
}

FC_INLINE void update_each_by(fc_method method, fc_unions u, fc_range pairs, double *out) {
    for (fc_index at = pairs.begin; at < pairs.end; at += LANES) {
        const fc_index count = pairs.end - at;
        const vec x = load_some(u.to_x + at, count, 1);
        const vec y = load_some(u.to_y + at, count, 1);
        const vec distances = load_some(u.distances + at, count, 1);
        const vec sizes_x = load_some(u.sizes_x + at, count, 1);
        const vec sizes_y = load_some(u.sizes_y + at, count, 1);
        store_some(out + at, count,
                   scaled_formula(method, x, y, distances, sizes_x, sizes_y, splat(u.size)));
    }
}

// Gives each method a loop of its own, in which it is a constant.
#define SPECIALIZE(loop, method, ...)                                                          \
    switch (method) {                                                                          \
    case FC_AVERAGE: loop(FC_AVERAGE, __VA_ARGS__); break;                                     \
    case FC_WEIGHTED_AVERAGE: loop(FC_WEIGHTED_AVERAGE, __VA_ARGS__); break;                   \
    case FC_WARD: loop(FC_WARD, __VA_ARGS__); break;                                           \
    case FC_CENTROID: loop(FC_CENTROID, __VA_ARGS__); break;                                   \
    case FC_MEDIAN: loop(FC_MEDIAN, __VA_ARGS__); break;                                       \
    default: loop(FC_COMPLETE, __VA_ARGS__);                                                   \
    }

static void update(fc_method method, const fc_union *merge, fc_range columns, double *out) {
    SPECIALIZE(update_by, method, *merge, columns, out)
}

static void update_each(fc_method method, const fc_unions *merges, fc_range pairs,
                        double *out) {
    SPECIALIZE(update_each_by, method, *merges, pairs, out)
}

// The compiler vectorises these loops.
static void add_part(fc_method method, const double *restrict distances, double share,
                     fc_index count, bool is_first, double *restrict totals) {
    if (is_first) {
        const double factor = method == FC_COMPLETE ? 1 : share;
        for (fc_index c = 0; c < count; c++)
            totals[c] = factor * distances[c];
    } else if (method == FC_COMPLETE) {
        for (fc_index c = 0; c < count; c++)
            totals[c] = fc_greater(distances[c], totals[c]);
    } else {
        for (fc_index c = 0; c < count; c++)
            totals[c] += share * distances[c];
    }
}

static void compress(const double *row, const uint8_t *kept, fc_range columns, double *out) {
    for (fc_index at = columns.begin; at < columns.end;) {
        if (at % 8 == 0 && at + 8 <= columns.end) {
            out += copy_chosen(row + at, kept[at / 8], out);
            at += 8;
        } else {
            *out = row[at];
            out += kept[at / 8] >> at % 8 & 1;
            at++;
        }
    }
}

static fc_extent mirror(double *square, fc_index side, fc_index stride) {
    vec low = {0};
    vec high = {0};
    vec zero_if_finite = {0};
    for (fc_index i = 0; i < side; i += LANES)
        for (fc_index j = 0; j <= i; j += LANES) {
            vec above[LANES], below[LANES];
            UNROLL
            for (int r = 0; r < LANES; r++) {
                vec v = load(square + (j + r) * stride + i);
                if (j == i)
                    v = keep(lane_numbers() > r, v);
                above[r] = v;
                below[r] = v;
                low = lesser(v, low);
                high = greater(v, high);
                zero_if_finite += v - v;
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
                       bits_at_most(zero_if_finite, splat(0)) == ALL_LANES};
}

static fc_nearest_two search_row(const double *row, fc_index index, fc_range columns,
                                 fc_column_minima minima, const double *ahead) {
    vec least = splat(INFINITY);
    vec second = splat(INFINITY);
    vec zero_if_finite = {0};
    ivec place = {0};
    for (fc_index at = columns.begin; at < columns.end; at += LANES) {
        const fc_index count = columns.end - at;
        __builtin_prefetch(ahead + (at - columns.begin), 0, 2);
        const vec v = load_some(row + at, count, INFINITY);
        zero_if_finite += load_some(row + at, count, 0) * 0;
        place = ichoose(v < least, isplat(at), place);
        second = lesser(greater(least, v), second);
        least = lesser(v, least);
        const vec runner_up = load_some(minima.runner_up + at, count, 0);
        if (__builtin_expect(bits_below(v, runner_up) != 0, 0)) {
            const vec value = load_some(minima.value + at, count, 0);
            store_some(minima.runner_up + at, count, lesser(greater(value, v), runner_up));
            store_some(minima.value + at, count, lesser(v, value));
            istore(minima.index + at,
                   ichoose(v < value, isplat(index), iload(minima.index + at)));
        }
    }
    const double value = least_lane(least);
    const int lane = first_bit(bits_at_most(least, splat(value)));
    least[lane] = second[lane];
    const bool is_finite = bits_at_most(zero_if_finite, splat(0)) == ALL_LANES;
    return (fc_nearest_two){is_finite ? value : NAN, least_lane(least), place[lane] + lane};
}

FC_KERNEL_TABLE(lance_williams) = {update, update_each, add_part, compress, mirror, search_row};
