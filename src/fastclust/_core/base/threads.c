// A thread pool that lives as long as one job, and runs one parallel loop at a time.
//
// Engines run thousands of short loops in a row, so a loop takes no lock. The calling thread
// publishes it in one atomic word, and each worker claims a task by decrementing that word.
// Between loops a worker spins for a while, and then sleeps on a condition variable.
#include "base/threads.h"

#include "base/platform.h"

enum { MAX_WORKERS = 256, TASK_BITS = 48, SPINS_PER_YIELD = 256 };

static const double NANOSECONDS_PER_WORKER = 1e5; // a few times the cost of starting a thread
static const double SPIN_SECONDS = 3e-4;          // an idle worker sleeps after this long
static const uint64_t TASK_MASK = (UINT64_C(1) << TASK_BITS) - 1;
static const uint64_t SHUT_DOWN = UINT64_MAX; // a value of `queue`, which wakes every worker

typedef struct {
    // The last affine loop in which someone claimed the task that has this worker's number.
    _Alignas(64) _Atomic uint64_t claimed_in;
    struct fc_thread_pool *pool;
    fc_thread thread;
    int number;
} worker_state;

typedef struct fc_thread_pool {
    // The number of unclaimed tasks in the low TASK_BITS, and above them the number of workers
    // that may take part. A loop cannot end while a claimed task is unfinished, so a worker
    // that has claimed one may read the loop's other fields. The calling thread never waits
    // for a worker that holds no task, so one that the system has descheduled costs nothing.
    _Atomic uint64_t queue;
    _Atomic fc_index unfinished;
    fc_index n_tasks;
    uint64_t affine_loop; // the loop's serial number if it has one task a worker, or else 0
    fc_task *task;
    void *context;
    fc_job *job;

    _Alignas(64) _Atomic int n_sleeping;
    uint64_t n_affine_loops;
    fc_condition wake_up;
    int size; // counts the calling thread, which is worker 0
    worker_state workers[MAX_WORKERS];
} fc_thread_pool;

static bool has_task_for(uint64_t queue, int worker) {
    return (queue & TASK_MASK) != 0 && (uint64_t)worker < queue >> TASK_BITS;
}

// Tasks go out in order. But in an affine loop a worker first tries the task of its own number,
// whose data is still in its cache from the loop before.
static fc_index choose_task(fc_thread_pool *pool, int worker, fc_index unclaimed) {
    const uint64_t loop = pool->affine_loop;
    if (!loop)
        return pool->n_tasks - unclaimed;
    fc_index task = worker;
    while (atomic_exchange(&pool->workers[task].claimed_in, loop) == loop)
        task = (task + 1) % pool->n_tasks;
    return task;
}

static void run_tasks(fc_thread_pool *pool, int worker) {
    uint64_t queue = atomic_load(&pool->queue);
    while (queue != SHUT_DOWN && has_task_for(queue, worker)) {
        if (!atomic_compare_exchange_weak(&pool->queue, &queue, queue - 1))
            continue;
        fc_index unclaimed = (fc_index)(queue & TASK_MASK);
        if (!fc_failed(pool->job))
            pool->task(pool->context, choose_task(pool, worker, unclaimed), worker);
        atomic_fetch_sub(&pool->unfinished, 1);
        if (worker == 0 && unclaimed > pool->size)
            fc_proceed(pool->job, 0);
        queue = atomic_load(&pool->queue);
    }
}

static void wait_for_task(fc_thread_pool *pool, int worker) {
    double deadline = 0;
    do {
        for (int spin = 0; spin < SPINS_PER_YIELD; spin++) {
            if (has_task_for(atomic_load(&pool->queue), worker))
                return;
            fc_spin_hint();
        }
        fc_thread_yield();
        if (deadline == 0)
            deadline = fc_seconds() + SPIN_SECONDS;
    } while (fc_seconds() < deadline);

    // No wake-up is lost: publish() either sees this count, or has already changed the queue.
    fc_condition_lock(&pool->wake_up);
    atomic_fetch_add(&pool->n_sleeping, 1);
    if (!has_task_for(atomic_load(&pool->queue), worker))
        fc_condition_wait(&pool->wake_up);
    atomic_fetch_sub(&pool->n_sleeping, 1);
    fc_condition_unlock(&pool->wake_up);
}

static FC_THREAD_MAIN(worker_main, argument) {
    worker_state *self = argument;
    while (atomic_load(&self->pool->queue) != SHUT_DOWN) {
        run_tasks(self->pool, self->number);
        wait_for_task(self->pool, self->number);
    }
    return 0;
}

static void publish(fc_thread_pool *pool, uint64_t queue) {
    atomic_store(&pool->queue, queue);
    if (atomic_load(&pool->n_sleeping) > 0) {
        fc_condition_lock(&pool->wake_up);
        fc_condition_broadcast(&pool->wake_up);
        fc_condition_unlock(&pool->wake_up);
    }
}

static fc_thread_pool *new_pool(fc_job *job) {
    fc_thread_pool *pool = fc_system_alloc(sizeof *pool);
    if (pool) {
        memset(pool, 0, sizeof *pool);
        pool->job = job;
        pool->size = 1;
        fc_condition_init(&pool->wake_up);
    }
    return pool;
}

// Starts threads until there are `size` workers. If the system refuses one, the job makes do.
static void grow_pool(fc_thread_pool *pool, int size) {
    for (; pool->size < size; pool->size++) {
        worker_state *worker = &pool->workers[pool->size];
        worker->pool = pool;
        worker->number = pool->size;
        if (!fc_thread_start(&worker->thread, worker_main, worker)) {
            pool->job->max_threads = pool->size;
            return;
        }
    }
}

int fc_start_workers(fc_job *job, double nanoseconds) {
    double useful = nanoseconds / NANOSECONDS_PER_WORKER;
    if (job->thread_pool) // threads that are already running pay off on much less work
        useful = fc_greater(useful, fc_lesser(16 * useful, job->thread_pool->size));
    if (useful < 2 || fc_failed(job))
        return 1;
    if (job->max_threads == 0)
        job->max_threads = job->host->threads(job);
    int wanted = (int)fc_lesser(useful, (double)fc_min(job->max_threads, MAX_WORKERS));
    if (wanted > 1 && !job->thread_pool)
        job->thread_pool = new_pool(job);
    if (!job->thread_pool)
        return 1;
    grow_pool(job->thread_pool, wanted);
    return (int)fc_min(wanted, job->thread_pool->size);
}

static void run_serially(fc_job *job, fc_index count, fc_task *task, void *context) {
    for (fc_index t = 0; t < count && !fc_failed(job); t++) {
        task(context, t, 0);
        if (t + 1 < count)
            fc_proceed(job, 0);
    }
}

bool fc_parallel(fc_job *job, int workers, fc_index count, fc_task *task, void *context) {
    if (workers == 1 || count <= 1) {
        run_serially(job, count, task, context);
        return !fc_failed(job);
    }
    fc_thread_pool *pool = job->thread_pool;
    pool->n_tasks = count;
    pool->affine_loop = 0;
    if (count == workers) {
        pool->n_affine_loops++;
        pool->affine_loop = pool->n_affine_loops;
    }
    pool->task = task;
    pool->context = context;
    atomic_store_explicit(&pool->unfinished, count, memory_order_relaxed);
    publish(pool, (uint64_t)workers << TASK_BITS | (uint64_t)count);
    run_tasks(pool, 0);
    for (unsigned spin = 1; atomic_load(&pool->unfinished) > 0; spin++) {
        fc_spin_hint();
        if (spin % SPINS_PER_YIELD == 0) {
            fc_proceed(job, 0);
            fc_thread_yield();
        }
    }
    return !fc_failed(job);
}

void fc_join_workers(fc_job *job) {
    fc_thread_pool *pool = job->thread_pool;
    if (!pool)
        return;
    publish(pool, SHUT_DOWN);
    for (int worker = 1; worker < pool->size; worker++)
        fc_thread_join(pool->workers[worker].thread);
    fc_condition_destroy(&pool->wake_up);
    fc_system_free(pool);
    job->thread_pool = NULL;
}
