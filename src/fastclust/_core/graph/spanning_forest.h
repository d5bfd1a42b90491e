// Minimum spanning trees.
#pragma once

#include "distance/source.h"
#include "graph/dendrogram.h"

void fc_prim(fc_job *job, const fc_source *source, fc_edge *merges);
void fc_filter_edges(fc_job *job, const fc_source *source, fc_edge *merges);
