// Decides which member joins the splinter group, where the running sums are too close to tell.
#pragma once

#include "tree/splinter.h"

typedef struct fc_tie_breaker fc_tie_breaker;

fc_tie_breaker *fc_tie_breaker_new(fc_job *job, fc_index n);

// Of the members whose scores are at most `cutoff`, the one to move; FC_NONE if none should.
fc_index fc_break_tie(const fc_splinter *s, double cutoff);
