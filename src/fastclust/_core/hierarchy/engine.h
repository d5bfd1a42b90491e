// An engine finds the merges of an agglomerative clustering. plan.c chooses among them.
#pragma once

#include "distance/source.h"
#include "graph/dendrogram.h"
#include "hierarchy/method.h"
#include "neighbors/index.h"

// A user's Lance-Williams rule: fills `out` for `count` clusters, or returns false to stop.
typedef bool fc_rule(void *context, const fc_union *merge, fc_index count, double *out);

typedef struct {
    fc_method method;
    bool scipy_ties;       // otherwise any closest pair may merge
    bool squared;          // the rule squares distances, so they may not be negative
    const double *weights; // starting sizes, or NULL
    bool ward_start;       // starting distances grow with the weights, as under Ward's rule
    double *workspace; // the source's own float64 condensed vector, if it may be overwritten
    fc_rule *rule;
    void *rule_context;
    fc_index_kind *index_kind; // the neighbour index to use, if any; afterwards, the one used
} fc_linkage_options;

// Writes the n - 1 merges in the order in which it made them. If the input turns out not to
// suit it, an engine fails the job with FC_GAVE_UP, and the plan goes on to its next row.
typedef void fc_engine(fc_job *job, const fc_source *source, fc_linkage_options options,
                       fc_edge *merges);

// Turns the job's culprits from places in a list of rows into those rows.
FC_INLINE void fc_rename_culprits(fc_job *job, const fc_index *rows) {
    const fc_index i = rows[job->culprits[0]];
    const fc_index j = rows[job->culprits[1]];
    job->culprits[0] = fc_min(i, j);
    job->culprits[1] = fc_max(i, j);
}
