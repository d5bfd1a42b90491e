// Every sum over rows gives the row at place `at` of its list to accumulator at % 8.
#include "kernels/trials.h"

#include "kernels/lower_bound.h"
#include "kernels/point_distances.h"

_Static_assert((int)FC_MAX_TRIALS <= MOST_TARGETS, "a tile takes every candidate");

typedef uint32_t narrow_bits __attribute__((vector_size(VECTOR_BYTES / 2)));

typedef struct {
    fc_trial trial;
    double *out;
    uint32_t *closer;
} request;

// The values of LANES listed rows, and 0 past the end of the list.
FC_INLINE vec load_listed(const double *by_row, fc_row_list rows, fc_index at) {
    if (!rows.listed)
        return load_some(by_row + at, rows.count - at, 0);
    vec v;
    UNROLL
    for (int r = 0; r < LANES; r++)
        v[r] = by_row[rows.listed[at + r]];
    return keep(lane_numbers() < rows.count - at, v);
}

FC_INLINE vec load_weights(const fc_trial *t, fc_index at) {
    return t->weights ? load_listed(t->weights, t->rows, at) : splat(1);
}

FC_INLINE void keep_least(void *least, fc_index candidate, vec distances) {
    (void)candidate;
    *(vec *)least = lesser(distances, *(vec *)least); // so a NaN leaves it infinite
}

FC_INLINE void find_nearest(const fc_rows *x, const void *arguments) {
    const request r = *(const request *)arguments;
    const fc_trial t = r.trial;
    for (fc_index at = 0; at < t.rows.count; at += LANES) {
        vec least = t.closest ? load_listed(t.closest, t.rows, at) : splat(INFINITY);
        distance_tile(x, t.rows, at, t.candidates, keep_least, &least);
        store_some(r.out + at, t.rows.count - at, least);
    }
}

typedef struct {
    vec closest, weights, *costs;
    ivec closer;
} tile_costs;

FC_INLINE void add_cost(void *state, fc_index candidate, vec distances) {
    tile_costs *t = state;
    t->costs[candidate * ACCUMULATOR_VECTORS] += lesser(distances, t->closest) * t->weights;
    t->closer |= (distances < t->closest) & (INT64_C(1) << candidate);
}

FC_INLINE void add_costs(const fc_rows *x, const void *arguments) {
    const request r = *(const request *)arguments;
    const fc_trial t = r.trial;
    vec costs[FC_MAX_TRIALS * ACCUMULATOR_VECTORS];
    memset(costs, 0, (size_t)t.candidates.count * FC_ACCUMULATORS * sizeof(double));
    for (fc_index at = 0; at < t.rows.count; at += LANES) {
        tile_costs tile = {.closest = load_listed(t.closest, t.rows, at),
                           .weights = load_weights(&t, at),
                           .costs = costs + at / LANES % ACCUMULATOR_VECTORS};
        distance_tile(x, t.rows, at, t.candidates, add_cost, &tile);
        const narrow_bits bits = __builtin_convertvector(tile.closer, narrow_bits);
        if (t.rows.listed)
            memcpy(r.closer + at, &bits, sizeof bits);
    }
    for (fc_index c = 0; c < t.candidates.count; c++)
        r.out[c] = add_accumulators(costs + c * ACCUMULATOR_VECTORS);
}

FC_INLINE void run_trial(row_loop *loop, request r) {
    if (r.trial.rows.listed)
        for_dtype(loop, &r.trial.x, r.trial.x.d, &r);
    else
        for_shape(loop, &r.trial.x, &r);
}

static void nearest(const fc_trial *trial, double *out) {
    run_trial(find_nearest, (request){*trial, out, NULL});
}

static void costs(const fc_trial *trial, double *out, uint32_t *closer) {
    run_trial(add_costs, (request){*trial, out, closer});
}

static double mass(const double *closest, const double *weights, fc_index count) {
    const fc_row_list rows = {.count = count};
    vec sums[ACCUMULATOR_VECTORS] = {0};
    for (fc_index first = 0; first < count; first += FC_ACCUMULATORS) {
        UNROLL
        for (int v = 0; v < ACCUMULATOR_VECTORS; v++) {
            const fc_index at = fc_min(first + v * LANES, count);
            const vec term = closest ? load_listed(closest, rows, at)
                                     : keep(lane_numbers() < count - at, splat(1));
            sums[v] += weights ? term * load_listed(weights, rows, at) : term;
        }
    }
    return add_accumulators(sums);
}

enum { FILTER_AHEAD = 2 * DOT_TALL }; // rows

static bool filter(const fc_trial *trial, const fc_copy_format *format, const char *copies,
                   const char *panels, fc_index most, fc_survivors *out) {
    const fc_trial t = *trial;
    const fc_index d = format->d, size = fc_copy_size(FC_BYTE_COPY, d);
    const double to_limit = format->scale * format->scale * (1 + 0x1p-22);
    fc_index count = 0;
    for (fc_index at = 0; at < t.rows.count; at += DOT_TALL) {
        const int32_t *list = t.rows.listed + at;
        const fc_copy *rows[DOT_TALL];
        UNROLL
        for (int r = 0; r < DOT_TALL; r++) {
            rows[r] = (const fc_copy *)(copies + list[r] * size);
            for (fc_index byte = 0; byte < size; byte += CACHE_LINE)
                __builtin_prefetch(copies + list[r + FILTER_AHEAD] * size + byte);
        }
        for (int first = 0; first < t.candidates.count; first += FLOAT_LANES) {
            const void *panel = panels + fc_panel_size(FC_BYTE_COPY, d, first);
            fvec bounds[DOT_TALL][DOT_WIDE];
            lower_bound_tile(FC_BYTE_COPY, DOT_TALL, 1, rows, &panel, d, bounds);
            UNROLL
            for (int r = 0; r < DOT_TALL; r++) {
                const fvec limit = fsplat((float)(t.closest[list[r]] * to_limit));
                unsigned bits = at + r < t.rows.count ? fbits_at_most(bounds[r][0], limit) : 0;
                for (; bits; bits &= bits - 1) {
                    out->pairs[count].at = (int16_t)(at + r);
                    out->pairs[count++].candidate = (int16_t)(first + first_bit(bits));
                }
                if (count > most)
                    return false;
            }
        }
    }
    out->count = count;
    return true;
}

typedef struct {
    const fc_trial *trial;
    fc_survivors *survivors;
} pair_request;

// With the bits of fc_ordered_distance(): each lane adds up one pair's squares in order.
FC_INLINE void measure_pairs(const fc_rows *x, const void *arguments) {
    const fc_trial *t = ((const pair_request *)arguments)->trial;
    fc_survivors *s = ((const pair_request *)arguments)->survivors;
    for (fc_index first = 0; first < s->count; first += LANES) {
        fc_index rows[LANES], later[LANES];
        const double *points[LANES];
        UNROLL
        for (int r = 0; r < LANES; r++) {
            const fc_index pair = fc_min(first + r, s->count - 1);
            rows[r] = t->rows.listed[s->pairs[pair].at];
            later[r] = t->rows.listed[s->pairs[fc_min(pair + LANES, s->count - 1)].at];
            points[r] = t->candidates.values + s->pairs[pair].candidate * x->d;
        }
        vec sum = {0};
        for (fc_index j = 0; j < x->d; j += LANES) {
            vec steps[LANES];
            UNROLL
            for (int r = 0; r < LANES; r++) {
                steps[r] =
                    load_columns(x, rows[r], j, 0) - load_some(points[r] + j, x->d - j, 0);
                prefetch_value(x, later[r] * x->d + j);
            }
            transpose(steps);
            UNROLL
            for (int column = 0; column < LANES; column++)
                sum += steps[column] * steps[column];
        }
        store(s->distances + first, sum);
    }
}

// Sets the terms of the rows that a candidate is closer to, as if it were a centre or not.
FC_INLINE void set_terms(const fc_trial *t, fc_survivors *s, fc_index taken, fc_index candidate,
                         bool is_centre) {
    for (fc_index p = 0; p < taken; p++) {
        if (s->pairs[p].candidate != candidate)
            continue;
        const fc_index at = s->pairs[p].at, row = t->rows.listed[at];
        const double distance = is_centre ? s->distances[p] : t->closest[row];
        s->terms[at] = t->weights ? distance * t->weights[row] : distance;
    }
}

// Each candidate changes a few terms of the present cost, and puts them back after the sum.
static void filtered_costs(const fc_trial *t, fc_survivors *s, double *out, uint32_t *closer) {
    for_dtype(measure_pairs, &t->x, t->x.d, &(pair_request){t, s});
    const fc_row_list rows = t->rows;
    for (fc_index at = 0; at < rows.count; at += LANES)
        store(s->terms + at, load_listed(t->closest, rows, at) * load_weights(t, at));
    memset(closer, 0, (size_t)rows.count * sizeof *closer);
    uint32_t takers = 0; // the candidates that are closer to any row
    fc_index taken = 0;
    for (fc_index p = 0; p < s->count; p++) {
        if (s->distances[p] < t->closest[rows.listed[s->pairs[p].at]]) {
            closer[s->pairs[p].at] |= UINT32_C(1) << s->pairs[p].candidate;
            takers |= UINT32_C(1) << s->pairs[p].candidate;
            s->distances[taken] = s->distances[p];
            s->pairs[taken++] = s->pairs[p];
        }
    }
    const double unchanged = mass(s->terms, NULL, rows.count);
    for (fc_index c = 0; c < t->candidates.count; c++) {
        out[c] = unchanged;
        if (takers >> c & 1) {
            set_terms(t, s, taken, c, true);
            out[c] = mass(s->terms, NULL, rows.count);
            set_terms(t, s, taken, c, false);
        }
    }
}

FC_KERNEL_TABLE(trials) = {nearest, costs, filter, filtered_costs, mass};
