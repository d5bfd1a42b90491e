#include "neighbors/filter/band.h"

static const float ZEROS[FC_FILTER_COLUMNS];

// Core costs cannot be compared with a limit that has been shifted.
FC_INLINE bool heeds_cores(const fc_band *b, fc_purpose purpose) {
    return purpose != FC_EVALUATE || b->search->filter->n_origins == 1;
}

void fc_band_add(fc_band *b, fc_index number) {
    const fc_filter_state *f = b->search->filter;
    const fc_index k = b->count++;
    fc_filter_row *terms = &b->terms[k];
    *terms = (fc_filter_row){.limit = &b->rows.limit[k], .inverse_weight = 1};
    b->number[k] = number;
    b->least[k] = INFINITY;
    if (b->search->outside) {
        b->column[k] = FC_NONE;
        b->origin[k] = fc_nearest_origin(f, fc_query_centroid(b->search, number));
        return;
    }
    const int32_t column = f->column[number];
    b->column[k] = column;
    b->origin[k] = f->origin[number];
    terms->variance = f->variance[column] < 0 ? 0 : f->variance[column];
    terms->inverse_weight = f->inverse_weight[column];
    terms->core = heeds_cores(b, b->purpose) ? f->core[column] : 0;
    terms->component = f->component[column];
}

FC_INLINE double bound_for_list(const fc_band *b, fc_index row, fc_index column,
                                float numerator) {
    const fc_filter_state *f = b->search->filter;
    const fc_filter_row *terms = &b->terms[row];
    // A list of vague bounds would prove nothing, and be made anew for every search.
    if (!(numerator > 2 * f->resolution * terms->copy->norm * terms->copy->norm))
        return fc_filter_cost(b->search, b->number[row], f->point[column]);
    const float bound = numerator / (terms->inverse_weight + f->inverse_weight[column]);
    const double core = b->search->outside ? 0 : fc_greater(terms->core, f->core[column]);
    return fc_greater(fc_lesser(bound, FLT_MAX), core) * f->inverse_unit;
}

FC_INLINE void take(fc_band *b, fc_purpose purpose, fc_index row, fc_index column,
                    float numerator) {
    fc_filter_search *s = b->search;
    fc_filter_state *f = s->filter;
    const fc_index point = f->point[column];
    if (purpose == FC_LIST_BOTH ? column <= b->column[row] : column == b->column[row])
        return;
    const float weights = b->terms[row].inverse_weight + f->inverse_weight[column];
    const bool is_for_row = numerator <= b->rows.limit[row] * weights; // which may have fallen
    if (purpose == FC_EVALUATE) {
        if (!is_for_row)
            return;
        fc_query *query = &b->queries[row];
        fc_offer(f->index, query, (fc_best){fc_filter_cost(s, b->number[row], point), point});
        fc_follow_query(b, row);
        return;
    }
    const double bound = bound_for_list(b, row, column, numerator);
    if (fc_post(b->rows, row, fc_entry(bound, point), is_for_row)) {
        double *list = purpose == FC_LIST_BOTH ? fc_list_of(s, b->number[row])
                                               : b->lists + row * f->list_length;
        fc_send(f, &b->deliveries, b->rows, row, list, b->terms[row].copy);
    }
    if (purpose == FC_LIST_ROW) {
        b->least[row] = fc_lesser(bound, b->least[row]);
        return;
    }
    const bool is_for_column = numerator <= b->columns.limit[column] * weights;
    if (fc_post(b->columns, column, fc_entry(bound, b->number[row]), is_for_column))
        fc_send(f, &b->deliveries, b->columns, column, fc_list_of(s, point),
                fc_copy_of(f, point));
}

FC_INLINE fc_filter_columns columns_at(const fc_band *b, fc_purpose purpose, fc_index column) {
    const fc_filter_state *f = b->search->filter;
    const bool has_components = f->index->component && !b->search->outside;
    return (fc_filter_columns){
        .panels = f->panels + column / fc_rounding()->lanes * f->panel_size,
        .limit = purpose == FC_LIST_BOTH ? b->columns.limit + column : ZEROS,
        .variance = f->variance + column,
        .inverse_weight = f->inverse_weight + column,
        .core = heeds_cores(b, purpose) ? f->core + column : ZEROS,
        .component = has_components ? f->component + column : NULL,
    };
}

// The first-level cache holds a tile's columns, but not a band's rows.
FC_INLINE void prefetch_rows(const fc_band *b, int first) {
    for (int k = first; k < fc_min(first + FC_FILTER_ROWS, b->n_active); k++)
        fc_prefetch_copy(b->active[k]->copy, b->search->filter->copy_size);
}

FC_INLINE fc_index row_in_band(const fc_band *b, const fc_filter_tile *tile, int row_in_tile) {
    return tile->rows[row_in_tile] - b->terms;
}

typedef enum { OWN_ORIGIN, OTHER_ORIGINS } stage;

// The share of their own origin's points that the lists have met, after so many of this span's.
FC_INLINE double share_met(const fc_band *b, stage now, fc_index origin, fc_index swept) {
    const fc_index *first = b->search->filter->first_column + origin;
    const fc_index met = b->purpose == FC_LIST_BOTH ? b->met : swept;
    return now == OWN_ORIGIN ? (double)met / (double)(first[1] - first[0]) : 1;
}

// Bounds the active rows against some columns of one origin. Returns how many pairs passed.
FC_INLINE fc_index sweep_span(fc_band *b, fc_purpose purpose, fc_index origin, fc_range span,
                              stage now) {
    const fc_filter_search *s = b->search;
    const fc_filter_state *f = s->filter;
    fc_passing_pair pairs[FC_FILTER_ROWS * FC_FILTER_COLUMNS];
    fc_index passed = 0;
    double unpolled = 0;
    fc_filter_tile tile = {
        .precision = f->format.precision,
        .d = f->format.d,
        .least_variance = s->collector->is_reverse ? -INFINITY : 0,
    };
    for (fc_index at = span.begin & -FC_FILTER_COLUMNS; at < span.end;
         at += FC_FILTER_COLUMNS) {
        const fc_index end = at + FC_FILTER_COLUMNS;
        tile.columns = columns_at(b, purpose, at);
        for (int first = 0; first < b->n_active; first += FC_FILTER_ROWS) {
            tile.rows = b->active + first;
            tile.n_rows = (int)fc_min(b->n_active - first, FC_FILTER_ROWS);
            if (purpose == FC_LIST_BOTH && b->column[row_in_band(b, &tile, 0)] >= end)
                break;
            prefetch_rows(b, first + FC_FILTER_ROWS);
            const int count = fc_filter()->pass(&tile, pairs);
            if (b->deliveries.count > 0)
                fc_deliver(s, &b->deliveries, share_met(b, now, origin, end - span.begin));
            for (const fc_passing_pair *pair = pairs; pair < pairs + count; pair++) {
                const fc_index column = at + pair->column;
                if (span.begin <= column && column < span.end)
                    take(b, purpose, row_in_band(b, &tile, pair->row), column, pair->numerator);
            }
            if (purpose == FC_LIST_ROW && b->deliveries.count > 0) // its lists are in the cache
                fc_deliver(s, &b->deliveries, share_met(b, now, origin, end - span.begin));
            passed += count;
            const double nanoseconds = 0.2 * (double)((8 + count) * f->format.d);
            if (!fc_proceed_after(f->index->job, b->worker, nanoseconds, &unpolled))
                return passed;
        }
    }
    fc_deliver(s, &b->deliveries, share_met(b, now, origin, fc_length(span)));
    return passed;
}

static void sweep_origins(fc_band *b, fc_range columns, stage now) {
    fc_filter_search *s = b->search;
    const fc_filter_state *f = s->filter;
    while (columns.begin < columns.end && !fc_failed(f->index->job)) {
        const fc_index origin = f->origin[f->point[columns.begin]];
        const fc_range span = {columns.begin, fc_min(f->first_column[origin + 1], columns.end)};
        columns.begin = span.end;
        if (now == OWN_ORIGIN)
            fc_choose_own_rows(b, origin);
        else
            fc_choose_other_rows(b, origin, span);
        if (b->n_active == 0)
            continue;
        if (b->purpose == FC_LIST_BOTH) // each purpose gets its own copy of the loop
            sweep_span(b, FC_LIST_BOTH, origin, span, now);
        else if (b->purpose == FC_LIST_ROW)
            sweep_span(b, FC_LIST_ROW, origin, span, now);
        else
            s->evaluations += sweep_span(b, FC_EVALUATE, origin, span, now);
    }
}

// Each row starts at its own origin, which gives it the limit that rules others out.
void fc_band_sweep(fc_band *b, fc_range columns) {
    sweep_origins(b, columns, OWN_ORIGIN);
    if (b->search->filter->n_origins > 1)
        sweep_origins(b, columns, OTHER_ORIGINS);
}
