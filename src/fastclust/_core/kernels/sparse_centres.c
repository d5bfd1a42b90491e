// |x|^2 + |c|^2 - 2 x.c needs only a row's non-zeros, but it cancels. So it serves as a filter,
// and where it leaves doubt, the differences are added up in column order as for dense rows.
#include "kernels/sparse_centres.h"

#include "kernels/simd.h"

enum { VECTORS = FC_SPARSE_LANES / LANES, FETCH_AHEAD = 24 };

static void pack(fc_targets centres, fc_index d, fc_sparse_panel *panel) {
    memset(panel->lines, 0, (size_t)d * sizeof(int32_t));
    memset(panel->values, 0, FC_SPARSE_LANES * sizeof(double));
    double squares[FC_SPARSE_LANES] = {0};
    double lost[FC_SPARSE_LANES] = {0}; // by Kahan's summation, so that no error grows with d
    int32_t line = 1;
    for (fc_index first = 0; first < d; first += LANES) {
        vec sizes = {0};
        for (fc_index c = 0; c < centres.count; c++)
            sizes += absolute(load_some(centres.values + c * d + first, d - first, 0));
        for (unsigned used = bits_below(splat(0), sizes); used; used &= used - 1) {
            const fc_index column = first + first_bit(used);
            double *values = panel->values + (fc_index)line * FC_SPARSE_LANES;
            for (fc_index c = 0; c < FC_SPARSE_LANES; c++) {
                const double value = c < centres.count ? centres.values[c * d + column] : 0;
                values[c] = value;
                const double term = value * value - lost[c];
                const double sum = squares[c] + term;
                lost[c] = (sum - squares[c]) - term;
                squares[c] = sum;
            }
            panel->lines[column] = line;
            panel->columns[line] = (int32_t)column;
            line++;
        }
    }
    panel->columns[line] = (int32_t)d;
    panel->count = centres.count;
    for (fc_index c = 0; c < FC_SPARSE_LANES; c++)
        panel->squares[c] = c < centres.count ? squares[c] : INFINITY;
}

FC_INLINE vec load_line(const fc_sparse_panel *panel, fc_index line, int v) {
    return load(panel->values + line * FC_SPARSE_LANES + v * LANES);
}

// Writes the row's products with the centres, and returns its squared norm. It fetches the
// lines of later entries, up to `fetch_end`, unless that is NULL.
FC_INLINE double multiply(fc_sparse_row row, const fc_sparse_panel *panel,
                          const int32_t *fetch_end, vec dots[VECTORS]) {
    const bool fetches = fetch_end && fetch_end - row.columns >= row.count + FETCH_AHEAD;
    double square = 0;
    UNROLL
    for (int v = 0; v < VECTORS; v++)
        dots[v] = splat(0);
    for (fc_index e = 0; e < row.count; e++) {
        const fc_index line = panel->lines[row.columns[e]];
        if (fetches) {
            const fc_index later = panel->lines[row.columns[e + FETCH_AHEAD]];
            __builtin_prefetch(panel->values + later * FC_SPARSE_LANES);
            __builtin_prefetch(panel->values + later * FC_SPARSE_LANES + FC_SPARSE_LANES / 2);
        }
        square += row.values[e] * row.values[e];
        UNROLL
        for (int v = 0; v < VECTORS; v++)
            dots[v] += load_line(panel, line, v) * row.values[e];
    }
    return square;
}

FC_INLINE void add_squares(const fc_sparse_panel *panel, fc_index line, double value,
                           vec sums[VECTORS]) {
    UNROLL
    for (int v = 0; v < VECTORS; v++) {
        const vec step = value - load_line(panel, line, v);
        sums[v] += step * step;
    }
}

// The bits of fc_ordered_distance(), since the columns that are left out would add zeros.
static void measure(fc_sparse_row row, const fc_sparse_panel *panel, fc_index d, double *out) {
    vec sums[VECTORS] = {0};
    fc_index line = 1;
    for (fc_index e = 0; e < row.count; e++) {
        for (; panel->columns[line] < row.columns[e]; line++)
            add_squares(panel, line, 0, sums);
        const fc_index own = panel->lines[row.columns[e]];
        add_squares(panel, own, row.values[e], sums);
        line += own > 0;
    }
    for (; panel->columns[line] < d; line++)
        add_squares(panel, line, 0, sums);
    memcpy(out, sums, sizeof sums);
}

// A bit for each of a panel's scores that is within the limit.
FC_INLINE unsigned scores_at_most(const double *scores, double limit) {
    unsigned bits = 0;
    UNROLL
    for (int v = 0; v < VECTORS; v++)
        bits |= bits_at_most(load(scores + v * LANES), splat(limit)) << v * LANES;
    return bits;
}

static fc_index nearest_candidate(fc_sparse_row row, fc_index d, fc_sparse_panels centres,
                                  const double *scores, double limit) {
    fc_best best = {INFINITY, 0};
    for (fc_index first = 0; first < centres.k; first += FC_SPARSE_LANES) {
        if (!scores_at_most(scores + first, limit))
            continue;
        const fc_sparse_panel *panel = &centres.panels[first / FC_SPARSE_LANES];
        double distances[FC_SPARSE_LANES];
        measure(row, panel, d, distances);
        for (fc_index c = 0; c < panel->count; c++) {
            best.index = distances[c] < best.value ? first + c : best.index;
            best.value = fc_lesser(distances[c], best.value);
        }
    }
    return best.index;
}

// A score is |c|^2 - 2 x.c, less the centre's share of the error. With N and C the squared
// norms, the squared distance lies between score + (1 - error) N and that plus 2 error (N + C).
// And C is at most 2 N plus twice that distance. The limit also allows for the rounding of the
// ordered sums, which is relative to the distance.
static fc_index label_row(fc_sparse_row row, fc_index d, fc_sparse_panels centres,
                          const double *scores, double square, double error) {
    const fc_index width = fc_round_up(centres.k, FC_SPARSE_LANES);
    vec least = splat(INFINITY);
    for (fc_index at = 0; at < width; at += LANES)
        least = lesser(load(scores + at), least);
    const double best = least_lane(least);
    const double most = best + error * (16 * square + 8 * fabs(best)) + 0x1p-1000;
    const double limit = most + (double)(d + 8) * 0x1p-50 * fabs(most + square);
    fc_index candidates = 0;
    fc_index label = 0;
    for (fc_index first = 0; first < width; first += FC_SPARSE_LANES) {
        const unsigned bits = scores_at_most(scores + first, limit);
        candidates += __builtin_popcount(bits);
        label += first_bit(bits | 1u << FC_SPARSE_LANES) % FC_SPARSE_LANES + (bits ? first : 0);
    }
    return candidates == 1 ? label : nearest_candidate(row, d, centres, scores, limit);
}

// One panel serves the whole block before the next, so that its common columns stay in cache.
static bool assign(const fc_rows *x, fc_range block, fc_sparse_panels centres, double *scores,
                   int32_t *labels) {
    const fc_index width = fc_round_up(centres.k, FC_SPARSE_LANES);
    const int32_t *fetch_end = x->columns + x->starts[x->n];
    for (fc_index first = 0; first < width; first += FC_SPARSE_LANES) {
        const fc_sparse_panel panel = centres.panels[first / FC_SPARSE_LANES];
        for (fc_index i = 0; i < fc_length(block); i++) {
            const fc_sparse_row row = fc_nonzeros(x, block.begin + i);
            const double error = (double)(row.count + 8) * 0x1p-51;
            double *own = scores + i * width;
            vec dots[VECTORS];
            const double square = multiply(row, &panel, fetch_end, dots);
            UNROLL
            for (int v = 0; v < VECTORS; v++)
                store(own + first + v * LANES,
                      load(panel.squares + v * LANES) * (1 - error) - 2 * dots[v]);
            if (first + FC_SPARSE_LANES < width)
                continue;
            if (!(square < 0x1p1000))
                return false;
            labels[i] = (int32_t)label_row(row, x->d, centres, own, square, error);
        }
    }
    return true;
}

FC_INLINE void distances(const fc_rows *x, fc_index i, const fc_sparse_panel *panel,
                         double *out) {
    const fc_sparse_row row = fc_nonzeros(x, i);
    vec dots[VECTORS];
    const double square = multiply(row, panel, NULL, dots);
    unsigned cancelled = 0;
    UNROLL
    for (int v = 0; v < VECTORS; v++) {
        const vec squares = load(panel->squares + v * LANES) + square;
        store(out + v * LANES, squares - 2 * dots[v]);
        cancelled |= bits_below(squares - 2 * dots[v], squares * 0x1p-18);
    }
    if (cancelled)
        measure(row, panel, x->d, out);
}

static void costs(const fc_rows *x, fc_range block, const fc_sparse_panel *panel,
                  const double *weights, const double *closest, double *out, uint16_t *closer) {
    vec sums[VECTORS] = {0};
    for (fc_index i = block.begin; i < block.end; i++) {
        double found[FC_SPARSE_LANES];
        distances(x, i, panel, found);
        unsigned bits = 0;
        UNROLL
        for (int v = 0; v < VECTORS; v++) {
            const vec distance = load(found + v * LANES);
            sums[v] += lesser(distance, splat(closest[i])) * (weights ? weights[i] : 1);
            bits |= bits_below(distance, splat(closest[i])) << v * LANES;
        }
        closer[i] = (uint16_t)bits;
    }
    memcpy(out, sums, sizeof sums);
}

FC_KERNEL_TABLE(sparse_centres) = {pack, assign, distances, costs};
