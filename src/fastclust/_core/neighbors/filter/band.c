#include "neighbors/filter/band.h"

enum { BATCH = 16 };

static const float ZEROS[FC_FILTER_COLUMNS];

void fc_band_add(fc_band *b, fc_index number) {
    const fc_filter_state *f = b->search->filter;
    const fc_index k = b->count++;
    b->number[k] = number;
    b->column[k] = FC_NONE;
    b->variance[k] = 0;
    b->inverse_weight[k] = 1;
    if (b->search->outside)
        return;
    const int32_t column = f->column[number];
    b->column[k] = column;
    b->variance[k] = f->variance[column] < 0 ? 0 : f->variance[column];
    b->inverse_weight[k] = f->inverse_weight[column];
    b->core[k] = f->core[column];
    b->component[k] = f->component[column];
}

// Seen from afar, a group's points are at distances that float32 cannot tell apart, because of
// the row's squared norm. So most of that is taken off in float64, and the copy is given the
// error of its products with the group in place of its own. Returns the cost taken off.
static double shift_far_row(const fc_filter_state *f, fc_centroid row, fc_index origin,
                            fc_copy *copy) {
    const fc_copy group = f->widest[origin];
    if (f->index->offset || f->n_origins == 1 || !(copy->norm > 64 * group.norm))
        return 0;
    const double square =
        fc_squared_distance(f->index, row, (fc_centroid){f->origins[origin], NULL});
    const double product = (double)copy->norm * group.norm;
    const double error =
        2 * ((double)copy->error * group.norm + (double)copy->norm * group.error) +
        8 * fc_relative_error(f->format.d, 2, f->format.d) * product + FC_UNDERFLOW;
    const double kept = 4 * product; // so that the bounds stay positive
    *copy = (fc_copy){.square = (float)(kept - error), .step = copy->step};
    return (1 - 0x1p-40) * square - kept / (f->format.scale * f->format.scale);
}

static void set_limit(fc_band *b, fc_index row) {
    b->limit[row] = fc_float_limit(b->search->filter, b->queries[row].limit - b->shift[row]);
}

// Whether, by the triangle inequality, a row is too far from all of an origin's points for
// either its limit or theirs.
static bool is_out_of_reach(const fc_band *b, fc_index row, fc_index origin,
                            double column_limit) {
    const fc_filter_search *s = b->search;
    const fc_filter_state *f = s->filter;
    const fc_index number = b->number[row];
    if (s->collector->is_reverse || (!s->outside && f->origin[number] == origin))
        return false;
    const double square = fc_squared_distance(f->index, fc_query_centroid(s, number),
                                              (fc_centroid){f->origins[origin], NULL});
    // A centroid errs in proportion to its offset, which stays within its own origin's ball.
    const bool has_offset = f->index->offset && !s->outside;
    const double offset_error = has_offset ? 0x1p-36 * f->widest[f->origin[number]].norm : 0;
    const double gap =
        (1 - 0x1p-16) * sqrt(square) * f->format.scale - f->widest[origin].norm - offset_error;
    const double own_limit =
        b->purpose == FC_EVALUATE ? fc_float_limit(f, b->queries[row].limit) : b->limit[row];
    const double weights = b->inverse_weight[row] + 1; // no column's is more
    return gap > 0 && gap * gap > fc_greater(own_limit, column_limit) * weights + FC_UNDERFLOW;
}

static void move_to_origin(fc_band *b, fc_index row, fc_index origin) {
    const fc_filter_state *f = b->search->filter;
    const fc_index number = b->number[row];
    b->shift[row] = 0;
    if (!b->search->outside && f->origin[number] == origin) {
        b->copies[row] = fc_copy_of(f, number);
    } else {
        const fc_centroid centroid = fc_query_centroid(b->search, number);
        fc_copy *copy = (fc_copy *)(b->spare_copies + row * f->copy_size);
        fc_round_centroid(f, centroid, origin, b->worker, copy);
        if (b->purpose == FC_EVALUATE)
            b->shift[row] = shift_far_row(f, centroid, origin, copy);
        b->copies[row] = copy;
    }
    if (b->purpose == FC_EVALUATE)
        set_limit(b, row);
}

// Lists the tiles of rows that are within reach of a span, and gives them copies about its
// origin.
static void prepare_tiles(fc_band *b, fc_index origin, fc_range span) {
    const fc_filter_state *f = b->search->filter;
    const bool may_skip = f->n_origins > 1;
    double column_limit = 0;
    for (fc_index at = span.begin; may_skip && b->purpose == FC_LIST_BOTH && at < span.end;
         at++)
        column_limit = fc_greater(f->limit[at], column_limit);
    b->n_tiles = 0;
    for (fc_index tile = 0; tile < fc_chunks(b->count, FC_FILTER_ROWS); tile++) {
        const fc_range rows = fc_chunk(tile, FC_FILTER_ROWS, b->count);
        bool skips = may_skip;
        for (fc_index row = rows.begin; skips && row < rows.end; row++)
            skips = is_out_of_reach(b, row, origin, column_limit);
        if (skips)
            continue;
        b->first_row[b->n_tiles++] = rows.begin;
        for (fc_index row = rows.begin; row < rows.end; row++)
            move_to_origin(b, row, origin);
    }
}

// A search for many neighbours needs only the bounds below the cost of its last one, and the
// int8 filter's lists are far longer than that.
FC_INLINE bool has_spare_entries(const fc_filter_search *s) {
    return s->collector->expected > 1 && s->filter->format.precision == FC_BYTE_COPY;
}

// The columns of an origin come in random order, so those seen so far are a sample of them. Of
// the entries that a list wants in the end, a binomial number are in the sample. This rank is
// two standard deviations above that, so they seldom reach it. If they do, the list just proves
// less.
static int rank_of_limit(const fc_filter_search *s, fc_index origin, fc_index seen) {
    const fc_filter_state *f = s->filter;
    const int last =
        has_spare_entries(s) ? (int)s->collector->expected + 1 : f->list_length - 1;
    const fc_index columns = f->first_column[origin + 1] - f->first_column[origin];
    if (seen >= columns)
        return last;
    const double share = (double)seen / (double)columns;
    const double mean = last * share;
    return (int)fc_lesser(mean + 2 * sqrt(mean * (1 - share)) + 1, last);
}

// Rounding errors mostly cancel, so a cost exceeds its bound by about what that allows for
// them.
FC_INLINE double likely_excess(const fc_filter_state *f, const fc_copy *x, double entry) {
    const fc_copy *y = fc_copy_of(f, fc_entry_number(entry));
    const double allowance = x->error * y->norm + x->norm * y->error;
    return 1.25 * allowance * f->inverse_unit;
}

// Adds a bound to the list of the point that has this copy, and lowers the list's limit.
FC_INLINE void enlist(const fc_band *b, double *list, const fc_copy *copy, double entry,
                      float *limit) {
    const fc_filter_state *f = b->search->filter;
    fc_filter()->insert(list, f->list_length, entry, (1 + 0x1p-10) * *limit * f->inverse_unit);
    double last = list[f->list_length - 1];
    const double wanted = list[b->rank_of_limit];
    if (entry <= wanted && wanted < INFINITY) {
        const double excess = has_spare_entries(b->search) ? likely_excess(f, copy, wanted) : 0;
        last = fc_lesser((1 + 0x1p-16) * wanted + excess, last);
    }
    // Just under the last entry, so that its ties do not pass.
    if (last < INFINITY)
        *limit =
            (float)fc_lesser(fc_float_limit(f, (1 - 0x1p-19) * fc_entry_cost(last)), *limit);
}

FC_INLINE double bound_for_list(const fc_band *b, fc_index row, fc_index column,
                                float numerator) {
    const fc_filter_state *f = b->search->filter;
    // A list of vague bounds would prove nothing, and be made anew for every search.
    if (!(numerator > 2 * f->resolution * b->copies[row]->norm * b->copies[row]->norm))
        return fc_filter_cost(b->search, b->number[row], f->point[column]);
    const float bound = numerator / (b->inverse_weight[row] + f->inverse_weight[column]);
    const double core = b->search->outside ? 0 : fc_greater(b->core[row], f->core[column]);
    return fc_greater(fc_lesser(bound, FLT_MAX), core) * f->inverse_unit;
}

FC_INLINE void take(fc_band *b, fc_purpose purpose, fc_index row, fc_index column,
                    float numerator) {
    fc_filter_search *s = b->search;
    fc_filter_state *f = s->filter;
    const fc_index point = f->point[column];
    if (purpose == FC_LIST_BOTH ? column <= b->column[row] : column == b->column[row])
        return;
    const float weights = b->inverse_weight[row] + f->inverse_weight[column];
    const bool is_for_row = numerator <= b->limit[row] * weights; // which may have just fallen
    if (purpose == FC_EVALUATE) {
        if (!is_for_row)
            return;
        fc_query *query = &b->queries[row];
        fc_offer(f->index, query, (fc_best){fc_filter_cost(s, b->number[row], point), point});
        set_limit(b, row);
        return;
    }
    const double bound = bound_for_list(b, row, column, numerator);
    if (is_for_row) {
        double *list = purpose == FC_LIST_BOTH ? fc_list_of(s, b->number[row])
                                               : b->lists + row * f->list_length;
        enlist(b, list, b->copies[row], fc_entry(bound, point), &b->limit[row]);
    }
    if (purpose == FC_LIST_BOTH && numerator <= f->limit[column] * weights)
        enlist(b, fc_list_of(s, point), fc_copy_of(f, point), fc_entry(bound, b->number[row]),
               &f->limit[column]);
}

// Core costs cannot be compared with a limit that has been shifted.
FC_INLINE bool heeds_cores(const fc_band *b, fc_purpose purpose) {
    return purpose != FC_EVALUATE || b->search->filter->n_origins == 1;
}

FC_INLINE void set_rows(fc_filter_tile *tile, const fc_band *b, fc_purpose purpose,
                        fc_index row) {
    const bool has_components = b->search->filter->index->component && !b->search->outside;
    tile->n_rows = (int)fc_min(b->count - row, FC_FILTER_ROWS);
    tile->rows = b->copies + row;
    tile->row_terms = (fc_filter_terms){
        .variance = b->variance + row,
        .inverse_weight = b->inverse_weight + row,
        .limit = b->limit + row,
        .core = heeds_cores(b, purpose) ? b->core + row : ZEROS,
        .component = has_components ? b->component + row : NULL,
    };
}

FC_INLINE fc_filter_terms column_terms(const fc_band *b, fc_purpose purpose, fc_index column) {
    const fc_filter_state *f = b->search->filter;
    return (fc_filter_terms){
        .variance = f->variance + column,
        .inverse_weight = f->inverse_weight + column,
        .limit = purpose == FC_LIST_BOTH ? f->limit + column : ZEROS,
        .core = heeds_cores(b, purpose) ? f->core + column : ZEROS,
        .component = f->component + column,
    };
}

// Lists are seldom in the cache, so those of a batch of pairs are fetched together.
FC_INLINE void take_all(fc_band *b, fc_purpose purpose, const fc_passing_pair *pairs, int count,
                        fc_index origin, fc_index seen) {
    const fc_filter_state *f = b->search->filter;
    if (purpose != FC_EVALUATE)
        b->rank_of_limit =
            rank_of_limit(b->search, origin, purpose == FC_LIST_BOTH ? b->seen : seen);
    for (int k = 0; k < count && purpose == FC_LIST_BOTH; k++) {
        const fc_index point = f->point[pairs[k].column];
        const double *list = fc_list_of(b->search, point);
        for (int at = 0; at < fc_min(f->list_length, 48); at += 8)
            __builtin_prefetch(list + at, 1);
        __builtin_prefetch(list + f->list_length - 1);
        __builtin_prefetch(fc_copy_of(f, point));
    }
    for (int k = 0; k < count; k++)
        take(b, purpose, pairs[k].row, pairs[k].column, pairs[k].numerator);
}

// The rows' copies must be about these columns' origin. Returns how many pairs passed.
FC_INLINE fc_index sweep_span(fc_band *b, fc_purpose purpose, fc_index origin, fc_range span) {
    const fc_filter_state *f = b->search->filter;
    fc_passing_pair pairs[BATCH + FC_FILTER_ROWS * FC_FILTER_COLUMNS];
    int waiting = 0;
    fc_index passed = 0;
    double unpolled = 0;
    const fc_index first = span.begin & -FC_FILTER_COLUMNS;
    const fc_index tile_bytes = FC_FILTER_COLUMNS / fc_rounding()->lanes * f->panel_size;
    fc_filter_tile tile = {
        .precision = f->format.precision,
        .d = f->format.d,
        .least_variance = b->search->collector->is_reverse ? -INFINITY : 0,
    };
    for (fc_index at = first; at < span.end; at += FC_FILTER_COLUMNS) {
        tile.panels = f->panels + at / FC_FILTER_COLUMNS * tile_bytes;
        tile.column_terms = column_terms(b, purpose, at);
        for (int t = 0; t < b->n_tiles; t++) {
            const fc_index row = b->first_row[t];
            if (purpose == FC_LIST_BOTH && b->column[row] >= at + FC_FILTER_COLUMNS)
                break;
            set_rows(&tile, b, purpose, row);
            const fc_passing_pair *in_tile = pairs + waiting;
            const int count = fc_filter()->pass(&tile, pairs + waiting);
            for (int k = 0; k < count; k++) {
                const fc_index column = at + in_tile[k].column;
                pairs[waiting] = (fc_passing_pair){(int32_t)row + in_tile[k].row,
                                                   (int32_t)column, in_tile[k].numerator};
                waiting += span.begin <= column && column < span.end;
            }
            if (waiting >= BATCH) {
                take_all(b, purpose, pairs, waiting, origin,
                         at + FC_FILTER_COLUMNS - span.begin);
                waiting = 0;
            }
            passed += count;
            const double nanoseconds = 0.2 * (double)((8 + count) * f->format.d);
            if (!fc_proceed_after(f->index->job, b->worker, nanoseconds, &unpolled))
                return passed;
        }
    }
    take_all(b, purpose, pairs, waiting, origin, fc_length(span));
    return passed;
}

static void sweep_origins(fc_band *b, fc_range columns) {
    fc_filter_search *s = b->search;
    const fc_filter_state *f = s->filter;
    while (columns.begin < columns.end && !fc_failed(f->index->job)) {
        const fc_index origin = f->origin[f->point[columns.begin]];
        const fc_range span = {columns.begin, fc_min(f->first_column[origin + 1], columns.end)};
        prepare_tiles(b, origin, span);
        if (b->purpose == FC_LIST_BOTH) // each purpose gets its own copy of the loop
            sweep_span(b, FC_LIST_BOTH, origin, span);
        else if (b->purpose == FC_LIST_ROW)
            sweep_span(b, FC_LIST_ROW, origin, span);
        else
            s->evaluations += sweep_span(b, FC_EVALUATE, origin, span);
        columns.begin = span.end;
    }
}

// Starts at the rows' own origin, which gives them the limits that rule others out.
void fc_band_sweep(fc_band *b, fc_range columns) {
    const fc_filter_state *f = b->search->filter;
    if (b->count == 0)
        return;
    const fc_index own = b->search->outside ? 0 : f->first_column[f->origin[b->number[0]]];
    const fc_index start = fc_clamp(own, columns.begin, columns.end);
    sweep_origins(b, (fc_range){start, columns.end});
    sweep_origins(b, (fc_range){columns.begin, start});
}
