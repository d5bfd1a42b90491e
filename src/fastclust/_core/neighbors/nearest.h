// The k nearest neighbours of each row, by distance and then by row.
#pragma once

#include "neighbors/index.h"

// Writes k for each row from outside if the index has such, and otherwise for each of the
// source's rows, which is not its own neighbour. There must be k to find.
void fc_nearest_neighbors(fc_neighbor_index *index, fc_index k, fc_index *rows,
                          double *distances);

// Writes only the distance to the k-th of them.
void fc_kth_distances(fc_neighbor_index *index, fc_index k, double *distances);
