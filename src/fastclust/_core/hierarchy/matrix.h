// The engines that keep the distances between clusters in a matrix.
#pragma once

#include "hierarchy/engine.h"

fc_engine fc_link_by_matrix;
fc_engine fc_link_by_rounds; // may give up

bool fc_rounds(fc_job *job, const fc_source *source, fc_linkage_options options,
               fc_edge *merges); // true if it has begun to write in the workspace
bool fc_matrix_stores(fc_job *job, const fc_source *source, fc_method method);
