// The nearest-neighbour chain on candidate lists. Unlike nn_chain.c, it may find no answer for
// a cluster. It then drops that chain and starts another.
#include "hierarchy/candidates/state.h"

// How many of a list's bounds one search may turn into distances. Many failures suggest that a
// new list would be cheaper.
enum { MAX_MEASURED = 16 };

static void keep_distance(void *distance, fc_index row, fc_range columns, const double *found) {
    (void)row;
    (void)columns;
    *(double *)distance = *found;
}

bool fc_measure_pair(fc_candidates *c, fc_index a, fc_index b, double *distance) {
    fc_forest *forest = &c->forest;
    const bool a_is_larger = forest->nodes[a].n_leaves > forest->nodes[b].n_leaves;
    fc_members *members = &c->members;
    fc_ancestor *with_rows = c->subtrees;
    members->n_clusters = 0;
    fc_add_members(forest, a_is_larger ? b : a, members);
    const fc_index n_rows =
        fc_add_members_without_rows(forest, a_is_larger ? a : b, members, with_rows);
    const fc_range smaller = {0, 1};
    const fc_range larger = {1, 2};
    const fc_index n_pairs =
        fc_length(fc_points_of(members, smaller)) * fc_length(fc_points_of(members, larger));
    if (n_pairs > 8 * forest->n_leaves)
        return false;

    *distance = fc_no_parts(forest->method);
    fc_measure_between(c->measurers, members, smaller, larger, keep_distance, distance);
    for (const fc_ancestor *part = with_rows; part < with_rows + n_rows; part++) {
        const double *row = forest->nodes[part->node].dense_row;
        *distance =
            fc_add_part(forest->method, *distance,
                        fc_read_dense_row(forest->method, row, members, 0), part->share);
    }
    if (!isfinite(*distance))
        fc_blame_roots(c, a, b);
    return !fc_failed(c->job);
}

// The candidate of least distance or bound, preferring an exact one in a tie. NULL if none.
static fc_candidate *most_promising(const fc_candidate_list *list) {
    const fc_least_candidates least = fc_find_least(list);
    const fc_index k = fc_nearly_at_most(least.exact.value, least.bound.value)
                           ? least.exact.index
                           : least.bound.index;
    return k == FC_NONE ? NULL : &list->candidates[k];
}

// A root's nearest neighbour, if its list proves one; or else FC_NONE and a lower bound.
static fc_best search(fc_candidates *c, fc_index root) {
    fc_root_state *state = &c->states[root];
    fc_candidate_list *list = &state->list;
    fc_update_list(&c->forest, c->scratch, list);
    if (state->status != FC_OPEN)
        return (fc_best){state->nearest.value, FC_NONE};

    double bound = list->radius;
    for (fc_index n_measured = 0;; n_measured++) {
        fc_candidate *best = most_promising(list);
        if (!best || !fc_nearly_at_most(best->distance, list->radius))
            break;
        if (best->is_exact) {
            state->nearest = (fc_best){best->distance, best->node};
            return state->nearest;
        }

        // Bounds that only repeat the radius, as most do under complete linkage, are worth one
        // try, in case of ties.
        const bool is_vague = fc_nearly_at_most(list->radius, best->distance);
        if (n_measured >= (is_vague ? 1 : MAX_MEASURED) ||
            !fc_measure_pair(c, root, best->node, &best->distance)) {
            bound = fc_lesser(best->distance, bound);
            break;
        }
        best->is_exact = true;
    }
    state->status = FC_EXHAUSTED;
    state->nearest = (fc_best){bound, FC_NONE};
    return state->nearest;
}

fc_index fc_merge_lists(fc_candidates *c, fc_index a, fc_index b, double height,
                        fc_index capacity) {
    const fc_index parent = fc_forest_merge(&c->forest, a, b, height);
    c->states[parent] = fc_open_root(fc_unite_lists(
        &c->forest, c->scratch, parent, c->states[a].list, c->states[b].list, capacity));
    return parent;
}

// Two roots may merge when neither has anything nearer than the other. For the second of them a
// bound is proof enough, which lets ties merge although few of them are listed.
static void follow_chain(fc_candidates *c, fc_index start, fc_index goal) {
    fc_forest *forest = &c->forest;
    fc_index length = 0;
    fc_index tip = start;
    fc_best nearest = search(c, tip);
    while (nearest.index != FC_NONE && length < forest->n_leaves) {
        const fc_best onward = search(c, nearest.index);
        if (!fc_nearly_at_most(nearest.value, onward.value)) {
            c->chain[length++] = tip;
            tip = nearest.index;
            nearest = onward;
            continue;
        }
        fc_merge_lists(c, tip, nearest.index, nearest.value, c->capacity);
        while (length > 0 && !fc_is_root(forest, c->chain[length - 1]))
            length--;
        if (length == 0 || fc_n_roots(forest) <= goal || !fc_proceed(c->job, 0))
            return;
        tip = c->chain[--length];
        nearest = search(c, tip);
    }
    for (fc_index k = 0; k < length; k++)
        if (c->states[c->chain[k]].status == FC_OPEN)
            c->states[c->chain[k]].status = FC_WAITING;
}

// If a root's nearest neighbour has not changed, it can merge only once that neighbour's search
// leads back to it, so it needs no chain of its own.
static bool should_start_chain(const fc_candidates *c, fc_index node) {
    const fc_root_state *state = &c->states[node];
    return fc_is_root(&c->forest, node) && state->status == FC_OPEN &&
           (state->nearest.index == FC_NONE || !fc_is_root(&c->forest, state->nearest.index));
}

void fc_merge_proven_pairs(fc_candidates *c, fc_index goal) {
    fc_forest *forest = &c->forest;
    for (fc_index node = 0; node < forest->n_nodes; node++)
        if (c->states[node].status == FC_WAITING)
            c->states[node].status = FC_OPEN;
    for (fc_index node = 0; node < forest->n_nodes && fc_n_roots(forest) > goal; node++)
        if (should_start_chain(c, node)) {
            follow_chain(c, node, goal);
            if (!fc_proceed(c->job, 0))
                return;
        }
}
