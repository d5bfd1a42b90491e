// The edges of a graph, as a sorted list for each row.
#pragma once

#include "base/job.h"

// Edge e leaves `rows[e]`, one of n. Row i's edges go, nearest first and otherwise in their
// given order, from `lists[starts[i]]` up to `lists[starts[i + 1]]`, each as its distance and
// number.
void fc_list_edges(fc_job *job, const fc_index *rows, const double *distances, fc_index count,
                   fc_index n, fc_index *starts, fc_best *lists);
