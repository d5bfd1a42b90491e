// The smallest value of a search, and the next smallest, which tells how close the call was.
#pragma once

#include "base/types.h"

typedef struct {
    fc_best best;
    double runner_up;
} fc_best_two;

#define FC_NO_BEST_TWO ((fc_best_two){FC_NO_BEST, INFINITY})

FC_INLINE fc_best_two fc_best_two_add(fc_best_two found, fc_best candidate) {
    const double loser = fc_greater(candidate.value, found.best.value);
    return (fc_best_two){fc_better(candidate, found.best), fc_lesser(found.runner_up, loser)};
}

// Combines two searches over different candidates.
FC_INLINE fc_best_two fc_best_two_merge(fc_best_two a, fc_best_two b) {
    a.runner_up = fc_lesser(b.runner_up, a.runner_up);
    return fc_best_two_add(a, b.best);
}
