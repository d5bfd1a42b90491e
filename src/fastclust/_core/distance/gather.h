// The distances among some of a source's points: a resample, a cluster, or a new order.
#pragma once

#include "distance/source.h"

// Writes the condensed vector of the points list[0], list[1], ..., which may repeat, as float64
// or float32. A stored point is at 0 from its repeats. An ascending list is gathered fastest.
void fc_gather_triangle(fc_job *job, const fc_source *source, const fc_index *list,
                        fc_index count, void *out, bool as_float32);
