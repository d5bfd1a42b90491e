// Chooses the engine, and whether observations are worth turning into a stored triangle.
#include "hierarchy/linkage.h"

#include "distance/pairwise.h"
#include "hierarchy/table.h"

static const double GIGABYTE = 1e9;

// Engines read one row at a time, which streams every point past the processor. Tiles reuse
// each point many times, and win once that traffic outweighs a stored distance's cache miss.
static bool worth_storing(fc_job *job, const fc_source *source, fc_method method) {
    double bytes = 8 * (double)fc_pairs(source->n);
    if (source->stored || method == FC_SINGLE || source->n <= FC_SMALL)
        return false;
    bool rereads = method >= FC_CENTROID;
    bool slow = source->metric.d > (rereads ? 12 : 40);
    return slow && fc_fits(job, (bytes <= GIGABYTE ? 1.5 : 1.1) * bytes);
}

// Winnowing spends a microsecond on each point, to stream rows or to reuse them in tiles.
static bool worth_winnowing(const fc_source *source) {
    if (source->stored)
        return source->n >= (source->is_float32 ? 5000 : 3000);
    return source->n >= 1000 && source->metric.cost >= 1.5;
}

static bool worth_rounds(fc_job *job, const fc_source *source, fc_linkage_options options) {
    // Ties are all but certain among float32 heights.
    return source->stored && !source->is_float32 && source->n > 1300 && !options.workspace &&
           !options.weights && options.method < FC_CENTROID &&
           fc_fits(job, 8 * (double)fc_pairs(source->n));
}

// The streaming engines may give up.
static bool stream(fc_job *job, const fc_source *source, fc_linkage_options options,
                   fc_merge *merges) {
    const bool is_single = options.method == FC_SINGLE;
    if (!(is_single ? worth_winnowing(source) : worth_rounds(job, source, options)))
        return false;
    const void *mark = fc_mark(job);
    if (is_single)
        fc_winnow(job, source, merges);
    else
        fc_rounds(job, source, options.method, merges);
    fc_release(job, mark);
    return !fc_resume(job);
}

void fc_linkage(fc_job *job, const fc_source *source, fc_linkage_options options, double *Z) {
    const fc_index n = source->n;
    fc_source stored;
    const fc_source *fallback = NULL;
    double allowance = INFINITY;
    if (worth_storing(job, source, options.method)) {
        options.workspace = FC_NEW(job, double, fc_pairs(n));
        fc_expect(job, fc_pairs(n)); // the merging, so that progress does not end twice
        fc_pdist(job, source, options.workspace, false);
        fc_expect(job, -fc_pairs(n));
        double bytes = 8 * (double)fc_pairs(n);
        allowance = fc_greater((bytes <= GIGABYTE ? 0.4 : 0.05) * bytes, 1e6);
        stored = fc_condensed_source(options.workspace, n);
        fallback = source, source = &stored;
    }

    fc_merge *merges = FC_NEW(job, fc_merge, n - 1);
    const bool reducible = options.method < FC_CENTROID;
    fc_table table;
    if (!stream(job, source, options, merges)) {
        if (options.method == FC_SINGLE) {
            fc_prim(job, source, merges);
        } else if (fc_table_init(&table, job, source, options, merges)) {
            table.fallback = fallback, table.pool.allowance = allowance;
            (reducible ? fc_chain : fc_closest_pairs)(&table);
        }
    }
    fc_write_linkage(job, merges, n, reducible, Z);
}
