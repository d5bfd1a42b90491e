// The state of one public call: scratch memory, threads, progress and the first failure.
//
// Drivers return nothing. A failure is recorded here, after which allocations give NULL and
// loops do no work, so a driver checks fc_failed() before it touches new memory and otherwise
// just returns. The job owns all scratch and frees it when the call ends.
#pragma once

#include <stdatomic.h>

#include "base/types.h"

typedef enum {
    FC_OK,
    FC_STOPPED,    // the host raised an exception: Ctrl-C, or an error in a callback
    FC_NO_MEMORY,  // `wanted` bytes did not fit in `budget`
    FC_NOT_FINITE, // the distance between the two `culprits`
    FC_NEGATIVE,   // likewise, where the method squares distances
    FC_CHANGED,    // another thread wrote to the input, so a search found nothing
    FC_GAVE_UP,    // an engine declined this input, and another must take over
} fc_status;

// A job of up to this size is assumed to fit: asking the host would cost more than the work.
extern double fc_unchecked_bytes;
extern double fc_poll_seconds; // between calls to the host's `poll`

typedef struct fc_job fc_job;

// What the core asks of its caller. Called on the calling thread only.
typedef struct {
    bool (*poll)(fc_job *);     // report progress; false to stop
    double (*memory)(fc_job *); // bytes that the process may still take
    int (*threads)(fc_job *);   // threads to use when the user named no number
} fc_host;

struct fc_job {
    const fc_host *host;
    void *owner;
    _Atomic int status;
    fc_index culprits[2];

    int max_threads;                    // 0 until known
    struct fc_thread_pool *thread_pool; // NULL until a thread is started

    struct fc_allocation *newest; // the top of the stack of allocations
    char *slab, *slab_end;        // the unused part of the block that serves small requests
    double held;                  // bytes allocated
    double budget; // the most that `held` may reach; negative until the host is asked
    double wanted; // what `held` would have reached, when memory ran out

    double next_poll;
    int64_t total;
    _Atomic int64_t done;
};

void fc_job_begin(fc_job *job, const fc_host *host, void *owner, int max_threads);
void fc_job_end(fc_job *job);

void fc_fail(fc_job *job, fc_status status);
FC_INLINE bool fc_failed(fc_job *job) {
    return atomic_load_explicit(&job->status, memory_order_relaxed) != FC_OK;
}

// If an engine gave up, clears that status for the next engine, and returns true.
FC_INLINE bool fc_resume(fc_job *job) {
    int gave_up = FC_GAVE_UP;
    return atomic_compare_exchange_strong(&job->status, &gave_up, FC_OK);
}

// Scratch memory, aligned to 64 bytes and followed by at least 64 readable ones. For the
// calling thread only.
void *fc_allocate(fc_job *job, fc_index count, size_t size, bool zeroed);
#define FC_NEW(job, type, count) ((type *)fc_allocate(job, count, sizeof(type), false))
#define FC_ZEROS(job, type, count) ((type *)fc_allocate(job, count, sizeof(type), true))

// The one memory check, for C and Python alike: whether `bytes` more would fit. Use fc_fits()
// to choose between a fast route and a lean one. fc_require() also fails the job if they would
// not.
bool fc_fits(fc_job *job, double bytes);
bool fc_require(fc_job *job, double bytes);

// fc_release() frees everything allocated since the mark, or everything if that is NULL.
const void *fc_mark(fc_job *job);
void fc_release(fc_job *job, const void *mark);

// Progress, in any unit: a stage adds its work to the total, and any thread counts work done.
FC_INLINE void fc_expect(fc_job *job, int64_t work) { job->total += work; }
FC_INLINE void fc_advance(fc_job *job, int64_t work) {
    atomic_fetch_add_explicit(&job->done, work, memory_order_relaxed);
}

// Whether to go on. Call it every few milliseconds: worker 0 polls the host here, which
// reports progress and notices Ctrl-C.
bool fc_proceed(fc_job *job, int worker);
