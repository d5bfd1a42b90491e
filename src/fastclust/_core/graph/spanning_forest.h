// Minimum spanning trees of a source's rows.
//
// `core`, unless NULL, holds a core distance for each row, and an edge then weighs
// max(distance, core_a, core_b), the mutual reachability. Duplicates must have equal ones.
//
// Each function writes n - 1 edges. In Prim's order, a row is linked to the one before it, as
// in SciPy: once sorted, that gives the same clusters as the true edges. Stored distances may
// be infinite, and rows that nothing finite joins are linked at infinity.
#pragma once

#include "graph/dendrogram.h"
#include "neighbors/index.h"

// By whichever of the algorithms below suits the index, whose components it uses up.
void fc_spanning_tree(fc_neighbor_index *index, const double *core, fc_edge *edges);

// Gives up if Prim's order is wanted and too many edges tie.
void fc_boruvka(fc_neighbor_index *index, const double *core, bool in_prim_order,
                fc_edge *edges);

// In Prim's order. The filter gives up if too many edges tie, or one is not finite.
void fc_prim(fc_job *job, const fc_source *source, const double *core, fc_edge *edges);
void fc_filter_edges(fc_job *job, const fc_source *source, const double *core, fc_edge *edges);

bool fc_suits_edge_filter(const fc_source *source);
