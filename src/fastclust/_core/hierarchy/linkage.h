// Agglomerative clustering with SciPy's merges, ties included.
#pragma once

#include "distance/source.h"
#include "graph/dendrogram.h"
#include "kernels/lance_williams.h"

// A user's Lance-Williams rule: fills `out` for `count` clusters, or returns false to stop.
typedef bool fc_rule(void *context, const fc_union *merge, fc_index count, double *out);

typedef struct {
    fc_method method;
    bool squared;          // the rule squares distances, so they may not be negative
    const double *weights; // starting sizes, or NULL
    bool ward_start;       // starting distances grow with the weights, as under Ward's rule
    double *workspace; // the source's own float64 condensed vector, if it may be overwritten
    fc_rule *rule;
    void *rule_context;
} fc_linkage_options;

void fc_linkage(fc_job *job, const fc_source *source, fc_linkage_options options, double *Z);

// The engines behind it. Each finds the n - 1 merges; fc_filter_edges and fc_rounds may give
// up.
typedef struct fc_table fc_table;
void fc_prim(fc_job *job, const fc_source *source, fc_edge *merges);
void fc_filter_edges(fc_job *job, const fc_source *source, fc_edge *merges);
bool fc_rounds(fc_job *job, const fc_source *source, fc_linkage_options options,
               fc_edge *merges); // true if it has begun to write in the workspace
void fc_chain(fc_table *table);
void fc_closest_pairs(fc_table *table);
