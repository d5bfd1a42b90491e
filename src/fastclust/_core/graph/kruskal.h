#pragma once

#include "graph/dendrogram.h"

// Writes the lightest spanning forest of the edges, in order of height, and returns its size.
fc_index fc_kruskal(fc_job *job, const fc_edge *edges, fc_index count, fc_index n,
                    fc_edge *forest);
