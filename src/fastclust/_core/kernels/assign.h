// Finds the nearest centre of each row in a batch.
#pragma once

#include "kernels/sample.h"

enum {
    FC_ROW_FLOATS = 3,  // besides its lower bounds, a row has a slot, a norm and an upper bound
    FC_BATCH_STEP = 64, // a batch has a multiple of this many rows
    FC_FILTER_TERMS = 64,    // float32 sums restart after this many, which tightens their error
    FC_FILTER_EXPONENT = 40, // values are scaled to about 2 to this power
    FC_LONG_ROW = 32,        // from this many columns, float32 rows are padded to whole vectors
    FC_CENTRES_ALONG = 4,    // are scored at once, when that is done along the rows
};

// The centres as the filter sees them: less `origin`, times `scale`, in float32, and dealt into
// slots so that each group of 2^shift slots holds neighbours.
typedef struct {
    fc_index k, groups;
    int shift;
    bool is_along_rows; // so `panels` holds padded rows, and there is one group
    double scale, *origin;
    float *scaled_origin;
    float error;         // of a squared distance, relative to the sum of both squared norms
    const double *exact; // k by d, as given
    int32_t *in_slot;    // the centre in each of the first k slots
    float *panels;       // as dots.h reads them
    float *half_norms;   // lowered by their share of the error; infinite in spare slots
    float *drifts;       // by slot: at least how far it has moved since the last step
    float *group_drifts;
} fc_centres;

// What a batch of rows remembers between steps. Bounds are on distances, in the filter's scale.
typedef struct {
    fc_range rows;
    fc_index capacity;
    bool is_new;    // so nothing below is set yet
    int32_t *slots; // of the nearest centre
    float *norms;   // squared
    float *upper;   // to the nearest centre
    float *lower;   // groups by capacity: to any other centre of the group
} fc_batch;

// One worker's scratch. Each array has the batch's capacity times the length noted.
typedef struct {
    float *rows;                 // fc_filter_stride(d); then FC_BATCH_STEP more floats
    float *scores;               // all slots
    float *least;                // groups
    uint64_t *wanted;            // groups / 64
    float *limits, *lone_limits; // the latter are -inf if several groups contend
    int32_t *old_slots, *winners, *active, *list;
    fc_move *moves; // NULL if they are not wanted
} fc_assign_scratch;

FC_INLINE fc_index fc_filter_stride(fc_index d) {
    fc_index stride = fc_round_up(d, d < FC_LONG_ROW ? FC_STRANDS : 16);
    return stride % 256 ? stride : stride + 16; // or the rows would share their cache sets
}

// Updates the batch, and returns the number of moves that it left in the scratch; or FC_NONE if
// a new batch has a row that is not finite, or too far away to measure.
typedef fc_index fc_assignment(const fc_sample *x, const fc_centres *centres,
                               const fc_batch *batch, const fc_assign_scratch *scratch);

typedef struct {
    int lanes; // centres in a panel
    fc_assignment *assign;
} fc_assign_kernels;

FC_DECLARE_KERNELS(assign)
