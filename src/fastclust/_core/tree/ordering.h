#pragma once

#include "distance/source.h"
#include "tree/tree.h"

// Marks the merges to flip so that the distances between neighbouring leaves have the least
// sum. The root is never flipped, which settles the choice between an order and its mirror.
void fc_order_leaves(fc_job *job, const fc_tree *tree, const fc_source *source, bool *flipped);
