// Nearest centres of so few rows that to pack the centres for the filters would not pay.
#pragma once

#include "kmeans/dataset.h"

// Labels rows by float64 or float32 centres. The latter may stand for others that round
// to them: the labels hold for those too. The job gives up if a row has a close call, or if
// anything is extreme or not finite.
void fc_label_few_rows(fc_job *job, const fc_dataset *data, const fc_rows *centres,
                       fc_index *labels);
