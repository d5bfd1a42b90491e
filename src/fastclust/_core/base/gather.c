#include "base/gather.h"

#include "base/threads.h"

enum { WORDS_PER_TASK = 1 << 14 };

typedef struct {
    const char *from;
    char *to;
    const fc_index *order;
    fc_index count, words, items_per_task;
} gathering;

static void gather_run(void *context, fc_index task, int worker) {
    (void)worker;
    const gathering g = *(const gathering *)context;
    const fc_range run = fc_chunk(task, g.items_per_task, g.count);
    for (fc_index w = 0; w < g.words; w++)
        for (fc_index k = run.begin; k < run.end; k++)
            memcpy(g.to + 8 * (k * g.words + w), g.from + 8 * (g.order[k] * g.words + w), 8);
}

void fc_gather_in_place(fc_job *job, void *items, size_t size, const fc_index *order,
                        fc_index count) {
    const fc_index words = (fc_index)size / 8;
    const void *mark = fc_mark(job);
    gathering g = {items, fc_allocate(job, count, size, false),        order, count,
                   words, .items_per_task = 1 + WORDS_PER_TASK / words};
    const int workers = fc_start_workers(job, (double)(count * (2 + words)));
    if (fc_parallel(job, workers, fc_chunks(count, g.items_per_task), gather_run, &g))
        memcpy(items, g.to, (size_t)count * size);
    fc_release(job, mark);
}
