// Chooses the engine, and whether observations are worth turning into a stored triangle.
#include "hierarchy/linkage.h"

#include "distance/pairwise.h"
#include "hierarchy/table.h"

// Engines read one row at a time, which streams every point past the processor. Tiles reuse
// each point many times, and win once that traffic outweighs a stored distance's cache miss.
static bool worth_storing(fc_job *job, const fc_source *source, fc_method method) {
    double bytes = 8 * (double)fc_pairs(source->n);
    if (source->stored || method == FC_SINGLE || source->n <= FC_SMALL)
        return false;
    bool rereads = method >= FC_CENTROID;
    bool slow = source->metric.d > (rereads ? 12 : 40);
    return slow && fc_fits(job, (bytes <= FC_GIGABYTE ? 1.5 : 1.1) * bytes);
}

// Winnowing spends a microsecond on each point, to stream rows or to reuse them in tiles.
static bool worth_winnowing(const fc_source *source) {
    if (source->stored)
        return source->n >= (source->is_float32 ? 5000 : 3000);
    return source->n >= 1000 && source->metric.cost >= 1.5;
}

// Ties, at which rounds give up, are all but certain among float32 heights.
static bool suits_rounds(const fc_source *source, fc_linkage_options options) {
    return source->stored && !source->is_float32 && source->n > 1300 && !options.weights &&
           options.method < FC_CENTROID;
}

static void merge_singly(fc_job *job, const fc_source *source, fc_edge *merges) {
    if (worth_winnowing(source)) {
        const void *mark = fc_mark(job);
        fc_filter_edges(job, source, merges);
        fc_release(job, mark);
        if (!fc_resume(job))
            return;
    }
    fc_prim(job, source, merges);
}

static void merge_by_rule(fc_job *job, const fc_source *source, fc_linkage_options options,
                          fc_edge *merges) {
    const fc_index n = source->n;
    const fc_source *observations = worth_storing(job, source, options.method) ? source : NULL;
    fc_source stored;
    if (observations) {
        options.workspace = FC_NEW(job, double, fc_pairs(n));
        fc_expect(job, fc_pairs(n)); // the merging, so that progress does not end twice
        fc_pdist(job, observations, options.workspace, false);
        fc_expect(job, -fc_pairs(n));
        stored = fc_condensed_source(options.workspace, n), source = &stored;
    }
    // Rounds may spoil only a workspace that can be filled again.
    if (suits_rounds(source, options) &&
        (options.workspace ? observations != NULL : fc_fits(job, 8 * (double)fc_pairs(n)))) {
        const void *mark = fc_mark(job);
        const bool has_written = fc_rounds(job, source, options, merges);
        fc_release(job, mark);
        if (!fc_resume(job))
            return;
        if (observations && has_written)
            fc_pdist(job, observations, options.workspace, false);
    }
    fc_table table;
    if (fc_table_init(&table, job, source, options, merges))
        (options.method < FC_CENTROID ? fc_chain : fc_closest_pairs)(&table);
}

void fc_linkage(fc_job *job, const fc_source *source, fc_linkage_options options, double *Z) {
    fc_edge *merges = FC_NEW(job, fc_edge, source->n - 1);
    if (options.method == FC_SINGLE)
        merge_singly(job, source, merges);
    else
        merge_by_rule(job, source, options, merges);
    fc_write_linkage(job, merges, source->n, options.method < FC_CENTROID, Z);
}
