// Threads, clocks and aligned memory under one set of names, for POSIX and Windows.
#pragma once

#include <stdlib.h>

#include "base/types.h"

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

typedef HANDLE fc_thread;
typedef struct {
    SRWLOCK lock;
    CONDITION_VARIABLE signal;
} fc_bell;
#define FC_THREAD_MAIN(name, argument) DWORD WINAPI name(void *argument)

FC_INLINE bool fc_thread_start(fc_thread *t, LPTHREAD_START_ROUTINE run, void *argument) {
    return (*t = CreateThread(NULL, 0, run, argument, 0, NULL)) != NULL;
}
FC_INLINE void fc_thread_join(fc_thread t) { WaitForSingleObject(t, INFINITE), CloseHandle(t); }
FC_INLINE void fc_thread_yield(void) { SwitchToThread(); }
FC_INLINE void fc_bell_init(fc_bell *b) {
    *b = (fc_bell){SRWLOCK_INIT, CONDITION_VARIABLE_INIT};
}
FC_INLINE void fc_bell_destroy(fc_bell *b) { (void)b; }
FC_INLINE void fc_bell_lock(fc_bell *b) { AcquireSRWLockExclusive(&b->lock); }
FC_INLINE void fc_bell_unlock(fc_bell *b) { ReleaseSRWLockExclusive(&b->lock); }
FC_INLINE void fc_bell_ring(fc_bell *b) { WakeAllConditionVariable(&b->signal); }
FC_INLINE void fc_bell_wait(fc_bell *b) {
    SleepConditionVariableSRW(&b->signal, &b->lock, INFINITE, 0);
}
FC_INLINE double fc_seconds(void) {
    LARGE_INTEGER count, rate;
    QueryPerformanceCounter(&count), QueryPerformanceFrequency(&rate);
    return (double)count.QuadPart / (double)rate.QuadPart;
}

#else
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <time.h>

typedef pthread_t fc_thread;
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t signal;
} fc_bell;
#define FC_THREAD_MAIN(name, argument) void *name(void *argument)

FC_INLINE bool fc_thread_start(fc_thread *t, void *(*run)(void *), void *argument) {
    pthread_attr_t attributes; // musl's default stack is too small for a tile
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20);
    bool started = pthread_create(t, &attributes, run, argument) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}
FC_INLINE void fc_thread_join(fc_thread t) { pthread_join(t, NULL); }
FC_INLINE void fc_thread_yield(void) { sched_yield(); }
FC_INLINE void fc_bell_init(fc_bell *b) {
    pthread_mutex_init(&b->lock, NULL), pthread_cond_init(&b->signal, NULL);
}
FC_INLINE void fc_bell_destroy(fc_bell *b) {
    pthread_mutex_destroy(&b->lock), pthread_cond_destroy(&b->signal);
}
FC_INLINE void fc_bell_lock(fc_bell *b) { pthread_mutex_lock(&b->lock); }
FC_INLINE void fc_bell_unlock(fc_bell *b) { pthread_mutex_unlock(&b->lock); }
FC_INLINE void fc_bell_ring(fc_bell *b) { pthread_cond_broadcast(&b->signal); }
FC_INLINE void fc_bell_wait(fc_bell *b) { pthread_cond_wait(&b->signal, &b->lock); }
FC_INLINE double fc_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
#endif

// Aligned by hand: glibc maps every large aligned request anew, where malloc reuses its pages.
FC_INLINE void *fc_system_alloc(size_t bytes) {
    const size_t huge_page = 2 << 20, alignment = bytes >= 2 * huge_page ? huge_page : 64;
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

FC_INLINE void fc_spin_hint(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
