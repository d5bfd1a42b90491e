// Average, weighted and complete linkage under any metric, in O(n) memory plus a fixed budget.
#pragma once

#include "hierarchy/engine.h"

#define FC_CANDIDATES_BUDGET 1e9 // bytes; it takes less if memory is short

// For computed distances and free ties.
fc_engine fc_link_by_candidates;

// For SciPy's ties. It gives up if settling them would take longer than the matrix.
fc_engine fc_link_candidates_by_chain;
