#include "base/job.h"

#include "base/platform.h"
#include "base/threads.h"

enum {
    CACHE_LINE = 64,
    SLAB_BYTES = 32 << 10, // small requests share one allocation of this size
};

double fc_unchecked_bytes = 32e6;
double fc_poll_seconds = 0.05;

// The header of a block, in the cache line before it. Another line of padding follows the
// block.
typedef struct fc_allocation {
    struct fc_allocation *older;
    size_t bytes;
} fc_allocation;

void fc_job_begin(fc_job *job, const fc_host *host, void *owner, int max_threads) {
    *job = (fc_job){.host = host, .owner = owner, .max_threads = max_threads, .budget = -1};
}

void fc_job_end(fc_job *job) {
    fc_join_workers(job);
    fc_release(job, NULL);
}

void fc_fail(fc_job *job, fc_status status) {
    int ok = FC_OK;
    atomic_compare_exchange_strong(&job->status, &ok, (int)status);
}

bool fc_fits(fc_job *job, double bytes) {
    if (job->budget < 0) {
        if (job->held + bytes <= fc_unchecked_bytes)
            return true;
        job->budget = job->host->memory(job);
    }
    return job->held + bytes <= job->budget;
}

static void fail_for_memory(fc_job *job, double bytes) {
    job->wanted = job->held + bytes;
    fc_fail(job, FC_NO_MEMORY);
}

bool fc_require(fc_job *job, double bytes) {
    if (!fc_failed(job) && !fc_fits(job, bytes))
        fail_for_memory(job, bytes);
    return !fc_failed(job);
}

static char *take_from_system(fc_job *job, double payload) {
    if (!fc_require(job, payload))
        return NULL;
    size_t bytes = (size_t)fc_lesser(payload, 0x1p62) + 2 * CACHE_LINE; // no system has 2^62
    fc_allocation *allocation = fc_system_alloc(bytes);
    if (!allocation) {
        fail_for_memory(job, payload);
        return NULL;
    }
    *allocation = (fc_allocation){job->newest, bytes};
    job->newest = allocation;
    job->held += (double)bytes;
    return (char *)allocation + CACHE_LINE;
}

static char *take_from_slab(fc_job *job, fc_index bytes) {
    if (!job->slab || job->slab_end - job->slab < bytes) {
        job->slab = take_from_system(job, SLAB_BYTES);
        if (!job->slab)
            return NULL;
        job->slab_end = job->slab + SLAB_BYTES;
    }
    job->slab += bytes;
    return job->slab - bytes;
}

void *fc_allocate(fc_job *job, fc_index count, size_t size, bool zeroed) {
    if (fc_failed(job))
        return NULL;
    double bytes = (double)count * (double)size;
#ifdef __SANITIZE_ADDRESS__
    bool small = false; // so that every array has its own red zones
#else
    bool small = bytes <= SLAB_BYTES / 4;
#endif
    char *memory = small ? take_from_slab(job, fc_round_up((fc_index)bytes, CACHE_LINE))
                         : take_from_system(job, bytes);
    if (memory && zeroed)
        memset(memory, 0, (size_t)bytes);
    return memory;
}

const void *fc_mark(fc_job *job) { return job->newest; }

void fc_release(fc_job *job, const void *mark) {
    while (job->newest != mark) {
        fc_allocation *allocation = job->newest;
        job->newest = allocation->older;
        job->held -= (double)allocation->bytes;
        job->slab = NULL;
        fc_system_free(allocation);
    }
}

bool fc_proceed(fc_job *job, int worker) {
    if (worker == 0 && !fc_failed(job)) {
        double now = fc_seconds();
        if (now >= job->next_poll) {
            bool has_started = job->next_poll > 0; // so that a short call never polls
            if (has_started && !job->host->poll(job))
                job->status = FC_STOPPED; // even if a worker has just given up
            job->next_poll = fc_seconds() + fc_poll_seconds;
        }
    }
    return !fc_failed(job);
}
