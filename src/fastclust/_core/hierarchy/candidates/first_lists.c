// In few columns, a kd-tree fills the leaves' lists with no pass over all pairs.
#include "hierarchy/candidates/state.h"

#include "neighbors/index.h"

typedef struct {
    fc_candidates *state;
    const fc_neighbor_index *index; // whose rows are the leaves
} filling;

static fc_candidate_list *list_of(const fc_query *query) {
    const filling *f = query->collector->context;
    return &f->state->states[f->index->row[query->point]].list;
}

// A search that starts afresh keeps its limit, so the list must keep its radius. That is raised
// by the least step, which the limit covers, so that ties with it are listed again.
static bool begin(fc_query *query) {
    const fc_candidate_list *kept = list_of(query);
    *(fc_candidate_list *)query->scratch =
        (fc_candidate_list){kept->candidates, 0, nextafter(kept->radius, INFINITY)};
    return true;
}

static void visit(fc_query *query, fc_best candidate) {
    const filling *f = query->collector->context;
    fc_candidate_list *list = query->scratch;
    const double radius = list->radius;
    fc_offer_candidate(list, f->state->capacity, f->index->row[candidate.index],
                       fc_distance_to(f->index, query, candidate));
    if (list->radius < radius) {
        list_of(query)->radius = list->radius;
        query->limit = fc_cost_limit(&f->index->space, list->radius);
    }
}

static void end(fc_query *query) { *list_of(query) = *(fc_candidate_list *)query->scratch; }

bool fc_fill_lists_from_index(fc_candidates *c) {
    fc_job *job = c->job;
    const fc_forest *forest = &c->forest;
    const double index_bytes =
        (double)(forest->n_leaves * (16 * forest->source->metric.d + 256));
    if (!fc_fits(job, index_bytes + 1e6))
        return false;
    const void *mark = fc_mark(job);
    for (fc_index leaf = 0; leaf < forest->n_leaves; leaf++)
        c->states[leaf].list.radius = INFINITY;
    const fc_source leaves = fc_source_subset(forest->source, forest->rows, forest->n_leaves);
    const fc_index_options options = {.kind = c->index_kind,
                                      .expected = c->capacity / 2,
                                      .keeps_duplicates = true,
                                      .needs_kd_tree = true};
    fc_neighbor_index *index = fc_neighbor_index_new(job, &leaves, options);
    if (job->status == FC_NOT_FINITE)
        fc_rename_culprits(job, forest->rows);
    if (index) {
        const fc_collector collector = {.context = &(filling){c, index},
                                        .begin = begin,
                                        .visit = visit,
                                        .end = end,
                                        .expected = options.expected,
                                        .scratch_bytes = sizeof(fc_candidate_list)};
        fc_search_all(index, &collector);
    }
    fc_release(job, mark);
    if (fc_resume(job))
        return false;
    for (fc_index leaf = 0; leaf < forest->n_leaves; leaf++)
        c->states[leaf] = fc_open_root(c->states[leaf].list);
    return true;
}
