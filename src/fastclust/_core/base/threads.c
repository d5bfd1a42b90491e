#include "base/threads.h"

#include "base/platform.h"

enum { MAX_WORKERS = 256, TASK_BITS = 48, SPINS = 256 };

static const double NANOSECONDS_PER_WORKER = 1e5; // a few times the cost of a thread
static const double PATIENCE_SECONDS = 3e-4;      // an idle worker sleeps after this long
static const uint64_t TASK_MASK = (UINT64_C(1) << TASK_BITS) - 1;
static const uint64_t DISMISSED = UINT64_MAX;

typedef struct {
    _Alignas(64) _Atomic uint64_t taken; // the last loop in which this member's task was begun
    struct fc_team *team;
    fc_thread thread;
    int number;
} member;

// `offer` holds the number of workers wanted and, below it, of tasks unclaimed. A loop cannot
// end while a claimed task runs, so whoever wins a claim may read the loop's other fields. The
// caller never waits for a worker that holds no task, so a descheduled one costs nothing.
typedef struct fc_team {
    _Atomic uint64_t offer;
    _Atomic fc_index unfinished;
    fc_index count;
    uint64_t loop; // counts those with one task a worker; otherwise 0
    fc_task *task;
    void *context;
    fc_job *job;
    _Alignas(64) _Atomic int sleepers;
    uint64_t loops;
    fc_bell bell;
    int size;
    member members[MAX_WORKERS];
} fc_team;

static bool is_open_to(uint64_t offer, int worker) {
    return (offer & TASK_MASK) != 0 && (uint64_t)worker < offer >> TASK_BITS;
}

// With one task a worker, each takes its own if it can, whose data is still in its cache.
static fc_index choose_task(fc_team *team, int worker, fc_index left) {
    if (!team->loop)
        return team->count - left;
    fc_index task = worker;
    while (atomic_exchange(&team->members[task].taken, team->loop) == team->loop)
        task = (task + 1) % team->count;
    return task;
}

static void take_tasks(fc_team *team, int worker) {
    uint64_t offer = atomic_load(&team->offer);
    while (offer != DISMISSED && is_open_to(offer, worker)) {
        if (!atomic_compare_exchange_weak(&team->offer, &offer, offer - 1))
            continue;
        fc_index left = (fc_index)(offer & TASK_MASK);
        if (!fc_failed(team->job))
            team->task(team->context, choose_task(team, worker, left), worker);
        atomic_fetch_sub(&team->unfinished, 1);
        if (worker == 0 && left > team->size)
            fc_proceed(team->job, 0);
        offer = atomic_load(&team->offer);
    }
}

static void await_offer(fc_team *team, int worker) {
    double deadline = 0;
    do {
        for (int spin = 0; spin < SPINS; spin++) {
            if (is_open_to(atomic_load(&team->offer), worker))
                return;
            fc_spin_hint();
        }
        fc_thread_yield();
        deadline = deadline ? deadline : fc_seconds() + PATIENCE_SECONDS;
    } while (fc_seconds() < deadline);

    fc_bell_lock(&team->bell);
    atomic_fetch_add(&team->sleepers, 1);
    if (!is_open_to(atomic_load(&team->offer), worker))
        fc_bell_wait(&team->bell);
    atomic_fetch_sub(&team->sleepers, 1);
    fc_bell_unlock(&team->bell);
}

static FC_THREAD_MAIN(serve, argument) {
    member *self = argument;
    while (atomic_load(&self->team->offer) != DISMISSED) {
        take_tasks(self->team, self->number);
        await_offer(self->team, self->number);
    }
    return 0;
}

static void announce(fc_team *team, uint64_t offer) {
    atomic_store(&team->offer, offer);
    if (atomic_load(&team->sleepers) > 0) {
        fc_bell_lock(&team->bell);
        fc_bell_ring(&team->bell);
        fc_bell_unlock(&team->bell);
    }
}

static fc_team *team_of(fc_job *job) {
    if (!job->team && (job->team = fc_system_alloc(sizeof(fc_team)))) {
        memset(job->team, 0, sizeof(fc_team));
        job->team->job = job;
        job->team->size = 1;
        fc_bell_init(&job->team->bell);
    }
    return job->team;
}

int fc_start_workers(fc_job *job, double nanoseconds) {
    // Threads that are already running pay off on much less work.
    double worth = nanoseconds / NANOSECONDS_PER_WORKER;
    if (job->team)
        worth = fc_greater(worth, fc_lesser(16 * worth, job->team->size));
    if (worth < 2 || fc_failed(job))
        return 1;
    if (job->max_threads == 0)
        job->max_threads = job->host->threads(job);
    int wanted = (int)fc_lesser(worth, (double)fc_min(job->max_threads, MAX_WORKERS));
    fc_team *team = wanted > 1 ? team_of(job) : NULL;
    if (!team)
        return 1;
    for (; team->size < wanted; team->size++) {
        member *recruit = &team->members[team->size];
        recruit->team = team, recruit->number = team->size;
        if (!fc_thread_start(&recruit->thread, serve, recruit))
            return job->max_threads = team->size;
    }
    return wanted;
}

bool fc_parallel(fc_job *job, int workers, fc_index count, fc_task *task, void *context) {
    if (workers == 1 || count <= 1) {
        for (fc_index t = 0; t < count && (t ? fc_proceed(job, 0) : !fc_failed(job)); t++)
            task(context, t, 0);
        return !fc_failed(job);
    }
    fc_team *team = job->team;
    team->count = count;
    team->loop = count == workers ? ++team->loops : 0;
    team->task = task;
    team->context = context;
    atomic_store_explicit(&team->unfinished, count, memory_order_relaxed);
    announce(team, (uint64_t)workers << TASK_BITS | (uint64_t)count);
    take_tasks(team, 0);
    for (unsigned spin = 1; atomic_load(&team->unfinished) > 0; spin++) {
        fc_spin_hint();
        if (spin % SPINS == 0) {
            fc_proceed(job, 0);
            fc_thread_yield();
        }
    }
    return !fc_failed(job);
}

void fc_join_workers(fc_job *job) {
    fc_team *team = job->team;
    if (!team)
        return;
    announce(team, DISMISSED);
    for (int worker = 1; worker < team->size; worker++)
        fc_thread_join(team->members[worker].thread);
    fc_bell_destroy(&team->bell);
    fc_system_free(team);
    job->team = NULL;
}
