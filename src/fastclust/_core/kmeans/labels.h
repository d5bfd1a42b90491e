// Nearest centres, without Lloyd's bounds.
#pragma once

#include "kmeans/assignment.h"

// Writes each row's nearest centre and, unless `distances` is NULL, its squared distance. If
// the data is unchecked, the job gives up on meeting rows or centres that are extreme or not
// finite.
void fc_label_rows(fc_job *job, const fc_dataset *data, fc_targets centres, fc_index *labels,
                   double *distances);

// Plans an assigner for dense rows that are yet to come. Returns the bytes that it needs: call
// it once without memory, then again with that much, and then call fc_set_centres().
size_t fc_plan_serving(fc_assigner *assigner, fc_index k, fc_index d, char *memory);

// As fc_label_rows(), but the centres are not packed again. Any number of threads may share
// them.
void fc_serve_rows(fc_job *job, const fc_dataset *data, const fc_assigner *prepared,
                   fc_index *labels);
