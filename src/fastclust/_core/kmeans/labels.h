// Nearest centres, without Lloyd's bounds.
#pragma once

#include "kmeans/dataset.h"

// Writes each row's nearest centre and, unless `distances` is NULL, its squared distance. If
// the data is unchecked, the job gives up on meeting rows or centres that are extreme or not
// finite.
void fc_label_rows(fc_job *job, const fc_dataset *data, fc_targets centres, fc_index *labels,
                   double *distances);
