// A band of queries, which one worker bounds against a range of columns.
#pragma once

#include "neighbors/filter/state.h"

enum { FC_BAND = 3 * FC_FILTER_COLUMNS }; // a multiple of FC_FILTER_ROWS

// What becomes of a pair that passes.
typedef enum {
    FC_LIST_BOTH, // the rows are columns too, and it goes on both their lists
    FC_LIST_ROW,  // it goes on the row's list
    FC_EVALUATE,  // its float64 cost goes to the row's query
} fc_purpose;

typedef struct {
    fc_filter_search *search;
    fc_purpose purpose;
    int worker;
    char *spare_copies; // for the rows that must be rounded about the columns' origin
    fc_index seen;      // for FC_LIST_BOTH: the points that each list will have met afterwards
    int rank_of_limit;  // the entry of a list that sets its limit

    // The tiles of rows that sweep the columns of the current origin.
    int n_tiles;
    fc_index first_row[FC_BAND / FC_FILTER_ROWS];

    // By row.
    fc_index count;
    fc_index number[FC_BAND];
    int32_t column[FC_BAND]; // FC_NONE for a row from outside
    const fc_copy *copies[FC_BAND];
    float variance[FC_BAND], inverse_weight[FC_BAND], core[FC_BAND];
    int32_t component[FC_BAND];
    float *limit;
    double *lists;         // for FC_LIST_ROW
    fc_query *queries;     // for FC_EVALUATE,
    double shift[FC_BAND]; // and a cost that has been taken off both its bounds and its limit
} fc_band;

void fc_band_add(fc_band *band, fc_index number);
void fc_band_sweep(fc_band *band, fc_range columns);

// A query's limit, in the copies' terms.
FC_INLINE float fc_float_limit(const fc_filter_state *f, double limit) {
    limit = fc_greater(0, limit) * f->unit * (1 + 0x1p-20) + FLT_MIN;
    return limit < FLT_MAX ? (float)limit : INFINITY;
}

// Ends a list at the limit with which it was made, unless its last entry says as much.
FC_INLINE void fc_close_list(const fc_filter_state *f, double *list, float limit) {
    const double cost = limit * f->inverse_unit;
    if (cost < (1 - 0x1p-18) * list[f->list_length - 1])
        fc_filter()->insert(list, f->list_length, fc_entry(cost, FC_END_OF_LIST), INFINITY);
}
