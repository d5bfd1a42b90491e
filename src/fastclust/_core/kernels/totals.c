// Exact sums by splitting each term on a fixed grid (Demmel and Nguyen, "Fast reproducible
// floating-point summation", 2013), with enough levels to keep every bit. Rows can then join
// and leave a cluster in any order, on any thread or machine, and its mean has the same bits.
#include "kernels/totals.h"

#include "kernels/features.h"

enum { RUN = 32 }; // rows that stay in cache while their columns take turns

static void moments(const fc_sample *sample, fc_range rows, const double *origin, double *sums,
                    double *squares, fc_magnitudes *seen) {
    const fc_sample x = *sample;
    vec low = splat(seen->smallest), high = splat(seen->largest);
    for (fc_index first = rows.begin; first < rows.end; first += RUN) {
        fc_index end = fc_min(first + RUN, rows.end), ahead = end;
        for (fc_index j = 0; j < x.d; j += LANES) {
            vec sum = load(sums + j), square = load(squares + j), middle = load(origin + j);
            for (; (ahead - end) * x.d < (j + LANES) * RUN && ahead < x.n; ahead++)
                prefetch_row(&x, ahead);
            for (fc_index i = first; i < end; i++) {
                vec value = load_features(&x, i, j, 0), size = absolute(value);
                high = greater(size, high);
                low = lesser(choose(size == 0, splat(INFINITY), size), low);
                sum += value - middle, square += (value - middle) * (value - middle);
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

static void transfer(const fc_sample *sample, fc_grid grid, const fc_move *moves,
                     fc_index count, double *totals) {
    const fc_sample x = *sample;
    const fc_index width = fc_total_width(x.d), size = grid.levels * width;
    const double step = ldexp(1, -grid.bits), rounder = 0x1.8p52 * grid.top * step;
    for (fc_index m = 0; m < count; m++) {
        fc_move move = moves[m];
        for (fc_index j = 0; j <= x.d; j += LANES) {
            double *from = move.from == FC_NONE ? NULL : totals + move.from * size + j;
            double *to = totals + move.to * size + j;
            vec value = load_features(&x, move.row, j, grid.top);
            if (x.weights) {
                twofold product = exact_product(value, splat(x.weights[move.row]));
                deposit(product.low, rounder, step, size, width, from, to);
                value = product.high;
            }
            deposit(value, rounder, step, size, width, from, to);
        }
    }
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

static double inertia(const fc_sample *sample, fc_range rows, const double *centres,
                      const fc_index *labels, double *out) {
    const fc_sample x = *sample;
    double sum = 0;
    for (fc_index i = rows.begin; i < rows.end; i++) {
        double gap = squared_gap(&x, i, centres + labels[i] * x.d);
        sum += fc_weight(&x, i) * gap;
        if (out)
            out[i] = gap;
    }
    return sum;
}

static double gap(const fc_sample *x, fc_index row, const double *centre) {
    return squared_gap(x, row, centre);
}

FC_KERNEL_TABLE(totals) = {moments, transfer, mean, inertia, gap};
