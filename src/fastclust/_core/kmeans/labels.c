// Nearest centres in one pass over the rows: O(nkd) time, and no memory that grows with n. Ties
// go to the lowest centre.
#include "kmeans/labels.h"

#include "base/threads.h"
#include "kernels/reductions.h"
#include "kernels/totals.h"
#include "kernels/trials.h"
#include "kmeans/finder.h"

typedef struct {
    fc_assign_scratch scratch;
    float *batch;
} desk;

typedef struct {
    fc_job *job;
    const fc_sample *x;
    fc_finder finder;
    fc_index run;
    desk *desks;
    fc_index *labels;
    double *gaps;
} labelling;

static void label_run(void *context, fc_index run, int worker) {
    const labelling *l = context;
    const fc_finder *finder = &l->finder;
    const desk *own = &l->desks[worker];
    const fc_range numbers = fc_chunk(run, l->run, fc_batch_count(finder));
    for (fc_index number = numbers.begin; number < numbers.end; number++) {
        const fc_batch batch = fc_batch_in(finder, own->batch, number, true);
        if (finder->assign(l->x, &finder->centres, &batch, &own->scratch) == FC_NONE) {
            fc_fail(l->job, FC_GAVE_UP);
            return;
        }
        fc_batch_labels(finder, &batch, l->labels);
        if (l->gaps)
            fc_totals()->inertia(l->x, batch.rows, finder->centres.exact, l->labels, l->gaps);
    }
}

static bool are_ordinary(const double *values, fc_index count, double limit) {
    const fc_extent extent = fc_reductions()->extent(values, count);
    const double largest = fc_largest(extent);
    return extent.finite && largest > 1 / limit && largest < limit;
}

// A lone row would leave all lanes but one idle, so the centres take them. The distances show
// whether anything needs checking, which saves reading the centres twice.
static bool label_lone_row(fc_job *job, const fc_sample *x, const double *centres, fc_index k,
                           fc_index *label) {
    double *row = FC_NEW(job, double, x->d), *gaps = FC_NEW(job, double, k);
    if (fc_failed(job))
        return false;
    fc_copy_row(x, 0, row);
    const fc_sample all = fc_sample_of(centres, k, x->d);
    fc_trials()->nearest(&all, fc_row_list_of((fc_range){0, k}), (fc_targets){row, 1}, false,
                         gaps);
    *label = fc_reductions()->least(gaps, k).index;
    return are_ordinary(gaps, k, 0x1p600);
}

void fc_label_rows(fc_job *job, const fc_sample *x, double largest, const double *centres,
                   fc_index k, fc_index *labels, double *gaps) {
    if (x->n == 1 && label_lone_row(job, x, centres, k, labels)) {
        fc_totals()->inertia(x, (fc_range){0, 1}, centres, labels, gaps);
        return;
    }
    if (isnan(largest) && !are_ordinary(centres, k * x->d, 0x1p400))
        fc_fail(job, FC_GAVE_UP);
    fc_block_cutter block = {0};
    fc_finder_plan(x->n, x->d, k, false, &block);
    block = (fc_block_cutter){FC_NEW(job, char, (fc_index)block.used), 0};
    if (fc_failed(job))
        return;
    labelling l = {job, x, fc_finder_plan(x->n, x->d, k, false, &block), .labels = labels,
                   .gaps = gaps};
    fc_finder_aim(job, &l.finder, x, fc_greater(largest, 0), centres, NULL);
    const int workers = fc_finder_hire(job, &l.finder);
    l.run = fc_finder_run(&l.finder, workers);
    l.desks = FC_NEW(job, desk, workers);
    for (int w = 0; w < workers && !fc_failed(job); w++)
        l.desks[w] = (desk){fc_finder_scratch(job, &l.finder),
                            FC_NEW(job, float, fc_batch_floats(&l.finder))};
    fc_parallel(job, workers, fc_chunks(fc_batch_count(&l.finder), l.run), label_run, &l);
}
