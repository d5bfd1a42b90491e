// The distance between two clusters with the very bits that SciPy's matrix would hold. It costs
// up to the product of their sizes, so it is for near ties, which are mostly among small ones.
//
// Nodes are numbered as in a linkage matrix, but in the order in which the merges were made.
#pragma once

#include "hierarchy/engine.h"

typedef struct fc_replay fc_replay;

fc_replay *fc_replay_new(fc_job *job, const fc_source *source, fc_linkage_options options);

// The same where the caller says which rows are duplicates, as fc_find_duplicates() would.
fc_replay *fc_replay_with_duplicates(fc_job *job, const fc_source *source,
                                     fc_linkage_options options, const fc_index *first_equal);

// Records a merge, and returns its node.
fc_index fc_replay_merge(fc_replay *replay, fc_index a, fc_index b);

// The two must have been clusters at the same time.
double fc_replay_distance(fc_replay *replay, fc_index a, fc_index b);

// After the last merge, replays the heights that nearly tie, since they will be sorted.
void fc_replay_close_heights(fc_replay *replay, fc_edge *merges);

// Roughly how many nanoseconds the replays have taken, the same on every run.
double fc_replay_work(const fc_replay *replay);

// Whether all the rows of both nodes are equal.
bool fc_are_duplicates(const fc_replay *replay, fc_index a, fc_index b);
