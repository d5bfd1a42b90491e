// The plan: which engine runs. The first row that can do a problem, and suits it, does.
#include "hierarchy/plan.h"

#include "graph/spanning_forest.h"
#include "hierarchy/candidates/engine.h"
#include "hierarchy/candidates/forest.h"
#include "hierarchy/centroids/engines.h"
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

static bool has_geometry(const problem *p) {
    return !p->source->stored && p->source->metric.geometry != FC_NO_GEOMETRY;
}

// The rows from which an index beats going through all the distances, with up to 3 columns, up
// to 8, and more. Timed on places, pixels, diamonds, image patches and token embeddings.
static bool has_rows(const problem *p, fc_index in_3, fc_index in_8, fc_index in_more) {
    const fc_index d = p->source->metric.d;
    const bool is_asked_for = *p->options.index_kind != FC_ANY_INDEX;
    return is_asked_for || p->source->n >= (d <= 3 ? in_3 : d <= 8 ? in_8 : in_more);
}

static bool suits_boruvka(const problem *p) {
    return has_rows(p, 800, 1500, p->source->metric.d >= 128 ? 600 : 2500);
}

// Searches are dearer for the farthest pair, and for the generic algorithm's bounds.
static bool suits_centroids(const problem *p) {
    const fc_method_traits traits = fc_traits(p->options.method);
    if (traits.is_bounded_by_centroids || (!traits.is_reducible && p->options.scipy_ties))
        return has_rows(p, 800, 2500, 2500);
    return has_rows(p, 200, 1500, 2500);
}

static bool allows_boruvka(const problem *p) {
    return is_single(p) && (has_geometry(p) || p->source->metric.sparse);
}
static bool suits_edge_filter(const problem *p) { return fc_suits_edge_filter(p->source); }

static bool allows_centroids(const problem *p, bool scipy_ties, bool is_reducible) {
    return p->options.scipy_ties == scipy_ties &&
           fc_traits(p->options.method).is_reducible == is_reducible &&
           fc_has_centroids(p->source, p->options);
}

static bool allows_centroid_chain(const problem *p) { return allows_centroids(p, true, true); }
static bool allows_centroid_generic(const problem *p) {
    return allows_centroids(p, true, false);
}
static bool allows_centroid_rounds(const problem *p) {
    return allows_centroids(p, false, true);
}
static bool allows_centroid_pairs(const problem *p) {
    return allows_centroids(p, false, false);
}

static bool allows_lists(const problem *p, bool scipy_ties) {
    const fc_method method = p->options.method;
    return !p->source->stored && p->options.scipy_ties == scipy_ties &&
           (method == FC_COMPLETE || method == FC_AVERAGE || method == FC_WEIGHTED_AVERAGE);
}

static bool allows_candidate_chain(const problem *p) { return allows_lists(p, true); }
static bool allows_candidates(const problem *p) { return allows_lists(p, false); }

// The lists compute each distance two or three times, so slow metrics keep a matrix that fits.
static bool suits_candidates(const problem *p) {
    const double bytes = sizeof(double) * (double)fc_pairs(p->source->n);
    return bytes > FC_CANDIDATES_BUDGET || !fc_fits(p->job, bytes) ||
           (p->source->n >= 4000 && !fc_matrix_stores(p->job, p->source, p->options.method));
}

static bool is_mostly_duplicates(const problem *p) {
    const fc_index n = p->source->n;
    const void *mark = fc_mark(p->job);
    const fc_index *first_equal = fc_find_coincident_rows(p->job, p->source);
    const fc_index n_points = fc_failed(p->job) ? n : fc_count_points(first_equal, n);
    fc_release(p->job, mark);
    return n_points < n / 2;
}

// The matrix computes fewer distances, and is faster until its rows crowd the memory. They
// never do if few unions are active at once, as when rows are sorted or one cluster swallows
// the rest. Timed on films, pixels, places, Gower, Jaccard, image patches and embeddings.
static bool suits_candidate_chain(const problem *p) {
    const fc_source *source = p->source;
    const fc_metric *metric = &source->metric;
    if (!fc_fits(p->job, 4 * (double)fc_pairs(source->n)))
        return true;
    if (source->n >= 6000 && is_mostly_duplicates(p))
        return true;
    const bool may_use_kd_tree = has_geometry(p) && metric->d <= 8;
    const fc_index min_rows = !may_use_kd_tree ? 29000 : metric->d <= 4 ? 13000 : 22000;
    if (source->n < min_rows || metric->sparse) // sparse rows mostly share nothing, and so tie
        return false;
    if (fc_matrix_stores(p->job, source, p->options.method))
        return true; // it would fill a whole triangle, however few the unions
    return fc_matrix_peak_unions(p->job, source, p->options.method) > 1700;
}

// Rounds give up at a tie, so they may not spoil a workspace, nor waste a pass of the metric.
static bool allows_rounds(const problem *p) {
    const fc_linkage_options o = p->options;
    return !is_single(p) && fc_traits(o.method).is_reducible && !o.weights && !o.workspace &&
           p->source->stored && !p->source->is_float32;
}

static bool suits_rounds(const problem *p) {
    return p->source->n > 1300 && fc_fits(p->job, 8 * (double)fc_pairs(p->source->n));
}

static void link_by_boruvka(fc_job *job, const fc_source *source, fc_linkage_options options,
                            fc_edge *merges) {
    const fc_index_options wanted = {.kind = options.index_kind, .expected = 1};
    fc_neighbor_index *index = fc_neighbor_index_new(job, source, wanted);
    if (index && index->kind == FC_BRUTE_FORCE)
        fc_fail(job, FC_GAVE_UP);
    if (!fc_failed(job))
        fc_boruvka(index, NULL, options.scipy_ties, merges);
}

static void link_by_edge_filter(fc_job *job, const fc_source *source,
                                fc_linkage_options options, fc_edge *merges) {
    (void)options;
    fc_filter_edges(job, source, NULL, merges);
}

static void link_by_prim(fc_job *job, const fc_source *source, fc_linkage_options options,
                         fc_edge *merges) {
    (void)options;
    fc_prim(job, source, NULL, merges);
}

static const struct {
    const char *name;
    bool (*can_do)(const problem *);
    bool (*suits)(const problem *);
    fc_engine *engine;
} PLAN[] = {
    {"boruvka", allows_boruvka, suits_boruvka, link_by_boruvka},
    {"edge filter", is_single, suits_edge_filter, link_by_edge_filter},
    {"prim", is_single, always, link_by_prim},
    {"centroid chain", allows_centroid_chain, suits_centroids, fc_link_centroids_by_chain},
    {"centroid generic", allows_centroid_generic, suits_centroids,
     fc_link_centroids_by_generic},
    {"centroid rounds", allows_centroid_rounds, suits_centroids, fc_link_centroids_by_rounds},
    {"centroid pairs", allows_centroid_pairs, suits_centroids,
     fc_link_centroids_by_closest_pair},
    {"candidate chain", allows_candidate_chain, suits_candidate_chain,
     fc_link_candidates_by_chain},
    {"candidates", allows_candidates, suits_candidates, fc_link_by_candidates},
    {"matrix rounds", allows_rounds, suits_rounds, fc_link_by_rounds},
    {"matrix", is_not_single, always, fc_link_by_matrix},
};
enum { ROWS = sizeof PLAN / sizeof *PLAN };

const char *fc_plan_row(fc_index row) { return row < ROWS ? PLAN[row].name : NULL; }

const char *fc_linkage(fc_job *job, const fc_source *source, fc_linkage_options options,
                       const char *forced, double *Z) {
    const problem p = {job, source, options};
    const fc_index_kind asked_for = *options.index_kind;
    fc_edge *merges = FC_NEW(job, fc_edge, source->n);
    for (fc_index row = 0; row < ROWS && !fc_failed(job); row++) {
        if (!PLAN[row].can_do(&p))
            continue;
        if (forced ? strcmp(forced, PLAN[row].name) != 0 : !PLAN[row].suits(&p))
            continue;
        if (fc_failed(job))
            break;
        const void *mark = fc_mark(job);
        PLAN[row].engine(job, source, options, merges);
        fc_release(job, mark);
        if (fc_resume(job)) {
            *options.index_kind = asked_for;
            continue;
        }
        fc_write_linkage(job, merges, source->n, fc_traits(options.method).is_reducible, Z);
        return PLAN[row].name;
    }
    fc_fail(job, FC_GAVE_UP);
    return NULL;
}
