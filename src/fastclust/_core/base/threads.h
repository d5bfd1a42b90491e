// Parallel loops on native threads.
//
// A job starts its own threads, only when the work pays for them, and joins them when it ends.
// Nothing outlives a call, which makes calls safe from several threads and after fork.
// Tasks go to whichever worker is free, so results must depend on the task alone.
#pragma once

#include "base/job.h"

typedef void fc_task(void *context, fc_index task, int worker);

// Starts the threads that about this many nanoseconds of work pay for, and returns the number
// of workers to use, the caller included.
int fc_start_workers(fc_job *job, double nanoseconds);

// Runs tasks 0 to count - 1 on workers 0 (the caller) to workers - 1. They start in order,
// except that with one task a worker, each worker prefers the task of its own number.
// Returns false if the job has failed, in which case some tasks may have been skipped.
bool fc_parallel(fc_job *job, int workers, fc_index count, fc_task *task, void *context);

void fc_join_workers(fc_job *job);
