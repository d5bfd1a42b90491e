// A band of rows, screened against a range of columns by one worker.
#pragma once

#include "vector/sieve.h"

enum { FC_BAND = 3 * FC_STRIP }; // a multiple of FC_SCREEN_ROWS

// Rows meet columns in one of three ways.
typedef enum {
    FC_MUTUAL, // the rows are columns too, and each pair is listed on both sides
    FC_LISTING,
    FC_EXACT,
} fc_purpose;

// Up to FC_BAND rows, and what their searches have found.
typedef struct {
    fc_index count;
    int32_t column[FC_BAND], label[FC_BAND];
    const float *coordinates[FC_BAND];
    float floor[FC_BAND], lightness[FC_BAND], *limit;
    float *visitors; // room for the rows in a frame that is not their own
    fc_shortlist *lists;
    fc_finding *findings;
    double ceiling[FC_BAND]; // in an exact sweep, the cost above which nothing matters
    double base[FC_BAND];    // NaN, or else the floor is this less the ceiling, and the limit 0
} fc_band;

void fc_band_add(const fc_sieve *s, fc_band *b, fc_index column);
void fc_band_sweep(fc_sieve *s, fc_purpose why, fc_band *b, fc_range columns, int worker);
