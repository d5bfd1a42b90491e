// The one policy on whether to store a source's distances, or compute them at each reading.
#pragma once

#include "distance/source.h"

// How an algorithm will read the distances.
typedef struct {
    double reads;  // of each pair, on average
    bool by_rows;  // one row at a time (fc_block_row), rather than in tiles or scans
    double budget; // the most bytes that a triangle may take, or 0 for whatever fits
} fc_access;

// Whether to write the float64 triangle first, with fc_pdist(). False if it is stored already.
bool fc_worth_storing(fc_job *job, const fc_source *source, fc_access access);
