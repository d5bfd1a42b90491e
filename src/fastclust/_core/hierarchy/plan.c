// The plan: which engine runs. The first row that can do a problem, and suits it, does.
#include "hierarchy/plan.h"

#include "graph/spanning_forest.h"
#include "hierarchy/candidates/engine.h"
#include "hierarchy/matrix/back_end.h"

typedef struct {
    fc_job *job;
    const fc_source *source;
    fc_linkage_options options;
} problem;

static bool always(const problem *p) {
    (void)p;
    return true;
}

static bool is_single(const problem *p) { return p->options.method == FC_SINGLE; }
static bool is_not_single(const problem *p) { return !is_single(p); }

// Filtering spends a microsecond on each point, to stream rows or to reuse them in tiles.
static bool suits_edge_filter(const problem *p) {
    if (p->source->stored)
        return p->source->n >= (p->source->is_float32 ? 5000 : 3000);
    return p->source->n >= 1000 && p->source->metric.cost >= 1.5;
}

static bool allows_candidates(const problem *p) {
    const fc_method method = p->options.method;
    return !p->source->stored && !p->options.scipy_ties &&
           (method == FC_COMPLETE || method == FC_AVERAGE || method == FC_WEIGHTED_AVERAGE);
}

// The lists compute each distance two or three times, so slow metrics keep a matrix that fits.
static bool suits_candidates(const problem *p) {
    const double bytes = sizeof(double) * (double)fc_pairs(p->source->n);
    return bytes > FC_CANDIDATES_BUDGET || !fc_fits(p->job, bytes) ||
           (p->source->n >= 4000 && !fc_matrix_stores(p->job, p->source, p->options.method));
}

// Rounds may spoil only a workspace that can be filled again.
static bool allows_rounds(const problem *p) {
    const fc_linkage_options o = p->options;
    return !is_single(p) && fc_traits(o.method).is_reducible && !o.weights && !o.workspace &&
           !p->source->is_float32;
}

static bool suits_rounds(const problem *p) {
    if (!p->source->stored)
        return fc_matrix_stores(p->job, p->source, p->options.method);
    return p->source->n > 1300 && fc_fits(p->job, 8 * (double)fc_pairs(p->source->n));
}

static void link_by_edge_filter(fc_job *job, const fc_source *source,
                                fc_linkage_options options, fc_edge *merges) {
    (void)options;
    fc_filter_edges(job, source, merges);
}

static void link_by_prim(fc_job *job, const fc_source *source, fc_linkage_options options,
                         fc_edge *merges) {
    (void)options;
    fc_prim(job, source, merges);
}

static const struct {
    const char *name;
    bool (*can_do)(const problem *);
    bool (*suits)(const problem *);
    fc_engine *engine;
} PLAN[] = {
    {"edge filter", is_single, suits_edge_filter, link_by_edge_filter},
    {"prim", is_single, always, link_by_prim},
    {"candidates", allows_candidates, suits_candidates, fc_link_by_candidates},
    {"matrix rounds", allows_rounds, suits_rounds, fc_link_by_rounds},
    {"matrix", is_not_single, always, fc_link_by_matrix},
};
enum { ROWS = sizeof PLAN / sizeof *PLAN };

const char *fc_plan_row(fc_index row) { return row < ROWS ? PLAN[row].name : NULL; }

const char *fc_linkage(fc_job *job, const fc_source *source, fc_linkage_options options,
                       const char *forced, double *Z) {
    const problem p = {job, source, options};
    fc_edge *merges = FC_NEW(job, fc_edge, source->n);
    for (fc_index row = 0; row < ROWS && !fc_failed(job); row++) {
        if (!PLAN[row].can_do(&p))
            continue;
        if (forced ? strcmp(forced, PLAN[row].name) != 0 : !PLAN[row].suits(&p))
            continue;
        const void *mark = fc_mark(job);
        PLAN[row].engine(job, source, options, merges);
        fc_release(job, mark);
        if (fc_resume(job))
            continue;
        fc_write_linkage(job, merges, source->n, fc_traits(options.method).is_reducible, Z);
        return PLAN[row].name;
    }
    fc_fail(job, FC_GAVE_UP);
    return NULL;
}
