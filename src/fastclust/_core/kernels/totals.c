// Exact sums by splitting each term on a fixed grid (Demmel and Nguyen, "Fast reproducible
// floating-point summation", 2013), with enough levels to keep every bit. Rows can then join
// and leave a cluster in any order, on any thread or machine, and its mean has the same bits.
#include "kernels/totals.h"

#include "kernels/float_copy.h"
#include "kernels/row_loads.h"

enum { RUN = 32 }; // rows that stay in cache while their columns take turns

// By insertion sort, a column to a lane.
static void medians(const fc_rows *x, double *out) {
    for (fc_index j = 0; j < fc_round_up(x->d, FC_ACCUMULATORS); j += LANES) {
        vec sorted[FC_MEDIAN_ROWS];
        for (fc_index i = 0; i < x->n; i++) {
            vec value = load_columns(x, i, j, 0);
            for (fc_index at = 0; at < i; at++) {
                vec old = sorted[at];
                sorted[at] = lesser(old, value);
                value = greater(old, value);
            }
            sorted[i] = value;
        }
        store(out + j, sorted[x->n / 2]);
    }
}

static void moments(const fc_rows *block, fc_range rows, const double *origin, double *sums,
                    double *squares, fc_magnitudes *seen) {
    const fc_rows x = *block;
    vec low = splat(seen->smallest), high = splat(seen->largest);
    for (fc_index first = rows.begin; first < rows.end; first += RUN) {
        fc_index end = fc_min(first + RUN, rows.end), ahead = end;
        for (fc_index j = 0; j < x.d; j += LANES) {
            vec sum = load(sums + j), square = load(squares + j), from = load(origin + j);
            // The next run is fetched at the pace at which this one's columns are read.
            for (; (ahead - end) * x.d < (j + LANES) * RUN && ahead < x.n; ahead++)
                prefetch_row(&x, ahead);
            for (fc_index i = first; i < end; i++) {
                vec value = load_columns(&x, i, j, 0), size = absolute(value);
                high = greater(size, high);
                low = lesser(choose(size == 0, splat(INFINITY), size), low);
                sum += value - from;
                square += (value - from) * (value - from);
            }
            store(sums + j, sum);
            store(squares + j, square);
        }
    }
    *seen = (fc_magnitudes){least_lane(low), greatest_lane(high)};
}

// A number held as high + low.
typedef struct {
    vec high, low;
} double_double;

// Veltkamp's split into two halves of 26 bits.
FC_INLINE double_double halves(vec a) {
    vec stretched = a * (0x1p27 + 1), high = stretched - (stretched - a);
    return (double_double){high, a - high};
}

// Dekker's product, which needs no FMA.
FC_INLINE double_double exact_product(vec a, vec b) {
    double_double p = halves(a), q = halves(b);
    vec high = a * b;
    return (double_double){high, p.high * q.high - high + p.high * q.low + p.low * q.high +
                                     p.low * q.low};
}

// Knuth's two-sum.
FC_INLINE double_double exact_sum(vec a, vec b) {
    vec high = a + b, from_b = high - a;
    return (double_double){high, (a - (high - from_b)) + (b - from_b)};
}

// Splits a value over the levels, by adding and taking away a number that rounds it to each
// level's grid, and moves the pieces from one total to another.
FC_INLINE void deposit(vec value, double rounder, double step, fc_index size, fc_index width,
                       double *from, double *to) {
    for (fc_index at = 0; at < size; at += width) {
        vec piece = (value + rounder) - rounder;
        value -= piece;
        rounder *= step;
        store(to + at, load(to + at) + piece);
        if (from)
            store(from + at, load(from + at) - piece);
        if (!bits_below(splat(0), absolute(value))) // the other levels would get zeros
            return;
    }
}

typedef struct {
    const double *weights;
    fc_grid grid;
    const fc_move *moves;
    fc_index count;
    double *totals;
} transfer_request;

FC_INLINE void transfer_rows(const fc_rows *block, const void *arguments) {
    const transfer_request t = *(const transfer_request *)arguments;
    const fc_rows x = *block;
    const fc_index width = fc_total_width(x.d), size = t.grid.levels * width;
    const double step = ldexp(1, -t.grid.bits), rounder = 0x1.8p52 * t.grid.top * step;
    for (fc_index m = 0; m < t.count; m++) {
        const fc_move move = t.moves[m];
        for (fc_index j = 0; j <= x.d; j += LANES) {
            double *from = move.from == FC_NONE ? NULL : t.totals + move.from * size + j;
            double *to = t.totals + move.to * size + j;
            vec value = load_columns(&x, move.row, j, t.grid.top);
            if (t.weights) {
                double_double product = exact_product(value, splat(t.weights[move.row]));
                deposit(product.low, rounder, step, size, width, from, to);
                value = product.high;
            }
            deposit(value, rounder, step, size, width, from, to);
        }
    }
}

static void transfer(const fc_rows *x, const double *weights, fc_grid grid,
                     const fc_move *moves, fc_index count, double *totals) {
    for_shape(transfer_rows, x, &(transfer_request){weights, grid, moves, count, totals});
}

// As deposit(), for values in any columns.
FC_INLINE void scatter(vec value, const int32_t *columns, fc_index count, fc_grid grid,
                       double step, fc_index width, double *total) {
    double rounder = 0x1.8p52 * grid.top * step;
    for (int level = 0; level < grid.levels; level++) {
        const vec piece = (value + rounder) - rounder;
        value -= piece;
        rounder *= step;
        for (fc_index lane = 0; lane < count; lane++)
            total[level * width + columns[lane]] += piece[lane];
    }
}

// Pieces round to even, so those of a negated value are the negated pieces.
static void add_sparse(fc_sparse_row row, fc_index d, double weight, fc_grid grid,
                       double *total) {
    const fc_index width = fc_total_width(d);
    const double step = 1 / (double)(INT64_C(1) << grid.bits);
    for (fc_index e = 0; e < row.count; e += LANES) {
        const fc_index count = fc_min(row.count - e, LANES);
        const double_double product =
            exact_product(load_some(row.values + e, count, 0), splat(weight));
        scatter(product.high, row.columns + e, count, grid, step, width, total);
        if (fabs(weight) != 1)
            scatter(product.low, row.columns + e, count, grid, step, width, total);
    }
    scatter(splat(grid.top * weight), &(int32_t){(int32_t)d}, 1, grid, step, width, total);
}

FC_INLINE double_double add_levels(const double *total, int levels, fc_index width) {
    double_double sum = {load(total), splat(0)};
    for (int level = 1; level < levels; level++) {
        double_double next = exact_sum(sum.high, load(total + level * width));
        sum = (double_double){next.high, sum.low + next.low};
    }
    return exact_sum(sum.high, sum.low);
}

// A quotient, and one step of Newton's method on the exact remainder.
static bool mean(fc_grid grid, const double *total, fc_index d, double *out) {
    const fc_index width = fc_total_width(d);
    double_double last = add_levels(total + d / LANES * LANES, grid.levels, width);
    double high = last.high[d % LANES] / grid.top, low = last.low[d % LANES] / grid.top;
    for (fc_index j = 0; j < d && high > 0; j += LANES) {
        double_double sum = add_levels(total + j, grid.levels, width);
        vec guess = sum.high / high;
        double_double back = exact_product(guess, splat(high));
        vec rest = (sum.high - back.high - back.low) + (sum.low - guess * low);
        store_some(out + j, d - j, guess + rest / high);
    }
    return high > 0;
}

typedef struct {
    fc_index count;
    const double *weights, *centres;
    const fc_index *labels;
    double *distances, *sum;
} inertia_request;

FC_INLINE void measure_rows(const fc_rows *x, const void *arguments) {
    const inertia_request m = *(const inertia_request *)arguments;
    double sum = 0;
    for (fc_index i = 0; i < m.count; i++) {
        const double distance =
            squared_distance(x, i, m.centres + (m.labels ? m.labels[i] * x->d : 0));
        sum += m.weights ? m.weights[i] * distance : distance;
        if (m.distances)
            m.distances[i] = distance;
    }
    *m.sum = sum;
}

static double inertia(const fc_rows *x, const double *weights, fc_index count,
                      const double *centres, const fc_index *labels, double *out) {
    double sum;
    for_shape(measure_rows, x, &(inertia_request){count, weights, centres, labels, out, &sum});
    return sum;
}

static double point_distance(const double *x, const double *y, fc_index d) {
    const fc_rows row = fc_dense_rows(x, 1, d);
    return squared_distance(&row, 0, y);
}

// In float32 this keeps pace with memory. Widening to float64 takes twice as long.
static void rough_distances(const fc_rows *x, const float *point, double *out) {
    enum { VECTORS = FC_ROUGH_SUMS / FLOAT_LANES };
    const fc_index d = x->d, whole = d / FC_ROUGH_SUMS * FC_ROUGH_SUMS;
    for (fc_index i = 0; i < x->n; i++) {
        const float *row = (const float *)x->values + i * d;
        fvec sums[VECTORS] = {0};
        for (fc_index j = 0; j < whole; j += FC_ROUGH_SUMS) {
            UNROLL
            for (int v = 0; v < VECTORS; v++) {
                const fc_index column = j + v * FLOAT_LANES;
                const fvec step = fload(row + column) - fload(point + column);
                sums[v] = fmuladd(step, step, sums[v]);
            }
        }
        UNROLL
        for (int v = 1; v < VECTORS; v++)
            sums[0] += sums[v];
        double sum = sum_of_lanes(sums[0]);
        for (fc_index j = whole; j < d; j++)
            sum += (row[j] - point[j]) * (row[j] - point[j]);
        out[i] = sum;
    }
}

FC_KERNEL_TABLE(totals) = {medians, moments, transfer,       add_sparse,
                           mean,    inertia, point_distance, rough_distances};
