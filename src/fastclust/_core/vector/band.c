#include "vector/band.h"

static const float NO_LIMITS[FC_STRIP];

// Finite, and normal: a processor that flushes subnormal numbers would lose an entry's slot.
FC_INLINE float as_bound(float bound) {
    bound = bound < FLT_MAX ? bound : FLT_MAX;
    return bound >= FLT_MIN ? bound : -FLT_MIN;
}

void fc_band_add(const fc_sieve *s, fc_band *b, fc_index column) {
    fc_index k = b->count++;
    b->column[k] = (int32_t)column, b->label[k] = s->label ? s->label[column] : 0;
    b->lightness[k] = s->lightness[column];
}

static void lower_ceiling(const fc_sieve *s, fc_band *b, fc_index row, double cost) {
    b->ceiling[row] = fc_lesser(cost, b->ceiling[row]);
    if (isnan(b->base[row]))
        b->limit[row] = (float)(b->ceiling[row] * s->unit);
    else
        b->floor[row] = (float)(b->base[row] - b->ceiling[row] * s->scale * s->scale);
}

// Seen from afar, the points of a frame are at distances that float32 cannot tell apart. But
// their products with the row err only by its length times the frame's radius, and the large
// terms can cancel in float64 beforehand. Infinite if the whole frame is above the ceiling.
static double base_of_visitor(const fc_sieve *s, double square, double radius, double ceiling) {
    const double error = fc_screen_error(s->search.clusters->points.d), length = sqrt(square);
    if (length > (1 + error) * (radius + s->scale * sqrt(ceiling)))
        return INFINITY;
    return square - error * (fc_lesser(square, 2 * length * radius) + 0x1p-27 * square);
}

static void enter_frame(const fc_sieve *s, fc_purpose why, fc_band *b, fc_index frame) {
    const fc_clusters *c = s->search.clusters;
    for (fc_index k = 0; k < b->count; k++) {
        const fc_index slot = s->slot[b->column[k]];
        b->base[k] = NAN;
        if (s->frame[slot] == frame) {
            b->coordinates[k] = s->rows + slot * c->points.d;
            b->floor[k] = s->floor[b->column[k]];
        } else {
            float *room = b->visitors + k * c->points.d;
            double square = fc_sieve_round(s, slot, frame, room);
            b->coordinates[k] = room;
            b->floor[k] = isnan(s->floor[b->column[k]]) ? NAN : fc_sieve_floor(s, slot, square);
            if (why == FC_EXACT && c->component) {
                b->base[k] = base_of_visitor(s, square, s->radii[frame], b->ceiling[k]);
                b->limit[k] = 0;
            }
        }
        if (why == FC_EXACT)
            lower_ceiling(s, b, k, INFINITY);
    }
}

FC_INLINE void take_hit(fc_sieve *s, fc_purpose why, fc_band *b, fc_index row, fc_index column,
                        float estimate, int worker) {
    if (why == FC_MUTUAL ? column <= b->column[row] : column == b->column[row])
        return;
    int32_t slot = s->slot[b->column[row]], other = s->slot[column];
    float bound = as_bound(estimate / (b->lightness[row] + s->lightness[column]));
    // A list of vague bounds would settle nothing, and be made anew for every search.
    if (why != FC_EXACT && estimate < s->blur * (b->floor[row] + s->floor[column])) {
        double cost = fc_sieve_cost(s, slot, other, 0, worker);
        bound = as_bound((float)((1 - 0x1p-22) * s->unit * cost));
    }
    if (why == FC_MUTUAL) {
        b->limit[row] = fc_enlist(&s->lists[slot], s->listed, fc_entry(bound, other));
        s->limit[column] = fc_enlist(&s->lists[other], s->listed, fc_entry(bound, slot));
    } else if (why == FC_LISTING) {
        b->limit[row] = fc_enlist(&b->lists[row], s->listed, fc_entry(bound, other));
    } else if (bound <= b->limit[row]) {
        fc_index rank = fc_rank(s->search.clusters, slot, other);
        double cost = fc_sieve_cost(s, slot, other, b->ceiling[row] * FC_SLACK, worker);
        fc_consider(&b->findings[row], (fc_best){cost, rank});
        lower_ceiling(s, b, row, cost);
    }
}

// The band must be in the frame of these columns.
FC_INLINE void sweep_columns(fc_sieve *s, fc_purpose why, fc_band *b, fc_range span,
                             int worker) {
    const fc_clusters *c = s->search.clusters;
    const fc_index d = c->points.d;
    fc_hit hits[FC_SCREEN_ROWS * FC_STRIP];
    for (fc_index at = span.begin & -FC_STRIP, work = 0; at < span.end; at += FC_STRIP) {
        fc_screen_terms columns = {s->floor + at, s->lightness + at,
                                   why == FC_MUTUAL ? s->limit + at : NO_LIMITS,
                                   s->label ? s->label + at : NULL};
        for (fc_index r = 0; r < b->count; r += FC_SCREEN_ROWS) {
            if (why == FC_MUTUAL && b->column[r] >= at + FC_STRIP)
                break;
            int n_rows = (int)fc_min(b->count - r, FC_SCREEN_ROWS), idle = 0;
            while (idle < n_rows && !(b->floor[r + idle] < INFINITY))
                idle++;
            if (idle == n_rows)
                continue;
            fc_screen_terms rows = {b->floor + r, b->lightness + r, b->limit + r, b->label + r};
            int count = fc_screen()->screen(b->coordinates + r, n_rows, rows,
                                            s->panels + at * d, columns, d, hits);
            for (const fc_hit *hit = hits; hit < hits + count; hit++)
                if (span.begin <= at + hit->column && at + hit->column < span.end)
                    take_hit(s, why, b, r + hit->row, at + hit->column, hit->estimate, worker);
            if ((work += (8 + count) * d) > 1 << 18 && (work = 0, !fc_proceed(c->job, worker)))
                return;
        }
    }
}

void fc_band_sweep(fc_sieve *s, fc_purpose why, fc_band *b, fc_range columns, int worker) {
    while (columns.begin < columns.end && !fc_failed(s->search.clusters->job)) {
        fc_index frame = s->frame[s->slot[columns.begin]];
        fc_range span = {columns.begin, fc_min(s->borders[frame + 1], columns.end)};
        enter_frame(s, why, b, frame);
        if (why == FC_MUTUAL) // the busiest case gets a copy of the loop to itself
            sweep_columns(s, FC_MUTUAL, b, span, worker);
        else
            sweep_columns(s, why, b, span, worker);
        columns.begin = span.end;
    }
}
