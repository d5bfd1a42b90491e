// Finds the nearest centre of each row in a batch, in stages that kmeans/assignment.c runs.
#pragma once

#include "kernels/rounding.h"
#include "kernels/row_list.h"

enum {
    FC_BATCH_STEP = 64,   // a batch has room for a multiple of this many rows
    FC_FILTER_TERMS = 64, // float32 sums restart after this many, which tightens their error
    FC_USUAL_GROUPS = 16, // a row has at most this many lower bounds, or d if that is more
    FC_SHORT_ROW = FC_USUAL_GROUPS, // up to this many columns, a lane may hold a row
    FC_LONG_ROW = 32,     // from this many columns, float32 rows are padded to whole vectors
    FC_CENTRES_ALONG = 4, // are scored at once, when the lanes run along the rows
};

// The centres, and their low-precision copies. They are dealt into slots so that each group of
// 2^shift slots holds neighbours.
typedef struct {
    fc_index k, groups;
    int shift;
    const double *exact; // k by d, as given
    int32_t *in_slot;    // the centre in each of the first k slots

    fc_copy_format format; // of the byte copies; the float32 ones share its origin and scale
    char *byte_panels;     // NULL if bytes cannot pay at this shape
    char *float_panels;
    bool is_along_rows; // so `float_panels` holds padded rows instead, and there is one group
    float error;        // of the float32 filter, as fc_relative_error() defines it
    float *half_norms;  // |c|^2 / 2, deflated by that error; infinite in spare slots

    float *drifts; // by slot: at least how far it has moved since the last step
    float *group_drifts;
} fc_centres;

// What a batch of rows remembers between steps. Bounds are on scaled distances. The three
// arrays lie end to end, and are followed by those of the next batch.
typedef struct {
    fc_index count, capacity;
    bool is_new;    // so the arrays are not set yet
    int32_t *slots; // of the nearest centre
    float *upper;   // to the nearest centre
    float *lower;   // groups by capacity: to any other centre of the group
    char *copies;   // the rows as bytes, if the filter is to use them
} fc_batch;

// One worker's scratch. Each array has an entry for every row that a batch can hold.
typedef struct {
    float *rows;   // float32 copies, fc_filter_stride(d) apart; then FC_BATCH_STEP more floats
    float *norms;  // their squares
    float *scores; // by group, row and slot. They rise with the distance
    float *least;  // by group and row: the least score, or infinity if it was not searched
    uint64_t *wanted; // by group, a bit for each row that must search it; then, any group
    int32_t *active;  // the rows that must search any group

    int32_t *best_groups; // where the least score is
    float *runners_up;    // the least score of the other groups
    float *limits;        // the greatest score that the nearest centre can have
    int32_t *old_slots, *list;
    fc_move *moves; // NULL if they are not wanted
} fc_assign_scratch;

typedef struct {
    fc_rows x; // begins with the batch's rows
    fc_centres centres;
    fc_batch batch;
    fc_assign_scratch scratch;
} fc_assignment;

FC_INLINE fc_index fc_filter_stride(fc_index d) {
    const fc_index stride = fc_round_up(d, d < FC_LONG_ROW ? 8 : 16);
    return stride % 256 ? stride : stride + 16; // or the rows would share their cache sets
}

// What the bounds leave to do.
typedef struct {
    fc_index rows;  // that are active
    fc_index pairs; // of a row and a centre
} fc_workload;

typedef struct {
    int lanes; // centres in a panel

    // Loosens the bounds, and lists what they do not rule out.
    fc_workload (*prune)(const fc_assignment *);

    // Labels those active rows that float32 decides, renews their bounds, and lists the rest.
    fc_workload (*label_short_rows)(const fc_assignment *, fc_workload);

    // Scores the active rows against some groups. With floats it reads those rows.
    void (*score)(const fc_assignment *, fc_precision, fc_workload, fc_range groups);

    // Labels the active rows by their float32 scores, and float64 where those are close. False
    // if a row is not finite, or out of range.
    bool (*label_by_floats)(const fc_assignment *, fc_workload);

    // Labels the active rows that their byte scores decide, and returns how many others it put
    // in the scratch's `list`; or FC_NONE as above.
    fc_index (*label_by_bytes)(const fc_assignment *, fc_workload);

    // Labels those others in float64, and returns how many distances that took. It stops, with
    // rows unlabelled, once they are more than `most`.
    fc_index (*measure_listed)(const fc_assignment *, fc_index count, fc_index most);

    // For the groups that have been scored.
    void (*renew_lower_bounds)(const fc_assignment *, fc_precision);

    // Returns how many moves it left in the scratch.
    fc_index (*list_moves)(const fc_assignment *);
} fc_assign_kernels;

FC_DECLARE_KERNELS(assign)
