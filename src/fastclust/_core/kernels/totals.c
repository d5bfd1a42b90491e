// Exact sums by splitting each term on a fixed grid (Demmel and Nguyen, "Fast reproducible
// floating-point summation", 2013), with enough levels to keep every bit. Rows can then join
// and leave a cluster in any order, on any thread or machine, and its mean has the same bits.
#include "kernels/totals.h"

#include "kernels/features.h"

enum { RUN = 32 }; // rows that stay in cache while their columns take turns

enum { MEDIAN_OF = 15 };

static void middle(const fc_sample *x, double *out) {
    const fc_index count = fc_min(x->n, MEDIAN_OF);
    fc_index rows[MEDIAN_OF];
    for (fc_index i = 0; i < count; i++)
        rows[i] = i * x->n / count;
    for (fc_index j = 0; j < fc_round_up(x->d, FC_STRANDS); j += LANES) {
        vec sorted[MEDIAN_OF];
        for (fc_index i = 0; i < count; i++) {
            vec value = load_features(x, rows[i], j, 0);
            for (fc_index at = 0; at < i; at++) {
                vec old = sorted[at];
                sorted[at] = lesser(old, value), value = greater(old, value);
            }
            sorted[i] = value;
        }
        store(out + j, sorted[count / 2]);
    }
}

static void moments(const fc_sample *sample, fc_range rows, const double *origin, double *sums,
                    double *squares, fc_magnitudes *seen) {
    const fc_sample x = *sample;
    vec low = splat(seen->smallest), high = splat(seen->largest);
    for (fc_index first = rows.begin; first < rows.end; first += RUN) {
        fc_index end = fc_min(first + RUN, rows.end), ahead = end;
        for (fc_index j = 0; j < x.d; j += LANES) {
            vec sum = load(sums + j), square = load(squares + j), from = load(origin + j);
            for (; (ahead - end) * x.d < (j + LANES) * RUN && ahead < x.n; ahead++)
                prefetch_row(&x, ahead);
            for (fc_index i = first; i < end; i++) {
                vec value = load_features(&x, i, j, 0), size = absolute(value);
                high = greater(size, high);
                low = lesser(choose(size == 0, splat(INFINITY), size), low);
                sum += value - from, square += (value - from) * (value - from);
            }
            store(sums + j, sum), store(squares + j, square);
        }
    }
    *seen = (fc_magnitudes){least_lane(low), greatest_lane(high)};
}

// A number held as high + low.
typedef struct {
    vec high, low;
} twofold;

FC_INLINE twofold halves(vec a) {
    vec stretched = a * (0x1p27 + 1), high = stretched - (stretched - a);
    return (twofold){high, a - high};
}

// Dekker's product, which needs no FMA.
FC_INLINE twofold exact_product(vec a, vec b) {
    twofold p = halves(a), q = halves(b);
    vec high = a * b;
    return (twofold){high,
                     p.high * q.high - high + p.high * q.low + p.low * q.high + p.low * q.low};
}

FC_INLINE twofold exact_sum(vec a, vec b) {
    vec high = a + b, from_b = high - a;
    return (twofold){high, (a - (high - from_b)) + (b - from_b)};
}

FC_INLINE void deposit(vec value, double rounder, double step, fc_index size, fc_index width,
                       double *from, double *to) {
    for (fc_index at = 0; at < size; at += width, rounder *= step) {
        vec piece = (value + rounder) - rounder;
        value -= piece;
        store(to + at, load(to + at) + piece);
        if (from)
            store(from + at, load(from + at) - piece);
    }
}

typedef struct {
    fc_grid grid;
    const fc_move *moves;
    fc_index count;
    double *totals;
} transferring;

FC_INLINE void transfer_rows(const fc_sample *sample, const void *arguments) {
    const transferring t = *(const transferring *)arguments;
    const fc_sample x = *sample;
    const fc_index width = fc_total_width(x.d), size = t.grid.levels * width;
    const double step = ldexp(1, -t.grid.bits), rounder = 0x1.8p52 * t.grid.top * step;
    for (fc_index m = 0; m < t.count; m++) {
        const fc_move move = t.moves[m];
        for (fc_index j = 0; j <= x.d; j += LANES) {
            double *from = move.from == FC_NONE ? NULL : t.totals + move.from * size + j;
            double *to = t.totals + move.to * size + j;
            vec value = load_features(&x, move.row, j, t.grid.top);
            if (x.weights) {
                twofold product = exact_product(value, splat(x.weights[move.row]));
                deposit(product.low, rounder, step, size, width, from, to);
                value = product.high;
            }
            deposit(value, rounder, step, size, width, from, to);
        }
    }
}

static void transfer(const fc_sample *x, fc_grid grid, const fc_move *moves, fc_index count,
                     double *totals) {
    for_shape(transfer_rows, x, &(transferring){grid, moves, count, totals});
}

FC_INLINE twofold gather_levels(const double *total, int levels, fc_index width) {
    twofold sum = {load(total), splat(0)};
    for (int level = 1; level < levels; level++) {
        twofold next = exact_sum(sum.high, load(total + level * width));
        sum = (twofold){next.high, sum.low + next.low};
    }
    return exact_sum(sum.high, sum.low);
}

static bool mean(fc_grid grid, const double *total, fc_index d, double *out) {
    const fc_index width = fc_total_width(d);
    twofold last = gather_levels(total + d / LANES * LANES, grid.levels, width);
    double high = last.high[d % LANES] / grid.top, low = last.low[d % LANES] / grid.top;
    for (fc_index j = 0; j < d && high > 0; j += LANES) {
        twofold sum = gather_levels(total + j, grid.levels, width);
        vec guess = sum.high / high;
        twofold back = exact_product(guess, splat(high));
        vec rest = (sum.high - back.high - back.low) + (sum.low - guess * low);
        store_some(out + j, d - j, guess + rest / high);
    }
    return high > 0;
}

typedef struct {
    fc_range rows;
    const double *centres;
    const fc_index *labels;
    double *gaps, *sum;
} measuring;

FC_INLINE void measure_rows(const fc_sample *x, const void *arguments) {
    const measuring m = *(const measuring *)arguments;
    double sum = 0;
    for (fc_index i = m.rows.begin; i < m.rows.end; i++) {
        double gap = squared_gap(x, i, m.centres + m.labels[i] * x->d);
        sum += fc_weight(x, i) * gap;
        if (m.gaps)
            m.gaps[i] = gap;
    }
    *m.sum = sum;
}

static double inertia(const fc_sample *x, fc_range rows, const double *centres,
                      const fc_index *labels, double *out) {
    double sum;
    for_shape(measure_rows, x, &(measuring){rows, centres, labels, out, &sum});
    return sum;
}

static double gap(const fc_sample *x, fc_index row, const double *centre) {
    return squared_gap(x, row, centre);
}

FC_KERNEL_TABLE(totals) = {middle, moments, transfer, mean, inertia, gap};
