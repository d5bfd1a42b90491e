// A band of queries, which one worker bounds against a range of columns.
#pragma once

#include "neighbors/filter/inboxes.h"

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
    fc_index met;       // for FC_LIST_BOTH: the points that each list will have met afterwards

    fc_inboxes rows;    // for FC_EVALUATE, only the limits
    fc_inboxes columns; // for FC_LIST_BOTH
    fc_deliveries deliveries;

    // The rows that sweep the columns of the current origin, in order.
    int n_active;
    const fc_filter_row *active[FC_BAND];

    // By row.
    fc_index count;
    fc_filter_row terms[FC_BAND];
    fc_index number[FC_BAND];
    int32_t column[FC_BAND]; // FC_NONE for a row from outside,
    uint8_t origin[FC_BAND]; // whose own origin is the nearest
    double *lists;           // for FC_LIST_ROW,
    double least[FC_BAND];   // and the least bound so far
    fc_query *queries;       // for FC_EVALUATE,
    double shift[FC_BAND];   // and a cost that has been taken off both its bounds and its limit
} fc_band;

void fc_band_add(fc_band *band, fc_index number);
void fc_band_sweep(fc_band *band, fc_range columns);

// These set the active rows: those whose own origin this is, or the others that are within
// reach of a span of its columns.
void fc_choose_own_rows(fc_band *band, fc_index origin);
void fc_choose_other_rows(fc_band *band, fc_index origin, fc_range span);

// Gives a row its query's limit.
FC_INLINE void fc_follow_query(fc_band *b, fc_index row) {
    b->rows.limit[row] =
        fc_float_limit(b->search->filter, b->queries[row].limit - b->shift[row]);
}
