// Threads, condition variables, a clock and aligned memory, for POSIX and Windows.
#pragma once

#include <stdlib.h>

#include "base/types.h"

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

typedef HANDLE fc_thread;
#define FC_THREAD_MAIN(name, argument) DWORD WINAPI name(void *argument)

FC_INLINE bool fc_thread_start(fc_thread *thread, LPTHREAD_START_ROUTINE run, void *argument) {
    *thread = CreateThread(NULL, 0, run, argument, 0, NULL);
    return *thread != NULL;
}
FC_INLINE void fc_thread_join(fc_thread thread) {
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}
FC_INLINE void fc_thread_yield(void) { SwitchToThread(); }

// A condition variable with its mutex.
typedef struct {
    SRWLOCK mutex;
    CONDITION_VARIABLE variable;
} fc_condition;

FC_INLINE void fc_condition_init(fc_condition *c) {
    *c = (fc_condition){SRWLOCK_INIT, CONDITION_VARIABLE_INIT};
}
FC_INLINE void fc_condition_destroy(fc_condition *c) { (void)c; }
FC_INLINE void fc_condition_lock(fc_condition *c) { AcquireSRWLockExclusive(&c->mutex); }
FC_INLINE void fc_condition_unlock(fc_condition *c) { ReleaseSRWLockExclusive(&c->mutex); }
FC_INLINE void fc_condition_broadcast(fc_condition *c) {
    WakeAllConditionVariable(&c->variable);
}
FC_INLINE void fc_condition_wait(fc_condition *c) {
    SleepConditionVariableSRW(&c->variable, &c->mutex, INFINITE, 0);
}

FC_INLINE double fc_seconds(void) {
    LARGE_INTEGER ticks, ticks_per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&ticks_per_second);
    return (double)ticks.QuadPart / (double)ticks_per_second.QuadPart;
}

#else
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <time.h>

typedef pthread_t fc_thread;
#define FC_THREAD_MAIN(name, argument) void *name(void *argument)

FC_INLINE bool fc_thread_start(fc_thread *thread, void *(*run)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20); // musl's default is too small for a tile
    bool started = pthread_create(thread, &attributes, run, argument) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}
FC_INLINE void fc_thread_join(fc_thread thread) { pthread_join(thread, NULL); }
FC_INLINE void fc_thread_yield(void) { sched_yield(); }

// A condition variable with its mutex.
typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t variable;
} fc_condition;

FC_INLINE void fc_condition_init(fc_condition *c) {
    pthread_mutex_init(&c->mutex, NULL);
    pthread_cond_init(&c->variable, NULL);
}
FC_INLINE void fc_condition_destroy(fc_condition *c) {
    pthread_mutex_destroy(&c->mutex);
    pthread_cond_destroy(&c->variable);
}
FC_INLINE void fc_condition_lock(fc_condition *c) { pthread_mutex_lock(&c->mutex); }
FC_INLINE void fc_condition_unlock(fc_condition *c) { pthread_mutex_unlock(&c->mutex); }
FC_INLINE void fc_condition_broadcast(fc_condition *c) { pthread_cond_broadcast(&c->variable); }
FC_INLINE void fc_condition_wait(fc_condition *c) {
    pthread_cond_wait(&c->variable, &c->mutex);
}

FC_INLINE double fc_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
#endif

// Memory aligned to a cache line or, for a large block, to a huge page. It comes from malloc,
// which reuses freed pages, where glibc's aligned_alloc maps every large request anew. The
// pointer that malloc gave is stored just before the block.
FC_INLINE void *fc_system_alloc(size_t bytes) {
    const size_t huge_page = 2 << 20;
    const size_t alignment = bytes >= 2 * huge_page ? huge_page : 64;
    char *base = malloc(bytes + alignment);
    if (!base)
        return NULL;
    void **memory = (void **)(base + (alignment - (uintptr_t)base % alignment));
#ifdef MADV_HUGEPAGE
    if (alignment == huge_page)
        madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    memory[-1] = base;
    return memory;
}
FC_INLINE void fc_system_free(void *memory) { free(((void **)memory)[-1]); }

// Tells the processor that this thread is in a busy-wait loop.
FC_INLINE void fc_spin_hint(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
