// Which rows of a band must sweep an origin's points, and their copies about that origin.
#include "neighbors/filter/band.h"

// A list for the nearest point need not reach beyond this many times its first entry.
static const double FARTHEST_ENTRY = 4;

// Seen from afar, a group's points are at distances that float32 cannot tell apart, because of
// the row's squared norm. So most of that is taken off in float64, and the copy is given the
// error of its products with the group in place of its own. Returns the cost taken off.
static double shift_far_row(const fc_filter_state *f, fc_centroid row, fc_index origin,
                            fc_copy *copy) {
    const fc_copy group = f->widest[origin];
    if (f->index->offset || f->n_origins == 1 || !(copy->norm > 64 * group.norm))
        return 0;
    const double square = fc_squared_distance(f->index, row, f->origins[origin]);
    const double product = (double)copy->norm * group.norm;
    const double error =
        2 * ((double)copy->error * group.norm + (double)copy->norm * group.error) +
        8 * fc_relative_error(f->format.d, 2, f->format.d) * product + FC_UNDERFLOW;
    const double kept = 4 * product; // so that the bounds stay positive
    *copy = (fc_copy){.square = (float)(kept - error), .step = copy->step};
    return (1 - 0x1p-40) * square - kept / (f->format.scale * f->format.scale);
}

static void move_to_origin(fc_band *b, fc_index row, fc_index origin) {
    const fc_filter_state *f = b->search->filter;
    b->shift[row] = 0;
    if (!b->search->outside && b->origin[row] == origin) {
        b->terms[row].copy = fc_copy_of(f, b->number[row]);
    } else {
        const fc_centroid centroid = fc_query_centroid(b->search, b->number[row]);
        fc_copy *copy = (fc_copy *)(b->spare_copies + row * f->copy_size);
        fc_round_centroid(f, centroid, origin, b->worker, copy);
        if (b->purpose == FC_EVALUATE)
            b->shift[row] = shift_far_row(f, centroid, origin, copy);
        b->terms[row].copy = copy;
    }
    if (b->purpose == FC_EVALUATE)
        fc_follow_query(b, row);
    b->active[b->n_active++] = &b->terms[row];
}

void fc_choose_own_rows(fc_band *b, fc_index origin) {
    b->n_active = 0;
    for (fc_index row = 0; row < b->count; row++)
        if (b->origin[row] == origin)
            move_to_origin(b, row, origin);
}

// By the triangle inequality, a bound on the costs from a row to all the points of an origin
// that is at least this far from it. Both are in the copies' terms.
static double bound_at(const fc_band *b, fc_index row, fc_index origin, double distance) {
    const fc_filter_state *f = b->search->filter;
    // A centroid errs in proportion to its offset, which stays within its own origin's ball.
    const bool has_offset = f->index->offset && !b->search->outside;
    const double offset_error = has_offset ? 0x1p-36 * f->widest[b->origin[row]].norm : 0;
    const double gap = distance - f->widest[origin].norm - offset_error;
    const double weights = b->terms[row].inverse_weight + 1; // no column's is more
    return gap > 0 ? (gap * gap - FC_UNDERFLOW) / weights : 0;
}

// True if points with this bound are beyond both the row's limit and their own. The row's limit
// may be lowered to make that so.
static bool try_to_rule_out(fc_band *b, fc_index row, double bound, double column_limit) {
    const fc_filter_state *f = b->search->filter;
    if (b->purpose == FC_EVALUATE)
        return bound > fc_float_limit(f, b->queries[row].limit);
    float *limit = &b->rows.limit[row];
    const bool wants_nearest = b->purpose == FC_LIST_ROW && b->search->collector->expected == 1;
    if (wants_nearest && bound > FARTHEST_ENTRY * b->least[row] * f->unit)
        *limit = (float)fc_lesser((1 - 0x1p-20) * fc_lesser(bound, FLT_MAX), *limit);
    return bound > fc_greater(*limit, column_limit);
}

static bool try_to_skip(fc_band *b, fc_index row, fc_index origin, double column_limit) {
    const fc_filter_search *s = b->search;
    const fc_filter_state *f = s->filter;
    if (s->collector->is_reverse)
        return false;
    // The distance between the two origins often settles it, and spares reading the row.
    const fc_copy *copy = s->outside ? NULL : fc_copy_of(f, b->number[row]);
    if (copy && copy->square > -INFINITY) {
        const double apart = f->apart[b->origin[row] * f->n_origins + origin];
        if (try_to_rule_out(b, row, bound_at(b, row, origin, apart - copy->norm), column_limit))
            return true;
    }
    const double distance =
        fc_distance_to_origin(f, fc_query_centroid(s, b->number[row]), origin);
    return try_to_rule_out(b, row, bound_at(b, row, origin, distance), column_limit);
}

void fc_choose_other_rows(fc_band *b, fc_index origin, fc_range span) {
    double column_limit = 0;
    for (fc_index at = span.begin; b->purpose == FC_LIST_BOTH && at < span.end; at++)
        column_limit = fc_greater(b->columns.limit[at], column_limit);
    b->n_active = 0;
    for (fc_index row = 0; row < b->count; row++)
        if (b->origin[row] != origin && !try_to_skip(b, row, origin, column_limit))
            move_to_origin(b, row, origin);
}
