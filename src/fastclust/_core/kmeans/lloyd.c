// Lloyd's step (1982) in O(nkd) time at worst. Ties go to the lowest centre.
//
// Rows are assigned in batches that fit the cache (finder.h). Totals are exact
// (kernels/totals.c), so only the rows that change cluster are added and taken away, by
// whichever worker meets them.
#include "kmeans/lloyd.h"

#include "base/threads.h"

size_t fc_lloyd_plan(fc_lloyd *lloyd, fc_index n, fc_index d, fc_index k, double largest,
                     char *memory) {
    fc_block_cutter block = {memory, 0};
    const fc_finder finder = fc_finder_plan(n, d, k, true, &block);
    *lloyd = (fc_lloyd){.finder = finder, .largest = largest};
    lloyd->previous = fc_cut_array(&block, k * d, sizeof(double));
    lloyd->batches =
        fc_cut_array(&block, fc_batch_count(&finder) * fc_batch_floats(&finder), sizeof(float));
    return block.used;
}

static fc_batch batch_of(const fc_lloyd *lloyd, fc_index number) {
    float *floats = lloyd->batches + number * fc_batch_floats(&lloyd->finder);
    return fc_batch_in(&lloyd->finder, floats, number, !lloyd->is_current);
}

// Worker 0 changes the totals themselves. The others clear a cluster's changes on first use.
typedef struct {
    fc_assign_scratch scratch;
    double *changes;
    bool *changed;
} desk;

typedef struct {
    const fc_lloyd *lloyd;
    const fc_sample *x;
    fc_grid grid;
    fc_index total_size, run;
    int workers;
    desk *desks;
} step;

static void open_cluster(const step *s, const desk *own, fc_index cluster) {
    if (cluster != FC_NONE && !own->changed[cluster]) {
        own->changed[cluster] = true;
        memset(own->changes + cluster * s->total_size, 0,
               (size_t)s->total_size * sizeof(double));
    }
}

static void assign_run(void *context, fc_index run, int worker) {
    const step *s = context;
    const fc_finder *finder = &s->lloyd->finder;
    const desk *own = &s->desks[worker];
    const fc_move *moves = own->scratch.moves;
    const fc_range numbers = fc_chunk(run, s->run, fc_batch_count(finder));
    for (fc_index number = numbers.begin; number < numbers.end; number++) {
        const fc_batch batch = batch_of(s->lloyd, number);
        const fc_index count = finder->assign(s->x, &finder->centres, &batch, &own->scratch);
        for (fc_index m = 0; own->changed && m < count; m++)
            open_cluster(s, own, moves[m].from), open_cluster(s, own, moves[m].to);
        if (count > 0)
            fc_totals()->transfer(s->x, s->grid, moves, count, own->changes);
    }
}

static void merge_changes(void *context, fc_index run, int worker) {
    (void)worker;
    const step *s = context;
    const fc_range clusters = fc_chunk(run, s->run, s->lloyd->finder.centres.k);
    for (fc_index c = clusters.begin; c < clusters.end; c++) {
        double *total = s->desks[0].changes + c * s->total_size;
        for (int w = 1; w < s->workers; w++)
            for (fc_index j = 0; s->desks[w].changed[c] && j < s->total_size; j++)
                total[j] += s->desks[w].changes[c * s->total_size + j];
    }
}

void fc_lloyd_step(fc_job *job, fc_lloyd *lloyd, const fc_sample *x, const double *centres,
                   fc_grid grid, double *totals) {
    fc_finder *finder = &lloyd->finder;
    const fc_index k = finder->centres.k;
    step s = {lloyd, x, grid, .total_size = grid.levels * fc_total_width(x->d)};
    lloyd->is_current = fc_finder_aim(job, finder, x, lloyd->largest, centres,
                                      lloyd->is_current ? lloyd->previous : NULL);
    memcpy(lloyd->previous, centres, (size_t)(k * x->d) * sizeof(double));
    if (!lloyd->is_current)
        memset(totals, 0, (size_t)(k * s.total_size) * sizeof(double));

    // All the workers' changes together must be no larger than the sample.
    s.workers = (int)fc_min(fc_finder_hire(job, finder), 2 + x->n / (k * grid.levels));
    s.desks = FC_NEW(job, desk, s.workers);
    for (int w = 0; w < s.workers && !fc_failed(job); w++)
        s.desks[w] = (desk){fc_finder_scratch(job, finder),
                            w ? FC_NEW(job, double, k *s.total_size) : totals,
                            w ? FC_ZEROS(job, bool, k) : NULL};
    s.run = fc_finder_run(finder, s.workers);
    fc_parallel(job, s.workers, fc_chunks(fc_batch_count(finder), s.run), assign_run, &s);
    if (s.workers > 1) {
        s.run = fc_chunks(16384, s.total_size * s.workers);
        fc_parallel(job, s.workers, fc_chunks(k, s.run), merge_changes, &s);
    }
    lloyd->is_current = !fc_failed(job);
}

void fc_lloyd_labels(const fc_lloyd *lloyd, fc_index *out) {
    for (fc_index number = 0; number < fc_batch_count(&lloyd->finder); number++) {
        const fc_batch batch = batch_of(lloyd, number);
        fc_batch_labels(&lloyd->finder, &batch, out);
    }
}
